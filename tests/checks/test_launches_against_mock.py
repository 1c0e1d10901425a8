"""culint names exactly the GPUs on which a generated launcher, when run, starts a kernel that writes nothing."""

import random
import re
import runpy
from pathlib import Path

import pytest

from oracles import SEEDS, needs, run
from support import lint, write

pytestmark = needs("g++")

HERE = Path(__file__).parent
LAUNCHERS = runpy.run_path(str(HERE / "launchers.py"))
PROGRAMS = 100
# For each list, the code that each desktop GPU from Turing to Blackwell runs. Those left out have none.
BUILDS = {
    "7.5;8.0;8.6;8.9;9.0;10.0;12.0": {75: 75, 80: 80, 86: 86, 89: 89, 90: 90, 100: 100, 103: 100, 120: 120, 121: 120},
    "8.0+PTX;9.0": {80: 80, 86: 80, 89: 80, 90: 90, 100: 80, 103: 80, 120: 80, 121: 80},
}
GPUS = {f"sm_{gpu}" for loads in BUILDS.values() for gpu in loads}
RULES = "launch-mismatch,silent-empty-kernel,unchecked-launch"


def harness(programs):
    """Takes a GPU and a target, and prints the number of each program that fails for some data."""
    device, host = ("".join(texts) for texts in zip(*programs, strict=True))
    lines = ['#include "mock_runtime.h"', device, re.sub(r"([\w<>]+?)<<<1, 32>>>\(", r"mock_launch(\1, ", host)]
    for target in LAUNCHERS["TARGETS"]:
        lines.append(f"#define __CUDA_ARCH__ {target}0\nnamespace sm{target} {{\n{device}}}\n#undef __CUDA_ARCH__")
    lines.append("""void attempt(int number, void (*run)(float*, int, bool)) {
      mock_failed = false;
      for (int data = 0; data < 4; ++data) try { run(nullptr, data & 1 ? 8 : 4, data & 2); } catch (int) {}
      if (mock_failed) fprintf(stdout, "%d ", number);
    }
    #define PAIR(list, name) list[0] = name<4>, list[1] = name<8>
    int main(int, char** words) {
      mock_gpu = {atoi(words[1]) / 10, atoi(words[1]) % 10};""")
    for number in range(len(programs)):
        lines.append(f"PAIR(mock_host_kernels, scale{number});")
        for target in LAUNCHERS["TARGETS"]:
            lines.append(f"if (atoi(words[2]) == {target}) PAIR(mock_loaded_kernels, sm{target}::scale{number});")
        lines.append(f"attempt({number}, run{number});")
    return "\n".join([*lines, "}\n"])


@pytest.mark.parametrize("seed", SEEDS)
def test_the_failing_gpus_are_named(tmp_path, seed):
    chance = random.Random(seed)
    programs = [LAUNCHERS["program"](chance, number) for number in range(PROGRAMS)]
    write(tmp_path, {"harness.cpp": harness(programs)})
    run(tmp_path, "g++", "-std=c++17", "-w", f"-I{HERE}", "harness.cpp", "-o", "harness")
    files = {f"{number}.cu": "".join(texts) for number, texts in enumerate(programs)}
    for archs, loads in BUILDS.items():
        failing, named = ({path: set() for path in files} for _ in range(2))
        for gpu, target in loads.items():
            for number in run(tmp_path, "./harness", str(gpu), str(target)).split():
                failing[f"{number}.cu"].add(f"sm_{gpu}")
        for finding in lint(files, "--select", RULES, "--archs", archs, "--min-cuda", "12.9").findings:
            named[finding["path"]] |= GPUS.intersection(finding["archs"])
        assert 0 < sum(map(bool, failing.values())) < PROGRAMS
        wrong = [f"{files[p]}fails on {failing[p]}, not {named[p]}" for p in files if failing[p] != named[p]]
        assert not wrong, f"{len(wrong)} with {archs}:\n" + "\n\n".join(wrong[:5])
