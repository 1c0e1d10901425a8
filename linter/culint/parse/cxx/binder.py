"""The state of one lowering: the scopes that bind each name to its local, and what has been mentioned."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from culint.parse import syntax as s
from culint.parse.asm import AsmStatement
from culint.parse.cxx.mentions import THE_FUNCTION, THIS, UNPARSED, Mention, Mentions
from culint.parse.lexical import WORD

if TYPE_CHECKING:
    import tree_sitter

Tree: TypeAlias = "tree_sitter.Node"
Lowering: TypeAlias = Callable[["Binder", Tree], s.Node]


class Context(NamedTuple):
    """What the text alone does not say."""

    offset: int = 0  # that of the text's first character
    parameters: Sequence[s.Declaration] = ()
    asm_statements: Sequence[AsmStatement] = ()
    # Where the arm with some number is taken, and where it is not.
    arm_truth: Callable[[int], tuple[int, int]] = lambda _: (-1, -1)


class FirstCopy(NamedTuple):
    body: s.Node
    depth: int
    names: set[Mention]  # without its own locals
    writes: set[s.Local]
    jumps: set[str]


class Binder:
    def __init__(self, text: str, base: int, context: Context, lowerings: Mapping[str, Lowering]) -> None:
        self.source = text
        self.base = base  # what makes an offset of the parser's one of the syntax
        self.context = context
        self.mentions = Mentions()
        self.usings: list[s.Name] = []  # the namespaces of `using namespace`
        self.depth = 0
        self.where = -1
        self.copies: dict[int, FirstCopy] = {}
        self.jumps: list[tuple[int, str]] = []
        # The starts of the statements that `break`, `continue` and `return` leave here.
        self.targets = dict.fromkeys(("break", "continue", "return"), THE_FUNCTION)
        # Characters to put in place of others, where the parser took the wrong one of two readings.
        self.corrections: dict[int, str] = {}
        self.corrected: Mapping[int, str] = {}
        self._lowerings = lowerings
        self._scopes = [{local.name: local for each in context.parameters for local in each.locals}]

    def lower(self, node: Tree) -> s.Node:
        lowering = self._lowerings.get(node.type)
        return lowering(self, node) if lowering else s.Other(*self.span(node), self.each(node.named_children))

    def each(self, nodes: Iterable[Tree]) -> tuple[s.Node, ...]:
        return tuple([self.lower(node) for node in nodes])

    def optional(self, node: Tree, field: str) -> s.Node | None:
        child = node.child_by_field_name(field)
        return None if child is None else self.lower(child)

    def field(self, node: Tree, field: str) -> s.Node:
        child = node.child_by_field_name(field)
        return self.nothing(node) if child is None else self.lower(child)

    def listed(self, node: Tree, field: str) -> tuple[s.Node, ...]:
        child = node.child_by_field_name(field)
        return () if child is None else self.each(child.named_children)

    def span(self, node: Tree) -> tuple[int, int]:
        return node.start_byte + self.base, node.end_byte + self.base

    def text(self, node: Tree) -> str:
        return self.source[node.start_byte : node.end_byte]

    def nothing(self, node: Tree) -> s.Node:
        return s.Other(*self.span(node))

    def unparsed(self, node: Tree) -> s.Node:
        start, end = self.span(node)
        for word in WORD.findall(text := self.text(node)):
            local = self.find(word)
            self.mention(start, local or word)
        self.mention(start, UNPARSED)
        return s.Unparsed(start, end, text)

    def find(self, name: str) -> s.Local | None:
        for scope in reversed(self._scopes):
            if name in scope:
                return scope[name]
        return None

    def declare(self, name: str) -> s.Local:
        scope = self._scopes[-1]
        if name not in scope or not name:
            scope[name] = s.Local(name, self.depth)
        return scope[name]

    def mention(self, offset: int, what: Mention) -> None:
        self.mentions.names.entries.append((offset, what))

    def write(self, target: s.Node) -> None:
        if root := s.root_of(target):
            self.mentions.writes.entries.append((root.start, root.local or THIS))

    def jump(self, offset: int, keyword: str) -> None:
        self.jumps.append((offset, keyword))
        self.mentions.exits.entries.append((offset, self.targets.get(keyword, THE_FUNCTION)))

    @contextmanager
    def scope(self, start: int = 0, *keywords: str, is_deeper: bool = False) -> Iterator[None]:
        """A block, which the jumps with these keywords leave for the statement at `start`."""
        targets, jumps = self.targets, len(self.jumps)
        self.targets = targets | dict.fromkeys(keywords, start) if keywords else targets
        self._scopes.append({})
        self.depth += is_deeper
        yield
        self.depth -= is_deeper
        self._scopes.pop()
        self.targets = targets
        if keywords:
            self.jumps[jumps:] = [jump for jump in self.jumps[jumps:] if jump[1] not in keywords]
