"""Device code, run on every device pass."""

from collections.abc import Hashable, Set

from culint.cuda.configs import DEVICE
from culint.cuda.predefined import ARCH_MACROS
from culint.cuda.truth import Layered, surely
from culint.interpret.call import Call
from culint.interpret.frame import Frame
from culint.interpret.policy import Policy
from culint.parse import syntax as s
from culint.parse.cxx.mentions import DIRECTIVE, Mention
from culint.preprocess.unit import Unit
from culint.preprocess.values import (
    ANY,
    ANY_VALUE,
    OPAQUE,
    OPAQUE_VALUE,
    VERDICT,
    VERDICT_VALUE,
    Value,
    binary,
    constant,
    is_unknown,
)
from culint.symbols import types as t
from culint.symbols.device_code import may_run_on_device
from culint.symbols.function import Function
from culint.symbols.library_types import THREAD_POSITIONS
from culint.symbols.symbol import Variable

_DEVICE_PASSES = surely(DEVICE)
_SOURCES = ARCH_MACROS | {DIRECTIVE}


class DevicePolicy(Policy):
    """Whatever may be a compile-time constant, such as an unbound template parameter, may be what selects the code."""

    universe = DEVICE
    data = ANY_VALUE
    rounds_counted = 0

    def placed(self, where: Layered, unit: Unit) -> Layered:
        return where & _DEVICE_PASSES

    def is_source(self, frame: Frame, mentioned: Set[Mention]) -> bool:
        return not _SOURCES.isdisjoint(mentioned)

    def operation(self, frame: Frame, operator: str, left: Value, right: Value) -> Value:
        result = binary(operator, left, right)
        is_run_time = ANY in left or ANY in right or (operator[0] in "<>" and (VERDICT in left or VERDICT in right))
        return ANY_VALUE if OPAQUE in result and is_run_time else result

    def passed(self, value: Value) -> Value | None:
        if not all(map(is_unknown, value)):
            return value
        return OPAQUE_VALUE if OPAQUE in value and self.data is ANY_VALUE else None

    def uninitialised(self, frame: Frame, declaration: s.Declaration) -> Value:
        return ANY_VALUE

    def unknown_output(self, target: s.Node) -> Value:
        return ANY_VALUE

    def unknown_name(self, frame: Frame, node: s.Node, name: t.External) -> Value:
        if name.name in THREAD_POSITIONS:
            return ANY_VALUE
        return frame.unknown(OPAQUE_VALUE, f"`{name.name}` is declared nowhere in sight", node)

    def variable(self, frame: Frame, node: s.Node, symbol: Variable, owner: t.ClassType | None) -> Value:
        return self.data

    def field(self, frame: Frame, node: s.Node, name: str, found: t.Argument, whole: Hashable) -> Value:
        return constant(whole) if whole in (ANY, VERDICT) else OPAQUE_VALUE

    def can_call(self, function: Function) -> bool:
        return may_run_on_device(function)

    def follows(self, frame: Frame, call: Call, function: Function) -> bool:
        if call.is_statement:
            return False
        if function.is_short and super().follows(frame, call, function):
            return True
        return call.this is None and _are_known(call.values())

    def unfollowed(self, frame: Frame, call: Call, is_resolved: bool) -> Value:
        if call.is_statement or call.name.startswith("__"):
            return ANY_VALUE
        given = [*call.values(), *[self.data] * (call.receiver is not None)]
        if any(map(frame.varies_by_target, given)) and not is_resolved:
            frame.varying_reads += 1  # it is told the target, so a test of what it gives may be a guard
        if any(ANY in value for value in given):
            return ANY_VALUE
        if any(VERDICT in value for value in given):
            return VERDICT_VALUE
        return frame.unknown(OPAQUE_VALUE, f"the value of `{call.name}` is not known", call.callee)

    def failed_to_follow(self, frame: Frame, call: Call, reason: str, function: Function) -> Value:
        frame.varying_reads += function in frame.analysis.symbols
        return frame.unknown(OPAQUE_VALUE, reason, call.callee)

    def unparsed(self, frame: Frame, node: s.Unparsed) -> Value:
        return frame.unknown(OPAQUE_VALUE, "this code could not be parsed", node)


def _are_known(values: list[Value]) -> bool:
    return not any(is_unknown(key) for value in values for key in value)
