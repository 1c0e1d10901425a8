"""Whether a project shows that MSVC never compiles a piece of plain C++."""

import os
import re

from culint.buildfiles.model import nearest
from culint.cuda.configs import NVCC
from culint.cuda.truth import by_default
from culint.diagnostics.support import is_listed
from culint.parse.summary import TOP_LEVEL
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.paths import is_within

# Headers of POSIX, glibc and GCC that neither MSVC nor the Windows SDK has.
_NOT_ON_WINDOWS = re.compile(
    r"(unistd|pthread|dlfcn|dirent|poll|sched|semaphore|strings|syslog|termios|netdb|pwd|grp|libgen|glob|spawn|alloca"
    r"|execinfo|cxxabi|elf|endian|numa|numaif|cpuid|x86intrin|altivec|riscv_vector|vecintrin)\.h"
    r"|sys/(?!(stat|types|timeb|utime|locking)\.h).*|(linux|asm|arpa|net|netinet|infiniband|mach)/.*"
)
# Not CMake's WIN32, which many builds test that have never run there.
_WINDOWS = re.compile(r"(?i)msvc|windows|visual studio|\bcl\.exe|['\"](?:nt|win32)['\"]")
_DEEPEST_OWN_FILE = 2
# A branch for the other systems is habit, and shows no build on this one.
_ELSEWHERE = re.compile(r"(?i)\bnot\s+\(?msvc|!=")
_OTHER_SYSTEM = r"(?:defined)?[\s(]*+\w*?(?:LINUX|BSD|APPLE|MACOS|ANDROID|UNIX|SOLARIS|QNX)_*+[\s)]*+"
_ON_OTHER_SYSTEMS = re.compile(rf"\s*+{_OTHER_SYSTEM}(?:\|\|\s*+{_OTHER_SYSTEM})*+", re.IGNORECASE)
_ON_WINDOWS = re.compile(r"\s*(defined)?[\s(]*(_WIN32|_WIN64|_MSC_VER)[\s)]*")


def is_kept_from_msvc(unit: Unit, offset: int) -> bool:
    """Never true for what nvcc compiles: those who build CUDA code on Windows have no other host compiler."""
    if is_for_nvcc(unit):
        return False
    plain = [source for source in _sources_of(unit) if not source.build.is_cuda]
    return _cannot_build_there(unit, offset) or all(map(_is_left_out, plain or [unit]))


def is_for_nvcc(unit: Unit) -> bool:
    return bool(by_default(unit.project.targets.possible(unit)) & NVCC) if _sources_of(unit) else _looks_like_cuda(unit)


def is_not_ported(unit: Unit, offset: int) -> bool:
    """Whether a file, whoever compiles it, does not build on Windows, or is not seen to be built there."""
    project = unit.project
    is_compiled = is_listed(unit) and by_default(project.presence.at(unit, offset))
    is_ported = is_compiled and any(is_within(unit.path, each) for each in project.lasting(_speaking_of_windows))
    is_unused = unit.is_header and project.includes.sources and not _sources_of(unit)
    if (project.build.units or is_unused or project.lasting(_has_makefile)) and not is_ported:
        return True
    return _cannot_build_there(unit, offset) or all(map(_is_left_out, _sources_of(unit) or [unit]))


def _has_makefile(project: Project) -> bool:
    """Even one in which no compile is understood shows that there is a build, and what it does not speak of."""
    return any(os.path.basename(path).lower().endswith("makefile") for path, _ in project.build_files)


def _sources_of(unit: Unit) -> list[Unit]:
    includes = unit.project.includes
    return unit.project.units_in(includes.ancestors(unit) & includes.sources)


def _speaking_of_windows(project: Project) -> set[str]:
    """The folders of such projects. Copies of other projects lie deeper, and do not count."""
    near = (each for each in project.build_files if project.relative(each[0]).count("/") <= _DEEPEST_OWN_FILE)
    paths = (path for path, text in near if _speaks_of_windows(text))
    return {nearest(path, project.build.unit_of_folder) or project.root for path in paths}


def _speaks_of_windows(text: str) -> bool:
    if "find_package_handle_standard_args" in text.lower():
        return False
    lines = (line.partition("#")[0] for line in text.splitlines())
    return any(_WINDOWS.search(line) and not _ELSEWHERE.search(line) for line in lines)


def _looks_like_cuda(header: Unit) -> bool:
    return header.path.endswith(".cuh") or header.mentions("__global__") or header.mentions("__device__")


def _is_left_out(source: Unit) -> bool:
    build = source.project.build
    ways = build.of_file(source.path)
    return (
        (bool(ways) and all(way.rules_out_msvc for way in ways))
        or build.is_never_built_on_windows(source.path)
        or _cannot_build_there(source, None)
    )


def _is_for_other_systems(unit: Unit, offset: int) -> bool:
    """By an `#if` around the offset, or around an `#include` on each way to its file."""
    seen, places, is_guarded = set[Unit](), [(unit, offset)], False
    for file, at in places:
        arms = (file.summary.arms[index] for index in file.arms_around(file.arm_at(at)))
        if any(arm.keyword in ("if", "ifdef", "elif") and _ON_OTHER_SYSTEMS.fullmatch(arm.condition) for arm in arms):
            is_guarded = True
        elif file not in seen:
            seen.add(file)
            sites = [(other, include.start) for other, include in file.project.includes.includers(file)]
            if not sites:
                return False
            places += sites
    return is_guarded


def _cannot_build_there(unit: Unit, offset: int | None) -> bool:
    """Whether the file, wherever it keeps the offset, is for other systems, has their headers or stops on Windows."""
    project = unit.project
    if offset is not None and _is_for_other_systems(unit, offset):
        return True
    around = unit.arms_around(unit.arm_at(offset)) if offset is not None else []
    for other in project.units_in(project.includes.sure_closure(unit)):
        kept = (TOP_LEVEL, *around) if other is unit else (TOP_LEVEL,)
        for include in other.summary.includes:
            is_lacking = include.arm in kept and _NOT_ON_WINDOWS.fullmatch(include.name)
            if is_lacking and project.includes.resolve(other, include) is None:
                return True
        for error in other.summary.errors:
            arm = other.summary.arms[error.arm] if error.arm != TOP_LEVEL else None
            if arm and arm.keyword in ("if", "ifdef") and arm.parent in kept and _ON_WINDOWS.fullmatch(arm.condition):
                return True
    return False
