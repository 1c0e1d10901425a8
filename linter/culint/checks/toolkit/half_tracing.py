"""Following a half from the code that names its type into the templates that are given it."""

from collections.abc import Callable, Hashable, Iterator, Set
from itertools import chain

from culint.checks.toolkit.needs import Wanted
from culint.checks.toolkit.tracing import Needs, Tracer, Use, Walked, holds_for
from culint.cuda.configs import Configs
from culint.cuda.truth import DEFAULT_LAYER, freely, surely
from culint.parse import syntax as s
from culint.symbols import types as t
from culint.symbols.compilation import Focus, Place, functions_used
from culint.symbols.environment import Instance, forced
from culint.symbols.function import Function, Instantiation
from culint.symbols.references import references_of
from culint.symbols.semantics import Semantics
from culint.symbols.symbol import Class, Symbol

MAX_DEPTH = 24
MAX_WALKS = 60  # of templates, from one file
MAX_SUMMARIES = 3  # of one template that is given a half in the same parameters


class HalfTracer(Tracer):
    """It looks at `passes` alone, and at the code that can hold one of `halves`, whose `names` are given for a symbol.

    `by_name` reads what templates need by name. They find their own instances for that, but not those made through
    a call operator or a constructor.
    """

    def __init__(
        self,
        semantics: Semantics,
        halves: Set[str],
        passes: Configs,
        names: Callable[[Symbol], Set[str]],
        needs: Callable[[], Needs],
        by_name: Callable[[Symbol], tuple[Focus, Needs]] | None = None,
    ) -> None:
        self._semantics, self._halves, self._passes = semantics, halves, passes
        self._names, self._needs, self._by_name = names, needs, by_name
        self._summaries: dict[Hashable, list[Walked]] = {}
        self._its_own: dict[Symbol, set[int]] = {}
        self._stack: list[Function] = []
        self._walks = 0
        self._is_cut_short = False

    def walk(self, symbol: Symbol, instance: Instance | None = None) -> Walked:
        """What an instance does with a half that it is given is left to the code that gives it."""
        self._is_cut_short = False
        walked = self._following(symbol, instance, frozenset(), is_traced=True)
        if instance and self._given_halves(instance):
            walked = walked._replace(uses=[use for use in walked.uses if self._is_its_own(symbol, use)])
        return walked._replace(is_past_limit=walked.is_past_limit or self._is_cut_short)

    def _following(self, symbol: Symbol, instance: Instance | None, given: frozenset[str], is_traced: bool) -> Walked:
        words = self._with_members(symbol, {*self._names(symbol) & symbol.words, *given})
        readers: list[Needs] = [self._needs(), lambda place: self._in_callees(place, is_traced)]
        if self._by_name and not is_traced:
            focus, needs = self._by_name(symbol)
            words, readers = words | (focus.words or set()), [*readers, needs]
        words |= {symbol.name} if type(symbol) is Instantiation else set()
        focus = Focus(words, surely(self._passes) & DEFAULT_LAYER, follows_variables=True)
        return self._walk(symbol, instance, focus, lambda place: chain.from_iterable(each(place) for each in readers))

    def _with_members(self, symbol: Symbol, words: set[str]) -> set[str]:
        """A method comes by a half through the members of its class that are declared with one."""
        record = self._semantics.lookup.class_of(symbol)
        records: list[Class] = [*record.enclosing()] if record else []
        records += [
            base for each in records if each.bases for base in references_of(self._semantics.project).bases_of(each)
        ]
        if records:
            words |= self._names(symbol) | {"this"}
            words |= {each.name for base in records[1:] for each in base.template_parameters}
        for member in (each for holder in reversed(records) for each in self._semantics.index.members_in_order(holder)):
            if not words.isdisjoint(member.specifiers if isinstance(member, Function) else member.words):
                words.add(member.name)
        return words

    def _in_callees(self, place: Place, is_traced: bool) -> Iterator[Wanted]:
        node = place.node
        is_named = type(node) is s.Name and (node.arguments or type(place.environment.root.function) is Instantiation)
        if not (is_named or place.use):
            return
        traits = (
            each
            for each in getattr(node, "arguments", None) or ()
            if type(each) is s.Name and (each.scope or each.arguments)
        )
        if is_named and any(type(self._semantics.argument(each, place.environment)) is t.Unresolved for each in traits):
            yield Wanted(node, None)
        for callee, where in functions_used(self._semantics, place):
            function = callee.function
            if (
                function.is_template
                and function.has_body
                and not (function.is_model or function.is_in_template_library)
                and (given := self._given_halves(callee))
            ):
                name = node.member if isinstance(node, s.Member) else node
                is_by_name = isinstance(name, s.Name) and name.name == function.name and not _is_constructor(function)
                for use in self._in_callee(callee, given, is_traced and is_by_name):
                    yield Wanted(use.node, use.need, use.where & where, node)

    def _in_callee(self, instance: Instance, given: frozenset[str], is_traced: bool) -> list[Use]:
        function = instance.function
        summaries = self._summaries.setdefault((function, given, is_traced), [])
        if known := next((each for each in summaries if holds_for(each, instance)), None):
            return known.uses
        if self._walks >= MAX_WALKS or len(self._stack) > MAX_DEPTH or len(summaries) >= MAX_SUMMARIES:
            self._is_cut_short = True
            return []
        if self._stack.count(function) > 1:
            return []
        self._walks += 1
        self._stack.append(function)
        try:
            walked = self._following(function, instance, given, is_traced)
            uses = [use for use in walked.uses if not (is_traced and self._is_its_own(function, use))]
        finally:
            self._stack.pop()
        summaries.append(walked._replace(uses=uses))
        return uses

    def _is_its_own(self, symbol: Symbol, use: Use) -> bool:
        """Whether no argument of a template has a part in a use, so that its own check reports it."""
        if symbol not in self._its_own:
            self._its_own[symbol] = set()  # what recursion sees
            is_checked = not self._names(symbol).isdisjoint(symbol.words)
            uses = self._following(symbol, None, frozenset(), is_traced=True).uses if is_checked else ()
            self._its_own[symbol] = {id(each.node) for each in uses if freely(each.where)}
        return id(use.node) in self._its_own[symbol]

    def _given_halves(self, instance: Instance) -> frozenset[str]:
        """The parameters of a function's template, and of its class's, whose arguments hold a half."""
        given = {key for key, each in instance.bound.items() if isinstance(key, str) and self._holds_half(forced(each))}
        if self._holds_half(instance.owner) and (record := instance.scope.owner):
            given |= {
                each.name for around in record.enclosing() for each in around.template_parameters if not each.type
            }
            given.add(record.name)
        return frozenset(given)

    def _holds_half(self, argument: t.Argument) -> bool:
        return any(type(part) is t.External and part.name in self._halves for part in t.nested(argument))


def _is_constructor(function: Function) -> bool:
    return function.owner is not None and function.name == function.owner.name
