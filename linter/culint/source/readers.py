"""A symbol that may learn something about the GPU, as data that can be kept between runs."""

from typing import TypeAlias

from msgspec import Struct

from culint.source.spans import Span

# A symbol's place and name, and its offset in what a macro writes there.
Address: TypeAlias = tuple[Span, str, int]


class Reader(Struct, array_like=True):
    address: Address
    # The names through which it may ask, directly or not, and those that give it an answer itself.
    sources: frozenset[str] = frozenset()
    told: frozenset[str] = frozenset()
    may_refuse: bool = False
    answers: bool = False
    is_named: bool = False  # whether its users count
    depth: int | None = None  # the long functions between it and one that is told
    # Of a variable: the functions that the interpreter has seen keep an answer in it.
    writers: tuple[Address, ...] = ()
    # Of a function that is told: the names of the variables in which it may keep that, by its text.
    may_write: frozenset[str] = frozenset()

    @property
    def span(self) -> Span:
        return self.address[0]

    @property
    def name(self) -> str:
        return self.address[1]
