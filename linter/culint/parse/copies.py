"""Keeping one copy of the statements that a macro repeats. Nested dispatch macros would make thousands."""

from itertools import count

from culint.parse.markers import FIRST_COPY, LATER_COPY
from culint.parse.tokens import Token, outermost

# Sharing changes no meaning, but costs more than it saves for a few tokens.
_FEWEST_TOKENS = 24
_STATEMENT_KEYWORDS = frozenset(("if", "switch", "for", "while", "do"))


class Copies:
    def __init__(self) -> None:
        self._numbers = count()

    def shared(self, argument: list[Token]) -> tuple[list[Token], list[Token]]:
        """A macro's argument as it stands where it is first used, and as it stands after that."""
        if len(argument) < _FEWEST_TOKENS:
            return argument, argument
        parts = [argument[first : last + 1] for first, last in outermost(argument)]
        texts = {part[0][0] for part in parts}
        if not texts.isdisjoint(("case", "default", "__global__", "__device__", "template")):
            return argument, argument
        if ";" in texts or argument[0][0] in _STATEMENT_KEYWORDS:
            return self._block([*argument, (";", *argument[-1][1:])])
        first: list[Token] = []
        later: list[Token] = []
        for part in parts:
            is_block = part[0][0] == "{" and part[-1][0] == "}" and any(token[0] == ";" for token in part)
            one, other = self._block(part[1:-1]) if is_block else (part, part)
            first += one
            later += other
        return first, later

    def _block(self, statements: list[Token]) -> tuple[list[Token], list[Token]]:
        number, place = str(next(self._numbers)), statements[0][1:]
        first, later = ([(text, *place) for text in ("{", mark, "(", number, ")", ";")] for mark in _MARKS)
        return [*first, *statements, ("}", *statements[-1][1:])], [*later, ("}", *place)]


_MARKS = (FIRST_COPY, LATER_COPY)
