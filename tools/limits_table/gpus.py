"""Each GPU's limits, printed by a program that asks the newest release's `cuda::arch_traits`."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

from culint.cuda.toolkits import GPUS, NEWEST_TOOLKIT, Target
from tools.surface_table.preprocess import cccl_folder, include_folders, runtime_folder

_HEADER = "cuda/__device/arch_traits.h"
_FORMER_NAMES = {Target(101): Target(110)}
_FIELDS = {
    "threads": ["max_threads_per_block"],
    "block": [f"max_block_dim_{axis}" for axis in "xyz"],
    "grid": [f"max_grid_dim_{axis}" for axis in "xyz"],
    "shared": ["max_shared_memory_per_block"],
    "shared_opt_in": ["max_shared_memory_per_block_optin"],
    "shared_reserved": ["reserved_shared_memory_per_block"],
    "shared_per_sm": ["max_shared_memory_per_multiprocessor"],
    "threads_per_sm": ["max_threads_per_multiprocessor"],
    "blocks_per_sm": ["max_blocks_per_multiprocessor"],
    "registers": ["max_registers_per_block"],
    "registers_per_sm": ["max_registers_per_multiprocessor"],
    "cluster": ["cluster_supported"],
}


def gpu_limits() -> dict[str, dict[str, int | list[int]]]:
    """The header leaves out Kepler and sm_72."""
    described = (cccl_folder(NEWEST_TOOLKIT) / _HEADER).read_text()
    gpus = [gpu for gpu in GPUS if f"arch_traits<arch_id::{_FORMER_NAMES.get(gpu, gpu)}>" in described]
    numbers = iter(map(json.loads, _output_of(_program(gpus)).split()))
    portable = _portable_cluster_size()
    table: dict[str, dict[str, int | list[int]]] = {}
    for gpu in gpus:
        row = {name: [next(numbers) for _ in fields] for name, fields in _FIELDS.items()}
        row["cluster"][0] *= portable
        table[str(gpu)] = {name: values if values[1:] else values[0] for name, values in row.items()}
    return table


def _program(gpus: list[Target]) -> str:
    prints = [
        f'printf("%lld\\n", (long long)cuda::arch_traits<cuda::arch_id::{_FORMER_NAMES.get(gpu, gpu)}>().{field});'
        for gpu in gpus
        for fields in _FIELDS.values()
        for field in fields
    ]
    return "\n".join([f"#include <{_HEADER}>", "#include <cstdio>", "int main() {", *prints, "}"])


def _output_of(source: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "limits")
        folders = [f"-I{folder}" for folder in include_folders(NEWEST_TOOLKIT)]
        command = ["g++", "-std=c++17", "-w", *folders, "-x", "c++", "-", "-o", str(program)]
        subprocess.run(command, input=source, text=True, check=True)
        return subprocess.run([program], capture_output=True, text=True, check=True).stdout


def _portable_cluster_size() -> int:
    """Only the driver's documentation gives it."""
    header = (runtime_folder(NEWEST_TOOLKIT) / "cuda.h").read_text("latin-1")
    (size,) = set(re.findall(r"cluster size for sm_90 is (\d+) blocks", header))
    return int(size)
