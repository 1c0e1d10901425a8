"""Findings about inline PTX: one for each instruction, however many kernels hold it."""

from collections import Counter
from collections.abc import Callable, Iterator

from msgspec import structs

from culint.checks.ptx.rejections import INSTRUCTIONS, Rejection, guard_span, on_lacking_targets, rejections_of
from culint.cuda.configs import DEVICE, FUTURE, OF_TARGET, Configs, targets_in
from culint.cuda.ptx import minimum_isa
from culint.diagnostics.findings import Finding, Label, arch_names, toolkit_names
from culint.diagnostics.guard_advice import arch_guard, first_accepting_toolkit, toolkit_guard
from culint.diagnostics.why import macro_labels
from culint.diagnostics.wording import describe_targets, describe_toolkits, needed_targets
from culint.preprocess.project import Project
from culint.source.spans import Span
from culint.source.unknowns import Unknown

_MOST_APART = 3
_NOT_ITS_LIST = Unknown(
    "no build lists the source, and no target of its project's list can compile it",
    "list it in the build, or give it `archs` in `[[overrides]]`",
)


def lacking_on_targets(project: Project) -> Iterator[Finding]:
    return _by_kernel(list(_lacking_on_targets(project)))


def too_new_for_toolkits(project: Project) -> Iterator[Finding]:
    return _by_kernel(list(_too_new_for_toolkits(project)))


def _lacking_on_targets(project: Project) -> Iterator[tuple[Rejection, Finding]]:
    for rejection, failing in _each_instruction(project, on_lacking_targets):
        use = rejection.use
        if not use.accepted & ~FUTURE:
            continue
        message = f"`{use.name}` needs {needed_targets(use.accepted)}, but is compiled for {describe_targets(failing)}"
        guard = arch_guard(use.accepted, rejection.unit.build.possible)
        yield rejection, _finding(project, rejection, failing, message, guard, rejection.unit.build.listing_of(failing))


def _too_new_for_toolkits(project: Project) -> Iterator[tuple[Rejection, Finding]]:
    for rejection, failing in _each_instruction(project, lambda each: each.failing & ~on_lacking_targets(each)):
        use = rejection.use
        isa = max(filter(None, (minimum_isa(use.form, target) for target in targets_in(failing))), default=None)
        needed = f"CUDA {first_accepting_toolkit(use.accepted, failing)}"
        message = (
            f"on {describe_targets(failing)} `{use.name}` needs {f'PTX ISA {isa} ({needed})' if isa else needed}, "
            f"but is compiled by {describe_toolkits(failing)}"
        )
        guard = toolkit_guard(use.accepted, failing)
        yield rejection, _finding(project, rejection, failing, message, guard, rejection.unit.build.min_cuda_origin)


def _each_instruction(project: Project, part: Callable[[Rejection], Configs]) -> list[tuple[Rejection, Configs]]:
    merged: dict[Span, tuple[Rejection, Configs]] = {}
    for rejection in sorted(
        project.shared(_with_credible_targets),
        key=lambda each: (not each.is_reached, len(each.held.calls), each.held.root.span, each.statement),
    ):
        if failing := part(rejection):
            first, so_far = merged.get(rejection.use.span, (rejection, 0))
            merged[rejection.use.span] = (first, so_far | failing)
    return list(merged.values())


def _with_credible_targets(project: Project) -> list[Rejection]:
    """A source that no build lists takes its project's list, unless no target of that can compile it."""
    rejections, doubted = rejections_of(project), set()
    for each in rejections:
        unit = each.unit
        is_assumed = not (unit.is_header or project.build.of_file(unit.path) or unit.options.archs)
        if is_assumed and unit.build.images and each.is_reached and not unit.build.supported & DEVICE & ~each.failing:
            doubted.add(unit)
            project.leave_undecided(INSTRUCTIONS, each.use.span, _NOT_ITS_LIST)
    return [each for each in rejections if each.unit not in doubted]


def _by_kernel(findings: list[tuple[Rejection, Finding]]) -> Iterator[Finding]:
    """A kernel that is written for other targets throughout needs one guard, or another list."""
    counts = Counter((each.held.root.span, finding.severity) for each, finding in findings if not finding.cause)
    for each, finding in findings:
        is_throughout = not finding.cause and counts[each.held.root.span, finding.severity] > _MOST_APART
        yield structs.replace(finding, cause=each.held.root.span, is_one_edit=True) if is_throughout else finding


def _finding(
    project: Project, rejection: Rejection, failing: Configs, message: str, guard: str, origin: Span | None
) -> Finding:
    related: list[Label] = []
    if found := guard_span(rejection):
        span, arm = found
        related.append(Label(span, f"admits {describe_targets(failing)}"))
        related += macro_labels(project.unit(span.path), arm) if arm is not None else ()
    # One guard macro can let hundreds of instructions through.
    cause = related[-1].span if len(related) > 1 else None
    if getattr(rejection.held.root, "is_kernel", False) or rejection.held.calls:
        related.append(
            Label(rejection.held.root.span, f"`{rejection.held.root.name}` is compiled for {describe_targets(failing)}")
        )
    related += (Label(span, f"calls `{callee.name}`") for span, callee in rejection.held.calls)
    use, statement = rejection.use.span, rejection.statement
    if use.path != statement.path or use.start < statement.start:
        related.append(Label(statement, "expanded here"))
    listings = rejection.unit.build.listings
    is_spelled = not listings or any(failing & OF_TARGET.get(each.target, 0) for each in listings)
    related += (
        [Label(origin, "the build asks for this" if is_spelled else "the targets come from here")] if origin else []
    )
    return Finding(
        message if rejection.is_reached else f"{message} once a kernel calls it".replace("but is", "but would be"),
        Label(use, "rejected here"),
        tuple({label.span: label for label in related}.values()),
        f"guard it with `#if {guard}`",
        arch_names(failing),
        toolkit_names(failing),
        cause=cause,
        severity=None if rejection.is_reached else "warning",
    )
