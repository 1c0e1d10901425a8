"""What one instance of a kernel needs on each target: static shared memory, launch bounds and a cluster."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from math import inf
from typing import NamedTuple, TypeAlias

from culint.checks.resources.accesses import Access
from culint.checks.resources.device_code import WAIT, Read, SharedVariable, Use
from culint.checks.resources.holders import Holders, Search, passes_with_dynamic_memory
from culint.checks.resources.screening.static_memory import StaticMemory
from culint.cuda.configs import DEVICE, Configs, union
from culint.cuda.layouts import Layout
from culint.cuda.truth import Layered, by_default, possibly
from culint.interpret.analysis import semantics_of
from culint.interpret.events import Event, Summary
from culint.interpret.request import Request
from culint.parse import syntax as s
from culint.preprocess.project import Project
from culint.source.spans import Span
from culint.symbols import types as t
from culint.symbols.environment import Instance
from culint.symbols.function import Function
from culint.symbols.layout import rounded_up

# Dynamic shared memory starts at a multiple of this.
_DYNAMIC_ALIGNMENT = 16

_BOUNDS = ("__launch_bounds__", "__maxnreg__")

_Written: TypeAlias = tuple[tuple[s.Node, ...], Span, Layered]


class Part(NamedTuple):
    name: str
    span: Span
    size: int


class StaticShared(NamedTuple):
    """`parts` are the variables that are surely there with a known size. `size` is None if there may be others."""

    parts: tuple[Part, ...] = ()
    size: int | None = 0
    unknown: Span | None = None  # what is in the way of the size

    @property
    def at_least(self) -> int:
        return sum(part.size for part in self.parts) if self.size is None else self.size


class Attribute(NamedTuple):
    """`__launch_bounds__` or its like, in some passes. An argument that is not known is None."""

    arguments: tuple[int | None, ...]
    span: Span
    passes: Configs
    in_macro: Span | None = None  # where it is spelled

    def argument(self, index: int) -> int | None:
        return self.arguments[index] if index < len(self.arguments) else None


class Usage:
    """One kernel's bodies for different targets. Each part is worked out when it is first asked for."""

    def __init__(self, usages: "Usages", instances: Sequence[Instance]) -> None:
        self._usages, self._holders, self._instances = usages, usages.holders, instances
        # The template's arguments that the parts so far depend on.
        self.reads: set[Hashable] = set()

    @cached_property
    def bounds(self) -> list[Attribute]:
        return self._attribute("__launch_bounds__")

    @cached_property
    def registers(self) -> list[Attribute]:
        return self._attribute("__maxnreg__")

    @cached_property
    def cluster(self) -> list[Attribute]:
        return self._attribute("__cluster_dims__")

    def read_for_bounds(self) -> None:
        """Note the arguments that its bounds name. Working the bounds out without those may take long."""
        for instance in self._instances:
            declared = (instance.function, *instance.prototypes)
            written = (each for it in declared for name in _BOUNDS for each in self._usages.written(it, name))
            names = {it.name for nodes, _, _ in written for node in nodes for it in s.walk(node) if type(it) is s.Name}
            self.reads |= names & instance.bound.keys()

    def _attribute(self, name: str) -> list[Attribute]:
        found: list[Attribute] = []
        for instance in self._instances:
            environment = instance.environment()
            for declared in (instance.function, *instance.prototypes):
                for nodes, span, where in self._usages.written(declared, name):
                    values = tuple(self._usages.semantics.constant(node, environment) for node in nodes)
                    code = self._usages.semantics.codes.of(nodes[0])
                    found += _attributes(values, span, where, code.in_macro(code.tree.start))
            self.reads.update(environment.reads)
        return found

    @cached_property
    def shared(self) -> dict[StaticShared, Configs]:
        found: dict[StaticShared, Configs] = defaultdict(int)
        for instance in self._instances:
            kernel = instance.function
            passes, summary = possibly(kernel.presence) & DEVICE, self._summary(instance, self._holders.of_shared)
            if isinstance(summary, Summary):
                for total, where in _totals(summary, passes, self._holders.has_dynamic_memory(kernel.unit)).items():
                    found[total] |= where
            else:
                found[StaticShared((), None, kernel.span) if summary else StaticShared()] |= passes
        return found

    @cached_property
    def most_shared(self) -> float:
        """Its variables all taken together, used or not. This is quick, as no code is run."""
        sums = []
        for instance in self._instances:
            environment = instance.environment()
            sums.append(self._holders.most_shared(instance, environment))
            self.reads.update(environment.reads)
        return max(sums)

    @cached_property
    def dynamic_passes(self) -> Configs:
        return union(passes_with_dynamic_memory(each.function) for each in self._instances)

    def may_exceed(self, size: int) -> bool:
        estimate = max(self._usages.static_memory.most(each.function) for each in self._instances)
        return (estimate > size or self._is_given_code) and self.most_shared > size

    @property
    def _is_given_code(self) -> bool:
        return any(any(self._holders.of_shared.leading(each)) for each in self._instances)

    @property
    def has_open_callee(self) -> bool:
        return any(self._holders.most_of_callees(instance) == inf for instance in self._instances)

    @cached_property
    def waits(self) -> list[Event]:
        summaries = (self._summary(instance, self._holders.of_waits) for instance in self._instances)
        return [event for each in summaries if isinstance(each, Summary) for event in each.events if event.what is WAIT]

    def _summary(self, instance: Instance, search: Search) -> Summary | str | None:
        """None if its code has nothing that is looked for."""
        analysis, is_holder = search.analysis, search.reaches(instance.function)
        leading = frozenset(search.leading(instance))
        if not (is_holder or leading):
            return None
        summary = analysis.summary(Request(instance, leading=leading, is_result_read=False))
        marks = summary.marks if isinstance(summary, Summary) else ()
        self.reads.update(mark.key for mark in marks if type(mark) is Read and isinstance(mark.key, str))
        return summary


