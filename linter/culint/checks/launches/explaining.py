"""Findings about launches: both sides, and the way out."""

from collections.abc import Iterable, Iterator

from culint.checks.launches.behaviour import Behaviour
from culint.checks.launches.cutlass_kernels import place_of_tag
from culint.checks.launches.survey import Launch
from culint.cuda.configs import (
    DEVICE,
    EVERY_GPU,
    FUTURE,
    OF_TARGET,
    Configs,
    targets_in,
    varies_by_target,
    whole_rows,
)
from culint.cuda.images import Image
from culint.cuda.truth import possibly
from culint.diagnostics.findings import Finding, Label, arch_names, toolkit_names
from culint.diagnostics.why import macro_labels
from culint.diagnostics.wording import (
    describe_admitted,
    describe_failing,
    describe_gpus,
    describe_passes,
    describe_targets,
)
from culint.interpret.events import Decision
from culint.preprocess.loading import Loading
from culint.preprocess.project import Project
from culint.source.spans import Span

_MOST_CHECKS_SHOWN = 3
_MOST_CALLS_SHOWN = 2


def worst_of_each_site(failures: Iterable[tuple[Launch, Configs]]) -> list[tuple[Launch, Configs]]:
    """One entry for each launch of each kernel, with all the pairs that fail in any instantiation or by any route."""
    sites: dict[tuple[Span, Span], tuple[Launch, Configs]] = {}
    for launch, failing in sorted(failures, key=lambda pair: (-pair[1].bit_count(), _order(pair[0]))):
        if failing:
            key = (launch.route.event.span, launch.route.kernel.definition.span)
            first, so_far = sites.get(key, (launch, 0))
            sites[key] = (first, so_far | failing)
    return list(sites.values())


def _order(launch: Launch) -> tuple[object, ...]:
    route = launch.route
    return len(route.event.calls), route.outermost.span, str(route.kernel), [span for span, _ in route.event.calls]


def where_it_fails(launch: Launch, failing: Configs) -> str:
    return describe_failing(failing, launch.loading.gpus)


def launch_finding(project: Project, launch: Launch, failing: Configs, message: str, help_: str) -> Finding:
    inner = launch.route.event.inner
    guards = list(_tag_labels(project, launch, failing))
    if failing & ~launch.loading.on_gpus(launch.behaviour.tag_fails):
        guards += guard_labels(project, launch.behaviour, launch.loading, failing)
    definition = launch.route.kernel.definition
    helper = [Label(inner, "launched through this helper")] if inner else []
    related = [*check_labels(launch, failing), *helper, *guards, *route_labels(launch), *_build_labels(launch)]
    return Finding(
        message,
        Label(launch.route.event.span, "launched here"),
        tuple({label.span: label for label in related}.values()),
        help_,
        arch_names(failing),
        toolkit_names(failing),
        cause=guards[0].span if guards else launch.route.event.span if definition.is_model else definition.span,
    )


def route_labels(launch: Launch) -> Iterator[Label]:
    """The calls nearest to the launch: with a helper that launches any kernel, one of them names it."""
    for span, callee in launch.route.event.calls[-_MOST_CALLS_SHOWN:]:
        if span != launch.route.event.span:
            yield Label(span, f"reached through `{callee.name}`")
    yield from (Label(span, "called from Python here") for span in launch.route.python)


def checks_of(launch: Launch) -> list[Decision]:
    """The tests that keep some GPU from the launch, or failing that those that tell GPUs apart."""
    event = launch.route.event
    admitted = launch.admitted
    by_gpu = [each for each in dict.fromkeys(event.decisions) if _tells_gpus_apart(each)]
    decisive = [
        each
        for each in by_gpu
        if (each.true & ~each.false and not each.true & admitted)
        or (each.false & ~each.true and not each.false & admitted)
    ]
    outermost = [each for each in decisive if not any(_encloses(other.span, each.span) for other in decisive)]
    return outermost or (by_gpu if launch.is_checked else [])


