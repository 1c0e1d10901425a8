"""CULINT_NVCC names another nvcc."""

import re
import subprocess

import pytest

from culint.cuda.toolkits import Target, Version, can_compile
from oracles import NVCC, needs, nvcc_release
from support import culint, lint, write

HEADERS = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n"
OLD = "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800\n{}\n#endif\n"
FLAGS = ("--select", "shim-collision", "--archs", "6.0;7.5;8.0", "--min-cuda", "11.8")
MAX = "__device__ half __hmax_nan(half a, half b) { return a; }"
TIMES = "__device__ nv_bfloat162 operator*(nv_bfloat162 a, nv_bfloat162 b) { return a; }"
CALL = "__global__ void k(half* x) { *x = __hmax_nan(x[0], x[1]); }"

# Each with what is said of it.
SHIMS = [
    (OLD.format(MAX), "redefines"),
    ("using H = __half;\n" + OLD.format(MAX.replace("half", "const H")), "redefines"),
    ("#define SHIM(f) __device__ half f(half a, half b) { return a; }\n" + OLD.format("SHIM(__hmin_nan)"), "redefines"),
    (OLD.format("__device__ void atomicAdd(half2* p, half2 x) {}"), "return type"),
    (OLD.format(MAX.replace("half a, half b", "const half& a, const half& b")) + CALL, "is ambiguous"),
    ("namespace n {\n" + OLD.format(MAX) + CALL + "}", "is ambiguous"),
    ("namespace n {\n" + OLD.format(MAX) + "}\nusing namespace n;\n" + CALL, "is ambiguous"),
    ("namespace n {\n" + OLD.format(TIMES) + "__device__ void f(nv_bfloat162 x) { x = x * x; } }", "is ambiguous"),
    ("namespace n {\n" + OLD.format(MAX) + "}\n" + CALL, None),
    ("namespace n {\n" + OLD.format(MAX + "__device__ void f(half x) { n::__hmax_nan(x, x); }") + "}", None),
    (OLD.format("template <class T> __device__ T __hmax_nan(T a, T b) { return a; }"), None),
    (OLD.format("__device__ float2 __hmax_nan(float2 a, float2 b) { return a; }"), None),
    ("struct S {\n" + OLD.format(MAX) + "};", None),
    ("namespace n { __device__ double atomicAdd(double* p, double x) { return x; }\n"
     "__global__ void k(double* p) { atomicAdd(p, 1.0); } }", None),
]  # fmt: skip


@pytest.mark.parametrize(("code", "said"), SHIMS)
def test_each_way_to_collide(code, said):
    messages = [each["message"] for each in lint(HEADERS + code, *FLAGS).findings]
    assert [said in message for message in messages] == [True] * bool(said)


@needs(NVCC)
def test_nvcc_refuses_what_is_reported(tmp_path):
    release = nvcc_release()
    if not can_compile(Version.parse(release), Target(75)):
        pytest.skip("this nvcc does not compile sm_75")
    flags = ("--select", "shim-collision", "--archs", "7.5", "--min-cuda", release, "--max-cuda", release)
    for code, _ in SHIMS:
        (tmp_path / "a.cu").write_text(HEADERS + code)
        refused = subprocess.run([NVCC, "-arch=sm_75", "-ptx", "a.cu"], cwd=tmp_path, capture_output=True).returncode
        assert bool(lint(HEADERS + code, *flags).findings) == bool(refused), code


def test_the_host_pass_counts():
    code = "#if __CUDA_ARCH__ < 600\n__device__ double atomicAdd(double* p, double x) { return x; }\n#endif\n"
    [finding] = lint(code, *FLAGS).findings
    assert "nvcc's host pass" in finding["message"]
    assert finding["help"] == "define it only under `#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600`"
    [launched] = lint(code + "__global__ void k() {}\nvoid run() { k<<<1, 1>>>(); }", *FLAGS).findings
    assert (finding["severity"], launched["severity"]) == ("warning", "error")
    assert lint(code + 'extern "C" __global__ void k() {}', *FLAGS).findings == []


def test_an_operator_that_nothing_calls_is_a_warning():
    [finding] = lint(HEADERS + "namespace n {\n" + OLD.format(TIMES) + "}", *FLAGS).findings
    assert finding["severity"] == "warning"


@pytest.mark.parametrize("switch", ["#define __CUDA_NO_BFLOAT16_OPERATORS__\n", "#include <torch/extension.h>\n"])
def test_the_toolkits_operators_may_be_turned_off(switch):
    code = HEADERS + OLD.format(TIMES.replace("162 a", "162& a").replace("*", "*=").replace("nv_bfloat162 b", "const nv_bfloat162& b"))  # fmt: skip  # noqa: E501
    assert lint(code, *FLAGS).findings
    assert lint(switch + code, *FLAGS).findings == []


def test_a_type_of_the_runtime():
    code = "#if CUDART_VERSION < {}\nenum cudaGraphConditionalNodeType {{ none }};\n#endif\n"
    assert [each["toolkits"] for each in lint(code.format(12050), *FLAGS).findings] == [["12.3", "12.4"]]
    assert lint(code.format(12030), *FLAGS).findings == []


@pytest.mark.parametrize("type_", ["nv_bfloat16", "nv_bfloat162", "half", "half2", "float4", "double"])
def test_the_fixed_guard_leaves_neither_a_collision_nor_a_gap(tmp_path, type_):
    shim = f"__device__ {type_} atomicAdd({type_}* p, {type_} x) {{ return x; }}"
    call = f"__device__ void f({type_}* p) {{ atomicAdd(p, *p); }}"
    flags = ("--no-cache", "--select", "shim-collision,missing-arch-guard,missing-toolkit-guard")
    flags += ("--archs", "5.2;6.0;7.0;7.5;8.0;9.0", "--min-cuda", "11.8")
    write(tmp_path, {"a.cu": f"{HEADERS}#if __CUDA_ARCH__ < 1000  // old GPUs\n{shim}\n#endif\n{call}\n"})
    assert "shim-collision" in culint(tmp_path, "check", *flags).out
    culint(tmp_path, "check", "--fix", "--unsafe-fixes", *flags)
    assert re.search(r"#if .*defined\(__CUDA_ARCH__\).*  // old GPUs", (tmp_path / "a.cu").read_text())
    assert culint(tmp_path, "check", *flags).status == 0
