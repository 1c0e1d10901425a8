"""The tasks of earlier runs, and which of them the edits since then leave true."""

from collections.abc import Callable, Collection, Sequence

from msgspec import Struct

from culint.cuda.configs import union
from culint.engine.cache import moved_paths
from culint.engine.changes import Changes, Edited
from culint.engine.dependencies import TaskSet
from culint.engine.stamps import digest_of
from culint.engine.tasks import Batch, Task
from culint.preprocess.graphs import set_bits


class _Kept(Struct):
    key: int
    contents: list[int]  # of each source, in order of path
    others: dict[str, tuple[int, int]]  # the stamp and content of each other file that was read
    batches: list[Batch]


class TaskStore:
    """`kept_digest` gives that of the result which tasks use without depending on what it rests on."""

    def __init__(self, name: str, changes: Changes, rules: Sequence[str], kept_digest: Callable[[], int] = int) -> None:
        self._changes, self._workspace, self._kept_digest = changes, changes.workspace, kept_digest
        self._name, self._key = self._workspace.slot(name), digest_of(changes.context, rules)
        self._others: dict[str, tuple[int, int]] = {}
        self._batches: list[Batch] = []
        self._added: list[Batch] = []
        # Files whose code has changed since the tasks were kept, and the tasks that must be done again for it.
        self.edited: set[str] = set()
        self.stale: list[Task] = []

    @property
    def tasks(self) -> list[Task]:
        """Those that hold."""
        return [task for batch in self._batches for task in batch.tasks if task]

    def load(self, fits: Callable[[set[str], set[str]], bool] = lambda *_: True) -> bool:
        """Whether any were kept. None count unless the files that they cover, and those that were edited, fit."""
        kept = self._workspace.cache.load(self._name, _Kept, moved_paths)
        if kept is None or kept.key != self._key or (edits := self._changes.since(kept.contents)) is None:
            return False
        stamps = self._workspace.run.stamps
        others = {path for path, version in kept.others.items() if not stamps.is_still(path, version)}
        edited = others.union(each.path for each in edits)
        if not fits({path for batch in kept.batches for task in batch.tasks if task for path in task.paths}, edited):
            return False
        self.edited, self._others = edited, kept.others
        self._batches = [self._sifted(batch, edits, others) for batch in kept.batches]
        return True

    def _sifted(self, batch: Batch, edits: list[Edited], others: set[str]) -> Batch:
        """Without the tasks that are stale, and with the places of the rest moved."""
        tasks, reads = list(batch.tasks), batch.dependencies
        holding = union(1 << index for index, task in enumerate(tasks) if task and not task.failures)
        holding &= ~reads.reading_others(others)
        for path in filter(self._changes.is_summarised, others) if holding & reads.looking_in_scripts() else ():
            words = self._changes.in_script(path, self._others[path][1])
            holding &= ~(reads.looking_in_scripts() if words is None else reads.looking_in_scripts(words))
        for each in edits:
            holding &= ~reads.looking_for(each.words, each.number)
            if each.changes_conditions:
                holding &= ~(reads.reading_conditions_of(each.number) | self._compiled_with(each, batch))
            readers = holding & reads.reading(each.number)
            if not readers or (edit := self._changes.local_edit(each)) is None:
                holding &= ~readers
                continue
            holding &= ~reads.disturbed_by(edit, each.number)
            whole = readers & reads.reading_all_of(each.number)
            holding &= ~(_with_fixes_in(each.path, tasks, whole) if edit.is_unseen else whole)
            reads, moved = reads.moved(edit, each.number), readers & holding & reads.reading_ranges_of(each.number)
            tasks = [edit.moved(task) if moved >> index & 1 else task for index, task in enumerate(tasks)]
        if (edits or others) and holding & reads.using_kept:
            holding &= ~reads.using_other_than(self._kept_digest())
        self.stale += batch.tasks_in(~holding)
        return Batch([task if holding >> index & 1 else None for index, task in enumerate(tasks)], reads)

    def _compiled_with(self, edited: Edited, batch: Batch) -> TaskSet:
        """The tasks that do not note all that they read, and may have seen a file's `#if`s."""
        including, reading = self._changes.including(edited.path), batch.dependencies.reading(edited.number)
        return union(
            1 << index
            for index, task in enumerate(batch.tasks)
            if task and not task.notes_all and (reading >> index & 1 or not including.isdisjoint(task.paths))
        )

    def touching(self, paths: Collection[str]) -> list[Task]:
        """The tasks that cover or have read one of some files."""
        indices = [index for index, path in enumerate(self._changes.paths) if path in paths]
        found = []
        for batch in self._batches:
            reads = batch.dependencies
            own = (index for index, task in enumerate(batch.tasks) if task and any(map(paths.__contains__, task.paths)))
            found += batch.tasks_in(
                union((*(1 << index for index in own), *map(reads.reading, indices), reads.reading_others(paths)))
            )
        return found

    def add(self, batches: Sequence[Batch]) -> None:
        self._batches += batches
        self._added += batches

    def save(self) -> None:
        if not (self._added or self.edited):
            return
        workspace, stamps, paths = self._workspace, self._workspace.run.stamps, self._changes.paths
        batches = [batch for batch in self._batches if any(batch.tasks)]
        others = {path for batch in batches for path in batch.dependencies.others}
        if any(batch.dependencies.looking_in_scripts() for batch in batches):
            others.update(workspace.python_files)
        versions = {
            path: known if (known := self._others.get(path)) and known[0] == stamps[path] else stamps.version(path)
            for path in others
        }
        read = {paths[index] for batch in self._added for index in batch.dependencies.read}
        self._changes.texts.keep(read | self.edited & workspace.summaries.keys())
        workspace.cache.save(self._name, _Kept(self._key, self._changes.contents, versions, batches))


def _with_fixes_in(path: str, tasks: list[Task | None], among: TaskSet) -> TaskSet:
    """A fix may take the comments and blank lines around it along."""
    chosen = ((index, task) for index in set_bits(among) if (task := tasks[index]))
    fixes = ((index, finding.fix) for index, task in chosen for _, finding in task.findings if finding.fix)
    return union(1 << index for index, fix in fixes if any(edit.span.path == path for edit in fix.edits))
