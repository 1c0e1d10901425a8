"""Regenerate the table of what nvcc itself gained, or verify it. Needs gcc and micromamba."""

import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from culint.cuda.configs import NVCC, of_toolkits
from culint.cuda.toolkits import Version
from tools.data_files import parser_for, publish
from tools.nvidia_packages import PACKAGED_TOOLKITS, from_conda_forge
from tools.surface_table.preprocess import include_folders
from tools.surface_table.tabulate import render, spell

# conda-forge has whole compilers for these. Any other release is given the answers of the next one, or of the last.
_MEASURED = tuple(map(Version.parse, ("12.0", "12.1", "12.2", "12.4", "12.6", "12.8", "12.9", "13.0")))
_ORDER = "__NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE"

# A statement for each entry, which may use `int* p`, `__int128* wide` and `constexpr char text[]`.
_PROBES = {
    "constraints": {
        **{letter: f'asm volatile("// %0" :: "{letter}"({value}));' for letter, value in (
            ("h", "short(*p)"), ("r", "*p"), ("l", "p"), ("f", "float(*p)"), ("d", "double(*p)"), ("n", "1"),
            ("q", "*wide"), ("C", "text"),
        )},
    },
    "builtins": {
        **{f"__nv_atomic_{name}": f"__nv_atomic_{name}(p, 1, {_ORDER});" for name in (
            "add", "sub", "and", "or", "xor", "min", "max", "fetch_add", "fetch_sub", "fetch_and", "fetch_or",
            "fetch_xor", "fetch_min", "fetch_max", "store_n", "exchange_n",
        )},
        "__nv_atomic_load_n": f"__nv_atomic_load_n(p, {_ORDER});",
        "__nv_atomic_load": f"__nv_atomic_load(p, p + 1, {_ORDER});",
        "__nv_atomic_store": f"__nv_atomic_store(p, p + 1, {_ORDER});",
        "__nv_atomic_exchange": f"__nv_atomic_exchange(p, p + 1, p + 2, {_ORDER});",
        "__nv_atomic_compare_exchange": f"__nv_atomic_compare_exchange(p, p + 1, p + 2, false, 0, {_ORDER});",
        "__nv_atomic_compare_exchange_n": f"__nv_atomic_compare_exchange_n(p, p + 1, 2, false, 0, {_ORDER});",
        "__nv_atomic_thread_fence": f"__nv_atomic_thread_fence({_ORDER});",
    },
}  # fmt: skip


def _accepted(toolkit: Version, statements: list[str]) -> list[bool]:
    """Each statement has a line of its own, and the front end reports every bad line."""
    nvcc = (
        from_conda_forge("nvcc-conda", toolkit, f"cuda-nvcc-tools={toolkit}", with_dependencies=True) / "bin" / "nvcc"
    )
    lines = [
        f"__global__ void k{number}(int* p, __int128* wide) {{ {text} }}" for number, text in enumerate(statements)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "probes.cu").write_text("\n".join(['constexpr char text[] = "x";', "#line 1", *lines, ""]))
        command = [str(nvcc), "-ptx", "-w", "-arch=sm_90", *(f"-I{folder}" for folder in include_folders(toolkit))]
        result = subprocess.run([*command, "probes.cu"], cwd=scratch, capture_output=True, text=True, check=False)
    failed = {int(line) for line in re.findall(r"^probes\.cu\((\d+)\): error", result.stderr, re.MULTILINE)}
    if result.returncode and not failed:
        raise RuntimeError(f"nvcc {toolkit}: {result.stderr[-400:]}")
    return [line not in failed for line in range(1, len(lines) + 1)]


def _stand_in(toolkit: Version) -> Version:
    return next((each for each in _MEASURED if each >= toolkit), _MEASURED[-1])


def main() -> int:
    check = parser_for("nvcc_table", __doc__).parse_args().check
    entries = [(kind, name) for kind, probes in _PROBES.items() for name in probes]
    answers = {toolkit: _accepted(toolkit, [_PROBES[kind][name] for kind, name in entries]) for toolkit in _MEASURED}
    tables: dict[str, defaultdict[str, list[str]]] = {kind: defaultdict(list) for kind in _PROBES}
    for index, (kind, name) in enumerate(entries):
        having = [toolkit for toolkit in PACKAGED_TOOLKITS if answers[_stand_in(toolkit)][index]]
        configs = of_toolkits(having) & NVCC
        if not having:
            raise RuntimeError(f"no release accepts the probe of {name}")
        if len(having) < len(PACKAGED_TOOLKITS):
            tables[kind][spell(configs)].append(name)
    return publish({f"surface/{kind}.json": render({"": table}) for kind, table in tables.items()}, check=check)


if __name__ == "__main__":
    sys.exit(main())
