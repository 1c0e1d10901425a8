"""Runs CMake's statements. Each runs once, under the set of worlds that reach it."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TypeAlias

from culint.buildfiles import toolkit_sets
from culint.buildfiles.cmake.arch_lists import ArchLists
from culint.buildfiles.cmake.call_memory import CallMemory
from culint.buildfiles.cmake.conditions import Conditions
from culint.buildfiles.cmake.ignored_lists import IgnoredLists
from culint.buildfiles.cmake.loop_memory import LoopMemory
from culint.buildfiles.cmake.loops import rounds
from culint.buildfiles.cmake.paths import as_text
from culint.buildfiles.cmake.project import Project
from culint.buildfiles.cmake.scripts import Scripts
from culint.buildfiles.cmake.syntax import Script, Statement, walk
from culint.buildfiles.cmake.values import Argument, Item, Origins, Value, from_text, is_uniform, origins_of, to_text
from culint.buildfiles.cmake.variables import UNSET, Scope, Variables
from culint.buildfiles.cmake.worlds import ALWAYS, MAX_COMBINATIONS, NEVER, AllowanceSpentError, Guard
from culint.buildfiles.unknowns import MARK, TooDynamicError

Handler: TypeAlias = Callable[["Interpreter", list[Argument], Guard], None]

MAX_CALL_DEPTH = 64
_WORK_OF_A_STATEMENT = 10
_ALLOWANCE_OF_A_HELPER = 5_000
_NO_LIMIT = 2 * MAX_COMBINATIONS
_ROUNDS_OF_AN_UNDECIDED_LOOP = 2


class Interpreter(Variables):
    def __init__(
        self, scripts: Scripts, commands: Mapping[str, Handler | None], *, only_defaults: bool = False
    ) -> None:
        """A command whose handler is None does nothing that matters here."""
        super().__init__(only_defaults=only_defaults)
        self.scripts = scripts
        self.collector = scripts.collector
        self.tree = scripts.collector.tree
        self.project = Project(self)
        self.arch_lists = ArchLists(self)
        self.ignored = IgnoredLists(self)
        # Options that are known to be left at their defaults.
        self.unchanged_options: Collection[str] = ()
        self.scripts_run: dict[Script, None] = {}
        self.entered: set[Statement] = set()
        self.definitions: dict[str, Statement] = {}
        self.depth = 0
        self._function: Statement | None = None
        self._loops = LoopMemory(self, self.definitions)
        self._calls = CallMemory(self)
        self._commands = commands
        self._abandoned: set[Statement] = set()
        self._running: list[Statement] = []
        self.conditions = Conditions(self)
        self._broken = self._continued = NEVER
        self._flow: dict[str, Callable[[Statement, Guard], Guard]] = {
            "if": self._if,
            "foreach": self._foreach,
            "while": self._while,
            "block": self._block,
            "function": self._define,
            "macro": self._define,
            "break": self._leave_round,
            "continue": self._leave_round,
            "return": self._return,
            "include_guard": self._include_guard,
        }

    def knows(self, command: str) -> bool:
        return command in self.definitions or command in self._commands

    def run_file(self, script: Script, guard: Guard) -> None:
        self.scripts_run[script] = None
        names = ("CMAKE_CURRENT_LIST_FILE", "CMAKE_CURRENT_LIST_DIR")
        before = [self.scope.variables.get(name, UNSET) for name in names]
        for name, path in zip(names, (script.path, os.path.dirname(script.path)), strict=True):
            self.scope.variables[name] = (from_text(as_text(path)), ALWAYS)
        allowance, self.allowance = self.allowance, _NO_LIMIT
        self._enter(script.body, {}, guard)
        self.allowance = allowance
        self.scope.variables.update(zip(names, before, strict=True))

    def execute(self, body: list[Statement], guard: Guard) -> Guard:
        """Returns the worlds that reach the end."""
        for statement in self.scripts.effective(body, self._commands, self.definitions):
            self.statement = statement
            name = statement.name
            self.statements_run += 1
            self.spend(_WORK_OF_A_STATEMENT)
            if name in self._flow:
                guard = self._flow[name](statement, guard)
            elif name in self.definitions:
                guard = self._call(statement, guard)
            elif handler := self._commands.get(name, self._commands[""]):
                handler(self, self.expand(statement.words, guard), guard)
            if not guard:
                break
        return guard

    def each_form(self, arguments: Sequence[Argument], guard: Guard) -> Iterator[tuple[Guard, list[str], Origins]]:
        """The arguments as plain texts, once for each form that they take."""
        if all(passed == ALWAYS and is_uniform(value) for value, passed in arguments):
            origins = tuple([origin for value, _ in arguments for origin in origins_of(value)])
            yield guard, [to_text(value) for value, _ in arguments], origins
            return
        members: list[tuple[Guard, Item]] = [
            (part, (to_text(items), ALWAYS, origins_of(items)))
            for value, passed in arguments
            for part, items in self.variants(value, self.both(passed, guard))
        ]
        for part, present in self.partition(members, guard):
            self.spend(len(present))
            yield part, [item[0] for item in present], origins_of(present)

    def set_matches(self, match: re.Match[str] | None, origins: Origins, guard: Guard) -> None:
        in_function = self._function if self.scope.is_function and not self.macro_arguments else None
        groups = [match[0], *match.groups("")] if match else []
        for name, number in self.scripts.matches_read(in_function or self.statement.script):
            if number is None:
                self.set(name, from_text(str(match.lastindex or 0) if match else "0"), guard)
            else:
                self.set(name, from_text(groups[number], origins) if number < len(groups) else (), guard)

    def _if(self, statement: Statement, guard: Guard) -> Guard:
        waiting, left = guard, NEVER
        for arm in (statement, *statement.arms):
            self.statement = arm
            self.ignored.surprise = None
            taken = waiting if arm.name == "else" else self.conditions.holds(arm, waiting)
            if self.ignored.surprise:
                self.ignored.note_condition(statement, arm, taken, waiting)
            if taken and taken != waiting:
                self.project.note_split(statement, arm, taken, self.without(waiting, taken))
            if taken:
                self.entered.add(arm)
                reached = self.execute(arm.body, taken)
                if reached != taken:
                    left = self.either(left, self.without(taken, reached))
                if not (waiting := self.without(waiting, taken)):
                    break
        return self.without(guard, left) if left else guard

    def _foreach(self, statement: Statement, guard: Guard) -> Guard:
        key = self._loops.key(statement, guard)
        if key and self._loops.replay(key):
            return guard
        names, each_round = rounds(self, self.expand(statement.words, guard), guard)
        variables = self.scope.variables
        before = [variables.get(name, UNSET) for name in names]
        looping, returned = guard, NEVER
        for exists, values in each_round:
            self.spend(_WORK_OF_A_STATEMENT)
            if entering := self.both(exists, looping):
                for name, value in zip(names, values, strict=False):
                    variables[name] = (value, ALWAYS)
                broken, gone = self._round(statement, entering)
                if broken or gone:
                    looping, returned = self.without(looping, self.either(broken, gone)), self.either(returned, gone)
                    if not looping:
                        break
        variables.update(zip(names, before, strict=True))
        if key:
            self._loops.remember(key, statement)
        return self.without(guard, returned)

    def _while(self, statement: Statement, guard: Guard) -> Guard:
        looping, returned, undecided = guard, NEVER, 0
        while looping and undecided < _ROUNDS_OF_AN_UNDECIDED_LOOP:
            self.statement = statement
            self.spend(_WORK_OF_A_STATEMENT)
            answers = self.conditions.open_answers
            if looping := self.conditions.holds(statement, looping):
                broken, gone = self._round(statement, looping)
                looping, returned = self.without(looping, self.either(broken, gone)), self.either(returned, gone)
            undecided += answers != self.conditions.open_answers
        if looping:
            self._give_up(statement, looping)
        return self.without(guard, returned)

    def _give_up(self, loop: Statement, guard: Guard) -> None:
        """A loop that may go on leaves unknown whatever it assigns."""
        self.statement = loop
        for call in walk(loop.body):
            names = [word.literal for word in call.words[:2]] if call.name in ("set", "list", "math") else []
            if name := names and names[0 if call.name == "set" else -1]:
                self.set_unknown(name, guard)

    def _round(self, loop: Statement, guard: Guard) -> tuple[Guard, Guard]:
        """Returns the worlds that break out, and those that return."""
        outer = self._broken, self._continued
        self._broken = self._continued = NEVER
        reached = self.execute(loop.body, guard)
        broken, continued = self._broken, self._continued
        self._broken, self._continued = outer
        if reached == guard:
            return NEVER, NEVER
        return broken, self.without(self.without(self.without(guard, reached), broken), continued)

    def _leave_round(self, statement: Statement, guard: Guard) -> Guard:
        if statement.name == "break":
            self._broken = self.either(self._broken, guard)
        else:
            self._continued = self.either(self._continued, guard)
        return NEVER

    def _return(self, statement: Statement, guard: Guard) -> Guard:
        self._propagate(statement, guard)
        return NEVER

    def _include_guard(self, statement: Statement, guard: Guard) -> Guard:
        name = f"included {statement.script.path}"
        if first_time := self.without(
            guard, self.either(*(s.variables.get(name, UNSET)[1] for s in (self.scope, self.cache)))
        ):
            self.set(name, (), first_time, self.cache if "GLOBAL" in statement.source else None)
        return first_time

    def _block(self, statement: Statement, guard: Guard) -> Guard:
        words = [word.literal for word in statement.words]
        if "SCOPE_FOR" in words and "VARIABLES" not in words:
            return self.execute(statement.body, guard)
        outer = self.scope
        self.scope = Scope(outer, guard, ALWAYS, outer.context)
        reached = self.execute(statement.body, guard)
        self._propagate(statement, guard)
        self.scope = outer
        return reached

    def _propagate(self, statement: Statement, guard: Guard) -> None:
        for part, words, _ in self.each_form(self.expand(statement.words, guard), guard):
            for name in words[words.index("PROPAGATE") + 1 :] if "PROPAGATE" in words else ():
                self.set(name, self.get(name, part), part, self.scope.parent)

    def _define(self, statement: Statement, guard: Guard) -> Guard:
        for _, words, _ in self.each_form(self.expand(statement.words[:1], guard), guard):
            for name in map(str.lower, words):
                if name in self.definitions:
                    self.definitions[f"_{name}"] = self.definitions[name]
                self.definitions[name] = statement
        return guard

    def _call(self, statement: Statement, guard: Guard) -> Guard:
        definition = self.definitions[statement.name]
        if (written := self.scripts.idle_writes(definition, self.definitions, self._commands)) is not None:
            for name in written:
                self.cache.variables[name] = (self.fresh_unknown(name), ALWAYS)
            return guard
        arguments = self.expand(statement.words, guard)
        if definition not in self._abandoned:
            outer, before = self.allowance, (self.scope, self.depth, self.macro_arguments, self._function)
            is_helper = self.scripts.is_dispensable(definition)
            # One that walks a graph would never run out, if each of its calls had an allowance of its own.
            is_recursive = is_helper and definition in self._running
            self.allowance = outer if is_recursive else _ALLOWANCE_OF_A_HELPER if is_helper else _NO_LIMIT
            self._running.append(definition)
            try:
                return self.arch_lists.call(statement, definition, arguments, guard)
            except AllowanceSpentError:
                # Package managers branch on dozens of unknowns. Such a function counts as one that is out of sight.
                self._abandoned.add(definition)
                self.project.may_compile_more = True
            finally:
                self._running.pop()
                self.allowance = self.allowance if is_recursive else outer
                self.scope, self.depth, self.macro_arguments, self._function = before
        self.statement = statement
        if out_of_sight := self._commands[""]:
            out_of_sight(self, arguments, guard)
        return guard

    def invoke(self, definition: Statement, arguments: list[Argument], guard: Guard) -> Guard:
        if not self.scripts.can_be_remembered(definition, self.definitions):
            return self._invoke(definition, arguments, guard)
        is_plain = all(passed >= 0 and all(item[1] >= 0 for item in value) for value, passed in arguments)
        key = (definition, self.toolkits(guard) if is_plain else guard, *arguments)
        self._calls.call(key, guard, lambda: self._invoke(definition, arguments, guard))
        return guard

    def _invoke(self, definition: Statement, arguments: list[Argument], guard: Guard) -> Guard:
        bound: dict[str, Value] = {"ARGV": self.flatten(arguments)}
        rest = arguments
        for word in definition.words[1:]:
            bound[word.literal or MARK], rest = self.take_first(rest, guard)
        bound["ARGN"] = self.flatten(rest)
        if self.scripts.counts_arguments(definition):
            bound.update(self._numbered(arguments, guard))
        if definition.name == "macro":
            return self._enter(definition.body, bound, guard)
        outer = self.scope
        inside = self.open_scope(guard)
        self.scope.arguments, self.scope.is_function = arguments, True
        bound["CMAKE_CURRENT_FUNCTION_LIST_DIR"] = from_text(as_text(os.path.dirname(definition.script.path)))
        for name, value in bound.items():
            self.scope.variables[name] = (value, ALWAYS)
        caller, self._function = self._function, definition
        self._enter(definition.body, {}, inside)
        self._function = caller
        self.scope = outer
        return guard

    def _numbered(self, arguments: list[Argument], guard: Guard) -> dict[str, Value]:
        forms = self.each_form([((), passed) for _, passed in arguments], guard)
        bound: dict[str, Value] = {"ARGC": tuple((str(len(words)), part, ()) for part, words, _ in forms)}
        while arguments:
            self.spend(len(arguments) // 8)
            name = f"ARGV{len(bound) - 1}"
            bound[name], arguments = self.take_first(arguments, guard)
        return bound

    def _enter(self, body: list[Statement], macro_arguments: dict[str, Value], guard: Guard) -> Guard:
        if self.depth >= MAX_CALL_DEPTH:
            raise TooDynamicError(f"calls and includes nest deeper than the limit of {MAX_CALL_DEPTH}")
        outer, caller = self.macro_arguments, getattr(self, "statement", None)
        self.macro_arguments = macro_arguments
        self.depth += 1
        reached = self.execute(body, guard)
        self.depth -= 1
        self.macro_arguments = outer
        if caller:
            self.statement = caller
        return reached

    @property
    def may_miss_sources(self) -> bool:
        return bool(self.project.incomplete or self.project.may_compile_more or self.lost_sources)

    def require_toolkit(self, supported: toolkit_sets.Toolkits, guard: Guard) -> None:
        self.project.note_split(self.statement, self.statement, supported, self.negate(supported))
        self.project.stop(self.without(guard, supported))
