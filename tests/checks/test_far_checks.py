"""A check protects a launch however far from it the GPU is asked."""

import pytest

from hostile import each
from support import lint

KERNEL = """#include <cuda_runtime.h>
__global__ void k(float* x) {
#if __CUDA_ARCH__ >= 800
  *x = 1;
#endif
}
int counter;
"""
ASK = "cudaDeviceProp p; cudaGetDeviceProperties(&p, 0);"
CHECK = f"void f0() {{ {ASK} if (p.major < LOWEST) abort(); }}\n"
WORK = each(30, "counter += @;")

PROGRAMS = {
    "long callers": CHECK + each(5, f"void f$() {{ {WORK} f@(); }}\n") + "void run(float* x) { f5(); k<<<1, 1>>>(x); }",
    "plain blocks": f"{CHECK}void f1() {{ {WORK} {{ do {{ f0(); }} while (0); }} }}\n"
    "void run(float* x) { f1(); k<<<1, 1>>>(x); }",
    "a flag with many users": f"struct C {{ bool quick; }};\nvoid init(C& c) {{ {ASK} c.quick = p.major >= LOWEST; }}\n"
    + each(45, "int use@(C& c) { return c.quick; }\n")
    + "void run(C& c, float* x) { if (c.quick) k<<<1, 1>>>(x); }",
    "an output tested for null": f"void get(int* n) {{ if (!n || n == nullptr) abort(); {ASK} *n = p.major; }}\n"
    "void ask(int* out) { get(out); }\nvoid run(float* x) { int n = 0; ask(&n); if (n >= LOWEST) k<<<1, 1>>>(x); }",
    "many makers": "struct C { bool quick; C(bool q) : quick(q) {} void run(float* x) { if (quick) k<<<1, 1>>>(x); } };"
    + each(8, f"C* make@() {{ {ASK} return new C(p.major >= LOWEST); }}\n"),
}


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize(("lowest", "findings"), [("8", 0), ("7", 1)])
def test_only_a_check_that_admits_too_much_is_reported(name, lowest, findings):
    source = KERNEL + PROGRAMS[name].replace("LOWEST", lowest)
    assert len(lint({"a.cu": source}, "--archs", "7.5;8.0", "--min-cuda", "12.0").findings) == findings
