"""Following the launches of some kernels up to the functions that nothing else calls."""

from collections.abc import Hashable, Iterable
from functools import cache
from typing import NamedTuple

from msgspec import Struct, structs

from culint.checks.launches.kernels import Launched, each_launched
from culint.cuda import idioms
from culint.cuda.configs import Configs, union, varies_by_target
from culint.cuda.truth import POSSIBLE_LAYER, freely, possibly
from culint.interpret.analysis import Analysis
from culint.interpret.call import Call
from culint.interpret.climbing import Climb
from culint.interpret.events import Decision, Event, Summary
from culint.interpret.frame import ANY_KERNEL, Frame
from culint.interpret.listener import Listener
from culint.interpret.objects import callables_in
from culint.interpret.policies.host import FAR_CALLS, HostPolicy
from culint.interpret.policies.overlooked import overlooked_in
from culint.interpret.policies.stores import host_policy
from culint.interpret.policies.writes import variable_of
from culint.interpret.state import doubted
from culint.parse import syntax as s
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.preprocess.values import Value
from culint.source.roles import is_test_or_benchmark
from culint.source.spans import Span
from culint.source.unknowns import Unknown
from culint.symbols import types as t
from culint.symbols.bindings import is_registry
from culint.symbols.function import Function, Instantiation, Space
from culint.symbols.references import references_of
from culint.symbols.symbol import Symbol
from culint.symbols.templates import is_pack

# Above a caller that was not followed, so many functions are searched for a test of the GPU.
MAX_CALLERS_NOT_RUN = 60


class Kernel(Struct, frozen=True, cache_hash=True):
    """What a launch event is of. Instances that are the same in all of this stand for each other."""

    definition: Function  # the kernel, or the method that a library's generic kernel runs
    name: str
    facts: Hashable = None  # what the tracer has found out about it
    home: Unit | None = None  # the file that defines the kernel, unless a library does

    def __str__(self) -> str:
        return self.name


class Route(NamedTuple):
    """A launch, as seen from an outermost caller."""

    kernel: Kernel
    event: Event
    outermost: Symbol
    unknown: Unknown | None = None  # why there may be a caller further out
    python: tuple[Span, ...] = ()  # where Python calls `outermost`, if the route goes on there
    exported: Configs = 0  # who gets here by calling what Python's `__all__` offers, whatever the project's callers do

    @property
    def unit(self) -> Unit:
        """The file whose targets the kernel gets: the nearest source file on the way, else the outermost header."""
        callees = (callee.unit for _, callee in reversed(self.event.calls))
        chain = [*filter(None, [self.kernel.home]), *callees, self.outermost.unit]
        for inner, unit in zip([chain[0], *chain], chain, strict=False):
            if not unit.is_header:
                return unit if unit.build.is_cuda else inner
        return chain[-1]


