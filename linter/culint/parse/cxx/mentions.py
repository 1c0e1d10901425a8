"""What each part of a body names, writes and leaves, so that the parts of no interest need not be walked."""

from bisect import bisect_left
from operator import itemgetter
from typing import Generic, TypeAlias, TypeVar

from culint.parse import syntax as s

# The word of a name that is not local, or one of the marks below.
Mention: TypeAlias = str | s.Local

CALL, DIRECTIVE, ASSEMBLY, LAUNCH, UNPARSED = "a call", "a directive", "an asm statement", "a launch", "unparsed code"
STATIC_ASSERT = "a static assertion"
THE_FUNCTION = -1
# The object that a method runs on. A write to what is no local may be one to that.
THIS = s.Local("this", 0)

Item = TypeVar("Item")


class Placed(Generic[Item]):
    """Items by their offsets."""

    __slots__ = ("_items", "_offsets", "entries")

    def __init__(self) -> None:
        self.entries: list[tuple[int, Item]] = []

    def close(self) -> None:
        self.entries.sort(key=itemgetter(0))
        self._offsets = [offset for offset, _ in self.entries]
        self._items = [item for _, item in self.entries]
        self.entries = []

    def within(self, node: s.Node) -> list[Item]:
        return self._items[bisect_left(self._offsets, node.start) : bisect_left(self._offsets, node.end)]


class Mentions:
    __slots__ = ("exits", "names", "writes")

    def __init__(self) -> None:
        self.names: Placed[Mention] = Placed()
        # The locals that are assigned, and those that are passed where a callee could assign them.
        self.writes: Placed[s.Local] = Placed()
        # For each jump, the start of the statement or lambda that it leaves.
        self.exits: Placed[int] = Placed()

    def close(self) -> None:
        for placed in (self.names, self.writes, self.exits):
            placed.close()

    def leaves(self, node: s.Node) -> bool:
        return min(self.exits.within(node), default=node.start) < node.start
