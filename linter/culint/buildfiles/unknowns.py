"""Text that only a real build would know. It travels inside strings, behind a character that no file can hold."""

import re

MARK = "\0"

ABOUT_ARCHS = re.compile(
    r"(?<!se)(?<!hier)arch(?!iv)|gencode|capabilit|(?<![a-z])sms?(?![a-z])|compute_cap|cuda_ccs?(?![a-z])|ccap",
    re.IGNORECASE,
)
_LABEL = re.compile(r"\0([\w~]*)")


def unknown(label: str) -> str:
    """Equal labels stand for the same text."""
    return MARK + re.sub(r"[^\w~]", "_", label[:80])


def label_of(text: str) -> str:
    match = _LABEL.search(text)
    return match[1] if match else ""


def hides_archs(text: str) -> bool:
    """Whether an unknown part of the text is likely to be a list of architectures."""
    return MARK in text and any(ABOUT_ARCHS.search(label) for label in _LABEL.findall(text))


class TooDynamicError(Exception):
    """Evaluation was given up. The message says why, for a notice."""


MAX_TEXT = 1 << 20
MAX_ITEMS = 50_000


def check_length(length: int) -> None:
    if length > MAX_TEXT:
        raise TooDynamicError(f"a string grows past the limit of {MAX_TEXT >> 20} MiB")


def check_count(count: int) -> None:
    if count > MAX_ITEMS:
        raise TooDynamicError(f"a list grows past the limit of {MAX_ITEMS:,} items")
