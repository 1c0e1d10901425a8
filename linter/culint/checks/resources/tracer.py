"""Following launches and opt-ins up to the outermost callers, as long as a caller could change their verdict."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from msgspec import Struct

from culint.checks.launches.kernels import Launched, each_launched
from culint.checks.launches.tracing import Kernel, Route
from culint.checks.resources import fallbacks
from culint.checks.resources.open_sizes import MAX_TEMPLATES_ASKED, Open, is_run_time_data, open_size, read_launch
from culint.checks.resources.policy import SizesPolicy
from culint.checks.resources.refusals import LAUNCHES, Fault, Limits, Refusal, Refused
from culint.checks.resources.screening.sites import (
    CONFIGURED_LAUNCHERS,
    PLAIN_LAUNCHERS,
    SET_ATTRIBUTE,
    SHARED_ATTRIBUTE,
)
from culint.checks.resources.settling import is_refusal_settled
from culint.checks.resources.usage import Usage, usages_of
from culint.cuda.configs import Configs, union
from culint.cuda.truth import freely, surely
from culint.interpret.assigning import store
from culint.interpret.call import Call
from culint.interpret.events import Summary
from culint.interpret.frame import Frame
from culint.interpret.objects import only_key, resolved
from culint.interpret.policies.host import HostPolicy
from culint.preprocess.loading import Loading, loading_of
from culint.preprocess.project import Project
from culint.preprocess.values import ANY_VALUE, OPAQUE_VALUE, NonNull, Value, constant
from culint.source.spans import Span
from culint.source.unknowns import Unknown
from culint.symbols import types as t
from culint.symbols.environment import Instance, forced
from culint.symbols.function import Function

CLUSTER_ATTRIBUTE = "cudaFuncAttributeNonPortableClusterSizeAllowed"
_LAST_ERROR = ("cudaGetLastError", "cudaPeekAtLastError")
_OCCUPANCY = ("cudaOccupancyMaxActiveBlocksPerMultiprocessor", "cudaOccupancyMaxActiveClusters")
_GIVING_A_HANDLE = ("cudaGetKernel", "cudaGetFuncBySymbol")
_TENTATIVE = {Fault.SHARED_WITHOUT_OPT_IN: SHARED_ATTRIBUTE, Fault.CLUSTER_NOT_PORTABLE: CLUSTER_ATTRIBUTE}
_TOO_MANY_TEMPLATES = Unknown(f"its size comes through more templates than the limit of {MAX_TEMPLATES_ASKED}")


class _OptIn(NonNull):
    def __init__(self, instance: Instance, size: Value, span: Span, refusing: Configs) -> None:
        self.instance, self.size, self.span, self.refusing = instance, size, span, refusing


class _Sized(Struct, eq=False):
    """Among a summary's marks: a launch of a known size, which a caller may have opted in for."""

    launched: Launched
    size: Value


class _Allowed(NamedTuple):
    """An attribute that is set somewhere. None stands for any attribute, or any instance."""

    attribute: Hashable | None
    arguments: tuple[t.Argument, ...] | None


