"""Turns the runs of a script into what each file is built for."""

import os
from collections.abc import Callable, Iterable, Sequence

from msgspec import structs

from culint.buildfiles.collector import Collector
from culint.buildfiles.compilations import SET_ARCHS, Compilation
from culint.buildfiles.invocations import FROM_SETTINGS, Invocation, Role, combine
from culint.buildfiles.model import FileBuild, Listing, Misspelling, Unit
from culint.buildfiles.runs import Follow, Run, for_each_invocation
from culint.buildfiles.spellings import parse_listed, spell_like
from culint.buildfiles.text import origins_of
from culint.buildfiles.toolkit_sets import EVERY_TOOLKIT, Toolkits
from culint.buildfiles.units import covering, make_unit, project_default, with_images_of
from culint.buildfiles.unknowns import TooDynamicError
from culint.cuda.images import Image
from culint.cuda.toolkits import Target
from culint.source.files import UnreadableError
from culint.source.roles import is_of_the_product
from culint.source.spans import Span
from culint.source.unknowns import Unknown

_BESIDE_A_TEST = Unknown("the nearest build is that of a test or an example, and does not list it", SET_ARCHS)

# For each list of runs, the calls that compile a file.
_Calls = dict[int, list[tuple[Run, Compilation]]]


def pass_on(runs: Iterable[Run], collector: Collector) -> None:
    """Hand over the builds that a script starts, each with the toolkits under which it does."""
    merged: dict[Invocation, Toolkits] = {}
    for run in runs:
        collector.switched_invocations.update(dict.fromkeys(run.switched))
        for found in run.started:
            outer = run.invocation
            origin = found.toolkit_origin or (outer.toolkit_origin if outer else None)
            key = structs.replace(found, toolkits=0, toolkit_origin=origin)
            if outer and outer.role != Role.SHIPS:
                key = structs.replace(key, role=outer.role, archs=outer.archs)
            if outer and found.cache and not outer.cache and found.folder == outer.folder:
                collector.withdraw_invocations(outer)
            merged[key] = merged.get(key, 0) | found.toolkits & run.toolkits
    for key, toolkits in merged.items():
        if toolkits:
            collector.add_invocation(structs.replace(key, toolkits=toolkits))


