"""The launches and opt-ins that some GPU which the project is built for refuses."""

from collections.abc import Iterable
from typing import NamedTuple

from culint.checks.launches.behaviour import Behaviour
from culint.checks.launches.python_callers import admitted_by_python
from culint.checks.launches.survey import Launch
from culint.checks.launches.tracing import Route, is_test
from culint.checks.resources.compiled import kernels_of
from culint.checks.resources.gemms import gemm_refusals
from culint.checks.resources.refusals import LAUNCHES, Fault, Refusal
from culint.checks.resources.screener import Screener
from culint.checks.resources.screening.candidates import candidates_of
from culint.checks.resources.settling import has_callers, is_checked, is_far
from culint.checks.resources.tracer import ResourceTracer
from culint.checks.scope import launched_from_checked
from culint.cuda.configs import GRID, Configs, of_targets, union
from culint.cuda.truth import by_default, freely, possibly
from culint.interpret.policies.overlooked import overlooked_in
from culint.interpret.policies.stores import host_policy
from culint.preprocess.loading import loading_of
from culint.preprocess.project import Project
from culint.source.spans import Span
from culint.source.unknowns import Unknown
from culint.symbols.code import codes_of
from culint.symbols.function import Function
from culint.symbols.references import references_of
from culint.symbols.symbol import Symbol

_OVER_THE_BLOCK_LIMIT = (Fault.BLOCK_OVER_GPU, Fault.SIDE_OVER_GPU)
_BLOCK_LIMIT_WORDS = frozenset(
    ("maxThreadsPerBlock", "cudaDevAttrMaxThreadsPerBlock", "CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK")
)


class RefusedLaunch(NamedTuple):
    launch: Launch
    refusal: Refusal
    gpus: Configs  # the (toolkit, GPU) pairs that surely get there and refuse
    then_launched: Span | None  # if it is an opt-in


def refused_launches(project: Project, kernels: Iterable[Function] | None = None) -> list[RefusedLaunch]:
    """Of some kernels, or of all that bear on the checked files."""
    if kernels is None:
        return project.shared(_of_every_kernel)
    doubtful = candidates_of(project).doubtful_users
    users = {kernel: found for kernel in kernels if (found := project.attempt(kernel.unit, doubtful, kernel))}
    if not (kernels := list(users)):
        return []
    screener = Screener(project, users)
    screened = screener.refusals(kernels)
    for kernel, unknown in screener.not_reached(kernels):
        project.leave_undecided(LAUNCHES, kernel.span, unknown)
    if not (kernels := list(dict.fromkeys(each.kernel.definition for each in screened))):
        return []
    tracer = ResourceTracer(project, host_policy(project))
    return _judged(project, tracer.refusals(kernels), tracer.launch_after)


def _judged(project: Project, routes: list[Route], launch_after: dict[Span, Span]) -> list[RefusedLaunch]:
    found, doubted = list[RefusedLaunch](), set[Span]()
    for route in routes:
        refusal, span = route.kernel.facts, route.event.span
        assert isinstance(refusal, Refusal)
        launch = Launch(route, Behaviour(), loading_of(route.unit.build))
        judged = _judged_gpus(launch, refusal)
        gpus = _surely_arriving(project, route, refusal) & judged
        if gpus and refusal.fault in _OVER_THE_BLOCK_LIMIT and (asker := _asks_for_the_block_limit(route)):
            reason = f"`{asker.name}` may pick the size by the GPU's own limit"
            project.leave_undecided(LAUNCHES, span, Unknown(reason, span=asker.span))
            continue
        if gpus and not refusal.is_on_any_gpu:
            gpus, unknown = _past_other_checks(project, route, gpus)
            if not gpus:
                doubted.add(span)
                if unknown:
                    project.leave_undecided(LAUNCHES, span, unknown)
                continue
        if gpus:
            found.append(RefusedLaunch(launch, refusal, gpus, launch_after.get(span)))
            project.decide(LAUNCHES, span)
        elif possibly(route.event.reach) & judged and (unknown := _obstacle(project, route)):
            project.leave_undecided(LAUNCHES, span, unknown)
            doubted.add(span)
    # A library's other entry points serve the same callers, so a check that those may make covers them too.
    events = ((each, each.launch.route.event) for each in found)
    return [
        each for each, event in events if event.span not in doubted or each.refusal.is_on_any_gpu or is_checked(event)
    ]


def _surely_arriving(project: Project, route: Route, refusal: Refusal) -> Configs:
    """A switch that changes a GPU's sizes may be a promise that it is never used. One that adds code is none."""
    unit, event = project.by_path.get(route.event.span.path), route.event
    is_there_by_default = unit and by_default(project.presence.at(unit, event.span.start) & route.outermost.presence)
    without_switches = by_default(event.reach) if is_there_by_default and not refusal.is_on_any_gpu else GRID
    return freely(event.reach) & without_switches


def _asks_for_the_block_limit(route: Route) -> Symbol | None:
    """Code that also serves other makers' GPUs has branches for limits that none of NVIDIA's has."""
    callers = references_of(route.unit.project).users(route.outermost)
    on_the_way = (route.outermost, *(callee for _, callee in route.event.calls), *callers)
    return next((each for each in on_the_way if not _BLOCK_LIMIT_WORDS.isdisjoint(each.words)), None)


def _past_other_checks(project: Project, route: Route, gpus: Configs) -> tuple[Configs, Unknown | None]:
    """Those of the GPUs that surely get through the callers which have not been run, and why others may."""
    outermost = route.outermost
    if is_far(route) and not is_checked(route.event) and has_callers(route):
        reason = f"the callers of `{outermost.name}` may check the GPU, but are past the limit on long callers"
        return 0, Unknown(reason, span=outermost.span)
    doubted, unknown = overlooked_in(project).check_before(outermost, route.event, gpus)
    return admitted_by_python(project, route, gpus & ~doubted) if gpus & ~doubted else (0, unknown)


def _of_every_kernel(project: Project) -> list[RefusedLaunch]:
    found = refused_launches(project, kernels_of(project).every)
    if files := union(
        unit.bit for unit in launched_from_checked(project) if unit.mentions("GemmShape") or unit.mentions("StageCount")
    ):
        found += _judged(project, gemm_refusals(project, files), {})
    return found


def _judged_gpus(launch: Launch, refusal: Refusal) -> Configs:
    """A build for sm_80 also runs on 8.6, but only a list that names 8.6, or a check that admits it, promises that."""
    loading, event = launch.loading, launch.route.event
    if refusal.is_on_any_gpu:
        return loading.gpus
    if not loading.is_known or is_test(launch.route.unit):
        return 0
    if is_checked(event) or refusal.fault is Fault.WAIT_COMPILED_OUT:
        return loading.gpus
    return loading.gpus & named_gpus(launch)


def named_gpus(launch: Launch) -> Configs:
    return of_targets(image.target.plain for image in launch.route.unit.build.compiled_images)


def _obstacle(project: Project, route: Route) -> Unknown | None:
    """None if the refusal is handled."""
    if route.unknown or route.event.obstacle is None:
        return route.unknown
    reason, node, help_ = route.event.obstacle
    span = codes_of(project).span(node)
    return Unknown(reason, help_, span if span.path in project.by_path else None)
