"""A copy of a project that may be edited, with its flags as settings."""

import random
import re
import shutil
from collections.abc import Callable
from functools import cached_property
from itertools import count
from pathlib import Path

from culint.engine.cache import CACHE_FOLDER
from culint.engine.check import Request, open_workspaces
from culint.engine.report import Outcome
from culint.engine.settings import Settings
from tools.benchmark.timing import BenchmarkError
from tools.corpus.projects import Project

_LARGE_FILE_BYTES = 20_000
# The brace that opens the body of a function, or of a statement in one.
_INSIDE_A_FUNCTION = re.compile(rb"^[^/#*\n]*\)\s*\{(?=\r?\n)", re.MULTILINE)
# An assignment or a call on a line of its own, after a line that ends a statement or opens a block.
_STATEMENT = re.compile(rb"[;{]\r?\n([ \t]+[a-z_][\w.>\[\]-]*(?: [-+*|]?= [^;{}\n]+|\([^;{}\n]*\));\r?\n)")
_BEARS_ON_CUDA = re.compile(rb"cuda|nvcc|capability|sm_?\d\d|arch|setup", re.IGNORECASE)


class Copy:
    def __init__(self, project: Project, corpus: Path, scratch: Path) -> None:
        if not (original := project.root_in(corpus)).is_dir():
            raise BenchmarkError(f"{original} is missing; run python -m tools.corpus download {corpus}")
        self.name, self.root = project.name, scratch / project.name
        shutil.copytree(original, self.root, symlinks=True, ignore=shutil.ignore_patterns(CACHE_FOLDER, ".git"))
        pairs = zip(project.flags[::2], project.flags[1::2], strict=True)
        (self.root / "culint.toml").write_text("".join(f'{flag[2:]} = "{value}"\n' for flag, value in pairs))
        self._edits = count()

    @cached_property
    def sources(self) -> list[Path]:
        """Those that culint checks, and none of those that it only reads."""
        workspaces = open_workspaces(Request([str(self.root)], Settings(no_cache=True)))
        return [Path(p) for each in workspaces for p in each.readable(each.wanted, Outcome()) if p in each.summaries]

    @cached_property
    def size(self) -> int:
        return sum(path.stat().st_size for path in self.sources)

    def large_files(self, most: int) -> list[Path]:
        """A seeded sample of the files over 20 KB that have a function."""
        large = (path for path in self.sources if path.stat().st_size > _LARGE_FILE_BYTES)
        editable = [path for path in large if _STATEMENT.search(path.read_bytes())]
        return random.Random(0).sample(editable, min(most, len(editable)))

    def plain_python_file(self) -> Path | None:
        candidates = (path for path in sorted(self.root.rglob("*.py")) if path.stat().st_size > 1000)
        return next((path for path in candidates if not _BEARS_ON_CUDA.search(path.read_bytes())), None)

    def edit(self, path: Path, how: Callable[[bytes, int], bytes] | None = None) -> None:
        path.write_bytes((how or edited)(path.read_bytes(), next(self._edits)))

    def drop_caches(self) -> None:
        for folder in list(self.root.rglob(CACHE_FOLDER)):
            shutil.rmtree(folder)


def edited(data: bytes, number: int) -> bytes:
    """With a statement of a function written twice, so that what the function does has changed. The number picks it."""
    places = list(_STATEMENT.finditer(data))
    if not places:
        return commented(data, number)
    statement = random.Random(number).choice(places)
    return data[: statement.end()] + statement[1] + data[statement.end() :]


def commented(data: bytes, number: int) -> bytes:
    """With one more line inside a function, which is a comment."""
    places = [match.end() for match in _INSIDE_A_FUNCTION.finditer(data)]
    at = random.Random(number).choice(places) if places else len(data)
    return data[:at] + b"\n  // Edit %d." % number + data[at:]
