"""The host counts up to the widest tile that it believes a GPU to take, and launches the best."""

import pytest

from support import lint

PROGRAM = """
#include <cuda_runtime.h>
constexpr __device__ int widest() {
#if __CUDA_ARCH__ >= 800
  return 32;
#else
  return 16;
#endif
}
template <int W> __global__ void tile(float* x) { if (W > widest()) { __trap(); return; } *x = W; }
void run(float* x, int n) {
  cudaDeviceProp p; cudaGetDeviceProperties(&p, 0);
  const int most = p.major >= LOWEST ? 32 : 16;
  int best = 0, fewest = 1 << 30;
  for (int w = 8; w <= most && fewest > 1; STEP) {
    if (SKIPS) continue;
    const int parts = (n + w - 1) / w;
    if (parts < fewest) { best = w; fewest = parts; }
  }
  switch (best) {
    case 8: tile<8><<<1, 1>>>(x); break;
    case 16: tile<16><<<1, 1>>>(x); break;
    case 32: tile<32><<<1, 1>>>(x); break;
  }
}
"""


def verdict(lowest, step="w += 8", skips="false"):
    program = PROGRAM.replace("LOWEST", str(lowest)).replace("STEP", step).replace("SKIPS", skips)
    result = lint(program, "--archs", "7.5;8.0", "--select", "launch-mismatch")
    return [each["archs"] for each in result.findings], bool(result.json["undecided"])


@pytest.mark.parametrize("step", ["w += 8", "w *= 2"])
def test_the_bound_is_a_check(step):
    assert verdict(7, step) == ([["sm_75"]], False)
    assert verdict(8, step) == ([], False)


@pytest.mark.parametrize(("size", "is_undecided"), [("w * 3000", False), ("w * n", True)])
def test_a_tile_that_may_not_fit_is_not_reported(size, is_undecided):
    assert verdict(7, skips=f"{size} > p.sharedMemPerBlockOptin") == ([], is_undecided)
