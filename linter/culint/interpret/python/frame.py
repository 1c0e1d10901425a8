"""One run of a Python function, as a `Frame` that the shared branching can work on."""

import ast
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, cast

from msgspec import Struct

from culint.cuda.configs import EVERY_GPU, varies_by_target
from culint.cuda.truth import Layered, Truth, possibly
from culint.interpret.branching import branch
from culint.interpret.frame import Frame
from culint.interpret.objects import UNSET, Deferred, Literal, Record, one_result
from culint.interpret.policy import Policy
from culint.interpret.python.objects import (
    NONE,
    External,
    lifted,
    tells_gpus_apart,
    truth_in_python,
    without_overrides,
)
from culint.interpret.state import Variables
from culint.parse import syntax as s
from culint.preprocess.values import (
    ANY,
    ANY_VALUE,
    COMPARISONS,
    OPAQUE,
    OPAQUE_VALUE,
    VERDICT,
    Data,
    Value,
    binary,
    collected,
    is_unknown,
)
from culint.source.spans import Span
from culint.symbols.python_definitions import Definition, Module

if TYPE_CHECKING:
    from culint.interpret.python.analysis import PythonAnalysis

# The modules for expressions and statements fill these.
EXPRESSIONS: dict[type, Callable[["PythonFrame", Any], Value]] = {}
STATEMENTS: dict[type, Callable[["PythonFrame", Any], None]] = {}

SYMBOLS: dict[type, str] = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
# How many values, each of which needs the one before, are worked out.
_MAX_CHAIN = 60


class Python(s.Node):
    """A piece of Python among the shared syntax nodes. `compute` stands in for evaluating it."""

    module: Module
    tree: ast.AST
    compute: Callable[[], Value] | None = None


class _Code(Struct):
    """What the shared branching asks of the code that it runs."""

    tree: Python
    is_model: bool = False

    def span(self, node: s.Node) -> Span:
        return Span(self.tree.module.path, node.start, node.end)

    def spelling(self, node: s.Node) -> str:
        return " ".join(
            self.tree.module.file.text[node.start : node.end].encode("latin-1").decode(errors="replace").split()
        )


def span_of(node: s.Node) -> Span:
    """Where a node that a `PythonFrame` made stands."""
    inner = next(each for each in s.walk(node) if isinstance(each, Python))
    return Span(inner.module.path, node.start, node.end)


class PythonPolicy(Policy):
    universe = EVERY_GPU
    data = ANY_VALUE

    def test(self, value: Value) -> Truth:
        return truth_in_python(without_overrides(value))

    def operation(self, frame: Frame, operator: str, left: Value, right: Value) -> Value:
        return compared(operator, left, right)


def compared(operator: str, left: Value, right: Value) -> Value:
    left, right = without_overrides(left), without_overrides(right)
    return (
        collected(
            (result, both & within)
            for one, where in left.items()
            for other, its in right.items()
            if (both := where & its)
            for result, within in _compared(operator, one, left, other, right).items()
        )
        or OPAQUE_VALUE
    )


def _compared(operator: str, one: Hashable, left: Value, other: Hashable, right: Value) -> Value:
    one, other = (ANY if each is UNSET else each for each in (one, other))
    for key, value, opposite, facing in ((one, left, other, right), (other, right, one, left)):
        if not is_unknown(key):
            continue
        if key is OPAQUE or (key is VERDICT and (not isinstance(opposite, int | float) or operator in ("==", "!="))):
            return OPAQUE_VALUE
        if tells_gpus_apart(facing) and not is_unknown(opposite):
            return OPAQUE_VALUE  # a capability against a threshold that is not in sight
        is_chosen_by_gpu = type(opposite) is Literal and varies_by_target(possibly(value.get(opposite, 0)), EVERY_GPU)
        if is_chosen_by_gpu and operator in ("==", "!="):
            return {int(operator == "!="): -1}
    if is_unknown(one) or is_unknown(other):
        one, other = (
            each if isinstance(each, int | Data) else OPAQUE if each is OPAQUE else ANY for each in (one, other)
        )
        return binary(operator, {one: -1}, {other: -1})
    is_plain = all(each is NONE or isinstance(each, int | float | str | Record) for each in (one, other))
    if not is_plain and one != other and External in (type(one), type(other)) and NONE not in (one, other):
        return (
            {0: -1, 1: -1}
            if type(one) is not type(other) or operator not in ("==", "!=")
            else {int(operator == "!="): -1}
        )
    if not is_plain:
        return {int((one == other) == (operator == "==")): -1} if operator in ("==", "!=") else OPAQUE_VALUE
    result = lifted(COMPARISONS[operator], {one: -1}, {other: -1})
    return OPAQUE_VALUE if ANY in result and (tells_gpus_apart(left) or tells_gpus_apart(right)) else result


