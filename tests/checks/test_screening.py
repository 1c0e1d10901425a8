"""The estimate from text must let through all that a run would refuse, and little else."""

import pytest

from culint.checks.launches.kernels import kernels_in
from culint.checks.resources.screening.candidates import candidates_of
from oracles import project_of
from support import lint

KERNEL = "__global__ void k(float* x) { extern __shared__ float s[]; s[0] = x[0]; }\n"
# In each, a block of 32 * WARPS threads is launched.
BLOCKS = {
    "macro": "#define THREADS (32 * WARPS)\nvoid run(float* x) { k<<<1, THREADS>>>(x); }",
    "function-like macro": "#define TIMES(a, b) ((a) * (b))\nvoid run(float* x) { k<<<1, TIMES(32, WARPS)>>>(x); }",
    "launch in a macro": "#define GO(f, n) f<<<1, n>>>(x)\nvoid run(float* x) { GO(k, 32 * WARPS); }",
    "lower-case constant": "namespace a { constexpr int w = WARPS; }\nvoid run(float* x) { k<<<1, a::w << 5>>>(x); }",
    "enumerator": "enum { lanes = 32, warps = WARPS };\nvoid run(float* x) { k<<<1, lanes * warps>>>(x); }",
    "sides": "void run(float* x, int n) { dim3 b(32, WARPS, n); k<<<1, b>>>(x); }",
    "sides set later": "void run(float* x) { dim3 b; b.x = 32; b.y = WARPS; k<<<1, b>>>(x); }",
    "braces": "void run(float* x) { dim3 b = {32, WARPS}; k<<<1, b>>>(x); }",
    "compound": "void run(float* x) { int t = 32; t *= WARPS; k<<<1, t>>>(x); }",
    "choice": "void run(float* x, int n) { k<<<1, n > 9 ? 32 * WARPS : 32>>>(x); }",
    "table": "constexpr int sizes[] = {1, 1, 1, 32 * WARPS};\nvoid run(float* x) { k<<<1, sizes[3]>>>(x); }",
    "function": "constexpr int of(int w) { return 32 * w; }\nvoid run(float* x) { k<<<1, of(WARPS)>>>(x); }",
    "lambda": "void run(float* x) { auto go = [&](int t) { k<<<1, t>>>(x); }; go(32 * WARPS); }",
    "parameter": "static void go(float* x, int t) { k<<<1, t>>>(x); }\nvoid run(float* x) { go(x, 32 * WARPS); }",
    "template": "template <int W> void go(float* x) { k<<<1, 32 * W>>>(x); }\nvoid run(float* x) { go<WARPS>(x); }",
    "default": "template <int W = WARPS> void go(float* x) { k<<<1, 32 * W>>>(x); }\nvoid run(float* x) { go(x); }",
    "trait": """template <int W> struct Shape { static constexpr int threads = 32 * W; };
        template <class S> void go(float* x) { k<<<1, S::threads>>>(x); }
        void run(float* x) { go<Shape<WARPS>>(x); }""",
    "inherited": """struct Base { static constexpr int threads = 32 * WARPS; }; struct Shape : Base {};
        void run(float* x) { k<<<1, Shape::threads>>>(x); }""",
    "sizeof": "struct Row { char c[32][WARPS]; };\nvoid run(float* x) { k<<<1, sizeof(Row)>>>(x); }",
    "field": "struct Plan { int t; };\nvoid run(float* x) { Plan p; p.t = 32 * WARPS; k<<<1, p.t>>>(x); }",
    "constructor": """struct Plan { dim3 g, b; Plan(dim3 g_, dim3 b_) : g(g_), b(b_) {} };
        void run(float* x, int n) { Plan p(n, 32 * WARPS); k<<<p.g, p.b>>>(x); }""",
    "pointer": "void run(float* x) { auto f = &k; f<<<1, 32 * WARPS>>>(x); }",
    "returned": "auto pick() { return &k; }\nvoid run(float* x) { pick()<<<1, 32 * WARPS>>>(x); }",
    "returned by a lambda": "void run(float* x) { auto f = [] { return &k; }(); f<<<1, 32 * WARPS>>>(x); }",
    "helper": """template <class K> void go(K f, int t, float* x) { f<<<1, t>>>(x); }
        void run(float* x) { go(k, 32 * WARPS, x); }""",
    "call": "void run(void** a) { cudaLaunchKernel((void*)k, dim3(1), dim3(32 * WARPS), a, 0, 0); }",
    "structure": """void run(float* x) {
        cudaLaunchConfig_t c = {}; c.gridDim = 1; c.blockDim = dim3(32, WARPS); cudaLaunchKernelEx(&c, k, x); }""",
}


def is_doubted(code):
    project = project_of({"a.cu": code})
    return any(map(candidates_of(project).doubtful_users, kernels_in(project, -1)))


@pytest.mark.parametrize("spelling", BLOCKS)
def test_a_block_over_the_limit_is_found_however_it_is_spelled(spelling):
    findings = lint(KERNEL + BLOCKS[spelling].replace("WARPS", "33"), "--select", "launch-bounds-limit").findings
    assert ["1,056 threads" in each["message"] for each in findings] == [True]


@pytest.mark.parametrize("spelling", BLOCKS)
def test_a_block_within_the_limit_is_settled_by_its_text(spelling):
    assert not is_doubted(KERNEL + BLOCKS[spelling].replace("WARPS", "31"))


@pytest.mark.parametrize("size", ["n * 65536", "t.size(0) << 20", "std::min(n, 1 << 20)", "unseen() * 65536"])
def test_a_size_from_data_is_settled_by_its_text(size):
    assert not is_doubted(KERNEL + f"void run(float* x, int n, Tensor t) {{ k<<<1, 32, {size}>>>(x); }}")


def test_a_size_that_changes_after_the_opt_in_is_doubted():
    opt_in = "cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, b);"
    assert not is_doubted(KERNEL + f"void run(float* x) {{ int b = 1024; {opt_in} k<<<1, 32, b>>>(x); }}")
    assert is_doubted(KERNEL + f"void run(float* x) {{ int b = 1024; {opt_in} b *= 2; k<<<1, 32, b>>>(x); }}")


def test_endless_recursion_may_be_anything():
    code = "constexpr int f(int n) { return n ? 2 * f(n - 1) : 1; }\nvoid run(float* x) { k<<<1, f(3)>>>(x); }"
    assert is_doubted(KERNEL + code)
