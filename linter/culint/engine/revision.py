"""How a revision differs from the working tree. `git diff` would run the repository's filters, so it is not used."""

import hashlib
import os
import stat
from collections.abc import Iterator
from typing import NamedTuple

from culint.buildfiles.kinds import Kind, kind_of
from culint.engine.discovery import is_source
from culint.engine.errors import UsageError
from culint.engine.git import GitError, git
from culint.engine.paths import relative, repository_of
from culint.engine.settings_files import SETTINGS_NAMES
from culint.source.files import MAX_FILE_BYTES
from culint.source.paths import absolute

# Any other file counts only if it is small enough to be one that a build reads, such as `version.txt`.
_MAX_OTHER_BYTES = 64 * 1024
_SUBMODULE, _FILES = "160000", ("100644", "100755")


class Revision(NamedTuple):
    """Paths are absolute. `earlier` holds the revision's contents of the files that were changed or deleted."""

    commit: str
    earlier: dict[str, bytes]
    added: frozenset[str]
    moved_submodules: list[str]

    @property
    def changed(self) -> set[str]:
        return {*self.earlier, *self.added}


def read_revision(folder: str, name: str) -> Revision:
    """Raises UsageError."""
    repository = repository_of(folder)
    if repository is None:
        raise UsageError(f"{relative(folder)} is not in a git repository, so there is no revision to compare with")
    try:
        return _read(repository, _commit(repository, name))
    except GitError as error:
        raise UsageError(f"cannot read `{name}`: {error}") from error


def _commit(repository: str, name: str) -> str:
    base = name.removesuffix("...")
    try:
        commit = git(repository, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{base}^{{commit}}").strip()
        return (commit if base == name else git(repository, "merge-base", commit.decode(), "HEAD").strip()).decode()
    except GitError as error:
        is_path = os.path.exists(name)
        advice = f"for a path, write `culint diff HEAD {name}`" if is_path else "a shallow clone may have to fetch it"
        raise GitError(str(error) or f"git knows no such revision; {advice}") from error


def _records(repository: str, *words: str) -> list[str]:
    return os.fsdecode(git(repository, *words)).split("\0")[:-1]


def _read(repository: str, commit: str) -> Revision:
    # Each file is tagged, with `S` if a sparse checkout leaves it out.
    present = _records(repository, "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
    tags = {absolute(repository, record[2:]): record[0] for record in present}
    tree, differing, submodules = set[str](), dict[str, str](), dict[str, str]()
    for record in _records(repository, "ls-tree", "-r", "-z", "--full-tree", commit):
        entry, _, name = record.partition("\t")
        (mode, _, blob), path = entry.split(), absolute(repository, name)
        tree.add(path)
        if mode == _SUBMODULE:
            submodules[path] = blob
        elif mode in _FILES and tags.get(path) != "S" and _differs(path, blob):
            differing[path] = blob
    earlier = dict(zip(differing, _contents(repository, list(differing.values())), strict=True))
    added = (path for path in tags.keys() - tree if os.path.isfile(path) and not _describes_both(path))
    moved = [path for path, recorded in submodules.items() if _has_moved(path, recorded)]
    return Revision(commit, earlier, frozenset(added), moved)


def _describes_both(path: str) -> bool:
    """New settings, or a database that a build has left, say what was built before as well."""
    return os.path.basename(path) in SETTINGS_NAMES or kind_of(path) is Kind.COMPILE_COMMANDS


def _differs(path: str, blob: str) -> bool:
    is_read = is_source(path) or kind_of(path) is not None
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return is_read
        if status.st_size > (MAX_FILE_BYTES if is_read else _MAX_OTHER_BYTES):
            return False
        with open(path, "rb") as file:
            data = file.read()
    except OSError:
        return is_read
    algorithm = "sha1" if len(blob) == 40 else "sha256"
    return all(
        hashlib.new(algorithm, b"blob %d\0%s" % (len(form), form), usedforsecurity=False).hexdigest() != blob
        for form in dict.fromkeys((data, data.replace(b"\r\n", b"\n")))
    )


def _contents(repository: str, blobs: list[str]) -> Iterator[bytes]:
    output = git(repository, "cat-file", "--batch", given="".join(f"{blob}\n" for blob in blobs).encode())
    at = 0
    for _ in blobs:
        start = output.index(b"\n", at) + 1
        size = output[at:start].split()[-1]
        if not size.isdigit():
            raise GitError("some of its files are not in this clone; check it out once, so that git fetches them")
        at = start + int(size) + 1
        yield output[start : at - 1]


def _has_moved(submodule: str, recorded: str) -> bool:
    try:
        return (
            repository_of(submodule) == submodule and git(submodule, "rev-parse", "HEAD").strip().decode() != recorded
        )
    except GitError:
        return False
