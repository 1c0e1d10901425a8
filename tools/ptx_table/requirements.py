"""A set of cells in the table's notation."""

from collections import defaultdict
from functools import cache
from itertools import groupby

from culint.cuda.configs import union
from culint.cuda.toolkits import TARGETS, Target, Version
from tools.ptx_table.matrix import BIT, CELLS, Cells

_COLUMNS = {target: [cell for cell in CELLS if cell.target == target] for target in TARGETS}


@cache
def describe(cells: Cells) -> str:
    """`sm_90+ from ISA 7.8; sm_89 from ISA 8.1`, then any releases that differ from their successors."""
    clauses = []
    left = cells
    for isa in sorted({cell.isa for cell in CELLS}):
        tails = {target: union(BIT[cell] for cell in column if cell.isa >= isa) for target, column in _COLUMNS.items()}
        targets = [target for target, tail in tails.items() if tail & left and not tail & ~cells]
        if any(BIT[cell] & left for target in targets for cell in _COLUMNS[target] if cell.isa == isa):
            existing = [target for target in TARGETS if tails[target]]
            clauses.append(_names(targets, existing) + (f" from ISA {isa}" if isa > CELLS[0].isa else ""))
            left &= ~union(tails[target] for target in targets)
    ranges: dict[tuple[Version, Version], list[Target]] = defaultdict(list)
    for target, column in _COLUMNS.items():
        for inside, run in groupby(column, key=lambda cell: bool(BIT[cell] & left)):
            if inside:
                toolkits = [cell.toolkit for cell in run]
                ranges[toolkits[0], toolkits[-1]].append(target)
    for (first, last), targets in sorted(ranges.items()):
        clauses.append(f"{' '.join(map(str, targets))} in CUDA {first}" + (f" to {last}" if last != first else ""))
    return "; ".join(clauses)


def _names(targets: list[Target], existing: list[Target]) -> str:
    for index, first in enumerate(targets):
        if targets[index:] == [target for target in existing if target.number >= first.number]:
            return " ".join([*map(str, targets[:index]), f"{first}+"])
    return " ".join(map(str, targets))
