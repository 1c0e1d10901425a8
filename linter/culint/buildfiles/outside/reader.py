"""Runs each file that starts a build, and hands what it gives the build to the collector."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from msgspec import structs

from culint.buildfiles.build_commands import nearest_project
from culint.buildfiles.collector import Collector
from culint.buildfiles.invocations import Invocation, Role
from culint.buildfiles.kinds import Kind
from culint.buildfiles.run_results import Results, pass_on
from culint.buildfiles.runs import MAX_INVOCATIONS, Run, for_each_toolkit
from culint.buildfiles.shell.docker import read_dockerfile
from culint.buildfiles.shell.interpreter import Shell
from culint.buildfiles.text import text_of
from culint.buildfiles.toolkit_sets import EVERY_TOOLKIT
from culint.buildfiles.unknowns import TooDynamicError
from culint.cuda.toolkits import Version
from culint.source.files import UnreadableError

MAX_STEPS_OF_ONE = 30_000
MAX_STEPS_OF_ALL = 600_000
# A test script may configure the project for each of its dozens of tests.
_MOST_REPEATS = 48
# So few GPUs in a build that publishes nothing are those of its test machines.
_MOST_TEST_GPUS = 2

Session = Callable[[Shell], None]
# Those that run others come first, so that a script is run on its own only if nothing has given it its settings.
_ORDER = (Kind.WORKFLOW, Kind.PIPELINE, Kind.RECIPE, Kind.PYPROJECT, Kind.PRESETS, Kind.DOCKERFILE, Kind.SHELL)


class Outside:
    def __init__(self, collector: Collector) -> None:
        self._collector = collector
        self._tree = collector.tree
        self._followed: set[str] = set()
        self._entered: dict[bool | None, set[object]] = {}
        self._steps = 0
        self._ci_names_toolkits = False
        self._compiling: list[tuple[str, list[Run]]] = []

    def read(self, paths: Mapping[Kind, Sequence[str]]) -> None:
        for kind in _ORDER:
            for path in paths.get(kind, ()):
                if path in self._followed:
                    continue
                self._steps = self._steps if kind == Kind.WORKFLOW else min(self._steps, MAX_STEPS_OF_ALL // 2)
                try:
                    self._read(kind, path)
                except (UnreadableError, TooDynamicError) as error:
                    # A template need not be valid until it is rendered.
                    if kind not in (Kind.PIPELINE, Kind.RECIPE) or "{{" not in text_of(path, self._tree):
                        self._collector.notice(path, f"not read: {error}")
                except RecursionError:
                    self._collector.notice(path, "not read: it nests too deeply")

    def add_compiled_files(self) -> None:
        """Those that a script hands to nvcc itself, and that no build lists."""
        listed = set(self._collector.listed)
        for folder, runs in self._compiling:
            for run in runs:
                unlisted = (
                    found._replace(sources=tuple(s for s in found.sources if s not in listed))
                    for found in run.compilations
                )
                run.compilations = [found for found in unlisted if found.sources and found.images]
                if len({image.target.plain for found in run.compilations for image in found.images}) == 1:
                    run.role = Role.TESTS
            Results([runs], self._collector, folder).add(is_project=False)

    def _read(self, kind: Kind, path: str) -> None:
        folder = nearest_project(path, self._tree)
        sessions: Iterable[Session]
        publishes: bool | None = None
        if kind == Kind.WORKFLOW:
            from culint.buildfiles.outside.workflows import Workflows

            folder = path.rpartition(f"{os.sep}.github{os.sep}")[0]
            workflows = Workflows(folder, self._tree)
            sessions, publishes = workflows.sessions(path), workflows.publishes(path)
        elif kind == Kind.PIPELINE:
            from culint.buildfiles.outside.pipelines import pipeline_sessions

            sessions = pipeline_sessions(path, self._tree)
        elif kind == Kind.DOCKERFILE:
            sessions = [partial(read_dockerfile, path=path, build_arguments={})]
        elif kind == Kind.SHELL:
            sessions = [partial(Shell.run_file, path=path)]
        else:
            from culint.buildfiles.outside import packaging

            read = {Kind.RECIPE: packaging.recipe_sessions, Kind.PRESETS: packaging.preset_sessions}
            sessions = read.get(kind, packaging.pyproject_sessions)(path, self._tree)
            publishes = None if kind == Kind.PRESETS else True
        for session in sessions:
            if self._steps > MAX_STEPS_OF_ALL:
                raise TooDynamicError(f"scripts take more than the limit of {MAX_STEPS_OF_ALL:,} steps")
            start = os.path.dirname(path) if kind == Kind.SHELL else folder
            attempt = partial(self._run, kind, session, folder, start, publishes)
            runs = for_each_toolkit(partial(attempt, None), EVERY_TOOLKIT)
            if any(run.compilations for run in runs):
                self._compiling.append((folder, runs))
            pass_on(runs, self._collector)
            for given in self._lists_read_by(runs, folder) if kind in (Kind.SHELL, Kind.RECIPE) else ():
                pass_on(for_each_toolkit(partial(attempt, given), given.toolkits), self._collector)

    def _lists_read_by(self, runs: Sequence[Run], folder: str) -> list[Invocation]:
        """CI often sets a list for a script that it reaches in a way which cannot be followed."""
        read = {name for run in runs for name in run.variables_read}
        stated = self._collector.invocations_for(folder) if read else []
        return [found for found in stated if any(each.name in read and each.images() for each in found.environment)][
            :MAX_INVOCATIONS
        ]

    def _run(
        self,
        kind: Kind,
        session: Session,
        folder: str,
        start: str,
        publishes: bool | None,
        given: Invocation | None,
        toolkit: Version,
    ) -> Run:
        run = Run(self._collector, folder, toolkit, given)
        run.max_steps, run.most_repeats = MAX_STEPS_OF_ONE, _MOST_REPEATS
        shell = Shell(run, start)
        shell.entered = self._entered.setdefault(publishes, set())
        # What it has started by then stands.
        with suppress(TooDynamicError):
            shell.for_each_answer(lambda: session(shell))
        self._steps += run.steps
        if run.has_targets:
            self._followed |= shell.followed
        self._ci_names_toolkits |= kind == Kind.WORKFLOW and any(found.toolkit_origin for found in run.started)
        if kind == Kind.SHELL and self._ci_names_toolkits:
            # A script that CI does not run may be left over from a toolkit that has been given up.
            run.started = [structs.replace(found, toolkit_origin=None) for found in run.started]
        for at, found in enumerate(run.started):
            gpus = {image.target.plain for given in found.lists() for image in given.images()}
            if gpus and (publishes is not None or kind == Kind.WORKFLOW):
                is_shipped = len(gpus) > _MOST_TEST_GPUS if publishes is None else publishes
                role = Role.SHIPS if is_shipped else Role.TESTS
                run.started[at] = structs.replace(found, role=role)
        return run
