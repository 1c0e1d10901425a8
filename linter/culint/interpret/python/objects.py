"""What a Python value can be, besides a number, a `Literal` and a `Record`, and its operations on known values."""

import ast
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator
from enum import Enum
from typing import Any

from msgspec import Struct

from culint.cuda.configs import EVERY_GPU, varies_by_target
from culint.cuda.truth import ALWAYS, Layered, Truth, possibly, surely
from culint.interpret.objects import UNSET, Deferred, Literal, Record
from culint.interpret.state import Variables
from culint.preprocess.values import (
    ANY,
    ANY_VALUE,
    OPAQUE,
    OPAQUE_VALUE,
    VERDICT,
    VERDICT_VALUE,
    Data,
    NonNull,
    Value,
    collected,
    extent,
    truth_of,
)
from culint.symbols.python_definitions import Definition

# Past this many combinations, or this long a text, a result is unknown.
_MOST_COMBINATIONS = 600
_LONGEST_TEXT = 1000


class Special(Enum):
    NONE = "None"
    DICT = "the type of a `Record` that is a dictionary"
    PROPERTIES = "what PyTorch, CuPy or the runtime say of a device"


NONE, DICT, PROPERTIES = Special.NONE, Special.DICT, Special.PROPERTIES
NONE_VALUE: Value = {NONE: ALWAYS}
UNSET_VALUE: Value = {UNSET: ALWAYS}


class External(Struct, frozen=True):
    """Something that no Python file of the project defines, by its dotted name."""

    path: str
    is_own: bool = False  # whether it lies in one of the project's packages, as an extension does


class Package(Struct, frozen=True):
    path: str


class Library(Struct, frozen=True):
    """Native code that was loaded at run time, with the sources that were named for it."""

    sources: frozenset[str] = frozenset()


class Native(Struct, frozen=True):
    """A function of an extension. `owner` is what it was taken from."""

    name: str
    owner: Hashable


class Arguments:
    """Those of a call, each worked out when it is first read. `is_open` if there may be more."""

    __slots__ = ("is_open", "named", "positional")

    def __init__(
        self,
        positional: Iterable[Value | Deferred] = (),
        named: dict[str, Value | Deferred] | None = None,
        is_open: bool = False,
    ) -> None:
        self.positional, self.named, self.is_open = list(positional), named or {}, is_open


ANY_ARGUMENTS = Arguments(is_open=True)


class Instance(Struct, frozen=True):
    """With no `arguments`, any object of the class or of one that derives from it."""

    of: Definition
    arguments: Arguments | None = None


class Captured:
    __slots__ = ("variables",)

    def __init__(self, variables: Variables) -> None:
        self.variables = variables


class Function(Struct, frozen=True):
    definition: Definition
    receiver: Hashable = None
    captured: Captured | None = None
    is_bare: bool = False  # without its decorators


class Super(Struct, frozen=True):
    after: Definition
    receiver: Hashable


def all_parts(value: Value) -> Iterator[Value]:
    """A value, and those of its fields at any depth."""
    yield value
    for key in value:
        if type(key) is Record:
            for field in key.fields.values():
                yield from all_parts(field)


def text(string: str) -> Value:
    return {Literal(string): ALWAYS}


def key_of(thing: object) -> Hashable:
    """A plain Python value as an alternative."""
    if isinstance(thing, bool):
        return int(thing)
    if isinstance(thing, str):
        return Literal(thing) if len(thing) <= _LONGEST_TEXT else ANY
    if isinstance(thing, tuple | list):
        return Record({index: {key_of(each): ALWAYS} for index, each in enumerate(thing)}, is_new=True)
    if isinstance(thing, float):
        return round(thing, 9)
    if isinstance(thing, int):
        return thing if thing.bit_length() <= 128 else ANY
    return NONE if thing is None else thing if isinstance(thing, External) else ANY


def _plain(value: Value) -> Iterator[tuple[Any, Layered]]:
    """Each alternative as a plain Python value. One that has none is left as it is."""
    for key, where in value.items():
        if type(key) is Record and key.type is DICT:
            yield tuple(key.fields) if key.is_new else ANY, where
        elif type(key) is Record and (items := key.items) is not None:
            for parts, within in _combinations(items):
                yield _unknown_among(parts) or parts, where & within
        else:
            yield None if key is NONE else ANY if key is UNSET else key, where


