"""From a native function up through its Python callers, for as long as a caller could change the verdict."""

import ast
import re
from collections.abc import Callable, Hashable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from culint.cuda.configs import EVERY_GPU, varies_by_target
from culint.cuda.truth import ALWAYS, freely, possibly
from culint.interpret.events import Event, Summary
from culint.interpret.python import entries, natives
from culint.interpret.python.frame import span_of
from culint.interpret.python.uses import STATE_IT, Uses
from culint.interpret.python.work import MAX_STEPS, TooManyStepsError
from culint.preprocess.values import is_unknown
from culint.source.spans import Span
from culint.source.unknowns import Unknown
from culint.symbols.bindings import Binding
from culint.symbols.python_definitions import SCOPES, Definition, Module

if TYPE_CHECKING:
    from culint.preprocess.project import Project

# Past this many files that have a function's name, or this many callers above a native one, the rest is unknown.
MAX_FILES = 24
MAX_LEVELS = 4
# For all the callers of one native function; and for them while they can give no verdict but "some caller fails".
MAX_STEPS_IN_CALLERS = 8_000
MAX_STEPS_IN_SEARCH = 1_500
_STEPS_FOR_A_FILE = 150


class Caller(NamedTuple):
    """A way from Python to a native function. `unknown` if a check further out may have been missed."""

    event: Event
    unknown: Unknown | None = None
    is_exported: bool = False  # whether `__all__` offers its outermost function or class to the project's users
    has_own_check: bool = False  # whether it says itself which GPUs it takes, whatever is further out


class _Lead(NamedTuple):
    """A file that may use a followed thing under a name."""

    thing: Hashable
    name: str
    path: str


