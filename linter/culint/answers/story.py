"""Why a kernel does what it does on a GPU, step by step from the build's list to the guard."""

from collections.abc import Iterator

from culint.answers.names import path_of, read_name, with_class
from culint.answers.records import State, Step, Story
from culint.answers.states import Case, Verdict
from culint.checks.launches.explaining import checks_of, guard_labels, way_out
from culint.checks.launches.survey import Launch
from culint.checks.resources.describing import OnGpu, resources_of
from culint.checks.resources.findings import excess_wording, refusal_wording
from culint.cuda.configs import OF_TARGET, Configs, union, whole_rows
from culint.cuda.images import Image
from culint.cuda.toolkits import Target
from culint.cuda.truth import freely, possibly
from culint.diagnostics.wording import describe_admitted, describe_toolkits, listed
from culint.interpret.events import Decision
from culint.preprocess.dependence import arms_testing_target
from culint.preprocess.project import Project
from culint.source.spans import Span
from culint.source.unknowns import Unknown
from culint.symbols.bindings import is_registry
from culint.symbols.function import Function

_LONGEST_QUOTE = 90
_MOST_BRANCHES = 4
_MOST_CHECKS = 3


def story_of(project: Project, case: Case, gpu: Target, setting: Span | None = None) -> Story:
    """`setting` is the place of `archs`, for a list that comes from there."""
    verdict = case.on(gpu)
    steps = [Step("kernel", f"`{'::'.join(path_of(case.kernel))}`", case.kernel.span)]
    steps += _build(gpu, verdict, setting)
    if verdict.launch:
        steps += _route(project, gpu, verdict.launch, verdict.state is not State.NOT_LAUNCHED)
        if others := len({each.route.event.span for each in case.launches}) - 1:
            steps[-1] = steps[-1]._replace(text=f"{steps[-1].text} (one of {others + 1} places)")
    elif verdict.state is not State.NOT_BUILT:
        steps.append(
            Step("launch", "none was found that can be reached" if case.is_traced else "no caller nearby tests the GPU")
        )
    if verdict.pairs:
        guards = list(_guards(project, verdict))
        # A body that is parsed once for each branch has its name for a guard. Its `#if` tells more.
        branches = _branches(project, case, verdict) if not guards or guards[0].span == case.kernel.span else []
        if guards and branches:
            guards[0] = Step("guard", f"{branches[0].text}: {guards[0].text.partition('`: ')[2]}", branches[0].span)
        steps += guards or branches
        steps += _resources(project, case, gpu)
    if unknown := verdict.unknown or _doubt_of_arrival(gpu, verdict):
        steps.append(Step("unknown", unknown.reason, unknown.span))
    return Story(case.name, gpu, verdict.cell, reason_for(gpu, verdict), tuple(steps), _help(gpu, verdict))


def _doubt_of_arrival(gpu: Target, verdict: Verdict) -> Unknown | None:
    """What may keep a GPU that has no binary from the launch."""
    launch = verdict.launch
    if launch and verdict.state is State.NO_BINARY and not freely(launch.route.event.reach) & OF_TARGET[gpu]:
        return Unknown(f"the host may keep {gpu.capability} out: {launch.obstacle.reason}", span=launch.obstacle.span)
    return None


def reason_for(gpu: Target, verdict: Verdict) -> str:
    """One clause. It names the image and not the GPU, so that GPUs which run the same code share it."""
    state, build, launch = verdict.state, verdict.build, verdict.launch
    if state is State.NOT_BUILT:
        return build.obstacle.reason if build.obstacle else "nothing compiles the file"
    if state is State.NOT_LAUNCHED and launch:
        admitted = launch.admitted & build.supported_toolkits
        if admitted & OF_TARGET[gpu] or not admitted:
            return "its launch is never reached with the toolkits that build for this GPU"
        return f"the host admits only {describe_admitted(launch.admitted)}"
    if verdict.unknown:
        return verdict.unknown.reason
    if verdict.excess:
        return excess_wording(verdict.excess)[0]
    if verdict.refused:
        return refusal_wording(verdict.refused._replace(gpus=verdict.pairs))[0]
    if not verdict.pairs:
        return "the supported toolkits cannot build for this GPU" if verdict.is_assumed else _no_image(verdict)
    effect = {
        State.EMPTY: "has an empty body",
        State.TRAPS: "traps",
        State.NO_BINARY: "is missing",
        State.WORKS: "does its work",
    }.get(state, "could not be judged")
    is_partial = verdict.loading.gpus & OF_TARGET[gpu] & ~verdict.pairs
    toolkits = f" with {describe_toolkits(verdict.pairs)}" if is_partial else ""
    if verdict.is_assumed:
        return f"if the file is built for this GPU, the kernel {effect}{toolkits}"
    return f"the kernel {effect} in the {verdict.loading.image_of[gpu]} image{toolkits}"


