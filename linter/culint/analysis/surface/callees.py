"""A project's functions that exist only from some target or toolkit on."""

import re
from typing import TYPE_CHECKING

from culint.analysis.shortfall import shortfall
from culint.analysis.surface.needs import Need
from culint.analysis.surface.overrides import Declaration, Overrides
from culint.analysis.surface.vocabulary import Vocabulary, global_words
from culint.analysis.truth import possibly
from culint.analysis.unit import Unit
from culint.cuda import surface
from culint.cuda.configs import DEVICE, OF_TARGET, OF_TOOLKIT, Configs, union
from culint.cuda.macro_names import sounds_like_hardware
from culint.cuda.toolkits import NEWEST_TOOLKIT, OLDEST_TOOLKIT, TARGETS
from culint.parse.summary import TOP_LEVEL

if TYPE_CHECKING:
    from culint.analysis.project import Project

_OPENS_A_BODY = re.compile(r"\)\s*(?:noexcept\s*)?\{")
_LOOKS_LIKE_A_DEFINITION = re.compile(r"\b(?:void|inline|static|template|__device__|__global__|\w+_DEVICE|int|auto)\b")
_DEFINED = re.compile(r"[\w*&>]\s++(?!if\b|for\b|while\b|switch\b|constexpr\b)([A-Za-z]\w*+)\s*+\([^;{}#]*+\{")
_OLDEST = OF_TOOLKIT[OLDEST_TOOLKIT] & OF_TARGET[TARGETS[0]]
_NEWEST = OF_TOOLKIT[NEWEST_TOOLKIT] & DEVICE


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
        self._guarded: dict[str, list[tuple[Unit, int]]] = {}

    def risky(self, unit: Unit, words: frozenset[str]) -> Vocabulary:
        """The words that may name such a function, with the configurations in which it is defined."""
        closure, presence = self._project.includes.closure(unit), self._project.presence
        for header in self._project.units_in(closure & ~self._searched):
            self._search(header)
        self._searched |= closure
        found: Vocabulary = {}
        for name in self._guarded.keys() & words:
            places = [place for place in self._guarded[name] if closure >> place[0].index & 1]
            if _is_a_lower_bound(union(possibly(presence.of_arm(*place)) for place in places)):
                where = union(_where_defined(header, name) for header in {header for header, _ in places})
                if _is_a_lower_bound(where):
                    found[name] = where
        return found

    def _search(self, unit: Unit) -> None:
        """Note the names that a guard may define. A first, rough look, which spares most files a proper reading."""
        arms = unit.summary.arms
        is_suspect: list[bool] = []
        for index, arm in enumerate(arms):
            inherited = any(other != TOP_LEVEL and is_suspect[other] for other in (arm.parent, arm.previous))
            is_suspect.append(inherited or sounds_like_hardware(arm.condition))
            if not is_suspect[index]:
                continue
            body = unit.source.text, arm.body_start, arm.body_end
            if _OPENS_A_BODY.search(*body) and _LOOKS_LIKE_A_DEFINITION.search(*body):
                for match in _DEFINED.finditer(*body):
                    if unit.arm_at(match.start(1)) == index:
                        self._guarded.setdefault(match[1], []).append((unit, index))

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
