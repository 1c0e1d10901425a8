"""Launches that are right, and that culint must see to be so."""

import pytest

from fixture_cases import prepared
from hostile import each
from support import REPOSITORY, lint

FLAGS = ("--archs", "7.5;8.0;9.0", "--min-cuda", "12.0", "--select", "launch-mismatch,silent-empty-kernel")

DECIDED = {
    "a template hands its instance to a helper": """
template <bool Fast> __global__ void scale(float* x) {
#if __CUDA_ARCH__ < 800
  if constexpr (Fast) return;
#endif
  x[0] *= 2;
}
template <class Kernel> void start(Kernel kernel, float* x) { kernel<<<1, 1>>>(x); }
template <bool Fast> void pick(float* x) { start(scale<Fast>, x); }
void run(float* x, cudaDeviceProp gpu) { if (gpu.major >= 8) pick<true>(x); else pick<false>(x); }
""",
    "a class is asked about the target": """
struct Ampere { static constexpr bool fits(int arch) { return arch >= 800; } };
template <class Plan> __global__ void scale(float* x) {
#if __CUDA_ARCH__
  if constexpr (Plan::fits(__CUDA_ARCH__)) x[0] *= 2;
#endif
}
void run(float* x, cudaDeviceProp gpu) { if (gpu.major >= 8) scale<Ampere><<<1, 1>>>(x); }
""",
    "a class's flag picks the kernel that its method starts": """
template <class T> struct Fast { __device__ void operator()(T* x) {
#if __CUDA_ARCH__ >= 800
  x[0] *= 2;
#endif
} };
template <class T> struct Plain { __device__ void operator()(T* x) { x[0] *= 2; } };
template <class Body> __global__ void shell(float* x) { Body()(x); }
template <class Body> struct Starter { void run(float* x) { shell<Body><<<1, 1>>>(x); } };
template <bool IsFast> struct Operation {
  std::conditional_t<IsFast, Starter<Fast<float>>, Starter<Plain<float>>> inner;
  void run(float* x) { inner.run(x); }
};
template <bool IsFast> void pick(float* x) { Operation<IsFast> operation; operation.run(x); }
void run(float* x, cudaDeviceProp gpu) { if (gpu.major >= 8) pick<true>(x); else pick<false>(x); }
""",
    "a getter whose result has `void` among its arguments": """
__global__ void scale(float* x) {
#if __CUDA_ARCH__ >= 800
  x[0] *= 2;
#endif
}
static void start(float* x) { scale<<<1, 1>>>(x); }
static std::function<void(float*)> starter() { return start; }
void run(float* x, cudaDeviceProp gpu) { if (gpu.major >= 8) starter()(x); }
""",
    "each arm of an #if works a limit out from a template's argument": """
constexpr __device__ int wide(int size) { return 64 / size; }
constexpr __device__ int narrow(int size) { return 32 / size; }
constexpr __device__ int widest(int size) {
#if __CUDA_ARCH__ >= 800
  return wide(size);
#else
  return narrow(size);
#endif
}
int widest(Elsewhere gpu) { return gpu.width; }
template <int Size, int W> __global__ void tile(float* x) { if (W > widest(Size)) { __trap(); return; } *x = W; }
void run(float* x, cudaDeviceProp gpu) { if (gpu.major >= 8) tile<2, 32><<<1, 1>>>(x); }
""",
    "a check that is made once": """
__global__ void scale(float* x) {
#if __CUDA_ARCH__ >= 800
  x[0] *= 2;
#endif
}
void run(float* x, cudaDeviceProp gpu) {
  static bool done;
  if (!done) { if (!(gpu.major >= 8)) throw 1; done = true; }
  scale<<<1, 1>>>(x);
}
""",
    "a pack is handed on with more after it": """
template <class T> __global__ void scale(T* x) {
#if __CUDA_ARCH__ >= 800
  x[0] *= 2;
#endif
}
template <class First, class... Rest> void pick(float* x, cudaDeviceProp gpu) {
  if (gpu.major >= 8) { if constexpr (std::is_same_v<First, float>) scale<First><<<1, 1>>>(x); }
}
template <class... Types> void widen(float* x, cudaDeviceProp gpu) { pick<Types..., int>(x, gpu); }
void run(float* x, cudaDeviceProp gpu) { widen<float>(x, gpu); }
""",
    "a size that is not known is no class": """
template <int Width> __global__ void scale(float* x) {
#if __CUDA_ARCH__ >= 800
  x[Width] *= 2;
#endif
}
void run(float* x, cudaDeviceProp gpu) {
  if (gpu.major >= 8) { constexpr int width = sizeof(scale<1>) + elsewhere::width<3>(); scale<width><<<1, 1>>>(x); }
}
""",
    "a switch that is off would leave the body out": """
__global__ void scale(float* x) {
#if __CUDA_ARCH__ >= 800 && !defined(MY_CUDA_NO_SCALING)
  x[0] *= 2;
#else
  __trap();
#endif
}
void run(float* x, cudaDeviceProp gpu) { if (gpu.major >= 8) scale<<<1, 1>>>(x); }
""",
}