class PythonFrame(Frame):
    def __init__(self, analysis: "PythonAnalysis", definition: Definition) -> None:
        self.python, self.definition, self.module = analysis, definition, definition.module
        # The shared branching needs none of what is particular to C++ in these.
        stand_ins: tuple[Any, ...] = (analysis, definition, None, _Code(self.node(definition.node)))
        super().__init__(*stand_ins)
        self.receiver: Hashable = None
        self.only_for = ""  # the variable or field whose value is all that is wanted of this run
        self.is_trying = False  # whether a handler may catch what is raised here
        self.leading_names: set[str] = set()  # the variables that hold followed code

    def node(self, tree: ast.AST, compute: Callable[[], Value] | None = None) -> Python:
        span = self.module.span(tree)
        return Python(span.start, span.end, self.module, tree, compute)

    def span(self, node: s.Node) -> Span:
        return self.code.span(node)

    def value(self, node: s.Node) -> Value:
        assert isinstance(node, Python)
        return node.compute() if node.compute else self.evaluate(node.tree)

    def evaluate(self, tree: ast.AST) -> Value:
        self.python.step()
        if tree in self.python.watched and isinstance(tree, ast.expr):
            self.python.watch(self, tree)
        return EXPRESSIONS.get(type(tree), EXPRESSIONS[ast.expr])(self, tree)

    def run_all(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if self.state.path:
                STATEMENTS[ast.stmt](self, statement)

    def leads_to_followed(self, tree: ast.AST) -> bool:
        if self.python.watched and isinstance(tree, ast.stmt | ast.expr) and self.python.wants(self, tree):
            return True
        words = self.module.facts(tree).words
        return not (words.isdisjoint(self.python.followed) and words.isdisjoint(self.leading_names))

    def condition(self, tree: ast.expr) -> s.Node:
        """A test in the shared syntax, down to its comparisons."""
        if tree in self.python.watched:
            self.python.watch(self, tree)
        start, end = (node := self.node(tree)).start, node.end
        if isinstance(tree, ast.UnaryOp) and isinstance(tree.op, ast.Not):
            return s.Unary(start, end, "!", self.condition(tree.operand))
        if isinstance(tree, ast.BoolOp):
            parts, symbol = [*map(self.condition, tree.values)], "&&" if isinstance(tree.op, ast.And) else "||"
        elif isinstance(tree, ast.Compare) and all(type(each) in SYMBOLS for each in tree.ops):
            sides, symbol = [self.node(each) for each in (tree.left, *tree.comparators)], "&&"
            pairs = zip(sides, tree.ops, sides[1:], strict=False)
            parts = [s.Binary(start, end, SYMBOLS[type(op)], left, right) for left, op, right in pairs]
        elif isinstance(tree, ast.Compare):
            return self.node(tree, lambda: EXPRESSIONS[ast.cmpop](self, tree))
        else:
            return node
        whole = parts[0]
        for part in parts[1:]:
            whole = s.Binary(start, end if part is parts[-1] else part.end, symbol, whole, part)
        return whole

    def choose(self, condition: s.Node, if_true: Callable[[], Value], if_false: Callable[[], Value]) -> Value:
        values, taken = list[Value](), list[Layered]()
        branch(self, condition, lambda: values.append(if_true()), lambda: values.append(if_false()), taken=taken)
        return one_result([*zip(values, taken, strict=False)])

    def aside(self, variables: Variables, action: Callable[["PythonFrame"], Value]) -> Value:
        """Work out a value from every configuration, with no effect on the path."""
        python = self.python
        if python.chain > _MAX_CHAIN:
            return OPAQUE_VALUE
        its = PythonFrame(python, self.definition)
        its.run, its.decisions, its.receiver, its.state.variables = self.run, self.decisions, self.receiver, variables
        python.chain += 1
        try:
            return action(its)
        finally:
            python.chain -= 1

    def later(self, trees: list[ast.expr]) -> list[Value | Deferred]:
        """What cannot lead to followed code is worked out only if it is read."""
        variables = dict(self.state.variables) if trees else {}

        def put_off(tree: ast.expr) -> Deferred:
            return Deferred(lambda: self.aside(variables, lambda its: its.evaluate(tree)))

        return [self.evaluate(each) if self.leads_to_followed(each) else put_off(each) for each in trees]

    def not_known(self, reason: str, tree: ast.AST, value: Value = OPAQUE_VALUE) -> Value:
        return self.unknown(value, reason, self.node(tree))

    def quoted(self, tree: ast.AST) -> str:
        return f"`{cast(_Code, self.code).spelling(self.node(tree))[:60]}`"
