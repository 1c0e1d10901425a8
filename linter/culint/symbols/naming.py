"""What host code may lead to, by the names in it. Nothing is parsed, so it may be too much."""

from collections.abc import Iterable, Iterator, Set

from culint.parse.lexical import RESERVED_WORDS
from culint.preprocess.project import Project
from culint.source.reads import remembered
from culint.symbols.function import Function, Space
from culint.symbols.index import index_of
from culint.symbols.lookup import lookup_of
from culint.symbols.references import references_of
from culint.symbols.symbol import Class, Symbol, Variable


class Naming:
    def __init__(self, project: Project) -> None:
        self._lookup, self._index, self._references = lookup_of(project), index_of(project), references_of(project)

    def reached(self, starts: Iterable[Symbol]) -> list[Symbol]:
        """Some functions and variables, and all that the functions among them name, at any depth."""
        found = list(dict.fromkeys(starts))
        seen = set(found)
        for symbol in found:
            if isinstance(symbol, Function):
                found += (new := [each for each in self._named_by(symbol) if each not in seen])
                seen.update(new)
        return found

    @remembered
    def _named_by(self, function: Function) -> list[Symbol]:
        return self.named_in(function, function.words) if function.has_body else self._lookup.definitions(function)

    def named_in(self, user: Symbol, words: Set[str]) -> list[Symbol]:
        """The host functions and variables. A member counts if its class, or something of its class, is named too."""
        pending = [*filter(None, [self._lookup.class_of(user)]), *self._in_sight(user, words)]
        found: dict[Symbol, None] = {}
        for symbol in pending:
            if symbol in found or (isinstance(symbol, Function) and Space.HOST not in symbol.space):
                continue
            found[symbol] = None
            if type(symbol) is Class:
                pending += (
                    each for each in self._members(symbol) if each.name in words or not each.name.isidentifier()
                )
            else:
                pending += self._types_of(symbol)
        return [each for each in found if isinstance(each, Function | Variable)]

    def _in_sight(self, user: Symbol, words: Set[str]) -> Iterator[Symbol]:
        names = sorted(word for word in words - RESERVED_WORDS if word.isidentifier() and not word.startswith("__"))
        return (each for name in names for each in self._lookup.in_sight(user.unit, name))

    @remembered
    def _types_of(self, symbol: Symbol) -> list[Symbol]:
        words = symbol.specifiers if isinstance(symbol, Function | Variable) else symbol.words
        return [each for each in self._in_sight(symbol, words) if not isinstance(each, Function | Variable)]

    @remembered
    def _members(self, record: Class) -> list[Symbol]:
        defined = [each for each in self._lookup.definitions(record) if type(each) is Class]
        records = (*defined, *(base for each in defined for base in self._references.bases_of(each)))
        own = (each for each in records if not (each.is_in_template_library or each.is_model))
        return [member for each in own for member in self._index.members_in_order(each)]


def naming_of(project: Project) -> Naming:
    return project.lasting(Naming)
