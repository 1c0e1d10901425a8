"""Excesses and refusals in words, with every line that adds to them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Literal, TypeAlias, TypeVar

from msgspec import structs

from culint.checks.launches.explaining import check_labels, route_labels
from culint.checks.resources.compiled import Excess, excesses_of
from culint.checks.resources.launches import RefusedLaunch, named_gpus, refused_launches
from culint.checks.resources.refusals import Fault, Refusal
from culint.checks.resources.usage import Attribute, StaticShared
from culint.cuda.configs import Configs, targets_in, union, whole_columns
from culint.cuda.limits import GpuLimits, by_gpu, by_target
from culint.cuda.truth import possibly
from culint.diagnostics.findings import Finding, Label, arch_names, toolkit_names
from culint.diagnostics.wording import describe_failing, describe_gpus, describe_targets, listed
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.spans import Span
from culint.symbols.references import references_of
from culint.symbols.symbol import Symbol

Family: TypeAlias = Literal["shared memory", "bounds", "features"]
Item = TypeVar("Item")

_FAMILIES: dict[Fault, Family] = {
    **dict.fromkeys(Fault, "bounds"),
    **dict.fromkeys(
        (
            Fault.OPT_IN_OVER_GPU,
            Fault.SHARED_OVER_GPU,
            Fault.SHARED_OVER_OPT_IN,
            Fault.SHARED_WITHOUT_OPT_IN,
            Fault.GEMM_OVER_GPU,
        ),
        "shared memory",
    ),
    **dict.fromkeys((Fault.NO_CLUSTERS, Fault.WAIT_COMPILED_OUT), "features"),
}
_COMPARE = "ask for less there, or compare the size with `cudaDevAttrMaxSharedMemoryPerBlockOptin` first"
_CHECK_FIRST = "give this option only where the compute capability is 9.0 or later"


def findings(project: Project, family: Family) -> Iterator[Finding]:
    if family != "features":
        own = (each for each in excesses_of(project) if (each.limit == "static_shared") == (family == "shared memory"))
        for group in _groups(own, lambda each: (each.compiled.kernel.span, each.limit), _order_of_excess):
            yield _of_excess(group)
    refused = (each for each in refused_launches(project) if _FAMILIES[each.refusal.fault] == family)
    for launches in _groups(refused, _site, _order_of_launch):
        finding = _of_launch(launches)
        is_unused = all(_is_unused(project, each.launch.route.outermost) for each in launches)
        yield structs.replace(finding, severity="warning") if is_unused else finding


def _is_unused(project: Project, launcher: Symbol) -> bool:
    return not project.targets.is_offered(launcher.unit) and references_of(project).is_never_instantiated(launcher)


def _groups(
    items: Iterable[Item], key: Callable[[Item], Hashable], order: Callable[[Item], tuple[object, ...]]
) -> Iterable[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in sorted(items, key=order):
        groups.setdefault(key(item), []).append(item)
    return groups.values()


def _order_of_excess(each: Excess) -> tuple[object, ...]:
    return -each.failing.bit_count(), -each.asked, each.compiled.name, each.compiled.site or each.compiled.kernel.span


def _site(each: RefusedLaunch) -> Hashable:
    """Of the faults in one launch's shared memory, the first says all."""
    route, fault = each.launch.route, each.refusal.fault
    return route.event.span, route.kernel.definition.span, _FAMILIES[fault] == "shared memory" or fault


def _order_of_launch(each: RefusedLaunch) -> tuple[object, ...]:
    route, refusal = each.launch.route, each.refusal
    calls = [span for span, _ in route.event.calls]
    return -each.gpus.bit_count(), refusal.fault.value, -refusal.asked, len(calls), calls, route.kernel.name


def _limits_of(values: Mapping[int, Configs], failing: Configs, describe: Callable[[Configs], str]) -> str:
    """`49,152`, or `65,536 on 7.5 and 101,376 on 8.6`."""
    met = {value: where & failing for value, where in sorted(values.items()) if where & failing}
    if len(met) == 1 or sum(len(targets_in(each)) for each in met.values()) > len(targets_in(failing)):
        return f"{min(met):,}" if len(met) == 1 else f"as little as {min(met):,}"
    return listed([f"{value:,} on {describe(where)}" for value, where in met.items()])


