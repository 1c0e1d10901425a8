"""Conditions: splitting the state in two, and putting it together again."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, partial
from itertools import product
from typing import NamedTuple, TypeAlias

from msgspec import structs

from culint.cuda.configs import union, varies_by_target
from culint.cuda.truth import ALWAYS, POSSIBLE_LAYER, Layered, Truth, freely, possibly, surely
from culint.interpret.events import Decision, Event
from culint.interpret.frame import Frame
from culint.interpret.objects import Deferred, Record, resolved
from culint.interpret.state import Obstacle, State, doubted, joined
from culint.parse import syntax as s
from culint.preprocess.values import (
    COMPARISONS,
    MIRRORED,
    NEGATED,
    Value,
    binary,
    collected,
    constant,
    from_truth,
    is_unknown,
    merged,
    narrowed,
    truth_of,
)

Action: TypeAlias = Callable[[], object]
Side: TypeAlias = tuple[State, Action]

_FEW_VALUES = 8
_PARTLY_REFUSED = "a check turns some GPUs away for some data only, and this branch may be on the same data"
_COMBINATIONS = "it is not known which values of the tested variables occur together"


def observe(frame: Frame, node: s.Node, truth: Truth) -> None:
    frame.listener.test(frame, node, truth)
    here = possibly(frame.state.path)
    true, false = truth.true & here, truth.false & here
    if true != false and true and false:
        frame.varying_reads += 1
        if isinstance(node, s.Directive) and (written := frame.code.arm(node)):
            unit, arm = written
            frame.decisions.append(Decision(unit.directive_span(arm), true, false, arm))
        elif not frame.code.is_model:
            frame.decisions.append(Decision(frame.code.span(node), true, false))


def arm_truth(frame: Frame, node: s.Directive) -> Truth:
    return frame.policy.arm_truth(Truth(frame.placed(node.true), frame.placed(node.false)))


def operation(frame: Frame, node: s.Binary, left: Value, right: Value) -> Value:
    if node.operator in COMPARISONS:
        frame.listener.comparison(frame, node, left, right)
        # Data whose bounds an earlier test left unequal is still data, unless the result shows otherwise.
        frame.varying_reads += any(frame.varies(side) and not all(map(is_unknown, side)) for side in (left, right))
        if (ordered := _compared_in_order(node.operator, left, right)) is not None:
            return ordered
    return frame.policy.operation(frame, node.operator, left, right)


def _compared_in_order(operator: str, left: Value, right: Value) -> Value | None:
    """Pairs, tuples and other lists that are written out."""
    if not all(type(key) is Record and key.items for side in (left, right) for key in side):
        return None
    parts = []
    for (one, where), (other, its) in product(left.items(), right.items()):
        assert type(one) is Record and type(other) is Record
        result = truth_of(binary(operator, constant(len(one.fields)), constant(len(other.fields))))
        for mine, theirs in reversed([*zip(one.items or (), other.items or (), strict=False)]):
            equal = truth_of(binary("==", mine, theirs))
            result = equal.both(result).either(equal.negated().both(truth_of(binary(operator, mine, theirs))))
        parts.append((from_truth(result), where & its))
    return merged(*parts)


def truth(frame: Frame, node: s.Node) -> Truth:
    before = frame.state.path
    true, false = split(frame, node)
    sides = Truth(true.path, false.path)
    entry, frame.state = frame.state, joined(true, false)
    frame.state.path |= before & surely(possibly(frame.state.path) & ~frame.exited)
    frame.state.obstacle = entry.obstacle
    # A result that is the same all along the path is a plain constant, whatever the path.
    return Truth(*(ALWAYS if side == before else side for side in sides))


def split(frame: Frame, node: s.Node) -> tuple[State, State]:
    """The states in which a condition is true and false."""
    if type(node) is s.Unary and node.operator == "!":
        true, false = split(frame, node.operand)
        return false, true
    entry = frame.state
    if not entry.path:
        return entry, entry.on(0)
    if type(node) is s.Binary and node.operator == ",":
        frame.execute(node.left)
        return split(frame, node.right)
    if not (type(node) is s.Binary and node.operator in ("&&", "||")):
        return _split_on_one_test(frame, node)
    true, false = split(frame, node.left)
    is_and = node.operator == "&&"
    open_, decided = (true, false) if is_and else (false, true)
    # The right side can settle the result whatever an unknown on the left is.
    frame.state = structs.replace(open_, path=entry.path & surely(possibly(open_.path)))
    true, false = split(frame, node.right)
    (true if is_and else false).path &= open_.path
    true, false = (true, joined(decided, false)) if is_and else (joined(decided, true), false)
    _settle(entry.path, true, false)
    frame.state = entry
    observe(frame, node, Truth(true.path, false.path))
    return true, false


def _split_on_one_test(frame: Frame, node: s.Node) -> tuple[State, State]:
    frame.run.unseen = None
    if type(node) is s.Directive:
        result, comparisons = arm_truth(frame, node), []
    elif type(node) is s.Binary and node.operator in COMPARISONS:
        if frame.listener.hears_expressions:
            frame.listener.expression(frame, node)
        left, right = frame.value(node.left), frame.value(node.right)
        result = truth_of(operation(frame, node, left, right))
        comparisons = [(node.left, left, node.operator, right), (node.right, right, MIRRORED[node.operator], left)]
    else:
        value = frame.value(node)
        result, comparisons = frame.policy.test(value), [(node, value, "!=", constant(0))]
    observe(frame, node, result)
    true, false = frame.state.within(result.true), frame.state.within(result.false)
    if freely(frame.state.path) & ~freely(true.path | false.path):
        _blame(frame.run.unseen or _unknown_condition(frame, node), true, false)
    for subject, value, symbol, bound in comparisons:
        narrow(frame, true, subject, value, symbol, bound)
        narrow(frame, false, subject, value, NEGATED[symbol], bound)
        if frame.varying_reads and len(bound) == 1 and _is_one_of_several(value):
            _doubt_combinations(frame.code.spelling(subject), true, false, node)
    return true, false


def _unknown_condition(frame: Frame, node: s.Node) -> Obstacle:
    if isinstance(node, s.Directive):
        return Obstacle(
            "an `#if` tests a macro whose value is not known", node, "state it with `defines` or `undefines`"
        )
    return Obstacle(f"`{frame.code.spelling(node)[:60]}` may test the GPU, and its value is not known", node)


def _blame(obstacle: Obstacle, *states: State) -> None:
    for state in states:
        state.obstacle = state.obstacle or obstacle


def narrow(frame: Frame, state: State, subject: s.Node, value: Value, symbol: str, bound: Value) -> None:
    """Remember that `subject SYMBOL bound` holds."""
    if state.path and type(subject) is s.Name and subject.local and frame.environment.pack_index is None:
        left = narrowed_value(value, symbol, bound)
        if left is not value:
            state.variables[frame.environment.home(subject.local)[1]] = left


def narrowed_value(value: Value, symbol: str, bound: Value) -> Value:
    # For a capability, the path already says which of its values are left.
    if not all(isinstance(key, int) for key in bound) or (len(value) > _FEW_VALUES and not any(map(is_unknown, value))):
        return value
    left = (
        (narrowed(key, symbol, number), where & bound_where)
        for key, where in value.items()
        for number, bound_where in bound.items()
        if isinstance(number, int)
    )
    return collected(pair for pair in left if pair[0] is not None)


def branch(
    frame: Frame,
    condition: s.Node,
    if_true: Action,
    if_false: Action,
    is_compile_time: bool = False,
    taken: list[Layered] | None = None,
) -> None:
    """`taken` is given the path of each side that is run."""
    taken = [] if taken is None else taken
    is_directive = type(condition) is s.Directive
    if not (frame.prunes or is_compile_time or is_directive):
        frame.value(condition)
        taken += [frame.state.path] * 2 * bool(frame.state.path)
        alternatives(frame, frame.state, [(frame.state.within(ALWAYS), action) for action in (if_true, if_false)])
        return
    entry, reads = frame.state, frame.varying_reads
    true, false = split(frame, condition)
    _settle(entry.path, true, false)
    either_way = 0 if is_directive else possibly(true.path & false.path)
    is_chosen = frame.varying_reads != reads
    for side in (true, false):
        if either_way:
            side.is_gated, side.by_configuration = True, False
            if (
                unsure := either_way
                & freely(side.path)
                & (frame.universe if is_compile_time and not frame.policy.trusts_constants else side.partly_refused)
            ):
                side.path = doubted(side.path, unsure)
                reason = "a template's argument is not known" if is_compile_time else _PARTLY_REFUSED
                _blame(Obstacle(reason, condition), side)
        if is_chosen:
            side.by_configuration = True
    taken += (side.path for side in (true, false) if side.path)
    alternatives(frame, entry, [(true, if_true), (false, if_false)], is_chosen, doubts_partial_exits=is_directive)


def alternatives(
    frame: Frame, entry: State, sides: Sequence[Side], is_chosen: bool = False, doubts_partial_exits: bool = False
) -> None:
    """Run each action from its state, then join them. `is_chosen` if the configuration decides between them."""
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

    if is_unknown_which:
        was_guessing, frame.is_guessing = frame.is_guessing, True
        _either_way(frame, entry, sides, run, doubts_partial_exits)
        frame.is_guessing = was_guessing
    else:
        rejoin(frame, entry, [run(*side) for side in sides], doubts_partial_exits)
    frame.exited |= outer[0]
    frame.jumped |= outer[1]
    frame.is_controlled = outer[2]
    if is_chosen:
        frame.listener.branched(frame, heard)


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
) -> None:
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
    _blame(outcomes[0].start.obstacle or Obstacle("a condition is not understood", frame.code.tree), *ends)
    rejoin(frame, entry, ends, doubts_partial_exits)
    _keep_shared_values(frame.state, entry, [each.end for each in outcomes if each.end.path])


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


def _is_one_of_several(value: Value) -> bool:
    """Whether a value is a number from a known list, and not a flag."""
    return len(value) > 1 and all(isinstance(key, int) for key in value) and not value.keys() <= {0, 1}


def _doubt_combinations(place: str, true: State, false: State, node: s.Node) -> None:
    """Each variable's numbers are kept apart, so it is not known which go together, as in a tile's width and height."""
    if either_way := possibly(true.path & false.path):
        for side in (true, false):
            if side.chosen - {place}:
                side.path = doubted(side.path, either_way)
                _blame(Obstacle(_COMBINATIONS, node), side)
            side.chosen |= {place}


def _settle(before: Layered, true: State, false: State) -> None:
    """Where only one side is possible, no unknown has a say."""
    only_true, only_false = true.path & ~false.path & POSSIBLE_LAYER, false.path & ~true.path & POSSIBLE_LAYER
    true.path |= before & surely(only_true)
    false.path |= before & surely(only_false)
