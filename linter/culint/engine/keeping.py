"""The results that a project keeps: its tasks, and apart from those the readers of the GPU.

Most tasks use the readers, which rest on much code but which few edits change.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from culint.engine.changes import Changes
from culint.engine.stamps import digest_of
from culint.engine.task_store import TaskStore
from culint.engine.tasks import Task, batch_of, excerpt_of
from culint.engine.workspace import Workspace
from culint.source.readers import Reader
from culint.source.reads import KeptResult, Reads, note, unnoted

if TYPE_CHECKING:
    from culint.preprocess.project import Project


class Keeping:
    def __init__(self, workspace: Workspace, project: Callable[[], "Project"]) -> None:
        self._changes = Changes(workspace, project)
        self._store = TaskStore("readers", self._changes, [])
        self._task: Task | None = None
        self._is_loaded = False
        self._digest: int | None = None

    def store(self, name: str, rules: Sequence[str]) -> TaskStore:
        return TaskStore(name, self._changes, rules, self.digest)

    def _load(self) -> Task | None:
        if not self._is_loaded:
            self._is_loaded = True
            with unnoted():
                self._store.load()
            if self._store.tasks:
                [self._task] = self._store.tasks
                self._store.save()
        return self._task

    def readers(self, project: "Project", search: Callable[[], list[Reader]]) -> list[Reader]:
        task = self._load() or self._found_by(search, project)
        project.limits_hit.update(task.notices)
        note(KeptResult(self.digest()))
        return task.readers

    def _found_by(self, search: Callable[[], list[Reader]], project: "Project") -> Task:
        limits, failures = set(project.limits_hit), project.failures.copy()
        with unnoted(), Reads() as reads:
            task = self._task = Task([], "readers", readers=search())
        reads.notes.update(excerpt_of(each.span) for each in task.readers)
        task.notices += project.limits_hit - limits
        task.failures += project.failures.items() - failures.items()
        self._store.add([batch_of([(task, reads)], project)])
        self._store.save()
        return task

    def digest(self) -> int:
        """Places are left out of it: whoever uses a symbol has read its file's declarations."""
        if self._digest is None:
            if self._load() is None:
                from culint.interpret.policies.stores import host_policy

                with unnoted():
                    host_policy(self._changes.project())
            assert self._task is not None
            facts = (
                (
                    each.name,
                    sorted(each.sources),
                    sorted(each.told),
                    each.may_refuse,
                    each.answers,
                    each.is_named,
                    -1 if each.depth is None else each.depth,
                    sorted(name for _, name, _ in each.writers),
                    sorted(each.may_write),
                )
                for each in self._task.readers
            )
            self._digest = digest_of(sorted(facts))
        return self._digest
