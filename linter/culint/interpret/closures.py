"""Lambdas, and the blocks that a macro repeats. Both run as part of the function that they are met in."""

from collections.abc import Hashable
from typing import NamedTuple

from msgspec import Struct

from culint.cuda.truth import ALWAYS, Layered
from culint.interpret.assigning import bind
from culint.interpret.call import Call
from culint.interpret.deferring import value_or_later
from culint.interpret.events import Event
from culint.interpret.frame import EXECUTORS, Frame, handles
from culint.interpret.joining import rejoin
from culint.interpret.objects import Closure, Deferred, frozen, listed, one_result, resolved
from culint.interpret.places import is_constant
from culint.interpret.state import State, Variables
from culint.parse import syntax as s
from culint.preprocess.values import ANY_VALUE, OPAQUE_VALUE, Value
from culint.symbols import types as t
from culint.symbols.auto import lambda_environment
from culint.symbols.environment import Environment, Lazy, forced
from culint.symbols.names import LocalVariable
from culint.symbols.templates import is_pack

MAX_LAMBDA_DEPTH = 48
# Of one shared block. Nested dispatch macros make every combination of their values; past this, each value is run once.
MAX_DISTINCT_COPIES = 6
_TOO_MANY_COPIES = f"the values of nested dispatch macros combine in more ways than the limit of {MAX_DISTINCT_COPIES}"


def call_closure(frame: Frame, call: Call, closure: Closure) -> Value:
    analysis = frame.analysis
    if analysis.lambda_depth > MAX_LAMBDA_DEPTH or closure in analysis.running:
        frame.miss_all(call.callee)
        return OPAQUE_VALUE
    node, entry = closure.node, frame.state
    arguments = [_argument(frame, call, index, each) for index, each in enumerate(node.parameters)]
    leading = [index < len(call) and frame.leads(call.nodes[index]) for index in range(len(arguments))]
    outer = frame.returned, frame.switch, frame.exited, frame.aborted, frame.code, frame.environment
    frame.returned, frame.switch, frame.aborted, frame.code = [], None, 0, closure.code
    frame.environment = lambda_environment(node, closure.environment, [Lazy(each.get) for each in call.types or ()])
    frame.state = entry.within(ALWAYS)
    is_visiting = closure.creator.run is not frame.run
    if is_visiting:
        frame.state.variables |= closure.variables
        frame.leading |= closure.creator.leading
        frame.varying |= closure.creator.varying
    for parameter, value, leads in zip(node.parameters, arguments, leading, strict=True):
        frame.leading.update(parameter.locals * leads)
        if isinstance(value, Deferred):
            frame.state.variables[parameter.locals[0]] = value
        else:
            bind(frame, parameter, value or frame.policy.unknown_parameter(frame, parameter))
    analysis.running.add(closure)
    analysis.lambda_depth += 1
    try:
        frame.execute(node.body)
    finally:
        analysis.lambda_depth -= 1
        analysis.running.discard(closure)
    ends = [(value, state) for value, state in (*frame.returned, (ANY_VALUE, frame.state)) if state.path]
    frame.exited = frame.aborted
    rejoin(frame, entry, [state for _, state in ends])
    if is_visiting and frame.state.path:
        _leave_captures(frame, closure, entry)
    frame.returned, frame.switch, frame.code, frame.environment = outer[0], outer[1], outer[4], outer[5]
    frame.exited |= outer[2]
    frame.aborted |= outer[3]
    return ANY_VALUE if call.is_statement else one_result([(resolved(value), state.path) for value, state in ends])


def _argument(frame: Frame, call: Call, index: int, parameter: s.Declaration) -> Value | Deferred | None:
    if is_pack(parameter):
        return listed(call.values()[index:]) if call.are_known else None
    if index >= len(call):
        return None
    node, environment = call.arguments[index]
    if not frame.must_run(node) and environment is frame.environment:
        return value_or_later(frame, node)
    value = call.value(index)
    frame.run.has_guessed |= index in call.guessed
    return value


def _leave_captures(frame: Frame, closure: Closure, entry: State) -> None:
    """Another function has run a lambda: its own variables come back, and the lambda keeps what it has written."""
    variables = frame.state.variables
    for local in closure.code.mentions.writes.within(closure.node):
        value = variables.get(local)
        if local in closure.variables and value is not None and value is not closure.variables[local]:
            closure.written[local] = frame.policy.data if isinstance(value, Deferred) else value
    variables.update({slot: entry.variables[slot] for slot in closure.variables.keys() & entry.variables.keys()})


class _Copy(NamedTuple):
    """One run of a shared block."""

    node: s.Shared
    environment: Environment
    entry: State
    end: State
    exits: tuple[list[tuple[Value | Deferred, State]], list[State], list[State]]
    left: tuple[int, int, int]
    events: list[Event]
    marks: dict[Hashable, Layered]


class _Covered(Struct):
    """What the runs of a shared block have read, in whatever copies of the blocks around it."""

    copies: int = 0
    read: set[s.Local] = set()
    meanings: set[Hashable] = set()


