"""Remembers what a function computed. Helpers that take an entry apart are called thousands of times on a few texts."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from culint.buildfiles.cmake.values import Value
from culint.buildfiles.cmake.variables import Read, Variables
from culint.buildfiles.cmake.worlds import Guard

_MOST_KEPT_FOR_A_KEY = 4


class _Result(NamedTuple):
    # The caller's variables that the function read, and what it gave back with PARENT_SCOPE.
    reads: list[Read]
    returns: list[tuple[str, Value | None, Guard]]


class CallMemory:
    def __init__(self, run: Variables) -> None:
        self._run = run
        self._results: dict[Hashable, list[_Result]] = {}

    def call(self, key: Hashable, guard: Guard, invoke: Callable[[], object]) -> None:
        """For a function that only computes. `key` stands for it, its arguments and the toolkits that call it."""
        run = self._run
        scope, cache, outer_reads = run.scope, run.cache.variables, run.reads
        for result in self._results.get(key, ()):
            if all(scope.variables.get(name) == own and cache.get(name) == kept for name, own, kept in result.reads):
                if outer_reads is not None:
                    outer_reads += [(name, scope.variables.get(name), kept) for name, _, kept in result.reads]
                for name, value, inside in result.returns:
                    if returning := run.both(inside, guard):
                        run.set(name, value, returning)
                return
        before, effects, outer_returns = dict(scope.variables), run.effects, run.returns
        reads: list[Read] = []
        returns: list[tuple[str, Value | None, Guard]] = []
        run.reads, run.returns = reads, (scope, returns)
        try:
            invoke()
        finally:
            run.reads, run.returns = outer_reads, outer_returns
        from_caller = list({read[0]: read for read in reads if read[1] is before.get(read[0])}.values())
        if outer_reads is not None:
            # What is returned in only some worlds leaves the old value in the others.
            outer_reads += from_caller + [(name, before.get(name), cache.get(name)) for name, _, _ in returns]
        if run.effects == effects:
            self._results[key] = [_Result(from_caller, returns), *self._results.get(key, ())][:_MOST_KEPT_FOR_A_KEY]
