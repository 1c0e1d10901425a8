"""Writing a file whole or not at all, and only where a repository may ask for it."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from culint.engine.paths import repository_of
from culint.source.paths import is_within


def leads_outside(path: str, root: str) -> bool:
    """Whether writing a path, through any links, would leave a project's repository or touch git's own files."""
    top, target = os.path.realpath(repository_of(root) or root), os.path.realpath(path)
    return not is_within(target, top) or ".git" in target[len(top) :].lower().split(os.sep)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """A request to stop takes effect at the end."""
    import _signal as signal  # type: ignore[import-not-found]  # without the wrapper's enums, which are slow to make

    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


@contextmanager
def staged(path: str, chunks: Iterable[bytes]) -> Iterator[str]:
    """A finished temporary file beside `path`, to rename over it. It is removed if it is not used."""
    temporary = os.path.join(os.path.dirname(path), f".culint-{os.urandom(6).hex()}.tmp")
    with _uninterrupted():
        try:
            with open(temporary, "xb") as file:
                file.writelines(chunks)
            yield temporary
        finally:
            with suppress(OSError):
                os.unlink(temporary)


@contextmanager
def prepared(path: str, data: bytes) -> Iterator[Callable[[], None]]:
    """Gives the last step of writing a user's file, which keeps its mode, its owner and every kind of link to it."""
    path = os.path.realpath(path)
    with staged(path, [data]) as temporary:
        with open(temporary, "ab") as file:
            os.fsync(file.fileno())
        has_other_names = False
        with suppress(FileNotFoundError):
            status = os.stat(path)
            has_other_names = status.st_nlink > 1
            with suppress(PermissionError, AttributeError):
                os.chown(temporary, status.st_uid, status.st_gid)
            os.chmod(temporary, stat.S_IMODE(status.st_mode))
        yield (lambda: _overwrite(path, data)) if has_other_names else (lambda: os.replace(temporary, path))


def _overwrite(path: str, data: bytes) -> None:
    """The part that makes the file longer goes first, so that a full disk leaves it as it was."""
    size = os.path.getsize(path)
    try:
        with open(path, "ab") as file:
            file.write(data[size:])
    except OSError:
        os.truncate(path, size)
        raise
    with open(path, "r+b") as file:
        file.write(data)
        file.truncate()


def write_atomically(path: str, data: bytes) -> None:
    """Raises OSError."""
    with prepared(path, data) as finish:
        finish()