def _no_image(verdict: Verdict) -> str:
    return f"the file is built only for {_images(verdict)}" if _images(verdict) else "the file is built for no target"


def _images(verdict: Verdict) -> str:
    images = sorted(verdict.build.compiled_images, key=lambda each: (each.real is None, each.target))
    return listed([*dict.fromkeys(map(str, images))], cut_short=False)


def _build(gpu: Target, verdict: Verdict, setting: Span | None) -> Iterator[Step]:
    build, image = verdict.build, verdict.loading.image_of.get(gpu)
    if build.images is None:
        why = f": {build.obstacle.reason}" if build.obstacle else ""
        yield Step("list", f"no targets are known{why}", build.obstacle.span if build.obstacle else None)
        return
    place = build.listing_of(OF_TARGET[image.target]) if image else build.images_origin
    yield Step("list", f"{'' if place else '`archs` '}builds {_images(verdict) or 'no target'}", place or setting)
    yield Step("image", _loads(gpu, image) if image else f"{gpu.capability} can load none of those")


def _loads(gpu: Target, image: Image) -> str:
    action = f"loads the {image} cubin" if image.real else f"has no cubin, and compiles the {image} PTX"
    return f"{gpu.capability} {action}, in which `__CUDA_ARCH__` is {image.virtual.number * 10}"


def _route(project: Project, gpu: Target, launch: Launch, arrives: bool) -> Iterator[Step]:
    """Each check stands before the call that it guards, as does one in a helper before the test that uses it."""
    route, event, checks = launch.route, launch.route.event, checks_of(launch)
    in_python = [each for each in checks if each.span.path.endswith(".py")]
    yield from filter(None, (_check(project, gpu, launch, each) for each in _telling(in_python, launch)))
    calls = [(span, callee) for span, callee in event.calls if span != event.span]
    entry = Step("entry", f"`{with_class(route.outermost)}`", route.outermost.span)
    function, bound = route.outermost.span, route.outermost
    if calls and is_registry(route.outermost):
        (binding, bound), *calls = calls
        entry, function = Step("entry", f"`{with_class(bound)}` is bound to Python", binding), bound.span
    yield from (Step("python", f"calls `{bound.name}`", span) for span in route.python)
    unchecked = "" if checks else " from there, with no check of the GPU"
    checks = [each for each in checks if each not in in_python]
    yield entry
    hops = [Step("call", f"`{with_class(callee)}`", span) for span, callee in calls]
    is_sure = freely(event.reach) & OF_TARGET[gpu]
    outcome = "never reached" if not arrives else "reached" if is_sure else "perhaps reached"
    hops.append(Step("launch", f"`{route.kernel}` is {outcome}{unchecked}", event.span))
    for hop, callee in zip(hops, [*(each for _, each in calls), None], strict=True):
        assert hop.span
        inside = (
            at + 1
            for at, each in enumerate(checks)
            if each.span.path == hop.span.path and function.start <= each.span.start < hop.span.end
        )
        count = max(inside, default=0) if callee else len(checks)
        yield from filter(None, (_check(project, gpu, launch, each) for each in _telling(checks[:count], launch)))
        yield hop
        checks, function = checks[count:], callee.span if callee else function


def _telling(checks: list[Decision], launch: Launch) -> list[Decision]:
    """The fewest of one function's tests that keep out all the GPUs that they do. Most of the rest only tune."""
    kept_out = {each: union(side for side in (each.true, each.false) if not side & launch.admitted) for each in checks}
    chosen, left = set[Decision](), union(kept_out.values())
    while left and len(chosen) < _MOST_CHECKS:
        best = max(reversed(checks), key=lambda each: (kept_out[each] & left).bit_count())
        chosen.add(best)
        left &= ~kept_out[best]
    return [each for each in checks if each in chosen] or checks[-_MOST_CHECKS:]


