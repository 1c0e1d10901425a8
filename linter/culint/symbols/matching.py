"""Comparing types, and deducing a template's arguments from a pattern. None means that it cannot be told."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeAlias

from culint.cuda.layouts import toolkit_type
from culint.symbols import types as t
from culint.symbols.types import Argument

Verdict: TypeAlias = bool | None
Deduced: TypeAlias = dict[Hashable, Argument]

_COMPOUND = (t.Pointer, t.Reference, t.Const, t.Array, t.FunctionType)
# Each is a class of its own, and no alias.
_WMMA_CLASSES = frozenset(
    ("fragment", "matrix_a", "matrix_b", "accumulator", "row_major", "col_major", "tf32", "s4", "u4", "b1")
)


def all_of(verdicts: Iterable[Verdict]) -> Verdict:
    result: Verdict = True
    for verdict in verdicts:
        if verdict is False:
            return False
        result = result and verdict
    return result


def same(one: Argument, other: Argument) -> Verdict:
    return matches(one, other, None)


def matches(pattern: Argument, actual: Argument, deduced: Deduced | None) -> Verdict:
    """A placeholder of the pattern takes what it meets. With no `deduced`, it is a type like any other."""
    kind = type(pattern)
    if type(pattern) is t.Placeholder and deduced is not None:
        if actual is t.INVALID:
            return False
        if pattern.name not in deduced:
            deduced[pattern.name] = actual
            return True
        return same(deduced[pattern.name], actual)
    if pattern is t.INVALID or actual is t.INVALID:
        return False
    if type(actual) is t.Varying:
        verdicts = {matches(pattern, each, None if deduced is None else dict(deduced)) for each, _ in actual.options}
        return False if verdicts == {False} else None
    if kind in (t.Unresolved, t.Varying) or type(actual) is t.Unresolved:
        return None
    if kind is t.External or type(actual) is t.External:
        return _matches_external(pattern, actual, deduced)
    if type(pattern) is t.ClassType and type(actual) is t.ClassType:
        if pattern.symbol is not actual.symbol:
            return None if pattern.symbol.name == actual.symbol.name and _may_be_one(pattern, actual) else False
        if pattern.arguments is None or actual.arguments is None:
            return None
        outer = pattern.outer is None or matches(pattern.outer, actual.outer, deduced)
        return all_of((outer, matches_each(pattern.arguments, actual.arguments, deduced)))
    if kind is type(actual) and kind in (*_COMPOUND, t.Pack):
        return matches_each(t.parts(pattern), t.parts(actual), deduced)
    if kind is t.Const and type(actual) is t.Array:
        return None
    return pattern == actual


def matches_each(patterns: Sequence[Argument], actuals: Sequence[Argument], deduced: Deduced | None) -> Verdict:
    last = patterns[-1] if patterns else None
    if type(last) is t.Placeholder and last.is_pack and deduced is not None and len(actuals) >= len(patterns) - 1:
        actuals = (*actuals[: len(patterns) - 1], t.Pack(tuple(actuals[len(patterns) - 1 :])))
    if len(patterns) != len(actuals):
        return None if any(type(each[-1]) is t.Unresolved for each in (patterns, actuals) if each) else False
    return all_of([matches(pattern, actual, deduced) for pattern, actual in zip(patterns, actuals, strict=True)])


def _may_be_one(one: t.ClassType, other: t.ClassType) -> bool:
    """A declaration without a body may be the other's, and a generic instance any specialisation's."""
    is_open = not (one.symbol.has_body and other.symbol.has_body) or None in (one.arguments, other.arguments)
    return one.symbol.path == other.symbol.path and (is_open or one.symbol.is_model or other.symbol.is_model)


def _matches_external(pattern: Argument, actual: Argument, deduced: Deduced | None) -> Verdict:
    """An unseen name may be an alias of anything but a class of the project's own."""
    if type(pattern) is t.External and type(actual) is t.External and pattern.name == actual.name:
        shorter = min(len(pattern.qualifier), len(actual.qualifier))
        if shorter and pattern.qualifier[-shorter:] != actual.qualifier[-shorter:]:
            return None
        return matches_each(t.parts(pattern), t.parts(actual), deduced) or None
    return False if _is_distinct(pattern, actual) and _is_distinct(actual, pattern) else None


def _is_distinct(one: Argument, other: Argument) -> bool:
    if type(one) is not t.External or (not one.qualifier and one.owner is None and toolkit_type(one.name)):
        return True
    if one.name in _WMMA_CLASSES and one.owner is None and one.qualifier[-1:] in (("wmma",), ("precision",)):
        return True
    is_own = isinstance(other, t.ClassType | t.EnumType) and not other.symbol.is_model
    return is_own and bool(one.qualifier) and one.owner is None
