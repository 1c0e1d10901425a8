"""The machine that the build is imagined to run on: Linux or Windows, a recent CMake, and CUDA by nvcc alone."""

import re

from culint.buildfiles.cmake.values import Value, from_text
from culint.buildfiles.nvcc_flags import every_target
from culint.buildfiles.spellings import OTHER_BACK_END
from culint.buildfiles.toolkit_sets import between
from culint.cuda.toolkits import TOOLKITS

# The latest update of each release: a test of the build number then keeps the release in.
PATCH = 999


def _by_toolkit(template: str) -> Value:
    guards: dict[str, int] = {}
    for toolkit in TOOLKITS:
        text = template.format(*toolkit)
        guards[text] = guards.get(text, 0) | between(toolkit, toolkit)
    return tuple((text, guard, ()) for text, guard in guards.items())


_FULL, _SHORT, _MAJOR, _MINOR = map(_by_toolkit, (f"{{0}}.{{1}}.{PATCH}", "{0}.{1}", "{0}", "{1}"))

FIND_CUDA_VERSIONS = {
    "CUDA_VERSION": _SHORT,
    "CUDA_VERSION_STRING": _SHORT,
    "CUDA_VERSION_MAJOR": _MAJOR,
    "CUDA_VERSION_MINOR": _MINOR,
}
CONFIGURATIONS = ("RELEASE", "DEBUG", "RELWITHDEBINFO", "MINSIZEREL")
_TEXTS = {
    "CMAKE_VERSION": "4.1.0",
    "CMAKE_MAJOR_VERSION": "4",
    "CMAKE_MINOR_VERSION": "1",
    **dict.fromkeys(
        ("CMAKE_CUDA_COMPILER", "CUDA_NVCC_EXECUTABLE", "CUDAToolkit_NVCC_EXECUTABLE"), "/usr/local/cuda/bin/nvcc"
    ),
    "CMAKE_CUDA_COMPILER_ID": "NVIDIA",
    "CMAKE_CUDA_COMPILER_LOADED": "1",
    **{
        f"{tool}_FLAGS_{kind}": ""
        for tool in ("CMAKE_C", "CMAKE_CXX", "CMAKE_CUDA", "CUDA_NVCC")
        for kind in CONFIGURATIONS
    },
    **dict.fromkeys(("CMAKE_C_FLAGS", "CMAKE_CXX_FLAGS", "CMAKE_CUDA_FLAGS", "CUDA_NVCC_FLAGS"), ""),
    "CMAKE_MODULE_PATH": "",
}


def _every(name: str) -> Value:
    return tuple(
        (f"{image.target.number}-real", toolkits, ()) for image, toolkits in every_target(name).items() if image.real
    )


BUILT_IN: dict[str, Value] = {
    **FIND_CUDA_VERSIONS,
    "CMAKE_CUDA_COMPILER_VERSION": _FULL,
    "CMAKE_CUDA_COMPILER_TOOLKIT_VERSION": _FULL,
    "CUDAToolkit_VERSION": _FULL,
    "CUDAToolkit_VERSION_MAJOR": _MAJOR,
    "CUDAToolkit_VERSION_MINOR": _MINOR,
    "CMAKE_CUDA_ARCHITECTURES_ALL": _every("all"),
    "CMAKE_CUDA_ARCHITECTURES_ALL_MAJOR": _every("all-major"),
    **{name: from_text(text) for name, text in _TEXTS.items()},
}
TOOLKIT_VERSIONS = ("CUDAToolkit_VERSION", "CUDAToolkit_VERSION_MAJOR", "CUDAToolkit_VERSION_MINOR")

# Each value on Linux and on Windows. None is for a variable that is not defined there.
BY_PLATFORM: dict[str, tuple[str | None, str | None]] = {
    **dict.fromkeys(("CMAKE_C_COMPILER_ID", "CMAKE_CXX_COMPILER_ID"), ("GNU", "MSVC")),
    **dict.fromkeys(("CMAKE_SYSTEM_NAME", "CMAKE_HOST_SYSTEM_NAME"), ("Linux", "Windows")),
    **dict.fromkeys(("UNIX", "LINUX", "CMAKE_HOST_UNIX", "CMAKE_COMPILER_IS_GNUCXX"), ("1", None)),
    **dict.fromkeys(("WIN32", "CMAKE_HOST_WIN32", "MSVC"), (None, "1")),
}

_OTHER_PLATFORM = re.compile(r"(CMAKE_HOST_)?APPLE|MSVC\w+|MINGW|MSYS|CYGWIN|ANDROID|IOS|EMSCRIPTEN|XCODE")
_CUDA_SWITCH = re.compile(
    r"(\w+_)?(USE|WITH|ENABLE|BUILD|HAVE|HAS)_(CUDA|GPU)|(?!NO_|DISABLE_|WITHOUT_|SKIP_)[A-Z0-9]+_CUDA"
    r"|(\w+_)?CUDA(Toolkit)?_(FOUND|ENABLED?)",
    re.IGNORECASE,
)


def assumed_switch(name: str) -> bool | None:
    """The setting of a switch in a CUDA build, or None if it may be either."""
    if _OTHER_PLATFORM.fullmatch(name) or OTHER_BACK_END.search(name):
        return False
    return True if _CUDA_SWITCH.fullmatch(name) else None
