"""Gathers what the readers find into one Build."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache

from msgspec import structs

from culint.buildfiles import toolkit_sets
from culint.buildfiles.invocations import Invocation, Role, combine, from_settings
from culint.buildfiles.model import (
    Build,
    Entry,
    FileBuild,
    IgnoredList,
    Loss,
    Misspelling,
    Overwrite,
    SplitComparison,
    StatedList,
    ToolkitTest,
    Unit,
    nearest,
)
from culint.buildfiles.toolkit_sets import Toolkits
from culint.buildfiles.tree import Tree, is_within
from culint.cuda.images import Image
from culint.cuda.toolkits import FIRST_AND_LAST_TOOLKIT, TARGETS, Target, Version
from culint.source.options import Options
from culint.source.spans import Span
from culint.source.unknowns import Unknown


class Collector:
    def __init__(self, tree: Tree, options_for: Callable[[str], Options]) -> None:
        self.tree = tree
        self.options_for = cache(options_for)
        self.macro_names: set[str] = set()
        self.misspellings: list[Misspelling] = []
        self.ignored_lists: list[IgnoredList] = []
        self.stated_lists: list[StatedList] = []
        self.not_for_windows: dict[str, Span | None] = {}
        self.overwrites: list[Overwrite] = []
        self.losses: list[Loss] = []
        self.toolkit_tests: list[ToolkitTest] = []
        self.split_comparisons: list[SplitComparison] = []
        self._invocations: dict[Invocation, None] = {}
        self._units_of_file: dict[str, dict[int, None]] = {}
        self._units: dict[Unit, int] = {}
        self._by_index: list[Unit] = []
        self._defaults: dict[str, Unit] = {}
        # For each folder, how many of its readers may have missed a source.
        self._doubts: Counter[str] = Counter()
        self._withheld: dict[str, tuple[str, Unit]] = {}
        self._floors: dict[str, tuple[Version, Span | None]] = {}
        self._entries: dict[tuple[Span, Target], Entry] = {}
        self._notices: dict[str, None] = {}
        self._located: dict[tuple[Target, tuple[Span, ...]], Span | None] = {}
        self.switched_invocations: dict[Invocation, None] = {}
        # Spent by all the runs of scripts.
        self.steps = 0

    def notice(self, path: str, message: str, offset: int | None = None) -> None:
        line = "" if offset is None else f":{self.tree.read(path).line_of(offset)}"
        self._notices[f"{os.path.relpath(path, self.tree.root)}{line}: {message}"] = None

    def note_macro_names(self, text: str) -> None:
        """Any -D in a build file counts, wherever it stands."""
        self.macro_names.update(re.findall(r"-D[ \t]?([A-Za-z_]\w*)", text))

    def add_invocation(self, invocation: Invocation) -> None:
        """To be called before the build that it runs is read. It need not give a list: a toolkit alone counts too."""
        self._invocations[invocation] = None

    def invocations_for(self, folder: str) -> list[Invocation]:
        """The runs to follow for a build in this folder, beside the one with nothing given."""
        stated = [found for found in self._invocations if is_within(folder, found.folder)]
        if any(found.role == Role.SETTINGS for found in stated):
            # One build tool has already translated the setting for the next.
            return stated
        return [*stated, *from_settings(folder, self.options_for(os.path.join(folder, "")))]

    def add_files(self, paths: Iterable[str], unit: Unit) -> None:
        index = self._index(unit)
        for path in paths:
            self._units_of_file.setdefault(path, {})[index] = None

    @property
    def listed(self) -> Collection[str]:
        return self._units_of_file.keys()

    def has_targets(self, path: str) -> bool:
        return any(self._by_index[index].images for index in self._units_of_file.get(path, ()))

    def leave_open(self, paths: Iterable[str]) -> None:
        """These files may be built for more than their known targets."""
        for path in paths:
            for index in self._units_of_file.pop(path, ()):
                unit = self._by_index[index]
                self.add_files([path], Unit(structs.replace(unit.settings, only_tested=bool(unit.images)), unit.images))

    def has_default_above(self, folder: str) -> bool:
        return any(folder.startswith(other + os.sep) for other in self._defaults)

    def fill_in(self, path: str, units: Iterable[Unit]) -> None:
        """Use one local configuration of a file, unless the project's own build files give its targets."""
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

    def in_range(self, path: str) -> Toolkits:
        options = self.options_for(path)
        return toolkit_sets.between(options.min_cuda, options.max_cuda)

    def add_entry(self, span: Span, target: Target, asked: Toolkits = 0, floor_origin: Span | None = None) -> None:
        """Note a list entry, and the toolkits under which the build passes it to nvcc."""
        options = self.options_for(span.path)
        if options.min_cuda is None and asked & 1:
            # Nothing says how old a toolkit may be, so none can be blamed for not knowing the target yet.
            first = FIRST_AND_LAST_TOOLKIT.get(target)
            asked &= toolkit_sets.between(first[0] if first else None, None)
        earlier = self._entries.get((span, target), Entry(span, target))
        origin = None if options.min_cuda else earlier.floor_origin or floor_origin
        self._entries[span, target] = Entry(span, target, earlier.asked | asked & self.in_range(span.path), origin)

    def add_misspelling(self, text: str, origins: tuple[Span, ...], fault: tuple[str, str] | None) -> None:
        """Note a message and a remedy, if there is a fault, at the literal that spells `text` or else its number."""
        places = [origin for origin in reversed(origins) if origin.path] if fault else []
        for sought in (text, *re.findall(r"\d[\d.]*", text)[-1:]):
            for origin in places:
                if fault and (at := self.tree.read(origin.path).text.find(sought, origin.start, origin.end)) >= 0:
                    self.misspellings.append(Misspelling(Span(origin.path, at, at + len(sought)), *fault))
                    return

    def has_archs(self, folder: str) -> bool:
        return self.options_for(os.path.join(folder, "")).archs is not None

    def locate(self, target: Target, origins: tuple[Span, ...]) -> Span | None:
        """Where a target is spelled, among the literals that a value was made from."""
        if (target, origins) not in self._located:
            self._located[target, origins] = self._search(target, origins)
        return self._located[target, origins]

    def _search(self, target: Target, origins: tuple[Span, ...]) -> Span | None:
        for exact in (True, False):
            for origin in (origin for origin in origins if origin.path):
                for match in _SPELLING.finditer(self.tree.read(origin.path).text, origin.start, origin.end):
                    if int(match[1] + match[2]) == target.number and (not exact or match[3] == target.suffix):
                        return Span(origin.path, *match.span())
        return None

    def _index(self, unit: Unit) -> int:
        index = self._units.setdefault(unit, len(self._units))
        if index == len(self._by_index):
            self._by_index.append(unit)
        return index

    def _take_in_invocations(self) -> dict[str, tuple[Version, Span | None]]:
        """Check the given lists, and use them where no build was read. Returns each folder's oldest toolkit."""
        oldest: dict[str, tuple[Version, Span | None]] = {}
        lists: dict[str, list[tuple[Role, dict[Image, Toolkits], Span | None]]] = {}
        for invocation in self._invocations:
            folder, toolkits = invocation.folder, invocation.toolkits
            first = toolkit_sets.oldest(toolkits)
            if first and invocation.toolkit_origin and (folder not in oldest or first < oldest[folder][0]):
                oldest[folder] = first, invocation.toolkit_origin
            is_unread = not any(is_within(other, folder) or is_within(folder, other) for other in self._defaults)
            for given in invocation.lists() if invocation.role != Role.SETTINGS else ():
                spans = {image.target: self.locate(image.target, given.origins) for image in given.images()}
                for target, span in spans.items():
                    if span:
                        asked = toolkits if is_unread and invocation.toolkit_origin else 0
                        self.add_entry(span, target, asked, invocation.toolkit_origin)
                if origin := covering(spans.values()):
                    self.stated_lists.append(StatedList(origin, given.name, given.value))
                if is_unread:
                    images = dict.fromkeys(given.images(), toolkits)
                    lists.setdefault(folder, []).append((invocation.role, images, origin))
        for folder, found in lists.items():
            images, only_tested, _ = combine((role, images) for role, images, _ in found)
            origin = max(found, key=lambda each: len(each[1]))[2]
            settings = FileBuild(images_origin=origin, only_tested=only_tested)
            self.add_default(folder, make_unit(settings, images, toolkit_sets.EVERY_TOOLKIT))
        return oldest

    def _complete_folders(self) -> frozenset[str]:
        """A build that leaves out most CUDA sources is not the one that matters: they may be compiled at run time."""
        balance = {folder: 0 for folder in self._defaults if not self._doubts[folder]}
        for path in self.tree.paths if balance else ():
            if path.endswith(".cu") and (folder := nearest(path, self._defaults)) in balance:
                balance[folder] += 1 if path in self._units_of_file else -1
        return frozenset(folder for folder, listed in balance.items() if listed >= 0)

    def _yield_to_archs(self) -> None:
        """`archs` stands for the project-wide list. If the build does not take it, it replaces the widest one."""
        tops = {folder: unit for folder, unit in self._defaults.items() if not self.has_default_above(folder)}
        for folder, default in tops.items():
            if not self.has_archs(folder):
                continue
            paths = [path for path in self.tree.under(folder) if path in self._units_of_file]
            units = {index: self._by_index[index] for path in paths for index in self._units_of_file[path]}
            cuda = [unit for unit in units.values() if unit.settings.is_cuda is not False]
            is_taken = any(
                unit.images is None or unit.settings.only_tested or unit.settings.follows_archs for unit in cuda
            )
            widest = _targets_of(default)
            is_wide = len({target.plain for target in widest}) > 1
            changed = {
                index: self._index(_for_archs(unit))
                for index, unit in units.items()
                if unit.settings.is_cuda is False
                or (not is_taken and _targets_of(unit) == widest and (is_wide or unit.settings.is_shared_list))
            }
            for path in paths:
                self._units_of_file[path] = {changed.get(index, index): None for index in self._units_of_file[path]}
            if cuda and not is_taken and not any(units[index].settings.is_cuda is not False for index in changed):
                self.notice(folder, "`archs` is not used, as each file has its own list; `[[overrides]]` forces one")
        for folder, default in self._defaults.items():
            if self.has_archs(folder):
                self._defaults[folder] = _for_archs(default)

    def finish(self) -> Build:
        oldest_used = self._take_in_invocations()
        self._yield_to_archs()
        complete = self._complete_folders()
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
            oldest_used=oldest_used,
            not_for_windows=self.not_for_windows,
            inputs=tuple(sorted(self.tree.inputs)),
            notices=tuple(self._notices),
            macro_names=frozenset(filter(str.isidentifier, self.macro_names)),
            entries=tuple(self._entries.values()),
            misspellings=tuple(dict.fromkeys(self.misspellings)),
            ignored_lists=tuple(dict.fromkeys(self.ignored_lists)),
            stated_lists=tuple(dict.fromkeys(self.stated_lists)),
            overwrites=tuple(dict.fromkeys(self.overwrites)),
            losses=_merged(self.losses),
            toolkit_tests=tuple(self.toolkit_tests),
            split_comparisons=tuple(self.split_comparisons),
        )


