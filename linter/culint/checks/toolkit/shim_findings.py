"""Shims that collide, put into words, each with the exact guard under which the toolkit lacks it."""

from collections.abc import Hashable, Iterator

from culint.checks.toolkit.guarded_names import guard_of
from culint.checks.toolkit.shims import Clash, Collision, collisions
from culint.checks.toolkit.surroundings import Surroundings
from culint.cuda.configs import DEVICE, FUTURE, HOST, NVCC, OF_TOOLKIT, Configs, targets_in, union
from culint.cuda.toolkits import TOOLKITS, Version
from culint.cuda.truth import possibly
from culint.diagnostics.findings import Edit, Finding, Fix, Label, arch_names, toolkit_names
from culint.diagnostics.wording import describe_targets, describe_toolkits
from culint.parse.summary import TOP_LEVEL
from culint.preprocess.project import Project
from culint.symbols.index import index_of

_EVERY_PASS = 0


def colliding_shims(project: Project) -> Iterator[Finding]:
    """One finding for the shims under one guard that the same guard would mend."""
    groups: dict[Hashable, list[Collision]] = {}
    for each in sorted(collisions(project), key=lambda each: each.shim.span):
        is_harmless = each.clash is Clash.AMBIGUITY and not each.call
        groups.setdefault((each.shim.unit, guard_of(each.shim), exact_guard(each), is_harmless), []).append(each)
    return map(_finding, groups.values())


def exact_guard(collision: Collision) -> str:
    """The condition under which the toolkit lacks it, among the toolkits that the file may be compiled with."""
    rows = collision.shim.unit.build.toolkits & collision.meaningful
    if not rows & NVCC & ~collision.declared:
        return ""
    runs: list[tuple[int | None, Version]] = []
    for toolkit in (each for each in TOOLKITS if rows & OF_TOOLKIT[each]):
        bound = _first_target(collision.declared, toolkit)
        # A release that has dropped the targets below a bound needs no test of its own.
        is_same = (
            runs
            and bound == _EVERY_PASS
            and (runs[-1][0] or 1000) <= targets_in(OF_TOOLKIT[toolkit] & DEVICE)[0].number
        )
        if not is_same and not (runs and runs[-1][0] == bound):
            runs.append((bound, toolkit))
    clauses = []
    for index, (bound, _) in enumerate(runs):
        if bound == _EVERY_PASS:
            continue
        # What one release has, later ones mostly keep, so an earlier clause needs no lower bound.
        later = runs[index + 1][1] if index + 1 < len(runs) else None
        is_removed = any(_is_wider(bound, earlier) for earlier, _ in runs[:index])
        tests = [f"CUDART_VERSION >= {_number(runs[index][1])}"] * is_removed
        tests += [f"CUDART_VERSION < {_number(later)}"] if later else []
        tests += ["defined(__CUDA_ARCH__)", f"__CUDA_ARCH__ < {bound * 10}"] if bound else []
        clauses.append(" && ".join(tests))
    return " || ".join(f"({each})" if len(clauses) > 1 and "&&" in each else each for each in clauses)


def _first_target(declared: Configs, toolkit: Version) -> int | None:
    """The number of the first target that has it, or None if the toolkit lacks it altogether."""
    row = OF_TOOLKIT[toolkit] & NVCC & ~FUTURE
    if not row & ~declared:
        return _EVERY_PASS
    having = targets_in(row & DEVICE & declared)
    return having[0].number if having else None


def _is_wider(bound: int | None, other: int | None) -> bool:
    return other is not None and (bound is None or bound > other)


def _number(toolkit: Version) -> int:
    return toolkit.major * 1000 + toolkit.minor * 10


def _finding(group: list[Collision]) -> Finding:
    first, *others = group
    failing, unit, guard = union(each.failing for each in group), first.shim.unit, exact_guard(first)
    passes = [describe_targets(failing)] * bool(failing & DEVICE) + ["nvcc's host pass"] * bool(failing & HOST)
    where = f"{' and '.join(passes)} with {describe_toolkits(failing)}"
    if first.clash is Clash.REDEFINITION:
        message = f"{first.label} redefines the toolkit's own for {where}"
    elif first.clash is Clash.RESULT:
        message = f"{first.label} differs only in its return type from the toolkit's own for {where}"
    else:
        message = f"{first.label} {'is' if first.call else 'would be'} ambiguous with the toolkit's own for {where}"
    related = [Label(first.call, "this finds both")] if first.call else []
    if (arm := guard_of(first.shim)) is not None:
        related.append(Label(unit.directive_span(arm), "lets it through"))
    related += (Label(each.shim.span, f"also {each.label}") for each in others if each.shim.span != first.shim.span)
    is_sure = failing & DEVICE or not unit.project.lasting(Surroundings).may_skip_host_pass(unit)
    return Finding(
        message,
        Label(first.shim.span, "defined here"),
        tuple(related),
        f"define it only under `#if {guard}`" if guard else "remove it: every supported toolkit has it on every target",
        arch_names(failing),
        toolkit_names(failing),
        _fix(group, arm, guard) if arm is not None and guard else None,
        severity=None if is_sure and (first.call or first.clash is not Clash.AMBIGUITY) else "warning",
    )


def _fix(group: list[Collision], index: int, guard: str) -> Fix | None:
    """A plain `#if` that holds these shims and nothing else can take the guard."""
    unit = group[0].shim.unit
    arm, shims = unit.summary.arms[index], {each.shim.item for each in group}
    items = (each for each in index_of(unit.project).region(unit).items if arm.body_start <= each.start < arm.body_end)
    has_directives = index in (
        *(each.arm for each in unit.summary.defines),
        *(each.arm for each in unit.summary.includes),
    )
    reads = unit.project.presence.condition(unit, index)
    if arm.keyword != "if" or arm.following != TOP_LEVEL or has_directives or not shims.issuperset(items):
        return None
    if possibly(reads.true & reads.false):  # It also tests something else, which must not be lost.
        return None
    start = arm.condition_start + len(arm.condition) - len(arm.condition.lstrip())
    condition = unit.span(start, arm.condition_start + len(arm.condition.rstrip()))
    return Fix(f"Change the guard to `{guard}`", (Edit(condition, guard.encode()),))
