"""Running one function, and the calls between functions."""

from collections.abc import Callable, Hashable, Sequence

from culint.analysis.bodies import Code
from culint.analysis.flow.branching import Decision, doubted, place_of
from culint.analysis.flow.contexts import code_passed
from culint.analysis.flow.names import Names
from culint.analysis.flow.overloads import (
    DEFAULT_ARGUMENT,
    Arguments,
    bindings,
    declared_parameters,
    selected_by_tags,
    viable,
)
from culint.analysis.flow.slicing import assigned_in, slice_of
from culint.analysis.flow.state import State, joined
from culint.analysis.flow.things import Closure, FunctionRef, Type, frozen, is_code
from culint.analysis.flow.world import Event, Outcome, World
from culint.analysis.functions import Definition
from culint.analysis.truth import POSSIBLE_LAYER, Layered, Truth, freely, possibly, surely
from culint.analysis.values import ANY_VALUE, OPAQUE_VALUE, Value, constant, merged, simplified
from culint.cuda.configs import Configs, varies_by_target
from culint.parse import syntax as s
from culint.source.spans import Span

_MOST_DECISIONS = 200
_CHEAP_BYTES = 1500


class Interpreter(Names):
    """One activation of one function. It starts from every configuration, so that its outcome can be reused."""

    most_overloads = 200

    def __init__(self, world: World, definition: Definition, owner: Type | None = None) -> None:
        self.world = world
        self.definition = definition
        self.owner = owner
        self.state = State(surely(self.universe), {})
        self.types = {}
        self.decisions = []
        self.returned, self.breaks, self.continues = [], [], []
        self.events: dict[Hashable, Event] = {}
        self.missed: set[str] = set()
        self.worked: Layered = 0
        self.kept: set[int] | None = None  # the statements to run; None for all

    def passes(self) -> Layered:
        """The passes whose code is run."""
        raise NotImplementedError

    def unknown_parameter(self, parameter: s.Declare, is_of_template: bool) -> Value:
        raise NotImplementedError

    def not_followed(self, node: s.Node) -> Value:
        """A call that is recursive or past a limit."""
        self.work()
        self.doubt(self.universe)
        return OPAQUE_VALUE

    def work(self) -> None:
        self.worked |= self.state.path

    def arm_truth(self, index: int) -> Truth:
        unit = self.definition.unit
        truth = self.world.project.presence.condition(unit, index)
        return Truth(self.placed(truth.true, unit), self.placed(truth.false, unit))

    def closure(self, node: s.Lambda) -> Closure:
        variables = self.state.variables
        words = {token[0] for token in self.code.rendering.tokens_of(node.start, node.end)}
        captured = frozenset((name, frozen(variables[name])) for name in words & variables.keys())
        return Closure(captured, node, self.code, self, dict(variables))

    def note(self, what: Hashable, span: Span, inner: Span | None = None) -> None:
        state, decisions = self.state, tuple(self.decisions)
        self._add(Event(what, span, state.path, state.is_gated, state.by_configuration, decisions, inner=inner))

    def _add(self, event: Event) -> None:
        if not event.reach:
            return
        # Routes that the same configurations take are one; routes that differ may each need their own explanation.
        key = (event.what, event.span, event.reach, event.by_configuration, self.route_of(event))
        if key not in self.events or (self.events[key].is_gated and not event.is_gated):
            self.events[key] = event

    def route_of(self, event: Event) -> Hashable:
        """What else tells two events apart."""
        return None

    @classmethod
    def outcome(
        cls, world: World, definition: Definition, bound: dict[str, Value], owner: Type | None = None
    ) -> Outcome | None:
        """What a function does with these parameters. None if it cannot be followed."""
        bound = {name: value for name, value in bound.items() if value != ANY_VALUE}
        if bound and cls.may_generalise(world, definition, bound):
            general = cls.outcome(world, definition, {})
            if general and cls.holds_for(definition, general, bound):
                return general
        key = (cls, definition, owner, *((name, frozen(value)) for name, value in bound.items()))
        is_cheap = len(definition.text) < _CHEAP_BYTES and definition.name not in world.followed
        contexts = world.contexts[cls, definition, code_passed(bound)]
        if key not in world.outcomes and not is_cheap and not contexts.admit(bound, len(definition.text)):
            bound = contexts.stand_in(bound, {name for each in definition.template_parameters for name in each.names})
            key = (cls, definition, owner, *((name, frozen(value)) for name, value in bound.items()))
        if key not in world.outcomes:
            # A function is run with unknown arguments only once, so that run can have an allowance of its own.
            with world.call(is_fresh=not bound) as is_allowed:
                if is_allowed:
                    world.outcomes[key] = None
                    world.outcomes[key] = cls(world, definition, owner).run(bound)
        return world.outcomes.get(key)

    @classmethod
    def may_generalise(cls, world: World, definition: Definition, bound: dict[str, Value]) -> bool:
        """Whether to try the outcome for unknown arguments first, which spares a run for each instantiation."""
        return False

    @classmethod
    def holds_for(cls, definition: Definition, outcome: Outcome, bound: dict[str, Value]) -> bool:
        return False

    def run(self, bound: dict[str, Value]) -> Outcome | None:
        definition = self.definition
        variants = definition.code(self.passes() & surely(possibly(definition.presence)))
        if not variants:
            return None
        self.code = variants[0]
        parameters = declared_parameters(definition)
        for index, parameter in enumerate(parameters):
            self._bind(parameter, bound, is_of_template=index < len(parameters) - len(definition.parameters))
        if "this" in bound:
            self.state.variables["this"] = bound["this"]
        entry, ends = self.state, []
        for code in variants:
            self.code, self.state = code, entry.within(self.placed(code.where, definition.unit))
            if len(variants) > 1:
                self._note_variant(code)
            self.kept = None
            self.enter()
            self.kept = self._slice(code.tree, self.output_names)
            self.execute(code.tree)
            ends.append(self.state)
        return self._finished(joined(*ends))

    def is_source(self, words: frozenset[str]) -> bool:
        return True

    def is_wanted(self, words: frozenset[str]) -> bool:
        return False

    def is_worth_feeding(self, words: frozenset[str]) -> bool:
        return True

    def _slice(self, root: s.Node, outputs: Callable[[], set[str]]) -> set[int]:
        carriers = frozenset(name for name, value in self.state.variables.items() if self.is_carrier(value))
        key = (type(self), id(root), carriers)
        if key not in self.world.slices:
            self.world.slices[key] = slice_of(self.code, root, self, carriers, outputs())
        return self.world.slices[key]

    def is_carrier(self, value: Value) -> bool:
        """Whether a parameter brings in something to follow."""
        return len(value) > 1 or any(map(is_code, value))

    def output_names(self) -> set[str]:
        return set()

    def can_skip(self, node: s.Node) -> bool:
        self.world.steps_left -= 1
        return self.kept is not None and id(node) not in self.kept

    def execute_whole(self, node: s.Node) -> None:
        kept, self.kept = self.kept, None
        self.execute(node)
        self.kept = kept

    def enter(self) -> None:
        """Called before the body is run."""

    def _bind(self, parameter: s.Declare, bound: dict[str, Value], is_of_template: bool) -> None:
        for name in parameter.names:
            value = bound.get(name)
            if value == DEFAULT_ARGUMENT and parameter.value is not None:
                value = self.value(parameter.value)
            if value is None or value == ANY_VALUE:
                value = self.unknown_parameter(parameter, is_of_template)
            self.state.variables[name] = value
            if not is_of_template:
                self.types[name] = parameter

    def _note_variant(self, code: Code) -> None:
        here = possibly(self.state.path)
        if varies_by_target(here, self.universe):
            self.state.by_configuration = True
            self.decisions.append(Decision(self.definition.span, here, self.universe & ~here))

    def _finished(self, fell_through: State) -> Outcome:
        returned = [*self.returned, *([(ANY_VALUE, fell_through)] if fell_through.path else [])]
        end = joined(*(state for _, state in returned))
        result = _one_of([(value, state.path) for value, state in returned])
        outputs = {
            parameter.names[0]: end.variables[parameter.names[0]]
            for parameter in self.definition.parameters
            if (parameter.is_pointer or parameter.is_reference) and parameter.names[0] in end.variables
        }
        returns = end.path | surely(possibly(end.path) & ~self.aborted)
        decisions = list(dict.fromkeys(self.decisions))[-_MOST_DECISIONS:]
        wary = self.aborted & returns if varies_by_target(self.aborted, possibly(returns)) else 0
        return Outcome(
            result,
            returns,
            wary,
            self.worked,
            outputs,
            self.world.open_events(self.definition, [*self.events.values()]),
            decisions,
            self.missed,
        )

    def invoke(self, function: FunctionRef, node: s.Node, arguments: list[Value]) -> Value:
        return self.call_function(function, node, Arguments(arguments))

    def call_function(self, function: FunctionRef, node: s.Node, arguments: Arguments) -> Value:
        if arguments.values is not None:
            arguments = arguments._replace(values=[self.here(value) for value in arguments.values])
        overloads = [(each, self.placed(each.presence, each.unit)) for each in viable(function, arguments)]
        if len(overloads) > 1:
            overloads = [(each, where & selected_by_tags(each, arguments)) for each, where in overloads]
        overloads = [(each, where) for each, where in overloads if where & self.state.path]
        if not overloads or len(overloads) > self.most_overloads:
            self.missed.add(function.overloads[0].name)
            return self.not_followed(node)
        entry, results = self.state, []
        seen = disputed = 0
        for _, where in overloads:
            disputed |= seen & possibly(where)
            seen |= possibly(where)

        def enter(definition: Definition) -> None:
            value = self._enter(definition, function, node, arguments)
            results.append((value, self.state.path))

        sides = []
        for definition, where in overloads:
            start = entry.within(where)
            start.path = doubted(start.path, disputed & self.unsure_of_overload(entry, [each for each, _ in overloads]))
            if len(overloads) > 1 and varies_by_target(possibly(where), self.universe):
                start.by_configuration = True
                self.decisions += definition_decisions(definition, possibly(where), self.universe)
            sides.append((start, lambda definition=definition: enter(definition)))
        absent = entry.within(surely(self.universe & ~seen))
        self.alternatives(entry, *sides, (absent, lambda: results.append((self.not_followed(node), absent.path))))
        if disputed and any(value != results[0][0] for value, _ in results):
            return _one_of([(value, where & POSSIBLE_LAYER) for value, where in results], may_widen=False)
        return _one_of(results)

    def unsure_of_overload(self, state: State, overloads: Sequence[Definition]) -> Configs:
        """Where it cannot be claimed that each of several overloads is called."""
        return self.universe

    def _enter(self, definition: Definition, function: FunctionRef, node: s.Node, arguments: Arguments) -> Value:
        bound = bindings(definition, function, arguments)
        outcome = self.outcome(self.world, definition, bound, function.owner if definition.class_name else None)
        if outcome is None:
            self.missed.add(definition.name)
            return self.not_followed(node)
        self.absorb(outcome, node, definition)
        worked = self.worked  # the callee has already said where it writes
        for parameter, argument in zip(
            definition.parameters, node.arguments if isinstance(node, s.Call) else (), strict=False
        ):
            output = outcome.outputs.get(parameter.names[0])
            if (
                output is not None
                and output != bound.get(parameter.names[0])
                and place_of(argument)
                and self.varies(output)
            ):
                self.store(argument, output)
        self.worked = worked
        return outcome.result

    def absorb(self, outcome: Outcome, node: s.Node, definition: Definition) -> None:
        """Go on after a call."""
        state = self.state
        for event in outcome.events:
            site = self.code.span(node.callee if isinstance(node, s.Call) else node)
            self._add(
                self.as_seen_here(event.seen_from(state, self.through_call(event), self.decisions, (site, definition)))
            )
        self.decisions += outcome.decisions
        self.worked |= outcome.worked & state.path
        # A check on data alone says nothing about the configuration, wherever it is called from.
        stopped = (self.universe & ~freely(outcome.returns) | outcome.wary) & state.path
        self.exited |= stopped
        self.aborted |= stopped
        state.path &= outcome.returns
        state.wary |= outcome.wary

    def as_seen_here(self, event: Event) -> Event:
        return event

    def through_call(self, event: Event) -> Layered:
        return doubted(self.state.path, self.state.wary if event.is_gated else 0)

    def call_closure(self, closure: Closure, node: s.Node, arguments: Sequence[Value] | None) -> Value:
        with self.world.call(is_fresh=False) as is_allowed:
            if is_allowed and closure.creator is self:
                return self._run_lambda(closure, arguments)
            values = [self.here(value) for value in arguments or ()]
            key = (type(self), closure, *map(frozen, values))
            contexts, size = self.world.contexts[type(self), id(closure.node)], closure.node.end - closure.node.start
            if is_allowed and key not in self.world.outcomes and contexts.admit({"": constant(key)}, size):
                self.world.outcomes[key] = None
                self.world.outcomes[key] = self._visit(closure, values)
        outcome = self.world.outcomes.get(key)
        if outcome is None:
            return self.not_followed(node)
        self.absorb(outcome, node, closure.creator.definition)
        return outcome.result

    def _visit(self, closure: Closure, arguments: Sequence[Value]) -> Outcome:
        """Run another function's lambda, in an activation of its own."""
        visitor = type(self)(self.world, closure.creator.definition, closure.creator.owner)
        visitor.code, visitor.types = closure.code, dict(closure.creator.types)
        visitor.state.variables = dict(closure.variables)
        result = visitor._run_lambda(closure, arguments)
        visitor.returned.append((result, visitor.state))
        return visitor._finished(State(0, {}))

    def _run_lambda(self, closure: Closure, arguments: Sequence[Value] | None) -> Value:
        outer = (self.returned, self.switch, self.exited, self.aborted, self.code)
        entry, shadowed = self.state, dict(self.state.variables)
        self.returned, self.switch, self.aborted, self.code = [], None, 0, closure.code
        self.state = entry.within(entry.path)
        names = [parameter.names[0] for parameter in closure.node.parameters]
        for parameter in closure.node.parameters:
            self._bind(parameter, dict(zip(names, arguments or (), strict=False)), is_of_template=False)
        body, kept = closure.node.body, self.kept
        self.kept = self._slice(body, lambda: assigned_in(closure.code, body) & shadowed.keys())
        self.execute(body)
        self.kept = kept
        returned = [*self.returned, (ANY_VALUE, self.state)]
        result = _one_of([(value, state.path) for value, state in returned if state.path])
        self.exited = self.aborted
        self.rejoin(entry, [state for _, state in returned])
        if self.state.path:
            self.state.variables.update((name, shadowed[name]) for name in names if name in shadowed)
        self.returned, self.switch, self.code = outer[0], outer[1], outer[4]
        self.exited |= outer[2]
        self.aborted |= outer[3]
        return result


def definition_decisions(definition: Definition, here: Configs, universe: Configs) -> list[Decision]:
    """The `#if` around a function that exists only `here`."""
    unit, presence = definition.unit, definition.unit.project.presence
    around = unit.arms_around(unit.arm_at(definition.function.name_start)) if varies_by_target(here, universe) else []
    deciding = [
        arm for arm in around if presence.of_arm(unit, arm) != presence.of_arm(unit, unit.summary.arms[arm].parent)
    ]
    return [Decision(unit.directive_span(arm), here, universe & ~here, arm) for arm in deciding[:1]]


def _one_of(parts: list[tuple[Value, Layered]], may_widen: bool = True) -> Value:
    if may_widen and parts and all(value == parts[0][0] for value, _ in parts):
        return parts[0][0]
    return simplified(merged(*parts)) or OPAQUE_VALUE
