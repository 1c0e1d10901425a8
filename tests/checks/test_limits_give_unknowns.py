"""Past a limit there is no false alarm and no silent pass: there is a finding, a proof, or an unknown with a reason."""

import pytest

from hostile import each
from support import lint

FLAGS = ("--archs", "7.5;8.0", "--min-cuda", "12.0")
HEAD = "#include <cuda_runtime.h>\nint counter;\n"
KERNEL = HEAD + "__global__ void k(float* x) {\n#if __CUDA_ARCH__ >= 800\n  *x = 1;\n#endif\n}\n"
ASK = "cudaDeviceProp p; cudaGetDeviceProperties(&p, 0);"
CHECK = f"void stop() {{ {ASK} if (p.major < LOWEST) abort(); }}\n"
WORK = each(30, "counter += @;")
LEVEL = f"struct C {{ int level; }};\nvoid init(C& c) {{ {ASK} c.level = p.major >= LOWEST ? 2 : 1; }}\n"
AT_LEVEL = "void run(C& c, float* x) { if (c.level == 2) k<<<1, 1>>>(x); }"

FAR_CHECKS = {
    "in a branch of a long function": CHECK
    + f"void prepare(int mode) {{ {WORK} if (mode == 1) {{ stop(); }} }}\n"
    + "void run(float* x, int mode) { prepare(mode); if (mode == 1) k<<<1, 1>>>(x); }",
    "in a method with many uses": CHECK
    + "struct Pool { void take() { stop(); } };\n"
    + each(30, "void use@(Pool& pool) { pool.take(); }\n")
    + "void run(Pool& pool, float* x) { pool.take(); k<<<1, 1>>>(x); }",
    "in a field with many writers": LEVEL + each(4, "void set@(C& c, int n) { c.level = n; }\n") + AT_LEVEL,
    "in a field with many users": LEVEL + each(45, "int use@(C& c) { return c.level; }\n") + AT_LEVEL,
    "in an object with many makers": "struct C { int level; C(int n) : level(n) {} };\n"
    + f"C* best() {{ {ASK} return new C(p.major >= LOWEST ? 2 : 1); }}\n"
    + each(8, "C* make@() { return new C(1); }\n")
    + AT_LEVEL,
}


def outcome(files, *flags):
    result = lint(files, *FLAGS, *flags)
    return [found["rule"] for found in result.findings], " ".join(found["reason"] for found in result.json["undecided"])


@pytest.mark.parametrize("name", FAR_CHECKS)
def test_a_check_past_a_limit_leaves_its_launch_undecided(name):
    rules, reasons = outcome(KERNEL + FAR_CHECKS[name].replace("LOWEST", "8"))
    assert not rules and "past the limit" in reasons


@pytest.mark.parametrize("name", [name for name in FAR_CHECKS if "field" not in name and "makers" not in name])
def test_one_that_keeps_no_failing_gpu_out_hides_nothing(name):
    assert outcome(KERNEL + FAR_CHECKS[name].replace("LOWEST", "7"))[0]


def with_helper(helpers, call):
    kernel = f"__global__ void k(float* x) {{\n  {call}\n#if __CUDA_ARCH__ >= 800\n  *x = 1;\n#endif\n}}\n"
    return HEAD + helpers + kernel + "void run(float* x) { k<<<1, 1>>>(x); }"


@pytest.mark.parametrize(("last", "rules"), [("", ["silent-empty-kernel"]), ("*x = a;", [])])
def test_a_long_helper_works_only_if_it_stores(last, rules):
    helper = f"__device__ void think(float* x) {{ float a = 0; {each(40, 'a += @;')} {last} }}\n"
    assert outcome(with_helper(helper, "think(x);")) == (rules, "")


def test_a_call_with_too_many_overloads_is_not_taken_to_work():
    helpers = each(14, "struct T@ {}; __device__ void think(T@) {}\n")
    rules, reasons = outcome(with_helper(helpers, "think(unseen());").replace("unseen()", "unseen_value"))
    assert not rules and "more overloads of `think`" in reasons


