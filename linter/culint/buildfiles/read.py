"""Finds a project's build files and hands each to its reader."""

import os
from collections.abc import Callable, Sequence

from culint.buildfiles.model import Build
from culint.source.files import Files
from culint.source.options import Options

_NAMES = frozenset(("CMakeLists.txt", "setup.py", "build.toml", "compile_commands.json"))


def is_build_file(path: str) -> bool:
    return path.endswith(".cmake") or os.path.basename(path) in _NAMES


def read_build(root: str, paths: Sequence[str], files: Files, options_for: Callable[[str], Options]) -> Build:
    """`paths` are all of the project's source and build files, absolute."""
    return Build(inputs=tuple(filter(is_build_file, paths)))
