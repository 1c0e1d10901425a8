import pytest

from support import culint, lint, write

pytestmark = pytest.mark.usefixtures("probes")


def archs_by_path(files, *flags):
    return {finding["path"]: finding["archs"] for finding in lint(files, *flags).findings}


@pytest.mark.parametrize(
    "text",
    [
        'archs = ["8.0", "9.0a"]',
        'archs = "8.0;9.0a"',
        'archs = [8.0, "90a-real"]',
        "archs = [80, 'sm_90a']\nmin_cuda = 12",
        '[tool.culint]\narchs = "8.0 9.0a"',
        b'\xef\xbb\xbf# caf\xe9\r\narchs = "8.0, 9.0a"\r\n',
    ],
)
def test_settings_as_people_type_them(text):
    assert archs_by_path({"culint.toml": text, "a.cu": "BAD"}) == {"a.cu": ["sm_80", "sm_90a"]}


def test_the_flag_replaces_the_project_wide_list_and_an_override_forces_its_own():
    files = {
        "culint.toml": 'archs = ["8.0"]\n[[overrides]]\npaths = ["hopper"]\narchs = ["9.0a"]',
        "a.cu": "BAD",
        "hopper/deep/b.cu": "BAD ",
    }
    assert archs_by_path(files) == {"a.cu": ["sm_80"], "hopper/deep/b.cu": ["sm_90a"]}
    assert archs_by_path(files, "--archs", "7.5") == {"a.cu": ["sm_75"], "hopper/deep/b.cu": ["sm_90a"]}


def test_the_nearest_file_wins_whole_unless_it_extends():
    files = {
        "pyproject.toml": '[tool.culint]\narchs = ["8.0"]',
        "plain/pyproject.toml": '[project]\ndependencies = ["culint"]',
        "plain/a.cu": "BAD",
        "own/culint.toml": "",
        "own/a.cu": "BAD ",
        "child/culint.toml": 'extend = "../pyproject.toml"',
        "child/a.cu": "BAD  ",
    }
    expected = {"plain/a.cu": ["sm_80"], "own/a.cu": [], "child/a.cu": ["sm_80"]}
    assert archs_by_path(files) == expected
    assert archs_by_path(files, *expected) == expected
    assert lint(files, "own", ".").json["files"] == lint(files).json["files"]


def test_config_stands_in_for_the_nearest_file():
    files = {"culint.toml": 'archs = "8.0"', "ci.toml": 'archs = "9.0"', "a.cu": "BAD"}
    assert archs_by_path(files, "--config", "ci.toml") == {"a.cu": ["sm_90"]}


@pytest.mark.parametrize(
    ("settings", "flags", "expected"),
    [
        ("", [], {"probe"}),
        ("", ["--select", "ALL"], {"probe", "probe-optional"}),
        ("", ["--select", "ALL", "--ignore", "probe"], {"probe-optional"}),
        ('extend-select = ["probe-optional"]', [], {"probe", "probe-optional"}),
        ('ignore = ["probe"]', [], set()),
        ('ignore = ["probe"]', ["--extend-select", "probe"], {"probe"}),
        ('extend-select = ["probe-optional"]', ["--select", "probe"], {"probe"}),
        ('[[overrides]]\npaths = "*.cu"\nselect = ["probe-optional"]', [], {"probe-optional"}),
        ('[[overrides]]\npaths = "*.cuh"\nselect = ["probe-optional"]', [], {"probe"}),
    ],
)
def test_rule_selection(settings, flags, expected):
    result = lint({"culint.toml": settings, "a.cu": "BAD MAYBE", "b.cuh": ""}, *flags)
    assert {rule for rule, _, _ in result.places} == expected


@pytest.mark.parametrize(
    ("settings", "flags", "message"),
    [
        ('arch = "8.0"', [], "culint.toml: there is no setting `arch`; did you mean `archs`?"),
        ("archs = [", [], "culint.toml: "),
        ("archs = []", [], "archs: the list of architectures is empty"),
        ("archs = true", [], "archs: expected text"),
        ("min-cuda = 12.10", [], "CUDA 12.10 is not among"),
        ('fix = "yes"', [], "expected true or false"),
        ('extend = "culint.toml"', [], "extends itself"),
        ('extend = "gone.toml"', [], "gone.toml: No such file"),
        ("[overrides]\narchs = 80", [], "double brackets"),
        ("[[overrides]]\narchs = 80", [], "needs paths"),
        ('[[overrides]]\npaths = "*"\nfix = true', [], "concerns the whole run"),
        ('capability-helpers = { sm = "cc * 10" }', [], "expression of `major` and `minor`"),
        ('exclude = ["a\\\\"]', [], "exclude: "),
        ('exclude = ["*a*a*a*a*b"]', [], "limit of 4 stars"),
        ("archs = 80".encode("utf-16"), [], "UTF-16"),
        ("", ["--archs", "8.0;ampere"], "--archs: `ampere` is not an architecture"),
        ("", ["--archs", "11.8"], "no CUDA toolkit"),
        ("", ["--min-cuda", "12000"], "--min-cuda: `12000` is not a CUDA version"),
        ("", ["--min-cuda", "12.8", "--max-cuda", "12.0"], "is newer than"),
        ("", ["--select", "prob"], "did you mean `probe`?"),
        ("", ["--output-format", "xml"], "not one of"),
        ("", ["-D1X"], "not NAME or NAME=VALUE"),
        ("", ["-I", "gone"], "no such folder"),
        ("", ["--frobnicate"], "unknown argument --frobnicate"),
        ("", ["--archs"], "expected one argument"),
        ("", ["gone.cu"], "gone.cu: No such file"),
        ("", ["@gone"], "gone: No such file"),
        ("", ["-"], "--stdin-filename"),
        ("", ["--baseline", "gone.json"], "--write-baseline"),
        ("", ["--write-baseline"], "--baseline FILE"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(tmp_path, settings, flags, message):
    write(tmp_path, {"culint.toml": settings, "a.cu": "BAD"})
    result = culint(tmp_path, "check", "--exit-zero", *flags)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
