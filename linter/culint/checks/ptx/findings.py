"""Findings about inline PTX: one for each instruction, however many kernels hold it."""

from collections.abc import Callable, Iterator

from culint.checks.ptx.rejections import Rejection, guard_span, on_lacking_targets, rejections_of
from culint.cuda.configs import FUTURE, Configs, targets_in
from culint.cuda.ptx import minimum_isa
from culint.diagnostics.findings import Finding, Label, arch_names, toolkit_names
from culint.diagnostics.guard_advice import arch_guard, first_accepting_toolkit, toolkit_guard
from culint.diagnostics.why import macro_labels
from culint.diagnostics.wording import describe_targets, describe_toolkits, needed_targets
from culint.preprocess.project import Project
from culint.source.spans import Span


def lacking_on_targets(project: Project) -> Iterator[Finding]:
    for rejection, failing in _each_instruction(project, on_lacking_targets):
        use = rejection.use
        if not use.accepted & ~FUTURE:
            continue
        message = f"`{use.name}` needs {needed_targets(use.accepted)}, but is compiled for {describe_targets(failing)}"
        guard = arch_guard(use.accepted, rejection.unit.build.possible)
        yield _finding(project, rejection, failing, message, guard, rejection.unit.build.listing_of(failing))


def too_new_for_toolkits(project: Project) -> Iterator[Finding]:
    for rejection, failing in _each_instruction(project, lambda each: each.failing & ~on_lacking_targets(each)):
        use = rejection.use
        isa = max(filter(None, (minimum_isa(use.form, target) for target in targets_in(failing))), default=None)
        needed = f"CUDA {first_accepting_toolkit(use.accepted, failing)}"
        message = (
            f"on {describe_targets(failing)} `{use.name}` needs {f'PTX ISA {isa} ({needed})' if isa else needed}, "
            f"but is compiled by {describe_toolkits(failing)}"
        )
        guard = toolkit_guard(use.accepted, failing)
        yield _finding(project, rejection, failing, message, guard, rejection.unit.build.min_cuda_origin)


def _each_instruction(project: Project, part: Callable[[Rejection], Configs]) -> list[tuple[Rejection, Configs]]:
    merged: dict[Span, tuple[Rejection, Configs]] = {}
    for rejection in sorted(
        rejections_of(project),
        key=lambda each: (not each.is_reached, len(each.held.calls), each.held.root.span, each.statement),
    ):
        if failing := part(rejection):
            first, so_far = merged.get(rejection.use.span, (rejection, 0))
            merged[rejection.use.span] = (first, so_far | failing)
    return list(merged.values())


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
    related += [Label(origin, "the build asks for this")] if origin else []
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
