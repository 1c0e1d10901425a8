"""What code runs on, and what the things that are not in sight are taken to be."""

from collections.abc import Hashable, Set
from functools import cached_property
from typing import TYPE_CHECKING

from culint.cuda import idioms
from culint.cuda.configs import GRID, Configs
from culint.cuda.truth import ALWAYS, Layered, Truth, surely
from culint.interpret.budgets import MAX_STEPS_FOR_ARGUMENTS
from culint.interpret.events import Event, Summary
from culint.interpret.state import doubted
from culint.parse import syntax as s
from culint.parse.cxx.mentions import Mention
from culint.preprocess.unit import Unit
from culint.preprocess.values import OPAQUE_VALUE, Value, binary, is_unknown, truth_of
from culint.symbols import types as t
from culint.symbols.function import Function
from culint.symbols.symbol import Variable

if TYPE_CHECKING:
    from culint.interpret.call import Call
    from culint.interpret.frame import Frame

_FEW_STATEMENTS = 8


class Policy:
    """This one evaluates constant expressions, in every pass."""

    universe: Configs = GRID
    # What a template's parameter is without an argument, and what a run-time parameter is.
    unbound: Value = OPAQUE_VALUE
    data: Value = OPAQUE_VALUE
    loops_repeated = 0  # how many levels of loops get a second round, to carry values over
    follows_tiles = False  # whether it counts up to a bound of the GPU's, and keeps which numbers occur together
    rounds_counted = 64  # for how many rounds a loop whose condition is known is really run
    stops_at_traps = True
    widens = False  # whether a function that has been run for long is no longer run for each caller
    steps_for_arguments = MAX_STEPS_FOR_ARGUMENTS  # how long that is
    widens_whatever_is_given = False  # even if it is given followed code, or what the configuration decides
    is_sure_for_any_arguments = False  # whether what a run without arguments surely does, every run does
    doubts_combinations = True  # whether values that two variables may each have might never occur together
    trusts_constants = False  # whether each side of an `if constexpr` on data counts as taken

    @cached_property
    def everywhere(self) -> Layered:
        return surely(self.universe)

    def passes(self, unit: Unit) -> Layered:
        """The passes whose code is run."""
        return self.everywhere

    def placed(self, where: Layered, unit: Unit) -> Layered:
        """Where code runs that exists in these passes."""
        return where & ALWAYS

    def prunes(self, frame: "Frame") -> bool:
        """Whether a function's run-time control flow counts. If not, all is run that `if constexpr` keeps."""
        return True

    def is_source(self, frame: "Frame", mentioned: Set[Mention]) -> bool:
        """Whether code with these names may learn something about the configuration."""
        return False

    def enter(self, frame: "Frame") -> None:
        pass

    def finish(self, frame: "Frame", result: Value) -> Value:
        return result

    def arm_truth(self, truth: Truth) -> Truth:
        return truth

    def test(self, value: Value) -> Truth:
        return truth_of(value)

    def operation(self, frame: "Frame", operator: str, left: Value, right: Value) -> Value:
        return binary(operator, left, right)

    def element(self, frame: "Frame", whole: Value, index: s.Node) -> Value:
        """Of what is not a list that is written out."""
        return whole

    def passed(self, value: Value) -> Value | None:
        """An argument, or None if the callee knows as much without it."""
        return None if all(map(is_unknown, value)) else value

    def unknown_parameter(self, frame: "Frame", declaration: s.Declaration) -> Value:
        return self.data

    def uninitialised(self, frame: "Frame", declaration: s.Declaration) -> Value:
        return self.data

    def unknown_output(self, target: s.Node) -> Value:
        """What a call that is not run leaves in a variable."""
        return self.data

    def unknown_name(self, frame: "Frame", node: s.Node, name: t.External) -> Value:
        return OPAQUE_VALUE

    def is_stored(self, symbol: Variable) -> bool:
        """Whether some function sets a global by the configuration."""
        return False

    def variable(self, frame: "Frame", node: s.Node, symbol: Variable, owner: t.ClassType | None) -> Value:
        """A global that is no constant."""
        return OPAQUE_VALUE

    def field(self, frame: "Frame", node: s.Node, name: str, found: t.Argument, whole: Hashable) -> Value:
        """One that has not been set in sight. `found` is what its name means, and `whole` what its object is."""
        return OPAQUE_VALUE

    def can_call(self, function: Function) -> bool:
        """Of several overloads, only these are meant."""
        return True

    def follows(self, frame: "Frame", call: "Call", function: Function) -> bool:
        return not function.specifiers.isdisjoint(("constexpr", "consteval")) or function.is_model

    def spread(self, frame: "Frame", node: s.Node) -> list[Value] | None:
        """The items of a list for which one word stands."""
        return None

    def stated(self, frame: "Frame", call: "Call") -> Value | None:
        """A call that the settings give a value."""
        return None

    def library_call(self, frame: "Frame", call: "Call") -> Value | None:
        """A function that is not in sight, but that means something to this policy."""
        return None

    def result_of(self, frame: "Frame", call: "Call", summary: Summary) -> Value:
        return summary.result

    def unfollowed(self, frame: "Frame", call: "Call", is_resolved: bool) -> Value:
        return OPAQUE_VALUE

    def failed_to_follow(self, frame: "Frame", call: "Call", reason: str, function: Function) -> Value:
        """A call that should have been run."""
        return OPAQUE_VALUE

    def unsure_of_overload(self, frame: "Frame", functions: list[Function]) -> Configs:
        """Where it cannot be claimed that each of several overloads is called."""
        return self.universe

    def through_call(self, frame: "Frame", event: Event) -> Layered:
        """The path on which a callee's event counts."""
        return doubted(frame.state.path, frame.state.partly_refused if event.is_gated else 0)

    def named(self, frame: "Frame", node: s.Node, value: Value) -> None:
        """A function or a lambda is named without being called."""

    def launch(self, frame: "Frame", call: "Call", kernel: Value) -> None:
        pass

    def statement_of_a_name(self, frame: "Frame", node: s.Name) -> None:
        """A statement that is one word which nothing declares: a macro that nobody has seen."""

    def unparsed(self, frame: "Frame", node: s.Unparsed) -> Value:
        frame.doubt(self.universe, "this code could not be parsed", node)
        return OPAQUE_VALUE

    def go_to(self, frame: "Frame", node: s.Node) -> None:
        frame.doubt(self.universe, "`goto` is not followed", node)


def may_only_refuse(function: Function) -> bool:
    """Whether it may never return: its last statement holds a way out, or it is short enough to wrap one."""
    if function.is_short and function.statements <= _FEW_STATEMENTS:
        return True
    code, start, end = function.region.declarations, function.item.body_start, function.item.body_end
    last = code.rfind(";", start, code.rfind(";", start, end))
    function.region.note_read(last, end)
    words = function.region.words(last, end)
    return "throw" in words or "asm" in words or not words.isdisjoint(idioms.WAYS_OUT)
