from pathlib import Path

import pytest

from culint.checks.launches.kernels import kernels_in
from culint.checks.resources.describing import resources_of
from culint.checks.resources.launches import refused_launches
from culint.checks.resources.usage import usages_of
from culint.interpret.analysis import semantics_of
from oracles import project_of
from support import lint
from tools.resource_trials.scoring import launch_verdicts

RULES = "shared-memory-limit,launch-bounds-limit,unsupported-launch-feature"
KERNELS = """
__global__ void big(float* x) { extern __shared__ float s[]; s[0] = x[0]; }
__global__ void small(float* x) { x[0] = 1; }
#define OPT_IN(kernel, bytes) cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes)
constexpr int KB = 1024;
"""
CLUSTER = """cudaLaunchAttribute a[1]; a[0].id = cudaLaunchAttributeClusterDimension; a[0].val.clusterDim = {2, 1, 1};
cudaLaunchConfig_t c = {}; c.gridDim = 4; c.blockDim = 32; c.attrs = a;"""
DEPENDENT = """cudaLaunchAttribute a; a.id = cudaLaunchAttributeProgrammaticStreamSerialization;
a.val.programmaticStreamSerializationAllowed = 1;"""


def failing(code, archs="8.0;8.6;9.0"):
    findings = lint(KERNELS + code, "--select", RULES, "--archs", archs, "--min-cuda", "12.8").findings
    return [" ".join(arch for arch in each["archs"] if arch in ("sm_80", "sm_86", "sm_90")) for each in findings]


def host(body):
    return f"void run(float* x, int n, const cudaDeviceProp& p) {{ {body} }}"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("OPT_IN(big, 120 * KB); big<<<1, 32, 120 * KB>>>(x);", ["sm_86"]),
        ('if (OPT_IN(big, 120 * KB) != cudaSuccess) { printf("no"); return; } big<<<1, 32, 120 * KB>>>(x);', ["sm_86"]),
        ("if (OPT_IN(big, 120 * KB) == cudaSuccess) big<<<1, 32, 120 * KB>>>(x); else small<<<1, 32>>>(x);", []),
        ("int b = 120 * KB; if (OPT_IN(big, b)) { b = 40 * KB; } big<<<1, 32, b>>>(x);", []),
        ("int b = p.major >= 8 ? 160 * KB : 64 * KB; OPT_IN(big, b); big<<<1, 32, b>>>(x);", ["sm_86"]),
        ("int b = p.minor == 0 ? 160 * KB : 64 * KB; OPT_IN(big, b); big<<<1, 32, b>>>(x);", []),
        ("if (120 * KB <= p.sharedMemPerBlockOptin) { OPT_IN(big, 120 * KB); big<<<1, 32, 120 * KB>>>(x); }", []),
        ("OPT_IN(big, n * KB); big<<<1, 32, n * KB>>>(x);", []),
        ("int b = n ? 200 * KB : KB; if (n && p.major < 9) return; OPT_IN(big, b); big<<<1, 32, b>>>(x);", []),
        ("big<<<1, 32, 64 * KB>>>(x);", ["sm_80 sm_86 sm_90"]),
        ("prepare(big); big<<<1, 32, 64 * KB>>>(x);", []),
        ("small<<<1, dim3(64, 32, n)>>>(x);", ["sm_80 sm_86 sm_90"]),
        ("int t = 2048; if (t > p.maxThreadsPerBlock) t = p.maxThreadsPerBlock; small<<<1, t>>>(x);", []),
        (f"{CLUSTER} c.numAttrs = 1; cudaLaunchKernelEx(&c, small, x);", ["sm_80 sm_86"]),
        (f"{CLUSTER} c.numAttrs = p.major >= 9; cudaLaunchKernelEx(&c, small, x);", []),
        (f"{DEPENDENT} cudaLaunchConfig_t c = {{1, 32, 0, 0, &a, 1}}; cudaLaunchKernelEx(&c, small, x);", []),
        (f"{CLUSTER} c.numAttrs = n > 0; cudaLaunchKernelEx(&c, small, x);", []),
    ],
)
def test_what_the_host_does_decides(body, expected):
    assert failing(host(body)) == expected


