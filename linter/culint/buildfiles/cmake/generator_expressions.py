"""Generator expressions, as far as they decide a file's flags."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from culint.buildfiles.cmake.conditions import is_false
from culint.buildfiles.cmake.values import Item, Value, origins_of
from culint.buildfiles.unknowns import ABOUT_ARCHS, MARK, unknown

_TOKEN = re.compile(r"\$<|[>:,]|[^$>:,]+|\$")
_CONSTANTS = {"COMMA": ",", "SEMICOLON": ";", "ANGLE-R": ">", "INSTALL_INTERFACE": "", "LINK_ONLY": "", "0": ""}


class Setup(NamedTuple):
    """What an expression may ask about."""

    language: str
    configuration: str = "RELEASE"
    on_windows: bool = False


def resolved(value: Value, setup: Setup) -> list[Item]:
    """The items that a source in this language gets."""
    items: list[Item] = []
    opened: list[Item] = []
    depth = 0
    for item in value:
        text, guard, origins = item
        if not depth and "$<" not in text:
            items.append(item)
            continue
        opened.append(item)
        depth += text.count("$<") - text.count(">")
        if depth <= 0:
            if len(opened) > 1:
                text, origins = ";".join(part[0] for part in opened), origins_of(opened)
            if any(part[1] != guard for part in opened):
                text = _undecided(text)
            items += [(result, guard, origins) for result in _evaluate(text, setup).split(";")]
            opened, depth = [], 0
    if opened:
        items.append((_undecided(" ".join(part[0] for part in opened)), opened[0][1], ()))
    return items


def _undecided(text: str) -> str:
    return unknown("gencode" if ABOUT_ARCHS.search(text) else "expression")


@lru_cache(maxsize=4096)
def _evaluate(text: str, setup: Setup) -> str:
    return _read(iter(_TOKEN.findall(text)), "", setup)[0]


def _read(tokens: Iterator[str], stops: str, setup: Setup) -> tuple[str, str]:
    """The text up to one of the stop characters, and that character."""
    text = ""
    for token in tokens:
        if token in stops and len(token) == 1:
            return text, token
        if token == "$<":
            name, stop = _read(tokens, ":>", setup)
            arguments = []
            while stop in (":", ","):
                argument, stop = _read(tokens, ",>", setup)
                arguments.append(argument)
            token = _apply(name, arguments, setup)
        text += token
    return text, ""


def _apply(name: str, arguments: list[str], setup: Setup) -> str:
    whole = ",".join(arguments)
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    if name in ("1", "BUILD_INTERFACE", "BUILD_LOCAL_INTERFACE"):
        return whole
    if name in ("AND", "OR") and (decisive := str(int(name == "OR"))) in arguments:
        return decisive
    if name == "IF" and len(arguments) == 3 and arguments[0] in ("0", "1"):
        return arguments[2 - int(arguments[0])]
    language, host = setup.language, "MSVC" if setup.on_windows else "GNU"
    truths = {
        "AND": True,
        "OR": False,
        "NOT": whole == "0",
        "BOOL": not is_false(whole),
        "STREQUAL": arguments[:1] == arguments[1:],
        "COMPILE_LANGUAGE": language in arguments,
        "COMPILE_LANG_AND_ID": arguments[:1] == [language] and ("NVIDIA" if language == "CUDA" else host) in arguments,
        "CUDA_COMPILER_ID": "NVIDIA" in arguments,
        "CXX_COMPILER_ID": host in arguments,
        "PLATFORM_ID": ("Windows" if setup.on_windows else "Linux") in arguments,
        "C_COMPILER_ID": host in arguments,
        "CONFIG": setup.configuration in map(str.upper, arguments),
    }
    return str(int(truths[name])) if name in truths and arguments and MARK not in whole else _undecided(whole)
