"""Showing a run's report."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from importlib import import_module

from culint.cli.main import CLEAN, FAILURE, FINDINGS
from culint.engine.report import Report
from culint.output import summary
from culint.output.terminal import Paint


def tell(lines: Iterable[str]) -> None:
    """To standard error, after whatever has gone to standard output."""
    sys.stdout.flush()
    for line in lines:
        print(line, file=sys.stderr)


def rendered(report: Report, paint: Paint) -> str:
    name = report.settings.output_format or "full"
    if report.settings.statistics and name == "json":
        from culint.output.json import as_json

        return as_json(summary.statistics(report))
    if report.settings.statistics and name in ("full", "concise"):
        return summary.statistics_table(report)
    text: str = import_module(f"culint.output.{name}").render(report, paint)
    return text


def close(report: Report, arguments: Namespace, *remarks: str) -> None:
    paint = Paint.for_stream(sys.stderr)
    tell(summary.problems(report.outcome, paint))
    tell(f"{paint('error', 'red')}: {conflict}" for conflict in report.conflicts)
    if arguments.verbose:
        tell(summary.left_out(report, paint))
    if arguments.show_undecided:
        from culint.output.undecided import undecided_lines

        tell(undecided_lines(report, paint))
    if not arguments.quiet:
        tell(summary.notices(report.outcome, paint, verbose=arguments.verbose))
        tell([*summary.totals(report, paint), *remarks])


def exit_status(report: Report, *, has_findings: bool) -> int:
    # lintrunner takes any other status for a crash, and learns of findings and failures from the output.
    if report.settings.output_format == "lintrunner":
        return CLEAN
    if report.is_incomplete:
        return FAILURE
    return FINDINGS if has_findings else CLEAN


def show(report: Report, arguments: Namespace, *remarks: str) -> int:
    sys.stdout.write(rendered(report, Paint.for_stream(sys.stdout)))
    close(report, arguments, *remarks)
    return exit_status(report, has_findings=report.has_failing_findings)
