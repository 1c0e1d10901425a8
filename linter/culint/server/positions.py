"""Byte offsets, which the engine counts, and positions, which editors count in their own units."""

from bisect import bisect_right
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate

from lsprotocol import types

from culint.source.files import SourceFile

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_MOST_LINES_COMPARED = 1000


def encoded(text: str) -> bytes:
    """Half of a surrogate pair, which an editor may hold, becomes one `?`."""
    return text.encode("utf-8", "replace")


class Columns:
    """Converts in the encoding that was agreed with the editor."""

    def __init__(self, encoding: str = "utf-16") -> None:
        self._codec, self._unit = _CODECS[encoding]

    def position(self, source: SourceFile, offset: int) -> types.Position:
        line = source.line_of(offset)
        before = source.excerpt(_start_of(source, line - 1), offset)
        return types.Position(line - 1, len(before.encode(self._codec)) // self._unit)

    def range(self, source: SourceFile, start: int, end: int) -> types.Range:
        return types.Range(self.position(source, start), self.position(source, end))

    def offset(self, source: SourceFile, position: types.Position) -> int:
        """A position past the end of its line, or of the file, means that end."""
        if position.line >= len(source.line_starts):
            return len(source.data)
        start = _start_of(source, position.line)
        line = source.excerpt(start, source.line_starts[position.line]) + source.line(position.line + 1)
        before = line.encode(self._codec)[: position.character * self._unit].decode(self._codec, "ignore")
        return start + len(before.encode())


def _start_of(source: SourceFile, line: int) -> int:
    # A byte-order mark is no column of a file on disk, but an editor that sends one has counted it.
    return 0 if line == 0 and isinstance(source, Buffer) else source.line_starts[line]


class Buffer(SourceFile):
    """A text as the editor holds it."""


def differences(before: bytes, after: bytes) -> Iterator[tuple[int, int, int, int]]:
    """Each run of lines that differs: its start and end in `before`, then in `after`, as offsets."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    shorter = min(len(old), len(new))
    head = next((number for number in range(shorter) if old[number] != new[number]), shorter)
    tail = next((number for number in range(shorter - head) if old[~number] != new[~number]), shorter - head)
    skipped = sum(map(len, old[:head]))
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > _MOST_LINES_COMPARED:
        runs = [(0, len(old), 0, len(new))]
    else:
        runs = [(i, j, k, m) for kind, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes() if kind != "equal"]
    old_starts, new_starts = (list(accumulate(map(len, lines), initial=skipped)) for lines in (old, new))
    for i, j, k, m in runs:
        yield old_starts[i], old_starts[j], new_starts[k], new_starts[m]


class Drift:
    """Where the lines of an earlier text are now."""

    def __init__(self, before: bytes, after: bytes) -> None:
        self._runs = list(differences(before, after))

    def moved(self, start: int, end: int) -> tuple[int, int] | None:
        """None if the first or last line of the range has been edited."""
        first, last = self._moved(start), self._moved(max(start, end - 1))
        return None if first is None or last is None else (first, last + (end > start))

    def _moved(self, offset: int) -> int | None:
        index = bisect_right(self._runs, offset, key=lambda run: run[0])
        if not index:
            return offset
        _, old_end, _, new_end = self._runs[index - 1]
        return None if offset < old_end else offset - old_end + new_end
