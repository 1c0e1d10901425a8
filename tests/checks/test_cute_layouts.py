"""Sizes that come from CuTe's layouts. The counts are those that nvcc gives with CUTLASS 4."""

import pytest

from support import lint

HEAD = """#include <cute/tensor.hpp>
using namespace cute;
using Block = Shape<_128, Int<64>, _32>;
using Atom = decltype(composition(Swizzle<3, 3, 3>{}, Layout<Shape<_8, _64>, Stride<_64, _1>>{}));
using Staged = decltype(tile_to_shape(Atom{}, make_shape(shape<0>(Block{}), _64{}, Int<3>{})));
struct Storage {
  array_aligned<cutlass::half_t, cosize_v<Staged>> tiles;
  cute::array_aligned<float, 5, 128> sums;
};
"""
COUNTS = {
    "size(Block{})": 262144,
    "size<1>(Block{})": 64,
    "size(select<0, 2>(Block{}))": 4096,
    "size(Atom{})": 512,
    "size(Staged{})": 24576,
    "cute::size<2>(Staged{})": 3,
    "size(Layout<Shape<Shape<_2, _4>, _8>>{})": 64,
    "cosize(Layout<Shape<_8, _64>, Stride<Int<72>, _1>>{})": 568,
    "cosize_v<decltype(make_layout(Shape<_8, _64>{}, make_stride(_0{}, _1{})))>": 64,
    "size_v<Atom>": 512,
    "sizeof(Storage)": 49280,
}
LAUNCH = """__global__ void k() { extern __shared__ char all[]; all[0] = 1; }
void run() {
  constexpr int bytes = 1000000 + %s;
  cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  k<<<1, 32, bytes>>>();
}
"""
FLAGS = ("--select", "shared-memory-limit", "--archs", "8.0")


@pytest.mark.parametrize(("expression", "count"), COUNTS.items())
def test_a_size_is_worked_out(expression, count):
    [finding] = lint(HEAD + LAUNCH % expression, *FLAGS).findings
    assert f"{1000000 + count:,} bytes" in finding["message"]


@pytest.mark.parametrize("expression", ["size(Layout<Shape<int, _8>>{})", "cosize(Block{})", "size(Unseen{})"])
def test_other_sizes_are_not_guessed(expression):
    assert lint(HEAD + LAUNCH % expression, *FLAGS).findings == []
