"""`test`, `[ ]` and `[[ ]]`."""

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from culint.buildfiles.shell.words import Words, matches
from culint.buildfiles.spellings import names_arch_list
from culint.buildfiles.text import is_safe_match, traced
from culint.buildfiles.tree import absolute
from culint.buildfiles.unknowns import MARK, label_of

_NUMERIC: dict[str, Callable[[Any, Any], bool]] = {
    f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
_BINARY = ("=", "==", "!=", "=~", "<", ">", *_NUMERIC)


def holds(shell: Words, words: Sequence[str]) -> bool:
    """A part that is unknown becomes a question."""
    if not words:
        return False
    for connectives in (("||", "-o"), ("&&", "-a")):
        depth = 0
        for at, word in enumerate(words):
            depth += (word == "(") - (word == ")")
            if at and not depth and word in connectives:
                left = holds(shell, words[:at])
                return left if left == ("||" in connectives) else holds(shell, words[at + 1 :])
    if len(words) == 3 and words[1] in _BINARY:
        return _compare(shell, *words)
    if words[0] == "!":
        return not holds(shell, words[1:])
    if words[0] == "(" and words[-1] == ")":
        return holds(shell, words[1:-1])
    if len(words) == 1 or (len(words) == 2 and words[0] in ("-n", "-z")):
        return _is_empty(shell, words[-1]) == (len(words) == 2 and words[0] == "-z")
    if len(words) == 2 and words[0] == "-v":
        return shell.get(words[1]) is not None or (not names_arch_list(words[1]) and shell.decide(tuple(words)))
    path = absolute(shell.text(" folder"), words[-1]) if MARK not in words[-1] else ""
    if len(words) == 2 and words[0] in ("-e", "-f", "-d", "-x") and path and shell.run.tree.exists(path):
        return words[0] == "-e" or (words[0] == "-d") != (path in shell.run.tree.paths)
    return shell.decide(tuple(words))


def _is_empty(shell: Words, text: str) -> bool:
    if not text.startswith(MARK):
        return not text
    # A list that the user may give is not given.
    label = label_of(text)
    return ("~" not in label and names_arch_list(label)) or shell.decide(("empty", text))


def _compare(shell: Words, left: str, sign: str, right: str) -> bool:
    if sign in ("=", "==", "!="):
        if "" in (left, right):
            return _is_empty(shell, left + right) != (sign == "!=")
        return is_match(shell, left, right) != (sign == "!=")
    try:
        if sign in _NUMERIC:
            return _NUMERIC[sign](int(left), int(right))
        if sign == "=~" and is_safe_match(right, left):
            found = re.search(right, left)
            shell.variables["BASH_REMATCH"] = traced((found[0], *found.groups("")), left) if found else ()
            return bool(found)
        if sign != "=~" and MARK not in left + right:
            return left < right if sign == "<" else left > right
    except (ValueError, re.error):
        pass
    return shell.decide((left, sign, right))


def is_match(shell: Words, text: str, pattern: str) -> bool:
    if pattern == "*" or MARK not in text + pattern:
        return matches(text, pattern)
    return shell.decide((text, "==", pattern))
