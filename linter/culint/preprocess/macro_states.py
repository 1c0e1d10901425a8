"""What a macro's name means over all configurations, and how such states combine."""

from collections.abc import Iterable
from enum import Enum
from typing import TypeAlias

from culint.cuda.configs import union
from culint.cuda.truth import ALWAYS, DEFAULT_LAYER, POSSIBLE_LAYER, Layered
from culint.parse.expansion import Macro

MAX_MEANINGS = 64


class Bodiless(Enum):
    UNDEFINED = "undefined"
    PREDEFINED = "set by nvcc"
    UNKNOWN = "may come from a -D flag or an absent header"
    INHERITED = "whatever it was before this file"
    REACHED = "whatever the one file that defines it makes of it"

    __hash__ = object.__hash__


Meaning: TypeAlias = Macro | Bodiless
# States are never changed, and equal ones are one object.
State: TypeAlias = dict[Meaning, Layered]

UNDEFINED: State = {Bodiless.UNDEFINED: ALWAYS}
UNKNOWN: State = {Bodiless.UNKNOWN: ALWAYS}
BY_NVCC: State = {Bodiless.PREDEFINED: ALWAYS}
INHERITED: State = {Bodiless.INHERITED: ALWAYS}
REACHED: State = {Bodiless.REACHED: ALWAYS}


def is_past_limit(state: State) -> bool:
    """Whether it has had more definitions than are kept."""
    return 0 < state.get(Bodiless.UNKNOWN, 0) <= POSSIBLE_LAYER and not is_disputed(state)


def is_disputed(state: State) -> bool:
    """Whether, in some configuration, its meaning depends on the order in which files are included."""
    return union(state.values()) & DEFAULT_LAYER != DEFAULT_LAYER


class States:
    """Makes states, each once."""

    def __init__(self) -> None:
        self._interned = {frozenset(each.items()): each for each in (UNDEFINED, UNKNOWN, BY_NVCC, INHERITED, REACHED)}
        self._chained: dict[tuple[int, int], State] = {}

    def only(self, meaning: Meaning) -> State:
        return self._intern({meaning: ALWAYS})

    def merged(self, parts: Iterable[tuple[State, Layered]]) -> State:
        """Each state within its set."""
        result: State = {}
        for state, within in parts:
            for meaning, where in state.items():
                if both := where & within:
                    result[meaning] = result.get(meaning, 0) | both
        if len(result) > MAX_MEANINGS:
            # Those that a build with no switches has are few, as they divide the configurations among them.
            for meaning, where in list(result.items()):
                if isinstance(meaning, Macro) and not where & DEFAULT_LAYER:
                    result[Bodiless.UNKNOWN] = result.get(Bodiless.UNKNOWN, 0) | result.pop(meaning) & POSSIBLE_LAYER
        return self._intern(result)

    def after(self, before: State, change: State) -> State:
        if before is INHERITED or Bodiless.INHERITED not in change:
            return change
        if change is INHERITED:
            return before
        key = (id(before), id(change))
        if key not in self._chained:
            own: State = {meaning: where for meaning, where in change.items() if meaning is not Bodiless.INHERITED}
            self._chained[key] = self.merged(((own, ALWAYS), (before, change[Bodiless.INHERITED])))
        return self._chained[key]

    def substituted(self, reached: State, effect: State) -> State:
        """The effect of a file, where it is reached."""
        if reached is REACHED:
            return effect
        return self.merged(
            ((effect, reached.get(Bodiless.REACHED, 0)), (INHERITED, reached.get(Bodiless.INHERITED, 0)))
        )

    def agreed(self, candidates: list[tuple[State, Layered]]) -> State:
        """Any of some states, each of which can be the one within its set. Where they differ, each is only possible."""
        if len(candidates) == 1:
            return candidates[0][0]
        elsewhere = ALWAYS & ~union(within for _, within in candidates)
        alike: dict[object, Meaning] = {}
        candidates = [(self._unified(state, alike), within | elsewhere) for state, within in candidates]
        result = dict(self.merged(candidates))
        for meaning in result:
            for state, within in candidates:
                result[meaning] &= POSSIBLE_LAYER | state.get(meaning, 0) | ~within
        return self._intern(result)

    def _unified(self, state: State, alike: dict[object, Meaning]) -> State:
        """Two definitions with the same tokens agree, so the first stands for both."""
        return self.merged(
            ({alike.setdefault(each.identity if isinstance(each, Macro) else each, each): where}, ALWAYS)
            for each, where in state.items()
        )

    def _intern(self, state: State) -> State:
        return self._interned.setdefault(frozenset(state.items()), state)
