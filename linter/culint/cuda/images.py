"""What a build embeds, and which of it each GPU loads."""

from collections.abc import Iterable
from typing import NamedTuple

from culint.cuda.toolkits import Target

# Cubins are not portable to or between the Tegra chips.
TEGRA = frozenset(map(Target, (32, 53, 62, 72, 87, 88, 101, 110)))
# sm_101 is sm_110's former name, and no GPU on sale is sm_88: they count only where a list names them.
_ONLY_IF_NAMED = frozenset(map(Target, (88, 101)))


class Image(NamedTuple):
    """A cubin for `real`, or PTX if there is none. Guards see `virtual`."""

    virtual: Target
    real: Target | None

    @property
    def target(self) -> Target:
        return self.real or self.virtual

    def __str__(self) -> str:
        return str(self.real) if self.real else str(self.virtual).replace("sm_", "compute_")


def cubin(target: Target) -> Image:
    return Image(target, target)


def ptx(target: Target) -> Image:
    return Image(target, None)


def runs_on(image: Image, gpu: Target) -> bool:
    built = image.target
    if built.number == gpu.number:
        return True
    if built.number > gpu.number or gpu in _ONLY_IF_NAMED or "a" in (built.suffix, image.virtual.suffix):
        return False
    if image.real is None and not built.suffix:
        return True
    return built.capability.major == gpu.capability.major and not {built.plain, gpu} & TEGRA


def loaded_by(gpu: Target, images: Iterable[Image]) -> Image | None:
    """The driver prefers a cubin to PTX, then the nearest capability, then the most specific code."""
    return max(
        (image for image in images if runs_on(image, gpu)),
        key=lambda image: (image.real is not None, image.target.number, ("", "f", "a").index(image.virtual.suffix)),
        default=None,
    )
