"""Messages and fixes of the rules about conditions. What each rule reports is in its fixtures."""

import pytest

from support import fixed, lint

STALE = ("--select", "stale-workaround", "--min-cuda", "12.0")
OLD, NEW, LIVE = "CUDART_VERSION < 11000", "CUDART_VERSION >= 11000", "CUDART_VERSION >= 12040"


def lines(text):
    return text.replace("; ", "\n") + "\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"a; #if {OLD}; b; #endif; c", "a; c"),
        (f"#if {OLD}; a; #else; b; #endif", "b"),
        (f"#if {NEW}; a; #elif X; b; #else; c; #endif", "a"),
        (f"#if {OLD}; a; #  elif X; b; #endif", "#  if X; b; #endif"),
        (f"#if {OLD}; a; #elifdef X; b; #endif", "#ifdef X; b; #endif"),
        (f"#if {LIVE}; a; #elif {NEW}; b; #elif X; c; #else; d; #endif", f"#if {LIVE}; a; #else; b; #endif"),
        (f"#if X; a; #elif {OLD}; b; #else; c; #endif", "#if X; a; #else; c; #endif"),
        (f"#if {OLD}; a; #elif {OLD}; b; #elif {NEW}; #if {NEW}; c; #endif; #else; d; #endif", "c"),
        (f"#if A && {NEW} && (B || {OLD}) // why; a; #endif", "#if A && (B) // why; a; #endif"),
        (f"#if({NEW})&&A; a; #endif", "#if A; a; #endif"),
        (f"#if !({OLD} && A); a; #endif", "a"),
        (f"#define HAS ({NEW})", "#define HAS 1"),
        (f"#define HAS ({NEW} && {LIVE})", f"#define HAS ({LIVE})"),
        (f"#define HAS ({NEW} && MASK)", "#define HAS (1 && MASK)"),
    ],
)
def test_stale_branches_and_operands_are_removed(before, after):
    assert fixed(lines(before), *STALE) == lines(after)


def test_a_fix_keeps_every_other_byte():
    before = b"\xef\xbb\xbf#if CUDART_VERSION >= 11000\r\nint caf\xe9;\r\n#endif"
    assert fixed({"a.cu": before}, *STALE) == {"a.cu": b"\xef\xbb\xbfint caf\xe9;\r\n"}


def test_the_last_sign_of_hip_is_not_deleted_while_a_test_serves_it():
    text = lines(f"#if {OLD} && !defined(USE_ROCM); a; #endif; #if {NEW}; b; #endif")
    assert (lint(text, *STALE).lines, fixed(text, *STALE)) == ([1], text)


def test_a_platform_that_is_ruled_out_keeps_no_test_alive():
    text = lines(f"#ifdef USE_ROCM; #endif; #if {NEW}; a; #endif")
    assert lint(text, *STALE).lines == []
    assert lint(text, *STALE, "-UUSE_ROCM").lines == [3]


@pytest.mark.parametrize(
    ("rule", "before", "after"),
    [
        ("invalid-arch-value", "__CUDA_ARCH__ >= 809u", "__CUDA_ARCH__ >= 890u"),
        ("invalid-arch-value", "__CUDA_ARCH__ / 100 >= 86", "__CUDA_ARCH__ / 100 >= 86"),
        ("invalid-version-value", "(11800) <= CUDART_VERSION", "(11080) <= CUDART_VERSION"),
        ("invalid-version-value", "CUBLAS_VERSION >= 12205", "CUBLAS_VERSION >= 120205"),
        ("split-version-compare", "M >= 12 && m >= 5", "M > 12 || (M == 12 && m >= 5)"),
        ("split-version-compare", "!(M < 12 || m < 2)", "!(M < 12 || (M == 12 && m < 2))"),
        ("split-version-compare", "m > 1 && X && (M > 11)", "(M > 12 || (M == 12 && m > 1)) && X"),
        ("redundant-condition", "__CUDA_ARCH__ >= 900 || __CUDA_ARCH__ == 1000", "__CUDA_ARCH__ >= 900"),
        ("stale-arch-guard", "__CUDA_ARCH__ >= 700", "defined(__CUDA_ARCH__)"),
        ("stale-arch-guard", "__CUDA_ARCH__ >= 700 && __CUDA_ARCH__ >= 900", "__CUDA_ARCH__ >= 900"),
    ],
)
def test_conditions_are_rewritten(rule, before, after):
    text = "#define M __CUDACC_VER_MAJOR__\n#define m __CUDACC_VER_MINOR__\n#if {}\n#endif\n"
    assert fixed(text.format(before), "--select", rule, "--archs", "8.0") == text.format(after)


