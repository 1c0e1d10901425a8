"""Which comments put an upper bound on the toolkits that need some code, and whether the scan notices them."""

import pytest

from culint.parse.leads import version_comments
from culint.parse.version_claims import claim_of

BOUNDED = {
    "CUDA-11.4 compiles this much more slowly than CUDA-11.6+": "11.6",
    "CUDA-11.4 takes far longer to build this than CUDA-11.6+": "11.6",
    "nvcc 11.2 needs twice as many registers here as nvcc 11.8": "11.8",
    "CUDA 11.4 is not as quick on this as CUDA 12.0": "12.0",
    "ptxas 11.1 spills here, while ptxas 11.8 does not": "11.8",
    "CUDA 12.2 handles this, but CUDA 11.8 chokes on it": "12.2",
    "CUDA < 11.8 reads the flag backwards, so we invert it": "11.8",
    "There is no such overload before CUDA 12.2. Convert by hand.": "12.2",
    "Starting with CUDA 12.4 this can be removed": "12.4",
    "nvcc 12.1+ does not need this": "12.1",
    "A bug prevents its use until after CUDA 12.0": "12.1",
    "nvcc 11.1 cannot unroll this loop but 11.8 can": "11.8",
    "CUDA 11.6+ builds this faster than CUDA 11.4": "11.6",
    "This solver is not there until CUDA 11.0. We have to factorise it in two steps.": "11.0",
    "In CUDA<10 the query sets the error flag, so clear it": "10.0",
    "These flags were added in CUDA 12.2, so older toolkits get their plain values": "12.2",
    "Keep the two launches until CUDA 12.x is no longer supported": "13.0",
    "The fix is in nvcc of CUDA 12.0 and later": "12.0",
    "The padding is no longer needed after CUDA 12.1": "12.2",
    "nvcc 12.2- cannot fold this, hence the table": "12.3",
    "Before CUDA 12.0 the query gives zero -> ask twice": "12.0",
    "Enabled in CUDA 12.2+ to avoid a crash with CUDA <= 12.1": "12.2",
    "workaround for 10.2 and below": "10.3",
    "Workaround for CUDA 9.2 or earlier": "9.3",
    "WAR for nvcc <= 11.3": "11.4",
    "Works around a ptxas crash before 12.2": "12.2",
    "broken before 12.2": "12.2",
    "This intrinsic is buggy until CUDA 13.1": "13.1",
    "Hack for pre-CUDA 11.2 toolkits": "11.2",
    "Miscompiled by CUDA 11.0 to 11.4": "11.5",
    "nvcc drops the barrier here. Fixed in CUDA 12.4.": "12.4",
    "nvcc 12.0 crashes on this, fixed in 12.2": "12.2",
    "Each device needs a context in CUDA 12.2, which is fixed in 12.4": "12.4",
    "Fixed in CUDA 12.4.1": "12.5",
    "This is no longer needed with CUDA 12": "12.0",
    "Only needed for CUDA 11 and earlier": "12.0",
    "Workaround for CUDA 11.x and older": "12.0",
    "Workaround for CUDA 10.2 and below with GCC 11.4": "10.3",
    "The fix for clang + nvcc < 11.6": "11.6",
    "Needed with MSVC 19.41+ and CUDA < 12.4": "12.4",
    "drop once 12.2 is the minimum": "12.2",
    "TODO: remove when we require CUDA 12.4": "12.4",
    "TODO(ann): delete this once we drop CUDA 11.8": "11.9",
    "Lift this when CUDA 12.x support ends": "13.0",
    "Remove this once nvcc versions older than 12.4 are no longer supported. MSVC needs a cast too.": "12.4",
    "The toolkit has its own since 12.9, so drop our copy once that is the minimum": "12.9",
    "Debug output for CUDA < 12.2": "12.2",
    "If CUDA is older than 11.2, transpose afterwards": "11.2",
    "Before CUDA 12.0, the handle lives in the plan": "12.0",
    "CUDA 11.8 and earlier count this in words": "11.9",
    "Once CUDA 12.2 is our base, use the library's constant": "12.2",
    "When we drop CUDA 11.8, a lambda will do": "11.9",
    "A second stream avoids a hang. Solved in cuSOLVER 11.6.2 / CUDA 12.5.": "12.5",
    "nvcc 12.2 merges the two votes. CUDA 12.5 and later do not have this bug.": "12.5",
    "Fixed in CUB 1.11, which came with CUDA 11.3": "11.3",
    "nvcc 12.0 drops the store; the fix was verified in 12.3": "12.3",
    "GCC 9/10 together with nvcc < 11.4 crashes on this": "11.4",
    "Needs CUDA >= 11.8. It is also broken in CTK < 12.3 for MSVC builds.": "12.3",
}
OPEN = [
    "Since 11.2",
    "Pools were introduced in CUDA 11.2, and older toolkits are refused at start-up",
    "CUDA < 11: see whether pinning, and thus skipping the copy, pays",
    "bug in 10.2+",
    "Workaround for a compiler bug in CUDA 10.2+",
    "Workaround for GCC 11.4",
    "Workaround for GCC 11.4 and below in CUDA code",
    "Workaround for libfoo before 11.4",
    "Workaround for cuDNN < 9.1",
    "Workaround for compute capability 9.0 and below",
    "Workaround for 9.0 and below",
    "Workaround for CUDA drivers before 12.2",
    "WAR for nvcc 12.0, see nvbug 4012345",
    "As of CUDA 10, the error code is wrong",
    "When CUDA >= 11.5 the solver fails silently",
    "TODO: revisit this after the CUDA 12.8 update",
    "TODO: use the native conversion for CUDA >= 13.1",
    "This type is not defined until CUDA 12.4",
    "Available since CUDA 11.6; CUDA 12 dropped the suffix",
    "It does not work before nvcc 13.1 and is buggy in 13.1",
    "It also cures that bug by accident on nvcc 13.2+",
    "CUDA < 12.3 miscompiles this. The bug is not fixed in any release yet.",
    "nvcc < 12.4 crashes and MSVC < 19.39 miscompiles, so use the fallback",
    "Fallback for CUDA < 12.8 and ROCm",
    "Broken before CUDA 11.2. A new bug in CUDA 12.0+ needs it too.",
    "CUDA 12.4 is slower here than CUDA 11.8",
    "CUDA 11.4 fails here but CUDA 11.8 does too",
    "CUDA 11.4 uses fewer registers here than CUDA 11.8",
    "CUDA 11.4 gives the same result as CUDA 11.8",
    "CUDA 11.8 has this function but CUDA 12.0 does not",
    "CUDA < 12.5 counts words; CUDA >= 12.5 counts bytes",
    "Built with CUDA 11.8 as well as CUDA 12.1",
    "XFAIL: nvcc-11",
    "Fails with 10.2 ms or less between launches",
    "CUDA < 11.8 is not supported",
    "Stop with an error if CUDA is older than 11.8",
    "Tested with CUDA 11.2 to 11.8",
    "This field was called `memoryType` before CUDA 10.0",
    "Every nvcc up to at least 12.3 miscompiles this",
    "nvcc 12.1 and older spill here. Later ones have not been tested.",
    "Once CUDA 12.4 is the latest, tell the packagers",
    "See the bug at https://example.com/cuda/archive/before-11.2/",
]


@pytest.mark.parametrize(("comment", "release"), BOUNDED.items())
def test_an_upper_bound_is_read(comment, release):
    claim = claim_of(f"// {comment}", is_about_cuda=True)
    assert claim and str(claim.needless_from) == release
    assert version_comments(f"int a;  // {comment}\n".encode())


@pytest.mark.parametrize("comment", OPEN)
def test_anything_else_is_not(comment):
    assert claim_of(f"// {comment}", is_about_cuda=True) is None


def test_a_bare_number_counts_only_in_cuda_code():
    assert claim_of("// workaround for 10.2 and below", is_about_cuda=False) is None


def test_a_sentence_may_wrap():
    comment = "// Keep the cast. It is a workaround for CUDA\n// 11.4 and\n// below."
    claim = claim_of(comment, is_about_cuda=False)
    assert comment[claim.start : claim.end].startswith("It is")
    assert str(claim.needless_from) == "11.5"
