"""The modules of a project's Python, and which of them have a word. Files are parsed on demand."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from culint.parse.lexical import words_of
from culint.parse.python_imports import PythonFiles
from culint.parse.python_scan import Asker, Script, scan_script
from culint.parse.python_words import without_prose
from culint.source.files import UnreadableError
from culint.source.reads import InScripts, note, remembered
from culint.source.roles import is_of_the_product
from culint.source.spans import Span
from culint.symbols.python_definitions import Definition, Module

if TYPE_CHECKING:
    from culint.preprocess.project import Project


class PythonCode:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self.files = PythonFiles(project.root, project.scripts, project.files.read_without_keeping)
        self._modules: dict[str, Module | None] = {}
        self._texts: dict[str, str] = {}

    def module(self, path: str) -> Module | None:
        """None for a folder, and for a file that cannot be read."""
        if path not in self.files.paths:
            return None
        note(path)
        if path not in self._modules:
            self._modules[path] = None
            with suppress(UnreadableError):
                self._modules[path] = Module(self.files[path])
        return self._modules[path]

    def with_packages(self, module: Module) -> Iterator[Module]:
        """A module, and those that importing it runs first and that may ask about the GPU."""
        yield module
        folder = os.path.dirname(module.path)
        while (path := os.path.join(folder, "__init__.py")) in self.files.paths:
            if path != module.path and path in self.asking and (package := self.module(path)):
                yield package
            folder = os.path.dirname(folder)

    def is_offered(self, function: Definition) -> bool:
        """Whether the outermost package around a function imports it, for the project's users to call."""
        folder, outermost = os.path.dirname(function.module.path), None
        while (path := os.path.join(folder, "__init__.py")) in self.files.paths:
            folder, outermost = os.path.dirname(folder), path
        is_plain = function.parent is function.module.top and not function.name.startswith("_")
        return is_plain and outermost in self.holding(function.name)

    @property
    @remembered
    def scripts(self) -> dict[str, Script]:
        """Those of the product's own files. This counts as reading them all, which the questions below do not."""
        for path in self._scripts:
            note(path)
        return self._scripts

    @property
    @remembered
    def _scripts(self) -> dict[str, Script]:
        project = self._project
        paths = [path for path in sorted(self.files.paths) if is_of_the_product(project.relative(path))]
        note(InScripts())
        if project.scan_scripts:
            return project.scan_scripts(project.files, paths)
        return {path: scan_script(project.files, path) for path in paths}

    def text(self, path: str) -> str:
        """That of one of the `scripts`."""
        note(path)
        if path not in self._texts:
            self._texts[path] = ""
            with suppress(UnreadableError):
                self._texts[path] = self._project.files.read_without_keeping(path).text
        return self._texts[path]

    @remembered
    def holding(self, word: str) -> list[str]:
        """The files that have a word, or each word of a file's name."""
        scripts = self._scripts.items()
        for each in sorted(words_of(word), key=len, reverse=True):
            note(InScripts(each))
            spaced = f" {each} "
            scripts = {path: script for path, script in scripts if spaced in script.words}.items()
        return [path for path, _ in scripts if word.isidentifier() or word in self.text(path)]

    def defining(self, name: str) -> list[str]:
        """A file for each function or class of a name."""
        note(InScripts(name))
        return self._definers.get(name, [])

    @property
    @remembered
    def _definers(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path, script in self._scripts.items():
            for name in script.defined:
                found.setdefault(name, []).append(path)
        return found

    @remembered
    def makes(self, name: str) -> bool:
        """Whether any file may call a class of this name."""
        call = re.compile(rf"{name}\((?<!\w{name}\()(?<!class {name}\()")
        return any(
            call.search(text) and call.search(without_prose(text)) for text in map(self.text, self.holding(name))
        )

    @property
    @remembered
    def built_names(self) -> dict[str, Span]:
        """The first parts of the names that are put together for `getattr`."""
        scripts = reversed(self._scripts.items())
        return {name: Span(path, start, end) for path, each in scripts for name, start, end in each.built_names}

    @property
    @remembered
    def asking(self) -> dict[str, list[Asker]]:
        """The files whose code may ask about the GPU at run time."""
        return {path: script.askers for path, script in self._scripts.items() if script.askers}


def python_of(project: "Project") -> PythonCode:
    return project.lasting(PythonCode)
