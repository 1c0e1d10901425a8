import re

import pytest

from support import culint, lint, write

RULES = ("--select", "missing-arch-guard,missing-toolkit-guard")
TURING = ("--archs", "7.5;8.0", "--min-cuda", "12.2")
PASCAL = ("--archs", "6.1;8.0", "--min-cuda", "12.2")
OLD_TURING = ("--archs", "7.5;8.0", "--min-cuda", "11.8")
MAXWELL = ("--archs", "5.0;8.0", "--min-cuda", "11.8")
SUM = "__reduce_add_sync(1, 2)"


def check(files, flags=()):
    return lint(files, *RULES, *flags).findings


def messages(files, flags=()):
    return [finding["message"] for finding in check(files, flags)]


@pytest.mark.parametrize(
    "body",
    [
        "half* p; atomicAdd(p, v);",
        "half a[4]; atomicAdd(&a[1], v);",
        "half a[4][4]; atomicAdd(a[1] + i * 2, v);",
        "const half *q, *p; atomicAdd(p, v);",
        "atomicAdd((__half*)raw + 1, v);",
        "atomicAdd(reinterpret_cast<half*>(raw), v);",
        "auto p = static_cast<__half *>(raw); atomicAdd(p, v);",
        "using T = half; T* p; atomicAdd(p, v);",
        "float* p; { half* p; atomicAdd(p, v); }",
        "half* p; { float* p; } atomicAdd(p, v);",
        "half* p; ::atomicAdd(p, v);",
        "unsigned short* p; atomicCAS(p, 1, 2);",
    ],
)
def test_an_overload_is_known_by_its_arguments(body):
    [finding] = check(f"__device__ void f(void* raw, int i) {{ {body} }}", PASCAL)
    assert (finding["rule"], finding["archs"]) == ("missing-arch-guard", ["sm_61"])


@pytest.mark.parametrize(
    "body",
    [
        "half v; float* p; atomicAdd(p, v);",
        "half v; atomicAdd(unknown, 1);",
        "half* p; { float* p; atomicAdd(p, 1); }",
        "half* p; { Other<int>* p; atomicAdd(p, 1); }",
        "half* p; atomicAdd((float*)p, 1);",
        "half* p; atomicAdd(s.p, 1);",
        "half* p; atomicAdd(convert(p), 1);",
        "half* p; mine::atomicAdd(p, 1);",
        "half* p; s.atomicAdd(p, 1);",
        "at::Half* p; half v; atomicAdd(p, 1);",
        "half* p; auto g = [](float* p) { atomicAdd(p, 1); };",
        "half2* p; half2 v; atomicAdd(p, v);",
        "\n#if __CUDA_ARCH__ < 700\nfloat* p;\n#else\nhalf* p;\n#endif\natomicAdd(p, 1);",
    ],
)
def test_an_unknown_or_available_overload_is_left_alone(body):
    assert check(f"__device__ void f() {{ {body} }}", PASCAL) == []


@pytest.mark.parametrize(
    ("code", "flags", "is_reported"),
    [
        ("half f(half a, half b) { return a + b; }", MAXWELL, True),
        ("half f(half a, half b) { return a + b; }", ("--archs", "5.0", "--min-cuda", "12.2"), False),
        ("float f(half a, half b) { return (float)a + (float)b; }", MAXWELL, False),
        ("void f(nv_bfloat16* a) { a[0] += a[1]; }", OLD_TURING, True),
        ("void f(nv_bfloat16* a) { a[0] = a[1] + a[2]; }", OLD_TURING, False),
        ("void f(nv_bfloat162* a) { a[0] = a[1] * a[2]; }", OLD_TURING, True),
        ("void f(nv_bfloat162* a, nv_bfloat162* b) { a += 1; if (a == b) return; }", OLD_TURING, False),
        ("half f(half a) { return __hadd(a, a); }", MAXWELL, False),  # It compiles, to the integer function.
    ],
)
def test_half_arithmetic(code, flags, is_reported):
    assert bool(check(f"__device__ {code}", flags)) == is_reported


