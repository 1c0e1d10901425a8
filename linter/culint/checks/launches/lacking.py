"""The GPUs that a project is built for, and one of its files is not."""

from functools import cache

from culint.cuda.configs import Configs, of_targets, union, whole_columns, whole_rows
from culint.preprocess.loading import loading_of
from culint.preprocess.unit import Unit
from culint.preprocess.unit_build import UnitBuild


def lacking(unit: Unit) -> Configs:
    """The (toolkit, GPU) pairs that can load nothing from it."""
    return _lacking(unit.build, unit.project.targets.of_project(unit))


def ever_lacking(unit: Unit) -> Configs:
    """A header is compiled in as many ways as the files that include it."""
    targets = unit.project.targets
    return union(_lacking(each, targets.of_project(unit)) for each in targets.of(unit))


@cache
def _lacking(of_file: UnitBuild, of_project: UnitBuild) -> Configs:
    if not of_file.is_cuda or of_file.images is None or of_project.images is None:
        return 0
    own, whole = loading_of(of_file), loading_of(of_project)
    named = of_targets(image.target.plain for image in whole.image_of.values())
    return whole.gpus & named & whole_rows(own.gpus) & ~whole_columns(own.gpus)
