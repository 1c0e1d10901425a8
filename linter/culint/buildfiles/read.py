"""Finds a project's build files and hands each to its reader."""

import os
from collections.abc import Callable, Sequence

from msgspec import structs

from culint.buildfiles.kinds import Kind, kind_of
from culint.buildfiles.model import Build
from culint.source.files import Files
from culint.source.options import Options


def is_build_file(path: str) -> bool:
    return kind_of(path) is not None


def read_build(root: str, paths: Sequence[str], files: Files, options_for: Callable[[str], Options]) -> Build:
    """`paths` are all of the project's source and build files, absolute. A reader is imported only if it has work.

    What starts a build is read before that build. What a script compiles itself is added after CMake's files.
    """
    from culint.buildfiles.bearing import Bearing
    from culint.buildfiles.collector import Collector
    from culint.buildfiles.tree import Tree

    collector = Collector(Tree(root, paths, files), options_for)
    bearing = Bearing(collector.tree, files)
    python = bearing.python_files
    additions: list[Callable[[], None]] = []
    collector.not_for_windows.update(dict.fromkeys(bearing.folders_not_for_windows()))
    outside = None
    if starting := bearing.outside():
        from culint.buildfiles.outside.reader import Outside

        outside = Outside(collector)
        outside.read(starting)
    if makefiles := bearing.makefiles():
        from culint.buildfiles.make.reader import read_makefile

        additions += [read_makefile(path, collector) for path in makefiles]
    if scripts := bearing.python_scripts():
        from culint.buildfiles.python.reader import read_script

        additions[:0] = [read_script(path, python(), collector) for path in scripts]
    if cargo := bearing.cargo_scripts():
        from culint.buildfiles.cargo.reader import read_build_rs

        additions += [read_build_rs(path, collector) for path in cargo]
    if manifests := bearing.of_kind(Kind.BUILD_TOML):
        from culint.buildfiles.build_toml import read_build_toml

        for path in manifests:
            read_build_toml(path, collector)
    if lists := bearing.of_kind(Kind.CMAKE):
        from culint.buildfiles.cmake.reader import read_cmake

        read_cmake(lists, collector)
    for add in additions:
        add()
    if modules := bearing.python_builders(collector.is_accounted_for, scripts):
        from culint.buildfiles.python.builders import read_builders

        read_builders(modules, python(), collector)
    if outside:
        outside.add_compiled_files()
    if projects := bearing.visual_studio_projects():
        from culint.buildfiles.visual_studio import read_visual_studio

        read_visual_studio(projects, collector)
    # These two are usually ignored by git, and so missing from `paths`.
    probed = [os.path.join(root, *folder, "compile_commands.json") for folder in ((), ("build",))]
    collector.tree.inputs.update(probed)
    if databases := dict.fromkeys([*filter(os.path.isfile, probed), *bearing.of_kind(Kind.COMPILE_COMMANDS)]):
        from culint.buildfiles.compile_commands import read_compile_commands

        for path in databases:
            read_compile_commands(path, collector)
    return structs.replace(collector.finish(), screened=tuple(bearing.screened), idle_modules=tuple(bearing.idle))
