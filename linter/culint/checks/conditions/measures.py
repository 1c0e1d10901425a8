"""What a value says about the toolkit or the GPU: `__CUDA_ARCH__ / 100` is the GPU's major."""

from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from culint.cuda.configs import OF_TARGET, OF_TOOLKIT, Configs, union
from culint.cuda.scales import Packing, Scale, capability_scale, toolkit_scale
from culint.cuda.toolkits import Version
from culint.cuda.truth import possibly
from culint.diagnostics.wording import describe_gpus, describe_toolkits
from culint.preprocess.values import Value


class Axis(Enum):
    TOOLKIT = "toolkit"
    GPU = "GPU"

    @property
    def versions(self) -> dict[Version, Configs]:
        """Each release or capability, oldest first, the future one included."""
        return OF_TOOLKIT if self is Axis.TOOLKIT else _OF_CAPABILITY

    def versions_in(self, configs: Configs) -> list[Version]:
        return [version for version, members in self.versions.items() if members & configs]

    def of_major(self, major: int) -> Configs:
        return union(members for version, members in self.versions.items() if version.major == major)

    def scale(self, packing: Packing) -> Scale:
        return toolkit_scale(packing) if self is Axis.TOOLKIT else capability_scale(packing)

    def describe(self, configs: Configs) -> str:
        """Only a set that holds nothing but the future is described by it."""
        *known, future = self.versions
        if not any(self.versions[version] & configs for version in known):
            return f"a future {'CUDA' if self is Axis.TOOLKIT else 'compute capability'} {future}"
        whole = union(self.versions[version] for version in known if self.versions[version] & configs)
        if self is Axis.TOOLKIT:
            return describe_toolkits(whole)
        return "compute capability " + describe_gpus(whole & _PLAIN_TARGETS)


_OF_CAPABILITY = {
    capability: union(column for target, column in OF_TARGET.items() if target.capability == capability)
    for capability in sorted({target.capability for target in OF_TARGET})
}
_PLAIN_TARGETS = union(column for target, column in OF_TARGET.items() if not target.suffix)


def toolkits_from(floor: Version) -> Configs:
    """The future toolkit is among them whatever the newest supported one is, so branches for it are alive."""
    return union(row for toolkit, row in OF_TOOLKIT.items() if toolkit >= floor)


class Measure(NamedTuple):
    axis: Axis
    packing: Packing


def number_of(value: Value, domain: Configs) -> int | None:
    """The number that a value surely is, if there is one."""
    keys = [key for key, where in value.items() if where & domain]
    return int(keys[0]) if len(keys) == 1 and isinstance(keys[0], int) else None


def measure_of(value: Value, domain: Configs) -> Measure | None:
    """0 and below are what an undefined macro or a failed query gives, so they count only where nothing else does."""
    alternatives = [(key, possibly(where) & domain) for key, where in value.items() if where & domain]
    numbers = [(int(key), where) for key, where in alternatives if isinstance(key, int)]
    return _measure(tuple(sorted(numbers, reverse=True))) if len(numbers) == len(alternatives) > 2 else None


@lru_cache(maxsize=256)
def _measure(numbers: tuple[tuple[int, Configs], ...]) -> Measure | None:
    for axis in Axis:
        if packing := _fitted(_points(axis, numbers)):
            return Measure(axis, packing)
    return None


def _points(axis: Axis, numbers: tuple[tuple[int, Configs], ...]) -> dict[Version, int]:
    points = {}
    for version, members in axis.versions.items():
        found = [number for number, where in numbers if where & members]
        if len(found) > 1 and found[1] > 0:
            return {}
        if found:
            points[version] = found[0]
    return points


def _fitted(points: dict[Version, int]) -> Packing | None:
    # `__CUDA_ARCH_SPECIFIC__` is 0 on the older targets, whereas a minor is 0 at each new major.
    for sample in (points, {version: number for version, number in points.items() if number > 0}):
        whole = next((version for version in sample if not version.minor), None)
        other = next((version for version in sample if version.minor), None)
        if whole and other and len(sample) > 2:
            per_major = sample[whole] // whole.major
            packing = Packing(per_major, (sample[other] - other.major * per_major) // other.minor)
            if min(packing) >= 0 and any(packing) and all(packing.encode(v) == n for v, n in sample.items()):
                return packing
    return None
