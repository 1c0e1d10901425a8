"""Kernels' names, as people and error messages give them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from culint.symbols.function import Function
from culint.symbols.lookup import lookup_of
from culint.symbols.symbol import Symbol

_MANGLED = re.compile(r"_Z(?=[NL]*\d)")
_LENGTH = re.compile(r"\d{1,6}")
_CLOSED = re.compile(r"E(?:[ELNS\d]|[a-z](?![a-z]))")
_LITERAL = re.compile(r"L[a-z](n?)(\d{1,20})E")
# A part of a mangled type that holds no other: a substitution, a template's parameter, an array's bound, a builtin.
_PLAIN_PART = re.compile(r"[ST][0-9A-Z]*_|A\d+_|[SD][a-z]|.", re.DOTALL)
_UNNAMED = re.compile(r"\(anonymous namespace\)::|<unnamed>::|\{anonymous\}::|_GLOBAL__N_\w*::")
_NUMBER = re.compile(r"(?:\([\w\s:]+\)\s*)?(-?\d{1,20})[uUlL]*")


class Name(NamedTuple):
    """`arguments` are the template's, each a number or None. `inner` are the names among those."""

    path: tuple[str, ...]
    arguments: tuple[int | None, ...] = ()
    inner: tuple[str, ...] = ()

    def means(self, function: Function) -> bool:
        return path_of(function)[-len(self.path) :] == self.path

    def allows(self, instance: str) -> bool:
        """Whether an instance, as culint spells it, may be the one that is named."""
        pairs = zip(self.arguments, read_name(instance).arguments, strict=False)
        return all(one == other or None in (one, other) for one, other in pairs)


def path_of(function: Function) -> tuple[str, ...]:
    record = lookup_of(function.unit.project).class_of(function)
    if record is None:
        return (*filter(None, function.path), function.name)
    classes = [each.name for each in record.enclosing()]
    return (*filter(None, (*record.path, *reversed(classes))), function.name)


def short_name(function: Function) -> str:
    """A method goes with its class, since most are called `operator()` or `run`."""
    return "::".join(path_of(function)[-1 if function.is_kernel else -2 :])


def with_class(symbol: Symbol) -> str:
    """Of any function."""
    record = lookup_of(symbol.unit.project).class_of(symbol) if isinstance(symbol, Function) else None
    return f"{record.name}::{symbol.name}" if record and record.name else symbol.name


def read_name(text: str) -> Name:
    """`scale`, `void ns::scale<8>(float*)` or `_ZN2ns5scaleILi8EEEvPf`. The path is empty if it is none of those."""
    if mangled := _MANGLED.search(text):
        return _read_mangled(text, mangled.end())
    text = _UNNAMED.sub("", text.strip(" \t\n`'\"")).replace("operator()", "operator\0")
    depth, head, arguments = 0, "", [""]
    for character in text:
        if character == "(" and not depth:
            break
        depth -= character == ">"
        if depth == 1 and character == ",":
            arguments.append("")
        elif depth > 0:
            arguments[-1] += character
        elif character == "<":
            arguments = [""]
        elif character != ">":
            head += character
        depth += character == "<"
    last = "".join(re.sub(r"\s*::\s*", "::", head).split()[-1:]).replace("\0", "()")
    inner = re.findall(r"\b[A-Za-z_]\w*\b(?!::)", " ".join(arguments))
    return Name(tuple(filter(None, last.split("::"))), tuple(map(_number, filter(None, arguments))), tuple(inner))


def _number(argument: str) -> int | None:
    match = _NUMBER.fullmatch(argument.strip())
    return int(match[1]) if match else {"false": 0, "true": 1}.get(argument.strip())


def _read_mangled(text: str, start: int) -> Name:
    """As much of the Itanium scheme as gives the name, and the places of the literals among the arguments."""
    parts = _parts(text, start)
    is_nested, path, part = text[start] == "N", list[str](), ""
    for part, is_name in parts:
        if is_name and (is_nested or not path):
            path.append(part)
        elif path and part != "L":
            break
    depth, arguments, inner = int(part == "I"), list[int | None](), list[str]()
    for part, is_name in parts if depth else ():
        literal = None if is_name else _LITERAL.fullmatch(part)
        inner += [part] * is_name
        if depth == 1 and (is_name or part not in ("E", "I", "P", "K", "R", "V", "O", "St")):
            arguments.append(int(literal[2]) * (-1 if literal[1] else 1) if literal else None)
        depth += 0 if is_name else (part in ("I", "N", "L", "J", "F", "X")) - (part == "E")
        if not depth:
            break
    named = (each for each in path if not each.startswith(("_GLOBAL__N", "_INTERNAL_")))
    return Name(tuple(named), tuple(arguments), tuple(inner))


def _parts(text: str, at: int) -> Iterator[tuple[str, bool]]:
    """Each with whether it is an identifier."""
    while at < len(text):
        length = _LENGTH.match(text, at)
        # An enumerator's value is closed by an `E`, which a name such as `Epilogue` also starts with.
        if length and not _CLOSED.match(text, length.end()):
            at = length.end() + int(length[0])
            yield text[length.end() : at], True
        elif match := length or _LITERAL.match(text, at) or _PLAIN_PART.match(text, at):
            at = match.end()
            yield match[0], False
