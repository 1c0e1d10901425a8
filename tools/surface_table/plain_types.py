"""The few C++ types that decide between the overloads of the runtime's and the driver's functions."""

import re
from collections.abc import Sequence

from culint.cuda.prototypes import HALVES
from culint.cuda.surface_types import ANY, NUMBER_WORDS, is_number

_ALIASES = {
    "half": "__half",
    "__nv_half": "__half",
    "nv_half": "__half",
    "half2": "__half2",
    "__nv_half2": "__half2",
    "nv_half2": "__half2",
    "nv_bfloat16": "__nv_bfloat16",
    "nv_bfloat162": "__nv_bfloat162",
    "int16_t": "short",
    "uint16_t": "unsigned short",
    "ushort": "unsigned short",
    "int32_t": "int",
    "uint32_t": "unsigned",
    "uint": "unsigned",
    "int64_t": "long",
    "uint64_t": "unsigned long",
    "size_t": "unsigned long",
    "CUdevice": "int",
}
# Plain structs, to and from which nothing converts.
_STRUCT = re.compile(r"(?:float|double|u?(?:char|short|int|long|longlong))[1-4]|cudaMemLocation|CUmemLocation")
_QUALIFIERS = frozenset(
    {"const", "volatile", "constexpr", "static", "extern", "register", "struct", "enum", "&", "&&"}
    | {"__restrict__", "__restrict", "__shared__", "__device__", "__constant__", "__grid_constant__"}
)


def plain_type(tokens: Sequence[str]) -> str:
    """The type of a declaration such as `const half *out`, without qualifiers or name. ANY if it is not one of ours."""
    words = [token for token in tokens if token not in _QUALIFIERS]
    stars = "*" * (words.count("*") + words.count("["))
    if not words or ":" in words or "::" in words or "<" in words or "?" in words:
        return ANY
    if words[0] in NUMBER_WORDS:
        return _number(words) + stars
    name = _ALIASES.get(words[0], words[0])
    return name + stars if name in HALVES or is_number(name) or _STRUCT.fullmatch(name) else ANY


def _number(words: Sequence[str]) -> str:
    size = " ".join(word for word in words if word in NUMBER_WORDS and word not in ("unsigned", "signed", "int"))
    return f"unsigned {size}".strip() if "unsigned" in words else size or "int"
