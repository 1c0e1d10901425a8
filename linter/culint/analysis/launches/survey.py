"""Every launch of a guarded kernel, with the GPUs that reach it and what the kernel does on them."""

from functools import cached_property
from typing import NamedTuple

from culint.analysis.device.behaviour import Behaviour, behaviour_of
from culint.analysis.device.guarded import GuardedCode
from culint.analysis.flow.branching import Decision
from culint.analysis.flow.things import FunctionRef, is_code
from culint.analysis.flow.world import World
from culint.analysis.functions import Definition, functions_of
from culint.analysis.kernels import Kernel
from culint.analysis.launches.loading import Loading, loading_of
from culint.analysis.launches.routes import Route, Routes
from culint.analysis.launches.tracing import kernel_families
from culint.analysis.project import Project
from culint.analysis.scope import launched_from_checked
from culint.analysis.truth import freely, possibly
from culint.cuda.configs import DEVICE, EVERY_GPU, FUTURE, Configs, of_targets, targets_in, varies_by_target
from culint.cuda.toolkits import FUTURE_GPU, GPUS

LAUNCHES = "launches"


class Launch(NamedTuple):
    route: Route
    behaviour: Behaviour
    loading: Loading

    @property
    def admitted(self) -> Configs:
        """The (toolkit, GPU) pairs that may get to the launch, built for or not."""
        return possibly(self.route.event.reach)

    @property
    def is_checked(self) -> bool:
        """Whether the host tests the GPU to decide what to launch, even if the test then keeps nothing out."""
        return varies_by_target(self.admitted, EVERY_GPU) or any(map(self._is_fallback, self.route.event.decisions))

    def _is_fallback(self, decision: Decision) -> bool:
        failing = self.loading.on_gpus(self.behaviour.fails)
        return decision.launches and bool(failing) and not failing & ~decision.true

    def reaching(self, passes: Configs) -> Configs:
        """The pairs that surely get to the launch and run code from these passes."""
        failing = freely(self.route.event.reach) & self.loading.on_gpus(passes)
        return failing if self.loading.is_known else failing & _named_by_check(self.admitted, failing)

    @property
    def is_undecided(self) -> bool:
        behaviour, reach = self.behaviour, self.route.event.reach
        doubtful = self.loading.on_gpus(behaviour.fails) & ~freely(reach) | self.loading.on_gpus(behaviour.unknown)
        return bool(doubtful & self.admitted)


def _named_by_check(admitted: Configs, failing: Configs) -> Configs:
    """With no targets known, the GPUs that a check must mean: its lowest, and whole generations in a closed range."""
    gpus = targets_in(admitted)
    if not gpus or gpus[0] == GPUS[0]:
        return 0
    named = gpus[:1]
    if FUTURE_GPU not in gpus:
        working = {gpu.capability.major for gpu in gpus if not failing & of_targets([gpu])}
        named += (gpu for gpu in gpus if gpu.capability.major not in working)
    return of_targets(named) & ~FUTURE


class Survey:
    def __init__(self, project: Project) -> None:
        self._project = project
        guarded = GuardedCode(project, launched_from_checked(project))
        self._world = World(project, guarded.names)
        self._hollow = guarded.hollow
        self._behaviours: dict[Kernel, Behaviour] = {}
        self.kernels = [
            each for each in guarded.entries if any(self.behaviour(k).is_guarded for k in self._generic(each))
        ]

    def _generic(self, definition: Definition) -> list[Kernel]:
        namesakes = functions_of(self._project).named_in(definition.unit, definition.name)
        siblings = [each for each in namesakes if each.function.scope == definition.function.scope]
        return [kernel for kernel in kernel_families(siblings) if definition in kernel.function.overloads]

    def behaviour(self, kernel: Kernel) -> Behaviour:
        if kernel not in self._behaviours:
            found = self._project.attempt(
                kernel.definition.unit, lambda: [behaviour_of(self._world, kernel, kernel.definition in self._hollow)]
            )
            self._behaviours[kernel] = found[0] if found else Behaviour(unknown=DEVICE)
        return self._behaviours[kernel]

    @cached_property
    def _routes(self) -> Routes:
        return Routes(self._project, self.kernels)

    def _launch(self, route: Route) -> Launch:
        """An instantiation is looked into only if the kernel in general may fail on a GPU that gets to it."""
        loading, general = loading_of(route.unit.build), self._general(route)
        is_clear = not self._may_fail(route, general)
        return Launch(route, general if is_clear else self.behaviour(route.kernel), loading)

    def _general(self, route: Route) -> Behaviour:
        kernel = route.kernel
        if any(is_code(key) for argument in kernel.function.arguments for key, _ in argument):
            return self.behaviour(kernel)
        return self.behaviour(Kernel(FunctionRef(kernel.function.overloads)))

    def _may_fail(self, route: Route, behaviour: Behaviour) -> bool:
        loadings = map(loading_of, self._project.targets.of(route.unit))
        return any(possibly(route.event.reach) & each.on_gpus(behaviour.fails | behaviour.unknown) for each in loadings)

    def _is_harmless(self, route: Route) -> bool:
        """Whether no caller could make it fail."""
        return not (self._may_fail(route, self._general(route)) and self._may_fail(route, self.behaviour(route.kernel)))

    @cached_property
    def launches(self) -> list[Launch]:
        launches = [self._launch(route) for route in self._routes.follow(self._is_harmless)]
        for launch in launches:
            if launch.behaviour.is_guarded:
                tally = self._project.undecided if launch.is_undecided else self._project.decided
                tally[LAUNCHES].add(launch.route.event.span)
        return launches

    @cached_property
    def launches_from_the_top(self) -> list[Launch]:
        """As `launches`, but a harmless one is followed too, to learn of every GPU that is kept from it."""
        routes = self._routes.follow(lambda _: False)
        return [Launch(route, self.behaviour(route.kernel), loading_of(route.unit.build)) for route in routes]

    def launches_of(self, kernels: list[Definition]) -> list[Launch]:
        """As `launches_from_the_top`, for any kernels, guarded or not."""
        return [self._launch(route) for route in Routes(self._project, kernels).follow(lambda _: False)]


def survey_of(project: Project) -> Survey:
    return project.shared(Survey)
