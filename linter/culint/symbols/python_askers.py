"""Which Python functions may ask about the GPU, and which names may hold an answer. Both are told from the text."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

from culint.cuda import idioms
from culint.parse.lexical import occurrences, words_of
from culint.parse.python_answers import answers_in
from culint.parse.python_words import may_ask_the_gpu, without_prose
from culint.source.reads import remembered
from culint.symbols.python import python_of

if TYPE_CHECKING:
    from culint.preprocess.project import Project

# Of a name that more functions have, a call means only those in its own file and in the modules that it imports.
_FEW_NAMESAKES = 4

_IMPORT = re.compile(r"^[ \t]*+(?:from|import) +(?:[^\n(]*+\([^)]*+|[^\n]*+)", re.MULTILINE)
_HEAD = re.compile(r"([ \t]*+)(?:async +)?(?:def|class) +")
# For a reversed text, where it starts with a fixed character and so is many times faster.
_CALLED = re.compile(r"\( *+(\w++)")
_WORD = re.compile(r"\w+")


class _Direct(NamedTuple):
    """Of the functions, and the statements between them, whose own text may ask."""

    files: dict[str, list[str]]  # by a function's name
    assigning: dict[str, list[tuple[str, str]]]  # their texts and files, by each name that they assign or have
    shared: frozenset[str]  # the globals in which they may leave an answer


class Askers:
    def __init__(self, project: "Project") -> None:
        self._code = python_of(project)

    @property
    @remembered
    def _direct(self) -> _Direct:
        files, assigning, shared = dict[str, list[str]](), dict[str, list[tuple[str, str]]](), set[str]()
        for path, askers in self._code.asking.items():
            for asker in askers:
                files.setdefault(asker.name, []).append(path)
                shared.update(asker.shared)
                for name in {asker.name, *asker.assigned}:
                    assigning.setdefault(name, []).append((asker.code, path))
        files.pop("", None)
        return _Direct(files, assigning, frozenset(shared - {"logger", "__all__"}))

    def named(self, name: str) -> list[str]:
        """The files that define a function of this name whose own text may ask."""
        return self._direct.files.get(name, [])

    @remembered
    def may_hold_answer(self, name: str) -> bool:
        """Whether a function that asks may leave the answer under this name, or has this name and may return it."""
        return any(name in self.answers_in(*each) for each in self._direct.assigning.get(name, ()))

    @remembered
    def answers_in(self, text: str, path: str) -> frozenset[str]:
        return answers_in(text, partial(self._may_give_answer, path))

    def _may_give_answer(self, path: str, text: str) -> bool:
        if self._asks(text) or any(map(idioms.sounds_like_capability, _WORD.findall(text))):
            return True
        return self._may_ask(_called_in(text), path)

    def is_idle(self, name: str, path: str) -> bool:
        """Whether the project defines functions or classes of this name, and none that a file means by it may ask."""
        return bool(self._code.defining(name)) and not self.may_lead_to_asking(name, path)

    @remembered
    def may_lead_to_asking(self, name: str, path: str) -> bool:
        return bool(self.named(name)) or self._may_ask([name], path)

    def _may_ask(self, names: Iterable[str], path: str) -> bool:
        calls = [(name, path) for name in names]
        seen = set[tuple[str, str]]()
        for name, caller in calls:
            if self.named(name) and not name.startswith("__"):
                return True
            for place in self._meant(name, caller):
                if (name, place) not in seen:
                    seen.add((name, place))
                    if (called := self._calls_of(name, place)) is None:
                        return True
                    calls += ((each, place) for each in called)
        return False

    @remembered
    def _meant(self, name: str, caller: str) -> list[str]:
        places = self._code.defining(name)
        if len(places) <= _FEW_NAMESAKES:
            return places
        imported = self._imported(caller)
        modules = ((path, *_module_names(path)) for path in dict.fromkeys(places))
        return [
            path
            for path, package, module in modules
            if path == caller or module in imported or (name in imported and package in imported)
        ]

    @remembered
    def _imported(self, path: str) -> frozenset[str]:
        return frozenset(_WORD.findall(" ".join(_IMPORT.findall(self._code.text(path)))))

    @remembered
    def _calls_of(self, name: str, path: str) -> list[str] | None:
        """The names that a file's functions of a name call. None if one of them may ask itself."""
        blocks = [*map(without_prose, _blocks(self._code.text(path), name))]
        return None if any(map(self._asks, blocks)) else [name for each in blocks for name in _called_in(each)]

    def _asks(self, text: str) -> bool:
        return may_ask_the_gpu(text) or not self._direct.shared.isdisjoint(words_of(text))


@cache
def _module_names(path: str) -> tuple[str, str]:
    """The last two parts of the name that a file is imported by."""
    file = PurePath(path)
    module = file.parent if file.stem == "__init__" else file
    return module.parent.name, module.stem


def _called_in(text: str) -> list[str]:
    return [name[::-1] for name in dict.fromkeys(_CALLED.findall(text[::-1]))]


def _blocks(text: str, name: str) -> Iterator[str]:
    """The functions and classes of a name."""
    for at in occurrences(name, text):
        if head := _HEAD.fullmatch(text, text.rfind("\n", 0, at) + 1, at):
            end = re.compile(rf"\n[ \t]{{0,{len(head[1])}}}(?:@|def |class |async )").search(text, at)
            yield text[head.end(1) : end.start() if end else len(text)]


def askers_of(project: "Project") -> Askers:
    return project.lasting(Askers)
