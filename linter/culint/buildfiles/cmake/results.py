"""Turns a finished run into units for files and folders, and into the entries that the rules judge."""

import os
import re
from functools import reduce
from operator import or_
from typing import NamedTuple

from msgspec import structs

from culint.buildfiles import toolkit_sets
from culint.buildfiles.cmake.arch_lists import target_of
from culint.buildfiles.cmake.compilations import Compilation, Compilations
from culint.buildfiles.cmake.conditions import is_false
from culint.buildfiles.cmake.interpreter import Interpreter
from culint.buildfiles.cmake.paths import as_path, decoded
from culint.buildfiles.cmake.project import Directory
from culint.buildfiles.cmake.values import Origins, Value
from culint.buildfiles.cmake.worlds import NEVER, Guard
from culint.buildfiles.collector import covering, make_unit, project_default, with_images_of
from culint.buildfiles.model import FileBuild, Unit
from culint.buildfiles.nvcc_flags import Flag, or_unknown, read_flags, requested_images, settings_from
from culint.buildfiles.spellings import parse_listed
from culint.buildfiles.toolkit_sets import Toolkits
from culint.buildfiles.tree import absolute
from culint.cuda.images import Image
from culint.source.spans import Span

_NAMED_SOURCE = re.compile(r"(?<![\w./}-])[\w./-]+\.cu\b")


class Request(NamedTuple):
    """An image that a flag or a list asks for; None if only the build knows which."""

    image: Image | None
    guard: Guard
    origins: Origins


def requests_in_flags(words: Value) -> list[Request]:
    flags = read_flags([word[0] for word in words])
    # nvcc obeys only the last -arch.
    last = {words[flag.position][1]: flag for flag in flags if flag.kind == "arch"}
    flags = [flag for flag in flags if flag.kind != "arch" or flag in last.values()]
    return [
        Request(image, *words[flag.position][1:])
        for flag, images in requested_images(flags)
        for image in or_unknown(images)
    ]


def requests_in_list(value: Value) -> list[Request]:
    return [
        Request(image, guard, origins)
        for text, guard, origins in value
        if not is_false(text)
        for image in or_unknown(parse_listed(text))
    ]


def certain_toolkits(run: Interpreter, guard: Guard) -> Toolkits:
    """The toolkits with which some choice of options leads here, whatever the values that we could not compute."""
    alive = run.project.alive
    return run.toolkits(run.both(run.regardless(run.either(guard, run.negate(alive))), run.both(guard, alive)))


class _Compiled(NamedTuple):
    compilation: Compilation
    unit: Unit
    toolkits: Toolkits


