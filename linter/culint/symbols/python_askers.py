"""Which Python functions may ask about the GPU, told from their text, so that the others need not be parsed."""

import re
from typing import TYPE_CHECKING

from culint.parse.python_words import may_ask_the_gpu
from culint.source.reads import remembered
from culint.symbols.python import python_of

if TYPE_CHECKING:
    from culint.preprocess.project import Project

# How many calls down a question is looked for. Of a name that more functions have, only the text itself counts.
MAX_DEPTH = 4
_MOST_NAMESAKES = 4

_PIECES = re.compile(r"\n[ \t]*(?:async )?(?:def|class) (?=\w)")
_DEFINED = (re.compile(r"def (\w+)"), re.compile(r"class (\w+)"))
_ASSIGNED = re.compile(r"\b(\w++)(?:: [^=\n]++)? ?=(?!=)")
_CALLED = re.compile(r"\b(\w++)\(")
_WORD = re.compile(r"\w+")


class Askers:
    def __init__(self, project: "Project") -> None:
        self._code = python_of(project)

    @property
    @remembered
    def _direct(self) -> tuple[dict[str, list[str]], frozenset[str], frozenset[str]]:
        functions, assigned, shared = dict[str, list[str]](), set[str](), set[str]()
        for path in self._code.asking:
            for index, piece in enumerate(_PIECES.split(self._code.texts[path])):
                if may_ask_the_gpu(piece):
                    assigned.update(_ASSIGNED.findall(piece))
                    if index and (name := _WORD.match(piece)):
                        functions.setdefault(name[0], []).append(path)
                    shared.update(*(found.split(", ") for found in re.findall(r"global ([\w, ]+)", piece)))
                    shared.update(re.findall(r"\n(\w+)(?:: [^=\n]+)? = ", piece))
        return functions, frozenset(assigned), frozenset(shared - {"logger", "__all__"})

    def named(self, name: str) -> list[str]:
        """The files that define a function of this name whose own text may ask."""
        return self._direct[0].get(name, [])

    def may_hold_answer(self, name: str) -> bool:
        functions, assigned, _ = self._direct
        return name in assigned or name in functions

    @property
    @remembered
    def _places(self) -> dict[str, list[tuple[str, int]]]:
        found: dict[str, list[tuple[str, int]]] = {}
        for path, text in self._code.texts.items():
            for match in (match for pattern in _DEFINED for match in pattern.finditer(text)):
                found.setdefault(match[1], []).append((path, match.start()))
        return found

    def is_idle(self, name: str) -> bool:
        """Whether the project defines functions or classes of this name, and none of them may ask."""
        return name in self._places and not self._may_ask(name, MAX_DEPTH)

    @remembered
    def _may_ask(self, name: str, depth: int) -> bool:
        places = self._places.get(name, [])
        if len(places) > _MOST_NAMESAKES:
            return bool(self.named(name)) and not name.startswith("__")
        return any(self.may_ask_in(_block_at(self._code.texts[path], at), depth) for path, at in places)

    def may_ask_in(self, text: str, depth: int = MAX_DEPTH) -> bool:
        if may_ask_the_gpu(text) or not self._direct[2].isdisjoint(_WORD.findall(text)):
            return True
        return depth > 1 and any(self._may_ask(name, depth - 1) for name in sorted({*_CALLED.findall(text)}))


def _block_at(text: str, at: int) -> str:
    indent = at - text.rfind("\n", 0, at) - 1
    end = re.compile(rf"\n[ \t]{{0,{indent}}}(?:@|def |class |async )").search(text, at)
    return text[at : end.start() if end else len(text)]


def askers_of(project: "Project") -> Askers:
    return project.lasting(Askers)
