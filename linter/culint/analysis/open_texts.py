"""A bound on the text that is held in memory, for trees with hundreds of megabytes of kernels."""

from collections import deque
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from culint.analysis.unit import Unit

MOST_BYTES = 24_000_000
# Smaller files are mostly headers, which are wanted again and again.
LARGE_FILE_BYTES = 30_000


class OpenTexts:
    """Past the bound, the large files that were opened first let go of their text."""

    def __init__(self) -> None:
        self._large: deque[tuple[Unit, int]] = deque()
        self._bytes = 0

    def add(self, unit: "Unit", size: int) -> None:
        if size < LARGE_FILE_BYTES:
            return
        while self._large and self._bytes + size > MOST_BYTES:
            oldest, its_size = self._large.popleft()
            oldest.let_go_of_text()
            self._bytes -= its_size
        self._large.append((unit, size))
        self._bytes += size
