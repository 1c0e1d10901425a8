"""Continuing the routes that end at a function which Python can call."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from msgspec import structs

from culint.cuda.configs import EVERY_GPU, varies_by_target
from culint.cuda.truth import POSSIBLE_LAYER, freely, possibly, surely
from culint.interpret.events import Decision, Event
from culint.preprocess.project import Project
from culint.source.unknowns import Unknown
from culint.symbols.bindings import Binding, bindings_of, is_registry
from culint.symbols.python import python_of

if TYPE_CHECKING:
    from culint.checks.launches.tracing import Route
    from culint.interpret.python.climbing import Caller


def through_python(
    project: Project, routes: "list[Route]", is_settled: "Callable[[Route], bool]", is_search: bool = False
) -> "list[Route]":
    """Each route once for each way to it from Python, or as it is if there is none.

    `is_search` if only a route with a check of the GPU is of use, so that little is spent where none is in sight.
    """
    bound = dict[Binding, list[int]]()
    for index, route in enumerate(routes):
        if is_settled(route) or not freely(route.event.reach):
            continue  # no caller can make it a finding
        for binding in project.attempt(route.outermost.unit, _bindings_of, project, route):
            bound.setdefault(binding, []).append(index)
    # Python that never asks about the GPU keeps none from a launch.
    if not bound or not python_of(project).asking:
        return routes

    found, called = list["Route"](), set[int]()
    for binding, indexes in bound.items():
        own = [routes[index] for index in indexes]
        if callers := project.attempt(binding.unit, _callers, project, binding, own, is_settled, is_search):
            called.update(indexes)
            found += (_continued(route, caller) for caller in callers for route in own)
    distinct = {
        (id(each.kernel), each.event.span, each.outermost, each.event.reach, each.python, each.exported): each
        for each in found
    }
    return [*(route for index, route in enumerate(routes) if index not in called), *distinct.values()]


def _callers(
    project: Project, binding: Binding, routes: "list[Route]", is_settled: "Callable[[Route], bool]", is_search: bool
) -> "Iterator[Caller]":
    from culint.interpret.python.climbing import Caller, PythonClimb

    def settles(event: Event) -> bool:
        return all(is_settled(_continued(route, Caller(event))) for route in routes)

    events = [route.event for route in routes]
    is_search = is_search and not any(map(_has_own_check, events))
    return PythonClimb(project, binding, any(each.is_gated for each in events), settles, is_search).callers()


def may_be_guarded_by_python(project: Project, route: "Route") -> bool:
    """Quick, as no Python code is run."""
    bindings = project.attempt(route.outermost.unit, _bindings_of, project, route) if project.scripts else []
    return bool(bindings and python_of(project).asking)


def _bindings_of(project: Project, route: "Route") -> list[Binding]:
    """To the interpreter, a block that registers a function calls it, through whatever lambda stands between."""
    bindings, event = bindings_of(project), route.event
    if is_registry(route.outermost):
        site, callee = event.calls[0] if event.calls else (event.span, route.kernel.definition)
        found = bindings.at(project.unit(site.path), site.start, callee.name) if site.path in project.by_path else ()
        if registered := [each._replace(is_wrapped=False) for each in found]:
            return registered
    return bindings.of(route.outermost)


def _continued(route: "Route", caller: "Caller") -> "Route":
    from culint.interpret.python.climbing import obstacle_of
    from culint.interpret.python.uses import STATE_IT

    inner, outer, binding = route.event, caller.event, caller.event.what
    assert isinstance(binding, Binding)
    unknown = caller.unknown
    if binding.is_wrapped:
        unknown = unknown or Unknown(
            f"Python reaches `{route.outermost.name}` through a lambda", STATE_IT, route.outermost.span
        )
    if _is_overridden(outer):
        unknown = unknown or Unknown("the test of the GPU can be overridden", STATE_IT, outer.decisions[-1].span)
    reach = inner.reach & outer.reach
    if _has_own_check(inner) and (unknown or possibly(outer.reach) & ~freely(outer.reach)):
        # The C++ says itself which GPUs it takes. Only Python that is understood can put that right.
        return route._replace(event=structs.replace(inner, reach=inner.reach & surely(possibly(outer.reach))))
    event = structs.replace(
        inner,
        reach=reach & POSSIBLE_LAYER if unknown else reach,
        is_gated=inner.is_gated or outer.is_gated,
        decisions=(*_first_and_last(outer.decisions), *inner.decisions),
    )
    if possibly(outer.reach) & ~freely(outer.reach):
        unknown = unknown or obstacle_of(outer)
    return route._replace(
        event=event,
        unknown=route.unknown or unknown,
        python=(outer.span,) if outer.span.path else (),
        exported=freely(reach) if caller.is_exported else 0,
    )


def _has_own_check(event: Event) -> bool:
    """A test further up may only choose among ways of doing what Python has allowed."""
    files = {event.span.path, *(site.path for site, _ in event.calls[-1:])}
    beside = (each for each in event.decisions if each.span.path in files)
    is_tested = any(varies_by_target(each.true, each.true | each.false) for each in beside)
    return is_tested and varies_by_target(possibly(event.reach), EVERY_GPU)


def _first_and_last(decisions: tuple[Decision, ...]) -> list[Decision]:
    """An answer is often handed up through several helpers. Where it is found and where it is acted on matter most."""
    alike: dict[frozenset[int], list[Decision]] = {}
    for each in decisions:
        alike.setdefault(frozenset((each.true, each.false)), []).append(each)
    kept = {each for group in alike.values() for each in (group[0], group[-1])}
    return [each for each in decisions if each in kept]


def _is_overridden(event: Event) -> bool:
    """As in `forced or major >= 9`."""
    lets_all_through = event.by_configuration and not varies_by_target(possibly(event.reach), EVERY_GPU)
    return bool(lets_all_through) and any(varies_by_target(each.false, EVERY_GPU) for each in event.decisions[-1:])
