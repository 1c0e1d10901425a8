"""What each GPU allows a launch, and what ptxas allows a kernel on each target. Sizes are in bytes."""

import os
from collections.abc import Callable, Mapping
from functools import cache
from typing import Literal, TypeAlias

import msgspec

from culint.cuda.configs import DEVICE, OF_TARGET, Configs, of_targets, union
from culint.cuda.surface_availability import parse_availability
from culint.cuda.toolkits import DATA_FOLDER, FUTURE_GPU, Target

WARP = 32

# ptxas refuses a kernel over `static_shared`. It warns of launch bounds over the others, and ignores them.
AssemblerLimit: TypeAlias = Literal["static_shared", "threads_per_sm", "blocks_per_sm", "registers_per_thread"]


class GpuLimits(msgspec.Struct, frozen=True):
    """Limits are for one block unless the name says otherwise."""

    threads: int
    block: tuple[int, int, int]
    grid: tuple[int, int, int]
    # Static and dynamic shared memory together: as a kernel starts out, and after the largest opt-in.
    shared: int
    shared_opt_in: int
    shared_reserved: int
    shared_per_sm: int
    threads_per_sm: int
    blocks_per_sm: int
    registers: int
    registers_per_sm: int
    # The blocks of a cluster, without leave to be non-portable. 0 where there are no clusters.
    cluster: int


class _Table(msgspec.Struct):
    gpus: dict[str, GpuLimits]
    static_shared: dict[int, str]
    threads_per_sm: dict[int, str]
    blocks_per_sm: dict[int, str]
    registers_per_thread: dict[int, str]


@cache
def _table() -> _Table:
    with open(os.path.join(DATA_FOLDER, "limits.json"), "rb") as file:
        return msgspec.json.decode(file.read(), type=_Table)


@cache
def gpu_limits() -> Mapping[Target, GpuLimits]:
    """NVIDIA's headers do not describe Kepler or sm_72, so those are missing."""
    return {Target.parse(name): limits for name, limits in _table().gpus.items()}


def gpus_where(test: Callable[[GpuLimits], bool]) -> Configs:
    """The (toolkit, GPU) pairs whose limits are known and pass the test."""
    return of_targets(gpu for gpu, limits in gpu_limits().items() if test(limits))


def by_gpu(limit: Callable[[GpuLimits], int]) -> dict[int, Configs]:
    """One limit as a value: the (toolkit, GPU) pairs on which it is each number."""
    values: dict[int, Configs] = {}
    for gpu, limits in gpu_limits().items():
        values[limit(limits)] = values.get(limit(limits), 0) | OF_TARGET[gpu]
    return values


@cache
def by_target(limit: AssemblerLimit) -> Mapping[int, Configs]:
    """The device passes in which one of ptxas's limits is each number."""
    spelled: dict[int, str] = getattr(_table(), limit)
    return {value: parse_availability(text) & DEVICE & ~OF_TARGET[FUTURE_GPU] for value, text in spelled.items()}


def targets_below(limit: AssemblerLimit, needed: float) -> Configs:
    """The device passes in which ptxas allows less than this."""
    return union(configs for value, configs in by_target(limit).items() if value < needed)


def resident_threads(threads: int, blocks: int) -> int:
    """What `__launch_bounds__(threads, blocks)` asks of an SM, which deals in whole warps."""
    return -(-threads // WARP) * WARP * max(blocks, 1)
