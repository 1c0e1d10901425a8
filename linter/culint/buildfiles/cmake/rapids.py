"""The list that rapids-cmake gives a project. Projects download it while configuring, so it is seldom in the tree."""

import os
import re

from culint.buildfiles.cmake.interpreter import Interpreter
from culint.buildfiles.cmake.project_commands import unknown_command
from culint.buildfiles.cmake.values import Argument
from culint.buildfiles.cmake.variables import UNSET
from culint.buildfiles.cmake.worlds import Guard
from culint.buildfiles.text import text_of
from culint.buildfiles.toolkit_sets import between
from culint.cuda.toolkits import Version

_LIST = "CMAKE_CUDA_ARCHITECTURES"
# As `rapids_cuda_set_architectures` has them from release 25.10 to 26.10, by the first and last toolkit.
_FIRST_RELEASE = (25, 10)
_LISTS = {
    (Version(12, 0), Version(12, 6)): "70-real 75-real 80-real 86-real 90a-real 90-virtual",
    (Version(12, 8), Version(12, 8)): "70-real 75-real 80-real 86-real 90a-real 100-real 120a-real 120-virtual",
    (Version(12, 9), Version(12, 9)): "70-real 75-real 80-real 86-real 90a-real 100f-real 120a-real 120",
    (Version(13, 0), None): "75-real 80-real 86-real 90a-real 100f-real 120a-real 120",
}
_PINNED = re.compile(r"""(?i)rapids[-_]cmake(?:/branch-|/release/|[-_]version\s+"?)(\d\d)\.(\d\d)""")
_OWN_VERSION = re.compile(r"\A([2-9]\d)\.(\d\d)\.\d\d\s*\Z")


def init_architectures(run: Interpreter, arguments: list[Argument], guard: Guard) -> None:
    """It leaves a list that is given, and else takes its own."""
    listed = run.get_own(_LIST, guard) or run.cache.variables.get("ENV{CUDAARCHS}", UNSET)[0]
    if any(text != "RAPIDS" for text, _, _ in listed) or _release(run) < _FIRST_RELEASE:
        unknown_command(run, arguments, guard)
        return
    place = run.statement.span
    run.open_names.setdefault(_LIST, run.statement)
    run.ignored.note_out_of_sight()
    run.arch_lists.implying.add(place)
    items = [(entry, between(*toolkits), (place,)) for toolkits, text in _LISTS.items() for entry in text.split()]
    run.set(_LIST, tuple(items), guard)


def _release(run: Interpreter) -> tuple[int, ...]:
    """The one that the project names. RAPIDS's own projects use that of their own version."""
    named = [match for script in run.scripts_run for match in _PINNED.findall(script.text)]
    for name in ("RAPIDS_VERSION", "VERSION"):
        named = named or _OWN_VERSION.findall(text_of(os.path.join(run.tree.root, name), run.tree))
    return min((tuple(map(int, each)) for each in named), default=())
