"""What a macro's name means at a place, worked out on demand through the include graph.

A header is evaluated once, in its own context. It asks its includers only about names that it cannot explain itself.
"""

import os
from bisect import bisect_left
from collections.abc import Callable
from enum import Enum
from functools import cache, cached_property
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from culint.cuda.macro_names import is_other_platform
from culint.cuda.predefined import PREDEFINED
from culint.cuda.toolkits import DATA_FOLDER
from culint.cuda.truth import ALWAYS, POSSIBLE_LAYER, Layered
from culint.parse.expansion import Macro
from culint.parse.outline import chain_from
from culint.parse.scan import scan
from culint.parse.summary import TOP_LEVEL, Define
from culint.preprocess.unit import Unit
from culint.source.files import Files

if TYPE_CHECKING:
    from culint.preprocess.presence import Presence
    from culint.preprocess.project import Project

LIBRARY_MACROS = os.path.join(DATA_FOLDER, "library_macros.h")
MAX_INCLUDERS_ASKED = 12

_ALWAYS_MODELLED = (
    "NV_IF_",
    "NV_DISPATCH_",
    "NV_PROVIDES_",
    "NV_IS_",
    "NV_HAS_FEATURE_",
    "NV_ANY_",
    "NV_NO_",
    "_CCCL_COMPILER",
    "_CCCL_CTK_AT_LEAST",
    "_CCCL_CTK_BELOW",
    "_CCCL_HAS_CTK",
    "__cccl_ptx_isa",
)


class Bodiless(Enum):
    UNDEFINED = "undefined"
    PREDEFINED = "set by nvcc"
    UNKNOWN = "may come from a -D flag or an absent header"
    INHERITED = "whatever it was before this file"

    __hash__ = object.__hash__


Meaning: TypeAlias = Macro | Bodiless
# States are shared and never changed, so the same object means the same state.
State: TypeAlias = dict[Meaning, Layered]

UNDEFINED: State = {Bodiless.UNDEFINED: ALWAYS}
UNKNOWN: State = {Bodiless.UNKNOWN: ALWAYS}
_PREDEFINED: State = {Bodiless.PREDEFINED: ALWAYS}
_INHERITED: State = {Bodiless.INHERITED: ALWAYS}


class _Event(NamedTuple):
    """A directive that may change a macro."""

    start: int
    arms: list[int]  # outermost first
    cause: Define | Unit


