"""Bounds on what is held in memory, for trees with hundreds of megabytes of kernels."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple


class Bound(NamedTuple):
    total: int
    # Smaller things are mostly headers and helpers, which are wanted again and again.
    smallest: int


TEXT_BYTES = Bound(total=64_000_000, smallest=30_000)
BODY_TOKENS = Bound(total=600_000, smallest=1_000)


class Held:
    """Past the bound, the large things that came first let go of what they can make again."""

    def __init__(self, bound: Bound) -> None:
        self._bound = bound
        self._large: deque[tuple[int, Callable[[], None]]] = deque()
        self._total = 0

    def add(self, size: int, let_go: Callable[[], None]) -> None:
        if size < self._bound.smallest:
            return
        while self._large and self._total + size > self._bound.total:
            its_size, let_go_of_it = self._large.popleft()
            let_go_of_it()
            self._total -= its_size
        self._large.append((size, let_go))
        self._total += size