class LaunchTracer(Listener):
    """A subclass says what it wants to know of each launch, and when no caller could change that."""

    follows_python = True
    wants_only_checked = False  # whether a route is of no use unless it tests the GPU
    reads_data_checks = False

    def __init__(self, project: Project, policy: HostPolicy | None = None) -> None:
        self.project = project
        policy = policy or host_policy(project)
        self.analysis, self._readers = Analysis(project, policy, self), policy.readers
        self._may_be_checked_above = cache(self._is_asking_above)
        self._climb = Climb(self.analysis, _is_host_code, self.preferred, is_bounded=True)
        self._is_registry = cache(is_registry)
        self._settled: list[Route] = []
        self._keepers: dict[Symbol, None] = {}  # the globals and fields that keep a kernel which the GPU has chosen
        self._launchers = {ANY_KERNEL}  # the names that lead to a launch

    def describe(self, frame: Frame, call: Call, launched: Launched, configuration: Call | None) -> None:
        """Call `note_launch` for each thing that is launched."""
        self.note_launch(frame, call, Kernel(launched.definition, launched.name(), None, launched.definition.unit))

    def preferred(self, callee: Symbol, users: list[Symbol]) -> list[Symbol]:
        """The users that are run."""
        return _preferred(callee, users)

    def is_settled(self, route: Route, is_generic: bool) -> bool:
        return False

    def routes(self, symbols: Iterable[Symbol]) -> list[Route]:
        """From the outermost caller, or from the first at which a route `is_settled`."""
        starts = list(symbols)
        self._launchers.update(each.name for each in starts)
        self._climb.start_above(starts)
        self._climb.start_above(list(self._keepers))
        found = list[Route]()
        for summary, unknown in self._climb.outermost():
            for event in summary.events:
                is_tested = unknown and len(event.calls) >= FAR_CALLS and event.sets_a_lowest_gpu
                doubt = None if is_tested and not self._may_be_checked_above(summary.symbol) else unknown
                seen = structs.replace(event, reach=event.reach & POSSIBLE_LAYER) if doubt else event
                found.append(self.past_overlooked_checks(_route(summary.symbol, seen)._replace(unknown=doubt)))
        if found and self.project.scripts and self.follows_python:
            from culint.checks.launches.python_callers import through_python

            found = through_python(self, found)
        return [*self._settled, *found]

    def at_risk(self, route: Route) -> Configs:
        """The GPUs for which it would be a finding that they get to a launch."""
        return 0

    def past_overlooked_checks(self, route: Route) -> Route:
        event, at_risk = route.event, freely(route.event.reach) & self.at_risk(route)
        if not at_risk:
            return route
        gpus, unknown = overlooked_in(self.project).check_before(route.outermost, event, at_risk)
        reach = doubted(event.reach, gpus)
        return route._replace(event=structs.replace(event, reach=reach), unknown=route.unknown or unknown)

    def _is_asking_above(self, symbol: Symbol) -> bool:
        """Whether any function that may lead to one asks about the GPU, so that a caller not followed may check it."""
        references, above = references_of(self.project), [symbol]
        for each in above:
            callers = (user for user in references.users(each) if isinstance(user, Function))
            new = [user for user in callers if user not in above and not is_test(user.unit)]
            above += new
            if len(above) > MAX_CALLERS_NOT_RUN or any(self._readers.of(user).told for user in new):
                return True
        return False

    def run_first(self, functions: Iterable[Symbol]) -> None:
        """Run functions that may launch something themselves, and climb from those that do."""
        self._climb.start_at(functions)

    def obstacle(self, symbol: Symbol) -> Unknown | None:
        """Why a launch of a kernel, or of a class's method, may have been missed."""
        return self._climb.obstacle(symbol, through_classes=True)

    def note_launch(self, frame: Frame, call: Call, kernel: Kernel) -> None:
        frame.note(kernel, frame.span(call.callee), frame.code.in_macro(call.callee.end + 1))

    def launch(self, frame: Frame, call: Call, kernel: Value, configuration: Call | None) -> None:
        for launched in each_launched(frame, call, kernel):
            self.describe(frame, call, launched, configuration)
        _note_special_treatment(frame)

    def call(self, frame: Frame, call: Call) -> Value | None:
        if idioms.COMPLAINT.fullmatch(call.name):
            _note_special_treatment(frame)
        return None

    def put_off(self, frame: Frame, node: s.Node) -> None:
        if frame.is_controlled and not frame.code.mentioned_in(node).isdisjoint(idioms.SPECIAL_TREATMENT):
            _note_special_treatment(frame)

    def statement(self, frame: Frame, node: s.Node) -> None:
        if type(node) is s.Binary:
            self.put_off(frame, node)

    def write(self, frame: Frame, target: s.Node, value: Value) -> None:
        root = s.root_of(target)
        if root is None or root.local is None or "parameter" in root.local.declarations[0].qualifiers:
            for key, _ in callables_in(value):
                for function in key.functions if type(key) is t.Overloads else ():
                    frame.miss(function.name, f"`{function.name}` is stored, and what calls it is not followed", target)
            variable = _is_chosen_code(frame, value) and variable_of(frame.semantics, target, frame.environment)
            self._keepers.update({variable: None} if variable else {})

    def seen_by_caller(self, frame: Frame, call: Call, event: Event) -> Event:
        """A helper that launches whatever it is given is not the place to show: the call that names the kernel is."""
        given = (key for value in call.telling for key, _ in callables_in(value) if type(key) is t.Overloads)
        if (
            isinstance(event.what, Kernel)
            and event.calls
            and any(event.what.definition.name == each.functions[0].name for each in given)
        ):
            return structs.replace(event, span=event.calls[0][0], inner=event.inner or event.span)
        return event

    def identity(self, symbol: Symbol, event: Event) -> Hashable:
        if symbol.is_model:
            return None
        unit = _route(symbol, event).unit
        return (
            (unit, event.calls[:1]) if self._is_registry(symbol) else unit
        )  # Python may check each name in its own way

    def kind(self, symbol: Symbol, event: Event) -> Hashable:
        kernel = _route(symbol, event).kernel
        return kernel.definition, kernel.facts, self.identity(symbol, event)

    def open_events(self, symbol: Symbol, events: list[Event], is_generic: bool) -> list[Event]:
        """Take each route out once it is settled, so that callers carry only the open ones."""
        remaining: dict[Hashable, Event] = {}
        for event in sorted(events, key=lambda each: str(each.what)):
            route = _route(symbol, event)
            if not symbol.is_model and self.is_settled(route, is_generic):
                self._settled.append(route)
            else:
                remaining.setdefault((event.span, self.kind(symbol, event), event.reach, event.is_gated), event)
        return [*remaining.values()]

    def is_open(self, summary: Summary) -> bool:
        """A template may also need its caller's types to name a kernel, or a launcher."""
        symbol = summary.symbol
        # A pack that is not known may put the arguments after it in the wrong places.
        unsure = symbol.words if any(map(is_pack, symbol.template_parameters)) else summary.missed
        is_open = bool(summary.events or (summary.is_generic and not self._launchers.isdisjoint(unsure)))
        self._launchers.update([symbol.name] * is_open)
        return is_open


