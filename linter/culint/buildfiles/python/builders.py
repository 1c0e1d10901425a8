"""Finds the code that compiles CUDA sources without a setup script calling it: `load`, and builders of any design.

Each function or class that names a CUDA source is called, and what it makes is driven until it reaches a compiler.
"""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from functools import partial, reduce
from itertools import chain
from operator import or_
from typing import NamedTuple

from culint.buildfiles import toolkit_sets
from culint.buildfiles.build_commands import nearest_project
from culint.buildfiles.collector import Collector
from culint.buildfiles.compilations import SET_ARCHS
from culint.buildfiles.invocations import Invocation, Role
from culint.buildfiles.python.any_gpu import EVERY_GPU, unless_for_any_gpu
from culint.buildfiles.python.arguments import Arguments, for_rows_alike, further_arguments, open_parameters
from culint.buildfiles.python.drivers import Drivers
from culint.buildfiles.python.entries import NAMES_TARGET, entries, leads_to_compiler
from culint.buildfiles.python.extensions import Builder
from culint.buildfiles.python.idle_calls import IdleCalls
from culint.buildfiles.python.machine import Assumptions
from culint.buildfiles.python.reader import note_macro_names
from culint.buildfiles.python.torch_lists import TorchLists
from culint.buildfiles.python.values import MISUSE, Parameter, RaisedError
from culint.buildfiles.run_results import Results
from culint.buildfiles.runs import Run, for_each_invocation, for_each_toolkit
from culint.buildfiles.toolkit_sets import Toolkits
from culint.buildfiles.unknowns import TooDynamicError
from culint.cuda.images import Image
from culint.cuda.toolkits import Version
from culint.parse.python import PythonFile
from culint.parse.python_imports import PythonFiles
from culint.source.files import UnreadableError
from culint.source.unknowns import Unknown

MAX_STEPS_OF_ONE = 30_000
MAX_STEPS_OF_ALL = 2_000_000
MOST_CALLS_OF_ONE = 200
_BYTES_IN_A_STEP = 24

_SHARED = Unknown("several just-in-time modules share it, and others may too", SET_ARCHS)
_VERSION_WORDS = ("cuda_ver", "cudaver", "cuda_major", "nvcc_ver", "version.cuda")


def read_builders(paths: Sequence[str], files: PythonFiles, collector: Collector) -> None:
    """`paths` are the modules that name a CUDA source. Short ones that name targets too are read first."""
    reader = _Builders(files, collector)
    texts = {path: collector.tree.read(path).text for path in paths}
    for path in sorted(paths, key=lambda path: (not NAMES_TARGET.search(texts[path]), len(texts[path]), len(path))):
        if reader.steps > MAX_STEPS_OF_ALL:
            collector.notice(path, f"targets not read: builders take more than the limit of {MAX_STEPS_OF_ALL:,} steps")
            break
        with suppress(UnreadableError, TooDynamicError):
            if leads_to_compiler(path, files, collector.tree):
                reader.read(files[path])
    reader.lists.report()
    collector.leave_open(reader.shared_sources(), _SHARED)


class _Call(NamedTuple):
    file: PythonFile
    # Of a function or a class. The module's own code is "".
    name: str
    folder: str
    arguments: Arguments


