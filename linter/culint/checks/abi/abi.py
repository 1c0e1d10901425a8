"""Everything that differs between the passes, for the checked files. These filters may keep too much."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from culint.checks.abi.splits import Split, has_kernels, splits_in
from culint.cuda.configs import union
from culint.parse.lexical import any_word, words_of
from culint.preprocess.project import Project

# These load the semantic layer, so they are imported only where there is a split.
if TYPE_CHECKING:
    from culint.checks.abi.following import Follower
    from culint.checks.abi.kernels import KernelFault
    from culint.checks.abi.uses import Use

_FLAG_VALUES = {"0", "1", "true", "false"}
_NO_VALUE_OR_TYPE = frozenset(("inline", "static", "constexpr", "if", "try", "catch", "throw", "_Pragma", "pragma"))
_SPECIFIERS = frozenset(
    ("__host__", "__device__", "__global__", "__forceinline__", "__attribute__", "__launch_bounds__")
)
_ASM = re.compile(any_word("asm __asm__"))
_OUTSIDE_FUNCTIONS = re.compile(any_word("struct class union typedef using enum static constexpr"))


def _splits_in_sight(project: Project) -> list[Split]:
    """Those of the checked files, and of the headers that their kernels and launches may depend on."""
    included = union(map(project.includes.closure, filter(has_kernels, project.checked)))
    files = union(unit.bit for unit in project.checked) | included & ~project.files_elsewhere
    return list(project.each(project.units_in(files), splits_in))


def _follower(project: Project) -> "Follower":
    from culint.checks.abi.following import Follower

    return Follower(project)


def uses_of_differences(project: Project) -> list["Use"]:
    def of_split(split: Split) -> Iterator["Use"]:
        # CUTLASS and CCCL give the host and the device two ways to one result on purpose, in hundreds of places.
        if split.unit.is_in_template_library and not split.depends_on_target:
            return
        macros, may_declare = _macros_of(split), _may_declare(split)
        if macros or may_declare:
            yield from project.lasting(_follower).uses_of(split, tuple(macros), may_declare)

    return [use for split in project.shared(_splits_in_sight) for use in project.attempt(split.unit, of_split, split)]


def _may_declare(split: Split) -> bool:
    """An arm with an asm statement is in a device function, or holds one."""
    text, (start, end) = split.unit.text_for(*split.range), split.range
    if text.find(";", start, end) < 0 and text.find("=", split.unit.summary.arms[split.arms[0]].body_start, end) < 0:
        return False
    return not _ASM.search(text, start, end) or bool(_OUTSIDE_FUNCTIONS.search(text, start, end))


def _macros_of(split: Split) -> list[str]:
    """Those that have several values or types. A flag counts only if a file with kernels names it."""
    project, (start, end) = split.unit.project, split.range
    macros, found = project.presence.macros, []
    defines = (each for each in split.unit.summary.defines if start < each.start < end)
    # With parameters, a macro that only tells the host from the device is two ways to one result.
    for name in dict.fromkeys(each.name for each in defines if each.parameters is None or split.depends_on_target):
        definers = project.units_in(macros.definers.get(name, 0))
        bodies = {(each.body or "").strip() for unit in definers for each in macros.defines_in(unit)[name]} - {""}
        if len(bodies) < 2 or any(map(_is_code, bodies)):
            continue
        if not bodies <= _FLAG_VALUES or any(map(has_kernels, project.mentioning(name))):
            found.append(name)
    return found


def _is_code(body: str) -> bool:
    words = words_of(body)
    return any(mark in body for mark in ';{"') or not (
        words.isdisjoint(_NO_VALUE_OR_TYPE) and words.isdisjoint(_SPECIFIERS)
    )


def faulty_kernels(project: Project) -> Iterator[tuple[Split, "KernelFault"]]:
    for split in project.shared(_splits_in_sight):
        if has_kernels(split.unit) or split.unit.may_hold_kernel:
            from culint.checks.abi.kernels import kernel_faults

            for fault in project.attempt(split.unit, kernel_faults, split):
                yield split, fault
