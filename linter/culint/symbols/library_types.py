"""The types of what the toolkit declares, where its headers are not in sight."""

import re
from collections.abc import Sequence

from culint.cuda import overloads, surface
from culint.cuda.builtin_types import builtin_named
from culint.cuda.layouts import toolkit_type
from culint.cuda.prototypes import ANY, HALVES, bare
from culint.symbols import types as t
from culint.symbols.environment import Lazy

_VECTOR = re.compile(r"(u?)(char|short|int|long|longlong|float|double)[1-4](?:_\d+a)?")
_PAIRS = {"__half2": "__half", "__nv_bfloat162": "__nv_bfloat16"}
_API_STRUCTS = ("cudaMemLocation", "CUmemLocation")
_DEVICE_NUMBERS = ("cudaCpuDeviceId", "cudaInvalidDeviceId")
THREAD_POSITIONS = {"threadIdx": "uint3", "blockIdx": "uint3", "blockDim": "dim3", "gridDim": "dim3"}


def is_known(name: str) -> bool:
    """Whether the toolkit declares a name, so that no function of the project's need be looked for."""
    return toolkit_type(name) is not None


def of_name(name: t.External) -> t.Argument:
    """A variable, or a member of a type that is not in sight."""
    owner = name.owner
    if name.name in _DEVICE_NUMBERS:
        return t.INT
    if owner is None:
        return t.External(THREAD_POSITIONS[name.name]) if name.name in THREAD_POSITIONS else t.UNKNOWN
    if type(owner) is not t.External or name.name not in ("x", "y", "z", "w"):
        return t.UNKNOWN
    if vector := _VECTOR.fullmatch("uint3" if owner.name == "dim3" else owner.name):
        sign = "unsigned " if vector[1] else "signed " if vector[2] == "char" else ""
        return t.Builtin(sign + vector[2].replace("longlong", "long long"))
    return t.External(_PAIRS[owner.name]) if owner.name in _PAIRS else t.UNKNOWN


def toolkit_name(type_: t.Argument) -> str:
    """A type as the toolkit's prototypes spell it. ANY for one that they cannot hold."""
    type_ = t.decayed(type_)
    if type(type_) is t.Pointer:
        return f"{toolkit_name(type_.target)}*"
    if type(type_) is t.External and not type_.qualifier and not type_.owner:
        return type_.name if toolkit_type(type_.name) or type_.name in _API_STRUCTS else ANY
    return type_.name if type(type_) is t.Builtin and type_.name in overloads.NUMBERS else ANY


def _named(name: str) -> t.Argument:
    if name.endswith("*"):
        return t.Pointer(_named(name[:-1]))
    return t.Builtin(name) if builtin_named(name) else t.External(name) if toolkit_type(name) else t.UNKNOWN


def of_call(callee: t.External, arguments: Sequence[Lazy]) -> t.Argument:
    if callee.owner is None and toolkit_type(callee.name):
        return callee
    if callee.name.endswith("data_ptr") and callee.arguments:  # a tensor's
        return t.wrapped(t.Pointer, callee.arguments[0])
    if callee.owner or callee.qualifier or not overloads.is_declared(callee.name):
        return t.UNKNOWN
    # C++ adds overloads to C's maths functions, so that only an exact match tells which is meant.
    is_open = callee.name in surface.entries("standard")
    if not is_open and (result := overloads.of_call(callee.name, (ANY,) * len(arguments)).result) != ANY:
        return _named(result)
    ways = t.combinations(tuple(each.get() for each in arguments))
    return t.one_of((_result(callee.name, tuple(map(toolkit_name, way)), is_open), where) for way, where in ways)


def _result(function: str, arguments: tuple[str, ...], must_be_exact: bool) -> t.Argument:
    resolution = overloads.of_call(function, arguments)
    is_exact = resolution.chosen is not None and tuple(map(bare, resolution.chosen.parameters)) == arguments
    return _named(resolution.result) if is_exact or not must_be_exact else t.UNKNOWN


def of_operator(operator: str, operands: Sequence[t.Argument]) -> t.Argument:
    names = tuple(map(toolkit_name, operands))
    return t.UNKNOWN if HALVES.isdisjoint(names) else _named(overloads.of_operator(operator, names).result)
