"""Quick fixes, "ignore here" and fix-all."""

from collections.abc import Iterable, Iterator

from lsprotocol import types

from culint.diagnostics.findings import Edit, Rule
from culint.engine.catalogue import load_rule
from culint.server.diagnostics import Locator, Shown, shown_in
from culint.server.ignoring import ignoring_edits
from culint.server.positions import Columns, differences
from culint.server.reviewing import Documents, Reviewer
from culint.source.spans import Span

QUICK_FIX = types.CodeActionKind.QuickFix.value
FIX_ALL = types.CodeActionKind.SourceFixAll.value + ".culint"


def actions_for(
    reviewer: Reviewer,
    documents: Documents,
    path: str,
    asked: types.CodeActionParams,
    columns: Columns,
    versioned: bool,
) -> list[types.CodeAction]:
    """`versioned` is whether the editor takes edits that name the version they apply to."""
    report = reviewer.review(documents, path).report
    if report is None:
        return []
    maker = _Maker(Locator(report.files, documents, columns), versioned)
    only, actions = asked.context.only, []
    if _is_among(QUICK_FIX, only):
        lines = range(asked.range.start.line, asked.range.end.line + 1)
        near = [each for each in shown_in(path, report, maker.locator) if _touches(each.diagnostic.range, lines)]
        actions += [*maker.fixes(near), *maker.ignores(near)]
    # It takes further checks, so it is not worked out each time the cursor moves.
    is_deliberate = bool(only) or asked.context.trigger_kind != types.CodeActionTriggerKind.Automatic
    if _is_among(FIX_ALL, only) and is_deliberate and (after := reviewer.fixed(documents, path)) is not None:
        runs = differences(documents[path].source.data, after)
        edits = [Edit(Span(path, start, end), after[first:last]) for start, end, first, last in runs]
        actions.append(types.CodeAction("culint: fix all in this file", FIX_ALL, edit=maker.edit(edits)))
    return actions


def _is_among(kind: str, only: Iterable[types.CodeActionKind | str] | None) -> bool:
    return not only or any(f"{kind}.".startswith(getattr(each, "value", each) + ".") for each in only)


def _touches(place: types.Range, lines: range) -> bool:
    return place.start.line < lines.stop and place.end.line >= lines.start


class _Maker:
    def __init__(self, locator: Locator, versioned: bool) -> None:
        self.locator, self._versioned = locator, versioned

    def fixes(self, near: list[Shown]) -> Iterator[types.CodeAction]:
        for fix, shown in {each.found.finding.fix: each for each in near}.items():
            if fix and all(self.locator.is_as_analysed(edit.span.path) for edit in fix.edits):
                title = f"culint: {fix.title}" + ("" if fix.safe else " (unsafe)")
                yield types.CodeAction(
                    title, QUICK_FIX, [shown.diagnostic], is_preferred=fix.safe, edit=self.edit(fix.edits)
                )

    def ignores(self, near: list[Shown]) -> Iterator[types.CodeAction]:
        for (rule, _), shown in {(each.found.rule, each.diagnostic.range.start.line): each for each in near}.items():
            source = self.locator.source(shown.span.path)
            offset = self.locator.columns.offset(source, shown.diagnostic.range.start)
            if isinstance(load_rule(rule), Rule) and (edits := ignoring_edits(source, offset, rule)):
                title = f"culint: ignore {rule} here"
                yield types.CodeAction(title, QUICK_FIX, [shown.diagnostic], edit=self.edit(edits))

    def edit(self, edits: Iterable[Edit]) -> types.WorkspaceEdit:
        locator = self.locator
        by_path: dict[str, list[types.TextEdit]] = {}
        for edit in sorted(edits, key=lambda edit: edit.span):
            span = edit.span
            place = locator.columns.range(locator.source(span.path), span.start, span.end)
            by_path.setdefault(span.path, []).append(types.TextEdit(place, edit.replacement.decode("utf-8", "replace")))
        if not self._versioned:
            return types.WorkspaceEdit(changes={locator.uri(path): each for path, each in by_path.items()})
        versions = {path: document.version for path, document in locator.documents.items()}
        return types.WorkspaceEdit(
            document_changes=[
                types.TextDocumentEdit(
                    types.OptionalVersionedTextDocumentIdentifier(locator.uri(path), versions.get(path)), each
                )
                for path, each in by_path.items()
            ]
        )
