"""Turns a finished run into the targets and flags of its sources, and into the entries that the rules judge."""

import re
from collections.abc import Iterator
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
from culint.buildfiles.cmake.requests import (
    GIVE_ARCHS,
    NVCC_DEFAULT,
    Request,
    certain_toolkits,
    obstacle_of,
    requests_in_flags,
    requests_in_list,
)
from culint.buildfiles.cmake.values import Origins, Value
from culint.buildfiles.cmake.worlds import ALWAYS, NEVER, Guard
from culint.buildfiles.invocations import FROM_SETTINGS
from culint.buildfiles.model import NO_LIST_FOR_CMAKE, FileBuild, Listing, StatedList
from culint.buildfiles.nvcc_flags import Flag, every_target, read_flags, refusal, settings_from, takes_a_value
from culint.buildfiles.spellings import RETIRED, misplaced_point, refusal_by_cmake
from culint.buildfiles.toolkit_sets import Toolkits
from culint.buildfiles.units import covering
from culint.buildfiles.unknowns import MARK
from culint.cuda.images import Image
from culint.cuda.toolkits import Target
from culint.source.paths import is_within
from culint.source.spans import Span
from culint.source.unknowns import Unknown


class Targets(NamedTuple):
    """`settings` holds only what goes with a list: its origins, or its obstacle."""

    images: dict[Image, Toolkits]
    settings: FileBuild
    requests: list[Request]

    @property
    def is_whole(self) -> bool:
        return bool(self.images) and not self.settings.only_tested

    @property
    def has_default(self) -> bool:
        return any(NVCC_DEFAULT in request.origins for request in self.requests)

    @property
    def is_fallback(self) -> bool:
        """Whether the targets are those of nvcc or CMake, for want of a list that the project spells out."""
        return self.has_default or not self.settings.listings

    @property
    def is_left_open(self) -> bool:
        """Whether the project says nothing, not even something unknown."""
        return all(NVCC_DEFAULT in request.origins for request in self.requests)


class Compiled(NamedTuple):
    """Sources of one build target that are compiled alike. With no sources, what one would get."""

    name: str
    folder: str
    sources: list[str]
    targets: Targets
    settings: FileBuild
    toolkits: Toolkits


_NO_TARGETS = Targets({}, FileBuild(), [])


