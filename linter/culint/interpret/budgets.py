"""What stands for a call once its function has been run often enough."""

from collections.abc import Callable, Hashable

from msgspec import structs

from culint.cuda.configs import EVERY_GPU
from culint.cuda.truth import POSSIBLE_LAYER, Layered, freely
from culint.interpret.events import Event, Summary
from culint.interpret.objects import Closure, Record, callables_in
from culint.interpret.request import Request
from culint.interpret.state import Obstacle
from culint.preprocess.values import VERDICT_VALUE, is_unknown
from culint.symbols import types as t
from culint.symbols.environment import forced
from culint.symbols.function import Function

# Statements that one function runs for all its callers together. Each call counts as a few.
MAX_STEPS_FOR_ARGUMENTS = 1500
STEPS_OF_A_CALL = 20

# For so many times as long, each caller gets one run of a function that launches, so that it has one sure launch.
_TIMES_FOR_FIRST_CALLS = 3
_RUNS_THAT_AGREE = 3
_GENERIC_SHARE = 4


class Runs:
    """The runs of one function that were given the same followed code."""

    def __init__(self) -> None:
        self.steps = 0
        self.last: Summary | None = None  # one that knew its template's arguments, if any did
        self._count = self._first_calls = 0
        self._common: set[Hashable] = set()
        self._may_refuse = False
        self._events: dict[Hashable, Event] = {}  # of all runs that knew their template's arguments
        self._is_sure = self._differ = False

    def add(self, summary: Summary, steps: int, kind: Callable[[Event], Hashable]) -> None:
        # Runs without a template's arguments come first, and must leave room for those with them.
        self.steps += (steps + STEPS_OF_A_CALL) // (_GENERIC_SHARE if summary.is_generic else 1)
        self._may_refuse |= summary.may_refuse
        own: dict[Hashable, Event] = {(_key(each), kind(each)): each for each in summary.events}
        self._is_sure |= any(freely(each.reach) for each in summary.events)
        if not summary.is_generic:
            keys = set(map(_key, summary.events))
            self._common = self._common & keys if self._count else keys
            self._differ |= self._count > 0 and own.keys() != self._events.keys()
            self._events = own | self._events
            self._count += 1
        if not (summary.is_generic and self._count):
            self.last = summary

    def lets_in(self, seen: set[Hashable], path: Layered, spent: int) -> bool:
        """Whether a call is its caller's first on some path."""
        is_first = (self, path) not in seen
        seen.add((self, path))
        if not (is_first and self._is_sure and self._count):
            return False
        self._first_calls += 1
        return self._first_calls < _RUNS_THAT_AGREE or spent < _TIMES_FOR_FIRST_CALLS * MAX_STEPS_FOR_ARGUMENTS

    def stand_in(self) -> Summary:
        """Other arguments may do what any run did, give another result, and turn other GPUs away."""
        assert self.last
        found = unsure(structs.replace(self.last, events=[*self._events.values()] or self.last.events))
        found.callees = [self.last]
        if not any(is_unknown(key) or isinstance(key, Closure | t.Overloads | Record) for key in found.result):
            found.result = VERDICT_VALUE
        if self._may_refuse:
            found.returns, found.obstacle = EVERY_GPU, _limit(found)
        return found

    @property
    def has_known_arguments(self) -> bool:
        return self._count > 0

    @property
    def are_equal(self) -> bool:
        return self.agree and not self._differ

    @property
    def agree(self) -> bool:
        return self._count >= _RUNS_THAT_AGREE and bool(self._common)


def _key(event: Event) -> Hashable:
    return event.span, event.reach


def unsure(other: Summary) -> Summary:
    """The summary for other arguments, with nothing in it sure to happen."""
    events = [structs.replace(each, reach=each.reach & POSSIBLE_LAYER, obstacle=_limit(other)) for each in other.events]
    return structs.replace(other, events=events, callees=[other], is_generic=False)


def _limit(summary: Summary) -> Obstacle | None:
    function = summary.symbol
    assert isinstance(function, Function)
    reason = f"the calls of `{function.name}` are past the limit of {MAX_STEPS_FOR_ARGUMENTS:,} statements"
    return next((Obstacle(reason, each) for each in function.parameters), summary.obstacle)


def followed_code_in(request: Request, is_followed: Callable[[t.Argument], bool]) -> frozenset[Hashable] | None:
    """The classes and functions among a call's leading arguments. None if one is a lambda, which must run."""
    instance, found = request.instance, set[Hashable]()
    values = [request.argument(key) or {} for key in request.leading if not isinstance(key, str)]
    if any(type(key) is Closure for value in values for key in value):
        return None
    given: list[t.Argument | Closure] = [key for value in values for key, _ in callables_in(value)]
    given += (forced(instance.bound[key]) for key in request.leading if key in instance.bound)
    for argument in (*given, instance.owner) if request.leading else ():
        for part in [argument] if isinstance(argument, Closure | t.Overloads) else t.nested(argument):
            if isinstance(part, t.LocalType):
                return None
            if isinstance(part, Closure):  # an object holds it
                found.update([id(part.node)] * part.carries)
            elif isinstance(part, t.Overloads):
                found.update(part.functions[: is_followed(part)])
            elif type(part) is t.ClassType and (is_followed(part) or part.symbol.path[-1:] == ("arch",)):
                found.add(part.symbol)
    return frozenset(found)
