"""Spans as lines and columns."""

import os
from functools import cache
from typing import NamedTuple

from culint.engine.paths import relative, repository_of, upwards
from culint.engine.report import Diagnostic
from culint.source.files import Files
from culint.source.paths import absolute, is_within
from culint.source.spans import Span

MOST_OTHERS_SHOWN = 5


class Place(NamedTuple):
    """Counted from 1, in characters. The end is just past the last character."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}"

    def at_line_start(self) -> str:
        """GitHub's runner takes a line for a command if it starts with `::`."""
        return f"./{self}" if self.path.lstrip().startswith(":") else str(self)


def in_repository(path: str) -> str:
    """A path from the top of the repository, as code hosts take it wherever the job runs."""
    return relative(path, _top_for(os.path.dirname(path), absolute(os.curdir), os.environ.get("GITHUB_WORKSPACE")))


@cache
def _top_for(folder: str, working_folder: str, checkout: str | None) -> str:
    """A submodule's files are named from the repository around it. A checkout may have come without `.git`."""
    tops = (repository_of(working_folder), checkout and absolute(checkout))
    if top := next((top for top in tops if top and is_within(folder, top)), None):
        return top
    below = [above for above in upwards(folder) if not is_within(working_folder, above)]
    return next((above for above in reversed(below) if repository_of(above) == above), working_folder)


def place_of(span: Span, files: Files) -> Place:
    source = files[span.path]
    return Place(relative(span.path), *source.position(span.start), *source.position(span.end))


def line_place(span: Span, files: Files) -> tuple[str, int]:
    return relative(span.path), files[span.path].line_of(span.start)


def label_place(span: Span, files: Files) -> Place:
    """As `place_of`, but without a line end that the span closes with."""
    data, end = files[span.path].data, span.end
    while end > span.start and data[end - 1 : end] in (b"\r", b"\n"):
        end -= 1
    return place_of(Span(span.path, span.start, end), files)


def other_places(diagnostic: Diagnostic, files: Files) -> list[str]:
    """Where else a merged finding applies, cut short."""
    shown = [str(place_of(label.span, files)) for label in diagnostic.others[:MOST_OTHERS_SHOWN]]
    rest = len(diagnostic.others) - len(shown)
    return [f"also at {place}" for place in shown] + ([f"and at {rest:,} more"] if rest else [])


def as_prose(diagnostic: Diagnostic, files: Files) -> str:
    """The whole finding in a few lines, for formats that have one location and one text."""
    finding = diagnostic.finding
    related = [f"{place_of(label.span, files)}: {label.text}".removesuffix(": ") for label in finding.related]
    advice = [f"help: {finding.help}"] if finding.help else []
    return "\n".join([diagnostic.message, *related, *other_places(diagnostic, files), *advice])
