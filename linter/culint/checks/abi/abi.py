"""Everything that differs between the passes, for the checked files."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from culint.checks.abi.splits import Split, has_kernels, splits_in
from culint.cuda.configs import union
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit

# These compile many patterns, so they are imported only where there is a split.
if TYPE_CHECKING:
    from culint.checks.abi.interfaces import Use
    from culint.checks.abi.kernels import KernelFault


def _splits_in_sight(project: Project) -> list[Split]:
    """Those of the checked files, and of the headers that their kernels and launches may depend on."""
    files = union(unit.bit for unit in project.checked)
    if len(project.checked) < len(project.units):
        files |= union(map(project.includes.closure, filter(has_kernels, project.checked)))
    return list(project.each(project.units_in(files), splits_in))


def uses_of_differences(project: Project) -> list["Use"]:
    followed: set[tuple[Unit, str]] = set()

    def of_split(split: Split) -> Iterator["Use"]:
        from culint.checks.abi.differences import differences_in, is_confirmed
        from culint.checks.abi.interfaces import uses_of

        for difference in differences_in(split):
            key = (split.unit, difference.name)
            if key not in followed:
                followed.add(key)
                yield from (use for use in uses_of(difference) if is_confirmed(difference))

    # Of the chains that take part in defining a name, the innermost test of the target is the one to show.
    splits = sorted(project.shared(_splits_in_sight), key=lambda split: -len(split.unit.arms_around(split.tests)))
    return [use for split in splits for use in project.attempt(split.unit, of_split, split)]


def faulty_kernels(project: Project) -> Iterator[tuple[Split, "KernelFault"]]:
    for split in project.shared(_splits_in_sight):
        from culint.checks.abi.kernels import kernel_faults

        for fault in project.attempt(split.unit, kernel_faults, split):
            yield split, fault
