"""Whole numbers, as `$((...))`, `expr` and `bc` calculate with them."""

import ast
import operator
import re
import warnings
from collections.abc import Callable
from typing import Any

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def calculate(text: str, variable: Callable[[str], str]) -> int | None:
    """None if it is unknown. Decimals may be compared, as `bc` does with versions."""
    python = re.sub(r"(?<![\w.])(?:10#)?0*(?=\d)", "", text).replace("&&", " and ").replace("||", " or ")
    if len(python) > 200:
        return None

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as number):
                return number
            case ast.Name(name):
                return int(variable(name))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return _OPERATORS[type(op)](value(left), value(right))
            case ast.BoolOp(op, operands):
                return (any if isinstance(op, ast.Or) else all)(map(value, operands))
            case ast.UnaryOp(ast.USub() | ast.Not() as op, operand):
                return -value(operand) if isinstance(op, ast.USub) else not value(operand)
        raise ValueError

    try:
        with warnings.catch_warnings(action="ignore"):
            return int(value(ast.parse(re.sub("!(?!=)", " not ", python).strip(), mode="eval").body))
    except (SyntaxError, ValueError, KeyError, ArithmeticError):
        return None
