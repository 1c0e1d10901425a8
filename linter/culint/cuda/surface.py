"""Which configurations have each header, name, overload, field and WMMA fragment of the toolkit.

The table lists only what some configuration lacks. Whatever it does not list counts as available everywhere.
"""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Literal, TypeAlias

import msgspec

from culint.cuda.configs import GRID, Configs, union
from culint.cuda.surface_availability import parse_availability
from culint.cuda.surface_types import accepts
from culint.cuda.toolkits import DATA_FOLDER

TABLE_FOLDER = os.path.join(DATA_FOLDER, "surface")

# `attributes` are refused even in a template that is never instantiated, and `emitted` only in code that is emitted.
# `standard` are the functions with plain names, such as `rsqrt`, that every configuration has.
# `constraints` are the letters of asm operands.
Kind: TypeAlias = Literal[
    "names", "headers", "overloads", "prototypes", "fields", "fragments", "attributes", "emitted", "standard",
    "constraints",
]  # fmt: skip
# A namespace, a function or a struct; then an availability; then the names, signatures or fields that have it.
Table: TypeAlias = dict[str, dict[str, list[str]]]

_MEASURED: dict[Kind, tuple[str, ...]] = {
    "names": ("api", "device", "cccl", "libraries", "builtins"),
    "headers": ("headers", "library_headers"),
    "overloads": ("overloads",),
    "prototypes": ("prototypes",),
    "fields": ("fields",),
    "fragments": ("fragments",),
    "standard": ("standard",),
    "constraints": ("constraints",),
}
_STATED = ("earlier", "compiler")


class Stated(msgspec.Struct, forbid_unknown_fields=True):
    """Facts that no packaged header shows. They can only narrow what was measured."""

    source: str
    tables: dict[Kind, Table]


def _read(name: str) -> bytes:
    with open(os.path.join(TABLE_FOLDER, f"{name}.json"), "rb") as file:
        return file.read()


@cache
def stated() -> list[Stated]:
    return [part for name in _STATED for part in msgspec.json.decode(_read(name), type=list[Stated])]


@cache
def _tables(kind: Kind) -> list[Table]:
    measured = [msgspec.json.decode(_read(name), type=Table) for name in _MEASURED.get(kind, ())]
    return measured + [part.tables[kind] for part in stated() if kind in part.tables]


@cache
def owners(kind: Kind) -> frozenset[str]:
    return frozenset().union(*_tables(kind))


@cache
def varying(kind: Kind) -> frozenset[str]:
    """The owners of which some entry is missing from some configuration."""
    return frozenset(owner for table in _tables(kind) for owner, groups in table.items() if groups.keys() != {".."})


@cache
def entries(kind: Kind, owner: str = "") -> Mapping[str, Configs]:
    """The configurations that have each listed member of a namespace, signature of a function or field of a struct."""
    found: dict[str, Configs] = {}
    for table in _tables(kind):
        for availability, listed in table.get(owner, {}).items():
            configs = parse_availability(availability)
            narrowed = {entry: found[entry] & configs for entry in found.keys() & listed}
            found |= dict.fromkeys(listed, configs)
            found |= narrowed
    return found


def having(kind: Kind, owner: str, entry: str) -> Configs:
    return entries(kind, owner).get(entry, GRID) if owner in owners(kind) else GRID


def accepting(function: str, arguments: Sequence[str]) -> Configs:
    """The configurations that have an overload which a call with these types may match."""
    return union(where for signature, where in entries("overloads", function).items() if accepts(signature, arguments))
