"""Inline assembly statements: the text that they give the assembler, and where each piece of it is spelled."""

from bisect import bisect_right
from typing import NamedTuple

from culint.parse.literals import unescaped
from culint.parse.tokens import Token, closing

KEYWORDS = frozenset(("asm", "__asm__", "__asm"))
_QUALIFIERS = frozenset(("volatile", "__volatile__", "__volatile", "inline", "goto"))
_UNKNOWN_PIECE = "\0"


class AsmStatement(NamedTuple):
    template: str
    keyword: Token
    pieces: tuple[Token, ...]
    piece_starts: tuple[int, ...]
    constraints: tuple[str, ...]

    def locate(self, offset: int) -> tuple[Token, int]:
        """The literal that holds an offset of the template, and how far into its spelling that is."""
        index = bisect_right(self.piece_starts, offset) - 1
        literal, start = self.pieces[index], self.piece_starts[index]
        character, within = self.template[offset], -1
        for _ in range(self.template.count(character, start, offset) + 1):
            within = literal[0].find(character, within + 1)
            while within > 0 and literal[0][within - 1] == "\\":
                within = literal[0].find(character, within + 1)
        return literal, max(within, 0)


def read_statement(tokens: list[Token], keyword: int) -> tuple[AsmStatement, int] | None:
    """The statement that starts at a keyword, and the index of its closing bracket."""
    opener = keyword + 1
    while opener < len(tokens) and tokens[opener][0] in _QUALIFIERS:
        opener += 1
    if opener == len(tokens) or tokens[opener][0] != "(":
        return None
    end = closing(tokens, opener)
    template, pieces, starts = "", [], []
    index = opener + 1
    while index < end and tokens[index][0] not in (":", "::"):
        pieces.append(tokens[index])
        starts.append(len(template))
        template += _contents(tokens[index][0])
        index = closing(tokens, index) + 1 if tokens[index][0] == "(" else index + 1
    constraints = (tokens[i][0][1:-1] for i in range(index, end) if tokens[i][0][0] == '"' and tokens[i + 1][0] == "(")
    return AsmStatement(template, tokens[keyword], tuple(pieces), tuple(starts), tuple(constraints)), end


def _contents(literal: str) -> str:
    if not literal.endswith('"') or len(literal) < 2:
        return _UNKNOWN_PIECE
    if literal.partition('"')[0].endswith("R"):
        return literal[literal.find("(") + 1 : literal.rfind(")")]
    return unescaped(literal[literal.find('"') + 1 : -1])