_SPELLING = re.compile(r"(?:(?:sm|compute)_)?(?<![\d.])(\d{1,3})\.?(\d)(?!\d)([a-z]?)(?:\+PTX|-real|-virtual)?")


def _merged(losses: Iterable[Loss]) -> tuple[Loss, ...]:
    """One for each entry and GPU, however many calls lose it."""
    merged: dict[tuple[Span, Target], Loss] = {}
    for loss in losses:
        first = merged.get((loss.entry, loss.target), loss)
        merged[loss.entry, loss.target] = structs.replace(first, toolkits=first.toolkits | loss.toolkits)
    return tuple(merged.values())


def _for_archs(unit: Unit) -> Unit:
    """Without a list, a unit takes `archs` as it stands."""
    return unit if unit.settings.follows_archs else Unit(unit.settings.without_targets())


def make_unit(settings: FileBuild, images: Mapping[Image, Toolkits], toolkits: Toolkits) -> Unit:
    """A unit that is built under `toolkits`. It keeps only images that exist."""
    kept = {
        image: asked & toolkit_sets.that_compile(image.target) & toolkit_sets.that_compile(image.virtual)
        for image, asked in images.items()
        if image.target in TARGETS
    }
    ordered = sorted((item for item in kept.items() if item[1]), key=lambda item: (item[0].target, not item[0].real))
    floor = toolkit_sets.oldest(toolkits)
    settings = structs.replace(
        settings,
        images_origin=settings.images_origin if ordered else None,
        obstacle=None if ordered and not settings.only_tested else settings.obstacle,
        min_cuda=floor,
        min_cuda_origin=settings.min_cuda_origin if floor else None,
        max_cuda=toolkit_sets.newest(toolkits),
    )
    return Unit(settings, tuple(ordered) or None)


