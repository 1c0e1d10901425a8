"""The exact prototypes of device functions, and the members of the 16-bit float types, in each pass of a release."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache

from culint.cuda.configs import HOST, OF_TARGET, OF_TOOLKIT
from culint.cuda.prototypes import ANY, HALVES, Prototype
from culint.cuda.toolkits import TARGETS, Version, can_compile
from tools.surface_table import preprocess
from tools.surface_table.declarations import Declarations, Head
from tools.surface_table.measure import Facts

_HEADERS = ("cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h", "cuda_fp4.h")
_BLANK_LINES = re.compile(r"\n\s+")
_SPACE = re.compile(r"__attribute__\s*\(\(\s*(host|device)\s*\)\)")
_HEAD = re.compile(
    r"(?P<before>[^()]*?)(?<![\w:])(?P<name>operator\s*[^\w\s(]+|operator\s[\w\s]+?|\w+)\s*"
    r"\((?P<parameters>[^()]*)\)(?P<after>[^:]*)(?::.*)?",
    re.DOTALL,
)
# The runtime's and driver's functions are in `overloads.json`. The rest are helpers, or take no numbers.
_LEFT_OUT = re.compile(
    r"cu(da)?[A-Z]|__cuda|.*internal|.*_impl|__.*Atomic|__nv_(?!cvt|bswap|bfloat)"
    r"|_*i?(tex|surf)|operator (new|delete)|sizeof"
)
_SPECIFIERS = frozenset(
    {"static", "extern", "inline", "__inline__", "__inline", "constexpr", "explicit", "friend", "struct", "enum"}
    | {"__host__", "__device__", "__restrict__", "__restrict"}
)
_NUMBER_WORDS = frozenset(["unsigned", "signed", "bool", "char", "short", "long", "int", "float", "double"])


def measure_prototypes(toolkit: Version) -> Facts:
    facts: Facts = defaultdict(int)
    headers = [name for name in _HEADERS if (preprocess.runtime_folder(toolkit) / name).exists()]
    for target in (None, *(target for target in TARGETS if can_compile(toolkit, target))):
        output = preprocess.run(toolkit, target, headers).stdout
        text = preprocess.text_from(preprocess.include_folders(toolkit)[:2], output)
        for name, prototype in read_prototypes(_BLANK_LINES.sub("\n", text)):
            facts["prototype", name, str(prototype)] |= OF_TOOLKIT[toolkit] & (OF_TARGET[target] if target else HOST)
    return facts


@lru_cache(maxsize=1)  # Neighbouring targets mostly give the same text.
def read_prototypes(text: str) -> list[tuple[str, Prototype]]:
    """Members are named as in `__half::operator=`, and all conversion functions as in `__half::operator`."""
    declared = Declarations(_SPACE.sub(r" __\1__ ", text))
    aliases = {alias: name for alias, name in declared.typedefs.items() if name in HALVES} | {"size_t": "unsigned long"}
    found: dict[tuple[str, tuple[str, ...]], Prototype] = {}
    scopes = {"": declared.heads} | {half: Declarations(declared.class_bodies.get(half, "")).heads for half in HALVES}
    for owner, heads in scopes.items():
        for name, prototype in (each for head in heads for each in _prototypes(head, owner, aliases)):
            key = name, (*prototype.parameters, prototype.result)
            # A definition need not repeat all that its declaration said.
            first = found.setdefault(key, prototype)
            found[key] = first._replace(is_defined=first.is_defined or prototype.is_defined)
    return [(name, prototype) for (name, _), prototype in found.items()]


def _prototypes(head: Head, owner: str, aliases: Mapping[str, str]) -> Iterator[tuple[str, Prototype]]:
    """One for each number of arguments that a function takes."""
    match = _HEAD.fullmatch(head.text)
    if not match or "__device__" not in match["before"] or "::" in match["before"] or _LEFT_OUT.match(match["name"]):
        return
    if "volatile" in match["after"]:
        return
    aliases = {**aliases, **dict.fromkeys(head.template_parameters, ANY)}
    before = re.findall(r"\w+|[*&]", match["before"])
    name, result = "".join(match["name"].split()), _type(before, aliases)
    if converted := re.fullmatch(r"operator\s+(\w[\w\s]*)", match["name"]):
        name, result = "operator", _type(converted[1].split(), aliases)
    if owner and "friend" not in before:
        name, result = f"{owner}::{name}", owner if name == owner else result
    listed = [each.partition("=") for each in match["parameters"].split(",") if each.strip() not in ("", "void")]
    parameters = tuple(_type(re.findall(r"\w+|\.\.\.|[*&<\[]", each), aliases) for each, _, _ in listed)
    required = sum(not default for _, default, _ in listed)
    for count in range(required, len(listed) + 1):
        is_defined = head.has_body and count == len(listed) and not owner
        yield name, Prototype(result, parameters[:count], "__host__" in before, is_defined, "explicit" in before)


def _type(words: list[str], aliases: Mapping[str, str]) -> str:
    """`const unsigned int*`, without a parameter's name or the `const` that only its function can see."""
    words = [word for word in words if word not in _SPECIFIERS]
    if "..." in words:
        return "..."
    marks = "".join("*" if word == "[" else word for word in words if word in ("*", "&", "["))
    base = words[: next((index for index, word in enumerate(words) if word in ("*", "&", "[")), len(words))]
    qualifiers = [word for word in ("const", "volatile") if word in base and marks]
    if numbers := [word for word in base if word in _NUMBER_WORDS]:
        size = " ".join(word for word in numbers if word not in ("unsigned", "signed", "int"))
        sign = "unsigned" if "unsigned" in numbers else "signed" if "signed" in numbers and size == "char" else ""
        name = f"{sign} {size or 'int'}".strip()
    else:
        name = next((aliases.get(word, word) for word in base if word not in ("const", "volatile")), ANY)
    return ANY if name == ANY or "<" in words else " ".join([*qualifiers, name]) + marks
