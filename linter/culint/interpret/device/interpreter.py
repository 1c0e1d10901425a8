"""Device code, run on every device pass."""

from collections.abc import Hashable

from culint.cuda.configs import DEVICE
from culint.cuda.predefined import ARCH_MACROS
from culint.cuda.truth import Layered, freely, possibly, surely
from culint.interpret.flow.calls import Calls, are_known, callables_in, callee_name, is_small
from culint.interpret.flow.things import is_code
from culint.interpret.flow.world import Event, Outcome, World
from culint.parse import syntax as s
from culint.parse.asm import AsmStatement
from culint.parse.plain_cxx import ASM
from culint.preprocess.unit import Unit
from culint.preprocess.values import (
    ANY,
    ANY_VALUE,
    OPAQUE,
    OPAQUE_VALUE,
    VERDICT,
    VERDICT_VALUE,
    Value,
    constant,
    is_unknown,
)
from culint.symbols.declarations import Declared
from culint.symbols.definition import Definition

_DEVICE_PASSES = surely(DEVICE)
_COMPILE_TIME_WORDS = frozenset(("constexpr", "using", "typedef", "bool"))
_THREAD_POSITIONS = frozenset(("threadIdx", "blockIdx", "blockDim", "gridDim"))


class DeviceInterpreter(Calls):
    """Whatever may be a compile-time constant, such as an unbound template parameter, may be what selects the code."""

    universe = DEVICE
    argument: Value = ANY_VALUE
    counts_all_events = True
    skipped_value = VERDICT_VALUE
    loops_repeated = 0
    most_overloads = 4

    def assembly(self, statement: AsmStatement, node: s.Call) -> None:
        raise NotImplementedError

    def is_source(self, words: frozenset[str]) -> bool:
        return not (self.world.followed.isdisjoint(words) and ARCH_MACROS.isdisjoint(words))

    def is_wanted(self, words: frozenset[str]) -> bool:
        return ASM in words

    def is_worth_feeding(self, words: frozenset[str]) -> bool:
        """Other statements compute run-time values, which select no code."""
        return not _COMPILE_TIME_WORDS.isdisjoint(words)

    @classmethod
    def worth_passing(cls, value: Value) -> Value | None:
        if not all(map(is_unknown, value)):
            return value
        return OPAQUE_VALUE if OPAQUE in value and cls.argument is ANY_VALUE else None

    @classmethod
    def may_generalise(cls, world: World, definition: Definition, bound: dict[str, Value]) -> bool:
        return all(len(value) == 1 and not any(map(is_code, value)) for value in bound.values())

    @classmethod
    def holds_for(cls, definition: Definition, outcome: Outcome, bound: dict[str, Value]) -> bool:
        """Nothing that it does hangs on a parameter."""
        if "constexpr" in definition.specifiers or (len(definition.text) < 400 and "void" not in definition.specifiers):
            return False  # its result is what matters
        notable = [
            outcome.worked,
            *(event.reach for event in outcome.events if cls.is_notable(event)),
        ]
        return not any(event.is_gated for event in outcome.events if cls.counts_all_events) and all(
            possibly(where) == freely(where) for where in notable
        )

    @classmethod
    def is_notable(cls, event: Event) -> bool:
        return True

    def not_followed(self, node: s.Node) -> Value:
        self.work()
        return OPAQUE_VALUE

    def passes(self) -> Layered:
        return _DEVICE_PASSES

    def placed(self, where: Layered, unit: Unit) -> Layered:
        return where & _DEVICE_PASSES

    def unknown_parameter(self, parameter: s.Declare, is_of_template: bool) -> Value:
        return OPAQUE_VALUE if is_of_template else self.argument

    def unknown_name(self, node: s.Name, declared: list[Declared]) -> Value:
        return ANY_VALUE if node.name in _THREAD_POSITIONS else OPAQUE_VALUE

    def unknown_expression(self) -> Value:
        return OPAQUE_VALUE

    def member_of(self, owner: Hashable, node: s.Member) -> Value:
        return constant(owner) if owner in (ANY, VERDICT) else OPAQUE_VALUE

    def operation(self, node: s.Binary, left: Value, right: Value) -> Value:
        result = super().operation(node, left, right)
        is_run_time = ANY in left or ANY in right or (node.operator[0] in "<>" and VERDICT in {*left, *right})
        return ANY_VALUE if OPAQUE in result and is_run_time else result

    def special_call(self, name: str, node: s.Call, is_statement: bool) -> Value | None:
        if name != ASM or not isinstance(index := node.arguments[0], s.Number):
            return None
        self.assembly(self.code.asm_statements[index.value], node)
        return ANY_VALUE

    def is_worth_resolving(self, name: str, arguments: list[Value], is_statement: bool, is_method: bool) -> bool:
        return any(callables_in(arguments)) or (not is_statement and not is_method and are_known(arguments))

    def is_worth_following(self, overloads: tuple[Definition, ...], arguments: list[Value], is_statement: bool) -> bool:
        return is_small(overloads)

    def unfollowed_call(self, node: s.Call, arguments: list[Value], is_resolved: bool, is_statement: bool) -> Value:
        self.call_back(node, arguments)
        self.forget_outputs(node)
        if any(ANY in value for value in arguments) or callee_name(node).startswith("__"):
            return ANY_VALUE
        return VERDICT_VALUE if any(VERDICT in value for value in arguments) else OPAQUE_VALUE
