"""Sets of released toolkits, one bit each: small enough to cache, unlike sets of configurations."""

from functools import cache
from typing import TypeAlias

from culint.cuda.configs import Configs, of_toolkits
from culint.cuda.toolkits import TOOLKITS, Target, Version, can_compile

Toolkits: TypeAlias = int

EVERY_TOOLKIT: Toolkits = (1 << len(TOOLKITS)) - 1


def between(oldest: Version | None, newest: Version | None) -> Toolkits:
    """Both bounds are inclusive."""
    return sum(
        1 << bit
        for bit, toolkit in enumerate(TOOLKITS)
        if (oldest is None or oldest <= toolkit) and (newest is None or toolkit <= newest)
    )


@cache
def members(toolkits: Toolkits) -> tuple[Version, ...]:
    """Oldest first."""
    return tuple(toolkit for bit, toolkit in enumerate(TOOLKITS) if toolkits >> bit & 1)


@cache
def that_compile(target: Target) -> Toolkits:
    return sum(1 << bit for bit, toolkit in enumerate(TOOLKITS) if can_compile(toolkit, target))


@cache
def as_configs(toolkits: Toolkits) -> Configs:
    return of_toolkits(members(toolkits))


def oldest(toolkits: Toolkits) -> Version | None:
    """The lower bound of a set, or None if nothing bounds it."""
    return members(toolkits)[0] if toolkits and not toolkits & 1 else None


def newest(toolkits: Toolkits) -> Version | None:
    """The upper bound of a set, or None if nothing bounds it."""
    return members(toolkits)[-1] if toolkits and toolkits.bit_length() < len(TOOLKITS) else None
