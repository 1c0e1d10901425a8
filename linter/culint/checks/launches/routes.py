"""Following launches up to the functions that nothing else calls."""

import re
from collections.abc import Callable, Hashable
from itertools import filterfalse
from typing import NamedTuple

from msgspec import structs

from culint.checks.launches.instantiations import explicit_instantiations
from culint.checks.launches.tracing import UNCHOSEN, LaunchTracer, compiling_unit
from culint.cuda.truth import POSSIBLE_LAYER
from culint.interpret.flow.calls import callables_in
from culint.interpret.flow.world import Event, Outcome, World
from culint.interpret.kernels import Kernel
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.symbols.definition import Definition, Space
from culint.symbols.mentions import mentions_of

MAX_CALLER_DEPTH = 14

_TESTS = re.compile(r"(?:^|[/\\])(?:tests?|testing|benchmarks?)[/\\]")
_ADDRESS_TAKEN = re.compile(r"\w+\s*[,}]")


class Route(NamedTuple):
    """A launch, as seen from an outermost caller."""

    kernel: Kernel
    event: Event
    outermost: Definition

    @property
    def unit(self) -> Unit:
        return compiling_unit(self.event, self.outermost)


def host_callers(
    project: Project, kernels: list[Definition], depth: int = MAX_CALLER_DEPTH
) -> tuple[list[Definition], set[str]]:
    """Some kernels and the host functions that lead to them, by name alone; and the names by which they do."""
    return mentions_of(project).climb(kernels, lambda _, user: Space.HOST in user.space, depth)


class _Tracing(World):
    """Takes each route out of its function's outcome once it is settled, so that callers carry only the open ones."""

    def __init__(
        self,
        project: Project,
        followed: set[str],
        is_settled: Callable[[Route], bool],
        kind: Callable[[Route], Hashable],
    ) -> None:
        super().__init__(project, followed)
        self._is_settled = is_settled
        self._kind = kind
        self.settled: list[Route] = []

    def open_events(self, definition: Definition, events: list[Event]) -> list[Event]:
        remaining: dict[Hashable, Event] = {}
        for route in _routes_of(definition, events):
            event = route.event
            if self._is_settled(route):
                self.settled.append(route)
            else:
                key = (event.span, route.kernel.definition, self._kind(route), event.reach, event.is_gated, route.unit)
                remaining.setdefault(key, event)
        may_be_told = definition.function.is_template or definition.class_name
        unchosen = [event for event in events if may_be_told and event.what == UNCHOSEN]
        return [*remaining.values(), *unchosen[:1]]

    def open_kinds(self, definition: Definition, events: list[Event]) -> dict[Hashable, list[Event]]:
        groups: dict[Hashable, list[Event]] = {}
        for route in filterfalse(self._is_settled, _routes_of(definition, events)):
            groups.setdefault((route.kernel.definition, self._kind(route), route.unit), []).append(route.event)
        return groups


def _routes_of(definition: Definition, events: list[Event]) -> list[Route]:
    return [Route(event.what, event, definition) for event in events if isinstance(event.what, Kernel)]


def follow_launches(
    project: Project,
    kernels: list[Definition],
    is_settled: Callable[[Route], bool] = lambda _: False,
    tracer: type[LaunchTracer] = LaunchTracer,
    depth: int = MAX_CALLER_DEPTH,
    kind: Callable[[Route], Hashable] = lambda route: route.kernel,
) -> list[Route]:
    """Each route to some kernels or functors, from the outermost caller or from the first at which it `is_settled`.

    Of the instantiations that are of one `kind` and that the same GPUs reach, one stands for all.
    """
    mentions = mentions_of(project)
    leading, followed = host_callers(project, kernels, depth)
    reached, world = set(leading), _Tracing(project, followed, is_settled, kind)

    def users_of(definition: Definition) -> list[Definition]:
        users = [user for user in mentions.users(definition) if Space.HOST in user.space]
        # What a test lets through says nothing about the product's own callers.
        users = [user for user in users if user.unit is definition.unit or not _is_test(user.unit)] or users
        if tracer.instantiates or not (users or definition.is_kernel):
            users += (instances := list(explicit_instantiations(definition)))
            reached.update(instances)
        return users

    def trace(definition: Definition) -> Outcome | None:
        return next(iter(project.attempt(definition.unit, lambda: [tracer.outcome(world, definition, {})])), None)

    def understands(caller: Definition, callee: Definition) -> bool:
        outcome = trace(caller)
        return outcome is not None and callee.name not in outcome.missed

    found: list[Route] = []
    pending = list(dict.fromkeys(user for kernel in kernels for user in users_of(kernel)))
    launchers, seen = set(pending), set(pending)
    while pending:
        definition = pending.pop()
        settled = len(world.settled)
        outcome = trace(definition)
        routes = _routes_of(definition, outcome.events if outcome else [])
        # A function may also hand a kernel to its caller, or need its caller's types to name one.
        is_idle = definition in launchers and settled == len(world.settled) and definition.function.is_template
        if not (routes or is_idle or (outcome and any(callables_in([outcome.result])))):
            continue
        users = users_of(definition)
        callers = [user for user in users if user in reached]
        pending += (caller for caller in callers if caller not in seen)
        seen.update(callers)
        if not users or _is_in_table(project, definition):
            found += routes
        elif not any(understands(caller, definition) for caller in callers):
            found += map(_undecided, routes)
    return [*found, *world.settled]


def _is_test(unit: Unit) -> bool:
    return bool(_TESTS.search(unit.project.relative(unit.path)))


def _is_in_table(project: Project, definition: Definition) -> bool:
    """Whether its address is taken outside any function, so that unseen code may call it."""
    outside = (each for each in mentions_of(project).of(definition).mentions if each.user is None)
    return any(_ADDRESS_TAKEN.match(each.unit.code, each.offset) for each in outside)


def _undecided(route: Route) -> Route:
    return route._replace(event=structs.replace(route.event, reach=route.event.reach & POSSIBLE_LAYER))
