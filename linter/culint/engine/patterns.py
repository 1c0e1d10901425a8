"""Path patterns in the syntax of .gitignore."""

import os
import re
from functools import cache

from msgspec import Struct

from culint.source.paths import as_prefix

# Matching takes time to the power of this.
MAX_STARS_IN_A_NAME = 4


class Patterns(Struct, frozen=True):
    """`lines` are relative to the folder `base`."""

    base: str
    lines: tuple[str, ...]

    def verdict(self, path: str, *, is_folder: bool = False, itself: bool = False) -> bool | None:
        """Whether the last line that matches takes the path in, or with `!` leaves it out. None if none matches.

        A line that matches a folder matches all that is in it, unless `itself` asks about the path alone, as git does.
        """
        prefix = as_prefix(self.base)
        if not self.lines or not path.startswith(prefix):
            return None
        name = path[len(prefix) :].replace(os.sep, "/") + "/" * is_folder
        for literal, line in _with_literals(self.lines):
            if literal in name and (compiled := _leniently_compiled(line)):
                regex, takes_in = compiled
                if _matches_itself(regex, line, name) if itself else regex.search(name):
                    return takes_in
        return None


def _matches_itself(regex: re.Pattern[str], line: str, name: str) -> bool:
    body = line.rstrip().rstrip("/")
    if "/" not in body:
        return bool(regex.search(name[name.rfind("/", 0, -1) + 1 :]))
    match = regex.search(name)
    if match and body.endswith("/**"):
        return match.end() < len(name) and (name.endswith("/") or not line.rstrip().endswith("/"))
    return match is not None and match.end() == len(name)


def compile_line(line: str) -> tuple[re.Pattern[str], bool] | None:
    """None for a comment or a blank line. Raises ValueError."""
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    if any(len(re.findall(r"\*+", name)) > MAX_STARS_IN_A_NAME for name in line.split("/")):
        raise ValueError(f"`{line}` has more than the limit of {MAX_STARS_IN_A_NAME} stars in one name")
    try:
        pattern = GitIgnoreSpecPattern(line)
    except re.error as error:
        raise ValueError(str(error)) from error
    return None if pattern.regex is None else (pattern.regex, bool(pattern.include))


@cache
def _leniently_compiled(line: str) -> tuple[re.Pattern[str], bool] | None:
    """As in git, a malformed line matches nothing."""
    try:
        return compile_line(line)
    except ValueError:
        return None


@cache
def _with_literals(lines: tuple[str, ...]) -> list[tuple[str, str]]:
    """Last line first, each with some text that every match holds. That spares compiling most of them."""
    patterns = (line for line in reversed(lines) if line.strip() and not line.startswith("#"))
    return [(max(re.split(r"\[.*\]|[*?/\\!\s\[]", line), key=len), line) for line in patterns]
