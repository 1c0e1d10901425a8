"""One run of one function. It starts from every configuration, so that its summary serves every caller."""

from collections.abc import Callable, Hashable, Set
from typing import TYPE_CHECKING, Any, TypeVar

from culint.cuda.configs import Configs, varies_by_target
from culint.cuda.truth import ALWAYS, Layered, possibly
from culint.interpret.events import Decision, Event, Summary
from culint.interpret.objects import Closure, Deferred, callables_in, with_parts
from culint.interpret.state import Obstacle, State, doubted
from culint.parse import syntax as s
from culint.parse.cxx.mentions import Mention
from culint.preprocess.values import OPAQUE_VALUE, Value, collected
from culint.source.spans import Span
from culint.symbols import types as t
from culint.symbols.code import Code
from culint.symbols.environment import Environment
from culint.symbols.symbol import Symbol

if TYPE_CHECKING:
    from culint.interpret.analysis import Analysis
    from culint.interpret.statements import OpenSwitch

# The modules for expressions and statements fill these, so that they can call each other through a frame.
EVALUATORS: dict[type, Callable[["Frame", Any], Value]] = {}
EXECUTORS: dict[type, Callable[["Frame", Any], None]] = {}

# Among the missed names: any that the function has.
ANY_NAME = "*"
ANY_KERNEL = "<<<>>>"  # beside it, if what was missed is a launch

Handler = TypeVar("Handler", bound=Callable[..., Any])


def handles(table: dict[type, Any], *kinds: type) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        table.update(dict.fromkeys(kinds, handler))
        return handler

    return register


