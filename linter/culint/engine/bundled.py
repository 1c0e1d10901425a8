"""Libraries of others that a project keeps in its own tree."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from culint.source.files import Files, UnreadableError
from culint.source.paths import is_within

_LICENCES = [name + suffix for name in ("LICENSE", "COPYING") for suffix in ("", ".txt", ".md")]
# A header by which each library is known.
_KNOWN_HEADERS = {
    "cutlass/cutlass.h": "CUTLASS",
    "cute/layout.hpp": "CuTe",
    "cub/cub.cuh": "CUB",
    "thrust/version.h": "Thrust",
    "moderngpu/context.hxx": "Modern GPU",
    "Eigen/src/Core/Matrix.h": "Eigen",
    "glm/glm.hpp": "GLM",
    "pybind11/pybind11.h": "pybind11",
    "gtest/gtest.h": "GoogleTest",
    "simde/simde-common.h": "SIMDe",
    "spdlog/spdlog.h": "spdlog",
    "rapidjson/rapidjson.h": "RapidJSON",
}


def bundled_libraries(top: str, checked: Sequence[str], files: Files) -> dict[str, str]:
    """Each outermost such folder among the checked files, with what shows it to be one."""
    folders: set[str] = set()
    for folder in map(os.path.dirname, checked):
        while folder != top and is_within(folder, top) and folder not in folders:
            folders.add(folder)
            folder = os.path.dirname(folder)
    own = _owner(top, files)
    found = {folder: "has another owner's licence" for folder in folders if _owner(folder, files) not in (None, own)}
    for header, library in _KNOWN_HEADERS.items():
        ending = os.sep + os.path.normpath(header)
        for parent in (path.removesuffix(ending) for path in checked if path.endswith(ending)):
            is_whole = os.path.basename(parent) == "include"
            home = os.path.dirname(parent) if is_whole else os.path.join(parent, header.partition("/")[0])
            # Otherwise the project is that library.
            if top not in (home, parent):
                found[home] = f"holds {library}"
    with suppress(UnreadableError):
        for path in re.findall(r"(?m)^\s*path\s*=\s*(.*\S)", _text(os.path.join(top, ".gitmodules"), files) or ""):
            found[os.path.normpath(os.path.join(top, path))] = "is a submodule"
    inside = sorted(folders.intersection(found))
    return {
        folder: found[folder] for folder in inside if not any(is_within(os.path.dirname(folder), o) for o in inside)
    }


def _owner(folder: str, files: Files) -> str | None:
    """The first word of the holder in a folder's licence, or else the licence itself."""
    for name in _LICENCES:
        with suppress(UnreadableError):
            if text := _text(os.path.join(folder, name), files):
                holder = re.search(r"(?i)copyright\W*(?:c\W+)?\d{4}(?:[\d\W]|present)*(?:the )?(\w+)", text)
                return holder[1].lower() if holder else " ".join(text.split())
    return None


def _text(path: str, files: Files) -> str | None:
    return files[path].data.decode("utf-8", "replace") if os.path.isfile(path) else None
