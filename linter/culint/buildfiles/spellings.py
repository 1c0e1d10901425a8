"""Entries of architecture lists in build files, where a misspelt one must still be recognised."""

import re
from collections.abc import Iterable
from functools import lru_cache

from culint.buildfiles.unknowns import ABOUT_ARCHS
from culint.cuda.archlists import parse_entry, split_list
from culint.cuda.images import Image, cubin, ptx
from culint.cuda.toolkits import TARGETS, Target

# Capabilities that did exist, but that no toolkit known to culint compiles.
RETIRED = frozenset(map(Target, (10, 11, 12, 13, 20, 21)))

OTHER_BACK_END = re.compile(r"(?<![A-Z])(HIP|ROCM|MUSA|SYCL|XPU|METAL|VULKAN|OPENCL|CANN)(?![A-Z])", re.IGNORECASE)

# As torch.utils.cpp_extension has them. What `Blackwell` stands for varies with PyTorch's version.
_TORCH_GENERATIONS = {
    "Kepler": "3.5+PTX",
    "Kepler+Tesla": "3.7",
    "Maxwell": "5.0 5.2+PTX",
    "Maxwell+Tegra": "5.3",
    "Pascal": "6.0 6.1+PTX",
    "Volta": "7.0+PTX",
    "Volta+Tegra": "7.2",
    "Turing": "7.5+PTX",
    "Ampere": "8.0 8.6+PTX",
    "Ampere+Tegra": "8.7",
    "Ada": "8.9+PTX",
    "Hopper": "9.0+PTX",
}

_SWITCH = re.compile(r"CUDA|CUBLAS|GPU|BUILD|FORCE|_EXT|_OPS|KERNEL|COMPILE")
_NO_SWITCH = re.compile(
    r"SKIP|DISABLE|(^|_)NO_|FLAGS|ARGS|HOME|PATH|DIR|ROOT|VER|MAJOR|MINOR|CPU|DEBUG|TYPE|PRE|LIB|JOBS|SDIST|COMPILER"
)
_PROCESSORS = frozenset(("32", "64", "386", "390", "486", "586", "686"))
# Other makers' compilers stand in for nvcc, and take their own chips' names through the same variable.
_OF_ANOTHER_MAKER = re.compile(r"(?!sm|compute|lto|cc|arch|cuda)[a-z]{2,}_?\d+[a-z]?")
_MISSPELT = re.compile(r"(\d{1,3})\.?(\d)([a-z]?)(\+PTX|-real|-virtual)?")


@lru_cache(maxsize=1024)
def parse_listed(entry: str) -> list[Image] | None:
    """Like `parse_entry`, but it also takes numbers and suffixes that no target has, as in 900 or 90b."""
    if (images := parse_entry(entry)) is not None or not (match := _MISSPELT.fullmatch(entry)):
        return images
    return [cubin(Target(int(match[1] + match[2]), match[3]))]


def parse_torch_entry(entry: str) -> list[Image] | None:
    """PyTorch takes only dotted entries, and names of generations."""
    if members := _TORCH_GENERATIONS.get(entry):
        return [image for member in members.split() for image in parse_entry(member) or ()]
    return parse_listed(entry) if "." in entry else None


def refusal_by_cmake(entry: str) -> tuple[str, str] | None:
    """What is wrong with an entry of `CUDA_ARCHITECTURES`, and the remedy. CMake pastes it into a flag as it is."""
    if re.fullmatch(r"\d+[a-z]?(-real|-virtual)?|all|all-major|native", entry) or _OF_ANOTHER_MAKER.fullmatch(entry):
        return None
    parts = [parse_listed(re.sub(r"^(\d+[af]?)\+PTX$", r"\1", part)) for part in split_list(entry)]
    spelled = " ".join(f"{images[0].target.number}{images[0].target.suffix}" for images in parts if images)
    remedy = f"write `{spelled}`" if spelled and all(parts) else "write entries like `80`, `90a-real` or `120-virtual`"
    if len(parts) > 1:
        return f"`{entry}` is one entry, as CMake splits lists only at semicolons", f"{remedy}, without quotes"
    return f"`{entry}` is not an architecture in CMake's spelling", remedy


def misplaced_point(entry: str) -> tuple[str, str] | None:
    """The same for an entry such as 1.20, which no tool takes."""
    if not (match := re.fullmatch(r"(\d)\.(\d)(\d)([af]?)(\+PTX)?", entry)):
        return None
    meant = Target(int(match[1] + match[2] + match[3]), match[4])
    remedy = f"write {meant.capability}{meant.suffix}" if meant in TARGETS else "a minor version has one digit"
    return f"there is no compute capability {entry.removesuffix('+PTX')}", remedy


@lru_cache(maxsize=4096)
def names_arch_list(name: str) -> bool:
    return bool(ABOUT_ARCHS.search(name)) and not OTHER_BACK_END.search(name) and not re.search("(?i)version|amd", name)


def is_a_processor(name: str, value: str) -> bool:
    """`ARCH=64` is about the host, unless the variable's name speaks of GPUs."""
    return value in _PROCESSORS and not re.search("(?i)cu|gpu|nv|sm|ptx|cap", name)


def is_switch(name: str) -> bool:
    """Whether a variable of this name is likely to turn on the building of CUDA code."""
    is_other = _NO_SWITCH.search(name) or OTHER_BACK_END.search(name) or names_arch_list(name)
    return bool(_SWITCH.search(name)) and not is_other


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
            is_needed = "-" in sibling or (kind == "-virtual" and not prefix)
            entries.append((f"{prefix}{target.number}{target.suffix}{kind * is_needed}", target))
    return entries
