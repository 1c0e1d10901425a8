"""Where a template is instantiated, and with what: followed back from it to code that is no template."""

from collections.abc import Hashable, Iterator
from itertools import takewhile
from typing import NamedTuple, TypeAlias

from culint.cuda.truth import Layered, by_default, possibly
from culint.parse import syntax as s
from culint.parse.cxx.mentions import UNPARSED
from culint.preprocess.unit import Unit
from culint.source.reads import Memo
from culint.source.spans import Span
from culint.symbols import types as t
from culint.symbols.compilation import Compilation, Focus, functions_used
from culint.symbols.environment import OWNER, Instance
from culint.symbols.function import Function, Instantiation
from culint.symbols.references import references_of
from culint.symbols.semantics import Semantics
from culint.symbols.symbol import Class, Symbol, Variable

MAX_INSTANCES = 64  # of one template, that differ in the arguments asked about
MAX_WALKS = 64  # of its users and their instances
MAX_DEPTH = 48
MAX_CALLS = 128  # of it that are resolved. Nested dispatch macros make thousands.

Keys: TypeAlias = frozenset[Hashable]


class Instantiated(NamedTuple):
    """`root` is the file of the code that starts it all, whose targets count, and `site` the place there."""

    instance: Instance
    where: Layered
    root: Unit
    site: Span


class Instances(NamedTuple):
    found: tuple[Instantiated, ...] = ()
    is_complete: bool = True  # that no other can exist
    is_past_limit: bool = False


class Instantiations:
    """`max_long` is how many long templates may stand between one and code that is no template."""

    def __init__(self, semantics: Semantics, max_long: int = MAX_DEPTH) -> None:
        self._semantics, self._max_long = semantics, max_long
        self._references = references_of(semantics.project)
        self._known: Memo[tuple[Symbol, Keys, int], Instances] = Memo()
        self._in_progress: set[Symbol] = set()

    def of(self, symbol: Symbol, keys: Keys) -> Instances:
        """One instance for each value of some of its parameters. A field or an alias has those of its class."""
        if symbol in self._in_progress:
            return Instances()
        long = sum(not each.is_short for each in self._in_progress) if self._max_long < MAX_DEPTH else 0
        if len(self._in_progress) > MAX_DEPTH or long > self._max_long:
            return Instances(is_complete=False, is_past_limit=True)
        return self._known.get((symbol, keys, long), self._find, symbol, keys)

    def _find(self, symbol: Symbol, keys: Keys) -> Instances:
        search = _Search(self, self._semantics, symbol, keys)
        record = self._semantics.lookup.class_of(symbol)
        users = [] if search.is_used_with_its_class else self._references.users(symbol)
        if record and not (users or search.is_used_with_its_class or symbol.is_in_template_library):
            users = list(dict.fromkeys(each.user for each in self._references.through_parameters(symbol)))
        if record and record.is_template:
            named = self._references.users(_primary(self._semantics, record))
            users = [*users, *(each for each in named if search.is_used_with_its_class or type(each) is Instantiation)]
        users = [each for each in users if each.has_body or not isinstance(each, Function)]
        search.is_complete = symbol.name.isidentifier() or search.is_used_with_its_class
        self._in_progress.add(symbol)
        try:
            for user in users:
                search.add(user)
        finally:
            self._in_progress.discard(symbol)
        return Instances(tuple(search.found.values()), search.is_complete, search.is_past_limit)


