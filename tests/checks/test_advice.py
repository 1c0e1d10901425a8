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


def test_what_a_check_admits_leaves_out_the_toolkits_that_never_get_there():
    source = """
__global__ void k(int* p) {
#if __CUDA_ARCH__ == 1000
  *p = 1;
#else
  __trap();
#endif
}
__global__ void plain(int* p) { *p = 1; }
void run() {
  cudaDeviceProp props;
  cudaGetDeviceProperties(&props, 0);
  if (__CUDACC_VER_MAJOR__ < 12) { return; }
  if (props.major != 10) { plain<<<1, 1>>>(nullptr); return; }
  k<<<1, 1>>>(nullptr);
}
"""
    (finding,) = lint(source, "--archs", "9.0;10.0;10.1", "--select", "launch-mismatch").findings
    said = {label["message"] for label in finding["related"] if label["message"].startswith("admits")}
    assert said == {"admits 10.0, 10.1, 10.3 and 10.7"}
