"""An edit of Python, or of a function that asks the GPU, repeats the launches only if it can change them."""

import random

import pytest

from culint.engine import runner
from culint.interpret.policies import stores
from support import culint, lint_folder, write

FLAGS = ("--archs", "8.0;9.0", "--min-cuda", "12.4", "--output-format", "json")
OPS = """#include "gpu.h"
__global__ void scale_kernel(float* x) {
#if __CUDA_ARCH__ >= 900
  x[0] *= 2;
#endif
}
void scale(float* x) { scale_kernel<<<1, 32>>>(x); }
void twice(float* x) {
  if (usable()) scale_kernel<<<2, 32>>>(x);
}
TORCH_LIBRARY(demo, m) { m.def("scale", &scale); }
"""
GPU = """#include "gpu.h"
static int kept;
int unrelated(int n) {
  return n;
}
void start() {
  cudaDeviceProp p;
  cudaGetDeviceProperties(&p, 0);
  %s
}
bool usable() {
  return kept >= %s;
}
"""
API = """import torch
from pkg.policy import accepts


def scale(x):
    if accepts():
        torch.ops.demo.scale(x)
"""
POLICY = "import torch\n\n\ndef accepts():\n    return %s\n"
TEXTS = {
    "gpu.cpp": [
        GPU % pair for pair in (("kept = p.major;", 9), ("kept = p.major;", 8), ("kept = p.major * 10;", 90), ("", 9))
    ],
    "pkg/policy.py": [
        POLICY % test for test in (*(f"torch.cuda.get_device_capability() >= ({n}, 0)" for n in (9, 8)), True)
    ],
    "pkg/other.py": [
        "def shift(x):\n    return x\n",
        "def shift(x):\n    return x + 1\n",
        "import torch\n\n\ndef shift(x):\n    torch.ops.demo.scale(x)\n",
    ],
}
PROJECT = {name: texts[0] for name, texts in TEXTS.items()}
PROJECT |= {"ops.cu": OPS, "gpu.h": "bool usable();\n", "pkg/api.py": API, "pkg/__init__.py": "", ".git/HEAD": ""}


@pytest.fixture
def families(monkeypatch):
    """Those of the tasks that have run on the file with the kernel."""
    ran, real = [], runner.run_task

    def run_task(project, rules, task, elsewhere):
        ran.extend(task.family for path in task.paths if path.endswith("ops.cu"))
        return real(project, rules, task, elsewhere)

    monkeypatch.setattr(runner, "run_task", run_task)
    return ran


@pytest.mark.parametrize("seed", [1, 2])
def test_cached_equals_uncached(tmp_path, seed):
    chance, seen = random.Random(seed), set()
    write(tmp_path, PROJECT)
    for step in range(20):
        name = chance.choice(list(TEXTS))
        write(tmp_path, {name: chance.choice(TEXTS[name])})
        words = [chance.choice([name, "ops.cu"])] if chance.random() < 0.3 else []
        cached = culint(tmp_path, "check", *FLAGS, *words)
        assert cached == lint_folder(tmp_path, *FLAGS, *words), (step, name)
        seen.add(tuple(cached.places))
    assert len(seen) >= 3


@pytest.mark.parametrize(("text", "is_repeated"), [(1, False), (2, True)])
def test_python_that_names_nothing_of_a_launch_leaves_it_alone(tmp_path, families, text, is_repeated):
    write(tmp_path, PROJECT)
    culint(tmp_path, "check", *FLAGS)
    families.clear()
    write(tmp_path, {"pkg/other.py": TEXTS["pkg/other.py"][text]})
    culint(tmp_path, "check", *FLAGS)
    assert ("launches" in families) == is_repeated


def test_a_hook_on_another_file_finds_the_readers_of_the_gpu_kept(tmp_path, monkeypatch):
    write(tmp_path, PROJECT | {"gpu.cpp": TEXTS["gpu.cpp"][1]})
    culint(tmp_path, "check", *FLAGS, "gpu.cpp")
    write(tmp_path, {"gpu.cpp": TEXTS["gpu.cpp"][1].replace("  return n;", "  n += 1;\n  return n;")})
    monkeypatch.delattr(stores, "_found")
    assert ("launch-mismatch", "ops.cu", 9) in culint(tmp_path, "check", *FLAGS, "ops.cu").places
