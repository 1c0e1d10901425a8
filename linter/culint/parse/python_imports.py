"""A project's Python files, each parsed when first needed, and which of them an `import` means."""

import os
from collections.abc import Callable, Iterable
from functools import cached_property

from culint.parse.python import PythonFile
from culint.source.files import SourceFile, UnreadableError

_INIT = "__init__.py"


class PythonFiles:
    """A module goes by its path: that of a `.py` file, or of the folder if a package has no `__init__.py`."""

    def __init__(self, root: str, paths: Iterable[str], read: Callable[[str], SourceFile]) -> None:
        self.paths = frozenset(path for path in paths if path.endswith(".py"))
        self._root = root
        self._read = read
        self._parsed: dict[str, PythonFile | UnreadableError] = {}
        self._found: dict[tuple[str, str, int], str | None] = {}

    def __getitem__(self, path: str) -> PythonFile:
        """Raises UnreadableError."""
        if path not in self._parsed:
            try:
                self._parsed[path] = PythonFile(self._read(path))
            except UnreadableError as error:
                self._parsed[path] = error
        if isinstance(parsed := self._parsed[path], UnreadableError):
            raise parsed
        return parsed

    def find(self, importer: str, name: str, level: int = 0) -> str | None:
        """The module that a dotted name means in a file, with `level` leading dots. None if it is not the project's."""
        key = (os.path.dirname(importer), name, level)
        if key not in self._found:
            self._found[key] = self._search(*key)
        return self._found[key]

    def submodule(self, package: str, name: str) -> str | None:
        if package in self.paths and os.path.basename(package) != _INIT:
            return None
        return self._module(os.path.join(package.removesuffix(os.sep + _INIT), name))

    def _search(self, folder: str, name: str, level: int) -> str | None:
        parts = name.split(".") if name else []
        if level:
            return self._module(os.path.normpath(os.path.join(folder, *[os.pardir] * (level - 1), *parts)))
        # `sys.path` is not known. A script's folder and those above it come first, then wherever a package starts.
        for start in (*self._outside_packages(folder), *self._package_parents.get(parts[0], ())):
            found = self._module(os.path.join(start, *parts))
            if found in self.paths or (found and self._module(os.path.join(start, parts[0])) in self.paths):
                return found
        return None

    def _outside_packages(self, folder: str) -> Iterable[str]:
        while len(folder) > len(self._root):
            if os.path.join(folder, _INIT) not in self.paths or os.path.join(folder, "setup.py") in self.paths:
                yield folder
            folder = os.path.dirname(folder)
        yield self._root

    def _module(self, stem: str) -> str | None:
        for path in (os.path.join(stem, _INIT), stem + ".py"):
            if path in self.paths:
                return path
        return stem if stem in self._folders else None

    @cached_property
    def _folders(self) -> set[str]:
        folders = set(map(os.path.dirname, self.paths))
        return folders | set(map(os.path.dirname, folders))

    @cached_property
    def _package_parents(self) -> dict[str, list[str]]:
        """For the name of each outermost package, the folders that hold one, as `src` and `python` do."""
        parents: dict[str, list[str]] = {}
        for path in sorted((path for path in self.paths if path.endswith(os.sep + _INIT)), key=lambda p: (len(p), p)):
            parent, name = os.path.split(os.path.dirname(path))
            if os.path.join(parent, _INIT) not in self.paths:
                parents.setdefault(name, []).append(parent)
        return parents