def _part_labels(static: StaticShared) -> list[Label]:
    parts = sorted(static.parts, key=lambda part: (-part.size, part.span))
    return [Label(part.span, f"`{part.name}` takes {part.size:,} bytes") for part in parts]


def _list_labels(unit: Unit, failing: Configs) -> list[Label]:
    listing = unit.build.listing_of(failing)
    return [Label(listing, "the targets come from here")] if listing else []


def _of_excess(group: list[Excess]) -> Finding:
    compiled, limit, asked, cause, failing = group[0]
    built = possibly(compiled.unit.project.targets.supported(compiled.unit))
    where = describe_failing(failing, built) if built & whole_columns(failing) else "every target"
    most = _limits_of(by_target(limit), failing, describe_targets)
    if isinstance(cause, StaticShared):
        size = f"{'at least ' * (cause.size is None)}{asked:,} bytes"
        message = f"`{compiled.name}` has {size} of static shared memory on {where}, where ptxas allows {most}"
        labels = _part_labels(cause)
        help_ = "shrink it, or make it `extern __shared__` and opt in with `cudaFuncSetAttribute`"
    else:
        message = f"on {where} ptxas ignores {_ignored(compiled.name, limit, asked, cause)} {most}"
        labels = [Label(cause.span, "asked for here")]
        help_ = "lower it for those targets, by a test of `__CUDA_ARCH__`"
    sites = (each.compiled.site for each in group)
    labels += (Label(site, "instantiated here") for site in dict.fromkeys(filter(None, sites)))
    everywhere = union(each.failing for each in group)
    related = {label.span: label for label in (*labels[1:], *_list_labels(compiled.unit, failing))}
    finding = Finding(
        message, labels[0], tuple(related.values()), help_, arch_names(everywhere), toolkit_names(everywhere)
    )
    if isinstance(cause, StaticShared):
        return finding
    is_fatal = compiled.unit.build.has_fatal_warnings
    return structs.replace(finding, cause=cause.in_macro, is_one_edit=True, severity=None if is_fatal else "warning")


def excess_wording(excess: Excess) -> tuple[str, str]:
    """The message and the advice."""
    finding = _of_excess([excess])
    return finding.message, finding.help or ""


def _ignored(name: str, limit: str, asked: int, bounds: Attribute) -> str:
    if limit == "registers_per_thread":
        return f"`__maxnreg__({asked})` on `{name}`: a thread has at most"
    threads, blocks = bounds.argument(0), bounds.argument(1)
    if limit == "blocks_per_sm":
        return f"the launch bounds of `{name}`: they ask for {blocks} blocks on an SM, which holds"
    wanted = f"{blocks} blocks of {threads:,} threads" if blocks and blocks > 1 else f"{threads:,} threads"
    return f"the launch bounds of `{name}`: they ask for {wanted} on an SM, whose limit for threads is"


def _of_launch(group: list[RefusedLaunch]) -> Finding:
    first = group[0]
    launch, refusal, gpus, then_launched = first
    event = launch.route.event
    message, help_, place = refusal_wording(first)
    labels = [Label(span, place) for span in refusal.places] + _part_labels(refusal.static)
    labels += [Label(then_launched, "for this launch")] if then_launched else []
    labels += [Label(event.inner, "through this helper")] if event.inner else []
    labels += (*check_labels(launch, gpus), *route_labels(launch))
    labels += [] if refusal.is_on_any_gpu else _list_labels(launch.route.unit, gpus)
    everywhere = union(each.gpus for each in group)
    is_promised = refusal.is_on_any_gpu or refusal.fault is Fault.WAIT_COMPILED_OUT or everywhere & named_gpus(launch)
    whole_file = Span(event.span.path, 0, 0)  # One decision about the GPUs that it serves answers all its warnings.
    return Finding(
        message,
        Label(event.span, "opts in here" if refusal.fault is Fault.OPT_IN_OVER_GPU else "launched here"),
        tuple({label.span: label for label in labels if label.span != event.span}.values()),
        help_,
        arch_names(everywhere),
        toolkit_names(everywhere),
        cause=event.inner if _FAMILIES[refusal.fault] == "features" else None if is_promised else whole_file,
        severity=None if is_promised else "warning",
    )


