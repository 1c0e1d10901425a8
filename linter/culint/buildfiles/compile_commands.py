"""Reads compile_commands.json: one real configuration, which fills in what the other build files leave unknown."""

import os

import msgspec
from msgspec import Struct, structs

from culint.buildfiles.collector import Collector
from culint.buildfiles.model import Unit
from culint.buildfiles.nvcc_flags import (
    Flag,
    every_target,
    read_flags,
    requested_images,
    settings_from,
    split_words,
    without_overridden,
)
from culint.buildfiles.toolkit_sets import EVERY_TOOLKIT, Toolkits
from culint.buildfiles.units import make_unit, project_default
from culint.cuda.images import Image
from culint.source.files import UnreadableError
from culint.source.paths import absolute
from culint.source.spans import Span
from culint.source.unknowns import Unknown


class _Command(Struct):
    directory: str
    file: str
    command: str = ""
    arguments: list[str] = []


def read_compile_commands(path: str, collector: Collector) -> None:
    try:
        source = collector.tree.read(path)
        commands = msgspec.json.decode(source.data[source.line_starts[0] :], type=list[_Command])
    except (UnreadableError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        collector.notice(path, f"not read: {error}")
        return
    units: dict[str, list[Unit]] = {}
    alike: dict[tuple[str, bool, tuple[tuple[str, str], ...]], Unit] = {}
    position = 0
    for command in commands:
        folder = absolute(os.path.dirname(path), command.directory)
        file = absolute(folder, command.file)
        if file not in collector.tree.paths:
            continue
        words = command.arguments or split_words(command.command)
        is_nvcc = any("nvcc" in os.path.basename(word) for word in words[:2])
        flags = _with_option_files(read_flags(words, is_nvcc=is_nvcc), folder, collector, is_nvcc)
        languages = [flag.value for flag in flags if flag.kind == "language"]
        is_cuda = languages[-1] in ("cu", "cuda") if languages else file.endswith(".cu")
        key = (folder, is_cuda, tuple([flag[:2] for flag in flags]))
        if key not in alike:
            position = max(position, source.text.find(os.path.basename(file), position))
            alike[key] = _unit(flags, folder, is_cuda, Span(path, position, position + len(os.path.basename(file))))
            collector.macro_names.update(name for name, _ in alike[key].settings.defines)
        units.setdefault(file, []).append(alike[key])
    for file, found in units.items():
        collector.fill_in(file, found)
    if any(unit.images for unit in alike.values()):
        collector.add_default(
            collector.tree.root, project_default((u for u in alike.values() if u.settings.is_cuda), EVERY_TOOLKIT, None)
        )


def _with_option_files(flags: list[Flag], folder: str, collector: Collector, is_nvcc: bool) -> list[Flag]:
    """CMake passes include folders in a response file: to nvcc with `-optf`, and to others as `@file`."""
    expanded = []
    for flag in flags:
        if flag.kind != "options-file":
            expanded.append(flag)
        elif os.path.isfile(path := absolute(folder, flag.value)):
            try:
                source = collector.tree.read(path)
                expanded += read_flags(split_words(source.excerpt(0, len(source.data))), is_nvcc=is_nvcc)
            except UnreadableError as error:
                collector.notice(path, f"not read: {error}")
    return expanded


def _unit(flags: list[Flag], folder: str, is_cuda: bool, origin: Span) -> Unit:
    settings = structs.replace(settings_from(flags, folder), is_cuda=is_cuda, images_origin=origin)
    known: dict[Image, Toolkits] = {}
    for flag, images in requested_images(without_overridden(flags)) if is_cuda else ():
        if not (asked := dict.fromkeys(images or (), EVERY_TOOLKIT) or every_target(flag.value)):
            obstacle = Unknown(f"`{flag.value}` stands for targets that only the build knows", span=origin)
            return make_unit(structs.replace(settings, obstacle=obstacle), {}, EVERY_TOOLKIT)
        known |= asked
    return make_unit(settings, known, EVERY_TOOLKIT)
