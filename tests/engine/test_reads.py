"""A remembered result must hand on what it read, or an edit could leave a task standing that it changes."""

import pytest

from culint.cli.arguments import parse, request_from
from culint.diagnostics.findings import Rule
from culint.engine.catalogue import all_rules
from culint.engine.check import open_workspaces
from culint.engine.tasks import Task, run_task
from culint.source.reads import Anywhere, Excerpt, Sought, readers_by_note
from culint.source.unknowns import Undecided
from culint.symbols.function import Function
from culint.symbols.index import index_of
from fixture_cases import CASES, case_name, prepared
from support import write

# Every third project with several files, which keeps the test quick.
PROJECTS = [case for case in CASES if case.is_dir() and case.name.startswith("bad_")][::3]


def lost_reads(folder, flags):
    """What a file's task reads on a new analysis, but does not own up to on one that has done the same before."""
    workspace = next(open_workspaces(request_from(parse(["check", "--no-cache", *flags, str(folder)]))))
    rules = [rule for rule in all_rules() if isinstance(rule, Rule)]
    for path in workspace.summaries.keys() & workspace.wanted:
        project, elsewhere = workspace.project([]), set(workspace.wanted) - {path}
        both = [run_task(project, rules, Task([path], ""), elsewhere) for _ in range(2)]
        readers = readers_by_note(both)
        again = {note for note, tasks in readers.items() if tasks & 2}
        excerpts = [each for each in again if type(each) is Excerpt]
        for note in readers.keys() - again:
            if type(note) is Excerpt:
                others = [(each.start, each.end) for each in excerpts if each.path == note.path]
                is_lost = note.path in project.by_path and note.path not in again
                is_lost &= not others or not is_covered(note.start, note.end, others, project.by_path.get(note.path))
            elif isinstance(note, str):
                is_lost = note in project.by_path and not any(each.path == note for each in excerpts)
            else:
                is_lost = type(note) in (Anywhere, Sought, Undecided)
            if is_lost:
                yield path, note


def is_covered(start, end, ranges, unit):
    """Only functions' bodies count. Any excerpt of a file stands for its declarations."""
    symbols = index_of(unit.project).in_file(unit) if unit else ()
    bodies = [each.item for each in symbols if isinstance(each, Function) and each.has_body]
    is_in_a_body = any(start < each.body_end and each.body_start < end for each in bodies)
    return not is_in_a_body or any(low <= start and end <= high for low, high in ranges)


@pytest.mark.parametrize("case", PROJECTS, ids=case_name)
def test_a_reused_result_counts_as_reading_what_it_first_read(tmp_path, monkeypatch, case):
    files, flags = prepared(case)
    write(tmp_path, files | {".git/HEAD": ""})
    monkeypatch.chdir(tmp_path)
    assert list(lost_reads(tmp_path, flags)) == []
