"""Strings and numbers that remember the literals they were made from, so that a finding can point at its list."""

import re
from collections.abc import Iterable
from typing import Any, Self

from culint.buildfiles.tree import Tree
from culint.buildfiles.unknowns import MARK, check_length
from culint.source.files import UnreadableError
from culint.source.spans import Span

# What could be, or hold, an entry of a list of architectures. Other literals are not worth tracing.
MAY_NAME_TARGET = re.compile(r"""(?:\b(?:sm|compute)_?|[\s;,="'(:-]|^)\d{1,3}\.?\d(?:[a-z]?(?![\w.])|[af]?\+)""")

_NUMBER = re.compile(r"\d\.?\d")
_MOST_ORIGINS = 64
_RISKY_PATTERN = re.compile(r"[+*}|?][^(]*\)[+*{]|(?:.*[+*]){6}")


class Text(str):
    origins: tuple[Span, ...] = ()

    @classmethod
    def traced(cls, text: str, *sources: object) -> Self:
        result = cls(text)
        result.origins = origins_of(sources)
        return result


class Number(int):
    origins: tuple[Span, ...] = ()


class Decimal(float):
    origins: tuple[Span, ...] = ()


_TRACED = (Text, Number, Decimal)


def origins_of(value: object) -> tuple[Span, ...]:
    if isinstance(value, _TRACED):
        return value.origins
    if isinstance(value, Span):
        return (value,)
    if not isinstance(value, list | tuple):
        return ()
    found: list[Span] = []
    for item in value:
        for part in item if type(item) in (list, tuple) else (item,):
            if isinstance(part, _TRACED):
                found += part.origins
            elif isinstance(part, Span):
                found.append(part)
    return tuple(dict.fromkeys(found))[:_MOST_ORIGINS] if found else ()


def traced(result: Any, *sources: object) -> Any:
    """A result, with its strings and numbers marked as coming from the same literals as `sources`."""
    if type(result) not in (str, int, float, list, tuple) or not (origins := origins_of(sources)):
        return result
    if isinstance(result, list | tuple):
        return type(result)(traced(item, origins) if type(item) is str else item for item in result)
    marked = Text(result) if isinstance(result, str) else Number(result) if isinstance(result, int) else Decimal(result)
    marked.origins = origins
    return marked


def joined(parts: Iterable[str], separator: str = "") -> str:
    parts = list(parts)
    if len(parts) == 1:
        return parts[0]
    check_length(sum(map(len, parts)) + len(separator) * len(parts))
    result: str = traced(separator.join(parts), *parts)
    return result


def split(text: str, separator: str | None = None) -> list[str]:
    pieces: list[str] = traced(text.split(separator), text)
    return pieces


def excerpt(whole: str, start: int, end: int, tree: Tree) -> str:
    """Part of a traced text, traced to where that part is written if it can be found there."""
    piece = whole[start:end]
    origins = origins_of(whole)
    if not origins or not _NUMBER.search(piece):
        return piece
    line = piece.strip().partition("\n")[0]
    for origin in origins:
        written = tree.read(origin.path).text if origin.path else ""
        if origin.end - origin.start == len(whole) and written.startswith(piece, origin.start + start):
            return Text.traced(piece, Span(origin.path, origin.start + start, origin.start + end))
        at = found = written.find(line, origin.start, origin.end)
        for _ in range(whole.count(line, 0, start) if at >= 0 else 0):
            if (at := written.find(line, at + len(line), origin.end)) < 0:
                break
            found = at
        if found >= 0:
            last = found + len(line) if line == piece.strip() else origin.end
            return Text.traced(piece, Span(origin.path, found, last))
    return Text.traced(piece, *sorted(origins, key=lambda span: span.end - span.start))


def whole_file(path: str, tree: Tree) -> str:
    """Raises UnreadableError."""
    text = tree.read(path).text
    return Text.traced(text.replace("\r\n", "\n"), Span(path, 0, len(text)))


def text_of(path: str, tree: Tree) -> str:
    """Empty if it cannot be read."""
    try:
        return whole_file(path, tree)
    except UnreadableError:
        return ""


def is_safe_match(pattern: str, subject: str) -> bool:
    """Whether a project's regular expression can be tried on a known text without taking exponential time."""
    if "[[" in pattern:  # POSIX's classes mean something else to Python
        return False
    return len(subject) <= 400 and MARK not in pattern + subject and not _RISKY_PATTERN.search(pattern)
