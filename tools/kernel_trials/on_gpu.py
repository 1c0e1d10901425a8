"""Launch guarded kernels from the PTX that `label` has kept, and compare what the GPU does with what the PTX says.

    python -m tools.kernel_trials.on_gpu verdicts.ptx

It needs only NVIDIA's driver. A GPU compiles the PTX of any older target, so one GPU shows each target's body. This
runs the projects' kernels, with made-up arguments: every pointer is one buffer, and every number is the same.
Leave out the files of kernels that wait for other GPUs.
"""

import ctypes
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.kernel_trials.ptx import Module, verdicts

_NAME = re.compile(r"(.*)_for_(\d+\.\d)_with_")  # no `a` target, whose PTX only one GPU takes
_PARAMETER = re.compile(r"\.param [^,)]*?\.[a-z]+(\d+) [^,)\[]*(?:\[(\d+)\])?")
_MOST_BYTES_OF_PTX, _SECONDS = 3_000_000, 40
_BUFFER, _FILLING, _NUMBER, _THREADS, _SHARED = 1 << 26, 0x3C003C00, 128, 128, 48 << 10
_TRAPS = (710, 715, 719)  # the driver's errors for an assertion, an illegal instruction and a failed launch
_BAD_ACCESS = (700, 716, 717)


def chosen(folder: Path) -> Iterator[tuple[Path, str, str]]:
    """A file, a kernel in it and its verdict. Of the instances that differ by target, one of each name and kind."""
    by_source = defaultdict[str, list[Path]](list)
    for path in sorted(folder.iterdir()):
        if (name := _NAME.match(path.name)) and 0 < path.stat().st_size < _MOST_BYTES_OF_PTX:
            by_source[name[1]].append(path)
    for paths in by_source.values():
        modules, seen = {str(path): Module(path.read_text()) for path in paths}, set[tuple[str, ...]]()
        for kernel in sorted(set.intersection(*(set(each.kernels) for each in modules.values()))):
            said = verdicts({path: module.effects(kernel) for path, module in modules.items()})
            kind = (re.split(r"I[A-Z\d]|EP|Pv", kernel)[0], *said.values())
            if len(set(said.values())) > 1 and kind not in seen:
                seen.add(kind)
                yield from ((Path(path), kernel, verdict) for path, verdict in said.items())


def _arguments(ptx: str, kernel: str, buffer: int) -> list[bytes]:
    head = ptx[ptx.index(f".entry {kernel}(") :].partition(")")[0]
    pointer, number = buffer.to_bytes(8, "little"), _NUMBER.to_bytes(4, "little")
    return [
        pointer * (int(length) // 8 + 1) if length else pointer if bits == "64" else number
        for bits, length in _PARAMETER.findall(head)
    ]


def _launch(path: str, kernel: str) -> str:
    """A trap spoils the context, so each launch has a process of its own."""
    cuda, ptx = ctypes.CDLL("libcuda.so.1"), Path(path).read_text()
    context, module, function, buffer = (ctypes.c_void_p() for _ in range(4))
    size = ctypes.c_size_t(_BUFFER)
    if status := (
        cuda.cuInit(0)
        or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        or cuda.cuCtxSetCurrent(context)
        or cuda.cuModuleLoadData(ctypes.byref(module), ptx.encode())
        or cuda.cuModuleGetFunction(ctypes.byref(function), module, kernel.encode())
        or cuda.cuMemAlloc_v2(ctypes.byref(buffer), size)
        or cuda.cuMemsetD32_v2(buffer, _FILLING, ctypes.c_size_t(_BUFFER // 4))
    ):
        return f"not loaded ({status})"
    values = [ctypes.create_string_buffer(each) for each in _arguments(ptx, kernel, buffer.value or 0)]
    given = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
    static = ctypes.c_int()
    cuda.cuFuncGetAttribute(ctypes.byref(static), 1, function)
    if status := cuda.cuLaunchKernel(function, 1, 1, 1, _THREADS, 1, 1, _SHARED - static.value, None, given, None):
        return f"not launched ({status})"
    if status := cuda.cuCtxSynchronize():
        return "traps" if status in _TRAPS else "reads or writes astray" if status in _BAD_ACCESS else f"error {status}"
    after = ctypes.create_string_buffer(_BUFFER)
    cuda.cuMemcpyDtoH_v2(after, buffer, size)
    return "changes nothing" if after.raw == _FILLING.to_bytes(4, "little") * (_BUFFER // 4) else "stores"


def _observed(trial: tuple[Path, str, str]) -> str:
    command = [sys.executable, "-m", "tools.kernel_trials.on_gpu", str(trial[0]), trial[1]]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return "does not end"
    return done.stdout.rstrip().rpartition("\n")[2] or "crashes"


def main(words: list[str]) -> None:
    if len(words) == 2:
        print(f"\n{_launch(*words)}")
        return
    trials = [*chosen(Path(words[0]))]
    with ThreadPoolExecutor(8) as pool:
        results = [*zip(trials, pool.map(_observed, trials), strict=True)]
    for (path, kernel, verdict), observed in results:
        print(f"{path.name} {kernel[:80]}: PTX {verdict}, GPU {observed}")
    for (verdict, observed), count in sorted(Counter((trial[2], observed) for trial, observed in results).items()):
        print(f"{count:4} PTX {verdict}, GPU {observed}")


if __name__ == "__main__":
    main(sys.argv[1:])
