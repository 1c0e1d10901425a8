"""`culint diff`."""

import sys
from argparse import Namespace

from culint.cli.asking import close, gpus_from, request_for_toolkit
from culint.cli.main import CLEAN, FINDINGS
from culint.cli.progress import progress_line
from culint.engine.comparing import compare
from culint.output import changes as output
from culint.output.terminal import Paint


def run(arguments: Namespace) -> int:
    gpus, name = gpus_from(arguments), arguments.revision
    with progress_line() as progress:
        commit, changes, projects = compare(request_for_toolkit(arguments), name, gpus, progress)
    name = name[:12] if name == commit else name.removesuffix("...")
    if arguments.layout == "json":
        sys.stdout.write(output.json(changes, commit))
    elif changes or not projects.is_incomplete:  # what could not be read must not pass for unchanged
        paint = Paint.for_stream(sys.stdout)
        is_text = arguments.layout == "text"
        sys.stdout.write(output.text(changes, name, paint) if is_text else output.markdown(changes, name))
    is_lost = any(change.is_loss for change in changes)
    return close(projects, FINDINGS if is_lost and not arguments.exit_zero else CLEAN)
