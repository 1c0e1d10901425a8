"""The fix for a misspelled macro, and what silences the rule."""

import pytest

from support import fixed, lint

RULE = ("--select", "misspelled-macro")


def test_the_fix_changes_the_name_alone():
    source = "#if defined(_CUDA_ARCH__) /* \xe9 */ && \\\r\n    _CUDA_ARCH__ >= 800\r\n#endif\r\n".encode("latin-1")
    assert fixed(source, *RULE) == source.replace(b"_CUDA_ARCH__", b"__CUDA_ARCH__")


@pytest.mark.parametrize("flag", ["-DCUDA_ARCH=80", "-UCUDA_ARCH"])
def test_a_flag_says_that_the_name_is_meant(flag):
    source = "#if CUDA_ARCH >= 80\n#endif\n"
    assert lint(source, *RULE).lines == [1]
    assert lint(source, *RULE, flag).lines == []


@pytest.mark.parametrize("place", range(len("ALLOCATOR")))
def test_a_slip_is_found_wherever_it_falls(place):
    word = "ALLOCATOR"
    head, tail = word[:place], word[place:]
    slips = {head + tail[1:], head + "X" + tail, head + "X" + tail[1:], head + tail[1::-1] + tail[2:]} - {word}
    source = f"#define USE_{word} 1\n" + "".join(f"#if USE_{slip}\n#endif\n" for slip in slips)
    assert len(lint(source, *RULE).findings) == len(slips)
