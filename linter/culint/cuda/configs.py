"""Sets of configurations, one bit each.

The bits form a grid with a row for each toolkit. The columns are nvcc's host pass, a plain C++ compiler, and one
device pass for each target. A set of (toolkit, GPU) pairs uses the same grid, a GPU taking its plain target's column.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import TypeAlias

from culint.cuda.toolkits import FUTURE_GPU, FUTURE_TOOLKIT, GPUS, TARGETS, TOOLKITS, Target, Version, can_compile

Configs: TypeAlias = int

_ROWS = (*TOOLKITS, FUTURE_TOOLKIT)
_COLUMNS = (*TARGETS, FUTURE_GPU)
_FIRST_TARGET_COLUMN = 2
_WIDTH = _FIRST_TARGET_COLUMN + len(_COLUMNS)
_ONE_ROW = (1 << _WIDTH) - 1

GRID_BITS = _WIDTH * len(_ROWS)
GRID: Configs = (1 << GRID_BITS) - 1

HOST: Configs = GRID // _ONE_ROW
PLAIN_CXX: Configs = HOST << 1
OF_TOOLKIT = {toolkit: _ONE_ROW << row * _WIDTH for row, toolkit in enumerate(_ROWS)}
OF_TARGET = {target: HOST << column for column, target in enumerate(_COLUMNS, _FIRST_TARGET_COLUMN)}


def of_toolkits(toolkits: Iterable[Version]) -> Configs:
    return union(OF_TOOLKIT[toolkit] for toolkit in toolkits)


def of_targets(targets: Iterable[Target]) -> Configs:
    """The columns of these targets or GPUs, whether or not each toolkit can compile them."""
    return union(OF_TARGET.get(target, 0) for target in targets)


def union(sets: Iterable[Configs]) -> Configs:
    result = 0
    for configs in sets:
        result |= configs
    return result


FUTURE: Configs = OF_TOOLKIT[FUTURE_TOOLKIT] | OF_TARGET[FUTURE_GPU]
# Every device pass that some toolkit can run, the future one included.
DEVICE: Configs = union(
    row & of_targets(target for target in _COLUMNS if can_compile(toolkit, target))
    for toolkit, row in OF_TOOLKIT.items()
)
NVCC: Configs = HOST | DEVICE
EVERY_GPU: Configs = of_targets((*GPUS, FUTURE_GPU))


def toolkit_range(oldest: Version | None, newest: Version | None) -> Configs:
    """Whole rows of the released toolkits between two bounds, both inclusive."""
    return of_toolkits(t for t in TOOLKITS if (oldest is None or oldest <= t) and (newest is None or t <= newest))


def toolkits_in(configs: Configs) -> list[Version]:
    return [toolkit for toolkit, row in OF_TOOLKIT.items() if configs & row]


def targets_in(configs: Configs) -> list[Target]:
    return [target for target, column in OF_TARGET.items() if configs & column]


@lru_cache(maxsize=4096)
def whole_rows(configs: Configs) -> Configs:
    """Every configuration whose toolkit occurs in the set."""
    return union(row for row in OF_TOOLKIT.values() if configs & row)


@lru_cache(maxsize=4096)
def whole_columns(configs: Configs) -> Configs:
    """Every configuration whose target or GPU occurs in the set."""
    return union(column for column in OF_TARGET.values() if configs & column)


def move_column(configs: Configs, source: Target, destination: Target) -> Configs:
    """The toolkits that the set pairs with one target, paired with another instead."""
    return (configs & OF_TARGET[source]) // _lowest_bit(OF_TARGET[source]) * _lowest_bit(OF_TARGET[destination])


def on_every_gpu(configs: Configs, host_pass: Configs) -> Configs:
    """The (toolkit, GPU) pairs that run host code which exists in `configs`, when `host_pass` compiled it."""
    return (configs & host_pass) // _lowest_bit(host_pass) * (EVERY_GPU & _ONE_ROW)


def varies_by_target(configs: Configs, among: Configs) -> bool:
    """Whether, for some toolkit, the set holds some of `among` and not the rest."""
    inside, outside = configs & among, among & ~configs
    return bool(inside and outside) and any(inside & row and outside & row for row in OF_TOOLKIT.values())


def _lowest_bit(configs: Configs) -> Configs:
    return configs & -configs
