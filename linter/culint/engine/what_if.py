"""The findings that a change of targets or toolkits would bring."""

from msgspec import structs

from culint.engine.check import Memory, Request, check
from culint.engine.merging import merge
from culint.engine.report import Diagnostic, Report
from culint.engine.scanning import Progress
from culint.engine.settings import Settings
from culint.source.spans import Span


def what_if(request: Request, change: Settings, progress: Progress | None = None) -> Report:
    """A finding that exists today is shown only if the change makes it fail for more targets or toolkits."""
    memory = Memory(watched=True)
    today = check(request, memory, progress, use_baseline=False)
    changed = check(structs.replace(request, flags=request.flags.then(change)), memory, progress, use_baseline=False)
    failing: dict[tuple[str, Span], set[str]] = {}
    for diagnostic in today.each:
        failing.setdefault(_place(diagnostic), set()).update(_failing(diagnostic))
    changed.each = [
        found for found in changed.each if _place(found) not in failing or _failing(found) - failing[_place(found)]
    ]
    changed.merged = merge(changed.each)
    changed.outcome.failures = list(dict.fromkeys(today.outcome.failures + changed.outcome.failures))
    return changed


def _place(diagnostic: Diagnostic) -> tuple[str, Span]:
    return diagnostic.rule, diagnostic.finding.primary.span


def _failing(diagnostic: Diagnostic) -> set[str]:
    return {*diagnostic.finding.archs, *diagnostic.finding.toolkits}
