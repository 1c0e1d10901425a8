"""The macros that nvcc and the toolkit's headers define, as a map from value to configurations."""

from collections.abc import Callable
from functools import cache

from culint.cuda.configs import DEVICE, GRID, NVCC, OF_TARGET, OF_TOOLKIT, Configs, of_toolkits
from culint.cuda.toolkits import MAX_ISA, NEWEST_TOOLKIT, Target, Version

_HAS_SPECIFIC_MACROS = of_toolkits(toolkit for toolkit in OF_TOOLKIT if toolkit >= (12, 9))


def _encoded(version: Version) -> int:
    return version.major * 1000 + version.minor * 10


def _isa(toolkit: Version) -> int:
    isa = MAX_ISA[min(toolkit, NEWEST_TOOLKIT)]
    return isa.major * 100 + isa.minor * 10


# The last two come from headers. They count as defined; a missing include is undefined-version-macro's business.
_BY_TOOLKIT: dict[str, tuple[Callable[[Version], int], Configs]] = {
    "__CUDACC__": (lambda _: 1, NVCC),
    "__NVCC__": (lambda _: 1, NVCC),
    "__CUDACC_VER_MAJOR__": (lambda toolkit: toolkit.major, NVCC),
    "__CUDACC_VER_MINOR__": (lambda toolkit: toolkit.minor, NVCC),
    "__CUDA_API_VER_MAJOR__": (lambda toolkit: toolkit.major, NVCC),
    "__CUDA_API_VER_MINOR__": (lambda toolkit: toolkit.minor, NVCC),
    "__culint_ptx_isa": (_isa, NVCC),
    "CUDART_VERSION": (_encoded, GRID),
    "CUDA_VERSION": (_encoded, GRID),
}
_BY_TARGET: dict[str, tuple[Callable[[Target], int | None], Configs]] = {
    "__CUDA_ARCH__": (lambda target: target.number * 10, DEVICE),
    "__CUDA_ARCH_SPECIFIC__": (lambda t: t.number * 10 if t.suffix == "a" else None, DEVICE & _HAS_SPECIFIC_MACROS),
    "__CUDA_ARCH_FAMILY_SPECIFIC__": (lambda t: t.number * 10 if t.suffix else None, DEVICE & _HAS_SPECIFIC_MACROS),
}
_FEATURE_MACROS = {f"__CUDA_ARCH_FEAT_SM{target.number}_ALL": target for target in OF_TARGET if target.suffix == "a"}

ARCH_MACROS = frozenset((*_BY_TARGET, *_FEATURE_MACROS))
VERSION_MACROS = frozenset(_BY_TOOLKIT) - {"__CUDACC__", "__NVCC__"}
# The PTX ISA is a property of the compiler, which a library may lower; it is not a test of the toolkit.
TOOLKIT_MACROS = VERSION_MACROS - {"__culint_ptx_isa"}
PREDEFINED = frozenset((*_BY_TOOLKIT, *ARCH_MACROS))


@cache
def values_of(name: str) -> dict[int, Configs]:
    """A predefined macro's values. It is undefined in the configurations that none of them covers."""
    if name in _FEATURE_MACROS:
        return {1: OF_TARGET[_FEATURE_MACROS[name]] & DEVICE}
    if name in _BY_TOOLKIT:
        of_toolkit, where = _BY_TOOLKIT[name]
        pairs: list[tuple[int | None, Configs]] = [(of_toolkit(toolkit), row) for toolkit, row in OF_TOOLKIT.items()]
    else:
        of_target, where = _BY_TARGET[name]
        pairs = [(of_target(target), column) for target, column in OF_TARGET.items()]
    values: dict[int, Configs] = {}
    for value, configs in pairs:
        if value is not None and configs & where:
            values[value] = values.get(value, 0) | configs & where
    return values
