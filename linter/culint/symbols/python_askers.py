"""Which Python functions may ask about the GPU, and which names may hold an answer. Both are told from the text."""

import re
from collections.abc import Iterable, Iterator
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from culint.cuda import idioms
from culint.parse.lexical import occurrences, words_of
from culint.parse.python_answers import answers_in
from culint.parse.python_words import may_ask_the_gpu, without_prose
from culint.source.reads import remembered
from culint.symbols.python import python_of

if TYPE_CHECKING:
    from culint.preprocess.project import Project

# For a condition of unseen origin: how many calls down an answer that some function gives its name is looked for.
_LEVELS_OF_AN_ANSWER = 3
# A name that more functions have is dispatched on an object, and only their own text counts.
_MOST_NAMESAKES = 4

_HEAD = re.compile(r"([ \t]*+)(?:async +)?(?:def|class) +")
# For a reversed text, where it starts with a fixed character and so is many times faster.
_CALLED = re.compile(r"\( *+(\w++)")
_WORD = re.compile(r"\w+")


class _Direct(NamedTuple):
    """Of the functions, and the statements between them, whose own text may ask."""

    files: dict[str, list[str]]  # by a function's name
    assigning: dict[str, list[str]]  # their texts, by each name that they assign, or that they have
    shared: frozenset[str]  # the globals in which they may leave an answer


class Askers:
    def __init__(self, project: "Project") -> None:
        self._code = python_of(project)

    @property
    @remembered
    def _direct(self) -> _Direct:
        files, assigning, shared = dict[str, list[str]](), dict[str, list[str]](), set[str]()
        for path, askers in self._code.asking.items():
            for asker in askers:
                files.setdefault(asker.name, []).append(path)
                shared.update(asker.shared)
                for name in {asker.name, *asker.assigned}:
                    assigning.setdefault(name, []).append(asker.code)
        files.pop("", None)
        return _Direct(files, assigning, frozenset(shared - {"logger", "__all__"}))

    def named(self, name: str) -> list[str]:
        """The files that define a function of this name whose own text may ask."""
        return self._direct.files.get(name, [])

    @remembered
    def may_hold_answer(self, name: str) -> bool:
        """Whether a function that asks may leave the answer under this name, or has this name and may return it."""
        return any(name in self.answers_in(each) for each in self._direct.assigning.get(name, ()))

    @remembered
    def answers_in(self, text: str) -> frozenset[str]:
        return answers_in(text, self._may_give_answer)

    def _may_give_answer(self, text: str) -> bool:
        return self.may_ask_in(text) or any(map(idioms.sounds_like_capability, _WORD.findall(text)))

    def is_idle(self, name: str) -> bool:
        """Whether the project defines functions or classes of this name, and none of them may ask."""
        return bool(self._code.defining(name)) and not self.may_lead_to_asking(name)

    @remembered
    def may_lead_to_asking(self, name: str) -> bool:
        return bool(self.named(name)) or self._may_ask([name], inf)

    def may_ask_in(self, text: str) -> bool:
        return self._asks(text) or self._may_ask(_called_in(text), _LEVELS_OF_AN_ANSWER)

    def _may_ask(self, names: Iterable[str], levels: float) -> bool:
        seen = set(wave := list(names))
        while wave and levels:
            found = list(map(self._calls_of, wave))
            if None in found:
                return True
            wave = list(dict.fromkeys(name for called in found for name in called or () if name not in seen))
            seen.update(wave)
            levels -= 1
        return False

    @remembered
    def _calls_of(self, name: str) -> list[str] | None:
        """The names that the functions of a name call. None if one of them may ask itself."""
        places = self._code.defining(name)
        if len(places) > _MOST_NAMESAKES:
            return None if self.named(name) and not name.startswith("__") else []
        blocks = [
            without_prose(each) for path in dict.fromkeys(places) for each in _blocks(self._code.text(path), name)
        ]
        return None if any(map(self._asks, blocks)) else [name for each in blocks for name in _called_in(each)]

    def _asks(self, text: str) -> bool:
        return may_ask_the_gpu(text) or not self._direct.shared.isdisjoint(words_of(text))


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
