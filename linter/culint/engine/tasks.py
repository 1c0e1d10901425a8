"""A task is a family of rules on a group of files. Its result says what it read, and so which edits leave it true."""

import os
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct, field

from culint.answers.records import Answer, Explanation, KernelStates, spans_in
from culint.buildfiles.model import NO_BUILD
from culint.cuda.toolkits import DATA_FOLDER
from culint.diagnostics.findings import Finding, Rule
from culint.engine.errors import describe_failure
from culint.source.reads import Anywhere, Excerpt, Reads, Sought
from culint.source.spans import Span
from culint.source.unknowns import Kind, Undecided

if TYPE_CHECKING:
    from culint.preprocess.project import Project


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
    findings: list[tuple[str, Finding]] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    decided: list[tuple[Kind, Span]] = field(default_factory=list)
    undecided: list[Undecided] = field(default_factory=list)
    known: list[Known] = field(default_factory=list)
    # The files whose code it read.
    read: list[str] = field(default_factory=list)
    # The words that it looked for in every file, each between spaces.
    words_anywhere: str = ""
    # The same for the words, and the parts of words, that it looked for only in a set of files.
    words: str = ""
    parts: list[str] = field(default_factory=list)
    searched: bytes = b""
    # Files of which it read only the declarations and some ranges, each a start and an end. And the words whose uses
    # it looked for in them, between spaces.
    excerpts: dict[str, list[int]] = field(default_factory=dict)
    sought: str = ""
    answers: list[Answer] = field(default_factory=list)

    def looked_for(self, words: Collection[str], index: int) -> bool:
        """Whether it would have seen one of these words come or go in the file with this index."""
        spaced = [f" {word} " for word in words]
        if any(word in self.words_anywhere for word in spaced):
            return True
        is_searched = int.from_bytes(self.searched) >> index & 1
        return bool(is_searched) and any(
            word in self.words or any(part in word for part in self.parts) for word in spaced
        )


def run_task(project: "Project", rules: Sequence[Rule], task: Task, elsewhere: Collection[str]) -> Task:
    """Fills in a new task."""
    from culint.diagnostics.support import weighed  # a run from the cache needs no analysis
    from culint.diagnostics.why import with_missing_brackets

    project.turn_to(task.paths, elsewhere)
    with Reads() as reads:
        for rule in rules:
            project.heartbeat()
            try:
                found = weighed(rule, rule.check(project), project)
                task.findings.extend((rule.name, with_missing_brackets(each, project)) for each in found)
            except Exception as error:
                task.failures.append(("", f"in {rule.name}: {describe_failure(error)}"))
        task.known = list(_what_is_known(project))
    task.failures += project.failures.items()

    _take_notes(task, reads, project, notes_all=all(rule.shares for rule in rules))
    task.notices = list(_notices_about({*task.paths, *task.read, *task.excerpts}, project))
    return task


def _take_notes(task: Task, reads: Reads, project: "Project", *, notes_all: bool) -> None:
    """Unless its rules note all that they read, a task depends on the whole of its own files."""
    every_file = (1 << len(project.units)) - 1
    read, searched = set(() if notes_all else task.paths), 0
    words: list[str] = []
    anywhere: list[str] = []
    sought: list[str] = []
    for note in reads.flattened():
        if type(note) is Excerpt:
            ranges = task.excerpts.setdefault(note.path, [])
            if note.end:
                ranges += note.start, note.end
        elif isinstance(note, str):
            if os.sep in note:
                read.add(note)
            else:
                (words if note[0] == note[-1] == " " else task.parts).append(note)
        elif isinstance(note, int):
            searched |= note if note >= 0 else 1 << ~note
        elif isinstance(note, Anywhere):
            anywhere.append(note.word)
        elif isinstance(note, Sought):
            sought.append(note.word)
        elif isinstance(note, Undecided):
            task.undecided.append(note)
        elif isinstance(note, KernelStates | Explanation):
            task.answers.append(note)
        elif isinstance(note, tuple):
            task.decided.append(note)
    for span in _spans_in(task):
        if span.path in project.by_path:
            task.excerpts.setdefault(span.path, []).extend((span.start, span.end))
        else:
            read.add(span.path)
    # The cache as a whole is tied to culint's own tables, wherever they are installed.
    task.read = [path for path in read if not path.startswith(DATA_FOLDER)]
    task.excerpts = {
        path: each for path, each in task.excerpts.items() if path not in read and not path.startswith(DATA_FOLDER)
    }
    task.sought = " ".join(("", *sought, ""))
    task.words_anywhere, task.words = " ".join(("", *anywhere, "")), "".join(words)
    task.searched = (searched & every_file).to_bytes(every_file.bit_length() // 8 + 1)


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


def _spans_in(task: Task) -> Iterator[Span]:
    for _, finding in task.findings:
        yield from (label.span for label in (finding.primary, *finding.related))
        yield from (edit.span for edit in (finding.fix.edits if finding.fix else ()))
        yield from filter(None, (*finding.dead, finding.cause))
    yield from (span for _, span in task.decided)
    yield from {span for answer in task.answers for span in spans_in(answer)}
    yield from (span for record in task.undecided for span in (record.span, record.unknown.span) if span)


def _notices_about(read: set[str], project: "Project") -> Iterator[str]:
    """A file's limit is hit once, by whichever task comes first, but it holds for each one that reads the file."""
    for notice in project.limits_hit:
        path = os.path.join(project.root, notice.partition(": ")[0])
        if path in read or notice not in project.earlier_limits:
            yield notice