@pytest.mark.parametrize("name", DECIDED)
def test_nothing_is_reported_or_left_open(name):
    result = lint(DECIDED[name], *FLAGS)
    assert (result.findings, result.json["undecided"]) == ([], [])
    assert len(lint(DECIDED[name].replace("major >= 8", "major >= 7"), *FLAGS).findings) == 1


@pytest.mark.parametrize(("otherwise", "findings"), [("y = y * 2;", 0), ("y = 0; return;", 1), ("y = 0; __trap();", 1)])
def test_a_short_chain_in_a_long_kernel(otherwise, findings):
    source = f"""
__global__ void scale(float* x, float y) {{
#if __CUDA_ARCH__ >= 800
  y = __fmul_rn(y, 2);
#else
  {otherwise}
#endif
  {"y += 1; " * 200}
  x[0] = y;
}}
void run(float* x, cudaDeviceProp gpu) {{ if (gpu.major >= 7) scale<<<1, 1>>>(x, 1); }}
"""
    assert len(lint(source, *FLAGS).findings) == findings


MMA = 'asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0}, {%1};" : "+f"(c) : "f"(a));'
OMISSIONS = {
    f"#if __CUDA_ARCH__ >= 800\n{MMA}\n#endif": "its matrix multiplication",
    f'#if __CUDA_ARCH__ < 800\n#pragma message("old")\n#else\n{MMA}\n#endif\nc += 1;': "its matrix multiplication",
    "#if CUDART_VERSION\n#if __CUDA_ARCH__ >= 800\nreturn atomicAdd(&c, a);\n#endif\n#endif": "its atomic update",
    f"#if __CUDA_ARCH__ >= 800\n{MMA}\n#else\nc += a * a;\n#endif": None,
    f"#if __CUDA_ARCH__ >= 800\n{MMA}\nreturn c;\n#endif\nc += a * a;": None,
    f"#if __CUDA_ARCH__ >= 800\n{MMA}\n#endif\n#if __CUDA_ARCH__ < 800\nc += a * a;\n#endif": None,
    "#if __CUDA_ARCH__ >= 800\nc = a * a;\n#endif": "a result that a helper should compute",
    "#if __CUDA_ARCH__ >= 800\nc = rounded(c, a);\n#endif": None,
    "c += a;\n#if __CUDA_ARCH__ >= 800\natomicAdd(&calls, 1);\n#endif": None,
}