class ResourceTracer(fallbacks.RefusalTracer):
    words = frozenset((SET_ATTRIBUTE, *_GIVING_A_HANDLE, *_LAST_ERROR, *_OCCUPANCY))
    follows_python = False

    def __init__(self, project: Project, policy: HostPolicy) -> None:
        super().__init__(project, SizesPolicy(policy.readers))
        self._usages = usages_of(project)
        self._allowed: dict[Function, set[_Allowed]] = defaultdict(set)
        self._arguments: dict[Kernel, set[tuple[t.Argument, ...] | None]] = defaultdict(set)
        # The launch that each opt-in is for.
        self.launch_after: dict[Span, Span] = {}

    def refusals(self, kernels: Iterable[Function]) -> list[Route]:
        return [
            each for each in self.routes(kernels) if type(each.kernel.facts) is Refusal and self._stands(each.kernel)
        ]

    def _stands(self, kernel: Kernel) -> bool:
        """A kernel is known to lack an attribute only if every use of it has been followed."""
        assert isinstance(kernel.facts, Refusal)
        if (attribute := _TENTATIVE.get(kernel.facts.fault)) is None:
            return True
        allowed = {each.arguments for each in self._allowed[kernel.definition] if each.attribute in (attribute, None)}
        launched = self._arguments[kernel]
        is_covered = None in allowed or (allowed and None in launched) or launched <= allowed
        return not is_covered and self.obstacle(kernel.definition) is None

    def is_settled(self, route: Route, is_generic: bool) -> bool:
        facts = route.kernel.facts
        if isinstance(facts, Open):
            is_given_up = facts.is_given_up(len(route.event.calls), is_generic)
            if is_given_up and is_generic and facts is Open.FAR_TEMPLATES:
                self.project.leave_undecided(LAUNCHES, route.event.span, _TOO_MANY_TEMPLATES)
            return is_given_up
        return is_refusal_settled(route, is_generic)

    def call(self, frame: Frame, call: Call) -> Value | None:
        if call.name == SET_ATTRIBUTE and len(call) == 3:
            return self._set_attribute(frame, call)
        if call.name in _GIVING_A_HANDLE and len(call) == 2:
            for launched in each_launched(frame, Call(frame, call.node, None, call.name), call.value(1)):
                self._allow(launched, None, None)  # Any attribute may be set through the handle.
            return ANY_VALUE
        if call.name in PLAIN_LAUNCHERS and len(call) >= 4:
            given = [call.nodes[1], call.nodes[2], *call.nodes[4:5]]
            return self._launch_by_call(frame, call, 0, Call(frame, call.node, None), Call(frame, call.node, given))
        if call.name in CONFIGURED_LAUNCHERS and len(call) >= 2:
            arguments = Call(frame, call.node, None) if call.name.endswith("C") else call.without(2)
            return self._launch_by_call(frame, call, 1, arguments, Call(frame, call.node, call.nodes[:1], call.name))
        if call.name in _LAST_ERROR and (refusing := fallbacks.refusing_so_far(frame)):
            return fallbacks.status_after(frame, refusing, is_read=not call.is_statement)
        if call.name in _OCCUPANCY and len(call):
            fallbacks.note_handled(frame)
            store(frame, call.nodes[0], OPAQUE_VALUE)
            return ANY_VALUE
        return super().call(frame, call)

    def _launch_by_call(self, frame: Frame, call: Call, position: int, arguments: Call, configuration: Call) -> Value:
        before = fallbacks.refusing_so_far(frame)
        self.launch(frame, arguments, call.value(position), configuration)
        return _status(frame, call, fallbacks.refusing_so_far(frame) & ~before)

    def _set_attribute(self, frame: Frame, call: Call) -> Value:
        named, refusing, opt_ins = only_key(call.value(1)), 0, []
        attribute = named if isinstance(named, str) else None
        blind = Call(frame, call.node, None, call.name)
        for launched in each_launched(frame, blind, call.value(0)):
            is_fixed = frame.symbol is not None and not frame.symbol.is_template
            self._allow(launched, attribute, _arguments_of(launched.instances[0]) if is_fixed else None)
            if attribute == SHARED_ATTRIBUTE:
                size = frame.here(call.value(2))
                limits, usage = self._limits(frame, launched)
                refused = self._note_all(frame, blind, launched, usage, limits.of_opt_in(size))
                if not is_run_time_data(call.nodes[2:]):
                    self._ask_callers(frame, blind, launched, usage, open_size(frame, size))
                opt_ins.append(_OptIn(launched.instances[0], size, frame.span(call.callee), refused))
                refusing |= refused
        for each in opt_ins:
            frame.state.variables[_OptIn, each.instance.function] = constant(each)
        frame.mark(_OptIn)
        return _status(frame, call, refusing)

    def _allow(self, launched: Launched, attribute: Hashable | None, arguments: tuple[t.Argument, ...] | None) -> None:
        self._allowed[launched.definition].add(_Allowed(attribute, arguments))

    def describe(self, frame: Frame, call: Call, launched: Launched, configuration: Call | None) -> None:
        if configuration is None or not len(configuration):
            self._allow(launched, None, None)  # Code that is not in sight has been given the kernel.
            return
        launch, still_open = read_launch(frame, configuration)
        limits, usage = self._limits(frame, launched)
        found = chain(
            self._of_shared(frame, call, launched, limits, launch.shared),
            limits.of_shape(launch),
            limits.of_clusters(launch),
            limits.of_dependent_launch(launch),
        )
        if refusing := self._note_all(frame, call, launched, usage, found):
            fallbacks.status_after(frame, refusing, is_read=False)
        if not (still_open and is_run_time_data(configuration.nodes[1:3])):
            self._ask_callers(frame, call, launched, usage, still_open)

    def _of_shared(
        self, frame: Frame, call: Call, launched: Launched, limits: Limits, size: Value
    ) -> Iterator[Refused]:
        if not any(isinstance(key, int) and key for key in size):
            return
        reported = 0
        if opt_in := self._opt_in_before(frame, call, launched):
            refused = list(_over_opt_in(limits, size, opt_in))
            reported = opt_in.refusing | union(each.gpus for each in refused)
            yield from refused
        else:
            frame.mark(_Sized(launched, size))
        for each in limits.of_opt_in(size, Fault.SHARED_OVER_GPU):
            yield each._replace(gpus=each.gpus & ~reported)
        yield from limits.of_default(size)

    def _opt_in_before(self, frame: Frame, call: Call, launched: Launched) -> _OptIn | None:
        slot = frame.state.variables.get((_OptIn, launched.definition))
        opt_in = only_key(resolved(slot)) if slot else None
        if not (isinstance(opt_in, _OptIn) and _is_same(opt_in.instance, launched.instances[0])):
            return None
        self.launch_after.setdefault(opt_in.span, frame.span(call.callee))
        return opt_in

    def _judge_helper(self, frame: Frame, call: Call, summary: Summary) -> None:
        """Its launches against this function's opt-ins."""
        for mark, where in summary.marks.items():
            if type(mark) is _Sized and (opt_in := self._opt_in_before(frame, call, mark.launched)):
                limits, usage = self._limits(frame, mark.launched)
                refused = (
                    each._replace(gpus=each.gpus & freely(where)) for each in _over_opt_in(limits, mark.size, opt_in)
                )
                self._note_all(frame, call, mark.launched, usage, refused)

    def _limits(self, frame: Frame, launched: Launched) -> tuple[Limits, Usage]:
        usage = self._usages.of(launched.instances)
        return Limits(frame, usage, _loading(frame, launched)), usage

    def _note_all(
        self, frame: Frame, call: Call, launched: Launched, usage: Usage, found: Iterable[Refused]
    ) -> Configs:
        """Gives the GPUs that surely refuse."""
        entry, refusing, loading = frame.state, 0, _loading(frame, launched)
        judged = (each for each in found if each.gpus & loading.gpus)
        for refusal, gpus, is_chosen in list(judged):
            kernel = _kernel(launched, refusal, usage)
            if refusal.fault in _TENTATIVE:
                self._arguments[kernel].add(_arguments_of(launched.instances[0]))
            elif refusal.fault is not Fault.WAIT_COMPILED_OUT:
                refusing |= gpus
            frame.state = entry.within(surely(gpus))
            frame.state.is_gated |= is_chosen
            self.note_launch(frame, call, kernel)
        frame.state = entry
        return refusing

    def _ask_callers(self, frame: Frame, call: Call, launched: Launched, usage: Usage, still_open: Open | None) -> None:
        instance = launched.instances[0]
        if any(instance.answer(key) is t.UNBOUND for key in usage.reads if key in instance.bound):
            still_open = still_open or Open.NEAR_TEMPLATES
        if still_open:
            self.note_launch(frame, call, _kernel(launched, still_open, None))

    def returned(self, frame: Frame, call: Call, summary: Summary) -> None:
        if _OptIn in summary.marks:
            frame.mark(_OptIn)
            for slot in [slot for slot in frame.state.variables if type(slot) is tuple and slot[0] is _OptIn]:
                frame.state.variables[slot] = OPAQUE_VALUE
        self._judge_helper(frame, call, summary)
        super().returned(frame, call, summary)


