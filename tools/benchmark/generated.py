"""Projects that grow in one direction, each as the text of its files by name."""

from collections.abc import Callable
from typing import NamedTuple

FLAGS = ("--archs", "7.5;8.0;9.0", "--min-cuda", "12.0")

_KERNEL = """\
__global__ void sum_@(int* out, int count) {
  int value = threadIdx.x < count ? out[threadIdx.x] : 0;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;");
  out[0] = __reduce_add_sync(0xffffffff, value);
#endif
}
"""
_LAUNCH = "void launch_@(int* out) { sum_@<<<1, 32>>>(out, 32); }\n"
_ENTRY = """\
void entry_@(int* out) {
  cudaDeviceProp properties;
  cudaGetDeviceProperties(&properties, 0);
  if (properties.major >= 8) launch_@(out);
}
"""


def _numbered(text: str, number: int) -> str:
    return text.replace("@", str(number))


def _files(size: int) -> dict[str, str]:
    return {f"kernel_{number}.cu": _numbered(_KERNEL + _LAUNCH + _ENTRY, number) for number in range(size)}


def _length(size: int) -> dict[str, str]:
    return {"kernels.cu": "".join(_files(size).values())}


def _includers(size: int) -> dict[str, str]:
    user = '#include "sum.cuh"\n' + _LAUNCH.replace("sum_@", "sum_0") + _ENTRY
    header = "#pragma once\nstatic " + _numbered(_KERNEL, 0)
    return {"sum.cuh": header} | {f"user_{number}.cu": _numbered(user, number) for number in range(size)}


def _depth(size: int) -> dict[str, str]:
    calls = "".join(f"void launch_{number + 1}(int* out) {{ launch_{number}(out); }}\n" for number in range(size))
    return {"chain.cu": _numbered(_KERNEL + _LAUNCH, 0) + calls + _numbered(_ENTRY, size)}


def _locals(size: int) -> dict[str, str]:
    copies = "".join(f"  int major_{number + 1} = major_{number};\n" for number in range(size))
    entry = _numbered(_ENTRY, 0).replace(
        "  if (properties.major", f"  int major_0 = properties.major;\n{copies}  if (major"
    )
    return {
        "locals.cu": _numbered(_KERNEL + _LAUNCH, 0) + entry.replace("  if (", f"  int major = major_{size};\n  if (")
    }


def _redefinitions(size: int) -> dict[str, str]:
    steps = "".join(f"#undef LEVEL\n#define LEVEL {number}\n#if LEVEL > 1\n#endif\n" for number in range(size))
    kernel = _KERNEL.replace(">= 800", ">= LEVEL")
    return {"macros.cu": f"{steps}#undef LEVEL\n#define LEVEL 800\n" + _numbered(kernel + _LAUNCH + _ENTRY, 0)}


class Direction(NamedTuple):
    what: str
    size: int  # the smaller of the two that are compared
    project: Callable[[int], dict[str, str]]


DIRECTIONS = (
    Direction("files", 150, _files),
    Direction("kernels in one file", 150, _length),
    Direction("includers of a header", 150, _includers),
    Direction("locals", 500, _locals),
    Direction("redefinitions of a macro", 500, _redefinitions),
    Direction("calls deep", 3000, _depth),
)
