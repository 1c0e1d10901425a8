"""Calls of functions and lambdas: going on from a callee's outcome."""

from collections.abc import Sequence

from culint.cuda.configs import Configs, varies_by_target
from culint.cuda.truth import POSSIBLE_LAYER, Layered, freely, possibly, surely
from culint.interpret.flow.activation import Activation, one_of
from culint.interpret.flow.branching import Decision, doubted, place_of
from culint.interpret.flow.contexts import code_passed
from culint.interpret.flow.overloads import (
    Arguments,
    bindings,
    selected_by_tags,
    viable,
)
from culint.interpret.flow.slicing import assigned_in
from culint.interpret.flow.state import State
from culint.interpret.flow.things import Closure, FunctionRef, frozen
from culint.interpret.flow.world import Event, Outcome
from culint.parse import syntax as s
from culint.preprocess.values import ANY_VALUE, OPAQUE_VALUE, Value, constant
from culint.symbols.definition import Definition


class Interpreter(Activation):
    most_overloads = 200

    def not_followed(self, node: s.Node) -> Value:
        """A call that is recursive or past a limit."""
        self.work()
        self.doubt(self.universe)
        return OPAQUE_VALUE

    def closure(self, node: s.Lambda) -> Closure:
        variables = self.state.variables
        words = {token[0] for token in self.code.rendering.tokens_of(node.start, node.end)}
        captured = frozenset((name, frozen(variables[name])) for name in words & variables.keys())
        return Closure(captured, node, self.code, self, dict(variables))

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
            return one_of([(value, where & POSSIBLE_LAYER) for value, where in results], may_widen=False)
        return one_of(results)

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
        # A table of kernels is run through one lambda, and each of them deserves the whole allowance.
        with self.world.call(is_fresh=bool(code_passed(arguments or ()))) as is_allowed:
            if is_allowed and closure.creator is self:
                return self._run_lambda(closure, arguments)
            values = [self.here(value) for value in arguments or ()]
            key = (type(self), closure, *map(frozen, values))
            contexts = self.world.contexts[type(self), id(closure.node), code_passed(values)]
            size = closure.node.end - closure.node.start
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
        result = one_of([(value, state.path) for value, state in returned if state.path])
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
