"""One answer by every road: a file that is named alone, or open in an editor, and any way of cutting up the work."""

from contextlib import chdir

import pytest
from msgspec import structs

from culint.engine import scheduling
from culint.engine.check import check
from culint.server import reviewing
from culint.server.documents import Document
from culint.server.positions import Buffer
from fixture_cases import CASES, case_name, prepared
from support import write
from tools.corpus.roads import Roads

pytestmark = pytest.mark.parametrize("case", [case for case in CASES if case.is_dir()], ids=case_name)


@pytest.fixture
def roads(case, tmp_path):
    files, flags = prepared(case)
    write(tmp_path, files | {".git/HEAD": ""})
    with chdir(tmp_path):
        return Roads(tmp_path, flags)


def test_a_named_file_gets_the_findings_that_touch_it(roads):
    assert list(map(str, roads.named_alone(roads.whole.outcome.checked))) == []


def test_so_does_a_source_that_is_open_in_the_editor(roads, monkeypatch):
    monkeypatch.setattr(reviewing, "_FLAGS", roads.request.flags.then(reviewing._FLAGS))
    reviewer = reviewing.Reviewer()
    for part in roads.whole.parts:
        for path in part.workspace.summaries.keys() & part.outcome.checked:
            documents = {path: Document("", 0, Buffer(path, roads.whole.files[path].data))}
            assert list(map(str, roads.compared(path, reviewer.review(documents, path).report))) == []


def test_a_task_for_each_file_gives_the_same_outcome(roads, monkeypatch):
    monkeypatch.setattr(scheduling, "_FILES_OF_A_GROUP", 1)
    assert structs.asdict(check(roads.request, use_baseline=False).outcome) == structs.asdict(roads.whole.outcome)