@pytest.mark.parametrize(
    ("code", "is_reported"),
    [
        ("int f(const cudaDeviceProp* p) { return p->clockRate; }", True),
        ("int f(cudaDeviceProp all[]) { return all[0].clockRate; }", True),
        ("int f() { return at::cuda::getCurrentDeviceProperties()->clockRate; }", True),
        ("struct S { cudaDeviceProp prop; int f() { return prop.clockRate; } };", True),
        ("struct S { cudaDeviceProp prop; }; int f(S s) { return s.prop.clockRate; }", True),
        ("int f(Mine prop) { return prop.clockRate; }", False),
        ("int f(cudaDeviceProp prop, Mine s) { return s.clockRate + prop.major; }", False),
        ("void f(CUcontext* c, CUdevice d) { cuCtxCreate(c, 0, d); }", True),
        ("void f(void* p, int device, cudaStream_t s) { cudaMemPrefetchAsync(p, 8, device, s); }", True),
        ("void f(void* p, cudaMemLocation at) { cudaMemPrefetchAsync(p, 8, at, 0); }", False),
        ("void f(void* p) { cudaMemPrefetchAsync(p, 8, cudaCpuDeviceId); }", True),
        ("void f(void* p) { cudaMemAdvise(p, 8, advice, cudaCpuDeviceId); }", True),
        ("auto op = ::cub::Sum{};", True),
        ("using namespace cub;\nvoid f() { reduce(Max()); }", True),
        ("namespace c = cub;\nvoid f() { reduce(c::Max()); }\n", True),
        ("void f() { reduce(hipcub::Max(), mine::cub::Max(), Max()); }", False),
        ("namespace cub { struct Max {}; }\nvoid f() { reduce(cub::Max()); }", False),
        ("struct Max {};\nvoid f() { reduce(cub::Max()); }", True),
        ("struct F : thrust::unary_function<int, int> {};", True),
        ("#include <cub/iterator/counting_input_iterator.cuh>", True),
        ("texture<float, 2> image;", True),
        ("void f(int texture) { draw(texture); }", False),
        ('// cub::Max\nauto name = "cub::Max";', False),
        ("void f() { LOAD_SYMBOL(cudaBindTexture); }", False),
        ("#if CUDART_VERSION < 13000\nauto op = cub::Sum{};\n#endif", False),
        ("#if CUB_VERSION < 300000\nauto op = cub::Sum{};\n#endif", False),
    ],
)
def test_removed_names_need_no_settings(code, is_reported):
    assert [finding["rule"] for finding in check(code)] == ["missing-toolkit-guard"] * is_reported
    if is_reported and "texture" not in code:
        assert check(code, ("--max-cuda", "12.9")) == []


