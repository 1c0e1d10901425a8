"""The values of C++ literals."""

import re

from culint.parse.syntax import Unsigned

SPELLED_OPERATORS = {
    "and": "&&",
    "or": "||",
    "not": "!",
    "not_eq": "!=",
    "bitand": "&",
    "bitor": "|",
    "xor": "^",
    "compl": "~",
}
_INTEGER = re.compile(r"([-+]?)(0x[0-9a-f]{1,32}|0b[01]{1,64}|\d{1,32})([ulz]*)")
_ESCAPE = re.compile(r"\\(?:[ \t\r]*\n|x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)")
_NAMED_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}


def integer_value(literal: str) -> int | None:
    match = _INTEGER.fullmatch(literal.replace("'", "").lower())
    if match is None:
        return None
    sign, digits, suffix = match.groups()
    try:
        value = int(sign + digits, 8 if digits.startswith("0") and digits.isdigit() else 0)
    except ValueError:
        return None
    return Unsigned(value % 2**64) if "u" in suffix or value >= 2**63 else value


def real_value(literal: str) -> float | None:
    try:
        return float(literal.replace("'", "").rstrip("fl"))
    except ValueError:
        return None


def character_value(literal: str) -> int | None:
    text = unescaped(literal.partition("'")[2][:-1])
    return ord(text) if len(text) == 1 and text.isascii() else None


def unescaped(text: str) -> str:
    """The contents of a literal, with its escapes read."""
    return _ESCAPE.sub(_escaped_character, text) if "\\" in text else text


def _escaped_character(match: re.Match[str]) -> str:
    code = match[0][1:]
    if code.endswith("\n"):
        return ""
    if code[0] == "x" and code[1:]:
        return chr(int(code[1:], 16))
    return chr(int(code, 8)) if code[0] in "01234567" else _NAMED_ESCAPES.get(code, code)
