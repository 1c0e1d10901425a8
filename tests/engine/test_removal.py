"""A suppression or baseline entry goes only where its rule was fully decided."""

import json

import pytest

from support import culint, lint, lint_folder, write

CMAKE = "project(p LANGUAGES CUDA)\nset(CMAKE_CUDA_ARCHITECTURES 75 90)\nadd_library(p a.cu)\n"
COPY = '__global__ void k() { asm volatile("cp.async.commit_group;"); }'
IGNORE = "  // culint: ignore[missing-arch-guard]\n"
KERNEL = "__global__ void scale(int* x) {\n#if __CUDA_ARCH__ >= 900\n  *x *= 2;\n#endif\n}\n"
LAUNCH = {
    "culint.toml": 'archs = "8.0;9.0"',
    "kernel.cuh": KERNEL,
    "launch.cu": '#include "kernel.cuh"\nvoid launch(int* x) { scale<<<1, 1>>>(x); }\n',
    "entry.cpp": (
        "void launch(int* x);\nvoid entry(int* x, const cudaDeviceProp& p) {\n"
        "  if (p.major < 8) return;  // culint: ignore[launch-mismatch]\n  launch(x);\n}\n"
    ),
}
LOSSES = {
    "a typo in the build": {"CMakeLists.txt": CMAKE.replace("90)", "90")},
    "a list that is not known": {"CMakeLists.txt": CMAKE.replace("75 90", "native")},
    "a macro that is not known": {"a.cu": f"#ifdef FAST\n{COPY}%s#endif\n"},
    "a header that cannot be read": {"a.cu": '#include "k.h"\nKERNEL%s', "k.h": f"#if 1\n#define KERNEL {COPY}\n"},
}


def unused(files, *flags):
    return [place for place in lint(files, *flags).places if place[0] == "unused-suppression"]


def after(loss, comment):
    files = {"CMakeLists.txt": CMAKE, "a.cu": COPY + "%s"} | LOSSES[loss]
    return files | {"a.cu": files["a.cu"] % comment}


def test_a_suppression_that_was_outlived_is_reported():
    files = {"CMakeLists.txt": CMAKE, "a.cu": COPY + IGNORE}
    assert unused(files) == []
    assert unused(files | {"CMakeLists.txt": CMAKE.replace("75", "80")}) == [("unused-suppression", "a.cu", 1)]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("paths", [[], ["a.cu"]])
def test_a_suppression_stays_where_knowledge_is_lost(loss, paths):
    assert unused(after(loss, IGNORE), *paths) == []


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("verb", ["--prune-baseline", "--write-baseline"])
def test_a_baseline_entry_stays_where_knowledge_is_lost(tmp_path, loss, verb):
    write(tmp_path, {"culint.toml": 'baseline = "b.json"', "CMakeLists.txt": CMAKE, "a.cu": COPY})
    lint_folder(tmp_path, "--write-baseline")
    before = (tmp_path / "b.json").read_text()
    assert len(json.loads(before)["findings"]) == 1
    write(tmp_path, after(loss, "\n"))
    assert "kept 1 that this run could not decide" in lint_folder(tmp_path, verb).err
    assert (tmp_path / "b.json").read_text() == before


def test_a_rule_about_toolkits_needs_the_oldest_one():
    code = "int a;  // culint: ignore[missing-toolkit-guard]\n"
    assert unused(code, "--archs", "8.0") == []
    assert unused(code, "--min-cuda", "12.0") != []


@pytest.mark.parametrize("named", [".", *LAUNCH])
def test_no_narrower_run_removes_what_the_whole_tree_needs(tmp_path, named):
    write(tmp_path, LAUNCH)
    assert culint(tmp_path, "check", "--fix", named).status == 0
    assert (tmp_path / "entry.cpp").read_text() == LAUNCH["entry.cpp"]


def test_a_narrower_run_removes_what_the_whole_tree_does_not_need(tmp_path):
    write(tmp_path, LAUNCH | {"kernel.cuh": KERNEL.replace("900", "800")})
    culint(tmp_path, "check", "--fix", "entry.cpp")
    assert "culint" not in (tmp_path / "entry.cpp").read_text()


@pytest.mark.parametrize(
    "change", [{"culint.toml": ""}, {"kernel.cuh": KERNEL.replace("#endif", "")}], ids=["no targets", "half typed"]
)
def test_a_host_check_keeps_its_suppression_while_its_kernel_is_out_of_sight(change):
    assert unused(LAUNCH | {"kernel.cuh": KERNEL.replace("900", "800")} | change) == []


def test_a_finding_that_names_fewer_targets_when_less_is_known_adds_no_entry(tmp_path):
    source = """__global__ void k(int* x) {
#if __CUDA_ARCH__ >= 900
  *x = 1;
#endif
}
void go(int* x, cudaDeviceProp p) { if (p.major >= 8) k<<<1, 1>>>(x); }
"""
    build = "project(p CUDA)\nset(CMAKE_CUDA_ARCHITECTURES 80 90)\nadd_library(p k.cu)\n"
    write(tmp_path, {"k.cu": source, "CMakeLists.txt": build})
    culint(tmp_path, "check", "--baseline", "b.json", "--write-baseline")
    before = (tmp_path / "b.json").read_text()
    write(tmp_path, {"CMakeLists.txt": build.replace("ARCHITECTURES", "ARCHITECTURS")})
    assert "1 in the baseline" in culint(tmp_path, "check", "--baseline", "b.json", "--prune-baseline").err
    assert (tmp_path / "b.json").read_text() == before
