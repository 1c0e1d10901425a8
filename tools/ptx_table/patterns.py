"""Probe statements from the patterns under probes/, whose notation is in docs/ptx-table.md."""

import random
import re
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

from tools.ptx_table.operands import with_registers

_CHOICE = re.compile(r"(<[^>]*>|\([^)]*\))")
_MOST_OPTIONS = 2


class Pattern(NamedTuple):
    """The alternatives for each piece of a statement. An optional piece's first alternative is empty."""

    line: str
    pieces: list[list[str]]
    optional: list[int]

    def statements(self) -> Iterator[str]:
        """Every required choice, with no option, each option and each pair of options."""
        for count in range(_MOST_OPTIONS + 1):
            for chosen in combinations(self.optional, count):
                pieces = [
                    piece if index not in self.optional else piece[1:] if index in chosen else piece[:1]
                    for index, piece in enumerate(self.pieces)
                ]
                yield from map(_statement, product(*pieces))


def read_patterns() -> list[Pattern]:
    patterns = []
    for path in sorted(Path(__file__).with_name("probes").glob("*.txt")):
        for line in re.sub(r"\n +", "", path.read_text()).splitlines():
            if line and not line.startswith("#"):
                patterns.append(read_pattern(line))
    return patterns


def read_pattern(line: str) -> Pattern:
    parts = _CHOICE.split(line)
    pieces = [
        [""] * (part[0] == "(") + part[1:-1].split(",") if index % 2 else [part] for index, part in enumerate(parts)
    ]
    return Pattern(line, pieces, [index for index, part in enumerate(parts) if part.startswith("(")])


def held_out(patterns: Sequence[Pattern], tries: int, seed: int) -> list[str]:
    """Statements that the table is not learnt from: any number of options, and crosses of two patterns."""
    generator = random.Random(seed)
    probes = {pattern.line: list(pattern.statements()) for pattern in patterns}
    by_opcode: dict[str, list[str]] = {}
    for statements in probes.values():
        for statement in statements:
            by_opcode.setdefault(re.split(r"[. ;]", statement)[0], []).append(statement)
    found = []
    for pattern in generator.choices(patterns, k=tries):
        statement = _statement([generator.choice(piece) for piece in pattern.pieces])
        found.append(statement)
        relative = generator.choice(by_opcode.get(re.split(r"[. ;]", statement)[0], [statement]))
        name, space, operands = statement.partition(" ")
        words, borrowed = name.split("."), relative.partition(" ")[0].rstrip(";").split(".")[1:]
        if space and borrowed:
            position = generator.randint(1, len(words))
            words[position : position + generator.randint(0, 1)] = [generator.choice(borrowed)]
            found.append(f"{'.'.join(words)} {operands}")
    return sorted(set(found).difference(*probes.values()))


def _statement(choices: Sequence[str]) -> str:
    split = [choice.split("+") for choice in choices]
    name, _, operands = "".join(text for text, *_ in split).partition(" ")
    listed = ", ".join(filter(None, [operands, *(operand for _, *added in split for operand in added)]))
    return f"{name} {with_registers(listed.replace('~', ','), name.split('.'))}".strip() + ";"