@pytest.mark.parametrize(
    ("code", "is_reported"),
    [
        (f"static __device__ int f() {{ if (false) return {SUM}; }}", True),
        (f"template <int N> __device__ int f() {{ return {SUM}; }}", False),
        (f"template <int N> __device__ int f() {{ return {SUM}; }} __device__ int g() {{ return f<1>(); }}", True),
        (f"template <int N> __global__ void k() {{ {SUM}; }} template __global__ void k<1>();", True),
        (
            f"template <int N> __global__ void k() {{ {SUM}; }}\n"
            "#define MAKE(n) template __global__ void k<n>();\nMAKE(1)",
            True,
        ),
        (
            f"template <int N> struct S {{ __device__ int f() {{ return {SUM}; }} }}; "
            f"__device__ void g() {{ S<1> s; }}",
            False,
        ),
        (
            f"template <int N> struct S {{ __device__ int f() {{ return {SUM}; }} }}; "
            f"__device__ void g() {{ S<1>().f(); }}",
            True,
        ),
        (
            f"template <int N> __device__ int f() {{ if constexpr (N > 1) return {SUM}; }} "
            f"__device__ int g() {{ return f<1>(); }}",
            False,
        ),
        (f"__device__ void f() {{ NV_IF_TARGET(NV_PROVIDES_SM_80, ({SUM};)) }}", False),
        (f"__device__ void f() {{ NV_IF_TARGET(NV_PROVIDES_SM_70, ({SUM};)) }}", True),
        (f"__device__ void f() {{ NV_IF_ELSE_TARGET(NV_PROVIDES_SM_80, (;), ({SUM};)) }}", True),
        (f"__device__ void f() {{ NV_DISPATCH_TARGET(NV_PROVIDES_SM_90, (;), NV_PROVIDES_SM_80, ({SUM};)) }}", False),
        (f"#define TOTAL {SUM}\n", False),
        (f"#define TOTAL {SUM}\n__device__ int f() {{ return TOTAL; }}", True),
        (
            f"#if __CUDA_ARCH__ >= 800\n#define TOTAL {SUM}\n#else\n#define TOTAL 0\n#endif\n"
            f"__device__ int f() {{ return TOTAL; }}",
            False,
        ),
        (f"#define IGNORE(x)\n__device__ void f() {{ IGNORE({SUM}); }}", False),
        (
            f"#if __CUDA_ARCH__ < 800\n#define __reduce_add_sync(m, x) slow(x)\n#endif\n"
            f"__device__ int f() {{ return {SUM}; }}",
            False,
        ),
        (
            f"#if __CUDA_ARCH__ < 800\n__device__ int __reduce_add_sync(int, int);\n#endif\n"
            f"__device__ int f() {{ return {SUM}; }}",
            False,
        ),
        (
            f"#if __CUDA_ARCH__ < 700\n__device__ int __reduce_add_sync(int, int);\n#endif\n"
            f"__device__ int f() {{ return {SUM}; }}",
            True,
        ),
        (
            f"#ifdef USE_ROCM\n#define __reduce_add_sync(m, x) slow(x)\n#endif\n__device__ int f() {{ return {SUM}; }}",
            True,
        ),
        (f"#include <hip/hip_runtime.h>\n__device__ int f() {{ return {SUM}; }}", False),
        ("__device__ void wait() { cudaGridDependencySynchronize(); }", False),
        ("__device__ void wait() { cudaGridDependencySynchronize(); } __global__ void k() { wait(); }", True),
        (
            "template <bool P> __global__ void k() { if (P) cudaGridDependencySynchronize(); }"
            "void f() { k<0><<<1, 1>>>(); }",
            False,
        ),
        ("__global__ void k(int* x) { *x = __ballot(*x); }", True),
        ("__device__ int unused(int x) { return __ballot(x); }", False),
        ("#define __ballot(x) __ballot_sync(~0u, x)\n__global__ void k(int* x) { *x = __ballot(*x); }", False),
        ("#if __CUDA_ARCH__ < 700\n__constant__ int seed = 1;\n#endif\n__device__ int f() { return seed; }", True),
        ("template <int N> __global__ void __cluster_dims__(2, 1, 1) k() {}", True),
        ("__global__ void __launch_bounds__(32, 1, 2) k() {}", True),
        ("__global__ void __launch_bounds__(max(1, 2), 1) k() {}", False),
        ("namespace g = cooperative_groups;\n__device__ void f() { g::this_cluster().sync(); }", True),
    ],
)
def test_it_notices_what_the_compiler_notices(code, is_reported):
    assert [finding["rule"] for finding in check(code, TURING)] == ["missing-arch-guard"] * is_reported


def test_an_unseen_feature_macro_leaves_a_use_undecided():
    result = lint(f"#ifdef HAS_REDUX\n__device__ int f() {{ return {SUM}; }}\n#endif\n", *RULES, *TURING)
    assert result.findings == []
    assert "1 of 1 uses of toolkit names" in result.err