def _check(project: Project, gpu: Target, launch: Launch, decision: Decision) -> Step | None:
    column, code = OF_TARGET[gpu], quote(project, decision.span)
    if not (decision.true | decision.false) & column:
        return None
    sides = [side for side in (decision.true, decision.false) if side & launch.admitted]
    if len(sides) != 1:
        result = {(True, False): "true", (False, True): "false"}.get(
            (bool(decision.true & column), bool(decision.false & column)), "either true or false"
        )
        return Step("check", f"{code} is {result} on {gpu.capability}", decision.span)
    effect = f"lets {gpu.capability} through" if sides[0] & column else f"keeps {gpu.capability} out"
    others = (decision.true | decision.false) & ~sides[0]
    ways = (f"it admits {describe_admitted(sides[0])}", f"it turns away {describe_admitted(others)}")
    return Step(
        "check", f"{code} {effect}: {min(ways[: 1 + bool(others)], key=lambda way: way.count(','))}", decision.span
    )


def quote(project: Project, span: Span) -> str:
    code = " ".join(project.files[span.path].excerpt(span.start, span.end).replace("\\\n", " ").split())
    return f"`{code}`" if len(code) <= _LONGEST_QUOTE else f"`{code[: _LONGEST_QUOTE - 4]} ...`"


def _guards(project: Project, verdict: Verdict) -> Iterator[Step]:
    concerned = verdict.pairs if verdict.state not in (State.WORKS, State.REFUSED) else 0
    for label in (
        guard_labels(project, verdict.behaviour, verdict.loading, concerned) if verdict.behaviour.fails else ()
    ):
        yield Step("guard", f"{quote(project, label.span)}: {label.text}", label.span)


def _branches(project: Project, case: Case, verdict: Verdict) -> list[Step]:
    """The kernel's own `#if`s, where it works either way."""
    kernel, presence = case.kernel, project.presence
    unit, passes = kernel.unit, verdict.loading.passes_of(verdict.pairs)
    steps = []
    for index in arms_testing_target(unit) if kernel.offset == kernel.span.start else ():
        if kernel.item.start < unit.summary.arms[index].start < kernel.item.end:
            tested = passes & possibly(presence.tested(unit, index))
            truth, span = presence.condition(unit, index), unit.directive_span(index)
            holds, fails = tested & truth.true, tested & truth.false
            if tested and not holds & fails:
                steps.append(Step("branch", f"{quote(project, span)} is {_result(holds, fails)}", span))
    return steps[:_MOST_BRANCHES]


def _resources(project: Project, case: Case, gpu: Target) -> Iterator[Step]:
    known, kernel = project.shared(_known_resources), case.kernel
    if kernel not in known:
        known[kernel] = project.attempt(kernel.unit, resources_of, project, kernel) if kernel.is_kernel else []
    name = read_name(case.name)
    for each in known[kernel]:
        if each.gpu == gpu and name.allows(str(each.instance)):
            yield Step("resources", f"`{each.instance}` has {each}", kernel.span)
    for refused in case.refusals:
        if pairs := refused.gpus & OF_TARGET[gpu]:
            yield Step("resources", refusal_wording(refused._replace(gpus=pairs))[0], refused.launch.route.event.span)


def _known_resources(_: Project) -> dict[Function, list[OnGpu]]:
    return {}


def _result(holds: Configs, fails: Configs) -> str:
    if holds and fails:
        return f"true with {describe_toolkits(whole_rows(holds))}"
    return "true" if holds else "false"


def _help(gpu: Target, verdict: Verdict) -> str:
    state, launch, build = verdict.state, verdict.launch, verdict.build
    if verdict.unknown:
        return verdict.unknown.help
    if verdict.excess:
        return excess_wording(verdict.excess)[1]
    if verdict.refused:
        return refusal_wording(verdict.refused)[1]
    if build.images is None and state is not State.NOT_LAUNCHED:
        return (build.obstacle and build.obstacle.help) or "give --archs, or `archs` in culint.toml"
    if not state.fails or _doubt_of_arrival(gpu, verdict):
        return ""
    if not verdict.pairs:
        needs = verdict.behaviour.fails & OF_TARGET[gpu] & union(build.compiled_images.values())
        return f"add {gpu} to the list{' and widen the guard' * bool(needs)}, or keep {gpu.capability} out on the host"
    if working := verdict.loading.gpus & OF_TARGET[gpu] & ~verdict.loading.on_gpus(verdict.behaviour.fails):
        return f"build for {gpu} only with {describe_toolkits(working)}, or widen the guard to the other toolkits"
    if launch and launch.is_checked:
        return way_out(launch, verdict.pairs)
    return f"widen the guard to {gpu}, or check the GPU before the launch"
