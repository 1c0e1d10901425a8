import tomllib

import pytest

from support import culint, lint, lint_folder, write

CMAKE = """\
cmake_minimum_required(VERSION 3.24)
project(demo LANGUAGES CXX CUDA)
find_package(CUDAToolkit 12.4 REQUIRED)
set(CMAKE_CUDA_ARCHITECTURES 75-real 90)
add_library(common a.cu)
"""
HOPPER_TOO = CMAKE + "add_library(hopper b.cu)\nset_target_properties(hopper PROPERTIES CUDA_ARCHITECTURES 90a-real)\n"
COPY = '__global__ void copy() { asm volatile("cp.async.commit_group;"); }\n'
GUARDED = """\
__global__ void scale(int* x) {
#if __CUDA_ARCH__ == 900
  *x = 1;
#endif
}
void run(int* x) { scale<<<1, 1>>>(x); }
"""


def test_rule_lists_and_explains(tmp_path):
    assert "unused-suppression" in culint(tmp_path, "rule").out
    assert "## Why it matters" in culint(tmp_path, "rule", "unused-suppression").out
    assert culint(tmp_path, "rule", "unused-suppression", "--output-format", "json").json["severity"] == "warning"


def test_one_line_says_what_would_check_more():
    def notes(*flags):
        return [line for line in lint("int a;", *flags).err.splitlines() if line.startswith("note:")]

    [both], [toolkit] = notes(), notes("--archs", "8.0")
    assert "--archs and --min-cuda" in both
    assert "--archs" not in toolkit
    assert notes("--archs", "8.0", "--min-cuda", "12.0") == []


def test_init_writes_what_the_build_says_and_changes_no_finding(tmp_path):
    write(tmp_path, {"CMakeLists.txt": CMAKE, "a.cu": COPY})
    before = lint_folder(tmp_path).places
    assert culint(tmp_path, "init").status == 0
    text = (tmp_path / "culint.toml").read_text()
    assert tomllib.loads(text) == {"archs": ["7.5", "9.0+PTX"], "min-cuda": "12.4"}
    assert "CMakeLists.txt:4" in text
    assert lint_folder(tmp_path).places == before != []


def test_init_leaves_targets_that_vary_to_the_build(tmp_path):
    write(tmp_path, {"CMakeLists.txt": HOPPER_TOO, "a.cu": "", "b.cu": ""})
    text = culint(tmp_path, "init", "--stdout").out
    assert tomllib.loads(text) == {"min-cuda": "12.4"}
    assert "#   CMakeLists.txt:7: 90a-real" in text


def test_init_guesses_nothing_and_its_suggestions_are_valid(tmp_path):
    write(tmp_path, {"a.cu": ""})
    text = culint(tmp_path, "init", "--stdout").out
    assert tomllib.loads(text) == {}
    suggestions = [line[2:] for line in text.splitlines() if " = " in line]
    assert len(suggestions) > 5
    assert lint({"culint.toml": "\n".join(suggestions), "a.cu": ""}).status == 0


@pytest.mark.parametrize("files", [{"culint.toml": "# mine"}, {"pyproject.toml": "[tool.culint]"}])
def test_init_overwrites_nothing(tmp_path, files):
    write(tmp_path, files)
    assert culint(tmp_path, "init").status == 2
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_show_settings_names_each_origin(tmp_path):
    settings = 'trap-macros = ["DIE"]\n[[overrides]]\npaths = ["a.cu"]\narchs = ["8.6"]'
    write(
        tmp_path,
        {"CMakeLists.txt": HOPPER_TOO, "culint.toml": settings, "a.cu": "", "b.cu": '#include "b.cuh"', "b.cuh": ""},
    )

    def shown(*words):
        return [
            " ".join(line.split()) for line in culint(tmp_path, "check", "--show-settings", *words).out.splitlines()
        ]

    assert {
        "archs 8.6 (from culint.toml, override for a.cu)",
        "min-cuda 12.4 (from CMakeLists.txt:3)",
        "trap-macros DIE (from culint.toml)",
        "defines -DA=2 -UB (from the command line)",
    } <= set(shown("a.cu", "-DA=2", "-UB"))
    assert "archs 9.0a (from CMakeLists.txt:7)" in shown("b.cuh")
    assert "archs 7.5;9.0+PTX (from CMakeLists.txt:4)" in shown()