class Results:
    def __init__(self, run: Interpreter, path: str, *, checks_entries: bool) -> None:
        # A toolkit that was merely assumed is not to blame for what the project makes of a stated list.
        self.assumes_toolkits = False
        self._run = run
        self._collector = run.collector
        self._checks_entries, self._asks_nvcc = checks_entries, True
        self._in_range = run.collector.in_range(path)
        self._targets: dict[tuple[Guard, Value, Value, Value], Targets] = {}
        self._settings: dict[tuple[Guard, Value, bool], FileBuild] = {}
        self._compilations = Compilations(run)

    def compiled(self) -> list[Compiled]:
        project = self._run.project
        names = {target: name for name, target in reversed(project.targets.items())}
        compiled = [
            done
            for target in dict.fromkeys(project.targets.values())
            for compilation in self._compilations.of_target(target)
            if (done := self._compile(names[target], compilation))
        ]
        with_sources = {done.folder for done in compiled if done.settings.is_cuda}
        self._asks_nvcc = bool(with_sources) or self._may_compile_cuda(compiled)
        for directory in project.directories:
            unused = not any(is_within(folder, directory.path) for folder in with_sources)
            if unused and (done := self._compile(directory.path, self._compilations.of_directory(directory))):
                compiled.append(done)
        if self._checks_entries:
            self._note_written(any(done.targets.is_whole for done in compiled))
        return compiled

    def _may_compile_cuda(self, compiled: list[Compiled]) -> bool:
        """Of a project with no CUDA source in sight. Enabling CUDA tries out a list that is set by then."""
        run, project = self._run, self._run.project
        if not compiled or run.arch_lists.validated or run.may_miss_sources:
            return True
        return any(path.endswith(".cu") for path in self._collector.tree.under(project.directories[0].path))

    def folders_that_allow_vlas(self) -> Iterator[str]:
        """Their flags hold in the folders below them too, which may not have been entered."""
        for directory in self._run.project.directories:
            words = self._compilations.of_directory(directory, "CXX").shared
            if any(flag.kind == "vla" for flag in read_flags([word[0] for word in words if "vla" in word[0]])):
                yield directory.path

    def _note_written(self, has_targets: bool) -> None:
        run, collector = self._run, self._collector
        if run.project.incomplete and not has_targets:
            # The targets that would use the default list are in files that are absent.
            self._note(requests_in_list(run, tuple(run.arch_lists.defaults)), run.project.alive)
        for text, _, origins in dict.fromkeys(run.arch_lists.written):
            if (target := target_of(text)) and (span := collector.locate(target, origins)):
                collector.add_entry(span, target)
            collector.add_misspelling(text, origins, misplaced_point(text))
        self._check_spelling(tuple(run.arch_lists.validated), (), run.project.alive)
        for statement, name in run.arch_lists.statements.items():
            collector.stated_lists.append(StatedList(statement.span, name, re.sub(r"\s+", " ", statement.source)))

    def _compile(self, name: str, compilation: Compilation) -> Compiled | None:
        run, guard = self._run, compilation.guard
        on_windows = run.both(guard, run.windows)
        on_linux = run.without(guard, run.windows)
        if not (toolkits := run.toolkits(run.both(guard, run.project.alive) if on_linux else on_windows)):
            return None
        built = run.both(on_linux or on_windows, toolkits)
        targets = self._targets_of(compilation, built) if compilation.is_cuda else _NO_TARGETS
        if targets.is_whole and toolkit_sets.oldest(toolkits):
            # A toolkit for which the list is empty builds nothing, whatever the stated floor lets in.
            toolkits &= toolkit_sets.between(toolkit_sets.oldest(reduce(or_, targets.images.values())), None)
        settings = self._flag_settings(compilation, built)
        mentions = compilation.sources[0][2] if compilation.sources else ()
        is_left_out = compilation.only_elsewhere or bool(run.windows and not on_windows)
        settings = structs.replace(
            settings,
            min_cuda_origin=run.project.floor_origin(toolkit_sets.oldest(toolkits), mentions),
            is_cuda=compilation.is_cuda,
            separable=compilation.separable or settings.separable,
            rules_out_msvc=is_left_out or settings.rules_out_msvc,
        )
        sources = [as_path(source[0]) for source in compilation.sources]
        return Compiled(name, compilation.directory.path, sources, targets, settings, toolkits)

    def _targets_of(self, compilation: Compilation, built: Guard) -> Targets:
        run = self._run
        # Targets that differ only in macros and folders share an answer. One after `-Xcompiler` is that flag's value.
        pairs = zip(("", *(word[0] for word in compilation.shared)), compilation.shared, strict=False)
        flags = tuple([word for before, word in pairs if not word[0].startswith(("-D", "-I")) or takes_a_value(before)])
        key = (built, flags, compilation.own, compilation.architectures)
        if key in self._targets:
            return self._targets[key]
        requests = requests_in_list(run, compilation.architectures) + requests_in_flags(run, flags + compilation.own)
        requests = [request for request in requests if run.both(request.guard, built)]
        known = run.without(built, run.project.guessing) or built
        # Where the project says nothing, whoever builds is meant to give a list.
        stated = reduce(run.either, (r.guard for r in requests if NVCC_DEFAULT not in r.origins), NEVER)
        known = run.both(known, stated)
        for request in requests:
            known = known if request.image else run.without(known, request.guard)
        images: dict[Image, Toolkits] = {}
        for image, guard, _, _ in requests:
            if image and (toolkits := run.toolkits(run.both(guard, known))):
                images[image] = images.get(image, 0) | toolkits
        # One target is no list to ship, but what stands in when the machine's GPU cannot be found.
        is_stand_in = len({image.target for image in images}) == 1 and any(not request.image for request in requests)
        is_whole = bool(images) and not is_stand_in
        for image, guard, origins, _ in () if images else requests:
            # What stands beside something unknown is built in any case.
            if image and NVCC_DEFAULT not in origins and not run.both(guard, run.project.guessing):
                images[image] = images.get(image, 0) | certain_toolkits(run, run.both(guard, built))
        images = {image: toolkits for image, toolkits in images.items() if toolkits}
        listings = self._note(requests, built)
        if self._checks_entries:
            self._check_spelling(compilation.architectures, flags + compilation.own, built)
        newest = max(((each.toolkits & self._in_range).bit_length() for each in listings), default=0)
        latest = [each.span for each in listings if (each.toolkits & self._in_range).bit_length() == newest]
        settings = FileBuild(
            images_origin=covering(latest),
            listings=tuple(listings),
            obstacle=None if is_whole else self._obstacle(requests, compilation),
            only_tested=bool(images) and not is_whole,
            follows_archs=any(FROM_SETTINGS in request.origins for request in requests),
            is_shared_list=self._is_shared(requests, compilation),
        )
        # An option may leave nvcc's default as the only target. That setting is not one that ships.
        self._targets[key] = Targets(
            images, settings, [r for r in requests if not is_whole or run.both(r.guard, known)]
        )
        return self._targets[key]

    def _is_shared(self, requests: list[Request], compilation: Compilation) -> bool:
        if not self._collector.has_archs(compilation.directory.path):
            return False
        run, around = self._run, self._compilations.of_directory(compilation.directory)
        shared = requests_in_list(run, around.architectures) + requests_in_flags(run, around.shared)
        return {request.origins for request in requests} <= {request.origins for request in shared}

    def _obstacle(self, requests: list[Request], compilation: Compilation) -> Unknown:
        if hidden := next((request for request in requests if request.image is None), None):
            return obstacle_of(self._run, hidden)
        place = self._run.ignored.enabling or self._run.project.directories[0].project
        place = place or (compilation.target.declaration if compilation.target else None)
        return Unknown(NO_LIST_FOR_CMAKE, GIVE_ARCHS, place.span if place else None)

    def _check_spelling(self, entries: Value, words: Value, built: Guard) -> None:
        run = self._run
        faults = [(item, item[0], refusal_by_cmake(item[0])) for item in entries if not is_false(item[0])]
        faults += [(words[f.position], f.value, refusal(f)) for f in read_flags([word[0] for word in words])]
        for (_, guard, origins), text, fault in faults:
            if fault and MARK not in text and certain_toolkits(run, run.both(guard, built)) & self._in_range:
                for _, literals in run.arch_lists.unfolded(guard, origins):
                    self._collector.add_misspelling(text, literals, misplaced_point(text) or fault)

    def _note(self, requests: list[Request], built: Guard) -> list[Listing]:
        """Record who asks for what."""
        run, collector = self._run, self._collector
        guards: dict[tuple[Target, Origins, bool], Guard] = {}
        for image, guard, origins, text in requests:
            for target in {image.virtual, image.target} if image else ():
                key = (target, origins, bool(every_target(text)) or not run.arch_lists.implying.isdisjoint(origins))
                guards[key] = run.either(guards.get(key, NEVER), guard)
        listings = []
        for (target, origins, is_implied), guard in guards.items():
            inside, span = run.both(guard, built), None
            if NVCC_DEFAULT in origins and run.ignored.enabling:
                span = run.ignored.enabling.span
            elif is_implied:
                span = next((origin for origin in reversed(origins) if origin.path), None)
            elif inside and (span := collector.locate(target, origins)) and self._checks_entries:
                self._add_entry(span, target, inside)
            if inside and span:
                listings.append(Listing(target, run.toolkits(inside), span))
        return listings

    def _add_entry(self, span: Span, target: Target, guard: Guard) -> None:
        run = self._run
        asked, floor_origin = run.toolkits(guard), None
        if self.assumes_toolkits or not self._asks_nvcc:
            asked &= toolkit_sets.that_compile(target)
        if asked & ~toolkit_sets.that_compile(target):
            asked = certain_toolkits(run, guard)
            floor_origin = run.project.floor_origin(toolkit_sets.oldest(asked), (span,))
        if target in RETIRED:
            # A switch for a GPU that is long gone harms no one while it is off.
            asked &= run.with_defaults(ALWAYS)(guard)
        if target.plain in run.arch_lists.offered:
            asked &= toolkit_sets.that_compile(target.plain) | 1
        self._collector.add_entry(span, target, asked, floor_origin)

    def _flag_settings(self, compilation: Compilation, built: Guard) -> FileBuild:
        run, words = self._run, compilation.shared + compilation.own
        key = (built, words, compilation.is_cuda)
        if key not in self._settings:
            checked = run.both(built, self._in_range) or built
            flags = []
            for flag in read_flags([word[0] for word in words], is_nvcc=compilation.is_cuda):
                if inside := run.both(words[flag.position][1], checked):
                    doubtful = flag.kind in ("define", "forced-include") and inside != checked
                    flags.append(Flag("undefine" if doubtful else flag.kind, decoded(flag.value), flag.position))
                if flag.kind == "define":
                    self._collector.macro_names.add(flag.value.partition("=")[0])
            self._settings[key] = settings_from(flags, compilation.directory.path)
        return self._settings[key]
