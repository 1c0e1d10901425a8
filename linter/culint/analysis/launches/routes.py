"""Following launches up to the functions that nothing else calls."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec import structs

from culint.analysis.flow.calls import callables_in
from culint.analysis.flow.world import Event, World
from culint.analysis.functions import Definition, Space
from culint.analysis.kernels import Kernel
from culint.analysis.launches.tracing import LaunchTracer, compiling_unit
from culint.analysis.mentions import mentions_of
from culint.analysis.project import Project
from culint.analysis.truth import POSSIBLE_LAYER
from culint.analysis.unit import Unit

MAX_CALLER_DEPTH = 14


class Route(NamedTuple):
    """A launch, as seen from an outermost caller."""

    kernel: Kernel
    event: Event
    outermost: Definition

    @property
    def unit(self) -> Unit:
        return compiling_unit(self.event, self.outermost)


class Routes:
    """`kernels` may also be the entries of functors."""

    def __init__(self, project: Project, kernels: list[Definition], tracer: type[LaunchTracer] = LaunchTracer) -> None:
        self._project = project
        self._mentions = mentions_of(project)
        self._kernels = kernels
        self._tracer = tracer
        self._routes: dict[Definition, list[Route]] = {}
        reached, followed = self._mentions.climb(kernels, lambda _, user: Space.HOST in user.space, MAX_CALLER_DEPTH)
        self._reached = set(reached)
        self.world = World(project, followed)

    def follow(self, is_settled: Callable[[Route], bool]) -> Iterator[Route]:
        """Each route, from the outermost caller or from the first one at which it `is_settled`."""
        pending = list(dict.fromkeys(user for kernel in self._kernels for user in self._callers(kernel)))
        seen = set(pending)
        while pending:
            definition = pending.pop()
            routes = self._from(definition)
            open_routes = [route for route in routes if not is_settled(route)]
            callers = self._callers(definition) if open_routes or self._passes_on(definition) else []
            pending += (caller for caller in callers if caller not in seen)
            seen.update(callers)
            if not callers:
                is_outermost = not open_routes or all(
                    Space.HOST not in u.space for u in self._mentions.users(definition)
                )
                yield from routes if is_outermost else map(_undecided, routes)
                continue
            yield from (route for route in routes if is_settled(route) and not route.event.calls)
            if not any(self._calls(caller, definition) for caller in callers):
                yield from map(_undecided, open_routes)

    def _callers(self, definition: Definition) -> list[Definition]:
        return [user for user in self._mentions.users(definition) if user in self._reached and Space.HOST in user.space]

    def _from(self, definition: Definition) -> list[Route]:
        if definition not in self._routes:
            self._routes[definition] = self._trace(definition)
        return self._routes[definition]

    def _trace(self, definition: Definition) -> list[Route]:
        outcomes = self._project.attempt(definition.unit, lambda: [self._tracer.outcome(self.world, definition, {})])
        events = (event for outcome in outcomes if outcome for event in outcome.events)
        return [Route(event.what, event, definition) for event in events if isinstance(event.what, Kernel)]

    def _passes_on(self, definition: Definition) -> bool:
        """Whether it returns a kernel or a launcher for its caller to run, or needs its caller's types."""
        outcome = self.world.outcomes.get((self._tracer, definition, None))
        return outcome is not None and (any(callables_in([outcome.result])) or not outcome.events)

    def _calls(self, caller: Definition, callee: Definition) -> bool:
        """Whether the caller's use of it is understood, even if no configuration gets there."""
        self._from(caller)
        outcome = self.world.outcomes.get((self._tracer, caller, None))
        return outcome is not None and callee.name not in outcome.missed


def _undecided(route: Route) -> Route:
    return route._replace(event=structs.replace(route.event, reach=route.event.reach & POSSIBLE_LAYER))
