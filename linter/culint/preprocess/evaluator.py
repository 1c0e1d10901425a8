"""The one evaluator of expressions, for `#if` conditions and for C++ alike."""

from culint.cuda.truth import ALWAYS, Truth
from culint.parse import syntax as s
from culint.preprocess.values import OPAQUE_VALUE, Value, binary, constant, from_truth, merged, truth_of, unary


class Evaluator:
    """Knows the operators. Subclasses say what names and the other kinds of expression mean."""

    def value(self, node: s.Node) -> Value:
        if isinstance(node, s.Number):
            return {node.value: ALWAYS}
        if isinstance(node, s.Binary):
            if node.operator in ("&&", "||"):
                return from_truth(self.truth(node))
            left, right = self.value(node.left), self.value(node.right)
            return right if node.operator == "," else self.operation(node, left, right)
        if isinstance(node, s.Unary):
            if node.operator == "!":
                return from_truth(self.truth(node))
            return unary(node.operator, self.value(node.operand))
        if isinstance(node, s.Choice):
            return self.choice(node)
        return self.operand(node)

    def truth(self, node: s.Node) -> Truth:
        if isinstance(node, s.Binary) and node.operator in ("&&", "||"):
            left, right = self.truth(node.left), self.truth(node.right)
            return left.both(right) if node.operator == "&&" else left.either(right)
        if isinstance(node, s.Unary) and node.operator == "!":
            return self.truth(node.operand).negated()
        return truth_of(self.value(node))

    def operation(self, node: s.Binary, left: Value, right: Value) -> Value:
        return binary(node.operator, left, right)

    def choice(self, node: s.Choice) -> Value:
        condition, if_true, if_false = self.truth(node.condition), self.value(node.if_true), self.value(node.if_false)
        result = merged((if_true, condition.true), (if_false, condition.false))
        if any(isinstance(key, s.Unsigned) for key in (*if_true, *if_false)):
            return binary("+", result, constant(s.Unsigned(0)))
        return result

    def operand(self, node: s.Node) -> Value:
        return OPAQUE_VALUE
