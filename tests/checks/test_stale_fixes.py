"""The fix for a stale test leaves code that is ready to merge, and never touches a test that is wrong."""

import pytest

from support import fixed, lint

STALE = ("--select", "stale-workaround", "--min-cuda", "12.0")
NAMES = {"OLD": "CUDART_VERSION < 11020", "NEW": "CUDART_VERSION >= 11020"}


def code(text):
    """`|` ends a line, unless it is doubled."""
    for name, test in NAMES.items():
        text = text.replace(f"${name}", test)
    return "".join(line.replace("\0", "||") + "\n" for line in text.replace(" || ", " \0 ").split("|"))


TIDY = {
    "blank lines": ("a;||#if $OLD|b;|#endif||c;", "a;||c;"),
    "blank lines inside": ("a;||#if $NEW||b;||#endif||c;", "a;||b;||c;"),
    "neighbours": ("a;||#if $OLD|b;|#endif|#if $OLD|c;|#endif||d;", "a;||d;"),
    "start of a block": ("void f() {|#if $OLD|  a;|#endif||  b;|}", "void f() {|  b;|}"),
    "end of a block": ("void f() {|  b;||#if $OLD|  a;|#endif|}", "void f() {|  b;|}"),
    "end of the file": ("a;||#if $OLD|b;|#endif", "a;"),
    "comment on dead code": ("a;||// A copy of the header's.|#if $OLD|b;|#endif||c;", "a;||c;"),
    "comment on what follows": ("a;|// Clean up.|#if $OLD|b;|#endif|c;", "a;|// Clean up.|c;"),
    "comment on the test": ("a;|// Pools came with CUDA 11.2.|#if $NEW|b;|#else|c;|#endif", "a;|b;"),
    "comment with a bare version": ("a;|// Pools were added in 11.2.|#if $NEW|b;|#endif", "a;|b;"),
    "comment with another version": ("a;|// Fast since 12.4.|#if $NEW|b;|#endif", "a;|// Fast since 12.4.|b;"),
    "comment in the arm": ("a;|#if $OLD|c;|#else|// CUDA 11.2 and later|b;|#endif", "a;|b;"),
    "comment on live code": ("a;|// Free it.|#if $NEW|b;|#endif", "a;|// Free it.|b;"),
    "comment on a later toolkit": ("a;|// Slow with CUDA 12.4.|#if $NEW|b;|#endif", "a;|// Slow with CUDA 12.4.|b;"),
    "licence": ("// Copyright us|#if $OLD|b;|#endif||c;", "// Copyright us||c;"),
    "echo": ("#if X && $NEW|a;|#else  // $OLD|b;|#endif  // X && $NEW", "#if X|a;|#else|b;|#endif"),
    "indented": ("#if $NEW|#  ifdef X|#    define Y 2|#  endif|#endif", "#ifdef X|#  define Y 2|#endif"),
    "indented code": ("int a;|#if $NEW|    void f() {|      g();|    }|#endif", "int a;|void f() {|  g();|}"),
    "macro": ("int a;|#if $NEW|#define F \\|  g()|#endif", "int a;|#define F \\|  g()"),
    "emptied": ("a;||#ifdef X|#if $OLD|b;|#endif|#endif||c;", "a;||c;"),
    "flag": ("#if $NEW|#define HAS 1|#else|#define HAS 0|#endif||#if HAS|a;|#else|b;|#endif", "a;"),
    "flag of the past": ("#if $OLD|#define LACKS|#endif|#ifndef LACKS|a;|#else|b;|#endif", "a;"),
    "flag as a test": ("z;||// Pools?|#define HAS ($NEW)||#if HAS && X|a;|#endif", "z;||#if X|a;|#endif"),
    "flag of a flag": ("#define A ($NEW)|#if A|#define B|#endif|#ifdef B|a;|#else|b;|#endif", "a;"),
    "flag in a statement": ("#define HAS ($NEW)|void f() {|  if (!HAS) old();|  a();|}", "void f() {|  a();|}"),
    "flag as a value": ("#define HAS ($NEW)|T<HAS> t;|#if !HAS|b;|#endif", "#define HAS 1|T<HAS> t;"),
    "flag for others": ("#if $NEW|#define HAS 1|#endif", "#define HAS 1"),
    "flag that a build may set": (
        "#ifndef HAS|#define HAS ($NEW)|#endif|#if HAS|a;|#endif",
        "#ifndef HAS|#define HAS 1|#endif|#if HAS|a;|#endif",
    ),
    "number": ("#if $NEW|#define N 4|#endif|#if N > 2|a;|#endif", "#define N 4|#if N > 2|a;|#endif"),
}
STATEMENTS = {
    "both arms": ("  z();|  if ($NEW) {|    a();|  } else {|    b();|  }", "  z();|  a();"),
    "else": ("  z();|  if constexpr ($OLD) {|    a();|  } else {|    b(1,|      2);|  }", "  z();|  b(1,|    2);"),
    "no braces": ("  if ($OLD)|    a();|  else|    b();", "  b();"),
    "one line": ("  if ($NEW) a(); else b();|  c();", "  a();|  c();"),
    "dead": ("  z();||  // For the old driver.|  if ($OLD) {|    a();|  }||  c();", "  z();||  c();"),
    "first rung": ("  if ($OLD) {|    a();|  } else if (x) {|    b();|  }", "  if (x) {|    b();|  }"),
    "last rung": ("  if (x) {|    b();|  } else if ($OLD) {|    a();|  }", "  if (x) {|    b();|  }"),
    "middle rung": ("  if (x) b();|  else if ($NEW) a();|  else c();", "  if (x) b();|  else a();"),
    "body of a loop": ("  while (x) if ($OLD) a();|  c();", "  while (x) {}|  c();"),
    "declaration": ("  if ($NEW) {|    Lock lock(m);|  }|  c();", "  {|    Lock lock(m);|  }|  c();"),
    "early return": ("  if ($NEW) {|    return a();|  }|  b();|  return c();", "  return a();"),
    "operand": ("  if (x && $NEW) a();", "  if (x) a();"),
    "initialiser": ("  const bool has = $NEW;", "  const bool has = true;"),
    "choice": ("  g($NEW ? a + 1 : b, c);", "  g(a + 1, c);"),
    "other choice": ("  int n = ($OLD) ? a : b * 2;", "  int n = b * 2;"),
    "effect": ("  if (g() && $OLD) a();",) * 2,
    "macro with no semicolon": ("  if ($OLD) LOG(x)|  int y = a();",) * 2,
    "directive inside": ("  if ($OLD) {|#ifdef X|    a();|#endif|  }",) * 2,
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("name", [*TIDY, *STATEMENTS])
def test_the_result_is_ready_to_merge(name, line_end):
    before, after = TIDY.get(name) or [f"void f() {{|{body}|}}" for body in STATEMENTS[name]]
    assert fixed(code(before).replace("\n", line_end), *STALE) == code(after).replace("\n", line_end)


def test_a_flag_is_followed_into_other_files():
    files = {
        "config.cuh": code("#pragma once|#if $NEW|#define HAS_POOLS|#endif|int a;"),
        "a.cu": code('#include "config.cuh"|#ifdef HAS_POOLS|int b;|#else|int c;|#endif'),
    }
    assert fixed(files, *STALE) == {"config.cuh": "#pragma once\nint a;\n", "a.cu": '#include "config.cuh"\nint b;\n'}


def test_a_flag_stays_while_a_file_that_may_not_see_it_tests_it():
    files = {"config.cuh": code("#if $NEW|#define HAS_POOLS|#endif"), "a.cu": code("#ifdef HAS_POOLS|int b;|#endif")}
    assert fixed(files, *STALE) == files | {"config.cuh": "#define HAS_POOLS\n"}


MAJOR, MINOR = "__CUDACC_VER_MAJOR__", "__CUDACC_VER_MINOR__"


@pytest.mark.parametrize(
    "test",
    [
        f"#if {MAJOR} >= 11 && {MINOR} >= 8",
        f"#if !({MAJOR} < 11 || {MINOR} < 8)",
        f"#if {MINOR} >= 8",
        f"#define AT_LEAST(a, b) ({MAJOR} >= a && {MINOR} >= b)|#if AT_LEAST(12, 8)",
        "#define AT_LEAST(n) (CUDART_VERSION >= n)|#if AT_LEAST(11800)",
        "#if CUDART_VERSION >= 1108",
    ],
)
def test_a_wrong_test_is_never_stale(test):
    text = code(f"{test}|fast();|#else|slow();|#endif")
    flags = ("--select", "stale-workaround", "--min-cuda", "13.0")
    assert (lint(text, *flags).findings, fixed(text, *flags)) == ([], text)


def test_a_wrong_test_survives_the_removal_of_its_outer_half():
    after = fixed(code(f"#if {MAJOR} >= 11|#if {MINOR} >= 8|fast();|#endif|#endif"), *STALE[:-1], "13.0")
    assert "fast();" in after
