import json

import pytest

from support import culint, lint_folder, write

pytestmark = pytest.mark.usefixtures("probes")


@pytest.fixture
def project(tmp_path, probes):
    settings = 'baseline = "known.json"\narchs = "8.0"'
    write(tmp_path, {"culint.toml": settings, "a.cu": "f(BAD);\ng(BAD);\n", "sub/b.cu": "BAD\nDEF(x)\nUSE(x)\n"})
    assert lint_folder(tmp_path, "--write-baseline").status == 0
    return tmp_path


def entries(project):
    document = json.loads((project / "known.json").read_text())
    assert document["version"] == 1
    return [entry["path"] for entry in document["findings"]]


def test_it_survives_moved_lines_respacing_and_another_working_directory(project):
    write(project, {"a.cu": "\r\n\r\n  g( BAD );\r\nint a;\r\nf(BAD);\r\n"})
    result = lint_folder(project)
    assert result.status == 0
    assert "4 in the baseline" in result.err
    assert lint_folder(project / "sub").status == 0


def test_new_findings_fail_even_with_the_same_text_or_cause(project):
    write(project, {"a.cu": "f(BAD);\ng(BAD);\nf(BAD);\nUSE(x)\n"})
    assert [(finding["line"], finding["count"]) for finding in lint_folder(project).findings] == [(3, 1), (4, 1)]


def test_failing_on_a_further_target_is_new(project):
    assert lint_folder(project, "--archs", "8.0;9.0", "a.cu").lines == [1, 2]


def test_pruning_drops_what_is_gone_and_adds_nothing(project):
    write(project, {"a.cu": "f(BAD);\nh(BAD);\n"})
    assert lint_folder(project, "--prune-baseline").lines == [2]
    assert entries(project) == ["a.cu", "sub/b.cu", "sub/b.cu"]
    (project / "sub/b.cu").unlink()
    lint_folder(project, "--prune-baseline")
    assert entries(project) == ["a.cu"]


@pytest.mark.parametrize("verb", ["--prune-baseline", "--write-baseline"])
@pytest.mark.parametrize("flags", [["a.cu"], ["--select", "probe-optional"]])
def test_a_partial_run_keeps_the_other_entries(project, verb, flags):
    before = (project / "known.json").read_bytes()
    lint_folder(project, verb, *flags)
    assert (project / "known.json").read_bytes() == before


@pytest.mark.parametrize(
    ("text", "message"),
    [("{", "not a culint baseline"), ("[]", "not a culint baseline"), ('{"version": 2}', "format 2")],
)
@pytest.mark.parametrize("flags", [[], ["--write-baseline"]])
def test_another_file_is_refused_and_left_alone(project, text, message, flags):
    write(project, {"known.json": text})
    result = culint(project, "check", *flags)
    assert (result.status, (project / "known.json").read_text()) == (2, text)
    assert message in result.err
