"""The contents of files, from disk or from an editor's unsaved buffers."""

import codecs
import os
import re
import stat
from bisect import bisect_right
from collections.abc import Mapping
from functools import cached_property

from culint.source.reads import note

MAX_FILE_BYTES = 32 * 1024 * 1024


class UnreadableError(Exception):
    """A file that cannot be read as source. The message names the cause."""


class SourceFile:
    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.data = data

    @cached_property
    def data(self) -> bytes:
        return self.text.encode("latin-1")

    @cached_property
    def text(self) -> str:
        """One character for each byte, so that offsets are byte offsets in any encoding. Every line ends in LF."""
        data = self.data
        if data.startswith(codecs.BOM_UTF8):
            data = data.replace(codecs.BOM_UTF8, b"   ", 1)
        if b"\r" in data:
            data = re.sub(rb"\r(?!\n)", b"\n", data)
        if data is self.data:
            del self.data  # it is seldom wanted again, and would double the memory of every open file
        return data.decode("latin-1")

    @cached_property
    def line_starts(self) -> list[int]:
        first = len(codecs.BOM_UTF8) if self.data.startswith(codecs.BOM_UTF8) else 0
        return [first, *(match.end() for match in re.finditer("\n", self.text))]

    def line_of(self, offset: int) -> int:
        """Counted from 1."""
        return max(1, bisect_right(self.line_starts, offset))

    def position(self, offset: int) -> tuple[int, int]:
        """Line and column, both from 1. Columns count characters."""
        line = self.line_of(offset)
        return line, len(self.excerpt(self.line_starts[line - 1], offset)) + 1

    def excerpt(self, start: int, end: int) -> str:
        """A range as people read it."""
        return self.data[start:end].decode("utf-8", "replace")

    def line(self, number: int) -> str:
        end = self.line_starts[number] if number < len(self.line_starts) else len(self.data)
        return self.excerpt(self.line_starts[number - 1], end).rstrip("\r\n")


class Files:
    """Reads each file once for a run. `buffers` stand in for the files of the same absolute paths."""

    def __init__(self, buffers: Mapping[str, bytes] | None = None, absent: frozenset[str] = frozenset()) -> None:
        self.buffers, self.absent = buffers or {}, absent
        self._read: dict[str, SourceFile] = {}

    def __getitem__(self, path: str) -> SourceFile:
        note(path)
        return self.unnoted(path)

    def unnoted(self, path: str) -> SourceFile:
        """For a caller that notes what it reads itself."""
        if path not in self._read:
            self._read[path] = self.read_without_keeping(path)
        return self._read[path]

    def forget(self, path: str) -> None:
        self._read.pop(path, None)

    def read_without_keeping(self, path: str) -> SourceFile:
        """Raises UnreadableError."""
        if path in self.absent:
            raise UnreadableError("No such file or directory")
        data = self.buffers[path] if path in self.buffers else _read_bytes(path)
        if len(data) > MAX_FILE_BYTES:
            raise UnreadableError(f"larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise UnreadableError("saved as UTF-16; save it as UTF-8")
        if b"\0" in data:
            raise UnreadableError("holds NUL bytes, so it is binary or UTF-16; save it as UTF-8")
        return SourceFile(path, data)


def _read_bytes(path: str) -> bytes:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
            raise UnreadableError("not a regular file")
        with open(path, "rb", buffering=0) as file:
            return file.read(min(status.st_size, MAX_FILE_BYTES + 1))
    except OSError as error:
        raise UnreadableError(error.strerror or str(error)) from error
