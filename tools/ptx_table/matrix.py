"""Every (release, target) cell, and which of them accept a statement."""

import hashlib
import json
import sys
from collections.abc import Container, Iterable
from functools import cache
from typing import NamedTuple, TypeAlias

from culint.cuda.configs import OF_TARGET, OF_TOOLKIT, Configs, union
from culint.cuda.ptx_forms import Form
from culint.cuda.toolkits import MAX_ISA, NEWEST_TOOLKIT, TARGETS, Target, Version, can_compile
from culint.parse.ptx import instructions
from tools.nvidia_packages import PACKAGED_TOOLKITS, cache_folder
from tools.ptx_table.ptxas import Ptxas, declarations

# A bit for each of CELLS.
Cells: TypeAlias = int


class Cell(NamedTuple):
    toolkit: Version
    isa: Version
    target: Target


# No toolkit stops at ISA 8.6, but guards and messages name it.
_ISA_8_6 = [
    Cell(Version(12, 8), Version(8, 6), target)
    for target in TARGETS
    if can_compile(Version(12, 8), target) and target.number < 120
]
CELLS = sorted(
    [
        Cell(toolkit, isa, target)
        for toolkit, isa in MAX_ISA.items()
        for target in TARGETS
        if can_compile(toolkit, target)
    ]
    + _ISA_8_6
)
BIT = {cell: 1 << index for index, cell in enumerate(CELLS)}
EVERY_CELL: Cells = (1 << len(CELLS)) - 1

# Stands in for the releases that are not packaged. It checks `.version` more strictly than 11.7 does.
_STAND_IN = Version(11, 8)
# A statement that none of these takes is malformed.
_WIDEST = [
    *(cell for cell in CELLS if cell.toolkit == NEWEST_TOOLKIT and cell.target.suffix == "a"),
    Cell(_STAND_IN, Version(6, 2), Target(70)),
]

ptxas = cache(Ptxas)


def form_of(statement: str) -> Form | None:
    """What a probe is about: its special register if it has one, or else its instruction."""
    found = instructions(declarations(statement) + statement)
    return found[-1].form if found else None


@cache
def as_configs(cells: Cells) -> Configs:
    return union(
        OF_TOOLKIT[cell.toolkit] & OF_TARGET[cell.target]
        for cell, bit in BIT.items()
        if cells & bit and cell.isa == MAX_ISA[cell.toolkit]
    )


def measure(statements: Iterable[str]) -> dict[str, Cells]:
    """The cells that accept each statement. Answers are kept beside the packages, so only new statements cost time."""
    digest = hashlib.sha256(repr(CELLS).encode()).hexdigest()[:12]
    path = cache_folder("ptx-answers", NEWEST_TOOLKIT) / f"{digest}.json"
    known: dict[str, Cells] = json.loads(path.read_text()) if path.exists() else {}
    wanted = list(dict.fromkeys(statements))
    if new := [statement for statement in wanted if statement not in known]:
        known |= _ask(new)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".new").write_text(json.dumps(known))
        path.with_suffix(".new").replace(path)
    return {statement: known[statement] for statement in wanted}


def measure_with(toolkits: Container[Version], statements: list[str]) -> dict[str, Cells]:
    """Like `measure`, but only in the cells of some packaged toolkits, and without keeping the answers."""
    answers = dict.fromkeys(statements, 0)
    for cell, bit in BIT.items():
        if cell.toolkit in toolkits:
            for statement in ptxas(cell.toolkit).accepted(statements, cell.isa, cell.target):
                answers[statement] |= bit
    return answers


def well_formed(statements: list[str]) -> list[str]:
    valid: set[str] = set()
    for toolkit, isa, target in _WIDEST:
        valid |= ptxas(toolkit).accepted((text for text in statements if text not in valid), isa, target)
    return [statement for statement in statements if statement in valid]


def _ask(statements: list[str]) -> dict[str, Cells]:
    answers = dict.fromkeys(statements, 0)
    valid = well_formed(statements)
    print(f"measuring {len(valid)} of {len(statements)} new statements in {len(CELLS)} cells", file=sys.stderr)
    oldest = PACKAGED_TOOLKITS[0]
    for cell in reversed(CELLS):
        toolkit, asked = cell.toolkit, valid
        if toolkit < oldest:
            # What 11.8 accepts and 11.7 does not is new in 11.8, whether or not it checks the version.
            old, new = (BIT[Cell(kit, MAX_ISA[kit], max(cell.target, Target(35)))] for kit in (oldest, _STAND_IN))
            toolkit, asked = _STAND_IN, [statement for statement in valid if answers[statement] & (old | new) != new]
        bit = BIT[cell]
        for statement in ptxas(toolkit).accepted(asked, cell.isa, cell.target):
            answers[statement] |= bit
    return answers
