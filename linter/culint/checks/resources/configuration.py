"""What a launch asks for, read from the values between its chevrons or in its `cudaLaunchConfig_t`."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from culint.cuda.configs import EVERY_GPU, Configs, varies_by_target
from culint.cuda.truth import ALWAYS, disputed, freely, possibly
from culint.interpret.frame import Frame
from culint.interpret.objects import UNSET, Record
from culint.preprocess.values import OPAQUE_VALUE, Value, binary, constant, is_unknown, merged

CLUSTER = "cudaLaunchAttributeClusterDimension"
DEPENDENT = "cudaLaunchAttributeProgrammaticStreamSerialization"

_ONE, _ZERO = constant(1), constant(0)


class Number(NamedTuple):
    """One thing that a value surely is on some GPUs. It `is_chosen` if run-time data may make it another there."""

    value: int
    gpus: Configs
    is_chosen: bool = False


class Extent(NamedTuple):
    x: Value
    y: Value
    z: Value

    @property
    def at_least(self) -> Value:
        """The product of the sides that are known. Sides that data chooses apart are not known to meet."""
        total, has_choice = _ONE, False
        for side in self:
            is_chosen = bool(disputed(side.values()))
            if not (is_chosen and has_choice):
                known = merged(
                    *((constant(key) if isinstance(key, int) else _ONE, where) for key, where in side.items())
                )
                total, has_choice = binary("*", total, known), has_choice or is_chosen
        return total

    @property
    def is_known(self) -> bool:
        return all(map(is_known, self))


def is_known(value: Value) -> bool:
    return not any(map(is_unknown, value))


def numbers(frame: Frame, value: Value) -> list[Number]:
    """A choice by data counts only if no test of the GPU came before it, which may have been of the same data."""
    here = possibly(frame.state.path)
    chosen = disputed(value.values()) & here
    if chosen and any(each.arm is None and varies_by_target(each.true, EVERY_GPU) for each in frame.decisions):
        here &= ~chosen
    found = ((key, freely(where) & here) for key, where in value.items() if isinstance(key, int))
    return [Number(key, gpus, bool(gpus & chosen)) for key, gpus in found if gpus]


def field(whole: Value, name: Hashable, position: int | None = None, default: Value = OPAQUE_VALUE) -> Value:
    """A member of a struct that is set by name, or by its place in braces."""

    def of(key: Hashable) -> Value:
        if type(key) is not Record:
            return OPAQUE_VALUE
        first = key.fields.get(position) or (default if key.is_new else OPAQUE_VALUE)
        value = key.fields.get(name, first)
        return merged(*((first if each is UNSET else constant(each), where) for each, where in value.items()))

    return merged(*((of(key), where) for key, where in whole.items()))


def extent(value: Value) -> Extent:
    """A `dim3`, or a number that stands for one."""
    records: Value = {key: where for key, where in value.items() if type(key) is Record}
    rest = {key: where for key, where in value.items() if key not in records}
    ones = merged(*((_ONE if isinstance(key, int) else OPAQUE_VALUE, where) for key, where in rest.items()))
    sides = (field(records, name, position, _ONE) for position, name in enumerate("xyz"))
    return Extent(
        *(merged((side, ALWAYS), (other, ALWAYS)) for side, other in zip(sides, (rest, ones, ones), strict=True))
    )


class Configuration(NamedTuple):
    grid: Extent
    block: Extent
    shared: Value
    # Each option of `cudaLaunchKernelEx` that is surely given on some GPUs, with its value.
    options: tuple[tuple[str, Value, Configs], ...] = ()


def from_structure(frame: Frame, whole: Value) -> Configuration:
    count = field(whole, "numAttrs", 5, _ZERO)
    return Configuration(
        extent(field(whole, "gridDim", 0)),
        extent(field(whole, "blockDim", 1)),
        field(whole, "dynamicSmemBytes", 2, _ZERO),
        tuple(_options(frame, field(whole, "attrs", 4), count)),
    )


def _options(frame: Frame, array: Value, count: Value) -> Iterator[tuple[str, Value, Configs]]:
    """A pointer stands for what it points to, which is one option or an array of them."""
    counts = numbers(frame, count)
    for key, where in array.items():
        if type(key) is not Record:
            continue
        items = {0: constant(key)} if "id" in key.fields else key.fields
        for index, item in items.items():
            given = [each for each in counts if isinstance(index, int) and index < each.value and not each.is_chosen]
            ids = field(item, "id", 0)
            for name, its in ids.items():
                gpus = freely(where & its) & ~disputed(ids.values())
                for each in given if name in (CLUSTER, DEPENDENT) else ():
                    yield str(name), field(item, "val"), gpus & each.gpus
