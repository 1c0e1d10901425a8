"""The GPU's capability as values, and what users state about it."""

import re
from functools import cache

from culint.cuda.configs import EVERY_GPU, OF_TARGET, OF_TOOLKIT, Configs, of_targets, targets_in
from culint.cuda.toolkits import FUTURE_GPU, GPUS, TARGETS
from culint.cuda.truth import Truth, surely
from culint.parse import syntax as s
from culint.parse.lowering import parse_expression
from culint.preprocess.evaluator import Evaluator
from culint.preprocess.loading import loading_of
from culint.preprocess.unit_build import UnitBuild
from culint.preprocess.values import OPAQUE, OPAQUE_VALUE, NonNull, Value, binary, collected, constant, extent, truth_of

_COLUMNS = [(gpu.capability, surely(OF_TARGET[gpu])) for gpu in (*GPUS, FUTURE_GPU)]
MAJOR: Value = collected((capability.major, where) for capability, where in _COLUMNS)
MINOR: Value = collected((capability.minor, where) for capability, where in _COLUMNS)
PARTS = {"major": MAJOR, "minor": MINOR}

ARCH_LIST = "__culint_arch_list"
ASSUMPTION = re.compile(r"culint:\s*assume\[([^\]\n]*)\]")


class Properties(NonNull):
    """A `cudaDeviceProp`."""


PROPERTIES = Properties()
PROPERTIES_VALUE = constant(PROPERTIES)


class _Stated(Evaluator):
    def operand(self, node: s.Node) -> Value:
        if isinstance(node, s.Name) and node.name == "sm":
            return binary("+", binary("*", MAJOR, constant(10)), MINOR)
        return PARTS.get(node.name, OPAQUE_VALUE) if isinstance(node, s.Name) else OPAQUE_VALUE


@cache
def stated_value(text: str) -> Value:
    """An expression of `major`, `minor` and `sm`, from the settings or a comment."""
    tree = parse_expression(text)
    return OPAQUE_VALUE if tree is None else _Stated().value(tree)


@cache
def arch_lists(build: UnitBuild) -> dict[tuple[int, ...], Configs]:
    """The values of `__CUDA_ARCH_LIST__`, with the toolkits that give each."""
    lists: dict[tuple[int, ...], Configs] = {}
    for row in OF_TOOLKIT.values():
        numbers = tuple(sorted({target.number * 10 for target in targets_in(build.possible & row)}))
        lists[numbers] = lists.get(numbers, 0) | row
    return lists


@cache
def ptx_version(build: UnitBuild) -> Value:
    """The capability that the code which each GPU loads was compiled for, as `cudaFuncAttributes` gives it."""
    loading = loading_of(build)
    if not loading.is_known:
        return OPAQUE_VALUE
    numbers = {image.virtual.number for image in loading.image_of.values()}
    known = collected(
        (number, surely(loading.on_gpus(of_targets(target for target in TARGETS if target.number == number))))
        for number in sorted(numbers)
    )
    return collected((*known.items(), (OPAQUE, surely(EVERY_GPU) & ~extent(known))))


def stated_truth(text: str) -> Truth:
    return truth_of(stated_value(text))
