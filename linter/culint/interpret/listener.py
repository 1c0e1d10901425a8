"""What an analysis is told as the interpreter runs. Each method does nothing unless a subclass says otherwise."""

from collections.abc import Hashable, Iterable, Sequence, Set
from typing import TYPE_CHECKING

from culint.cuda.truth import Truth
from culint.interpret.events import Event, Summary
from culint.interpret.state import State
from culint.parse import syntax as s
from culint.parse.cxx.mentions import Mention
from culint.preprocess.values import Value
from culint.symbols.function import Function
from culint.symbols.symbol import Symbol

if TYPE_CHECKING:
    from culint.interpret.call import Call
    from culint.interpret.frame import Frame


class Listener:
    """It notes events with `frame.note`. Statements that name nothing of interest are put off, and may never run."""

    # Statements that mention one of these always run.
    words: Set[Mention] = frozenset()
    # Whether `expression` is called. Every part of a statement that runs is then evaluated.
    hears_expressions = False
    # Whether a check of run-time data alone is evaluated, for the bounds that it sets.
    reads_data_checks = True
    # Whether a template is first run without its arguments, to see if that serves for every instance.
    # The listener then sets `has_guessed` wherever it would have learnt more from them.
    tries_without_arguments = False

    def wants(self, frame: "Frame", node: s.Node) -> bool:
        """Whether a statement must run although it has none of the `words`."""
        return False

    def can_do_without(self, frame: "Frame", node: s.Node) -> bool:
        """Whether a statement may be put off although it names followed code."""
        return False

    def follows(self, frame: "Frame", call: "Call", function: Function) -> bool | None:
        """Whether to run a callee that is not among the followed symbols. None leaves that to the policy."""
        return None

    def enter(self, frame: "Frame") -> None:
        """Before each variant of a body."""

    def leave(self, frame: "Frame") -> None:
        """After a function's last variant."""

    def put_off(self, frame: "Frame", node: s.Node) -> None:
        pass

    def statement(self, frame: "Frame", node: s.Node) -> None:
        """Before a statement that runs."""

    def expression(self, frame: "Frame", node: s.Node) -> None:
        """Before an expression is evaluated. The name of a call's function is no expression."""

    def test(self, frame: "Frame", node: s.Node, truth: Truth) -> None:
        """A condition or a part of one, on the path that reaches it."""

    def named(self, frame: "Frame", node: s.Node) -> None:
        """A function is named without being called."""

    def comparison(self, frame: "Frame", node: s.Binary, left: Value, right: Value) -> None:
        pass

    def branched(self, frame: "Frame", sides: list[tuple[State, State, bool]]) -> None:
        """After a branch that the configuration decides: each side's start, its end, and whether it did anything."""

    def write(self, frame: "Frame", target: s.Node, value: Value) -> None:
        pass

    def output(self, frame: "Frame", target: s.Node, value: Value) -> None:
        """A callee has left something that depends on the configuration in an argument."""

    def call(self, frame: "Frame", call: "Call") -> Value | None:
        """Before a call is resolved. A value stands for the call."""
        return None

    def unfollowed(self, frame: "Frame", call: "Call", is_resolved: bool) -> None:
        """A call of a function that is not in sight, or is not run."""

    def past_a_limit(self, frame: "Frame", call: "Call", reason: str, functions: Sequence[Function]) -> None:
        """A call of one of some functions that should have been run."""
        self.unfollowed(frame, call, True)

    def left_out(self, frame: "Frame", like: Iterable[Event], reason: str) -> None:
        """A copy of a block is not run, though its values are combined in a new way. Others noted these events."""

    def returned(self, frame: "Frame", call: "Call", summary: Summary) -> None:
        """After a callee's events have been taken over, and before the path goes on."""

    def launch(self, frame: "Frame", call: "Call", kernel: Value, configuration: "Call | None") -> None:
        """`call` has the kernel's arguments, and `configuration` those between the chevrons, if they are in sight."""

    def assembly(self, frame: "Frame", node: s.Assembly) -> None:
        pass

    def stop(self, frame: "Frame", node: s.Node) -> None:
        """A trap, a `throw`, or a call that never returns."""

    def unparsed(self, frame: "Frame", node: s.Node) -> None:
        pass

    def seen_by_caller(self, frame: "Frame", call: "Call", event: Event) -> Event:
        return event

    def identity(self, symbol: Symbol, event: Event) -> Hashable:
        """What tells two events apart besides their kind, place and reach."""
        return None

    def kind(self, symbol: Symbol, event: Event) -> Hashable:
        """A test that is not understood protects nothing if each of its sides has an event of one kind."""
        return event.what

    def open_events(self, symbol: Symbol, events: list[Event], is_generic: bool) -> list[Event]:
        """Those of a function's events that its callers still have to account for."""
        return events

    def is_open(self, summary: Summary) -> bool:
        """Whether a function's users may have something to add to what it does with unknown arguments."""
        return bool(summary.events)
