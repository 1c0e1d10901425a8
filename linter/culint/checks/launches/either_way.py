"""A test that is not understood protects nothing if each of its sides launches the same failing kernel."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial

from msgspec import structs

from culint.cuda.configs import union
from culint.cuda.truth import ALWAYS, POSSIBLE_LAYER, freely, possibly, surely
from culint.interpret.flow.branching import Action, arm_tested_by
from culint.interpret.flow.state import State
from culint.interpret.flow.world import Event
from culint.interpret.host.interpreter import HostInterpreter
from culint.parse import syntax as s
from culint.preprocess.values import ANY_VALUE, OPAQUE_VALUE, Value, merged
from culint.symbols.bodies import Code

_MOST_VARIANTS = 4


class EitherWay(HostInterpreter):
    _is_in_fallback = False

    def choose(self, node: s.If) -> None:
        if node.otherwise is None:
            super().choose(node)
            return
        before = self.state.path
        starts: list[State] = []
        noted: list[list[Event]] = []

        def run(side: s.Node | None) -> None:
            here = possibly(self.state.path)
            if not here & freely(before) & ~freely(self.state.path):
                self.execute(side)
                return
            starts.append(structs.replace(self.state.within(here), path=before & surely(here)))
            noted.append(self._events_of(partial(self.execute, side)))
            for event in noted[-1]:
                self._add(event)

        self.branch(node.condition, lambda: run(node.then), lambda: run(node.otherwise), node.is_constexpr)
        if len(noted) == 2 and all(noted) and self._shared(noted):
            then = self._rehearsed(partial(self.execute, node.then), starts[0])
            otherwise = self._rehearsed(partial(self.execute, node.otherwise), starts[1], is_fallback=True)
            self._note_shared([then, otherwise])

    def branch(self, condition: s.Node, if_true: Action, if_false: Action, is_compile_time: bool = False) -> None:
        """A flag is sure to have the value that both sides of an unknown `#if` can leave it with."""
        arm = arm_tested_by(condition)
        truth = None if arm is None else self.arm_truth(arm)
        if truth is None or not self.state.path & ~POSSIBLE_LAYER or freely(truth.true | truth.false):
            super().branch(condition, if_true, if_false, is_compile_time)
            return
        entry = self.state.within(ALWAYS)
        super().branch(condition, if_true, if_false, is_compile_time)
        variables = self.state.variables
        flags = [name for name in entry.variables if variables.get(name, {}).keys() == {0, 1}]
        if flags := [name for name in flags if variables[name] != entry.variables[name]]:
            ends: list[State] = []
            for side in (if_true, if_false):
                self._rehearsed(partial(self._noting_end, side, ends), entry.within(ALWAYS))
            for name in flags:
                one, other = (merged((end.variables.get(name, {}), end.path)) for end in ends)
                variables[name] = {
                    key: where | one.get(key, 0) & other.get(key, 0) for key, where in variables[name].items()
                }

    def _noting_end(self, side: Action, ends: list[State]) -> None:
        side()
        ends.append(self.state)

    def run_variants(self, variants: list[Code]) -> State:
        """The same for an `#if` that cuts through statements."""
        entry = self.state
        end = super().run_variants(variants)
        places = [self.placed(code.where, self.definition.unit) for code in variants]
        is_doubted = possibly(union(places)) & ~freely(union(places))
        if is_doubted and 1 < len(variants) <= _MOST_VARIANTS and self._shared([[*self.events.values()]]):
            starts = (entry.within(surely(possibly(where))) for where in places)
            runs = zip(variants, starts, strict=True)
            self._note_shared([self._rehearsed(partial(self.run_body, code), start) for code, start in runs])
        return end

    def operation(self, node: s.Binary, left: Value, right: Value) -> Value:
        """A fallback may check that its size fits the GPU too. It is there to fit, so that is taken to be data."""
        if self._is_in_fallback and (left, right) in ((ANY_VALUE, OPAQUE_VALUE), (OPAQUE_VALUE, ANY_VALUE)):
            return ANY_VALUE
        return super().operation(node, left, right)

    def _shared(self, sides: Iterable[list[Event]]) -> list[list[list[Event]]]:
        """For each kind of launch that every side has, each side's launches of that kind."""
        kinds = [self.world.open_kinds(self.definition, events) for events in sides]
        return [[each[kind] for each in kinds] for kind in kinds[0] if all(kind in each for each in kinds)]

    def _note_shared(self, sides: list[list[Event]]) -> None:
        for first, *others in self._shared(sides):
            everywhere = ALWAYS
            for events in others:
                everywhere &= union(event.reach for event in events) | POSSIBLE_LAYER
            for event in first:
                self._add(structs.replace(event, reach=event.reach & everywhere))

    def _events_of(self, action: Callable[[], None]) -> list[Event]:
        noted: dict[Hashable, Event] = {}
        outer, self.events = self.events, noted
        action()
        self.events = outer
        return list(noted.values())

    def _rehearsed(self, side: Callable[[], None], start: State, is_fallback: bool = False) -> list[Event]:
        """The events of one side, were it sure to be taken. Nothing else of the run is kept."""
        lists = (self.decisions, self.returned, self.breaks, self.continues)
        scalars = (self.state, self.exited, self.jumped, self.aborted, self.worked, self._is_in_fallback)
        self.decisions, self.returned, self.breaks, self.continues = list(self.decisions), [], [], []
        self.state, self._is_in_fallback = start, is_fallback
        events = self._events_of(side)
        self.decisions, self.returned, self.breaks, self.continues = lists
        self.state, self.exited, self.jumped, self.aborted, self.worked, self._is_in_fallback = scalars
        return events
