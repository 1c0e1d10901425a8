"""The rough shape of a file: its code with braces that balance, and where each bracket ends."""

import re
import sys
from collections.abc import Callable

from culint.parse.lexical import blank_all_but_code
from culint.parse.summary import TOP_LEVEL, Arm


def _nested(opener: str, closer: str, depth: int) -> str:
    pattern = rf"\{opener}[^{opener}{closer}]*+\{closer}"
    for _ in range(depth):
        pattern = rf"\{opener}(?:[^{opener}{closer}]++|{pattern})*+\{closer}"
    return pattern


_BRACED = re.compile(_nested("{", "}", 12))
BRACKETED = _nested("(", ")", 8)
_BRACKETED = re.compile(BRACKETED)
_ANGLE_OR_BRACKET = re.compile(r"->|<=|>=(?!\s*\w+\s*[,>])|<<|[<>(]")
# Most template arguments hold no operator and no round bracket, and are passed over in one step.
_PLAIN_ANGLES = re.compile(r"<(?!<)(?:[^<>(=-]++|<(?!<)[^<>(=-]*+>|(?<![<>])=)*+>(?!=)")


def _end_of_group(text: str, opener: int, shallow: re.Pattern[str], pair: str) -> int:
    if match := shallow.match(text, opener):
        return match.end()
    depth = 0
    for bracket in re.compile(f"[{pair}]").finditer(text, opener):
        depth += 1 if bracket[0] == pair[0] else -1
        if not depth:
            return bracket.end()
    return len(text)


def end_of_braces(code: str, opener: int) -> int:
    return _end_of_group(code, opener, _BRACED, "{}")


def end_of_brackets(code: str, opener: int) -> int:
    return _end_of_group(code, opener, _BRACKETED, "()")


def end_of_angles(code: str, opener: int, end: int = sys.maxsize) -> int:
    """Just past the `>` that closes a template's `<`, or past the end of the code if none does."""
    if plain := _PLAIN_ANGLES.match(code, opener, end):
        return plain.end()
    depth, position = 0, opener
    while match := _ANGLE_OR_BRACKET.search(code, position, end):
        position = end_of_brackets(code, match.start()) if match[0] == "(" else match.end()
        depth += (match[0] == "<") - (match[0] == ">")
        if not depth:
            return position
    return len(code) + 1


def balanced_code(text: str, arms: list[Arm], is_dead: Callable[[int], bool]) -> str:
    """The code of a file, keeping only one arm of each `#if` chain whose arms open or close braces."""
    code = blank_all_but_code(text)
    for first in reversed(range(len(arms))):
        if arms[first].previous != TOP_LEVEL:
            continue
        chain = chain_from(arms, first)
        ranges = [(arms[index].body_start, arms[index].body_end) for index in chain]
        if all(code.count("{", *range_) == code.count("}", *range_) for range_ in ranges):
            continue
        kept = next((index for index in chain if not is_dead(index)), None)
        for index, (start, end) in zip(chain, ranges, strict=True):
            if index != kept:
                code = code[:start] + " " * (end - start) + code[end:]
    return code


def chain_from(arms: list[Arm], first: int) -> list[int]:
    chain = [first]
    while (following := arms[chain[-1]].following) != TOP_LEVEL:
        chain.append(following)
    return chain
