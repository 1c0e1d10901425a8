"""The few C++ types that decide between the toolkit's overloads, and which of them convert to which."""

import re
from collections.abc import Sequence

ANY = "?"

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
SCALAR_HALVES = frozenset({"__half", "__nv_bfloat16"})
HALVES = SCALAR_HALVES | {"__half2", "__nv_bfloat162"}
# Plain structs, to and from which nothing converts.
_STRUCT = re.compile(r"(?:float|double|u?(?:char|short|int|long|longlong))[1-4]|cudaMemLocation|CUmemLocation")
_NUMBER_WORDS = ("unsigned", "bool", "char", "short", "long", "int", "float", "double", "signed")
QUALIFIERS = frozenset(
    {"const", "volatile", "constexpr", "static", "extern", "register", "struct", "enum", "&", "&&"}
    | {"__restrict__", "__restrict", "__shared__", "__device__", "__constant__", "__grid_constant__"}
)


def plain_type(tokens: Sequence[str]) -> str:
    """The type of a declaration such as `const half *out`, without qualifiers or name. ANY if it is not one of ours."""
    words = [token for token in tokens if token not in QUALIFIERS]
    stars = "*" * (words.count("*") + words.count("["))
    if not words or ":" in words or "::" in words or "<" in words or "?" in words:
        return ANY
    if words[0] in _NUMBER_WORDS:
        return _number(words) + stars
    name = _ALIASES.get(words[0], words[0])
    return name + stars if name in HALVES or is_number(name) or _STRUCT.fullmatch(name) else ANY


def spellings_of(name: str) -> list[str]:
    return [name, *(alias for alias, meaning in _ALIASES.items() if meaning == name)]


def _number(words: Sequence[str]) -> str:
    size = " ".join(word for word in words if word in _NUMBER_WORDS and word not in ("unsigned", "signed", "int"))
    return f"unsigned {size}".strip() if "unsigned" in words else size or "int"


def is_number(name: str) -> bool:
    return not name.endswith("*") and name.partition(" ")[0] in _NUMBER_WORDS


def may_convert(argument: str, parameter: str) -> bool:
    """False only where passing this argument is certain to be an error."""
    if ANY in (argument, parameter) or argument == parameter:
        return True
    if argument.endswith("*"):
        return parameter == "bool"
    if parameter.endswith("*"):
        return is_number(argument)  # It may be a literal 0.
    if is_number(argument):
        return is_number(parameter) or parameter in SCALAR_HALVES
    return argument in SCALAR_HALVES and is_number(parameter)


def accepts(signature: str, arguments: Sequence[str]) -> bool:
    """Whether a call may match a signature such as `__half*, int` or `char*, ...`."""
    parameters = signature.split(", ") if signature else []
    if parameters[-1:] == ["..."]:
        parameters[-1:] = [ANY] * (len(arguments) - len(parameters) + 1)
    return len(arguments) == len(parameters) and all(map(may_convert, arguments, parameters))
