"""Choosing which of the rules' findings to show."""

import os
from collections.abc import Iterable, Iterator

from msgspec import structs

from culint.diagnostics.findings import Finding, Needs, Rule
from culint.engine.catalogue import AnyRule, load_rule, rule_names, selected
from culint.engine.report import Diagnostic
from culint.engine.suppressions import Suppression, Unused, hiding, suppressions_in
from culint.engine.workspace import Workspace
from culint.source.paths import is_within
from culint.source.spans import Span


class Sieve:
    """Keeps the findings that concern the checked files and that no comment hides."""

    def __init__(self, workspace: Workspace, checked: set[str], built_by_named: set[str]) -> None:
        self.shown: list[Diagnostic] = []
        self.suppressed = 0
        self._workspace, self._checked, self._built_by_named = workspace, checked, built_by_named
        self._suppressions: dict[str, list[Suppression]] = {}
        self._used: set[tuple[Span, str]] = set()

    def add(self, rule: AnyRule, finding: Finding) -> None:
        if isinstance(rule, Rule) and rule.needs & Needs.CALLERS:
            finding = self._on_the_hand_written_side(finding)
        path = finding.primary.span.path
        spans = [label.span for label in (finding.primary, *finding.related)]
        is_caused_by_named = path in self._built_by_named and bool(finding.archs or finding.toolkits)
        if not is_caused_by_named and not any(span.path in self._checked for span in spans):
            return
        hidden_by = {
            (suppression.mark, rule.name)
            for span in spans
            if (suppressions := self._suppressions_in(span.path))
            for suppression in hiding(suppressions, rule.name, span, self._workspace.files[span.path])
        }
        self._used |= hidden_by
        if rule.name not in self._rules_for(path) or not self._is_reported(path, spans):
            return
        if hidden_by:
            self.suppressed += 1
        else:
            summary = self._workspace.summaries.get(path)
            severity = finding.severity or rule.severity
            self.shown.append(Diagnostic(rule.name, severity, finding, summary.digest if summary else 0))

    def unused(self, paths: Iterable[str]) -> Iterator[Unused]:
        for path in paths:
            for suppression in self._suppressions_in(path):
                judged = [name for name in suppression.rules if name in self._rules_for(path)]
                idle = tuple(
                    name
                    for name in judged
                    if (suppression.mark, name) not in self._used and isinstance(load_rule(name), Rule)
                )
                unknown = tuple(name for name in suppression.rules if name not in rule_names())
                if idle or unknown or suppression.flaw:
                    yield Unused(suppression, self._workspace.files[path], idle, unknown)

    def _on_the_hand_written_side(self, finding: Finding) -> Finding:
        """A disagreement with generated code is reported where people wrote the other side, if they did."""
        workspace = self._workspace
        if not workspace.is_passed_over(finding.primary.span.path):
            return finding
        for label in finding.related:
            path = label.span.path
            is_own = path in workspace.summaries and workspace.scope.is_own(path, workspace.root)
            if is_own and not workspace.is_passed_over(path) and path not in workspace.listing.unchecked:
                others = (each for each in finding.related if each is not label)
                return structs.replace(finding, primary=label, related=(finding.primary, *others))
        return finding

    def _rules_for(self, path: str) -> frozenset[str]:
        return selected(self._workspace.settings.settings_for(path).selection)

    def _is_reported(self, primary: str, spans: list[Span]) -> bool:
        if primary in self._checked:
            return True
        workspace = self._workspace
        if primary in workspace.listing.unchecked or workspace.is_passed_over(primary):
            return False
        # Someone who checks one side inside a vendored folder wants to hear of the other side there too.
        shared_folders = (os.path.commonpath([primary, span.path]) for span in spans if span.path in self._checked)
        return is_within(primary, workspace.root) and any(
            workspace.scope.is_own(primary, folder) for folder in (workspace.root, *shared_folders)
        )

    def _suppressions_in(self, path: str) -> list[Suppression]:
        if path not in self._suppressions:
            summary = self._workspace.summaries.get(path)
            if summary and " culint " not in summary.words:
                return []
            self._suppressions[path] = suppressions_in(self._workspace.files[path], is_build_file=summary is None)
        return self._suppressions[path]
