"""Halves, bfloat16 and WMMA fragments, however code comes by them. An nvcc before 12.2 judges the same code."""

import subprocess

import pytest

from oracles import NVCC, needs, nvcc_release
from support import lint

HEADERS = "#include <cuda_bf16.h>\n#include <mma.h>\n#include <type_traits>\n"
OLD_TURING = ("--archs", "7.5", "--min-cuda", "12.0", "--max-cuda", "12.0")
RULES = ("--select", "missing-arch-guard,missing-toolkit-guard,reachable-error")
ADD = "template <class T> __device__ void add(T* x) { x[0] += x[1]; }\n"
FRAGMENT = "using namespace nvcuda;\ntemplate <class T> __global__ void k() { wmma::fragment<wmma::matrix_a, 16, 16, 16, T, wmma::row_major> a; }\n"  # noqa: E501

# Each fails on sm_75 with CUDA 12.0 if TYPE is bfloat16, and compiles if it is half.
ROUTES = [
    "using H = TYPE;\n__global__ void k(H* x) { x[0] += x[1]; }",
    "typedef TYPE A; namespace n { using B = A; }\n__global__ void k(n::B* x) { x[0] *= x[1]; }",
    "#define ELEMENT TYPE\n__global__ void k(ELEMENT* x) { x[0] -= x[1]; }",
    "struct Inner { TYPE* x; }; struct P { Inner in; };\n__global__ void k(P p) { p.in.x[0] += p.in.x[1]; }",
    "struct Base { TYPE sum; }; struct S : Base { __device__ void twice() { sum += sum; } };",
    "__device__ TYPE* data();\n__device__ void f() { auto x = data(); x[0] += x[1]; }",
    ADD + "__global__ void k(TYPE* x) { add(x); }",
    ADD + "template <class T> __global__ void k(T* x) { add(x); }\nvoid run() { k<TYPE><<<1, 1>>>(nullptr); }",
    ADD + "#define MAKE(T, name) __global__ void name##_kernel(T* x) { add(x); }\nMAKE(TYPE, narrow)",
    "template <class T> __global__ void k(T* x) { atomicAdd(x, x[1]); }\n"
    "void run() {\n#define RUN(T) k<T><<<1, 1>>>(nullptr)\nRUN(TYPE);\n}",
    "template <class> struct Of; template <> struct Of<short> { using type = TYPE; };\n"
    "template <class T> __global__ void k(T* x) { x[0] /= x[1]; }\n"
    "template <class T> void run() { k<typename Of<T>::type><<<1, 1>>>(nullptr); }\ntemplate void run<short>();",
    ADD + "template __device__ void add(TYPE*);",
    "template <class T> struct V { T a[2]; __device__ T& operator[](int i) { return a[i]; } };\n"
    "__global__ void k(V<TYPE> v) { v[0] += v[1]; }",
    "template <int> struct Of; template <> struct Of<2> { using type = TYPE; };\n"
    "template <int N> __global__ void k(typename Of<N>::type* x) { x[0] += x[1]; }\nvoid run() { k<2><<<1, 1>>>(0); }",
    "struct Sum { template <class T> __device__ T operator()(T a, T b) { return __hmax(a, b); } };\n"
    "template <class F, class T> __global__ void k(F f, T* x) { x[0] = f(x[0], x[1]); }\n"
    "void run(TYPE* x) { k<<<1, 1>>>(Sum{}, x); }",
    "__global__ void k(TYPE* x, int i) { x[0] = i; }",
    "__global__ void k(TYPE* x) { TYPE zero = 0; *x = zero; }",
    "__global__ void k(TYPE* x, int i) { *x = static_cast<TYPE>(i); }",
    "__device__ TYPE one() { return 1; }",
    "__device__ void take(TYPE);\n__device__ void f() { take(1); }",
    "struct S { TYPE x; __device__ S() : x(0) {} };",
    "template <class T> __device__ T load(const T* x) { return __ldg(x); }\n"
    "__global__ void k(TYPE* x) { *x = load(x); }",
    "template <class T> __global__ void k(T* x) { atomicAdd(x, x[1]); }\ntemplate __global__ void k<TYPE>(TYPE*);",
    "template <class T> struct S { static __device__ T f(T x) { return hexp(x); } };\ntemplate struct S<TYPE>;",
    FRAGMENT + "void run() { k<TYPE><<<1, 1>>>(); }",
    "struct Narrow { static constexpr bool is_fast = true; }; struct Wide { static constexpr bool is_fast = false; };\n"
    "template <class Tag, class T> __device__ T f(T x) { if constexpr (Tag::is_fast) return hexp(x); else return x; }\n"
    "__global__ void k(TYPE* x, nv_bfloat16* y) { *x = f<Narrow>(*x); *y = f<Wide>(*y); }",
]
HARMLESS = [
    "__global__ void k(nv_bfloat16* x) { x[0] = x[1] + x[2]; x[1] = 1.f; }",  # through `float`
    ADD + "__global__ void k(float* x, nv_bfloat16* y) { add(x); }",
    "template <class T> __device__ void f(T* x) { if constexpr (!std::is_same_v<T, nv_bfloat16>) x[0] += x[1]; }\n"
    "__global__ void k(nv_bfloat16* x) { f(x); }",
    ADD + "template <> __device__ void add(nv_bfloat16*) {}\n__global__ void k(nv_bfloat16* x) { add(x); }",
    ADD + "__global__ void k(nv_bfloat16* x) {\n#if __CUDA_ARCH__ >= 800\nadd(x);\n#endif\n}",
    "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800\n"
    "__device__ void operator+=(nv_bfloat16&, nv_bfloat16) {}\n#endif\n"
    "__global__ void k(nv_bfloat16* x) { x[0] += x[1]; }",
    "namespace wmma = nvcuda::wmma;\nusing Unused = wmma::fragment<wmma::matrix_a, 16, 16, 16, nv_bfloat16, wmma::row_major>;",  # noqa: E501
    FRAGMENT + 'const char* name = "k<nv_bfloat16>";',  # for a run-time compiler
]  # fmt: skip
FAILING = [route.replace("TYPE", "__nv_bfloat16") for route in ROUTES]
COMPILING = [route.replace("TYPE", "half") for route in ROUTES] + HARMLESS


