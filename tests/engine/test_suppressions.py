import pytest

from support import fixed, lint

pytestmark = pytest.mark.usefixtures("probes")


@pytest.mark.parametrize(
    "text",
    [
        "BAD // culint: ignore[probe] a reason",
        "BAD //culint:ignore [ probe-optional , probe ]",
        "/* culint: ignore[probe] */ BAD",
        "BAD // NOLINT // culint: ignore[probe]",
        "#if BAD  // culint: ignore[probe]\n#endif",
        "// culint: ignore[probe] a reason\n// that goes on\n\nBAD",
        "/*\n * culint: ignore[probe]\n */\nBAD",
        "// culint: ignore[probe]\n#define M \\\n  BAD",
        "\ufeff// culint: ignore[probe]\r\nBAD\r\n",
        "BAD\n\n// culint: ignore-file[probe]\n\nBAD",
        "// culint: ignore-start[probe]\nBAD\n\nBAD\n// culint: ignore-end[probe]",
        "DEF(x) // culint: ignore[probe]\n\nUSE(x)",
    ],
)
def test_hidden(text):
    result = lint(text)
    assert result.findings == []
    assert "suppressed" in result.err


@pytest.mark.parametrize(
    "text",
    [
        'f("// culint: ignore[probe]");\nBAD',
        'auto s = R"(\n// culint: ignore-file[probe])"; BAD',
        "BAD; // culint: ignore[probe]\nBAD",
        "// culint: ignore[probe-optional]\nBAD",
        "// Write `culint: ignore[probe]` to hide this.\nBAD",
    ],
)
def test_not_hidden(text):
    assert lint(text).places == [("probe", "example.cu", 2)]


def test_a_block_ends():
    assert lint("// culint: ignore-start[probe]\nBAD\n// culint: ignore-end\nBAD").lines == [4]


def test_build_files_use_hashes():
    text = 'set(A BAD)  # culint: ignore[probe]\nset(BAD "# culint: ignore[probe]")\n'
    assert lint({"CMakeLists.txt": text}).places == [("probe", "CMakeLists.txt", 2)]


def test_a_comment_is_used_by_a_finding_in_another_file():
    files = {"a.cuh": "DEF(x) // culint: ignore[probe]", "b.cu": "USE(x)"}
    assert lint(files, "a.cuh").findings == lint(files, "b.cu").findings == []


@pytest.mark.parametrize(
    ("comment", "message"),
    [
        ("ignore[probe]", "suppression of `probe` hides nothing"),
        ("ignore-file[probe]", "suppression of `probe` hides nothing"),
        ("ignore[prob]", "did you mean `probe`?"),
        ("ignore", "names no rule"),
        ("ignore-start[probe]", "no `ignore-end`"),
        ("ignore-end[probe]", "no `ignore-start`"),
    ],
)
def test_unused(comment, message):
    [finding] = lint(f"int a; // culint: {comment}\n").findings
    assert finding["rule"] == "unused-suppression"
    assert message in finding["message"]


def test_only_rules_that_ran_are_judged():
    text = "// culint: ignore[probe-optional]\nint a;"
    assert lint(text).lines == []
    assert lint(text, "--extend-select", "probe-optional").lines == [1]
    assert lint("// culint: ignore[probe, unused-suppression]\nint a;").lines == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("int a;  // culint: ignore[probe] why\r\nint b;\r\n", "int a;\r\nint b;\r\n"),
        ("\ufeff  // culint: ignore[probe]\nint a;", "\ufeffint a;"),
        ("int/* culint: ignore[probe] */a;", "int a;"),
        ("MAYBE // culint: ignore[probe, probe-optional] why", "MAYBE // culint: ignore[probe-optional] why"),
        ("#define M \\\n// culint: ignore[probe]\nint a;", "#define M \\\n\nint a;"),
        ("int a; // kept // culint: ignore[probe]", "int a; // kept // culint: ignore[probe]"),
    ],
)
def test_the_fix_removes_only_what_is_unused(before, after):
    assert fixed(before, "--select", "ALL") == after


def test_suppressions_past_the_limit_are_reported():
    result = lint("BAD /* culint: ignore[probe] */\n" * 2001, "--select", "probe,unused-suppression")
    assert result.places == [("probe", "example.cu", 2001), ("unused-suppression", "example.cu", 2001)]
    assert "limit of 2,000" in result.findings[1]["message"]


@pytest.mark.parametrize("filler", ["/", " ", "#", "culint: ignore ", "\\'"])
@pytest.mark.parametrize(("name", "opener"), [("a.cu", "//"), ("a.cmake", "#")])
def test_a_huge_comment_is_read(name, opener, filler):
    text = f"{opener} about culint {filler * 100_000}.\n\nBAD {opener} culint: ignore[probe]\nBAD"
    assert lint({name: text}, "--select", "probe").lines == [4]
