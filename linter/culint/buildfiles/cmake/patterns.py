"""CMake's regular expressions, run by Python's."""

import math
import re
from functools import lru_cache

from culint.buildfiles.unknowns import check_length

_TOKEN = re.compile(r"\[\^?\]?[^\]]*\]|\\.|.", re.DOTALL)
_MOST_TRIES = 10**9
_LONGEST_FOR_NESTED_REPEATS = 20


def compiled(pattern: str, subject: str) -> re.Pattern[str] | None:
    """None if the pattern is malformed, or if matching it against this subject might not end."""
    regex, repeats, nested = _translate(pattern)
    if nested and len(subject) > _LONGEST_FOR_NESTED_REPEATS:
        return None
    return None if repeats > 1 and math.comb(len(subject) + repeats, repeats) > _MOST_TRIES else regex


@lru_cache(maxsize=512)
def _translate(pattern: str) -> tuple[re.Pattern[str] | None, int, bool]:
    tokens = _TOKEN.findall(pattern)
    # For each open group, whether it can match in more than one way.
    ambiguous, just_closed, nested = [False], False, False
    for token in tokens:
        nested |= just_closed and token in "*+"
        just_closed = token == ")" and len(ambiguous) > 1 and ambiguous.pop()
        if token == "(":
            ambiguous.append(False)
        ambiguous[-1] |= just_closed or token in "*+?|"
    try:
        regex = re.compile("".join(map(_in_python, tokens)), re.DOTALL)
    except (re.error, OverflowError):
        regex = None
    return regex, tokens.count("*") + tokens.count("+"), nested


def _in_python(token: str) -> str:
    if len(token) == 1:
        return r"\Z" if token == "$" else token if token in "^.*+?|()" else re.escape(token)
    if token[0] == "\\":
        return re.escape(token[1])
    return "[" + re.sub(r"[\\\[&~|]|(?<=-)-", r"\\\g<0>", token[1:])


def replace(regex: re.Pattern[str], replacement: str, subject: str) -> str:
    length = 0

    def fill(match: re.Match[str]) -> str:
        nonlocal length
        length += len(replacement) + replacement.count("\\") * len(match[0])
        check_length(length)
        return re.sub(r"\\(.)", lambda escape: _escaped(escape[1], match), replacement)

    return regex.sub(fill, subject)


def _escaped(character: str, match: re.Match[str]) -> str:
    if character in "0123456789":
        return (match[int(character)] or "") if int(character) <= match.re.groups else ""
    return "\n" if character == "n" else character
