"""Remembers what a loop computed. Projects run one helper for hundreds of targets, over the same list each time."""

import re
from collections.abc import Hashable, Mapping

from culint.buildfiles.cmake.syntax import Reference, Statement, walk
from culint.buildfiles.cmake.variables import Variable, Variables
from culint.buildfiles.cmake.worlds import Guard

_NEEDS_MORE = re.compile(r"PARENT_SCOPE|CACHE|ENV\{|TARGET|COMMAND|MATCH|REGEX|IN_LIST\s+\S*\$|LISTS|\$\{\w*\$")


class LoopMemory:
    def __init__(self, run: Variables, definitions: Mapping[str, Statement]) -> None:
        self._run = run
        self._definitions = definitions
        self._names: dict[Statement, tuple[str, ...]] = {}
        self._results: dict[Hashable, dict[str, Variable]] = {}

    def key(self, loop: Statement, guard: Guard) -> Hashable | None:
        """Everything that the loop's result depends on, or None if its text does not show that."""
        run = self._run
        if not run.scope.is_function or run.macro_arguments or run.reads is not None:
            return None
        if loop not in self._names:
            source = loop.source + loop.source_of_body
            plain = not _NEEDS_MORE.search(source) and all(map(self._names_its_variables, walk(loop.body)))
            self._names[loop] = tuple(set(re.findall(r"[A-Za-z_][\w.-]*", source))) if plain else ()
        if not (names := self._names[loop]):
            return None
        variables, cache = run.scope.variables, run.cache.variables
        return loop, guard, run.scope.guard, *map(variables.get, names), *map(cache.get, names)

    def replay(self, key: Hashable) -> bool:
        result = self._results.get(key)
        self._run.scope.variables.update(result or ())
        return result is not None

    def remember(self, key: Hashable, loop: Statement) -> None:
        variables = self._run.scope.variables
        self._results[key] = {name: variables[name] for name in self._names[loop] if name in variables}

    def _names_its_variables(self, statement: Statement) -> bool:
        words = statement.words
        computed = [not word.quoted and any(isinstance(part, Reference) for part in word.parts) for word in words]
        if statement.name in ("if", "elseif", "else", "break", "continue"):
            return not any(computed)
        if statement.name not in ("set", "list", "string") or statement.name in self._definitions or not words:
            return False
        if statement.name == "set" or words[0].literal == "APPEND":
            return all(word.literal for word in words[: 1 + (statement.name != "set")])
        return not any(computed) and all(word.literal for word in (*words[:2], words[-1]))
