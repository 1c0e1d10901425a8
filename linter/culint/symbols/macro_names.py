"""What the project's macros may expand to, by name alone. Each answer errs towards yes."""

import re
from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING

from culint.parse.items import MacroKind
from culint.parse.lexical import occurrences, words_of
from culint.parse.outline import BRACKETED
from culint.source.reads import remembered

if TYPE_CHECKING:
    from culint.preprocess.project import Project
    from culint.preprocess.unit import Unit

_PASTED = re.compile(r"\b(\w++)\s*+(?=##)|##\s*+(\w++)")
_ARGUMENTS = re.compile(BRACKETED)
_AFFIX = 3  # a shorter piece would match too many names


class MacroNames:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self._macros = project.presence.macros
        self._kinds: dict[str, MacroKind] = {}
        self._bodies: dict[Unit, str] = {}
        self._pragmas = {"_Pragma": True, "__pragma": True}

    def bodies(self, name: str) -> list[str]:
        macros = self._macros
        units = self._project.units_in(macros.definers.get(name, 0)) or [macros.library]
        return [each.body for unit in units for each in macros.defines_in(unit).get(name, ()) if each.body]

    def kind_of(self, word: str) -> MacroKind:
        if word not in self._macros.names:
            return MacroKind.NONE
        if word not in self._kinds:
            self._kinds[word] = MacroKind.WORDS  # what a cycle sees
            self._kinds[word] = max(map(self._kind_of_body, set(self.bodies(word))), key=_RANK, default=MacroKind.WORDS)
        return self._kinds[word]

    def is_pragma(self, word: str) -> bool:
        """Whether it stands for pragmas alone, where it is not empty."""
        if word not in self._pragmas:
            self._pragmas[word] = False  # what a cycle sees
            bodies = set(self.bodies(word)) if word in self._macros.names else set()
            outer = [_ARGUMENTS.sub(" ", body).split() for body in bodies]
            self._pragmas[word] = any(outer) and all(all(map(self.is_pragma, each)) for each in outer)
        return self._pragmas[word]

    def _kind_of_body(self, body: str) -> MacroKind:
        if body.count("{") != body.count("}"):
            return MacroKind.SCOPE
        if ";" in body or "{" in body:
            return MacroKind.DECLARATIONS
        return max(map(self.kind_of, words_of(body) & self._macros.names), key=_RANK, default=MacroKind.WORDS)

    @remembered
    def holding(self, word: str) -> list[tuple[str, str]]:
        """The name and body of each macro that has a word in its own body."""
        return [
            (define.name, define.body)
            for unit in self._project.mentioning(word)
            if word in self._in_bodies(unit)
            for define in unit.summary.defines
            if define.body and word in define.body and next(occurrences(word, define.body), None) is not None
        ]

    def _in_bodies(self, unit: "Unit") -> str:
        if unit not in self._bodies:
            self._bodies[unit] = " ".join({each.body for each in unit.summary.defines if each.body})
        return self._bodies[unit]

    def pasting(self, word: str) -> list[str]:
        """The macros that may put a word together with `##`."""
        pieces = (*self._pieces.get(word[:_AFFIX], ()), *self._pieces.get(word[-_AFFIX:], ()))
        return [
            macro
            for piece, is_first, macro in pieces
            if piece != word and (word.startswith(piece) if is_first else word.endswith(piece))
        ]

    def with_users(self, macros: list[str]) -> list[str]:
        """These, and the macros that may expand to them."""
        found = dict.fromkeys(macros)
        pending = list(found)
        while pending:
            new = [name for name, _ in self.holding(pending.pop()) if name not in found]
            found.update(dict.fromkeys(new))
            pending += new
        return list(found)

    @cached_property
    def _pieces(self) -> dict[str, list[tuple[str, bool, str]]]:
        pieces = defaultdict(set)
        for unit in self._project.units:
            for define in unit.summary.defines:
                if define.body and "##" in define.body:
                    parameters = words_of(define.parameters or "")
                    for first, last in _PASTED.findall(define.body):
                        if len(piece := first or last) >= _AFFIX and piece not in parameters:
                            pieces[first[:_AFFIX] or last[-_AFFIX:]].add((piece, bool(first), define.name))
        return {affix: sorted(found) for affix, found in pieces.items()}


_RANK = list(MacroKind).index


def macro_names_of(project: "Project") -> MacroNames:
    return project.lasting(MacroNames)
