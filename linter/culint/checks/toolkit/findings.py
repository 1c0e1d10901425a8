"""Uses of what a configuration lacks, put into words: one finding for each guard that a file is missing."""

import re
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING

from msgspec import structs

from culint.checks.toolkit.surroundings import Surroundings
from culint.checks.toolkit.uses import Lack, lacks
from culint.cuda.configs import (
    DEVICE,
    FUTURE,
    HOST,
    NVCC,
    Configs,
    toolkit_range,
    toolkits_in,
    union,
    whole_columns,
    whole_rows,
)
from culint.cuda.truth import possibly
from culint.diagnostics.findings import Finding, Label, arch_names, toolkit_names
from culint.diagnostics.guard_advice import arch_guard, first_accepting_toolkit, lacking_altogether, toolkit_guard
from culint.diagnostics.support import severity_after
from culint.diagnostics.wording import describe_targets, describe_toolkits, needed_targets
from culint.parse.summary import TOP_LEVEL
from culint.source.spans import Span

if TYPE_CHECKING:
    from culint.preprocess.project import Project

MOST_USES_SHOWN = 20

_DRIVER_API = re.compile(r"`(?:cu[A-Z]|CU(?!DART|B_)|PFN_)")


def missing_on_targets(project: "Project") -> Iterator[Finding]:
    """Uses of what the toolkit has, but not for a target."""
    found = (lack._replace(failing=_by_target(lack)) for lack in project.shared(lacks))
    return map(_target_finding, _by_cause(found, _arch_guard_wanted))


def missing_in_toolkits(project: "Project") -> Iterator[Finding]:
    """Uses of what a toolkit does not have yet, or no longer has."""
    found = (lack._replace(failing=part) for lack in project.shared(lacks) for part in _by_toolkit(lack))
    return map(_toolkit_finding, _by_cause(found, _toolkit_guard_wanted))


def _by_target(lack: Lack) -> Configs:
    failing = lack.failing & whole_rows(lack.need.accepted & NVCC)
    return failing if failing & NVCC else 0


def _by_toolkit(lack: Lack) -> tuple[Configs, Configs]:
    """The failing toolkits that are too old, and those that are too new."""
    failing = lack.failing & ~whole_rows(lack.need.accepted & NVCC)
    # Where an arch guard is needed anyway, it may rule out the old toolkits too.
    if _by_target(lack):
        failing &= DEVICE & whole_columns(lack.need.accepted & DEVICE)
    up_to_the_last = toolkit_range(None, toolkits_in(lack.need.accepted)[-1])
    return failing & up_to_the_last, failing & ~up_to_the_last


def _arch_guard_wanted(lack: Lack) -> Hashable:
    """WMMA's names are used together, under the guard of the fragment that needs most."""
    is_wmma = lack.need.namespace.startswith("nvcuda") or "wmma" in lack.need.label.lower()
    return "wmma" if is_wmma else lack.need.accepted


def _toolkit_guard_wanted(lack: Lack) -> Hashable:
    """One guard serves for all that came with a release, but each removed name needs its own replacement.

    NPP's thousands went for one reason: each has a twin that takes a stream's context.
    """
    replacement = "npp" if lack.need.label.startswith("`npp") else lack.need.label
    return first_accepting_toolkit(whole_rows(lack.need.accepted), lack.failing) or replacement


def _by_cause(found: Iterator[Lack], cause_of: Callable[[Lack], Hashable]) -> Iterator[list[Lack]]:
    """Each group starts with the first of its uses that fail most widely."""
    groups: dict[Hashable, dict[Span, Lack]] = {}
    for lack in sorted((lack for lack in found if lack.failing), key=lambda lack: lack.span):
        group = groups.setdefault((lack.unit, lack.need.definition, lack.is_reached, cause_of(lack)), {})
        earlier = group.get(lack.span, lack)
        group[lack.span] = earlier._replace(failing=earlier.failing | lack.failing)
    for group in groups.values():
        first = max(group.values(), key=lambda lack: lack.failing.bit_count())
        yield [first, *(lack for lack in group.values() if lack is not first)]


