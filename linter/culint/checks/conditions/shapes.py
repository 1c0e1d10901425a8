"""The `&&`, `||` and `!` of an expression, with the exact range of each operand.

This reads tokens rather than a parse: fixes need the brackets, and the other operands may be any C++ at all.
"""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple, TypeAlias

from culint.parse.conditions import MAX_CONDITION_TOKENS
from culint.parse.tokens import Token, closing, is_word, tokenize_directive
from culint.preprocess.values import COMPARISONS

AND, OR, NOT, LEAF = "&&", "||", "!", ""

Range: TypeAlias = tuple[int, int]

_REACH_IN_BYTES = 20_000
_SPELLINGS = {"and": AND, "or": OR, "not": NOT, "not_eq": "!="}
_OPENERS, _CLOSERS = frozenset("([{"), frozenset(")]}")
_LOOSER_THAN_LOGIC = frozenset(("?", ":", ",", ";", "=", "|=", "&=", "^=", "+=", "-=", "*=", "return", "else", "case"))
_LOOSER_THAN_COMPARISON = frozenset("&|^")


class Sides(NamedTuple):
    """A comparison. The ranges leave out brackets around a whole side."""

    left: Range
    symbol: str
    right: Range
    symbol_start: int


class Shape(NamedTuple):
    operator: str
    outer: Range  # with the brackets around it
    inner: Range
    parts: tuple["Shape", ...] = ()
    sides: Sides | None = None

    def leaves(self) -> Iterator["Shape"]:
        if not self.parts:
            yield self
        for part in self.parts:
            yield from part.leaves()


@lru_cache(maxsize=4096)
def shape_of(text: str) -> Shape:
    """Of a text whose comments are blanked. What cannot be taken apart is one leaf."""
    tokens = tokenize_directive(text)
    if not 0 < len(tokens) < MAX_CONDITION_TOKENS:
        return Shape(LEAF, (0, len(text)), (0, len(text)))
    return _shape(tokens)


def spelling_of(text: str, range_: Range) -> str:
    return " ".join(text[range_[0] : range_[1]].split())


def _shape(bracketed: list[Token]) -> Shape:
    tokens = _unbracketed(bracketed)
    outer, inner = _range(bracketed), _range(tokens)
    exposed = [(index, _spelling(tokens[index])) for index in _outside_brackets(tokens)]
    if any(text in _LOOSER_THAN_LOGIC for _, text in exposed):
        return Shape(LEAF, outer, inner)
    for operator in (OR, AND):
        if cuts := [index for index, text in exposed if text == operator]:
            pieces = [tokens[a + 1 : b] for a, b in zip([-1, *cuts], [*cuts, len(tokens)], strict=True)]
            return (
                Shape(operator, outer, inner, tuple(map(_shape, pieces))) if all(pieces) else Shape(LEAF, outer, inner)
            )
    if exposed[0][1] == NOT and len(tokens) > 1 and all(text in (NOT, "(") or is_word(text) for _, text in exposed):
        return Shape(NOT, outer, inner, (_shape(tokens[1:]),))
    cuts = [index for index, text in exposed if text in COMPARISONS or text in _LOOSER_THAN_COMPARISON]
    if len(cuts) != 1 or not 0 < cuts[0] < len(tokens) - 1 or _spelling(tokens[cuts[0]]) not in COMPARISONS:
        return Shape(LEAF, outer, inner)
    left, symbol, right = _unbracketed(tokens[: cuts[0]]), tokens[cuts[0]], _unbracketed(tokens[cuts[0] + 1 :])
    return Shape(LEAF, outer, inner, (), Sides(_range(left), _spelling(symbol), _range(right), symbol[1]))


def _spelling(token: Token) -> str:
    return _SPELLINGS.get(token[0], token[0])


def _range(tokens: list[Token]) -> Range:
    return tokens[0][1], tokens[-1][1] + len(tokens[-1][0])


def _unbracketed(tokens: list[Token]) -> list[Token]:
    pairs = 0
    while len(tokens) > 2 * pairs + 2 and tokens[pairs][0] == "(" and tokens[-1 - pairs][0] == ")":
        pairs += 1
    # In `(a) && (b)` the first bracket closes before the last one does.
    depths = accumulate((text == "(") - (text == ")") for text, _, _ in tokens[pairs : len(tokens) - pairs])
    pairs = max(0, pairs + min(0, *depths)) if pairs else 0
    return tokens[pairs : len(tokens) - pairs]


def _outside_brackets(tokens: list[Token]) -> Iterator[int]:
    """A bracketed group counts as its opener."""
    index = 0
    while index < len(tokens):
        yield index
        index = (closing(tokens, index) if tokens[index][0] in _OPENERS else index) + 1


def expression_around(code: str, offset: int) -> Range:
    """The widest condition, in code whose comments and literals are blanked, that has the token at an offset in it."""
    low, high = max(0, offset - _REACH_IN_BYTES), offset + _REACH_IN_BYTES
    start = max(low, code.rfind(";", low, offset) + 1)
    start = max(start, code.rfind("{", start, offset) + 1, code.rfind("}", start, offset) + 1)
    end = code.find(";", offset, high)
    tokens = tokenize_directive(code[start : end if end >= 0 else high], start)
    first = last = max(0, bisect_right(tokens, offset, key=lambda token: token[1]) - 1)
    found = None
    while True:
        first, last = _edge(tokens, first, -1), _edge(tokens, last, 1)
        shape = _shape(tokens[first : last + 1])
        if found is None or shape.parts or not (found.parts or found.sides) or shape.inner == found.inner:
            found = shape
        if found is not shape or not _are_grouping_brackets(tokens, first - 1, last + 1):
            return found.outer
        first, last = first - 1, last + 1


def _edge(tokens: list[Token], index: int, step: int) -> int:
    entering, leaving = (_OPENERS, _CLOSERS) if step > 0 else (_CLOSERS, _OPENERS)
    depth = 0
    while 0 <= index + step < len(tokens):
        text = tokens[index + step][0]
        if not depth and (text in leaving or text in _LOOSER_THAN_LOGIC):
            break
        depth += (text in entering) - (text in leaving)
        index += step
    return index


def _are_grouping_brackets(tokens: list[Token], opener: int, closer: int) -> bool:
    if opener < 0 or closer >= len(tokens) or (tokens[opener][0], tokens[closer][0]) != ("(", ")"):
        return False
    before = tokens[opener - 1][0] if opener else ""
    return before == "return" or before in _SPELLINGS or not (is_word(before) or before in (">", ")", "]"))
