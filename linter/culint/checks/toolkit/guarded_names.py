"""The names that a project declares only from some target or toolkit on."""

import re
from collections.abc import Iterator, Set

from culint.checks.toolkit.vocabulary import Vocabulary
from culint.cuda.configs import DEVICE, NVCC, OF_TARGET, OF_TOOLKIT, Configs, varies_by_target
from culint.cuda.toolkits import NEWEST_TOOLKIT, OLDEST_TOOLKIT, TARGETS
from culint.cuda.truth import possibly
from culint.preprocess.dependence import dependence_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.reads import remembered
from culint.source.spans import Span
from culint.symbols.index import index_of
from culint.symbols.lookup import lookup_of
from culint.symbols.symbol import Symbol, Variable

# What may declare a function or a type. It only spares the files whose guards are all inside functions.
_MAY_DECLARE = re.compile(
    r"[\w*&>]\s++(?!if\b|for\b|while\b|switch\b|constexpr\b)\w++\s*+(?:<[^;{}()]*+)?\([^;{}#]*+\{"
    r"|^(?:struct|class|enum|using|typedef)",
    re.MULTILINE,
)
_MAY_DECLARE_VARIABLE = re.compile(
    r"__(?:device|constant)__\s[^(;=]*+[;=]|^\s*+(?:(?:static|inline)\s++)*+const(?:expr)?\s[^(;=]*+=", re.MULTILINE
)
_OLDEST = OF_TOOLKIT[OLDEST_TOOLKIT] & OF_TARGET[TARGETS[0]]
_NEWEST = OF_TOOLKIT[NEWEST_TOOLKIT] & DEVICE


def is_a_lower_bound(where: Configs) -> bool:
    """What exists only for old toolkits, old targets or the host stands in for something of the toolkit's."""
    return bool(where & _NEWEST) and not where & _OLDEST


def is_limited(symbol: Symbol, where: Configs) -> bool:
    """Whether nothing else can provide a symbol outside `where`. The toolkit has no variables to stand in for."""
    is_for_some_targets = (
        type(symbol) is Variable and not symbol.name.startswith("__") and varies_by_target(where, DEVICE)
    )
    return is_for_some_targets or is_a_lower_bound(where)


def guarded_arms(unit: Unit) -> list[int]:
    """The arms that a test of the target or the toolkit may decide."""
    dependence = dependence_of(unit.project)
    testing = set(dependence.arms_testing(unit, dependence.on_configuration))
    return [
        index
        for index in range(len(unit.summary.arms) if testing else 0)
        if not testing.isdisjoint(unit.chain_up_to(index))
    ]


def declaring_arms(unit: Unit) -> list[int]:
    """Those of them that may hold a declaration outside any function."""
    bodies = ((index, unit.summary.arms[index]) for index in guarded_arms(unit))
    return [
        index
        for index, arm in bodies
        if any(
            each.search(unit.declarations_code, arm.body_start, arm.body_end)
            for each in (_MAY_DECLARE, _MAY_DECLARE_VARIABLE)
        )
    ]


def guard_of(symbol: Symbol) -> int | None:
    """The innermost such arm around a symbol."""
    unit, arms = symbol.unit, set(guarded_arms(symbol.unit))
    return next((arm for arm in unit.arms_around(unit.arm_at(symbol.span.start)) if arm in arms), None)


def _macros_for_some_targets(unit: Unit) -> Vocabulary:
    """Those in capitals, which stand in for no function of the toolkit's. An empty one is a flag or an attribute."""
    arms, presence, found = set(guarded_arms(unit)), unit.project.presence, Vocabulary()
    defines = [each for each in unit.summary.defines if each.body is not None] if arms else []
    names = {each.name for each in defines if each.arm in arms and each.body and each.body.strip()}
    for define in (each for each in defines if each.name in names and each.name.isupper() and each.name[0] != "_"):
        found[define.name] = found.get(define.name, 0) | possibly(presence.of_arm(unit, define.arm))
    return {name: where for name, where in found.items() if varies_by_target(where, DEVICE)}


def _in_sight_of(unit: Unit) -> int:
    """A header with no include guard may be a part of its includer."""
    is_a_part = unit.is_header and not unit.summary.is_guarded
    return lookup_of(unit.project).compiled_with(unit) if is_a_part else unit.project.includes.closure(unit)


def macro_guard(unit: Unit, name: str) -> Span | None:
    """The first test of the configuration around a definition of a macro that a file may see."""
    project = unit.project
    for header in project.mentioning_among(name, _in_sight_of(unit)):
        arms = set(guarded_arms(header))
        for define in project.presence.macros.defines_in(header).get(name, ()):
            if define.body is not None and define.arm in arms:
                return header.directive_span(define.arm)
    return None


class _Declared:
    def __init__(self, project: Project) -> None:
        self._index = index_of(project)

    @remembered
    def in_file(self, unit: Unit) -> Vocabulary:
        found: Vocabulary = {}
        values = _macros_for_some_targets(unit)
        for symbol in self._under_guards(unit):
            name, where = symbol.name, possibly(symbol.presence)
            if type(symbol) is Variable:  # It has no overloads, so any of its definitions serves.
                values[name] = values.get(name, 0) | where
            else:
                found[name] = found.get(name, where) & where
        return found | {name: where for name, where in values.items() if NVCC & ~where}

    def _under_guards(self, unit: Unit) -> Iterator[Symbol]:
        for index in declaring_arms(unit):
            arm = unit.summary.arms[index]
            body = unit.declarations_code, arm.body_start, arm.body_end
            where = possibly(unit.project.presence.of_arm(unit, index))
            if is_a_lower_bound(where) or (varies_by_target(where, DEVICE) and _MAY_DECLARE_VARIABLE.search(*body)):
                region = self._index.region(unit)
                for item in (each for each in region.items if arm.body_start <= each.start < arm.body_end):
                    for symbol in self._index.symbols_of(region, item, None):
                        if not symbol.head.arguments and is_limited(symbol, possibly(symbol.presence)):
                            yield symbol


class GuardedNames:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._searched = 0
        self._declarers: dict[str, list[tuple[Unit, Configs]]] = {}

    def among(self, unit: Unit, words: Set[str]) -> Vocabulary:
        """The words that may name such a thing, with the configurations in which it is surely declared."""
        closure = _in_sight_of(unit)
        for header in self._project.units_in(closure & ~self._searched):
            for name, where in self._project.lasting(_Declared).in_file(header).items():
                self._declarers.setdefault(name, []).append((header, where))
        self._searched |= closure
        found: Vocabulary = {}
        for name in self._declarers.keys() & words:
            for header, where in self._declarers[name]:
                if closure >> header.index & 1:
                    found[name] = found.get(name, where) & where
        return found
