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


@pytest.mark.parametrize(
    ("line", "severity"),
    [
        ("", "warning"),
        ("if(WIN32)\nendif()", "warning"),
        ("if(NOT MSVC)\nendif()", "warning"),
        ("if(MSVC)\nendif()", "error"),
    ],
)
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


@pytest.mark.parametrize(
    ("toolkit", "severity"), [(None, "warning"), ("12.4", "warning"), ("11.1", "error"), ("10.2", "warning")]
)
def test_an_old_minimum_makes_no_error_unless_something_builds_with_it(toolkit, severity):
    files = project("75", toolkit) | {"a.cu": "void f(void** p) { cudaMallocAsync(p, 4, 0); }\n"}
    files["CMakeLists.txt"] += "find_package(CUDAToolkit 11.0 REQUIRED)\n"
    assert [each["severity"] for each in lint(files, "--select", "missing-toolkit-guard").findings] == [severity]


SETUP = """from torch.utils.cpp_extension import CUDAExtension
from setuptools import setup
from elsewhere import gpus
import torch
cuda_version = tuple(map(int, torch.version.cuda.split(".")))
if cuda_version < (12, 0):
    raise RuntimeError("too old")
if cuda_version < (12, 4):
    if "{}" in gpus():
        raise RuntimeError("too old for this GPU")
setup(ext_modules=[CUDAExtension("m", ["a.cu"], extra_compile_args={{"nvcc": [f"-arch={{gpus()}}"]}})])
"""
NARROW = """__global__ void narrow(float* x) {
#if __CUDA_ARCH__ >= 890 && (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1204 || __CUDA_ARCH__ != 890)
  x[0] = 1;
#else
  __trap();
#endif
}
void run(float* x, const cudaDeviceProp& p) { if (p.major * 10 + p.minor >= 89) narrow<<<1, 1>>>(x); }
"""


@pytest.mark.parametrize(("refused", "count"), [("8.9", 0), ("9.0", 1)])
def test_a_build_with_unknown_targets_may_refuse_a_gpu_for_old_toolkits(refused, count):
    found = lint({"setup.py": SETUP.format(refused), "a.cu": NARROW}, "--select", "launch-mismatch").findings
    assert len(found) == count


def test_what_only_a_left_behind_toolkit_lacks_is_one_finding():
    uses = {"a.cu": "void f(void** p) { cudaMallocAsync(p, 4, 0); }\n", "b.cu": "#include <cuda_fp8.h>\n"}
    files = project("75") | uses
    files["CMakeLists.txt"] += "find_package(CUDAToolkit 11.0 REQUIRED)\nadd_library(q b.cu)\n"
    assert [each["count"] for each in lint(files, "--select", "missing-toolkit-guard").findings] == [2]


def test_a_test_of_the_minor_version_shows_no_toolkit():
    files = project("70")
    files["CMakeLists.txt"] += """find_package(CUDA)
if((CUDA_VERSION_MAJOR GREATER_EQUAL 11 AND CUDA_VERSION_MINOR GREATER_EQUAL 8) OR CUDA_VERSION_MAJOR GREATER 11)
  add_definitions(-DEIGHT_BITS)
endif()
"""
    assert [each["severity"] for each in lint(files, "--select", "unsupported-arch").findings] == ["warning"]


def test_the_vlas_of_a_project_that_only_carries_a_portable_one_are_one_warning():
    files = {
        "CMakeLists.txt": CMAKE.format("") + "add_subdirectory(src/lib/bind)\n",
        "src/lib/bind/CMakeLists.txt": "if(MSVC)\nendif()\nadd_library(b b.cu)\n",
        "src/lib/bind/b.cu": "",
        "a.cu": "void f(int n) { float a[n]; }\nvoid g(int n) { float b[n]; }\n",
    }
    assert [(each["severity"], each["count"]) for each in lint(files, "--select", "vla").findings] == [("warning", 2)]


