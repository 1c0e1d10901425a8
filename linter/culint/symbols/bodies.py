"""A function's body as syntax, with the way back to the source."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from culint.cuda import idioms
from culint.cuda.truth import Layered
from culint.parse import syntax as s
from culint.parse.lowering import BODY_OFFSET, EXPRESSION_OFFSET, parse_body, parse_expression
from culint.parse.plain_cxx import as_plain_cxx
from culint.parse.tokens import Rendering, Token
from culint.preprocess.unit import Unit
from culint.preprocess.variants import span_of
from culint.source.options import Options
from culint.source.spans import Span

# Libraries define these away for compilers that predate C++11.
_KEYWORDS = frozenset(("constexpr", "noexcept", "nullptr", "static_assert"))
Result = TypeVar("Result")

_KNOWN_BY_NAME = _KEYWORDS | idioms.CHECKS | idioms.DEBUG_CHECKS | idioms.NEVER_RETURN


def is_known_by_name(options: Options, name: str) -> bool:
    """Whether a macro's name says more than its expansion would."""
    return (
        name in _KNOWN_BY_NAME
        or name in options.check_macros
        or name in options.trap_macros
        or bool(idioms.LEFT_UNEXPANDED.fullmatch(name))
    )


class Code:
    """One variant of a body or an expression, and the configurations in which it is the one."""

    def __init__(self, unit: Unit, where: Layered, tokens: list[Token], is_expression: bool = False) -> None:
        self.unit = unit
        self.where = where
        self._is_expression = is_expression
        self._spans: dict[tuple[int, int], Span] = {}
        self._analyses: dict[Callable[[Code], Any], Any] = {}
        plain, self.asm_statements = as_plain_cxx(tokens)
        self.rendering = Rendering(plain, EXPRESSION_OFFSET if is_expression else BODY_OFFSET)
        unit.project.held_bodies.add(len(plain), self._shrink)

    def _shrink(self) -> None:
        """The tree stays, since the interpreters know its nodes by identity."""
        self.rendering.pack()
        self._analyses, self._spans = {}, {}

    @cached_property
    def tree(self) -> s.Node:
        text = self.rendering.text
        return (parse_expression(text) or s.Unparsed(0, 0, text)) if self._is_expression else parse_body(text)

    def shared(self, analysis: Callable[["Code"], Result]) -> Result:
        if analysis not in self._analyses:
            self._analyses[analysis] = analysis(self)
        result: Result = self._analyses[analysis]
        return result

    def span(self, node: s.Node) -> Span:
        """Where a node stands in the file. What a macro wrote stands at the macro's name."""
        if (node.start, node.end) not in self._spans:
            self._spans[node.start, node.end] = self._find_span(node)
        return self._spans[node.start, node.end]

    def _find_span(self, node: s.Node) -> Span:
        tokens = self.rendering.tokens_of(node.start, node.end) or [self.rendering.token_at(node.start)]
        return span_of(self.unit, tokens)

    def is_from_macro(self, node: s.Node) -> bool:
        return self.rendering.token_at(node.start)[2] is not None
