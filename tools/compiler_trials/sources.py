"""The CUDA sources of a project, each with the headers and include folders that it needs. No build file is read."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

import msgspec

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*(["<])([^">\n]+)', re.MULTILINE)


class Source(msgspec.Struct, frozen=True):
    """Paths are relative to `project`, and `files` holds `file` with all that it may include."""

    project: str
    file: str
    files: tuple[str, ...]
    includes: tuple[str, ...]

    def read(self, file: str) -> bytes:
        return Path(self.project, file).read_bytes()


def sources_in(project: Path) -> Iterator[Source]:
    tree = _Tree(project)
    return (tree.source(file) for file in tree.files if file.endswith(".cu"))


class _Tree:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.files = sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for file in self.files:
            self._by_name[PurePosixPath(file).name].append(file)
        self._included_by = cache(self._find_included)

    def source(self, file: str) -> Source:
        files: dict[str, None] = {}
        folders: dict[str, None] = {}
        pending = [file]
        while pending:
            if (current := pending.pop()) not in files:
                files[current] = None
                for header, folder in self._included_by(current):
                    pending.append(header)
                    if folder is not None:
                        folders[folder] = None
        return Source(str(self._root), file, tuple(files), tuple(folders))

    def _find_included(self, file: str) -> list[tuple[str, str | None]]:
        """Each header, with the folder that must be searched for it. Among namesakes the nearest is taken."""
        found: list[tuple[str, str | None]] = []
        for quote, written in _INCLUDE.findall((self._root / file).read_bytes()):
            name = written.decode(errors="replace")
            namesakes = self._by_name.get(PurePosixPath(name).name, [])
            beside = os.path.normpath(PurePosixPath(file).parent / name)
            # A project's own `cuda.h` or `math.h` must not hide the system's.
            is_system = quote == b"<" and "/" not in name and name.endswith(".h")
            if quote == b'"' and beside in namesakes:
                found.append((beside, None))
            elif fitting := [other for other in namesakes if f"/{other}".endswith(f"/{name}") and not is_system]:
                nearest = max(fitting, key=lambda other: len(os.path.commonpath([other, file])))
                found.append((nearest, nearest.removesuffix(name).rstrip("/") or "."))
        return found
