"""What the compiler emits, as opposed to what runs: a run-time test or a trap removes nothing."""

from collections.abc import Set

from culint.interpret import calls
from culint.interpret.call import Call
from culint.interpret.closures import call_closure
from culint.interpret.frame import Frame
from culint.interpret.invocation import invoke, should_follow
from culint.interpret.objects import Closure
from culint.interpret.policies.device import DevicePolicy
from culint.parse import syntax as s
from culint.parse.cxx.mentions import Mention
from culint.preprocess.values import ANY_VALUE, Value
from culint.symbols import types as t
from culint.symbols.auto import is_deduced
from culint.symbols.function import Function, Space


class EmissionPolicy(DevicePolicy):
    """Device code loses the branches that constants rule out. Host code instantiates every kernel that it names."""

    stops_at_traps = False
    doubts_combinations = False

    def prunes(self, frame: Frame) -> bool:
        function = frame.symbol
        if not isinstance(function, Function) or function.space is not Space.HOST:
            return True
        return "constexpr" in function.specifiers and not function.returns_nothing

    def is_source(self, frame: Frame, mentioned: Set[Mention]) -> bool:
        return False

    def named(self, frame: Frame, node: s.Node, value: Value) -> None:
        if frame.prunes or frame.run is not frame:
            return
        later = Call(frame, node, None, is_statement=True)
        for key in value:
            if type(key) is t.Overloads and key.explicit is not None and frame.analysis.leads(key):
                calls.call_overloads(frame, later, key)
            elif (
                type(key) is Closure
                and key.carries
                and not any(each.type and is_deduced(each.type) for each in key.node.parameters)
            ):
                call_closure(frame, later, key)

    def launch(self, frame: Frame, call: Call, kernel: Value) -> None:
        entry = frame.state
        for key, where in kernel.items():
            if type(key) is not t.Overloads:
                continue
            choices = frame.semantics.overloads.choose(key, call.types)
            for instance, present in choices:
                is_sure = not any(other is not instance and its & present for other, its in choices)
                frame.state = entry.within(where & frame.placed(present if is_sure else present & self.universe))
                if instance.function.is_template and should_follow(frame, call, instance):
                    blind = Call(frame, call.node, None, call.name, True)
                    invoke(frame, blind, instance)
        frame.state = entry

    def unparsed(self, frame: Frame, node: s.Unparsed) -> Value:
        return ANY_VALUE
