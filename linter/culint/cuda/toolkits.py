"""The toolkit releases and compile targets that exist."""

import os
from typing import NamedTuple

import msgspec

DATA_FOLDER = os.path.join(os.path.dirname(__file__), "data")


class Version(NamedTuple):
    """A toolkit release, a PTX ISA version or a GPU's compute capability."""

    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"

    @classmethod
    def parse(cls, text: str) -> "Version":
        """Read `12`, `12.8` or `12.8.1`. Raises ValueError."""
        major, minor, *_ = map(int, f"{text.strip()}.0".split("."))
        return cls(major, minor)


class Target(NamedTuple):
    """What one device pass compiles for: `sm_90a` is `Target(90, "a")`."""

    number: int
    suffix: str = ""

    def __str__(self) -> str:
        return f"sm_{self.number}{self.suffix}"

    @property
    def capability(self) -> Version:
        return Version(*divmod(self.number, 10))

    @property
    def plain(self) -> "Target":
        return Target(self.number)

    @classmethod
    def parse(cls, name: str) -> "Target":
        """Read `sm_90a`, `compute_90a` or `90a`. Raises ValueError."""
        spelled = name.rpartition("_")[2]
        suffix = spelled[-1:] if spelled.endswith(("a", "f")) else ""
        return cls(int(spelled.removesuffix(suffix)), suffix)


with open(os.path.join(DATA_FOLDER, "toolkits.json"), "rb") as _file:
    _table = msgspec.json.decode(_file.read())

MAX_ISA = {Version.parse(toolkit): Version.parse(isa) for toolkit, isa in _table["max_isa"].items()}
TOOLKITS = tuple(MAX_ISA)
OLDEST_TOOLKIT, NEWEST_TOOLKIT = TOOLKITS[0], TOOLKITS[-1]

FIRST_AND_LAST_TOOLKIT = {
    Target.parse(name): (Version.parse(first), Version.parse(last))
    for name, (first, last) in _table["first_and_last_toolkit"].items()
}
TARGETS = tuple(FIRST_AND_LAST_TOOLKIT)

# A GPU goes by the name of its plain target.
GPUS = tuple(target for target in TARGETS if not target.suffix)

# One major past the newest of each, to tell "never varies" from "does not vary yet".
FUTURE_TOOLKIT = Version(NEWEST_TOOLKIT.major + 1, 0)
FUTURE_GPU = Target((GPUS[-1].capability.major + 1) * 10)


def can_compile(toolkit: Version, target: Target) -> bool:
    if target == FUTURE_GPU:
        return toolkit == FUTURE_TOOLKIT
    if target not in FIRST_AND_LAST_TOOLKIT:
        return False
    first, last = FIRST_AND_LAST_TOOLKIT[target]
    return first <= min(toolkit, NEWEST_TOOLKIT) <= last
