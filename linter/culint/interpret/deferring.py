"""Putting off the statements that bear on nothing of interest. They run only if something reads what they write."""

from collections.abc import Callable, Hashable
from functools import partial

from culint.cuda import idioms
from culint.interpret.frame import Frame
from culint.interpret.listener import Listener
from culint.interpret.objects import Deferred, Record, resolved
from culint.interpret.state import Variables
from culint.parse import syntax as s
from culint.parse.cxx.mentions import CALL, THIS, UNPARSED
from culint.preprocess.values import OPAQUE_VALUE, Value, collected
from culint.symbols.code import Code
from culint.symbols.environment import Environment

# How many values, each of which needs the one before, are worked out. Past this a value is unknown.
MAX_CHAIN = 40

_NOBODY = Listener()


def can_wait(frame: Frame, node: s.Node) -> bool:
    if (frame.must_run(node) and not frame.listener.can_do_without(frame, node)) or frame.listener.wants(frame, node):
        return False
    if not frame.prunes:
        return type(node) is not s.Return
    if frame.related and any(local in frame.related for local in frame.code.mentions.writes.within(node)):
        return False
    mentioned = frame.code.mentioned_in(node)
    if frame.code.mentions.leaves(node) or UNPARSED in mentioned or not mentioned.isdisjoint(idioms.WAYS_OUT):
        return False
    if type(node) is s.Declaration:
        return True
    options = frame.code.options
    if not mentioned.isdisjoint((*options.check_macros, *options.trap_macros)):
        return False
    # A call that only some GPUs get to may be their refusal, and a lone word may be a check that nobody has seen.
    may_refuse = CALL in mentioned and frame.may_be_refusing
    return not (type(node) is s.Name or (may_refuse and type(node) in (s.Call, s.Block, s.Loop, s.Binary)))


def put_off(frame: Frame, node: s.Node) -> None:
    frame.listener.put_off(frame, node)
    frame.run.passed_over.append(frame.code.mentioned_in(node))
    variables, environment = frame.state.variables, frame.environment
    slots = {environment.slot(local) for local in frame.code.mentions.writes.within(node)}
    if THIS not in variables:
        slots.discard(THIS)
    elif THIS not in slots and CALL in frame.code.mentioned_in(node) and type(variables[THIS]) is not Deferred:
        variables[THIS] = without_constants(frame, resolved(variables[THIS]))  # another method may change it
    if slots:
        frame.varying.update(slots if frame.is_controlled and type(node) is not s.Declaration else ())
        run = _Later(frame, node)
        for slot in slots:
            variables[slot] = Deferred(partial(run.variable, slot))


def value_or_later(frame: Frame, node: s.Node) -> Value | Deferred:
    if frame.must_run(node):
        return frame.value(node)
    frame.listener.put_off(frame, node)
    frame.run.passed_over.append(frame.code.mentioned_in(node))
    return Deferred(
        partial(aside, frame, frame.environment, frame.code, dict(frame.state.variables), lambda its: its.value(node))
    )


def aside(
    frame: Frame, environment: Environment, code: Code, variables: Variables, action: Callable[[Frame], Value]
) -> Value:
    """Work out a value from every configuration, with no listener and no effect on the path."""
    analysis = frame.analysis
    if analysis.chain > MAX_CHAIN:
        return OPAQUE_VALUE
    its = Frame(analysis, frame.symbol, environment, code)
    its.run, its.listener, its.prunes, its.state.variables = frame.run, _NOBODY, True, variables
    its.decisions, its.callees, its.varying = frame.run.decisions, frame.run.callees, frame.varying
    analysis.chain += 1
    try:
        return action(its)
    finally:
        analysis.chain -= 1


class _Later:
    __slots__ = ("_after", "_before", "_code", "_environment", "_frame", "_node")

    def __init__(self, frame: Frame, node: s.Node) -> None:
        self._frame, self._node, self._environment, self._code = frame, node, frame.environment, frame.code
        self._before = dict(frame.state.variables)
        self._after: Variables | None = None

    def variable(self, slot: Hashable) -> Value:
        return aside(self._frame, self._environment, self._code, self._before, partial(self._read, slot))

    def _read(self, slot: Hashable, frame: Frame) -> Value:
        if self._after is None:
            self._after = {}
            frame.execute_now(self._node)
            self._after = frame.state.variables
        return resolved(self._after.get(slot, frame.policy.data))


def without_constants(frame: Frame, value: Value) -> Value:
    """An object after unseen code has had it. What the configuration has decided is taken to stay."""

    def changed(key: Hashable) -> Hashable:
        if type(key) is not Record:
            return key
        return Record({name: each for name, each in key.fields.items() if is_telling(frame, each)}, key.type, key.rest)

    return (
        collected((changed(key), where) for key, where in value.items())
        if any(type(key) is Record for key in value)
        else value
    )


def is_telling(frame: Frame, value: Value) -> bool:
    return frame.varies(value) or frame.holds_followed(value)
