"""Paths as CMake's commands see them: with forward slashes on every system, and one character for each byte."""

import os

from culint.buildfiles.tree import absolute, with_slashes
from culint.buildfiles.unknowns import MARK


def decoded(text: str) -> str:
    return text if text.isascii() else os.fsdecode(text.encode("latin-1", "replace"))


def as_path(text: str) -> str:
    """As the file system spells it."""
    return os.path.normpath(decoded(text))


def as_text(path: str) -> str:
    return with_slashes(path if path.isascii() else os.fsencode(path).decode("latin-1"))


def anchored(folder: str, text: str) -> str:
    """Made absolute, unless it starts with something unknown."""
    return text if text.startswith(MARK) else with_slashes(absolute(folder, text))


def relative(text: str, base: str) -> str:
    return with_slashes(os.path.relpath(text, base))
