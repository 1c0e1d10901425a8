"""Numbers that change whenever a file or folder does."""

import os
import stat
import sys
import time
from _blake2 import blake2b  # hashlib gives this very function, but loads OpenSSL first
from collections.abc import Iterable, Mapping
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


def stamp_on_disk(path: str) -> int:
    """Made of the inode and its change time, which neither `touch` nor a checkout can choose."""
    now = time.time_ns()
    try:
        status = os.stat(path)
        changed = max(status.st_mtime_ns, status.st_ctime_ns)
        # Within one tick of the file system's clock a second edit would leave the same times, so look inside.
        tick = _SECOND // 10 if status.st_mtime_ns % _SECOND else 3 * _SECOND
        inside = _digest_inside(path, status.st_mode) if changed > now - tick else 0
    except OSError:
        return ABSENT
    return hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, inside))


def _digest_inside(path: str, mode: int) -> int:
    if stat.S_ISDIR(mode):
        with os.scandir(path) as entries:
            return digest(repr(sorted((entry.name, entry.inode()) for entry in entries)).encode())
    if not stat.S_ISREG(mode):
        return 0
    with open(path, "rb") as file:
        return digest(file.read(MAX_FILE_BYTES))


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

    def still_hold(self, earlier: Mapping[str, int]) -> bool:
        return all(self[path] == stamp for path, stamp in earlier.items())


@cache
def code_stamp() -> int:
    """Changes with culint's own code and tables, its libraries and Python."""
    paths = [spec.origin for name in _LIBRARIES if (spec := PathFinder.find_spec(name)) and spec.origin]
    for package in (culint, culint_rules):
        for folder, folders, names in os.walk(package.__path__[0]):
            folders[:] = [name for name in folders if name != "__pycache__"]
            paths += (folder + os.sep + name for name in names)
    return digest_of(sys.version, sorted(map(stamp_on_disk, paths)))