@pytest.mark.parametrize("body", OMISSIONS)
def test_a_step_that_is_left_out(body):
    source = f"""
__device__ int calls;
__device__ float step(float& c, float a) {{
{body}
  return a;
}}
__global__ void product(float* x) {{ float c = 0; step(c, x[0]); x[1] = c; }}
void run(float* x, cudaDeviceProp gpu) {{ if (gpu.major >= 7) product<<<1, 32>>>(x); }}
"""
    expected = [f"on sm_75 this launch runs `product` without {OMISSIONS[body]}"] * bool(OMISSIONS[body])
    assert [each["message"] for each in lint(source, *FLAGS).findings] == expected


def test_launches_of_earlier_arguments_are_not_claimed_for_later_ones():
    """The launcher runs out of budget on the tiles for 8.0, before it gets to the one for older GPUs."""
    source = f"""
template <int Tile> __global__ void scale(float* x) {{
#if __CUDA_ARCH__ < 800
  if constexpr (Tile > 0) return;
#endif
  x[0] *= Tile;
}}
template <int Tile> void start(float* x, int n) {{
  {"n += 1; " * 200}
  scale<Tile><<<n, 1>>>(x);
}}
void run(float* x, int n, cudaDeviceProp gpu) {{
  if (gpu.major >= 8) {{ {" ".join(f"start<{tile}>(x, n);" for tile in range(1, 20))} }} else start<0>(x, n);
}}
"""
    assert lint(source, *FLAGS).findings == []


@pytest.mark.parametrize(("test", "findings"), [("gpu.major >= 7", 1), ("gpu.major < 9", 0)])
def test_only_a_lowest_gpu_stands_below_callers_that_are_not_known(test, findings):
    source = f"""
__global__ void scale(float* x) {{
#if __CUDA_ARCH__ >= 800
  x[0] *= 2;
#endif
}}
void third(float* x, cudaDeviceProp gpu) {{ if ({test}) scale<<<1, 1>>>(x); }}
void second(float* x, cudaDeviceProp gpu) {{ third(x, gpu); }}
void first(float* x, cudaDeviceProp gpu) {{ second(x, gpu); }}
void offer(Table& table) {{ table.entry = first; }}
"""
    assert len(lint(source, *FLAGS).findings) == findings


NEEDS_AMPERE = """
template <class... T> __global__ void scale(float* x) {
#if __CUDA_ARCH__ >= 800
  x[0] *= 2;
#endif
}
"""
LONG = "if (x[1] < 0) return; " * 40


@pytest.mark.parametrize("step", ["", "if (Size > 1000) return;"])
def test_the_last_of_many_callers_of_a_launcher_is_judged(step):
    callers = "".join(
        f"void run{size}(float* x, cudaDeviceProp gpu) {{ if (gpu.major >= {8 - size // 39}) start<{size}>(x); }}\n"
        for size in range(40)
    )
    launcher = f"template <int Size> void start(float* x) {{ {LONG} {step} scale<Tile<Size>><<<1, 1>>>(x); }}\n"
    (finding,) = lint(NEEDS_AMPERE + launcher + callers, *FLAGS).findings
    assert finding["archs"] == ["sm_75"]


@pytest.mark.parametrize(
    "launcher",
    [
        "if (Fast) scale<<<1, 1>>>(x);",
        "bool go = Fast; if (!go) return; scale<<<1, 1>>>(x);",
        "if constexpr (Fast) scale<<<1, 1>>>(x);",
        "switch (int(Fast)) { case 1: scale<<<1, 1>>>(x); }",
        "perhaps(x, Fast);",
        "[&](bool go) { if (go) scale<<<1, 1>>>(x); }(Fast);",
    ],
)
def test_a_launcher_that_turns_on_its_arguments_is_run_with_them(launcher):
    source = f"""{NEEDS_AMPERE}
{"void perhaps(float* x, bool go) { if (go) scale<<<1, 1>>>(x); }" * ("perhaps" in launcher)}
template <bool Fast> void start(float* x) {{ {launcher} }}
void run(float* x, cudaDeviceProp gpu) {{ if (gpu.major >= 8) start<true>(x); else start<false>(x); }}
"""
    assert lint(source, *FLAGS).findings == []
    assert len(lint(source.replace("major >= 8", "major >= 7"), *FLAGS).findings) == 1


