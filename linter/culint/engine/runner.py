"""Running tasks, in as many processes as their size is worth and memory allows."""

import gc
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import TYPE_CHECKING

from culint.diagnostics.findings import Needs, Rule
from culint.engine.tasks import Batch, Task, batch_of, run_task
from culint.engine.workers import MOST_JOBS, in_shares, worker_count
from culint.engine.workspace import Workspace
from culint.parse.summary import Summary
from culint.source.files import Files
from culint.source.readers import Reader
from culint.source.reads import Reads

if TYPE_CHECKING:
    from culint.engine.keeping import Keeping
    from culint.engine.task_store import TaskStore
    from culint.preprocess.project import Project

RUNNING_RULES = "Checking"
# An analysis that has made so many objects, which take over 2 GB, is dropped for a new one.
_MOST_OBJECTS = 25_000_000
# A file weighs the length of its distinct words: about 4,000 for a typical kernel file.
_WEIGHT_FOR_A_WORKER = 1_500
_JOBS_FOR_A_WORKER = 16
# Each worker follows names through the whole tree, so memory grows with its size times their number.
_MOST_BYTES_TIMES_WORKERS = 700_000_000


def _weights_of(paths: Sequence[str], summaries: Mapping[str, Summary]) -> list[int]:
    return [len(summaries[path].words) if path in summaries else 0 for path in paths]


def _size_of(paths: Iterable[str], summaries: Mapping[str, Summary]) -> int:
    return sum(summaries[path].size for path in paths if path in summaries)


def _most_workers(paths: Sequence[str], summaries: Mapping[str, Summary]) -> int:
    most = worker_count(_MOST_BYTES_TIMES_WORKERS // (_size_of(paths, summaries) + 1))
    return max(1, min(most, sum(_weights_of(paths, summaries)) // _WEIGHT_FOR_A_WORKER))


def _family_of(rule: Rule) -> str:
    """Rules that need the same knowledge mostly share their analyses: of what compiles, or of text."""
    return rule.shares or ("compiling" if rule.needs & (Needs.TARGETS | Needs.TOOLKITS) else "text")


def _as_jobs(due: list[Task], workers: int) -> list[list[Task]]:
    """One worker does all the tasks of neighbouring groups, which parse the same code, unless others would idle."""
    of_group: dict[tuple[str, int], list[Task]] = {}
    for task in due:
        of_group.setdefault((task.paths[0], len(task.paths)), []).append(task)
    units = [of_group[key] for key in sorted(of_group)] if len(of_group) >= workers else [[task] for task in due]
    count = min(len(units), workers * _JOBS_FOR_A_WORKER, MOST_JOBS)
    return [list(chain(*units[len(units) * each // count : len(units) * (each + 1) // count])) for each in range(count)]


class Runner:
    """Each process runs its tasks on one analysis, until that has taken in as much as memory should hold."""

    def __init__(self, workspace: Workspace, rules: Sequence[Rule]) -> None:
        self.workspace, self._rules, self.summaries = workspace, rules, workspace.summaries
        self._families: dict[str, list[Rule]] = {}
        for rule in rules:
            self._families.setdefault(_family_of(rule), []).append(rule)
        self._project: Project | None = None
        self._readers: list[Reader] | None = None
        self._parent = os.getpid()

    @property
    def families(self) -> frozenset[str]:
        return frozenset(self._families)

    def store(self, name: str, analysed: Sequence[str] = ()) -> "TaskStore":
        """Its tasks hold only for these rules, and for the `analysed` files if any are given."""
        return self._keeping.store(name, [*(rule.name for rule in self._rules), *analysed])

    @cached_property
    def _keeping(self) -> "Keeping":
        from culint.engine.keeping import Keeping

        return Keeping(self.workspace, self.project)

    def project(self, files: Files | None = None) -> "Project":
        if self._project is None:
            self._project = self.workspace.project([], files)
            is_kept = self.workspace.keeps_tasks
            self._project.kept_readers = self._keeping.readers if is_kept else self._readers_found_once
        return self._project

    def tasks_for(self, groups: list[list[str]], families: frozenset[str] | None = None) -> list[Task]:
        chosen = sorted(self.families if families is None else families)
        return [Task(paths, family) for paths in groups for family in chosen]

    def run(self, due: list[Task], analysed: Iterable[str], *, is_whole_tree: bool = False) -> list[Batch]:
        """`analysed` are the files that these and the other tasks of the run cover."""
        paths, everything = list({path for task in due for path in task.paths}), frozenset(analysed)
        workers = _most_workers(paths, self.summaries)
        jobs = _as_jobs(due, workers)
        before = list(accumulate((sum(len(task.paths) for task in job) for job in jobs), initial=0))

        def run_share(numbers: Iterator[int]) -> list[Batch]:
            batches: list[Batch] = []
            done: list[tuple[Task, Reads]] = []
            most_objects = sys.getallocatedblocks() + _MOST_OBJECTS
            for number in numbers:
                self._show_progress(len(paths) * before[number] // before[-1], len(paths))
                for task in jobs[number]:
                    if done and done[-1][0].paths != task.paths and sys.getallocatedblocks() > most_objects:
                        batches.append(batch_of(done, self.project()))
                        done = []
                        self._start_afresh()
                        most_objects = sys.getallocatedblocks() + _MOST_OBJECTS
                    self.project().is_whole_tree |= is_whole_tree
                    done.append((task, run_task(self.project(), self._families.get(task.family, ()), task, everything)))
            return [*batches, batch_of(done, self.project())]

        if workers > 1:
            gc.freeze()  # or each collection would visit, and so copy, all that the workers inherit
        try:
            return list(chain(*in_shares(run_share, len(jobs), list[Batch], workers)))
        finally:
            if workers > 1:
                gc.unfreeze()

    def _show_progress(self, done: int, total: int) -> None:
        if (progress := self.workspace.run.progress) and os.getpid() == self._parent:
            self.project().heartbeat = lambda: progress(RUNNING_RULES, done, total)

    def _start_afresh(self) -> None:
        heartbeat, self._project = self.project().heartbeat, None
        gc.collect()
        self.project(Files(self.workspace.files.buffers, self.workspace.files.absent)).heartbeat = heartbeat

    def _readers_found_once(self, _: "Project", search: Callable[[], list[Reader]]) -> list[Reader]:
        if self._readers is None:
            self._readers = search()
        return self._readers
