"""After any edit, the tasks that were kept and those that are done again add up to a run with no cache."""

import random
import shutil

import pytest

from culint.engine import kept_build, runner, scheduling, workspace
from culint.parse import scan
from support import culint, lint_folder, write

COPY = 'asm volatile("cp.async.commit_group;");'
CMAKE = """project(p LANGUAGES CUDA CXX)
find_package(CUDAToolkit %s REQUIRED)
set(CMAKE_CUDA_ARCHITECTURES %s)
add_library(p launch.cu middle.cpp entry.cpp gpu.cpp helpers.cu arrays.cu other.cu stored.cu)
"""
SCALE = '#include "config.h"\n__global__ void scale(int* x) {\n'
SCALE += "#if __CUDA_ARCH__ >= FAST_ARCH\n  %s\n#else\n  %s\n#endif\n}\n"
ENTRY = '#include "api.h"\nvoid entry(int* x) {\n  %s\n  middle(x);\n}\n'
GPU = "int capability() {\n  cudaDeviceProp p;\n  cudaGetDeviceProperties(&p, 0);\n  return %s;\n}\n"
HELPERS = '#include "device.cuh"\n__global__ void helped(int* x) {\n#if __CUDA_ARCH__ >= 750\n  %s\n#endif\n}\n'
GUARDS = ("*x = 1;", *(f"#if __CUDA_ARCH__ >= {arch}\n*x = 1;\n#endif" for arch in (750, 800, 90)))
IDLE_LINES = ("", "", "  // A comment.\n", "  int unused = 2 * 3;\n")
# The texts that each file may have. Most differ only in code, which is the edit that leaves some tasks standing.
TEXTS = {
    "CMakeLists.txt": [CMAKE % ("12.4", "75 80 90"), CMAKE % ("12.4", "80 90"), CMAKE % ("11.8", "75 80 90")],
    "setup.py": ["import setuptools\n", "import os\nos.environ['TORCH_CUDA_ARCH_LIST'] = '8.0;8.5'\n"],
    "ops.py": ["def run(x):\n    return x\n", "import torch\nmajor, _ = torch.cuda.get_device_capability()\n"],
    "config.h": [f"#pragma once\n#define FAST_ARCH {arch}\n" for arch in (900, 800, 90)],
    "api.h": ["void launch(int* x);\nvoid middle(int* x);\nint capability();\n"],
    "kernel.cuh": [SCALE % pair for pair in (("*x *= 2;", ""), ("*x *= 2;", "*x += *x;"), (COPY, "__trap();"))],
    "guard.cuh": [f"__device__ inline void store(int* x) {{\n{body}\n}}\n" for body in GUARDS],
    "stored.cu": [
        '#include "guard.cuh"\n__global__ void stored(int* x) { store(x); }\nvoid go() { stored<<<1, 1>>>(0); }'
    ],
    "launch.cu": [
        f'#include "kernel.cuh"\nvoid launch(int* x) {{\n  {body}\n}}\n' for body in ("scale<<<1, 1>>>(x);", "")
    ],
    "middle.cpp": [
        f'#include "api.h"\nvoid middle(int* x) {{\n  {body}\n}}\n'
        for body in ("launch(x);", "if (capability() >= 90) launch(x);", "")
    ],
    "entry.cpp": [ENTRY % check for check in ("if (capability() < 80) return;", "if (capability() < 90) return;", "")],
    "gpu.cpp": [GPU % value for value in ("p.major * 10 + p.minor", "p.major * 100", "90")],
    "device.cuh": [
        f"__device__ inline void fetch(int* x) {{\n  {body}\n}}\n"
        for body in (
            COPY,
            "*x = 0;",
            "*x = __reduce_add_sync(~0u, 1);",
            f"{COPY} // culint: ignore[missing-arch-guard]\n",
        )
    ],
    "helpers.cu": [HELPERS % body for body in ("fetch(x);", "*x = 1;")],
    "sizes.h": ["constexpr int size() { return 4; }\n", "int size();\n"],
    "arrays.cu": ['#include "sizes.h"\nvoid fill() { int values[size()]; }\n'],
    "other.cu": [
        f'#include "api.h"\nvoid other(int* x) {{\n  {body}\n}}\n'
        for body in ("", "if (capability() >= 75) launch(x);")
    ],
}
PROJECT = {name: texts[0] for name, texts in TEXTS.items()} | {".git/HEAD": ""}
FLAGS = ("--select", "ALL", "--output-format", "json")


