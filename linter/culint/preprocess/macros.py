"""What a macro's name means at a place, worked out on demand through the include graph.

A header is evaluated once, in its own context. It asks its includers only about names that it cannot explain itself.
"""

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from culint.cuda.configs import union
from culint.cuda.macro_names import is_other_platform
from culint.cuda.predefined import PREDEFINED
from culint.cuda.toolkits import DATA_FOLDER
from culint.cuda.truth import ALWAYS, Layered, possibly, surely
from culint.parse.expansion import Macro
from culint.parse.scan import scan
from culint.parse.summary import TOP_LEVEL, Define
from culint.preprocess.macro_history import History, Subject
from culint.preprocess.macro_states import (
    BY_NVCC,
    INHERITED,
    REACHED,
    UNDEFINED,
    UNKNOWN,
    Bodiless,
    Meaning,
    State,
    States,
)
from culint.preprocess.unit import SPLICED, Unit
from culint.source.files import Files

if TYPE_CHECKING:
    from culint.preprocess.project import Project

__all__ = ["UNDEFINED", "UNKNOWN", "Bodiless", "Lookup", "Macros", "Meaning", "State"]

Lookup: TypeAlias = Callable[[str, int], State]
# The states in which a file may be entered, each with the configurations in which it can be the one.
_Entries: TypeAlias = list[tuple[State, Layered]]

# Past this many files above a header that also reach a definition, the order of their includes is not followed.
MAX_INCLUDERS = 500
_FEW_DEFINERS = 3

LIBRARY_MACROS = os.path.join(DATA_FOLDER, "library_macros.h")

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


