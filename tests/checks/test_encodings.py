"""A number in the wrong scale is rewritten only where it has one reading."""

import pytest

from support import fixed, lint

RULES = ("--select", "invalid-arch-value,invalid-version-value")
HOST = "bool f(const cudaDeviceProp& p) {{ int cc = p.major * 10 + p.minor; return cc == 90 || cc >= {}; }}\n"


@pytest.mark.parametrize(
    ("wrong", "right"),
    [("__CUDA_ARCH__ >= 80", "__CUDA_ARCH__ >= 800"), ("CUDA_VERSION < 12300", "CUDA_VERSION < 12030")],
)
def test_one_reading_is_fixed(wrong, right):
    assert fixed(f"#if {wrong}\n#endif\n", *RULES) == f"#if {right}\n#endif\n"


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("#if __CUDA_ARCH__ >= 120\n#endif\n", ["compute capability 12.0", "compute capability 1.2"]),
        ("#if __CUDA_ARCH__ >= 11000\n#endif\n", ["compute capability 11.0", "CUDA 11.0"]),
        ("#if __CUDA_ARCH__ >= 12080\n#endif\n", ["CUDA 12.8"]),
        (HOST.format(12), ["compute capability 12.0", "compute capability 1.2"]),
    ],
)
def test_any_other_is_explained_and_left_alone(text, readings):
    [finding] = lint(text, *RULES).findings
    assert finding["fix"] is None
    assert all(reading in finding["help"] for reading in readings)
