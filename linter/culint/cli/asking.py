"""What the commands that answer a question share."""

import os
import re
import sys
from argparse import Namespace
from typing import NamedTuple

from msgspec import structs

from culint.cli.arguments import request_from
from culint.cli.main import FAILURE
from culint.cli.reporting import tell
from culint.cuda.archlists import parse_list
from culint.cuda.toolkits import Target
from culint.engine.check import Request
from culint.engine.errors import UsageError
from culint.engine.paths import relative
from culint.engine.projects import Projects
from culint.engine.settings import read_settings
from culint.output import summary
from culint.output.terminal import Paint
from culint.preprocess.unit import Unit
from culint.source.paths import absolute


class Line(NamedTuple):
    """`start` is that of its first word."""

    unit: Unit
    start: int
    end: int


def request_for_toolkit(arguments: Namespace) -> Request:
    request = request_from(arguments)
    if arguments.cuda is None:
        return request
    if arguments.min_cuda or arguments.max_cuda:
        raise UsageError("--cuda cannot be combined with --min-cuda or --max-cuda")
    try:
        only = read_settings({"min-cuda": arguments.cuda, "max-cuda": arguments.cuda}, os.curdir)
    except UsageError as error:
        raise UsageError(str(error).replace("min-cuda", "--cuda", 1)) from error
    return structs.replace(request, flags=request.flags.then(only))


def gpus_from(arguments: Namespace) -> list[Target]:
    try:
        return sorted({image.target.plain for image in parse_list(" ".join(arguments.gpu))} if arguments.gpu else ())
    except ValueError as error:
        raise UsageError(f"--gpu: {error}") from error


def path_and_line(word: str) -> tuple[str, int] | None:
    match = re.fullmatch(r"(.+?):([0-9]{1,9})(?::[0-9]+)?", word)
    return (match[1], int(match[2])) if match and not os.path.exists(word) else None


def open_line(projects: Projects, path: str, line: int) -> Line:
    unit = projects.unit(path := absolute(path))
    source = unit.source
    last = source.line_of(len(source.data) - 1)
    if not 1 <= line <= last:
        raise UsageError(f"{relative(path)} has lines 1 to {last}, so there is no line {line}")
    text, start = source.line(line), source.line_starts[line - 1]
    end = source.line_starts[line] - 1 if line < len(source.line_starts) else len(source.data)
    return Line(unit, start + len(text) - len(text.lstrip(" \t")), end)


def close(projects: Projects, status: int, *remarks: str) -> int:
    paint, outcome = Paint.for_stream(sys.stderr), projects.outcome
    tell([*summary.problems(outcome, paint), *summary.notices(outcome, paint, verbose=True), *remarks])
    return FAILURE if projects.is_incomplete else status
