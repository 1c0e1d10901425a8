"""A body whose macros expand in many ways, with only the statements that differ repeated."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from culint.cuda.configs import union
from culint.cuda.truth import Layered, Truth
from culint.parse.markers import ARM
from culint.parse.tokens import Token, outermost

Expand: TypeAlias = Callable[[list[Token]], list[tuple[Layered, list[Token]]]]

# The arms from this number on stand for no `#if` of the body, but for one definition of its macros.
FIRST_FORK = 1 << 62
_COMPOUND = frozenset(("if", "for", "while", "switch", "do", "try", "{"))
_CONTINUATIONS = ("else", "catch")


class NotStatementsError(Exception):
    """A macro that differs opens or closes a block."""


class Forks:
    """The conditions of a project's forks."""

    def __init__(self, _: object) -> None:
        self._truths: list[Truth] = []

    def truth_of(self, arm: int) -> Truth:
        return self._truths[arm - FIRST_FORK]

    def block(self, tokens: list[Token], expand: Expand) -> list[Token]:
        """`tokens` start and end with a brace."""
        inner = (token for each in _statements(tokens[1:-1]) for token in self._statement(each, expand))
        return [tokens[0], *inner, tokens[-1]]

    def _statement(self, tokens: list[Token], expand: Expand) -> list[Token]:
        if tokens[0][0] in _COMPOUND:
            parts = list(_parts(tokens))
            heads = [[] if part[0][0] == "{" else expand(part) for part in parts]
            if all(len(ways) < 2 for ways in heads):
                expanded = (
                    ways[0][1] if ways else self.block(part, expand) for part, ways in zip(parts, heads, strict=True)
                )
                return [token for part in expanded for token in part]
        ways = expand(tokens)
        return ways[0][1] if len(ways) == 1 else self._chain(ways, tokens[0], tokens[-1])

    def _chain(self, ways: list[tuple[Layered, list[Token]]], first: Token, last: Token) -> list[Token]:
        chain: list[Token] = []
        for index, (where, tokens) in enumerate(ways):
            texts = [token[0] for token in tokens]
            if texts.count("{") != texts.count("}") or texts[:1] == ["else"]:
                raise NotStatementsError
            head = ["else"] * bool(index)
            if others := union(its for its, _ in ways[index + 1 :]):
                head += "if", "(", ARM, "(", str(FIRST_FORK + len(self._truths)), ")", ")"
                self._truths.append(Truth(where, others))
            chain += (*((text, first[1], None) for text in (*head, "{")), *tokens, (";", *last[1:]), ("}", *last[1:]))
        return chain


def _statements(tokens: list[Token]) -> Iterator[list[Token]]:
    start = 0
    for index, last in outermost(tokens):
        opening, following = tokens[start][0], tokens[last + 1][0] if last + 1 < len(tokens) else ""
        ends = tokens[index][0] == ";" or (tokens[index][0] == "{" and opening in _COMPOUND)
        if not following or (ends and following not in _CONTINUATIONS and (opening, following) != ("do", "while")):
            yield tokens[start : last + 1]
            start = last + 1


def _parts(statement: list[Token]) -> Iterator[list[Token]]:
    """A compound statement's blocks, and what stands between them."""
    start = 0
    for index, last in outermost(statement):
        if statement[index][0] == "{" and (not index or statement[index - 1][0] in (")", "else", "do", "try")):
            yield from filter(None, (statement[start:index], statement[index : last + 1]))
            start = last + 1
    yield from filter(None, [statement[start:]])
