"""Asks a C++ compiler about CUB's, Thrust's and libcu++'s names, whose declarations a scanner can misread."""

import re
import subprocess
from collections.abc import Sequence

from culint.cuda.toolkits import Version
from tools.surface_table import preprocess
from tools.surface_table.measure import Fact, cccl_headers

PROBE_FILE = "probes"


def probes(names: Sequence[Fact]) -> str:
    """One line for each name, which is an error unless the name is declared and public."""
    lines = [f'#line 1 "{PROBE_FILE}"']
    for number, (_, owner, name) in enumerate(names):
        is_class = owner.startswith("cub::Device")
        holder = f"struct probe{number} : ::{owner}" if is_class else f"namespace probe{number}"
        lines.append(f"{holder} {{ using ::{owner}::{name}; }};")
    return "\n".join(lines) + "\n"


def declared(names: Sequence[Fact], errors: str) -> set[Fact]:
    """The names whose probes a compiler had no error for."""
    failed = {int(line) for line in re.findall(rf"^{PROBE_FILE}[:(](\d+)[\d:)]* error", errors, re.MULTILINE)}
    return {name for line, name in enumerate(names, 1) if line not in failed}


def confirmed(toolkit: Version, names: Sequence[Fact]) -> set[Fact]:
    """GCC stumbles over kernel launches in function bodies, and goes on to the probes."""
    source = preprocess.run(toolkit, None, cccl_headers(toolkit)).stdout + probes(names)
    command = ["gcc", "-fsyntax-only", "-x", "c++", "-std=c++17", "-w", "-fno-diagnostics-show-caret", "-"]
    return declared(names, subprocess.run(command, input=source, capture_output=True, encoding="latin-1").stderr)