class Macros:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self._includes = project.includes
        self.states = States()
        self.library = Unit(project, LIBRARY_MACROS, scan(Files()[LIBRARY_MACROS]), len(project.units))
        self._modelled = {define.name for define in self.library.summary.defines}
        self._defines: dict[Unit, dict[str, list[Define]]] = {}
        self._histories: dict[tuple[Unit, Subject, int], History] = {}
        # For each file and name, the offset from which its state stays the same, and that state.
        self._settled: dict[tuple[Unit, str], tuple[int, State]] = {}
        self._entries: dict[tuple[Unit, str], State] = {}
        self._from_above: dict[tuple[Unit, str, Unit | None], _Entries] = {}
        self._left_by_definers: dict[str, list[Meaning]] = {}
        self._seeing: dict[int, int] = {}
        self._outside: dict[str, State] = {}
        self._of_define: dict[int, State] = {}
        self._of_flag: dict[tuple[str, str], State] = {}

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
        if offset >= SPLICED:
            inclusion, (_, offset) = self._includes.inclusion_at(offset), unit.locate(offset)
            before = self.lookup(unit, name, inclusion.directive)
            return self.states.after(before, self._effect(inclusion.unit, name, offset)[0])
        settled = self._settled.get((unit, name))
        if settled and offset >= settled[0]:
            return settled[1]
        if unit is not self.library and name not in self.definers and name not in self.flag_names:
            return self._from_outside(name)
        state, end = self._effect(unit, name, offset)
        if Bodiless.INHERITED in state:
            state = self.states.after(self._at_entry(unit, name), state)
        elif unit.is_header and self.definers.get(name, 0).bit_count() > 1:
            state = self._unless_overridden(unit, name, state)
        if offset >= end:
            self._settled[unit, name] = end, state
        return state

    def meanings(self, unit: Unit, name: str, offset: int) -> Iterable[Meaning]:
        """Those that `lookup` has, and perhaps more. It follows no `#include` if all the definers are included."""
        definers = self.definers.get(name, 0)
        is_included = definers and not definers & unit.bit and offset < SPLICED and name not in self.flag_names
        if not is_included or definers & ~self._includes.closure(unit) or definers.bit_count() > _FEW_DEFINERS:
            return self.lookup(unit, name, offset)
        if name not in self._left_by_definers:
            left = (self.lookup(each, name, each.summary.size) for each in self._project.units_in(definers))
            self._left_by_definers[name] = [*{meaning: None for state in left for meaning in state}]
        return self._left_by_definers[name]

    def exported(self, unit: Unit, name: Subject, already_read: int = 0) -> State:
        """The effect of including a file, given the guarded headers that will not be read again."""
        definers = name.bit if isinstance(name, Unit) else self.definers.get(name, 0)
        unread = definers & self._includes.closure(unit) & ~already_read
        if unread.bit_count() == 1 and unread & self._includes.sure_closure(unit):
            unit = self._project.units[unread.bit_length() - 1]
            already_read &= self._includes.closure(unit)
        if unit is name:
            return REACHED
        return self._history(unit, name, already_read).whole() if unread else INHERITED

    def _effect(self, unit: Unit, name: str, offset: int) -> tuple[State, int]:
        """That of a file up to an offset, and the offset from which the file changes nothing more.

        Where only one other file defines a name, the ways to that file are followed once for all of its macros.
        """
        definers = self.definers.get(name, 0)
        if definers.bit_count() != 1 or definers == unit.bit or unit is self.library:
            history = self._history(unit, name)
            return history.at(offset), history.end
        definer = self._project.units[definers.bit_length() - 1]
        history = self._history(unit, definer)
        reached = history.at(offset)
        if reached is INHERITED:
            return reached, history.end
        return self.states.substituted(reached, self._history(definer, name).whole()), history.end

    def defined_by(self, unit: Unit, define: Define) -> State:
        if define.body is None:
            return UNDEFINED
        if id(define) not in self._of_define:
            self._of_define[id(define)] = self.states.only(Macro(define, unit.path))
        return self._of_define[id(define)]

    def _history(self, unit: Unit, name: Subject, already_read: int = 0) -> History:
        key = (unit, name, already_read)
        if key not in self._histories:
            self._histories[key] = History(self, unit, name, already_read)
        return self._histories[key]

    def _at_entry(self, unit: Unit, name: str) -> State:
        if unit is self.library:
            return UNDEFINED if name in self._modelled else self._from_outside(name)
        if (unit, name) not in self._entries:
            self._entries[unit, name] = UNKNOWN  # what an include cycle sees
            self._entries[unit, name] = self._from_flags(unit, name) or self._from_includers(unit, name)
        return self._entries[unit, name]

    def _from_flags(self, unit: Unit, name: str) -> State | None:
        if name not in self.flag_names:
            return None
        for stated, body in reversed(unit.options.defines):
            if stated.partition("(")[0] == name:
                return UNDEFINED if body is None else self._flag(stated, body)
        bodies = {dict(build.defines).get(name) for build in self._project.targets.of(unit)}
        if len(bodies) == 1 and (body := bodies.pop()) is not None:
            return self._flag(name, body)
        return None

    def _flag(self, head: str, body: str) -> State:
        if (head, body) not in self._of_flag:
            name, bracket, parameters = head.partition("(")
            define = Define(name, parameters.rstrip(")") if bracket else None, body, 0, 0, TOP_LEVEL)
            self._of_flag[head, body] = self.states.only(Macro(define, ""))
        return self._of_flag[head, body]

    def _from_includers(self, unit: Unit, name: str) -> State:
        definers, closure = self.definers.get(name, 0), self._includes.closure(unit)
        is_explained = definers & closure and name not in PREDEFINED and name not in self._project.build.macro_names
        fallback = UNDEFINED if is_explained and name not in self._modelled else self._from_outside(name)
        entries = self._first_entries(unit, name) if definers & ~closure else []
        states = [(self.states.after(fallback, state), where) for state, where in entries]
        return self.states.agreed(_distinct(states)) if states else fallback

    def _unless_overridden(self, header: Unit, name: str, state: State) -> State:
        """An includer may have read the guarded file that defines a macro first, and then have redefined it."""
        outside = self.definers[name] & ~self._includes.closure(header)
        if not outside or self.definers[name] & header.bit or not self._includes.ancestors(header) & self._see(outside):
            return state
        paths = {
            unit.path
            for unit in self._project.units_in(outside)
            if any(define.body is None for define in self.defines_in(unit)[name])
        }
        entries = self._first_entries(header, name) if paths else []
        overriding = [
            (self.states.after(state, entry), where)
            for entry, where in entries
            if any(isinstance(meaning, Macro) and meaning.path in paths for meaning in entry)
        ]
        return self.states.agreed([(state, ALWAYS), *overriding])

    def _first_entries(self, header: Unit, name: str) -> _Entries:
        """Leaving out the ways to a header that come too late is dear, so it is done only where that matters."""
        if (
            self._includes.ancestors(header) & self._see(self.definers[name] & ~header.bit)
        ).bit_count() > MAX_INCLUDERS:
            return self._any_entry(header, name)
        if not self.definers[name] & header.bit and len(entries := self._entries_of(header, name, None)) < 2:
            return entries
        return self._entries_of(header, name, header)

    def _any_entry(self, header: Unit, name: str) -> _Entries:
        """Without following the includes: any other file that defines a name may have been read, or none."""
        ancestors, states = self._includes.ancestors(header), [INHERITED]
        for definer in self._project.units_in(self.definers[name] & ~header.bit):
            if ancestors & definer.bit:
                edges = self._includes.of(definer)
                leading = (include for include, other in edges if ancestors & other.bit)
                states += (self._history(definer, name).at(include.start) for include in leading)
            if ancestors & self._includes.ancestors(definer) & ~definer.bit:
                states.append(self._history(definer, name).whole())
        return _distinct([(state, ALWAYS) for state in states])

    def _entries_of(self, unit: Unit, name: str, wanted: Unit | None) -> _Entries:
        """Over every `#include` that leads to a file, but for those before which the `wanted` header has been read."""
        key = (unit, name, wanted)
        if key not in self._from_above:
            self._from_above[key] = []  # what an include cycle sees
            self._from_above[key] = self._ask_includers(unit, name, wanted)
        return self._from_above[key]

    def _ask_includers(self, unit: Unit, name: str, wanted: Unit | None) -> _Entries:
        includes, presence, definers = self._includes, self._project.presence, self.definers[name]
        ancestors = includes.ancestors(unit)
        if ancestors == unit.bit or not ancestors & self._see(definers & ~wanted.bit if wanted else definers):
            # A header that no source includes is never the first file of a compilation.
            return [(self._from_flags(unit, name) or INHERITED, ALWAYS)] if ancestors & includes.sources else []
        entries: _Entries = []
        for includer, include in includes.includers(unit):
            if wanted and self._has_been_read(wanted, name, includer, include.start):
                continue
            live = ALWAYS if include.arm == TOP_LEVEL else surely(possibly(presence.of_arm(includer, include.arm)))
            if not live:
                continue
            state, before = INHERITED, [(INHERITED, ALWAYS)]
            if includes.closure(includer) & definers:
                state = self._effect(includer, name, include.start)[0]
            if Bodiless.INHERITED in state or wanted:
                before = self._entries_of(includer, name, wanted)
                if not before and state is not INHERITED and not includes.ancestors(includer) & includes.sources:
                    before = [(INHERITED, ALWAYS)]
            entries += ((self.states.after(entry, state), live & where) for entry, where in before if live & where)
        return _distinct(entries)

    def _has_been_read(self, header: Unit, name: str, includer: Unit, offset: int) -> bool:
        """A definer that may have been read counts too: its effect there would depend on the answer being sought."""
        if self.definers[name] & header.bit:
            return bool(self._includes.possibly_before(includer, offset) & header.bit)
        return bool(self._includes.surely_before(includer, offset) & self._includes.guarded & header.bit)

    def _see(self, definers: int) -> int:
        """The files that may include one of these."""
        if definers not in self._seeing:
            self._seeing[definers] = union(map(self._includes.ancestors, self._project.units_in(definers)))
        return self._seeing[definers]

    def _from_outside(self, name: str) -> State:
        """What a name means if the project does not say."""
        if name not in self._outside:
            if name in PREDEFINED:
                state = BY_NVCC
            elif name in self._modelled:
                state = self.states.after(UNDEFINED, self._history(self.library, name).whole())
            elif name == "__cplusplus":
                state = self._flag(name, "__culint_cplusplus")
            else:
                state = UNDEFINED if is_other_platform(name) else UNKNOWN
            self._outside[name] = state
        return self._outside[name]


def _distinct(entries: _Entries) -> _Entries:
    by_state: dict[int, tuple[State, Layered]] = {}
    for state, where in entries:
        by_state[id(state)] = state, where | by_state.get(id(state), (state, 0))[1]
    return list(by_state.values())
