"""The expression of an `#if`, before any macro is expanded."""

from functools import lru_cache
from typing import NamedTuple

from culint.parse import syntax as s
from culint.parse.literals import SPELLED_OPERATORS, character_value, integer_value
from culint.parse.tokens import Token, closing, is_word, tokenize_directive

MAX_CONDITION_TOKENS = 20_000

_KEYWORDS = frozenset((*SPELLED_OPERATORS, "true", "false"))
_LEVELS = (",", "?", "||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_BINDING = {symbol: level for level, symbols in enumerate(_LEVELS, 1) for symbol in symbols.split()}


class Atom(NamedTuple):
    """`NAME`, `NAME(arguments)` or `defined(NAME)`."""

    tokens: list[Token]

    @property
    def is_defined_test(self) -> bool:
        return self.tokens[0][0] == "defined"

    @property
    def name(self) -> str:
        return next((text for text, _, _ in self.tokens if is_word(text) and text != "defined"), "")


class Condition(NamedTuple):
    """In `tree`, each atom is a `Text` that holds its index."""

    tree: s.Node | None
    atoms: list[Atom]
    is_too_long: bool = False

    def atom(self, node: s.Text) -> Atom:
        return self.atoms[int(node.value)]


@lru_cache(maxsize=8192)
def parse_condition(text: str) -> Condition:
    return condition_of(tokenize_directive(text))


def condition_of(tokens: list[Token]) -> Condition:
    atoms: list[Atom] = []
    items: list[str | s.Node] = []
    index = 0
    while index < len(tokens):
        text, last = tokens[index][0], index
        if (is_word(text) and text not in _KEYWORDS) or text.endswith('"'):
            if index + 1 < len(tokens) and tokens[index + 1][0] == "(":
                last = closing(tokens, index + 1)
            elif text == "defined":
                last += 1
            items.append(s.Text(0, 0, str(len(atoms))))
            atoms.append(Atom(tokens[index : last + 1]))
        else:
            items.append(_literal(text) or SPELLED_OPERATORS.get(text, text))
        index = last + 1
    if len(items) >= MAX_CONDITION_TOKENS:
        return Condition(None, atoms, is_too_long=True)
    items.reverse()
    tree = _expression(items, 0)
    return Condition(None if items else tree, atoms)


def _literal(text: str) -> s.Node | None:
    if text in ("true", "false"):
        return s.Number(0, 0, int(text == "true"))
    if not (text[0].isdigit() or text.endswith("'")):
        return None
    value = character_value(text) if text.endswith("'") else integer_value(text)
    return s.Other(0, 0) if value is None else s.Number(0, 0, value)


def _expression(items: list[str | s.Node], loosest: int) -> s.Node | None:
    """Takes from the end of `items` while the operators bind more tightly than `loosest`. None if it is malformed."""
    left = _operand(items)
    while left and items and isinstance(symbol := items[-1], str) and _BINDING.get(symbol, 0) > loosest:
        items.pop()
        if symbol != "?":
            right = _expression(items, _BINDING[symbol])
            left = right and s.Binary(0, 0, symbol, left, right)
            continue
        if_true = _expression(items, 0)
        if_false = _expression(items, _BINDING[","]) if items and items.pop() == ":" else None
        left = if_true and if_false and s.Choice(0, 0, left, if_true, if_false)
    return left


def _operand(items: list[str | s.Node]) -> s.Node | None:
    first = items.pop() if items else ""
    if not isinstance(first, str):
        return first
    if first == "(":
        inner = _expression(items, 0)
        return inner if items and items.pop() == ")" else None
    operand = _operand(items) if first in ("!", "~", "-", "+") else None
    return operand and s.Unary(0, 0, first, operand)


def is_one_operand(tokens: list[Token]) -> bool:
    """Whether the operators around these tokens cannot bind into them."""
    index = 0
    while index < len(tokens) and tokens[index][0] in ("!", "defined"):
        index += 1
    if index + 1 < len(tokens) and is_word(tokens[index][0]):
        index += 1
        if tokens[index][0] != "(":
            return False
    return index < len(tokens) and len(tokens) - 1 == (closing(tokens, index) if tokens[index][0] == "(" else index)
