"""Where a line, a condition, an instruction or a launch holds, in words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from culint.cuda.configs import FUTURE, NVCC, OF_TARGET, PLAIN_CXX, Configs, union
from culint.cuda.toolkits import Target
from culint.cuda.truth import TRUE, Truth, possibly
from culint.diagnostics.wording import describe_toolkits, in_words, listed, one_by_one
from culint.parse.summary import TOP_LEVEL
from culint.preprocess.loading import loading_of
from culint.preprocess.macros import Bodiless, State
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit

if TYPE_CHECKING:
    from culint.checks.launches.survey import Launch


class BranchNote(NamedTuple):
    """Where a branch is compiled, to show at the end of the `#else` that opens it or the `#endif` that closes it."""

    offset: int
    text: str


def describe_line(project: Project, path: str, offset: int) -> str:
    """One statement to a line. The line of a directive stands for its branch, and `#endif` for the one it closes."""
    return "\n".join(_describe(project.unit(path), offset)[0])


def describe_line_on(unit: Unit, offset: int, gpu: Target) -> str:
    """Whether the code that a GPU loads holds a line."""
    loading, live = loading_of(unit.build), unit.project.presence.at(unit, offset) & unit.project.targets.possible(unit)
    passes = loading.passes_of(OF_TARGET[gpu])
    if not unit.build.is_cuda or not passes:
        return f"{gpu.capability} loads no code of this file"
    code = f"the {loading.image_of[gpu]} image that it loads" if loading.is_known else "code that is built for it"
    return f"on {gpu.capability} this line is {'' if live & passes else 'not '}in {code}"


def describe_point_of_interest(project: Project, path: str, offset: int) -> list[str]:
    """The statements of `describe_line` for a condition, a PTX instruction or a launch, and a kernel's explanation."""
    from culint.answers.explain import hover_statements

    statements, is_of_interest, launches = _describe(project.unit(path), offset)
    return [*statements * is_of_interest, *hover_statements(project.unit(path), offset, launches)]


def branch_notes(project: Project, path: str) -> Iterator[BranchNote]:
    """For the chains that depend on the target or the toolkit."""
    unit = project.unit(path)
    among = _passes_of(unit) & ~FUTURE
    for index, arm in enumerate(unit.summary.arms):
        if arm.following != TOP_LEVEL:
            continue
        own = _taken(unit, index)
        if any(0 != configs & among != among for configs in (possibly(own.true), own.certain)):
            where = _where(unit, index) or "never compiled"
            if arm.keyword == "else":
                yield BranchNote(arm.body_start, where)
            yield BranchNote(arm.chain_end, f"end of: {where}")


def _describe(unit: Unit, offset: int) -> tuple[list[str], bool, list["Launch"]]:
    # Deferred, as hints need none of them.
    from culint.checks.conditions.describing import describe_conditions
    from culint.checks.launches.describing import describe_launches, launches_at
    from culint.checks.ptx.describing import describe_instructions

    text = unit.source.text
    start = text.rfind("\n", 0, offset) + 1
    end = found if (found := text.find("\n", offset)) >= 0 else len(text)
    if (arm := _arm_of_directive(unit, start, end)) is not None:
        return list(_compiled(unit, arm, "this branch")), True, []
    arm = unit.arm_at(start)
    live = unit.project.presence.of_arm(unit, arm)
    launches = launches_at(unit, start, end)
    special = [
        *describe_conditions(unit, start, end, _passes_of(unit)),
        *describe_instructions(unit, start, end, live),
        *describe_launches(launches),
    ]
    return [*special, *_compiled(unit, arm, "this line")], bool(special), launches


def _arm_of_directive(unit: Unit, start: int, end: int) -> int | None:
    for index, arm in enumerate(unit.summary.arms):
        is_its_endif = arm.following == TOP_LEVEL and arm.body_end <= end and start <= arm.chain_end
        if is_its_endif or (arm.start <= end and start <= arm.body_start):
            return index
    return None


def _compiled(unit: Unit, arm: int, subject: str) -> Iterator[str]:
    where = _where(unit, arm)
    if not where:
        yield f"{subject} is never compiled"
        return
    yield f"{subject} is compiled for {where}"
    project, build = unit.project, unit.build
    if build.images is None and build.is_cuda:
        yield "this file's targets are not known; set `archs` to see which of them compile it"
        return
    possible = union(each.possible for each in project.targets.of(unit) if each.images is not None or not each.is_cuda)
    live = possibly(project.presence.of_arm(unit, arm) & project.targets.possible(unit)) & possible & ~FUTURE
    if not live and possibly(project.presence.of_arm(unit, arm)) & possible:
        yield "in this build: nowhere, because of the conditions around this file's `#include`"
    elif not live:
        toolkits = f" with {describe_toolkits(possible)}" if build.min_cuda else ""
        yield f"in this build: nowhere, as the file is built for {one_by_one(possible, possible)}{toolkits}"
    else:
        is_sure = not live & ~_reached(unit, arm).certain
        yield f"in this build{'' if is_sure else ', at most'}: {one_by_one(live, possible)}"


def _where(unit: Unit, arm: int) -> str:
    """Whatever the file's targets are. Empty if nowhere."""
    among, oldest = _passes_of(unit) & ~FUTURE, unit.build.min_cuda
    truth = _reached(unit, arm)
    sure = in_words(truth.certain, among, oldest)
    doubtful = in_words(possibly(truth.true) & ~truth.certain, among, oldest)
    if not doubtful:
        return sure
    unknowns = listed([f"`{name}`" for name in _unknown_macros(unit, arm)]) or "what culint cannot evaluate"
    return f"{sure}; depending on {unknowns}, also {doubtful}" if sure else f"{doubtful}, depending on {unknowns}"


def _passes_of(unit: Unit) -> Configs:
    return union(NVCC if build.is_cuda else PLAIN_CXX for build in unit.project.targets.of(unit))


def _taken(unit: Unit, arm: int) -> Truth:
    """Whether its chain chooses an arm, whatever surrounds the chain."""
    truth = TRUE
    for index in unit.chain_up_to(arm):
        condition = unit.project.presence.condition(unit, index)
        truth = truth.both(condition if index == arm else condition.negated())
    return truth


def _reached(unit: Unit, arm: int) -> Truth:
    truth = TRUE
    for index in unit.arms_around(arm):
        truth = truth.both(_taken(unit, index))
    return truth


def _unknown_macros(unit: Unit, arm: int) -> list[str]:
    presence = unit.project.presence
    names: list[str] = []
    for index in sorted(each for around in unit.arms_around(arm) for each in unit.chain_up_to(around)):
        truth = presence.condition(unit, index)
        if possibly(truth.true & truth.false):
            names += (name for name, state in presence.evaluate_arm(unit, index).reads.items() if _is_open(state))
    return list(dict.fromkeys(names))


def _is_open(state: State) -> bool:
    """Whether a macro is unseen, or has two meanings in one configuration."""
    sets = [possibly(where) for where in state.values()]
    return Bodiless.UNKNOWN in state or sum(each.bit_count() for each in sets) > union(sets).bit_count()