def test_an_opt_in_elsewhere_counts():
    assert failing("void setup() { OPT_IN(big, 64 * KB); }" + host("big<<<1, 32, 64 * KB>>>(x);")) == []


def test_a_caller_can_guard_fall_back_or_give_the_size():
    helper = "bool fast(float* x, int b) { if (OPT_IN(big, b)) return false; big<<<1, 32, b>>>(x); return true; }"
    plain = "static void go(float* x, int b) { OPT_IN(big, b); big<<<1, 32, b>>>(x); }"
    assert failing(helper + host("if (!fast(x, 120 * KB)) small<<<1, 32>>>(x);")) == []
    assert failing(plain + host("go(x, 120 * KB);")) == ["sm_86"]
    assert failing(plain + host("if (p.major == 9) go(x, 200 * KB);")) == []


def test_a_gpu_that_the_list_does_not_name_counts_only_behind_a_check():
    launch = "OPT_IN(big, 120 * KB); big<<<1, 32, 120 * KB>>>(x);"
    assert failing(host(launch), "8.0;9.0") == []
    assert failing(host(f"if (p.major < 8) return; {launch}"), "7.5;8.0") == ["sm_86"]


STATIC = """
template <int N> __device__ float stage(float* x) { __shared__ float s[N]; s[threadIdx.x] = *x; return s[1]; }
template <int N, bool Both> __global__ void k(float* x) {
  __shared__ float own[8 * KB], never_read[8 * KB], unused[8 * KB];
  own[threadIdx.x] = never_read[threadIdx.x] = 1;
  x[0] = own[2];
  if (Both) x[1] = stage<N>(x);
}
"""


@pytest.mark.parametrize(("arguments", "count"), [("4096, true", 0), ("4097, true", 1), ("8192, false", 0)])
def test_static_memory_adds_up_through_callees_and_only_what_is_kept(arguments, count):
    assert len(failing(STATIC + host(f"k<{arguments}><<<1, 32>>>(x);"))) == count


def test_answers_get_each_gpus_figures():
    project = project_of({"a.cu": KERNELS + STATIC + host("k<100, true><<<1, 2048>>>(x);")})
    kernel = next(each for each in kernels_in(project, -1) if each.name == "k")
    assert {(each.instance, each.static_shared, each.is_exact) for each in resources_of(project, kernel)} == {
        ("k<100, 1>", 33168, True)
    }
    assert [each.launch.route.kernel.definition for each in refused_launches(project, [kernel])] == [kernel]


HELPERS = """
template <int N> __device__ float sum(float x, float* s) {
  if constexpr (N == 32) return x;
  s[threadIdx.x] = x; __syncthreads(); return s[0];
}
template <int N> __device__ float outer(float x, float* s) { return sum<N>(x, s + 1); }
template <class F> __device__ void twice(F f) { f(0); f(1); }
template <class T> __device__ void copy(T* x, const T* s) { twice([&](int i) { x[i] = s[i]; }); }
__device__ float own(float x) { __shared__ float t[32]; t[threadIdx.x] = x; __syncthreads(); return t[1]; }
__global__ void warm_up() { extern __shared__ int unused[]; }
"""
FILL = "s[threadIdx.x] = *x; __syncthreads();"
# With the sizes that `ptxas -v` gives, or None where they depend on what its optimiser does.
BODIES = {
    "*x = sum<32>(*x, s);": None,
    "*x = sum<64>(*x, s);": 260,
    "*x = outer<32>(*x, s);": None,
    "*x = outer<64>(*x, s);": 260,
    "*x = s[threadIdx.x];": None,
    f"{FILL} *x = s[1] + s[2];": 260,
    f"{FILL} copy(x, s);": 260,
    f"{FILL} *x = s[1] + own(*x);": 388,
    f"__shared__ short h; {FILL} h = *x; __syncthreads(); *x = s[1] + h + own(*x);": None,  # 390 or 392
    f"{FILL} *x = s[3]; twice([&](int i) {{ x[i + 1] = s[i]; }});": 260,
}


