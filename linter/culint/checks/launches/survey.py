"""Every launch of a guarded kernel, with the GPUs that reach it and what the kernel does on them."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import NamedTuple

from culint.checks.launches import cutlass_kernels
from culint.checks.launches.behaviour import Behaviour
from culint.checks.launches.cutlass_types import OPERATOR_CLASSES, parts, requirement_of
from culint.checks.launches.guarded import GuardedCode
from culint.checks.launches.kernels import Launched
from culint.checks.launches.tracing import Kernel, LaunchTracer, Route
from culint.checks.scope import launched_from_checked
from culint.cuda import idioms
from culint.cuda.configs import DEVICE, EVERY_GPU, FUTURE, Configs, of_targets, targets_in, varies_by_target
from culint.cuda.toolkits import FUTURE_GPU, GPUS
from culint.cuda.truth import ALWAYS, Layered, freely, possibly
from culint.interpret.call import Call
from culint.interpret.events import Decision
from culint.interpret.frame import Frame
from culint.interpret.request import Request
from culint.preprocess.loading import Loading, loading_of
from culint.preprocess.project import Project
from culint.preprocess.values import Value, constant
from culint.source.unknowns import GUARDED_KERNELS, Unknown
from culint.symbols import types as t
from culint.symbols.code import codes_of
from culint.symbols.environment import forced
from culint.symbols.function import Function
from culint.symbols.symbol import Symbol

# Statements that are run for all the instances of one kernel. Further instances are unknown.
MAX_STEPS_IN_INSTANCES = 3000

_MOST_MODES = 4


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
        event = self.route.event
        if self.behaviour.obstacle and self.loading.on_gpus(self.behaviour.unknown) & self.admitted:
            found = self.behaviour.obstacle
            is_placed = found.span and found.span.path in self.route.outermost.unit.project.by_path
            return found if is_placed else Unknown(found.reason, found.help, event.span)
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


class _Tracer(LaunchTracer):
    """The facts of its kernels are the sets of a `Behaviour`."""

    def __init__(self, project: Project, guarded: GuardedCode, callers: int) -> None:
        super().__init__(project)
        self._guarded = guarded
        self._callers = callers
        self._behaviours: dict[Kernel, Behaviour] = {}
        self._steps: Counter[Hashable] = Counter()
        self._follows_cutlass = False

    def follow_cutlass(self, builders: list[Symbol]) -> list[Symbol]:
        """Follow whatever is built from an operator class. Gives the types from which to climb."""
        self._follows_cutlass = True
        self.analysis.follow(cutlass_kernels.modelled(self.project, OPERATOR_CLASSES))
        self.run_first(each for each in builders if isinstance(each, Function) and each.has_body)
        return [each for each in builders if not isinstance(each, Function)]

    def call(self, frame: Frame, call: Call) -> Value | None:
        if self._follows_cutlass and frame.leads(call.callee):
            adapter = cutlass_kernels.started_object(frame, call, idioms.LAUNCHING_METHODS)
            is_adapter = cutlass_kernels.is_plain_adapter(adapter)
            if is_adapter and (requirement := requirement_of(frame.semantics.classes, adapter)):
                (shell,) = cutlass_kernels.modelled(self.project, ["Kernel"])
                assert isinstance(shell, Function)
                behaviour = cutlass_kernels.limited(Behaviour(), requirement, frame.span(call.callee))
                self._note(frame, call, Kernel(shell, parts(adapter)[0]), behaviour)
        return super().call(frame, call)

    def _note(self, frame: Frame, call: Call, kernel: Kernel, behaviour: Behaviour) -> None:
        kernel = Kernel(kernel.definition, kernel.name, (*behaviour[:4], behaviour.tag), kernel.home)
        self._behaviours.setdefault(kernel, behaviour)
        self.note_launch(frame, call, kernel)

    def launches(self, symbols: Iterable[Symbol]) -> list[Launch]:
        return [
            Launch(each, self._behaviours[each.kernel], loading_of(each.unit.build)) for each in self.routes(symbols)
        ]

    def describe(self, frame: Frame, call: Call, launched: Launched, configuration: Call | None) -> None:
        guarded, entry = self._guarded, frame.state
        general = guarded.general(tuple(each.function for each in launched.instances))
        for flag, where in _modes(frame, call):
            behaviour, read = general, set[object]()
            if launched.leading or general.unknown or flag:
                behaviour, read = self._of_instance(launched, flag, general)
            definition = self._functor(launched) or launched.definition
            home = None if launched.definition.is_model else launched.definition.unit
            operator = forced(launched.instances[0].bound.get("Operator")) if home is None else None
            if requirement := requirement_of(frame.semantics.classes, operator):
                behaviour = cutlass_kernels.limited(behaviour, requirement, definition.span)
            if behaviour.is_guarded or definition is not launched.definition or definition in self.analysis.symbols:
                frame.state = entry.within(where)
                self._note(frame, call, Kernel(definition, launched.name(read), None, home), behaviour)
        frame.state = entry

    def _of_instance(
        self, launched: Launched, flag: dict[Hashable, Value], general: Behaviour
    ) -> tuple[Behaviour, set[object]]:
        analysis, key = self._guarded.analysis, (launched.definition, launched.leading and self._functor(launched))
        if self._steps[key] > MAX_STEPS_IN_INSTANCES:
            reason = f"its instances are past the limit of {MAX_STEPS_IN_INSTANCES:,} statements"
            unknown = general.unknown if general.unknown and not launched.leading else DEVICE & ~general.fails
            return general._replace(unknown=unknown, obstacle=Unknown(reason, span=launched.definition.span)), set()
        before = analysis.steps
        found = self._run_instance(launched, flag)
        self._steps[key] += analysis.steps - before
        return found

    def _run_instance(self, launched: Launched, flag: dict[Hashable, Value]) -> tuple[Behaviour, set[object]]:
        bound, leads = launched.instances[0].bound, self._guarded.analysis.leads
        given = {name: forced(bound[name]) for name in launched.leading if name in bound}
        if any(t.UNBOUND is each or t.UNKNOWN is each for each in given.values()):
            unknown = Unknown("the class that it runs could not be worked out")
            return Behaviour(unknown=DEVICE, obstacle=unknown), set()
        leading = frozenset(name for name, each in given.items() if leads(each))
        if launched.definition.is_model and not leading:
            return Behaviour(), set()
        return self._guarded.behaviour([Request(each, flag.get, leading) for each in launched.instances])

    def _functor(self, launched: Launched) -> Function | None:
        """The guarded method that stands for a generic kernel which is given its class."""
        if launched.definition in self._guarded.kernels:
            return None
        bound, classes = launched.instances[0].bound, self.analysis.semantics.classes
        given = (part for name in sorted(launched.leading) if name in bound for part in t.nested(forced(bound[name])))
        records = (each.record for part in given if type(part) is t.ClassType for each in classes.definitions(part))
        return next((method for record in records for method in self._guarded.functors.get(record, ())), None)

    def is_settled(self, route: Route, is_generic: bool) -> bool:
        """Whether no caller could make it fail, or tell more about a kernel that is not understood."""
        behaviour = self._behaviours[route.kernel]
        at_risk = behaviour.fails | (behaviour.unknown if is_generic else 0)
        loadings = map(loading_of, self.project.targets.of(route.unit))
        if len(route.event.calls) < self._callers or (self._callers and self._lacks_binary(route)):
            return False
        return not any(possibly(route.event.reach) & each.on_gpus(at_risk) for each in loadings)

    def _lacks_binary(self, route: Route) -> bool:
        own, whole = loading_of(route.unit.build), loading_of(self.project.targets.of_project(route.unit))
        return own.is_known and bool(route.event.reach & of_targets(whole.image_of.keys() - own.image_of.keys()))


def _modes(frame: Frame, call: Call) -> list[tuple[dict[Hashable, Value], Layered]]:
    """Each value of the first flag or mode that the host picks by the GPU, and where it does."""
    for index, node in enumerate(call.nodes):
        if frame.may_vary(node):
            value = call.value(index)
            if (
                len(value) <= _MOST_MODES
                and all(isinstance(key, int) for key in value)
                and frame.varies_by_target(value)
            ):
                return [({index: constant(key)}, where) for key, where in value.items()]
    return [({}, ALWAYS)]


class Survey:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.guarded = GuardedCode(project, launched_from_checked(project))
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
            if each not in self.guarded.used and self._on_built_gpus(each, lambda found: found.fails | found.unknown)
        ]

    def _traced(
        self, kernels: Iterable[Function], callers: int = 0, builders: list[Symbol] | None = None
    ) -> tuple[list[Launch], _Tracer | None]:
        classes = (self.guarded.analysis.semantics.lookup.class_of(each) for each in self._functors)
        starts = [*kernels, *filter(None, classes)]
        tracer = _Tracer(self._project, self.guarded, callers) if starts or builders else None
        starts += tracer.follow_cutlass(builders) if tracer and builders else ()
        return (tracer.launches(starts) if tracer else []), tracer

    @cached_property
    def launches(self) -> list[Launch]:
        """Every launch that may fail on a GPU that is built for."""
        traced = list(filter(self._needs_tracing, self.kernels))
        builders = cutlass_kernels.builders_in(self._project, launched_from_checked(self._project))
        launches, tracer = self._traced(traced, builders=builders)
        self._count(set(traced), launches, tracer)
        return launches

    def _count(self, traced: set[Function], launches: list[Launch], tracer: _Tracer | None) -> None:
        """A kernel is decided if it has a finding, or if nothing about its launches is in doubt."""
        of_kernel: dict[Function, list[Launch]] = defaultdict(list)
        for launch in launches:
            for each in self.guarded.family_of(launch.route.kernel.definition):
                of_kernel[each].append(launch)
            if launch.route.kernel.definition.is_model:
                self._count_in_library(launch)
        lookup = self.guarded.analysis.semantics.lookup
        for kernel in dict.fromkeys((*self.kernels, *self._functors, *of_kernel)):
            own, record = of_kernel[kernel], None if kernel.is_kernel else lookup.class_of(kernel)
            if kernel.is_model or self.guarded.family_of(kernel)[0] is not kernel:
                continue
            if own:
                has_finding = any(each.reaching(each.behaviour.fails) for each in own)
                unknowns = [] if has_finding else [each.obstacle for each in own if each.is_undecided]
            elif tracer and (kernel in traced or record):
                unknowns = [*filter(None, [tracer.obstacle(record or kernel)])]
            else:
                general = self.general(kernel)
                is_open = general.obstacle and self._on_built_gpus(kernel, lambda each: each.unknown)
                unknowns = [general.obstacle] if general.obstacle and is_open else []
            if kernel.is_kernel or own or unknowns:
                self._project.decide(GUARDED_KERNELS, kernel.span)
            for unknown in unknowns:
                self._project.leave_undecided(GUARDED_KERNELS, kernel.span, unknown)

    def _count_in_library(self, launch: Launch) -> None:
        """A library's kernel counts once for each place that starts it."""
        span = launch.route.event.span
        self._project.decide(GUARDED_KERNELS, span)
        if launch.is_undecided and not launch.reaching(launch.behaviour.fails):
            self._project.leave_undecided(GUARDED_KERNELS, span, launch.obstacle)

    @cached_property
    def launches_from_the_top(self) -> list[Launch]:
        """Every launch of a guarded kernel, harmless or not, to learn of every GPU that is kept from it."""
        return self.launches_of(self.kernels)

    def launches_of(self, kernels: Iterable[Function], callers: int = sys.maxsize) -> list[Launch]:
        """As `launches_from_the_top`, for any kernels. One that cannot fail is followed through so many `callers`."""
        return self._traced(kernels, callers)[0]


def survey_of(project: Project) -> Survey:
    return project.shared(Survey)
