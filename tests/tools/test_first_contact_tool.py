from collections import Counter

import pytest

from support import write
from tools.first_contact import records
from tools.first_contact.__main__ import main
from tools.first_contact.records import Finding, Round, Run


def test_every_error_is_read_and_ten_warnings_of_each_rule():
    kinds = [("vla", "error")] * 15 + [("vla", "warning")] * 15 + [("dropped-arch", "warning")] * 3
    findings = [Finding("a/b", f"a.cu:{line}", *kind) for line, kind in enumerate(kinds)]
    chosen = records.to_read(findings, 1)
    assert chosen == records.to_read(reversed(findings), 1)
    assert Counter((each.rule, each.severity) for each in chosen) == dict(zip(kinds[::15], (15, 10, 3), strict=True))


def test_every_recorded_finding_has_a_label_and_the_docs_have_the_figures():
    rounds = records.stored(records.FOLDER)
    assert all(each.label and each.why for record in rounds.values() for each in record.read)
    assert records.figures(rounds) in (records.FOLDER.parents[2] / "docs/accuracy.md").read_text()


def test_a_round_is_run_again_with_its_labels(tmp_path, monkeypatch, capsys):
    write(tmp_path, {"a+b/a.cu": "void f(int n) { float a[n]; }\n"})
    read = [Finding("a/b", "a.cu:1", "vla", "error", "actionable"), Finding("a/b", "a.cu:9", "vla", "error", "false")]
    records.store(Round("0", [Run("a/b", "1")], read), tmp_path / "1.json")
    monkeypatch.setattr(records, "FOLDER", tmp_path)
    assert main(["again", str(tmp_path), "1"]) == 0
    out = capsys.readouterr().out
    assert "a.cu:1: [actionable] error[vla]" in out
    assert "a.cu:9: [false] gone: vla" in out
    with pytest.raises(SystemExit):
        main(["new", str(tmp_path), "a/b@2"])