def test_naming_a_build_file_shows_what_its_list_causes():
    files = {"CMakeLists.txt": CMAKE, "a.cu": COPY + "void f(int n) { int unrelated[n]; }"}
    assert lint(files, "CMakeLists.txt").places == [("missing-arch-guard", "a.cu", 1)]


def what_if(folder, *words):
    return culint(folder, "what-if", "--output-format", "json", *words)


def test_what_if_shows_only_what_a_target_would_break(tmp_path):
    write(
        tmp_path,
        {"CMakeLists.txt": CMAKE.replace("75-real", "80-real"), "a.cu": COPY + "void f(int n) { int old[n]; }"},
    )
    assert what_if(tmp_path, "--add-arch", "8.9")[0] == 0
    result = what_if(tmp_path, "--add-arch", "7.5")
    assert (result.status, result.places) == (1, [("missing-arch-guard", "a.cu", 1)])


def test_what_if_shows_a_finding_that_would_spread(tmp_path):
    write(tmp_path, {"culint.toml": 'archs = "7.5"\nmin-cuda = "12.0"', "a.cu": COPY})
    assert what_if(tmp_path, "--add-arch", "9.0").findings == []
    assert what_if(tmp_path, "--add-arch", "7.0").findings[0]["archs"] == ["sm_70", "sm_75"]


def test_what_if_shows_only_what_a_newer_minimum_would_make_dead(tmp_path):
    source = "#include <cuda.h>\n#if CUDA_VERSION < 11080\nint a;\n#endif\n#if CUDA_VERSION < 12040\nint b;\n#endif\n"
    write(tmp_path, {"culint.toml": 'min-cuda = "12.0"', "a.cu": source})
    assert what_if(tmp_path, "--min-cuda", "12.8").places == [("stale-workaround", "a.cu", 5)]


def test_what_if_refuses_to_add_to_targets_that_are_not_known(tmp_path):
    write(tmp_path, {"k.cu": "__global__ void k(int* x) { *x = 1; }\n"})
    result = culint(tmp_path, "what-if", "--add-arch", "12.0")
    assert (result.status, "no targets are known to add to" in result.err) == (2, True)


@pytest.mark.parametrize("words", [[], ["--add-arch", "blackwell"]])
def test_what_if_needs_a_change(tmp_path, words):
    result = what_if(tmp_path, *words)
    assert result.status == 2
    assert "--add-arch" in result.err


def test_matrix(tmp_path):
    write(tmp_path, {"culint.toml": 'archs = "8.0;9.0"\nmin-cuda = "12.0"', "a.cu": GUARDED})
    [kernel] = culint(tmp_path, "matrix", "--output-format", "json").json["kernels"]
    assert (kernel["name"], kernel["line"]) == ("scale", 1)
    assert (kernel["gpus"]["sm_80"], kernel["gpus"]["sm_90"]) == ("empty", "works")


def test_matrix_describes_a_line(tmp_path):
    write(tmp_path, {"culint.toml": 'archs = "8.0;9.0"\nmin-cuda = "12.0"', "a.cu": GUARDED})
    assert "sm_90" in culint(tmp_path, "matrix", "a.cu:3").out
    for place in ("a.cu:0", "a.cu:7", "gone.cu:1"):
        assert culint(tmp_path, "matrix", place).status == 2


def test_what_if_needs_targets_to_add_to(tmp_path):
    write(tmp_path, {"a.cu": "__global__ void k() {}"})
    result = culint(tmp_path, "what-if", "--add-arch", "12.0")
    assert result.status == 2
    assert "no targets are known" in result.err


def test_what_if_says_which_stated_targets_the_toolkits_could_not_build(tmp_path):
    write(tmp_path, {"a.cu": "__global__ void k() {}"})
    result = culint(tmp_path, "what-if", "--archs", "6.0;7.5", "--min-cuda", "13.0")
    assert result.status == 1
    assert "error: CUDA 13.0 or later cannot build sm_60" in result.err
    assert "sm_75" not in result.err and "no findings" not in result.err
    assert "cannot build sm_60" in culint(tmp_path, "check", "--archs", "6.0;7.5", "--min-cuda", "13.0").err
