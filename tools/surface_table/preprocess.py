"""One pass of nvcc's preprocessor over a release's headers, run with GCC as nvcc runs it."""

import re
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from culint.cuda.toolkits import Target, Version
from tools.nvidia_packages import from_conda_forge, unpack

# CUDA 11.7 has no CCCL package. It ships the same CUB and Thrust series as 11.8.
_OLDEST_CCCL = Version(11, 8)
# These releases' wheels leave out every header that has no suffix, which is most of libcu++.
_INCOMPLETE_CCCL_WHEELS = (Version(12, 0), Version(12, 1), Version(12, 2))
_LINE_MARKER = re.compile(r'^# \d+ "(.*)".*\n', re.MULTILINE)


class PreprocessError(RuntimeError):
    """GCC gave up, so its output lacks declarations that the release has."""


@cache
def runtime_folder(toolkit: Version) -> Path:
    return unpack("runtime", toolkit) / "include"


@cache
def cccl_folder(toolkit: Version) -> Path:
    if toolkit in _INCOMPLETE_CCCL_WHEELS:
        prefix = from_conda_forge("cccl-conda", toolkit, f"cuda-cccl_linux-64={toolkit}")
        return prefix / "targets" / "x86_64-linux" / "include"
    folder = unpack("cccl", max(toolkit, _OLDEST_CCCL)) / "include"
    return folder / "cccl" if (folder / "cccl").is_dir() else folder


@cache
def include_folders(toolkit: Version) -> tuple[Path, ...]:
    return runtime_folder(toolkit), unpack("nvcc", toolkit) / "include", cccl_folder(toolkit)


def run(
    toolkit: Version, target: Target | None, headers: Iterable[str], *options: str
) -> subprocess.CompletedProcess[str]:
    """Preprocess a file that includes `headers`. A target of None is the host pass."""
    command = ["gcc", "-E", "-x", "c++", "-std=c++17", "-w", *options]
    command += [f"-D{macro}" for macro in predefined(toolkit, target)]
    command += [f"-I{folder}" for folder in include_folders(toolkit)]
    source = "".join(f"#include <{header}>\n" for header in ("cuda_runtime.h", *headers))
    result = subprocess.run([*command, "-"], input=source, capture_output=True, encoding="latin-1", check=False)
    if "fatal error" in result.stderr:
        raise PreprocessError(f"CUDA {toolkit}, {target or 'host'}: {result.stderr[-400:]}")
    return result


def text_from(folders: Iterable[Path], output: str) -> str:
    """The part of the preprocessor's output that comes from files under these folders."""
    prefixes = tuple(map(str, folders))
    pieces = _LINE_MARKER.split(output)
    return "".join(text for path, text in zip(pieces[1::2], pieces[2::2], strict=True) if path.startswith(prefixes))


def predefined(toolkit: Version, target: Target | None) -> list[str]:
    """What `nvcc --dryrun` shows."""
    macros = ["__CUDACC__", "__NVCC__", "__NVCC_DIAG_PRAGMA_SUPPORT__", "__CUDACC_EXTENDED_LAMBDA__"]
    for prefix in ("__CUDACC_VER", "__CUDA_API_VER"):
        macros += [f"{prefix}_MAJOR__={toolkit.major}", f"{prefix}_MINOR__={toolkit.minor}"]
    macros += ["__CUDACC_VER_BUILD__=99", f"__CUDA_ARCH_LIST__={(target.number if target else 80) * 10}"]
    if toolkit >= (12, 8):
        macros.append("__CUDACC_DEVICE_ATOMIC_BUILTINS__")
    if target is None:
        return macros
    arch = target.number * 10
    macros += [f"__CUDA_ARCH__={arch}", "CUDA_DOUBLE_MATH_FUNCTIONS"]
    if target.suffix == "a":
        macros.append(f"__CUDA_ARCH_FEAT_SM{target.number}_ALL")
    if target.suffix == "a" and toolkit >= (12, 9):
        macros.append(f"__CUDA_ARCH_SPECIFIC__={arch}")
    if target.suffix and toolkit >= (12, 9):
        macros.append(f"__CUDA_ARCH_FAMILY_SPECIFIC__={arch}")
    return macros
