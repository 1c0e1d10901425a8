"""Numbers that change whenever a file or folder does."""

import os
import stat
import sys
import time
from _blake2 import blake2b  # hashlib gives this very function, but loads OpenSSL first
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder

import msgspec

import culint
import culint_rules
from culint.source.files import MAX_FILE_BYTES

ABSENT = 0
_SECOND = 1_000_000_000
_LIBRARIES = ("clang", "msgspec", "pathspec", "tree_sitter", "tree_sitter_cpp")


def digest(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)


def digest_of(*values: object) -> int:
    return digest(msgspec.msgpack.encode(values))


def portable_digest(root: str, *values: object) -> int:
    """The same in every process, and wherever the project at `root` lies."""
    plain = [value if isinstance(value, str) else repr(_builtins(value)) for value in values]
    return digest("\0".join(plain).replace(repr(root)[1:-1], "").replace(root, "").encode("utf-8", "replace"))


def _builtins(value: object) -> object:
    return msgspec.to_builtins(value, order="deterministic", enc_hook=untraced)


def untraced(value: object) -> object:
    """The build readers' strings and numbers remember their origins, which msgspec cannot encode."""
    for kind in (str, int, float):
        if isinstance(value, kind):
            return kind(value)
    raise NotImplementedError(type(value).__name__)


def stamp_on_disk(path: str) -> int:
    """Made of the inode and its change time, which neither `touch` nor a checkout can choose."""
    now = time.time_ns()
    try:
        status = os.stat(path)
        changed = max(status.st_mtime_ns, status.st_ctime_ns)
        # Within one tick of the file system's clock a second edit would leave the same times, so look inside.
        tick = _SECOND // 10 if changed % _SECOND else 3 * _SECOND
        inside = _digest_inside(path, status.st_mode) if changed > now - tick else 0
    except OSError:
        return ABSENT
    return _stamp_of(status, inside)


def _stamp_of(status: os.stat_result, inside: int) -> int:
    return hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, inside))


def _digest_inside(path: str, mode: int) -> int:
    if stat.S_ISDIR(mode):
        with os.scandir(path) as entries:
            return digest(repr(sorted((entry.name, entry.inode()) for entry in entries)).encode())
    if not stat.S_ISREG(mode):
        return 0
    with open(path, "rb") as file:
        return digest(file.read(MAX_FILE_BYTES))


def _content_of(path: str, stamp: int) -> int:
    """A file that has changed since it was stamped may have been read in either state, and so matches neither."""
    with suppress(OSError):
        inside = _digest_inside(path, os.stat(path).st_mode)
        content = digest(repr(sorted(os.listdir(path))).encode()) if os.path.isdir(path) else inside
        status = os.stat(path)
        return content if stamp in (_stamp_of(status, 0), _stamp_of(status, inside)) else stamp
    return stamp


class Stamps:
    """Looks at each path once. A stamp must be taken before the file is read."""

    def __init__(self, buffers: Mapping[str, bytes], on_disk: dict[str, int]) -> None:
        self._of_buffers = {path: digest(data) for path, data in buffers.items()}
        self._on_disk = on_disk

    def __getitem__(self, path: str) -> int:
        stamp = self._of_buffers.get(path) or self._on_disk.get(path)
        if stamp is None:
            stamp = self._on_disk[path] = stamp_on_disk(path)
        return stamp

    def of(self, paths: Iterable[str]) -> dict[str, int]:
        return {path: self[path] for path in paths}

    def version(self, path: str) -> tuple[int, int]:
        """The stamp, and a digest of the content, which outlasts a fresh clone."""
        return self[path], self._of_buffers.get(path) or _content_of(path, self[path])

    def is_still(self, path: str, version: tuple[int, int]) -> bool:
        return self[path] == version[0] or self.version(path)[1] == version[1]

    def still_hold(self, earlier: Mapping[str, int]) -> bool:
        return all(self[path] == stamp for path, stamp in earlier.items())


@cache
def code_stamp() -> int:
    """Changes with culint's own code and tables, its libraries and Python."""
    return digest_of(sys.version, sorted(map(stamp_on_disk, (*_library_files(), *_own_files()))))


@cache
def portable_code_stamp() -> int:
    """As `code_stamp`, but the same for each installation of the same versions."""
    folders = {os.path.dirname(os.path.dirname(path)) for path in _library_files()}
    installed = (name for folder in folders for name in os.listdir(folder) if name.endswith(".dist-info"))
    versions = sorted(name for name in installed if name.removeprefix("lib").startswith(_LIBRARIES))
    return digest_of(sys.version, versions, sorted(_digest_inside(path, stat.S_IFREG) for path in _own_files()))


def _library_files() -> list[str]:
    return [spec.origin for name in _LIBRARIES if (spec := PathFinder.find_spec(name)) and spec.origin]


def _own_files() -> Iterator[str]:
    for package in (culint, culint_rules):
        for folder, folders, names in os.walk(package.__path__[0]):
            folders[:] = [name for name in folders if name != "__pycache__"]
            yield from (folder + os.sep + name for name in names)
