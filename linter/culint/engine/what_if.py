"""The findings that a change of targets or toolkits would bring."""

from typing import TYPE_CHECKING

from msgspec import structs

from culint.engine.check import Memory, Request, check
from culint.engine.errors import UsageError
from culint.engine.merging import merge
from culint.engine.report import Diagnostic, Outcome, Report
from culint.engine.scanning import Progress
from culint.engine.settings import Settings
from culint.source.spans import Span

if TYPE_CHECKING:
    from culint.answers.porting import Item


def what_if(request: Request, change: Settings, memory: Memory, progress: Progress | None = None) -> Report:
    """A finding that exists today is shown only if the change makes it fail for more targets or toolkits."""
    today = check(request, memory, progress, use_baseline=False)
    if change.added_archs and today.outcome.cuda_files and today.outcome.without_targets == today.outcome.cuda_files:
        raise UsageError("no targets are known to add to, so nothing could be compared; give today's with --archs")
    changed = check(structs.replace(request, flags=request.flags.then(change)), memory, progress, use_baseline=False)
    failing: dict[tuple[str, Span], set[str]] = {}
    for diagnostic in today.each:
        failing.setdefault(_place(diagnostic), set()).update(_failing(diagnostic))
    told = {(_place(found), found.finding.message) for found in today.each}
    changed.each = [
        found
        for found in changed.each
        if _place(found) not in failing
        or (_failing(found) - failing[_place(found)] and (_place(found), found.finding.message) not in told)
    ]
    changed.merged = merge(changed.each)
    changed.conflicts = sorted(_conflicts(changed) - _conflicts(today))
    changed.outcome.notices = [each for each in changed.outcome.notices if each not in changed.conflicts]
    changed.outcome.failures = list(dict.fromkeys(today.outcome.failures + changed.outcome.failures))
    return changed


def checklist(
    request: Request, change: Settings, memory: Memory, progress: Progress | None = None
) -> tuple[list["Item"], Outcome]:
    """For each added target. Also what went wrong on the way."""
    from culint.answers.porting import Port
    from culint.engine.projects import Projects

    today = Projects(request, progress, memory)
    ported = Projects(structs.replace(request, flags=request.flags.then(change)), progress, memory)
    if progress:
        progress("Making the checklist", 0, 0)
    items: list[Item] = []
    for before, after in zip(today, ported, strict=True):
        given = today.archs_setting(before), today.scripts(before), ported.kernel_states(only=after)
        for target in dict.fromkeys(image.target for image in change.added_archs):
            items += Port(before, after, target, *given).checklist()
    return list(dict.fromkeys(items)), ported.outcome


def _conflicts(report: Report) -> set[str]:
    return {each for part in report.parts for each in part.workspace.conflicts(part.outcome.checked)}


def _place(diagnostic: Diagnostic) -> tuple[str, Span]:
    return diagnostic.rule, diagnostic.finding.primary.span


def _failing(diagnostic: Diagnostic) -> set[str]:
    return {*diagnostic.finding.archs, *diagnostic.finding.toolkits}
