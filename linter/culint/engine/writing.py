"""Writing a file whole or not at all."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def staged(path: str, chunks: Iterable[bytes]) -> Iterator[str]:
    """A finished temporary file beside `path`, to rename over it. It is removed if it is not used."""
    temporary = os.path.join(os.path.dirname(path), f".culint-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.writelines(chunks)
        yield temporary
    finally:
        with suppress(OSError):
            os.unlink(temporary)


@contextmanager
def staged_like(path: str, data: bytes) -> Iterator[str]:
    """As `staged`, for a user's file: flushed to disk, with the mode and owner of the file that it will replace."""
    with staged(path, [data]) as temporary:
        with open(temporary, "ab") as file:
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            status = os.stat(path)
            with suppress(PermissionError, AttributeError):
                os.chown(temporary, status.st_uid, status.st_gid)
            os.chmod(temporary, stat.S_IMODE(status.st_mode))
        yield temporary


def write_atomically(path: str, data: bytes) -> None:
    """Writes through a symbolic link. Raises OSError."""
    path = os.path.realpath(path)
    with staged_like(path, data) as temporary:
        os.replace(temporary, path)
