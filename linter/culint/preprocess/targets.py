"""The targets and toolkits of each file. A header takes those of the files that include it."""

from functools import cached_property
from itertools import chain, groupby
from typing import TYPE_CHECKING

from msgspec import Struct

from culint.buildfiles.model import FileBuild
from culint.cuda.configs import (
    DEVICE,
    GRID,
    HOST,
    NVCC,
    OF_TARGET,
    OF_TOOLKIT,
    PLAIN_CXX,
    Configs,
    toolkit_range,
    toolkits_in,
    union,
    whole_rows,
)
from culint.cuda.images import Image
from culint.cuda.toolkits import Version
from culint.cuda.truth import Layered, by_default, possibly, surely
from culint.preprocess.graphs import solve
from culint.preprocess.unit import Unit
from culint.source.options import Options
from culint.source.spans import Span

if TYPE_CHECKING:
    from culint.preprocess.project import Project


class UnitBuild(Struct, frozen=True, dict=True, cache_hash=True):
    """One way in which a file is compiled, once flags and settings have had their say. None means unknown."""

    images: tuple[tuple[Image, Configs], ...] | None
    images_origin: Span | None
    min_cuda: Version | None
    min_cuda_origin: Span | None
    max_cuda: Version | None
    is_cuda: bool
    defines: tuple[tuple[str, str], ...] = ()
    separable: bool = False

    @cached_property
    def toolkits(self) -> Configs:
        """The whole rows of the toolkits that may be used."""
        return toolkit_range(self.min_cuda, self.max_cuda)

    @property
    def host_pass(self) -> Configs:
        return HOST if self.is_cuda else PLAIN_CXX

    @cached_property
    def compiled_images(self) -> dict[Image, Configs]:
        """Each image, with the whole rows of the toolkits that surely build it.

        With no oldest toolkit known, that is only the newest one that can.
        """
        compiled: dict[Image, Configs] = {}
        for image, asked in self.images or ():
            rows = asked & self.toolkits
            for target in (image.virtual, image.target):
                rows &= whole_rows(DEVICE & OF_TARGET.get(target, 0))
            if rows:
                compiled[image] = compiled.get(image, 0) | (rows if self.min_cuda else _newest(rows))
        return compiled

    @cached_property
    def supported(self) -> Configs:
        """The passes that the project surely runs. No device pass is among them if the targets are unknown."""
        device = union(rows & OF_TARGET[image.virtual] for image, rows in self.compiled_images.items())
        rows = whole_rows(device) or (self.toolkits if self.min_cuda else _newest(self.toolkits))
        return rows & self.host_pass | (device if self.is_cuda else 0)

    @cached_property
    def possible(self) -> Configs:
        """The passes that nothing rules out."""
        device = DEVICE
        if self.images is not None:
            device &= union(asked & OF_TARGET.get(image.virtual, 0) for image, asked in self.images)
        return self.toolkits & (self.host_pass | (device if self.is_cuda else 0))


def _newest(rows: Configs) -> Configs:
    return union(OF_TOOLKIT[toolkit] for toolkit in toolkits_in(rows)[-1:])


