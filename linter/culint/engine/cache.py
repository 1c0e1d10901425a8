"""Values kept between runs, in memory and in `.culint_cache`. Any fault is a miss."""

import os
import stat
import zlib
from contextlib import suppress
from typing import TypeVar, cast

import msgspec

from culint.engine.stamps import code_stamp, digest_of
from culint.engine.writing import staged

CACHE_FOLDER = ".culint_cache"
_IGNORE_ALL = b"# Written by culint. It is safe to delete this folder.\n*\n"
_TAG = b"Signature: 8a477f597d28d172789f06886806bc55\n"
_HEADER_BYTES = 12

T = TypeVar("T")


class Cache:
    """The cache of the project at `root`. With no root nothing touches the disk."""

    def __init__(self, root: str | None, memory: dict[str, object], *, read_only: bool = False) -> None:
        self._folder = os.path.join(root, CACHE_FOLDER) if root else None
        self._memory = memory
        self.writes_to_disk = root is not None and not read_only

    def load(self, name: str, kind: type[T]) -> T | None:
        if name not in self._memory and self._folder:
            with suppress(OSError, msgspec.DecodeError):
                self._memory[name] = _read(self._folder, name, kind)
        return cast(T | None, self._memory.get(name))

    def save(self, name: str, value: object) -> None:
        self._memory[name] = value
        if self._folder and self.writes_to_disk:
            with suppress(OSError, UnicodeError):
                _write(self._folder, name, value)


class _Untrusted(OSError):
    pass


def _header(folder: str, payload: bytes) -> bytes:
    """Ties a payload to this code and to this very folder. A cache that came with a checkout cannot have it right."""
    anchor = os.lstat(os.path.join(folder, ".gitignore"))
    seal = digest_of(code_stamp(), folder, anchor.st_ino, anchor.st_ctime_ns)
    return seal.to_bytes(8, signed=True) + zlib.crc32(payload).to_bytes(4)


def _read(folder: str, name: str, kind: type[T]) -> T:
    path = os.path.join(folder, name)
    if not stat.S_ISREG(os.lstat(path).st_mode):
        raise _Untrusted
    with open(path, "rb", buffering=0) as file:
        header = file.read(_HEADER_BYTES)
        if header[:8] != _header(folder, b"")[:8]:
            raise _Untrusted
        payload = file.read()
    if header != _header(folder, payload):
        raise _Untrusted
    return msgspec.msgpack.decode(payload, type=kind)


def _write(folder: str, name: str, value: object) -> None:
    with suppress(FileExistsError):
        os.mkdir(folder)
    if os.path.islink(folder):
        raise _Untrusted
    for marker, content in ((".gitignore", _IGNORE_ALL), ("CACHEDIR.TAG", _TAG)):
        with suppress(FileExistsError), open(os.path.join(folder, marker), "xb") as file:
            file.write(content)
    payload = msgspec.msgpack.encode(value)
    path = os.path.join(folder, name)
    with staged(path, [_header(folder, payload), payload]) as temporary:
        os.replace(temporary, path)
