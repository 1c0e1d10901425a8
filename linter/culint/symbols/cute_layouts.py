"""The shapes of CuTe's static layouts, from their types alone. CuTe's own algebra takes minutes to follow."""

import re
from collections.abc import Sequence
from math import prod

from culint.parse import syntax as s
from culint.symbols import types as t

MAKERS = frozenset(("make_shape", "make_stride", "make_layout", "tile_to_shape", "composition", "select", "shape"))
MEASURES = ("size", "cosize")

_TUPLES = ("Shape", "Stride", "tuple")


def parts(type_: t.Argument) -> tuple[str, tuple[t.Argument, ...]]:
    """The name and the arguments of a type that is not the project's own."""
    if type(type_) is t.External:
        return type_.name, type_.arguments or ()
    if type(type_) is t.ClassType and (type_.symbol.is_model or type_.symbol.is_in_template_library):
        flat = (item for each in type_.arguments or () for item in (each.items if type(each) is t.Pack else (each,)))
        return type_.symbol.name, tuple(flat)
    return "", ()


def number(argument: t.Argument) -> int | None:
    """`128`, `cute::_128` or `cute::Int<128>`."""
    name, arguments = parts(argument)
    value = (
        int(name[1:])
        if re.fullmatch(r"_\d+", name)
        else arguments[-1]
        if name in ("integral_constant", "C")
        else argument
    )
    return value if isinstance(value, int) else None


def may_be(callee: t.Argument) -> bool:
    """Whether a function may be CuTe's, in sight or not."""
    if type(callee) is t.Overloads:
        return any(each.is_in_template_library and each.path[:1] == ("cute",) for each in callee.functions)
    return type(callee) is t.External and callee.owner is None and callee.qualifier in ((), ("cute",))


def is_written_out(layout: s.Node | str) -> bool:
    """As opposed to held in a variable, such as a tensor."""
    if isinstance(layout, s.Call) and isinstance(layout.callee, s.Name) and layout.callee.name in MAKERS:
        return all(map(is_written_out, layout.arguments))
    return isinstance(layout, s.Braces)


def made_by(maker: str, modes: Sequence[t.Argument], given: Sequence[t.Argument]) -> t.Argument:
    """A type with the shape of what one of the `MAKERS` gives. `modes` are its template's arguments."""
    if t.UNBOUND in given:
        return t.UNBOUND
    match maker, given:
        case "make_shape" | "make_stride", _:
            return _named("Shape", *given)
        case "make_layout", [shape, *stride] if parts(shape)[0] != "Layout":
            return _named("Layout", shape, *stride)
        case "tile_to_shape", [_, shape, *_]:
            return _named("Layout", shape)  # with a padded atom, its cosize is a lower bound
        case "composition", [outer, inner] if parts(inner)[0] == "Layout":
            return inner if parts(outer)[0] == "Swizzle" else _named("Layout", _shape_of(inner, ()), t.UNKNOWN)
        case "select", [whole] if parts(whole)[0] in _TUPLES:
            return _named("Shape", *(_shape_of(whole, (mode,)) for mode in modes))
        case "shape", [whole]:
            return _shape_of(whole, modes)
    return t.UNKNOWN


def measured(measure: str, modes: Sequence[t.Argument], type_: t.Argument) -> int | None:
    """`size<modes>(type{})`, the number of its coordinates, or `cosize(type{})`, the elements that they span."""
    sides = _numbers(_shape_of(type_, modes))
    name, arguments = parts(type_)
    if sides is None or (measure == "cosize" and (modes or name != "Layout")):
        return None
    if measure == "size" or len(arguments) == 1:
        return prod(sides)
    strides = _numbers(arguments[1])
    if strides is None or len(strides) != len(sides):
        return None
    return 1 + sum((side - 1) * abs(stride) for side, stride in zip(sides, strides, strict=True))


def _named(name: str, *arguments: t.Argument) -> t.External:
    return t.External(name, ("cute",), arguments)


def _shape_of(type_: t.Argument, modes: Sequence[t.Argument]) -> t.Argument:
    name, arguments = parts(type_)
    shape = arguments[0] if name == "Layout" and arguments else type_
    for mode in modes:
        name, arguments = parts(shape)
        shape = arguments[mode] if name in _TUPLES and isinstance(mode, int) and mode < len(arguments) else t.UNKNOWN
    return shape


def _numbers(shape: t.Argument) -> list[int] | None:
    """Those of a nested tuple, in order. None unless all are constants."""
    name, arguments = parts(shape)
    if name not in _TUPLES:
        return None if (value := number(shape)) is None else [value]
    inner = [each for each in map(_numbers, arguments) if each is not None]
    return [value for each in inner for value in each] if inner and len(inner) == len(arguments) else None
