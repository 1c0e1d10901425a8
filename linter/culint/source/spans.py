"""Places in files."""

from msgspec import Struct


class Span(Struct, frozen=True, order=True, array_like=True):
    """A range of bytes in the file with this absolute path."""

    path: str
    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.path == other.path and self.start < other.end and other.start < self.end