def check_labels(launch: Launch, failing: Configs) -> Iterator[Label]:
    admitted = launch.admitted
    # Where the finding is that a GPU is kept out, the test that does so matters most.
    checks = sorted(checks_of(launch), key=lambda each: bool(failing & ~admitted & (each.true | each.false)))
    # The first is where the threshold stands, if helpers hand its result on.
    for decision in checks[:1] + checks[1:][1 - _MOST_CHECKS_SHOWN :]:
        sides = [side & whole_rows(admitted) for side in (decision.true, decision.false) if side & admitted]
        is_decisive = len(sides) == 1
        yield Label(decision.span, f"admits {describe_admitted(sides[0])}" if is_decisive else "tests the GPU")


def _tells_gpus_apart(decision: Decision) -> bool:
    tested = (decision.true | decision.false) & EVERY_GPU
    return decision.arm is None and (
        varies_by_target(decision.true, tested) or varies_by_target(decision.false, tested)
    )


def _encloses(outer: Span, inner: Span) -> bool:
    return outer != inner and outer.path == inner.path and outer.start <= inner.start and inner.end <= outer.end


def guard_labels(project: Project, behaviour: Behaviour, loading: Loading, failing: Configs) -> Iterator[Label]:
    """The guard that best tells the passes that work from those that the failing GPUs run."""
    working = DEVICE & ~behaviour.fails & ~FUTURE
    concerned = loading.passes_of(failing)

    def fit(decision: Decision) -> int:
        sides = ((decision.true, decision.false), (decision.false, decision.true))
        return max(
            (good & ~bad & working).bit_count() * bool(bad & concerned) - (good & ~bad & behaviour.fails).bit_count()
            for good, bad in sides
        )

    guard = max(behaviour.decisions, key=fit, default=None)
    if guard is None:
        return
    built = loading.passes_of(loading.gpus) if loading.is_known else DEVICE
    yield Label(guard.span, f"the kernel works only {describe_passes(working, built)}")
    if guard.arm is not None and guard.span.path in project.by_path:
        yield from macro_labels(project.unit(guard.span.path), guard.arm)
    for trap in behaviour.trap_events:
        if possibly(trap.reach) & concerned:
            yield Label(trap.span, "traps here")
            break


def _tag_labels(project: Project, launch: Launch, failing: Configs) -> Iterator[Label]:
    behaviour, loading = launch.behaviour, launch.loading
    if failing & loading.on_gpus(behaviour.tag_fails) and (span := place_of_tag(project, launch.route, behaviour.tag)):
        working = DEVICE & ~behaviour.fails & ~behaviour.unknown & ~FUTURE
        yield Label(span, f"this CUTLASS kernel works only {describe_passes(working, DEVICE)}")


def _build_labels(launch: Launch) -> Iterator[Label]:
    if origin := launch.route.unit.build.images_origin:
        yield Label(origin, "the targets come from here")


def _borrowed_image(launch: Launch, failing: Configs) -> Image | None:
    """An image of another capability that a failing GPU runs, where the kernel would work if built for that GPU."""
    for gpu in targets_in(failing):
        image = launch.loading.image_of.get(gpu)
        if image and image.virtual.number != gpu.number and OF_TARGET[gpu] & DEVICE & ~launch.behaviour.fails:
            return image
    return None


def _working_variant(launch: Launch, failing: Configs) -> str:
    """The target of a failing GPU's own on which the kernel would work."""
    numbers = {gpu.number for gpu in targets_in(failing)}
    working = targets_in(DEVICE & ~launch.behaviour.fails & ~launch.behaviour.unknown & ~FUTURE)
    built = targets_in(launch.loading.passes_of(failing))
    return next((str(each) for each in working if each.number in numbers and each not in built), "")


def way_out(launch: Launch, failing: Configs) -> str:
    if image := _borrowed_image(launch, failing):
        return (
            f"the host check sees the GPU, but the guard sees the `{image}` code that the GPU loads: build for "
            f"{describe_targets(failing)} too, or test `cudaFuncAttributes::ptxVersion`"
        )
    if failing & launch.loading.on_gpus(launch.behaviour.tag_fails):
        if variant := _working_variant(launch, failing):
            return f"CUTLASS's `{launch.behaviour.tag}` needs the suffix: build the file for {variant}"
        return f"keep {describe_gpus(failing)} out in the host check, or give those GPUs a kernel with their own tag"
    return f"widen the guard to {describe_targets(failing)}, or keep {describe_gpus(failing)} out in the host check"
