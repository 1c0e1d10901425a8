"""Cutting the checked files into tasks, and running those that an earlier run does not answer."""

import gc
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from culint.diagnostics.findings import Rule
from culint.engine.tasks import Task, run_task
from culint.engine.workers import MOST_JOBS, in_parallel, worker_count
from culint.engine.workspace import Workspace
from culint.parse.summary import Summary
from culint.source.files import Files

if TYPE_CHECKING:
    from culint.preprocess.project import Project

RUNNING_RULES = "Checking"
# A file weighs the length of its distinct words: about 4,000 for a typical kernel file.
_WEIGHT_FOR_A_WORKER = 80_000
_WEIGHT_FOR_A_TASK = 40_000
# More tasks make an edit cheaper and a first run dearer, since each starts its `shared` analyses afresh.
_MOST_TASKS = 48
_TASKS_FOR_A_WORKER = 2
_MOST_BYTES_AT_ONCE = 200_000_000
# Each worker follows names through the whole tree, so memory grows with its size times their number.
_MOST_BYTES_TIMES_WORKERS = 320_000_000


def run_tasks(workspace: Workspace, rules: Sequence[Rule], analysed: list[str]) -> list[Task]:
    """Tasks that cover the files. A few named files are checked afresh, and so leave a whole tree's tasks alone."""
    if not rules:
        return []
    summaries, runner = workspace.summaries, _Runner(workspace, rules, analysed)
    if not workspace.keeps_tasks:
        workers = _workers_for(analysed, summaries)
        count = workers * _TASKS_FOR_A_WORKER if workers > 1 else 1 + _size(analysed, summaries) // _MOST_BYTES_AT_ONCE
        return runner.run(_grouped(analysed, summaries, count))

    from culint.engine.task_store import TaskStore

    store = TaskStore(workspace, [rule.name for rule in rules], analysed, runner.project)
    holding, stale = store.load()
    # A file that was edited is likely to be edited again, so it becomes a task of its own.
    groups = [[path] for task in stale for path in task.paths if path in store.edited]
    groups += filter(None, ([path for path in task.paths if path not in store.edited] for task in stale))
    if len(holding) + len(groups) > MOST_JOBS:
        groups = [task.paths for task in stale]
    elif not (holding or stale):
        count = min(_MOST_TASKS, 1 + sum(_weights(analysed, summaries)) // _WEIGHT_FOR_A_TASK)
        groups = _grouped(analysed, summaries, count)
    tasks = holding + runner.run(groups)
    if groups or store.edited:
        store.save(tasks)
    return tasks


def _weights(paths: Sequence[str], summaries: Mapping[str, Summary]) -> list[int]:
    return [len(summaries[path].words) if path in summaries else 0 for path in paths]


def _size(paths: Sequence[str], summaries: Mapping[str, Summary]) -> int:
    return sum(summaries[path].size for path in paths if path in summaries)


def _workers_for(paths: Sequence[str], summaries: Mapping[str, Summary]) -> int:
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
        self._workspace, self._rules, self._analysed = workspace, rules, set(analysed)
        self._project: Project | None = None
        self._room = self._most = _MOST_BYTES_AT_ONCE
        self._parent = os.getpid()

    def run(self, groups: list[list[str]]) -> list[Task]:
        workspace = self._workspace
        paths = [path for group in groups for path in group]
        workers = _workers_for(paths, workspace.summaries)
        self._room = self._most = _MOST_BYTES_AT_ONCE // workers
        done = [0]
        for group in groups:
            done.append(done[-1] + len(group))

        def run_one(number: int) -> Task:
            project = self._project_with_room(_size(groups[number], workspace.summaries))
            if (progress := workspace.run.progress) and os.getpid() == self._parent:
                project.heartbeat = lambda: progress(RUNNING_RULES, done[number], len(paths))
            return run_task(project, self._rules, groups[number], self._analysed.difference(groups[number]))

        is_large = _size(paths, workspace.summaries) > _MOST_BYTES_AT_ONCE
        if is_large:
            gc.freeze()  # or each collection would visit, and so copy, all that the workers inherit
        try:
            return in_parallel(run_one, range(len(groups)), Task, workers)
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