@handles(EXECUTORS, s.Shared)
def _shared(frame: Frame, node: s.Shared) -> None:
    """A copy that differs from an earlier one in nothing that was read does what that one did."""
    around, entry = frame.environment, frame.state
    copies = frame.notes.setdefault((id(node.body), _outermost_copy(around)), list[_Copy]())
    siblings = [each for each in copies if _has_same_path(frame, each.entry, entry)]
    covered = frame.notes.setdefault((id(node.body), entry.path), _Covered())
    if earlier := next((each for each in siblings if _is_alike(frame, each, node)), None):
        _repeat(frame, earlier)
        return
    if siblings and covered.copies >= MAX_DISTINCT_COPIES and covered.meanings >= _meanings(frame, node, covered.read):
        frame.listener.left_out(frame, [event for each in siblings for event in each.events], _TOO_MANY_COPIES)
        for name in frame.analysis.followed.intersection(frame.code.mentioned_in(node.body)):
            frame.miss(name, _TOO_MANY_COPIES, node)
        _repeat(frame, siblings[-1])
        return
    inside = frame.environment = around.inner(node.depth)
    inside.rebound = node.rebound
    for marked in (frame.leading, frame.varying):
        marked.update([first for first, here in node.rebound.items() if here in marked])
    counts, left = (
        (len(frame.returned), len(frame.breaks), len(frame.continues)),
        (frame.exited, frame.jumped, frame.aborted),
    )
    frame.state, switch, frame.switch = entry.within(ALWAYS), frame.switch, None
    frame.exited = frame.jumped = frame.aborted = 0
    events, marks = frame.events, frame.marks
    frame.events, frame.marks = {}, dict(marks)
    frame.execute(node.body)
    noted, marked_here = [*frame.events.values()], frame.marks
    frame.environment, frame.switch, frame.events, frame.marks = around, switch, events, marks
    exits = (
        [(value, state.within(ALWAYS)) for value, state in frame.returned[counts[0] :]],
        [state.within(ALWAYS) for state in frame.breaks[counts[1] :]],
        [state.within(ALWAYS) for state in frame.continues[counts[2] :]],
    )
    copies.append(
        _Copy(
            node,
            inside,
            entry,
            frame.state.within(ALWAYS),
            exits,
            (frame.exited, frame.jumped, frame.aborted),
            noted,
            marked_here,
        )
    )
    end, frame.state = frame.state, entry
    covered.copies += 1
    covered.read |= inside.passed
    covered.meanings |= _meanings(frame, node, inside.passed)
    frame.state = end
    _add_effects(frame, copies[-1], left)


def _has_same_path(frame: Frame, one: State, other: State) -> bool:
    has_same_rows = one.variables.get(frame.related) == other.variables.get(frame.related)
    return one.path == other.path and one.partly_refused == other.partly_refused and has_same_rows


def _meanings(frame: Frame, node: s.Shared, read: set[s.Local]) -> set[Hashable]:
    """What those outer names mean here that a dispatch macro declares, as opposed to the function's own variables."""
    meanings: set[Hashable] = set()
    for first in sorted(read, key=_place):
        home, local = frame.environment.home(node.rebound.get(first, first))
        if _is_compile_time(local) or (home.is_lambda and local in home.bound):
            meanings.add((first, _identity(frame, home, local, frame.state.variables)))
    return meanings


def _is_compile_time(local: s.Local) -> bool:
    declaration = local.declarations[0]
    is_fixed = "static" in declaration.qualifiers or isinstance(declaration.value, s.Number)
    return not declaration.qualifiers.isdisjoint(("typedef", "constexpr")) or (is_fixed and is_constant(declaration))


def _place(local: s.Local) -> int:
    return local.declarations[0].start


def _outermost_copy(environment: Environment) -> Environment:
    """The nearest environment that is no lambda's: the copies that a macro makes stand side by side in that."""
    while environment.parent and environment.is_lambda and not environment.bound:
        environment = environment.parent
    return environment


def _is_alike(frame: Frame, earlier: _Copy, node: s.Shared) -> bool:
    state, around = frame.state, frame.environment
    assert earlier.environment.parent
    for first in sorted(earlier.environment.passed, key=_place):
        then = earlier.environment.parent.home(earlier.node.rebound.get(first, first))
        now = around.home(node.rebound.get(first, first))
        if then == now and earlier.entry.variables.get(now[1]) is state.variables.get(now[1]):
            continue
        before = _identity(frame, *then, earlier.entry.variables)
        if before is t.UNKNOWN or before != _identity(frame, *now, state.variables):
            return False
    return True


def _identity(frame: Frame, home: Environment, local: s.Local, variables: Variables) -> Hashable:
    declaration, semantics = local.declarations[0], frame.semantics
    if "typedef" in declaration.qualifiers:
        return semantics.argument(declaration.type, home) if declaration.type else forced(home.bound.get(local))
    value = variables.get(local)
    if value is None or not (is_constant(declaration) or home.parent):
        return local, frozen(value) if isinstance(value, dict) else value
    type_ = semantics.expressions.of_local(LocalVariable(local, home)) if home.parent else None
    return type_, frozen(resolved(value))


def _repeat(frame: Frame, earlier: _Copy) -> None:
    entry = frame.state

    def again(then: State) -> State:
        state = then.within(ALWAYS)
        changed = {
            slot: value for slot, value in then.variables.items() if earlier.entry.variables.get(slot) is not value
        }
        state.variables = entry.variables | changed if state.path else {}
        return state

    frame.returned += [(value, again(state)) for value, state in earlier.exits[0]]
    frame.breaks += map(again, earlier.exits[1])
    frame.continues += map(again, earlier.exits[2])
    frame.state = again(earlier.end)
    frame.activity += 1
    _add_effects(frame, earlier, earlier.left)


def _add_effects(frame: Frame, copy: _Copy, left: tuple[int, int, int]) -> None:
    for event in copy.events:
        frame.add(event)
    for key, where in copy.marks.items():
        frame.marks[key] = frame.marks.get(key, 0) | where
    frame.exited |= left[0]
    frame.jumped |= left[1]
    frame.aborted |= left[2]
