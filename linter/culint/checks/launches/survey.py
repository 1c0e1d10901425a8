"""Every launch of a guarded kernel, with the GPUs that reach it and what the kernel does on them."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import NamedTuple

from culint.checks.launches.routes import MAX_CALLER_DEPTH, Route, follow_launches, host_callers
from culint.checks.launches.tracing import kernel_families
from culint.checks.scope import launched_from_checked
from culint.cuda.configs import DEVICE, EVERY_GPU, FUTURE, Configs, of_targets, targets_in, union, varies_by_target
from culint.cuda.toolkits import FUTURE_GPU, GPUS
from culint.cuda.truth import freely, possibly
from culint.interpret.device.behaviour import Behaviour, behaviour_of
from culint.interpret.device.guarded import GuardedCode
from culint.interpret.flow.branching import Decision
from culint.interpret.flow.things import FunctionRef, is_code
from culint.interpret.flow.world import World
from culint.interpret.host.readers import readers_of
from culint.interpret.kernels import Kernel
from culint.preprocess.loading import Loading, loading_of
from culint.preprocess.project import Project
from culint.source.unknowns import GUARDED_KERNELS, Unknown
from culint.symbols.definition import Definition
from culint.symbols.functions import functions_of
from culint.symbols.mentions import mentions_of

_SPECIALISED = Unknown("it is a member of a class template's specialisation, and what selects that is not followed")
_BODY_IN_DOUBT = Unknown(
    "what it does on some GPUs depends on a macro, template argument or call that is not known",
    "state the macro with `defines` or `undefines`",
)
_LAUNCH_NOT_FOUND = Unknown("it is used, but no launch of it could be followed")
# With no targets known there is a finding only where a check contradicts the guard, and such a check is close by.
_DEPTH_WITHOUT_TARGETS = 5
_DEPTH_OF_LAUNCHER = 2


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
        event = self.route.event
        if varies_by_target(self.admitted, EVERY_GPU):
            return True
        if varies_by_target(freely(event.reach), EVERY_GPU) and self._is_tested_nearby:
            return True
        tests = (each for each in event.decisions if event.by_configuration and each.arm is None)
        is_overridden = any(varies_by_target(each.false, EVERY_GPU) for each in tests)  # as in `sm >= 90 || forced`
        return is_overridden or any(map(self._is_fallback, event.decisions))

    @property
    def _is_tested_nearby(self) -> bool:
        """A test in another file that refuses a GPU for some data may belong to work that a caller does first."""
        event = self.route.event
        tests = (each for each in event.decisions if each.span.path == event.span.path)
        return any(varies_by_target(each.true, each.true | each.false) for each in tests)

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

    @property
    def obstacle(self) -> Unknown:
        if self.loading.on_gpus(self.behaviour.unknown) & self.admitted:
            return _BODY_IN_DOUBT
        return Unknown(
            "a test or call on the way to this launch is not understood, and may keep out the GPUs on which it fails",
            "name the test's helper in `capability-helpers`, or its macro in `check-macros`",
            self.route.event.span,
        )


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


def may_be_checked(kernel: Definition) -> bool:
    """Whether any host function that leads to a kernel may test the GPU."""
    project = kernel.unit.project
    callers, _ = host_callers(project, [kernel])
    return any(readers_of(project).may_read(each) or each.unit.mentions("assume") for each in callers[1:])


class Survey:
    def __init__(self, project: Project) -> None:
        self._project = project
        guarded = GuardedCode(project, launched_from_checked(project))
        self._world = World(project, guarded.names)
        self._hollow, self._own_guards = guarded.hollow, guarded.seeds
        for each in guarded.specialised:
            project.leave_undecided(GUARDED_KERNELS, each.span, _SPECIALISED)
        self._behaviours: dict[Kernel, Behaviour] = {}
        self.kernels = [
            each for each in guarded.entries if any(self.behaviour(k).is_guarded for k in self.families_of(each))
        ]

    def families_of(self, definition: Definition) -> list[Kernel]:
        if len(definition.unit.outline.by_name.get(definition.name, ())) == 1 or definition.class_name:
            return kernel_families([definition])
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

    def _launch(self, route: Route) -> Launch:
        """An instantiation is looked into only if the kernel in general may fail on a GPU that gets to it."""
        loading, general = loading_of(route.unit.build), self._general(route)
        is_clear = not self._may_fail(route, general)
        return Launch(route, general if is_clear else self.behaviour(route.kernel), loading)

    def _general(self, route: Route) -> Behaviour:
        kernel = route.kernel
        given = (*(key for argument in kernel.function.arguments for key, _ in argument), *kernel.argument_types)
        if kernel.function.owner or any(map(is_code, given)):
            return self.behaviour(kernel)
        return self.behaviour(Kernel(FunctionRef(kernel.function.overloads)))

    def _may_fail(self, route: Route, behaviour: Behaviour) -> bool:
        loadings = map(loading_of, self._project.targets.of(route.unit))
        return any(possibly(route.event.reach) & each.on_gpus(behaviour.fails | behaviour.unknown) for each in loadings)

    def _is_settled(self, route: Route) -> bool:
        """Whether no caller could make it fail, or tell more about a kernel that is not understood."""
        if not self._may_fail(route, self._general(route)):
            return True
        behaviour, outermost = self.behaviour(route.kernel), route.outermost
        if not self._may_fail(route, behaviour):
            return True
        return (
            not outermost.function.is_template
            and route.kernel.is_bound
            and not self._may_fail(route, behaviour._replace(unknown=0))
        )

    def _on_built_gpus(self, definition: Definition, part: Callable[[Behaviour], Configs]) -> bool:
        passes = union(part(self.behaviour(kernel)) for kernel in self.families_of(definition))
        return any(loading_of(build).on_gpus(passes) for build in self._project.targets.of(definition.unit))

    def _needs_tracing(self, kernel: Definition) -> bool:
        """With no test of the GPU among its callers, a default rule can only find the kernel empty."""
        is_known = kernel.unit.build.images is not None
        if is_known and kernel in self._hollow and self._on_built_gpus(kernel, lambda each: each.empty | each.unknown):
            return True
        if not is_known and not self._on_built_gpus(kernel, lambda each: each.fails) and kernel not in self._own_guards:
            return False
        return may_be_checked(kernel)

    @cached_property
    def _at_risk(self) -> list[Definition]:
        return [each for each in self.kernels if self._on_built_gpus(each, lambda found: found.fails | found.unknown)]

    def _traced(self, kernels: list[Definition]) -> list[Launch]:
        by_depth: dict[int, list[Definition]] = {}
        for kernel in kernels:
            by_depth.setdefault(self._depth_for(kernel), []).append(kernel)
        return [
            self._launch(route)
            for depth, group in by_depth.items()
            for route in follow_launches(self._project, group, self._is_settled, depth=depth, kind=self._kind)
        ]

    def _depth_for(self, kernel: Definition) -> int:
        if kernel.unit.build.images is not None:
            return MAX_CALLER_DEPTH
        return _DEPTH_WITHOUT_TARGETS if self._on_built_gpus(kernel, lambda each: each.fails) else _DEPTH_OF_LAUNCHER

    def _kind(self, route: Route) -> Hashable:
        return self.behaviour(route.kernel)[:4] if route.kernel.is_bound else route.kernel

    @cached_property
    def launches(self) -> list[Launch]:
        """The launches that a host check admits wrongly or that do nothing are among these."""
        traced = list(filter(self._needs_tracing, self._at_risk))
        launches = self._traced(traced)
        self._count(set(traced), launches)
        return launches

    def _count(self, traced: set[Definition], launches: list[Launch]) -> None:
        """A kernel is decided if it has a finding, or if nothing about its launches is in doubt."""
        of_kernel: dict[Definition, list[Launch]] = defaultdict(list)
        for launch in launches:
            for each in launch.route.kernel.function.overloads:
                of_kernel[each].append(launch)
        for kernel in self.kernels:
            if own := of_kernel[kernel]:
                has_finding = any(each.reaching(each.behaviour.fails) for each in own)
                unknowns = [] if has_finding else [each.obstacle for each in own if each.is_undecided]
            elif kernel in traced:
                unknowns = [_LAUNCH_NOT_FOUND] if mentions_of(self._project).users(kernel) else []
            else:
                unknowns = [_BODY_IN_DOUBT] if self._on_built_gpus(kernel, lambda each: each.unknown) else []
            self._project.decide(GUARDED_KERNELS, kernel.span)
            for unknown in unknowns:
                self._project.leave_undecided(GUARDED_KERNELS, kernel.span, unknown)

    @cached_property
    def launches_that_may_fail(self) -> list[Launch]:
        """As `launches`, with those that trap and that no caller checks."""
        return self._traced(self._at_risk)

    @cached_property
    def launches_from_the_top(self) -> list[Launch]:
        """Every launch of a guarded kernel, harmless or not, to learn of every GPU that is kept from it."""
        return self.launches_of(self.kernels)

    def launches_of(self, kernels: list[Definition]) -> list[Launch]:
        """As `launches_from_the_top`, for any kernels, guarded or not."""
        routes = follow_launches(self._project, kernels, kind=self._kind)
        return [Launch(route, self.behaviour(route.kernel), loading_of(route.unit.build)) for route in routes]


def survey_of(project: Project) -> Survey:
    return project.shared(Survey)
