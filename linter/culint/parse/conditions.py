"""The expression of an `#if`, before any macro is expanded."""

from functools import lru_cache
from typing import NamedTuple

from culint.parse import syntax as s
from culint.parse.literals import integer_value
from culint.parse.lowering import SPELLED_OPERATORS, parse_expression
from culint.parse.tokens import Token, closing, is_word, spell, tokenize_directive

MAX_CONDITION_TOKENS = 20_000

_KEYWORDS = frozenset((*SPELLED_OPERATORS, "true", "false"))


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
    """In `tree`, each atom is a `Text` that holds its index: as a name, `A < 1 || B > (2)` could be a template."""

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
    skeleton: list[Token] = []
    index = 0
    while index < len(tokens):
        text, at, origin = tokens[index]
        last = index
        if (is_word(text) and text not in _KEYWORDS) or text.endswith('"'):
            if index + 1 < len(tokens) and tokens[index + 1][0] == "(":
                last = closing(tokens, index + 1)
            elif text == "defined":
                last += 1
            text = f'"{len(atoms)}"'
            atoms.append(Atom(tokens[index : last + 1]))
        skeleton.append((SPELLED_OPERATORS.get(text, text), at, origin))  # `and "0"` would be read as one string
        index = last + 1
    if len(skeleton) >= MAX_CONDITION_TOKENS:
        return Condition(None, atoms, is_too_long=True)
    if len(skeleton) == 1 and not atoms and (number := integer_value(skeleton[0][0])) is not None:
        return Condition(s.Number(0, 0, number), atoms)  # what most macros come to, which needs no parser
    return Condition(_parse_skeleton(spell(skeleton)), atoms)


@lru_cache(maxsize=8192)
def _parse_skeleton(text: str) -> s.Node | None:
    return None if '" "' in text else parse_expression(text)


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
