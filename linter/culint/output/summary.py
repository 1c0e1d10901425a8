"""What closes a run: what was not checked, and the totals."""

from collections import Counter
from collections.abc import Iterator

from culint.engine.left_out import reasons_for_leaving_out
from culint.engine.paths import relative
from culint.engine.report import Outcome, Report
from culint.output.terminal import SEVERITY_COLOURS, Paint, counted, printable

_MOST_LISTED = 10
_MOST_OBSTACLES = 3


def problems(outcome: Outcome, paint: Paint) -> Iterator[str]:
    """Faults and skipped files, which even a quiet run shows."""
    for path, what in outcome.failures:
        where = f" on {relative(path)}" if path else ""
        yield paint("error", "red") + printable(f": culint failed{where}, so findings may be missing: {what}")
    for path, why in sorted(outcome.skipped.items()):
        yield paint("skipped", "yellow") + printable(f" {relative(path)}: {why}")


def left_out(report: Report, paint: Paint) -> Iterator[str]:
    checked = {*report.outcome.checked, *report.outcome.skipped}
    reasons = {
        path: why for part in report.parts for path, why in reasons_for_leaving_out(part.workspace, checked).items()
    }
    for path, why in sorted(reasons.items()):
        yield paint("left out", "cyan") + printable(f" {relative(path)}: {why}")


def notices(outcome: Outcome, paint: Paint, *, verbose: bool) -> Iterator[str]:
    shown = outcome.notices if verbose else outcome.notices[:_MOST_LISTED]
    for notice in shown:
        yield paint("note", "cyan") + printable(f": {notice}")
    if rest := len(outcome.notices) - len(shown):
        yield paint("note", "cyan") + f": {rest:,} more; --verbose shows them"
    gaps = [
        (
            f"no {what} known"
            + (f" for {count:,} of {outcome.cuda_files:,} CUDA files" * (count < outcome.cuda_files)),
            flag,
        )
        for what, count, flag in (
            ("targets are", outcome.without_targets - outcome.not_compiled, "--archs"),
            ("oldest toolkit is", outcome.without_min_cuda, "--min-cuda"),
        )
        if count
    ]
    if gaps:
        lacks, flags = (" and ".join(parts) for parts in zip(*gaps, strict=True))
        yield paint("note", "cyan") + f": {lacks}; to check more, give {flags} or see `culint init`"
    commonest = sorted(outcome.obstacles.items(), key=lambda item: (-item[1], item[0]))
    if commonest and outcome.without_targets == outcome.not_compiled and not gaps:
        yield paint("note", "cyan") + ": some CUDA files have no targets, so they were checked only in themselves"
    for why, count in commonest if verbose else commonest[:_MOST_OBSTACLES]:
        yield printable(f"  {counted(count, 'file')}: {why}")


def totals(report: Report, paint: Paint) -> Iterator[str]:
    outcome = report.outcome
    skipped = f", skipped {len(outcome.skipped):,}" if outcome.skipped else ""
    if not outcome.checked:
        yield f"Checked no files{skipped or ': found no C, C++, CUDA or build files that are not excluded'}."
        return
    severities = Counter(diagnostic.severity for diagnostic in report.merged)
    severities.update("error" for _ in report.conflicts)
    found = [paint(counted(count, name), SEVERITY_COLOURS[name]) for name, count in sorted(severities.items())]
    hidden = {"suppressed": outcome.suppressed, "in the baseline": report.baselined}
    aside = ", ".join(f"{count:,} {how}" for how, count in hidden.items() if count)
    verdict = " and ".join(found) or ("no findings, but the check is incomplete" if outcome.failures else "no findings")
    yield f"Checked {counted(len(outcome.checked), 'file')}{skipped}: {verdict}{f' ({aside})' if aside else ''}."

    undecided = [
        f"{count:,} of {count + outcome.decided.get(kind, 0):,} {kind}"
        for kind, count in sorted(Counter(record.kind.name for record in outcome.undecided).items())
    ]
    if undecided:
        yield f"Left undecided: {', '.join(undecided)}."
    fixes = Counter(found.finding.fix.safe for found in report.merged if found.finding.fix)
    offers = [
        f"{fixes[safe]:,} with {flags}"
        for safe, flags in ((True, "--fix"), (False, "--fix --unsafe-fixes"))
        if fixes[safe]
    ]
    if offers:
        yield f"Fixable: {', '.join(offers)}."


def statistics(report: Report) -> list[dict[str, object]]:
    """A row for each rule with findings, the commonest first."""
    counts = Counter((found.rule, found.severity) for found in report.merged)
    fixable = Counter(found.rule for found in report.merged if found.finding.fix)
    return [
        {"rule": rule, "severity": severity, "count": count, "fixable": fixable[rule]}
        for (rule, severity), count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    ]


def statistics_table(report: Report) -> str:
    return "".join(
        f"{row['count']:>6}  {row['severity']:<7}  {row['rule']}"
        + (f" ({row['fixable']} fixable)\n" if row["fixable"] else "\n")
        for row in statistics(report)
    )
