"""The values of the Python evaluator. Known values are Python's own; these are the additions."""

import ast
import re
from itertools import takewhile
from typing import Any, Self, TypeAlias

from msgspec import Struct

from culint.buildfiles.text import Text
from culint.buildfiles.unknowns import MARK, check_count
from culint.parse.python import PythonFile

# The undecided `if` statements that enclose a point, each with the arm taken.
Context: TypeAlias = frozenset[tuple[int, bool]]
Scope: TypeAlias = dict[str, Any]

# What Python's own operations raise on values that they do not suit.
MISUSE = (TypeError, ValueError, LookupError, ArithmeticError, AttributeError, re.error)


class RaisedError(Exception):
    """The script raised."""


class Opaque(Struct, eq=False):
    """A value to which none of Python's own operations may be applied."""


class Unknown(Opaque):
    """A value that only a real run would know. `name` is its dotted name, if it comes from an import."""

    name: str = ""


UNKNOWN = Unknown()


class Parameter(Unknown):
    """An argument of a function that nothing in sight calls. It gathers the values that it is tested for."""

    # Each with the row that it picks from a table, if it does.
    choices: dict[Any, Any] = {}


def offer(key: object, among: object) -> None:
    """Note that `key`, which may be or hold parameters, is sought among some values."""
    if not isinstance(among, _CONTAINERS):
        return
    for at, part in enumerate(key if type(key) is tuple else [key]):
        if not isinstance(part, Parameter):
            continue
        for each in sorted(among, key=str) if isinstance(among, set) else among:
            value = each if part is key else each[at] if type(each) is tuple and at < len(each) else UNKNOWN
            if isinstance(value, str | int | tuple) and is_known(value) and part.choices.get(value) is None:
                part.choices[value] = among[each] if isinstance(among, dict) else None


class Maybe(Opaque):
    """An item of a list that is there only in a context."""

    value: Any
    context: Context


class Function(Opaque):
    node: ast.FunctionDef | ast.Lambda
    file: PythonFile
    closure: tuple[Scope, ...]
    # The last names of its decorators, such as `property`.
    decorators: frozenset[str] = frozenset()
    owner: "Class | None" = None


class Partial(Opaque):
    """Something to call with its first arguments given: a bound method, for one."""

    callee: Any
    arguments: list[Any]
    keywords: dict[str, Any] = {}


class Method(Opaque):
    """Of one of Python's own values."""

    owner: Any
    name: str


class Class(Opaque):
    name: str
    # Nearest first, without itself. Those from outside the project are unknown.
    ancestors: "list[Class | Unknown]" = []
    attributes: Scope = {}
    # The annotated names, from which a dataclass is made.
    fields: list[str] = []
    node: ast.ClassDef | None = None

    @property
    def lineage(self) -> "list[Class | Unknown]":
        return [self, *self.ancestors]


class Instance(Opaque):
    of: Class
    attributes: Scope = {}


class Super(Opaque):
    after: Class
    instance: Any


class Module(Opaque):
    """One of the project's. It is run when the first of its names is used."""

    path: str
    attributes: Scope | None = None


class Imported(Opaque):
    """A name from `from module import name` that has not been used yet."""

    module: Module
    name: str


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


_MOST_PARTS = 20_000
_CONTAINERS = (list, tuple, set, frozenset, dict)


def is_known(value: object, *, opaque_is_known: bool = False) -> bool:
    """Whether Python's own operations may be applied to it: all of it is known, and it is small enough."""
    if isinstance(value, str) and len(value) < 1000:
        return opaque_is_known or MARK not in value
    if type(value) is int:
        return True
    waiting, size = [value], 0
    while waiting:
        part = waiting.pop()
        size += 1
        if isinstance(part, str):
            if MARK in part and not opaque_is_known:
                return False
            size += len(part) >> 6
        elif isinstance(part, _CONTAINERS):
            waiting += part.values() if isinstance(part, dict) else part
            if size + len(waiting) > _MOST_PARTS:
                return False
        elif isinstance(part, Opaque) and not opaque_is_known:
            return False
    return size <= _MOST_PARTS


def truth(value: object) -> bool | None:
    if value is True or value is False:
        return value
    if isinstance(value, Unknown) or (isinstance(value, str) and value.startswith((MARK, "-" + MARK))):
        return None
    if isinstance(value, list | set) and value and all(isinstance(item, Maybe | Unknown) for item in value):
        return None
    return bool(value)


def items_of(value: object, context: Context) -> list[Any] | None:
    """What iterating gives in a context. An item that may or may not be there stays a Maybe."""
    if not isinstance(value, _CONTAINERS) and (not isinstance(value, str) or MARK in value):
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


def present(item: Any) -> Any:
    return item.value if isinstance(item, Maybe) else item


def either(yes: Any, no: Any, question: int) -> Any:
    """A value that is one of two. Lists keep their items, marked with the answer that they depend on."""
    if yes is no or (type(yes) is type(no) and is_known([yes, no]) and yes == no):
        return yes
    for one, other in ((yes, no), (no, yes)):
        # What builds CUDA code is taken, rather than the way that builds none.
        if isinstance(one, Unknown) and one.name.endswith("CUDAExtension"):
            return one
        if isinstance(one, Instance | Class) and (other is None or type(other) is type(one)):
            return one if other is None or getattr(other, "of", 0) is getattr(one, "of", 1) else UNKNOWN
    if isinstance(yes, str) and isinstance(no, str) and all(map(_is_plain_flag, (yes, no))):
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(yes, no, strict=False))
        return ("".join(letter for letter, _ in shared) or "-") + MARK
    if isinstance(yes, dict) and isinstance(no, dict):
        return {key: either(yes.get(key, []), no.get(key, []), question) for key in {**yes, **no}}
    if isinstance(yes, tuple) and isinstance(no, tuple) and len(yes) == len(no) < 8 and type(yes) is tuple:
        return tuple(UNKNOWN if type(a) is tuple else either(a, b, question) for a, b in zip(yes, no, strict=True))
    if not (isinstance(yes, list) and isinstance(no, list)):
        return UNKNOWN
    common = {id(item) for item in yes} & {id(item) for item in no}
    check_count(len(yes) + len(no))
    return [item if id(item) in common else in_context(item, frozenset({(question, True)})) for item in yes] + [
        in_context(item, frozenset({(question, False)})) for item in no if id(item) not in common
    ]


def _is_plain_flag(text: str) -> bool:
    """A flag that names no target, or none at all."""
    return text[:1] in ("", "-") and not re.search("arch|code", text)


def as_word(item: Any) -> str:
    """An item of a command line as text. One that may be absent is unknown, unless it cannot matter to targets."""
    if isinstance(item, Maybe):
        word = as_word(item.value)
        return "-" + MARK if word and (_is_plain_flag(word) or word.endswith((".cu", ".o"))) else MARK
    return item if isinstance(item, str) else str(item) if isinstance(item, int | float) else MARK
