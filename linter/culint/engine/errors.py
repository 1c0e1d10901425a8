"""Mistakes in flags, settings and paths."""

from collections.abc import Iterable


class UsageError(Exception):
    """Something that the user can put right. The message is one line that says what."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A clause to end a message with, or nothing if no known word is close."""
    from difflib import get_close_matches

    close = get_close_matches(word, list(known), n=1)
    return f"; did you mean `{close[0]}`?" if close else ""


def describe_failure(error: BaseException) -> str:
    """One line about a fault in culint itself, with enough to find it."""
    import os
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    place = f" ({os.path.basename(frames[-1].filename)}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"
