"""The macros through which a version or a target reaches a condition: the cheap filter before any evaluation."""

import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from culint.analysis.project import Project
from culint.cuda.predefined import ARCH_MACROS, VERSION_MACROS
from culint.cuda.scales import LIBRARY_SCALES
from culint.parse.lexical import WORD, occurrences
from culint.parse.summary import Define

# The PTX ISA is a property of the compiler, which a library may lower; it is not a test of the toolkit.
TOOLKIT_MACROS = VERSION_MACROS - {"__culint_ptx_isa"}

_LONGEST_EXPRESSION = 400
_TESTS = re.compile(r"[<>]|[=!]=|\w\s*\(\s*\d|,\s*\d")
_PASTED_PREFIX = re.compile(r"(\w+)\s*##")


class _Pasting(NamedTuple):
    prefix: str
    macro: str


class Carriers:
    """A carrier stands for a number, or tests it against its arguments. A flag holds a finished test.

    A condition on a flag is judged once, where the flag is defined, and not at each use.
    """

    def __init__(self, project: Project) -> None:
        self.names = {*TOOLKIT_MACROS, *ARCH_MACROS, *LIBRARY_SCALES}
        # Only the flags that test CUDA_VERSION, which is undefined where they are used unless its header came first.
        self.flags: set[str] = set()
        # Macros that become a carrier by pasting, and the arguments with which they do.
        self._pasted: dict[str, set[str]] = {}
        self._spelled: dict[str, bool] = {}
        self._defines = [
            define
            for unit in (*project.units, project.presence.macros.library)
            for define in unit.summary.defines
            if (body := define.body) and len(body) < _LONGEST_EXPRESSION and "_" in body and ";" not in body
        ]
        bodies = [define.body or "" for define in self._defines]
        self._bodies = "\n".join(bodies)
        self._starts = list(accumulate((len(body) + 1 for body in bodies), initial=0))
        self._follow()

    def are_in(self, text: str) -> bool:
        if text not in self._spelled:
            words = WORD.findall(text)
            pasted = (self._pasted[word] for word in words if word in self._pasted)
            self._spelled[text] = any(not names.isdisjoint(words) for names in (self.names, self.flags, *pasted))
        return self._spelled[text]

    def _follow(self) -> None:
        pastings = [
            _Pasting(prefix, define.name)
            for define in self._defines
            if "##" in (define.body or "")
            for prefix in _PASTED_PREFIX.findall(define.body or "")
        ]
        pending = sorted(self.names)
        while pending:
            name = pending.pop()
            for prefix, macro in pastings:
                if name.startswith(prefix) and len(prefix) > 1:
                    self._pasted.setdefault(macro, set()).add(name.removeprefix(prefix))
            for at in occurrences(name, self._bodies):
                define = self._defines[bisect_right(self._starts, at) - 1]
                if _is_flag(define):
                    self.flags.update([define.name] if name == "CUDA_VERSION" else ())
                elif define.name not in self.names:
                    self.names.add(define.name)
                    pending.append(define.name)


def _is_flag(define: Define) -> bool:
    body = define.body or ""
    return not (define.parameters or "").strip() and ("defined" in body or bool(_TESTS.search(body)))
