"""The launches and opt-ins that some GPU which the project is built for refuses."""

from collections.abc import Iterable
from typing import NamedTuple

from culint.checks.launches.behaviour import Behaviour
from culint.checks.launches.python_callers import may_be_guarded_by_python
from culint.checks.launches.survey import Launch
from culint.checks.launches.tracing import Route
from culint.checks.resources.candidates import Candidates
from culint.checks.resources.compiled import kernels_of
from culint.checks.resources.gemms import gemm_refusals
from culint.checks.resources.refusals import Fault, Refusal
from culint.checks.resources.tracer import ResourceTracer, Screener
from culint.checks.scope import launched_from_checked
from culint.cuda.configs import EVERY_GPU, Configs, of_targets, union, varies_by_target
from culint.cuda.truth import freely, possibly
from culint.interpret.policies.stores import host_policy
from culint.preprocess.loading import loading_of
from culint.preprocess.project import Project
from culint.source.spans import Span
from culint.source.unknowns import Kind, Unknown
from culint.symbols.code import codes_of
from culint.symbols.function import Function

LAUNCHES = Kind("launches over a limit", ("shared-memory-limit", "launch-bounds-limit", "unsupported-launch-feature"))


class RefusedLaunch(NamedTuple):
    launch: Launch
    refusal: Refusal
    gpus: Configs  # the (toolkit, GPU) pairs that surely get there and refuse
    then_launched: Span | None  # if it is an opt-in


def refused_launches(project: Project, kernels: Iterable[Function] | None = None) -> list[RefusedLaunch]:
    """Of some kernels, or of all that bear on the checked files."""
    if kernels is None:
        return project.shared(_of_every_kernel)
    screener, kernels = Screener(project), list(kernels)
    screened = screener.refusals(kernels)
    for kernel, unknown in screener.not_reached(kernels):
        project.leave_undecided(LAUNCHES, kernel.span, unknown)
    if not (kernels := list(dict.fromkeys(each.kernel.definition for each in screened))):
        return []
    tracer = ResourceTracer(project, host_policy(project))
    return _judged(project, tracer.refusals(kernels), tracer.launch_after)


def _judged(project: Project, routes: list[Route], launch_after: dict[Span, Span]) -> list[RefusedLaunch]:
    found = []
    for route in routes:
        refusal = route.kernel.facts
        assert isinstance(refusal, Refusal)
        launch = Launch(route, Behaviour(), loading_of(route.unit.build))
        judged = _judged_gpus(launch, refusal)
        gpus = freely(route.event.reach) & judged
        if gpus and not refusal.is_on_any_gpu and may_be_guarded_by_python(project, route):
            project.leave_undecided(LAUNCHES, route.event.span, Unknown("its caller in Python may check the GPU"))
        elif gpus:
            found.append(RefusedLaunch(launch, refusal, gpus, launch_after.get(route.event.span)))
            project.decide(LAUNCHES, route.event.span)
        elif possibly(route.event.reach) & judged and (unknown := _obstacle(project, route)):
            project.leave_undecided(LAUNCHES, route.event.span, unknown)
    return found


def _of_every_kernel(project: Project) -> list[RefusedLaunch]:
    found = refused_launches(project, Candidates(project).among(kernels_of(project).every))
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
    if not loading.is_known:
        return 0
    is_checked = event.by_configuration or any(
        each.arm is None
        and varies_by_target(each.true, EVERY_GPU)
        and not (each.true & event.reach and each.false & event.reach)
        for each in event.decisions
    )
    if is_checked or refusal.fault is Fault.WAIT_COMPILED_OUT:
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
