"""`culint check`."""

from argparse import Namespace

from culint.cli.arguments import request_from
from culint.cli.reporting import progress_line, show
from culint.engine.check import check


def run(arguments: Namespace) -> int:
    request = request_from(arguments)
    with progress_line(quiet=arguments.quiet) as progress:
        report = check(request, progress=progress)
    return show(report, arguments)
