"""A break is an error only where the project is built."""

import pytest

from support import lint

CMAKE = "cmake_minimum_required(VERSION 3.18)\n{}\nproject(p CUDA)\nadd_library(p a.cu)\n"
CLOCK = "#include <cuda_runtime.h>\nint clock_of(const cudaDeviceProp& p) { return p.clockRate; }\n"
CI = "on: push\njobs:\n  b:\n    container: nvidia/cuda:{}.0-devel-ubuntu22.04\n    steps:\n      - run: cmake .\n"


def project(archs, toolkit=None):
    files = {"CMakeLists.txt": CMAKE.format(f"set(CMAKE_CUDA_ARCHITECTURES {archs})"), "a.cu": CLOCK}
    return files | ({".github/workflows/ci.yml": CI.format(toolkit)} if toolkit else {})


@pytest.mark.parametrize(
    ("files", "flags", "severity"),
    [
        (project("70 80"), [], "warning"),
        (project("70 80", "12.4"), [], "warning"),
        (project("70 80", "13.0"), [], "error"),
        (project("70 110"), [], "error"),
        (project("70 80"), ["--min-cuda", "12.0"], "error"),
    ],
)
def test_a_removal_is_an_error_once_the_project_has_got_that_far(files, flags, severity):
    found = lint(files, "--select", "unsupported-arch,missing-toolkit-guard", *flags).findings
    assert {(each["rule"], each["severity"]) for each in found} == {
        ("unsupported-arch", severity),
        ("missing-toolkit-guard", severity),
    }


def test_the_entries_of_one_list_are_one_finding():
    [finding] = lint(project("52 60\n 70 80"), "--select", "unsupported-arch").findings
    assert finding["archs"] == ["sm_52", "sm_60", "sm_70"]


@pytest.mark.parametrize(("header", "severity"), [("unistd.h", "warning"), ("stdio.h", "error")])
def test_a_vla_in_cuda_code_that_windows_cannot_build_is_a_warning(header, severity):
    [finding] = lint(f"#include <{header}>\nvoid f(int n) {{ float a[n]; }}\n", "--select", "vla").findings
    assert finding["severity"] == severity


@pytest.mark.parametrize(("line", "severity"), [("", "warning"), ("if(MSVC)\nendif()", "error")])
def test_a_vla_is_an_error_where_the_build_speaks_of_windows(line, severity):
    files = {"CMakeLists.txt": CMAKE.format(line), "a.cu": "void f(int n) { float a[n]; }\n"}
    assert [each["severity"] for each in lint(files, "--select", "vla").findings] == [severity]


@pytest.mark.parametrize(("flags", "severity"), [([], "warning"), (["--min-cuda", "11.0"], "error")])
def test_a_slip_about_an_old_toolkit_is_an_error_only_if_that_is_supported(flags, severity):
    cmake = """cmake_minimum_required(VERSION 3.18)
project(p CUDA)
set(CMAKE_CUDA_ARCHITECTURES 75)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 11.0)
  list(APPEND CMAKE_CUDA_ARCHITECTURES 87)
endif()
add_library(p a.cu)
"""
    found = lint({"CMakeLists.txt": cmake, "a.cu": ""}, "--select", "unsupported-arch", *flags).findings
    assert [each["severity"] for each in found] == [severity]


def test_a_file_that_the_build_is_not_seen_to_compile_gets_warnings():
    files = project("110") | {"b.cu": CLOCK + "void f(int n) { float a[n]; }\n"}
    files["CMakeLists.txt"] += (
        "if(MSVC)\nendif()\nadd_library(q ${SOURCES_OF_ELSEWHERE})\ninclude(Elsewhere)\nadd_modules(b.cu)\n"
    )
    found = lint(files, "--select", "vla,missing-toolkit-guard").findings
    assert sorted((each["path"], each["severity"]) for each in found) == [("a.cu", "error"), *[("b.cu", "warning")] * 2]
