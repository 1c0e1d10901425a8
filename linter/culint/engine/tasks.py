"""A task is a family of rules on a group of files. Its result says what it read, and so which edits leave it true."""

import gc
import os
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct, field

from culint.answers.records import Answer, Explanation, KernelStates, spans_in
from culint.buildfiles.model import NO_BUILD
from culint.diagnostics.findings import Finding, Rule
from culint.engine.dependencies import Dependencies, TaskSet, indexed
from culint.engine.errors import describe_failure
from culint.preprocess.graphs import set_bits
from culint.source.readers import Reader
from culint.source.reads import Excerpt, Reads, readers_by_note
from culint.source.spans import Span
from culint.source.unknowns import Kind, Undecided

if TYPE_CHECKING:
    from culint.preprocess.project import Project

# A family with no rules: it finds the files whose tasks in a run on the whole tree may report on these.
SCOPE = "scope"
_NEW_OBJECTS = 200_000
_RECORDS = (Undecided, KernelStates, Explanation, tuple)


class Known(Struct, array_like=True):
    """What is known of one CUDA file's build."""

    path: str
    # Why it has no targets, or nothing if it has.
    obstacle: str
    has_min_cuda: bool
    is_compiled: bool


class Task(Struct, array_like=True):
    paths: list[str]
    family: str
    notes_all: bool = True
    findings: list[tuple[str, Finding]] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    decided: list[tuple[Kind, Span]] = field(default_factory=list)
    undecided: list[Undecided] = field(default_factory=list)
    known: list[Known] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    readers: list[Reader] = field(default_factory=list)
    homes: list[str] = field(default_factory=list)  # the result of a SCOPE task


class Batch(Struct, array_like=True):
    """The tasks that one process ran on one analysis."""

    tasks: list[Task | None]  # None once it has been done again
    dependencies: Dependencies

    def tasks_in(self, chosen: TaskSet = -1) -> list[Task]:
        return [task for index, task in enumerate(self.tasks) if task and chosen >> index & 1]


def run_task(project: "Project", rules: Sequence[Rule], task: Task, elsewhere: Collection[str]) -> Reads:
    """Fills in a new task, but for what `batch_of` takes from its notes."""
    from culint.diagnostics.support import weighed  # a run from the cache needs no analysis
    from culint.diagnostics.why import with_missing_brackets

    project.turn_to(task.paths, () if task.family == SCOPE else elsewhere)
    if gc.get_count()[0] > _NEW_OBJECTS:
        gc.collect(0)  # the earlier tasks' analyses. What lasts is visited only this once.
    with Reads() as reads:
        for rule in rules:
            project.heartbeat()
            try:
                found = weighed(rule, rule.check(project), project)
                task.findings.extend((rule.name, with_missing_brackets(each, project)) for each in found)
            except Exception as error:
                task.failures.append(("", f"in {rule.name}: {describe_failure(error)}"))
        if task.family == SCOPE:
            from culint.checks.scope import homes_around_checked

            task.homes = project.attempt(project.checked[0], homes_around_checked, project, elsewhere)
        task.known = list(_what_is_known(project))
    task.failures += project.failures.items()
    task.notices += project.limits_hit - project.earlier_limits
    # Unless its rules note all that they read, a task depends on the whole of its own files.
    task.notes_all = all(rule.shares for rule in rules)
    if not task.notes_all:
        reads.notes.update(task.paths)
    reads.notes.update(map(excerpt_of, _spans_of_findings(task)))
    return reads


def batch_of(done: Sequence[tuple[Task, Reads]], project: "Project") -> Batch:
    tasks = [task for task, _ in done]
    readers = readers_by_note([reads for _, reads in done])
    records = [(note, chosen) for note, chosen in readers.items() if type(note) in _RECORDS]
    for record, chosen in records:
        for span in _add_record(record, [tasks[index] for index in set_bits(chosen)]):
            readers[excerpt_of(span)] = readers.get(excerpt_of(span), 0) | chosen
    batch = Batch([*tasks], indexed(readers, project))
    # A file's limit is hit once, by whichever task comes first, but it holds for each one that reads the file.
    for notice in project.limits_hit:
        if unit := project.by_path.get(os.path.join(project.root, notice.partition(": ")[0])):
            for task in batch.tasks_in(batch.dependencies.reading(unit.index)):
                task.notices.append(notice)
    return batch


def excerpt_of(span: Span) -> Excerpt:
    return Excerpt(span.path, span.start, span.end)


def _add_record(record: Hashable, tasks: list[Task]) -> Iterable[Span]:
    """Gives the places that it names."""
    if isinstance(record, Undecided):
        for task in tasks:
            task.undecided.append(record)
        return filter(None, (record.span, record.unknown.span))
    if isinstance(record, KernelStates | Explanation):
        for task in tasks:
            task.answers.append(record)
        return spans_in(record)
    assert isinstance(record, tuple)
    for task in tasks:
        task.decided.append(record)
    return [record[1]]


def _what_is_known(project: "Project") -> Iterator[Known]:
    for unit in project.checked:
        if unit.suffix in (".cu", ".cuh") or unit.mentions("__global__") or unit.mentions("__CUDA_ARCH__"):
            build, why = unit.build, ""
            if build.images is None:
                obstacle = build.obstacle or NO_BUILD
                span, why = obstacle.span, obstacle.reason
                why += (
                    f" ({project.relative(span.path)}:{project.files[span.path].line_of(span.start)})" if span else ""
                )
            yield Known(unit.path, why, build.min_cuda is not None, build.is_compiled)


def _spans_of_findings(task: Task) -> Iterator[Span]:
    for _, finding in task.findings:
        yield from (label.span for label in (finding.primary, *finding.related))
        yield from (edit.span for edit in (finding.fix.edits if finding.fix else ()))
        yield from filter(None, (*finding.dead, finding.cause))
