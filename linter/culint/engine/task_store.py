"""The tasks of the last run, and which of them the edits since then leave true."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct

from culint.engine.cache import moved_paths, unmoved
from culint.engine.scanning import Scanned
from culint.engine.stamps import digest, portable_digest
from culint.engine.tasks import Task
from culint.engine.workspace import Workspace
from culint.source.files import SourceFile, UnreadableError

if TYPE_CHECKING:
    from culint.engine.local_edits import LocalEdit
    from culint.preprocess.project import Project

_MOST_BYTES_OF_TEXTS = 30_000_000


class _Kept(Struct):
    key: int
    contents: list[int]  # of each source, in order of path
    others: dict[str, tuple[int, int]]  # the stamp and content of each other file that was read
    tasks: list[Task]
    # By content, the texts of excerpted files that were edited after the rest were kept.
    recent_texts: dict[int, bytes]


class TaskStore:
    def __init__(self, name: str, workspace: Workspace, rules: Sequence[str], project: Callable[[], "Project"]) -> None:
        self._workspace, self._project = workspace, project
        self._name = workspace.slot(name)
        self._sources = sorted(workspace.scanned.items())
        paths = ("\0".join(path for path, _ in self._sources), "\0".join(workspace.python_files))
        self._key = portable_digest(
            workspace.root, *paths, rules, workspace.settings.identity(), workspace.build_digest
        )
        # Files whose code has changed since the tasks were kept.
        self.edited: set[str] = set()
        self._recent_texts: dict[int, bytes] | None = None

    def load(self, fits: Callable[[set[str]], bool]) -> tuple[list[Task], list[Task]]:
        """The tasks that still hold, and those that do not. None at all, unless the files that they cover fit."""
        kept = self._workspace.cache.load(self._name, _Kept, moved_paths)
        if kept is None or kept.key != self._key or not fits({path for task in kept.tasks for path in task.paths}):
            return [], []
        words: dict[int, frozenset[str]] = {}
        earlier: dict[str, int] = {}
        for (path, scanned), content in zip(self._sources, kept.contents, strict=True):
            if scanned.content != content:
                changed = scanned.words_changed_since(content)
                if changed is None or self._has_twin(path, scanned, content):
                    return [], []
                self.edited.add(path)
                earlier[path] = content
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
        self._recent_texts = kept.recent_texts
        for path, content in earlier.items():
            if any(path in task.excerpts for task in holding):
                edit = self._local_edit(path, content)
                stale += (task for task in holding if path in task.excerpts and not (edit and edit.passes_by(task)))
                gone = set(map(id, stale))
                holding = [
                    edit.moved(task) if edit and path in task.excerpts else task
                    for task in holding
                    if id(task) not in gone
                ]
        return holding, stale

    def _local_edit(self, path: str, content: int) -> "LocalEdit | None":
        from culint.engine.local_edits import local_edit

        data = (self._recent_texts or {}).get(content)
        if data is None:
            data = (self._workspace.cache.load(f"{self._name}-texts", dict[int, bytes], unmoved) or {}).get(content)
        return None if data is None else local_edit(self._project().unit(path), SourceFile(path, data).text)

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
        excerpted = {path for task in tasks for path in task.excerpts}
        if not (workspace.is_whole_tree or workspace.named_folders):
            excerpted &= workspace.named_files
        if self._recent_texts is None:
            workspace.cache.save(f"{self._name}-texts", dict(self._texts_of(excerpted)))
        current = set(contents)
        recent = {content: data for content, data in (self._recent_texts or {}).items() if content in current}
        recent.update(self._texts_of(excerpted & self.edited if self._recent_texts is not None else ()))
        workspace.cache.save(self._name, _Kept(self._key, contents, versions, tasks, recent))

    def _texts_of(self, paths: Iterable[str]) -> Iterator[tuple[int, bytes]]:
        """The smallest first, up to a limit. An edit of a file whose text was not kept counts as one of all of it."""
        workspace, room = self._workspace, _MOST_BYTES_OF_TEXTS
        for path in sorted(paths, key=lambda path: workspace.summaries[path].size):
            room -= workspace.summaries[path].size
            with suppress(UnreadableError):
                data = workspace.files.read_without_keeping(path).data if room >= 0 else b""
                if digest(data) == workspace.scanned[path].content:
                    yield workspace.scanned[path].content, data
