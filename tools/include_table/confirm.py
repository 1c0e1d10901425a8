"""Asks GCC whether a header alone brings in each name, to check the graph's answers."""

import random
import re
import subprocess

from culint.cuda import includes
from culint.cuda.configs import OF_TOOLKIT
from tools.nvidia_packages import PACKAGED_TOOLKITS, library_headers
from tools.surface_table import preprocess
from tools.surface_table.measure import cccl_headers


def confirm(trials: int) -> int:
    """Each trial is one header of one release. Returns the number of names that the table wrongly calls missing."""
    chosen = random.Random(0)
    right = lenient = wrong = 0
    for _ in range(trials):
        toolkit = chosen.choice(PACKAGED_TOOLKITS)
        header = chosen.choice([name for name in cccl_headers(toolkit) if includes.header_bit(name)])
        included = includes.header_bit(header) | includes.header_bit(includes.IMPLICIT_HEADER)
        source = preprocess.run(toolkit, None, [header], f"-I{library_headers(toolkit)}", "-dD").stdout
        names = [name for name in includes.names() if includes.lacking(name, 0) & OF_TOOLKIT[toolkit]]
        for name, is_declared in zip(names, _declared(source, names), strict=True):
            is_missing = bool(includes.lacking(name, included) & OF_TOOLKIT[toolkit])
            right += is_missing != is_declared
            lenient += not is_missing and not is_declared
            if is_missing and is_declared:
                wrong += 1
                print(f"CUDA {toolkit}: <{header}> does bring in {name}")
    print(f"{right} right, {lenient} wrongly present, {wrong} wrongly missing")
    return wrong


def _declared(source: str, names: list[str]) -> list[bool]:
    macros = set(re.findall(r"^#define (\w+)", source, re.MULTILINE))
    source = re.sub(r"^#(?:define|undef).*", "", source, flags=re.MULTILINE) + '#line 1 "probes"\n'
    source += "".join(f"namespace probe{number} {{ using ::{name}; }}\n" for number, name in enumerate(names))
    command = ["gcc", "-fsyntax-only", "-x", "c++", "-std=c++17", "-w", "-fno-diagnostics-show-caret", "-"]
    errors = subprocess.run(command, input=source, capture_output=True, encoding="latin-1", check=False).stderr
    failed = {int(line) for line in re.findall(r"^probes:(\d+):\d+: error", errors, re.MULTILINE)}
    return [name in macros or line not in failed for line, name in enumerate(names, 1)]