@pytest.mark.parametrize(("above", "findings"), [("", 1), ("if (gpu.major < 8) return;", 0)])
def test_a_caller_past_the_limit_may_hold_the_check(above, findings):
    callers = "".join(f"void step{n + 1}(float* x) {{ {LONG} step{n}(x); }}\n" for n in range(8))
    source = f"""{NEEDS_AMPERE}
void step0(float* x) {{ cudaDeviceProp gpu; cudaGetDeviceProperties(&gpu, 0); if (gpu.major >= 7) scale<<<1, 1>>>(x); }}
{callers}
void run(float* x, cudaDeviceProp gpu) {{ {above} step8(x); }}
"""
    result = lint(source, *FLAGS)
    assert len(result.findings) == findings
    assert ["limit on callers" in each["reason"] for each in result.json["undecided"]] == [True] * (1 - findings)


def test_a_check_that_is_no_longer_run_leaves_the_launch_unknown():
    others = "".join(
        f"void other{n}(cudaDeviceProp gpu, float* x) {{ need(gpu.major * 10, {n}, x); scale<<<1, 1>>>(x); }}\n"
        for n in range(80, 120)
    )
    source = f"""{NEEDS_AMPERE}
void need(int major, int lowest, float* x) {{ {"x[1] += 1; " * 40} if (major < lowest) throw 1; }}
{others}
"""
    assert lint(source, *FLAGS).findings == []


def test_a_type_from_an_unseen_dispatch_macro_may_be_the_one_that_is_left_out():
    source = """
template <class T> __global__ void scale(T* x) {
#if __CUDA_ARCH__ < 800
  if constexpr (std::is_same_v<T, __nv_bfloat16>) return;
#endif
  x[0] = 2;
}
void run(void* x, int kind) { FOR_EACH_KIND(kind, [&] { scale<element><<<1, 1>>>(x); }); }
"""
    result = lint(source, *FLAGS)
    assert (result.findings, len(result.json["undecided"])) == ([], 1)


@pytest.mark.parametrize(("switch", "findings"), [("1", 1), ("defined(WITH_SCALING)", 0)])
def test_a_switch_may_stand_for_the_toolkit(switch, findings):
    source = f"""
__global__ void scale(float* x) {{
#if __CUDA_ARCH__ >= 800 && __CUDACC_VER_MAJOR__ >= 13
  x[0] *= 2;
#endif
}}
void run(float* x, cudaDeviceProp gpu) {{
#if {switch}
  if (gpu.major >= 8) scale<<<1, 1>>>(x);
#endif
}}
"""
    assert len(lint(source, *FLAGS).findings) == findings


def test_a_type_is_deduced_through_an_accessor_and_a_hidden_class():
    source = """
template <class T> __global__ void scale(T* x) {
#if __CUDA_ARCH__ < 800
  if constexpr (std::is_same_v<T, __nv_bfloat16>) return;
#endif
  x[0] = 2;
}
struct Buffer { template <class T> T* data(); template <class T> const T* data() const; };
class Model { struct Hidden; };
struct Model::Hidden {
  void run(Buffer& x, cudaDeviceProp gpu) { if (gpu.major >= 8) step(x); }
  void step(Buffer& x);
};
void Model::Hidden::step(Buffer& x) { scale<<<1, 1>>>(x.data<__nv_bfloat16>()); }
"""
    result = lint(source, *FLAGS)
    assert (result.findings, result.json["undecided"]) == ([], [])
    assert len(lint(source.replace("major >= 8", "major >= 7"), *FLAGS).findings) == 1


def test_a_helper_named_alone_gets_the_finding_that_its_threshold_causes():
    files, flags = prepared(REPOSITORY / "fixtures/launch-mismatch/bad_threshold_in_a_helper")
    assert [each["rule"] for each in lint(files, *flags, "gpu.cu").findings] == ["launch-mismatch"]


