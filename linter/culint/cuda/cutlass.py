"""Where CUTLASS's architecture tags, kernel schedules and atoms work. docs/cutlass-table.md has the method.

Each function returns None for a name that is not in the table, which includes whatever works everywhere.
"""

import os
import re
from functools import cache

import msgspec

from culint.cuda.configs import DEVICE, OF_TARGET, Configs
from culint.cuda.surface_availability import parse_availability
from culint.cuda.toolkits import DATA_FOLDER, FUTURE_GPU


class Support(msgspec.Struct, frozen=True):
    """Disjoint sets of device passes. A pass that is in none of them is unknown."""

    works: Configs = 0
    traps: Configs = 0
    empty: Configs = 0
    # ptxas refuses the code, so the build fails.
    rejected: Configs = 0


def atom(name: str) -> Support | None:
    """An MMA or copy atom of CuTe, or a function of `cute/arch`, by the last part of its name."""
    return _lookup("atoms", name) or _lookup("atoms", without_shape(name))


def built_kernel(tag: str, schedule: str = "") -> Support | None:
    """A tensor-core kernel whose mainloop comes from `gemm::collective::CollectiveBuilder<arch::TAG, ...>`."""
    return _lookup("builder", f"{tag} {schedule}") or _lookup("builder", tag)


def scheduled_kernel(schedule: str) -> Support | None:
    """A kernel with a schedule such as `KernelTmaWarpSpecializedPingpong`, whatever its tag."""
    return _lookup("schedules", schedule)


def default_kernel(tag: str) -> Support | None:
    """A tensor-core kernel of CUTLASS 2's API that leaves the instruction's shape to the tag's defaults."""
    return _lookup("defaults", tag)


def instruction(m: int, n: int, k: int, element: str = "") -> Support | None:
    """A kernel of CUTLASS 2's API that names its instruction's shape, which then decides and not the tag."""
    return _lookup("instructions", f"{m}x{n}x{k} {element}") or _lookup("instructions", f"{m}x{n}x{k}")


def tags() -> list[str]:
    return [name for section in ("defaults", "builder") for name in _section(section) if " " not in name]


def without_shape(name: str) -> str:
    """Atoms that differ only in shape share an entry, if they work in the same places."""
    return re.sub(r"\d+x\d+x\d+|\d+dp\d+b(?:it)?\d*x?", "#", name)


def _lookup(section: str, name: str) -> Support | None:
    spelled = _section(section).get(name)
    return None if spelled is None else _parsed(spelled)


@cache
def _table() -> dict[str, dict[str, list[str]]]:
    with open(os.path.join(DATA_FOLDER, "cutlass.json"), "rb") as file:
        return msgspec.json.decode(file.read(), type=dict[str, dict[str, list[str]]])


@cache
def _section(section: str) -> dict[str, str]:
    return {name: spelled for spelled, names in _table()[section].items() for name in names}


@cache
def _parsed(spelled: str) -> Support:
    parts = (part.split(": ") for part in spelled.split(" | "))
    return Support(**{word: parse_availability(text) & DEVICE & ~OF_TARGET[FUTURE_GPU] for word, text in parts})