class _Builders:
    def __init__(self, files: PythonFiles, collector: Collector) -> None:
        self._files = files
        self._collector = collector
        self.lists = TorchLists(collector)
        self.steps = 0
        # One interpreter for each machine, so that the modules which builders share are run once.
        self._interpreters: dict[tuple[Version, Invocation | None, str], Builder] = {}
        self._drivers: dict[Invocation | None, Drivers] = {}
        # For each source, the lists that it is compiled for and the files whose builders do that.
        self._lists_of: dict[str, set[tuple[Image, ...]]] = {}
        self._builders_of: dict[str, set[str]] = {}
        self._idle_calls: IdleCalls = {}
        self._tests_versions = False
        self._calls_left = 0
        # Those that the latest call was given no value for.
        self._parameters: dict[str, Parameter] = {}
        self._sweeps: dict[object, list[Run]] = {}

    def read(self, file: PythonFile) -> None:
        folder = nearest_project(file.path, self._collector.tree)
        self.steps += len(file.text) // _BYTES_IN_A_STEP
        note_macro_names(file, self._collector)
        self._tests_versions = any(map(file.text.lower().__contains__, _VERSION_WORDS))
        for name in entries(file):
            self._calls_left = MOST_CALLS_OF_ONE
            self._explore(_Call(file, name, folder, Arguments()))

    def _explore(self, call: _Call) -> bool | None:
        """Calls it with more and more of its arguments given, until all is known.

        Returns whether that gave targets, or None if it refuses these arguments.
        """
        self._calls_left -= 1
        plain: list[Run] = []
        sweeps = for_each_invocation(partial(self._follow, call, plain), self._collector, call.folder)
        plain += next(sweeps)
        cuda = [found for found in plain[0].compilations if found.settings.is_cuda]
        if plain[0].failed and call.arguments.values:
            return None
        if not (cuda and all(found.images for found in cuda)) and self._explore_further(call, lacks_sources=not cuda):
            return True
        if any(run.compilations for run in plain):
            results = Results([plain, *filter(None, sweeps)], self._collector, call.folder)
            results.add(is_project=False, is_on_demand=True)
            for found in cuda:
                for path in found.sources:
                    self._lists_of.setdefault(path, set()).add(found.images)
                    self._builders_of.setdefault(path, set()).add(call.file.path)
        return plain[0].has_targets

    def _explore_further(self, call: _Call, *, lacks_sources: bool) -> bool:
        outcomes: list[bool | None] = []
        for arguments in further_arguments(call.arguments, self._parameters, lacks_sources=lacks_sources):
            if self._calls_left <= 0 or (False in outcomes and True not in outcomes):
                break
            outcomes.append(self._explore(call._replace(arguments=arguments)))
        return True in outcomes

    def shared_sources(self) -> list[str]:
        """A source that several files build for different GPUs is likely to be in modules that were not followed."""
        return [
            path
            for path, lists in self._lists_of.items()
            if len(lists) > 1 and (() in lists or len(self._builders_of[path]) > 1)
        ]

    def _follow(self, call: _Call, plain: list[Run], given: Invocation | None, among: Toolkits) -> list[Run]:
        is_pythons_own = given and any(s.path.endswith(".py") for each in given.lists() for s in each.origins)
        is_settled = is_pythons_own or (given and call.arguments.values and given.role != Role.SETTINGS)
        if is_settled and any(run.has_targets for run in plain):
            return []
        made: dict[Version, Run] = {}

        def attempt(toolkit: Version) -> Run:
            if toolkit not in made:
                made[toolkit] = self._run(call, Run(self._collector, call.folder, toolkit, given))
            return made[toolkit]

        toolkits = toolkit_sets.members(among)
        newest = attempt(toolkits[-1])
        if not newest.asked_for_toolkit or not newest.has_targets:
            newest.toolkits = among
            return [newest]
        # Builders that agree under the last two major versions are taken to share the code that picks their list.
        # One version will do for those whose own module does not speak of versions.
        previous = max((each for each in toolkits if each.major < toolkits[-1].major), default=toolkits[0])
        earlier = attempt(previous) if self._tests_versions else newest
        key = (given, *(tuple(found.images for found in run.compilations) for run in (newest, earlier)))
        if key in self._sweeps:
            return [_with_sources_of(newest, run) for run in self._sweeps[key]]
        targets = {image.target for run in (newest, earlier) for found in run.compilations for image in found.images}
        first = toolkit_sets.oldest(reduce(or_, map(toolkit_sets.that_compile, targets), 0) or among)
        able = among & toolkit_sets.between(first, None) or among
        runs = for_each_toolkit(attempt, able)
        runs[-1].toolkits |= among & ~able
        if all(len(run.compilations) == len(newest.compilations) for run in runs):
            self._sweeps[key] = runs
        return runs

    def _run(self, call: _Call, run: Run) -> Run:
        file = call.file
        key = run.toolkit(), run.invocation, run.folder
        run.asked_for_toolkit, run.max_steps = False, MAX_STEPS_OF_ONE
        if key not in self._interpreters:
            assumptions = Assumptions(gpus=() if run.invocation else EVERY_GPU)
            self._interpreters[key] = Builder(run, self._files, file, assumptions, self.lists)
            self._interpreters[key].idle_calls = self._idle_calls
        script, drivers = self._interpreters[key], self._drivers.setdefault(run.invocation, Drivers())
        script.begin(run, file)
        module, self._parameters, script.is_strict = script.module(file.path), {}, False
        try:
            if call.name:
                entry = script.attribute(module, call.name)
                self._parameters = open_parameters(entry, call.arguments)
                script.is_strict = bool(call.arguments.values)
                drivers.call(script, entry, {**self._parameters, **call.arguments.values})
            else:
                module.attributes = None
                script.load(module)
                script.finish()
        except RaisedError:
            run.failed = True
        except (TooDynamicError, RecursionError, *MISUSE):
            run.compilations.clear()
        self.steps += run.steps
        compiled = [unless_for_any_gpu(found) for found in run.compilations if found.sources]
        alike = (for_rows_alike(found, call.arguments, run.tree) for found in compiled)
        run.compilations = [*compiled, *chain.from_iterable(alike)]
        return run


def _with_sources_of(own: Run, like: Run) -> Run:
    run = copy(like)
    pairs = zip(own.compilations, like.compilations, strict=True)
    run.compilations = [found._replace(requests=other.requests) for found, other in pairs]
    return run
