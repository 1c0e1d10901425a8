"""Values kept between runs, in memory and on disk. Any fault is a miss."""

import os
import stat
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar, cast

import msgspec

from culint.engine.stamps import code_stamp, digest_of, portable_code_stamp, untraced
from culint.engine.writing import staged

CACHE_FOLDER = ".culint_cache"
_IGNORE_ALL = b"# Written by culint. It is safe to delete this folder.\n*\n"
_TAG = b"Signature: 8a477f597d28d172789f06886806bc55\n"
_HEADER_BYTES = 12

T = TypeVar("T")
# Given a value that was kept for a project in another place, its type, and a function of each path there.
Mover: TypeAlias = Callable[[T, type[T], Callable[[str], str]], T]


class _Entry(msgspec.Struct, array_like=True):
    root: str
    value: msgspec.Raw


class _Untrusted(OSError):
    pass


class Cache:
    """The cache of the project at `root`. With no folder nothing touches the disk.

    A folder that the user has chosen outside the checkout is `portable`: what arrives in it is believed.
    """

    def __init__(
        self,
        root: str,
        folder: str | None,
        memory: dict[str, object],
        *,
        read_only: bool = False,
        portable: bool = False,
    ) -> None:
        self._root, self._folder, self._memory, self._portable = root, folder, memory, portable
        self.writes_to_disk = folder is not None and not read_only

    @property
    def exists(self) -> bool:
        return self._folder is not None and os.path.isdir(self._folder)

    def load(self, name: str, kind: type[T], mover: Mover[T] | None = None) -> T | None:
        """Without a `mover`, a value serves only the place for which it was kept."""
        if name not in self._memory and self._folder:
            with suppress(OSError, msgspec.DecodeError):
                entry = self._read(self._folder, name)
                if entry.root == self._root:
                    self._memory[name] = msgspec.msgpack.decode(entry.value, type=kind)
                elif mover:
                    value = msgspec.msgpack.decode(entry.value, type=kind)
                    self._memory[name] = mover(value, kind, lambda path: self._moved(path, entry.root))
        return cast(T | None, self._memory.get(name))

    def save(self, name: str, value: object) -> None:
        self._memory[name] = value
        if self._folder and self.writes_to_disk:
            with suppress(OSError, UnicodeError):
                self._write(self._folder, name, value)

    def _moved(self, text: str, root: str) -> str:
        return self._root + text[len(root) :] if text.startswith(root + os.sep) else text

    def _seal(self, folder: str) -> bytes:
        """Ties an entry to this code and to this very folder. A cache that came with a checkout cannot match it."""
        if self._portable:
            return portable_code_stamp().to_bytes(8, signed=True)
        anchor = os.lstat(os.path.join(folder, ".gitignore"))
        return digest_of(code_stamp(), folder, anchor.st_ino, anchor.st_ctime_ns).to_bytes(8, signed=True)

    def _read(self, folder: str, name: str) -> _Entry:
        path = os.path.join(folder, name)
        if not stat.S_ISREG(os.lstat(path).st_mode):
            raise _Untrusted
        with open(path, "rb", buffering=0) as file:
            header = file.read(_HEADER_BYTES)
            if header[:8] != self._seal(folder):
                raise _Untrusted
            payload = file.read()
        if header[8:] != zlib.crc32(payload).to_bytes(4):
            raise _Untrusted
        return msgspec.msgpack.decode(payload, type=_Entry)

    def _write(self, folder: str, name: str, value: object) -> None:
        os.makedirs(folder, exist_ok=True)
        if os.path.islink(folder):
            raise _Untrusted
        for marker, content in ((".gitignore", _IGNORE_ALL), ("CACHEDIR.TAG", _TAG)):
            with suppress(FileExistsError), open(os.path.join(folder, marker), "xb") as file:
                file.write(content)
        payload = msgspec.msgpack.encode((self._root, value), enc_hook=untraced)
        path = os.path.join(folder, name)
        with staged(path, [self._seal(folder), zlib.crc32(payload).to_bytes(4), payload]) as temporary:
            os.replace(temporary, path)


def unmoved(value: T, *_: object) -> T:
    return value


def moved_keys(value: dict[str, T], _: object, move: Callable[[str], str]) -> dict[str, T]:
    return {move(path): each for path, each in value.items()}


def moved_paths(value: T, kind: type[T], move: Callable[[str], str]) -> T:
    """For a value in which every text that starts like a path of the project is one."""

    def walk(part: Any) -> object:
        if isinstance(part, str):
            return move(part)
        if isinstance(part, dict):
            return {walk(key): walk(each) for key, each in part.items()}
        return [walk(each) for each in part] if isinstance(part, list | tuple) else part

    return msgspec.convert(walk(msgspec.to_builtins(value)), kind)
