"""Sets of configurations in the presence of unknowns.

A `Layered` set holds three sets of configurations in one int, so that `&` and `|` act on all of them at once:

- possible: where it holds for some value of the unknowns;
- free: where it can be made to hold with unknowns that cannot be a protection, such as run-time data and plain
  build switches, whatever the other unknowns are;
- default: as free, but with every build switch left undefined.

An unknown that could be the protection is neither true nor false in the last two.
"""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from culint.cuda.configs import GRID, GRID_BITS, Configs

Layered: TypeAlias = int

POSSIBLE_LAYER: Layered = GRID
FREE_LAYER: Layered = GRID << GRID_BITS
DEFAULT_LAYER: Layered = GRID << 2 * GRID_BITS
ALWAYS: Layered = POSSIBLE_LAYER | FREE_LAYER | DEFAULT_LAYER


def surely(configs: Configs) -> Layered:
    return configs | configs << GRID_BITS | configs << 2 * GRID_BITS


def possibly(layered: Layered) -> Configs:
    return layered & GRID


def freely(layered: Layered) -> Configs:
    return layered >> GRID_BITS & GRID


def by_default(layered: Layered) -> Configs:
    return layered >> 2 * GRID_BITS


def disputed(sets: Iterable[Layered]) -> Configs:
    """The configurations that more than one of some sets may hold."""
    seen = twice = 0
    for where in sets:
        twice |= seen & where
        seen |= where
    return possibly(twice)


class Truth(NamedTuple):
    """Where a condition can be true, and where it can be false."""

    true: Layered
    false: Layered

    @property
    def certain(self) -> Configs:
        """Where it is true whatever the unknowns are."""
        return possibly(self.true & ~self.false)

    def negated(self) -> "Truth":
        return Truth(self.false, self.true)

    def both(self, other: "Truth") -> "Truth":
        return Truth(self.true & other.true, self.false | other.false)

    def either(self, other: "Truth") -> "Truth":
        return Truth(self.true | other.true, self.false & other.false)


TRUE = Truth(ALWAYS, 0)
FALSE = Truth(0, ALWAYS)
UNDECIDED = Truth(POSSIBLE_LAYER, POSSIBLE_LAYER)


def true_in(configs: Configs) -> Truth:
    return Truth(surely(configs), surely(GRID & ~configs))
