"""What each kernel does on each GPU."""

from collections.abc import Sequence
from typing import NamedTuple

from culint.answers.names import path_of, read_name
from culint.answers.states import Case, State, cases_of, checked_kernels, gpus_of
from culint.answers.story import Story, reason_for, story_of
from culint.cuda.toolkits import Target
from culint.preprocess.project import Project
from culint.source.spans import Span
from culint.symbols.function import Function


class Cell(NamedTuple):
    state: State
    reason: str
    story: Story | None = None


class Row(NamedTuple):
    name: str
    qualified_name: str
    span: Span
    cells: dict[Target, Cell]


def matrix_cases(project: Project, names: Sequence[str] = ()) -> list[Case]:
    """Those of the checked files. Any of `names` must be part of the qualified name."""
    parts = ["::".join(read_name(name).path).lower() for name in names]

    def is_wanted(kernel: Function) -> bool:
        return not parts or any(part in "::".join(path_of(kernel)).lower() for part in parts)

    kernels = list(filter(is_wanted, checked_kernels(project)))
    return [case for case in cases_of(project, kernels, screened=True) if is_wanted(case.kernel)]


def columns(surveyed: Sequence[tuple[Project, list[Case]]]) -> list[Target]:
    return sorted({gpu for project, cases in surveyed for gpu in gpus_of(project, cases)})


def row_of(project: Project, case: Case, gpus: Sequence[Target], *, told: bool, setting: Span | None = None) -> Row:
    """If it is `told`, each cell has its whole story."""
    cells = {}
    for gpu in gpus:
        if told:
            story = story_of(project, case, gpu, setting)
            cells[gpu] = Cell(story.state, story.reason, story)
        else:
            verdict = case.on(gpu)
            cells[gpu] = Cell(verdict.cell, reason_for(gpu, verdict))
    return Row(case.name, "::".join(path_of(case.kernel)), case.kernel.span, cells)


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