class Macros:
    def __init__(self, project: "Project", presence: "Presence") -> None:
        self._project = project
        self._presence = presence
        self._includes = project.includes
        self.library = Unit(project, LIBRARY_MACROS, scan(Files()[LIBRARY_MACROS]), len(project.units))
        self._modelled = {define.name for define in self.library.summary.defines}
        self._defines: dict[Unit, dict[str, list[Define]]] = {}
        self._events: dict[tuple[Unit, str], list[_Event]] = {}
        self._changes: dict[tuple[Unit, str, int], State] = {}
        self._asking: dict[str, int] = {}  # for each name, the headers that are waiting for their includers' answer
        self._states: dict[tuple[Unit, str, int], State] = {}
        self._entries: dict[tuple[Unit, str], State] = {}
        self._outside: dict[str, State] = {}
        self._chained: dict[tuple[int, int], tuple[State, State, State]] = {}
        self._of_define: dict[int, State] = {}

    @cached_property
    def definers(self) -> dict[str, int]:
        """For each name, the files that define or undefine it."""
        definers: dict[str, int] = {}
        for unit in self._project.units:
            bit = unit.bit
            for define in unit.summary.defines:
                definers[define.name] = definers[define.name] | bit if define.name in definers else bit
        for name in self._modelled:
            if name.startswith(_ALWAYS_MODELLED):
                definers.pop(name, None)
        return definers

    @cached_property
    def names(self) -> frozenset[str]:
        """Every name that may expand to something."""
        return frozenset((*self.definers, *self._modelled, *self.flag_names))

    @cached_property
    def flag_names(self) -> frozenset[str]:
        """The names that settings or build files may define."""
        project = self._project
        stated = {unit.options.defines for unit in project.units}
        return project.build.macro_names | {name.partition("(")[0] for defines in stated for name, _ in defines}

    def defines_in(self, unit: Unit) -> dict[str, list[Define]]:
        if unit not in self._defines:
            named = self._defines[unit] = {}
            for define in unit.summary.defines:
                named.setdefault(define.name, []).append(define)
        return self._defines[unit]

    def unit_of(self, macro: Macro) -> Unit | None:
        """The project's file that defines a macro; None for a flag or a library model."""
        return self._project.by_path.get(macro.path)

    def lookup(self, unit: Unit, name: str, offset: int) -> State:
        if unit is self.library:
            events = self._events_in(unit, name) if name in self._modelled else []
        elif name in self.definers or name in self.flag_names:
            events = self._events_in(unit, name)
        else:
            return self._from_outside(name)
        count = bisect_left(events, offset, key=lambda event: event.start)
        if (unit, name, count) not in self._states:
            state = self._change(unit, name, count)
            if Bodiless.INHERITED in state:
                state = self._after(self._at_entry(unit, name), state)
            self._states[unit, name, count] = state
        return self._states[unit, name, count]

    def _events_in(self, unit: Unit, name: str) -> list[_Event]:
        if (unit, name) in self._events:
            return self._events[unit, name]
        causes: list[tuple[int, int, Define | Unit]] = []
        unseen = self.definers.get(name, 0)
        if unit is self.library or unseen & unit.bit:
            causes += ((define.start, define.arm, define) for define in self.defines_in(unit).get(name, ()))
            unseen &= ~unit.bit
        for include, header in self._includes.of(unit) if unseen else ():
            if self._includes.closure(header) & unseen:
                causes.append((include.start, include.arm, header))
                if include.arm == TOP_LEVEL:  # it is read once, so a later path to it changes nothing
                    unseen &= ~self._includes.closure(header) | self._conditional_part(header, unseen)
                    if not unseen:
                        break
        causes.sort(key=lambda cause: cause[0])
        events = self._events[unit, name] = [
            _Event(at, unit.arms_around(arm)[::-1], cause) for at, arm, cause in causes
        ]
        return events

    def _conditional_part(self, header: Unit, definers: int) -> int:
        """The definers that a header reaches only under a condition, unless so many paths would have to be followed."""
        closure = self._includes.closure(header)
        return definers & ~self._includes.sure_closure(header) if closure.bit_count() < 64 else 0

    def _change(self, unit: Unit, name: str, count: int) -> State:
        """The effect of a file's first `count` events."""
        key = (unit, name, count)
        if key not in self._changes:
            self._changes[key] = _INHERITED  # what an include cycle sees
            self._changes[key] = self._apply(unit, name, self._events_in(unit, name)[:count], 0, _INHERITED)
        return self._changes[key]

    def _exported(self, unit: Unit, name: str) -> State:
        definers = self.definers.get(name, 0)
        if unit is not self.library and definers.bit_count() == 1 and definers & self._includes.sure_closure(unit):
            unit = self._project.units[definers.bit_length() - 1]
        return self._change(unit, name, len(self._events_in(unit, name)))

    def _apply(self, unit: Unit, name: str, events: list[_Event], depth: int, state: State) -> State:
        def chain_of(event: _Event) -> int:
            return unit.summary.arms[event.arms[depth]].chain_end if depth < len(event.arms) else TOP_LEVEL

        for chain_end, grouped in groupby(events, chain_of):
            if chain_end != TOP_LEVEL:
                state = self._apply_chain(unit, name, list(grouped), depth, state)
                continue
            for event in grouped:
                cause = event.cause
                state = self._after(
                    state, self._exported(cause, name) if isinstance(cause, Unit) else self._defined(unit, cause)
                )
        return state

    def _apply_chain(self, unit: Unit, name: str, events: list[_Event], depth: int, before: State) -> State:
        arms = unit.summary.arms
        first = unit.chain_up_to(events[0].arms[depth])[-1]
        merged: State = {}
        untaken = ALWAYS
        for index in chain_from(arms, first):
            if index > events[-1].arms[depth] or not untaken:
                break
            truth = self._presence.condition(unit, index)
            if taken := untaken & truth.true:
                inside = [event for event in events if event.arms[depth] == index]
                _add(merged, self._apply(unit, name, inside, depth + 1, before), taken)
            untaken &= truth.false
        _add(merged, before, untaken)
        return before if merged == before else merged

    def _defined(self, unit: Unit, define: Define) -> State:
        if define.body is None:
            return UNDEFINED
        if id(define) not in self._of_define:
            self._of_define[id(define)] = {Macro(define, unit.path): ALWAYS}
        return self._of_define[id(define)]

    def _after(self, before: State, change: State) -> State:
        if before is _INHERITED or Bodiless.INHERITED not in change:
            return change
        if change is _INHERITED:
            return before
        key = (id(before), id(change))
        if key not in self._chained:
            state: State = {meaning: where for meaning, where in change.items() if meaning is not Bodiless.INHERITED}
            _add(state, before, change[Bodiless.INHERITED])
            self._chained[key] = (state, before, change)  # holding both keeps their ids unique
        return self._chained[key][0]

    def _at_entry(self, unit: Unit, name: str) -> State:
        if unit is self.library:
            return UNDEFINED if name in self._modelled else self._from_outside(name)
        if (unit, name) not in self._entries:
            self._entries[unit, name] = UNKNOWN  # what an include cycle sees
            outer = self._asking.get(name, 0)
            self._asking[name] = outer | unit.bit
            try:
                self._entries[unit, name] = self._from_flags(unit, name) or self._from_includers(unit, name)
            finally:
                self._asking[name] = outer
        return self._entries[unit, name]

    def _from_flags(self, unit: Unit, name: str) -> State | None:
        if name not in self.flag_names:
            return None
        for stated, body in reversed(unit.options.defines):
            if stated.partition("(")[0] == name:
                return UNDEFINED if body is None else _flag(stated, body)
        bodies = {dict(build.defines).get(name) for build in self._project.targets.of(unit)}
        if len(bodies) == 1 and (body := bodies.pop()) is not None:
            return _flag(name, body)
        return None

    def _from_includers(self, unit: Unit, name: str) -> State:
        definers, closure = self.definers.get(name, 0), self._includes.closure(unit)
        is_explained = definers & closure and name not in PREDEFINED and name not in self._project.build.macro_names
        fallback = UNDEFINED if is_explained and name not in self._modelled else self._from_outside(name)
        if not definers & ~closure:
            return fallback
        sites = [
            site
            for site in self._includes.includers(unit)
            if self._includes.ancestors(site[0]) != site[0].bit or self._includes.closure(site[0]) & definers & ~closure
        ]
        sites = [site for site in sites if not self._is_repeated(unit, site[0], site[1].start, name)]
        if not sites:
            return fallback
        states = []
        for includer, include in sites[:MAX_INCLUDERS_ASKED]:
            state = self._change(includer, name, sum(e.start < include.start for e in self._events_in(includer, name)))
            if Bodiless.INHERITED in state:
                entry = self._at_entry(includer, name)
                state = self._after(fallback if entry is UNKNOWN else entry, state)
            states.append(state)
        if all(state == states[0] for state in states):
            return states[0]
        disputed: State = {}
        for state in states:
            _add(disputed, state, POSSIBLE_LAYER)
        return disputed

    def _is_repeated(self, header: Unit, includer: Unit, offset: int, name: str) -> bool:
        """Whether the file that is asking about a name has already been read by the time of an `#include`."""
        asking = self._asking.get(name, 0) & self._includes.closure(header) & self.definers.get(name, 0)
        earlier = (event.cause for event in self._events_in(includer, name) if event.start < offset) if asking else ()
        return any(isinstance(cause, Unit) and self._includes.closure(cause) & asking for cause in earlier)

    def _from_outside(self, name: str) -> State:
        """What a name means if the project does not say."""
        if name not in self._outside:
            if name in PREDEFINED:
                state = _PREDEFINED
            elif name in self._modelled:
                state = self._after(UNDEFINED, self._exported(self.library, name))
            elif name == "__cplusplus":
                state = _flag(name, "__culint_cplusplus")
            else:
                state = UNDEFINED if is_other_platform(name) else UNKNOWN
            self._outside[name] = state
        return self._outside[name]


@cache
def _flag(name: str, body: str) -> State:
    name, bracket, parameters = name.partition("(")
    return {Macro(Define(name, parameters.rstrip(")") if bracket else None, body, 0, 0, TOP_LEVEL), ""): ALWAYS}


def _add(into: State, state: State, within: Layered) -> None:
    for meaning, where in state.items():
        if where & within:
            into[meaning] = into.get(meaning, 0) | where & within


Lookup: TypeAlias = Callable[[str, int], State]
