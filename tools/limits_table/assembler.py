"""The static shared memory that each ptxas refuses on each target, and the launch bounds that it ignores."""

import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from culint.cuda.configs import OF_TARGET, OF_TOOLKIT, Configs
from culint.cuda.toolkits import MAX_ISA, TARGETS, Target, Version, can_compile
from tools.nvidia_packages import PACKAGED_TOOLKITS, unpack
from tools.surface_table.tabulate import spell

# For each limit, a kernel's directives with a number left open, and the values that the limit may have.
_LIMITS = {
    "threads_per_sm": (".maxntid {} .minnctapersm 1", (1024, 1536, 2048)),
    "blocks_per_sm": (".maxntid 1 .minnctapersm {}", (16, 24, 32)),
    "registers_per_thread": (".maxnreg {}", (255,)),
}
_OVERSIZED = ".entry oversized() { .shared .b8 s[1000000]; st.volatile.shared.b8 [s], 1; ret; }"


def assembler_limits() -> dict[str, dict[str, str]]:
    """For each limit, the configurations in which it has each value."""
    found: defaultdict[str, defaultdict[int, Configs]] = defaultdict(lambda: defaultdict(int))
    for toolkit in PACKAGED_TOOLKITS:
        print(f"ptxas {toolkit}", file=sys.stderr)
        for target in TARGETS:
            if can_compile(toolkit, target):
                for name, value in _measure(toolkit, target).items():
                    found[name][value] |= OF_TOOLKIT[toolkit] & OF_TARGET[target]
    return {name: {str(value): spell(values[value]) for value in sorted(values)} for name, values in found.items()}


def _measure(toolkit: Version, target: Target) -> dict[str, int]:
    """One run holds every probe. A limit is the value that passes while the next does not."""
    kernels = [
        f".entry {name}_{number}() {directives.format(number)} {{ ret; }}"
        for name, (directives, candidates) in _LIMITS.items()
        for candidate in candidates
        for number in (candidate, candidate + 1)
    ]
    output = _assemble(toolkit, target, [_OVERSIZED, *kernels])
    ignored = set(re.findall(r"entry (\w+).* ignored", output))
    (static_shared,) = re.findall(r"too much shared data \(\w+ bytes, (\w+) max", output)
    limits = {"static_shared": int(static_shared, 16)}
    for name, (_, candidates) in _LIMITS.items():
        (limits[name],) = (n for n in candidates if f"{name}_{n}" not in ignored and f"{name}_{n + 1}" in ignored)
    return limits


def _assemble(toolkit: Version, target: Target, kernels: list[str]) -> str:
    lines = [f".version {MAX_ISA[toolkit]}", f".target {target}", ".address_size 64", *kernels]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "probes.ptx").write_text("\n".join(lines))
        command = [str(unpack("nvcc", toolkit) / "bin" / "ptxas"), f"-arch={target}", "-O0", "probes.ptx"]
        return subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False).stderr
