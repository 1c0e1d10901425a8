"""Parsed pieces of code, with the way back to the source.

No two pieces of a project share an offset, so a node alone tells where it stands.
"""

from bisect import bisect_right
from functools import cached_property
from operator import itemgetter
from typing import TYPE_CHECKING

from culint.cuda.truth import Layered
from culint.parse import syntax as s
from culint.parse.cxx.binder import Context
from culint.parse.cxx.mentions import Mention, Mentions
from culint.parse.cxx.parser import Form, Parsed, parse
from culint.parse.cxx.plain import PlainCxx
from culint.parse.tokens import Rendering, Token
from culint.preprocess.statement_forks import FIRST_FORK, Forks
from culint.preprocess.unit import Unit
from culint.preprocess.variants import span_of
from culint.source.options import Options
from culint.source.spans import Span

if TYPE_CHECKING:
    from culint.preprocess.project import Project

# Room for what the parser puts around a piece.
_MARGIN = 32


class Code:
    """One variant of a body, a type or a list, and the passes in which it is the one."""

    def __init__(
        self, unit: Unit, where: Layered, tokens: list[Token], form: Form, parameters: tuple[s.Declaration, ...] = ()
    ) -> None:
        self.unit = unit
        self.where = where
        self.is_model = unit.path not in unit.project.by_path
        self.options = Options() if self.is_model else unit.options
        self._written = tokens
        self._form = form
        self._parameters = parameters
        self._spans: dict[tuple[int, int], Span] = {}
        self._mentioned: dict[int, frozenset[Mention]] = {}

    @cached_property
    def _parsed(self) -> Parsed:
        unit, plain = self.unit, PlainCxx(self._written)
        self.rendering = Rendering(plain.tokens, offset := codes_of(unit.project).start_of(self, plain.tokens))
        self.asm_statements = plain.asm_statements
        context = Context(offset, self._parameters, plain.asm_statements, self._arm_truth)
        parsed = parse(self.rendering.text, self._form, context)
        del self._written
        unit.project.held_bodies.add(len(plain.tokens), self.rendering.pack)
        return parsed

    def _arm_truth(self, arm: int) -> tuple[int, int]:
        project = self.unit.project
        return project.lasting(Forks).truth_of(arm) if arm >= FIRST_FORK else project.presence.condition(self.unit, arm)

    @cached_property
    def tree(self) -> s.Node:
        return self._parsed.tree

    @cached_property
    def mentions(self) -> Mentions:
        return self._parsed.mentions

    @cached_property
    def branches(self) -> list[s.If]:
        return [each for each in s.walk(self.tree) if type(each) is s.If]

    @property
    def usings(self) -> tuple[s.Name, ...]:
        return self._parsed.usings

    @property
    def items(self) -> tuple[s.Node, ...]:
        """Those of a list."""
        tree = self.tree
        return tree.statements if isinstance(tree, s.Block) else tree.parts if isinstance(tree, s.Other) else (tree,)

    def mentioned_in(self, node: s.Node) -> frozenset[Mention]:
        found = self._mentioned.get(id(node))
        if found is None:
            found = self._mentioned[id(node)] = frozenset(self.mentions.names.within(node))
        return found

    def span(self, node: s.Node) -> Span:
        """Where a node stands in the file. What a macro wrote stands at the macro's name."""
        if (node.start, node.end) not in self._spans:
            self._spans[node.start, node.end] = self._find_span(node)
        return self._spans[node.start, node.end]

    def _find_span(self, node: s.Node) -> Span:
        if not self.rendering.tokens:
            return self.unit.span(0, 0)
        tokens = self.rendering.tokens_of(node.start, node.end) or [self.rendering.token_at(node.start)]
        return span_of(self.unit, tokens)

    def arm(self, node: s.Directive) -> tuple[Unit, int] | None:
        """None if it chooses among the definitions of a macro."""
        return None if node.arm >= FIRST_FORK else self.unit.locate(node.arm)

    def in_macro(self, offset: int) -> Span | None:
        """Where the token at an offset is spelled, if one of the project's macros wrote it."""
        text, _, origin = self.rendering.token_at(offset)
        if origin is None or origin[0] not in self.unit.project.by_path:
            return None
        return Span(origin[0], origin[1], origin[1] + len(text))

    def is_from_macro(self, node: s.Node) -> bool:
        return self.rendering.token_at(node.start)[2] is not None

    def spelling(self, node: s.Node) -> str:
        return "".join(token[0] for token in self.rendering.tokens_of(node.start, node.end))


class Codes:
    def __init__(self, project: "Project") -> None:
        self._starts: list[int] = []
        self._codes: list[Code] = []
        self._end = 0

    def start_of(self, code: Code, tokens: list[Token]) -> int:
        """Give a new piece its offsets."""
        self._starts.append(self._end)
        self._codes.append(code)
        start = self._end + _MARGIN
        self._end = start + sum(map(len, map(itemgetter(0), tokens))) + len(tokens) + _MARGIN
        return start

    def of(self, node: s.Node) -> Code:
        return self._codes[bisect_right(self._starts, node.start) - 1]

    def span(self, node: s.Node) -> Span:
        return self.of(node).span(node)


def codes_of(project: "Project") -> Codes:
    return project.lasting(Codes)
