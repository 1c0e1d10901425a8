"""More than the static shared memory of any instance of a kernel, from the text of the declarations that it reaches."""

import re
from collections.abc import Iterator
from functools import cache
from math import inf

from culint.checks.resources.device_code import SHARED
from culint.checks.resources.holders import Holders
from culint.checks.resources.screening.estimates import estimator_of
from culint.checks.resources.screening.ranges import most
from culint.parse.lexical import occurrences
from culint.preprocess.project import Project
from culint.symbols.function import Function
from culint.symbols.symbol import Symbol

_STATEMENT = re.compile(r"(?:[^;{]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+")
_STORAGE = re.compile(r"\b(?:static|volatile|else)\b")


class StaticMemory:
    def __init__(self, project: Project, holders: Holders) -> None:
        self._estimator, self._holders = estimator_of(project), holders
        self._declared = cache(self._declared_in)

    def most(self, kernel: Function) -> float:
        """Without the callees that it is `in_doubt` about."""
        callees = [each for each in self._holders.reached_from(kernel) if self._declared(each) < inf]
        own = self._declared(kernel) if kernel in self._holders.of_shared.holders else 0
        return own + sum(self._declared(each) * self._holders.most_instances(each, kernel) for each in callees)

    def in_doubt(self, kernel: Function) -> Symbol | None:
        """A callee whose size has no bound. Running a kernel's code for it takes long, and seldom gives one."""
        return next((each for each in self._holders.reached_from(kernel) if self._declared(each) == inf), None)

    def _declared_in(self, symbol: Symbol) -> float:
        scope = self._estimator.scopes.of(symbol)
        return sum(most(self._estimator.size_of_declared(each, scope)) for each in _declarations(scope.text.code))


def _declarations(code: str) -> Iterator[str]:
    for at in occurrences(SHARED, code):
        rest = _STATEMENT.match(code, at)
        assert rest
        declaration = code[max(code.rfind(each, 0, at) for each in ";{}") + 1 : rest.end()]
        if "extern" not in declaration:
            yield _STORAGE.sub("", declaration)
