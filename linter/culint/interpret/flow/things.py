"""What a value can be besides a number, a tuple or an enumerator's name."""

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, TypeAlias

from msgspec import Struct

from culint.cuda.truth import Layered
from culint.parse import syntax as s
from culint.parse.outline import Record
from culint.preprocess.unit import Unit
from culint.preprocess.values import NonNull, Value
from culint.symbols.bodies import Code
from culint.symbols.definition import Definition

if TYPE_CHECKING:
    from culint.interpret.flow.interpreter import Interpreter

Frozen: TypeAlias = frozenset[tuple[Hashable, Layered]]


def frozen(value: Value) -> Frozen:
    return frozenset(value.items())


def only_key(value: Value) -> Hashable | None:
    """What a value is, if it is the same everywhere."""
    return next(iter(value)) if len(value) == 1 else None


class Type(Struct, frozen=True, cache_hash=True):
    """A type, or any other name that nothing is known about."""

    name: str
    arguments: tuple[Frozen, ...] = ()
    definition: tuple[Unit, Record] | None = None

    @property
    def carries_code(self) -> bool:
        """Whether it is built around a class that is being followed."""
        return any(each.definition for each in self.nested())

    def nested(self) -> Iterator["Type"]:
        """Itself and the types among its arguments, at any depth."""
        yield self
        for argument in self.arguments:
            for key, _ in argument:
                if isinstance(key, Type):
                    yield from key.nested()


class FunctionRef(Struct, NonNull, frozen=True, cache_hash=True):
    overloads: tuple[Definition, ...]
    arguments: tuple[Frozen, ...] = ()  # explicit template arguments
    owner: Type | None = None


class Closure(Struct, NonNull, eq=False):
    """Two are the same if they have the same body and have captured the same things."""

    identity: Hashable
    node: s.Lambda
    code: Code
    creator: "Interpreter"
    variables: dict[str, Value]

    def __hash__(self) -> int:
        return id(self.node)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Closure) and self.node is other.node and self.identity == other.identity


def is_code(key: Hashable) -> bool:
    """Whether it is something to call, or leads to a class that is being followed."""
    return isinstance(key, NonNull) or (isinstance(key, Type) and key.carries_code)


class Pack(Struct, frozen=True):
    items: tuple[Frozen, ...]
