"""Loops. A body is taken to run at least once where it can, so a check inside a loop over devices counts."""

from collections.abc import Iterator
from contextlib import contextmanager

from culint.cuda.truth import ALWAYS, possibly, surely
from culint.interpret import combinations
from culint.interpret.assigning import bind
from culint.interpret.branching import split
from culint.interpret.frame import EXECUTORS, Frame, handles
from culint.interpret.joining import rejoin
from culint.interpret.objects import Deferred, Record, only_key, resolved
from culint.interpret.places import element_of
from culint.interpret.state import State, Variables, joined
from culint.parse import syntax as s
from culint.preprocess.values import ANY_VALUE, OPAQUE_VALUE, Data, Value, binary, constant, truth_of

# A range-based loop runs through a list of up to this many items one by one. Past it, the item may be any of them.
MAX_UNROLLED = 64
MAX_ROUNDS = 16  # of a loop that counts up to a bound which the GPU decides


@contextmanager
def inside_loop(frame: Frame, repeats: bool) -> Iterator[list[State]]:
    """It gives a list for the states in which the body is never entered."""
    outer = frame.switch, frame.breaks, frame.continues, frame.jumped, frame.exited
    entry, skipped = frame.state.on(frame.state.path), list[State]()
    frame.switch, frame.breaks, frame.exited = None, [], 0
    frame.loop_depth += repeats
    yield skipped
    frame.jumped = 0
    rejoin(frame, entry, [frame.state, *skipped, *frame.breaks])
    frame.loop_depth -= repeats
    frame.switch, frame.breaks, frame.continues, frame.jumped = outer[:4]
    frame.exited |= outer[4]


def _round(frame: Frame, body: s.Node) -> None:
    frame.continues = []
    frame.execute(body)
    frame.state = joined(frame.state, *frame.continues)


def _rounds(frame: Frame) -> Iterator[None]:
    """A second one only if the first has changed something that is known."""
    before = dict(frame.state.variables)
    yield
    if frame.loop_depth <= frame.policy.loops_repeated and _has_changed(before, frame.state.variables):
        yield


def _has_changed(before: Variables, after: Variables) -> bool:
    changed = (
        each for slot, value in before.items() if (each := after.get(slot, value)) is not value and each != value
    )
    return any(type(each) is not Deferred for each in changed)


@handles(EXECUTORS, s.Loop)
def _loop(frame: Frame, node: s.Loop) -> None:
    if not frame.prunes:
        for part in (node.condition, node.step, node.body):
            frame.execute(part)
        return
    if isinstance(node.condition, s.Number) and not node.condition.value and node.runs_once_first:
        with inside_loop(frame, repeats=False):
            _round(frame, node.body)
        return
    if frame.policy.rounds_counted and not node.runs_once_first and _counted(frame, node):
        return
    if frame.policy.follows_tiles and (rounds := _rounds_within_bound(frame, node)):
        _unroll(frame, node, rounds)
        return
    with inside_loop(frame, repeats=True) as skipped:
        _forget_counters(frame, node.step)
        for _ in _rounds(frame):
            if node.condition is not None and not node.runs_once_first:
                frame.state, never = split(frame, node.condition)
                skipped.append(never.within(~surely(possibly(frame.state.path))))
            _round(frame, node.body)
            _forget_counters(frame, node.step)


def _counted(frame: Frame, node: s.Loop) -> bool:
    """Really run a loop for as long as its condition is known. False if that does not bring it to an end."""
    with inside_loop(frame, repeats=False) as skipped:
        for _ in range(frame.policy.rounds_counted):
            entry = frame.state
            if not entry.path or node.condition is None:
                break
            true, false = split(frame, node.condition)
            if true.path & false.path:
                frame.state = entry
                break
            frame.state = true
            skipped.append(false)
            _round(frame, node.body)
            frame.execute(node.step)
        return not frame.state.path


def _rounds_within_bound(frame: Frame, node: s.Loop) -> int:
    """Of a loop that counts up to a number which the GPU decides, as in a search for the best tile. Else 0."""
    test, step = node.condition, node.step
    while type(test) is s.Binary and test.operator == "&&":
        test = test.left
    if frame.loop_depth or node.runs_once_first or not (type(test) is s.Binary and test.operator in ("<", "<=")):
        return 0
    if not (type(step) is s.Assign and step.operator in ("+=", "*=") and type(step.value) is s.Number):
        return 0
    names = [each for each in (test.left, test.right, step.target) if type(each) is s.Name and each.local]
    if len(names) < 3 or names[0].local is not names[2].local or not frame.may_vary(test.right):
        return 0
    counter, bounds = frame.value(test.left), frame.value(test.right)
    if not (frame.varies_by_target(bounds) and all(isinstance(key, int) for key in (*counter, *bounds))):
        return 0
    for rounds in range(1, MAX_ROUNDS + 1):
        counter = binary(step.operator[0], counter, constant(step.value.value))
        if not possibly(truth_of(binary(test.operator, counter, bounds)).true):
            return rounds
    return 0


def _unroll(frame: Frame, node: s.Loop, rounds: int) -> None:
    assert node.condition
    with inside_loop(frame, repeats=True) as skipped:
        for _ in range(rounds):
            frame.state, ended = split(frame, node.condition)
            skipped.append(ended)
            _round(frame, node.body)
            frame.execute(node.step)


@handles(EXECUTORS, s.RangeLoop)
def _range_loop(frame: Frame, node: s.RangeLoop) -> None:
    listed = frame.value(node.range)
    whole = only_key(listed)
    items = whole.items if type(whole) is Record and frame.loop_depth < 2 else None
    with inside_loop(frame, repeats=True):
        if items and len(items) <= MAX_UNROLLED:
            for item in items:
                if frame.state.path:
                    bind(frame, node.each, item)
                    _round(frame, node.body)
            return
        for _ in _rounds(frame):
            bind(frame, node.each, element_of(frame, listed, ANY_VALUE))
            _round(frame, node.body)


def _forget_counters(frame: Frame, step: s.Node | None) -> None:
    if isinstance(step, s.Binary):
        _forget_counters(frame, step.left)
        _forget_counters(frame, step.right)
    elif isinstance(step, s.Assign) and isinstance(step.target, s.Name) and step.target.local and frame.state.path:
        slot, variables = frame.environment.slot(step.target.local), frame.state.variables
        before = resolved(variables.get(slot, ANY_VALUE)) if slot in frame.varying else ANY_VALUE
        variables[slot] = after_counting(frame, before, step.operator)
        combinations.assign(frame, [({slot: ANY_VALUE}, ALWAYS)])


def after_counting(frame: Frame, before: Value, operator: str) -> Value:
    """A variable that a loop changes any number of times. One that shrinks keeps the bound that the GPU set."""
    if not frame.varies(before):
        return ANY_VALUE
    if operator in ("/=", ">>=", "-="):
        return binary("min", before, ANY_VALUE)
    return ANY_VALUE if any(type(key) is Data for key in before) else OPAQUE_VALUE
