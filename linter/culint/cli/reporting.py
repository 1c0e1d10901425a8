"""Showing a run's progress and its report."""

import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module

from culint.cli.main import CLEAN, FAILURE, FINDINGS
from culint.engine.report import Report
from culint.engine.scanning import Progress
from culint.output import summary
from culint.output.terminal import Paint

_QUIET_SECONDS = 0.5
_SECONDS_BETWEEN_UPDATES = 0.1
_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def progress_line(*, quiet: bool = False) -> Iterator[Progress | None]:
    """Only on a terminal, and only once a run has taken a while."""
    if quiet or not sys.stderr.isatty():
        yield None
        return
    due = first_due = time.monotonic() + _QUIET_SECONDS

    def update(doing: str, done: int, total: int) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + _SECONDS_BETWEEN_UPDATES
            print(f"{_CLEAR_LINE}{doing}: {done:,} of {total:,}", end="", file=sys.stderr, flush=True)

    try:
        yield update
    finally:
        if due != first_due:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)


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
    if not arguments.quiet:
        tell(summary.notices(report.outcome, paint, verbose=arguments.verbose))
        tell([*summary.totals(report, paint), *remarks])


def exit_status(report: Report, *, has_findings: bool) -> int:
    # lintrunner takes any other status for a crash, and learns of findings and failures from the output.
    if report.settings.output_format == "lintrunner":
        return CLEAN
    if report.is_incomplete:
        return FAILURE
    return FINDINGS if has_findings and not report.settings.exit_zero else CLEAN


def show(report: Report, arguments: Namespace, *remarks: str) -> int:
    sys.stdout.write(rendered(report, Paint.for_stream(sys.stdout)))
    close(report, arguments, *remarks)
    return exit_status(report, has_findings=bool(report.merged))
