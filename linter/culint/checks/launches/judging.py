"""Tracing launches, each with what its instance of the kernel does on every target."""

import sys
from collections.abc import Hashable, Iterable

from culint.checks.launches import cutlass_kernels
from culint.checks.launches.behaviour import Behaviour
from culint.checks.launches.cutlass_types import OPERATOR_CLASSES, requirement_of
from culint.checks.launches.device_lambdas import only_runs_it
from culint.checks.launches.guarded import GuardedCode
from culint.checks.launches.instances import Instances
from culint.checks.launches.kernels import Launched
from culint.checks.launches.lacking import ever_lacking
from culint.checks.launches.tracing import Kernel, LaunchTracer, Route
from culint.cuda import idioms
from culint.cuda.configs import EVERY_GPU, Configs, of_targets, varies_by_target
from culint.cuda.truth import ALWAYS, Layered, possibly
from culint.interpret.call import Call
from culint.interpret.events import Event
from culint.interpret.frame import Frame
from culint.preprocess.loading import loading_of
from culint.preprocess.project import Project
from culint.preprocess.values import Value, constant
from culint.source.unknowns import Unknown
from culint.symbols import types as t
from culint.symbols.cute_layouts import parts
from culint.symbols.environment import forced
from culint.symbols.function import Function
from culint.symbols.symbol import Symbol

_MOST_MODES = 4


