"""Running the selected rules on a project."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import structs

from culint.diagnostics.findings import Rule
from culint.engine.catalogue import load_rule, recall_rules, selected
from culint.engine.certainty import Certainty
from culint.engine.report import Outcome, by_place
from culint.engine.scheduling import run_tasks
from culint.engine.sieve import Sieve
from culint.engine.suppressions import Audit, Unused
from culint.engine.tasks import Task
from culint.engine.workspace import Workspace
from culint.source import unknowns
from culint.source.spans import Span
from culint.source.unknowns import Kind, Undecided


def run_rules(workspace: Workspace) -> Outcome:
    if workspace.has_cache:
        recall_rules(workspace.cache)
    outcome, sieve = _run(workspace)
    audits = [rule for rule in map(load_rule, outcome.rules) if isinstance(rule, Audit)]
    # After a failure, a suppression may be idle only because its rule stopped early.
    if audits and not outcome.failures:
        unused = _unused(workspace, outcome, sieve)
        for audit in audits:
            for finding in audit.check(unused):
                sieve.add(audit, finding)
    outcome.diagnostics, outcome.suppressed = sorted(sieve.shown, key=by_place), sieve.suppressed
    return outcome


def _run(workspace: Workspace) -> tuple[Outcome, Sieve]:
    outcome = Outcome(skipped=dict(workspace.skipped))
    outcome.checked = analysed = workspace.readable(workspace.wanted, outcome)
    if not outcome.checked:
        return outcome, Sieve(workspace, set(), set())
    if workspace.named_build_files:
        # A build file bears on any source, so what it causes can only be found by looking at them all.
        analysed = sorted({*analysed, *workspace.readable(workspace.own_files(workspace.root), Outcome())})
    selections = {workspace.settings.settings_for(path).selection for path in analysed}
    outcome.rules = sorted({name for steps in selections for name in selected(steps)})

    outcome.notices += (*workspace.conflicts(outcome.checked), *workspace.build.notices)
    outcome.failures += workspace.failures
    tasks = run_tasks(workspace, [rule for rule in map(load_rule, outcome.rules) if isinstance(rule, Rule)], analysed)
    _take_stock(tasks, outcome)
    outcome.notices += sorted({text for task in tasks for text in task.notices if _is_of_own(text, workspace, outcome)})

    findings = {pair for task in tasks for pair in task.findings}
    built_by_named = _built_by_named(workspace, {finding.primary.span.path for _, finding in findings})
    sieve = Sieve(workspace, set(outcome.checked), set(built_by_named))
    for name, finding in findings:
        sieve.add(load_rule(name), finding)
    return outcome, sieve


def _unused(workspace: Workspace, outcome: Outcome, sieve: Sieve) -> list[Unused]:
    """A suppression is idle only if the whole tree has no use for it, and its rule was fully decided there."""
    unused = _decided_only(list(sieve.unused(outcome.checked)), Certainty(workspace, outcome))
    if workspace.covers_the_project or not any(entry.idle for entry in unused):
        return unused
    whole = workspace.widened()
    whole_outcome, whole_sieve = _run(whole)
    return _decided_only(list(whole_sieve.unused(outcome.checked)), Certainty(whole, whole_outcome))


def _decided_only(unused: list[Unused], certainty: Certainty) -> list[Unused]:
    narrowed = (
        structs.replace(entry, idle=tuple(name for name in entry.idle if certainty.holds(name, entry.source.path)))
        for entry in unused
    )
    return [entry for entry in narrowed if entry.idle or entry.unknown or entry.suppression.flaw]


def _built_by_named(workspace: Workspace, paths: set[str]) -> Iterator[str]:
    """Those whose targets or toolkits come from a build file that was named."""
    if not (paths and (named := workspace.named_build_files)):
        return
    project = workspace.project([])
    for path in paths & project.by_path.keys():
        for build in project.targets.of(project.unit(path)):
            if any(origin and origin.path in named for origin in (build.images_origin, build.min_cuda_origin)):
                yield path


def _is_of_own(notice: str, workspace: Workspace, outcome: Outcome) -> bool:
    """A limit that a vendored file meets is nothing that the project can change."""
    path = os.path.normpath(os.path.join(workspace.root, notice.partition(": ")[0]))
    is_vendored = path in workspace.summaries and workspace.scope.is_vendored(path, workspace.root)
    return not is_vendored or path in outcome.checked


def _take_stock(tasks: Sequence[Task], outcome: Outcome) -> None:
    checked = set(outcome.checked)
    outcome.failures += sorted({failure for task in tasks for failure in task.failures})
    # A thing may have several obstacles. The first stands for them, whichever task met it.
    undecided: dict[tuple[Kind, Span], Undecided] = {}
    for record in sorted({each for task in tasks for each in task.undecided}, key=unknowns.by_place):
        undecided.setdefault((record.kind, record.span), record)
    decided = {thing for task in tasks for thing in task.decided}.difference(undecided)
    outcome.undecided = [record for record in undecided.values() if record.span.path in checked]
    outcome.doubts = sorted({(kind, span.path) for kind, span in undecided})
    outcome.decided = dict(sorted(Counter(kind.name for kind, span in decided if span.path in checked).items()))
    known = {entry.path: entry for task in tasks for entry in task.known if entry.path in checked}.values()
    outcome.cuda_files = len(known)
    outcome.without_targets = sum(bool(entry.obstacle) for entry in known)
    outcome.without_min_cuda = sum(entry.is_compiled and not entry.has_min_cuda for entry in known)
    outcome.not_compiled = sum(not entry.is_compiled for entry in known)
    outcome.obstacles = dict(sorted(Counter(entry.obstacle for entry in known if entry.obstacle).items()))
