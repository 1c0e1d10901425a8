"""The default format: each finding with the source lines of all its sides."""

from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import combining, east_asian_width

from culint.engine.report import Diagnostic, Report
from culint.output.places import Place, label_place, other_places
from culint.output.terminal import SEVERITY_COLOURS, Paint, printable
from culint.source.files import Files, SourceFile

_WIDEST_LINE = 160
_MOST_LINES_OF_A_LABEL = 3


class _Mark(NamedTuple):
    place: Place
    source: SourceFile
    text: str
    is_primary: bool


def render(report: Report, paint: Paint) -> str:
    return "".join("\n".join(_lines(diagnostic, report.files, paint)) + "\n\n" for diagnostic in report.merged)


def _lines(diagnostic: Diagnostic, files: Files, paint: Paint) -> Iterator[str]:
    colour = SEVERITY_COLOURS[diagnostic.severity]
    yield paint(f"{diagnostic.severity}[{diagnostic.rule}]", colour) + paint(f": {diagnostic.message}", "bold")
    marks = [
        _Mark(label_place(label.span, files), files[label.span.path], label.text, number == 0)
        for number, label in enumerate(diagnostic.labels)
    ]
    width = len(str(max(mark.place.end_line for mark in marks)))
    margin = " " * width
    for path in dict.fromkeys(mark.place.path for mark in marks):
        here = [mark for mark in marks if mark.place.path == path]
        yield paint(f"{margin}{'-->' if here[0].is_primary else ':::'} ", "blue") + printable(str(here[0].place))
        if here[0].is_primary:
            yield paint(f"{margin} |", "blue")
        shown = None
        for gutter, text, under, mark in _rows(sorted(here, key=lambda mark: mark.place)):
            if (gutter, text) != shown:
                yield f"{paint(f'{gutter:>{width}} |', 'blue')} {text}".rstrip()
            shown = gutter, text
            if under.strip():
                yield f"{paint(f'{margin} |', 'blue')} {paint(under, colour if mark.is_primary else 'blue')}"
    for line in other_places(diagnostic, files):
        yield paint(f"{margin} = ", "blue") + printable(line)
    finding = diagnostic.finding
    if finding.help:
        yield paint("help", "cyan") + printable(f": {finding.help}")
    if finding.fix:
        flags = "--fix" if finding.fix.safe else "--fix --unsafe-fixes"
        yield paint("fix", "cyan") + printable(f": {finding.fix.title} ({flags})")


def _rows(marks: list[_Mark]) -> Iterator[tuple[int, str, str, _Mark]]:
    """Each line's number and text, with what goes under it."""
    for mark in marks:
        place = mark.place
        last = min(place.end_line, place.line + _MOST_LINES_OF_A_LABEL - 1)
        for number in range(place.line, last + 1):
            line = mark.source.line(number)
            start = place.column - 1 if number == place.line else len(line) - len(line.lstrip())
            end = place.end_column - 1 if number == place.end_line else len(line.rstrip())
            before, inside, after = (_displayed(part) for part in _window(line, start, end))
            under = " " * _columns(before) + ("^" if mark.is_primary else "-") * max(1, _columns(inside))
            yield number, before + inside + after, f"{under} {mark.text}".rstrip() if number == last else under, mark


def _window(line: str, start: int, end: int) -> tuple[str, str, str]:
    """The text before, in and after a range. A very long line is cut down around it."""
    before, inside, after = line[:start], line[start:end], line[end:]
    if len(line) > _WIDEST_LINE:
        context = _WIDEST_LINE // 4
        before = before if len(before) <= context else "..." + before[-context:]
        after = after if len(after) <= context else after[:context] + "..."
        if len(inside) > _WIDEST_LINE:
            inside, after = inside[:_WIDEST_LINE], "..."
    return before, inside, after


def _displayed(text: str) -> str:
    return printable(text.replace("\t", "    "))


def _columns(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(char) else 2 if east_asian_width(char) in "WF" else 1 for char in text)