class BehaviourTracer(LaunchTracer):
    """The facts of its kernels are the sets of a `Behaviour`."""

    tries_without_arguments = True

    def __init__(self, project: Project, guarded: GuardedCode, callers: int) -> None:
        super().__init__(project)
        self._guarded = guarded
        self._callers = callers
        self.behaviours: dict[Kernel, Behaviour] = {}
        self._instances = Instances(guarded)
        self._follows_cutlass = False
        self._hanging_on_several: set[Function] = set()  # the kernels whose guard reads several of their arguments
        self.with_instances_left_out: dict[Function, Unknown] = {}
        self.words = {each.receiver for lambdas in guarded.lambdas.values() for each in lambdas}

    def follow_cutlass(self, builders: list[Symbol]) -> list[Symbol]:
        """Follow whatever is built from an operator class. Gives the types from which to climb."""
        self._follows_cutlass = True
        self.analysis.follow(cutlass_kernels.modelled(self.project, OPERATOR_CLASSES))
        self.run_first(each for each in builders if isinstance(each, Function) and each.has_body)
        return [each for each in builders if not isinstance(each, Function)]

    def launch(self, frame: Frame, call: Call, kernel: Value, configuration: Call | None) -> None:
        self._note_lambda(frame, call)
        super().launch(frame, call, kernel, configuration)

    def _note_lambda(self, frame: Frame, call: Call) -> None:
        for each in self._guarded.lambdas.get(frame.symbol, ()):
            if each.statement is call.node and isinstance(frame.symbol, Function):
                behaviour = each.behaviour
                if not only_runs_it(frame, call):
                    reason = f"`{call.name}` may do more than run the lambda that it is given"
                    unknown = behaviour.fails | behaviour.unknown
                    behaviour = Behaviour(unknown=unknown, obstacle=Unknown(reason, span=frame.span(call.callee)))
                self._note(frame, call, Kernel(frame.symbol, f"{call.name}<lambda>"), behaviour)

    def call(self, frame: Frame, call: Call) -> Value | None:
        self._note_lambda(frame, call)
        if self._follows_cutlass and frame.leads(call.callee):
            adapter = cutlass_kernels.started_object(frame, call, idioms.LAUNCHING_METHODS)
            is_adapter = cutlass_kernels.is_plain_adapter(adapter)
            if is_adapter and (requirement := requirement_of(frame.semantics.classes, adapter)):
                (shell,) = cutlass_kernels.modelled(self.project, ["Kernel"])
                assert isinstance(shell, Function)
                behaviour = cutlass_kernels.limited(Behaviour(), requirement, frame.span(call.callee))
                frame.run.has_guessed |= requirement.support is None
                self._note(frame, call, Kernel(shell, parts(adapter)[0]), behaviour)
        return super().call(frame, call)

    def _note(self, frame: Frame, call: Call, kernel: Kernel, behaviour: Behaviour) -> None:
        kernel = Kernel(
            kernel.definition, kernel.name, (*behaviour[:4], behaviour.tag, behaviour.lacks_arguments), kernel.home
        )
        self.behaviours.setdefault(kernel, behaviour)
        self.note_launch(frame, call, kernel)

    def describe(self, frame: Frame, call: Call, launched: Launched, configuration: Call | None) -> None:
        guarded, entry = self._guarded, frame.state
        general = guarded.general(tuple(each.function for each in launched.instances))
        functor = self._functor(launched)
        for flag, where in _modes(frame, call):
            behaviour, read = general, set[object]()
            if launched.leading or flag or (self._may_get(frame, launched, general.unknown) and launched.has_arguments):
                behaviour, read = self._instances.judge(launched, flag, general, frame.span(call.callee), functor)
            is_open = bool(behaviour.unknown)
            if len(read) > 1 and general.unknown:
                self._hanging_on_several.add(functor or launched.definition)
            definition = functor or launched.definition
            home = None if launched.definition.is_model else launched.definition.unit
            operator = forced(launched.instances[0].bound.get("Operator")) if home is None else None
            if requirement := requirement_of(frame.semantics.classes, operator):
                behaviour = cutlass_kernels.limited(behaviour, requirement, definition.span)
                is_open |= requirement.support is None
            frame.run.has_guessed |= is_open or (bool(launched.leading) and not behaviour.is_guarded)
            if is_open and launched.lacks_arguments:
                behaviour = behaviour._replace(lacks_arguments=True)
            if behaviour.is_guarded or definition is not launched.definition or definition in self.analysis.symbols:
                frame.state = entry.within(where)
                self._note(frame, call, Kernel(definition, launched.name(read), None, home), behaviour)
        frame.state = entry

    def left_out(self, frame: Frame, like: Iterable[Event], reason: str) -> None:
        for event in like:
            kernel = event.what.definition if isinstance(event.what, Kernel) else None
            general = (
                self._guarded.general(self._guarded.family_of(kernel)) if kernel in self._hanging_on_several else None
            )
            if kernel and general and frame.state.path & loading_of(kernel.unit.build).on_gpus(general.unknown):
                self.with_instances_left_out.setdefault(kernel, Unknown(reason, span=event.span))

    def _may_get(self, frame: Frame, launched: Launched, passes: Configs) -> bool:
        """Whether a GPU that gets here may load code from these passes."""
        units = (each for each in (launched.definition.unit, frame.code.unit) if each.path in self.project.by_path)
        builds = (build for unit in units for build in self.project.targets.of(unit))
        is_from_the_top = self._callers == sys.maxsize  # then the GPUs that are kept away matter too
        return bool(passes) and (
            is_from_the_top or any(frame.state.path & loading_of(each).on_gpus(passes) for each in builds)
        )

    def _functor(self, launched: Launched) -> Function | None:
        """The guarded method that stands for a generic kernel which is given its class."""
        if launched.definition in self._guarded.kernels:
            return None
        bound, classes = launched.instances[0].bound, self.analysis.semantics.classes
        given = (part for name in sorted(launched.leading) if name in bound for part in t.nested(forced(bound[name])))
        derived = (each for part in given if type(part) is t.ClassType for each in classes.with_bases(part))
        records = (each.record for part in derived if type(part) is t.ClassType for each in classes.definitions(part))
        return next((method for record in records for method in self._guarded.functors.get(record, ())), None)

    def is_settled(self, route: Route, is_generic: bool) -> bool:
        """Whether no caller could make it fail, tell more about its kernel, or keep it from where that is unknown."""
        behaviour = self.behaviours[route.kernel]
        loadings = [*map(loading_of, self.project.targets.of(route.unit))]
        is_unchecked = not varies_by_target(possibly(route.event.reach), EVERY_GPU)
        may_be_kept_out = is_unchecked and any(each.on_gpus(behaviour.unknown) != each.gpus for each in loadings)
        is_open = is_generic or behaviour.lacks_arguments or may_be_kept_out
        at_risk = behaviour.fails | (behaviour.unknown if is_open else 0)
        if len(route.event.calls) < self._callers or (self._callers and self._lacks_binary(route)):
            return False
        if route.kernel.home is None and possibly(route.event.reach) & ever_lacking(route.unit):
            return False  # CUTLASS's kernels are traced here for no-kernel-image too
        return not any(possibly(route.event.reach) & each.on_gpus(at_risk) for each in loadings)

    def at_risk(self, route: Route) -> Configs:
        return loading_of(route.unit.build).on_gpus(self.behaviours[route.kernel].fails)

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