class Frame:
    def __init__(self, analysis: "Analysis", symbol: Symbol | None, environment: Environment, code: Code) -> None:
        self.analysis = analysis
        self.semantics, self.policy, self.listener = analysis.semantics, analysis.policy, analysis.listener
        self.universe = self.policy.universe
        self.symbol = symbol  # None for a constant expression
        self.environment = environment
        self.code = code
        self.state = State(self.policy.everywhere, {})
        self.prunes = self.policy.prunes(self)
        self.run = self  # the frame whose summary this one adds to, if this one only works out a value

        self.events: dict[Hashable, Event] = {}
        self.marks: dict[Hashable, Layered] = {}
        self.decisions: list[Decision] = []
        self.used: set[Symbol] = set()
        self.missed: dict[str, Obstacle] = {}
        self.callees: list[Summary] = []
        self.families: set[Hashable] = set()  # the `Runs` that it has added to, each with its path
        self.passed_over: list[Set[Mention]] = []
        self.notes: dict[Hashable, Any] = {}  # for the listener's own use

        # The locals and names that lead to followed code, and those that hold something which depends on the GPU.
        self.leading: set[Mention] = set()
        self.varying: set[Mention] = set()
        self.related: tuple[s.Local, ...] = ()  # the locals whose combinations of numbers are kept
        self.addresses: Set[s.Local] = frozenset()  # the parameters that were given one
        self.returned: list[tuple[Value | Deferred, State]] = []
        self.breaks: list[State] = []
        self.continues: list[State] = []
        self.switch: OpenSwitch | None = None
        # The configurations that may have left the function, or a loop or switch, since the innermost branch began.
        self.exited: Configs = 0
        self.jumped: Configs = 0
        # The configurations that may have thrown or trapped since the function began.
        self.aborted: Configs = 0
        self.varying_reads = 0  # grows each time a value that depends on the configuration is tested
        self.activity = 0  # grows with each statement that may do something
        self.loop_depth = 0
        self.is_controlled = False  # whether the configuration has chosen the branch that is being run
        self.is_guessing = False  # whether it is run as if it were taken, though an unknown decides that
        self.is_probed = False  # whether it was called in such a branch, to see if it refuses
        self.is_result_read = True
        self.unseen: Obstacle | None = None  # the last thing that gave an unknown value
        # Grows each time a constant that is not known is read, or one of the locals that come from such a constant.
        self.guesses = 0
        self.guessed: set[s.Local] = set()
        self.has_guessed = False  # whether such a constant, or a type that is not known, has steered the run
        self.steps = 0

    def value(self, node: s.Node) -> Value:
        if self.listener.hears_expressions:
            self.listener.expression(self, node)
        return EVALUATORS[type(node)](self, node)

    def execute(self, node: s.Node | None) -> None:
        if node is not None and (self.state.path or self.switch):
            EXECUTORS[s.Node](self, node)

    def execute_now(self, node: s.Node) -> None:
        self.listener.statement(self, node)
        EXECUTORS.get(type(node), Frame.value)(self, node)

    def leads(self, node: s.Node) -> bool:
        """Whether some code names what is being followed, or something that holds it."""
        mentioned = self.code.mentioned_in(node)
        return not (mentioned.isdisjoint(self.analysis.followed) and mentioned.isdisjoint(self.leading))

    def may_vary(self, node: s.Node) -> bool:
        mentioned = self.code.mentioned_in(node)
        return not mentioned.isdisjoint(self.varying) or self.policy.is_source(self, mentioned)

    def must_run(self, node: s.Node) -> bool:
        mentioned = self.code.mentioned_in(node)
        lacks = mentioned.isdisjoint
        if lacks(self.analysis.followed) and lacks(self.leading) and lacks(self.varying) and lacks(self.listener.words):
            return self.policy.is_source(self, mentioned)
        return True

    @property
    def may_be_refusing(self) -> bool:
        """Whether only some GPUs get here, so that a call may be what turns them away."""
        if self.is_controlled or self.is_probed:
            return True
        return bool(self.state.by_configuration) and not self.leads(self.code.tree)

    def is_address(self, node: s.Node) -> bool:
        """A pointer has the value of what it points to, so that does not tell whether it is null."""
        while type(node) is s.Cast:
            node = node.operand
        if type(node) is s.Name and node.local and self.run.addresses:
            return self.environment.slot(node.local) in self.run.addresses
        return type(node) is s.Unary and node.operator == "&"

    def holds_followed(self, value: Value) -> bool:
        found, leads = callables_in(value), self.analysis.leads
        return bool(found) and any(key.carries if type(key) is Closure else leads(key) for key, _ in found)

    def placed(self, where: Layered) -> Layered:
        return self.policy.placed(where, self.code.unit)

    def span(self, node: s.Node) -> Span:
        return self.semantics.codes.span(node)

    def type_of(self, node: s.Node) -> t.Argument:
        return self.semantics.type_of(node, self.environment)

    def varies(self, value: Value) -> bool:
        """Whether a value differs between the configurations that get here."""
        for part in with_parts(value):
            if len(part) > 1:
                here = possibly(self.state.path)
                if any(0 != where & here != here for where in part.values()):
                    return True
        return False

    def varies_by_target(self, value: Value) -> bool:
        here = possibly(self.state.path)
        parts = (part for part in with_parts(value) if len(part) > 1)
        return any(varies_by_target(where & here, here) for part in parts for where in part.values())

    def here(self, value: Value) -> Value:
        """A value without the alternatives that this path rules out."""
        if len(value) == 1 and ALWAYS in value.values():
            return value
        path = possibly(self.state.path)
        left = {key: where for key, where in value.items() if where & path}
        if len(left) == 1 and not self.state.path & ~next(iter(left.values())):
            return dict.fromkeys(left, ALWAYS)
        return left or OPAQUE_VALUE

    def as_value(self, argument: t.Argument, node: s.Node) -> Value:
        """The value of a template's argument, or of another constant."""
        if type(argument) is t.Varying:
            options = ((self.as_value(each, node), self.placed(where)) for each, where in argument.options)
            return collected((key, where & within) for value, within in options for key, where in value.items())
        if type(argument) is t.External:
            return self.policy.unknown_name(self, node, argument)
        if argument is t.UNBOUND:
            return self.unknown(self.unbound(), "a template's argument is not known", node)
        if isinstance(argument, t.Type | t.Pack):
            return self.unknown(self.unbound(), "a constant could not be evaluated", node)
        return {argument: ALWAYS}

    def unbound(self) -> Value:
        self.run.guesses += 1
        return self.policy.unbound

    def unknown(self, value: Value, reason: str, node: s.Node, help_: str = "") -> Value:
        """Keep the reason for an unknown value, in case a test of it leaves something undecided."""
        self.run.unseen = Obstacle(reason, node, help_)
        return value

    def note(self, what: Hashable, span: Span, inner: Span | None = None) -> None:
        state, decisions = self.state, tuple(self.decisions)
        self.add(
            Event(what, span, state.path, state.is_gated, state.by_configuration, decisions, state.obstacle, (), inner)
        )

    def add(self, event: Event) -> None:
        if not event.reach or self.symbol is None:
            return
        # Routes that the same configurations take are one; routes that differ may each need their own explanation.
        key = (event.what, event.span, event.reach, event.by_configuration, self.listener.identity(self.symbol, event))
        if key not in self.events or (self.events[key].is_gated and not event.is_gated):
            self.events[key] = event

    def mark(self, key: Hashable, where: Layered = ALWAYS) -> None:
        self.activity += 1
        self.marks[key] = self.marks.get(key, 0) | self.state.path & where

    def miss(self, name: str, reason: str, node: s.Node) -> None:
        """A use of a name could not be followed, so a check may stand between here and what it names."""
        if name in self.analysis.followed:
            self.run.missed.setdefault(name, Obstacle(reason, node))

    def miss_all(self, node: s.Node, is_launch: bool = False) -> None:
        """Followed code may be called here, by a way that is not understood."""
        obstacle = Obstacle(f"it could not be told what `{self.code.spelling(node)[:60]}` calls", node)
        self.run.missed.setdefault(ANY_NAME, obstacle)
        if is_launch:
            self.run.missed.setdefault(ANY_KERNEL, obstacle)

    def doubt(self, configs: Configs, reason: str, node: s.Node, help_: str = "") -> None:
        """Something unseen may have stopped these configurations here."""
        if self.prunes and (affected := configs & self.state.path):
            self.exited |= affected
            self.aborted |= affected
            self.state.path = doubted(self.state.path, configs)
            self.state.obstacle = self.state.obstacle or Obstacle(reason, node, help_)

    def leave(self) -> None:
        self.exited |= possibly(self.state.path)
        self.state = State(0, {})

    def stop(self, node: s.Node) -> None:
        self.listener.stop(self, node)
        if self.prunes and self.policy.stops_at_traps:
            self.aborted |= possibly(self.state.path)
            self.leave()
