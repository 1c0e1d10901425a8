"""The macros with which a build may turn a feature off for some GPUs or toolkits."""

import re
from collections.abc import Iterable, Iterator

from culint.buildfiles.unknowns import ABOUT_ARCHS
from culint.cuda.macro_names import sounds_like_hardware, turned_off_by, turns_off

_OPT_OUT_WORD = re.compile("(?:NO|DISABLE|WITHOUT)_")
_NAME = re.compile(r"(?:-D)?(\w+)")
_LINES_OF_A_TEST = 6


def protective_opt_outs(texts: Iterable[str]) -> Iterator[str]:
    """Those that name a feature of some GPUs, or stand just below a word about targets or versions."""
    for lines in (text.split("\n") for text in texts if _OPT_OUT_WORD.search(text)):
        for number, line in enumerate(lines):
            for name in filter(turns_off, _NAME.findall(line) if _OPT_OUT_WORD.search(line) else ()):
                above = " ".join(lines[max(0, number - _LINES_OF_A_TEST) : number + 1])
                if sounds_like_hardware(turned_off_by(name)) or ABOUT_ARCHS.search(above) or "version" in above.lower():
                    yield name
