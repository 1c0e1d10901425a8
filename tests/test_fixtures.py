"""Runs each of fixtures/RULE/CASE with that rule alone, and compares the findings with its `expect:` marks.

One rule's cases: pytest tests/test_fixtures.py -k RULE
"""

import re

import pytest

from support import REPOSITORY, flags_in, lint

MARK = re.compile(rb"[ \t]*(?:(?://|#) expect: ([\w-]+(?:, *[\w-]+)*)|/\* expect: ([\w-]+) \*/)")
CASES = sorted(path for path in REPOSITORY.glob("fixtures/*/*") if not path.name.startswith("."))


def files_of(case):
    if case.is_file():
        return {case.name: case.read_bytes()}
    paths = sorted(path for path in case.rglob("*") if path.is_file() and ".culint_cache" not in path.parts)
    return {path.relative_to(case).as_posix(): path.read_bytes() for path in paths}


def marks_in(files):
    return sorted(
        (rule.strip(), name, data.count(b"\n", 0, mark.start()) + 1)
        for name, data in files.items()
        for mark in MARK.finditer(data)
        for rule in (mark[1] or mark[2]).decode().split(",")
    )


def findings_of(case, respell=lambda data: data):
    files = files_of(case)
    flags = [flag for data in files.values() for flag in flags_in(data.decode("utf-8", "replace"))]
    # The marks and flags are taken out, so that no rule that reads comments can see them.
    bare = {name: re.sub(rb"\A(//|#) flags:[^\r\n]*", b"", MARK.sub(b"", data)) for name, data in files.items()}
    return lint({name: respell(data) for name, data in bare.items()}, "--select", case.parent.name, *flags)


def case_name(case):
    return f"{case.parent.name}/{case.name}"


@pytest.mark.parametrize("case", CASES, ids=case_name)
def test_findings_match_the_marks(case):
    expected = marks_in(files_of(case))
    assert case.name.startswith("bad_" if expected else "good_"), "bad_* cases have marks, and good_* cases have none"
    result = findings_of(case)
    assert result.json["skipped"] == []
    assert result.json["files"] > 0
    assert sorted(result.places) == expected, [finding["message"] for finding in result.findings]


@pytest.mark.parametrize("case", CASES, ids=case_name)
def test_a_bom_and_crlf_change_nothing(case):
    def as_saved_on_windows(data):
        return b"\xef\xbb\xbf" + re.sub(rb"\r?\n", b"\r\n", data.removeprefix(b"\xef\xbb\xbf"))

    def without_fixes(result):
        return [finding | {"fix": None} for finding in result.findings]

    assert without_fixes(findings_of(case, as_saved_on_windows)) == without_fixes(findings_of(case))
