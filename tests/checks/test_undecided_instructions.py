"""An instruction whose targets unseen code picks is neither reported nor passed over."""

import pytest

from support import lint

HEADER = """#pragma once
template <bool Pad>
__global__ void clear(unsigned* x) {
  if constexpr (Pad) asm volatile("st.bulk.weak.shared::cta [%0], 64, 0;" :: "r"(*x));
}
"""


@pytest.mark.parametrize(("archs", "undecided"), [("9.0a;10.0a", 1), ("10.0a", 0)])
def test_a_kernel_that_only_unseen_code_instantiates(archs, undecided):
    result = lint({"clear.cuh": HEADER}, "--archs", archs, "--min-cuda", "12.8")
    assert result.findings == []
    assert ["`clear`" in each["reason"] for each in result.json["undecided"]] == [True] * undecided
