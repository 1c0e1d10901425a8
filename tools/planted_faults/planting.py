"""The shifts of faults.toml, and checking a folder with one of them in an unsaved buffer."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from culint.engine.check import Memory, Request, check
from culint.engine.settings import read_settings
from tools.corpus.download import download
from tools.corpus.projects import Repository, pinned

# The default rules that a shifted threshold can set off. The last reports a guard that holds on no target.
RULES = ["launch-mismatch", "silent-empty-kernel", "no-kernel-image", "constant-capability-check"]


class PlantingError(Exception):
    pass


class Shift(NamedTuple):
    file: str
    line: int
    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line} `{self.old}` to `{self.new}`"

    def applied_in(self, folder: Path) -> dict[str, bytes]:
        """The file's shifted text, by its path. Raises PlantingError."""
        path = folder / self.file
        lines = path.read_bytes().split(b"\n") if path.is_file() else []
        if self.line > len(lines) or lines[self.line - 1].count(self.old.encode()) != 1:
            raise PlantingError(f"{path}:{self.line} does not hold `{self.old}` exactly once")
        lines[self.line - 1] = lines[self.line - 1].replace(self.old.encode(), self.new.encode())
        return {str(path): b"\n".join(lines)}


class Folder(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    project: str
    folder: str
    settings: dict[str, object]
    pairs: dict[str, list[Shift]]


class Failure(NamedTuple):
    """A GPU that a finding names. Lines are left as they were by a shift, and columns are not."""

    rule: str
    path: str
    line: int
    gpu: str


class Result(NamedTuple):
    pair: str
    shift: Shift
    new_failures: frozenset[Failure]


class Listing(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    folders: list[Folder]
    repositories: list[Repository]

    def root_of(self, project: str, corpus: Path) -> Path:
        """One outside the corpus is fetched into a folder that the corpus tools pass over. Raises DownloadError."""
        own = next((each for each in self.repositories if each.name == project), None)
        if own is None:
            return pinned()[project].root_in(corpus)
        if not own.root_in(others := corpus / ".planted").exists():
            others.mkdir(exist_ok=True)
            download(own, others)
        return own.root_in(others)


def listing() -> Listing:
    return msgspec.toml.decode(Path(__file__).with_name("faults.toml").read_bytes(), type=Listing)


def plant(listed: Folder, root: Path, *, whole_folder: bool = False) -> Iterator[Result]:
    """Checks the shifted file, as a commit hook would. Writes nothing into the project. Raises PlantingError."""
    folder = (root / listed.folder).resolve()
    planted = [(pair, shift, shift.applied_in(folder)) for pair, shifts in listed.pairs.items() for shift in shifts]
    flags = read_settings({**listed.settings, "select": RULES, "no-cache": True}, str(folder))
    memory = Memory(watched=True)
    unshifted = cache(lambda path: _failures(Request([path], flags), memory))
    for pair, shift, buffers in planted:
        path = str(folder if whole_folder else folder / shift.file)
        before = unshifted(path)
        yield Result(pair, shift, _failures(Request([path], flags, buffers=buffers), memory) - before)


def _failures(request: Request, memory: Memory) -> frozenset[Failure]:
    report = check(request, memory, use_baseline=False)
    if report.outcome.failures:
        raise PlantingError(f"culint failed: {report.outcome.failures[0]}")
    return frozenset(
        Failure(diagnostic.rule, span.path, report.files[span.path].line_of(span.start), str(gpu))
        for diagnostic in report.each
        for span in [diagnostic.finding.primary.span]
        for gpu in diagnostic.finding.archs or ["any GPU"]
    )