def test_the_missing_header_is_included_outside_any_function():
    before = "// Title\nvoid f() {\n#if CUDA_VERSION >= 12000\n#endif\n}\n"
    assert fixed(before, "--select", "undefined-version-macro") == "#include <cuda.h>\n" + before


def test_a_split_comparison_names_the_toolkits_that_fail():
    text = "#if __CUDACC_VER_MAJOR__ >= 12 && __CUDACC_VER_MINOR__ >= 5\n#endif\n"
    [finding] = lint(text, "--select", "split-version-compare").findings
    assert finding["message"].endswith("is false on CUDA 13.0 to 13.4")
    assert finding["toolkits"] == ["13.0", "13.1", "13.2", "13.3", "13.4"]


def test_a_wrong_capability_names_the_targets_that_it_misjudges():
    [finding] = lint("#if __CUDA_ARCH__ >= 809\n#endif\n", "--select", "invalid-arch-value").findings
    assert finding["message"].endswith("is true on compute capability 8.6, 8.7 and 8.8")


def test_a_long_chain_of_value_calls_is_interpreted():
    chain = "".join(f'.value("v{number}", {number})' for number in range(60))
    text = f"bool f(const cudaDeviceProp& p) {{\n  bind(){chain};\n  return p.major >= 80;\n}}\n"
    assert lint(text, "--select", "invalid-arch-value").lines == [3]


HOPPER_ONLY = '#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900\n#error "needs Hopper"\n#endif\n'


def test_a_reached_error_names_its_targets_and_its_cause():
    [finding] = lint(HOPPER_ONLY, "--select", "reachable-error", "--archs", "7.5;8.0;9.0").findings
    assert (finding["archs"], [place["line"] for place in finding["related"]]) == (["sm_75", "sm_80"], [1])


def test_many_unlisted_sources_that_refuse_the_targets_have_targets_of_their_own():
    files = {f"kernel_{number}.cu": f"{HOPPER_ONLY}int kernel_{number};\n" for number in range(12)}
    files["newer.cu"] = '#if CUDART_VERSION < 13000\n#error "needs CUDA 13"\n#endif\n'
    files["table.cu"] = '#if __CUDA_ARCH__ <= 800\n#else\n#error "unknown target"\n#endif\n'
    result = lint(files, "--select", "reachable-error", "--archs", "8.0;9.0", "--min-cuda", "12.0")
    assert result.places == [("reachable-error", "table.cu", 3)]
    assert "13 of 14 #error directives" in result.err


@pytest.mark.parametrize(
    "condition",
    [
        "",
        "CUDA_VERSION >=",
        "(CUDA_VERSION >= 11000",
        "CUDA_VERSION >= 11000)",
        "&& __CUDA_ARCH__ > 8 ||",
        "! > 1 CUDA_VERSION",
    ],
)
def test_malformed_conditions_are_passed_over(condition):
    text = f"#include <cuda.h>\n#if {condition}\n#endif\n#define X {condition}\nint x = {condition}"
    result = lint(text, "--select", "split-version-compare,stale-workaround", "--min-cuda", "10.0")
    assert (result.findings, result.json["skipped"]) == ([], [])
