"""What each kernel does on each GPU."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from culint.answers.records import KernelStates, State, Story
from culint.cuda.toolkits import Target
from culint.source.spans import Span


class Cell(NamedTuple):
    state: State
    reason: str
    story: Story | None = None


class Row(NamedTuple):
    name: str
    qualified_name: str
    span: Span
    cells: dict[Target, Cell]


def rows_of(kernel: KernelStates, gpus: Sequence[Target]) -> Iterator[Row]:
    for name, facts, stories in kernel.instances:
        told = {story.gpu: story for story in stories}
        cells = {each.gpu: Cell(each.cell, each.reason, told.get(each.gpu)) for each in facts if each.gpu in gpus}
        yield Row(name, "::".join(kernel.scope), kernel.span, cells)


def distinct(rows: Sequence[Row]) -> list[Row]:
    """Instances that are alike on these GPUs become one row, and namesakes get the scopes that tell them apart."""
    alike: dict[tuple[object, ...], list[Row]] = {}
    for row in sorted(rows, key=lambda row: (row.span, row.name)):
        alike.setdefault((row.span, row.qualified_name, *(cell.state for cell in row.cells.values())), []).append(row)
    instances: dict[tuple[Span, str], int] = {}
    scopes: dict[str, set[tuple[str, ...]]] = {}
    for first, *_ in alike.values():
        instances[first.span, first.qualified_name] = instances.get((first.span, first.qualified_name), 0) + 1
        scopes.setdefault(_base(first), set()).add(_scope(first))
    found = []
    for first, *_ in alike.values():
        name = first.name if instances[first.span, first.qualified_name] > 1 else _base(first)
        scope, others = _scope(first), scopes[_base(first)] - {_scope(first)}
        depth = next((n for n in range(1, len(scope)) if all(each[-n:] != scope[-n:] for each in others)), len(scope))
        found.append(first._replace(name="::".join((*scope[len(scope) - depth :], name)) if others else name))
    return found


def _base(row: Row) -> str:
    return row.name.partition(" in ")[0].partition("<")[0]


def _scope(row: Row) -> tuple[str, ...]:
    return tuple(filter(None, row.qualified_name.removesuffix(_base(row)).split("::")))
