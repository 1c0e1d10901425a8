"""The analysis of each project that a request touches, for the commands that run no rules."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from culint.answers.records import Explanation, KernelStates
from culint.cuda.toolkits import GPUS, Target
from culint.engine.asking import answers_in, as_one_task, question
from culint.engine.check import Memory, Request, open_workspaces
from culint.engine.errors import UsageError
from culint.engine.paths import relative
from culint.engine.report import Outcome
from culint.engine.scanning import Progress
from culint.engine.scheduling import run_tasks
from culint.engine.tasks import Task
from culint.engine.workspace import Workspace
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.files import Files
from culint.source.spans import Span


class Projects:
    def __init__(self, request: Request, progress: Progress | None = None, memory: Memory | None = None) -> None:
        self._workspaces = list(open_workspaces(request, memory, progress))
        self.files = self._workspaces[0].files if self._workspaces else Files()
        # The files without which an answer would be incomplete.
        self.named = {path for workspace in self._workspaces for path in workspace.named_files}
        self._outcome = Outcome()
        self._opened: list[tuple[Workspace, Project]] = []
        for workspace in self._workspaces:
            self._outcome.skipped |= workspace.skipped
            project = workspace.project(workspace.readable(workspace.wanted, self._outcome))
            self._opened.append((workspace, project))

    def __iter__(self) -> Iterator[Project]:
        return (project for _, project in self._opened)

    @property
    def outcome(self) -> Outcome:
        """What was skipped, has failed or has met a limit so far."""
        outcome = self._outcome
        for workspace, project in self._opened:
            outcome.failures = [*dict.fromkeys((*outcome.failures, *workspace.failures, *project.failures.items()))]
            outcome.notices = [*dict.fromkeys((*outcome.notices, *sorted(project.limits_hit)))]
        return outcome

    @property
    def is_incomplete(self) -> bool:
        outcome = self.outcome
        return bool(outcome.failures or self.named & outcome.skipped.keys())

    def kernel_states(
        self, names: Sequence[str] = (), told: Sequence[Target] | None = None, only: Project | None = None
    ) -> list[KernelStates]:
        """Of the kernels whose names hold one of `names`. `told` asks for stories: on these GPUs, or else on all."""

        def answer(project: Project) -> Iterator[KernelStates]:
            from culint.answers.kernel_states import gpus_of_project, kernel_states, named_like

            gpus = () if told is None else told or project.lasting(gpus_of_project)
            return kernel_states(project, GPUS, named_like(names), told=gpus, setting=setting)

        found = []
        for workspace, project in (each for each in self._opened if only in (None, each[1])):
            setting = self.archs_setting(project)
            asked = question(f"matrix {names} {told} {setting and setting.start}", answer)
            kept_as = "page-" if told is not None else "some-kernels-" if names else "kernels-"
            found += answers_in(
                self.take(run_tasks(workspace, [asked], [*project.checked_paths], kept_as)), KernelStates
            )
        return found

    def explanations(self, subject: str, answer: Callable[[Project], Iterable[Explanation]]) -> list[Explanation]:
        """`subject` tells this question from others."""
        asked = question(f"explain {subject} {[span and span.start for span in map(self.archs_setting, self)]}", answer)
        tasks = [as_one_task(workspace, project, "explained", asked) for workspace, project in self._opened]
        return answers_in(self.take(tasks), Explanation)

    def take(self, tasks: list[Task]) -> list[Task]:
        """Note what went wrong in them."""
        self._outcome.failures += sorted({failure for task in tasks for failure in task.failures})
        self._outcome.notices += sorted({text for task in tasks for text in task.notices})
        return tasks

    def workspace(self, project: Project) -> Workspace:
        return next(workspace for workspace, each in self._opened if each is project)

    def scripts(self, project: Project) -> list[str]:
        """Its Python files among those that were asked for."""
        return [path for path in self.workspace(project).wanted if path.endswith(".py")]

    def archs_setting(self, project: Project) -> Span | None:
        """Where the settings file states the project's list, if it does so once and no flag replaces it."""
        settings = self.workspace(project).settings
        if settings.main is None or settings.flags.archs:
            return None
        found = list(re.finditer(r"(?m)^[ \t]*archs\b", self.files[settings.main.path].text))
        return Span(settings.main.path, *found[0].span()) if len(found) == 1 else None

    def unit(self, path: str) -> Unit:
        """That of a file which was named. Raises UsageError."""
        workspace, project = self._opened[0]
        if path not in project.by_path:
            why = workspace.scanned[path].problem if path in workspace.scanned else "not a C, C++ or CUDA file"
            raise UsageError(f"{relative(path)}: {why}")
        return project.unit(path)