class PythonClimb(Uses):
    """`is_search` if only a finding is of use, and not the verdict that every caller is right."""

    def __init__(
        self, project: "Project", binding: Binding, is_gated: bool, is_settled: Callable[[Event], bool], is_search: bool
    ) -> None:
        super().__init__(project, binding, is_gated, is_settled)
        self._is_search, self._has_check, self._spent = is_search, False, 0
        self._results: dict[Definition, Summary | str] = {}
        self._users: dict[Hashable, list[tuple[Definition, str]]] = {}  # who may use each thing, under which name
        self._cut_short: Unknown | None = None
        self._current: set[Definition] = set()  # what has been run since something new was followed

    def callers(self) -> list[Caller]:
        """A binding that no Python names has none."""
        try:
            return [*self._all_callers()]
        except TooManyStepsError:
            return [_anywhere(Unknown(f"a class is past the limit of {MAX_STEPS:,} steps of Python", STATE_IT))]

    def _all_callers(self) -> Iterator[Caller]:
        self._climb(self._follow(self.binding, self.binding.name))
        if uncalled := [each for each in self._open_results() if self._goes_with_its_object(each)]:
            for method in uncalled:
                assert method.owner
                self.uncalled.setdefault(method.owner, []).append(method)
            self._start_again()
            makers = (user for each in uncalled for user in self._makers(each.owner))
            self._climb(self._leads_above([*filter(self._run, dict.fromkeys(makers))], MAX_LEVELS - 1), MAX_LEVELS)
        yield from map(Caller, self.settled)
        if unknown := self._obstacle(self.binding) or self._built_name() or self._cut_short:
            yield _anywhere(unknown)
        for definition, summary in self._open_results().items():
            unknown = self._obstacle(definition)
            if definition not in self.used:
                unknown = unknown or self._why_no_entry(definition)
            if unknown or definition not in self.used:
                top = definition.owner or definition
                yield from self._callers(definition, summary, unknown, top.name in top.module.exported)
            elif (owner := definition.owner) and definition in self.uncalled.get(owner, ()):
                is_exported = owner.name in owner.module.exported
                if owner in self.lost or is_exported:
                    unknown = self.lost.get(owner) or _unknown(f"`{owner.name}` may be made elsewhere", owner)
                    yield from self._callers(definition, summary, unknown, is_exported)
            elif self.code.is_offered(definition):
                yield from (Caller(each, None, True) for each in summary.events if _is_tested_beside(each))

    def _callers(
        self, function: Definition, summary: Summary, unknown: Unknown | None, is_exported: bool
    ) -> Iterator[Caller]:
        """As in C++, callers that are not known protect no launch whose own check says which GPUs it takes."""
        self.results.start()
        for event in summary.events:
            stands = _has_own_check(event) and not (
                function.owner and entries.why_asked_first(self, function, function.owner)
            )
            yield Caller(event, unknown, is_exported, stands)

    def _open_results(self) -> dict[Definition, Summary]:
        return {key: each for key, each in self._results.items() if isinstance(each, Summary) and each.events}

    def _goes_with_its_object(self, method: Definition) -> bool:
        return bool(method.owner) and method not in self.used and method not in self.lost

    def _makers(self, record: Definition | None) -> list[Definition]:
        """The functions that name a class, or one that derives from it."""
        classes = [record]
        for each in classes:
            classes += {user: None for user, _ in self._users.get(each, ()) if user.is_class and user not in classes}
        return [user for each in classes for user, _ in self._users.get(each, ()) if not user.is_class]

    def _climb(self, leads: list[_Lead], first_level: int = 0) -> None:
        for level in range(first_level, MAX_LEVELS + 1):
            leads.sort(key=lambda each: each.path not in self.code.asking)  # the budget goes first to likely checks
            opened = [user for lead in leads for user in self._users_in(lead, leads) if self._run(user)]
            leads = self._leads_above([*dict.fromkeys(opened)], level)

    def _leads_above(self, opened: list[Definition], level: int) -> list[_Lead]:
        holders, self.holders = self.holders, []
        leads = [lead for scope, name in holders for lead in self._follow((scope, name), name, scope)]
        for each in (each for each in opened if each.parent and each not in self._users):
            if level == MAX_LEVELS:
                self.lost[each] = _unknown(f"`{each.name}` has callers past the limit of {MAX_LEVELS} levels", each)
            elif unknown := self._dead_end(each, level) or self._past_budget(each):
                self.lost[each] = unknown
            else:
                leads += self._follow(each, each.name, each.owner)
                leads += self._follow(each.owner, each.owner.name) if each.owner else []
                leads += self._other_ways_to(each)
        return leads

    def _other_ways_to(self, function: Definition) -> Iterator[_Lead]:
        for name in entries.aliases_in_class(function):
            yield from self._follow(function, name, function.owner, is_alias=True)
        for name in entries.operator_names(function):
            self.operators[name] = function
            yield from self._follow(function, name, is_alias=True)
        if forward := entries.forward_pass(function):
            self.backwards[forward] = function
            yield from self._follow(forward, forward.name)
            yield from self._other_ways_to(forward) if forward is not function else ()

    def _dead_end(self, function: Definition, level: int) -> Unknown | None:
        """Above a test that is not understood, callers can make no finding."""
        result = self._results[function]
        events = result.events if isinstance(result, Summary) else []
        if not events or any(freely(each.reach) for each in events) or not (level or self._is_search):
            return None
        self._is_search = True
        return obstacle_of(events[0])

    def _past_budget(self, thing: Hashable) -> Unknown | None:
        limit = MAX_STEPS_IN_SEARCH if self._is_search and not self._has_check else MAX_STEPS_IN_CALLERS
        if self._spent <= limit:
            return None
        return _unknown(f"the Python callers of `{self.binding.name}` are past the limit of {limit:,} steps", thing)

    def _run(self, user: Definition) -> bool:
        """Whether its own users have to be looked at."""
        if user in self._current:
            return False
        self._current.add(user)
        if unknown := self._past_budget(user):
            self._results[user] = unknown.reason
            return False
        was_used = user in self.used
        result = self._results[user] = self._with_any_settings(user)
        if not was_used:
            self.used.discard(user)
        if isinstance(result, str):
            self._is_search = True
            return False
        self._has_check |= any(
            freely(each.reach) and varies_by_target(possibly(each.reach), EVERY_GPU) for each in result.events
        )
        return bool(result.events) or self.holds_followed(result.result)

    def _with_any_settings(self, user: Definition) -> Summary | str:
        """A call that needs an environment variable to be set is judged as if it were."""
        settled = len(self.settled)
        result = self.generic(user)
        self._spent += self.results.steps
        is_idle = isinstance(result, Summary) and not result.events and len(self.settled) == settled
        if is_idle and user not in self.opted_in and not user.facts.words.isdisjoint(("environ", "getenv")):
            self.opted_in.add(user)
            self.results.forget()
            return self._with_any_settings(user)
        return result

    def _start_again(self) -> None:
        self.results.forget()
        self._current.clear()

    def _follow(
        self, thing: Hashable, name: str, scope: Definition | None = None, is_alias: bool = False
    ) -> list[_Lead]:
        """A member of a class is looked for only in the files that name the class."""
        if thing in self._users and (not is_alias or name in self.followed):
            return []
        self.symbols.add(thing)
        self.followed.add(name)
        self._users.setdefault(thing, [])
        self._start_again()
        if not name.strip("_") or name.startswith("__"):
            return []
        if scope and scope.is_class:
            naming = set(self.code.holding(name))
            paths = [path for path in self.code.holding(scope.name) if path in naming]
        else:
            paths = self.code.holding(name)
        if len(paths) > MAX_FILES:
            self.lost[thing] = _unknown(f"`{name}` is named in more Python files than the limit of {MAX_FILES}", thing)
            return []
        leads = list[_Lead]()
        for path in paths:
            aliases = re.findall(rf"{name}(?<!\w{name}) +as +(\w+)", self.code.text(path))
            leads += (_Lead(thing, word, path) for word in dict.fromkeys((name, *aliases)))
            for alias in aliases:
                leads += self._follow(thing, alias, is_alias=True) if path.endswith("__init__.py") else []
                self.followed.add(alias)
        return leads

    def _users_in(self, lead: _Lead, leads: list[_Lead]) -> Iterator[Definition]:
        """A class that uses the thing is followed too, which adds to `leads`."""
        thing, word, path = lead
        if unknown := self._past_budget(thing):
            self._cut_short = self._cut_short or unknown
            self.lost.setdefault(thing, unknown)
        elif (module := self.code.module(path)) is None:
            self.lost[thing] = Unknown(f"a Python file that names `{word}` could not be read", "", Span(path, 0, 0))
        else:
            self._spent += _STEPS_FOR_A_FILE
            home = thing.owner if isinstance(thing, Definition) and entries.aliases_in_class(thing) else None
            for user in (each for each in _users_in(module, word) if each not in (thing, home)):
                self._users[thing].append((user, word))
                if user.is_class:
                    leads += self._follow(user, user.name)
                else:
                    yield user

    def _obstacle(self, thing: Hashable) -> Unknown | None:
        """Why it may be used in a way that was not followed."""
        if thing in self.lost:
            return self.lost[thing]
        for user, name in self._users.get(thing, ()):
            result = self._results.get(user)
            if isinstance(result, str):
                return _unknown(result, user)
            meant = self.meanings.get((user, name))
            if thing not in self.used and (meant is None or thing in meant or any(map(is_unknown, meant))):
                where = f"`{user.name}`" if user.name else "a module"
                reason = f"{where} names `{name}`, but no call of it could be followed"
                return Unknown(reason, STATE_IT, _mention(user, name))
        return None

    def _why_no_entry(self, function: Definition) -> Unknown | None:
        owner = function.owner
        if reason := entries.why_not_public(function):
            return _unknown(reason, function)
        if owner is None:
            return None
        if self._makers(owner) and function not in self.uncalled.get(owner, ()):
            return _unknown(f"no call of `{owner.name}.{function.name}` could be followed", function)
        if unknown := self._obstacle(owner):
            return unknown
        self.results.start()
        reason = entries.why_dispatched(self, function, owner)
        return _unknown(reason, owner) if reason else None

    def _built_name(self) -> Unknown | None:
        span = None if self._users.get(self.binding) else natives.built_name(self.project, self.binding.name)
        return Unknown("the name of the function is put together at run time", STATE_IT, span) if span else None


