"""`culint what-if`."""

import sys
from argparse import Namespace

from msgspec import structs

from culint.cli.arguments import request_from
from culint.cli.progress import progress_line
from culint.cli.reporting import close, exit_status, rendered
from culint.cuda.archlists import parse_list
from culint.engine.check import Memory
from culint.engine.errors import UsageError
from culint.engine.report import Outcome
from culint.engine.settings import Settings
from culint.engine.what_if import checklist, what_if
from culint.output import checklist as output
from culint.output.json import as_json, document
from culint.output.terminal import Paint


def run(arguments: Namespace) -> int:
    request = request_from(arguments)
    flags = request.flags
    try:
        added = parse_list(" ".join(arguments.add_arch)) if arguments.add_arch else ()
    except ValueError as error:
        raise UsageError(f"--add-arch: {error}") from error
    if not (added or flags.min_cuda or flags.max_cuda):
        raise UsageError("say what would change, with --add-arch, --min-cuda or --max-cuda")
    change = Settings(added_archs=added, min_cuda=flags.min_cuda, max_cuda=flags.max_cuda)
    today = structs.replace(request, flags=structs.replace(flags, min_cuda=None, max_cuda=None))
    memory = Memory(watched=True)
    with progress_line(quiet=arguments.quiet) as progress:
        report = what_if(today, change, memory, progress)
        layout = report.settings.output_format or "full"
        is_listed = added and layout in ("full", "concise", "json") and not report.settings.statistics
        items, outcome = checklist(today, change, memory, progress) if is_listed else ([], Outcome())
    report.outcome.failures += (each for each in outcome.failures if each not in report.outcome.failures)
    paint = Paint.for_stream(sys.stdout)
    if is_listed and layout == "json":
        sys.stdout.write(as_json(document(report) | {"checklist": output.records(items, report.files)}))
    else:
        targets = list(dict.fromkeys(image.target for image in added)) if is_listed else []
        # The concise format stays one line for each finding.
        stream = sys.stdout if layout == "full" else sys.stderr
        stream.write(output.text(targets, items, report.files, Paint.for_stream(stream), verbose=arguments.verbose))
        sys.stdout.write(rendered(report, paint))
    close(report, arguments, "Only the findings that the change would bring are counted.")
    return exit_status(report, has_findings=report.has_failing_findings)
