import os
import subprocess
import sys

import pytest
import yaml

from support import CULINT, REPOSITORY, culint, write

SETTINGS = 'archs = "7.5;8.0;8.6;9.0"\nmin-cuda = "12.0"\n'
HEADER = """#pragma once
#if __CUDA_ARCH__ >= 800
#define HAS_BF16 1
#endif
"""
SOURCE = """#include "arch.h"
__device__ float twice(float v) {
#if HAS_BF16
  float fast = mma(v);
  return fast;
#else
  return v + v;
#endif
}
__global__ void scale(float* x) {
#if __CUDA_ARCH__ >= 800
  x[0] = twice(x[1]);
#endif
}
void run(float* x) { scale<<<1, 1>>>(x); }
"""
HOST = """void run(float*);
void api(float* x, const cudaDeviceProp& p) {
  if (p.major >= 8) run(x);
}
"""
FILES = {"culint.toml": SETTINGS, "arch.h": HEADER, "k.cu": SOURCE, "api.cpp": HOST}


@pytest.fixture
def diff(repository, tmp_path):
    def run(edits, *words, files=FILES):
        repository(files)
        for name, text in edits.items():
            (tmp_path / name).unlink() if text is None else write(tmp_path, {name: text})
        return culint(tmp_path, "diff", *words)

    return run


def changes(result):
    keys = ("gpu", "path", "line", "kernel", "before", "after", "loss")
    return [tuple(change[key] for key in keys) for change in result.json["changes"]]


def test_a_header_takes_code_from_one_gpu(diff):
    result = diff({"arch.h": HEADER.replace("800", "860")}, "--output-format", "json")
    assert result.status == 1
    assert changes(result) == [
        ("sm_80", "arch.h", 2, None, "compiled", "not compiled", True),
        ("sm_80", "k.cu", 3, None, "compiled", "not compiled", True),
        ("sm_80", "k.cu", 6, None, "not compiled", "compiled", False),
    ]


def test_a_kernel_that_becomes_empty(diff):
    result = diff({"k.cu": SOURCE.replace("800", "860")}, "--output-format", "json")
    assert (result.status, changes(result)) == (1, [("sm_80", "k.cu", 10, "scale", "works", "empty", True)])


@pytest.mark.parametrize(
    ("edits", "status", "expected"),
    [
        ({"api.cpp": HOST.replace(">= 8", ">= 9")}, 1, ("sm_86", "scale", "works", "not launched")),
        ({"api.cpp": HOST.replace(">= 8", ">= 7")}, 1, ("sm_75", "scale", "not launched", "empty")),
        ({"culint.toml": SETTINGS.replace(";9.0", "")}, 1, ("sm_90", "scale", "works", "no binary")),
        ({"culint.toml": SETTINGS.replace("9.0", "9.0+PTX")}, 0, ("sm_120", "scale", "no binary", "works")),
        ({"arch.h": HEADER.replace("800", "750")}, 0, ("sm_75", None, "not compiled", "compiled")),
        ({"k.cu": None}, 1, ("sm_80", "scale", "works", "absent")),
        (
            {"k.cu": SOURCE.replace("800", "860").replace("x[", "y[").replace("* x) {\n", "* y) {\n")},
            1,
            ("sm_80", "scale", "works", "empty"),
        ),
        (
            {"k.cu": SOURCE.replace("HAS_BF16", "__CUDA_ARCH__ >= 900").replace("fast", "q")},
            1,
            ("sm_86", None, "compiled", "not compiled"),
        ),
        ({"new.cu": "__global__ void n(int* x) { *x = 1; }"}, 0, ("sm_75", "n", "absent", "works")),
    ],
)
def test_gains_and_losses(diff, edits, status, expected):
    result = diff(edits, "--output-format", "json")
    assert result.status == status
    assert expected in [(gpu, *rest[2:5]) for gpu, *rest in changes(result)]


def test_a_list_in_the_build(diff):
    cmake = "project(p LANGUAGES CUDA)\nset(CMAKE_CUDA_ARCHITECTURES 80-real 86-real)\nadd_library(p k.cu api.cpp)\n"
    files = {"CMakeLists.txt": cmake, "arch.h": HEADER, "k.cu": SOURCE.replace("800", "860"), "api.cpp": HOST}
    result = diff({"CMakeLists.txt": cmake.replace(" 86-real", "")}, "--output-format", "json", files=files)
    assert changes(result) == [(gpu, "k.cu", 10, "scale", "works", "empty", True) for gpu in ("sm_86", "sm_89")]


