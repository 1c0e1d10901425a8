import os

import pytest

from culint.engine import runner, scanning
from culint.engine.check import Memory, Request, check
from culint.engine.workers import in_parallel
from culint.parse import scan
from support import culint, lint, lint_folder, write

pytestmark = pytest.mark.usefixtures("probes")


def test_findings_with_one_cause_are_one_with_a_count(tmp_path):
    write(tmp_path, {"a.cuh": "DEF(x)", "b.cu": "USE(x)\n" * 9 + "USE(x) // culint: ignore[probe]"})
    [finding] = lint_folder(tmp_path).findings
    assert (finding["line"], finding["count"]) == (1, 9)
    assert [(place["path"], place["line"]) for place in finding["related"]] == [
        ("a.cuh", 1),
        *(("b.cu", line) for line in range(2, 10)),
    ]
    text = culint(tmp_path, "check").out
    assert "(9 places)" in text
    assert text.count("also at") == 5
    assert "and at 3 more" in text


def test_identical_copies_give_one_finding():
    result = lint({"a/x.cu": "BAD\nBAD", "b/x.cu": "BAD\nBAD", "c/x.cu": "BAD\nBAD "})
    counts = [(finding["path"], finding["count"]) for finding in result.findings]
    assert counts == [("a/x.cu", 2), ("a/x.cu", 2), ("c/x.cu", 1), ("c/x.cu", 1)]


def test_a_rule_that_fails_hides_no_other_findings(tmp_path):
    write(tmp_path, {"a.cu": "BAD", "b.cu": "CRASH MAYBE"})
    for _ in range(2):
        result = culint(tmp_path, "check", "--select", "ALL", "--output-format", "json", "--exit-zero")
        assert (result.status, result.places) == (2, [("probe", "a.cu", 1), ("probe-optional", "b.cu", 1)])
        assert "RuntimeError: crashed" in result.err
        assert "Traceback" not in result.err


def test_a_scan_that_fails_hides_no_other_findings(tmp_path, monkeypatch):
    real = scan.scan
    monkeypatch.setattr(scan, "scan", lambda source: 1 / 0 if source.path.endswith("b.cu") else real(source))
    write(tmp_path, {"a.cu": "BAD", "b.cu": "int b;"})
    result = culint(tmp_path, "check", "--output-format", "json")
    assert (result.status, result.places) == (2, [("probe", "a.cu", 1)])
    assert "failed on b.cu" in result.err


def test_workers_change_no_finding(tmp_path, monkeypatch):
    write(tmp_path, {f"{n}.cu": f"BAD\nDEF(x{n})\nUSE(x{n * 7 % 60})\nOLD" for n in range(60)} | {"bad.cu": "#if"})
    alone = lint_folder(tmp_path)
    monkeypatch.setattr(scanning, "_FILES_FOR_A_WORKER", 1)
    monkeypatch.setattr(runner, "_WEIGHT_FOR_A_WORKER", 1)
    monkeypatch.setenv("CULINT_JOBS", "3")
    assert lint_folder(tmp_path) == alone
    monkeypatch.setattr(runner, "_MOST_OBJECTS", 0)
    assert lint_folder(tmp_path) == alone
    assert len(alone.findings) == 180


def test_the_job_of_a_lost_worker_is_done_again():
    parent = os.getpid()

    def work(job):
        if job == 1 and os.getpid() != parent:
            os._exit(9)
        return [job, int(os.getpid() == parent)]

    assert in_parallel(work, [0, 1, 2], list[int], 3) == [[0, 1], [1, 1], [2, 0]]


def test_memory_follows_buffers_and_the_disk(tmp_path, monkeypatch):
    write(tmp_path, {"culint.toml": "no-cache = true", "a.cu": "USE(x)", "b.cuh": ""})
    launcher, header = str(tmp_path / "a.cu"), str(tmp_path / "b.cuh")
    memory, scanned, real = Memory(), [], scan.scan
    monkeypatch.setattr(scan, "scan", lambda source: scanned.append(source.path) or real(source))

    def count(**buffers):
        return len(check(Request([launcher], buffers=buffers), memory).each)

    assert count() == 0
    scanned.clear()
    assert count(**{header: b"DEF(x)"}) == 1
    assert scanned == [header]
    assert count() == 0
    write(tmp_path, {"c.cuh": "DEF(x)"})
    assert count() == 1
