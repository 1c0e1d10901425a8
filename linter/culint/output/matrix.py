"""Kernels against GPUs, as a terminal table, Markdown or JSON."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from culint.cuda.toolkits import Target
from culint.output.json import FORMAT_VERSION, as_json
from culint.output.places import Place
from culint.output.terminal import Paint, printable

_COLOURS = {"works": "green", "empty": "red", "traps": "red", "no binary": "yellow", "unknown": "cyan"}
_ABSENT = "no binary"
_WIDEST_NAME = 60


class Row(NamedTuple):
    name: str
    place: Place
    cells: Mapping[Target, str]

    @property
    def where(self) -> str:
        return f"{self.place.path}:{self.place.line}"

    def across(self, gpus: Sequence[Target]) -> list[str]:
        return [self.cells.get(gpu, _ABSENT) for gpu in gpus]


def gpus_of(rows: Sequence[Row]) -> list[Target]:
    return sorted({gpu for row in rows for gpu in row.cells})


def table(rows: Sequence[Row], paint: Paint) -> str:
    if not rows:
        return ""
    gpus = gpus_of(rows)
    heading = ["kernel", *map(str, gpus)]
    body = [[row.name, *row.across(gpus)] for row in rows]
    widths = [min(max(map(len, column)), _WIDEST_NAME) for column in zip(heading, *body, strict=True)]
    lines = [paint("  ".join([*map(str.ljust, heading, widths), "defined at"]), "bold")]
    for row, (name, *cells) in zip(rows, body, strict=True):
        if len(name) > widths[0]:
            lines.append(printable(name))
            name = ""
        painted = [
            paint(cell.ljust(width), _COLOURS.get(cell, "dim")) for cell, width in zip(cells, widths[1:], strict=True)
        ]
        lines.append("  ".join([printable(name.ljust(widths[0])), *painted, paint(row.where, "dim")]))
    return "\n".join(lines) + "\n"


def markdown(rows: Sequence[Row], paint: Paint) -> str:
    if not rows:
        return ""
    gpus = gpus_of(rows)
    lines = [["Kernel", *map(str, gpus), "Defined at"], ["---"] * (len(gpus) + 2)]
    for row in rows:
        cells = [f"**{cell}**" if _COLOURS.get(cell) == "red" else cell for cell in row.across(gpus)]
        lines.append([_code(row.name), *cells, _code(row.where)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def json(rows: Sequence[Row], paint: Paint) -> str:
    gpus = gpus_of(rows)
    names = list(map(str, gpus))
    kernels = [
        {
            "name": row.name,
            "path": row.place.path,
            "line": row.place.line,
            "column": row.place.column,
            "gpus": dict(zip(names, row.across(gpus), strict=True)),
        }
        for row in rows
    ]
    return as_json({"version": FORMAT_VERSION, "gpus": names, "kernels": kernels})


def _code(text: str) -> str:
    """A code span that stays one table cell, whatever it holds."""
    text = printable(text).replace("|", "\\|")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


LAYOUTS = {"table": table, "markdown": markdown, "json": json}
