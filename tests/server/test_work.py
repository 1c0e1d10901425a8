"""What the server does and does not ask of the engine, counted in this process."""

import asyncio
import gc
import os
import subprocess
import threading
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from culint.engine import running
from culint.parse import scan
from culint.preprocess.project import Project
from culint.server.documents import Document
from culint.server.ignoring import ignoring_edits
from culint.server.positions import Buffer, Columns, differences
from culint.server.reviewing import Reviewer, Superseded
from culint.server.session import Session
from culint.source.files import SourceFile
from fixture_cases import prepared
from support import CULINT, REPOSITORY, lint, write

VLA = b'#include "b.h"\nvoid f(int n) { float v[n]; }\n'


def documents(path, version):
    return {path: Document("file://" + path, version, Buffer(path, b"\n" * version + VLA))}


@pytest.fixture
def path(tmp_path):
    write(tmp_path, {"src/a.cu": VLA, "src/b.h": "", "src/deep/c.cu": ""})
    return str(tmp_path / "src" / "a.cu")


def test_an_edit_lists_no_folder_and_scans_one_file(path):
    reviewer = Reviewer()
    reviewer.review(documents(path, 0), path)
    with (
        mock.patch.object(os, "scandir", wraps=os.scandir) as listed,
        mock.patch.object(scan, "scan", wraps=scan.scan) as scanned,
    ):
        assert len(reviewer.review(documents(path, 1), path).report.each) == 1
    assert listed.call_count == 0
    assert [call.args[0].path for call in scanned.call_args_list if call.args[0].data] == [path]


def alive():
    gc.collect()
    return sum(isinstance(each, Project | SourceFile) for each in gc.get_objects())


def test_edits_leave_nothing_behind(path):
    reviewer, counts = Reviewer(), []
    for version in range(60):
        reviewer.review(documents(path, version), path)
        reviewer.project(documents(path, version), path)
        if version in (9, 59):
            counts.append(alive())
    assert counts[1] <= counts[0]


def test_no_rule_keeps_an_analysis_alive():
    """A Struct with `gc=False` that leads back to the project would: the collector cannot see through it."""
    cases = [case for folder in REPOSITORY.glob("fixtures/*") for case in sorted(folder.glob("bad_*"))[:2]]

    def findings():
        return [finding for files, flags in map(prepared, cases) for finding in lint(files, *flags).findings]

    with mock.patch.dict(os.environ, CULINT_JOBS="1"):
        assert findings()
        before = alive()
        findings()
    assert alive() <= before


def test_an_unwanted_check_stops_and_can_be_asked_for_again(path):
    reviewer, open_files = Reviewer(), documents(path, 0)
    with pytest.raises(Superseded):
        reviewer.review(open_files, path, lambda: False)
    assert len(reviewer.review(open_files, path).report.each) == 1


def test_a_fault_in_the_engine_is_shown_and_earlier_findings_stay(path):
    reviewer = Reviewer()
    earlier = reviewer.review(documents(path, 0), path).report
    with mock.patch.object(running, "run_rules", side_effect=KeyError("x")):
        review = reviewer.review(documents(path, 1), path)
    assert review.report is earlier and "culint failed: KeyError" in review.problem


@pytest.mark.asyncio
async def test_edits_that_overtake_a_check_are_answered_once(path):
    published, began, go_on = asyncio.Queue(), threading.Event(), threading.Event()
    session = Session(mock.Mock(text_document_publish_diagnostics=published.put_nowait))
    run_rules = running.run_rules

    def held_up(workspace):
        began.set()
        go_on.wait()
        return run_rules(workspace)

    with mock.patch.object(running, "run_rules", side_effect=held_up) as checks:
        task = asyncio.create_task(session.run())
        session.opened(documents(path, 0)[path])
        await asyncio.to_thread(began.wait, 120)
        for version in range(1, 20):
            session.edited(documents(path, version)[path])
            await asyncio.sleep(0)
        go_on.set()
        assert (await asyncio.wait_for(published.get(), 120)).version == 19
        task.cancel()
    assert checks.call_count == 2


def test_the_server_ends_quietly_when_its_input_does():
    result = subprocess.run([*CULINT, "server", "--stdio"], input=b"", capture_output=True, timeout=120)
    assert (result.returncode, result.stdout, result.stderr) == (1, b"", b"")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.cu", 'asm(R"(\n  HERE\n)");'),
        ("setup.py", "x = '''\n\"HERE\n'''"),
        ("CMakeLists.txt", 'set(A "80\n# HERE\n")'),
        ("CMakeLists.txt", "set(A [=[ ]]\nHERE\n]=])"),
    ],
)
def test_a_comment_is_never_put_inside_a_literal(name, text):
    edits = ignoring_edits(SourceFile(name, text.encode()), text.index("HERE"), "vla")
    assert [edit.span.start for edit in edits] == [0, len(text)]


TEXTS = st.text("a \n\r\f\ufeffé漢😀", max_size=30)


@settings(derandomize=True, deadline=None)
@given(TEXTS, st.sampled_from(["utf-8", "utf-16", "utf-32"]))
def test_offsets_and_positions_agree(text, encoding):
    source, columns = Buffer("a.cu", text.encode()), Columns(encoding)
    for length in range(len(text) + 1):
        if text[length - 1 : length + 1] != "\r\n":
            offset = len(text[:length].encode())
            assert columns.offset(source, columns.position(source, offset)) == offset


@settings(derandomize=True, deadline=None)
@given(TEXTS, TEXTS)
def test_differences_turn_one_text_into_the_other(before, after):
    data, after = before.encode(), after.encode()
    for start, end, first, last in reversed(list(differences(data, after))):
        data = data[:start] + after[first:last] + data[end:]
    assert data == after