def test_a_test_in_plain_code(diff):
    files = FILES | {"tile.cuh": "constexpr int kStages = __CUDA_ARCH__ >= 800 ? 4 : 2;\n"}
    result = diff({"tile.cuh": files["tile.cuh"].replace("800", "860")}, "--output-format", "json", files=files)
    assert changes(result) == [("sm_80", "tile.cuh", 1, None, "true", "false", True)]


FAST_PATH = "#if HAS_BF16\n  float fast = mma(v);\n  return fast;\n#else\n  return v + v;\n#endif\n"
SWAPPED = "#if __CUDA_ARCH__ < 800\n  return v+v; // slow\n#else\n  float fast =\n mma(v); return fast;\n#endif\n"


@pytest.mark.parametrize(
    "edits",
    [
        {},
        {"README.md": "Words."},
        {"k.cu": "// A comment.\n\n" + SOURCE.replace("\n", "\r\n")},
        {"k.cu": SOURCE.replace(FAST_PATH, SWAPPED)},
        {"k.cu": SOURCE.replace("fast", "quick").replace("scale", "rescale")},
        {"k.cu": SOURCE.replace("HAS_BF16", "WITH_BF16"), "arch.h": HEADER.replace("HAS_BF16", "WITH_BF16")},
        {"k.cu": SOURCE.replace("__CUDA_ARCH__ >= 800", "HAS_BF16")},
        {"k.cu": None, "src/kernels.cu": SOURCE.replace("arch.h", "../arch.h")},
        {"api.cpp": HOST.replace("if (p.major >= 8) run(x);", "if (p.major < 8) return;\n  run(x);")},
    ],
)
def test_a_refactoring_prints_one_line(diff, edits):
    assert diff(edits) == (0, "Since HEAD, nothing changes for any GPU.\n", "")


def test_a_kernel_that_becomes_undecided_still_loses_its_code(diff):
    source = "extern bool ready;\n" + SOURCE.replace("{ scale<", "{ if (ready) scale<")
    files = FILES | {"api.cpp": "", "k.cu": source}
    result = diff({"k.cu": source.replace(">= 800", ">= 900")}, "--gpu", "8.0", files=files)
    assert ("works -> unknown" in result.out, "  loss   k.cu:12: the code under" in result.out) == (True, True)
    assert result.status == 1


def test_text_and_markdown(diff, tmp_path):
    result = diff({"k.cu": SOURCE.replace("#if HAS_BF16", "#if __CUDA_ARCH__ > 890 || __CUDA_ARCH__ < 0")})
    assert result.out.splitlines()[0] == "sm_80, sm_86 and sm_89:"
    assert result.out.splitlines()[1].startswith("  loss   k.cu:3: the code under `#if __CUDA_ARCH__ > 890")
    table = culint(tmp_path, "diff", "--output-format", "markdown", "--gpu", "8.0", "--exit-zero")
    assert table.status == 0
    assert table.out.splitlines()[4] == (
        "| sm_80 | the code under `#if __CUDA_ARCH__ > 890 \\|\\| __CUDA_ARCH__ < 0` in `twice` | compiled "
        "| **replaced by line 6** (loss) |  | `k.cu:3` |"
    )


def test_a_branch_is_compared_with_where_it_started(repository, tmp_path):
    git = repository(FILES)
    git("branch", "work")
    write(tmp_path, {"arch.h": HEADER.replace("800", "750")})
    git("commit", "-qam", "Widen")
    git("checkout", "-q", "work")
    assert culint(tmp_path, "diff", "main").status == 1
    assert culint(tmp_path, "diff", "main...").status == 0


def test_the_checkout_is_left_alone_and_nothing_of_it_is_run(repository, tmp_path):
    git = repository(FILES | {".gitattributes": "* filter=mark diff=mark\n"})
    for key in ("filter.mark.clean", "filter.mark.smudge", "diff.mark.textconv", "core.fsmonitor"):
        git("config", key, "touch was-run; cat")
    write(tmp_path, {"arch.h": HEADER.replace("800", "860")})

    def everything():
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in tmp_path.rglob("*") if path.is_file()}

    before = everything()
    assert culint(tmp_path, "diff").status == 1
    assert everything() == before


