"""The modules of a project's Python, and which of them have a word. Files are parsed on demand."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from culint.parse.lexical import words_of
from culint.parse.python_imports import PythonFiles
from culint.parse.python_words import is_of_the_product, may_ask_the_gpu, may_miscompare, without_prose
from culint.source.files import UnreadableError
from culint.source.reads import note, remembered
from culint.source.spans import Span
from culint.symbols.python_definitions import Definition, Module

if TYPE_CHECKING:
    from culint.preprocess.project import Project

_BUILT_NAME = re.compile(r"""getattr\([^\n]*["'](\w+_)(?:[{%]|["'] ?\+)""")
# An index of the words costs as much as some thirty searches of every text.
_SEARCHES_BEFORE_INDEX = 10
_FILES_IN_A_RUN = 8


class PythonCode:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self.files = PythonFiles(project.root, project.scripts, project.files.read_without_keeping)
        self._modules: dict[str, Module | None] = {}
        self._asks: dict[str, str] = {}
        self._holders: dict[tuple[str, str], list[str]] = {}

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
    def texts(self) -> dict[str, str]:
        """Those of the product's own files."""
        project, found = self._project, dict[str, str]()
        for path in sorted(self.files.paths):
            if is_of_the_product(project.relative(path)):
                note(path)
                with suppress(UnreadableError):
                    found[path] = project.files.read_without_keeping(path).text
        return found

    def holding(self, word: str, beside: str = "") -> list[str]:
        """The files that have a word, of those that have the one `beside` it."""
        texts = self.texts
        if (word, beside) not in self._holders:
            paths = self.holding(beside) if beside else self._may_hold(word)
            self._holders[word, beside] = [path for path in paths if _has_word(texts[path], word)]
        return self._holders[word, beside]

    def _may_hold(self, word: str) -> Iterable[str]:
        if len(self._holders) < _SEARCHES_BEFORE_INDEX or not word.isidentifier():
            return self.texts
        return (path for paths, words in self._index if word in words for path in paths)

    @cached_property
    def _index(self) -> list[tuple[list[str], frozenset[str]]]:
        """Neighbours have much the same words, so a set for each run of them takes less memory than one for each."""
        texts = self.texts
        paths = [*texts]
        runs = (paths[start : start + _FILES_IN_A_RUN] for start in range(0, len(paths), _FILES_IN_A_RUN))
        return [(run, words_of(" ".join(texts[path] for path in run))) for run in runs]

    @remembered
    def makes(self, name: str) -> bool:
        """Whether any file may call a class of this name."""
        call = re.compile(rf"{name}\((?<!\w{name}\()(?<!class {name}\()")
        texts = (self.texts[path] for path in self._may_hold(name))
        return any(name in text and call.search(text) and call.search(without_prose(text)) for text in texts)

    @property
    @remembered
    def built_names(self) -> dict[str, Span]:
        """The first parts of the names that are put together for `getattr`."""
        found = ((path, each) for path, text in self.texts.items() for each in _BUILT_NAME.finditer(text))
        return {each[1]: Span(path, *each.span()) for path, each in reversed([*found])}

    @property
    @remembered
    def asking(self) -> dict[str, str]:
        """The files whose code may ask about the GPU at run time, each with that code `without_prose`."""
        scripts = (item for item in self.texts.items() if os.path.basename(item[0]) != "setup.py")
        return {path: code for path, text in scripts if (code := self._code_that_asks(path, text))}

    def _code_that_asks(self, path: str, text: str) -> str:
        if path not in self._asks:
            code = without_prose(text) if may_ask_the_gpu(text) else ""
            self._asks[path] = code if may_ask_the_gpu(code) else ""
        return self._asks[path]

    def may_compare_a_version(self, path: str, text: str) -> bool:
        return may_miscompare(text if "version.cuda" in text else self._code_that_asks(path, text))


def _has_word(text: str, word: str) -> bool:
    return word in text and re.search(rf"{re.escape(word)}\b(?<!\w{re.escape(word)})", text) is not None


def python_of(project: "Project") -> PythonCode:
    return project.lasting(PythonCode)
