"""Version tests in CMake that have one result: which of them form one table, and the edits that take them out."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from culint.buildfiles.cmake.conditions import Condition, Operation, parse
from culint.buildfiles.cmake.scripts import VERSION_VARIABLE
from culint.buildfiles.cmake.syntax import Script, Statement, walk
from culint.buildfiles.cmake.version_conditions import span_of
from culint.checks.conditions.editing import TextEditor
from culint.diagnostics.findings import Edit
from culint.source.spans import Span

_INDENT = re.compile(r"(?m)^[ \t]*+(?=\S)")
_FINDS_TOOLKIT = re.compile(r"(?is)(project|enable_language)\b.*\bCUDA\b|find_package\W+(CUDA\w*|Torch)\b.*REQUIRED")
_CUDA_SWITCH = re.compile(r"(?i)\w*(cuda|gpu)(?!\w*_VERSION)")


class Removal(NamedTuple):
    # The first `if` of the table that a test belongs to.
    table: Span
    edits: tuple[Edit, ...]


class _Editor(TextEditor):
    def __init__(self, script: Script) -> None:
        super().__init__(script.text)
        self._script = script

    def span(self, start: int, end: int) -> Span:
        return Span(self._script.path, start, end)

    def find_comments(self) -> Iterator[tuple[int, int]]:
        """Those between commands."""
        calls = [call for each in walk(self._script.body) for call in (each, each.closing) if call]
        at = 0
        for start, end in (*sorted((call.start, call.end) for call in calls), (len(self.text), 0)):
            gap = re.compile(r"#\[(=*)\[(?s:.*?)\]\1\]|#[^\r\n]*").finditer(self.text, at, start)
            yield from (comment.span() for comment in gap)
            at = end


def removals(script: Script, settled: Mapping[Span, bool], is_obsolete: Callable[[str], bool]) -> dict[Span, Removal]:
    found: dict[Span, Removal] = {}

    def visit(body: Sequence[Statement], table: Span | None, has_toolkit: bool) -> None:
        for tests_version, run in groupby(body, _tests_version):
            statements = list(run)
            around = table or (statements[0].span if tests_version else None)
            for statement in statements:
                has_toolkit = has_toolkit or bool(_FINDS_TOOLKIT.match(statement.source))
                arms = (statement, *statement.arms)
                is_for_cuda = has_toolkit or (statement.name == "if" and bool(_CUDA_SWITCH.search(statement.source)))
                if around and (own := [span for span in settled if any(span.overlaps(arm.span) for arm in arms)]):
                    edits = _Chain(statement, settled, is_obsolete).edits() if is_for_cuda else ()
                    found.update(dict.fromkeys(own, Removal(around, edits)))
                for arm in arms:
                    visit(arm.body, around, is_for_cuda)

    # Where CUDA is optional, a test of its version is also a test of its presence. A file without a project of its
    # own is taken to be reached only with CUDA.
    visit(script.body, None, not any(call.name == "project" for call in script.body))
    return found


def _tests_version(statement: Statement) -> bool:
    return statement.name == "if" and any(VERSION_VARIABLE.search(arm.source) for arm in (statement, *statement.arms))


class _Chain:
    def __init__(self, head: Statement, settled: Mapping[Span, bool], is_obsolete: Callable[[str], bool]) -> None:
        self._head, self._closing = head, head.closing or head
        self._script = head.script
        self._settled = settled
        self._is_obsolete = is_obsolete
        self._editor = _Editor(head.script)

    def edits(self) -> tuple[Edit, ...]:
        editor, head, closing = self._editor, self._head, self._closing
        left: list[tuple[Statement, bool | str]] = []
        for arm in (head, *head.arms):
            condition = parse(arm.words)
            result = True if arm.name == "else" else self._pruned(condition) if condition else ""
            if result is False or (left and left[-1][1] is True):
                editor.delete(arm.start, self._end_of_text(arm))
            else:
                left.append((arm, result))
        is_gone = not left or left[0][1] is True
        editor.delete_comment_above(
            head.start, lambda text: self._is_obsolete(text) or (not left and editor.is_paragraph_end(closing.end))
        )
        if is_gone:
            self._delete_command(closing)
        elif closing.words:
            self._rewrite(closing, closing.name, "")
        for at, (arm, result) in enumerate(left):
            if is_gone:
                self._unwrap(arm)
            elif isinstance(result, bool):
                self._rewrite(arm, "else", "")
            elif result:
                self._rewrite(arm, "elseif" if at else "if", result)
        return tuple(editor.edits())

    def _pruned(self, condition: Condition) -> bool | str:
        """Its result, or else what is left of its text."""
        span, text = span_of(condition, self._script), self._script.text
        if span in self._settled:
            return self._settled[span]
        whole = text[span.start : span.end]
        if not isinstance(condition, Operation) or not any(map(span.overlaps, self._settled)):
            return whole
        parts = [self._pruned(operand) for operand in condition.operands]
        first, last = parts[0], parts[-1]
        if condition.operator in ("NOT", "()"):
            if isinstance(first, bool):
                return first == (condition.operator == "()")
            is_compound = re.search(r"\s(AND|OR)\s", first)
            return f"NOT {first}" if condition.operator == "NOT" else f"({first})" if is_compound else first
        if isinstance(first, str) and isinstance(last, str):
            before, after = (span_of(operand, self._script) for operand in condition.operands)
            return first + text[before.end : after.start] + last
        decisive = condition.operator == "OR"
        return decisive if decisive in parts else first if isinstance(first, str) else last

    def _rewrite(self, command: Statement, name: str, arguments: str) -> None:
        old = command.script.text[command.words[0].start : command.words[-1].end] if command.words else ""
        if (command.name, old) != (name, arguments):
            spelled = name.upper() if command.source[: len(command.name)].isupper() else name
            opening = command.source[len(command.name) : command.source.index("(") + 1]
            self._editor.replace(command.start, command.end, f"{spelled}{opening}{arguments})".encode("latin-1"))

    def _unwrap(self, arm: Statement) -> None:
        editor = self._editor
        self._delete_command(arm)
        editor.delete_comment_below(arm.end, self._is_obsolete)
        # The lines inside a quoted argument are part of its value.
        quoted = [(word.start, word.end) for call in walk(arm.body) for word in call.words if word.quoted]
        step = self._indent(arm.body[0].start) - self._indent(arm.start) if arm.body else 0
        for line in _INDENT.finditer(editor.text, editor.line_end(arm.end), self._end_of_text(arm)):
            if not any(start < line.start() < end for start, end in quoted):
                editor.narrow(*line.span(), step)

    def _delete_command(self, command: Statement) -> None:
        """With the comment that ends its line."""
        rest = self._script.text[command.end : self._editor.line_end(command.end)].rstrip()
        is_comment = rest.lstrip().startswith("#") and "[" not in rest
        self._editor.delete(command.start, command.end + len(rest) * is_comment)

    def _end_of_text(self, arm: Statement) -> int:
        return arm.end + len(arm.source_of_body.rstrip())

    def _indent(self, offset: int) -> int:
        line = self._editor.text[self._editor.line_start(offset) : offset]
        return len(line) - len(line.lstrip())