def generated(count, lowest):
    kernels = each(count, "__global__ void k@(float* x) {\n#if __CUDA_ARCH__ >= 800\n*x = @;\n#endif\n}\n")
    return f"""{kernels}
template <class Take> void for_ampere(Take take) {{ {each(count, "take(k@);")} }}
void run(float* x, cudaDeviceProp gpu) {{
  auto start = [&](auto kernel) {{ kernel<<<1, 1>>>(x); }};
  if (gpu.major >= {lowest}) for_ampere(start);
}}"""


@pytest.mark.parametrize("count", [3, 40])
def test_generated_kernels_behind_one_check_are_all_decided(count):
    right, wrong = (lint(generated(count, lowest), *FLAGS) for lowest in (8, 7))
    assert not right.findings and right.json["coverage"]["decided_kernels"] == count
    assert {found["rule"] for found in wrong.findings} == {"launch-mismatch"}


@pytest.mark.parametrize(("lowest", "decided"), [(8, 1), (7, 0)])
def test_a_kernel_that_is_named_only_behind_a_check_is_decided_wherever_it_goes(lowest, decided):
    source = f"""__global__ void k(float* x) {{\n#if __CUDA_ARCH__ >= 800\n*x = 1;\n#endif\n}}
struct Plan {{ void* entry; }};
void choose(Plan* plans, int at, cudaDeviceProp gpu) {{ if (gpu.major >= {lowest}) plans[at].entry = (void*)k; }}"""
    assert lint(source, *FLAGS).json["coverage"]["decided_kernels"] == decided


@pytest.mark.parametrize(("guard", "failing"), [(900, []), (1000, [["sm_90"]])])
def test_the_attribute_for_tensor_maps_keeps_older_gpus_out(guard, failing):
    source = f"""{NEEDS_AMPERE.replace("800", str(guard))}
void run(float* x, CUdevice gpu) {{
  int has;
  cuDeviceGetAttribute(&has, CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED, gpu);
  if (has) scale<<<1, 1>>>(x);
}}"""
    result = lint(source, *FLAGS)
    assert ([each["archs"] for each in result.findings], result.json["undecided"]) == (failing, [])


@pytest.mark.parametrize(
    "test",
    [
        "TEST_F(Ampere, Scales) { scale<<<1, 1>>>(nullptr); }",
        "struct Wide : Ampere {}; TEST_P(Wide, Scales) { scale<<<1, 1>>>(nullptr); }",
        "struct Scales : Ampere { void TestBody() { scale<<<1, 1>>>(nullptr); } };",
    ],
)
def test_the_fixture_of_a_test_may_skip_it(test):
    fixture = """struct Ampere : testing::Test {
  void SetUp() override { cudaDeviceProp gpu; cudaGetDeviceProperties(&gpu, 0); if (gpu.major < 8) GTEST_SKIP(); }
};
"""
    assert lint(NEEDS_AMPERE + fixture + test, *FLAGS).findings == []
    (finding,) = lint(NEEDS_AMPERE + fixture.replace("< 8", "< 7") + test, *FLAGS).findings
    assert finding["rule"] == "launch-mismatch"


def test_a_launch_that_the_grammar_misreads_is_undecided():
    nested = ", ".join(["a::List<a::List<int, int>>"] * 6)
    source = f"""
namespace a {{ template <class... T> struct List {{}}; }}
template <int N, class T> __global__ void fill(int* x) {{
#if __CUDA_ARCH__ >= 800
  *x = N;
#endif
}}
void run(int* x) {{ fill<(1 + 1), a::List<{nested}> > <<<1, 1>>>(x); }}
"""
    result = lint(source, "--archs", "7.5;8.0")
    assert [each["reason"] for each in result.json["undecided"]] == ["this code could not be parsed (example.cu:8)"]
