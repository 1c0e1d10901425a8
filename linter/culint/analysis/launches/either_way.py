"""A test that is not understood protects nothing if both of its sides launch the same failing kernel."""

from collections.abc import Hashable

from msgspec import structs

from culint.analysis.flow.state import State
from culint.analysis.flow.world import Event
from culint.analysis.host.interpreter import HostInterpreter
from culint.analysis.truth import POSSIBLE_LAYER, freely, possibly, surely
from culint.analysis.values import ANY_VALUE, OPAQUE_VALUE, Value
from culint.cuda.configs import union
from culint.parse import syntax as s


class EitherWay(HostInterpreter):
    _is_in_fallback = False

    def choose(self, node: s.If) -> None:
        if node.otherwise is None:
            super().choose(node)
            return
        before = self.state.path
        doubted: list[tuple[s.Node | None, State, list[Event]]] = []

        def run(side: s.Node | None) -> None:
            here = possibly(self.state.path)
            if not here & freely(before) & ~freely(self.state.path):
                self.execute(side)
                return
            start = self.state.within(here)
            start.path = before & surely(here)
            events = self._events_of(side)
            doubted.append((side, start, events))
            for event in events:
                self._add(event)

        self.branch(node.condition, lambda: run(node.then), lambda: run(node.otherwise), node.is_constexpr)
        if len(doubted) == 2 and all(events for *_, events in doubted):
            if self._shared_kinds(*(events for *_, events in doubted)):
                (then, if_true, _), (otherwise, if_false, _) = doubted
                self._note_shared(self._rehearsed(then, if_true), self._rehearsed(otherwise, if_false, True))

    def operation(self, node: s.Binary, left: Value, right: Value) -> Value:
        """A fallback may check that its size fits the GPU too. It is there to fit, so that is taken to be data."""
        if self._is_in_fallback and (left, right) in ((ANY_VALUE, OPAQUE_VALUE), (OPAQUE_VALUE, ANY_VALUE)):
            return ANY_VALUE
        return super().operation(node, left, right)

    def _shared_kinds(self, one: list[Event], other: list[Event]) -> list[tuple[list[Event], list[Event]]]:
        ours, theirs = (self.world.open_kinds(self.definition, events) for events in (one, other))
        return [(events, theirs[kind]) for kind, events in ours.items() if kind in theirs]

    def _note_shared(self, one: list[Event], other: list[Event]) -> None:
        for ours, theirs in self._shared_kinds(one, other):
            reached_there = union(event.reach for event in theirs) | POSSIBLE_LAYER
            for event in ours:
                self._add(structs.replace(event, reach=event.reach & reached_there))

    def _events_of(self, side: s.Node | None) -> list[Event]:
        noted: dict[Hashable, Event] = {}
        outer, self.events = self.events, noted
        self.execute(side)
        self.events = outer
        return list(noted.values())

    def _rehearsed(self, side: s.Node | None, start: State, is_fallback: bool = False) -> list[Event]:
        """The events of one side, were it sure to be taken. Nothing else of the run is kept."""
        lists = (self.decisions, self.returned, self.breaks, self.continues)
        scalars = (self.state, self.exited, self.jumped, self.aborted, self.worked)
        self.state, self.decisions, self.returned, self.breaks, self.continues = start, list(self.decisions), [], [], []
        outer, self._is_in_fallback = self._is_in_fallback, is_fallback
        events = self._events_of(side)
        self._is_in_fallback = outer
        self.decisions, self.returned, self.breaks, self.continues = lists
        self.state, self.exited, self.jumped, self.aborted, self.worked = scalars
        return events
