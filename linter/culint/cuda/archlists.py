"""Architecture lists as PyTorch, CMake and nvcc spell them."""

import re

from culint.cuda.images import Image, cubin, ptx
from culint.cuda.toolkits import TARGETS, Target

_DOTTED = re.compile(r"(\d{1,2})\.(\d)([af]?)(\+PTX)?", re.IGNORECASE)
_CMAKE = re.compile(r"(\d{2,3}[af]?)(?:-(real|virtual))?")
_NVCC = re.compile(r"(sm|compute)_(\d{2,3}[af]?)")


def parse_entry(entry: str) -> list[Image] | None:
    """The images that one entry asks for, whether or not its target exists. None if it is not spelled as an entry."""
    if match := _DOTTED.fullmatch(entry):
        target = Target(int(match[1] + match[2]), match[3].lower())
        return [cubin(target), ptx(target)] if match[4] else [cubin(target)]
    if match := _CMAKE.fullmatch(entry):
        target = Target.parse(match[1])
        return {"real": [cubin(target)], "virtual": [ptx(target)]}.get(match[2], [cubin(target), ptx(target)])
    if match := _NVCC.fullmatch(entry):
        target = Target.parse(match[2])
        return [cubin(target) if match[1] == "sm" else ptx(target)]
    return None


def split_list(text: str) -> list[str]:
    return re.findall(r"[^\s;,]+", text)


def parse_list(text: str) -> tuple[Image, ...]:
    """Read a list that a user typed. Raises ValueError with a message for that user."""
    images: list[Image] = []
    for entry in split_list(text):
        parsed = parse_entry(entry)
        if parsed is None:
            raise ValueError(f"`{entry}` is not an architecture; write it like 8.0, 9.0a, 12.0+PTX, 80-real or sm_80")
        if parsed[0].target not in TARGETS:
            raise ValueError(f"`{entry}` names {parsed[0].target}, which no CUDA toolkit that culint knows can compile")
        images += parsed
    if not images:
        raise ValueError("the list of architectures is empty")
    return tuple(dict.fromkeys(images))
