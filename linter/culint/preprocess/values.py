"""Values that depend on the configuration, and C's arithmetic on them.

A value maps each thing that it can be to the configurations in which it can be that.
"""

import operator
from collections.abc import Callable, Hashable, Iterable
from enum import Enum
from math import inf
from typing import TypeAlias

from msgspec import Struct

from culint.cuda.truth import ALWAYS, POSSIBLE_LAYER, Layered, Truth
from culint.parse.syntax import Unsigned

Value: TypeAlias = dict[Hashable, Layered]

MAX_ALTERNATIVES = 96


class Data(Struct, frozen=True):
    """A run-time number that is free to be anything within its bounds."""

    low: float = -inf
    high: float = inf
    excluded: frozenset[int] = frozenset()

    def admits(self, number: int) -> bool:
        return self.low <= number <= self.high and number not in self.excluded


class Enumerator(str):
    """One with no value written. It keeps its name for messages, and has a number for arithmetic."""

    number: int


class NonNull:
    """The base of things that are known not to be a null pointer."""

    __slots__ = ()


class Unknown(Enum):
    OPAQUE = "could be the protection"
    FORGOTTEN = "a constant that was not kept: opaque, except against data"
    VERDICT = "the result of an unseen function: data in arithmetic, but opaque as a condition"

    __hash__ = object.__hash__


ANY = Data()
OPAQUE, FORGOTTEN, VERDICT = Unknown.OPAQUE, Unknown.FORGOTTEN, Unknown.VERDICT
ANY_VALUE: Value = {ANY: ALWAYS}
OPAQUE_VALUE: Value = {OPAQUE: ALWAYS}
VERDICT_VALUE: Value = {VERDICT: ALWAYS}

COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
}  # fmt: skip
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _shifted(a: int, by: int) -> int:
    return a << min(by, 64) if by >= 0 else a >> min(-by, 64)


_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "&": operator.and_, "|": operator.or_, "^": operator.xor,
    "/": _quotient, "%": lambda a, b: a - b * _quotient(a, b),
    "<<": _shifted, ">>": lambda a, b: _shifted(a, -b), "min": min, "max": max,
}  # fmt: skip


_REAL_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "min": min, "max": max,
}  # fmt: skip


def is_unknown(key: Hashable) -> bool:
    return isinstance(key, Data | Unknown)


def constant(key: Hashable) -> Value:
    return {key: ALWAYS}


def collected(pairs: Iterable[tuple[Hashable, Layered]]) -> Value:
    value: Value = {}
    for key, where in pairs:
        if where:
            value[key] = value.get(key, 0) | where
    if len(value) > MAX_ALTERNATIVES:
        return {OPAQUE: extent(value)}
    return value


def extent(value: Value) -> Layered:
    covered = 0
    for where in value.values():
        covered |= where
    return covered


def merged(*parts: tuple[Value, Layered]) -> Value:
    """Each value within its set."""
    return collected((key, where & within) for value, within in parts for key, where in value.items())


def truth_of(value: Value) -> Truth:
    true = false = 0
    for key, where in value.items():
        if type(key) is Data:
            true |= where
            false |= where if key.admits(0) else 0
        elif key == 0:
            false |= where
        elif isinstance(key, int | float | NonNull):
            true |= where
        else:
            true |= where & POSSIBLE_LAYER
            false |= where & POSSIBLE_LAYER
    return Truth(true, false)


def from_truth(truth: Truth) -> Value:
    return {key: where for key, where in ((1, truth.true), (0, truth.false)) if where}


def unary(symbol: str, value: Value) -> Value:
    if symbol == "-":
        return binary("-", constant(0), value)
    return binary("^", value, constant(-1)) if symbol == "~" else value


def binary(symbol: str, left: Value, right: Value) -> Value:
    return collected(
        (result, both)
        for a, where_a in left.items()
        for b, where_b in right.items()
        if (both := where_a & where_b)
        for result in _results(symbol, a, b)
    )


