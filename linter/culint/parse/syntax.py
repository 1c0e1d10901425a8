"""The little of C++'s syntax that the analyses need. `start` and `end` are offsets in the text that was parsed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from culint.parse.asm import AsmStatement


class Node(Struct):
    start: int
    end: int


class Unsigned(int):
    """An integer of unsigned type, which changes how `#if` compares and divides."""


class Local:
    """A name that a function declares. It has several declarations where the arms of an `#if` each give one."""

    __slots__ = ("declarations", "depth", "name")

    def __init__(self, name: str, depth: int) -> None:
        self.name = name
        self.depth = depth  # how many lambdas and shared blocks are around it
        self.declarations: list[Declaration] = []

    def __repr__(self) -> str:
        return self.name


class Number(Node):
    value: int
    type: str = "int"


class Real(Node):
    value: float
    type: str = "double"


class Text(Node):
    value: str


class Name(Node):
    """A variable, function or type: `scope::name<arguments>`."""

    name: str
    scope: "Name | None" = None
    arguments: "tuple[Node, ...] | None" = None
    local: Local | None = None  # what it means, if the function declares it


class PointerTo(Node):
    target: Node


class ReferenceTo(Node):
    target: Node


class ConstOf(Node):
    target: Node


class ArrayOf(Node):
    element: Node
    bound: Node | None


class RecordOf(Node):
    """A struct or union that is defined inside a function."""

    is_union: bool
    fields: "tuple[Declaration, ...]"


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
    is_arrow: bool = False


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


class Designated(Node):
    name: str
    value: Node


class Measure(Node):
    operator: str  # sizeof, alignof or sizeof...
    operand: Node


class New(Node):
    type: Node
    arguments: tuple[Node, ...]


class Fold(Node):
    operator: str
    operands: tuple[Node, ...]  # one of them names a pack


class Launch(Node):
    kernel: Node
    configuration: tuple[Node, ...]
    arguments: tuple[Node, ...]


class Assembly(Node):
    statement: "AsmStatement"
    operands: tuple[Node, ...]

    @property
    def outputs(self) -> list[Node]:
        constrained = zip(self.operands, self.statement.constraints, strict=False)
        return [operand for operand, constraint in constrained if constraint.startswith(("=", "+"))]


class Declaration(Node):
    """A variable, a parameter or, with the qualifier `typedef`, an alias. A structured binding has several locals."""

    locals: tuple[Local, ...]
    type: Node | None  # None for a template's type parameter
    value: Node | None
    qualifiers: frozenset[str] = frozenset()  # constexpr, static, extern, __shared__, typedef, parameter, pack
    where: int = -1  # the passes in which the `#if`s inside the function keep it
    alignment: Node | None = None

    @property
    def name(self) -> str:
        return self.locals[0].name if self.locals else ""


class Block(Node):
    statements: tuple[Node, ...]


class If(Node):
    condition: Node
    then: Node
    otherwise: Node | None
    is_constexpr: bool


class Function(Node):
    """A lambda."""

    parameters: tuple[Declaration, ...]
    body: Node
    depth: int  # that of its locals
    result: Node | None = None


class Directive(Node):
    """An `#if` whose arms are whole statements. `true` and `false` are layered sets of passes."""

    arm: int
    true: int
    false: int
    then: Node
    otherwise: Node | None


class Shared(Node):
    """Statements that a macro repeats. All copies have one `body`, in which some outer names mean another local."""

    body: Node
    depth: int
    rebound: dict[Local, Local]


class RangeLoop(Node):
    each: Declaration
    range: Node
    body: Node


class StaticAssert(Node):
    condition: Node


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


def root_of(place: Node) -> Name | None:
    """The variable that an expression is part of, or reaches through a pointer."""
    while not isinstance(place, Name):
        if isinstance(place, Member | Index):
            place = place.owner
        elif isinstance(place, Cast) or (isinstance(place, Unary) and place.operator in ("*", "&", "...")):
            place = place.operand
        elif isinstance(place, Binary) and place.operator in ("+", "-"):
            place = place.left
        else:
            return None
    return place


def children(node: Node) -> Iterator[Node]:
    for field in node.__struct_fields__[2:]:
        value = getattr(node, field)
        if isinstance(value, Node):
            yield value
        elif type(value) is tuple and field != "labels":
            yield from (each for each in value if isinstance(each, Node))


def walk(root: Node) -> Iterator[Node]:
    """A node and all below it, parents first. A shared body comes once."""
    pending, seen = [root], set()
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Shared):
            if id(node.body) in seen:
                continue
            seen.add(id(node.body))
        pending += reversed([*children(node)])
