"""Whether the header that defines a version macro has been included at a place."""

import os
import re
from functools import cache

import msgspec

from culint.cuda.toolkits import DATA_FOLDER
from culint.parse.summary import TOP_LEVEL, Include
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit

# The header to include, and others that are sure to bring the macro with them.
HEADERS_OF = {
    "CUDA_VERSION": ("cuda.h", "cudaTypedefs.h"),
    "CUDART_VERSION": ("cuda_runtime_api.h", "cuda_runtime.h"),
    "CUBLAS_VERSION": ("cublas_v2.h", "cublas.h", "cublasLt.h"),
    "CUDNN_VERSION": ("cudnn.h", "cudnn_version.h"),
    "CUSPARSE_VERSION": ("cusparse.h",),
    "NCCL_VERSION_CODE": ("nccl.h",),
}

_SYSTEM_HEADER = re.compile(
    r"[a-z_]+|(?:sys|linux|bits)/\w+\.h|(?:assert|complex|ctype|dlfcn|errno|fcntl|float|inttypes|limits|malloc|math|memory"
    r"|omp|pthread|signal|std(?:arg|bool|def|int|io|lib)|strings?|time|unistd|[Ww]indows|\w*intrin)\.h"
)


@cache
def _without_cuda_version() -> frozenset[str]:
    with open(os.path.join(DATA_FOLDER, "version_headers.json"), "rb") as file:
        return frozenset(msgspec.json.decode(file.read())["never_define_cuda_version"])


def _outside_header_lacks(name: str, macro: str) -> bool:
    if _SYSTEM_HEADER.fullmatch(name):
        return True
    if macro == "CUDART_VERSION":
        return name == "cuda.h"
    return name in _without_cuda_version() or (macro != "CUDA_VERSION" and name == "cuda.h")


class Provision:
    """An include that is not in the project, and not known to lack the macro, may provide it."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._lacks: dict[tuple[Unit, str], bool] = {}
        self._sources: dict[tuple[Unit, str], Unit | None] = {}

    def is_sure(self, unit: Unit, offset: int, macro: str) -> bool:
        """Whether the file, or a header of the project that it includes, asks for it under no further condition."""
        around = {*unit.arms_around(unit.arm_at(offset)), TOP_LEVEL}
        includes, names = self._project.includes, HEADERS_OF[macro]
        for include in unit.summary.includes:
            if include.start < offset and include.arm in around:
                header = includes.resolve(unit, include)
                reached = self._project.units_in(includes.sure_closure(header)) if header else []
                nested = (each for other in reached for each in other.summary.includes if each.arm == TOP_LEVEL)
                if any(each.name in names for each in (include, *nested)):
                    return True
        return False

    def source_lacking(self, unit: Unit, offset: int, macro: str) -> Unit | None:
        """A compiled file in which the macro is surely undefined when this place is read."""
        project = self._project
        if macro in project.presence.macros.flag_names:
            return None
        if not self._lack(unit, [include for include in unit.summary.includes if include.start < offset], macro):
            return None
        if any(define.name == macro and define.start < offset for define in unit.summary.defines):
            return None
        if (unit, macro) not in self._sources:
            self._sources[unit, macro] = None  # what an include cycle sees
            self._sources[unit, macro] = self._source_reaching(unit, macro)
        return self._sources[unit, macro]

    def _source_reaching(self, unit: Unit, macro: str) -> Unit | None:
        project = self._project
        includers = project.includes.includers(unit)
        if unit.is_header or includers:
            reaching = ((other, at) for other, at in includers if project.presence.of_arm(other, at.arm))
            return next(filter(None, (self.source_lacking(other, at.start, macro) for other, at in reaching)), None)
        is_implicit = macro == "CUDART_VERSION" and may_be_cuda(unit)
        is_forced = any(build.forced_includes for build in project.build.of_file(unit.path))
        return None if is_implicit or is_forced else unit

    def _lack(self, unit: Unit, includes: list[Include], macro: str) -> bool:
        for include in includes:
            header = self._project.includes.resolve(unit, include)
            lacks = self._header_lacks(header, macro) if header else _outside_header_lacks(include.name, macro)
            # What only another platform includes provides nothing.
            if not lacks and self._project.presence.of_arm(unit, include.arm):
                return False
        return True

    def _header_lacks(self, header: Unit, macro: str) -> bool:
        if (header, macro) not in self._lacks:
            self._lacks[header, macro] = False  # what an include cycle sees
            defines = self._project.presence.macros.definers.get(macro, 0) & header.bit
            self._lacks[header, macro] = not defines and self._lack(header, header.summary.includes, macro)
        return self._lacks[header, macro]


def may_be_cuda(unit: Unit) -> bool:
    """A build that is not understood can hand any file to nvcc, so a file's own words count as well as its suffix."""
    words = ("__global__", "__device__", "__host__", "__CUDACC__", "__NVCC__", "threadIdx")
    return unit.build.is_cuda or any(map(unit.mentions, words))
