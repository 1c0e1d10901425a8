"""The matrix as one page that needs nothing else."""

import base64
import hashlib
import html
import json
from collections.abc import Hashable, Sequence
from functools import cache
from importlib.resources import files as package_files
from string import Template

from culint.answers.matrix import Cell, Row
from culint.answers.records import State
from culint.cuda.toolkits import Target
from culint.output.places import line_place
from culint.output.terminal import printable
from culint.source.files import Files
from culint.source.spans import Span

_LONGEST_EXCERPT = 160


def page(rows: Sequence[Row], gpus: Sequence[Target], files: Files, title: str) -> str:
    """Most cells share their steps, so each distinct piece is written once and referred to by number."""
    pieces: dict[Hashable, int] = {}

    def number(piece: Hashable) -> int:
        return pieces.setdefault(piece, len(pieces))

    @cache
    def place(span: Span) -> int:
        path, line = line_place(span, files)
        excerpt = files[span.path].line(line).strip()[:_LONGEST_EXCERPT]
        return number((printable(f"{path}:{line}"), printable(excerpt)))

    def cell(each: Cell) -> tuple[object, ...]:
        told, advice = (each.story.steps, each.story.help) if each.story else ((), "")
        steps = (number((topic, printable(text), span and place(span))) for topic, text, span in told)
        return each.state, number(printable(each.reason)), number(printable(advice)), *steps

    kernels = [
        (printable(row.name), printable(row.qualified_name), place(row.span), list(map(cell, row.cells.values())))
        for row in rows
    ]
    data = {
        "gpus": [str(gpu.capability) for gpu in gpus],
        "problems": [state for state in State if state.is_problem],
        "kernels": kernels,
        "pieces": list(pieces),
    }
    script, style = _part("page.js"), _part("page.css")
    return Template(_part("page.html")).substitute(
        title=html.escape(printable(title)).encode("ascii", "xmlcharrefreplace").decode(),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        style=style,
        script_digest=_digest(script),
        style_digest=_digest(style),
    )


def _part(name: str) -> str:
    return package_files(__name__).joinpath(name).read_text("ascii")


def _digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
