"""The constraints of asm operands that nvcc has only from some release."""

import re
from collections.abc import Iterator

from culint.checks.toolkit.needs import Need, Wanted
from culint.cuda import surface
from culint.cuda.configs import GRID, Configs
from culint.cuda.truth import possibly
from culint.parse import syntax as s
from culint.parse.asm import KEYWORDS
from culint.preprocess.unit import Unit

_CONSTRAINT = re.compile(r'"[=+&]*+(\w)"\s*+\(')


def risky_constraints(unit: Unit) -> dict[int, Configs]:
    """The offsets at which a file may use one that some toolkit of its own lacks, and where it is accepted."""
    if not any(map(unit.mentions, KEYWORDS)):
        return {}
    possible = possibly(unit.project.targets.possible(unit))
    letters = {
        each: where
        for each, where in surface.entries("constraints").items()
        if possible & ~where and unit.mentions(each)
    }
    found = _CONSTRAINT.finditer(unit.source.text) if letters else ()
    return {match.start(): letters[match[1]] for match in found if match[1] in letters}


def of_assembly(node: s.Assembly) -> Iterator[Wanted]:
    for operand, constraint in zip(node.operands, node.statement.constraints, strict=False):
        if (accepted := surface.having("constraints", "", constraint[-1:])) != GRID:
            yield Wanted(operand, Need(f'the asm constraint `"{constraint[-1]}"`', accepted))
