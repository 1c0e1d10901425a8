"""Regenerate the libraries' part of the toolkit table from their headers, or verify it. Needs gcc."""

import re
import sys
from collections import defaultdict
from collections.abc import Callable

from culint.cuda.configs import NVCC, toolkit_range
from culint.cuda.toolkits import Version
from tools.data_files import parser_for, publish
from tools.nvidia_packages import PACKAGED_TOOLKITS, library_headers
from tools.surface_table import preprocess
from tools.surface_table.declarations import Declarations
from tools.surface_table.tabulate import render, spell

HEADERS = (
    "cublas_v2.h", "cublasLt.h", "cublasXt.h", "cufft.h", "cufftXt.h", "cusparse.h", "cusolverDn.h", "cusolverSp.h",
    "cusolverRf.h", "cusolverMg.h", "curand.h", "curand_kernel.h", "nvml.h", "nvtx3/nvToolsExt.h", "nvrtc.h",
    "npp.h", "nvjpeg.h",
)  # fmt: skip

_LIBRARY_NAME = re.compile(r"(?:cublas|cufft|cusparse|cusolver|curand|nvml|nvrtc|npp|nvjpeg)\w+", re.IGNORECASE)
# Include guards, and what moved to cuFFTMp, which is installed apart from the toolkit.
_LEFT_OUT = re.compile(r"_H_?$|DEPRECATED|^cufft(?:Box3d|XtSet(?:Distribution|Subformat))")


def _names(toolkit: Version) -> set[str]:
    folder = library_headers(toolkit)
    output = preprocess.run(toolkit, None, HEADERS, "-dD", f"-I{folder}").stdout
    declared = Declarations(preprocess.text_from([folder], output)).names
    return {name for name in declared if _LIBRARY_NAME.fullmatch(name) and not _LEFT_OUT.search(name)}


def _headers(toolkit: Version) -> set[str]:
    """Not those under `nvtx3/`, which projects often fetch for themselves."""
    return {path.name for path in library_headers(toolkit).glob("*.h")}


def _table(entries_of: Callable[[Version], set[str]]) -> str:
    """An entry counts as present from the first release that has it to the last."""
    having = defaultdict(list)
    for toolkit in PACKAGED_TOOLKITS:
        for entry in entries_of(toolkit):
            having[entry].append(toolkit)
    groups = defaultdict(list)
    for entry, toolkits in having.items():
        if (toolkits[0], toolkits[-1]) != (PACKAGED_TOOLKITS[0], PACKAGED_TOOLKITS[-1]):
            groups[spell(toolkit_range(toolkits[0], toolkits[-1]) & NVCC)].append(entry)
    return render({"": groups})


def main() -> int:
    check = parser_for("library_table", __doc__).parse_args().check
    texts = {"surface/libraries.json": _table(_names), "surface/library_headers.json": _table(_headers)}
    return publish(texts, check=check)


if __name__ == "__main__":
    sys.exit(main())
