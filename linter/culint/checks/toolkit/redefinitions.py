"""Two definitions of one thing, under guards that are meant to exclude each other and do not."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import combinations
from typing import NamedTuple

from culint.checks.scope import compiled_with_checked
from culint.checks.toolkit.guarded_names import declaring_arms, guard_of
from culint.checks.toolkit.surroundings import Surroundings
from culint.cuda.configs import DEVICE, GRID, NVCC, Configs, whole_rows
from culint.cuda.truth import ALWAYS, Layered, by_default, possibly
from culint.diagnostics.findings import Finding, Label, arch_names, toolkit_names
from culint.diagnostics.wording import describe_targets, describe_toolkits
from culint.interpret.analysis import semantics_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.reads import remembered
from culint.symbols import types as t
from culint.symbols.function import Function
from culint.symbols.index import index_of
from culint.symbols.matching import matches_each
from culint.symbols.symbol import Class, Symbol, Variable


class Overlap(NamedTuple):
    first: Symbol
    second: Symbol
    failing: Configs
    is_by_target: bool


def defined_twice_on_targets(project: Project) -> Iterator[Finding]:
    return (_finding(each) for each in project.shared(_overlaps) if each.is_by_target)


def defined_twice_in_toolkits(project: Project) -> Iterator[Finding]:
    return (_finding(each) for each in project.shared(_overlaps) if not each.is_by_target)


def _overlaps(project: Project) -> list[Overlap]:
    """One for each pair of guards, which one edit mends."""
    found: dict[Hashable, Overlap] = {}
    for each in project.each(compiled_with_checked(project), project.lasting(_Definitions).overlaps_in):
        found.setdefault(tuple((its.unit, guard_of(its)) for its in each[:2]), each)
    return list(found.values())


class _Definitions:
    def __init__(self, project: Project) -> None:
        self._project, self._index = project, index_of(project)

    def overlaps_in(self, unit: Unit) -> Iterator[Overlap]:
        """Between a file's own definitions, and between those and the ones of a header that it includes."""
        project = self._project
        if not (own := self._guarded(unit)):
            return
        pairs = [(one, other, ALWAYS) for same in own.values() for one, other in combinations(same, 2)]
        for include in unit.summary.includes:
            header = project.includes.resolve(unit, include)
            if header and header is not unit and self._stands_outside_any_braces(unit, include.start):
                names = [name for name in own if header.mentions(name)]
                where = project.presence.of_arm(unit, include.arm)
                theirs = self._guarded(header) if names else {}
                pairs += ((one, other, where) for name in names for one in theirs.get(name, ()) for other in own[name])
        for one, other, where in pairs:
            if overlap := self._overlap(one, other, where):
                yield overlap

    @remembered
    def _guarded(self, unit: Unit) -> dict[str, list[Symbol]]:
        found: dict[str, list[Symbol]] = defaultdict(list)
        arms = [unit.summary.arms[index] for index in declaring_arms(unit)]
        region = self._index.region(unit) if arms else None
        for item in region.items if region else ():
            if region and not item.is_macro and any(each.body_start <= item.start < each.body_end for each in arms):
                for symbol in filter(_is_a_definition, self._index.symbols_of(region, item, None)):
                    found[symbol.name].append(symbol)
        return dict(found)

    def _stands_outside_any_braces(self, unit: Unit, offset: int) -> bool:
        code = unit.declarations_code
        return code.count("{", 0, offset) == code.count("}", 0, offset)

    def _overlap(self, one: Symbol, other: Symbol, included: Layered) -> Overlap | None:
        """A guard that admits nothing of its own is no alternative to the other, and has been misread."""
        first, second = by_default(one.presence & included) & NVCC, by_default(other.presence) & NVCC
        if not (first & second and first & ~possibly(other.presence) and second & ~possibly(one.presence & included)):
            return None
        if type(one) is not type(other) or one.path != other.path or not _have_one_head(one, other):
            return None
        surroundings = self._project.lasting(Surroundings)
        failing = surroundings.shortfall(other.unit, one.presence & included & other.presence, GRID & ~NVCC)
        if not failing & DEVICE or surroundings.is_named_for_another_platform(other.unit):
            return None
        return Overlap(one, other, failing, bool(whole_rows(failing) & DEVICE & ~(first & second)))


def _is_a_definition(symbol: Symbol) -> bool:
    if not symbol.name or symbol.item.namespace.is_unnamed or symbol.head.qualifier:
        return False
    if type(symbol) is Variable:
        return "extern" not in symbol.specifiers and not symbol.head.templates
    return type(symbol) in (Function, Class) and symbol.has_body


def _have_one_head(one: Symbol, other: Symbol) -> bool:
    """Any token of a template's head may set it apart from another."""
    if one.head.templates or other.head.templates:
        return len({each.code for symbol in (one, other) for each in symbol.variants}) == 1
    if not (isinstance(one, Function) and isinstance(other, Function)):
        return True
    return one.space is other.space and matches_each(_parameter_types(one), _parameter_types(other), None) is True


def _parameter_types(function: Function) -> list[t.Argument]:
    semantics = semantics_of(function.unit.project)
    environment = semantics.overloads.generic(function).environment()
    return [semantics.argument(each.type, environment) if each.type else t.UNKNOWN for each in function.parameters]


def _finding(overlap: Overlap) -> Finding:
    first, second, failing, is_by_target = overlap
    guards = ((each.unit, guard_of(each)) for each in (first, second))
    where = f"for {describe_targets(failing)}" if is_by_target else f"with {describe_toolkits(failing)}"
    return Finding(
        f"`{second.name}` is defined twice {where}, which both its guards admit",
        Label(second.span, "defined again here"),
        (
            Label(first.span, "first defined here"),
            *(Label(unit.directive_span(arm), "lets it through") for unit, arm in guards if arm is not None),
        ),
        "make one guard the `#else` of the other",
        arch_names(failing),
        toolkit_names(failing),
    )
