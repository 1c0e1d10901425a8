"""Reads the scripts that are run to build a project: `setup.py`, and others that set a list or drive CMake."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice, product

from culint.buildfiles import toolkit_sets
from culint.buildfiles.build_commands import nearest_project
from culint.buildfiles.collector import Collector
from culint.buildfiles.invocations import Given, Invocation, Role
from culint.buildfiles.model import FileBuild, Unit
from culint.buildfiles.python.extensions import Builder
from culint.buildfiles.python.idle_calls import IdleCalls
from culint.buildfiles.python.machine import Assumptions
from culint.buildfiles.python.platforms import refusal_of_windows
from culint.buildfiles.python.torch_lists import TorchLists
from culint.buildfiles.python.version_conditions import note_version_conditions
from culint.buildfiles.python.written_lists import Written, note_written_lists, written_lists
from culint.buildfiles.run_results import Results, pass_on
from culint.buildfiles.runs import Run, for_each_invocation, for_each_toolkit
from culint.buildfiles.spellings import is_switch, names_arch_list, spell_like
from culint.buildfiles.toolkit_sets import EVERY_TOOLKIT, Toolkits
from culint.buildfiles.unknowns import TooDynamicError
from culint.cuda.images import cubin
from culint.cuda.toolkits import GPUS, TARGETS, Target, Version
from culint.parse.python import PythonFile
from culint.parse.python_imports import PythonFiles
from culint.source.files import UnreadableError

_TESTS_FOR_ALL = re.compile(r"""== ["']all["']""")
_MOST_LISTS_TRIED = 4
# GPUs that a project is unlikely to support, and that begin unlike those that it does.
_STRANGERS = (Target(53), Target(62), Target(72))


def read_script(path: str, files: PythonFiles, collector: Collector) -> Callable[[], None]:
    """Hands on the builds that the script starts. Returns what adds its own files, for when those have been read."""
    is_setup = os.path.basename(path) == "setup.py"
    with _noticing(path, collector, is_setup=is_setup):
        file = files[path]
        note_macro_names(file, collector)
        folder = os.path.dirname(path) if is_setup else nearest_project(path, collector.tree)
        if is_setup and (refusal := refusal_of_windows(file)):
            collector.not_for_windows.setdefault(folder, refusal)
        script = _Script(file, files, folder, collector)
        sweeps = list(for_each_invocation(script.follow, collector, folder))
        written = list(written_lists(file))
        if not collector.has_archs(folder) and not any(map(_gpus_of, sweeps)):
            sweeps += script.for_each_gpu_named(sweeps[0]) or script.for_supported_list(written, sweeps[0])
        pass_on((run for runs in sweeps for run in runs), collector)
        script.lists.report()
        note_written_lists(written, collector)
        if is_setup:
            note_version_conditions(file, collector)

        def add() -> None:
            with _noticing(path, collector, is_setup=is_setup):
                Results(sweeps, collector, folder).add(is_project=is_setup)

        return add
    return lambda: collector.add_default(os.path.dirname(path), Unit(FileBuild())) if is_setup else None


def note_macro_names(file: PythonFile, collector: Collector) -> None:
    collector.note_macro_names(file.text)
    collector.macro_names.update(re.findall(r"""\(\s*["']([A-Z_]\w*)["']\s*,""", file.text))


@contextmanager
def _noticing(path: str, collector: Collector, *, is_setup: bool) -> Iterator[None]:
    try:
        yield
    except (UnreadableError, TooDynamicError, RecursionError, MemoryError) as error:
        if is_setup:
            is_deep = isinstance(error, RecursionError | MemoryError)
            collector.notice(path, f"targets not read: {'it nests too deeply' if is_deep else error}")


def _gpus_of(runs: list[Run]) -> set[Target]:
    return {image.target.plain for run in runs for found in run.compilations for image in found.images}


class _Script:
    def __init__(self, file: PythonFile, files: PythonFiles, folder: str, collector: Collector) -> None:
        self._file = file
        self._files = files
        self._folder = folder
        self._collector = collector
        self.lists = TorchLists(collector)
        self._has_compiled = self._asks_for_gpu = False
        self._idle_calls: IdleCalls = {}
        # Those of the runs with nothing given.
        self._assumed = Assumptions()

    def follow(self, invocation: Invocation | None, among: Toolkits) -> list[Run]:
        tried: dict[tuple[Version, Assumptions], Builder] = {}

        def attempt(toolkit: Version, assumptions: Assumptions) -> Builder:
            if (toolkit, assumptions) not in tried:
                tried[toolkit, assumptions] = self._run(toolkit, invocation, assumptions)
            return tried[toolkit, assumptions]

        toolkits = toolkit_sets.members(among)
        probe, plain = toolkits[-1], Assumptions()
        if attempt(probe, plain).run.failed:
            working = (toolkit for toolkit in toolkits[::-3] if not attempt(toolkit, plain).run.failed)
            found = next(working, None) if attempt(probe, plain).run.asked_for_toolkit else None
            probe, plain = found or probe, Assumptions(is_lenient=found is None)
        chosen = plain
        if invocation is None or self._has_compiled or (invocation.role != Role.SETTINGS and not invocation.lists()):
            chosen = self._most_telling(lambda assumptions: attempt(probe, assumptions), plain)
        if invocation is None:
            self._assumed = chosen
        runs = for_each_toolkit(lambda toolkit: attempt(toolkit, chosen).run, among, finds_floor=invocation is None)
        for run in runs if invocation is None and not chosen.has_gpu and len(_gpus_of(runs)) == 1 else ():
            # One target for want of a GPU to ask is a stopgap, not what ships.
            run.role = Role.TESTS
        return runs

    def for_each_gpu_named(self, plain: list[Run]) -> list[list[Run]]:
        """If the script picks among flags that it writes out by the GPU at hand, the runs on each of those GPUs."""
        requests = [request for run in plain for found in run.compilations for request in found.requests]
        if not self._asks_for_gpu or not all(request.image for request in requests):
            return []
        named = {request.image.target.plain for request in requests if request.image and not request.is_certain}
        sweeps = list(map(self._on_gpu, sorted(named.intersection(GPUS))))
        return sweeps if all(map(_gpus_of, sweeps)) else []

    def _on_gpu(self, gpu: Target) -> list[Run]:
        machine = Invocation(self._folder), self._assumed._replace(has_gpu=True, gpus=(gpu.capability,))
        return for_each_toolkit(lambda toolkit: self._run(toolkit, *machine).run, toolkit_sets.that_compile(gpu))

    def for_supported_list(self, written: list[list[Written]], plain: list[Run]) -> list[list[Run]]:
        """If the script narrows the user's list to one of its own, the runs for each entry of that one.

        It does if it builds for all of that list, and for no GPU that is added to it.
        """
        names = sorted(filter(names_arch_list, plain[0].variables_read))
        for entries, name in islice(product((each for each in written if each[1:]), names), _MOST_LISTS_TRIED):
            own = {entry.target.plain for entry in entries}
            stranger = next((gpu for gpu in _STRANGERS if gpu not in own), None)
            if stranger is None:
                continue
            wider = [*(entry.text for entry in entries), spell_like(entries[0].text, [cubin(stranger)])[0][0]]
            if _gpus_of(self._given(Given(name, ";".join(wider)), EVERY_TOOLKIT)) == own:
                return [
                    self._given(Given(name, text, (literal,)), toolkit_sets.that_compile(target))
                    for text, target, literal in entries
                    if target in TARGETS
                ]
        return []

    def _given(self, variable: Given, among: Toolkits) -> list[Run]:
        return self.follow(Invocation(self._folder, (variable,)), among)

    def _most_telling(self, attempt: Callable[[Assumptions], Builder], plain: Assumptions) -> Assumptions:
        """The first assumptions under which the script gives all its targets, or else gives most."""
        waiting, merits = [plain], []
        for assumptions in waiting:
            script = attempt(assumptions)
            run = script.run
            cuda = [found for found in run.compilations if found.settings.is_cuda]
            if run.has_targets and not run.failed and all(found.images for found in cuda):
                return assumptions
            compiles = bool(cuda)
            merits.append(
                (0 if run.failed else sum(bool(found.images) + bool(found.certain_images) for found in cuda), compiles)
            )
            others = [assumptions._replace(has_gpu=False)] * script.asked_for_gpu
            others += [assumptions._replace(switches_on=True)] * (
                not compiles and any(map(is_switch, run.variables_read))
            )
            others += [assumptions._replace(has_options=False)] * script.asked_for_options
            others += [assumptions._replace(is_lenient=True)] * (run.failed and assumptions.has_gpu)
            if assumptions == plain and any(map(names_arch_list, run.variables_read)):
                others += [assumptions._replace(wants_all=True)] * bool(_TESTS_FOR_ALL.search(self._file.text))
            waiting += [other for other in others if other not in waiting]
        return waiting[merits.index(max(merits))]

    def _run(self, toolkit: Version, invocation: Invocation | None, assumptions: Assumptions) -> Builder:
        run = Run(self._collector, self._folder, toolkit, invocation)
        script = Builder(run, self._files, self._file, assumptions, self.lists)
        script.idle_calls = self._idle_calls
        run.failed = script.load(script.module(self._file.path), "__main__")[" raised"]
        script.finish()
        self._asks_for_gpu |= script.asked_for_gpu
        if not run.compilations and not run.started:
            script.note_environment()
        if script.unseen and not self._collector.options_for(self._file.path).archs:
            file, node = script.unseen.file, script.unseen.node
            message = f"`{getattr(node, 'name', 'lambda')}` changes them while building; set `archs` to check more"
            self._collector.notice(file.path, f"targets not read: {message}", file.span(node).start)
        if not self._has_compiled and run.compilations:
            self._has_compiled = True
            for helper in script.files_run:
                note_macro_names(helper, self._collector)
        return script
