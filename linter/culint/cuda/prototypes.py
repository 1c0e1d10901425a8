"""The toolkit's device functions, operators and conversions, with their exact types in each configuration."""

from functools import cache
from typing import NamedTuple

from culint.cuda import surface
from culint.cuda.configs import Configs
from culint.cuda.surface_types import ANY as ANY

HALVES = frozenset({"__half", "__half2", "__nv_bfloat16", "__nv_bfloat162"})


class Prototype(NamedTuple):
    """Types are spelled as in `const __half&` and `unsigned long long*`."""

    result: str
    parameters: tuple[str, ...]
    on_host: bool = True
    is_defined: bool = False  # The header holds its body, so that a second one is an error.
    is_explicit: bool = False

    def __str__(self) -> str:
        marks = zip(("host", "defined", "explicit"), self[2:], strict=True)
        return " ".join([f"{self.result}({', '.join(self.parameters)})", *(mark for mark, holds in marks if holds)])

    @classmethod
    def parse(cls, text: str) -> "Prototype":
        result, _, rest = text.partition("(")
        listed, _, marks = rest.partition(")")
        parameters = tuple(listed.split(", ")) if listed else ()
        return cls(result, parameters, "host" in marks, "defined" in marks, "explicit" in marks)


@cache
def prototypes(name: str) -> list[tuple[Prototype, Configs]]:
    """Members are named as in `__half::operator=`, and all conversion functions as in `__half::operator`."""
    found = []
    for text, where in surface.entries("prototypes", name).items():
        prototype = Prototype.parse(text)
        # The toolkits that came before the measured ones lack some.
        stated = surface.having("overloads", name, ", ".join(map(bare, prototype.parameters)))
        found.append((prototype, where & stated & surface.having("names", "", name)))
    return found


def bare(type_: str) -> str:
    """Without qualifiers or a reference, which decide between none of the toolkit's overloads."""
    return type_.removeprefix("const ").removeprefix("volatile ").rstrip("&")
