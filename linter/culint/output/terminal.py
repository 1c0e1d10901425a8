"""Colour, and text that is safe to show in a terminal."""

import os
import re
from typing import TextIO

_CODES = {"bold": "1", "dim": "2", "red": "1;31", "green": "32", "yellow": "1;33", "blue": "1;34", "cyan": "1;36"}
SEVERITY_COLOURS = {"error": "red", "warning": "yellow"}
# Controls, line separators, and the marks that reorder text.
_UNSAFE = "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """One character for each, so that columns hold."""
    text = text.replace("##[", "##\u2045")  # GitHub's runner obeys `##[error]` anywhere in a line
    if text.isprintable():
        return text
    return re.sub(_UNSAFE, lambda match: " " if match[0] in "\t\n\r" else "\ufffd", text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class Paint:
    def __init__(self, *, enabled: bool = False) -> None:
        self.enabled = enabled

    @classmethod
    def for_stream(cls, stream: TextIO) -> "Paint":
        if os.environ.get("NO_COLOR"):
            return cls()
        forced = os.environ.get("FORCE_COLOR", "0") not in ("", "0")
        return cls(enabled=forced or (stream.isatty() and os.environ.get("TERM") != "dumb"))

    def __call__(self, text: str, colour: str) -> str:
        """Also makes the text printable."""
        text = printable(text)
        return f"\x1b[{_CODES[colour]}m{text}\x1b[0m" if self.enabled and text else text
