"""The code that an analysis looks for, and the types and functions that lead to it."""

from collections.abc import Iterable

from culint.interpret.events import Summary
from culint.symbols import types as t
from culint.symbols.environment import Lazy, forced
from culint.symbols.function import Function
from culint.symbols.lookup import EVERY_FILE
from culint.symbols.semantics import Semantics
from culint.symbols.symbol import Symbol, Variable


class Following:
    def __init__(self, semantics: Semantics) -> None:
        self.semantics = semantics
        # The symbols that lead to what the listener looks for, and the names by which code may reach them.
        self.symbols: set[Symbol] = set()
        self.followed: set[str] = set()
        self._names: list[tuple[str, int]] = []  # in the order of following, with the files that see each
        self._bare_names: set[str] = set()  # followed without their symbols
        self._leads: dict[t.Argument, bool] = {}
        self._leading_members: dict[t.ClassType, frozenset[str]] = {}

    def follow(self, symbols: Iterable[Symbol], names: Iterable[str] = ()) -> None:
        new = [each for each in symbols if each not in self.symbols]
        self.symbols.update(new)
        self._bare_names.update(names := list(names))
        added = [(each.name, self._seeing(each)) for each in new if each.name]
        added += ((name, EVERY_FILE) for name in names if name not in self.followed)
        self._names += added
        self.followed.update(name for name, _ in added)
        if added:
            self._leads.clear()
            self._leading_members.clear()

    def follow_anew(self, symbol: Symbol) -> None:
        """What was run with its name in it may have more to find."""
        self._names.append((symbol.name, self._seeing(symbol)))

    def _seeing(self, symbol: Symbol) -> int:
        """The files whose code may mean it. Programs that stand side by side have many names in common."""
        is_linked = isinstance(symbol, Function | Variable) and not symbol.is_private and symbol.owner is None
        if is_linked or symbol.is_model or getattr(symbol, "is_virtual", False):
            return EVERY_FILE
        return self.semantics.lookup.compiled_with(symbol.unit)

    def leads(self, argument: t.Argument) -> bool:
        """Whether a type or a function is followed, or is built from one that is."""
        if not self.symbols:
            return False
        if type(argument) is t.Overloads:
            if self._is_followed_function(argument) or self.leads(argument.owner):
                return True
            written = (each for each in argument.explicit or () if type(each) is not Lazy or each.is_known)
            return any(self.leads(forced(each)) for each in written)
        if argument not in self._leads:
            self._leads[argument] = any(map(self._is_followed, t.nested(argument)))
        return self._leads[argument]

    def _is_followed_function(self, overloads: t.Overloads) -> bool:
        name = overloads.functions[0].name
        if name not in self.followed or name in self._bare_names:
            return name in self.followed
        linked = self.semantics.overloads.linked(overloads.functions)
        return any(each in self.symbols or not each.has_body or each.is_virtual for each in linked)

    def _is_followed(self, part: t.Argument) -> bool:
        if type(part) is t.ClassType:
            return part.symbol.name in self.followed
        if type(part) is t.Template:
            return part.symbols[0].name in self.followed
        if type(part) is t.LocalType:
            return not self.semantics.codes.of(part.node).mentioned_in(part.node).isdisjoint(self.followed)
        return type(part) is t.Overloads and self.leads(part)

    def leading_members(self, owner: t.ClassType | None) -> frozenset[str]:
        """The parameters and members of a class through which its arguments may lead to followed code."""
        if owner is None or not any(map(self.leads, t.parts(owner))):
            return frozenset()
        if owner not in self._leading_members:
            self._leading_members[owner] = frozenset()  # what a cycle sees
            self._leading_members[owner] = self._find_leading_members(owner)
        return self._leading_members[owner]

    def _find_leading_members(self, owner: t.ClassType) -> frozenset[str]:
        classes, names = self.semantics.classes, set(self.leading_members(owner.outer))
        for definition in classes.definitions(owner):
            inside = definition.environment
            names.update(key for key in inside.bound if isinstance(key, str) and self.leads(inside.read(key)))
            for base in classes.bases(definition):
                names |= self.leading_members(base) if type(base) is t.ClassType else set()
            members = self.semantics.index.members_in_order(definition.record)
            while new := [
                each for each in members if each.name not in names and not names.isdisjoint(self._words_of(each))
            ]:
                names.update(each.name for each in new)
        return frozenset(names)

    def _words_of(self, member: Symbol) -> frozenset[str]:
        defined = self.semantics.lookup.definitions(member) if isinstance(member, Function) else ()
        return member.words.union(*(each.words for each in defined))

    def _holds(self, summary: Summary) -> bool:
        """Whether nothing that it passed over has been followed since."""
        count = len(self._names)
        if summary.followed != count and not summary.is_stale:
            home = EVERY_FILE if summary.symbol.is_model else summary.symbol.unit.bit
            added, summary.followed = {name for name, files in self._names[summary.followed :] if files & home}, count
            summary.is_stale = (
                (summary.was_led and not all(map(str.isidentifier, added)))  # an operator is used without its name
                or any(map(summary.may_have_passed_over, summary.symbol.words.intersection(added)))
                or not all(map(self._holds, summary.callees))
            )
        return not summary.is_stale
