"""The statements of a body that can bear on what an analysis looks for. The rest need not be run."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Protocol

from msgspec import Struct

from culint.parse import syntax as s
from culint.parse.plain_cxx import LAUNCH
from culint.symbols.bodies import Code

_ASSIGNMENTS = frozenset(("=", "+=", "-=", "*=", "/=", "|=", "&=", "^=", "<<=", ">>=", "%="))
_NOT_VARIABLES = frozenset(
    (
        "const",
        "constexpr",
        "auto",
        "int",
        "bool",
        "float",
        "static",
        "using",
        "typename",
        "return",
        "void",
        "size_t",
        "std",
    )
)


class Interest(Protocol):
    def is_source(self, words: frozenset[str]) -> bool:
        """Whether a statement with these words may yield something that is being followed."""

    def is_wanted(self, words: frozenset[str]) -> bool:
        """Whether it must be run although it yields nothing."""

    def is_worth_feeding(self, words: frozenset[str]) -> bool:
        """Whether it must be run when another statement reads what it writes."""


class _Statement(Struct, eq=False):
    node: s.Node
    words: frozenset[str]  # its own, without those of the statements inside it
    read: frozenset[str]
    written: frozenset[str]
    parent: "_Statement | None"
    jumps: list["_Statement"]  # a loop's or switch's `break`s, `continue`s and labels


def _parts(node: s.Node) -> tuple[tuple[s.Node | None, ...], tuple[s.Node | None, ...]]:
    """The expressions that a statement evaluates itself, and the statements inside it."""
    if isinstance(node, s.Block):
        return (), node.statements
    if isinstance(node, s.If):
        return (node.condition,), (node.then, node.otherwise)
    if isinstance(node, s.Loop):
        return (node.condition, node.step), (node.body,)
    if isinstance(node, s.Switch):
        return (node.subject,), (node.body,)
    if isinstance(node, s.Try):
        return (), (node.body,)
    return (node,), ()


class _Statements:
    def __init__(self, code: Code, root: s.Node) -> None:
        self._rendering = code.rendering
        self.all: list[_Statement] = []
        self._add(root, None, ())

    def _texts(self, node: s.Node) -> list[str]:
        start = self._rendering.statement_start(node.start) if isinstance(node, s.Declare) else node.start
        return [token[0] for token in self._rendering.tokens_of(start, node.end)]

    def _add(self, node: s.Node, parent: _Statement | None, targets: tuple[_Statement, ...]) -> None:
        heads, children = _parts(node)
        texts = [text for head in heads if head for text in self._texts(head)]
        words = frozenset(filter(str.isidentifier, texts))
        read = frozenset(texts[: texts.index(LAUNCH)]) if LAUNCH in words and "{" not in texts else words
        written = frozenset(_written(node, texts)) if heads == (node,) else frozenset(_assigned(texts))
        statement = _Statement(node, words, read - _NOT_VARIABLES, written - _NOT_VARIABLES, parent, [])
        self.all.append(statement)
        if isinstance(node, s.Case | s.Jump):
            for around in targets:
                around.jumps.append(statement)
        if isinstance(node, s.Loop | s.Switch):
            # A `continue` belongs to the loop around a switch.
            targets = (*targets[-1:], statement) if isinstance(node, s.Switch) else (statement,)
        for child in children:
            if child is not None:
                self._add(child, statement, targets)


def _by_root(code: Code) -> dict[int, list[_Statement]]:
    """The statements of a body, and of each lambda in it."""
    return {}


def assigned_in(code: Code, node: s.Node) -> set[str]:
    return set(_assigned([token[0] for token in code.rendering.tokens_of(node.start, node.end)]))


def _assigned(texts: list[str]) -> Iterator[str]:
    for index, text in enumerate(texts[1:]):
        if text in _ASSIGNMENTS and texts[index].isidentifier():
            yield texts[index]
        elif texts[index] == "&" and text.isidentifier():
            yield text


def _written(node: s.Node, texts: list[str]) -> Iterator[str]:
    """A call may write to any of its arguments."""
    yield from _assigned(texts)
    if isinstance(node, s.Declare):
        yield from node.names
    elif isinstance(node, s.Assign | s.Alias):
        yield from filter(
            str.isidentifier, texts[: next((i for i, t in enumerate(texts) if t in _ASSIGNMENTS), len(texts))]
        )
    elif isinstance(node, s.Call | s.Other) and LAUNCH not in texts:
        yield from (text for text, after in pairwise(texts[1:]) if text.isidentifier() and after in ",);")


def slice_of(code: Code, root: s.Node, interest: Interest, carriers: frozenset[str], outputs: set[str]) -> set[int]:
    """The ids of the statements that touch what is being followed or leave the function, and of all that these need.

    `carriers` are the parameters that bring in something to follow.
    """
    parsed = code.shared(_by_root)
    if id(root) not in parsed:
        parsed[id(root)] = _Statements(code, root).all
    statements = parsed[id(root)]
    kept: set[int] = set()
    needed, carried = set(outputs), set(carriers)

    def keep(statement: _Statement | None) -> None:
        while statement and id(statement.node) not in kept:
            kept.add(id(statement.node))
            needed.update(statement.read)
            for jump in statement.jumps:
                keep(jump)
            statement = statement.parent

    touched: set[_Statement] = set()
    for statement in statements:
        node, words = statement.node, statement.words
        is_controlled = statement.parent in touched and interest.is_worth_feeding(words)
        is_wanted_lambda = isinstance(getattr(node, "value", None), s.Lambda) and interest.is_wanted(words)
        if is_controlled or is_wanted_lambda or not carried.isdisjoint(words) or interest.is_source(words):
            touched.add(statement)
            carried.update(() if isinstance(node, s.Call) and not interest.is_source(words) else statement.written)
        if statement in touched or isinstance(node, s.Return | s.Unparsed) or interest.is_wanted(words):
            keep(statement)
    size = -1
    while size != len(kept):
        size = len(kept)
        for statement in reversed(statements):
            if not needed.isdisjoint(statement.written) and interest.is_worth_feeding(statement.words):
                keep(statement)
    return kept
