"""`culint matrix`."""

import os
import re
import sys
from argparse import Namespace

from culint.cli.arguments import request_from
from culint.cli.main import CLEAN, FAILURE
from culint.cli.progress import progress_line
from culint.cli.reporting import tell
from culint.engine.check import Request, open_workspaces
from culint.engine.errors import UsageError
from culint.engine.paths import relative
from culint.engine.report import Outcome
from culint.output import summary
from culint.output.json import FORMAT_VERSION, as_json
from culint.output.matrix import LAYOUTS, Row, gpus_of
from culint.output.places import place_of
from culint.output.terminal import Paint, printable


def run(arguments: Namespace) -> int:
    for word in arguments.paths:
        if (match := re.fullmatch(r"(.+?):([0-9]{1,9})(?::[0-9]+)?", word)) and not os.path.exists(word):
            if len(arguments.paths) > 1:
                raise UsageError("give one PATH:LINE, with no other paths")
            arguments.paths = [match[1]]
            return _describe_line(request_from(arguments), int(match[2]), as_data=arguments.layout == "json")
    return _draw(request_from(arguments), arguments.layout)


def _draw(request: Request, layout: str) -> int:
    from culint.answers.matrix import kernel_matrix

    rows: list[Row] = []
    outcome, named = Outcome(), set()
    with progress_line() as progress:
        for workspace in open_workspaces(request, progress=progress):
            named |= workspace.named_files
            outcome.skipped |= workspace.skipped
            project = workspace.project(workspace.readable(workspace.wanted, outcome))
            rows += [Row(row.name, place_of(row.span, workspace.files), row.cells) for row in kernel_matrix(project)]
            outcome.failures += [*workspace.failures, *project.failures.items()]
            outcome.notices += sorted(project.limits_hit)
    if not rows:
        outcome.notices.append("found no kernels")
    elif not gpus_of(rows):
        outcome.notices.append("no targets are known; give --archs, or `archs` in culint.toml")
    sys.stdout.write(LAYOUTS[layout](sorted(rows, key=lambda row: (row.place, row.name)), Paint.for_stream(sys.stdout)))
    paint = Paint.for_stream(sys.stderr)
    tell([*summary.problems(outcome, paint), *summary.notices(outcome, paint, verbose=True)])
    return FAILURE if outcome.failures or named & outcome.skipped.keys() else CLEAN


def _describe_line(request: Request, line: int, *, as_data: bool) -> int:
    from culint.answers.liveness import describe_line

    workspace = next(open_workspaces(request))
    path = os.path.abspath(request.paths[0])
    if path not in workspace.summaries:
        why = workspace.scanned[path].problem if path in workspace.scanned else "not a C, C++ or CUDA file"
        raise UsageError(f"{relative(path)}: {why}")
    source = workspace.files[path]
    last = source.line_of(len(source.data) - 1)
    if not 1 <= line <= last:
        raise UsageError(f"{relative(path)} has lines 1 to {last}, so there is no line {line}")
    text = source.line(line)
    offset = source.line_starts[line - 1] + len(text) - len(text.lstrip(" \t"))
    description = describe_line(workspace.project([path]), path, offset)
    if as_data:
        print(as_json({"version": FORMAT_VERSION, "path": relative(path), "line": line, "live": description}), end="")
    else:
        print(*map(printable, f"{relative(path)}:{line}: {description}".split("\n")), sep="\n")
    return CLEAN
