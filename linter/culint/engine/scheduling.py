"""Cutting the checked files into tasks, and running those that an earlier run does not answer."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from culint.diagnostics.findings import Rule
from culint.engine.runner import MOST_BYTES_AT_ONCE, Runner, most_workers, size_of, weights_of
from culint.engine.tasks import Batch, Task
from culint.engine.workspace import Workspace
from culint.parse.summary import Summary

if TYPE_CHECKING:
    from culint.engine.task_store import TaskStore

# More groups make an edit cheaper and a first run dearer, since each starts its `shared` analyses afresh.
_WEIGHT_FOR_A_GROUP = 5_000
_MOST_GROUPS = 400
_WEIGHT_FOR_A_SHARE = 40_000  # the least of a group that is not kept
_GROUPS_FOR_A_WORKER = 2
_FEW = 20  # edited files that a hook catches up on


def run_tasks(workspace: Workspace, rules: Sequence[Rule], analysed: list[str], kept_as: str = "") -> list[Task]:
    """Tasks that cover the files. `kept_as` keeps them apart from those of a check."""
    runner = Runner(workspace, rules)
    if not workspace.keeps_tasks:
        return _tasks_in(runner.run(runner.tasks_for(_grouped_for_workers(analysed, workspace.summaries)), analysed))
    if not (workspace.is_whole_tree or workspace.named_folders):
        return _from_the_whole_tree(runner, kept_as, analysed) or _of_named_files(runner, kept_as, analysed)
    store = runner.store(kept_as + ("tasks" if workspace.is_whole_tree else "tasks-of-folders"))
    if store.load(lambda covered, _: covered == set(analysed)):
        due = _again(store)
    else:
        count = min(_MOST_GROUPS, 1 + sum(weights_of(analysed, workspace.summaries)) // _WEIGHT_FOR_A_GROUP)
        due = runner.tasks_for(_grouped(analysed, workspace.summaries, count))
    store.add(runner.run(due, analysed))
    store.save()
    return store.tasks


def _tasks_in(batches: list[Batch]) -> list[Task]:
    return [task for batch in batches for task in batch.tasks_in()]


def _again(store: "TaskStore") -> list[Task]:
    """A file that was edited is likely to be edited again, so it gets tasks of its own."""
    due: list[Task] = []
    for task in store.stale:
        rest = [path for path in task.paths if path not in store.edited]
        groups = (*([path] for path in task.paths if path in store.edited), *filter(None, [rest]))
        due += (Task(paths, task.family) for paths in groups)
    return due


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
    """A family comes from the last run on the same files, if all its tasks there hold."""
    store = runner.store(kept_as + "tasks-of-files")
    store.load(lambda covered, _: covered == set(named))
    store.drop({task.family for task in store.stale})
    store.add(runner.run(runner.tasks_for(_grouped_for_workers(named, runner.summaries), but=store.tasks), named))
    store.save()
    return store.tasks


def _grouped_for_workers(paths: list[str], summaries: Mapping[str, Summary]) -> list[list[str]]:
    workers = min(most_workers(paths, summaries), sum(weights_of(paths, summaries)) // _WEIGHT_FOR_A_SHARE)
    count = workers * _GROUPS_FOR_A_WORKER if workers > 1 else 1 + size_of(paths, summaries) // MOST_BYTES_AT_ONCE
    return _grouped(paths, summaries, count)


def _grouped(paths: Sequence[str], summaries: Mapping[str, Summary], count: int) -> list[list[str]]:
    """About `count` runs of like weight. Neighbours stay together, since they have headers in common."""
    weights = weights_of(paths, summaries)
    total, before = sum(weights) + 1, 0
    groups: dict[int, list[str]] = {}
    for path, weight in zip(paths, weights, strict=True):
        groups.setdefault((before + weight // 2) * count // total, []).append(path)
        before += weight
    return list(groups.values())
