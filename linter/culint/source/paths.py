"""One spelling for each path."""

import os


def absolute(*parts: str) -> str:
    """Normalised, with any drive letter in upper case: editors, shells and CMake disagree on that."""
    path = os.path.abspath(os.path.join(*parts))
    return path[0].upper() + path[1:] if path[1:2] == ":" else path


def as_prefix(folder: str) -> str:
    return folder.rstrip(os.sep) + os.sep


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(as_prefix(folder))