@pytest.mark.parametrize("body", BODIES)
def test_an_array_counts_once_and_only_if_it_is_both_written_and_read(body):
    project = project_of({"a.cu": f"{HELPERS}__global__ void k(float* x) {{ __shared__ float s[65]; {body} }}"})
    semantics = semantics_of(project)
    [kernel] = semantics.lookup.declared("k")
    assert [each.size for each in usages_of(project).of([semantics.overloads.generic(kernel)]).shared] == [BODIES[body]]


def test_generated_launches_fare_as_they_did_on_a_gpu():
    answers = (Path(__file__).parent / "gpu_answers" / "seed0.txt").read_text().splitlines(keepends=True)[:80]
    assert {verdict for verdict, _ in launch_verdicts(0, "".join(answers))} == {"both run", "both refuse"}


TILE = "template <int N> __global__ void tile(float* x) { __shared__ float s[N]; s[threadIdx.x] = *x; *x = s[1]; }\n"
BOUNDED = "template <int N> __global__ void __launch_bounds__(N, 4) tile(float* x) { *x = 1; }\n"
LONG = "*x += 1; " * 30
FAR = f"""template <int N> void a(float* x) {{ {LONG} tile<N><<<1, 32>>>(x); }}
template <int N> void b(float* x) {{ {LONG} a<N>(x); }}
template <int N> void c(float* x) {{ {LONG} b<N>(x); }}
void run(float* x) {{ c<20000>(x); }}"""
HELPER = "static void go(float* x, int n) { small<<<1, n>>>(x); }\n"


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (TILE + FAR, "too many templates away"),
        (BOUNDED + FAR, "too many templates away"),
        (TILE + host("".join(f"tile<{13000 + n}><<<1, 32>>>(x);" for n in range(7))), "the limit of 6"),
        (HELPER + "".join(f"void run{n}(float* x) {{ go(x, {128 * n}); }}\n" for n in range(10)), "the limit of 8"),
    ],
    ids=["far size", "far bounds", "many instances", "many callers"],
)
def test_what_a_limit_leaves_out_is_undecided(code, reason):
    result = lint(KERNELS + code, "--select", RULES, "--archs", "8.0", "--show-undecided")
    assert reason in result.out + result.err


@pytest.mark.parametrize(("folder", "is_judged"), [("cub-1.8.0/cub", False), ("cub/cub", False), ("cubes/cub", True)])
def test_the_kernels_of_a_copy_of_cub_are_left_to_it(folder, is_judged):
    kernel = "__global__ void __launch_bounds__(1024, 8) k(int* x) { *x = 1; }"
    files = {f"{folder}/k.cuh": kernel, "a.cu": f'#include "{folder}/k.cuh"'}
    assert bool(lint(files, "--archs", "8.0", "--select", RULES).findings) == is_judged


@pytest.mark.parametrize(
    ("preparing", "count"),
    [
        ("cudaKernel_t h; cudaGetKernel(&h, f); cudaKernelSetAttributeForDevice(h, SIZE, 50000, 0);", 0),
        ("cudaFunction_t h; cudaGetFuncBySymbol(&h, f); cuFuncSetAttribute(h, SIZE, 50000);", 0),
        ("", 1),
    ],
)
def test_a_kernel_may_opt_in_through_a_handle(preparing, count):
    source = f"__global__ void k() {{}}\nvoid prepare(const void* f) {{ {preparing} }}\n"
    source += "void run() { prepare((const void*)k); k<<<1, 1, 50000>>>(); }"
    assert len(lint(source, "--archs", "8.0", "--select", RULES).findings) == count
