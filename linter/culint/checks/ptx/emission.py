"""What the compiler emits, as opposed to what runs: a run-time test or a trap removes nothing."""

from collections.abc import Sequence

from culint.checks.launches.tracing import LaunchTracer
from culint.checks.ptx.statements import limited_instructions
from culint.cuda import idioms
from culint.cuda.configs import Configs
from culint.interpret.device.interpreter import DeviceInterpreter
from culint.interpret.flow.branching import Action, arm_tested_by
from culint.interpret.flow.calls import are_known, is_small
from culint.interpret.flow.state import State
from culint.parse import syntax as s
from culint.parse.asm import AsmStatement
from culint.preprocess.values import ANY_VALUE, Value
from culint.symbols.definition import Definition

_COUNT_TYPES = ("size_t", "int", "unsigned", "uint32_t")


class PtxFinder(DeviceInterpreter):
    """Notes a `Use` for each instruction that survives into the PTX."""

    skipped_value = ANY_VALUE

    def assembly(self, statement: AsmStatement, node: s.Call) -> None:
        for use in limited_instructions(self.definition.unit, statement):
            self.note(use, self.code.span(node))

    def throw(self, node: s.Node) -> None:
        pass

    def check(self, condition: s.Node, node: s.Node) -> None:
        pass


class OfferedPtxFinder(PtxFinder):
    """A library's template may be given any size or count, though not any flag or type."""

    def unknown_parameter(self, parameter: s.Declare, is_of_template: bool) -> Value:
        is_count = isinstance(parameter.type, s.Name) and parameter.type.name in _COUNT_TYPES
        if is_count and not idioms.sounds_like_capability(parameter.names[0]):
            return ANY_VALUE
        return super().unknown_parameter(parameter, is_of_template)

    def unsure_of(self, is_compile_time: bool) -> Configs:
        return 0


class InstantiationTracer(LaunchTracer):
    """A launch instantiates its kernel for every target, whichever GPUs get to it."""

    instantiates = True

    def nonlocal_name(self, node: s.Name) -> Value:
        value = super().nonlocal_name(node)
        if node.arguments:
            self._launch(value, node, ())
        return value

    def branch(self, condition: s.Node, if_true: Action, if_false: Action, is_compile_time: bool = False) -> None:
        if is_compile_time or arm_tested_by(condition) is not None:
            super().branch(condition, if_true, if_false, is_compile_time)
            return
        self.value(condition)
        entry = self.state
        self.alternatives(entry, (entry.within(entry.path), if_true), (entry.within(entry.path), if_false))

    def may_read_capability(self, words: frozenset[str]) -> bool:
        return False

    def doubt(self, configs: Configs) -> None:
        pass

    def throw(self, node: s.Node) -> None:
        pass

    def member_of(self, owner: object, node: s.Member) -> Value:
        return ANY_VALUE

    def stored(self, name: str) -> None:
        return None

    def is_worth_resolving(self, name: str, arguments: list[Value], is_statement: bool, is_method: bool) -> bool:
        return self.carries_something(arguments) or (not is_statement and not is_method and are_known(arguments))

    def is_worth_following(self, overloads: tuple[Definition, ...], arguments: list[Value], is_statement: bool) -> bool:
        return self.carries_something(arguments) or (is_small(overloads) and "constexpr" in overloads[0].specifiers)

    def unsure_of_overload(self, state: State, overloads: Sequence[Definition]) -> Configs:
        return self.universe
