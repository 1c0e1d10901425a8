"""The functions that are worth parsing for their arrays. These filters may keep too much; they decide nothing."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from culint.cuda.truth import possibly
from culint.parse.leads import array_bounds, bound_at, may_be_variable, variables_in, without_inline_comments
from culint.parse.lexical import occurrences, words_of
from culint.preprocess.dependence import dependence_of, through_macros
from culint.preprocess.unit import Unit
from culint.source.reads import remembered

if TYPE_CHECKING:
    from culint.preprocess.project import Project

_CALL_WITHOUT_OBJECT = re.compile(r"(?<![\w.>:])(?:\w++\s*+(?:<[^<>()]*+>)?::)*+(\w++)\(\)")
_DEFINED = re.compile(r"\s*+\(\s*+(?:void)?\)[\w\s]*+(?:\{|->)")
_LAST_HEAD = re.compile(r"[;{}]")
_HEAD = 160

_plain = lru_cache(maxsize=1)(without_inline_comments)


class Candidates:
    def __init__(self, project: "Project") -> None:
        self._project = project
        declaring = {
            define.name
            for unit in project.units
            for define in unit.summary.defines
            if define.body and "[" in define.body and array_bounds(f"{define.body};")
        }
        # Macros that may declare an array.
        self._macros = sorted(dependence_of(project).with_users(declaring))

    def users_of_macros(self) -> set[Unit]:
        return {unit for name in self._macros for unit in self._project.mentioning(name)}

    def places(self, unit: Unit) -> Iterator[int]:
        for at in unit.summary.array_bounds:
            if self._may_vary(unit, at) and unit.code[at] == "[" and possibly(unit.project.presence.at(unit, at)):
                yield at
        for name in filter(unit.mentions, self._macros):
            yield from occurrences(name, unit.code)

    def _may_vary(self, unit: Unit, at: int) -> bool:
        """The scan could not see the macros and variables of other files."""
        macros = self._project.presence.macros.names
        text = _plain(unit.source.text)
        bound = _CALL_WITHOUT_OBJECT.sub(
            lambda call: "1" if self._is_static(unit, call[1]) else call[0], bound_at(text, at)
        )
        names = variables_in(bound, text)
        words = through_macros(unit, at, " ".join(names)) - macros
        return any(self._may_be_variable(unit, word) for word in sorted(words) if word.isidentifier())

    @remembered
    def _is_static(self, unit: Unit, name: str) -> bool:
        """Whether the file defines functions of this name, and only as `static constexpr`."""
        code = unit.code
        defined = (at for at in occurrences(name, code) if _DEFINED.match(code, at + len(name)))
        heads = [words_of(_LAST_HEAD.split(code[max(0, at - _HEAD) : at])[-1]) for at in defined]
        return bool(heads) and all({"static", "constexpr"} <= head for head in heads)

    @remembered
    def _may_be_variable(self, unit: Unit, name: str) -> bool:
        if not (name.isupper() or (name[0] == "k" and name[1:2].isupper())):
            return True  # few constants are named so, and parsing is cheaper than a search
        holders = self._project.mentioning_among(name, self._project.includes.closure(unit))
        return any(self._declares_variable(holder, name) for holder in (unit, *holders))

    @remembered
    def _declares_variable(self, unit: Unit, name: str) -> bool:
        return may_be_variable(name, unit.source.text)
