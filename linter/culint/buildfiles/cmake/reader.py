"""Reads every CMake project in the tree, and the CMake files that none of them reaches."""

import os
import re
from collections.abc import Sequence

from culint.buildfiles.cmake import lost_targets
from culint.buildfiles.cmake.commands import COMMANDS
from culint.buildfiles.cmake.interpreter import Interpreter
from culint.buildfiles.cmake.project_commands import enter_directory
from culint.buildfiles.cmake.results import Results
from culint.buildfiles.cmake.scripts import Scripts
from culint.buildfiles.cmake.version_conditions import note_version_conditions
from culint.buildfiles.cmake.worlds import ALWAYS, TooManyOptionsError
from culint.buildfiles.collector import Collector
from culint.buildfiles.model import FileBuild, Unit
from culint.buildfiles.unknowns import TooDynamicError

_DEFINITIONS = re.compile(r"(?:_definitions\s*\(|_DEFINITIONS\b)([^)]*)")
_SETS_TARGETS = re.compile(r"CUDA_ARCH|gencode|generate-code|-arch=")


def read_cmake(paths: Sequence[str], collector: Collector) -> None:
    scripts = Scripts(collector)
    # A project's root comes before the files that it may reach.
    for path in sorted(paths, key=lambda path: (path.endswith(".cmake"), path.count(os.sep), path)):
        text = scripts.text(path)
        collector.note_macro_names(text)
        for arguments in _DEFINITIONS.findall(text):
            collector.macro_names.update(re.findall(r"[A-Za-z_]\w*", arguments))
        if path not in scripts.visited and _is_worth_running(path, scripts):
            _run(path, scripts)
        if scripts.mentions_cuda(path):
            note_version_conditions(path, scripts)


def _is_worth_running(path: str, scripts: Scripts) -> bool:
    if path.endswith(".cmake"):
        return _SETS_TARGETS.search(scripts.text(path)) is not None
    return scripts.has_cuda(os.path.dirname(path))


def _run(path: str, scripts: Scripts, *, only_defaults: bool = False) -> None:
    collector = scripts.collector
    run = Interpreter(scripts, COMMANDS)
    run.only_defaults = only_defaults
    visited = set(scripts.visited)
    try:
        enter_directory(run, path, ALWAYS)
        if run.project.directories:
            Results(run, path).collect()
        for change in run.project.replacements:
            collector.overwrites += lost_targets.overwrites(run, change)
        for call in run.arch_lists.intersections:
            collector.losses += lost_targets.losses(run, call)
    except (TooDynamicError, RecursionError) as error:
        if isinstance(error, TooManyOptionsError) and not only_defaults:
            collector.notice(path, f"read with every option at its default: {error}")
            scripts.visited = visited
            _run(path, scripts, only_defaults=True)
            return
        reason = str(error) if isinstance(error, TooDynamicError) else "it nests too deeply"
        place = run.statement.span if hasattr(run, "statement") else None
        collector.notice(place.path if place else path, f"targets not read: {reason}", place.start if place else None)
        run.project.directories.clear()
    if not run.project.directories and not path.endswith(".cmake"):
        # Its files must not take the targets of a project further up, nor be read without their parent's settings.
        folder = os.path.dirname(path)
        collector.add_default(folder, Unit(FileBuild()))
        scripts.visited.update(below for below in collector.tree.under(folder) if not scripts.starts_project(below))
