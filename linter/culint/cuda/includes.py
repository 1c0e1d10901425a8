"""Which headers bring in which names with each toolkit. docs/include-table.md has the method.

A set of headers is an int. The table lists only the names that some header brings in with some toolkits and not others.
"""

import os
from binascii import a2b_base64
from collections.abc import KeysView
from functools import cache

import msgspec

from culint.cuda.configs import Configs, toolkit_range, union
from culint.cuda.toolkits import DATA_FOLDER, Version

# nvcc includes it ahead of every CUDA source.
IMPLICIT_HEADER = "cuda_runtime.h"
CCCL_FOLDERS = ("thrust/", "cub/", "cuda/")


class _Table(msgspec.Struct):
    headers: dict[str, int]
    # `HEADER FIRST..LAST=SET ...`: the header to include, and by toolkit those that do not bring the names in.
    names: dict[str, str]
    sets: dict[str, str]
    layout: dict[str, str]


@cache
def _table() -> _Table:
    with open(os.path.join(DATA_FOLDER, "includes.json"), "rb") as file:
        return msgspec.json.decode(file.read(), type=_Table)


@cache
def _rows() -> dict[str, str]:
    return {name: row for row, listed in _table().names.items() for name in listed.split()}


def names() -> KeysView[str]:
    """Qualified, as in `thrust::sort`, `std::array` and `uint32_t`."""
    return _rows().keys()


def header_bit(header: str) -> int:
    """0 for a header that was not measured."""
    index = _table().headers.get(header)
    return 0 if index is None else 1 << index


def header_for(name: str) -> str:
    """The header that brings a name in with every toolkit."""
    return _rows()[name].partition(" ")[0]


def lacking(name: str, headers: int) -> Configs:
    """The whole rows of the toolkits that have a name, and with which none of these headers brings it in."""
    return union(toolkits for toolkits, silent in _runs(_rows()[name]) if not headers & ~silent)


def bringing(name: str, headers: int) -> Configs:
    return union(toolkits for toolkits, silent in _runs(_rows()[name]) if headers & ~silent)


def with_a_cccl_folder() -> Configs:
    """The toolkits that keep Thrust, CUB and libcu++ under `include/cccl`, where only nvcc looks by itself."""
    return toolkit_range(Version.parse(_table().layout["cccl_has_a_folder_from"]), None)


@cache
def _runs(row: str) -> list[tuple[Configs, int]]:
    runs = []
    for run in row.split()[1:]:
        toolkits, _, index = run.partition("=")
        rows = toolkit_range(*map(Version.parse, toolkits.split("..")))
        runs.append((rows, int.from_bytes(a2b_base64(_table().sets[index]), "little")))
    return runs
