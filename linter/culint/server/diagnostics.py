"""A review as the editor shows it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from lsprotocol import types
from pygls.uris import from_fs_path

from culint.buildfiles.read import is_build_file
from culint.diagnostics.findings import Label
from culint.engine.paths import relative
from culint.engine.report import Diagnostic, Report
from culint.server.positions import Columns, Drift
from culint.server.reviewing import Documents, Review
from culint.source.files import Files, SourceFile, UnreadableError
from culint.source.spans import Span

SOURCE = "culint"
_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
_MOST_OTHERS = 20


class Locator:
    """Places spans of the texts that were analysed in the texts that the editor has now."""

    def __init__(self, analysed: Files, documents: Documents, columns: Columns) -> None:
        self.documents, self.columns = documents, columns
        self._analysed = analysed
        self._drifts: dict[str, Drift] = {}

    def source(self, path: str) -> SourceFile:
        return self.documents[path].source if path in self.documents else self._analysed[path]

    def is_as_analysed(self, path: str) -> bool:
        return self.source(path).data == self._analysed[path].data

    def uri(self, path: str) -> str:
        return self.documents[path].uri if path in self.documents else from_fs_path(path) or path

    def range(self, span: Span) -> types.Range | None:
        """None if that text has since been edited, or its file is gone."""
        with suppress(UnreadableError):
            source = self.source(span.path)
            if self.is_as_analysed(span.path):
                return self.columns.range(source, span.start, span.end)
            if span.path not in self._drifts:
                self._drifts[span.path] = Drift(self._analysed[span.path].data, source.data)
            if moved := self._drifts[span.path].moved(span.start, span.end):
                return self.columns.range(source, *moved)
        return None


class Shown(NamedTuple):
    """A diagnostic of the editor's, at `span`, and the engine's that it stands for."""

    diagnostic: types.Diagnostic
    found: Diagnostic
    span: Span


def diagnostics_of(review: Review, path: str, documents: Documents, columns: Columns) -> list[types.Diagnostic]:
    diagnostics = []
    if review.report:
        locator = Locator(review.report.files, documents, columns)
        diagnostics += [each.diagnostic for each in shown_in(path, review.report, locator)]
        diagnostics += _dead_code(path, review.report, locator)
    if review.problem:
        source = documents[path].source
        line = min(review.line, len(source.line_starts))
        start = source.line_starts[line - 1]
        place = columns.range(source, start, start + len(source.line(line).encode()))
        diagnostics.append(types.Diagnostic(place, review.problem, types.DiagnosticSeverity.Information, source=SOURCE))
    return diagnostics


def shown_in(path: str, report: Report, locator: Locator) -> Iterator[Shown]:
    """A finding shows at its primary location, or else at the first of its others that is in this file."""
    from_elsewhere: dict[tuple[str, Span], list[Diagnostic]] = {}
    for found in report.each:
        here = next((label for label in found.labels if label.span.path == path), None)
        if here is found.finding.primary:
            yield from _shown(found, here.span, found.message, list(found.finding.related), locator)
        # A build file is checked without the sources, so what it causes in them would show only by chance.
        elif here and (is_build_file(found.finding.primary.span.path) or not is_build_file(path)):
            from_elsewhere.setdefault((found.rule, here.span), []).append(found)
    for (_, span), (found, *alike) in from_elsewhere.items():
        primary = found.finding.primary.span
        name = relative(primary.path, os.path.dirname(path))
        where = f"{name}:{place.start.line + 1}" if (place := locator.range(primary)) else name
        message = f"{where}: {found.message}" + (f" ({len(alike) + 1} places)" if alike else "")
        others = [Label(each.finding.primary.span, each.message) for each in alike[:_MOST_OTHERS]]
        related = [label for label in found.labels if label.span != span]
        yield from _shown(found, span, message, [*related, *others], locator)


def _shown(found: Diagnostic, span: Span, message: str, related: list[Label], locator: Locator) -> Iterator[Shown]:
    if place := locator.range(span):
        information = [
            types.DiagnosticRelatedInformation(
                types.Location(locator.uri(label.span.path), there), label.text or message
            )
            for label in related
            if (there := locator.range(label.span))
        ]
        diagnostic = types.Diagnostic(
            place,
            message + (f"\nhelp: {found.finding.help}" if found.finding.help else ""),
            _SEVERITIES[found.severity],
            code=found.rule,
            source=SOURCE,
            related_information=information or None,
        )
        yield Shown(diagnostic, found, span)


def _dead_code(path: str, report: Report, locator: Locator) -> Iterator[types.Diagnostic]:
    """Hints, which editors grey out instead of underlining."""
    dead = {span: found.rule for found in report.each for span in found.finding.dead if span.path == path}
    for span, rule in dead.items():
        if span.start < span.end and (place := locator.range(span)):
            yield types.Diagnostic(
                place,
                "no supported configuration uses this code",
                types.DiagnosticSeverity.Hint,
                code=rule,
                source=SOURCE,
                tags=[types.DiagnosticTag.Unnecessary],
            )