def _over_opt_in(limits: Limits, size: Value, opt_in: _OptIn) -> Iterator[Refused]:
    return (
        each._replace(gpus=each.gpus & ~opt_in.refusing) for each in limits.of_opted_in(size, opt_in.size, opt_in.span)
    )


def _kernel(launched: Launched, facts: Hashable, usage: Usage | None) -> Kernel:
    definition = launched.definition
    name = launched.name(usage.reads) if usage else definition.name
    return Kernel(definition, name, facts, None if definition.is_model else definition.unit)


def _status(frame: Frame, call: Call, refusing: Configs) -> Value:
    return fallbacks.status_after(frame, refusing, is_read=not call.is_statement) if refusing else ANY_VALUE


def _loading(frame: Frame, launched: Launched) -> Loading:
    """A kernel in a header is compiled as the file that launches it is."""
    home = launched.definition.unit
    is_borrowed = launched.definition.is_model or (home.is_header and frame.code.unit.build.is_cuda)
    return loading_of((frame.code.unit if is_borrowed and not frame.code.is_model else home).build)


def _arguments_of(instance: Instance) -> tuple[t.Argument, ...] | None:
    arguments = tuple(map(forced, instance.bound.values()))
    parts = (part for each in arguments for part in t.nested(each))
    return None if any(type(each) in (t.Unresolved, t.Varying) for each in parts) else arguments


def _is_same(one: Instance, other: Instance) -> bool:
    if one.bound == other.bound:
        return True
    arguments = _arguments_of(one)
    return arguments is not None and arguments == _arguments_of(other)