def _target_finding(group: list[Lack]) -> Finding:
    first, failing = group[0], union(lack.failing for lack in group)
    label, accepted = first.need.label, first.need.accepted
    # The targets that every failing toolkit accepts, with those that only later toolkits know.
    needed = accepted & DEVICE & ~whole_columns(DEVICE & whole_rows(failing) & ~accepted) or accepted
    guard = arch_guard(needed, possibly(first.unit.project.targets.possible(first.unit)))
    if accepted & HOST and not first.is_in_a_body:  # The host pass must still see what is declared here.
        guard = guard.replace("defined(__CUDA_ARCH__) && ", "!defined(__CUDA_ARCH__) || ")
    advice = _same_guard(first) or f"guard it with `#if {guard}`"
    if not failing & DEVICE:
        return _finding(group, f"{label} is not declared in nvcc's host pass, which compiles this use too", advice)
    message = f"{label} {'is defined only for' if first.need.definition else 'needs'} {needed_targets(needed)}"
    if (lifted := first_accepting_toolkit(accepted, failing)) and not failing & HOST:
        message += f" with {describe_toolkits(failing)}"
        advice += f", or raise min-cuda to {lifted}" if not lacking_altogether(accepted, failing) else ""
    return _finding(group, f"{message}, but is compiled for {describe_targets(failing)}", advice)


def _same_guard(lack: Lack) -> str | None:
    """Advice to repeat a definition's `#if`, where that alone is what limits it."""
    if not (directive := lack.need.definition):
        return None
    project = lack.unit.project
    unit = project.unit(directive.path)
    index, arm = next((index, arm) for index, arm in enumerate(unit.summary.arms) if arm.start == directive.start)
    is_whole = possibly(project.presence.condition(unit, index).true) & NVCC == lack.need.accepted & NVCC
    return f"guard it as its definition is, with `#if {' '.join(arm.expression.split())}`" if is_whole else None


def _toolkit_finding(group: list[Lack]) -> Finding:
    first, failing = group[0], union(lack.failing for lack in group)
    label, accepted = first.need.label, whole_rows(first.need.accepted)
    compiled = f"but is compiled with {describe_toolkits(failing)}"
    guard = toolkit_guard(accepted, failing)
    if _DRIVER_API.match(label):  # Its users include cuda.h, but may not include the runtime's header.
        guard = guard.replace("CUDART_VERSION", "CUDA_VERSION")
    if since := first_accepting_toolkit(accepted, failing):
        message = f"{label} {'is defined only from' if first.need.definition else 'needs'} CUDA {since}, {compiled}"
        advice = _same_guard(first) or f"guard it with `#if {guard}`"
        return _finding(group, message, f"{advice}, or raise min-cuda to {since}")
    last = toolkits_in(accepted & ~FUTURE)[-1]
    advice = f"replace it, guard it with `#if {guard}`, or set max-cuda to {last}"
    severity = severity_after(first.unit.project, first.unit.path, last)
    outcome = "so this does not compile with later toolkits" if severity and first.is_reached else compiled
    finding = _finding(group, f"{label} was removed after CUDA {last}, {outcome}", advice)
    return structs.replace(finding, severity=finding.severity or severity)


def _finding(group: list[Lack], message: str, advice: str) -> Finding:
    first, *others = group
    failing = union(lack.failing for lack in group)
    unit = first.unit
    related = [Label(first.spelled, "through this macro")] if first.spelled else []
    if first.inside:
        related.append(Label(first.inside, "used here, in the template"))
    if first.site:
        related.append(Label(first.site, "instantiated from here"))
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
    is_sure = first.is_reached and (
        failing & ~HOST or not unit.project.lasting(Surroundings).may_skip_host_pass(unit) or not _by_target(first)
    )
    if not first.is_reached:
        message = message.replace("but is compiled", "but would be compiled") + " wherever it is instantiated"
    return Finding(
        message,
        Label(first.span, "instantiated here" if first.inside else "used here"),
        tuple(related),
        advice,
        arch_names(failing),
        toolkit_names(failing),
        severity=None if is_sure else "warning",
    )
