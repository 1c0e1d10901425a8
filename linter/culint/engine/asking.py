"""Questions about kernels run as tasks, so that their answers are cached and shared out like findings."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

from culint.answers.records import Answer, Explanation, KernelStates
from culint.diagnostics.findings import Finding, Needs, Rule
from culint.engine.keeping import Keeping
from culint.engine.tasks import Task, batch_of, run_task
from culint.engine.workspace import Workspace
from culint.source.reads import note

if TYPE_CHECKING:
    from culint.preprocess.project import Project

Kind = TypeVar("Kind", KernelStates, Explanation)


def question(name: str, answer: Callable[["Project"], Iterable[Answer]]) -> Rule:
    """`name` is part of the cache's key, so it must hold all that `answer` depends on besides the project."""

    def check(project: "Project") -> Iterator[Finding]:
        for each in answer(project):
            note(each)
        return iter(())

    return Rule(name, "warning", True, "", check, Needs.EVERYTHING, shares="questions")


def as_one_task(workspace: Workspace, project: "Project", kept_as: str, asked: Rule) -> Task:
    """For the files that the project is turned to."""
    paths, elsewhere = list(project.checked_paths), project.checked_elsewhere
    store = None
    if workspace.has_cache:
        keeping = Keeping(workspace, lambda: project)
        store, project.kept_readers = keeping.store(kept_as, [asked.name]), keeping.readers
        store.load(lambda covered, _: covered == set(paths))
    if store and store.tasks:
        [task] = store.tasks
    else:
        task = Task(paths, asked.shares)
        batch = batch_of([(task, run_task(project, [asked], task, elsewhere))], project)
        if store:
            store.add([batch])
    if store:
        store.save()
    return task


def answers_in(tasks: Sequence[Task], kind: type[Kind]) -> list[Kind]:
    found = {each for task in tasks for each in task.answers if isinstance(each, kind)}
    return sorted(found, key=lambda each: (each.span, each.name))
