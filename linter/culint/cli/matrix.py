"""`culint matrix`."""

import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence

from culint.answers.matrix import Row, distinct, rows_of
from culint.answers.records import State
from culint.cli.asking import close, gpus_from, open_line, path_and_line, request_for_toolkit
from culint.cli.main import CLEAN
from culint.cli.progress import progress_line
from culint.engine.errors import UsageError
from culint.engine.paths import relative
from culint.engine.projects import Projects
from culint.output import matrix
from culint.output.json import FORMAT_VERSION, as_json
from culint.output.terminal import Paint, counted, printable

_WIDTH_OF_A_PIPE = 120


def run(arguments: Namespace) -> int:
    for word in arguments.paths:
        if place := path_and_line(word):
            if len(arguments.paths) > 1:
                raise UsageError("give one PATH:LINE, with no other paths")
            arguments.paths = [place[0]]
            return _describe_line(arguments, *place)
    return _draw(arguments)


def _draw(arguments: Namespace) -> int:
    gpus, layout = gpus_from(arguments), arguments.layout
    with progress_line() as progress:
        projects = Projects(request_for_toolkit(arguments), progress)
        kernels = projects.kernel_states(arguments.kernel or (), gpus if layout == "html" else None)
    gpus = gpus or sorted({gpu for kernel in kernels for gpu in kernel.gpus})
    every = distinct([row for kernel in kernels for row in rows_of(kernel, gpus)])
    rows = [row for row in every if not arguments.problems or any(c.state.is_problem for c in row.cells.values())]
    folds = len(rows) > matrix.MOST_ROWS_UNFOLDED and not arguments.all and layout in ("table", "markdown")
    lines = matrix.lines_of(rows, projects.files, folds=folds)
    if layout == "json":
        sys.stdout.write(matrix.json(rows, gpus, projects.files))
    elif layout == "html":
        from culint.output.matrix_page import page

        title = ", ".join(dict.fromkeys(os.path.basename(project.root) for project in projects))
        sys.stdout.write(page(rows, gpus, projects.files, title))
    elif layout == "markdown":
        sys.stdout.write(matrix.markdown(lines, gpus))
    else:
        width = shutil.get_terminal_size((_WIDTH_OF_A_PIPE, 0)).columns
        sys.stdout.write(matrix.table(lines, gpus, Paint.for_stream(sys.stdout), width))

    if not every:
        projects.outcome.notices.append("found no kernels" + " of that name" * bool(arguments.kernel))
    elif not gpus:
        projects.outcome.notices.append("no targets are known; give --archs, or `archs` in culint.toml")
    return close(projects, CLEAN, *_totals(every, is_folded=len(lines) < len(rows)) if every and gpus else ())


def _totals(rows: Sequence[Row], *, is_folded: bool) -> Iterator[str]:
    """As for `check`, a kernel that surely fails somewhere is decided."""
    states: dict[object, set[State]] = {}
    for row in rows:
        states.setdefault(row.span, set()).update(cell.state for cell in row.cells.values())
    faults = [{state for state in own if state.fails} for own in states.values()]
    # As a rule, such a kernel is one of several that the host picks from.
    narrow = faults.count({State.NO_BINARY})
    failing = f"{sum(map(bool, faults)) - narrow:,} failing on some GPU" + f", {narrow:,} built only for some" * bool(
        narrow
    )
    undecided = sum(State.UNKNOWN in own and own.isdisjoint((State.EMPTY, State.TRAPS)) for own in states.values())
    yield f"{counted(len(states), 'kernel')}: {failing}, {undecided:,} undecided."
    if is_folded:
        yield "Equal rows are folded; --all shows each, and `culint explain KERNEL --gpu CC` says why."


def _describe_line(arguments: Namespace, path: str, line: int) -> int:
    from culint.answers.liveness import describe_line  # a matrix from the cache needs no analysis

    with progress_line() as progress:
        unit, start, _ = open_line(Projects(request_for_toolkit(arguments), progress), path, line)
        description, path = describe_line(unit.project, unit.path, start), relative(unit.path)
    if arguments.layout == "json":
        print(as_json({"version": FORMAT_VERSION, "path": path, "line": line, "live": description}), end="")
    else:
        print(*map(printable, f"{path}:{line}: {description}".split("\n")), sep="\n")
    return CLEAN
