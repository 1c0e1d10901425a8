"""Runs each of fixtures/RULE/CASE with that rule alone, and compares the findings with its `expect:` marks.

One rule's cases: pytest tests/test_fixtures.py -k RULE
"""

import re

import pytest

from fixture_cases import CASES, case_name, files_of, marks_in, prepared
from support import lint


def findings_of(case, respell=lambda data: data):
    files, flags = prepared(case)
    return lint({name: respell(data) for name, data in files.items()}, *flags)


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
