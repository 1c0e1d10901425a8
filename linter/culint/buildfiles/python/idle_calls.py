"""Calls that have no bearing on the build, so that later runs of a script need not follow them."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from culint.buildfiles.python.values import UNKNOWN, Function, Unknown

# In lower case.
_BEARS = re.compile(r"arch(?<!search)|gencode|nvcc|flag|cmake|extension\(|\bsetup\(|\bload\(|append|extend|\+=")
_LOOKS_AROUND = re.compile(r"environ|getenv|cuda\b|global ")
_GLOBAL = re.compile(r"(?m)^ *global (.*)")


class IdleCall(NamedTuple):
    result: Any
    # The settings on which it may depend. None if it is the same under all.
    machine: object = None
    # By module and name.
    unknown_globals: Sequence[tuple[str, str]] = ()


# By function and arguments.
IdleCalls = dict[tuple[Any, ...], IdleCall]


def as_idle(result: Any, entered: Collection[Function], machine: object) -> IdleCall | None:
    """For a call that entered these functions, and did not ask for the toolkit."""
    if not entered or not (result is None or result is UNKNOWN):
        return None
    texts = [function.file.source(function.node) for function in entered]
    if any(_matches(_BEARS, text) for text in texts):
        return None
    if not any(_matches(_LOOKS_AROUND, text) for text in texts):
        return IdleCall(result)
    # It may ask which devices the machine has, and get no answer.
    written = {
        (function.file.path, name): function.closure[-1].get(name)
        for function, text in zip(entered, texts, strict=True)
        for name in re.findall(r"\w+", " ".join(_GLOBAL.findall(text)))
    }
    if result is None or not all(value is None or isinstance(value, Unknown) for value in written.values()):
        return None
    return IdleCall(result, machine, [place for place, value in written.items() if value is not None])


@lru_cache(maxsize=512)
def _matches(pattern: re.Pattern[str], text: str) -> bool:
    return pattern.search(text.lower()) is not None
