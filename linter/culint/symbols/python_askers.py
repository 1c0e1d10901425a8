"""Which Python functions may ask about the GPU, and which names may hold an answer. Both are told from the text."""

import re
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from culint.cuda import idioms
from culint.parse.lexical import words_of
from culint.parse.python_answers import answers_in, assigned_in
from culint.parse.python_words import may_ask_the_gpu, without_prose
from culint.source.reads import remembered
from culint.symbols.python import python_of

if TYPE_CHECKING:
    from culint.preprocess.project import Project

# How many calls down a question is looked for. Of a name that more functions have, only the text itself counts.
MAX_DEPTH = 4
_MOST_NAMESAKES = 4

_HEAD = re.compile(r"[ \t]*+(?:async +)?(?:def|class) +(\w+)")
_PIECES = re.compile(r"\n(?=[ \t]*+(?:async +)?(?:def|class) )")
_DEFINED = (re.compile(r"def +(\w+)"), re.compile(r"class +(\w+)"))
_GLOBALS = (re.compile(r"global +([\w, ]+)"), re.compile(r"\n(\w++)(?::[^=\n]++)? *="))
# For a reversed text, where it starts with a fixed character and so is many times faster.
_CALLED = re.compile(r"\( *+(\w++)")
_WORD = re.compile(r"\w+")


class _Direct(NamedTuple):
    """Of the functions, and the statements between them, whose own text may ask."""

    files: dict[str, list[str]]  # by a function's name
    assigning: dict[str, list[str]]  # their texts, by each name that they assign, or that they have
    shared: frozenset[str]  # the globals in which they may leave an answer


class Askers:
    """It lasts no longer than the texts, so only getting those has to be noted as a read."""

    def __init__(self, project: "Project") -> None:
        self._code = python_of(project)
        self._asks: dict[tuple[str, int], bool] = {}
        self._holds: dict[str, bool] = {}
        self._answers: dict[str, frozenset[str]] = {}

    @property
    @remembered
    def _direct(self) -> _Direct:
        files, assigning, shared = dict[str, list[str]](), dict[str, list[str]](), set[str]()
        for path, text in self._code.asking.items():
            for piece in _PIECES.split(text):
                if not may_ask_the_gpu(piece):
                    continue
                own = [head[1]] if (head := _HEAD.match(piece)) else []
                for name in own:
                    files.setdefault(name, []).append(path)
                for name in {*own, *assigned_in(piece)}:
                    assigning.setdefault(name, []).append(piece)
                if written := _WORD.findall(" ".join(each for pattern in _GLOBALS for each in pattern.findall(piece))):
                    shared |= answers_in(piece, may_ask_the_gpu).intersection(written)
        return _Direct(files, assigning, frozenset(shared - {"logger", "__all__"}))

    def named(self, name: str) -> list[str]:
        """The files that define a function of this name whose own text may ask."""
        return self._direct.files.get(name, [])

    def may_hold_answer(self, name: str) -> bool:
        """Whether a function that asks may leave the answer under this name, or has this name and may return it."""
        pieces = self._direct.assigning.get(name, ())
        if name not in self._holds:
            self._holds[name] = any(name in self.answers_in(each) for each in pieces)
        return self._holds[name]

    def answers_in(self, text: str) -> frozenset[str]:
        if text not in self._answers:
            self._answers[text] = answers_in(text, self._may_give_answer)
        return self._answers[text]

    def _may_give_answer(self, text: str) -> bool:
        return self.may_ask_in(text) or any(map(idioms.sounds_like_capability, _WORD.findall(text)))

    @cached_property
    def _places(self) -> dict[str, list[tuple[str, int]]]:
        found: dict[str, list[tuple[str, int]]] = {}
        for text in self._code.texts.values():
            for pattern in _DEFINED:
                for match in pattern.finditer(text):
                    found.setdefault(match[1], []).append((text, match.start()))
        return found

    def is_idle(self, name: str) -> bool:
        """Whether the project defines functions or classes of this name, and none of them may ask."""
        return not self.named(name) and name in self._places and not self._may_ask(name, MAX_DEPTH)

    def _may_ask(self, name: str, depth: int) -> bool:
        if (known := self._asks.get((name, depth))) is None:
            places = self._places.get(name, [])
            if len(places) > _MOST_NAMESAKES:
                known = bool(self.named(name)) and not name.startswith("__")
            else:
                known = any(self.may_ask_in(without_prose(_block_at(*each)), depth) for each in places)
            self._asks[name, depth] = known
        return known

    def may_ask_in(self, text: str, depth: int = MAX_DEPTH) -> bool:
        if may_ask_the_gpu(text) or not self._direct.shared.isdisjoint(words_of(text)):
            return True
        called = dict.fromkeys(_CALLED.findall(text[::-1])) if depth > 1 else ()
        return any(self._may_ask(name[::-1], depth - 1) for name in called)


def _block_at(text: str, at: int) -> str:
    indent = at - text.rfind("\n", 0, at) - 1
    end = re.compile(rf"\n[ \t]{{0,{indent}}}(?:@|def |class |async )").search(text, at)
    return text[at : end.start() if end else len(text)]


def askers_of(project: "Project") -> Askers:
    return project.lasting(Askers)
