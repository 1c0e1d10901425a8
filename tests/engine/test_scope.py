import pytest

from support import lint

KERNEL = """\
__global__ void scale(float* x) {
#if __CUDA_ARCH__ >= 800
  x[threadIdx.x] *= 2;
#endif
}
void launch(float* x) { scale<<<1, 128>>>(x); }
"""
CHECK = """\
void launch(float* x);
void run(float* x, const cudaDeviceProp& gpu) {
  if (gpu.major < 7) return;
  %s
}
"""


@pytest.mark.parametrize("call", ["launch(x);", "auto go = &launch; go(x);", "auto go = launch; go(x);"])
def test_a_named_host_check_is_compared_with_a_kernel_in_another_file(call):
    result = lint({"kernel.cu": KERNEL, "check.cpp": CHECK % call}, "--archs", "7.5;8.0", "check.cpp")
    assert result.places == [("launch-mismatch", "kernel.cu", 6)]
