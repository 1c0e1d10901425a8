"""Running the sides of a branch, and putting their states together again."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple, TypeAlias

from msgspec import structs

from culint.cuda.configs import union, varies_by_target
from culint.cuda.truth import ALWAYS, Layered, freely, possibly, surely
from culint.interpret.events import Event
from culint.interpret.frame import Frame
from culint.interpret.objects import Deferred, one_result, resolved
from culint.interpret.state import Obstacle, State, blame, doubted, joined
from culint.preprocess.values import (
    Value,
)

Action: TypeAlias = Callable[[], object]
Side: TypeAlias = tuple[State, Action]


def each_of(frame: Frame, actions: Iterable[tuple[Layered, Callable[[], Value]]]) -> Value:
    """Run each action where it applies."""
    entry, results = frame.state, list[tuple[Value, Layered]]()

    def run(where: Layered, action: Callable[[], Value]) -> None:
        results.append((action(), frame.state.path & where))

    sides = [(entry.within(where), partial(run, where, action)) for where, action in actions]
    alternatives(frame, entry, sides)
    return one_result([part for part in results if part[1]])


def alternatives(
    frame: Frame, entry: State, sides: Sequence[Side], is_chosen: bool = False, doubts_partial_exits: bool = False
) -> Layered:
    """Run each action from its state, then join them. `is_chosen` if the configuration decides between them.

    Gives where the path would go on after any side, if it is not known which is taken.
    """
    outer = frame.exited, frame.jumped, frame.is_controlled
    frame.exited = frame.jumped = 0
    frame.is_controlled |= is_chosen
    sides = [side for side in sides if side[0].path]
    taken = union(start.path for start, _ in sides)
    is_unknown_which = len(sides) > 1 and freely(entry.path) & possibly(taken) & ~freely(taken)
    heard: list[tuple[State, State, bool]] = []

    def run(start: State, action: Action) -> State:
        first, activity = structs.replace(start), frame.activity
        frame.state = start
        action()
        heard.append((first, frame.state, frame.activity != activity))
        return frame.state

    going_on = 0
    if is_unknown_which:
        was_guessing, frame.is_guessing = frame.is_guessing, True
        going_on = _either_way(frame, entry, sides, run, doubts_partial_exits)
        frame.is_guessing = was_guessing
    else:
        rejoin(frame, entry, [run(*side) for side in sides], doubts_partial_exits)
    frame.exited |= outer[0]
    frame.jumped |= outer[1]
    frame.is_controlled = outer[2]
    if is_chosen:
        frame.listener.branched(frame, heard)
    return going_on


def rejoin(frame: Frame, entry: State, ends: list[State], doubts_partial_exits: bool = False) -> None:
    state = frame.state = joined(*ends)
    left, remaining = frame.exited | frame.jumped, possibly(state.path)
    state.path |= entry.path & surely(remaining & ~left)
    if not left:
        state.is_gated, state.by_configuration = entry.is_gated, entry.by_configuration
    elif varies_by_target(left, remaining):
        state.partly_refused |= left & remaining
        if doubts_partial_exits:
            state.path = doubted(state.path, left)
    if not remaining & freely(entry.path) & ~freely(state.path):
        state.obstacle = entry.obstacle


class _Outcome(NamedTuple):
    """What one side did, were it sure to be taken."""

    start: State
    end: State
    events: dict[Hashable, list[Event]]
    marks: dict[Hashable, Layered]


def _either_way(
    frame: Frame, entry: State, sides: list[Side], run: Callable[[State, Action], State], doubts_partial_exits: bool
) -> Layered:
    """It is not known which side is taken, but what all of them do is sure."""
    events, marks, outcomes = frame.events, frame.marks, list[_Outcome]()
    for start, action in sides:
        frame.events, frame.marks = {}, dict(marks)
        exits = len(frame.returned), len(frame.breaks), len(frame.continues)
        sure = start.on(entry.path & surely(possibly(start.path)))
        sure.obstacle = entry.obstacle
        end = run(sure, action)
        left = (state for _, state in frame.returned[exits[0] :])
        for state in (*left, *frame.breaks[exits[1] :], *frame.continues[exits[2] :]):
            state.path &= start.path
        by_kind: dict[Hashable, list[Event]] = {}
        for event in frame.events.values():
            by_kind.setdefault(frame.symbol and frame.listener.kind(frame.symbol, event), []).append(event)
        outcomes.append(_Outcome(start, end, by_kind, frame.marks))
    frame.events, frame.marks = events, marks

    elsewhere = [~surely(possibly(each.start.path)) for each in outcomes]

    def on_every_side(reaches: Iterable[Layered]) -> Layered:
        everywhere = ALWAYS
        for reach, not_taken in zip(reaches, elsewhere, strict=True):
            if not (everywhere := everywhere & (reach | not_taken)):
                break
        return everywhere

    @cache
    def shared_events(kind: Hashable) -> Layered:
        return on_every_side(union(event.reach for event in each.events.get(kind, ())) for each in outcomes)

    @cache
    def shared_marks(key: Hashable) -> Layered:
        return on_every_side(each.marks.get(key, 0) for each in outcomes)

    for outcome in outcomes:
        path = outcome.start.path
        for kind, group in outcome.events.items():
            for event in group:
                reach = event.reach & (path | shared_events(kind))
                obstacle = event.obstacle or (outcome.start.obstacle if reach != event.reach else None)
                frame.add(structs.replace(event, reach=reach, obstacle=obstacle))
        for key, where in outcome.marks.items():
            if where != marks.get(key):
                marks[key] = marks.get(key, 0) | where & (path | shared_marks(key))
    ends = [structs.replace(each.end, path=each.end.path & each.start.path) for each in outcomes]
    blame(outcomes[0].start.obstacle or Obstacle("a condition is not understood", frame.code.tree), *ends)
    rejoin(frame, entry, ends, doubts_partial_exits)
    _keep_shared_values(frame.state, entry, [each.end for each in outcomes if each.end.path])
    return entry.path & surely(possibly(frame.state.path)) & on_every_side(each.end.path for each in outcomes)


def _keep_shared_values(state: State, entry: State, ends: list[State]) -> None:
    """A variable is sure to have a value that every side can leave it with."""
    for slot, value in state.variables.items():
        if value is not entry.variables.get(slot):
            sides = [(end.variables.get(slot, {}), end.path) for end in ends]
            state.variables[slot] = Deferred(partial(_with_shared, value, sides))


def _with_shared(value: Value | Deferred, sides: list[tuple[Value | Deferred, Layered]]) -> Value:
    shared = {}
    for key, where in resolved(value).items():
        everywhere = surely(possibly(where))
        for own, path in sides:
            everywhere &= resolved(own).get(key, 0) & path | ~surely(possibly(path))
        shared[key] = where | everywhere
    return shared
