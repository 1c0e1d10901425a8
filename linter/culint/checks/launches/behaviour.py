"""Whether a kernel works, does nothing or traps, on each target."""

from typing import NamedTuple

from culint.checks.launches.work import HOLE, TRAP, effects_of, past_a_limit
from culint.cuda.configs import DEVICE, Configs, union, varies_by_target
from culint.cuda.truth import by_default, freely, possibly
from culint.interpret.events import Decision, Event, Summary, decisions_around
from culint.source.unknowns import Unknown
from culint.symbols.symbol import Symbol


class Behaviour(NamedTuple):
    """Disjoint sets of device passes. In the rest, the kernel works."""

    empty: Configs = 0
    traps: Configs = 0
    absent: Configs = 0
    unknown: Configs = 0
    decisions: tuple[Decision, ...] = ()
    trap_events: tuple[Event, ...] = ()
    obstacle: Unknown | None = None
    tag: str = ""  # the tag or schedule of CUTLASS that it is built from
    tag_fails: Configs = 0
    # The passes among `empty` in which it stores a result, but without a step that the result needs.
    incomplete: Configs = 0
    omitted: str = ""
    lacks_arguments: bool = False  # whether a caller further out may still say which instance it is

    @property
    def fails(self) -> Configs:
        return self.empty | self.traps | self.absent

    @property
    def is_guarded(self) -> bool:
        return bool(self.fails | self.unknown)


def behaviour_of(summaries: list[tuple[Symbol, Summary | str]], is_generic: bool = False) -> Behaviour:
    """One kernel's bodies for different targets. One that does the same on all, even nothing, is not guarded."""
    found = _by_what_was_run(summaries, is_generic)
    for in_doubt, unknown in (past_a_limit(each) for _, each in summaries if not isinstance(each, str)):
        if new := in_doubt & DEVICE & ~found.fails & ~found.unknown:
            found = found._replace(unknown=found.unknown | new, obstacle=found.obstacle if found.unknown else unknown)
    return found


def _by_what_was_run(summaries: list[tuple[Symbol, Summary | str]], is_generic: bool) -> Behaviour:
    worked = present = holes = 0
    traps, omissions = list[Event](), list[Event]()
    decisions: list[Decision] = []
    obstacle = None
    for definition, summary in summaries:
        if isinstance(summary, str):
            return Behaviour(unknown=DEVICE, obstacle=Unknown(summary, span=definition.span))
        where = possibly(definition.presence) & DEVICE
        present |= where
        holes |= possibly(summary.marks.get(HOLE, 0)) | (where if len(summaries) > 1 else 0)
        worked |= effects_of(summary) & definition.presence
        traps += (each for each in summary.events if each.what is TRAP)
        omissions += (each for each in summary.events if each.what is not TRAP)
        is_one_of_several = len(summaries) > 1 and varies_by_target(where, DEVICE)
        around = decisions_around(definition, where, DEVICE)
        decisions += around or [Decision(definition.span, where, DEVICE & ~where)] * is_one_of_several
        decisions += summary.decisions
        is_generic |= summary.is_generic
        obstacle = obstacle or Unknown(
            "what it does depends on a template's argument that is not known", span=definition.span
        )
    idle = present & ~possibly(worked)
    chosen = [trap for trap in traps if trap.by_configuration]
    trapping = union(by_default(trap.reach) for trap in chosen) | idle & union(possibly(trap.reach) for trap in traps)
    trapping &= present
    holes |= present if varies_by_target(freely(worked), present) else 0
    unsure_holes = holes & ~freely(worked) if is_generic else 0
    if not decisions or not present & ~idle & ~trapping:
        may_vary = is_generic and (chosen or unsure_holes) and present & ~trapping
        return Behaviour(unknown=DEVICE, obstacle=obstacle) if may_vary else Behaviour()
    incomplete = union(by_default(each.reach) for each in omissions) & present & ~idle & ~trapping
    rest = present & ~idle & ~trapping & ~incomplete
    # A build switch that is off, such as one that leaves a family of kernels out, is in no doubt.
    doubts = [(each, possibly(each.reach) & ~freely(each.reach) & rest) for each in (*chosen, *omissions)]
    unknown = union(where for _, where in doubts) | unsure_holes & rest
    if unknown and not is_generic:
        first = next(each for each, where in doubts if where)
        fault = "traps" if first.what is TRAP else f"lacks {first.what}"
        obstacle = Unknown(f"whether it {fault} depends on data or on a macro that is not known", span=first.span)
    absent = DEVICE & ~present if varies_by_target(present, DEVICE) else 0
    omitted = next((str(each.what) for each in omissions if by_default(each.reach) & incomplete), "")
    sets = (idle & ~trapping | incomplete, trapping, absent, unknown)
    return Behaviour(
        *sets, tuple(dict.fromkeys(decisions)), tuple(chosen), obstacle, incomplete=incomplete, omitted=omitted
    )
