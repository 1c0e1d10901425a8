"""A remembered result must hand on what it read, or an edit could leave a task standing that it changes."""

import pytest

from culint.cli.arguments import parse, request_from
from culint.diagnostics.findings import Rule
from culint.engine.catalogue import all_rules
from culint.engine.check import open_workspaces
from culint.engine.tasks import Task, run_task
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
        first, again = (run_task(project, rules, Task([path], 0), elsewhere) for _ in range(2))
        yield from ((path, "file", other) for other in set(first.read) - {*again.read, *again.excerpts})
        for other, ranges in first.excerpts.items():
            if other not in again.read and (
                other not in again.excerpts or not is_covered(ranges, again.excerpts[other], project.unit(other))
            ):
                yield path, "excerpt", other
        for field in ("words_anywhere", "sought"):
            yield from (
                (path, field, word) for word in set(getattr(first, field).split()) - set(getattr(again, field).split())
            )
        yield from ((path, "record", record) for record in set(first.undecided) - set(again.undecided))


def is_covered(ranges, by, unit):
    """Only functions' bodies count. Any excerpt of a file stands for its declarations."""
    functions = [
        each.item for each in index_of(unit.project).in_file(unit) if isinstance(each, Function) and each.has_body
    ]
    read = zip(ranges[::2], ranges[1::2], strict=True)
    bodies = [
        (start, end)
        for start, end in read
        if any(start < each.body_end and each.body_start < end for each in functions)
    ]
    pairs = list(zip(by[::2], by[1::2], strict=True))
    return all(any(low <= start and end <= high for low, high in pairs) for start, end in bodies)


@pytest.mark.parametrize("case", PROJECTS, ids=case_name)
def test_a_reused_result_counts_as_reading_what_it_first_read(tmp_path, monkeypatch, case):
    files, flags = prepared(case)
    write(tmp_path, files | {".git/HEAD": ""})
    monkeypatch.chdir(tmp_path)
    assert list(lost_reads(tmp_path, flags)) == []
