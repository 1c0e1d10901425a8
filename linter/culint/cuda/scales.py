"""The ways in which a major and a minor are packed into one number, and what a number in the wrong way meant."""

from functools import cache
from typing import NamedTuple

from culint.cuda.toolkits import GPUS, TOOLKITS, Version

_MAJORS_AHEAD = 3
_FIRST_GENERATION = frozenset(Version(1, minor) for minor in range(4))


class Packing(NamedTuple):
    per_major: int
    per_minor: int

    def encode(self, version: Version) -> int:
        return version.major * self.per_major + version.minor * self.per_minor

    def decode(self, number: int) -> tuple[Version, int]:
        """The version, and what is left over for a patch level."""
        major, rest = divmod(number, self.per_major)
        minor, rest = divmod(rest, self.per_minor) if self.per_minor else (0, rest)
        return Version(major, minor), rest


MAJOR, MINOR = Packing(1, 0), Packing(0, 1)
ARCH_PACKING, VERSION_PACKING = Packing(100, 10), Packing(1000, 10)

# Commonest first: where two of them read a number as different releases, the first is believed.
CAPABILITY_PACKINGS = (Packing(10, 1), Packing(100, 10), Packing(100, 1), MAJOR, Packing(1000, 100), Packing(1000, 10))
VERSION_PACKINGS = (
    *(Packing(1000, 10), Packing(1000, 100), Packing(10_000, 100), Packing(1000, 1), Packing(100, 10)),
    *(Packing(100, 1), Packing(10, 1), MAJOR, Packing(10_000, 10), Packing(10_000, 1000)),
    *(Packing(100_000, 100), Packing(1_000_000, 1000)),
)


class Scale(NamedTuple):
    """How one quantity numbers the releases of one product, or the GPUs."""

    product: str  # empty for GPUs
    releases: tuple[Version, ...]
    packing: Packing
    oldest_major: int
    has_patch_level: bool = False
    # A library that changed its packing: the first release of the present one, and the packing before it.
    earlier: tuple[Version, Packing] | None = None

    def encode(self, version: Version) -> int:
        return (self.earlier[1] if self.earlier and version < self.earlier[0] else self.packing).encode(version)

    def is_plausible(self, number: int) -> bool:
        """Whether it could number a release, past or to come, even one that never existed."""
        most_minors = max(9, *(release.minor for release in self.releases)) * (2 if self.has_patch_level else 1)
        for packing in (self.packing, *(self.earlier or ())[1:]):
            version, rest = packing.decode(number)
            is_in_range = self.oldest_major <= version.major <= self.releases[-1].major + _MAJORS_AHEAD
            is_exact = self.encode(version) + rest == number and (self.has_patch_level or not rest)
            if is_in_range and is_exact and version.minor <= most_minors:
                return True
        return False

    def readings(self, number: int) -> list[tuple[Version, int]]:
        """Each release and patch level that an implausible number spells in another packing, likeliest first."""
        if number <= 0 or self.packing == MINOR or self.is_plausible(number):
            return []
        known = {*self.releases, Version(self.releases[-1].major + 1, 0)} if self.product else set(self.releases)
        readings = [packing.decode(number) for packing in (VERSION_PACKINGS if self.product else CAPABILITY_PACKINGS)]
        fitting = list(dict.fromkeys((version, rest) for version, rest in readings if version in known and rest < 10))
        exact = [reading for reading in fitting if not reading[1]]
        return exact or (fitting if self.has_patch_level else [])

    def as_first_generation(self, number: int) -> Version | None:
        """The GPU of compute capability 1.x that a number is, in this very scale."""
        version, rest = self.packing.decode(number) if self.packing.per_major else (None, 0)
        return version if not self.product and not rest and version in _FIRST_GENERATION else None

    def on_other_axis(self, number: int) -> Version | None:
        """The toolkit whose `CUDA_VERSION` an implausible number is, or for toolkits the GPU whose `__CUDA_ARCH__`."""
        if self.product not in ("", "CUDA") or self.packing == MINOR or self.is_plausible(number):
            return None
        other = capability_scale(ARCH_PACKING) if self.product else toolkit_scale(VERSION_PACKING)
        return next((release for release in other.releases if other.encode(release) == number), None)


@cache
def toolkit_scale(packing: Packing) -> Scale:
    return Scale("CUDA", TOOLKITS, packing, oldest_major=2)


@cache
def capability_scale(packing: Packing) -> Scale:
    # 1.x is left out of a packed number: today 100 and 120 mean 10.0 and 12.0.
    return Scale("", tuple(gpu.capability for gpu in GPUS), packing, oldest_major=1 if packing == MAJOR else 2)


def _library(
    product: str, last_minors: dict[int, int], packing: Packing, earlier: tuple[Version, Packing] | None = None
) -> Scale:
    releases = tuple(Version(major, minor) for major, last in last_minors.items() for minor in range(last + 1))
    return Scale(product, releases, packing, min(last_minors), True, earlier)


_SHORT, _LONG = Packing(1000, 100), Packing(10_000, 100)
_CCCL_MINORS = {1: 17, 2: 8, 3: 5}

# From each library's own definition of its macro.
LIBRARY_SCALES = {
    "CUBLAS_VERSION": _library("cuBLAS", {10: 2, 11: 11, 12: 9, 13: 5}, _LONG, (Version(11, 9), _SHORT)),
    "CUDNN_VERSION": _library("cuDNN", {4: 0, 5: 1, 6: 0, 7: 6, 8: 9, 9: 25}, _LONG, (Version(9, 0), _SHORT)),
    "CUSPARSE_VERSION": _library("cuSPARSE", {10: 3, 11: 7, 12: 7}, _SHORT),
    "NCCL_VERSION_CODE": _library("NCCL", {2: 32}, _LONG, (Version(2, 9), _SHORT)),
    "CUB_VERSION": _library("CUB", _CCCL_MINORS, Packing(100_000, 100)),
    "THRUST_VERSION": _library("Thrust", _CCCL_MINORS, Packing(100_000, 100)),
    "CCCL_VERSION": _library("CCCL", {2: 8, 3: 5}, Packing(1_000_000, 1000)),
}
