import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from culint.cuda.configs import DEVICE, FUTURE, HOST, NVCC, OF_TARGET, of_targets, toolkit_range, union
from culint.cuda.toolkits import TARGETS, TOOLKITS, Target, Version
from culint.diagnostics.wording import in_words
from support import culint, write

BUILD = ("--archs", "7.5;8.0;9.0a", "--min-cuda", "11.8", "--max-cuda", "12.9")
KERNEL = "__global__ void k(float* x) {\n#if __CUDA_ARCH__ >= 900\n  x[0] = 1;\n"
KERNEL += "#elif __CUDA_ARCH__ < 800\n  __trap();\n#endif\n}\n"


@pytest.fixture
def described(tmp_path):
    def described(text, line, flags=BUILD, name="a.cu", others=None):
        write(tmp_path, {"culint.toml": "", name: text, **(others or {})})
        result = culint(tmp_path, "matrix", f"{name}:{line}", "--no-cache", "--output-format", "json", *flags)
        assert result.status == 0, result.err
        return result.json["live"].split("\n")

    return described


@pytest.mark.parametrize(
    ("condition", "anywhere", "here"),
    [
        ("defined(__CUDA_ARCH_FEAT_SM90_ALL)", "sm_90a with CUDA 12.0 or later", ": sm_90a"),
        ("__CUDA_ARCH__ >= 800", "sm_80 or later", ": sm_80 and sm_90a"),
        ("__CUDA_ARCH__ < 800", "sm_75 or older and the host pass", ": sm_75 and the host pass"),
        ("!defined(__CUDA_ARCH__)", "the host pass", ": the host pass"),
        ("defined(__CUDA_ARCH__)", "every target", ": sm_75, sm_80 and sm_90a"),
        (
            "__CUDA_ARCH__ / 100 == 8 && CUDART_VERSION >= 12040",
            "sm_80 to sm_89 with CUDA 12.4 or later",
            ": sm_80 with CUDA 12.4 to 12.9",
        ),
        (
            "CUDART_VERSION < 12000",
            "every pass with CUDA 11.8 or older",
            ": sm_75, sm_80 and the host pass with CUDA 11.8",
        ),
        ("__CUDA_ARCH__ >= 800 && FAST", "sm_80 or later, depending on `FAST`", ", at most: sm_80 and sm_90a"),
        (
            "__CUDA_ARCH__ >= 800 || defined(FORCE)",
            "sm_80 or later; depending on `FORCE`, also sm_75 or older and the host pass",
            ", at most: sm_75, sm_80, sm_90a and the host pass",
        ),
        (
            "__CUDA_ARCH__ == 860",
            "sm_86",
            ": nowhere, as the file is built for sm_75, sm_80, sm_90a and the host pass with CUDA 11.8 to 12.9",
        ),
    ],
)
def test_a_condition_and_the_lines_that_it_guards(described, condition, anywhere, here):
    for line, subject in ((1, "branch"), (2, "line"), (3, "branch")):
        expected = [f"this {subject} is compiled for {anywhere}", f"in this build{here}"]
        assert described(f"#if {condition}\nint a;\n#endif\n", line) == expected


def test_nesting_alternatives_and_continued_lines(described):
    text = "#if __CUDA_ARCH__ >= 800\n  # if __CUDA_ARCH__ \\\r\n >= 900\n  # elif 0\n  # else\n  # endif\n#endif"
    said = [described(text, line)[0].removeprefix("this branch is ") for line in range(2, 8)]
    newer, older = "compiled for sm_90 or later with CUDA 11.8 or later", "compiled for sm_80 to sm_89"
    assert said == [newer, newer, "never compiled", older, older, "compiled for sm_80 or later"]


def test_targets_are_not_guessed(described):
    assert "targets are not known" in described("int a;\n", 1, flags=())[1]


def test_plain_cxx_has_no_device_pass(described):
    assert described("#ifdef __CUDA_ARCH__\n#else\n#endif\n", 1, name="a.cpp") == ["this branch is never compiled"]
    assert described("int a;\n", 1, name="a.cpp")[0] == "this line is compiled for plain C++"


def test_a_header_is_live_where_it_is_included(described):
    others = {"a.cu": '#if __CUDA_ARCH__ >= 900\n#include "b.cuh"\n#endif\n'}
    assert described("int a;\n", 1, name="b.cuh", others=others)[1] == "in this build: sm_90a"
    assert "`#include`" in described("#if __CUDA_ARCH__ == 800\n#endif\n", 1, name="b.cuh", others=others)[1]


