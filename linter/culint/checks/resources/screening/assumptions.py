"""What is taken of types and values that the project's text does not give."""

from collections.abc import Iterable
from typing import TypeAlias

from culint.checks.resources.screening.ranges import ONE, Estimate, Range, exactly, hull
from culint.cuda import idioms
from culint.cuda.limits import gpu_limits

Path: TypeAlias = tuple[str, ...]

SIZE = "sizeof"
# What a type that is not in sight is taken to be.
ELEMENT = Range(1, 16)
PACK_LENGTH = Range(0, 8)
CUB_STORAGE = Range(1, 9 * 1024)
_PADDING = 15


def argument_of(template: str, position: int) -> str:
    """As a step of a path, for a template that is not in sight."""
    return f"{template}<{position}>"


def laid_out(sizes: Iterable[Estimate], is_union: bool = False) -> Estimate:
    """With the padding that may come between them. One size that cannot be known is enough to hide the whole."""
    known = []
    for each in sizes:
        if each is None:
            return None
        known.append(each.high)
    return Range(1, max(known, default=1) if is_union else sum(known) + _PADDING * max(len(known) - 1, 0) or 1)


def of_scalar(path: Path) -> Estimate:
    """A member of a number, which may stand for a `dim3`."""
    return ELEMENT if path == (SIZE,) else ONE if path in (("y",), ("z",)) else None


def gpu_limit(name: str) -> Estimate:
    field = idioms.LIMITS.get(name)
    return hull(exactly(getattr(each, field)) for each in gpu_limits().values()) if field else None
