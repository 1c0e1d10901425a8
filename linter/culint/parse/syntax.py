"""The little of C++'s syntax that the analyses need. `start` and `end` are offsets in the text that was parsed."""

from typing import TypeAlias

from msgspec import Struct


class Node(Struct, gc=False):
    start: int
    end: int


class Unsigned(int):
    """An integer of unsigned type, which changes how `#if` compares and divides."""


class Number(Node):
    value: int


class Text(Node):
    value: str


class Name(Node):
    """A variable, function or type: `scope::name<arguments>`."""

    name: str
    scope: "Name | None" = None
    arguments: "tuple[Node, ...] | None" = None


class Unary(Node):
    operator: str
    operand: Node


class Binary(Node):
    operator: str
    left: Node
    right: Node


class Choice(Node):
    condition: Node
    if_true: Node
    if_false: Node


class Assign(Node):
    operator: str
    target: Node
    value: Node


class Call(Node):
    callee: Node
    arguments: tuple[Node, ...]


class Member(Node):
    owner: Node
    member: Name


class Index(Node):
    owner: Node
    index: Node


class Cast(Node):
    type: Node
    operand: Node


class Braces(Node):
    """`type{items}`, or a bare initialiser list."""

    type: Node | None
    items: tuple[Node, ...]


class Other(Node):
    """An expression with no meaning here, though its parts may have one."""

    parts: tuple[Node, ...] = ()


class SizeOf(Other):
    measured: Node | None = None  # the operand, if it is one name


class Declare(Node):
    """A variable or a parameter. A structured binding has several names."""

    names: tuple[str, ...]
    type: Node | None
    value: Node | None
    is_reference: bool = False
    is_pointer: bool = False
    is_pack: bool = False
    qualifiers: tuple[str, ...] = ()  # const, constexpr, static and the like
    bounds: tuple[Node, ...] = ()  # of an array


class Alias(Node):
    name: str
    type: Node


class Block(Node):
    statements: tuple[Node, ...]


class Lambda(Node):
    parameters: tuple[Declare, ...]
    body: Block


class If(Node):
    condition: Node
    then: Node
    otherwise: Node | None
    is_constexpr: bool


class Switch(Node):
    subject: Node
    body: Node
    labels: tuple[Node, ...]


class Case(Node):
    label: Node | None


class Loop(Node):
    condition: Node | None
    body: Node
    step: Node | None
    runs_once_first: bool
    each: Declare | None = None  # the variable of a range-based loop, whose value is an `Index` of the range


class Try(Node):
    body: Node
    handlers: tuple[Node, ...]


class Return(Node):
    value: Node | None


class Jump(Node):
    keyword: str  # break, continue, goto or throw


class Unparsed(Node):
    """Text that the parser made nothing of, so it may do anything."""

    text: str


Parameters: TypeAlias = tuple[Declare, ...]
