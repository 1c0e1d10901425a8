"""From the code that an analysis looks for up to those who use it, for as long as a user could add something."""

from collections.abc import Callable, Iterable
from math import inf
from typing import NamedTuple

from culint.interpret.analysis import Analysis
from culint.interpret.call import name_of
from culint.interpret.events import Summary
from culint.interpret.frame import ANY_NAME
from culint.interpret.objects import Closure, callables_in
from culint.parse import syntax as s
from culint.source.unknowns import Unknown
from culint.symbols.function import Function
from culint.symbols.references import references_of
from culint.symbols.symbol import Class, Enumerator, Symbol, Variable

MAX_TYPES = 1000
# Long functions above a start that are run. Once an analysis has run many statements, only the near ones are.
MAX_LONG_CALLERS = 5
_NEAR_CALLERS, _STEPS_FOR_FAR_CALLERS = 3, 25_000
# Later still, short functions count too, unless they are templates: so many of them after so many statements.
_CALLERS_AFTER = ((100, 0), (5, 60_000), (3, 120_000), (1, 250_000))
# A caller with more users is a program's way to run anything, such as the `run` of all its operators.
MAX_USERS_OF_A_CALLER = 100
_BEYOND_REACH = MAX_LONG_CALLERS + 1
_HUGE = 500  # statements. Such a function is run only if it is the first long one.

_NUMBERS = frozenset(("int", "bool", "unsigned", "long", "size_t", "float", "int32_t", "uint32_t", "int64_t"))


class Outermost(NamedTuple):
    """A function that is still open, and that nothing was seen to call. `unknown` if something may."""

    summary: Summary
    unknown: Unknown | None


def _is_number(symbol: Symbol) -> bool:
    """It may be worked out from a class, but leads to none of its code."""
    return isinstance(symbol, Enumerator) or (
        isinstance(symbol, Variable) and not _NUMBERS.isdisjoint(symbol.type_words)
    )


def _only_returns_call_of(user: Symbol, used: Function) -> bool:
    """Such a wrapper is another name for the function, whatever that gives."""
    bodies = user.bodies() if isinstance(user, Function) and user.is_short else None
    statements = [each for body in bodies or () for each in body.items]
    return bool(statements) and all(
        isinstance(each, s.Return) and isinstance(each.value, s.Call) and name_of(each.value.callee) == used.name
        for each in statements
    )


