"""Continuing the routes that end at a function which Python can call."""

from collections.abc import Hashable, Iterator
from functools import partial
from typing import TYPE_CHECKING, cast

from msgspec import structs

from culint.cuda.configs import EVERY_GPU, Configs, union, varies_by_target
from culint.cuda.truth import DEFAULT_LAYER, POSSIBLE_LAYER, freely, possibly, surely
from culint.interpret.events import OLDEST_GPU, Decision, Event
from culint.interpret.request import Request
from culint.parse import syntax as s
from culint.preprocess.project import Project
from culint.preprocess.values import Value
from culint.source.reads import remembered
from culint.source.unknowns import Unknown
from culint.symbols.bindings import Binding, bindings_of, is_registry
from culint.symbols.function import Function
from culint.symbols.python import python_of

if TYPE_CHECKING:
    from culint.checks.launches.tracing import LaunchTracer, Route
    from culint.interpret.python.climbing import Caller
    from culint.interpret.python.uses import Flags


def through_python(tracer: "LaunchTracer", routes: "list[Route]") -> "list[Route]":
    """Each route once for each way to it from Python, or as it is if there is none."""
    return _Ways(tracer).to(routes)


def admitted_by_python(project: Project, route: "Route", gpus: Configs) -> tuple[Configs, Unknown | None]:
    """Which of some GPUs surely get to a route through its Python callers, and why others may."""
    bindings = project.attempt(route.outermost.unit, _bindings_of, project, route) if project.scripts else []
    known, is_gated = project.shared(_Callers), route.event.is_gated
    callers = [
        (binding, caller)
        for binding in (bindings if bindings and python_of(project).asking else ())
        for caller in project.attempt(binding.unit, known.admitting, binding, is_gated, gpus)
    ]
    admitted, doubts = 0 if callers else gpus, list[tuple[Configs, Unknown]]()
    for binding, caller in callers:
        event, unknown = caller.event, _doubt(route, caller, binding)
        admitted |= 0 if unknown or (event.what and is_gated) else freely(event.reach) & gpus
        doubts.append((possibly(event.reach) & gpus, unknown or Unknown("its caller in Python may check the GPU")))
    return admitted, next((unknown for doubted, unknown in doubts if doubted & ~admitted), None)


class _Callers:
    def __init__(self, project: Project) -> None:
        self._project = project

    @remembered
    def admitting(self, binding: Binding, is_gated: bool, gpus: Configs) -> "list[Caller]":
        from culint.interpret.python.climbing import PythonClimb

        return PythonClimb(self._project, binding, is_gated, lambda each: not each.reach & gpus, True).callers()