def findings(files, flags=OLD_TURING):
    return lint(files, *RULES, *flags).findings


@pytest.mark.parametrize("code", FAILING)
def test_what_an_old_target_lacks_is_found_by_every_route(code):
    assert [(each["severity"], each["archs"]) for each in findings(HEADERS + code)] == [("error", ["sm_75"])]


@pytest.mark.parametrize("code", COMPILING)
def test_what_compiles_is_left_alone(code):
    assert findings(HEADERS + code) == []


@needs(NVCC)
def test_nvcc_agrees(tmp_path):
    if tuple(map(int, nvcc_release().split("."))) >= (12, 2):
        pytest.skip("CULINT_NVCC must name an nvcc from before CUDA 12.2")

    def compiles(code):
        (tmp_path / "a.cu").write_text(HEADERS + code)
        command = [NVCC, "-std=c++17", "-arch=sm_75", "-ptx", "a.cu"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0

    assert [code for code in FAILING if compiles(code)] == []
    assert [code for code in COMPILING if not compiles(code)] == []


def test_a_type_that_is_handed_to_another_files_template_is_reported_where_it_is_chosen():
    [finding] = findings({"add.cuh": ADD, "a.cu": '#include "add.cuh"\n__global__ void k(nv_bfloat16* x) { add(x); }'})
    assert finding["message"].startswith("`+=` on `__nv_bfloat16` needs sm_80")
    assert [(each["path"], each["line"]) for each in (finding, *finding["related"])] == [("a.cu", 2), ("add.cuh", 1)]


def test_a_forward_declaration_is_still_the_toolkits_type():
    assert findings("struct __nv_bfloat16;\n" + HEADERS + FAILING[0])


def test_a_wrong_guard_is_a_warning_until_something_instantiates_it():
    template = "template <int N> __device__ void f() {\n#if __CUDA_ARCH__ >= 750\n__reduce_add_sync(1, N);\n#endif\n}\n"
    assert [each["severity"] for each in findings(template)] == ["warning"]
    assert [each["severity"] for each in findings(template + "__global__ void k() { f<1>(); }")] == ["error"]


@pytest.mark.parametrize(("rows", "count"), [(16, 1), (8, 0)])
def test_a_static_assert_that_the_target_decides(rows, count):
    code = f"""template <int Rows> __device__ void f() {{
#if __CUDA_ARCH__ < 800
  static_assert(Rows <= 8, "too many");
#endif
}}
__global__ void k() {{ f<{rows}>(); }}"""
    found = findings(code, ("--archs", "7.5;8.0"))
    assert [(each["rule"], each["line"], each["archs"]) for each in found] == [
        ("reachable-error", 3, ["sm_75"])
    ] * count