@pytest.fixture(autouse=True)
def ran(monkeypatch):
    """A task for each file, and the names of the files whose tasks this process has run."""
    names, real = set(), runner.run_task

    def run_task(project, rules, task, elsewhere):
        names.update(map(project.relative, task.paths))
        return real(project, rules, task, elsewhere)

    monkeypatch.setattr(runner, "run_task", run_task)
    monkeypatch.setattr(scheduling, "_FILES_OF_A_GROUP", 1)
    monkeypatch.setattr(scheduling, "_NAMED_FILES_OF_A_GROUP", 1)
    return names


@pytest.mark.parametrize(("seed", "workers"), [(1, 1), (2, 1), (3, 3)])
def test_cached_equals_uncached(tmp_path, monkeypatch, seed, workers):
    chance, seen = random.Random(seed), set()
    write(tmp_path, PROJECT)
    monkeypatch.setattr(runner, "_WEIGHT_FOR_A_WORKER", 1)
    for step in range(25 // workers):
        name = chance.choice(list(TEXTS))
        text = chance.choice(TEXTS[name]).replace(") {\n", ") {\n" + chance.choice(IDLE_LINES), 1)
        write(tmp_path, {name: "\n" * (chance.random() < 0.2) + text})
        monkeypatch.setenv("CULINT_JOBS", str(workers))
        words = [name] if chance.random() < 0.25 else []
        cached = culint(tmp_path, "check", *FLAGS, *words)
        monkeypatch.setenv("CULINT_JOBS", "1")
        assert cached == lint_folder(tmp_path, *FLAGS, *words), (step, name)
        seen.update(rule for rule, _, _ in cached.places)
    assert len(seen) >= 3


def test_an_edit_of_code_repeats_only_the_tasks_that_read_it(tmp_path, ran):
    write(tmp_path, PROJECT)
    culint(tmp_path, "check", *FLAGS)
    ran.clear()
    write(tmp_path, {"sizes.h": TEXTS["sizes.h"][1]})
    assert ("vla", "arrays.cu", 2) in culint(tmp_path, "check", *FLAGS).places
    assert "arrays.cu" in ran
    assert ran.isdisjoint({"kernel.cuh", "launch.cu", "device.cuh", "helpers.cu"})


def test_a_new_caller_is_seen_by_a_task_that_never_read_its_file(tmp_path):
    write(tmp_path, PROJECT | {"middle.cpp": TEXTS["middle.cpp"][1]})
    assert "launch-mismatch" not in culint(tmp_path, "check", *FLAGS).out
    write(tmp_path, {"other.cu": TEXTS["other.cu"][1]})
    assert "launch-mismatch" in culint(tmp_path, "check", *FLAGS).out


@pytest.fixture
def clone(tmp_path):
    def clone(name, edits=()):
        write(tmp_path / name, PROJECT | dict(edits))
        return tmp_path / name

    return clone


def test_a_cache_dir_serves_a_fresh_clone_in_another_place(tmp_path, clone, ran, monkeypatch):
    first = culint(clone("one"), "check", *FLAGS, "--cache-dir", tmp_path / "cache")
    assert not (tmp_path / "one/.culint_cache").exists()
    shutil.copytree(tmp_path / "cache", tmp_path / "restored")
    shutil.rmtree(tmp_path / "one")
    ran.clear()
    with monkeypatch.context() as patch:
        patch.delattr(scan, "_read_directives")
        assert culint(clone("a/second"), "check", *FLAGS, "--cache-dir", tmp_path / "restored") == first
    assert ran == set()
    third = clone("third", {"sizes.h": TEXTS["sizes.h"][1]})
    edited = culint(third, "check", *FLAGS, "--cache-dir", tmp_path / "restored")
    assert "launch.cu" not in ran
    assert first != edited == lint_folder(third, *FLAGS)


def test_a_cache_dir_that_a_repository_ships_is_ignored(tmp_path, clone, ran):
    culint(clone("one"), "check", *FLAGS, "--cache-dir", tmp_path / "cache")
    shutil.copytree(tmp_path / "cache", clone("two") / "cache")
    ran.clear()
    culint(tmp_path / "two", "check", *FLAGS, "--cache-dir", "cache")
    assert "arrays.cu" in ran


def test_a_link_in_the_repository_does_not_move_the_cache_out(tmp_path, clone):
    (tmp_path / "outside").mkdir()
    (clone("one") / "cache").symlink_to("../outside")
    culint(tmp_path / "one", "check", "--cache-dir", "cache")
    assert list((tmp_path / "outside").iterdir()) == []


SIZES = "constexpr int size() {\n  return 4;\n}\n\n"
SIZES += "inline int unrelated(int n) {\n  if (n) {\n    n++;\n  }\n  return n;\n}\n"


@pytest.mark.parametrize(
    ("old", "new", "is_repeated"),
    [
        ("    n++;\n", "    n++;\n    n *= 2;\n", False),
        ("  if (n) {\n", "  while (n < 9) {\n", False),
        ("}\n\ninline", "}\n\n// A comment.\n\ninline", False),
        ("constexpr int size", "int size", True),
        ("  return n;\n", "  return n;\n}\nint size(int n = 0) {\n  return n;\n", True),
        ("    n++;\n", "    n++; /*\n", True),
    ],
)
def test_an_edit_inside_a_function_leaves_the_readers_of_its_neighbours_alone(tmp_path, ran, old, new, is_repeated):
    write(tmp_path, PROJECT | {"sizes.h": SIZES})
    culint(tmp_path, "check", *FLAGS)
    ran.clear()
    write(tmp_path, {"sizes.h": SIZES.replace(old, new)})
    cached = culint(tmp_path, "check", *FLAGS)
    assert ("arrays.cu" in ran) == is_repeated
    assert cached == lint_folder(tmp_path, *FLAGS)


@pytest.mark.parametrize("text", ["x = 1\n", "def move(x):\n    return x.cuda()\n"])
def test_a_python_file_with_no_bearing_costs_no_reading_of_sources_or_builds(tmp_path, monkeypatch, text):
    write(tmp_path, PROJECT)
    culint(tmp_path, "check")
    write(tmp_path, {"ops.py": text})
    monkeypatch.delattr(kept_build, "read_build")
    monkeypatch.delattr(workspace, "Scanner")
    assert culint(tmp_path, "check", "--force-exclude", "ops.py").status == 0


def test_the_families_of_rules_on_one_file_may_run_in_different_workers(tmp_path, monkeypatch, ran):
    write(tmp_path, PROJECT)
    alone = lint_folder(tmp_path, *FLAGS, "kernel.cuh", "device.cuh")
    monkeypatch.setattr(scheduling, "_NAMED_FILES_OF_A_GROUP", 10**9)
    monkeypatch.setattr(runner, "_WEIGHT_FOR_A_WORKER", 1)
    monkeypatch.setenv("CULINT_JOBS", "3")
    assert lint_folder(tmp_path, *FLAGS, "kernel.cuh", "device.cuh") == alone
    assert {"launch-mismatch", "missing-arch-guard"} <= {rule for rule, _, _ in alone.places}


LAUNCHER = """int other(int x) {
  return x;
}
__global__ void k(int* x) {
#if __CUDA_ARCH__ >= 800
  *x = 1;
#endif
}
"""
CALLER = """int unrelated(int x) {
  return x;
}
// The text just before each use of a kernel's name counts as read, in the search for a qualifier,
// so the edit must be further away than that.
__global__ void k(int* x);
void run(int* x) { k<<<1, 1>>>(x); }
"""


def test_a_hook_keeps_the_launches_that_an_edit_passes_by_and_moves_their_findings(tmp_path, monkeypatch):
    write(tmp_path, {"kernel.cu": LAUNCHER, "caller.cu": CALLER, ".git/HEAD": ""})
    flags = ("check", "--archs", "7.5;8.0", "--output-format", "json")
    assert ("silent-empty-kernel", "caller.cu", 7) in culint(tmp_path, *flags).places
    families, run_task = [], runner.run_task
    monkeypatch.setattr(runner, "run_task", lambda *each: families.append(each[2].family) or run_task(*each))
    write(tmp_path, {"caller.cu": CALLER.replace("  return x;", "  x += 1;\n  return x;")})
    assert ("silent-empty-kernel", "caller.cu", 8) in culint(tmp_path, *flags, "caller.cu").places
    assert "text" in families
    assert "launches" not in families


@pytest.mark.parametrize(
    ("line", "is_repeated"),
    [
        ("// A comment.", False),
        ("int rows = 2;\n  const unsigned twice = 2 * count + 1u;", False),
        ("int rows = 2;\n  count += rows;", True),
        ("int count2 = capability();", True),
        ("int x = 0;", True),
        ("// culint: assume[sm >= 90]", True),
    ],
)
def test_a_line_that_changes_nothing_that_a_caller_does_only_moves_its_findings(tmp_path, ran, line, is_repeated):
    entry = '#include "api.h"\nvoid entry(int* x, int count) {\n  if (capability() < 80) return;\n  middle(x);\n}\n'
    write(tmp_path, PROJECT | {"entry.cpp": entry})
    assert "launch-mismatch" in culint(tmp_path, "check", *FLAGS).out
    ran.clear()
    write(tmp_path, {"entry.cpp": entry.replace(") {\n", f") {{\n  {line}\n")})
    cached = culint(tmp_path, "check", *FLAGS)
    assert ("kernel.cuh" in ran) == ("entry.cpp" in ran) == is_repeated
    assert cached == lint_folder(tmp_path, *FLAGS)


@pytest.mark.parametrize(("before", "after"), [(0, 2), (2, 0), (1, 2), (2, 3)])
def test_an_edit_of_a_guard_repeats_only_the_files_that_are_compiled_with_it(tmp_path, ran, before, after):
    write(tmp_path, PROJECT | {"guard.cuh": TEXTS["guard.cuh"][before]})
    first = culint(tmp_path, "check", *FLAGS)
    ran.clear()
    write(tmp_path, {"guard.cuh": TEXTS["guard.cuh"][after]})
    cached = culint(tmp_path, "check", *FLAGS)
    assert ran.isdisjoint({"launch.cu", "entry.cpp", "arrays.cu"})
    assert first != cached == lint_folder(tmp_path, *FLAGS)


def test_a_new_comment_about_a_toolkit_is_read(tmp_path):
    write(tmp_path, PROJECT)
    assert "stale-workaround" not in culint(tmp_path, "check", *FLAGS).out
    comment = "  // Works around a bug in nvcc before CUDA 11.4.\n"
    write(tmp_path, {"launch.cu": PROJECT["launch.cu"].replace(") {\n", ") {\n" + comment)})
    assert ("stale-workaround", "launch.cu", 3) in culint(tmp_path, "check", *FLAGS).places


def launch_groups(tmp_path, monkeypatch, *words):
    groups, real = set(), runner.run_task

    def run_task(project, rules, task, elsewhere):
        groups.update([tuple(map(project.relative, task.paths))] * (task.family == "launches"))
        return real(project, rules, task, elsewhere)

    monkeypatch.setattr(runner, "run_task", run_task)
    monkeypatch.setenv("CULINT_JOBS", "1")
    culint(tmp_path, "check", "--select", "launch-mismatch", *words)
    return groups.copy()


def test_launches_are_grouped_alike_by_every_road(tmp_path, monkeypatch):
    copies = {f"copy_{number}.cu": f"__global__ void k{number}() {{}}" + " " * 30_000 for number in range(9)}
    write(tmp_path, PROJECT | copies | {".git/HEAD": ""})
    named = launch_groups(tmp_path, monkeypatch, "--no-cache", "kernel.cuh")
    uncached = launch_groups(tmp_path, monkeypatch, "--no-cache")
    assert named and named < uncached
    assert tuple(copies) in uncached
    assert launch_groups(tmp_path, monkeypatch) == uncached