class _Ways:
    def __init__(self, tracer: "LaunchTracer") -> None:
        self._project, self._analysis, self._is_search = tracer.project, tracer.analysis, tracer.wants_only_checked
        self._is_settled = partial(tracer.is_settled, is_generic=False)

    def to(self, routes: "list[Route]") -> "list[Route]":
        project, bound = self._project, dict[Binding, list[int]]()
        built = [*map(self._once_registered, routes)]
        for index, route in enumerate(built):
            if self._is_settled(route) or not freely(route.event.reach):
                continue  # no caller can make it a finding
            for binding in project.attempt(route.outermost.unit, _bindings_of, project, route):
                bound.setdefault(binding, []).append(index)
        # Python that never asks about the GPU keeps none from a launch.
        if not bound or not python_of(project).asking:
            return routes
        found, called = list["Route"](), set[int]()
        for binding, indexes in bound.items():
            own = [built[index] for index in indexes]
            if continued := project.attempt(binding.unit, self._through, binding, own):
                called.update(indexes)
                found += continued
        distinct = {
            (id(each.kernel), each.event.span, each.outermost, each.event.reach, each.python, each.exported): each
            for each in found
        }
        return [*(route for index, route in enumerate(routes) if index not in called), *distinct.values()]

    def _through(self, binding: Binding, routes: "list[Route]") -> "Iterator[Route]":
        from culint.interpret.python.climbing import Caller, PythonClimb

        def continued(caller: Caller, is_strict: bool) -> "Iterator[Route]":
            return (_continued(*self._with_flags(route, binding, caller), binding, is_strict) for route in routes)

        def settles(event: Event) -> bool:
            return all(map(self._is_settled, continued(Caller(event), False)))

        events = [route.event for route in routes]
        is_search = self._is_search and not any(map(_has_own_check, events))
        climb = PythonClimb(self._project, binding, any(each.is_gated for each in events), settles, is_search)
        callers = climb.callers()
        # Where one caller is seen to be stricter than the C++, those that are not understood may well be too.
        is_strict = any(varies_by_target(possibly(each.reach), EVERY_GPU) for each in climb.settled)
        return (route for caller in callers for route in continued(caller, is_strict))

    def _with_flags(self, route: "Route", binding: Binding, caller: "Caller") -> "tuple[Route, Caller]":
        from culint.interpret.python.uses import STATE_IT, why_not_rerun

        flags = cast("Flags", caller.event.what)
        if not flags or not route.event.is_gated:
            return route, caller
        if (same := self._run_again(route, flags)) is None:
            unknown = Unknown(why_not_rerun(binding.name), STATE_IT, caller.event.span)
            return route, caller._replace(unknown=caller.unknown or unknown, has_own_check=False)
        reach = route.event.reach & union(each.reach for each in same)
        decisions = (*_first_and_last(caller.event.decisions), *(same[0].decisions if same else ()))
        return route._replace(event=structs.replace(route.event, reach=reach, decisions=decisions)), caller

    def _once_registered(self, route: "Route") -> "Route":
        """An `#if` around a binding says whether it is built. It keeps no GPU from one that Python calls."""
        event = route.event
        is_by_macro = event.obstacle and type(event.obstacle.node) is s.Directive and not freely(event.reach)
        same = self._run_again(route, ()) if is_by_macro and is_registry(route.outermost) else None
        if not same or route.unknown:
            return route
        reach = surely(possibly(event.reach)) & union(each.reach for each in same) & ~DEFAULT_LAYER
        return route._replace(event=structs.replace(event, reach=reach, obstacle=same[0].obstacle))

    def _run_again(self, route: "Route", flags: "Flags") -> list[Event] | None:
        """A route's launch as seen from the function that Python calls. None if that could not be followed."""
        inner, analysis = route.event, self._analysis
        callee = inner.calls[0][1] if inner.calls and is_registry(route.outermost) else route.outermost
        if not (isinstance(callee, Function) and callee.name.isidentifier()) or is_registry(callee):
            return None
        given: dict[Hashable, Value] = {index: dict(value) for index, value in flags}
        instance = analysis.semantics.overloads.generic(callee)
        summary = analysis.summary(Request(instance, given.get, varying=frozenset(given), is_result_read=False))
        if isinstance(summary, str):
            return None
        same = [each for each in summary.events if each.span == inner.span and each.what == inner.what]
        return same if same or not summary.missed else None


def _bindings_of(project: Project, route: "Route") -> list[Binding]:
    """To the interpreter, a block that registers a function calls it, through whatever lambda stands between."""
    bindings, event = bindings_of(project), route.event
    if is_registry(route.outermost):
        site, callee = event.calls[0] if event.calls else (event.span, route.kernel.definition)
        found = bindings.at(project.unit(site.path), site.start, callee.name) if site.path in project.by_path else ()
        if registered := [each._replace(is_wrapped=False) for each in found]:
            return registered
    return bindings.of(route.outermost)


def _doubt(route: "Route", caller: "Caller", binding: Binding) -> Unknown | None:
    """Why a caller that seems to let a GPU through may not."""
    from culint.interpret.python.uses import STATE_IT

    if caller.unknown is None and binding.is_wrapped:
        return Unknown(f"Python reaches `{route.outermost.name}` through a lambda", STATE_IT, route.outermost.span)
    if caller.unknown is None and _is_overridden(caller.event):
        return Unknown("the test of the GPU can be overridden", STATE_IT, caller.event.decisions[-1].span)
    return caller.unknown


def _continued(route: "Route", caller: "Caller", binding: Binding, is_strict: bool) -> "Route":
    from culint.interpret.python.climbing import obstacle_of

    inner, outer = route.event, caller.event
    unknown = _doubt(route, caller._replace(unknown=None) if caller.has_own_check else caller, binding)
    reach = inner.reach & outer.reach
    if not is_strict and _has_own_check(inner) and (unknown or possibly(outer.reach) & ~freely(outer.reach)):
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
    """A test further up may only choose among ways of doing what Python has allowed, unless it picks a generation's."""
    files = {event.span.path, *(site.path for site, _ in event.calls[-1:])}
    tests = [each for each in event.decisions if varies_by_target(each.true, each.true | each.false)]
    is_tested = any(each.span.path in files for each in tests)
    return event.sets_a_lowest_gpu and (is_tested or _is_picked(tests, possibly(event.reach)))


def _is_picked(tests: list[Decision], admitted: Configs) -> bool:
    """Whether it is in a chain of tests that has already handed some generation to another launcher."""
    taking = {each.span.path for each in tests if not admitted & ~each.true}
    return any(each.span.path in taking and not each.true & (admitted | OLDEST_GPU) for each in tests)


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