def test_arguments_may_rule_out_all_the_work_of_a_long_helper():
    helper = f"""template <bool Fast> __device__ void step(float* x) {{
#if __CUDA_ARCH__ < 800
  if constexpr (Fast) return;
#endif
  {each(60, "x[@] = 1;")}
}}
__global__ void k(float* x) {{ step<true>(x); }}
void run(float* x) {{ k<<<1, 1>>>(x); }}"""
    assert outcome(HEAD + helper)[0] == ["silent-empty-kernel"]


@pytest.mark.parametrize(("statements", "is_decided"), [(150, True), (400, False)])
def test_a_very_long_kernel_with_two_ways_is_undecided(statements, is_decided):
    body = f"float a = 0; {each(statements, 'a += @;')}\n#if __CUDA_ARCH__ >= 800\n*x = a;\n#else\na = 1;\n#endif\n"
    rules, reasons = outcome(f"__global__ void k(float* x) {{ {body} }}\nvoid run(float* x) {{ k<<<1, 1>>>(x); }}")
    assert (bool(rules), "limit of 300 statements" in reasons) == (is_decided, not is_decided)


def test_combinations_of_dispatched_values_that_are_not_run_are_undecided():
    source = """#define PICK(test, NAME, ...) \\
  if (test) { constexpr bool NAME = true; __VA_ARGS__ } else { constexpr bool NAME = false; __VA_ARGS__ }
template <bool A, bool B, bool C, bool D> __global__ void k(float* x) {
#if __CUDA_ARCH__ < 800
  if constexpr (!A + !B + C + !D == 4) return;
#endif
  *x = 1;
}
void run(float* x, int n) {
  PICK(n & 1, A, PICK(n & 2, B, PICK(n & 4, C, PICK(n & 8, D,
    auto kernel = k<A, B, C, D>; int blocks = n + 1; int threads = n + 2; kernel<<<blocks, threads>>>(x);))))
}"""
    rules, reasons = outcome(source)
    assert rules or "combine in more ways" in reasons


def test_a_deduced_element_of_any_size_is_sized():
    source = """struct Wide { double parts[16]; };
template <class T> __global__ void k(T* x) { __shared__ T tile[512]; tile[threadIdx.x] = *x; *x = tile[x - x]; }
void run(Wide* x) { k<<<1, 1>>>(x); }"""
    assert outcome(source)[0] == ["shared-memory-limit"]


def test_every_instance_of_a_callee_adds_its_shared_memory():
    callee = "template <int N> __device__ void part(int* x) { __shared__ int a[2048]; a[*x] = N; *x = a[x[1]]; }\n"
    source = callee + f"__global__ void k(int* x) {{ {each(7, 'part<@>(x);')} }}"
    assert outcome(source)[0] == ["shared-memory-limit"]


@pytest.mark.parametrize(("callers", "is_decided"), [(3, True), (8, False)])
def test_a_size_through_many_callers(callers, is_decided):
    source = "__global__ void k(float* x) { *x = 1; }\nvoid f0(float* x, int n) { k<<<1, n>>>(x); }\n"
    source += (
        each(callers, "void f$(float* x, int n) { f@(x, n); }\n") + f"void run(float* x) {{ f{callers}(x, 2048); }}"
    )
    rules, reasons = outcome(source)
    assert (bool(rules), "more callers than the limit" in reasons) == (is_decided, not is_decided)


def test_an_assertion_in_a_long_arm_for_old_targets_is_judged():
    arm = f"#if __CUDA_ARCH__ < 800\n{each(6, 'x[@] = 1;')}\nstatic_assert(sizeof(T) != 2);\n#endif\n"
    source = f"template <class T> __global__ void k(T* x) {{\n{arm}*x = 2; }}\nvoid run(short* x) {{ k<<<1, 1>>>(x); }}"
    assert outcome(source)[0] == ["reachable-error"]


def test_the_conditions_of_a_huge_host_function_are_undecided():
    source = HEAD + f"void run(int n) {{ {ASK} {each(220, 'counter += @;')} if (p.major > n) counter = 0; }}"
    assert "`run` is past the limit of 200 statements" in outcome(source)[1]
