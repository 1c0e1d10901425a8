"""`#error` directives that a supported target or toolkit runs into."""

from collections.abc import Iterator
from itertools import islice

from msgspec import structs

from culint.checks.conditions.provision import Provision
from culint.checks.conditions.terms import arms_passed
from culint.cuda.configs import DEVICE, HOST, NVCC, OF_TARGET, PLAIN_CXX, Configs, targets_in, union, whole_columns
from culint.cuda.truth import Layered, by_default, possibly
from culint.diagnostics.findings import Finding, Label, arch_names, toolkit_names
from culint.diagnostics.unknown_macros import unknown_condition
from culint.diagnostics.wording import describe_targets, describe_toolkits
from culint.parse.summary import ErrorDirective
from culint.preprocess.macros import Bodiless
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.spans import Span
from culint.source.unknowns import Kind, Unknown

_ERROR_DIRECTIVES = Kind("#error directives", ("reachable-error",))
_MANY_SOURCES = 10


def reached_errors(unit: Unit) -> Iterator[Finding]:
    project = unit.project
    first_failing: dict[Configs, Span] = {}
    for error, live in _conditional_errors(unit):
        supported, span = project.targets.supported(unit), unit.span(error.start, error.end)
        reached = by_default(live & supported)
        failing = reached & ~_merely_assumed(unit, by_default(live))
        if possibly(live & supported) and not reached:
            project.leave_undecided(_ERROR_DIRECTIVES, span, unknown_condition(unit, error.start))
            continue
        if failing and (excuse := _excuse(unit, error, by_default(live))):
            project.leave_undecided(_ERROR_DIRECTIVES, span, excuse)
            continue
        project.decide(_ERROR_DIRECTIVES, span)
        if failing:
            finding = _finding(unit, error, failing, by_default(supported))
            yield structs.replace(finding, cause=first_failing.setdefault(failing, span))


def _excuse(unit: Unit, error: ErrorDirective, live: Configs) -> Unknown | None:
    if _may_be_switched_off(unit, error):
        return unknown_condition(unit, error.start)
    if _states_its_own_targets(unit, error, live):
        return Unknown(
            "many sources refuse the project's targets, so something out of sight seems to pick targets for each file",
            "give this file's `archs` under `[[overrides]]`",
        )
    return None


def _conditional_errors(unit: Unit) -> Iterator[tuple[ErrorDirective, Layered]]:
    for error in unit.summary.errors:
        if _depends_on_the_build(possibly(live := unit.project.presence.of_arm(unit, error.arm))):
            yield error, live


def _states_its_own_targets(unit: Unit, error: ErrorDirective, live: Configs) -> bool:
    """Whether it is a file's way of saying what it is built for. An `#else` that a newer target falls into is not."""
    project = unit.project
    refused = targets_in(live & by_default(project.targets.supported(unit)) & DEVICE)
    if live & HOST == HOST or not refused or _is_listed(unit):
        return False
    accepted = targets_in(DEVICE & ~live)
    is_gap = unit.summary.arms[error.arm].keyword == "else" and len(accepted) > 1 and accepted[0] < refused[-1]
    return not is_gap and project.shared(_builds_files_one_by_one)


def _is_listed(unit: Unit) -> bool:
    project = unit.project
    return any(project.build.of_file(other.path) for other in project.units_in(project.includes.ancestors(unit)))


def _builds_files_one_by_one(project: Project) -> bool:
    """If many sources refuse the project's targets, something out of sight, such as a JIT, picks targets per file."""
    sources = (unit for unit in project.units if unit.summary.errors and not unit.is_header and not _is_listed(unit))
    refusing = (
        unit
        for unit in sources
        if any(
            not live & HOST and by_default(live & project.targets.supported(unit))
            for _, live in _conditional_errors(unit)
        )
    )
    return len(list(islice(refusing, _MANY_SOURCES))) == _MANY_SOURCES


def _depends_on_the_build(live: Configs) -> bool:
    """Not if it is about some other switch, or only tells the host from the device or nvcc from other compilers."""
    return live & NVCC not in (0, NVCC, HOST, DEVICE)


def _merely_assumed(unit: Unit, live: Configs) -> Configs:
    """A plain compiler's pass over CUDA code and, with no toolkit stated, the passes that some toolkit gets through."""
    build = unit.build
    excused = PLAIN_CXX if build.is_cuda or (live & PLAIN_CXX) == PLAIN_CXX else 0
    if build.min_cuda or build.max_cuda:
        return excused
    columns = (HOST, PLAIN_CXX, *(column & DEVICE for column in OF_TARGET.values()))
    return excused | union(column for column in columns if column & ~live)


def _may_be_switched_off(unit: Unit, error: ErrorDirective) -> bool:
    """By a macro that a build file may set, or because the test lacks its header and another rule reports that."""
    project = unit.project
    for index, _ in arms_passed(unit, error.arm):
        reads = project.presence.evaluate_arm(unit, index).reads
        if any(name in project.build.macro_names and Bodiless.UNKNOWN in state for name, state in reads.items()):
            return True
        if "CUDA_VERSION" in reads and project.shared(Provision).source_lacking(unit, error.start, "CUDA_VERSION"):
            return True
    return False


def _finding(unit: Unit, error: ErrorDirective, failing: Configs, supported: Configs) -> Finding:
    presence = unit.project.presence
    passes = whole_columns(failing) | union(column for column in (HOST, PLAIN_CXX) if failing & column)
    is_by_toolkit = bool(supported & passes & ~failing)
    is_everywhere = not supported & NVCC & ~passes
    named = [describe_targets(failing)] if failing & DEVICE else []
    named += ["the host pass"] if failing & HOST else []
    where = " ".join(
        (
            *([f"for {' and '.join(named)}"] if named and not is_everywhere else []),
            *([f"with {describe_toolkits(failing)}"] if is_by_toolkit or is_everywhere else []),
        )
    )
    causes = [
        Label(unit.directive_span(index), "holds there" if is_taken else "does not hold there")
        for index, is_taken in arms_passed(unit, error.arm)
        if presence.condition(unit, index).true & NVCC and presence.condition(unit, index).false & NVCC
    ]
    if failing & HOST and not is_everywhere and not is_by_toolkit:
        advice = "`__CUDA_ARCH__` counts as 0 in the host pass: test `defined(__CUDA_ARCH__)` first"
    else:
        advice = "handle that configuration here, or do not build this file for it"
    return Finding(
        f"this #error stops the build {where}",
        Label(unit.span(error.start, error.start + len(unit.source.text[error.start : error.end].rstrip())), ""),
        tuple(causes),
        help=advice,
        archs=arch_names(failing),
        toolkits=toolkit_names(failing),
    )
