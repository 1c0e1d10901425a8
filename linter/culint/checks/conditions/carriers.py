"""The macros through which a version or a target reaches a condition: the cheap filter before any evaluation."""

import re
from bisect import bisect_right
from itertools import accumulate

from culint.cuda.predefined import ARCH_MACROS, VERSION_MACROS
from culint.cuda.scales import LIBRARY_SCALES
from culint.parse.lexical import WORD, occurrences
from culint.parse.summary import Define
from culint.preprocess.project import Project

# The PTX ISA is a property of the compiler, which a library may lower; it is not a test of the toolkit.
TOOLKIT_MACROS = VERSION_MACROS - {"__culint_ptx_isa"}

_NOT_AN_EXPRESSION = re.compile(r'[;{"]|::|\b(?!defined\b|and\b|or\b|not\b)\w+\s+(?!and\b|or\b)\w')
_TESTS = re.compile(r"[<>]|[=!]=|defined|_FEAT_")
_ARGUMENTS = re.compile(r"\s*\(\s*[^\s)]")
_PASTED_PREFIX = re.compile(r"\b(\w{2,}_)\s*##")


class Carriers:
    """A carrier stands for a number, or tests it against its arguments. A flag holds a finished test.

    A condition on a flag is judged once, where the flag is defined, and not at each use.
    """

    def __init__(self, project: Project) -> None:
        self.names = {*TOOLKIT_MACROS, *ARCH_MACROS}
        # Only the flags that test CUDA_VERSION, which is undefined where they are used unless its header came first.
        self.flags: set[str] = set()
        # Macros that become a carrier by pasting, and the arguments with which they do.
        self._pasted: dict[str, set[str]] = {}
        self._spelled: dict[str, bool] = {}
        self._follow(
            [
                define
                for unit in (*project.units, project.presence.macros.library)
                for define in unit.summary.defines
                if "_" in define.expression
            ]
        )
        self.names.update(LIBRARY_SCALES)

    def are_in(self, text: str) -> bool:
        if text not in self._spelled:
            words = WORD.findall(text)
            pasted = (self._pasted[word] for word in words if word in self._pasted)
            self._spelled[text] = any(not names.isdisjoint(words) for names in (self.names, self.flags, *pasted))
        return self._spelled[text]

    def _follow(self, defines: list[Define]) -> None:
        bodies = [define.body or "" for define in defines]
        joined, starts = "\n".join(bodies), list(accumulate((len(body) + 1 for body in bodies), initial=0))
        pasting = (define for define, body in zip(defines, bodies, strict=True) if "##" in body)
        prefixes = {(prefix, define.name) for define in pasting for prefix in _PASTED_PREFIX.findall(define.body or "")}
        pending = sorted(self.names)
        while pending:
            name = pending.pop()
            for prefix, macro in prefixes:
                if name.startswith(prefix):
                    self._pasted.setdefault(macro, set()).add(name.removeprefix(prefix))
            for at in occurrences(name, joined):
                index = bisect_right(starts, at) - 1
                define, body = defines[index], bodies[index]
                if define.name in self.names or _NOT_AN_EXPRESSION.search(body):
                    continue
                is_called = _ARGUMENTS.match(body, at - starts[index] + len(name))
                if (define.parameters or "").strip() or not (is_called or _TESTS.search(body)):
                    self.names.add(define.name)
                    pending.append(define.name)
                elif name == "CUDA_VERSION":
                    self.flags.add(define.name)
