"""Running the selected rules on a project, and choosing the findings to show."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct, field

from culint.analysis.findings import Finding, Rule
from culint.engine.catalogue import AnyRule, load_rule, rule_names, selected
from culint.engine.errors import describe_failure
from culint.engine.paths import is_within
from culint.engine.report import Diagnostic, Outcome, by_place
from culint.engine.suppressions import Audit, Suppression, Unused, hides, suppressions_in
from culint.engine.workers import in_parallel, worker_count
from culint.engine.workspace import Workspace
from culint.source.spans import Span

if TYPE_CHECKING:
    pass

_FILES_FOR_A_WORKER = 150
_FILES_IN_A_RUN = 25


class _Share(Struct):
    """What one process found."""

    findings: list[tuple[str, Finding]] = field(default_factory=list)
    failures: set[tuple[str, str]] = field(default_factory=set)
    notices: set[str] = field(default_factory=set)
    decided: dict[str, set[Span]] = field(default_factory=dict)
    undecided: dict[str, set[Span]] = field(default_factory=dict)


def run_rules(workspace: Workspace) -> Outcome:
    outcome = Outcome(skipped=dict(workspace.skipped))
    outcome.checked = workspace.readable(workspace.wanted, outcome)
    if not outcome.checked:
        return outcome
    analysed = outcome.checked
    if any(path in workspace.named_files for path in workspace.build.inputs):
        # A build file bears on any source, so its findings can only be found by looking at them all.
        analysed = sorted({*analysed, *workspace.readable(workspace.own_files(workspace.root), Outcome())})
    selections = {workspace.settings.settings_for(path).selection for path in analysed}
    outcome.rules = sorted({name for steps in selections for name in selected(steps)})
    rules = [load_rule(name) for name in outcome.rules]

    shares = _run_in_parallel(workspace, [rule for rule in rules if isinstance(rule, Rule)], analysed)
    checked = set(outcome.checked)
    outcome.failures += [*workspace.failures, *sorted({failure for share in shares for failure in share.failures})]
    outcome.notices = [
        *map(str, workspace.build.notices),
        *sorted({text for share in shares for text in share.notices}),
    ]
    undecided = _gather((share.undecided for share in shares), checked)
    decided = _gather((share.decided for share in shares), checked)
    outcome.undecided = {kind: len(spans) for kind, spans in undecided.items()}
    outcome.decided = {kind: len(spans - undecided.get(kind, set())) for kind, spans in decided.items()}

    sieve = _Sieve(workspace, checked)
    for name, finding in {pair for share in shares for pair in share.findings}:
        sieve.add(load_rule(name), finding)
    for rule in rules:
        # After a failure, a suppression may be idle only because its rule stopped early.
        if isinstance(rule, Audit) and not outcome.failures:
            for finding in rule.check(list(sieve.unused(outcome.checked))):
                sieve.add(rule, finding)
    outcome.diagnostics, outcome.suppressed = sorted(sieve.shown, key=by_place), sieve.suppressed
    return outcome


def _gather(parts: Iterable[dict[str, set[Span]]], checked: set[str]) -> dict[str, set[Span]]:
    gathered: dict[str, set[Span]] = {}
    for part in parts:
        for kind, spans in part.items():
            gathered.setdefault(kind, set()).update(span for span in spans if span.path in checked)
    return gathered


def _run_in_parallel(workspace: Workspace, rules: Sequence[Rule], paths: list[str]) -> list[_Share]:
    if not rules:
        return []
    workers = max(1, min(worker_count(), len(paths) // _FILES_FOR_A_WORKER))
    # Neighbours share headers, so each worker takes short runs of them.
    shares: list[list[str]] = [[] for _ in range(workers)]
    for number, path in enumerate(paths):
        shares[number // _FILES_IN_A_RUN % workers].append(path)
    parent = os.getpid()

    def run_share(share_paths: list[str]) -> _Share:
        progress = workspace.run.progress if os.getpid() == parent else None
        project = workspace.project(share_paths)
        share = _Share()
        for number, rule in enumerate(rules):
            if progress:
                progress("Running rules", number, len(rules))
            try:
                share.findings.extend((rule.name, finding) for finding in rule.check(project))
            except Exception as error:
                share.failures.add(("", f"in {rule.name}: {describe_failure(error)}"))
        share.failures.update(project.failures.items())
        share.notices.update(project.limits_hit)
        share.decided, share.undecided = dict(project.decided), dict(project.undecided)
        return share

    return list(in_parallel(run_share, shares, _Share))


class _Sieve:
    """Keeps the findings that concern the checked files and that no comment hides."""

    def __init__(self, workspace: Workspace, checked: set[str]) -> None:
        self.shown: list[Diagnostic] = []
        self.suppressed = 0
        self._workspace, self._checked = workspace, checked
        self._suppressions: dict[str, list[Suppression]] = {}
        self._used: set[tuple[Span, str]] = set()

    def add(self, rule: AnyRule, finding: Finding) -> None:
        path = finding.primary.span.path
        spans = [label.span for label in (finding.primary, *finding.related)]
        if not any(span.path in self._checked for span in spans):
            return
        hiding = {
            (suppression.mark, rule.name)
            for span in spans
            for suppression in self._suppressions_in(span.path)
            if hides(suppression, rule.name, span, self._workspace.files[span.path])
        }
        self._used |= hiding
        if rule.name not in self._rules_for(path) or not self._is_reported(path, spans):
            return
        if hiding:
            self.suppressed += 1
        else:
            summary = self._workspace.summaries.get(path)
            self.shown.append(Diagnostic(rule.name, rule.severity, finding, summary.digest if summary else 0))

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

    def _rules_for(self, path: str) -> frozenset[str]:
        return selected(self._workspace.settings.settings_for(path).selection)

    def _is_reported(self, primary: str, spans: list[Span]) -> bool:
        if primary in self._checked:
            return True
        workspace = self._workspace
        if primary in workspace.listing.unchecked or workspace.is_passed_over(primary):
            return False
        return is_within(primary, workspace.root) and any(
            workspace.scope.is_own(primary, os.path.commonpath([primary, span.path]))
            for span in spans
            if span.path in self._checked
        )

    def _suppressions_in(self, path: str) -> list[Suppression]:
        if path not in self._suppressions:
            summary = self._workspace.summaries.get(path)
            if summary and " culint " not in summary.words:
                return []
            self._suppressions[path] = suppressions_in(self._workspace.files[path], is_build_file=summary is None)
        return self._suppressions[path]
