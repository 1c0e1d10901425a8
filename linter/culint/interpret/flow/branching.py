"""Conditions: splitting the state in two, and putting it together again."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import structs

from culint.cuda.configs import Configs, varies_by_target
from culint.cuda.truth import ALWAYS, POSSIBLE_LAYER, Layered, Truth, possibly, surely
from culint.interpret.flow.state import State, joined
from culint.parse import syntax as s
from culint.preprocess.evaluator import Evaluator
from culint.preprocess.values import (
    COMPARISONS,
    MIRRORED,
    NEGATED,
    Value,
    collected,
    constant,
    is_unknown,
    merged,
    narrowed,
    truth_of,
)
from culint.preprocess.variants import ARM
from culint.source.spans import Span
from culint.symbols.bodies import Code

Action = Callable[[], object]


class Decision(NamedTuple):
    """A test whose result depends on the configuration."""

    span: Span
    true: Configs
    false: Configs
    arm: int | None = None  # its index, if it is an `#if`
    launches: bool = False  # whether a kernel is launched on its true side


def doubted(path: Layered, configs: Configs) -> Layered:
    """Keep some configurations only as a possibility."""
    return path & ~(surely(configs) & ~POSSIBLE_LAYER) if configs else path


def place_of(node: s.Node) -> str | None:
    """The name under which a variable or its member is tracked. Pointers and elements stand for their targets."""
    if isinstance(node, s.Name):
        return node.name
    if isinstance(node, s.Member):
        owner = place_of(node.owner)
        return node.member.name if owner == "this" else owner and f"{owner}.{node.member.name}"
    if isinstance(node, s.Unary) and node.operator in "*&":
        return place_of(node.operand)
    return place_of(node.owner) if isinstance(node, s.Index) else None


def arm_tested_by(node: s.Node) -> int | None:
    if isinstance(node, s.Call) and isinstance(node.callee, s.Name) and node.callee.name == ARM:
        index = node.arguments[0]
        return index.value if isinstance(index, s.Number) else None
    return None


class Branching(Evaluator):
    state: State
    code: Code
    universe: Configs
    decisions: list[Decision]
    # The configurations that may have left the function, or a loop or switch, since the innermost branch began.
    exited: Configs = 0
    jumped: Configs = 0
    # The configurations that may have thrown or trapped since the function began.
    aborted: Configs = 0
    # Grows each time a value that depends on the configuration is compared.
    varying_reads = 0

    def arm_truth(self, index: int) -> Truth:
        raise NotImplementedError

    def test(self, value: Value) -> Truth:
        return truth_of(value)

    def varies(self, value: Value) -> bool:
        """Whether a value differs between the configurations that get here."""
        if len(value) < 2:
            return False
        here = possibly(self.state.path)
        return any(where & here and here & ~where for where in value.values())

    def observe(self, node: s.Node, truth: Truth) -> None:
        """Called with each test, on the path that reaches it."""
        here = possibly(self.state.path)
        true, false = truth.true & here, truth.false & here
        if true != false and true and false:
            arm = arm_tested_by(node)
            span = self.code.span(node) if arm is None else self.code.unit.directive_span(arm)
            self.decisions.append(Decision(span, true, false, arm))
            self.varying_reads += 1

    def truth(self, node: s.Node) -> Truth:
        before = self.state.path
        true, false = self.split(node)
        truth = Truth(true.path, false.path)
        self.state = joined(true, false)
        self.state.path |= before & surely(possibly(self.state.path) & ~self.exited)
        # A result that is the same all along the path is a plain constant, whatever the path.
        return Truth(*(ALWAYS if side == before else side for side in truth))

    def split(self, node: s.Node) -> tuple[State, State]:
        """The states in which a condition is true and false."""
        if isinstance(node, s.Unary) and node.operator == "!":
            true, false = self.split(node.operand)
            return false, true
        if not self.state.path:
            return self.state, self.state.within(0)
        if not (isinstance(node, s.Binary) and node.operator in ("&&", "||")):
            return self._split_on_one_test(node)
        entry = self.state
        true, false = self.split(node.left)
        is_and = node.operator == "&&"
        open_, decided = (true, false) if is_and else (false, true)
        # The right side can settle the result whatever an unknown on the left is.
        self.state = structs.replace(open_, path=entry.path & surely(possibly(open_.path)))
        true, false = self.split(node.right)
        (true if is_and else false).path &= open_.path
        true, false = (true, joined(decided, false)) if is_and else (joined(decided, true), false)
        _settle(entry.path, true, false)
        self.state = entry
        self.observe(node, Truth(true.path, false.path))
        return true, false

    def _split_on_one_test(self, node: s.Node) -> tuple[State, State]:
        if (arm := arm_tested_by(node)) is not None:
            truth, comparisons = self.arm_truth(arm), []
        elif isinstance(node, s.Binary) and node.operator in COMPARISONS:
            left, right = self.value(node.left), self.value(node.right)
            truth = truth_of(self.operation(node, left, right))
            comparisons = [(node.left, left, node.operator, right), (node.right, right, MIRRORED[node.operator], left)]
            if isinstance(node.left, s.Text) or isinstance(node.right, s.Text):
                comparisons = []  # all literals have one value, so being equal to one says nothing of the next
        else:
            value = self.value(node)
            truth, comparisons = self.test(value), [(node, value, "!=", constant(0))]
        self.observe(node, truth)
        true, false = self.state.within(truth.true), self.state.within(truth.false)
        for subject, value, symbol, bound in comparisons:
            self.narrow(true, subject, value, symbol, bound)
            self.narrow(false, subject, value, NEGATED[symbol], bound)
            if self.varying_reads and len(bound) == 1 and _is_one_of_several(value) and (place := place_of(subject)):
                _doubt_combinations(place, true, false)
        return true, false

    def narrow(self, state: State, subject: s.Node, value: Value, symbol: str, bound: Value) -> None:
        """Remember that `subject SYMBOL bound` holds."""
        is_variable = isinstance(subject, s.Name) and subject.name in state.variables
        if not is_variable or not all(isinstance(key, int) for key in bound):
            return
        if len(value) > 8 and not any(map(is_unknown, value)):
            return  # a capability: the path already says which of its values are left
        left = (
            (narrowed(key, symbol, number), where & bound_where)
            for key, where in value.items()
            for number, bound_where in bound.items()
            if isinstance(number, int)
        )
        state.variables[place_of(subject) or ""] = collected(pair for pair in left if pair[0] is not None)

    def branch(self, condition: s.Node, if_true: Action, if_false: Action, is_compile_time: bool = False) -> None:
        entry, reads = self.state, self.varying_reads
        true, false = self.split(condition)
        _settle(entry.path, true, false)
        either_way = possibly(true.path & false.path)
        is_directive = arm_tested_by(condition) is not None
        for side in (true, false):
            if either_way and not is_directive:
                side.path = doubted(side.path, either_way & (self.unsure_of(is_compile_time) | side.wary))
                side.is_gated, side.by_configuration = True, False
            if self.varying_reads != reads:
                side.by_configuration = True
        self.alternatives(entry, (true, if_true), (false, if_false), doubt_partial_exits=is_directive)

    def unsure_of(self, is_compile_time: bool) -> Configs:
        """Where a test that can go either way is not known to be on run-time data."""
        return self.universe if is_compile_time else 0

    def alternatives(self, entry: State, *sides: tuple[State, Action], doubt_partial_exits: bool = False) -> None:
        """Run each action from its state, then join them."""
        exited, jumped = self.exited, self.jumped
        self.exited = self.jumped = 0
        ends = []
        for start, action in sides:
            if start.path:
                self.state = start
                action()
                ends.append(self.state)
        self.rejoin(entry, ends, doubt_partial_exits)
        self.exited |= exited
        self.jumped |= jumped

    def rejoin(self, entry: State, ends: list[State], doubt_partial_exits: bool = False) -> None:
        state = self.state = joined(*ends)
        left, remaining = self.exited | self.jumped, possibly(state.path)
        state.path |= entry.path & surely(remaining & ~left)
        if not left:
            state.is_gated, state.by_configuration = entry.is_gated, entry.by_configuration
        elif varies_by_target(left, remaining):
            state.wary |= left & remaining
            if doubt_partial_exits:
                state.path = doubted(state.path, left)

    def choice(self, node: s.Choice) -> Value:
        parts: list[tuple[Value, Layered]] = []

        def evaluate(side: s.Node) -> Action:
            return lambda: parts.append((self.value(side), self.state.path))

        self.branch(node.condition, evaluate(node.if_true), evaluate(node.if_false))
        return parts[0][0] if len(parts) == 1 else merged(*parts)

    def doubt(self, configs: Configs) -> None:
        """Something unseen may have stopped these configurations here."""
        self.exited |= configs & self.state.path
        self.aborted |= configs & self.state.path
        self.state.path = doubted(self.state.path, configs)

    def stop(self) -> None:
        self.exited |= possibly(self.state.path)
        self.state = State(0, {})


def _is_one_of_several(value: Value) -> bool:
    """Whether a value is a number from a known list, and not a flag."""
    return len(value) > 1 and all(isinstance(key, int) for key in value) and not value.keys() <= {0, 1}


def _doubt_combinations(place: str, true: State, false: State) -> None:
    """Each variable's numbers are kept apart, so it is not known which go together, as in a tile's width and height."""
    if either_way := possibly(true.path & false.path):
        for side in (true, false):
            if side.chosen - {place}:
                side.path = doubted(side.path, either_way)
            side.chosen |= {place}


def _settle(before: Layered, true: State, false: State) -> None:
    """Where only one side is possible, no unknown has a say."""
    only_true, only_false = possibly(true.path & ~false.path), possibly(false.path & ~true.path)
    true.path |= before & surely(only_true)
    false.path |= before & surely(only_false)
