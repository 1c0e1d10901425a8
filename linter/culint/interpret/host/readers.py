"""The functions that may learn the GPU's capability, and the members and globals in which they may keep it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from culint.cuda import idioms
from culint.parse.lexical import occurrences, words_of
from culint.preprocess.unit import Unit
from culint.symbols.definition import Definition, Space
from culint.symbols.functions import functions_of
from culint.symbols.mentions import ENTRY_METHODS, mentions_of

if TYPE_CHECKING:
    from culint.preprocess.project import Project

_HELPER_BYTES = 3000
_HELPER_DEPTH = 4
_ACCESSOR_BYTES = 200
_PROPERTIES = re.compile(r"cudaDeviceProp(?:\s*+,\s*+\w++)?(?:[\s*&>]|const\b)++(\w++)")
_LONGEST_VALUE = 200
_MOST_HOLDERS = 150
# A write to what is not a new local: `a.name = `, `name[i] = `, or `&name` as an out-parameter.
_WRITE = re.compile(
    r"(?:[.>;{})]|\belse)\s*+(\w++)\s*+(?:\[[^\]]*+\]\s*+)?+[|&]?=(?!=)"
    r"|&(?<!&&)\s*+(?:\w++(?:\[[^\]]*+\])?(?:\.|->))*+(\w++)(?=\s*+,\s*+(?:cudaDevAttr|CU_DEVICE|&))"
)
_NO_RETURN = re.compile(r"noreturn(?:\]\]|\)\))[\w\s]{0,100}?\bvoid\s++(\w++)\s*+\(")
_CHOICE = re.compile(r"\s*+(?:true|false|\d++|(?:\w++::)?k?[A-Z]\w*+)\s*+;")
_INITIALISER = re.compile(r"[:,]\s*+(\w++)\s*+[({]")
_LOCAL = re.compile(r"\b(\w++)\s*+=[^;]{0,200}?(?:major|minor)")


class Readers:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self._functions = functions_of(project)
        # The names of those functions.
        self.names: set[str] = set()
        self.writers: dict[str, list[Definition]] = defaultdict(list)
        self.definitions: dict[Definition, None] = {}
        self._kept: set[str] = set()  # members and globals that hold what was learnt
        self._never_returning: dict[Unit, set[str]] = {}
        self._property_holders: dict[Unit, set[str]] = {}
        stated = {
            name for options in {unit.options for unit in project.units} for name, _ in options.capability_helpers
        }
        self._direct = idioms.CAPABILITY_WORDS | idioms.PROPERTIES_WORDS | stated
        wave = [each for word in sorted(idioms.CAPABILITY_WORDS | stated) for each in self._using(word)]
        mentions = mentions_of(project)
        for depth in range(_HELPER_DEPTH):
            wave = [each for each in dict.fromkeys(wave) if each not in self.definitions and Space.HOST in each.space]
            self.definitions.update(dict.fromkeys(wave))
            self.names.update(each.name for each in wave if self._is_telling(each.name))
            written = [(name, each) for each in wave for name in self._add_writes(each, is_direct=depth <= 1)]
            kept = [(name, each) for name, each in written if depth <= 1 and len(name) > 1 and self._is_telling(name)]
            self._kept.update(name for name, _ in kept)
            self._direct |= self._kept
            wave = [
                user
                for each in wave
                if _is_helper(each) and self._is_telling(each.name)
                for user in mentions.users(each)
            ]
            wave += (accessor for name, writer in kept for accessor in self._accessors(name, writer))

    def _is_telling(self, name: str) -> bool:
        """A name such as `run` stands in too many files to mean a reader."""
        return idioms.sounds_like_capability(name) or (
            name not in ENTRY_METHODS and len(self._project.mentioning(name)) <= _MOST_HOLDERS
        )

    def _add_writes(self, definition: Definition, is_direct: bool) -> Iterator[str]:
        function, text = definition.function, definition.text
        body = function.body_start - function.parameters_end
        locals_ = _LOCAL.findall(text) if is_direct else []
        for write in (*_INITIALISER.finditer(text, 0, body + 1), *_WRITE.finditer(text, body)):
            name = write[write.lastindex or 0]
            rest = words_of(text[write.end() : write.end() + _LONGEST_VALUE].partition(";")[0])
            is_flag = is_direct and (rest == {"true"} or self._is_chosen_by_gpu(text, write, locals_))
            if is_flag or (write[0][0] == "&" and is_direct) or self.are_in(rest) or not rest.isdisjoint(locals_):
                self.writers[name].append(definition)
                yield name

    def _is_chosen_by_gpu(self, text: str, write: re.Match[str], locals_: list[str]) -> bool:
        """Whether it stores a constant soon after a test of the capability."""
        test = text.rfind("if", max(0, write.start() - _LONGEST_VALUE), write.start())
        if test < 0 or not _CHOICE.match(text, write.end()):
            return False
        tested = words_of(text[test : write.start() + 1].partition(";")[0])
        return self.are_in(tested) or not tested.isdisjoint(locals_)

    def _accessors(self, name: str, writer: Definition) -> Iterator[Definition]:
        """The short functions beside a writer that read the member or global which it fills."""
        unit, class_name = writer.unit, writer.class_name
        homes = (
            self._project.mentioning_among(class_name, self._project.includes.closure(unit)) if class_name else [unit]
        )
        for home in filter(lambda home: home.mentions(name), homes):
            around = (each for at in occurrences(name, home.code) for each in self._functions.at(home, at))
            yield from (each for each in around if len(each.text) < _ACCESSOR_BYTES and "return" in each.words)

    def holds_properties(self, name: str, unit: Unit) -> bool:
        """Whether a variable, member or function of this name is declared with `cudaDeviceProp` in its type."""
        if unit not in self._property_holders:
            holders = self._project.mentioning_among("cudaDeviceProp", self._project.includes.closure(unit))
            self._property_holders[unit] = {name for each in holders for name in _PROPERTIES.findall(each.source.text)}
        return name in self._property_holders[unit]

    def never_returns(self, name: str, unit: Unit) -> bool:
        """Whether a function is declared `[[noreturn]]`."""
        if unit not in self._never_returning:
            holders = self._project.mentioning_among("noreturn", self._project.includes.closure(unit))
            found = (match for each in holders for match in _NO_RETURN.finditer(each.source.text))
            self._never_returning[unit] = {match[1] for match in found}
        return name in self._never_returning[unit]

    def _using(self, word: str) -> list[Definition]:
        found: list[Definition] = []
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
        words = definition.words
        stored = filter(idioms.sounds_like_capability, self.writers.keys() & words)
        if definition in self.definitions or definition.class_name in self.names:
            return True
        return not (self.names.isdisjoint(words) and self._kept.isdisjoint(words)) or any(stored)


def _reads_of(word: str, unit: Unit) -> list[int]:
    text = unit.source.text
    return [at for at in occurrences(word, text) if word not in ("major", "minor") or text[at - 1] in ".>"]


def _is_helper(definition: Definition) -> bool:
    return definition.function.end - definition.function.body_start < _HELPER_BYTES and definition.name not in (
        "main",
        definition.class_name,
    )


def readers_of(project: "Project") -> Readers:
    return project.shared(Readers)
