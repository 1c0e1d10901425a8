"""The project's functions: which stands at a place, and which a name means."""

import re
from typing import TYPE_CHECKING

from culint.cuda.configs import union
from culint.cuda.truth import possibly
from culint.parse.lexical import occurrences
from culint.parse.outline import Function
from culint.preprocess.includes import nearness
from culint.preprocess.unit import Unit
from culint.symbols.definition import Definition
from culint.symbols.macro_functions import MacroFunctions

if TYPE_CHECKING:
    from culint.preprocess.project import Project

_INSTANTIATION = re.compile(r"\btemplate\s++[\w\s:*&\\]*+\Z")
# A name in more files than this is not linked to one definition.
_MOST_HOLDERS = 300


class Functions:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self._of_function: dict[Function, Definition] = {}
        self._macro_heads: dict[Unit, bool] = {}
        self._macros = MacroFunctions(project)
        self._named: dict[tuple[Unit, str], list[Definition]] = {}
        self._visible: dict[tuple[Unit, str], list[Definition]] = {}

    def of(self, unit: Unit, function: Function) -> Definition:
        if function not in self._of_function:
            self._of_function[function] = Definition(
                unit, self._macros.with_expanded_head(unit, self._macros.own_head(unit, function))
            )
        return self._of_function[function]

    def in_file(self, unit: Unit) -> list[Definition]:
        return [*(self.of(unit, function) for function in unit.outline.functions), *self._macros.made_by_macros(unit)]

    def at(self, unit: Unit, offset: int) -> list[Definition]:
        """The function around an offset, or those that the macro used there writes."""
        if written := self._written_at(unit, offset):
            return [written]
        made = [each for each in self._macros.made_by_macros(unit) if each.function.start <= offset < each.function.end]
        sites = () if made or unit.summary.is_guarded else self._project.includes.includers(unit)
        return made or list(filter(None, (self._written_at(includer, include.start) for includer, include in sites)))

    def _written_at(self, unit: Unit, offset: int) -> Definition | None:
        function = unit.outline.function_at(offset)
        definition = function and self.of(unit, function)
        return definition if definition and offset >= definition.function.start else None

    def named_in(self, unit: Unit, name: str) -> list[Definition]:
        if (unit, name) not in self._named:
            outline = unit.outline
            around = (
                (outline.function_at(at) for at in occurrences(name, unit.code)) if self._has_macro_heads(unit) else ()
            )
            written = [*outline.by_name.get(name, ()), *(each for each in around if each and each.name.isupper())]
            found = [
                *(self.of(unit, function) for function in dict.fromkeys(written)),
                *self._macros.made_by_macros(unit),
            ]
            self._named[unit, name] = [each for each in found if each.name == name and possibly(each.presence)]
        return self._named[unit, name]

    def _has_macro_heads(self, unit: Unit) -> bool:
        if unit not in self._macro_heads:
            self._macro_heads[unit] = any(
                name.isupper() and not name.startswith("TEST") for name in unit.outline.by_name
            )
        return self._macro_heads[unit]

    def visible(self, unit: Unit, name: str) -> list[Definition]:
        """What a name may mean in a file: the functions that it includes, else the nearest that it can link to."""
        if (unit, name) not in self._visible:
            closure = self._project.includes.closure(unit)
            found = self.included(unit, name)
            if all(each.class_name for each in found):
                holders = self._project.mentioning(name)
                others = [other for other in holders if not closure >> other.index & 1]
                found += self._elsewhere(unit, name, others) or self._instantiated_elsewhere(unit, name, others)
            self._visible[unit, name] = found
        return self._visible[unit, name]

    def _instantiated_elsewhere(self, unit: Unit, name: str, holders: list[Unit]) -> list[Definition]:
        """The nearest templates that a header defines and a source file instantiates, for others to link to."""
        headers = [other for other in holders if other.is_header]
        if len(headers) > _MOST_HOLDERS:
            return []
        sources = union(other.bit for other in holders if not other.is_header)
        homes = [other for other in headers if self._project.includes.ancestors(other) & sources]
        found = [each for home in homes for each in self._defined_in(home, name) if self.is_instantiated(each)]
        closest = max((nearness(unit, each.unit) for each in found), default=0)
        return [each for each in found if nearness(unit, each.unit) == closest]

    def is_instantiated(self, template: Definition) -> bool:
        """Whether a source file explicitly instantiates this function of a header."""
        if not template.function.template_parameters or template.class_name or template.is_file_local:
            return False
        includers = self._project.mentioning_among(template.name, self._project.includes.ancestors(template.unit))
        return any(
            _INSTANTIATION.search(other.source.text, max(0, at - 200), at)
            for other in includers
            if not other.is_header
            for at in occurrences(template.name, other.source.text)
        )

    def included(self, unit: Unit, name: str) -> list[Definition]:
        word = name if name.isidentifier() else "operator"
        holders = self._project.mentioning_among(word, self._project.includes.closure(unit))
        return [each for other in holders or [unit] for each in self._defined_in(other, name)]

    def _defined_in(self, unit: Unit, name: str) -> list[Definition]:
        if (unit, name) not in self._named and unit.mentions(name) and not _may_define(unit, name):
            self._named[unit, name] = []
        return self.named_in(unit, name)

    def _elsewhere(self, unit: Unit, name: str, holders: list[Unit]) -> list[Definition]:
        includes = self._project.includes
        ancestors = includes.ancestors(unit)
        by_nearness: dict[int, list[Unit]] = {}
        for other in holders if len(holders) <= _MOST_HOLDERS else ():
            if not other.is_header or (unit.is_header and includes.ancestors(other) & ancestors):
                by_nearness.setdefault(nearness(unit, other), []).append(other)
        for _, others in sorted(by_nearness.items(), reverse=True):
            found = [each for other in others for each in self._defined_in(other, name)]
            linked = [each for each in found if not each.is_file_local or includes.ancestors(each.unit) & ancestors]
            if linked:
                return linked
        return []


def _may_define(unit: Unit, name: str) -> bool:
    """A look at the raw text that spares outlining the many files that only call a function."""
    text = unit.source.text
    for at in occurrences(name, text):
        before = text[max(0, at - 200) : at].rstrip()
        if not before.endswith((";", "{", "=", ".", "->", ",", "!", "&&", "||", "return", "?")):
            return True
    return False


def functions_of(project: "Project") -> Functions:
    return project.shared(Functions)
