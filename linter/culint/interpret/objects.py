"""What a value can be besides a number or a function."""

from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, TypeAlias

from culint.cuda.truth import ALWAYS, Layered
from culint.parse import syntax as s
from culint.preprocess.values import ANY, OPAQUE_VALUE, NonNull, Value, collected, merged, simplified
from culint.symbols import types as t
from culint.symbols.code import Code
from culint.symbols.environment import Environment
from culint.symbols.names import settled

if TYPE_CHECKING:
    from culint.interpret.frame import Frame

Frozen: TypeAlias = frozenset[tuple[Hashable, Layered]]

# In a field's value: where this function has not set it.
UNSET = "not set"
_UNSET_VALUE: Value = {UNSET: ALWAYS}
_MAX_NESTING, _MOST_OBJECTS = 8, 300  # in one object, unless it is a plain table
_LEVELS_OF_A_TABLE = 3


class Literal(str, NonNull):
    """A string."""

    __slots__ = ()


class Record(NonNull):
    """An object, a tuple or an array: its fields by name, or its items by position. It is never changed."""

    __slots__ = ("_callables", "_hash", "_parts", "fields", "is_new", "nesting", "rest", "size", "type")

    def __init__(
        self, fields: Mapping[Hashable, Value], type_: t.Argument = None, rest: Hashable = ANY, is_new: bool = False
    ) -> None:
        inner = [key for value in fields.values() for key in value if type(key) is Record]
        self.nesting: int = 1 + max(key.nesting for key in inner) if inner else 1
        self.size: int = 1 + sum(key.size for key in inner) if inner else 1
        self.fields = fields
        if self.nesting > _MAX_NESTING or (self.size > _MOST_OBJECTS and self.nesting > _LEVELS_OF_A_TABLE):
            self.fields = {name: OPAQUE_VALUE if Record in map(type, each) else each for name, each in fields.items()}
            self.nesting = self.size = 1
        self.type = type_  # the class that it was made as, if that is known
        self.rest = rest  # what is known of the whole, and so of the other fields
        self.is_new = is_new  # whether the other fields still have their default values
        self._hash = 0
        self._parts: list[Value] | None = None
        self._callables: list[tuple[Closure | t.Overloads, Layered]] | None = None

    @property
    def parts(self) -> list[Value]:
        """The values of its fields, at any depth, that have alternatives or hold code."""
        if self._parts is None:
            every = {id(part): part for field in self.fields.values() for part in with_parts(field)}
            self._parts = [
                part
                for part in every.values()
                if len(part) > 1 or any(isinstance(key, Closure | t.Overloads) for key in part)
            ]
        return self._parts

    @property
    def callables(self) -> "list[tuple[Closure | t.Overloads, Layered]]":
        if self._callables is None:
            pairs = (pair for part in self.parts for pair in part.items())
            self._callables = [(key, where) for key, where in pairs if isinstance(key, Closure | t.Overloads)]
        return self._callables

    def __hash__(self) -> int:
        self._hash = self._hash or hash((self.type, *((key, frozen(value)) for key, value in self.fields.items())))
        return self._hash

    def __eq__(self, other: object) -> bool:
        if type(other) is not Record:
            return False
        return (self.fields, self.type, self.rest, self.is_new) == (other.fields, other.type, other.rest, other.is_new)

    def with_fields(self, fields: Mapping[Hashable, Value]) -> "Record":
        return Record(fields, self.type, self.rest, self.is_new)

    @property
    def items(self) -> list[Value] | None:
        """Those of a list that is written out."""
        is_listed = self.is_new and all(index in self.fields for index in range(len(self.fields)))
        return [self.fields[index] for index in range(len(self.fields))] if is_listed else None


class Closure(NonNull):
    __slots__ = ("carries", "code", "creator", "environment", "node", "variables", "written")

    def __init__(self, node: s.Function, creator: "Frame") -> None:
        self.node = node
        self.creator = creator
        self.code: Code = creator.code
        self.environment: Environment = creator.environment
        self.variables = dict(creator.state.variables)
        self.carries = creator.must_run(node)
        self.written: dict[s.Local, Value] = {}  # what other functions' calls of it have left in its captures


class Deferred:
    """A value that is worked out only if something reads it."""

    __slots__ = ("_compute", "_value")

    def __init__(self, compute: Callable[[], Value]) -> None:
        self._compute: Callable[[], Value] | None = compute
        self._value = OPAQUE_VALUE  # what a cycle sees

    def get(self) -> Value:
        if compute := self._compute:
            self._compute = None
            self._value = compute()
        return self._value


def resolved(value: Value | Deferred) -> Value:
    return value.get() if isinstance(value, Deferred) else value


def frozen(value: Value) -> Frozen:
    return frozenset(value.items())


def only_key(value: Value) -> Hashable | None:
    """What a value is, if it is the same everywhere."""
    return next(iter(value)) if len(value) == 1 else None


def listed(items: list[Value], type_: t.Argument = None) -> Value:
    return {Record(dict(enumerate(items)), type_, is_new=True): ALWAYS}


def with_parts(value: Value) -> list[Value]:
    """A value, and the `parts` of the objects in it."""
    found = [value]
    for key in value:
        if type(key) is Record:
            found += key.parts
    return found


def callables_in(value: Value) -> list[tuple[Closure | t.Overloads, Layered]]:
    found: list[tuple[Closure | t.Overloads, Layered]] = []
    for key, where in value.items():
        if type(key) is Closure or type(key) is t.Overloads:
            found.append((key, where))
        elif type(key) is Record:
            found += key.callables
    return found


def kept(value: Value) -> Value:
    """A value that may outlive its function, so that no template argument in it is left to be read later."""
    if not any(isinstance(key, Record | t.Overloads) for key in value):
        return value
    return collected(
        (
            key.with_fields({name: kept(field) for name, field in key.fields.items()})
            if type(key) is Record and key.parts
            else settled(key),
            where,
        )
        for key, where in value.items()
    )


def joined_values(*parts: tuple[Value, Layered]) -> Value:
    """What a variable is where paths meet. Objects are joined field by field, so that they do not multiply."""
    value = merged(*parts)
    records = [(key, where) for key, where in value.items() if type(key) is Record]
    if len(records) < 2 or len({key.type for key, _ in records}) > 1 or any(key.items for key, _ in records):
        return simplified(value)
    fields: dict[Hashable, Value] = {}
    for name in dict.fromkeys(name for key, _ in records for name in key.fields):
        values = [(key.fields.get(name, _UNSET_VALUE), where) for key, where in records]
        is_shared = all(each == values[0][0] for each, _ in values)
        fields[name] = values[0][0] if is_shared else joined_values(*values)
    first = records[0][0]
    one = Record(fields, first.type, first.rest, all(key.is_new for key, _ in records))
    return collected((one if type(key) is Record else key, where) for key, where in value.items())


def one_result(parts: list[tuple[Value, Layered]]) -> Value:
    """What is the same on every path is that everywhere."""
    if parts and all(value == parts[0][0] for value, _ in parts):
        return parts[0][0]
    return simplified(merged(*parts)) or OPAQUE_VALUE
