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


PAIRS = """
template <int M, int N> __global__ void tile(float* x) {
#if __CUDA_ARCH__ < 800
  if constexpr (M == 128 && N == 128) { __trap(); }
#endif
  *x = M;
}
struct Tile { int m, n; };
void run(float* x, int rows, int columns, cudaDeviceProp gpu) {
  FILLER
  CHOICE
  if (m == 64 && n == 64) tile<64, 64><<<1, 1>>>(x);
  else if (m == 64 && n == 128) tile<64, 128><<<1, 1>>>(x);
  else if (m == 128 && n == 64) tile<128, 64><<<1, 1>>>(x);
  else if (m == 128 && n == 128) tile<128, 128><<<1, 1>>>(x);
}
""".replace("FILLER", "x[0] = 0; " * 30)
RETURNED = """auto pick = [&]() -> Tile {
    if (gpu.major >= LOWEST) return {128, 128};
    if (rows > columns) return {128, 64};
    return {64, 128};
  };
  auto [m, n] = pick();"""
ASSIGNED = """int m = 64, n = 128;
  if (gpu.major >= LOWEST) m = 128;
  else if (rows > columns) { m = 128; n = 64; }"""


def verdict_on_pairs(choice):
    result = lint(PAIRS.replace("CHOICE", choice), "--archs", "7.5;8.0", "--select", "launch-mismatch")
    return [each["archs"] for each in result.findings], bool(result.json["undecided"])


@pytest.mark.parametrize("choice", [RETURNED, ASSIGNED])
def test_a_width_and_a_height_that_never_occur_together_launch_nothing(choice):
    assert verdict_on_pairs(choice.replace("LOWEST", "8")) == ([], False)
    assert verdict_on_pairs(choice.replace("LOWEST", "7")) == ([["sm_75"]], False)


def test_two_choices_on_the_same_data_make_no_sure_pair():
    choice = "int m = rows > 9 || gpu.major >= 8 ? 128 : 64; int n = rows > 9 && gpu.major < 8 ? 64 : 128;"
    assert verdict_on_pairs(choice) == ([], True)


def test_a_counter_is_no_longer_the_number_that_it_began_with():
    choice = "int m = 64, n = 128; if (gpu.major >= 8) n = 64; for (; m < rows; m *= 2) x[m] = 0;"
    assert verdict_on_pairs(choice) != ([], False)
