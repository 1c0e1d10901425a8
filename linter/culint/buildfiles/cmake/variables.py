"""Scopes, the cache, and the expansion of arguments."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeAlias

from culint.buildfiles.cmake.environment import BUILT_IN, BY_PLATFORM, CONFIGURATIONS, assumed_switch
from culint.buildfiles.cmake.syntax import Part, Reference, Statement, Word
from culint.buildfiles.cmake.values import Argument, Value, Values, from_text, to_text
from culint.buildfiles.cmake.worlds import ALWAYS, NEVER, Guard
from culint.buildfiles.unknowns import ABOUT_ARCHS, MARK, TooDynamicError, check_count, hides_archs, label_of, unknown

# A value, and the worlds in which the variable is defined.
Variable: TypeAlias = tuple[Value, Guard]

# A name, with what the scope and the cache held for it.
Read: TypeAlias = tuple[str, Variable | None, Variable | None]

UNSET: Variable = ((), NEVER)
MAX_WORK = 4_000_000


class Scope:
    """Its statements run under `guard`, which is only a set of toolkits: that keeps the sets inside small.

    Whatever leaves the scope is narrowed to the worlds that really enter it: `entering` as its parent sees them,
    `context` as the whole project does.
    """

    __slots__ = ("arguments", "context", "entering", "guard", "is_function", "parent", "variables")

    def __init__(self, parent: "Scope | None", guard: Guard, entering: Guard = ALWAYS, context: Guard = ALWAYS) -> None:
        self.parent = parent
        self.guard = guard
        self.entering = entering
        self.context = context
        self.is_function = False
        self.variables: dict[str, Variable] = dict(parent.variables) if parent else {}
        self.arguments: list[Argument] = parent.arguments if parent else []


class Variables(Values):
    statement: Statement

    def __init__(self, *, only_defaults: bool = False) -> None:
        super().__init__()
        self.only_defaults = only_defaults
        self.windows = self.question("Windows")
        self.built_in: dict[str, Variable] = {name: (value, ALWAYS) for name, value in BUILT_IN.items()}
        platforms = (self.negate(self.windows), self.windows)
        for name, texts in BY_PLATFORM.items():
            value = tuple((text, guard, ()) for text, guard in zip(texts, platforms, strict=True) if text and guard)
            self.built_in[name] = value, reduce(self.either, (item[1] for item in value), NEVER)
        # Names that were read while nothing had set them, so that whoever builds may give them.
        self.open_names: dict[str, Statement] = {}
        # What is to be told of each read of a name.
        self.watchers: dict[str, Callable[[str], None]] = {}
        # The command behind each unknown value, by the number that ends its label.
        self.unknown_sources: dict[str, Statement] = {}
        self.scope = Scope(None, ALWAYS)
        self.cache = Scope(None, ALWAYS)
        self.macro_arguments: dict[str, Value] = {}
        # While a call is being remembered: what it reads, and what it sets in its caller's scope.
        self.reads: list[Read] | None = None
        self.returns: tuple[Scope, list[tuple[str, Value | None, Guard]]] | None = None
        # Counts what a function does that depends on who called it.
        self.effects = 0
        self.work = 0
        self.statements_run = 0

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > MAX_WORK:
            raise TooDynamicError(f"it takes more than the limit of {MAX_WORK:,} steps, so it may never end")

    def open_scope(self, guard: Guard) -> Guard:
        """Returns the guard for the statements inside."""
        self.scope = Scope(self.scope, self.toolkits(guard), guard, self.both(guard, self.scope.context))
        self.work += len(self.scope.variables) >> 6
        return self.scope.guard

    def absolute(self, guard: Guard) -> Guard:
        self.effects += 1
        return self.both(guard, self.scope.context)

    def lookup(self, name: str) -> Variable:
        """A variable in all worlds."""
        if name in self.watchers:
            self.effects += 1
            self.watchers[name](name)
        variable = self.scope.variables.get(name)
        if self.reads is not None:
            self.reads.append((name, variable, self.cache.variables.get(name)))
        if variable is None:
            return self.cache.variables.get(name) or self._from_outside(name)
        if variable[1] != ALWAYS and (cached := self.cache.variables.get(name)):
            return self.choose(variable[1], variable[0], cached[0]), self.either(variable[1], cached[1])
        return variable

    def _from_outside(self, name: str) -> Variable:
        if name in self.built_in:
            return self.built_in[name]
        if name.startswith(("ARGV", "CMAKE_MATCH_")):
            return UNSET
        self.open_names.setdefault(name, self.statement)
        if (switch := assumed_switch(name)) is not None:
            return (from_text("ON"), ALWAYS) if switch else UNSET
        if name == "ENV{CUDAARCHS}" or name in self.statement.script.assignable_names:
            return UNSET
        # A list of architectures that the user may give is taken as not given, so that the default applies.
        defined = NEVER if ABOUT_ARCHS.search(name) else self.question(("defined", name))
        return from_text(unknown(name)), defined

    def is_a_list_not_given(self, text: str) -> bool:
        """Whether the text stands for a list of architectures that whoever builds may give."""
        if text[:1] != MARK or not hides_archs(text):
            return False
        return text[1:] in self.open_names or (text[1:5] == "ENV_" and f"ENV{{{text[5:-1]}}}" in self.open_names)

    def if_given(self, item: str, guard: Guard) -> Guard:
        """The user's list is there only if one is given, which leaves the way open to the project's default."""
        return self.both(guard, self.question(("given", item))) if self.is_a_list_not_given(item) else guard

    def get(self, name: str, guard: Guard) -> Value:
        return self.narrow(self.lookup(name)[0], guard)

    def get_own(self, name: str, guard: Guard) -> Value:
        """Like `get`, but empty where only the user could have set the variable."""
        known = name in self.scope.variables or name in self.cache.variables or name in self.built_in
        if not known and self.reads is not None:
            self.reads.append((name, None, None))
        return self.get(name, guard) if known else ()

    def set(self, name: str, value: Value | None, guard: Guard, scope: Scope | None = None) -> None:
        """None unsets the variable."""
        if scope is None:
            scope = self.scope
        else:
            if self.returns and scope is self.returns[0]:
                self.returns[1].append((name, value, guard))
            self.effects += scope is self.cache
            if not (guard := self.both(guard, self.scope.context if scope is self.cache else self.scope.entering)):
                return
        if value and len(value) > 8:
            check_count(len(value))
            self.spend(len(value) >> 4)
        if guard == scope.guard:
            scope.variables[name] = UNSET if value is None else (value, ALWAYS)
            return
        if self.reads is not None and not (self.returns and scope is self.returns[0]):
            self.reads.append((name, scope.variables.get(name), self.cache.variables.get(name)))
        old, defined = scope.variables.get(name) or self.built_in.get(name, UNSET)
        self.work += len(old)
        if defined != ALWAYS or value is None:
            defined = self.without(defined, guard) if value is None else self.either(defined, guard)
        scope.variables[name] = (self.choose(guard, value or (), old), defined)

    def append(self, name: str, value: Value, guard: Guard) -> None:
        own = self.scope.variables.get(name)
        if self.reads is not None:
            self.reads.append((name, own, self.cache.variables.get(name)))
        if own is None or name in self.cache.variables or (len(own[0]) == 1 and not own[0][0][0]):
            self.set(name, self.get_own(name, guard) + value, guard)
        elif guard == self.scope.guard:
            self.set(name, own[0] + value, guard)
        else:
            check_count(len(own[0]))
            self.work += len(own[0]) >> 4
            self.scope.variables[name] = (own[0] + self.only(value, guard), self.either(own[1], guard))

    def by_configuration(self, value_in: Callable[[str], Value]) -> Value:
        """The build type is one more option, and Release is its default."""
        value = release = value_in(CONFIGURATIONS[0])
        for name in CONFIGURATIONS[1:]:
            if (other := value_in(name)) != release:
                value = self.choose(self.question(("configuration", name)), other, value)
        return value

    def set_unknown(self, name: str, guard: Guard, source: str = "") -> None:
        """Give a variable a value that is unlike any other. It keeps the label of an unknown `source`."""
        label, _, number = label_of(source).partition("~")
        self.set(name, self.fresh_unknown(label[:30] + name), guard)
        if cause := self.unknown_sources.get(number) or self.open_names.get(label):
            self.unknown_sources[str(self.statements_run)] = cause

    def fresh_unknown(self, label: str) -> Value:
        self.effects += 1
        self.unknown_sources[str(self.statements_run)] = self.statement
        return from_text(unknown(f"{label[:60]}~{self.statements_run}"))

    def expand(self, words: Sequence[Word], guard: Guard) -> list[Argument]:
        arguments: list[Argument] = []
        for parts, quoted, literal, _, _ in words:
            value: Value = parts[0] if literal is not None else self.interpolate(parts, guard)  # type: ignore[assignment]
            if quoted or (len(value) == 1 and value[0][1] == ALWAYS and value[0][0] and "\\;" not in value[0][0]):
                arguments.append((value, ALWAYS))
            else:
                self.work += len(value)
                check_count(len(arguments))
                arguments += [
                    (((text.replace("\\;", ";"), ALWAYS, origins),), exists) for text, exists, origins in value if text
                ]
        return arguments

    def interpolate(self, parts: Sequence[Part], guard: Guard) -> Value:
        if len(parts) == 1 and isinstance(parts[0], Reference):
            return self._dereference(parts[0], guard)
        values = [self._dereference(part, guard) if isinstance(part, Reference) else part for part in parts]
        if len(values) > 2 and _wraps_in_condition(values):
            # `$<condition:a;b>` becomes `$<condition:a>;$<condition:b>`, so that each item keeps its own worlds.
            opening = self.join(values[:-2], guard)
            if len(opening) == 1 and opening[0][1] == ALWAYS:
                before, after = opening[0][0], values[-1][0][0]
                self.spend(sum(len(item[0]) + len(before) for item in values[-2]) >> 6)
                return tuple([(before + text + after, exists, origins) for text, exists, origins in values[-2]])
            wrapped = (
                self.only(self.join([opening, ((t, ALWAYS, o),), values[-1]], guard), g) for t, g, o in values[-2]
            )
            return tuple(item for value in wrapped for item in value)
        return self.join(values, guard)

    def join(self, values: Sequence[Value], guard: Guard) -> Value:
        result: Value = ()
        for value in values:
            if value:
                result = self.concatenate(result, value, guard) if result else value
                self.work += len(result) + (len(value[0][0]) >> 6)
                check_count(len(result))
        return result

    def _dereference(self, reference: Reference, guard: Guard) -> Value:
        namespace, name = reference
        if isinstance(name, str):
            return self._read(namespace, name, guard)
        result: Value = ()
        for part, spelled in self.variants(self.interpolate(name, guard), guard):
            text = to_text(spelled)
            result += self.only(from_text(unknown(text)) if MARK in text else self._read(namespace, text, part), part)
        return self.narrow(result, guard)

    def _read(self, namespace: str, name: str, guard: Guard) -> Value:
        if namespace:
            value = self.lookup_in(namespace, name)[0]
        elif name in self.macro_arguments:
            value = self.macro_arguments[name]
        else:
            value = self.lookup(name)[0]
        return value if len(value) == 1 and value[0][1] == ALWAYS else self.narrow(value, guard)

    def lookup_in(self, namespace: str, name: str) -> Variable:
        """`ENV` or `CACHE`. The environment shares the cache's table, under names such as ENV{PATH}."""
        self.effects += 1
        if namespace == "CACHE":
            return self.cache.variables.get(name, UNSET)
        key = f"ENV{{{name}}}"
        return self.cache.variables.get(key) or self._from_outside(key)


def _wraps_in_condition(values: Sequence[Value]) -> bool:
    first, opening, last = values[0], values[-3], values[-1]
    if not (len(first) == len(opening) == len(last) == 1):
        return False
    return set(last[0][0]) == {">"} and first[0][0].startswith("$<") and opening[0][0].endswith(">:")
