"""Launches from files that are built for fewer GPUs than the project is."""

from collections.abc import Iterator

from culint.checks.launches.behaviour import Behaviour
from culint.checks.launches.kernels import kernels_in
from culint.checks.launches.survey import Launch
from culint.checks.launches.tracing import LaunchTracer, Route
from culint.checks.scope import launched_from_checked
from culint.cuda.configs import Configs, of_targets, whole_columns, whole_rows
from culint.cuda.truth import freely, possibly
from culint.preprocess.loading import Loading, loading_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.symbols.function import Function


class _Tracer(LaunchTracer):
    wants_only_checked = True

    def __init__(self, project: Project, images: "MissingImages") -> None:
        super().__init__(project)
        self._images = images

    def is_settled(self, route: Route, is_generic: bool) -> bool:
        return not possibly(route.event.reach) & self._images.lacking(route.unit)


class MissingImages:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._lacking: dict[Unit, Configs] = {}
        narrow = (unit for unit in launched_from_checked(project) if not unit.is_header and self.lacking(unit))
        kernels = list(dict.fromkeys(project.each(narrow, self._kernels_of)))
        routes = _Tracer(project, self).routes(kernels) if kernels else []
        self.launches = [Launch(route, Behaviour(), loading_of(route.unit.build)) for route in routes]

    def _kernels_of(self, unit: Unit) -> Iterator[Function]:
        """Those in the file, and in the headers that only files with the same targets include."""
        for each in kernels_in(self._project, self._project.includes.closure(unit)):
            if each.unit is unit or each.unit.build.images == unit.build.images:
                yield each

    def lacking(self, unit: Unit) -> Configs:
        """The (toolkit, GPU) pairs that the project is built for and that can load nothing from a file."""
        if unit not in self._lacking:
            own, whole = unit.build, self._project.targets.of_project(unit)
            is_comparable = own.is_cuda and own.images is not None and whole.images is not None
            self._lacking[unit] = _lacking(loading_of(own), loading_of(whole)) if is_comparable else 0
        return self._lacking[unit]

    def admitted_without_image(self, launch: Launch) -> Configs:
        """A launch that nobody checks is left alone: that is up to the project's users, and the failure is loud."""
        failing = freely(launch.route.event.reach) & self.lacking(launch.route.unit)
        return failing if launch.is_checked else 0


def _lacking(own: Loading, whole: Loading) -> Configs:
    named = of_targets(image.target.plain for image in whole.image_of.values())
    return whole.gpus & named & whole_rows(own.gpus) & ~whole_columns(own.gpus)
