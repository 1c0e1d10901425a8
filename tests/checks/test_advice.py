"""Advice names the cause, and the boundary itself."""

from support import lint

USE = "#include <cuda_runtime.h>\n{}void f(void* p) {{\n#if {}\n  cudaFreeAsync(p, 0);\n#endif\n}}\n"
FLAGS = ("--select", "missing-toolkit-guard", "--min-cuda", "11.0")


def test_a_macro_without_brackets_is_named_as_the_cause():
    [finding] = lint(USE.format("#define IS_OLD CUDART_VERSION < 11020\n", "!IS_OLD"), *FLAGS).findings
    assert "brackets around the body of `IS_OLD`" in finding["help"]
    assert "`!CUDART_VERSION < 11020`" in finding["help"]
    assert 2 in [label["line"] for label in finding["related"]]


def test_not_where_brackets_would_change_nothing():
    [finding] = lint(USE.format("#define IS_NEW CUDART_VERSION >= 11010\n", "IS_NEW && 1"), *FLAGS).findings
    assert "brackets" not in finding["help"]


def test_a_removed_name_is_guarded_by_the_release_that_removed_it():
    source = "#include <cuda_runtime.h>\nint f(const cudaDeviceProp& p) { return p.clockRate; }\n"
    [finding] = lint(source, "--select", "missing-toolkit-guard", "--min-cuda", "13.2").findings
    assert "CUDART_VERSION < 13000" in finding["help"]
