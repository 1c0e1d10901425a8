"""The findings that came and went between two revisions of culint."""

import io
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tools.corpus.count import CheckError, check
from tools.corpus.projects import Project

REPOSITORY = Path(__file__).parents[2]


class Place(NamedTuple):
    """What makes two findings the same. A reworded message does not make a new one."""

    path: str
    line: int
    rule: str


def compared(project: Project, corpus: Path, before: str, after: str | None) -> str:
    """With `after` None, against the working tree. Raises CheckError."""
    old, new = (_findings(project.root_in(corpus), project.flags, each) for each in (before, after))
    came, went = new.keys() - old.keys(), old.keys() - new.keys()
    lines = [
        f"{'+' if place in came else '-'} {place.path}:{place.line}: {place.rule}: {(old | new)[place]}"
        for place in sorted(came | went)
    ]
    return "\n".join([f"## {project.name}: {len(came)} came, {len(went)} went, {len(new) - len(came)} stayed", *lines])


def _findings(root: Path, flags: Sequence[str], revision: str | None) -> dict[Place, str]:
    with checkout_of(revision) as checkout:
        report, _ = check(root, flags, checkout)
    return {Place(each["path"], each["line"], each["rule"]): each["message"] for each in report["findings"]}


@contextmanager
def checkout_of(revision: str | None) -> Iterator[Path]:
    if revision is None:
        yield REPOSITORY
        return
    command = ["git", "archive", "--format=zip", "--end-of-options", revision, "linter", "rules"]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True)
    if done.returncode:
        raise CheckError(f"git could not read `{revision}`: {done.stderr.decode(errors='replace').strip()}")
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder)
        yield Path(folder)
