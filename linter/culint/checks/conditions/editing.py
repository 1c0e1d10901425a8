"""Collecting the edits to one file so that the result is tidy: no gaps, stray indentation or comments on nothing."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from operator import itemgetter

from culint.diagnostics.findings import Edit
from culint.parse.lexical import comments
from culint.preprocess.unit import Unit
from culint.source.spans import Span

_BLANK_LINES = re.compile(r"(?:[ \t\r]*+\n)*+")
_LEGAL_OR_TOOL = re.compile(r"copyright|licen[cs]e|spdx|culint:|clang-format|nolint", re.IGNORECASE)


class TextEditor(ABC):
    """For a file in any language."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._deleted: list[tuple[int, int]] = []
        self._replaced: list[tuple[int, int, bytes]] = []
        # For each run of spaces, by its end, where it starts and how many of them go.
        self._narrowed: dict[int, tuple[int, int]] = {}

    @abstractmethod
    def span(self, start: int, end: int) -> Span: ...

    @abstractmethod
    def find_comments(self) -> Iterable[tuple[int, int]]: ...

    def replace(self, start: int, end: int, replacement: bytes) -> None:
        if start < end or replacement:
            self._replaced.append((start, end, replacement))

    def delete(self, start: int, end: int) -> None:
        """Whole lines go if nothing else is on them."""
        first, last = self.line_start(start), self.line_end(end)
        if not self.text[first:start].strip() and not self.text[end:last].strip():
            start, end = first, last
        elif not self.text[end:last].strip():
            start = first + len(self.text[first:start].rstrip())
        else:
            end = last - len(self.text[end:last].lstrip())
        self._deleted.append((start, end))

    def narrow(self, start: int, end: int, by: int) -> None:
        if by > 0:
            self._narrowed[end] = start, self._narrowed.get(end, (0, 0))[1] + by

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def line_end(self, offset: int) -> int:
        """After the line feed. An offset at the start of a line is the end of the line before."""
        return self.text.find("\n", max(offset - 1, 0)) + 1 or len(self.text)

    def is_changed(self, offset: int) -> bool:
        return any(each[0] <= offset < each[1] for each in (*self._deleted, *(edit[:2] for edit in self._replaced)))

    def is_emptied(self, start: int, end: int) -> bool:
        """Whether a range has lost all that it had."""
        inside = [(first, last) for first, last in _merged(self._deleted, self.text) if start <= first < end]
        return len(inside) == 1 and not (self.text[start : inside[0][0]] + self.text[inside[0][1] : end]).strip()

    @cached_property
    def _comments(self) -> list[tuple[int, int]]:
        return list(self.find_comments())

    def is_in_comment(self, offset: int) -> bool:
        index = bisect_right(self._comments, offset, key=itemgetter(0))
        return bool(index) and offset < self._comments[index - 1][1]

    def delete_comment_above(self, offset: int, should_go: Callable[[str], bool]) -> None:
        """The comment lines that stand right above a line."""
        index = bisect_right(self._comments, offset, key=itemgetter(1))
        start = end = self.line_start(offset)
        while index and self._is_on_own_lines(index - 1) and self.line_end(self._comments[index - 1][1]) == start:
            index -= 1
            start = self.line_start(self._comments[index][0])
        self._delete_comment(start, end, should_go)

    def delete_comment_below(self, offset: int, should_go: Callable[[str], bool]) -> None:
        index = bisect_right(self._comments, offset, key=itemgetter(0))
        start = end = self.line_end(offset)
        while index < len(self._comments) and self._comments[index][0] < start:
            index += 1
        while self._is_on_own_lines(index) and self.line_start(self._comments[index][0]) == end:
            end = self.line_end(self._comments[index][1])
            index += 1
        self._delete_comment(start, end, should_go)

    def delete_comment_after(self, offset: int, should_go: Callable[[str], bool]) -> None:
        """The one that ends the line of an offset."""
        index = bisect_right(self._comments, offset, key=itemgetter(0))
        if index < len(self._comments) and self._comments[index][0] < self.line_end(offset + 1):
            start, end = self._comments[index]
            self._delete_comment(start, start + len(self.text[start:end].rstrip()), should_go)

    def _is_on_own_lines(self, index: int) -> bool:
        if index >= len(self._comments):
            return False
        start, end = self._comments[index]
        return not (self.text[self.line_start(start) : start] + self.text[end : self.line_end(end)]).strip()

    def _delete_comment(self, start: int, end: int, should_go: Callable[[str], bool]) -> None:
        comment = self.text[start:end]
        if comment and not _LEGAL_OR_TOOL.search(comment) and should_go(comment):
            self.delete(start, end)

    def is_paragraph_end(self, offset: int) -> bool:
        """Whether no code follows a line without a gap, so that a comment above it can be about nothing else."""
        end = self.line_end(offset)
        following = self.text[end : self.line_end(end + 1)].strip()
        return not following or following.startswith(("}", "//", "/*", "#"))

    def edits(self) -> Iterator[Edit]:
        deleted = _merged([self._without_gap(*each) for each in _merged(self._deleted, self.text)], self.text)
        narrowed = [(max(start, end - by), end, b"") for end, (start, by) in self._narrowed.items() if start < end]
        changes = [*((start, end, b"") for start, end in deleted), *self._replaced, *narrowed]
        ordered = sorted(changes, key=lambda change: (change[0], -change[1]))
        starts, done = {change[0] for change in ordered}, 0
        for start, end, replacement in ordered:
            if start < done:
                continue
            if not replacement and self.text.startswith("\n#", end - 1) and end not in starts:
                # A fix to the next directive then overlaps this one, and waits until it can see what is left.
                end, replacement = end + 1, b"#"
            done = end
            yield Edit(self.span(start, end), replacement)

    def _without_gap(self, start: int, end: int) -> tuple[int, int]:
        """Take in the blank lines that would be left side by side, or at the edge of a block."""
        text = self.text
        if start != self.line_start(start) or end != self.line_end(end):
            return start, end
        blank_start = self.line_end(len(text[:start].rstrip())) if text[:start].strip() else 0
        blank_end = next(_BLANK_LINES.finditer(text, end)).end()
        before = text[self.line_start(max(blank_start - 1, 0)) : blank_start].strip()
        after = text[blank_end : self.line_end(blank_end + 1)].strip()
        closes = not after or (after.startswith("}") and "namespace" not in after)
        opens = not before or (before.endswith("{") and not before.startswith(("namespace", "extern")))
        if closes and (end == blank_end or not after):
            return blank_start, blank_end
        return (start, blank_end) if blank_start < start or opens else (start, end)


class Editor(TextEditor):
    def __init__(self, unit: Unit) -> None:
        super().__init__(unit.source.text)
        self.unit = unit

    def span(self, start: int, end: int) -> Span:
        return self.unit.span(start, end)

    def find_comments(self) -> Iterable[tuple[int, int]]:
        return comments(self.text)


def _merged(ranges: list[tuple[int, int]], text: str) -> list[tuple[int, int]]:
    """Ranges with only blank lines between them become one."""
    merged: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if merged and (start <= merged[-1][1] or _BLANK_LINES.fullmatch(text, merged[-1][1], start)):
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
