"""Cutting the checked files into tasks, and running those that an earlier run does not answer."""

import gc
import os
from collections.abc import Hashable, Mapping, Sequence
from itertools import accumulate, chain
from typing import TYPE_CHECKING

from culint.diagnostics.findings import Needs, Rule
from culint.engine.tasks import Task, run_task
from culint.engine.workers import MOST_JOBS, in_parallel, worker_count
from culint.engine.workspace import Workspace
from culint.parse.summary import Summary
from culint.source.files import Files

if TYPE_CHECKING:
    from culint.engine.task_store import TaskStore
    from culint.preprocess.project import Project

RUNNING_RULES = "Checking"
# A file weighs the length of its distinct words: about 4,000 for a typical kernel file.
_WEIGHT_FOR_A_WORKER = 1_500
_WEIGHT_FOR_A_GROUP = 40_000
# More groups make an edit cheaper and a first run dearer, since each starts its `shared` analyses afresh.
_MOST_GROUPS = 48
_MOST_TASKS = 600
_GROUPS_FOR_A_WORKER = 2
_MOST_BYTES_AT_ONCE = 200_000_000
# Each worker follows names through the whole tree, so memory grows with its size times their number.
_MOST_BYTES_TIMES_WORKERS = 320_000_000


def run_tasks(workspace: Workspace, rules: Sequence[Rule], analysed: list[str], kept_as: str = "") -> list[Task]:
    """Tasks that cover the files. `kept_as` keeps them apart from those of a check."""
    runner = _Runner(workspace, rules, analysed)
    if not workspace.keeps_tasks:
        return runner.run(runner.tasks_for(_grouped_for_workers(analysed, workspace.summaries)))

    from culint.engine.task_store import TaskStore

    def store_named(name: str) -> TaskStore:
        return TaskStore(kept_as + name, workspace, [rule.name for rule in rules], runner.project)

    if not (workspace.is_whole_tree or workspace.named_folders):
        return _of_named_files(runner, store_named("tasks-of-files"), store_named("tasks"), analysed)
    summaries, store = workspace.summaries, store_named("tasks" if workspace.is_whole_tree else "tasks-of-folders")
    holding, stale = store.load(set(analysed).__eq__)
    if not (holding or stale):
        count = min(_MOST_GROUPS, 1 + sum(_weights(analysed, summaries)) // _WEIGHT_FOR_A_GROUP)
        due = runner.tasks_for(_grouped(analysed, summaries, count))
    else:
        due = [Task(paths, task.family) for task in stale for paths in _apart(task.paths, store.edited)]
        if len(holding) + len(due) > _MOST_TASKS:
            due = [Task(task.paths, task.family) for task in stale]
    tasks = holding + runner.run(due)
    if due or store.edited:
        store.save(tasks)
    return tasks


def _of_named_files(runner: "_Runner", own: "TaskStore", whole: "TaskStore", analysed: list[str]) -> list[Task]:
    """A family comes from the last run on the same files, or else on the whole tree, if all its tasks there hold."""
    kept = _whole_families(*own.load(set(analysed).__eq__))
    due = runner.tasks_for(_grouped_for_workers(analysed, runner.summaries), but=kept)
    borrowed = _whole_families(*whole.load(set(analysed).issubset)) if due else []
    borrowed = [task for task in borrowed if any(each.family == task.family for each in due)]
    due = [each for each in due if not any(task.family == each.family for task in borrowed)]
    kept += runner.run(due)
    if due or own.edited:
        own.save(kept)
    named = set(analysed)
    return kept + [task for task in borrowed if not named.isdisjoint((*task.paths, *task.read, *task.excerpts))]


def _whole_families(holding: list[Task], stale: list[Task]) -> list[Task]:
    broken = {task.family for task in stale}
    return [task for task in holding if task.family not in broken]


def _grouped_for_workers(paths: list[str], summaries: Mapping[str, Summary]) -> list[list[str]]:
    workers = min(_most_workers(paths, summaries), sum(_weights(paths, summaries)) // _WEIGHT_FOR_A_GROUP)
    count = workers * _GROUPS_FOR_A_WORKER if workers > 1 else 1 + _size(paths, summaries) // _MOST_BYTES_AT_ONCE
    return _grouped(paths, summaries, count)


def _apart(paths: list[str], edited: set[str]) -> list[list[str]]:
    """A file that was edited is likely to be edited again, so it gets tasks of its own."""
    rest = [path for path in paths if path not in edited]
    return [*([path] for path in paths if path in edited), *filter(None, [rest])]


def _family_of(rule: Rule) -> str:
    """Rules that need the same knowledge mostly share their analyses: of what compiles, or of text."""
    return rule.shares or ("compiling" if rule.needs & (Needs.TARGETS | Needs.TOOLKITS) else "text")


def _weights(paths: Sequence[str], summaries: Mapping[str, Summary]) -> list[int]:
    return [len(summaries[path].words) if path in summaries else 0 for path in paths]


def _size(paths: Sequence[str], summaries: Mapping[str, Summary]) -> int:
    return sum(summaries[path].size for path in paths if path in summaries)


def _most_workers(paths: Sequence[str], summaries: Mapping[str, Summary]) -> int:
    most = worker_count(_MOST_BYTES_TIMES_WORKERS // (_size(paths, summaries) + 1))
    return max(1, min(most, sum(_weights(paths, summaries)) // _WEIGHT_FOR_A_WORKER))


def _grouped(paths: Sequence[str], summaries: Mapping[str, Summary], count: int) -> list[list[str]]:
    """At most `count` runs of like weight. Neighbours stay together, since they have headers in common."""
    weights = _weights(paths, summaries)
    count, total, before = min(count, MOST_JOBS), sum(weights) + 1, 0
    groups: dict[int, list[str]] = {}
    for path, weight in zip(paths, weights, strict=True):
        groups.setdefault(before * count // total, []).append(path)
        before += weight
    return list(groups.values())


class _Runner:
    """Each process runs its tasks on one analysis, until that has taken in as much as memory should hold."""

    def __init__(self, workspace: Workspace, rules: Sequence[Rule], analysed: list[str]) -> None:
        self._workspace, self._analysed = workspace, set(analysed)
        self._families: dict[str, list[Rule]] = {}
        for rule in rules:
            self._families.setdefault(_family_of(rule), []).append(rule)
        self._project: Project | None = None
        self._room = self._most = _MOST_BYTES_AT_ONCE
        self._parent = os.getpid()

    @property
    def summaries(self) -> Mapping[str, Summary]:
        return self._workspace.summaries

    def tasks_for(self, groups: list[list[str]], but: Sequence[Task] = ()) -> list[Task]:
        families = sorted(self._families.keys() - {task.family for task in but})
        return [Task(paths, family) for paths in groups for family in families]

    def run(self, due: list[Task]) -> list[Task]:
        """One worker does all the tasks of a group, since they parse the same code, unless others would be idle."""
        workspace = self._workspace
        paths = list({path for task in due for path in task.paths})
        workers = _most_workers(paths, workspace.summaries)
        self._room = self._most = _MOST_BYTES_AT_ONCE // workers
        of_group: dict[Hashable, list[Task]] = {}
        for task in due:
            of_group.setdefault((task.paths[0], len(task.paths)), []).append(task)
        jobs = list(of_group.values()) if len(of_group) >= workers else [[task] for task in due]
        jobs = [list(chain(*jobs[first::MOST_JOBS])) for first in range(min(len(jobs), MOST_JOBS))]
        done = list(accumulate((sum(len(task.paths) for task in job) for job in jobs), initial=0))

        def run_job(number: int) -> list[Task]:
            project = self._project_with_room(_size(jobs[number][0].paths, workspace.summaries))
            if (progress := workspace.run.progress) and os.getpid() == self._parent:
                project.heartbeat = lambda: progress(RUNNING_RULES, len(paths) * done[number] // done[-1], len(paths))
            return [
                run_task(project, self._families[task.family], task, self._analysed.difference(task.paths))
                for task in jobs[number]
            ]

        is_large = _size(paths, workspace.summaries) > _MOST_BYTES_AT_ONCE
        if is_large:
            gc.freeze()  # or each collection would visit, and so copy, all that the workers inherit
        try:
            return list(chain(*in_parallel(run_job, range(len(jobs)), list[Task], workers)))
        finally:
            if is_large:
                gc.unfreeze()

    def _project_with_room(self, size: int) -> "Project":
        if self._project and size > self._room:
            self._project, self._room = None, self._most
            gc.collect()
            self._project = self._workspace.project([], Files(self._workspace.files.buffers))
        self._room -= size
        return self.project()

    def project(self) -> "Project":
        self._project = self._project or self._workspace.project([])
        return self._project