@pytest.mark.parametrize(
    ("target", "option", "severity"),
    [
        ("p", "-Werror all-warnings", "error"),
        ("p", "-Xptxas=-v,--warning-as-error", "error"),
        ("p", "-Xptxas -Werror", "error"),
        ("p", "-Xcompiler -Werror", "warning"),
        ("p", "-Werror=reorder", "warning"),
        ("other", "-Werror all-warnings", "warning"),
    ],
)
def test_ignored_launch_bounds_are_an_error_where_the_flags_of_that_file_make_it_one(target, option, severity):
    rest = f"add_library(other b.cu)\ntarget_compile_options({target} PRIVATE {option})\n"
    files = {
        "CMakeLists.txt": CMAKE.format("set(CMAKE_CUDA_ARCHITECTURES 86)") + rest,
        "a.cu": "__global__ void __launch_bounds__(512, 4) scale(float* x) { *x *= 2; }\n",
        "b.cu": "",
    }
    assert [each["severity"] for each in lint(files, "--select", "launch-bounds-limit").findings] == [severity]


def test_a_vla_in_plain_cxx_is_a_warning_even_where_the_build_speaks_of_windows():
    files = {"CMakeLists.txt": CMAKE.format("if(MSVC)\nendif()") + "add_library(q b.cpp)\n", "a.cu": ""}
    found = lint(files | {"b.cpp": "void f(int n) { float a[n]; }\n"}, "--select", "vla").findings
    assert [each["severity"] for each in found] == ["warning"]


@pytest.mark.parametrize(
    ("path", "severities"),
    [("tools/Makefile", ["error"]), ("test/gl/Makefile", ["warning"]), ("tools/Makefile.bak", [])],
)
def test_a_removed_target_in_a_build_file_on_the_side(path, severities):
    side = {path: "b: b.cu\n\tnvcc -arch=sm_35 b.cu\n", path.rpartition("/")[0] + "/b.cu": ""}
    found = lint(project("80", "12.4") | side, "--select", "unsupported-arch").findings
    assert [each["severity"] for each in found] == severities


@pytest.mark.parametrize(("flags", "severity"), [([], "warning"), (["--min-cuda", "11.8"], "error")])
def test_a_list_that_has_been_broken_for_three_majors_is_taken_to_be_unused(flags, severity):
    found = lint(project("30 70", "11.8"), "--select", "unsupported-arch", *flags).findings
    assert [each["severity"] for each in found] == [severity]


def test_a_project_on_windows_says_nothing_of_its_neighbour():
    source = "void f(int n) { float a[n]; }\n"
    files = {"one/CMakeLists.txt": CMAKE.format("if(MSVC)\nendif()"), "two/CMakeLists.txt": CMAKE.format("")}
    found = lint(files | {"one/a.cu": source, "two/a.cu": "\n" + source}, "--select", "vla").findings
    assert {each["path"]: each["severity"] for each in found} == {"one/a.cu": "error", "two/a.cu": "warning"}


@pytest.mark.parametrize(
    ("use", "severity"),
    [
        ("", "warning"),
        ("void run(float* x) { fill_twice(x); }", "error"),
        ("template void fill_twice<float>(float*);", "error"),
        ("auto chosen = &fill_twice<float>;", "error"),
    ],
)
def test_a_refused_launch_in_a_template_that_nothing_instantiates_is_a_warning(use, severity):
    source = (
        "template <class T> __global__ void set(T* x) { *x = 0; }\n"
        "template <class T> void fill(T* x) { set<T><<<1, dim3(256, 256)>>>(x); }\n"
        "template <class T> void fill_twice(T* x) { fill(x); fill(x); }\n"
    )
    findings = lint(source + use, "--select", "launch-bounds-limit").findings
    assert [each["severity"] for each in findings] == [severity]


@pytest.mark.parametrize(("check", "severity"), [("gpu.major != 12", "warning"), ("gpu.major >= 8", "error")])
def test_a_missing_image_is_a_warning_where_no_check_sets_a_lowest_gpu(check, severity):
    source = "__global__ void k(float* x) { *x = 1; }\n"
    source += f"void run(float* x, cudaDeviceProp gpu) {{ if ({check}) k<<<1, 1>>>(x); }}"
    settings = 'archs = ["8.0", "8.9"]\n[[overrides]]\npaths = ["a.cu"]\narchs = ["8.9+PTX"]'
    findings = lint({"a.cu": source, "culint.toml": settings}, "--select", "no-kernel-image").findings
    assert [each["severity"] for each in findings] == [severity]


def test_a_target_that_does_not_exist_is_one_finding_for_each_file():
    makefile = (
        "a.o: a.cu\n\tnvcc -gencode=arch=compute_71,code=sm_71 -gencode=arch=compute_71,code=compute_71 -c a.cu\n"
    )
    assert len(lint({"Makefile": makefile, "a.cu": ""}, "--select", "unknown-arch").findings) == 1
