"""Merges the runs of one project, and gives the outcome to its files and folders."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from msgspec import structs

from culint.buildfiles import toolkit_sets
from culint.buildfiles.cmake.interpreter import Interpreter
from culint.buildfiles.cmake.project import Directory
from culint.buildfiles.cmake.requests import GIVE_ARCHS
from culint.buildfiles.cmake.results import Compiled
from culint.buildfiles.cmake.syntax import walk
from culint.buildfiles.cmake.target_commands import RUNS_NVCC
from culint.buildfiles.invocations import Role, combine
from culint.buildfiles.model import LEFT_OUT_FOR_ARCHS, Unit
from culint.buildfiles.toolkit_sets import Toolkits
from culint.buildfiles.units import make_unit, project_default, with_images_of
from culint.cuda.images import Image
from culint.source.paths import is_within
from culint.source.unknowns import Unknown

_NAMED_SOURCE = re.compile(r"\.cu\b")
_FILE_NAME = re.compile(r"[\w.+-]*$")


class Reading(NamedTuple):
    """One run. The first has no role, as nothing is given to it."""

    role: Role | None
    toolkits: Toolkits
    compiled: list[Compiled]


class _Built(NamedTuple):
    folder: str
    sources: list[str]
    unit: Unit
    toolkits: Toolkits


_Versions = list[tuple[Reading, Compiled]]


class Assignment:
    def __init__(self, run: Interpreter, path: str, readings: Sequence[Reading], doubt: Unknown | None) -> None:
        """`doubt` is a limit by which some targets may have been missed."""
        self._run = run
        self._collector = run.collector
        self._is_a_list = not path.endswith(".cmake")
        self._readings = readings
        self._doubt = doubt
        self._has_archs = any(reading.role == Role.SETTINGS for reading in readings)
        cuda = (done for done in readings[0].compiled if done.sources and done.settings.is_cuda)
        self._expects_a_list = any(done.targets.is_left_open for done in cuda)
        self._left_out: list[str] = []

    def assign(self) -> None:
        run, collector = self._run, self._collector
        built = [merged for sources, versions in self._alike() if (merged := self._merge(sources, versions))]
        defaults = {
            directory: self._default_of(directory, built)
            for directory in run.project.directories
            if directory.project or directory is run.project.directories[0]
        }
        taken = set() if run.project.directories[0].project else set(collector.listed)
        for folder, sources, unit, _ in built:
            if not unit.settings.is_cuda:
                around = (found for d, found in reversed(defaults.items()) if is_within(folder, d.path))
                unit = with_images_of(next(around, defaults[run.project.directories[0]]), unit)
            collector.add_files((path for path in sources if path in run.tree.paths and path not in taken), unit)
        own = self._readings if self._has_archs else self._readings[:1]
        cuda = [done for each in own for done in each.compiled if done.settings.is_cuda]
        if self._is_a_list and not run.project.directories[0].project and all(d.targets.is_left_open for d in cuda):
            collector.add_part(run.project.directories[0].path)
        for path in set(self._left_out).difference(collector.listed):
            collector.withhold_targets(path, LEFT_OUT_FOR_ARCHS, is_compiled=False)
        sources = [path for each in built if each.unit.settings.is_cuda for path in each.sources]
        is_understood = bool(sources) and self._is_understood(sources)
        if is_understood or any(each.sources and each.unit.images for each in built):
            self._leave_out_named()
        for directory in defaults if is_understood else ():
            collector.add_complete(directory.path)

    def _alike(self) -> Iterator[tuple[list[str], _Versions]]:
        """The sources that all runs treat alike, with what each run did."""
        if len(self._readings) == 1:
            yield from ((done.sources, [(self._readings[0], done)]) for done in self._readings[0].compiled)
            return
        of_source: dict[tuple[str, str, bool | None], _Versions] = {}
        for reading in self._readings:
            for done in reading.compiled:
                for source in done.sources or [""]:
                    of_source.setdefault((done.name, source, done.settings.is_cuda), []).append((reading, done))
        groups: dict[tuple[int, ...], tuple[list[str], _Versions]] = {}
        for (_, source, _), versions in of_source.items():
            groups.setdefault(tuple(id(done) for _, done in versions), ([], versions))[0].extend(filter(None, [source]))
        yield from groups.values()

    def _merge(self, sources: list[str], versions: _Versions) -> _Built | None:
        first = versions[0][1]
        bare = first if versions[0][0].role is None else None
        toolkits = bare.toolkits if bare else self._toolkits_apart_from_runs(versions)
        if self._has_archs and first.settings.is_cuda:
            versions = [(reading, done) for reading, done in versions if reading.role == Role.SETTINGS]
            is_emptied = bare and bare.targets.is_whole and not any(done.targets.requests for _, done in versions)
            if not versions or is_emptied:
                self._left_out += sources
                return None
        elif bare and bare.targets.is_fallback and any(reading.role == Role.SHIPS for reading, _ in versions):
            versions = versions[1:]
        whole = [(reading, done) for reading, done in versions if done.targets.is_whole]
        # Under `archs`, a list that is not whole gives way to it.
        listed = whole if whole or self._has_archs else versions
        images, only_some, _ = combine((reading.role, done.targets.images) for reading, done in listed)
        listing = max((done.targets.settings for _, done in listed or versions), key=lambda each: len(each.listings))
        follows = self._has_archs and bool(images) and (listing.follows_archs or self._differs(images, bare))
        if self._has_archs and bare and images and not follows:
            images = bare.targets.images
        obstacle = None if whole else first.targets.settings.obstacle or listing.obstacle
        if self._doubt or (self._expects_a_list and any(done.targets.has_default for _, done in versions)):
            obstacle = obstacle or self._doubt or Unknown("CMake is given no list for the whole project", GIVE_ARCHS)
        settings, *others = (done.settings for _, done in versions)
        settings = structs.replace(
            settings,
            images_origin=listing.images_origin,
            listings=tuple(dict.fromkeys(each for _, done in versions for each in done.targets.settings.listings)),
            obstacle=obstacle,
            only_tested=bool(images and (only_some or obstacle)) and not follows,
            follows_archs=follows,
            is_shared_list=listing.is_shared_list,
            min_cuda_origin=first.settings.min_cuda_origin,
            defines=tuple(each for each in settings.defines if all(each in other.defines for other in others)),
            include_dirs=tuple(dict.fromkeys(folder for each in (settings, *others) for folder in each.include_dirs)),
        )
        return _Built(first.folder, sources, make_unit(settings, images, toolkits), toolkits)

    def _differs(self, images: Mapping[Image, Toolkits], bare: Compiled | None) -> bool:
        """Whether `archs` changed a file's targets, under the toolkits that it was tried with."""
        tried = reduce(or_, (reading.toolkits for reading in self._readings if reading.role == Role.SETTINGS))
        return not bare or images.keys() != {image for image, asked in bare.targets.images.items() if asked & tried}

    def _toolkits_apart_from_runs(self, versions: _Versions) -> Toolkits:
        """For sources that only a given list brings in. A toolkit that no run tried is not thereby ruled out."""
        tried = reduce(or_, (reading.toolkits for reading, _ in versions))
        compiling = reduce(or_, (done.toolkits for _, done in versions))
        configuring = self._run.toolkits(self._run.project.alive)
        is_gated = compiling & -compiling != (tried & configuring) & -(tried & configuring)
        return configuring & toolkit_sets.between(toolkit_sets.oldest(compiling) if is_gated else None, None)

    def _default_of(self, directory: Directory, built: list[_Built]) -> Unit:
        run, project = self._run, self._run.project
        inside = [each for each in built if is_within(each.folder, directory.path)]
        inside = [each for each in inside if each.sources and each.unit.settings.is_cuda] or inside
        toolkits = reduce(or_, (each.toolkits for each in inside), 0)
        units = [each.unit for each in inside for _ in range(len(each.sources) or 1)]
        default = project_default(units, toolkits, project.floor_origin(toolkit_sets.oldest(toolkits)))
        if self._speaks_for(directory):
            self._collector.add_default(directory.path, default)
            configuring = run.toolkits(project.alive)
            origin = project.floor_origin(toolkit_sets.oldest(configuring))
            self._collector.add_floor(directory.path, configuring, origin)
        return default

    def _speaks_for(self, directory: Directory) -> bool:
        """A stray CMakeLists.txt inside another project matters only for CUDA files that nothing else lists."""
        collector = self._collector
        if directory.project or not collector.has_default_above(directory.path):
            return self._is_a_list
        unlisted = (path for path in collector.tree.under(directory.path) if path not in collector.listed)
        return self._is_a_list and any(path.endswith(".cu") for path in unlisted)

    def _is_understood(self, sources: list[str]) -> bool:
        """Whether these are surely all the CUDA sources that the project can compile."""
        run, project = self._run, self._run.project
        if not project.directories[0].project or run.may_miss_sources:
            return False
        if run.only_defaults or not run.tree.paths.issuperset(sources):
            return False
        for call in (call for script in run.scripts_run for call in walk(script.body)):
            is_glob = call.name == "aux_source_directory" or (call.name == "file" and "GLOB" in call.source)
            if is_glob and call not in run.entered:
                return False
            if call.name in ("add_custom_command", "add_custom_target") and RUNS_NVCC.search(call.source):
                return False
        return True

    def _leave_out_named(self) -> None:
        """A source that the project names, but that no CUDA build of it lists, must not take the project's targets."""
        run, collector = self._run, self._collector
        obstacle = Unknown("named in CMake only for other back ends or settings")
        for script in run.scripts_run if self._is_a_list else ():
            text, folder = script.text, os.path.dirname(script.path)
            ends = (match.end() for match in _NAMED_SOURCE.finditer(text))
            names = {name[0] for end in ends if (name := _FILE_NAME.search(text, text.rfind("\n", 0, end) + 1, end))}
            folder = run.project.directories[0].path if script.path.endswith(".cmake") else folder
            for path in run.tree.under(folder) if names else ():
                is_unlisted = path.endswith(".cu") and path not in collector.listed and path not in self._left_out
                if is_unlisted and os.path.basename(path) in names:
                    collector.withhold_targets(path, obstacle)
