"""`culint: ignore[...]` comments."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from msgspec import Struct

from culint.analysis.findings import Finding, Severity
from culint.source.files import SourceFile
from culint.source.spans import Span

_MARK = r"culint[ \t]*:[ \t]*ignore(-file|-start|-end)?(?![\w-])(?:[ \t]*\[([^\]\n]*)\])?"
# A mark opens its comment, or a further comment on the same line; one that prose mentions is not one.
_OPENER = r"(?://[/!<]*|/\*[*!<]*|#+(?:\[=*\[)?|^[ \t]*\*?|[;,\]])[ \t]*"


class Suppression(Struct, frozen=True):
    rules: tuple[str, ...]
    mark: Span  # from `culint` to the closing bracket
    comment: Span
    first_line: int
    last_line: int
    is_whole_comment: bool  # nothing but the mark and its reason
    flaw: str = ""  # why it hides nothing, whatever the findings


class Unused(Struct, frozen=True):
    """A suppression, and those of its rules that it need not name."""

    suppression: Suppression
    source: SourceFile
    idle: tuple[str, ...]
    unknown: tuple[str, ...]


AuditCheck: TypeAlias = Callable[[Iterable[Unused]], Iterable[Finding]]


class Audit(Struct, frozen=True):
    """A rule about suppressions. It runs after the others, on what they left unused."""

    name: str
    severity: Severity
    on_by_default: bool
    documentation: str
    check: AuditCheck


def audit(severity: Severity) -> Callable[[AuditCheck], Audit]:
    def define(check: AuditCheck) -> Audit:
        name = check.__module__.rpartition(".")[2].replace("_", "-")
        return Audit(name, severity, True, sys.modules[check.__module__].__doc__ or "", check)

    return define


def suppressions_in(source: SourceFile, *, is_build_file: bool) -> list[Suppression]:
    if b"culint" not in source.data:
        return []
    comments = list(_comments(source.text, is_build_file))
    code_after = _code_after(source.text, comments)
    marks = re.compile(f"{_OPENER}({_MARK})", re.MULTILINE)
    found: list[Suppression] = []
    open_blocks: list[Suppression] = []
    for start, end in comments:
        matches = list(marks.finditer(source.text, start, end)) if "culint" in source.text[start:end] else []
        for match in matches:
            scope, line = match[2], source.line_of(match.start(1))
            rules = tuple(dict.fromkeys(re.findall(r"[^\s,]+", match[3] or "")))
            is_whole = match.start() == start and len(matches) == 1 and source.line_of(end - 1) == line
            mark, comment = Span(source.path, *match.span(1)), Span(source.path, start, end)
            first, last, flaw = line, line, ""
            if scope == "-end":
                opened = next(
                    (block for block in reversed(open_blocks) if not rules or set(block.rules) == set(rules)), None
                )
                if opened:
                    open_blocks.remove(opened)
                    found.append(Suppression(opened.rules, opened.mark, opened.comment, opened.first_line, line, False))
                    continue
                flaw = "no `ignore-start` for the same rules comes before it"
            elif not rules:
                flaw = "it names no rule in brackets"
            elif scope == "-start":
                open_blocks.append(Suppression(rules, mark, comment, line, line, False, "no `ignore-end` closes it"))
                continue
            elif scope == "-file":
                first, last = 1, len(source.line_starts)
            else:
                first, last = source.line_of(start), _last_line_covered(source, comment, code_after[start])
            found.append(Suppression(rules, mark, comment, first, last, is_whole, flaw))
    return found + open_blocks


def hides(suppression: Suppression, rule: str, span: Span, source: SourceFile) -> bool:
    return (
        rule in suppression.rules
        and not suppression.flaw
        and source.line_of(span.start) <= suppression.last_line
        and source.line_of(max(span.start, span.end - 1)) >= suppression.first_line
    )


def _comments(text: str, is_build_file: bool) -> Iterator[tuple[int, int]]:
    from culint.parse.lexical import comments, hash_comments

    return hash_comments(text) if is_build_file else comments(text)


def _code_after(text: str, comments: list[tuple[int, int]]) -> dict[int, int]:
    """For the start of each comment, where the next code starts."""
    visible = re.compile(r"\S")
    code_after: dict[int, int] = {}
    for start, end in reversed(comments):
        following = match.start() if (match := visible.search(text, end)) else len(text)
        code_after[start] = code_after.get(following, following)
    return code_after


def _last_line_covered(source: SourceFile, comment: Span, next_code: int) -> int:
    """A comment beside code covers that line; one on a line of its own reaches to the next line of code.

    Either takes in the lines that backslashes join to it, since a comment cannot stand among those.
    """
    before = source.text[source.line_starts[source.line_of(comment.start) - 1] : comment.start]
    line = source.line_of(comment.end - 1 if before.strip() else next_code)
    while line < len(source.line_starts) and source.line(line).rstrip().endswith("\\"):
        line += 1
    return line
