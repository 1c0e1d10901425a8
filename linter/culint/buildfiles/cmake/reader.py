"""Reads every CMake project in the tree, and the CMake files that none of them reaches."""

import os
import re
from collections.abc import Sequence

from culint.buildfiles.cmake import lost_targets, variables
from culint.buildfiles.cmake.assigning import Assignment, Reading
from culint.buildfiles.cmake.commands import COMMANDS
from culint.buildfiles.cmake.given import MOST_RUNS, Handover, handovers
from culint.buildfiles.cmake.interpreter import Interpreter
from culint.buildfiles.cmake.project_commands import enter_directory
from culint.buildfiles.cmake.requests import GIVE_ARCHS
from culint.buildfiles.cmake.results import Results
from culint.buildfiles.cmake.scripts import Scripts
from culint.buildfiles.cmake.values import MOST_VARIANTS
from culint.buildfiles.cmake.version_conditions import VersionConditions
from culint.buildfiles.cmake.worlds import ALWAYS, TooManyOptionsError
from culint.buildfiles.collector import Collector
from culint.buildfiles.invocations import Role
from culint.buildfiles.model import FileBuild, Unit, nearest
from culint.buildfiles.unknowns import TooDynamicError
from culint.source.spans import Span
from culint.source.unknowns import Unknown

# The steps of all CMake projects in a tree, in units of one run's limit.
_MOST_WORK = 4
# After this many steps on one project, the lists of test machines are no longer followed. They could only add.
_MOST_WORK_FOR_TESTS = 500_000

_DEFINITIONS = re.compile(r"(?:_definitions\s*\(|_DEFINITIONS\b)([^)]*)")
_SETS_TARGETS = re.compile(r"CUDA_ARCH|gencode|generate-code|-arch=")


def read_cmake(paths: Sequence[str], collector: Collector) -> None:
    scripts = Scripts(collector)
    conditions = VersionConditions(scripts)
    # A project's root comes before the files that it may reach.
    for path in sorted(paths, key=lambda path: (path.endswith(".cmake"), path.count(os.sep), path)):
        text = scripts.text(path)
        collector.note_macro_names(text)
        for arguments in _DEFINITIONS.findall(text):
            collector.macro_names.update(re.findall(r"[A-Za-z_]\w*", arguments))
        if path not in scripts.visited and _is_worth_running(path, scripts):
            _ProjectReader(path, scripts).read()
        if scripts.mentions_cuda(path):
            conditions.note(path)


def _is_worth_running(path: str, scripts: Scripts) -> bool:
    if path.endswith(".cmake"):
        return _SETS_TARGETS.search(scripts.text(path)) is not None
    return scripts.has_cuda(os.path.dirname(path))


class _ProjectReader:
    def __init__(self, path: str, scripts: Scripts) -> None:
        self._path, self._folder = path, os.path.dirname(path)
        self._scripts = scripts
        self._collector = scripts.collector
        self._only_defaults = False
        self._current: Interpreter | None = None
        self._doubt: Unknown | None = None

    def read(self) -> None:
        scripts, collector, path = self._scripts, self._collector, self._path
        visited = set(scripts.visited)
        try:
            if self._read_runs():
                return
            obstacle = Unknown("its CMake file cannot be read", "mend the file")
        except (TooDynamicError, RecursionError) as error:
            if isinstance(error, TooManyOptionsError) and not self._only_defaults:
                collector.notice(path, f"read with every option at its default: {error}")
                self._doubt = Unknown(f"only CMake's default options were followed: {error}", GIVE_ARCHS)
                scripts.visited, self._only_defaults = visited, True
                self.read()
                return
            reason = str(error) if isinstance(error, TooDynamicError) else "it nests too deeply"
            statement = getattr(self._current, "statement", None)
            place = statement.span if statement else None
            collector.notice(place.path if place else path, f"targets not read: {reason}", place and place.start)
            obstacle = Unknown(f"CMake was not followed to its end: {reason}", GIVE_ARCHS, place)
        if not path.endswith(".cmake"):
            # Its files must not take the targets of a project further up, nor be read without their parent's settings.
            collector.add_default(self._folder, Unit(FileBuild(obstacle=obstacle)))
            below = collector.tree.under(self._folder)
            scripts.visited.update(other for other in below if not scripts.starts_project(other))

    def _read_runs(self) -> bool:
        collector, path = self._collector, self._path
        work_before = self._scripts.work
        bare = self._run(None)
        if not bare.project.directories:
            return False
        results = Results(bare, path, checks_entries=True)
        readings = [Reading(None, ALWAYS, results.compiled())]
        self._note_faults(bare, readings[0])
        collector.not_for_windows.update(bare.project.not_for_windows)
        if any("vla" in script.text for script in bare.scripts_run):
            collector.not_for_windows.update(dict.fromkeys(results.folders_that_allow_vlas()))
        invocations = [] if path.endswith(".cmake") else collector.invocations_for(self._folder)
        further = handovers(invocations, bare, readings[0].compiled, collector.in_range(path))
        for handover in further[:MOST_RUNS]:
            if handover.role == Role.TESTS and self._scripts.work - work_before > _MOST_WORK_FOR_TESTS:
                break
            # The user's own list is not the project's to answer for.
            results = Results(self._run(handover), path, checks_entries=handover.role != Role.SETTINGS)
            results.assumes_toolkits = handover.assumes_toolkits
            readings.append(Reading(handover.role, handover.toolkits, handover.as_meant(results.compiled())))
        if any(handover.role == Role.SHIPS for handover in further[MOST_RUNS:]):
            reason = f"CMake is run with more than the limit of {MOST_RUNS} different sets of options and lists"
            self._doubt = Unknown(reason, GIVE_ARCHS, Span(path, 0, 0))
        Assignment(bare, path, readings, self._doubt).assign()
        return True

    def _run(self, handover: Handover | None) -> Interpreter:
        scripts = self._scripts
        if scripts.work > (limit := _MOST_WORK * variables.MAX_WORK):
            raise TooDynamicError(f"all CMake projects together take more than the limit of {limit:,} steps")
        run = self._current = Interpreter(scripts, COMMANDS, only_defaults=self._only_defaults)
        if self._is_top():
            run.ignored.start_from_nothing()
        if handover:
            handover.give_to(run)
        try:
            enter_directory(run, self._path, handover.toolkits if handover else ALWAYS)
        finally:
            scripts.work += run.work
        if run.lost_targets and not self._doubt:
            reason = f"CMake's options give a text that names targets more than the limit of {MOST_VARIANTS} forms"
            self._doubt = Unknown(reason, GIVE_ARCHS, Span(self._path, 0, 0))
        return run

    def _is_top(self) -> bool:
        """Whether nothing can have run before this file."""
        lists = {os.path.dirname(path) for path in self._scripts.paths if not path.endswith(".cmake")}
        is_outermost = nearest(os.path.dirname(self._folder), lists) is None
        return is_outermost and not self._path.endswith(".cmake") and self._scripts.starts_project(self._path)

    def _note_faults(self, run: Interpreter, reading: Reading) -> None:
        collector = self._collector
        for change in run.project.replacements:
            collector.overwrites += lost_targets.overwrites(run, change)
        for call in run.arch_lists.intersections:
            collector.losses += lost_targets.losses(run, call)
        compiles_cuda = any(done.sources and done.settings.is_cuda for done in reading.compiled)
        collector.ignored_lists += run.ignored.found(compiles_cuda=compiles_cuda and self._is_top())