def _route(symbol: Symbol, event: Event) -> Route:
    assert isinstance(event.what, Kernel)
    return Route(event.what, event, symbol)


def _is_chosen_code(frame: Frame, value: Value) -> bool:
    """Whether a test of the GPU, and nothing unknown, selects a followed function."""
    leading = (where for key, where in value.items() if type(key) is t.Overloads and frame.analysis.leads(key))
    where = union(leading) & frame.state.path
    return possibly(where) == freely(where) and varies_by_target(possibly(where), frame.universe)


def _is_host_code(callee: Symbol, user: Symbol) -> bool:
    if user.is_in_template_library and not (callee.is_in_template_library and isinstance(callee, Function)):
        return False  # it gets a project's classes only as arguments, from code that names them
    if isinstance(user, Instantiation):
        return not (isinstance(callee, Function) and callee.is_kernel)
    return not isinstance(user, Function) or Space.HOST in user.space


def _preferred(callee: Symbol, users: list[Symbol]) -> list[Symbol]:
    """What a test lets through says nothing about the product's own callers, nor does an explicit instantiation."""
    callers = [user for user in users if not isinstance(user, Instantiation)]
    return [user for user in callers if user.unit is callee.unit or not is_test(user.unit)] or callers or users


def is_test(unit: Unit) -> bool:
    return is_test_or_benchmark(unit.project.relative(unit.path))


def _note_special_treatment(frame: Frame) -> None:
    """A launch or a message for some GPUs only: if those fail later, a `return` is missing here."""
    if frame.decisions and varies_by_target(here := possibly(frame.state.path), frame.universe):
        frame.decisions.append(Decision(frame.decisions[-1].span, here, frame.universe & ~here, launches=True))
