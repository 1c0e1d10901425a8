"""`culint: ignore[...]` comments."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from culint.diagnostics.findings import Finding, Severity
from culint.source.files import SourceFile
from culint.source.spans import Span

MAX_SUPPRESSIONS = 2000

_MARK = r"culint[ \t]*+:[ \t]*+ignore(-file|-start|-end)?(?![\w-])(?:[ \t]*+\[([^\[\]\n]*+)\])?"
# A mark opens a comment, a line or a clause; one that prose mentions is not one.
_LEAD_IN = r"(?:\A(?P<opener>//[/!<]*|/\*[*!<]*|#+)|//|[\n*#;,\[\]])[ \t]*\Z"
_LONGEST_LEAD_IN = 120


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
    comments = list(_comments(source.text, is_build_file and not source.path.endswith(".rs")))
    layout = _Layout(source, comments)
    found: list[Suppression] = []
    open_blocks: list[Suppression] = []
    for number, (match, comment, is_whole) in enumerate(_marks(source, comments)):
        scope, line = match[1], source.line_of(match.start())
        rules = tuple(dict.fromkeys(re.findall(r"[^\s,]+", match[2] or "")))
        here = Suppression(rules, Span(source.path, *match.span()), comment, line, line, is_whole)
        if number == MAX_SUPPRESSIONS:
            found.append(replace(here, flaw=f"it and those after it are past the limit of {number:,} in a file"))
            break
        if scope == "-end":
            closable = (block for block in reversed(open_blocks) if not rules or sorted(block.rules) == sorted(rules))
            if opened := next(closable, None):
                open_blocks.remove(opened)
                found.append(replace(opened, last_line=line, is_whole_comment=False))
            else:
                found.append(replace(here, flaw="no `ignore-start` for the same rules comes before it"))
        elif not rules:
            found.append(replace(here, flaw="it names no rule in brackets"))
        elif scope == "-start":
            open_blocks.append(here)
        elif scope == "-file":
            found.append(replace(here, first_line=1, last_line=len(source.line_starts)))
        else:
            found.append(replace(here, first_line=source.line_of(comment.start), last_line=layout.last_line(comment)))
    return found + [replace(block, flaw="no `ignore-end` closes it") for block in open_blocks]


def hiding(suppressions: Iterable[Suppression], rule: str, span: Span, source: SourceFile) -> list[Suppression]:
    first, last = source.line_of(span.start), source.line_of(max(span.start, span.end - 1))
    return [
        suppression
        for suppression in suppressions
        if first <= suppression.last_line
        and last >= suppression.first_line
        and rule in suppression.rules
        and not suppression.flaw
    ]


def _comments(text: str, is_build_file: bool) -> Iterator[tuple[int, int]]:
    from culint.parse.lexical import comments, hash_comments

    return hash_comments(text) if is_build_file else comments(text)


def _marks(source: SourceFile, comments: list[tuple[int, int]]) -> Iterator[tuple[re.Match[str], Span, bool]]:
    """Each mark, with its comment and whether that holds nothing else but a reason."""
    mark = re.compile(_MARK)
    for start, end in comments:
        matches = list(mark.finditer(source.text, start, end))
        for match in matches:
            window = max(start, match.start() - _LONGEST_LEAD_IN)
            if lead_in := re.search(_LEAD_IN, source.text[window : match.start()]):
                is_first = window == start and bool(lead_in["opener"])
                is_one_line = source.line_of(start) == source.line_of(end - 1)
                yield match, Span(source.path, start, end), is_first and is_one_line and len(matches) == 1


class _Layout:
    """How far each comment of a file reaches."""

    def __init__(self, source: SourceFile, comments: list[tuple[int, int]]) -> None:
        self._source = source
        visible = re.compile(r"\S")
        self._code_after: dict[int, int] = {}
        for start, end in reversed(comments):
            following = match.start() if (match := visible.search(source.text, end)) else len(source.text)
            self._code_after[start] = self._code_after.get(following, following)
        self._joined_up_to: dict[int, int] = {}
        for continuation in reversed(list(re.finditer(r"\\[ \t\r]*+\n", source.text))):
            line = source.line_of(continuation.start())
            self._joined_up_to[line] = self._joined_up_to.get(line + 1, line + 1)

    def last_line(self, comment: Span) -> int:
        """A comment beside code covers that line; one on a line of its own reaches to the next line of code.

        Either takes in the lines that backslashes join to it, since a `//` comment cannot stand among those.
        """
        source = self._source
        before = source.text[source.line_starts[source.line_of(comment.start) - 1] : comment.start]
        line = source.line_of(comment.end - 1 if before.strip() else self._code_after[comment.start])
        return self._joined_up_to.get(line, line)
