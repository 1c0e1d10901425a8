"""The project's files as the readers see them."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property

from culint.source.files import Files, SourceFile

CUDA_SUFFIXES = (".cu", ".cuh")
COMPILED_SUFFIXES = (".cu", ".cpp", ".cc", ".cxx", ".c", ".c++")

_WILDCARD = re.compile(r"\*\*/|\*+|\?|\[!?[\w.-]+\]|.", re.DOTALL)
MOST_WILDCARDS = 6


def absolute(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path))


def with_slashes(path: str) -> str:
    return path.replace(os.sep, "/")


class Tree:
    """Answers from the list of paths, never from the disk, and remembers what was asked."""

    def __init__(self, root: str, paths: Iterable[str], files: Files) -> None:
        self.root = root
        self.paths = frozenset(paths)
        self.inputs: set[str] = set()
        self._files = files

    def read(self, path: str) -> SourceFile:
        """Raises UnreadableError."""
        self.inputs.add(path)
        return self._files[path]

    def under(self, folder: str) -> list[str]:
        prefix = folder.rstrip(os.sep)
        first, end = (bisect_left(self._sorted, prefix + last) for last in (os.sep, chr(ord(os.sep) + 1)))
        return self._sorted[first:end]

    def exists(self, path: str) -> bool:
        return path in self.paths or bool(self.under(path))

    def named(self, name: str) -> list[str]:
        return self._by_name.get(name, [])

    def ending_in(self, tail: str) -> str | None:
        """The file whose path ends in these folders and name, if there is just one."""
        found = [path for path in self.named(os.path.basename(tail)) if path.endswith(os.sep + tail)]
        return found[0] if len(found) == 1 else None

    def glob(self, pattern: str) -> list[str]:
        """The files that match an absolute pattern, in which `**/` stands for any number of folders."""
        if not re.search(r"[*?\[]", pattern):
            return [path] if (path := os.path.normpath(pattern)) in self.paths else []
        if pattern.count("*") > MOST_WILDCARDS:
            return []
        try:
            matches = re.compile("".join(map(_translate, _WILDCARD.findall(with_slashes(pattern))))).fullmatch
        except re.error:
            return []
        folder = os.path.normpath(os.path.dirname(re.split(r"[*?\[]", pattern)[0]))
        return [path for path in self.under(folder) if matches(with_slashes(path))]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._sorted:
            found.setdefault(os.path.basename(path), []).append(path)
        return found

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.paths)


def _translate(token: str) -> str:
    if token == "**/":
        return "(?:.*/)?"
    if token[0] in "*?":
        return "[^/]" if token == "?" else "[^/]*"
    return token.replace("!", "^") if len(token) > 1 else re.escape(token)
