"""Questions about kernels run as tasks, so that their answers are cached and shared out like findings."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

from culint.answers.records import Answer, Explanation, KernelStates
from culint.diagnostics.findings import Finding, Needs, Rule
from culint.engine.task_store import TaskStore
from culint.engine.tasks import Task, run_task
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
    store = TaskStore(kept_as, workspace, [asked.name], lambda: project)
    holding, _ = store.load(set(paths).__eq__) if workspace.has_cache else ([], [])
    task = holding[0] if holding else run_task(project, [asked], Task(paths, asked.shares), elsewhere)
    if workspace.has_cache and (not holding or store.edited):
        store.save([task])
    return task


def answers_in(tasks: Sequence[Task], kind: type[Kind]) -> list[Kind]:
    found = {each for task in tasks for each in task.answers if isinstance(each, kind)}
    return sorted(found, key=lambda each: (each.span, each.name))
