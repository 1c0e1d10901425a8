"""Small questions about absolute, normalised paths."""

import os
from collections.abc import Iterator
from contextlib import suppress


def upwards(folder: str) -> Iterator[str]:
    """A folder and each one above it."""
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        yield (folder := parent)


def repository_of(folder: str) -> str | None:
    """The top of the nearest git repository."""
    return next((above for above in upwards(folder) if os.path.exists(os.path.join(above, ".git"))), None)


def relative(path: str, start: str = os.curdir) -> str:
    """With forward slashes, and as valid Unicode whatever bytes the name holds."""
    with suppress(ValueError):  # on another drive
        path = os.path.relpath(path, start)
    return os.fsencode(path).decode("utf-8", "replace").replace(os.sep, "/")