def test_instructions(described):
    text = """#define WAIT() asm volatile("cp.async.wait_all;")
__device__ void f(int a) {
  asm volatile("mov.b32 %0, 1;"
               "wgmma.fence.sync.aligned; mov.b32 %0, 2;"
               "made.up;"
               : "=r"(a));
  WAIT();
  // asm("cp.async.wait_all;");
}
"""
    wgmma = "`wgmma.fence.sync.aligned` is accepted on sm_90a with CUDA 12.0 or later"
    wgmma += ", so not on this file's sm_75 and sm_80"
    wait = "`cp.async.wait_all` is accepted on sm_80 or later, so not on this file's sm_75"
    assert [described(text, line)[:-2] for line in range(1, 9)] == [
        [wait],
        [],
        ["`mov.b32` is accepted on every target"],
        [wgmma],
        ["`made.up` is not in culint's table of instructions"],
        [wgmma],
        [wait],
        [],
    ]


def test_a_launch_is_followed_to_the_check_in_its_caller(described):
    text = KERNEL + "static void go(float* x) { k<<<1, 1>>>(x); }\n"
    text += "void run(float* x, cudaDeviceProp& p) { if (p.major == 7 || p.major == 8 || p.major == 9) go(x); }\n"
    assert described(text, 8)[:-2] == [
        "`k` is launched on 7.0 to 9.0",
        "it works on sm_90",
        "it has an empty body on sm_80, sm_86 and sm_89",
        "it traps on sm_75",
        "there is no binary for sm_70, sm_72, sm_87 and sm_88",
    ]


@pytest.mark.parametrize(
    "launch",
    ["plain<<<1, 1>>>(x);", "auto f = plain;\n  f<<<1, 1>>>(x);", "cudaLaunchKernelEx(&config, plain, x);", "GO(x);"],
)
def test_any_spelling_of_a_launch_of_an_unguarded_kernel(described, launch):
    text = "#define GO(x) plain<<<1, 1>>>(x)\n__global__ void plain(float* x) { x[0] = 1; }\n"
    text += f"void run(float* x) {{\n  {launch}\n}}\n"
    assert described(text, 4 + launch.count("\n"), flags=())[:2] == [
        "`plain` is launched on every GPU",
        "it works when built for every target",
    ]


def test_a_launch_in_a_macro_is_that_of_its_uses(described):
    text = "#define GO(x) \\\n  k<<<1, 1>>>(x)\n#define OUTER(x) GO(x)\n" + KERNEL
    text += "void run(float* x, cudaDeviceProp& p) {\n  if (p.major >= 9) OUTER(x);\n}\n"
    assert described(text, 2)[:2] == ["`k` is launched on 9.0 and later", "it works on sm_90"]


def test_conditions_in_code(described):
    text = "#define FAST (__CUDA_ARCH__ >= 800)\n"
    text += "void f(cudaDeviceProp& p, int n) {\n  if (n > 4 && p.major >= 9) g();\n}\n"
    assert described(text, 1)[0] == "`__CUDA_ARCH__ >= 800` holds for sm_80 or later"
    assert described(text, 3)[0] == "`p.major >= 9` holds on 9.0 and later"


def meaning_of(words):
    """Reads the wording back, as a user would."""
    passes = 0
    for clause in filter(None, words.split("; ")):
        kinds, _, toolkits = clause.partition(" with CUDA ")
        rows = (
            union(toolkit_range(*bounds(part, Version.parse)) for part in re.split(", | and ", toolkits))
            if toolkits
            else ~0
        )
        passes |= rows & union(map(columns_of, re.split(", | and ", kinds)))
    return passes & NVCC & ~FUTURE


def bounds(text, parse):
    first, *rest = text.split()
    last = first if not rest or rest[1] == "older" else None if rest[1] == "later" else rest[1]
    return None if "older" in rest else parse(first), last and parse(last)


def columns_of(kind):
    if named := {"every pass": NVCC, "every target": DEVICE, "the host pass": HOST}.get(kind):
        return named
    if " " not in kind:
        return OF_TARGET[Target.parse(kind)]
    low, high = bounds(kind, lambda name: Target.parse(name).number)
    return of_targets(target for target in TARGETS if (low or 0) <= target.number <= (high or 999))


TESTS = st.one_of(
    st.sampled_from([HOST, *OF_TARGET.values()]),
    st.sampled_from(TARGETS).map(lambda first: of_targets(each for each in OF_TARGET if each.number >= first.number)),
    st.sampled_from(TOOLKITS).map(lambda first: toolkit_range(first, None)),
)
CONDITIONS = st.recursive(
    TESTS,
    lambda inner: st.one_of(
        inner.map(int.__invert__), *(st.builds(op, inner, inner) for op in (int.__and__, int.__or__))
    ),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(CONDITIONS)
def test_the_words_mean_exactly_the_set(passes):
    assert meaning_of(in_words(passes, NVCC, None)) == passes & NVCC & ~FUTURE
