"""Hover and inlay hints."""

from lsprotocol import types

from culint.answers.liveness import branch_notes, describe_point_of_interest
from culint.buildfiles.read import is_build_file
from culint.engine.catalogue import load_rule, rule_names
from culint.engine.suppressions import suppressions_in
from culint.output.markup import prose
from culint.output.rule_text import summary_of
from culint.server.diagnostics import Locator
from culint.server.documents import is_settings
from culint.server.positions import Columns, Drift
from culint.server.reviewing import Documents, Reviewer
from culint.source.files import SourceFile
from culint.source.spans import Span

_LONGEST_HINT = 80


def hover_at(
    reviewer: Reviewer, documents: Documents, path: str, position: types.Position, columns: Columns, markdown: bool
) -> types.Hover | None:
    source = documents[path].source
    offset = columns.offset(source, position)
    statements = _rules_ignored_at(source, offset)
    if not statements and (project := reviewer.project(documents, path)):
        analysed = project.files[path].data
        if moved := Drift(source.data, analysed).moved(offset, offset):
            statements = project.attempt(project.unit(path), describe_point_of_interest, project, path, moved[0])
    if not statements:
        return None
    if markdown:
        text = "**culint**\n\n" + "\n".join(f"- {prose(statement)}" for statement in statements)
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text))
    return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, "\n".join(statements)))


def _rules_ignored_at(source: SourceFile, offset: int) -> list[str]:
    suppressions = [] if is_settings(source.path) else suppressions_in(source, is_build_file=is_build_file(source.path))
    return [
        f"`{name}`: {summary_of(load_rule(name))}"
        for suppression in suppressions
        if suppression.mark.start <= offset < suppression.mark.end
        for name in suppression.rules
        if name in rule_names()
    ]


def hints_in(
    reviewer: Reviewer, documents: Documents, path: str, within: types.Range, columns: Columns
) -> list[types.InlayHint]:
    project = reviewer.project(documents, path)
    if project is None:
        return []
    locator, analysed = Locator(project.files, documents, columns), project.files[path]
    hints = []
    for offset, text in project.attempt(project.unit(path), branch_notes, project, path):
        line_end = offset - analysed.data.endswith(b"\r", 0, offset)
        place = locator.range(Span(path, line_end - 1, line_end))
        if place and within.start.line <= place.end.line <= within.end.line:
            whole = text.replace("`", "")
            label = whole if len(whole) <= _LONGEST_HINT else whole[:_LONGEST_HINT].rpartition(" ")[0] + " ..."
            hints.append(
                types.InlayHint(place.end, label, tooltip=None if label == whole else whole, padding_left=True)
            )
    return sorted(hints, key=lambda hint: hint.position)
