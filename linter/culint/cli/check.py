"""`culint check`."""

import sys
from argparse import Namespace

from culint.cli.arguments import request_from
from culint.cli.main import FAILURE
from culint.cli.reporting import progress_line, show, tell
from culint.engine.check import Memory, check
from culint.engine.errors import UsageError
from culint.engine.merging import merge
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
        return _edit_baseline(report, arguments)
    wants_patches = report.settings.output_format == "lintrunner" and any(found.finding.fix for found in report.each)
    if report.settings.fix or arguments.diff or wants_patches:
        from culint.cli.fix import fix

        return fix(request, report, memory, arguments)
    return show(report, arguments)


def _edit_baseline(report: Report, arguments: Namespace) -> int:
    from culint.engine.baseline import Baseline

    if not report.settings.baseline:
        raise UsageError("name the baseline with --baseline FILE, or with `baseline` in the settings")
    baseline = Baseline(report.settings.baseline, must_exist=arguments.prune_baseline)
    name = printable(relative(baseline.path))
    if report.is_incomplete:
        tell([*summary.problems(report.outcome, Paint.for_stream(sys.stderr)), f"{name} was left as it is."])
        return FAILURE
    before = len(baseline)
    new, accepted = baseline.split(report.each, report.files) if arguments.prune_baseline else ([], report.each)
    baseline.rewrite(accepted, report.outcome, report.files)
    report.each, report.merged, report.baselined = new, merge(new), len(accepted)
    dropped = f"; dropped {before - len(baseline):,}" if arguments.prune_baseline else ""
    return show(report, arguments, f"{name} holds {counted(len(baseline), 'finding')}{dropped}.")