class Targets:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self._includes = project.includes
        self._merged: dict[tuple[FileBuild, Options, bool], UnitBuild] = {}
        self._own: dict[Unit, tuple[UnitBuild, ...]] = {}
        self._of: dict[Unit, tuple[UnitBuild, ...]] = {}
        self._groups: dict[tuple[UnitBuild, ...], int] = {}
        self._grouped = 0
        self._combined: dict[tuple[UnitBuild, ...], UnitBuild] = {}
        self._supported: dict[Unit, Layered] = {}
        self._possible: dict[Unit, Layered] = {}

    def of(self, unit: Unit) -> tuple[UnitBuild, ...]:
        """Each way in which a file is compiled."""
        if unit not in self._of:
            roots = 0 if self._is_root(unit) else self._includes.ancestors(unit) & self._compiled
            self._of[unit] = self._builds_of(roots) if roots else tuple(dict.fromkeys(self._own_builds(unit)))
        return self._of[unit]

    def _builds_of(self, roots: int) -> tuple[UnitBuild, ...]:
        """In order of file. A header may have thousands of includers, but they are compiled in few ways."""
        for root in self._project.units_in(roots & ~self._grouped):
            builds = self._own_builds(root)
            self._groups[builds] = self._groups.get(builds, 0) | root.bit
        self._grouped |= roots
        by_first = {own & -own: builds for builds, files in self._groups.items() if (own := files & roots)}
        return tuple(dict.fromkeys(build for first in sorted(by_first) for build in by_first[first]))

    def combined(self, unit: Unit) -> UnitBuild:
        builds = self.of(unit)
        if builds not in self._combined:
            self._combined[builds] = builds[0] if len(builds) == 1 else _together(builds)
        return self._combined[builds]

    def of_project(self, unit: Unit) -> UnitBuild:
        """What the project around a file is built for, as opposed to that file."""
        project = self._project
        key = (project.build.default_for(unit.path), project.options_for(project.root), True)
        if key not in self._merged:
            self._merged[key] = _with_options(*key)
        return self._merged[key]

    def supported(self, unit: Unit) -> Layered:
        """The passes that surely read a file, after the conditions around its `#include`s."""
        return self._reaching(unit, "supported", self._supported)

    def possible(self, unit: Unit) -> Layered:
        """The passes that may read a file, after the conditions around its `#include`s."""
        return self._reaching(unit, "possible", self._possible)

    def refused(self, unit: Unit) -> Configs:
        """The passes that a file's own `#error`s stop."""
        presence = self._project.presence
        reached = (presence.of_arm(unit, error.arm) for error in unit.summary.errors)
        # One that a switch or the language standard decides stops no pass in particular.
        return union(by_default(where) for where in reached if NVCC & ~possibly(where))

    def is_included_by_source(self, header: Unit) -> bool:
        return bool(self._includes.ancestors(header) & self._compiled)

    def include_dirs(self, unit: Unit) -> list[str]:
        return [
            *unit.options.include_dirs,
            *(folder for build in self._file_builds(unit) for folder in build.include_dirs),
        ]

    @cached_property
    def _compiled(self) -> int:
        return sum(unit.bit for unit in self._project.units if not unit.is_header)

    def _is_root(self, unit: Unit) -> bool:
        return not unit.is_header and (
            bool(self._project.build.of_file(unit.path)) or not self._includes.includers(unit)
        )

    def _file_builds(self, unit: Unit) -> tuple[FileBuild, ...]:
        build = self._project.build
        return build.of_file(unit.path) or (build.default_for(unit.path),)

    def _own_builds(self, unit: Unit) -> tuple[UnitBuild, ...]:
        if unit not in self._own:
            looks_like_cuda = unit.is_header or unit.suffix == ".cu" or unit.summary.has_chevrons
            keys = [(build, unit.options, looks_like_cuda) for build in self._file_builds(unit)]
            for key in keys:
                if key not in self._merged:
                    self._merged[key] = _with_options(*key)
            self._own[unit] = tuple(self._merged[key] for key in keys)
        return self._own[unit]

    def _reaching(self, start: Unit, passes: str, known: dict[Unit, Layered]) -> Layered:
        def includers(unit: Unit) -> list[Unit]:
            if self._is_root(unit):
                return []
            including = self._includes.including(unit)
            compiled = [other for other in including if self.is_included_by_source(other)]
            return compiled or [other for other in including if not self._includes.ancestors(other) & unit.bit]

        def compute(unit: Unit) -> Layered:
            counted = set(includers(unit))
            if not counted:
                return surely(union(getattr(build, passes) for build in self._own_builds(unit)))
            reaching = 0
            for includer, include in sorted(self._includes.includers(unit), key=lambda site: site[1].arm):
                if includer in counted and known[includer] & ~reaching:
                    reaching |= known[includer] & self._project.presence.of_arm(includer, include.arm)
            return reaching

        return solve(start, includers, known, compute)


def _with_options(build: FileBuild, options: Options, looks_like_cuda: bool) -> UnitBuild:
    images, origin = build.images, build.images_origin
    if options.archs is not None or (images is None and options.added_archs):
        images, origin = tuple((image, GRID) for image in (*(options.archs or ()), *options.added_archs)), None
    return UnitBuild(
        images=images,
        images_origin=origin,
        min_cuda=options.min_cuda or build.min_cuda,
        min_cuda_origin=None if options.min_cuda else build.min_cuda_origin,
        max_cuda=options.max_cuda or build.max_cuda,
        is_cuda=looks_like_cuda if build.is_cuda is None else build.is_cuda,
        defines=build.defines,
        separable=build.separable,
    )


def _together(builds: tuple[UnitBuild, ...]) -> UnitBuild:
    cuda = [build for build in builds if build.is_cuda] or builds
    known = [build for build in cuda if build.images is not None]
    oldest = min(builds, key=lambda build: build.min_cuda or Version(0, 0))
    newest = [build.max_cuda for build in builds if build.max_cuda]
    lists = (next(same).images or () for _, same in groupby(known, lambda build: build.images))
    return UnitBuild(
        images=tuple(dict.fromkeys(chain.from_iterable(lists))) if known else None,
        images_origin=known[0].images_origin if known else None,
        min_cuda=oldest.min_cuda,
        min_cuda_origin=oldest.min_cuda_origin,
        max_cuda=max(newest) if len(newest) == len(builds) else None,
        is_cuda=cuda[0].is_cuda,
        separable=any(build.separable for build in builds),
    )
