"""The lexical shapes of C++: comments, literals and directives."""

import re
import string
from collections.abc import Iterator
from functools import lru_cache

CONTINUATION = r"\\[ \t\r]*+\n"
COMMENT = rf"/(?:/(?:[^\n\\]++|{CONTINUATION}|\\)*+|\*(?:[^*]++|\*(?!/))*+(?:\*/)?)"
# Starting again at each escaped quote of a string that never ends would take quadratic time.
STRING = rf'"(?<!\\")(?:[^"\\\n]++|{CONTINUATION}|\\.)*+"'
# The look-behind tells a character from a digit separator.
CHARACTER = r"'(?:(?<![0-9a-fA-F]')|(?<=u8'))(?:[^'\\\n]|\\.){1,10}+'"
RAW_STRING = r'"(?<=R")(?P<delimiter>[^\s()\\]{0,16})\((?s:.*?)(?:\)(?P=delimiter)"|\Z)'
REST_OF_DIRECTIVE = rf"""(?:[^\n\\/"']++|{CONTINUATION}|{COMMENT}|{STRING}|{CHARACTER}|[\\/"'])*+"""

WORD = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# Of C and C++ alike, or so old in C++ that no header uses them as names.
RESERVED_WORDS = frozenset(
    """auto bool break case catch char class const const_cast constexpr continue decltype default delete do double
    dynamic_cast else enum explicit extern false float for friend goto if inline int long namespace new noexcept nullptr
    private protected public reinterpret_cast return short signed sizeof static static_assert static_cast struct switch
    template this throw true try typedef typename union unsigned using virtual void volatile while""".split()  # noqa: SIM905
)

_COMMENT_OR_LITERAL = re.compile(f"{COMMENT}|{RAW_STRING}|{STRING}|{CHARACTER}")
_NOT_CODE = re.compile(f"{COMMENT}|{RAW_STRING}|{STRING}|{CHARACTER}|#{REST_OF_DIRECTIVE}")
_FILLER_OR_LITERAL = re.compile(f"{COMMENT}|{CONTINUATION}|{STRING}|{CHARACTER}")
_HASH_COMMENT = r'''(?s:""".*?"""|\'\'\'.*?\'\'\')|\\.|"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|(#[^\r\n]*)'''
_LONG_TEXT = 50_000
_SEARCHES_FOR_AN_INDEX = 100
_WORD_CHARACTERS = frozenset(string.ascii_letters + string.digits + "_")
_SEPARATORS = bytes(byte if byte < 128 and (chr(byte).isalnum() or byte == ord("_")) else 32 for byte in range(256))


def any_word(words: str) -> str:
    """A pattern for one of these whole words. `re` finds it several times as fast as one that starts with `\\b`."""
    return "(?:" + "|".join(rf"{word}(?<!\w{word})" for word in words.split()) + r")\b"


def comments(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each comment."""
    return (match.span() for match in _COMMENT_OR_LITERAL.finditer(text) if text[match.start()] == "/")


def hash_comments(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each comment of a build file."""
    return (match.span(1) for match in re.finditer(_HASH_COMMENT, text) if match[1])


def blank_all_but_code(text: str) -> str:
    """Put spaces in place of comments, literals and directives."""
    return _NOT_CODE.sub(lambda match: " " * len(match[0]), text)


def blank_comments(directive: str) -> str:
    """Put spaces in place of a directive's comments and continuations."""
    if "/" not in directive and "\\" not in directive:
        return directive
    return _FILLER_OR_LITERAL.sub(lambda match: match[0] if match[0][0] in "\"'" else " " * len(match[0]), directive)


def split_words(data: bytes) -> list[bytes]:
    """Every identifier and number. Several times as fast as a regular expression."""
    return data.translate(_SEPARATORS).split()


def words_of(text: str) -> frozenset[str]:
    return frozenset(text.encode("latin-1", "replace").translate(_SEPARATORS).decode().split())


class _LongText:
    """Indexes a text that is searched again and again, or a file with n functions would take n * n steps."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._searches = 0
        self._places: dict[str, list[int]] = {}

    @staticmethod
    @lru_cache(maxsize=4)
    def of(text: str) -> "_LongText":
        return _LongText(text)

    def places(self, word: str) -> list[int] | None:
        """None if it must be searched for."""
        self._searches += 1
        if self._searches == _SEARCHES_FOR_AN_INDEX:
            for match in re.finditer(r"\w+", self._text, re.ASCII):
                self._places.setdefault(match[0], []).append(match.start())
        return self._places.get(word, []) if self._places and WORD.fullmatch(word) else None


def occurrences(word: str, text: str, start: int = 0, end: int | None = None) -> Iterator[int]:
    """Where a whole word stands."""
    if len(text) > _LONG_TEXT and not start and end is None and (places := _LongText.of(text).places(word)) is not None:
        yield from places
        return
    while word and (at := text.find(word, start, end)) >= 0:
        start = at + len(word)
        if text[start : start + 1] not in _WORD_CHARACTERS and (not at or text[at - 1] not in _WORD_CHARACTERS):
            yield at
