"""Reading a CUTLASS kernel's type: what it is built from, and so where it works. CUTLASS itself is never run."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from culint.cuda import cutlass
from culint.symbols import types as t
from culint.symbols.classes import Classes
from culint.symbols.cute_layouts import number, parts

# Every kernel that needs some generation's tensor cores names one of these.
OPERATOR_CLASSES = (
    "OpClassTensorOp",
    "OpClassSparseTensorOp",
    "OpClassBlockScaledTensorOp",
    "OpClassBlockScaledSparseTensorOp",
)
TAG = re.compile(r"Sm\d+")
# The members that are a kernel or its mainloop, as opposed to a layout or an element type that is borrowed from one.
_WHOLE_KERNEL = re.compile(r"CollectiveOp|CollectiveMainloop|\w*Kernel|\w*Mma|[tT]ype")
_DEFAULTS = re.compile(r"Default\w*Configuration")
_FROM_TAG_TO_INSTRUCTION = 3  # after the tiles of a block and of a warp


class Requirement(NamedTuple):
    """`support` is None if the argument that decides is not known."""

    name: str = ""  # the tag or the schedule
    support: cutlass.Support | None = None


def namespace_of(type_: t.Argument) -> tuple[str, ...]:
    """As far as it is written, if the type is not in sight."""
    return type_.qualifier if type(type_) is t.External else type_.symbol.path if type(type_) is t.ClassType else ()


def requirement_of(classes: Classes, kernel: t.Argument) -> Requirement | None:
    """Of one of CUTLASS's kernels or adapters, or of a class that derives from one."""
    found = dict.fromkeys(each for base in classes.with_bases(kernel) for each in _requirements(base))
    if len({each.support for each in found}) > 1:
        return Requirement()
    return next(iter(found), None)


def _requirements(type_: t.Argument) -> Iterator[Requirement]:
    """The project's own classes are not looked into: they may use an argument on some targets only."""
    if type(type_) is t.Varying:
        yield from (each for option, _ in type_.options for each in [*_requirements(option)] or [Requirement()])
        return
    name, arguments = parts(type_)
    names = [parts(each)[0] for each in arguments]
    if name == "CollectiveBuilder":
        yield from _of_builder(namespace_of(type_), names)
    elif any(each in OPERATOR_CLASSES for each in names):
        yield from () if _DEFAULTS.fullmatch(name) or "Epilogue" in name else _of_instruction(arguments, names)
    elif name.startswith("Kernel") and (support := cutlass.scheduled_kernel(name)):
        yield Requirement(name, support)
    elif name and (getattr(type_, "owner", None) is None or _WHOLE_KERNEL.fullmatch(name)):
        yield from (each for part in t.parts(type_) for each in _requirements(part))


def _of_builder(namespace: tuple[str, ...], names: list[str]) -> Iterator[Requirement]:
    """An epilogue has a builder too, whose tag does not limit the kernel."""
    schedule = next((each for each in names if each.startswith("Kernel")), "")
    is_mainloop = "gemm" in namespace or (schedule and "conv" not in namespace)
    if is_mainloop and len(names) > 1 and names[1] in OPERATOR_CLASSES:
        if not names[0]:
            yield Requirement()
        elif support := cutlass.built_kernel(names[0], schedule):
            yield Requirement(names[0], support)


def _of_instruction(arguments: tuple[t.Argument, ...], names: list[str]) -> Iterator[Requirement]:
    """In CUTLASS 2's API the instruction's shape decides. The tag only gives it a default."""
    at = next((index for index, name in enumerate(names) if TAG.fullmatch(name)), None)
    if at is None:
        yield from [Requirement()] * any(type(each) is t.Unresolved for each in arguments)
        return
    shape = next(iter(arguments[at + _FROM_TAG_TO_INSTRUCTION :]), None)
    sizes = [each for each in map(number, parts(shape)[1]) if each is not None]
    if shape is None or _DEFAULTS.fullmatch(parts(getattr(shape, "owner", None))[0]):
        support = cutlass.default_kernel(names[at])
    elif parts(shape)[0] == "GemmShape" and len(sizes) == 3:
        element = t.spelled(arguments[0])
        support = cutlass.instruction(sizes[0], sizes[1], sizes[2], "tfloat32_t" if element == "float" else element)
    else:
        support = None
    yield Requirement(names[at], support)
