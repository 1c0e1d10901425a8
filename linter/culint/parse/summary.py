"""What a scan keeps of a file. It depends on the file's bytes alone, so it is cached and computed in parallel."""

from msgspec import Struct

TOP_LEVEL = -1


class Arm(Struct, array_like=True, gc=False):
    """One branch of an `#if` chain. Arms are numbered in order; an include guard is not one."""

    keyword: str  # if, ifdef, ifndef, elif, elifdef, elifndef or else
    condition: str  # with comments and continuations blanked in place
    start: int  # of the `#`
    condition_start: int
    body_start: int  # the end of the directive's last line
    parent: int
    previous: int  # the arm before it in its chain, or TOP_LEVEL
    body_end: int = 0  # the `#` of the next directive in the chain
    following: int = TOP_LEVEL
    chain_end: int = 0  # the end of the `#endif` line

    @property
    def expression(self) -> str:
        """The condition as `#if` would spell it."""
        if self.keyword == "else":
            return "1"
        if not self.keyword.endswith("def"):
            return self.condition
        name = "".join(self.condition.split()[:1])
        return f"!defined({name})" if self.keyword.endswith("ndef") else f"defined({name})"


class Define(Struct, array_like=True, gc=False):
    """A `#define`, or an `#undef` if it has no body."""

    name: str
    parameters: str | None  # the text between the brackets of a function-like macro
    body: str | None  # with comments and continuations blanked in place
    start: int
    body_start: int
    arm: int


class Include(Struct, array_like=True, gc=False):
    name: str  # empty where a macro computes it
    angled: bool
    start: int
    end: int
    arm: int


class ErrorDirective(Struct, array_like=True, gc=False):
    start: int
    end: int
    arm: int


class Summary(Struct, array_like=True, gc=False):
    arms: list[Arm]
    defines: list[Define]
    includes: list[Include]
    errors: list[ErrorDirective]
    # Each distinct word of the file, comments and strings included, between spaces: what a search looks at first.
    words: str
    digest: int  # equal for identical copies
    generated: bool  # it opens with a "generated, do not edit" banner
    has_chevrons: bool
    # Offsets that are worth a look; see `leads`.
    array_bounds: list[int]
    version_comments: list[int]
    is_guarded: bool = False  # by `#pragma once` or an include guard

    @property
    def size(self) -> int:
        """In bytes. It is the low part of the digest."""
        return self.digest & (1 << 31) - 1
