"""Regenerate the table of the toolkit's C++ surface from NVIDIA's headers, or verify it. Needs gcc and micromamba."""

import argparse
import difflib
import os
import shutil
import sys
from collections import defaultdict
from concurrent.futures import Executor, ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

from culint.cuda.configs import NVCC, of_toolkits
from culint.cuda.surface import TABLE_FOLDER
from tools.nvidia_packages import PACKAGED_TOOLKITS
from tools.surface_table.confirm import confirmed
from tools.surface_table.measure import Facts, measure
from tools.surface_table.preprocess import include_folders
from tools.surface_table.prototypes import measure_prototypes
from tools.surface_table.tabulate import listed_cccl_names, tabulate


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.surface_table", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; show differences and exit 1 on any")
    parser.add_argument("--prototypes", action="store_true", help="measure only prototypes.json, which is quicker")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="releases to measure at once")
    arguments = parser.parse_args()
    if missing := [program for program in ("gcc", "micromamba") if not shutil.which(program)]:
        parser.error(f"{missing[0]} is not on PATH")

    differs = False
    for name, text in tabulate(_measure_every_release(arguments.jobs, arguments.prototypes)).items():
        path = Path(TABLE_FOLDER, name)
        if arguments.check:
            stored = path.read_text() if path.exists() else ""
            sys.stdout.writelines(
                difflib.unified_diff(stored.splitlines(True), text.splitlines(True), name, "measured")
            )
            differs |= stored != text
        else:
            path.write_text(text)
    return int(differs)


def _measure_every_release(jobs: int, only_prototypes: bool) -> Facts:
    for toolkit in PACKAGED_TOOLKITS:
        include_folders(toolkit)  # Download first, since releases share packages.
    facts: Facts = defaultdict(int)
    with ProcessPoolExecutor(jobs) as pool:
        for way in [measure_prototypes] if only_prototypes else [measure_prototypes, measure]:
            for toolkit, measured in zip(PACKAGED_TOOLKITS, pool.map(way, PACKAGED_TOOLKITS), strict=True):
                print(f"CUDA {toolkit}: {len(measured)} facts", file=sys.stderr)
                for fact, configs in measured.items():
                    facts[fact] |= configs
        if not only_prototypes:
            _confirm_cccl_names(facts, pool)
    return facts


def _confirm_cccl_names(facts: Facts, pool: Executor) -> None:
    """A release lacks a name only if the compiler agrees, and a name that the compiler never finds is no name."""
    names = listed_cccl_names(facts)
    found = list(pool.map(confirmed, PACKAGED_TOOLKITS, repeat(names)))
    for name in names:
        if toolkits := [toolkit for toolkit, has in zip(PACKAGED_TOOLKITS, found, strict=True) if name in has]:
            facts[name] |= of_toolkits(toolkits) & NVCC
        else:
            del facts[name]


if __name__ == "__main__":
    sys.exit(main())
