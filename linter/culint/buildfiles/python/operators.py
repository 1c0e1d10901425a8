"""Python's operators, on values that may be partly unknown."""

import ast
import operator
import os
import re
from collections.abc import Callable
from typing import Any

from culint.buildfiles.python.values import UNKNOWN, Instance, Maybe, Opaque, PathText, Release, Unknown, is_known
from culint.buildfiles.text import joined, traced
from culint.buildfiles.unknowns import MARK, check_count

COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
}
_FIELD = re.compile(r"%(?:\((\w+)\))?([sdi%])")


def formatted(value: Any, specification: Any = None) -> str:
    """As `str` or a field of an f-string gives it."""
    if isinstance(value, Release):
        return ".".join(map(str, (*value, 0)[: max(2, len(value))]))
    if value is not None and not isinstance(value, str | int | float):
        return MARK
    if specification and not re.fullmatch(r"0?\d?(\.\d)?[dfs]?", specification):
        return MARK
    text: str = traced(format(value, specification or ""), value)
    return "".join(text) if type(text) is PathText else text


def combine(left: Any, op: ast.operator, right: Any) -> Any:
    if isinstance(op, ast.Add) and (isinstance(left, str) or isinstance(right, str)):
        return joined(side if isinstance(side, str) else MARK for side in (left, right))
    if isinstance(op, ast.Div) and (isinstance(left, PathText) or isinstance(right, str)):
        return PathText(os.path.join(*(side if isinstance(side, str) else MARK for side in (left, right))))
    if isinstance(op, ast.Mod) and isinstance(left, str):
        return _interpolated(left, right)
    if isinstance(op, ast.BitOr) and isinstance(left, dict) and isinstance(right, dict):
        return left | right
    if not is_known([left, right]) or not all(isinstance(s, set | tuple) or abs(s) < 2**32 for s in (left, right)):
        return UNKNOWN
    if isinstance(left, tuple) or isinstance(right, tuple):
        check_count(len(left) + len(right))
    return traced(_ARITHMETIC[type(op)](left, right), left, right) if type(op) in _ARITHMETIC else UNKNOWN


def _interpolated(template: str, values: Any) -> Any:
    if "%" in _FIELD.sub("", template):
        return UNKNOWN
    waiting = iter(values if type(values) is tuple else [values])
    pieces = []
    for at, piece in enumerate(re.split(r"(%(?:\(\w+\))?[sdi%])", template)):
        if field := at % 2 and _FIELD.fullmatch(piece):
            value = "%" if field[2] == "%" else values[field[1]] if field[1] else next(waiting, UNKNOWN)
            pieces.append(formatted(int(value) if isinstance(value, float) and field[2] != "s" else value))
        else:
            pieces.append(traced(piece, template))
    return joined(pieces)


def compare(left: Any, op: ast.cmpop, right: Any) -> bool | None:
    if isinstance(op, ast.In | ast.NotIn):
        found = _contains(right, left)
        return None if found is None else found == isinstance(op, ast.In)
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return None
    if isinstance(op, ast.Is | ast.IsNot):
        return (left is right) == isinstance(op, ast.Is)
    if is_known([left, right]):
        return bool(COMPARISONS[type(op)](left, right))
    if isinstance(op, ast.Eq | ast.NotEq):
        if _differ(left, right) or _differ(right, left):
            return isinstance(op, ast.NotEq)
        if isinstance(left, Instance) and isinstance(right, Instance) and "_value_" in left.attributes:
            return (left is right) == isinstance(op, ast.Eq)
    return None


def _differ(partial: Any, other: Any) -> bool:
    """Whether the known start of a string shows it."""
    if not isinstance(partial, str) or not is_known(other) or (partial.startswith("-" + MARK) and not other):
        return False
    return not (isinstance(other, str) and other.startswith(partial.partition(MARK)[0]))


def _contains(among: Any, item: Any) -> bool | None:
    if isinstance(among, Opaque) or not is_known(item):
        return None
    if item in among:
        return True
    if isinstance(among, str):
        return None if MARK in among else False
    parts = [part.value if isinstance(part, Maybe) else part for part in among]
    return False if all(compare(part, ast.Eq(), item) is False for part in parts) else None
