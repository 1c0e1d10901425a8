"""Launches from files that are built for fewer GPUs than the project is."""

from collections.abc import Iterator

from culint.checks.launches.behaviour import Behaviour
from culint.checks.launches.kernels import kernels_in
from culint.checks.launches.lacking import ever_lacking, lacking
from culint.checks.launches.survey import Launch, survey_of
from culint.checks.launches.tracing import LaunchTracer, Route
from culint.checks.scope import launched_from_checked
from culint.cuda.configs import DEVICE, EVERY_GPU, Configs, targets_in, varies_by_target
from culint.cuda.truth import freely, possibly
from culint.preprocess.loading import loading_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.symbols.function import Function


class _Tracer(LaunchTracer):
    wants_only_checked = tries_without_arguments = True

    def is_settled(self, route: Route, is_generic: bool) -> bool:
        return not possibly(route.event.reach) & lacking(route.unit)

    def at_risk(self, route: Route) -> Configs:
        return lacking(route.unit) if varies_by_target(possibly(route.event.reach), EVERY_GPU) else 0


class MissingImages:
    def __init__(self, project: Project) -> None:
        self._project = project
        units = launched_from_checked(project)
        narrow = [unit for unit in units if not unit.is_header and lacking(unit)]
        kernels = list(dict.fromkeys(project.each(narrow, self._kernels_of)))
        routes = _Tracer(project).routes(kernels) if kernels else []
        self.launches = [Launch(route, Behaviour(), loading_of(route.unit.build)) for route in routes]
        # A library's kernel is followed from the file that builds its type, which may be a narrow file's header.
        self.launches += filter(_is_of_a_library, survey_of(project).launches if any(map(ever_lacking, units)) else ())

    def _kernels_of(self, unit: Unit) -> Iterator[Function]:
        """Those in the file, and in the headers that only files with the same targets include."""
        for each in kernels_in(self._project, self._project.includes.closure(unit)):
            if each.unit is unit or each.unit.build.images == unit.build.images:
                yield each

    def admitted_without_image(self, launch: Launch) -> Configs:
        """A launch that nobody checks is left alone: that is up to the project's users, and the failure is loud."""
        failing = freely(launch.route.event.reach) & lacking(launch.route.unit)
        return failing if launch.is_checked else 0


def only_lacks_a_minimum(launch: Launch, failing: Configs) -> bool:
    """Whether the checks only pick among newer GPUs, so that the older ones are as good as unchecked."""
    loading = targets_in(launch.loading.on_gpus(DEVICE))
    return not launch.route.event.sets_a_lowest_gpu and bool(loading) and targets_in(failing)[-1] < loading[0]


def _is_of_a_library(launch: Launch) -> bool:
    return launch.route.kernel.home is None and not launch.route.unit.is_header