class Results:
    def __init__(self, run: Interpreter, path: str) -> None:
        self._run = run
        self._collector = run.collector
        self._is_a_list = not path.endswith(".cmake")
        self._in_range = run.collector.in_range(path)
        self._targets: dict[tuple[Guard, Value, Value, Value], tuple[dict[Image, Toolkits], Span | None]] = {}
        self._settings: dict[tuple[Guard, Value], FileBuild] = {}

    def collect(self) -> None:
        run, project = self._run, self._run.project
        compilations = Compilations(run)
        compiled = [
            done
            for target in dict.fromkeys(project.targets.values())
            for compilation in compilations.of_target(target)
            if (done := self._compile(compilation))
        ]
        with_sources = {done.compilation.directory.path for done in compiled if done.compilation.is_cuda}
        for directory in project.directories:
            unused = not any(_is_within(folder, directory) for folder in with_sources)
            if unused and (done := self._compile(compilations.of_directory(directory))):
                compiled.append(done)
        if project.incomplete and not any(done.unit.images for done in compiled):
            # The targets that would use the default list are in files that are absent.
            self._note(requests_in_list(tuple(run.arch_lists.defaults)), project.alive)
        for text, _, origins in dict.fromkeys(run.arch_lists.written):
            if (target := target_of(text)) and (span := self._collector.locate(target, origins)):
                self._collector.add_entry(span, target)
        self._assign(compiled)
        if any(done.compilation.sources and done.unit.images for done in compiled):
            self._leave_out_unbuilt()

    def _leave_out_unbuilt(self) -> None:
        """A source that the project names, but that no CUDA build of it lists, must not take the project's targets."""
        run, collector = self._run, self._collector
        for directory in run.project.directories:
            text = run.scripts.text(os.path.join(directory.path, "CMakeLists.txt")) if self._is_a_list else ""
            for name in set(_NAMED_SOURCE.findall(text)):
                path = absolute(directory.path, name)
                if path in run.tree.paths and path not in collector.listed:
                    collector.withhold_targets(path)

    def _assign(self, compiled: list[_Compiled]) -> None:
        project = self._run.project
        defaults: dict[Directory, Unit] = {}
        for directory in project.directories:
            if directory.is_project or directory is project.directories[0]:
                inside = [done for done in compiled if _is_within(done.compilation.directory.path, directory)]
                inside = [done for done in inside if done.compilation.sources and done.compilation.is_cuda] or inside
                toolkits = 0
                for done in inside:
                    toolkits |= done.toolkits
                origin = project.floor_origin(toolkit_sets.oldest(toolkits))
                units = [done.unit for done in inside for _ in range(len(done.compilation.sources) or 1)]
                defaults[directory] = project_default(units, toolkits, origin)
                if self._speaks_for(directory):
                    self._collector.add_default(directory.path, defaults[directory])
                    configuring = self._run.toolkits(project.alive)
                    self._collector.add_floor(
                        directory.path, configuring, project.floor_origin(toolkit_sets.oldest(configuring))
                    )
        taken = set() if project.directories[0].is_project else set(self._collector.listed)
        for compilation, unit, _ in compiled:
            if not compilation.is_cuda:
                around = (found for d, found in reversed(defaults.items()) if _is_within(compilation.directory.path, d))
                unit = with_images_of(next(around, defaults[project.directories[0]]), unit)
            paths = (as_path(source[0]) for source in compilation.sources)
            self._collector.add_files(
                (path for path in paths if path in self._run.tree.paths and path not in taken), unit
            )

    def _speaks_for(self, directory: Directory) -> bool:
        """A stray CMakeLists.txt inside another project matters only for CUDA files that nothing else lists."""
        collector = self._collector
        if directory.is_project or not collector.has_default_above(directory.path):
            return self._is_a_list
        unlisted = (path for path in collector.tree.under(directory.path) if path not in collector.listed)
        return self._is_a_list and any(path.endswith(".cu") for path in unlisted)

    def _compile(self, compilation: Compilation) -> _Compiled | None:
        run = self._run
        run.collector.check_time()
        if not (toolkits := run.toolkits(run.both(compilation.guard, run.project.alive))):
            return None
        built = run.both(compilation.guard, toolkits)
        images, origin = self._images(compilation, built) if compilation.is_cuda else ({}, None)
        if images and toolkit_sets.oldest(toolkits):
            # A toolkit for which the list is empty builds nothing, whatever the stated floor lets in.
            toolkits &= toolkit_sets.between(toolkit_sets.oldest(reduce(or_, images.values())), None)
        settings = self._flag_settings(compilation.shared + compilation.own, compilation.directory.path, built)
        mentions = compilation.sources[0][2] if compilation.sources else ()
        settings = structs.replace(
            settings,
            images_origin=origin,
            min_cuda_origin=run.project.floor_origin(toolkit_sets.oldest(toolkits), mentions),
            is_cuda=compilation.is_cuda,
            separable=compilation.separable or settings.separable,
        )
        return _Compiled(compilation, make_unit(settings, images, toolkits), toolkits)

    def _images(self, compilation: Compilation, built: Guard) -> tuple[dict[Image, Toolkits], Span | None]:
        run = self._run
        flags = tuple([word for word in compilation.shared if not word[0].startswith(("-D", "-I"))])
        key = (built, flags, compilation.own, compilation.architectures)
        if key not in self._targets:
            requests = requests_in_list(compilation.architectures) + requests_in_flags(flags + compilation.own)
            known = run.without(built, run.project.guessing) or built
            for request in requests:
                known = known if request.image else run.without(known, request.guard)
            images: dict[Image, Toolkits] = {}
            for image, guard, _ in requests:
                if image:
                    images[image] = images.get(image, 0) | run.toolkits(run.both(guard, known))
            self._targets[key] = images, covering(self._note(requests, built))
        return self._targets[key]

    def _note(self, requests: list[Request], built: Guard) -> list[Span]:
        """Record who asks for what. Returns the entries that the newest of those toolkits uses."""
        run, collector = self._run, self._collector
        guards: dict[tuple[Image, Origins], Guard] = {}
        for image, guard, origins in requests:
            if image:
                guards[image, origins] = run.either(guards.get((image, origins), NEVER), guard)
        used: list[tuple[int, Span]] = []
        for (image, origins), guard in guards.items():
            inside = run.both(guard, built)
            for target in {image.virtual, image.target} if inside else ():
                if span := collector.locate(target, origins):
                    asked, floor_origin = run.toolkits(inside), None
                    if asked & ~toolkit_sets.that_compile(target):
                        asked = certain_toolkits(run, inside)
                        floor_origin = run.project.floor_origin(toolkit_sets.oldest(asked), (span,))
                    if target.plain in run.arch_lists.offered:
                        asked &= toolkit_sets.that_compile(target.plain) | 1
                    collector.add_entry(span, target, asked, floor_origin)
                    used.append(((run.toolkits(inside) & self._in_range).bit_length(), span))
        latest = max((newest for newest, _ in used), default=0)
        return [span for newest, span in used if newest == latest]

    def _flag_settings(self, words: Value, folder: str, built: Guard) -> FileBuild:
        run = self._run
        if (built, words) not in self._settings:
            checked = run.both(built, self._in_range) or built
            flags = []
            for flag in read_flags([word[0] for word in words]):
                if inside := run.both(words[flag.position][1], checked):
                    doubtful = flag.kind in ("define", "forced-include") and inside != checked
                    flags.append(Flag("undefine" if doubtful else flag.kind, decoded(flag.value), flag.position))
                if flag.kind == "define":
                    self._collector.macro_names.add(flag.value.partition("=")[0])
            self._settings[built, words] = settings_from(flags, folder)
        return self._settings[built, words]


def _is_within(folder: str, directory: Directory) -> bool:
    return (folder + os.sep).startswith(directory.path + os.sep)
