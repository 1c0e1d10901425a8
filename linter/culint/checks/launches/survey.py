"""Every launch of a guarded kernel, with the GPUs that reach it and what the kernel does on them."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from culint.checks.launches import cutlass_kernels
from culint.checks.launches.behaviour import Behaviour
from culint.checks.launches.confinement import confined
from culint.checks.launches.guarded import GuardedCode
from culint.checks.launches.judging import BehaviourTracer
from culint.checks.launches.lacking import ever_lacking
from culint.checks.launches.tracing import Route
from culint.checks.scope import launched_from_checked
from culint.cuda import idioms
from culint.cuda.configs import EVERY_GPU, FUTURE, Configs, of_targets, targets_in, varies_by_target, whole_columns
from culint.cuda.toolkits import FUTURE_GPU, GPUS
from culint.cuda.truth import by_default, freely, possibly
from culint.interpret.events import Decision
from culint.preprocess.loading import Loading, loading_of
from culint.preprocess.project import Project
from culint.source.spans import Span
from culint.source.unknowns import GUARDED_KERNELS, Unknown
from culint.symbols.code import codes_of
from culint.symbols.device_code import may_be_called_generically
from culint.symbols.function import Function

# So many are generated, and handed to one launcher. Running that for each would use up every budget.
_MANY_KERNELS = 16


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
        tests = (each for each in event.decisions if each.span.path == event.span.path or self.route.python)
        return any(varies_by_target(each.true, each.true | each.false) for each in tests)

    def _is_fallback(self, decision: Decision) -> bool:
        failing = self.loading.on_gpus(self.behaviour.fails)
        return decision.launches and bool(failing) and not failing & ~decision.true

    @property
    def _sure(self) -> Configs:
        """Code behind a build switch may be left out for just the toolkits with which it fails."""
        reach, loading = self.route.event.reach, self.loading
        with_some_toolkit = whole_columns(loading.gpus & ~loading.on_gpus(self.behaviour.fails))
        return freely(reach) & (by_default(reach) | ~with_some_toolkit)

    def reaching(self, passes: Configs) -> Configs:
        """The pairs that surely get to the launch and run code from these passes."""
        failing = self._sure & self.loading.on_gpus(passes)
        return failing if self.loading.is_known else failing & _named_by_check(self.admitted, failing)

    @property
    def _doubtful(self) -> Configs:
        behaviour = self.behaviour
        doubtful = self.loading.on_gpus(behaviour.fails) & ~self._sure | self.loading.on_gpus(behaviour.unknown)
        return doubtful & self.admitted

    @property
    def is_undecided(self) -> bool:
        return bool(self._doubtful)

    @property
    def obstacle(self) -> Unknown:
        """If only old GPUs are in doubt, a statement that they never get here would settle it."""
        found, doubtful = self._obstacle, list(targets_in(self._doubtful))
        arriving = list(targets_in(self.admitted & self.loading.gpus & ~FUTURE))
        later = arriving[len(doubtful) :]
        if found.help or not doubtful or not later or arriving[: len(doubtful)] != doubtful:
            return found
        comment = f"`// culint: assume[sm >= {later[0].number}]` above its launcher"
        return Unknown(
            found.reason, f"if GPUs before {later[0].capability} never get there, write {comment}", found.span
        )

    @property
    def _obstacle(self) -> Unknown:
        event = self.route.event
        if self.behaviour.obstacle and self.loading.on_gpus(self.behaviour.unknown) & self.admitted:
            found = self.behaviour.obstacle
            is_placed = found.span and found.span.path in self.route.outermost.unit.project.by_path
            return found if is_placed else Unknown(found.reason, found.help, event.span)
        if self.loading.on_gpus(self.behaviour.fails) & freely(event.reach) & ~self._sure:
            reason = "it fails with some toolkits only, and a build switch may leave it out for those"
            return Unknown(reason, "state the switch with `defines` or `undefines`", event.span)
        if self.route.unknown or event.obstacle is None:
            return self.route.unknown or Unknown("a test on the way to this launch is not understood", span=event.span)
        span = codes_of(self.route.outermost.unit.project).span(event.obstacle.node)
        return Unknown(
            event.obstacle.reason,
            event.obstacle.help,
            span if span.path in self.route.outermost.unit.project.by_path else event.span,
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


class Survey:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._builders = cutlass_kernels.builders_in(project, launched_from_checked(project))
        self.guarded = GuardedCode(project, launched_from_checked(project), bool(self._builders))
        self.kernels = self.guarded.kernels

    def general(self, kernel: Function) -> Behaviour:
        return self.guarded.general(self.guarded.family_of(kernel))

    def _on_built_gpus(self, kernel: Function, part: Callable[[Behaviour], Configs]) -> bool:
        passes = part(self.general(kernel))
        return any(loading_of(build).on_gpus(passes) for build in self._project.targets.of(kernel.unit))

    def _needs_tracing(self, kernel: Function) -> bool:
        """With no targets known, only a guard that surely fails, or the kernel's own, can contradict a check."""
        if kernel.unit.build.images is None and kernel not in self.guarded.with_own_guard:
            return self._on_built_gpus(kernel, lambda each: each.fails)
        return self._on_built_gpus(kernel, lambda each: each.fails | each.unknown)

    @cached_property
    def _functors(self) -> list[Function]:
        """The guarded methods that no device code was seen to call, so that a generic kernel may."""
        methods = (each for methods in self.guarded.functors.values() for each in methods)
        return [
            each
            for each in methods
            if each not in self.guarded.used
            and (self._on_built_gpus(each, partial(_failing_as_functor, each)) or ever_lacking(each.unit))
            and may_be_called_generically(each)
        ]

    def _traced(
        self, kernels: Iterable[Function], callers: int = 0, with_unnamed: bool = False
    ) -> tuple[list[Launch], BehaviourTracer | None]:
        """`with_unnamed` adds the kernels that no function of the project stands for: CUTLASS's, and lambdas."""
        project, lambdas = self._project, [*filter(None, self.guarded.lambdas)] if with_unnamed else []
        builders = self._builders if with_unnamed else []
        classes = (self.guarded.analysis.semantics.lookup.class_of(each) for each in self._functors)
        starts = [*kernels, *filter(None, classes)]
        if not (starts or builders or lambdas):
            return [], None
        tracer = BehaviourTracer(project, self.guarded, callers)
        starts += tracer.follow_cutlass(builders) if builders else ()
        tracer.run_first(lambdas)
        routes = tracer.routes(starts)
        return [Launch(each, tracer.behaviours[each.kernel], loading_of(each.unit.build)) for each in routes], tracer

    @cached_property
    def launches(self) -> list[Launch]:
        """Every launch that may fail on a GPU that is built for."""
        at_risk = list(filter(self._needs_tracing, self.kernels))
        safe = self._confined(at_risk) if len(at_risk) >= _MANY_KERNELS else set()
        traced = [each for each in at_risk if each not in safe]
        launches, tracer = self._traced(traced, with_unnamed=True)
        unknowns = dict(self._unknowns(set(traced), launches, tracer))
        if len(at_risk) < _MANY_KERNELS:
            exposed = {each.route.kernel.definition for each in launches if self._is_exposed(each)}
            safe = self._confined([each for each in traced if unknowns.get(each) and each not in exposed])
        for kernel, found in unknowns.items():
            self._project.decide(GUARDED_KERNELS, kernel.span)
            for unknown in () if kernel in safe else found:
                self._project.leave_undecided(GUARDED_KERNELS, kernel.span, unknown)
        return launches

    def _is_exposed(self, launch: Launch) -> bool:
        """Whether a GPU on which some instance may fail gets to it, and so to where the kernel is named."""
        kernel = launch.route.kernel.definition
        if kernel not in self.kernels:
            return False
        general = self.general(kernel)
        return bool(launch.admitted & launch.loading.on_gpus(general.fails | general.unknown))

    def _confined(self, kernels: list[Function]) -> set[Function]:
        failing = {each: self.general(each).fails | self.general(each).unknown for each in kernels}
        return confined(self._project, failing) if kernels else set()

    def _unknowns(
        self, traced: set[Function], launches: list[Launch], tracer: BehaviourTracer | None
    ) -> Iterator[tuple[Function, list[Unknown]]]:
        """A kernel is decided if it has a finding, or if nothing about its launches is in doubt."""
        of_kernel: dict[Function, list[Launch]] = defaultdict(list)
        in_library: dict[Span, list[Launch]] = defaultdict(list)  # its kernels count once for each place of a start
        for launch in launches:
            for each in self.guarded.family_of(launch.route.kernel.definition):
                of_kernel[each].append(launch)
            if launch.route.kernel.definition.is_model and not launch.route.outermost.is_in_template_library:
                in_library[launch.route.event.span].append(launch)
        for span, own in in_library.items():
            self._project.decide(GUARDED_KERNELS, span)
            for unknown in _obstacles(own):
                self._project.leave_undecided(GUARDED_KERNELS, span, unknown)
        lookup = self.guarded.analysis.semantics.lookup
        for kernel in dict.fromkeys((*self.kernels, *self._functors, *of_kernel)):
            own, record = of_kernel[kernel], None if kernel.is_kernel else lookup.class_of(kernel)
            if kernel.is_model or self.guarded.family_of(kernel)[0] is not kernel:
                continue
            if own and tracer:
                unknowns = _obstacles(own, tracer.with_instances_left_out.get(kernel))
            elif tracer and (kernel in traced or record):
                unknowns = [*filter(None, [tracer.obstacle(record or kernel)])]
            else:
                general = self.general(kernel)
                is_open = general.obstacle and self._on_built_gpus(kernel, lambda each: each.unknown)
                unknowns = [general.obstacle] if general.obstacle and is_open else []
            if kernel.is_kernel or own or unknowns:
                yield kernel, unknowns

    @cached_property
    def launches_from_the_top(self) -> list[Launch]:
        """Every launch of a guarded kernel, harmless or not, to learn of every GPU that is kept from it."""
        return self.launches_of(self.kernels)

    def launches_of(self, kernels: Iterable[Function], callers: int = sys.maxsize) -> list[Launch]:
        """As `launches_from_the_top`, for any kernels. One that cannot fail is followed through so many `callers`."""
        return self._traced(kernels, callers)[0]


def _failing_as_functor(method: Function, behaviour: Behaviour) -> Configs:
    """One that gives a result is not there to store anything."""
    is_for_its_result = not method.returns_nothing and method.name not in idioms.RUN_BY_CUTLASS
    return (behaviour.fails & ~behaviour.empty if is_for_its_result else behaviour.fails) | behaviour.unknown


def _obstacles(launches: list[Launch], other: Unknown | None = None) -> list[Unknown]:
    """None if one of a kernel's launches surely fails."""
    if any(each.reaching(each.behaviour.fails) for each in launches):
        return []
    return [*(each.obstacle for each in launches if each.is_undecided), *filter(None, [other])]


def survey_of(project: Project) -> Survey:
    return project.shared(Survey)
