"""Kernels against GPUs, as a terminal table, Markdown or JSON."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from culint.answers.matrix import Row
from culint.answers.records import State
from culint.cuda.toolkits import Target
from culint.output.explanation import STATE_COLOURS
from culint.output.json import FORMAT_VERSION, as_json
from culint.output.markup import code_span, markdown_table
from culint.output.places import line_place, place_of
from culint.output.terminal import Paint, counted, printable
from culint.source.files import Files

MOST_ROWS_UNFOLDED = 24
_GAP = "  "
_NARROWEST_NAME, _NARROWEST_PLACE = 28, 22
_MARKS = {
    State.WORKS: "ok",
    State.EMPTY: "E",
    State.TRAPS: "T",
    State.REFUSED: "R",
    State.UNKNOWN: "?",
    State.NO_BINARY: "B",
    State.NOT_LAUNCHED: "-",
    State.NOT_BUILT: ".",
    State.NO_TARGETS: "~",
}


class Line(NamedTuple):
    """A row, and how many more it stands for. One that stands for many files has no place."""

    name: str
    more: int
    states: tuple[State, ...]
    where: str

    def label(self, name: str) -> str:
        return f"{name} +{self.more:,}" if self.more else name


def lines_of(rows: Sequence[Row], files: Files, *, folds: bool) -> list[Line]:
    """Folded, a file's equal rows are one. So are all those that are the same on every GPU, and no problem there."""
    groups: dict[object, list[Line]] = {}
    for at, row in enumerate(rows):
        states = tuple(cell.state for cell in row.cells.values())
        is_plain = len(set(states)) <= 1 and not any(state.is_problem for state in states)
        key = (states, "" if is_plain else row.span.path) if folds else at
        groups.setdefault(key, []).append(Line(row.name, 0, states, "{}:{}".format(*line_place(row.span, files))))
    lines = []
    for first, *others in groups.values():
        paths = {line.where.rpartition(":")[0] for line in (first, *others)}
        if len(paths) > 1:
            name = f"{counted(len(others) + 1, 'kernel')} in {counted(len(paths), 'file')}"
            lines.append(Line(name, 0, first.states, ""))
        else:
            lines.append(first._replace(more=len(others)))
    return sorted(lines, key=lambda line: not line.where)


def table(lines: Sequence[Line], gpus: Sequence[Target], paint: Paint, width: int) -> str:
    """To fit, it joins neighbouring GPUs that are alike, then abbreviates cells, then cuts paths and names short."""
    if not lines:
        return ""
    names = max(len("kernel"), *(len(line.label(line.name)) for line in lines))
    places = max(len("defined at"), *(len(line.where) for line in lines))
    single = [(str(gpu), at) for at, gpu in enumerate(gpus)]
    runs = [list(run) for _, run in groupby(range(len(gpus)), lambda at: [line.states[at] for line in lines])]
    joined = [("-".join(dict.fromkeys(str(gpus[at].capability) for at in (run[0], run[-1]))), run[0]) for run in runs]
    words, enough = {state: state.value for state in State}, min(names, 36) + min(places, 30)
    dashed = words | {State.NOT_LAUNCHED: _MARKS[State.NOT_LAUNCHED]}
    attempts = ((single, words, names + places), (joined, words, enough), (joined, dashed, enough), (joined, _MARKS, 0))
    for shown, spelled, wanted in attempts:
        widths = [max(len(title), *(len(spelled[line.states[at]]) for line in lines)) for title, at in shown]
        room = width - sum(widths) - len(_GAP) * (len(widths) + 1)
        if wanted <= room:
            break
    places = min(places, max(_NARROWEST_PLACE, room - names, room * 2 // 5))
    names = min(names, max(_NARROWEST_NAME, room - places))
    places = max(min(places, room - names), len("defined at"))

    heading = ["kernel".ljust(names), *(title.ljust(size) for (title, _), size in zip(shown, widths, strict=True))]
    text = [paint(_GAP.join([*heading, "defined at"]), "bold")]
    for line in lines:
        name = line.label(_cut_in_the_middle(line.name, names - len(line.label(""))))
        cells = (
            paint(spelled[line.states[at]].ljust(size), STATE_COLOURS[line.states[at]])
            for (_, at), size in zip(shown, widths, strict=True)
        )
        where = line.where if len(line.where) <= places else f"...{line.where[3 - places :]}"
        text.append(_GAP.join([printable(name.ljust(names)), *cells, paint(where, "dim")]).rstrip())
    used = {state for line in lines for state in line.states}
    if legend := [f"{mark} {state}" for state, mark in spelled.items() if state in used and mark != state]:
        text.append(", ".join(legend))
    return "\n".join(text) + "\n"


def _cut_in_the_middle(name: str, width: int) -> str:
    """Kernels of one family differ at the end."""
    tail = (width - 3) // 2
    return name if len(name) <= width else f"{name[: width - 3 - tail]}...{name[-tail:]}"


def markdown(lines: Sequence[Line], gpus: Sequence[Target]) -> str:
    rows = (
        [
            line.label(code_span(line.name)) if line.where else line.name,
            *(f"**{state}**" if STATE_COLOURS[state] == "red" else state for state in line.states),
            line.where and code_span(line.where),
        ]
        for line in lines
    )
    return markdown_table(["Kernel", *map(str, gpus), "Defined at"], rows) if lines else ""


def json(rows: Sequence[Row], gpus: Sequence[Target], files: Files) -> str:
    kernels = []
    for row in rows:
        place = place_of(row.span, files)
        kernels.append(
            {
                "name": row.name,
                "qualified_name": row.qualified_name,
                "path": place.path,
                "line": place.line,
                "column": place.column,
                "gpus": {str(gpu): cell.state for gpu, cell in row.cells.items()},
                "reasons": {str(gpu): cell.reason for gpu, cell in row.cells.items()},
            }
        )
    return as_json({"version": FORMAT_VERSION, "gpus": list(map(str, gpus)), "kernels": kernels})