def _shared(refusal: Refusal) -> str:
    static = refusal.static.at_least
    return f"{refusal.asked:,} bytes of dynamic shared memory" + f" on top of {static:,} static" * bool(static)


def refusal_wording(refused: RefusedLaunch) -> tuple[str, str, str]:
    """The message, the advice, and the label for the refusal's places."""
    launch, refusal, gpus, _ = refused
    name, asked, allowed = f"`{launch.route.kernel}`", refusal.asked, refusal.allowed
    is_general = refusal.is_on_any_gpu and not launch.loading.is_known
    shown = gpus if refusal.fault is Fault.WAIT_COMPILED_OUT else gpus & named_gpus(launch) or gpus
    on = "any GPU" if is_general else describe_gpus(shown)

    def limit(of: Callable[[GpuLimits], int]) -> str:
        values = by_gpu(of)
        if is_general:
            return f"no GPU allows more than {max(values):,}"
        most = _limits_of(values, shown, describe_gpus)
        return f"the limit is {most}" if " on " in most else f"the limit on {on} is {most}"

    match refusal.fault:
        case Fault.OPT_IN_OVER_GPU:
            return f"{name} opts in to {_shared(refusal)}, but {limit(lambda gpu: gpu.shared_opt_in)}", _COMPARE, ""
        case Fault.SHARED_OVER_GPU:
            message = f"{name} is launched with {_shared(refusal)}, but {limit(lambda gpu: gpu.shared_opt_in)}"
            return message, _COMPARE, ""
        case Fault.SHARED_OVER_OPT_IN:
            message = f"{name} is launched with {_shared(refusal)}, but has opted in to {allowed:,}"
            return message, "opt in to the size that is launched", "sets the limit"
        case Fault.SHARED_WITHOUT_OPT_IN:
            message = (
                f"{name} is launched with {_shared(refusal)}, but without an opt-in {limit(lambda gpu: gpu.shared)}"
            )
            return message, "set its `cudaFuncAttributeMaxDynamicSharedMemorySize` first", ""
        case Fault.GEMM_OVER_GPU:
            message = f"the tiles of this {name} take {asked:,} bytes of shared memory"
            most = limit(lambda gpu: gpu.shared_opt_in)
            return f"{message}, but {most}", "use fewer stages or a smaller tile there", "the number of stages"
        case Fault.BLOCK_OVER_GPU:
            message = f"{name} is launched with {asked:,} threads in a block, but {limit(lambda gpu: gpu.threads)}"
            return message, "launch more blocks with fewer threads", ""
        case Fault.BLOCK_OVER_BOUNDS:
            message = f"{name} is launched with {asked:,} threads in a block, but on {on} its bounds allow {allowed:,}"
            return message, "launch fewer threads, or raise the bounds", "the launch bounds"
        case Fault.SIDE_OVER_GPU:
            shape, axis = refusal.what.split()
            most = limit(lambda gpu: getattr(gpu, shape)["xyz".index(axis)])
            return (
                f"{name} is launched with a {shape} whose {axis} is {asked:,}, but {most}",
                "move the long side to x",
                "",
            )
        case Fault.CLUSTER_NOT_PORTABLE:
            message = f"{name} is launched in clusters of {asked} blocks, but {limit(lambda gpu: gpu.cluster)}"
            return message, "use fewer, or set `cudaFuncAttributeNonPortableClusterSizeAllowed`", "the cluster's size"
        case Fault.GRID_NOT_OF_CLUSTERS:
            message = f"{name} has a grid whose {refusal.what}, {asked:,}, is no multiple of its cluster's {allowed}"
            return message, "round the grid up to whole clusters", "the cluster's size"
        case Fault.NO_CLUSTERS:
            return f"{name} is launched in clusters on {on}, where there are none", _CHECK_FIRST, "the cluster's size"
        case Fault.WAIT_COMPILED_OUT:
            images = sorted({str(launch.loading.image_of.get(gpu) or gpu) for gpu in targets_in(gpus)})
            message = (
                f"{name} may start before the kernel that it depends on ends: on {on} it is launched as a dependent, "
                f"but runs {listed(images)} code, in which its wait is compiled out"
            )
            return message, "decide by the kernel's `ptxVersion` from `cudaFuncGetAttributes`", "the wait"