def test_without_settings_only_a_guard_that_is_too_low_is_reported():
    def guarded(condition, use):
        return f"__device__ void f() {{\n#if {condition}\n{use};\n#endif\n}}"

    assert check(guarded("1", f"__nv_fp8_e8m0 scale = {SUM}")) == []
    assert check(guarded("__CUDA_ARCH__ >= 800", SUM)) == []
    assert check(guarded("__CUDA_ARCH__ >= 750", SUM))[0]["archs"] == ["sm_75"]
    assert check(guarded("CUDART_VERSION >= 12060", "__nv_fp8_e8m0 scale"))[0]["toolkits"] == ["12.6"]


def test_a_shim_counts_only_in_the_translation_units_that_see_it():
    use = "void f() { cudaHostRegister(0, 0, cudaHostRegisterReadOnly); }"
    files = {
        "compat.h": "#if CUDART_VERSION < 11010\nenum { cudaHostRegisterReadOnly = 0 };\n#endif\n",
        "with.cu": f'#include "compat.h"\n{use}',
        "without.cu": use,
    }
    assert [finding["path"] for finding in check(files, ("--min-cuda", "11.0"))] == ["without.cu"]


@pytest.mark.parametrize(
    "bundle",
    [{"third_party/cub/cub/version.cuh": ""}, {"CMakeLists.txt": "FetchContent_Declare(cccl GIT_TAG v2.8.0)"}],
)
def test_a_project_with_its_own_cccl_is_not_held_to_the_toolkits(bundle):
    files = {
        "a.cu": "#include <thrust/optional.h>\nauto op = cub::Max();\nint f(cudaDeviceProp p) { return p.clockRate; }"
    }
    assert [finding["line"] for finding in check(files)] == [1, 2, 3]
    assert [finding["line"] for finding in check(files | bundle)] == [3]


def test_a_header_is_judged_under_its_includers_guard():
    header = f"__device__ inline int total() {{ return {SUM}; }}"
    guarded = '#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800\n#include "a.cuh"\n#endif\n'
    assert check({"a.cuh": header, "a.cu": guarded}, TURING) == []
    assert check({"a.cuh": header, "a.cu": '#include "a.cuh"'}, TURING)[0]["path"] == "a.cuh"


@pytest.mark.parametrize(
    ("definition", "caller", "expected"),
    [
        (
            "__CUDA_ARCH__ >= 800",
            "__CUDA_ARCH__ >= 750",
            ["`ptx_sum` is defined only for sm_80 or later, but is compiled for sm_75"],
        ),
        ("__CUDA_ARCH__ >= 800", "__CUDA_ARCH__ >= 800", []),
        ("__CUDA_ARCH__ >= 750", "1", ["`ptx_sum` is not declared in nvcc's host pass, which compiles this use too"]),
        (
            "CUDART_VERSION >= 12040",
            "1",
            ["`ptx_sum` is defined only from CUDA 12.4, but is compiled with CUDA 12.2 to 12.3"],
        ),
        ("CUDART_VERSION < 12040", "1", []),  # a stand-in for something of the toolkit's
        ("HAS_SM80", "1", []),
    ],
)
def test_a_call_to_a_function_with_a_stricter_guard(definition, caller, expected):
    files = {
        "ptx.cuh": f"#if {definition}\n__device__ inline int ptx_sum(int x) {{ return x; }}\n#endif\n",
        "a.cu": f'#include "ptx.cuh"\n__device__ void f() {{\n#if {caller}\n  ptx_sum(1);\n#endif\n}}\n',
    }
    assert messages(files, TURING) == expected
    fallback = files["ptx.cuh"].replace("#endif", "#else\n__device__ inline int ptx_sum(int) { return 0; }\n#endif")
    assert messages(files | {"ptx.cuh": fallback}, TURING) == []


