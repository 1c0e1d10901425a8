"""How the surface table spells a set of configurations: `..12.1 host sm_80..; 12.2..`.

Each clause is a range of toolkits, then the passes that have the name; with none listed, every pass has it. A range
may be open at either end. Ranges of targets run in the order of `TARGETS`.
"""

from collections.abc import Sequence
from functools import cache

from culint.cuda.configs import GRID, HOST, OF_TARGET, OF_TOOLKIT, PLAIN_CXX, Configs, union

_TOOLKIT_NAMES, _ROWS = [str(toolkit) for toolkit in OF_TOOLKIT], list(OF_TOOLKIT.values())
_TARGET_NAMES, _COLUMNS = [str(target) for target in OF_TARGET], list(OF_TARGET.values())


@cache
def parse_availability(text: str) -> Configs:
    """A plain C++ compiler counts as having whatever its toolkit has, since no target guard can matter to it."""
    configs = 0
    for clause in text.split("; "):
        toolkits, _, passes = clause.partition(" ")
        configs |= _toolkits(toolkits) & parse_passes(passes)
    return configs


@cache
def parse_passes(text: str) -> Configs:
    if not text:
        return GRID
    return PLAIN_CXX | union(HOST if word == "host" else _range(word, _TARGET_NAMES, _COLUMNS) for word in text.split())


@cache
def _toolkits(text: str) -> Configs:
    return _range(text, _TOOLKIT_NAMES, _ROWS)


def _range(text: str, names: Sequence[str], sets: Sequence[Configs]) -> Configs:
    first, dots, last = text.partition("..")
    last = last if dots else first
    return union(sets[names.index(first) if first else 0 : names.index(last) + 1 if last else None])