class Results:
    """`sweeps` holds the runs for each invocation, the one with nothing given first."""

    def __init__(self, sweeps: Sequence[Sequence[Run]], collector: Collector, folder: str) -> None:
        self._is_on_demand = False
        self._asked: dict[tuple[Span, Target, Span | None], Toolkits] = {}
        self._collector = collector
        self._folder = folder
        # If every toolkit fails, what is missing is a setting or a file, and no toolkit is to blame.
        self._sweeps = [[run for run in runs if not run.failed] or runs for runs in sweeps]
        self._supported = sum(run.toolkits for run in self._sweeps[0])
        too_old = (run for run in sweeps[0] if run.toolkits < self._supported & -self._supported)
        self._floor_origin = next((run.refusal for run in too_old), None)

    def add(self, *, is_project: bool, is_on_demand: bool = False) -> None:
        """A project also gives its unlisted files their targets, and its oldest toolkit to all.

        What is built on demand for a GPU or two is not asked of the toolkits that cannot compile for those.
        """
        self._is_on_demand = is_on_demand
        collector = self._collector
        units = [(paths, self._unit(calls)) for paths, calls in self._groups()]
        for (span, target, origin), asked in self._asked.items():
            collector.add_entry(span, target, asked, origin)
        cuda = (unit for paths, unit in units if unit.settings.is_cuda for _ in paths)
        default = project_default(cuda, self._supported, self._floor_origin)
        if default.images is None:
            obstacle = next((unit.settings.obstacle for _, unit in units if unit.settings.obstacle), None)
            default = Unit(structs.replace(default.settings, obstacle=obstacle))
        for paths, unit in units:
            present = [path for path in paths if path in collector.tree.paths]
            collector.add_files(present, unit if unit.settings.is_cuda else with_images_of(default, unit))
        # With neither sources nor targets in sight, the build is as good as unread, and stated lists stand in.
        says_anything = any(unit.images or any(paths) for paths, unit in units if unit.settings.is_cuda)
        if is_project and (says_anything or (self._supported != EVERY_TOOLKIT and not units)):
            collector.add_default(self._folder, default)
        if is_project:
            collector.add_floor(self._folder, self._supported, self._floor_origin)
        if is_project and default.images and not is_of_the_product(self._folder[len(collector.tree.root) :] + os.sep):
            for path in collector.tree.under(self._folder):
                if path.endswith(".cu") and path not in collector.listed:
                    collector.withhold_targets(path, _BESIDE_A_TEST)

    def _groups(self) -> list[tuple[list[str], _Calls]]:
        """The files that the same calls compile. A file that one place compiles twice is in two groups."""
        of_file: dict[tuple[Span | None, str, int], _Calls] = {}
        for number, runs in enumerate(self._sweeps):
            for run in runs:
                seen: dict[tuple[Span | None, str], list[Compilation]] = {}
                for found in run.compilations:
                    self._note_entries(run, found)
                    for path in found.sources or ("",):
                        seen.setdefault((found.site, path), []).append(found)
                for (site, path), calls in seen.items():
                    # One place makes a module for each of several targets: if one is unknown, the others are fallbacks.
                    doubtful = [found for found in calls if not found.images]
                    distinct = {found.images: found for found in doubtful[:1] or calls}
                    for repeat, found in enumerate(distinct.values()):
                        of_file.setdefault((site, path, repeat), {}).setdefault(number, []).append((run, found))
        groups: dict[tuple[int, ...], tuple[list[str], _Calls]] = {}
        for (_, path, _), of_sweep in of_file.items():
            key = tuple(id(found) for calls in of_sweep.values() for _, found in calls)
            groups.setdefault(key, ([], of_sweep))[0].append(path)
        return list(groups.values())

    def _note_entries(self, run: Run, found: Compilation) -> None:
        collector, outer = self._collector, run.invocation
        for word, fault in found.refused:
            known = len(collector.misspellings)
            collector.add_misspelling(word, origins_of(word), fault)
            # If it is not written out, the last step in making it is at fault.
            written = [origin for origin in origins_of(word) if origin.path]
            if written and (len(collector.misspellings) == known or (written[-1].path.endswith(".py") and written[1:])):
                collector.misspellings[known:] = [Misspelling(written[-1], *fault)]
        is_asked = outer is None or outer.toolkit_origin is not None
        is_asked &= not self._is_on_demand or len({image.target.capability.major for image in found.images}) > 1
        origin = outer.toolkit_origin if outer else self._floor_origin
        for image, origins, is_certain in found.requests:
            if image and (span := collector.locate(image.target, origins)):
                key = span, image.target, origin
                asked = run.toolkits & found.toolkits if is_certain and is_asked else 0
                self._asked[key] = self._asked.get(key, 0) | asked

    def _unit(self, of_sweep: _Calls) -> Unit:
        of_sweep = {number: _from_first_list(calls) for number, calls in of_sweep.items()}
        calls = next(iter(of_sweep.values()))
        toolkits = sum(run.toolkits for run, _ in calls) if 0 in of_sweep else self._supported
        results = [(same[0][0].role, self._images(same)) for same in of_sweep.values()]
        images, only_tested, follows_archs = combine(results)
        for image in () if follows_archs else self._added_to(images):
            images[image] = images.get(image, 0) | toolkits
        if not images and not follows_archs:
            for run, found in calls:
                images |= {image: images.get(image, 0) | run.toolkits for image in found.certain_images}
            only_tested = bool(images)
        everything = [found for same in of_sweep.values() for _, found in same]
        known = [same[0][1] for same in of_sweep.values() if same[0][1].images]
        widest = max(known, key=lambda found: len(found.images), default=everything[0])
        follows_archs |= any(FROM_SETTINGS in request.origins for found in everything for request in found.requests)
        # Runs for one GPU each make up a list together.
        listing = known if len({image.target for image in widest.images}) == 1 else [widest]
        requests = (request for found in listing for request in found.requests)
        entries = (self._collector.locate(image.target, origins) for image, origins, _ in requests if image)
        settings = structs.replace(
            self._common_settings(calls),
            images_origin=None if follows_archs else covering(entries),
            listings=self._listings(of_sweep) if images else (),
            obstacle=None
            if images and not only_tested
            else next(filter(None, (found.settings.obstacle for found in everything)), None),
            only_tested=only_tested,
            follows_archs=follows_archs and bool(images),
            min_cuda_origin=self._floor_origin,
        )
        return make_unit(settings, images, toolkits)

    def _listings(self, of_sweep: _Calls) -> tuple[Listing, ...]:
        toolkits: dict[tuple[Target, Span], Toolkits] = {}
        for run, found in (call for calls in of_sweep.values() for call in calls):
            for image, origins, _ in found.requests:
                if image and (span := self._collector.locate(image.target, origins)):
                    toolkits[image.target, span] = toolkits.get((image.target, span), 0) | run.toolkits
        return tuple(Listing(target, asked, span) for (target, span), asked in toolkits.items())

    def _images(self, calls: Sequence[tuple[Run, Compilation]]) -> dict[Image, Toolkits]:
        if not all(found.images for _, found in calls):
            return {}
        images: dict[Image, Toolkits] = {}
        for run, found in calls:
            for image in found.images:
                images[image] = images.get(image, 0) | run.toolkits
        return images

    def _added_to(self, images: Iterable[Image]) -> list[Image]:
        """What `what-if` adds to a list that is not for one GPU alone."""
        added = self._collector.options_for(self._folder + os.sep).added_archs
        if not added or len({image.target.plain for image in images}) < 2:
            return []
        return [image for entry, _ in spell_like("0.0", added) for image in parse_listed(entry) or ()]

    def _common_settings(self, calls: Sequence[tuple[Run, Compilation]]) -> FileBuild:
        """A macro counts as defined only if it is under every toolkit that may be used."""
        in_range = self._collector.in_range(self._folder + os.sep)
        newest, *others = [found.settings for run, found in calls if run.toolkits & in_range] or [calls[0][1].settings]
        defines = tuple(pair for pair in newest.defines if all(pair in other.defines for other in others))
        return structs.replace(newest, defines=defines)


def _from_first_list(calls: list[tuple[Run, Compilation]]) -> list[tuple[Run, Compilation]]:
    """A script that names targets only from some toolkit on is not meant for older ones, whatever they would do."""
    first = min((run.toolkits for run, found in calls if found.images), default=0)
    return [(run, found) for run, found in calls if run.toolkits >= first or any(r.image for r in found.requests)]


def read_with(follow: Follow, path: str, collector: Collector) -> Callable[[], None]:
    """Hands on the builds that a file starts. Returns what adds its own files, for when those have been read."""
    folder = os.path.dirname(path)
    try:
        collector.note_macro_names(collector.tree.read(path).text)
        sweeps = list(for_each_invocation(follow, collector, folder))
    except (UnreadableError, TooDynamicError, RecursionError) as error:
        reason = "it nests too deeply" if isinstance(error, RecursionError) else error
        collector.notice(path, f"targets not read: {reason}")
        return lambda: None
    pass_on((run for runs in sweeps for run in runs), collector)
    is_project = any(run.has_targets for runs in sweeps for run in runs)
    return lambda: Results(sweeps, collector, folder).add(is_project=is_project)
