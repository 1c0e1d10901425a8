"""The methods of strings, parts of which may be unknown."""

from string import Formatter
from typing import Any

from culint.buildfiles.python.operators import formatted
from culint.buildfiles.python.values import UNKNOWN, as_word, is_known
from culint.buildfiles.text import joined, traced
from culint.buildfiles.unknowns import MARK, check_length

_PLAIN = frozenset(
    "rsplit lower upper find index count partition rpartition removeprefix removesuffix "  # noqa: SIM905
    "isdigit isdecimal isnumeric isalpha zfill startswith endswith".split()
)
# These leave an unknown part as it is.
_TOLERANT = frozenset(("split", "splitlines", "strip", "lstrip", "rstrip", "replace"))


def call_string_method(owner: str, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    if name in ("decode", "encode", "read"):
        return owner
    if name == "join":
        return joined([as_word(item) for item in arguments[0]] or [""], owner)
    if name == "format":
        return _format(owner, arguments, keywords)
    if not is_known([arguments, keywords]) or (name == "zfill" and arguments[0] > 99):
        return UNKNOWN
    if MARK in owner and name in ("startswith", "endswith"):
        return _starts_or_ends(owner, name, arguments[0])
    if name not in _TOLERANT and (name not in _PLAIN or MARK in owner):
        return UNKNOWN
    if name == "replace":
        check_length(owner.count(arguments[0]) * len(arguments[1]))
    result = getattr(owner, name)(*arguments, **keywords)
    if MARK in owner and isinstance(result, list):
        result = [UNKNOWN if piece.startswith(MARK) else piece for piece in result]
    return result if isinstance(result, int) else traced(result, *arguments, owner)


def _starts_or_ends(owner: str, name: str, sought: str | tuple[str, ...]) -> Any:
    known = owner.partition(MARK)[0] if name == "startswith" else owner.rpartition(MARK)[2]
    if getattr(known, name)(sought):
        return True
    options = [sought] if isinstance(sought, str) else sought
    # A flag that is unknown in this way was one of several that name no target.
    is_other = known == "-" and all("arch" in option or "code" in option for option in options)
    return UNKNOWN if not is_other and any(getattr(option, name)(known) for option in options) else False


def _format(template: str, arguments: list[Any], keywords: dict[str, Any]) -> str:
    pieces, following = [], 0
    for literal, field, specification, _ in Formatter().parse(template):
        pieces.append(traced(literal, template))
        if field is not None:
            at = following if not field else int(field) if field.isdigit() else None
            following += not field
            value = keywords.get(field, UNKNOWN) if at is None else [*arguments[at:], UNKNOWN][0]
            pieces.append(formatted(value, specification))
    return joined(pieces or [""])