def _combinations(values: Iterable[Value]) -> list[tuple[tuple[Any, ...], Layered]]:
    found: list[tuple[tuple[Any, ...], Layered]] = [((), ALWAYS)]
    for value in values:
        options = list(_plain(value))
        found = [
            ((*given, each), both) for given, within in found for each, where in options if (both := within & where)
        ]
        if len(found) > _MOST_COMBINATIONS:
            return [((OPAQUE,), ALWAYS)]
    return found


def _unknown_among(parts: tuple[Any, ...]) -> Hashable | None:
    others = [each for each in parts if not (each is None or isinstance(each, int | float | str | tuple | External))]
    return None if not others else OPAQUE if OPAQUE in others else VERDICT if VERDICT in others else ANY


def lifted(function: Callable[..., object], *values: Value) -> Value:
    """Apply one of culint's own functions to each combination of known values."""
    is_informed = any(map(tells_gpus_apart, values))

    def result(parts: tuple[Any, ...]) -> Hashable:
        unknown = _unknown_among(parts)
        if unknown is None:
            try:
                return key_of(function(*parts))
            except (TypeError, ValueError, LookupError, ArithmeticError, AttributeError):
                unknown = ANY
        return OPAQUE if is_informed else unknown

    return collected((result(parts), where) for parts, where in _combinations(values)) or OPAQUE_VALUE


def tells_gpus_apart(value: Value) -> bool:
    if PROPERTIES in value:
        return True
    parts = (part for part in all_parts(value) if len(part) > 1)
    return any(
        varies_by_target(possibly(where), possibly(extent(part)) & EVERY_GPU)
        for part in parts
        for where in part.values()
    )


def derived_from(*values: Value) -> Value:
    """What unseen code makes of some values."""
    keys = {key for value in values for part in all_parts(value) for key in part}
    if OPAQUE in keys or any(map(tells_gpus_apart, values)):
        return OPAQUE_VALUE
    return VERDICT_VALUE if VERDICT in keys else ANY_VALUE


def without_overrides(value: Value) -> Value:
    """Where the code chooses by the GPU unless its caller has chosen, the caller answers for its own choice."""
    if ANY not in value or len(value) == 1:
        return value
    known = {key: where for key, where in value.items() if type(key) is not Data}
    chosen = (where for where in known.values() if varies_by_target(possibly(where), EVERY_GPU))
    covered = surely(possibly(extent(dict(enumerate(chosen)))))
    if not covered and not tells_gpus_apart(known):
        return value
    return collected((*known.items(), (ANY, value[ANY] & ~(covered or ALWAYS))))


def truth_in_python(value: Value) -> Truth:
    true = false = 0
    for key, where in value.items():
        if (
            key is UNSET
            or type(key) is External
            or (type(key) is Record and not key.is_new and key.type in (None, DICT))
        ):
            true, false = true | where, false | where
        elif key is NONE or key == "" or (type(key) is Record and key.is_new and not key.fields):
            false |= where
        elif (isinstance(key, NonNull | Struct | Definition) and type(key) is not Data) or key is PROPERTIES:
            true |= where
        else:
            sides = truth_of({key: where})
            true, false = true | sides.true, false | sides.false
    return Truth(true, false)


def _bounded(function: Callable[[Any, Any], object]) -> Callable[[Any, Any], object]:
    """For the operators that could make something huge."""

    def apply(left: Any, right: Any) -> object:
        is_small = function is operator.mul or abs(right) <= 64
        if not (isinstance(left, int | float) and isinstance(right, int | float) and is_small):
            raise ValueError
        return function(left, right)

    return apply


def _remainder(left: Any, right: Any) -> object:
    if isinstance(left, str) and any(part[:1] not in ("d", "s", "i") for part in left.split("%")[1:]):
        raise ValueError
    return left % right


ARITHMETIC: dict[type, Callable[[Any, Any], object]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: _bounded(operator.mul), ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: _remainder, ast.Pow: _bounded(operator.pow),
    ast.LShift: _bounded(operator.lshift), ast.RShift: operator.rshift, ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_, ast.BitXor: operator.xor,
}  # fmt: skip
