"""Which units each file and each folder has, as the readers add them."""

import os
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property

from msgspec import structs

from culint.buildfiles import toolkit_sets
from culint.buildfiles.model import (
    NO_LIST_FOR_CMAKE,
    PASSED_OVER,
    Build,
    FileBuild,
    Unit,
    nearest,
)
from culint.buildfiles.text import text_of
from culint.buildfiles.toolkit_sets import Toolkits
from culint.buildfiles.tree import Tree, absolute
from culint.buildfiles.units import targets_of, with_images_of
from culint.cuda.toolkits import Version
from culint.parse.lexical import words_of
from culint.source.roles import is_of_the_product
from culint.source.spans import Span
from culint.source.unknowns import Unknown


class FileTable:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._units_of_file: dict[str, dict[int, None]] = {}
        self._units: dict[Unit, int] = {}
        self._by_index: list[Unit] = []
        self._defaults: dict[str, Unit] = {}
        # For each folder, how many of its readers may have missed a source.
        self._doubts: Counter[str] = Counter()
        self._withheld: dict[str, tuple[str, Unit]] = {}
        self._floors: dict[str, tuple[Version, Span | None]] = {}
        self._parts: set[str] = set()

    def add_files(self, paths: Iterable[str], unit: Unit) -> None:
        index = self._index(unit)
        for path in paths:
            self._units_of_file.setdefault(path, {})[index] = None

    @property
    def listed(self) -> Collection[str]:
        return self._units_of_file.keys()

    def is_accounted_for(self, path: str) -> bool:
        """Whether it has targets, or a build names it for settings that are not followed."""
        units = (self._by_index[index] for index in self._units_of_file.get(path, ()))
        return path in self._withheld or any(unit.images for unit in units)

    def leave_open(self, paths: Iterable[str], why: Unknown) -> None:
        """These files may be built for more than their known targets."""
        for path in paths:
            for index in self._units_of_file.pop(path, ()):
                unit = self._by_index[index]
                settings = structs.replace(unit.settings, only_tested=True, obstacle=why)
                self.add_files([path], Unit(settings, unit.images) if unit.images else unit)

    def has_default_above(self, folder: str) -> bool:
        return any(folder.startswith(other + os.sep) for other in self._defaults)

    def fill_in(self, path: str, units: Iterable[Unit]) -> None:
        """Use one local configuration of a file, unless the project's own build files give its targets."""
        if not any(self._by_index[index].images for index in self._units_of_file.get(path, ())):
            self.add_build(path, units)

    def add_build(self, path: str, units: Iterable[Unit]) -> None:
        """One that says nothing of toolkits. It stands beside those that give targets, and replaces the others."""
        stated = [self._by_index[index] for index in self._units_of_file.get(path, ())]
        if not any(unit.images for unit in stated):
            self._units_of_file.pop(path, None)
        for unit in units:
            known = stated[0].settings if stated else unit.settings
            bounds = {name: getattr(known, name) for name in ("min_cuda", "min_cuda_origin", "max_cuda")}
            self.add_files([path], Unit(structs.replace(unit.settings, **bounds), unit.images))

    def add_default(self, folder: str, unit: Unit) -> None:
        """Where two tools describe one folder, the first that knows a thing is believed."""
        first = self._defaults.get(folder, unit)
        listing, floor = first if first.images else unit, (first if first.settings.min_cuda else unit).settings
        settings = FileBuild(
            min_cuda=floor.min_cuda,
            min_cuda_origin=floor.min_cuda_origin,
            max_cuda=first.settings.max_cuda or unit.settings.max_cuda,
            include_dirs=tuple(dict.fromkeys(first.settings.include_dirs + unit.settings.include_dirs)),
        ).with_targets_of(listing.settings if listing.images or not first.settings.obstacle else first.settings)
        self._defaults[folder] = Unit(settings, listing.images)
        self._doubts[folder] += 1

    def add_part(self, folder: str) -> None:
        """Its build file starts no project and names no target. Whatever adds it hands down its own list."""
        self._parts.add(folder)

    def _hand_down(self) -> None:
        projects = self._defaults.keys() - self._parts
        for folder in sorted(self._parts):
            above = nearest(os.path.dirname(folder), projects)
            if not above or not (project := self._defaults[above]).images:
                continue
            origin = project.settings.images_origin
            if origin and origin.path.endswith(".py") and not is_of_the_product(folder[len(above) :] + os.sep):
                continue
            if folder in self._defaults and not self._defaults[folder].images:
                self._defaults[folder] = with_images_of(project, self._defaults[folder])
            for path in (path for path in self.tree.under(folder) if nearest(path, projects) == above):
                for unit in [self._by_index[index] for index in self._units_of_file.pop(path, ())]:
                    obstacle = unit.settings.obstacle
                    is_open = not unit.images and (obstacle is None or obstacle.reason == NO_LIST_FOR_CMAKE)
                    if not is_open:
                        self.add_files([path], unit)
                    if is_open or unit.images:  # A list that it has came from outside, and is not the only one.
                        self.add_files([path], with_images_of(project, unit))

    def add_complete(self, folder: str) -> None:
        """After `add_default`: the reader understood every list of sources, so it compiles no other file."""
        self._doubts[folder] -= 1

    def withhold_targets(self, path: str, obstacle: Unknown, *, is_compiled: bool = True) -> None:
        """Give an unlisted file its project's settings without the targets."""
        if (around := nearest(os.path.dirname(path), self._defaults)) is not None:
            settings = self._defaults[around].settings.without_targets(obstacle)
            self._withheld[path] = around, Unit(structs.replace(settings, is_compiled=is_compiled))

    def add_floor(self, folder: str, configuring: Toolkits, origin: Span | None) -> None:
        if floor := toolkit_sets.oldest(configuring):
            self._floors.setdefault(folder, (floor, origin))

    def _index(self, unit: Unit) -> int:
        index = self._units.setdefault(unit, len(self._units))
        if index == len(self._by_index):
            self._by_index.append(unit)
        return index

    def _complete_folders(self) -> frozenset[str]:
        """A build that leaves out most CUDA sources is not the one that matters: they may be compiled at run time."""
        balance = {folder: 0 for folder in self._defaults if not self._doubts[folder]}
        for path in self.tree.paths if balance else ():
            if path.endswith(".cu") and (folder := nearest(path, self._defaults)) in balance:
                balance[folder] += 1 if path in self._units_of_file else -1
        return frozenset(folder for folder, listed in balance.items() if listed >= 0)

    def _yield_to_archs(self, folder: str) -> bool:
        """`archs` stands for the project-wide list, so it replaces the widest one if the build does not take it.

        Returns False if it reaches none of the project's CUDA sources.
        """
        default, self._defaults[folder] = self._defaults[folder], _for_archs(self._defaults[folder])
        if self.has_default_above(folder):
            return True
        paths = [path for path in self.tree.under(folder) if path in self._units_of_file]
        every = self._cuda_units(paths)
        # A project inside this one, as for tests, says nothing about where this one takes its list from.
        own = self._cuda_units(path for path in paths if nearest(path, self._defaults) == folder) or every
        is_taken = any(_takes_archs(self._by_index[index]) for index in own)
        widest = targets_of(default)
        is_wide = len({target.plain for target in widest}) > 1
        changed = {}
        for index in {index for path in paths for index in self._units_of_file[path]}:
            unit = self._by_index[index]
            is_project_wide = targets_of(unit) == widest and (is_wide or unit.settings.is_shared_list)
            if index not in every or (is_project_wide and not is_taken):
                changed[index] = self._index(_for_archs(unit))
        for path in paths:
            self._units_of_file[path] = {changed.get(index, index): None for index in self._units_of_file[path]}
        return not every or any(index in changed or _takes_archs(self._by_index[index]) for index in every)

    def _cuda_units(self, paths: Iterable[str]) -> set[int]:
        indexes = {index for path in paths for index in self._units_of_file[path]}
        return {index for index in indexes if self._by_index[index].settings.is_cuda is not False}

    @cached_property
    def texts_read(self) -> list[str]:
        return [text_of(path, self.tree) for path in sorted(self.tree.inputs & self.tree.paths)]

    def _passed_over(self, complete: frozenset[str]) -> list[str]:
        """The CUDA sources that no build file names, beside some that are listed. A glob would have taken both."""
        folders = {os.path.dirname(path) for path in self._units_of_file if path.endswith(".cu")}
        beside = (path for path in self.tree.paths if path.endswith(".cu") and os.path.dirname(path) in folders)
        unlisted = [
            path
            for path in sorted(set(beside).difference(self._units_of_file, self._withheld))
            if (project := nearest(path, self._defaults)) and project not in complete and self._defaults[project].images
        ]
        named = words_of(" ".join(self.texts_read)) if unlisted else frozenset()
        return [path for path in unlisted if not words_of(os.path.basename(path).removesuffix(".cu")) <= named]

    def _follow_links(self) -> None:
        """A file is also built as each link to it is, and only the file is checked."""
        root = self.tree.root
        for link in [path for path in self._units_of_file if os.path.islink(path)]:
            self.tree.inputs.add(link)
            path = absolute(root, os.path.relpath(os.path.realpath(link), os.path.realpath(root)))
            if path in self.tree.paths:
                self._units_of_file.setdefault(path, {}).update(self._units_of_file[link])

    def _as_build(self) -> Build:
        self._hand_down()
        self._follow_links()
        complete = self._complete_folders()
        for path in self._passed_over(complete):
            self.withhold_targets(path, PASSED_OVER)
        for path, (around, unit) in self._withheld.items():
            self._defaults[path] = unit
            if around in self._floors:
                self._floors[path] = self._floors[around]
        unit_of_folder = {folder: self._index(unit) for folder, unit in self._defaults.items()}
        return Build(
            units=tuple(self._units),
            units_of_file={path: tuple(indexes) for path, indexes in self._units_of_file.items()},
            unit_of_folder=unit_of_folder,
            floor_of_folder=self._floors,
            complete=complete,
        )


def _takes_archs(unit: Unit) -> bool:
    return unit.images is None or unit.settings.only_tested or unit.settings.follows_archs


def _for_archs(unit: Unit) -> Unit:
    """Without a list, a unit takes `archs` as it stands."""
    return unit if unit.settings.follows_archs else Unit(unit.settings.without_targets())
