"""Which targets the two rules on `__CUDA_ARCH__` name, and what they see from one file."""

from support import lint

HEADER = "#if __CUDA_ARCH__ >= 800\nconstexpr int kThreads = 512;\n#else\nconstexpr int kThreads = 256;\n#endif\n"
LAUNCH = '#include "shape.cuh"\nvoid run() { fill<<<1, kThreads>>>(); }\n'
FILES = {"shape.cuh": HEADER, "run.cu": LAUNCH}
ABI = ("--select", "arch-dependent-abi", "--archs", "7.5;8.0;9.0")


def test_only_the_targets_that_disagree_with_the_host_are_named():
    [finding] = lint(FILES, *ABI).findings
    assert finding["archs"] == ["sm_80", "sm_90"]
    assert [(label["path"], label["line"]) for label in finding["related"]] == [("run.cu", 2)]


def test_either_file_alone_gives_the_finding():
    for name in FILES:
        assert lint(FILES, *ABI, name).places == [("arch-dependent-abi", "shape.cuh", 1)]


def test_a_namesake_in_an_unrelated_file_is_not_a_use():
    other = "constexpr int kThreads = 64;\nvoid run() { fill<<<1, kThreads>>>(); }\n"
    assert lint({"shape.cuh": HEADER, "run.cu": other}, *ABI).findings == []


def test_a_host_test_names_the_targets_that_lose_their_branch():
    source = "void run() {\n#if __CUDA_ARCH__ >= 800\n  fast();\n#endif\n}\n"
    [finding] = lint(source, "--select", "arch-in-host-code", "--archs", "7.5;8.0").findings
    assert finding["archs"] == ["sm_80"]
    assert [label["line"] for label in finding["related"]] == [3]


def test_a_host_test_counts_in_a_file_that_nvcc_never_sees():
    source = "void run() {\n#if __CUDA_ARCH__ >= 800\n  fast();\n#endif\n}\n"
    assert lint({"run.cpp": source}, "--select", "arch-in-host-code", "--archs", "8.0").lines == [2]
