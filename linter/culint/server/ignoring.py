"""Where a suppression comment can go without changing what the code means."""

import re

from culint.buildfiles.kinds import Kind, kind_of
from culint.diagnostics.findings import Edit
from culint.parse.lexical import CHARACTER, COMMENT, CONTINUATION, RAW_STRING, STRING
from culint.source.files import SourceFile
from culint.source.spans import Span

# Comments and literals, inside which no line may be added.
_CXX = re.compile(f"{COMMENT}|{RAW_STRING}|{STRING}|{CHARACTER}")
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_CMAKE = re.compile(rf"\\.|#?\[(=*)\[.*?\]\1\]|{_QUOTED}|#[^\n]*", re.DOTALL)
_PYTHON_OR_TOML = re.compile(rf"""#[^\n]*|("{{3}}|'{{3}}).*?\1|{_QUOTED}|'(?:[^'\\\n]|\\.)*+'""", re.DOTALL)


def ignoring_edits(source: SourceFile, offset: int, rule: str) -> list[Edit]:
    """A comment above the line, or a pair around it if it is inside a literal or comment. JSON can take neither."""
    path, text = source.path, source.text
    if path.endswith(".json"):
        return []
    has_slashes = kind_of(path) in (None, Kind.CARGO)
    lexemes = _CXX if has_slashes else _CMAKE if kind_of(path) == Kind.CMAKE else _PYTHON_OR_TOML
    line = source.line_of(offset)
    # Each line that a literal, a comment or a backslash ties to the next.
    tied = {source.line_of(match.start()) for match in re.finditer(CONTINUATION, text)}
    in_literal: set[int] = set()
    for match in lexemes.finditer(text):
        if "\n" in match[0]:
            lines = range(source.line_of(match.start()), source.line_of(match.end() - 1))
            tied.update(lines)
            in_literal.update(lines)
    first = last = line
    while first - 1 in tied:
        first -= 1
    while last in tied and last < len(source.line_starts):
        last += 1

    start = source.line_starts[first - 1]
    indent = source.line(first).removesuffix(source.line(first).lstrip(" \t"))
    newline = ending[0].decode() if (ending := re.search(rb"\r\n?|\n", source.data)) else "\n"
    opener = f"{indent}{'//' if has_slashes else '#'} culint: ignore"
    if in_literal.isdisjoint(range(first, line)):
        return [Edit(Span(path, start, start), f"{opener}[{rule}]{newline}".encode())]
    end = source.line_starts[last - 1] + len(source.line(last).encode())
    return [
        Edit(Span(path, start, start), f"{opener}-start[{rule}]{newline}".encode()),
        Edit(Span(path, end, end), f"{newline}{opener}-end[{rule}]".encode()),
    ]