class Usages:
    def __init__(self, project: Project) -> None:
        self.semantics = semantics_of(project)
        self.holders = Holders(project)
        self.static_memory = StaticMemory(project, self.holders)
        self._written: dict[tuple[Function, str], list[_Written]] = {}

    def of(self, instances: Sequence[Instance]) -> Usage:
        return Usage(self, instances)

    def written(self, function: Function, name: str) -> list[_Written]:
        """An attribute's arguments in each variant of a declaration."""
        if (function, name) not in self._written:
            span, found = self.semantics.codes.span, list[_Written]()
            for variant in function.variants if name in function.words else ():
                if nodes := variant.attribute(name):
                    first, last = span(nodes[0]), span(nodes[-1])
                    end = max(first.end, last.end) if first.path == last.path else first.end
                    found.append((nodes, Span(first.path, first.start, end), variant.where & function.presence))
            self._written[function, name] = found
        return self._written[function, name]


def _attributes(
    values: tuple[t.Argument, ...], span: Span, where: Layered, in_macro: Span | None
) -> Iterator[Attribute]:
    for way, its in t.combinations(values):
        if passes := by_default(where & its) & DEVICE:
            yield Attribute(tuple(each if isinstance(each, int) else None for each in way), span, passes, in_macro)


def _totals(summary: Summary, passes: Configs, is_padded: bool) -> dict[StaticShared, Configs]:
    """The passes are split by which variables they have, and in what sizes."""
    groups: dict[tuple[tuple[SharedVariable, Layout | None], ...], Configs] = {(): passes}
    for variable, (sure, possible) in sorted(_liveness(summary.events).items(), key=lambda pair: pair[0].span):
        layouts = [(layout, sure & by_default(where)) for layout, where in _layouts(variable)]
        ways = [*layouts, (None, possible & ~union(where for _, where in layouts))]
        groups, earlier = defaultdict(int), groups
        for members, where in earlier.items():
            for key, its in ((members, ~possible), *(((*members, (variable, each)), its) for each, its in ways)):
                if where & its:
                    groups[key] |= where & its
    missed = summary.symbol.span if summary.missed else None
    totals: dict[StaticShared, Configs] = defaultdict(int)
    for members, where in groups.items():
        totals[_laid_out(members, missed, is_padded)] |= where
    return totals


def _liveness(events: Iterable[Event]) -> dict[SharedVariable, tuple[Configs, Configs]]:
    """Where each variable is surely kept, and where it may be. One that is never written is kept for some targets."""
    reached: dict[SharedVariable, dict[Access, Layered]] = defaultdict(lambda: dict.fromkeys(Access, 0))
    for event in events:
        if type(event.what) is Use:
            for access in event.what.access:
                reached[event.what.variable][access] |= event.reach
    return {
        variable: (by_default(ways[Access.READ] & ways[Access.WRITE]), possibly(ways[Access.READ]))
        for variable, ways in reached.items()
    }


def _layouts(variable: SharedVariable) -> Iterator[tuple[Layout, Layered]]:
    for (layout, asked), where in t.combinations((variable.layout, variable.alignment)):
        if type(layout) is Layout and isinstance(asked, int):
            yield Layout(layout.size, max(layout.alignment, asked)), where


def _laid_out(
    members: Sequence[tuple[SharedVariable, Layout | None]], missed: Span | None, is_padded: bool
) -> StaticShared:
    static = [(variable, layout) for variable, layout in members if not variable.is_dynamic]
    parts = tuple(Part(variable.name, variable.span, layout.size) for variable, layout in static if layout)
    by_holder: dict[Hashable, list[Layout]] = defaultdict(list)
    for variable, layout in static:
        by_holder[variable.holder, variable.instance] += filter(None, [layout])
    # A function's variables lie in the order of their declarations, but the compiler picks that of the functions.
    groups, alignment = [*by_holder.values()], _DYNAMIC_ALIGNMENT if is_padded or len(static) < len(members) else 1
    turns = (groups[first:] + groups[:first] for first in range(len(groups) or 1))
    sizes = {rounded_up(_size_of(order), alignment) for each in turns for order in (each, each[::-1])}
    unknown = next((variable.span for variable, layout in static if layout is None), missed)
    unknown = unknown or (parts[0].span if len(sizes) > 1 else None)
    return StaticShared(parts, None if unknown else sizes.pop(), unknown)


def _size_of(groups: Iterable[list[Layout]]) -> int:
    size = 0
    for layout in chain.from_iterable(groups):
        size = rounded_up(size, layout.alignment) + layout.size
    return size


def usages_of(project: Project) -> Usages:
    return project.shared(Usages)
