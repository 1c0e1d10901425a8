"""A project's functions that exist only from some target or toolkit on."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from culint.checks.toolkit.needs import Need
from culint.checks.toolkit.overrides import Declaration, Overrides
from culint.checks.toolkit.vocabulary import Vocabulary, global_words
from culint.cuda import surface
from culint.cuda.configs import DEVICE, OF_TARGET, OF_TOOLKIT, Configs, union
from culint.cuda.toolkits import NEWEST_TOOLKIT, OLDEST_TOOLKIT, TARGETS
from culint.cuda.truth import possibly
from culint.diagnostics.shortfall import shortfall
from culint.parse.summary import TOP_LEVEL
from culint.preprocess.dependence import dependence_of
from culint.preprocess.unit import Unit

if TYPE_CHECKING:
    from culint.preprocess.project import Project

_OPENS_A_BODY = re.compile(r"\)\s*(?:noexcept\s*)?\{")
_LOOKS_LIKE_A_DEFINITION = re.compile(r"\b(?:void|inline|static|template|__device__|__global__|\w+_DEVICE|int|auto)\b")
_DEFINED = re.compile(r"[\w*&>]\s++(?!if\b|for\b|while\b|switch\b|constexpr\b)([A-Za-z]\w*+)(?=\s*+\([^;{}#]*+\{)")
_END_OF_HEAD = re.compile(r"\([^;{}#]*+\{")
_OLDEST = OF_TOOLKIT[OLDEST_TOOLKIT] & OF_TARGET[TARGETS[0]]
_NEWEST = OF_TOOLKIT[NEWEST_TOOLKIT] & DEVICE


def _defined_in(text: str, start: int, end: int) -> Iterator[str]:
    """Names that look like those of functions. Only heads are searched, which are a small part of the text."""
    for head in _END_OF_HEAD.finditer(text, start, end):
        start = max(start, *(text.rfind(mark, start, head.start()) for mark in ";{}#"))
        yield from _DEFINED.findall(text, start, head.end())
        start = head.end()


def _is_a_lower_bound(where: Configs) -> bool:
    """A function that exists only for old toolkits, old targets or the host stands in for one of the toolkit's."""
    return bool(where & _NEWEST) and not where & _OLDEST


def _where_defined(unit: Unit, name: str) -> Configs:
    functions = (function for function in unit.outline.by_name.get(name, ()) if not function.owner)
    return union(possibly(unit.project.presence.at(unit, function.name_start)) for function in functions)


class Callees:
    def __init__(self, project: "Project", overrides: Overrides) -> None:
        self._project = project
        self._overrides = overrides
        self._searched = 0
        # For each name, the files in which a test of the toolkit or target may guard its definition.
        self._definers: dict[str, int] = {}
        self._defined: dict[tuple[str, int], Configs] = {}

    def risky(self, unit: Unit, words: frozenset[str]) -> Vocabulary:
        """The words that may name such a function, with the configurations in which it is defined."""
        closure = self._project.includes.closure(unit)
        for header in self._project.units_in(closure & ~self._searched):
            self._search(header)
        self._searched |= closure
        found: Vocabulary = {}
        for name in self._definers.keys() & words:
            key = name, self._definers[name] & closure
            if key not in self._defined:
                where = union(_where_defined(header, name) for header in self._project.units_in(key[1]))
                self._defined[key] = where if _is_a_lower_bound(where) else 0
            if self._defined[key]:
                found[name] = self._defined[key]
        return found

    def _search(self, unit: Unit) -> None:
        """A first, rough look, which spares most files a proper reading."""
        dependence = dependence_of(self._project)
        testing = set(dependence.arms_testing(unit, dependence.on_configuration))
        for index, arm in enumerate(unit.summary.arms) if testing else ():
            if not testing.isdisjoint(unit.chain_up_to(index)):
                body = unit.source.text, arm.body_start, arm.body_end
                if _OPENS_A_BODY.search(*body) and _LOOKS_LIKE_A_DEFINITION.search(*body):
                    for name in _defined_in(*body):
                        self._definers[name] = self._definers.get(name, 0) | unit.bit

    def is_guarded(self, unit: Unit, name: str, calls: list[int]) -> bool:
        """Whether a closer look at a name's declarations still leaves one of these places without it."""
        accepted = union(declaration.where for declaration in self._overrides.declarations(unit, name))
        return any(shortfall(unit, self._project.presence.at(unit, offset), accepted) for offset in calls)

    def need(self, unit: Unit, name: str, qualifier: str) -> Need | None:
        if name in global_words() or name in surface.entries("standard") or re.match("cu(da)?[A-Z]", name):
            return None
        declarations = self._overrides.declarations(unit, name)
        definition = next((each for each in declarations if _is_what_is_called(each, qualifier)), None)
        accepted = union(declaration.where for declaration in declarations)
        if definition is None or not _is_a_lower_bound(accepted):
            return None
        # A plain word may also be a function of a library that is not in sight.
        if not qualifier and name.isalpha() and name.islower() and "using namespace" in unit.outline.code:
            return None
        guard = definition.unit.arm_at(definition.offset)
        if guard == TOP_LEVEL:
            return None
        return Need(f"`{name}`", accepted, definition=definition.unit.directive_span(guard))


def _is_what_is_called(declaration: Declaration, qualifier: str) -> bool:
    function = declaration.function
    if function is None or function.owner or not declaration.where:
        return False
    return not qualifier or function.scope[-1:] == (qualifier.rpartition("::")[2],)
