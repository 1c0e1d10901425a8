"""`culint check`."""

import sys
from argparse import Namespace

from culint.cli.arguments import request_from
from culint.cli.main import FAILURE
from culint.cli.progress import progress_line
from culint.cli.reporting import show, tell
from culint.engine.check import Memory, Request, check
from culint.engine.errors import UsageError
from culint.engine.paths import relative
from culint.engine.report import Report
from culint.output import summary
from culint.output.terminal import Paint, counted, printable


def run(arguments: Namespace) -> int:
    edits_baseline = arguments.write_baseline or arguments.prune_baseline
    if edits_baseline and (arguments.fix or arguments.diff or arguments.stdin_filename):
        raise UsageError("a baseline cannot be written together with --fix, --diff or --stdin-filename")
    request = request_from(arguments)
    if arguments.show_settings:
        from culint.cli.show_settings import show_settings

        return show_settings(request)

    memory = Memory(watched=True)
    with progress_line(quiet=arguments.quiet) as progress:
        report = check(request, memory, progress, use_baseline=not edits_baseline)
    if edits_baseline:
        return _edit_baselines(request, report, arguments)
    wants_patches = report.settings.output_format == "lintrunner" and any(found.finding.fix for found in report.each)
    if any(part.settings.fix for part in report.parts) or arguments.diff or wants_patches:
        from culint.cli.fix import fix

        return fix(request, report, memory, arguments)
    return show(report, arguments)


def _edit_baselines(request: Request, report: Report, arguments: Namespace) -> int:
    from culint.engine.accepting import edit_baseline, open_baselines

    prunes = arguments.prune_baseline
    baselines = open_baselines(request, report, prunes=prunes)
    if report.is_incomplete:
        tell(summary.problems(report.outcome, Paint.for_stream(sys.stderr)))
        tell(f"{printable(relative(baseline.path))} was left as it is." for baseline, _ in baselines)
        return FAILURE
    remarks = []
    for baseline, parts in baselines:
        edited = edit_baseline(baseline, parts, report, prunes=prunes)
        dropped = f"; dropped {edited.before - edited.after:,}" if prunes else ""
        kept = f"; kept {edited.undecided:,} that this run could not decide" if edited.undecided else ""
        remarks.append(f"{printable(relative(edited.path))} holds {counted(edited.after, 'finding')}{dropped}{kept}.")
    return show(report, arguments, *remarks)
