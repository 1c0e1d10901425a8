"""The types of what the toolkit declares, where its headers are not in sight."""

import re
from collections.abc import Sequence

from culint.cuda.layouts import toolkit_type
from culint.symbols import types as t
from culint.symbols.environment import Lazy

_VECTOR = re.compile(r"(u?)(char|short|int|long|longlong|float|double)[1-4](?:_\d+a)?")
_PAIRS = {"__half2": "__half", "__nv_bfloat162": "__nv_bfloat16"}
THREAD_POSITIONS = {"threadIdx": "uint3", "blockIdx": "uint3", "blockDim": "dim3", "gridDim": "dim3"}


def is_known(name: str) -> bool:
    """Whether the toolkit declares a name, so that no function of the project's need be looked for."""
    return toolkit_type(name) is not None


def of_name(name: t.External) -> t.Argument:
    """A variable, or a member of a type that is not in sight."""
    owner = name.owner
    if owner is None:
        return t.External(THREAD_POSITIONS[name.name]) if name.name in THREAD_POSITIONS else t.UNKNOWN
    if type(owner) is not t.External or name.name not in ("x", "y", "z", "w"):
        return t.UNKNOWN
    if vector := _VECTOR.fullmatch("uint3" if owner.name == "dim3" else owner.name):
        sign = "unsigned " if vector[1] else "signed " if vector[2] == "char" else ""
        return t.Builtin(sign + vector[2].replace("longlong", "long long"))
    return t.External(_PAIRS[owner.name]) if owner.name in _PAIRS else t.UNKNOWN


def of_call(callee: t.External, arguments: Sequence[Lazy]) -> t.Argument:
    if callee.owner is None and toolkit_type(callee.name):
        return callee
    if callee.name.endswith("data_ptr") and callee.arguments:  # a tensor's
        return t.wrapped(t.Pointer, callee.arguments[0])
    return t.UNKNOWN


def of_operator(operator: str, operands: Sequence[t.Argument]) -> t.Argument:
    first = operands[0]
    is_half = type(first) is t.External and first.name in (*_PAIRS, *_PAIRS.values())
    return first if is_half and operator in ("+", "-", "*", "/") and len(set(operands)) == 1 else t.UNKNOWN
