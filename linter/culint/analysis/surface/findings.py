"""Uses of what a configuration lacks, put into words: one finding for each guard that a file is missing."""

from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING

from culint.analysis.findings import Finding, Label, arch_names, toolkit_names
from culint.analysis.guard_advice import (
    arch_guard,
    first_accepting_toolkit,
    lacking_altogether,
    needed_targets,
    toolkit_guard,
)
from culint.analysis.surface.uses import Lack, lacks
from culint.analysis.truth import possibly
from culint.cuda.configs import DEVICE, FUTURE, HOST, NVCC, Configs, toolkits_in, union, whole_columns, whole_rows
from culint.cuda.wording import describe_targets, describe_toolkits
from culint.parse.summary import TOP_LEVEL

if TYPE_CHECKING:
    from culint.analysis.project import Project

MOST_USES_SHOWN = 20


def missing_on_targets(project: "Project") -> Iterator[Finding]:
    """Uses of what the toolkit has, but not for a target."""
    found = (lack._replace(failing=_by_target(lack)) for lack in project.shared(lacks))
    for group in _by_cause(found, lambda lack: lack.need.definition):
        yield _target_finding(group)


def missing_in_toolkits(project: "Project") -> Iterator[Finding]:
    """Uses of what a toolkit does not have yet, or no longer has."""
    found = (lack._replace(failing=_by_toolkit(lack)) for lack in project.shared(lacks))
    # One guard serves for all that came with a release, but each removed name needs its own replacement.
    for group in _by_cause(found, lambda lack: lack.need.definition or _is_too_old(lack) or lack.need.label):
        yield _toolkit_finding(group)


def _by_target(lack: Lack) -> Configs:
    failing = lack.failing & whole_rows(lack.need.accepted & NVCC)
    return failing if failing & NVCC else 0


def _by_toolkit(lack: Lack) -> Configs:
    failing = lack.failing & ~whole_rows(lack.need.accepted & NVCC)
    # Where an arch guard is needed anyway, it may rule out the old toolkits too.
    return failing & DEVICE & whole_columns(lack.need.accepted & DEVICE) if _by_target(lack) else failing


def _is_too_old(lack: Lack) -> bool:
    return toolkits_in(lack.failing)[0] < toolkits_in(lack.need.accepted)[0]


def _by_cause(found: Iterator[Lack], kind_of: Callable[[Lack], Hashable]) -> Iterator[list[Lack]]:
    groups: dict[Hashable, dict[Hashable, Lack]] = {}
    for lack in sorted((lack for lack in found if lack.failing), key=lambda lack: lack.span):
        group = groups.setdefault((lack.unit, lack.need.accepted, kind_of(lack)), {})
        earlier = group.get(lack.span, lack)
        group[lack.span] = earlier._replace(failing=earlier.failing | lack.failing)
    return (list(group.values()) for group in groups.values())


def _target_finding(group: list[Lack]) -> Finding:
    first, failing = group[0], union(lack.failing for lack in group)
    label, accepted = first.need.label, first.need.accepted
    in_those_toolkits = accepted & whole_rows(failing)
    # What older toolkits accept, with the targets that only newer ones know.
    needed = accepted & DEVICE & ~whole_columns(DEVICE & whole_rows(failing) & ~in_those_toolkits)
    if not failing & DEVICE:
        message = f"{label} is not declared in nvcc's host pass, which compiles this use too"
    else:
        verb = "is defined only for" if first.need.definition else "needs"
        message = f"{label} {verb} {needed_targets(needed or accepted)}"
        if lacking_altogether(accepted, failing & DEVICE) != failing & DEVICE:
            message += f" with {describe_toolkits(failing)}"
        message += f", but is compiled for {describe_targets(failing)}"
    guard = arch_guard(needed or accepted, possibly(first.unit.project.targets.possible(first.unit)))
    if (accepted & HOST and first.need.checked == "parsed") or (accepted & HOST and not _is_in_a_body(first)):
        guard = guard.replace("defined(__CUDA_ARCH__) && ", "!defined(__CUDA_ARCH__) || ")
    advice = "give it the guard of the definition:" if first.need.definition else "guard it with"
    return _finding(group, message, f"{advice} `#if {guard}`", failing)


def _is_in_a_body(lack: Lack) -> bool:
    function = lack.unit.outline.function_at(lack.span.start)
    return function is not None and lack.span.start > function.body_start


def _toolkit_finding(group: list[Lack]) -> Finding:
    first, failing = group[0], union(lack.failing for lack in group)
    label, accepted = first.need.label, first.need.accepted
    since = first_accepting_toolkit(whole_rows(accepted), failing)
    compiled = f"but is compiled with {describe_toolkits(failing)}"
    guard = f"`#if {toolkit_guard(whole_rows(accepted), failing)}`"
    if since:
        verb = "is defined only from" if first.need.definition else "needs"
        message, advice = (
            f"{label} {verb} CUDA {since}, {compiled}",
            f"guard it with {guard}, or raise min-cuda to {since}",
        )
    else:
        last = toolkits_in(accepted & ~FUTURE)[-1]
        message = f"{label} was removed after CUDA {last}, {compiled}"
        advice = f"replace it, guard it with {guard}, or set max-cuda to {last}"
    return _finding(group, message, advice, failing)


def _finding(group: list[Lack], message: str, advice: str, failing: Configs) -> Finding:
    first, *others = group
    unit = first.unit
    related = [Label(first.spelled, "through this macro")] if first.spelled else []
    if first.need.definition:
        related.append(Label(first.need.definition, "defined under this guard"))
    arms = (arm for arm in unit.arms_around(unit.arm_at(first.span.start)) if arm != TOP_LEVEL)
    presence = unit.project.presence
    guard = next((arm for arm in arms if possibly(presence.of_arm(unit, arm)) & NVCC != NVCC), None)
    if guard is not None:
        related.append(Label(unit.directive_span(guard), "lets it through"))
    for other in others[:MOST_USES_SHOWN]:
        related.append(
            Label(other.span, "also here" if other.need.label == first.need.label else f"also {other.need.label}")
        )
    if len(others) > MOST_USES_SHOWN:
        message += f" ({len(group)} uses in this file)"
    return Finding(
        message,
        Label(first.span, "used here"),
        tuple(related),
        advice,
        arch_names(failing),
        toolkit_names(failing),
    )
