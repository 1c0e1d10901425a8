"""Types, and the other things that a template's argument can be."""

from collections.abc import Callable, Collection, Hashable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from msgspec import Struct

from culint.cuda.truth import ALWAYS, Layered, disputed, possibly
from culint.preprocess.values import MAX_ALTERNATIVES, NonNull

if TYPE_CHECKING:
    from culint.parse import syntax as s
    from culint.symbols.environment import Environment, Lazy
    from culint.symbols.function import Function
    from culint.symbols.symbol import Class, Enum, Symbol

# A type, a constant, `Overloads`, a `Pack` of those, or a `Varying` of any of them.
Argument: TypeAlias = Hashable

MAX_OPEN_OPTIONS = 8


class Type(Struct, frozen=True, cache_hash=True):
    @property
    def inner(self) -> tuple[Argument, ...]:
        return _inner(self)


class _Instantiated(Type, frozen=True, cache_hash=True, dict=True):
    """These may be built from hundreds of others, and are looked through at every call."""

    @cached_property
    def inner(self) -> tuple[Argument, ...]:
        return _inner(self)


class Unresolved(Type, frozen=True, cache_hash=True):
    why: str


UNKNOWN = Unresolved("not understood")
UNBOUND = Unresolved("a template's parameter that has no argument yet")
INVALID = Unresolved("a substitution failure")


class Builtin(Type, frozen=True, cache_hash=True):
    name: str


class External(_Instantiated, frozen=True, cache_hash=True):
    """Anything that is declared nowhere in sight: a type, a function, a constant or a namespace."""

    name: str
    qualifier: tuple[str, ...] = ()
    arguments: tuple[Argument, ...] | None = None
    owner: Argument | None = None  # the type whose member it is


class ClassType(_Instantiated, frozen=True, cache_hash=True):
    """With `arguments` None it stands for every instance of just this definition."""

    symbol: "Class"
    arguments: tuple[Argument, ...] | None = ()
    outer: "ClassType | None" = None


class EnumType(Type, frozen=True, cache_hash=True):
    symbol: "Enum"
    outer: ClassType | None = None


class Template(Type, frozen=True, cache_hash=True):
    """A class or alias template that is named without arguments."""

    symbols: "tuple[Symbol, ...]"
    outer: ClassType | None = None


class LocalType(Type, frozen=True, eq=False):
    """A struct that a function defines, or a lambda's type."""

    node: "s.RecordOf | s.Function"
    environment: "Environment"


class Pointer(Type, frozen=True, cache_hash=True):
    target: Argument


class Reference(Type, frozen=True, cache_hash=True):
    target: Argument


class Const(Type, frozen=True, cache_hash=True):
    target: Argument


class Array(Type, frozen=True, cache_hash=True):
    target: Argument
    length: Argument


class FunctionType(Type, frozen=True, cache_hash=True):
    target: Argument  # its result
    parameters: tuple[Argument, ...]


class Placeholder(Type, frozen=True, cache_hash=True):
    """A template's parameter in a pattern."""

    name: str
    is_pack: bool = False


class Pack(Struct, frozen=True, cache_hash=True):
    items: tuple[Argument, ...]


class Varying(Type, frozen=True, cache_hash=True):
    """One thing in some passes, and another in others."""

    options: tuple[tuple[Argument, Layered], ...]


class Overloads(Struct, NonNull, frozen=True, cache_hash=True):
    """The functions that a name means, with the template arguments that are written after it."""

    functions: "tuple[Function, ...]"
    owner: ClassType | None = None
    explicit: "tuple[Argument | Lazy, ...] | None" = None


class EnumValue(int):
    """It keeps its name for messages."""

    name: str


VOID, BOOL, INT, SIZE = Builtin("void"), Builtin("bool"), Builtin("int"), Builtin("unsigned long")


def options(argument: Argument) -> tuple[tuple[Argument, Layered], ...]:
    return argument.options if type(argument) is Varying else ((argument, ALWAYS),)


