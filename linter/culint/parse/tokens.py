"""C++ tokens that remember where they came from."""

import re
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import TypeAlias

from msgspec import msgpack

from culint.parse.lexical import CHARACTER, COMMENT, CONTINUATION, RAW_STRING, REST_OF_DIRECTIVE, STRING

# A token's text; its offset in the file being read, which for a macro's own tokens is that of the macro's use; and
# for those, the path and offset at which they are spelled. A plain tuple, because millions are made.
Token: TypeAlias = tuple[str, int, tuple[str, int] | None]

_LEXEME = (
    rf"(?:u8|[uUL])?R{RAW_STRING}|(?:u8|[uUL])?(?:{STRING}|{CHARACTER})|[A-Za-z_$][\w$]*+"
    r"|\.?\d(?:[eEpP][+-]|'(?=\w)|[\w.])*+"
    r"|<<\s*+<|>>>|\.\.\.|<<=|>>=|->|::|##|\+\+|--|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|\S"
)
_TOKEN_IN_CODE = re.compile(rf"(?:\s++|{COMMENT}|{CONTINUATION}|#{REST_OF_DIRECTIVE})*+({_LEXEME})?", re.ASCII)
_TOKEN_IN_DIRECTIVE = re.compile(rf"({_LEXEME})", re.ASCII)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def tokenize_code(text: str, start: int, end: int) -> list[Token]:
    """The tokens of a range of a file, without its directives."""
    return [
        (lexeme, match.start(1), None) for match in _TOKEN_IN_CODE.finditer(text, start, end) if (lexeme := match[1])
    ]


def tokenize_directive(text: str, offset: int = 0) -> list[Token]:
    """The tokens of a condition or a macro's body that starts at `offset` and has had its comments blanked."""
    return [(match[0], offset + match.start(), None) for match in _TOKEN_IN_DIRECTIVE.finditer(text)]


def is_word(text: str) -> bool:
    return text.isidentifier()


def spell(tokens: Iterable[Token]) -> str:
    return " ".join([token[0] for token in tokens])


def closing(tokens: Sequence[Token], opener: int) -> int:
    """The index of the bracket that closes the one at `opener`, or the last index if none does."""
    opening = tokens[opener][0]
    closer, depth = _CLOSERS[opening], 0
    for index in range(opener, len(tokens)):
        text = tokens[index][0]
        if text == opening:
            depth += 1
        elif text == closer:
            depth -= 1
            if not depth:
                return index
    return len(tokens) - 1


def outermost(tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
    """The first and last index of each token outside all brackets, and of each pair of brackets there."""
    index = 0
    while index < len(tokens):
        last = closing(tokens, index) if tokens[index][0] in ("(", "{") else index
        yield index, last
        index = last + 1


class Rendering:
    """Tokens written out for the parser, with the way back from an offset in that text to its token."""

    def __init__(self, tokens: list[Token], offset: int) -> None:
        self.tokens = tokens
        self.text = spell(tokens)
        self._offset = offset

    @cached_property
    def tokens(self) -> list[Token]:
        return msgpack.decode(zlib.decompress(self._packed), type=list[Token])

    def pack(self) -> None:
        """Hold the tokens in a twentieth of the memory until they are next wanted."""
        plain = [(str(text), offset, spelled) for text, offset, spelled in self.tokens]
        self._packed = zlib.compress(msgpack.encode(plain), level=1)
        del self.tokens
        vars(self).pop("_starts", None)

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(token[0]) + 1 for token in self.tokens), initial=self._offset))

    def token_at(self, offset: int) -> Token:
        return self.tokens[max(0, min(bisect_right(self._starts, offset), len(self.tokens)) - 1)]

    def statement_start(self, offset: int) -> int:
        """The offset just after the end of the statement before."""
        at = offset - self._offset
        floor = max(0, at - 400)
        return self._offset + max(floor, *(self.text.rfind(end, floor, at) + 1 for end in ";{}"))

    def tokens_of(self, start: int, end: int) -> list[Token]:
        """A range may end inside a `>>`, which closes two lists."""
        after = bisect_left(self._starts, end)
        tokens = self.tokens[bisect_left(self._starts, start) : after]
        if tokens and tokens[-1][0] in (">>", ">>>") and after <= len(self.tokens):
            text, offset, spelled = tokens[-1]
            tokens[-1] = text[: end - self._starts[after - 1]], offset, spelled
        return tokens