class Climb:
    """`admits` says whether a symbol that names a followed one can be its user, and `prefers` picks among those."""

    def __init__(
        self,
        analysis: Analysis,
        admits: Callable[[Symbol, Symbol], bool],
        prefers: Callable[[Symbol, list[Symbol]], list[Symbol]] = lambda _, users: users,
        is_bounded: bool = False,
    ) -> None:
        self._analysis = analysis
        self._project = analysis.project
        self._references = references_of(analysis.project)
        self._lookup = analysis.semantics.lookup
        self._admits, self._prefers = admits, prefers
        # For each followed symbol, the functions and initialisers that may use it; and what each of those did.
        self.users: dict[Symbol, list[Symbol]] = {}
        self.results: dict[Symbol, Summary | str] = {}
        self._types = 0
        self._is_bounded = is_bounded
        self.max_steps = inf  # statements, after which no further function is run
        self._distances: dict[Symbol, int] = {}  # the long callers, and the tables, from the nearest start
        self._depths: dict[Symbol, int] = {}  # the functions that are no templates, likewise
        self._named_by: dict[Symbol, list[Symbol]] = {}

    def start_at(self, functions: Iterable[Symbol], above: Iterable[Symbol] = ()) -> None:
        """Run some functions and the users of other symbols, and climb from those that are open."""
        waiting = dict.fromkeys((*functions, *self._open(list(above))))
        while waiting:
            # What is long, or has been run, waits: more of what it calls may be followed meanwhile.
            soonest = min(map(self._lateness, waiting))
            due = [each for each in waiting if self._lateness(each) == soonest]
            for each in due:
                del waiting[each]
            waiting.update(dict.fromkeys(self._open(self._run(due))))

    def start_above(self, symbols: Iterable[Symbol]) -> None:
        self.start_at((), symbols)

    def _lateness(self, symbol: Symbol) -> tuple[bool, bool]:
        return not symbol.is_short, symbol in self.results

    def _open(self, symbols: list[Symbol]) -> list[Symbol]:
        """Follow some symbols, and the aliases, classes and variables that name them. Gives what there is to run."""
        pending: dict[Symbol, None] = {}
        seen: set[Symbol] = set()
        for symbol in symbols:
            if symbol in seen or (symbol in self.users and isinstance(symbol, Function)):
                continue
            seen.add(symbol)
            if symbol in self.users:  # a class has one more followed member, which its users may call
                self._analysis.follow_anew(symbol)
                pending.update(dict.fromkeys(self.users[symbol]))
                symbols += self._named_by[symbol]
                continue
            if not isinstance(symbol, Function | Variable) and not self._can_follow_type(symbol):
                continue
            self._analysis.follow([symbol])
            found = self._project.attempt(symbol.unit, self._users_of, symbol)
            users = [user for user in found if self._admits(symbol, user)]
            is_value = isinstance(symbol, Function | Variable)
            runnable: list[Symbol] = [
                each
                for each in users
                if (isinstance(each, Function) and each.has_body) or (is_value and isinstance(each, Variable))
            ]
            self.users[symbol] = self._prefers(symbol, runnable)
            pending.update(dict.fromkeys(self.users[symbol]))
            is_common = len(self.users[symbol]) > MAX_USERS_OF_A_CALLER and self._depths.get(symbol, 0) > 1
            for user in (*users, *self._holders(symbol)):
                distance = self._distances.get(symbol, 0) + self._is_a_step(symbol, user) + is_common * _BEYOND_REACH
                self._distances[user] = min(distance, self._distances.get(user, distance))
                depth = self._depths.get(symbol, 0) + (isinstance(user, Function) and not user.is_template)
                self._depths[user] = min(depth, self._depths.get(user, depth))
            named_by = [
                user for user in users if not (isinstance(user, Function) or user in runnable or _is_number(user))
            ]
            self._named_by[symbol] = [*named_by, *self._holders(symbol)]
            symbols += self._named_by[symbol]
            returning = (each for each in users if isinstance(each, Function) and symbol.name in each.specifiers)
            self._analysis.follow((), () if is_value else [each.name for each in returning])
        return list(pending)

    def _is_a_step(self, used: Symbol, user: Symbol) -> bool:
        """Wrappers and classes do not count, unless all that they pass on is a pointer to followed code."""
        below = self.results.get(used)
        is_handed_on = isinstance(below, Summary) and not below.events and not below.is_generic
        if is_handed_on:
            return not (isinstance(used, Function) and _only_returns_call_of(user, used))
        return isinstance(user, Function) and not user.is_short

    def _is_too_far(self, symbol: Symbol) -> bool:
        if not self._is_bounded or symbol in self.results:
            return False
        steps, depth = self._analysis.steps, self._depths.get(symbol, 0)
        limit = (
            1 if symbol.statements > _HUGE else MAX_LONG_CALLERS if steps < _STEPS_FOR_FAR_CALLERS else _NEAR_CALLERS
        )
        return self._distances.get(symbol, 0) > limit or any(
            depth > most for most, after in _CALLERS_AFTER if steps >= after
        )

    def _can_follow_type(self, symbol: Symbol) -> bool:
        """Nearly every class of a template library is built from every other. What they need is in the tables."""
        if symbol.is_in_template_library:
            return False
        self._types += 1
        if self._types == MAX_TYPES:
            self._project.limits_hit.add(f"more classes and aliases lead to guarded code than the limit of {MAX_TYPES}")
        return self._types < MAX_TYPES

    def _users_of(self, symbol: Symbol) -> list[Symbol]:
        """Whoever uses a member type from outside names its class, which is followed as well."""
        if symbol.owner is None or isinstance(symbol, Function | Variable):
            return self._references.users(symbol)
        members = self._analysis.semantics.index.members_in_order(symbol.owner)
        defined = (
            each
            for member in members
            for each in (self._lookup.definitions(member) if isinstance(member, Function) else [member])
        )
        inner = self._analysis.semantics.index.with_members(list(defined))
        return [each for each in inner if each is not symbol and symbol.name in each.words]

    def _holders(self, symbol: Symbol) -> list[Symbol]:
        """A member's class, and the names in `struct { ... } first, second;`."""
        index, record = self._analysis.semantics.index, self._lookup.class_of(symbol)
        siblings = index.symbols_of(symbol.region, symbol.item, symbol.owner) if type(symbol) is Class else ()
        return [*filter(None, [record]), *(each for each in siblings if getattr(each, "defined", None) is symbol)]

    def _run(self, symbols: list[Symbol]) -> list[Symbol]:
        opened = []
        for symbol in symbols:
            assert isinstance(symbol, Function | Variable)
            if isinstance(self.results.get(symbol), str):
                continue
            if self._analysis.steps > self.max_steps:
                self.results.setdefault(symbol, f"`{symbol.name}` is past the limit on the statements that are run")
                continue
            if self._is_too_far(symbol):
                self.results[symbol] = f"`{symbol.name}` may check the GPU, but is past the limit on callers"
                continue
            found = self._project.attempt(symbol.unit, lambda each: [self._analysis.generic(each)], symbol)
            result = self.results[symbol] = found[0] if found else f"`{symbol.name}` is nested too deeply"
            if isinstance(result, Summary) and (self._hands_on(result) or self._analysis.listener.is_open(result)):
                opened += [symbol] * (symbol not in self.users)
        return list(opened)

    def _hands_on(self, summary: Summary) -> bool:
        """Whether it gives its caller followed code."""
        given = (key for value in (summary.result, *summary.outputs.values()) for key, _ in callables_in(value))
        return any(key.carries if isinstance(key, Closure) else self._analysis.leads(key) for key in given)

    @property
    def used(self) -> set[Symbol]:
        """What some function other than itself was seen to call or to name."""
        used, seen = set[Symbol](), {each for each in self.results.values() if isinstance(each, Summary)}
        for summary in (pending := list(seen)):
            own = summary.used.union(each.symbol for each in summary.callees)
            used |= own - {summary.symbol}
            pending += (new := set(summary.callees) - seen)
            seen |= new
        return used

    def outermost(self) -> list[Outermost]:
        used = self.used
        found = (
            Outermost(result, self.obstacle(symbol))
            for symbol, result in self.results.items()
            if isinstance(result, Summary) and symbol in self.users and symbol not in used
        )
        return [each for each in found if each.unknown or not self._is_dead(each.summary.symbol)]

    def _is_dead(self, unused: Symbol) -> bool:
        """Only its own file can call a static function, and those that name it there were seen not to."""
        is_plain = isinstance(unused, Function) and not (
            unused.is_kernel or unused.is_template or unused.unit.is_header
        )
        return is_plain and unused.is_private and bool(self.users[unused])

    def obstacle(self, symbol: Symbol, through_classes: bool = False, is_naming_enough: bool = False) -> Unknown | None:
        """Why it is not known that none of a symbol's users uses it."""
        if isinstance(symbol, Function) and symbol.is_virtual:
            return Unknown(f"`{symbol.name}` is virtual, and no call of it could be followed", span=symbol.span)
        codes, above = self._analysis.semantics.codes, [symbol]
        for each in above:
            further = self._named_by.get(each, ()) if through_classes or not each.name.isidentifier() else ()
            above += [other for other in dict.fromkeys(further) if other not in above]
            for user in self.users.get(each, ()):
                result = self.results.get(user)
                if isinstance(result, str):
                    return Unknown(result, span=user.span)
                if result and (missed := result.missed.get(symbol.name) or result.missed.get(ANY_NAME)):
                    return Unknown(missed.reason, missed.help, codes.span(missed.node))
                is_handed_on = result and not is_naming_enough and self._hands_on(result)
                if is_handed_on and (isinstance(user, Function) or self.users.get(user)):
                    return Unknown(f"`{user.name}` hands it on, and no call of that could be followed", span=user.span)
        return None
