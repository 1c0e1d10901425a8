"""The values of the Python evaluator. Known values are Python's own; these are the additions."""

import ast
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, Self, TypeAlias

from culint.buildfiles.unknowns import MARK
from culint.source.spans import Span

# The undecided `if` statements that enclose a point, each with the arm taken.
Context: TypeAlias = frozenset[tuple[int, bool]]


class Unknown(NamedTuple):
    """A value that only a real run would know. `name` is its dotted name, if it comes from an import."""

    name: str = ""


UNKNOWN = Unknown()


class Text(str):
    """A string that remembers the literals it was made from."""

    origins: tuple[Span, ...] = ()

    @classmethod
    def traced(cls, text: str, *sources: object) -> Self:
        result = cls(text)
        result.origins = tuple(dict.fromkeys(origin for source in sources for origin in origins_of(source)))[:64]
        return result


class PathText(Text):
    """A pathlib path."""


class Release(tuple[int, ...]):
    """A parsed version, as from `packaging`. Trailing zeros are dropped, so that 12 equals 12.0."""

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.match(r"v?(\d{1,9}(?:\.\d{1,9})*)", text.strip())
        if not match:
            raise ValueError(text)
        return cls(map(int, re.sub(r"(\.0+)+$", "", match[1]).split(".")))


class Maybe(NamedTuple):
    """An item of a list that is there only in a context."""

    value: Any
    context: Context


class Function(NamedTuple):
    node: ast.FunctionDef | ast.Lambda
    closure: "tuple[dict[str, Any], ...]"


class Method(NamedTuple):
    owner: Any
    name: str


_NOT_DATA = (Unknown, Maybe, Function, Method)
_MOST_PARTS = 20_000
_TOO_MANY = Unknown("too many")


def origins_of(value: object) -> tuple[Span, ...]:
    if isinstance(value, Span):
        return (value,)
    if type(value) in (list, tuple):
        return tuple(origin for item in value if isinstance(item, Text) for origin in item.origins)  # type: ignore[attr-defined]
    return value.origins if isinstance(value, Text) else ()


def is_known(value: object) -> bool:
    """Whether Python's own operations may be applied to it: all of it is known, and it is small enough."""
    return all(
        not isinstance(part, _NOT_DATA) and not (isinstance(part, str) and MARK in part) for part in _parts(value)
    )


def is_small(value: object) -> bool:
    return all(part is not _TOO_MANY for part in _parts(value))


def _parts(value: object) -> Iterator[object]:
    waiting, size = [value], 0
    while waiting:
        part = waiting.pop()
        size += 1 + (len(part) >> 6 if isinstance(part, str) else 0)
        if size + len(waiting) > _MOST_PARTS:
            yield _TOO_MANY
            return
        yield part
        if isinstance(part, list | tuple | set | dict) and not isinstance(part, Function):
            waiting += part.values() if isinstance(part, dict) else part


def truth(value: object) -> bool | None:
    if isinstance(value, Unknown) or (isinstance(value, str) and not is_known(value)):
        return None
    if isinstance(value, list) and value and all(isinstance(item, Maybe | Unknown) for item in value):
        return None
    return bool(value)


def items_of(value: object, context: Context) -> list[Any] | None:
    """What iterating gives in a context. An item that may or may not be there stays a Maybe."""
    if isinstance(value, _NOT_DATA):
        return None
    if not isinstance(value, list | tuple | set | frozenset | dict | str | range):
        return None
    items = []
    for item in sorted(value, key=str) if isinstance(value, set | frozenset) else value:
        if not isinstance(item, Maybe):
            items.append(item)
        elif item.context <= context:
            items.append(item.value)
        elif not any((number, not arm) in context for number, arm in item.context):
            items.append(item)
    return items


def in_context(item: object, context: Context) -> Any:
    if isinstance(item, Maybe):
        return Maybe(item.value, item.context | context)
    return Maybe(item, context) if context else item
