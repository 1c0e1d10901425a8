"""Finds the code that compiles CUDA sources without a setup script calling it: `load`, and builders of any design.

Each function or class that names a CUDA source is called, and what it makes is driven until it reaches a compiler.
"""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from functools import partial, reduce
from operator import or_

from culint.buildfiles import toolkit_sets
from culint.buildfiles.build_commands import nearest_project
from culint.buildfiles.collector import Collector
from culint.buildfiles.invocations import Invocation
from culint.buildfiles.python.drivers import Drivers
from culint.buildfiles.python.extensions import Builder
from culint.buildfiles.python.machine import Assumptions
from culint.buildfiles.python.reader import note_macro_names
from culint.buildfiles.python.torch_lists import TorchLists
from culint.buildfiles.python.values import MISUSE, RaisedError
from culint.buildfiles.run_results import Results
from culint.buildfiles.runs import Run, for_each_invocation, for_each_toolkit
from culint.buildfiles.toolkit_sets import Toolkits
from culint.buildfiles.unknowns import TooDynamicError
from culint.cuda.images import Image
from culint.cuda.toolkits import Version
from culint.parse.python import PythonFile
from culint.parse.python_imports import PythonFiles
from culint.source.files import UnreadableError

MAX_STEPS_OF_ONE = 30_000
MAX_STEPS_OF_ALL = 400_000
_BYTES_IN_A_STEP = 24

_ENTRY = re.compile(r"""\.cu["']|Extension\(|\bload\(""")
_COMPILES = re.compile(r"cpp_extension|CUDAExtension|nvcc|ninja")
_NAMES_TARGET = re.compile(r"gencode|-arch|sm_?\d\d+\w*_flags|ARCH_LIST")
_IMPORT = re.compile(r"^[ \t]*(?:from (\.*)([\w.]*) import|import ([\w.]+))", re.MULTILINE)


def read_builders(paths: Sequence[str], files: PythonFiles, collector: Collector) -> None:
    """`paths` are the modules that name a CUDA source. Short ones that name targets too are read first."""
    reader = _Builders(files, collector)
    texts = {path: collector.tree.read(path).text for path in paths}
    for path in sorted(paths, key=lambda path: (not _NAMES_TARGET.search(texts[path]), len(texts[path]), len(path))):
        if reader.steps > MAX_STEPS_OF_ALL:
            collector.notice(path, f"targets not read: builders take more than the limit of {MAX_STEPS_OF_ALL:,} steps")
            break
        with suppress(UnreadableError, TooDynamicError):
            if _leads_to_compiler(path, files, collector, 2):
                reader.read(files[path])
    reader.lists.report()
    collector.leave_open(reader.shared_sources())


def _leads_to_compiler(path: str, files: PythonFiles, collector: Collector, depth: int) -> bool:
    """By its text alone, so that code generators and the like are not even parsed."""
    text = collector.tree.read(path).text
    if _COMPILES.search(text) or not depth:
        return bool(_COMPILES.search(text))
    for dots, module, plain in _IMPORT.findall(text):
        found = files.find(path, module or plain, len(dots)) or ""
        with suppress(UnreadableError):
            if found in files.paths and found != path and _leads_to_compiler(found, files, collector, depth - 1):
                return True
    return False


def _entries(file: PythonFile) -> list[str]:
    """The classes and the outermost functions that name a source or a compiler. The module's own code is ""."""
    texts = {node.name: file.source(node) for node in file.definitions}
    functions = {node.name for node in file.definitions if isinstance(node, ast.FunctionDef)}
    found = {name for name, text in texts.items() if _ENTRY.search(text)}
    # The sources may be in a table outside any function.
    rest = [file.source(node) for node in file.tree.body if not isinstance(node, ast.FunctionDef | ast.ClassDef)]
    tables = {re.split(r"\W", text, maxsplit=1)[0] for text in rest if '.cu"' in text or ".cu'" in text}
    words = {name: set(re.findall(r"\w+", texts[name])) - {name} for name in functions}
    found |= {name for name in functions if words[name] & tables}
    called: set[str] = set()
    for _ in range(2):
        calls = {name: words[name] & found & functions for name in functions}
        found |= {name for name in functions if calls[name] and _NAMES_TARGET.search(texts[name])}
        called = {callee for name in found & functions for callee in calls[name]}
    is_script = any(re.search(r"Extension\(|\bload\(|nvcc ", text) for text in rest)
    return [""] * is_script + [name for name in texts if name in found - called]


