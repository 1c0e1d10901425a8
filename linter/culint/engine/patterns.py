"""Path patterns in the syntax of .gitignore."""

import os
import re
from functools import cache

from msgspec import Struct

from culint.engine.paths import as_prefix


class Patterns(Struct, frozen=True):
    """`lines` are relative to the folder `base`."""

    base: str
    lines: tuple[str, ...]

    def verdict(self, path: str, *, is_folder: bool = False) -> bool | None:
        """Whether the last line that matches takes the path in, or with `!` leaves it out. None if none matches."""
        prefix = as_prefix(self.base)
        if not self.lines or not path.startswith(prefix):
            return None
        name = path[len(prefix) :].replace(os.sep, "/") + "/" * is_folder
        return next((include for regex, include in _compiled(self.lines) if regex.search(name)), None)


def compile_line(line: str) -> tuple[re.Pattern[str], bool] | None:
    """None for a comment or a blank line. Raises ValueError."""
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    try:
        pattern = GitIgnoreSpecPattern(line)
    except re.error as error:
        raise ValueError(str(error)) from error
    return None if pattern.regex is None else (pattern.regex, bool(pattern.include))


@cache
def _compiled(lines: tuple[str, ...]) -> list[tuple[re.Pattern[str], bool]]:
    """Last line first. As in git, a malformed line matches nothing."""
    compiled = []
    for line in reversed(lines):
        try:
            compiled.append(compile_line(line))
        except ValueError:
            continue
    return list(filter(None, compiled))
