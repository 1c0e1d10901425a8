"""Which project each folder of a container holds, by the `COPY` instructions of its stage."""

import os
from collections.abc import Iterator, Sequence

from culint.buildfiles.build_commands import PROJECT_FILES
from culint.buildfiles.shell.state import State
from culint.buildfiles.tree import absolute
from culint.source.paths import is_within

_COPIES = " copies"  # folders of the container, each followed by the project's folder that it holds
# What a folder holds if its one build file is renamed from another, as `Makefile-vllm` may be: a recipe to fetch one.
_ANOTHER_PROJECT = ""


def note_copy(shell: State, words: Sequence[str]) -> None:
    if any(word.startswith("--from") for word in words):
        return
    *sources, written = [word for word in words if not word.startswith("--")] or [""]
    tree, target, copies = shell.run.tree, absolute(shell.text(" folder"), written), _copies(shell)
    for source in (absolute(shell.run.folder, each) for each in sources):
        name = os.path.basename(source)
        is_renamed = source in tree.paths and os.path.basename(target) in PROJECT_FILES
        folder = os.path.dirname(target) if is_renamed else target
        if any(os.path.join(source, each) in tree.paths for each in PROJECT_FILES):
            copies[folder] = source
        elif name in PROJECT_FILES and source in tree.paths:
            copies[folder] = os.path.dirname(source)
        elif is_renamed:
            copies.setdefault(folder, _ANOTHER_PROJECT)
        elif name.partition("*")[0]:
            copies = {each: held for each, held in copies.items() if held or not is_within(folder, each)}
    shell.variables[_COPIES] = tuple(part for pair in copies.items() for part in pair)


def held_projects(shell: State) -> list[str]:
    """Those for which a list is meant that the stage only exports."""
    held = _copies(shell).values()
    return [shell.run.folder] if not held or shell.run.folder in held else [*filter(None, held)]


def foreign_folders(shell: State) -> Iterator[str]:
    copies = _copies(shell)
    return (each for each, held in copies.items() if not held and not any(copies.values()))


def in_project(shell: State, folder: str) -> str:
    """The project's own folder for a copy of one of its parts."""
    holding = [(len(each), each, held) for each, held in _copies(shell).items() if held and is_within(folder, each)]
    _, copy, held = max(holding, default=(0, "", shell.run.folder))
    return folder if held == shell.run.folder else absolute(held, os.path.relpath(folder, copy))


def _copies(shell: State) -> dict[str, str]:
    parts = shell.get(_COPIES) or ()
    return dict(zip(parts[::2], parts[1::2], strict=True))
