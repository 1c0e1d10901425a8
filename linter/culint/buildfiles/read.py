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
    """`paths` are all of the project's source and build files, absolute. A reader is imported only if it has work."""
    from culint.buildfiles.collector import Collector
    from culint.buildfiles.tree import Tree

    collector = Collector(Tree(root, paths, files), options_for)
    named: dict[str, list[str]] = {name: [] for name in _NAMES}
    for path in sorted(filter(is_build_file, paths)):
        named.get(os.path.basename(path), named["CMakeLists.txt"]).append(path)
    if named["build.toml"]:
        from culint.buildfiles.build_toml import read_build_toml

        for path in named["build.toml"]:
            read_build_toml(path, collector)
    if named["CMakeLists.txt"]:
        from culint.buildfiles.cmake.reader import read_cmake

        read_cmake(named["CMakeLists.txt"], collector)
    if named["setup.py"]:
        from culint.buildfiles.setup_py.reader import read_setup_py

        for path in named["setup.py"]:
            read_setup_py(path, collector)
    # These two are usually ignored by git, and so missing from `paths`.
    probed = [os.path.join(root, *folder, "compile_commands.json") for folder in ((), ("build",))]
    collector.tree.inputs.update(probed)
    if databases := dict.fromkeys([*filter(os.path.isfile, probed), *named["compile_commands.json"]]):
        from culint.buildfiles.compile_commands import read_compile_commands

        for path in databases:
            read_compile_commands(path, collector)
    return collector.finish()