class _Search:
    def __init__(self, instantiations: Instantiations, semantics: Semantics, symbol: Symbol, keys: Keys) -> None:
        self._instantiations, self._semantics, self._symbol, self._keys = instantiations, semantics, symbol, list(keys)
        self._record = semantics.lookup.class_of(symbol)
        self._focus = Focus({symbol.name, UNPARSED, *([self._record.name] if self._record else [])})
        self.is_used_with_its_class = _is_used_with_its_class(semantics, symbol, self._record)
        self.found: dict[Hashable, Instantiated] = {}
        self.is_complete, self.is_past_limit = True, False
        self._walks = self._calls = 0

    def add(self, user: Symbol) -> None:
        is_algebra = self._symbol.is_in_template_library and user.is_in_template_library and user.is_template
        if is_algebra or not isinstance(user, Function | Variable) or not self._may_walk():
            self.is_complete = False
            return
        walk = Compilation(self._semantics, user, None, self._focus)
        uses = list(self._uses(user, walk))
        self.is_complete &= not walk.is_past_limit
        if not user.is_template:
            for instance, where, node in uses:
                self._note(Instantiated(instance, where, user.unit, self._semantics.codes.span(node)))
        elif uses:
            callers = self._instantiations.of(user, frozenset(walk.reads))
            self.is_complete &= callers.is_complete
            self.is_past_limit |= callers.is_past_limit
            for caller in takewhile(lambda _: self._may_walk(), callers.found):
                for instance, where, _ in self._uses(
                    user, Compilation(self._semantics, user, caller.instance, self._focus)
                ):
                    self._note(caller._replace(instance=instance, where=where & caller.where))

    def _may_walk(self) -> bool:
        self._walks += 1
        return self._is_within(self._walks <= MAX_WALKS and self._calls <= MAX_CALLS)

    def _is_within(self, is_within_limit: bool) -> bool:
        if not is_within_limit:
            self.is_complete, self.is_past_limit = False, True
        return is_within_limit

    def _uses(self, user: Symbol, walk: Compilation) -> Iterator[tuple[Instance, Layered, s.Node]]:
        """The arguments that are asked about are read here, so that the walk knows what they depend on."""
        semantics, symbol, record = self._semantics, self._symbol, self._record
        by_class = record and (self.is_used_with_its_class or type(user) is Instantiation)
        for place in walk:
            node = place.node
            name = node.member if isinstance(node, s.Member) else node
            found: list[tuple[Instance, Layered]] = []
            if isinstance(node, s.Unparsed):
                self.is_complete &= symbol.name not in node.text
            elif not isinstance(name, s.Name):
                continue
            elif record and by_class and name is node and name.name == record.name:
                for type_, where in t.options(semantics.meaning(name, place.environment)):
                    definitions = semantics.classes.definitions(type_) if type(type_) is t.ClassType else ()
                    self.is_complete &= bool(definitions)
                    if not definitions and user.is_template:  # The user's own arguments may choose a specialisation.
                        found.append((self._member_of(None), 0))
                    found += [
                        (self._member_of(type_), where & each.where) for each in definitions if each.record is record
                    ]
            elif name.name == symbol.name and not self.is_used_with_its_class:
                self._calls += 1
                if not self._is_within(self._calls <= MAX_CALLS):
                    return
                chosen = functions_used(semantics, place)
                found = [(each.instance, each.where) for each in chosen if each.instance.function is symbol]
                self.is_complete &= bool(chosen)
                if not chosen and user.is_template:  # It may be found once the user's own arguments are known.
                    found = [(self._member_of(None), 0)]
            for instance, where in found:
                self._answers(instance)
                yield instance, where & place.where, name

    def _member_of(self, owner: t.Argument) -> Instance:
        symbol = self._symbol
        if not isinstance(symbol, Function):
            return Instance(symbol, symbol.scope, owner, {})  # type: ignore[arg-type]
        if type(owner) is not t.ClassType:
            return self._semantics.overloads.generic(symbol)
        return self._semantics.overloads.choose(t.Overloads((symbol,), owner), None)[0].instance

    def _answers(self, instance: Instance) -> tuple[t.Argument, ...]:
        return tuple(instance.answer(key) for key in self._keys if key in instance.bound or key == OWNER)

    def _note(self, new: Instantiated) -> None:
        if not possibly(new.where):
            return
        targets = self._semantics.project.targets
        self.is_complete &= by_default(new.where) == possibly(new.where)
        key = self._answers(new.instance), new.where, targets.supported(new.root), targets.possible(new.root)
        if len(self.found) < MAX_INSTANCES:
            self.found.setdefault(key, new)
        elif key not in self.found:
            self.is_complete, self.is_past_limit = False, True


def _is_used_with_its_class(semantics: Semantics, symbol: Symbol, record: Class | None) -> bool:
    """Fields and aliases are. So, in practice, is the only constructor or call operator, which no code names."""
    if record is None or not isinstance(symbol, Function):
        return record is not None
    is_unnamed = symbol.name in (record.name, "operator()") and not (symbol.owner and symbol.head.templates)
    return is_unnamed and len(semantics.index.members(record, symbol.name)) == 1


def _primary(semantics: Semantics, record: Class) -> Symbol:
    """A specialisation is named as its template is."""
    general = (each for each in semantics.declarations_of(record) if type(each) is Class and not each.head.arguments)
    return next(general, record) if record.head.arguments else record
