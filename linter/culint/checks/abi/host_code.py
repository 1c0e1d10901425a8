"""Whether a place in a function surely runs on the host alone."""

import re

from culint.parse.lexical import words_of
from culint.preprocess.dependence import through_macros
from culint.preprocess.macros import Bodiless
from culint.preprocess.unit import Unit
from culint.symbols.definition import Definition, Space
from culint.symbols.functions import functions_of

_MAYBE_QUALIFIER = re.compile(r"[A-Z_][A-Z0-9_]+|__\w+__|\w*(?:device|DEVICE)\w*")
_HARMLESS = frozenset(("__host__", "__forceinline__", "__noinline__", "__inline__", "__attribute__", "__restrict__"))
_DEVICE_ONLY = re.compile(r"threadIdx|blockIdx|asm|__(?:syncthreads|syncwarp|shfl\w*|ldg|trap)|atomic[A-Z]\w+")
_AFTER_CAPTURES = re.compile(r"\]\s*(?:\([^()]*\)\s*)?[A-Z_][A-Z0-9_]{3,}|\b[A-Z_]*(?:DEVICE|LAMBDA)\b\s+\w")
_DEVICE_PROTOTYPE = r"(?:__device__|DEVICE)[^;{{}}()]*\b{0}\s*\([^;{{}}]*;"


def host_function_at(unit: Unit, offset: int) -> Definition | None:
    function = unit.outline.function_at(offset)
    if function is None or offset < function.body_start:
        return None
    definition = functions_of(unit.project).of(unit, function)
    return definition if is_host_only(definition) and not _in_device_lambda(definition, offset) else None


def is_host_only(definition: Definition) -> bool:
    """A `constexpr` function may be called from device code, and NVRTC can make every function a device one."""
    unit, function, words = definition.unit, definition.function, definition.specifiers
    if (
        definition.space is not Space.HOST
        or not words.isdisjoint(("constexpr", "consteval"))
        or function.name.isupper()
    ):
        return False
    macros = unit.project.presence.macros
    for word in words - _HARMLESS - words_of(function.template_parameters or ""):
        if _MAYBE_QUALIFIER.fullmatch(word) and Bodiless.UNKNOWN in macros.lookup(unit, word, function.name_start):
            return False
    if "__device__" not in definition.words and any(map(_DEVICE_ONLY.fullmatch, definition.words)):
        return False
    return not _is_declared_for_device(definition)


def _is_declared_for_device(definition: Definition) -> bool:
    """A definition may leave out the qualifiers of its prototype."""
    project, name = definition.unit.project, definition.name
    if definition.function.owner or not name.isidentifier():
        return False
    closure = project.includes.closure(definition.unit)
    holders = [unit for unit in project.mentioning(name) if closure >> unit.index & 1]
    return any(re.search(_DEVICE_PROTOTYPE.format(name), unit.source.text) for unit in holders)


def _in_device_lambda(definition: Definition, offset: int) -> bool:
    unit = definition.unit
    code, start = unit.outline.code, definition.function.body_start + 1
    heads = []
    for mark in re.compile("[;{}]").finditer(code, start, offset):
        if mark[0] == "{":
            heads.append(code[start : mark.start()])
        elif mark[0] == "}" and heads:
            heads.pop()
        start = mark.end()
    text = " ".join(heads)
    return bool(_AFTER_CAPTURES.search(text)) or any(
        "__device__" in through_macros(unit, offset, head) for head in heads
    )