def one_of(pairs: Iterable[tuple[Argument, Layered]]) -> Argument:
    """What is the same wherever it exists is taken to be that everywhere."""
    merged: dict[Argument, Layered] = {}
    for argument, within in pairs:
        if type(argument) is not Varying:
            if within is ALWAYS or possibly(within):
                merged[argument] = merged.get(argument, 0) | within & ALWAYS
            continue
        for option, where in argument.options:
            if possibly(where & within):
                merged[option] = merged.get(option, 0) | where & within
    if len(merged) < 2:
        return next(iter(merged), UNKNOWN)
    return UNKNOWN if _are_too_many(merged.values()) else Varying(tuple(merged.items()))


def _are_too_many(options: Collection[Layered]) -> bool:
    """Those that divide the passes among them are few. Those that unknown macros choose among multiply."""
    return len(options) > MAX_OPEN_OPTIONS and (len(options) > MAX_ALTERNATIVES or bool(disputed(options)))


def for_each(argument: Argument, change: Callable[[Argument], Argument]) -> Argument:
    if type(argument) is Varying:
        return one_of((change(option), where) for option, where in argument.options)
    return change(argument)


def combinations(arguments: tuple[Argument, ...]) -> list[tuple[tuple[Argument, ...], Layered]]:
    """A list of arguments in each of the ways that it can be."""
    ways: list[tuple[tuple[Argument, ...], Layered]] = [((), ALWAYS)]
    if not any(type(each) is Varying for each in arguments):
        return [(arguments, ALWAYS)]
    for argument in arguments:
        pairs = options(argument)
        ways = [((*way, each), where & its) for way, where in ways for each, its in pairs if possibly(where & its)]
        if _are_too_many([where for _, where in ways]):
            return [(tuple(UNKNOWN if type(each) is Varying else each for each in arguments), ALWAYS)]
    return ways


def wrapped(kind: type[Pointer] | type[Reference] | type[Const], target: Argument) -> Argument:
    if type(target) is Varying:
        return for_each(target, lambda each: wrapped(kind, each))
    if target is INVALID or (kind is not Pointer and type(target) in (kind, Reference, Unresolved)):
        return target
    if kind is Const and type(target) is Array:
        return Array(wrapped(Const, target.target), target.length)
    return kind(target.target if type(target) is Reference else target)


def plain(type_: Argument) -> Argument:
    """Without a reference or `const`."""
    while type(type_) is Reference or type(type_) is Const:
        type_ = type_.target
    return for_each(type_, plain) if type(type_) is Varying else type_


def decayed(type_: Argument) -> Argument:
    type_ = plain(type_)
    return for_each(type_, lambda each: Pointer(each.target) if type(each) is Array else each)


def parts(argument: Argument) -> tuple[Argument, ...]:
    if type(argument) is ClassType:
        return (*(argument.arguments or ()), *((argument.outer,) if argument.outer else ()))
    if type(argument) is External:
        return (*(argument.arguments or ()), *((argument.owner,) if argument.owner else ()))
    if isinstance(argument, Pointer | Reference | Const):
        return (argument.target,)
    if type(argument) is Array:
        return argument.target, argument.length
    if type(argument) is FunctionType:
        return argument.target, *argument.parameters
    if type(argument) is Pack:
        return argument.items
    return tuple(each for each, _ in argument.options) if type(argument) is Varying else ()


def nested(argument: Argument) -> tuple[Argument, ...]:
    """Itself and all that it is built from, each once."""
    if isinstance(argument, Type):
        return argument, *argument.inner
    return (argument, *_inner(argument)) if type(argument) is Pack else (argument,)


def _inner(argument: Argument) -> tuple[Argument, ...]:
    found: dict[Argument, None] = {}
    for part in parts(argument):
        if part not in found:
            found |= dict.fromkeys(nested(part))
    return tuple(found)


def spelled(argument: Argument) -> str:
    """A short name for messages."""
    if isinstance(argument, Builtin | External | EnumValue):
        return argument.name
    if isinstance(argument, ClassType | EnumType):
        return argument.symbol.name
    if isinstance(argument, Pointer | Reference | Const | Array):
        form = {Pointer: "{}*", Reference: "{}&", Const: "const {}", Array: "{}[]"}[type(argument)]
        return form.format(spelled(argument.target))
    if isinstance(argument, Overloads):
        return argument.functions[0].name
    if isinstance(argument, Pack):
        return ", ".join(map(spelled, argument.items))
    return str(argument) if isinstance(argument, int | float) else "..."