def test_files_left_out_of_a_sparse_checkout_are_not_deleted(repository, tmp_path):
    repository({"culint.toml": SETTINGS, "a/k.cu": SOURCE, "b/x.h": ""})("sparse-checkout", "set", "b")
    assert culint(tmp_path, "diff").status == 0


def test_an_unreadable_file_is_not_called_unchanged(diff):
    result = diff({"arch.h": HEADER.encode("utf-16")})
    assert result.status == 2
    assert "UTF-16" in result.err and "nothing changes" not in result.out


@pytest.mark.parametrize(("word", "message"), [("nowhere", "no such revision"), ("k.cu", "culint diff HEAD k.cu")])
def test_a_bad_revision(diff, word, message):
    result = diff({}, word)
    assert result.status == 2 and message in result.err


def test_outside_a_repository(tmp_path):
    result = culint(tmp_path, "diff")
    assert result.status == 2 and "not in a git repository" in result.err


@pytest.mark.skipif(sys.platform == "win32", reason="the action runs on Linux and macOS")
def test_the_action_fetches_the_base_and_writes_the_job_summary(repository, tmp_path, tmp_path_factory):
    git, runner = repository(FILES), tmp_path_factory.mktemp("runner")
    base = git("rev-parse", "HEAD").decode().strip()
    write(tmp_path, {"arch.h": HEADER.replace("800", "860")})
    git("commit", "-qam", "Narrow")
    git("clone", "-q", "--depth=1", tmp_path.as_uri(), runner / "checkout")
    write(runner, {"culint/bin/python": f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'})
    (runner / "culint/bin/python").chmod(0o755)
    step = yaml.safe_load((REPOSITORY / "action.yml").read_text())["runs"]["steps"][2]
    inputs = {"DIFF_BASE": base, "DIFF_ARGS": "--gpu '8.0;9.0'"}
    assert set(step["env"]) == set(inputs)
    environment = os.environ | inputs | {"RUNNER_TEMP": str(runner), "GITHUB_STEP_SUMMARY": str(runner / "summary")}
    subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], cwd=runner / "checkout", env=environment, check=True)
    assert (runner / "summary").read_text().startswith(f"**culint:** Since `{base[:12]}`, sm_80 loses something.\n")


def test_a_check_in_python(diff, tmp_path):
    python = "import torch, _C\ndef go(x):\n    if torch.cuda.get_device_capability()[0] >= 8:\n        _C.run(x)\n"
    files = FILES | {"api.cpp": 'void run(float*);\nPYBIND11_MODULE(_C, m) { m.def("run", &run); }', "ops.py": python}
    result = diff({"ops.py": python.replace("8", "7")}, "--output-format", "json", files=files)
    assert changes(result) == [("sm_75", "k.cu", 10, "scale", "not launched", "empty", True)]
    told = culint(tmp_path, "explain", "scale", "--gpu", "7.5").out
    assert "check     ops.py:3: " in told and "python    ops.py:4: calls " in told


@pytest.mark.skipif(sys.platform == "win32", reason="nothing is forked there")
def test_two_processes_give_the_same(diff, tmp_path):
    alone = diff({"k.cu": SOURCE.replace("800", "860")})
    run = subprocess.run([*CULINT, "diff"], cwd=tmp_path, env=os.environ | {"CULINT_JOBS": "2"}, capture_output=True)
    assert (run.returncode, run.stdout.decode()) == (1, alone.out)


def test_a_flag_that_is_one_or_zero(diff):
    header = "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800\n#define SM80 1\n#else\n#define SM80 0\n#endif\n"
    source = """#include "arch.h"
#define TYPE_GUARD(size) (SM80 || size != 2)
template <int Size> __global__ void k(int* x) { if constexpr (TYPE_GUARD(Size)) { *x = 1; } }
void run(int* x) { k<2><<<1, 1>>>(x); k<4><<<1, 1>>>(x); }
"""
    files = {"culint.toml": SETTINGS, "arch.h": header, "k.cu": source}
    result = diff({"arch.h": header.replace("800", "860")}, "--output-format", "json", files=files)
    assert [change for change in changes(result) if change[-1]] == [
        ("sm_80", "arch.h", 1, None, "compiled", "not compiled", True),
        ("sm_80", "k.cu", 3, "k<2>", "works", "empty", True),
    ]
