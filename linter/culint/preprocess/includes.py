"""Which file each `#include` means, and the include graph in both directions. Sets of files are ints."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property
from itertools import accumulate
from operator import or_
from typing import TYPE_CHECKING, NamedTuple

from culint.parse.summary import TOP_LEVEL, Include
from culint.preprocess.graphs import solve
from culint.preprocess.unit import SPLICED, Unit

if TYPE_CHECKING:
    from culint.preprocess.project import Project

_INCLUDE_ROOTS = ("/include", "/includes", "/inc")


class Inclusion(NamedTuple):
    """A file that is spliced into a range of another. The offset of its `#include` may be in a spliced file too."""

    unit: Unit
    directive: int


class Includes:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self._edges: dict[Unit, list[tuple[Include, Unit]]] = {}
        self._includers: dict[Unit, list[tuple[Unit, Include]]] = {}
        self._by_suffix: dict[tuple[str, bool], list[Unit]] = {}
        self._closures: dict[Unit, int] = {}
        self._sure_closures: dict[Unit, int] = {}
        self._ancestors: dict[Unit, int] = {}
        self._before: dict[tuple[Unit, bool], tuple[list[int], list[int]]] = {}
        self._inclusions: list[Inclusion] = []
        self._bases: dict[Inclusion, int] = {}

    @cached_property
    def guarded(self) -> int:
        """The files that a compilation reads at most once."""
        return _as_bits([unit.summary.is_guarded for unit in self._project.units])

    @cached_property
    def sources(self) -> int:
        return _as_bits([not unit.is_header for unit in self._project.units])

    def of(self, unit: Unit) -> list[tuple[Include, Unit]]:
        """The includes that name a file of the project, with that file. Those that the build forces come first."""
        if unit not in self._edges:
            found = ((include, self.resolve(unit, include)) for include in self._directives(unit))
            self._edges[unit] = [(include, header) for include, header in found if header and header is not unit]
        return self._edges[unit]

    def includers(self, header: Unit) -> list[tuple[Unit, Include]]:
        if header not in self._includers:
            sites = self._sites_by_basename.get(os.path.basename(header.path), ())
            self._includers[header] = [
                (unit, include)
                for unit, include in sites
                if unit is not header and self.resolve(unit, include) is header
            ]
        return self._includers[header]

    def closure(self, unit: Unit) -> int:
        """The file and all that it may include."""
        return self._closures.get(unit) or self._reachable(unit, self._included, self._closures)

    def sure_closure(self, unit: Unit) -> int:
        """The file and all that it includes under no condition."""
        return self._sure_closures.get(unit) or self._reachable(unit, self._surely_included, self._sure_closures)

    def ancestors(self, unit: Unit) -> int:
        """The file and all that may include it."""
        return self._ancestors.get(unit) or self._reachable(unit, self.including, self._ancestors)

    def done_with(self, header: Unit) -> int:
        """The files that are never read again once a header has been included."""
        return self.sure_closure(header) & self.guarded

    def surely_before(self, unit: Unit, offset: int) -> int:
        """All that a file has included by an offset, under no condition."""
        return self._included_before(unit, offset, True)

    def possibly_before(self, unit: Unit, offset: int) -> int:
        return self._included_before(unit, offset, False)

    def _included_before(self, unit: Unit, offset: int, is_sure: bool) -> int:
        if (unit, is_sure) not in self._before:
            edges = [edge for edge in self.of(unit) if edge[0].arm == TOP_LEVEL or not is_sure]
            closure, others = self.sure_closure if is_sure else self.closure, ~unit.bit
            closures = accumulate((closure(header) & others for _, header in edges), or_, initial=0)
            self._before[unit, is_sure] = [include.start for include, _ in edges], list(closures)
        starts, included = self._before[unit, is_sure]
        return included[bisect_left(starts, offset)]

    def in_range(self, unit: Unit, start: int, end: int) -> list[Unit]:
        """The files that a range includes, at any depth: in a body, they are part of it."""
        files = 0
        for include, header in self.of(unit) if unit.summary.includes and unit.summary.includes[-1].end > start else ():
            if start <= include.start < end:
                files |= self.closure(header)
        return self._project.units_in(files) if files else []

    def base_of(self, inclusion: Inclusion) -> int:
        """What is added to the offsets of a spliced file."""
        if inclusion not in self._bases:
            self._inclusions.append(inclusion)
            self._bases[inclusion] = len(self._inclusions) * SPLICED
        return self._bases[inclusion]

    def inclusion_at(self, offset: int) -> Inclusion:
        return self._inclusions[offset // SPLICED - 1]

    def including(self, header: Unit) -> list[Unit]:
        return [unit for unit, _ in self.includers(header)]

    def resolve(self, unit: Unit, include: Include) -> Unit | None:
        """Beside the includer, else under a stated include folder, else the nearest file whose path ends that way."""
        name = include.name.replace("\\", "/")
        if not include.angled:
            beside = _joined(unit.folder, name)
            if beside in self._project.by_path:
                return self._project.by_path[beside]
        candidates = self._ending_in(name, include.angled)
        if len(candidates) == 1 and "/" in name:
            return candidates[0]
        if os.path.basename(name) not in self._by_basename:
            return None
        for folder in self._project.targets.include_dirs(unit):
            if header := self._project.by_path.get(_joined(folder, name)):
                return header
        return _nearest(unit, candidates)

    def _included(self, unit: Unit) -> list[Unit]:
        return [header for _, header in self.of(unit)]

    def _surely_included(self, unit: Unit) -> list[Unit]:
        return [header for include, header in self.of(unit) if include.arm == TOP_LEVEL]

    @staticmethod
    def _reachable(start: Unit, neighbours: Callable[[Unit], list[Unit]], known: dict[Unit, int]) -> int:
        def union(unit: Unit) -> int:
            bits = unit.bit
            for neighbour in neighbours(unit):
                bits |= known[neighbour]
            return bits

        return solve(start, neighbours, known, union)

    def _directives(self, unit: Unit) -> list[Include]:
        if unit.is_header:
            return unit.summary.includes
        forced = (path for build in self._project.build.of_file(unit.path) for path in build.forced_includes)
        return [*(Include(path, False, -1, -1, TOP_LEVEL) for path in forced), *unit.summary.includes]

    def _ending_in(self, name: str, angled: bool) -> list[Unit]:
        if (name, angled) not in self._by_suffix:
            suffix = "/" + os.path.normpath(name).replace(os.sep, "/").replace("../", "")
            named = self._by_basename.get(suffix.rpartition("/")[2], ())
            # A bare `<limits>` or `<cuda.h>` is the system's, unless an include folder of the project has one.
            endings = tuple(root + suffix for root in _INCLUDE_ROOTS) if angled and "/" not in name else suffix
            self._by_suffix[name, angled] = [unit for unit in named if unit.path.replace(os.sep, "/").endswith(endings)]
        return self._by_suffix[name, angled]

    @cached_property
    def _by_basename(self) -> dict[str, list[Unit]]:
        named = defaultdict(list)
        for unit in self._project.units:
            named[unit.path.rpartition(os.sep)[2]].append(unit)
        return named

    @cached_property
    def _sites_by_basename(self) -> dict[str, list[tuple[Unit, Include]]]:
        """The reverse index. Nothing is resolved until a header's includers are asked for."""
        sites = defaultdict(list)
        for unit in self._project.units:
            for include in self._directives(unit):
                sites[include.name.replace("\\", "/").rpartition("/")[2]].append((unit, include))
        return sites


def _as_bits(members: list[bool]) -> int:
    return int("".join(["1" if is_member else "0" for is_member in reversed(members)]) or "0", 2)


def nearness(one: Unit, other: Unit) -> int:
    """How many folders two files share."""
    return _shared_folders(one.folder, other.folder)


@cache
def _shared_folders(one: str, other: str) -> int:
    count = 0
    for mine, theirs in zip(one.split(os.sep)[1:], other.split(os.sep)[1:], strict=False):
        if mine != theirs:
            break
        count += 1
    return max(count, 1)


@cache
def _joined(folder: str, name: str) -> str:
    return os.path.normpath(os.path.join(folder, name))


def _nearest(unit: Unit, candidates: list[Unit]) -> Unit | None:
    ranked = sorted((-nearness(unit, other), other.path.count(os.sep), other.index, other) for other in candidates)
    is_tie = len(ranked) > 1 and ranked[0][:2] == ranked[1][:2]
    if not ranked or (is_tie and ranked[0][3].summary.digest != ranked[1][3].summary.digest):
        return None
    return ranked[0][3]
