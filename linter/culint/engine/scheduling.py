"""Cutting the checked files into tasks, and running those that an earlier run does not answer."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from culint.diagnostics.findings import Rule
from culint.engine.report import Outcome
from culint.engine.runner import Runner
from culint.engine.tasks import SCOPE, Batch, Task
from culint.engine.workspace import Workspace
from culint.parse.summary import Summary

if TYPE_CHECKING:
    from culint.engine.task_store import TaskStore

# The bytes from which a file has tasks of its own: any file, and one with device code.
_LARGE, _LARGE_WITH_DEVICE_CODE = 20_000, 4_000
_DEVICE_WORDS = (" __global__ ", " __CUDA_ARCH__ ", " asm ")
_FILES_OF_A_GROUP = 16
# So many files whose names differ only in their numbers are near-copies.
_NEAR_COPIES, _NUMBER = 8, re.compile(r"\d++(?=[^/\\]*+$)")
_NAMED_FILES_OF_A_GROUP = 32  # each such group works outwards by itself, so there are few
_JOINING = frozenset(("launches", "resources"))
_FEW = 20  # edited files that a hook catches up on


def run_tasks(workspace: Workspace, rules: Sequence[Rule], analysed: list[str], kept_as: str = "") -> list[Task]:
    """Tasks that cover the files. `kept_as` keeps them apart from those of a check."""
    runner = Runner(workspace, rules)
    if not (workspace.is_whole_tree or workspace.named_folders):
        kept = _from_the_whole_tree(runner, kept_as, analysed) if workspace.keeps_tasks else []
        return kept or _of_named_files(runner, kept_as, analysed)
    if not workspace.keeps_tasks:
        return _tasks_in(runner.run(runner.tasks_for(_grouped(analysed, workspace.summaries)), analysed))
    store = runner.store(kept_as + ("tasks" if workspace.is_whole_tree else "tasks-of-folders"))
    is_kept = store.load(lambda covered, _: covered == set(analysed))
    due = _again(store) if is_kept else runner.tasks_for(_grouped(analysed, workspace.summaries))
    store.add(runner.run(due, analysed))
    store.save()
    return store.tasks


def _tasks_in(batches: list[Batch]) -> list[Task]:
    return [task for batch in batches for task in batch.tasks_in()]


def _again(store: "TaskStore") -> list[Task]:
    return [Task(task.paths, task.family) for task in store.stale]


def _from_the_whole_tree(runner: Runner, kept_as: str, named: list[str]) -> list[Task]:
    """Brings the tasks of the last run on the whole tree up to date, unless much else has changed since."""
    store = runner.store(kept_as + "tasks")
    if not store.load(lambda covered, edited: covered.issuperset(named) and len(edited.difference(named)) <= _FEW):
        return []
    everything = [path for task in (*store.tasks, *store.stale) for path in task.paths]
    store.add(runner.run(_again(store), everything, is_whole_tree=True))
    store.save()
    return store.touching(set(named))


def _of_named_files(runner: Runner, kept_as: str, named: list[str]) -> list[Task]:
    """Launches join many files, so they are checked in those of the whole tree's tasks that the files may bear on."""
    workspace = runner.workspace
    own = workspace.readable(filter(workspace.summaries.__contains__, workspace.own_files(workspace.root)), Outcome())
    sources = [path for path in named if path in workspace.summaries]
    joining = _JOINING & runner.families if sources and set(own).issuperset(sources) else frozenset()
    wanted = runner.tasks_for(_in_runs(named, _NAMED_FILES_OF_A_GROUP), runner.families - joining)
    tasks = _kept_or_run(runner, kept_as + "tasks-of-files", wanted, named)
    if not joining:
        return tasks
    tasks += _kept_or_run(runner, "scopes", [Task(sources, SCOPE)], own)
    homes = {path for task in tasks for path in task.homes}
    groups = [group for group in _grouped(own, workspace.summaries) if not homes.isdisjoint(group)]
    around = runner.tasks_for(groups, joining)
    return tasks + _kept_or_run(runner, kept_as + "tasks-around-files", around, own, is_whole_tree=True)


def _kept_or_run(
    runner: Runner, name: str, wanted: list[Task], analysed: list[str], is_whole_tree: bool = False
) -> list[Task]:
    """Others that were kept for the same `analysed` files stay for later runs."""
    if not runner.workspace.keeps_tasks:
        return _tasks_in(runner.run(wanted, analysed, is_whole_tree=is_whole_tree))
    store = runner.store(name, analysed)
    store.load()
    kept = set(map(_identity, store.tasks))
    due = [task for task in wanted if _identity(task) not in kept]
    store.add(runner.run(due, analysed, is_whole_tree=is_whole_tree))
    store.save()
    identities = set(map(_identity, wanted))
    return [task for task in store.tasks if _identity(task) in identities]


def _identity(task: Task) -> tuple[str, ...]:
    return task.family, *task.paths


def _grouped(paths: Sequence[str], summaries: Mapping[str, Summary]) -> list[list[str]]:
    """Limits count the work of a task, so the groups depend neither on the machine nor on the cache, nor much on edits.

    Neighbours stay together, since they have headers in common, and so do near-copies, which share their launchers.
    """
    sources, others = [path for path in paths if path in summaries], [path for path in paths if path not in summaries]
    patterns = [_NUMBER.sub("*", path) for path in sources]
    counts, groups = Counter(patterns), dict[str | int, list[str]]()
    for index, (path, pattern) in enumerate(zip(sources, patterns, strict=True)):
        is_generated = counts[pattern] >= _NEAR_COPIES
        key = pattern if is_generated else path if _stands_alone(summaries[path]) else index // _FILES_OF_A_GROUP
        groups.setdefault(key, []).append(path)
    return [*groups.values(), *_in_runs(others, _FILES_OF_A_GROUP)]


def _stands_alone(summary: Summary) -> bool:
    if summary.size < _LARGE_WITH_DEVICE_CODE:
        return False
    return summary.size >= _LARGE or any(word in summary.words for word in _DEVICE_WORDS)


def _in_runs(paths: Sequence[str], size: int) -> list[list[str]]:
    return [list(paths[first : first + size]) for first in range(0, len(paths), size)]