def _results(symbol: str, a: Hashable, b: Hashable) -> tuple[Hashable, ...]:
    if isinstance(a, int) and isinstance(b, int):
        return (_integer_result(symbol, a, b),)
    if isinstance(a, int | float) and isinstance(b, int | float):
        return (_real_result(symbol, a, b),)
    if (type(a) is Enumerator or type(b) is Enumerator) and {type(a), type(b)} <= {Enumerator, int}:
        return _results(symbol, getattr(a, "number", a), getattr(b, "number", b))
    if a is OPAQUE or b is OPAQUE:
        return (OPAQUE,)
    if a is FORGOTTEN or b is FORGOTTEN:
        return (ANY if type(a) is Data or type(b) is Data else FORGOTTEN,)
    if type(a) is tuple and type(b) is tuple and symbol in COMPARISONS:
        for item_a, item_b in zip(a, b, strict=False):
            if not (isinstance(item_a, int) and isinstance(item_b, int)):
                return (OPAQUE,)
            if item_a != item_b:
                return (_integer_result(symbol, item_a, item_b),)
        return (_integer_result(symbol, 0, 0),)
    if isinstance(a, str) and isinstance(b, str) and symbol in ("==", "!="):
        return (int((a == b) == (symbol == "==")),)
    if symbol in ("==", "!=") and isinstance(a, NonNull) and b == 0:
        return (int(symbol == "!="),)
    if not (is_unknown(a) or is_unknown(b)):
        return (OPAQUE,)
    if symbol in COMPARISONS:
        if isinstance(a, int):
            symbol, a, b = MIRRORED[symbol], b, a
        if not isinstance(b, int):
            return (0, 1)
        return tuple(int(s == symbol) for s in (symbol, NEGATED[symbol]) if narrowed(a, s, b) is not None)
    if symbol in ("min", "max"):
        pick, (low_a, high_a), (low_b, high_b) = min if symbol == "min" else max, _bounds(a), _bounds(b)
        return (Data(pick(low_a, low_b), pick(high_a, high_b)),)
    return (ANY,)


def _integer_result(symbol: str, a: int, b: int) -> Hashable:
    is_shift = symbol in ("<<", ">>")
    is_unsigned = type(a) is Unsigned or (type(b) is Unsigned and not is_shift)
    if is_unsigned and not is_shift:
        a, b = a % 2**64, b % 2**64
    if symbol in COMPARISONS:
        return int(COMPARISONS[symbol](a, b))
    if symbol not in _ARITHMETIC or (symbol in ("/", "%") and not b):
        return OPAQUE
    result = _ARITHMETIC[symbol](a, b)
    return Unsigned(result % 2**64) if is_unsigned else (result + 2**63) % 2**64 - 2**63


def _real_result(symbol: str, a: float, b: float) -> Hashable:
    """Rounded, since `8 + 6 / 10.0` is meant to be 8.6."""
    if symbol in COMPARISONS:
        return int(COMPARISONS[symbol](a, b))
    if symbol not in _REAL_ARITHMETIC or (symbol == "/" and not b):
        return OPAQUE
    return float(round(_REAL_ARITHMETIC[symbol](a, b), 9))


def _bounds(key: Hashable) -> tuple[float, float]:
    if isinstance(key, int):
        return key, key
    return (key.low, key.high) if isinstance(key, Data) else (-inf, inf)


def narrowed(key: Hashable, symbol: str, number: int) -> Hashable | None:
    """What is left of an alternative once `it SYMBOL number` is known to hold. None if it cannot hold."""
    if isinstance(key, int):
        return key if _integer_result(symbol, key, number) else None
    if key is VERDICT:
        key = ANY
    if not isinstance(key, Data):
        return key
    if symbol == "==":
        return number if key.admits(number) else None
    if symbol == "!=":
        excluded = key.excluded | {number} if len(key.excluded) < MAX_ALTERNATIVES else key.excluded
        return None if key.low == key.high == number else Data(key.low, key.high, excluded)
    low = max(key.low, number + (symbol == ">")) if symbol[0] == ">" else key.low
    high = min(key.high, number - (symbol == "<")) if symbol[0] == "<" else key.high
    return Data(low, high, key.excluded) if low <= high else None


def simplified(value: Value) -> Value:
    """Fold numbers into the run-time data that shares their configurations, so that values stay small."""
    if len(value) < 2 or not any(type(key) is Data for key in value):
        return value
    by_set: dict[Layered, list[Hashable]] = {}
    for key, where in value.items():
        by_set.setdefault(where, []).append(key)
    return collected((key, where) for where, keys in by_set.items() for key in _hull(keys))


def _hull(keys: list[Hashable]) -> list[Hashable]:
    data = [key for key in keys if isinstance(key, Data)]
    numbers = [key for key in keys if isinstance(key, int)]
    if not data or len(data) + len(numbers) < len(keys):
        return keys
    lows, highs = zip(*map(_bounds, keys), strict=True)
    gaps = (n for each in data for n in each.excluded if n not in numbers and not any(d.admits(n) for d in data))
    return [Data(min(lows), max(highs), frozenset(gaps))]
