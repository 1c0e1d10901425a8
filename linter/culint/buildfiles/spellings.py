"""Entries of architecture lists in build files, where a misspelt one must still be recognised."""

import re
from collections.abc import Iterable
from functools import lru_cache

from culint.buildfiles.unknowns import ABOUT_ARCHS
from culint.cuda.archlists import parse_entry
from culint.cuda.images import Image, cubin, ptx
from culint.cuda.toolkits import TARGETS, Target

# Capabilities that did exist, but that no toolkit known to culint compiles.
RETIRED = frozenset(map(Target, (10, 11, 12, 13, 20, 21)))

OTHER_BACK_END = re.compile(r"(?<![A-Z])(HIP|ROCM|MUSA|SYCL|XPU|METAL|VULKAN|OPENCL|CANN)(?![A-Z])", re.IGNORECASE)

_MISSPELT = re.compile(r"(\d{1,3})\.?(\d)([a-z]?)(\+PTX|-real|-virtual)?")


@lru_cache(maxsize=1024)
def parse_listed(entry: str) -> list[Image] | None:
    """Like `parse_entry`, but it also takes numbers and suffixes that no target has, as in 900 or 90b."""
    if (images := parse_entry(entry)) is not None or not (match := _MISSPELT.fullmatch(entry)):
        return images
    return [cubin(Target(int(match[1] + match[2]), match[3]))]


def parse_torch_entry(entry: str) -> list[Image] | None:
    """PyTorch takes only dotted entries, and names of generations, whose meaning varies with its version."""
    return parse_listed(entry) if "." in entry else None


@lru_cache(maxsize=4096)
def names_arch_list(name: str) -> bool:
    return bool(ABOUT_ARCHS.search(name)) and not OTHER_BACK_END.search(name) and not re.search("(?i)version|amd", name)


def is_mostly_real(targets: Iterable[Target]) -> bool:
    """Tells a list of NVIDIA's architectures from other lists of numbers."""
    return sum(1 if target in TARGETS else -1 for target in targets) > 0


def spell_like(sibling: str, added: Iterable[Image]) -> list[tuple[str, Target]]:
    """Entries for some images, in the style of a list that holds `sibling`."""
    images = list(added)
    entries = []
    for target in dict.fromkeys(image.target for image in images):
        if "." in sibling:
            entries.append((f"{target.capability}{target.suffix}{'+PTX' * (ptx(target) in images)}", target))
        else:
            kind = "-virtual" if cubin(target) not in images else "" if ptx(target) in images else "-real"
            prefix = "sm_" if "_" in sibling else ""
            entries.append((f"{prefix}{target.number}{target.suffix}{kind if '-' in sibling else ''}", target))
    return entries
