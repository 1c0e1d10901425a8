"""The files that may hold the other side of a finding in the files being checked."""

import re

from culint.cuda.configs import union
from culint.interpret.host.readers import readers_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.symbols.definition import Definition, Space
from culint.symbols.functions import functions_of
from culint.symbols.mentions import mentions_of

_CALLED = re.compile(r"(?<![\w.>])([A-Za-z_]\w*+)\s*+[(<]")
# A function may be called through a pointer, as after `auto run = name;` or `run = &name;`.
_TAKEN = re.compile(r"(?:=\s*+&|auto\s++\w++\s*+=)\s*+([A-Za-z_]\w*+)\s*+;")
_CALL_DEPTH = 6
# A name in more files than this is a utility or a keyword, not a step on the way to one kernel.
_MOST_HOLDERS = 100


def compiled_with_checked(project: Project) -> list[Unit]:
    """The checked files, and those that they include or that include them, unless another process checks those."""
    return project.units_in(project.shared(_compiled_with_checked))


def _compiled_with_checked(project: Project) -> int:
    includes, checked = project.includes, union(unit.bit for unit in project.checked)
    if project.is_whole_tree:
        return checked
    related = union(includes.closure(unit) | includes.ancestors(unit) for unit in project.checked)
    return checked | related & ~_elsewhere(project)


def _elsewhere(project: Project) -> int:
    return union(project.unit(path).bit for path in project.checked_elsewhere if path in project.by_path)


def launched_from_checked(project: Project) -> list[Unit]:
    """The files whose kernels the checked files may define, guard, launch or check the GPU for."""
    return project.units_in(project.shared(_launched_from_checked))


def _launched_from_checked(project: Project) -> int:
    files = project.shared(_compiled_with_checked)
    sources = project.checked if project.is_whole_tree else [*project.checked, *_below_checks(project)]
    return files | union(map(project.includes.closure, sources)) & ~_elsewhere(project)


def _below_checks(project: Project) -> set[Unit]:
    """The files of the host functions that are called, at any depth, from the checked files' tests of the GPU."""
    functions, checked = functions_of(project), set(project.checked)
    wave = [each for each in readers_of(project).definitions if each.unit in checked]
    wave += (user for each in list(wave) if not each.is_file_local for user in mentions_of(project).users(each))
    seen: set[Definition] = set()
    for _ in range(_CALL_DEPTH):
        wave = [each for each in dict.fromkeys(wave) if each not in seen and Space.HOST in each.space]
        seen.update(wave)
        calls = {(each.unit, name) for each in wave for form in (_CALLED, _TAKEN) for name in form.findall(each.text)}
        telling = sorted(
            (call for call in calls if len(project.mentioning(call[1])) <= _MOST_HOLDERS),
            key=lambda call: (call[0].index, call[1]),
        )
        wave = [callee for call in telling for callee in functions.visible(*call)]
    return {each.unit for each in (*seen, *wave)}