def project_default(units: Iterable[Unit], toolkits: Toolkits, floor_origin: Span | None) -> Unit:
    """What a project's unlisted files get: its widest list of targets, and all of its include folders."""
    units = list(units)
    distinct = list({id(unit): unit for unit in units}.values())
    # The few files with a list of their own say nothing about the many without.
    is_typical = 2 * sum(unit.images is not None for unit in units) >= len(units)
    following = [unit for unit in distinct if unit.settings.follows_archs]
    widest = max((following or distinct) if is_typical else (), key=_width, default=Unit(FileBuild()))
    include_dirs = tuple(dict.fromkeys(folder for unit in distinct for folder in unit.settings.include_dirs))
    settings = FileBuild(
        images_origin=widest.settings.images_origin,
        obstacle=next((unit.settings.obstacle for unit in distinct if unit.settings.obstacle), None),
        listings=widest.settings.listings,
        only_tested=widest.settings.only_tested,
        # A file without a list takes `archs` whole, which no derived list is wider than.
        follows_archs=widest.settings.follows_archs and all(unit.images for unit in distinct),
        min_cuda_origin=floor_origin,
        include_dirs=include_dirs,
    )
    return make_unit(settings, dict(widest.images or ()), toolkits)


def with_images_of(project: Unit, host_code: Unit) -> Unit:
    """Host code runs on whichever GPUs its project is built for."""
    return Unit(host_code.settings.with_targets_of(project.settings), project.images)


def _targets_of(unit: Unit) -> set[Target]:
    return {image.target for image, _ in unit.images or ()}


def _width(unit: Unit) -> tuple[int, int]:
    """Lists rank by the generations that they cover, then by their plain targets."""
    targets = _targets_of(unit)
    return len({target.capability.major for target in targets}), sum(not target.suffix for target in targets)


def covering(spans: Iterable[Span | None]) -> Span | None:
    """The list that holds most of some entries: the longest run of them that stand close together."""
    runs: list[list[Span]] = []
    for span in sorted({span for span in spans if span}):
        if not runs or runs[-1][-1].path != span.path or span.start - runs[-1][-1].end > _LIST_GAP:
            runs.append([])
        runs[-1].append(span)
    longest = max(runs, key=len, default=None)
    return Span(longest[0].path, longest[0].start, longest[-1].end) if longest else None


_LIST_GAP = 32
