"""From the code that an analysis looks for up to those who use it, for as long as a user could add something."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from culint.interpret.analysis import Analysis
from culint.interpret.events import Summary
from culint.interpret.frame import ANY_NAME
from culint.interpret.objects import callables_in
from culint.source.unknowns import Unknown
from culint.symbols.function import Function
from culint.symbols.references import references_of
from culint.symbols.symbol import Class, Symbol, Variable


class Outermost(NamedTuple):
    """A function that is still open, and that nothing was seen to call. `unknown` if something may."""

    summary: Summary
    unknown: Unknown | None


class Climb:
    """`admits` says whether a function that names a followed symbol can be a user of it at all."""

    def __init__(self, analysis: Analysis, admits: Callable[[Symbol, Function], bool]) -> None:
        self._analysis = analysis
        self._project = analysis.project
        self._references = references_of(analysis.project)
        self._lookup = analysis.semantics.lookup
        self._admits = admits
        # The functions that may use each open symbol, and what each function that has been run did.
        self.users: dict[Symbol, list[Symbol]] = {}
        self.results: dict[Symbol, Summary | str] = {}

    def start_at(self, functions: Iterable[Symbol]) -> None:
        """Run these, and climb from those that are open."""
        self._climb(self._run(list(functions)))

    def start_above(self, symbols: Iterable[Symbol]) -> None:
        """Follow these, and run their users."""
        self._climb(list(symbols))

    def _climb(self, opened: list[Symbol]) -> None:
        while opened:
            pending = self._open(opened)
            opened = self._run(pending)

    def _open(self, symbols: list[Symbol]) -> list[Symbol]:
        """Follow some symbols, and the aliases, classes and variables that name them. Gives the functions to run."""
        pending: dict[Symbol, None] = {}
        for symbol in symbols:
            if symbol in self.users:
                continue
            self.users[symbol] = []
            self._analysis.follow([symbol])
            record = self._lookup.class_of(symbol)
            symbols += [record] if record else []
            symbols += self._declarators(symbol)
            for user in self._project.attempt(symbol.unit, self._references.users, symbol):
                if isinstance(user, Variable) or (
                    isinstance(user, Function) and user.has_body and self._admits(symbol, user)
                ):
                    self.users[symbol].append(user)
                    pending[user] = None
                if not isinstance(user, Function) and not (isinstance(user, Variable) and isinstance(symbol, Function)):
                    symbols.append(user)
                elif isinstance(user, Function) and not isinstance(symbol, Function) and symbol.name in user.specifiers:
                    self._analysis.follow((), [user.name])  # it returns one
        return list(pending)

    def _declarators(self, symbol: Symbol) -> list[Symbol]:
        """The names in `struct { ... } first, second;`."""
        if type(symbol) is not Class:
            return []
        siblings = self._analysis.semantics.index.symbols_of(symbol.region, symbol.item, symbol.owner)
        return [each for each in siblings if getattr(each, "defined", None) is symbol]

    def _run(self, functions: list[Symbol]) -> list[Symbol]:
        opened: list[Symbol] = []
        for function in functions:
            assert isinstance(function, Function | Variable)
            found = self._project.attempt(function.unit, lambda each: [self._analysis.generic(each)], function)
            result = self.results[function] = found[0] if found else f"`{function.name}` is nested too deeply"
            if isinstance(result, Summary) and self._is_open(result):
                opened.append(function)
        return opened

    def _is_open(self, summary: Summary) -> bool:
        values = (summary.result, *summary.outputs.values())
        hands_on = any(
            getattr(key, "carries", None) or self._analysis.leads(key)
            for value in values
            for key, _ in callables_in(value)
        )
        return hands_on or self._analysis.listener.is_open(summary)

    def outermost(self) -> list[Outermost]:
        found = []
        for symbol, result in self.results.items():
            if isinstance(result, Summary) and symbol in self.users and not self.is_used(symbol):
                found.append(Outermost(result, self.obstacle(symbol)))
        return found

    def _users_of(self, symbol: Symbol) -> list[Symbol]:
        """Those of a method include those of its class, and of the names for that."""
        found, pending = dict.fromkeys(self.users.get(symbol, ())), [symbol]
        seen = {symbol}
        for each in pending:
            through = [*filter(None, [self._lookup.class_of(each)]), *self._declarators(each)]
            through += (
                user for user in self._references.users(each) if not isinstance(user, Function) and each is not symbol
            )
            for other in through:
                if other in self.users and other not in seen:
                    seen.add(other)
                    pending.append(other)
                    found.update(dict.fromkeys(self.users[other]))
        return [each for each in found if each is not symbol]

    def is_used(self, symbol: Symbol) -> bool:
        results = (self.results.get(user) for user in self._users_of(symbol))
        return any(isinstance(each, Summary) and symbol in each.used for each in results)

    def obstacle(self, symbol: Symbol) -> Unknown | None:
        """Why it is not known that none of a symbol's users uses it."""
        codes = self._analysis.semantics.codes
        for user in self.users.get(symbol, ()):
            result = self.results.get(user)
            if isinstance(result, str):
                return Unknown(result, span=user.span)
            if result and (missed := result.missed.get(symbol.name) or result.missed.get(ANY_NAME)):
                return Unknown(missed.reason, missed.help, codes.span(missed.node))
        return None
