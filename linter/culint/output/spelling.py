"""Values as settings spell them."""

import json
from collections.abc import Iterable

from culint.cuda.images import Image, cubin, ptx


def arch_entries(images: Iterable[Image]) -> list[str]:
    """In dotted form, except for PTX without its cubin."""
    present = set(images)
    entries = []
    for image in sorted(present, key=lambda image: (image.target, image.virtual, image.real is None)):
        target = image.target
        if image.real:
            entries.append(f"{target.capability}{target.suffix}" + "+PTX" * (ptx(target) in present))
        elif not any(other.real == target for other in present):
            entries.append(str(image))
    return list(dict.fromkeys(entries))


def can_be_spelled(image: Image) -> bool:
    """Settings cannot say `arch=compute_80,code=sm_86`."""
    return image in (cubin(image.target), ptx(image.target))


def toml_value(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
