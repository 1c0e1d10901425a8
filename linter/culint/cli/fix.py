"""`culint check` with `--fix` or `--diff`."""

import sys
from argparse import Namespace

from culint.cli.reporting import close, exit_status, rendered, show
from culint.engine.check import Memory, Request
from culint.engine.fixing import Settled, settle, write
from culint.engine.report import Report
from culint.output.terminal import Paint, counted


def fix(request: Request, report: Report, memory: Memory, arguments: Namespace) -> int:
    only_shows = arguments.diff or (report.settings.output_format == "lintrunner" and not arguments.fix)
    settled = settle(request, report, memory, in_every_project=only_shows)
    done = f"{counted(settled.applied, 'finding')} in {counted(len(settled.after), 'file')}"
    if arguments.diff:
        _print_patch(settled)
        close(settled.report, arguments, f"Would fix {done}; the counts above are of what would remain.")
        failing = (part.outcome.checked for part in report.parts if not part.settings.exit_zero)
        return exit_status(settled.report, has_findings=any(settled.after.keys() & paths for paths in failing))
    if only_shows:
        report.rewrites = settled.after
        return show(report, arguments)
    if request.buffers:
        # As a filter: the text goes to standard output whether or not it changed, and the findings go aside.
        [(path, original)] = request.buffers.items()
        sys.stdout.buffer.write(settled.after.get(path, original))
        sys.stderr.write(rendered(settled.report, Paint.for_stream(sys.stderr)))
        close(settled.report, arguments, f"Fixed {done}.")
        return exit_status(settled.report, has_findings=settled.report.has_failing_findings)
    write(settled)
    return show(settled.report, arguments, f"Fixed {done}.")


def _print_patch(settled: Settled) -> None:
    from culint.output.diff import for_terminal, patch_lines

    paint = Paint.for_stream(sys.stdout)
    is_terminal = sys.stdout.isatty()
    for path, after in settled.after.items():
        for line in patch_lines(path, settled.before[path], after):
            sys.stdout.buffer.write(for_terminal(line, paint).encode() if is_terminal else line)
