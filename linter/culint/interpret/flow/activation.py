"""Running one function from every configuration, and remembering what it does."""

from collections.abc import Callable, Hashable

from culint.cuda.configs import varies_by_target
from culint.cuda.truth import Layered, Truth, possibly, surely
from culint.interpret.flow.branching import Decision
from culint.interpret.flow.contexts import code_passed
from culint.interpret.flow.names import Names
from culint.interpret.flow.overloads import (
    DEFAULT_ARGUMENT,
    declared_parameters,
)
from culint.interpret.flow.slicing import slice_of
from culint.interpret.flow.state import State, joined
from culint.interpret.flow.things import Type, frozen, is_code
from culint.interpret.flow.world import Event, Outcome, World
from culint.parse import syntax as s
from culint.preprocess.values import ANY_VALUE, OPAQUE_VALUE, Value, merged, simplified
from culint.source.spans import Span
from culint.symbols.bodies import Code
from culint.symbols.definition import Definition

_MOST_DECISIONS = 200
_CHEAP_BYTES = 1500


class Activation(Names):
    """One run of one function. It starts from every configuration, so that its outcome can be reused."""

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

    def work(self) -> None:
        self.worked |= self.state.path

    def arm_truth(self, index: int) -> Truth:
        unit = self.definition.unit
        truth = self.world.project.presence.condition(unit, index)
        return Truth(self.placed(truth.true, unit), self.placed(truth.false, unit))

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
        bound = {name: kept for name, value in bound.items() if (kept := cls.worth_passing(value))}
        if bound and cls.may_generalise(world, definition, bound):
            general = cls.outcome(world, definition, {})
            if general and cls.holds_for(definition, general, bound):
                return general
        key = (cls, definition, owner, *((name, frozen(value)) for name, value in bound.items()))
        if key in world.outcomes:
            return world.outcomes[key]
        is_cheap = len(definition.text) < _CHEAP_BYTES and definition.name not in world.followed
        contexts = world.contexts[cls, definition, code_passed(bound.values())]
        if not is_cheap and not contexts.admit(bound, len(definition.text)):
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
    def worth_passing(cls, value: Value) -> Value | None:
        """An argument, or None if the function knows as much without it."""
        return None if value == ANY_VALUE else value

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
        return self._finished(self.run_variants(variants))

    def run_variants(self, variants: list[Code]) -> State:
        entry, ends = self.state, []
        for code in variants:
            self.code, self.state = code, entry.within(self.placed(code.where, self.definition.unit))
            if len(variants) > 1:
                self._note_variant(code)
            self.run_body(code)
            ends.append(self.state)
        return joined(*ends)

    def run_body(self, code: Code) -> None:
        self.code, self.kept = code, None
        self.enter()
        self.kept = self._slice(code.tree, self.output_names)
        self.execute(code.tree)

    def is_source(self, words: frozenset[str]) -> bool:
        return True

    def is_wanted(self, words: frozenset[str]) -> bool:
        return False

    def is_worth_feeding(self, words: frozenset[str]) -> bool:
        return True

    def _slice(self, root: s.Node, outputs: Callable[[], set[str]]) -> set[int]:
        carriers = frozenset(name for name, value in self.state.variables.items() if self.is_carrier(value))
        carriers |= {
            name for name, each in self.types.items() if isinstance(each.type, s.Name) and each.type.name in carriers
        }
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
        result = one_of([(value, state.path) for value, state in returned])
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


def one_of(parts: list[tuple[Value, Layered]], may_widen: bool = True) -> Value:
    if may_widen and parts and all(value == parts[0][0] for value, _ in parts):
        return parts[0][0]
    return simplified(merged(*parts)) or OPAQUE_VALUE