class _Builders:
    def __init__(self, files: PythonFiles, collector: Collector) -> None:
        self._files = files
        self._collector = collector
        self.lists = TorchLists(collector)
        self.steps = 0
        # One interpreter for each machine, so that the modules which builders share are run once.
        self._interpreters: dict[tuple[Version, Invocation | None, str], Builder] = {}
        self._drivers: dict[Invocation | None, Drivers] = {}
        self._lists_of: dict[str, set[tuple[Image, ...]]] = {}
        self._sweeps: dict[object, list[Run]] = {}

    def read(self, file: PythonFile) -> None:
        folder = nearest_project(file.path, self._collector.tree)
        self.steps += len(file.text) // _BYTES_IN_A_STEP
        note_macro_names(file, self._collector)
        for name in _entries(file):
            plain: list[Run] = []
            sweeps = for_each_invocation(partial(self._follow, file, name, folder, plain), self._collector, folder)
            plain += next(sweeps)
            if any(run.compilations for run in plain):
                results = Results([plain, *filter(None, sweeps)], self._collector, folder)
                results.add(is_project=False, is_on_demand=True)
                for found in plain[0].compilations:
                    for path in found.sources if found.settings.is_cuda else ():
                        self._lists_of.setdefault(path, set()).add(found.images)

    def shared_sources(self) -> list[str]:
        """A source of modules for different GPUs is likely to be in others too, which could not be followed."""
        return [path for path, lists in self._lists_of.items() if len(lists) > 1]

    def _follow(
        self, file: PythonFile, name: str, folder: str, plain: list[Run], given: Invocation | None, among: Toolkits
    ) -> list[Run]:
        is_pythons_own = given and any(s.path.endswith(".py") for each in given.lists() for s in each.origins)
        if is_pythons_own and any(run.has_targets for run in plain):
            return []
        made: dict[Version, Run] = {}

        def attempt(toolkit: Version) -> Run:
            if toolkit not in made:
                made[toolkit] = self._run(file, name, Run(self._collector, folder, toolkit, given))
            return made[toolkit]

        toolkits = toolkit_sets.members(among)
        newest = attempt(toolkits[-1])
        if not newest.asked_for_toolkit or not newest.has_targets:
            newest.toolkits = among
            return [newest]
        # Builders that agree under the last two major versions are taken to share the code that picks their list.
        earlier = attempt(max((each for each in toolkits if each.major < toolkits[-1].major), default=toolkits[0]))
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

    def _run(self, file: PythonFile, name: str, run: Run) -> Run:
        key = run.toolkit(), run.invocation, run.folder
        run.asked_for_toolkit, run.max_steps = False, MAX_STEPS_OF_ONE
        if key not in self._interpreters:
            self._interpreters[key] = Builder(run, self._files, file, Assumptions(), self.lists)
        script, drivers = self._interpreters[key], self._drivers.setdefault(run.invocation, Drivers())
        script.begin(run, file)
        module = script.module(file.path)
        try:
            if name:
                drivers.call(script, script.attribute(module, name))
            else:
                module.attributes = None
                script.load(module)
                script.finish()
        except RaisedError:
            run.failed = True
        except (TooDynamicError, RecursionError, *MISUSE):
            run.compilations.clear()
        self.steps += run.steps
        run.compilations = [found for found in run.compilations if found.sources]
        return run


def _with_sources_of(own: Run, like: Run) -> Run:
    run = copy(like)
    pairs = zip(own.compilations, like.compilations, strict=True)
    run.compilations = [found._replace(requests=other.requests) for found, other in pairs]
    return run