def test_a_guarded_overload_of_a_maths_function_is_not_the_only_one():
    code = "#if __CUDA_ARCH__ >= 800\n__device__ Pair rsqrt(Pair x) { return x; }\n#endif\n"
    assert check(code + "__device__ float f() { return rsqrt(2.f); }", TURING) == []


def test_uses_that_one_guard_would_cover_are_one_finding():
    [finding] = check("#include <cuda_fp4.h>\n__nv_fp4_e2m1 a;\n__nv_fp4x2_e2m1 b;\n", ("--min-cuda", "12.5"))
    assert finding["message"] == "`<cuda_fp4.h>` needs CUDA 12.8, but is compiled with CUDA 12.5 to 12.6"
    assert [place["line"] for place in (finding, *finding["related"])] == [1, 2, 3]


def test_a_limit_that_later_toolkits_lift_names_the_toolkits():
    assert messages("__device__ void f(nv_bfloat162 x) { __low2bfloat16(x); }", OLD_TURING) == [
        "`__low2bfloat16` needs sm_80 or later with CUDA 11.8 to 12.1, but is compiled for sm_75"
    ]


@pytest.mark.parametrize(
    "code",
    [
        "__nanosleep",
        "f(__hfma(",
        "void f() { atomicAdd((half*",
        "void f() { half a; a + ",
        "cub::",
        "void f() { .clockRate",
        "void f() { wmma::fragment<",
    ],
)
def test_unfinished_code_is_no_failure(code):
    assert lint(code, *RULES, *MAXWELL).json["skipped"] == []


def test_a_name_that_came_and_went_is_reported_for_both_ends():
    assert sorted(messages("PFN_cuTensorMapEncodeTiled encode;", ("--min-cuda", "11.8", "--max-cuda", "13.0"))) == [
        "`PFN_cuTensorMapEncodeTiled` needs CUDA 12.0, but is compiled with CUDA 11.8",
        "`PFN_cuTensorMapEncodeTiled` was removed after CUDA 12.9, but is compiled with CUDA 13.0",
    ]


@pytest.mark.parametrize(
    "code",
    [
        f"__device__ void f() {{\nGUARD\n{SUM};\n#endif\n}}",
        "__device__ void f(nv_bfloat162 x) {\nGUARD\n__low2bfloat16(x);\n#endif\n}",
        "__device__ void f(int x) {\nGUARD\n__shfl(x, 0);\n#endif\n}",
        "__device__ void f(float4* p) {\n#if __CUDA_ARCH__ >= 900\nGUARD\natomicAdd(p, *p);\n#endif\n#endif\n}",
        "GUARD\n#include <cuda/barrier>\n#endif",
        "GUARD\nCUtensorMap map;\n#endif",
        "GUARD\ncub::Max op;\n#endif",
        "#if __CUDA_ARCH__ == 900\n// Only (Hopper)\n__device__ void on_90() {}\n#endif\n"
        "__device__ void f() {\nGUARD\non_90();\n#endif\n}",
    ],
)
def test_the_advised_guard_settles_the_finding(tmp_path, code):
    flags = (*RULES, "--archs", "6.1;7.5;9.0", "--min-cuda", "11.8")
    write(tmp_path, {"a.cu": code.replace("GUARD", "#if 1")})
    [guard] = re.findall(r"help: .*`(#if .*?)`", culint(tmp_path, "check", "--no-cache", *flags).out)
    assert lint(code.replace("GUARD", guard), *flags).findings == []


@pytest.mark.parametrize(("condition", "count"), [("CUDART_VERSION < 12080", 0), ("__cplusplus < 201703L", 1)])
def test_a_toolkit_that_an_error_turns_away_is_not_supported(condition, count):
    files = {
        "floor.h": f"#if {condition}\n#error too old\n#endif\n",
        "fp4.cuh": "#include <cuda_fp4.h>\n",
        "a.cu": '#include "floor.h"\n#include "fp4.cuh"\n',
    }
    assert len(check(files, ("--min-cuda", "12.0"))) == count
