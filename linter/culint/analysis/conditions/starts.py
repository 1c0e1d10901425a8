"""The few functions that are worth interpreting for their conditions, chosen by a look at their text."""

import re
from collections.abc import Callable, Iterator

from culint.analysis.conditions.observer import ASKING_WORDS, VERSION_GETTERS, Notebook
from culint.analysis.functions import Definition, Space, functions_of
from culint.analysis.unit import Unit
from culint.cuda import idioms
from culint.parse.lexical import WORD, occurrences

_WITH_A_NUMBER = re.compile(r"\s*(?:[<>]=?|[=!]=)\s*\d+\b(?!\s*[,>])")
_OPERANDS = re.compile(r"[^;{}?,&|]+")
# A comparison with a number or a named constant, or a call of a predicate.
_TEST = re.compile(
    r"(?:[<>=!]=|\s[<>]\s|\w[<>](?=\d+\s*(?:\)|$)))\s*\(?(?:\d|k?[A-Z])|\b\d+\s*(?:[<>=!]=|[<>]\s)"
    r"|(?:\b(?:is|has|can|supports?)_\w+|_available|_supported)\s*\(\s*\w"
)
_LONGEST_COPY = 100
_ASSIGNMENT = re.compile(r"(\w++|\[[\w\s,]*+\])\s*+=(?!=)([^;]*+)")


class Starts:
    def __init__(self, notebook: Notebook) -> None:
        self._notebook = notebook
        self._readers: dict[Unit, list[Definition]] = {}
        for definition in notebook.readers.definitions:
            self._readers.setdefault(definition.unit, []).append(definition)
        kept = filter(notebook.keeps_it, notebook.readers.writers.keys() - idioms.CAPABILITY_WORDS)
        # The members and globals in which some function may keep the capability, by the files that name them.
        self._kept: dict[Unit, list[str]] = {}
        for name in sorted(kept):
            for unit in notebook.project.mentioning(name):
                self._kept.setdefault(unit, []).append(name)

    def in_file(self, unit: Unit) -> Iterator[Definition]:
        for definition in self._readers.get(unit, ()):
            is_asking = not ASKING_WORDS.isdisjoint(definition.words)
            if is_asking or (
                _tests_one(definition.text, self._may_be_capability) and self._notebook.learns(definition)
            ):
                yield definition
        for at in self._other_places(unit):
            if not unit.outline.code[at].isspace():
                yield from (each for each in functions_of(unit.project).at(unit, at) if Space.HOST in each.space)

    def _may_be_capability(self, word: str) -> bool:
        return idioms.sounds_like_capability(word) or self._notebook.tells_its_caller(word)

    def _other_places(self, unit: Unit) -> Iterator[int]:
        for name in VERSION_GETTERS if "GetVersion " in unit.summary.words else ():
            yield from occurrences(name, unit.source.text)
        for name in self._kept.get(unit, ()):
            text = unit.source.text
            yield from (at for at in occurrences(name, text) if _WITH_A_NUMBER.match(text, at + len(name)))


def _tests_one(text: str, is_source: Callable[[str], bool]) -> bool:
    """Whether a body tests something that comes from a source, directly or through locals."""
    assigned: dict[str, list[str]] = {}
    for names, value in _ASSIGNMENT.findall(text):
        for name in WORD.findall(names):
            assigned.setdefault(name, []).append(value)
    pending = [word for operand in _OPERANDS.findall(text) if _TEST.search(operand) for word in WORD.findall(operand)]
    seen = set(pending)
    while pending:
        word = pending.pop()
        if is_source(word):
            return True
        further = {
            other for value in assigned.get(word, ()) if len(value) < _LONGEST_COPY for other in WORD.findall(value)
        }
        pending += sorted(further - seen)
        seen |= further
    return False
