"""Writing and pruning the baseline of each project in a report."""

from typing import NamedTuple

from msgspec import structs

from culint.engine.baseline import Baseline
from culint.engine.certainty import Certainty
from culint.engine.check import Request, gather_new, outcome_of
from culint.engine.errors import UsageError
from culint.engine.paths import relative, repository_of
from culint.engine.report import Part, Report
from culint.engine.writing import leads_outside
from culint.source.paths import absolute, is_within


class Edited(NamedTuple):
    path: str
    before: int
    after: int
    undecided: int  # entries that no longer occur, but stay because their rules were not decided


def open_baselines(request: Request, report: Report, *, prunes: bool) -> list[tuple[Baseline, list[Part]]]:
    """Each baseline, with the projects that use it. Raises UsageError before anything is written."""
    users: dict[str, list[Part]] = {}
    for part in report.parts:
        if path := part.settings.baseline:
            _refuse_outside(path, part.workspace.root, request)
            users.setdefault(path, []).append(part)
    if not users:
        raise UsageError("name the baseline with --baseline FILE, or with `baseline` in the settings")
    return [(Baseline(path, must_exist=prunes), parts) for path, parts in users.items()]


def _refuse_outside(path: str, root: str, request: Request) -> None:
    """The user may name any place. A repository, by its settings or its links, may name only its own."""
    top = repository_of(root) or root
    is_users_choice = request.flags.baseline or (request.config and not is_within(absolute(request.config), top))
    if leads_outside(path, root) and (is_within(path, top) or not is_users_choice):
        raise UsageError(
            f"the baseline {relative(path)} leads out of the repository; to write it, give its real path to --baseline"
        )


def edit_baseline(baseline: Baseline, parts: list[Part], report: Report, *, prunes: bool) -> Edited:
    """Leaves in the report only what the baseline does not now hold."""
    before, found = len(baseline), list(dict.fromkeys(each for part in parts for each in part.outcome.diagnostics))
    new, accepted = baseline.split(found, report.files) if prunes else ([], found)
    judges = {path: judge for part in parts for judge in [_Judge(part)] for path in part.outcome.checked}
    undecided = 0

    def is_settled(rule: str, path: str) -> bool:
        nonlocal undecided
        if path not in judges or rule not in judges[path].part.outcome.rules:
            return False
        is_gone = judges[path].confirms(rule, path)
        undecided += not is_gone
        return is_gone

    baseline.rewrite(accepted, is_settled, report.files)
    for part in parts:
        own = set(part.outcome.diagnostics)
        part.new = [each for each in new if structs.replace(each, new_archs=()) in own]
    gather_new(report)
    return Edited(baseline.path, before, len(baseline), undecided)


class _Judge:
    def __init__(self, part: Part) -> None:
        self.part = part
        self._certainty: Certainty | None = None
        self._missed: set[tuple[str, str]] = set()

    def confirms(self, rule: str, path: str) -> bool:
        """That the rule was decided in the file, and that the whole tree finds no more there than this run did."""
        if self._certainty is None:
            workspace, outcome = self.part.workspace, self.part.outcome
            if not workspace.covers_the_project:
                workspace = workspace.widened()
                outcome = outcome_of(workspace)
                missed = set(outcome.diagnostics).difference(self.part.outcome.diagnostics)
                self._missed = {(each.rule, each.finding.primary.span.path) for each in missed}
            self._certainty = Certainty(workspace, outcome)
        return (rule, path) not in self._missed and self._certainty.holds(rule, path)
