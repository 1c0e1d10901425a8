"""The targets and toolkits of each file. A header takes those of the files that include it."""

from functools import cached_property
from typing import TYPE_CHECKING

from culint.buildfiles.model import FileBuild, Floor
from culint.cuda.configs import NVCC, Configs, union
from culint.cuda.truth import Layered, by_default, possibly, surely
from culint.preprocess.graphs import solve
from culint.preprocess.unit import Unit
from culint.preprocess.unit_build import UnitBuild as UnitBuild
from culint.preprocess.unit_build import merged, together
from culint.source.options import Options

if TYPE_CHECKING:
    from culint.preprocess.project import Project


class Targets:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self._includes = project.includes
        self._merged: dict[tuple[FileBuild, Options, Floor, Floor, bool], UnitBuild] = {}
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
            self._combined[builds] = builds[0] if len(builds) == 1 else together(builds)
        return self._combined[builds]

    def of_project(self, unit: Unit) -> UnitBuild:
        """What the project around a file is built for, as opposed to that file."""
        project = self._project
        options = project.options_for(project.root)
        return self._merge(project.build.default_for(unit.path), unit.path, options, looks_like_cuda=True)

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

    def is_offered(self, unit: Unit) -> bool:
        """A header that no source includes is for others to instantiate."""
        return unit.is_header and not self.is_included_by_source(unit)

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
        # Folders without CUDA are not read, so nothing is known of a C++ source that is not listed.
        unlisted = build.of_unlisted if unit.is_header or unit.suffix == ".cu" else build.default_for
        return build.of_file(unit.path) or (unlisted(unit.path),)

    def _own_builds(self, unit: Unit) -> tuple[UnitBuild, ...]:
        if unit not in self._own:
            looks_like_cuda = unit.is_header or unit.suffix == ".cu" or unit.summary.has_chevrons
            builds = self._file_builds(unit)
            self._own[unit] = tuple(self._merge(build, unit.path, unit.options, looks_like_cuda) for build in builds)
        return self._own[unit]

    def _merge(self, own: FileBuild, path: str, options: Options, looks_like_cuda: bool) -> UnitBuild:
        build = self._project.build
        key = (own, options, build.stated_floor(path, own), build.oldest_toolkit_used(path), looks_like_cuda)
        if key not in self._merged:
            self._merged[key] = merged(*key)
        return self._merged[key]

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
