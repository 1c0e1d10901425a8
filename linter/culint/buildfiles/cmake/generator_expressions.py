"""Generator expressions, as far as they decide a file's flags."""

import re
from collections.abc import Iterator
from functools import lru_cache

from culint.buildfiles.cmake.conditions import is_false
from culint.buildfiles.cmake.values import Item, Value, origins_of
from culint.buildfiles.unknowns import ABOUT_ARCHS, MARK, unknown

_TOKEN = re.compile(r"\$<|[>:,]|[^$>:,]+|\$")
_COMPILER = {"CUDA": "NVIDIA", "CXX": "GNU"}
_CONSTANTS = {"COMMA": ",", "SEMICOLON": ";", "ANGLE-R": ">", "INSTALL_INTERFACE": "", "LINK_ONLY": "", "0": ""}


def resolved(value: Value, language: str) -> list[Item]:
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
            items += [(result, guard, origins) for result in _evaluate(text, language).split(";")]
            opened, depth = [], 0
    if opened:
        items.append((_undecided(" ".join(part[0] for part in opened)), opened[0][1], ()))
    return items


def _undecided(text: str) -> str:
    return unknown("gencode" if ABOUT_ARCHS.search(text) else "expression")


@lru_cache(maxsize=4096)
def _evaluate(text: str, language: str) -> str:
    return _read(iter(_TOKEN.findall(text)), "", language)[0]


def _read(tokens: Iterator[str], stops: str, language: str) -> tuple[str, str]:
    """The text up to one of the stop characters, and that character."""
    text = ""
    for token in tokens:
        if token in stops and len(token) == 1:
            return text, token
        if token == "$<":
            name, stop = _read(tokens, ":>", language)
            arguments = []
            while stop in (":", ","):
                argument, stop = _read(tokens, ",>", language)
                arguments.append(argument)
            token = _apply(name, arguments, language)
        text += token
    return text, ""


def _apply(name: str, arguments: list[str], language: str) -> str:
    whole = ",".join(arguments)
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    if name in ("1", "BUILD_INTERFACE", "BUILD_LOCAL_INTERFACE"):
        return whole
    if name in ("AND", "OR") and (decisive := str(int(name == "OR"))) in arguments:
        return decisive
    if name == "IF" and len(arguments) == 3 and arguments[0] in ("0", "1"):
        return arguments[2 - int(arguments[0])]
    truths = {
        "AND": True,
        "OR": False,
        "NOT": whole == "0",
        "BOOL": not is_false(whole),
        "STREQUAL": arguments[:1] == arguments[1:],
        "COMPILE_LANGUAGE": language in arguments,
        "COMPILE_LANG_AND_ID": arguments[:1] == [language] and _COMPILER[language] in arguments,
        "CUDA_COMPILER_ID": "NVIDIA" in arguments,
        "CXX_COMPILER_ID": "GNU" in arguments,
        "PLATFORM_ID": "Linux" in arguments,
    }
    return str(int(truths[name])) if name in truths and arguments and MARK not in whole else _undecided(whole)
