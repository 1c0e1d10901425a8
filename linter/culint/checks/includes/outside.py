"""The headers from outside the project that each translation unit reads."""

from collections.abc import Iterator

from culint.cuda import includes
from culint.cuda.configs import union
from culint.parse.summary import Include
from culint.preprocess.graphs import solve
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit

# As a set of headers this has every member, so it brings in every name.
ANYTHING = -1


class OutsideHeaders:
    """An include counts under any condition that nvcc may meet. One that was not measured may bring in anything."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._direct: dict[Unit, int] = {}
        self._reached: dict[Unit, int] = {}

    def of(self, unit: Unit) -> int:
        """What a file and the project's files that it includes ask for."""

        def together(each: Unit) -> int:
            headers = self._own(each)
            for header in self._followed(each):
                headers |= self._reached[header]
            return headers

        return solve(unit, self._followed, self._reached, together)

    def of_source(self, source: Unit) -> int:
        project = self._project
        forced = (path for build in project.build.of_file(source.path) for path in build.forced_includes)
        if not all(path in project.by_path for path in forced):
            return ANYTHING
        return self.of(source) | includes.header_bit(includes.IMPLICIT_HEADER) * source.build.is_cuda

    def sources(self, unit: Unit) -> list[Unit]:
        """The translation units that may hold a file."""
        project = self._project
        compiled = (each for each in project.units_in(project.includes.ancestors(unit)) if not each.is_header)
        return [each for each in compiled if project.build.of_file(each.path) or not project.includes.includers(each)]

    def absent(self, unit: Unit) -> Iterator[Include]:
        resolve, of_arm = self._project.includes.resolve, self._project.presence.of_arm
        return (each for each in unit.summary.includes if not resolve(unit, each) and of_arm(unit, each.arm))

    def _own(self, unit: Unit) -> int:
        if unit not in self._direct:
            # A project's own `<memory>` may be a stand-in for some other compile, so the real one counts too.
            present = (each for each in unit.summary.includes if self._project.presence.of_arm(unit, each.arm))
            headers = union(includes.header_bit(each.name) for each in present if each.angled)
            for include in self.absent(unit):
                headers |= includes.header_bit(include.name) or ANYTHING
                if headers == ANYTHING:
                    break
            self._direct[unit] = headers
        return self._direct[unit]

    def _followed(self, unit: Unit) -> list[Unit]:
        return [] if self._own(unit) == ANYTHING else [header for _, header in self._project.includes.of(unit)]
