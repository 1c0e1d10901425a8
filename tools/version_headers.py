"""Measure which of the toolkit's headers define CUDA_VERSION: python -m tools.version_headers [--verify]"""

import argparse
import json
import sys
from pathlib import Path

from culint.cuda.toolkits import DATA_FOLDER, Version
from tools.nvidia_packages import PACKAGED_TOOLKITS
from tools.surface_table.preprocess import PreprocessError, include_folders, run

TABLE = Path(DATA_FOLDER, "version_headers.json")

_PATTERNS = (
    "cuda.h", "cudaTypedefs.h", "cuComplex.h", "cuda_awbarrier.h", "cuda_[bf][fp]*.h", "cuda_device_runtime_api.h",
    "cuda_occupancy.h", "cuda_pipeline*.h", "cuda_runtime*.h", "cooperative_groups.h", "cooperative_groups/*.h",
    "builtin_types.h", "device_*.h", "driver_*.h", "library_types.h", "math_*.h", "mma.h", "vector_*.h", "nv/target",
    "cub/cub.cuh", "cub/block/*.cuh", "cub/warp/*.cuh", "cuda/atomic", "cuda/barrier", "cuda/pipeline", "cuda/ptx",
    "cuda/std/array", "cuda/std/c[a-z]*", "cuda/std/limits", "cuda/std/t[uy]p*", "cuda/std/utility",
    "thrust/device_*.h", "thrust/host_vector.h", "thrust/complex.h", "thrust/reduce.h", "thrust/sort.h",
)  # fmt: skip


def _headers(toolkit: Version) -> set[str]:
    found = ((folder, folder.glob(pattern)) for folder in include_folders(toolkit) for pattern in _PATTERNS)
    return {path.relative_to(folder).as_posix() for folder, paths in found for path in paths if path.is_file()}


def _providing(toolkit: Version, headers: list[str]) -> list[str]:
    """Found by halving, because few do. A header that cannot be read alone may provide it."""
    try:
        if not headers or "#define CUDA_VERSION " not in run(toolkit, None, headers, "-dM").stdout:
            return []
    except PreprocessError:
        pass
    half = len(headers) // 2
    return _providing(toolkit, headers[:half]) + _providing(toolkit, headers[half:]) if half else headers


def measure() -> dict[str, list[str]]:
    seen: set[str] = set()
    providing: set[str] = set()
    for toolkit in PACKAGED_TOOLKITS:
        print(f"CUDA {toolkit}", file=sys.stderr)
        headers = _headers(toolkit)
        seen |= headers
        providing.update(_providing(toolkit, sorted(headers - providing)))
    return {"never_define_cuda_version": sorted(seen - providing)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verify", action="store_true", help="compare with the table instead of writing it")
    is_verifying = parser.parse_args().verify
    text = json.dumps(measure(), indent=1) + "\n"
    if is_verifying:
        return int(text != TABLE.read_text())
    TABLE.write_text(text)
    return 0


if __name__ == "__main__":
    sys.exit(main())
