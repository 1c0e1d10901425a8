"""The constants that a size may be, as a range. None stands for a size that is always run-time data."""

from collections.abc import Callable, Iterable
from math import inf
from typing import NamedTuple, TypeAlias


class Range(NamedTuple):
    low: float
    high: float


Estimate: TypeAlias = Range | None

ANY, FLAG, ONE = Range(0, inf), Range(0, 1), Range(1, 1)
TESTS = frozenset(("<", "<=", ">", ">=", "==", "!=", "&&", "||", "and", "or"))


def exactly(number: float) -> Range:
    return Range(max(number, 0), max(number, 0))


def hull(estimates: Iterable[Estimate]) -> Estimate:
    found = None
    for each in filter(None, estimates):
        found = Range(min(found.low, each.low), max(found.high, each.high)) if found else each
        if found == ANY:
            break
    return found


def most(estimate: Estimate, otherwise: float = 0) -> float:
    return estimate.high if estimate else otherwise


def _times(a: float, b: float) -> float:
    return a and b and a * b


def _power(exponent: float) -> float:
    return 2**exponent if exponent < 64 else inf


def _divided(a: Range, b: Range) -> Range:
    low = 0 if inf in (a.low, b.high) else a.low // (b.high or 1)
    return Range(low, a.high // (b.low or 1) if type(a.high) is int else a.high / (b.low or 1))


_OPERATIONS: dict[str, Callable[[Range, Range], Range]] = {
    "+": lambda a, b: Range(a.low + b.low, a.high + b.high),
    "-": lambda a, b: Range(max(a.low - b.high, 0), max(a.high - b.low, 0)),
    "*": lambda a, b: Range(_times(a.low, b.low), _times(a.high, b.high)),
    "/": _divided,
    "%": lambda a, b: Range(0, min(a.high, b.high)),
    "<<": lambda a, b: Range(a.low, _times(a.high, _power(b.high))),
    ">>": lambda a, b: _divided(a, Range(_power(min(b.low, 63)), _power(b.high))),
    "&": lambda a, b: Range(0, min(a.high, b.high)),
    "|": lambda a, b: Range(0, a.high + b.high),
    "min": lambda a, b: Range(min(a.low, b.low), min(a.high, b.high)),
    "max": lambda a, b: Range(max(a.low, b.low), max(a.high, b.high)),
}


def combined(operator: str, left: Estimate, right: Estimate) -> Estimate:
    if left is None or right is None:
        return None
    return _OPERATIONS[operator](left, right) if operator in _OPERATIONS else ANY
