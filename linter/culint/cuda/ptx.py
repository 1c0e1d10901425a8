"""Which toolkits and targets accept a PTX instruction. The table and its notation are in docs/ptx-table.md."""

import os
import re
from functools import cache, lru_cache
from typing import NamedTuple

import msgspec

from culint.cuda.configs import DEVICE, OF_TARGET, OF_TOOLKIT, Configs, of_targets, of_toolkits, toolkit_range, union
from culint.cuda.ptx_forms import Form, features
from culint.cuda.toolkits import (
    DATA_FOLDER,
    FUTURE_GPU,
    FUTURE_TOOLKIT,
    GPUS,
    MAX_ISA,
    NEWEST_TOOLKIT,
    OLDEST_TOOLKIT,
    TARGETS,
    Target,
    Version,
)

__all__ = ["TABLE_PATH", "Entry", "Form", "Table", "accepted_by", "minimum_isa", "shipped_table"]

TABLE_PATH = os.path.join(DATA_FOLDER, "ptx.json")
_REMEMBERED_FORMS = 1 << 14


class Entry(msgspec.Struct, omit_defaults=True):
    """One opcode or special register. A form must meet the requirement of every rule whose words it has."""

    modifiers: str = ""
    rules: dict[str, str] = {}


class _Rule(NamedTuple):
    present: frozenset[str]
    absent: frozenset[str]
    requirement: str


class _Clause(NamedTuple):
    configs: Configs
    isa: Version


class Table:
    """Answers for one set of entries. An opcode's rules are read when it is first asked about."""

    def __init__(self, entries: dict[str, Entry]) -> None:
        self._entries = entries
        self._every_modifier = frozenset(" ".join(entry.modifiers for entry in entries.values()).split())
        self._read: dict[str, tuple[frozenset[str], list[_Rule]]] = {}

    def accepted_by(self, form: Form) -> Configs | None:
        requirements = self._requirements(form)
        if requirements is None:
            return None
        accepted = DEVICE
        for requirement in requirements:
            accepted &= _meeting(requirement)
        return accepted or None  # What nothing accepts is a mistake that no guard would mend.

    def minimum_isa(self, form: Form, target: Target) -> Version | None:
        accepted = (self.accepted_by(form) or 0) & OF_TARGET.get(target, 0)
        if not accepted:
            return None
        # The newest toolkit decides, so that an old one's leniency does not count.
        newest = 1 << accepted.bit_length() - 1
        floors = (
            min(clause.isa for clause in _clauses(requirement) if clause.configs & newest)
            for requirement in self._requirements(form) or ()
        )
        return max(floors, default=MAX_ISA[OLDEST_TOOLKIT])

    def _requirements(self, form: Form) -> list[str] | None:
        if form.opcode not in self._entries or not self._every_modifier.issuperset(form.modifiers):
            return None
        modifiers, rules = self._opcode(form.opcode)
        if not modifiers.issuperset(form.modifiers):
            if modifiers.isdisjoint(form.modifiers):
                return None
            # A pairing that was never measured: trust only the rules that hold whatever else is there.
            form = Form(form.opcode, tuple(filter(modifiers.__contains__, form.modifiers)), None, complete=False)
        words = features(form)
        return [
            requirement
            for present, absent, requirement in rules
            if present <= words and (not absent or (form.complete and absent.isdisjoint(words)))
        ]

    def _opcode(self, opcode: str) -> tuple[frozenset[str], list[_Rule]]:
        if opcode not in self._read:
            entry = self._entries[opcode]
            rules = [_read_rule(words.split(), requirement) for words, requirement in entry.rules.items()]
            self._read[opcode] = frozenset(entry.modifiers.split()), rules
        return self._read[opcode]


@cache
def shipped_table() -> Table:
    with open(TABLE_PATH, "rb") as file:
        return Table(msgspec.json.decode(file.read(), type=dict[str, Entry]))


@lru_cache(maxsize=_REMEMBERED_FORMS)
def accepted_by(form: Form) -> Configs | None:
    """The device passes whose ptxas accepts the form. None for an unknown instruction."""
    return shipped_table().accepted_by(form)


@lru_cache(maxsize=_REMEMBERED_FORMS)
def minimum_isa(form: Form, target: Target) -> Version | None:
    """The PTX ISA that the form needs on a target, which may itself need a later one.

    None if the form is unknown or no toolkit accepts it there. Nothing older than 6.0 is told apart.
    """
    return shipped_table().minimum_isa(form, target)


def _read_rule(words: list[str], requirement: str) -> _Rule:
    present = frozenset(word for word in words if word[0] not in "!*")
    return _Rule(present, frozenset(word[1:] for word in words if word[0] == "!"), requirement)


@cache
def _meeting(requirement: str) -> Configs:
    return union(clause.configs for clause in _clauses(requirement))


def _clauses(requirement: str) -> list[_Clause]:
    return [_read_clause(text) for text in requirement.split("; ")]


@cache
def _read_clause(text: str) -> _Clause:
    """`sm_89 sm_100+ from ISA 8.1`, or `sm_80 in CUDA 11.8 to 12.0`."""
    names, *_ = re.split(" from | in ", text)
    bounds = [Version.parse(bound) for bound in re.findall(r"\d+\.\d+", text)]
    if " in CUDA " in text:
        rows, isa = toolkit_range(bounds[0], bounds[-1]), MAX_ISA[bounds[0]]
    else:
        isa = bounds[0] if bounds else MAX_ISA[OLDEST_TOOLKIT]
        rows = of_toolkits(toolkit for toolkit, top in MAX_ISA.items() if top >= isa)
    if rows & OF_TOOLKIT[NEWEST_TOOLKIT]:
        rows |= OF_TOOLKIT[FUTURE_TOOLKIT]
    columns = union(map(_read_targets, names.split()))
    if columns & OF_TARGET[GPUS[-1]]:
        columns |= OF_TARGET[FUTURE_GPU]
    return _Clause(rows & columns, isa)


@cache
def _read_targets(name: str) -> Configs:
    first = Target.parse(name.removesuffix("+"))
    return (
        of_targets(target for target in TARGETS if target.number >= first.number) if "+" in name else OF_TARGET[first]
    )
