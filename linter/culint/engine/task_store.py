"""The tasks of the last run, and which of them the edits since then leave true."""

import os
from collections.abc import Sequence

from msgspec import Struct

from culint.engine.cache import moved_paths
from culint.engine.scanning import Scanned
from culint.engine.stamps import portable_digest
from culint.engine.tasks import Task
from culint.engine.workspace import Workspace


class _Kept(Struct):
    key: int
    contents: list[int]  # of each source, in order of path
    others: dict[str, tuple[int, int]]  # the stamp and content of each other file that was read
    tasks: list[Task]


class TaskStore:
    def __init__(self, workspace: Workspace, rules: Sequence[str], analysed: Sequence[str]) -> None:
        self._workspace = workspace
        self._name = workspace.slot("tasks" if workspace.is_whole_tree else "tasks-of-folders")
        self._sources = sorted(workspace.scanned.items())
        paths = ("\0".join(path for path, _ in self._sources), "\0".join(analysed))
        self._key = portable_digest(
            workspace.root, *paths, rules, workspace.settings.identity(), workspace.build_digest
        )
        # Files whose code has changed since the tasks were kept.
        self.edited: set[str] = set()

    def load(self) -> tuple[list[Task], list[Task]]:
        """The tasks that still hold, and those that do not."""
        kept = self._workspace.cache.load(self._name, _Kept, moved_paths)
        if kept is None or kept.key != self._key:
            return [], []
        words: dict[int, frozenset[str]] = {}
        for (path, scanned), content in zip(self._sources, kept.contents, strict=True):
            if scanned.content != content:
                changed = scanned.words_changed_since(content)
                if changed is None or self._has_twin(path, scanned, content):
                    return [], []
                self.edited.add(path)
                words[list(self._workspace.summaries).index(path)] = changed
        stamps = self._workspace.run.stamps
        self.edited.update(path for path, version in kept.others.items() if not stamps.is_still(path, version))
        holding: list[Task] = []
        stale: list[Task] = []
        for task in kept.tasks:
            is_stale = (
                task.failures
                or not self.edited.isdisjoint(task.read)
                or any(map(task.looked_for, words.values(), words))
            )
            (stale if is_stale else holding).append(task)
        return holding, stale

    def _has_twin(self, path: str, scanned: Scanned, earlier: int) -> bool:
        """Whether two files of one name are copies of each other can decide what an `#include` means."""
        name = os.sep + os.path.basename(path)
        return any(
            other.content in (scanned.content, earlier) and other_path.endswith(name) and other_path != path
            for other_path, other in self._sources
        )

    def save(self, tasks: list[Task]) -> None:
        workspace = self._workspace
        others = {path for task in tasks for path in task.read}.difference(workspace.scanned)
        versions = {path: workspace.run.stamps.version(path) for path in others}
        contents = [scanned.content for _, scanned in self._sources]
        workspace.cache.save(self._name, _Kept(self._key, contents, versions, tasks))
