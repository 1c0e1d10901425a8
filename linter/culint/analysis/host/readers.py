"""The functions that may learn the GPU's capability, and the members and globals in which they may keep it."""

import re
from collections import defaultdict
from typing import TYPE_CHECKING

from culint.analysis.functions import Definition, Space, functions_of
from culint.analysis.mentions import mentions_of
from culint.analysis.unit import Unit
from culint.cuda import idioms
from culint.parse.lexical import occurrences

if TYPE_CHECKING:
    from culint.analysis.project import Project

_HELPER_BYTES = 3000
_HELPER_DEPTH = 4
# `name = `, `name[i] = `, `&name` as an out-parameter, and `name(` or `name{` in a constructor's initialisers.
_WRITE = re.compile(r"(\w++)\s*+(?:\[[^\]]*+\]\s*+)?+[|&]?=(?!=)|&\s*+(?:\w++(?:\[[^\]]*+\])?(?:\.|->))*+(\w++)")
_INITIALISER = re.compile(r"[:,]\s*+(\w++)\s*+[({]")


class Readers:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self._functions = functions_of(project)
        # The names of those functions.
        self.names: set[str] = set()
        self.writers: dict[str, list[Definition]] = defaultdict(list)
        self.definitions: dict[Definition, None] = {}
        stated = {
            name for options in {unit.options for unit in project.units} for name, _ in options.capability_helpers
        }
        self._direct = idioms.CAPABILITY_WORDS | idioms.PROPERTIES_WORDS | stated
        wave = [each for word in sorted(idioms.CAPABILITY_WORDS | stated) for each in self._using(word)]
        mentions = mentions_of(project)
        for _ in range(_HELPER_DEPTH):
            wave = [each for each in dict.fromkeys(wave) if each not in self.definitions and Space.HOST in each.space]
            for definition in wave:
                self._add(definition)
            wave = [user for each in wave if _is_helper(each) for user in mentions.users(each)]

    def _add(self, definition: Definition) -> None:
        self.definitions[definition] = None
        self.names.add(definition.name)
        function = definition.function
        initialisers = _INITIALISER.findall(definition.text, 0, function.body_start - function.parameters_end + 1)
        for name in {*initialisers, *(a or b for a, b in _WRITE.findall(definition.text))}:
            self.writers[name].append(definition)

    def _using(self, word: str) -> list[Definition]:
        found = []
        for unit in self._project.mentioning(word):
            if offsets := _reads_of(word, unit):
                found += (
                    each for at in offsets if unit.outline.code[at] != " " for each in self._functions.at(unit, at)
                )
                in_macros = (define.name for define in unit.summary.defines if define.body and word in define.body)
                mentions = (m for name in in_macros for m in mentions_of(self._project).of_word(name, unit).mentions)
                found += (mention.user for mention in mentions if mention.user)
        return found

    def are_in(self, words: frozenset[str]) -> bool:
        """Whether code with these words may learn something about the GPU."""
        if not (self.names.isdisjoint(words) and self._direct.isdisjoint(words)):
            return True
        return any(map(idioms.sounds_like_capability, words))

    def may_read(self, definition: Definition) -> bool:
        return definition in self.definitions or any(
            word in self.names or (word in self.writers and idioms.sounds_like_capability(word))
            for word in definition.words
        )


def _reads_of(word: str, unit: Unit) -> list[int]:
    text = unit.source.text
    return [at for at in occurrences(word, text) if word not in ("major", "minor") or text[at - 1] in ".>"]


def _is_helper(definition: Definition) -> bool:
    return definition.function.end - definition.function.body_start < _HELPER_BYTES and definition.name != "main"


def readers_of(project: "Project") -> Readers:
    return project.shared(Readers)