def obstacle_of(event: Event) -> Unknown | None:
    found = event.obstacle
    return Unknown(found.reason, found.help or STATE_IT, span_of(found.node)) if found else None


def _is_tested_beside(event: Event) -> bool:
    """Whether the file that calls the binding, or its wrapper, keeps some GPUs out by a test that is understood."""
    files, admitted = {event.span.path, *(site.path for site, _ in event.calls[-1:])}, possibly(event.reach)
    is_tested = any(each.span.path in files and varies_by_target(each.true, EVERY_GPU) for each in event.decisions)
    return is_tested and admitted == freely(event.reach) and varies_by_target(admitted, EVERY_GPU)


def _has_own_check(event: Event) -> bool:
    return _is_tested_beside(event) and event.sets_a_lowest_gpu


def _anywhere(unknown: Unknown) -> Caller:
    return Caller(Event((), unknown.span or Span("", 0, 0), ALWAYS, False, None, ()), unknown)


def _unknown(reason: str, thing: Hashable) -> Unknown:
    return Unknown(reason, STATE_IT, thing.span if isinstance(thing, Definition) else None)


def _users_in(module: Module, word: str) -> Iterator[Definition]:
    """Functions, classes that have it among their bases or attributes, and the module's own statements."""
    yield from (each for each in module.holding(word) if word in each.facts.words)
    for scope in (module.top, *(each for each in module.top.members if each.is_class)):
        own: list[ast.AST] = [each for each in scope.body if not isinstance(each, SCOPES)]
        own = [each for each in own if each not in scope.writers.get("__all__", ())] + getattr(scope.node, "bases", [])
        if any(word in module.facts(each).words for each in own):
            yield scope


def _mention(user: Definition, word: str) -> Span:
    text, whole = user.module.file.text, user.module.span(user.node)
    start = max(text.find(word, whole.start), whole.start)
    return Span(whole.path, start, start + len(word))
