"""Where a name in a symbol's text may get its value: the text itself, callers, the class, or any namesake in sight."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

from culint.checks.launches.tracing import is_test
from culint.checks.resources.screening.texts import UNREADABLE, Assignment, Text
from culint.cuda.builtin_types import builtin_named
from culint.parse import syntax as s
from culint.parse.lexical import WORD, occurrences
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.symbols.function import Function, Instantiation
from culint.symbols.index import index_of, may_declare
from culint.symbols.lookup import EVERY_FILE, lookup_of
from culint.symbols.references import references_of
from culint.symbols.symbol import Alias, Class, Enumerator, NamespaceAlias, Symbol, Variable

# With more namesakes than this, a name may be anything.
MAX_NAMESAKES = 24
# The users of a name that more files have are not read.
MAX_FILES = 100

_KEYWORDS = frozenset(("if", "for", "while", "switch", "return", "decltype", "sizeof", "constexpr"))
_TOOLKIT = ("cuda", "CU", "__", "dim3")
_NUMBER = r"(?:int|unsigned|size_t|u?int\d++_t)"
_CONVERSION = re.compile(rf"(?:dim3|static_cast<{_NUMBER}>|{_NUMBER})[({{](.+?)(?:,1)*[)}}]|\({_NUMBER}\)(.+)")


class Argument(NamedTuple):
    code: str | s.Node
    scope: "Scope"


class Scope:
    """A symbol, inside its class or the function whose macro it is. A parameter that is not `bound` is its callers'."""

    def __init__(self, scopes: "Scopes", symbol: Symbol, outer: "Scope | None", is_macro: bool = False) -> None:
        self._scopes, self.symbol, self.outer, self._is_macro = scopes, symbol, outer, is_macro
        self.bound: dict[str, Argument | None] = {}

    @property
    def text(self) -> Text:
        return self._scopes.text(self.symbol)

    def given(self, explicit: Sequence[Argument], arguments: Sequence[Argument] | None) -> "Scope":
        """None stands for an argument that is deduced, or left to its default."""
        if not explicit and arguments is None:
            return self
        scope, text = Scope(self._scopes, self.symbol, self.outer), self.text
        lists = (text.template_parameters, explicit or None), (text.parameters, arguments)
        for names, values in lists if self.symbol.head.arguments is None else lists[1:]:
            if values is not None:
                scope.bound |= dict.fromkeys(names) | dict(zip(names, values, strict=False))
        return scope

    def expansions(self, macro: str, arguments: Sequence[Argument] | None) -> Iterator[Argument]:
        for parameters, code in self.text.macros[macro]:
            if parameters is None:
                yield Argument(UNREADABLE if arguments is not None else code.strip(), self)
            elif arguments is not None:
                inner = Scope(self._scopes, self.symbol, self, is_macro=True)
                inner.bound.update(zip(parameters, arguments, strict=False))
                yield Argument(code.strip(), inner)

    def assignments(self, name: str) -> list[Assignment]:
        return [] if self._is_macro else self.text.assignments(name)

    def home_of(self, name: str) -> "Scope | None":
        """The scope that has it as a parameter or a local."""
        if name in self.bound:
            return self
        if builtin_named(name):
            return None
        if not self._is_macro:
            text = self.text
            is_local = isinstance(self.symbol, Function) and name != self.symbol.name and text.assignments(name)
            if is_local or name in text.parameters or name in text.template_parameters:
                return self
        return self.outer and self.outer.home_of(name)


class Scopes:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._index, self._lookup, self._references = index_of(project), lookup_of(project), references_of(project)
        self._serial = count()
        self.text = cache(Text)
        self.of = cache(self._of)
        self._declared = cache(self._declared_for)
        self._anywhere = cache(self._members_in)

    def _of(self, symbol: Symbol) -> Scope:
        record = self._lookup.class_of(symbol)
        return Scope(self, symbol, self.of(record) if record else None)

    def arguments(self, scope: Scope, name: str, may_ask_callers: bool) -> tuple[Iterator[Argument | None], bool]:
        """What a parameter is given, None if that is deduced; and whether it is asked for run-time arguments."""
        text = scope.text
        is_deducible = name in text.template_parameters and not text.has_default(name)
        if name in scope.bound:
            return iter([scope.bound[name]] * bool(scope.bound[name] or is_deducible)), False
        if name in text.template_parameters:
            return self._from_users(scope, text.template_parameters.index(name), True, is_deducible), False
        if name in text.parameters and may_ask_callers:
            return self._from_users(scope, text.parameters.index(name), False, False), True
        return iter(()), False

    def _from_users(
        self, scope: Scope, position: int, is_explicit: bool, is_deducible: bool
    ) -> Iterator[Argument | None]:
        symbol = scope.symbol
        if is_explicit and symbol.head.arguments is not None:  # a specialisation's parameters are matched
            yield None
            return
        is_constructor = scope.outer is not None and scope.outer.symbol.name == symbol.name
        users = self.users(scope.outer.symbol if scope.outer and is_constructor else symbol)
        if users is None and is_explicit:
            yield None
        for user in users or ():
            for use in self.text(user).uses(symbol.name) if is_explicit or type(user) is not Instantiation else ():
                values = use.explicit if is_explicit else use.arguments or []
                if any(each.endswith("...") or "__VA_ARGS__" in each for each in values[: position + 1]):
                    yield None
                elif position < len(values):
                    yield Argument(values[position], self.of(user))
                elif is_deducible and (use.explicit or use.arguments is not None or use.chevrons):
                    yield None

    def users(self, symbol: Symbol) -> list[Symbol] | None:
        """A declaration is no use. Template libraries are not followed, nor tests if the product has users.

        None if they are too many. A common name is looked for only in the files that are compiled with its own.
        """
        files = self._outside_libraries(EVERY_FILE, symbol.name)
        if is_common := files.bit_count() > MAX_FILES:
            files &= self._lookup.compiled_with(symbol.unit)
        if files.bit_count() > MAX_FILES:
            return None
        found = self._references.among(symbol, files) if is_common else self._references.to(symbol)
        users = [
            each
            for each in dict.fromkeys(each.user for each in found)
            if not each.is_in_template_library and (type(each) is not Function or each.has_body) and each is not symbol
        ]
        product = [each for each in users if each.unit is symbol.unit or not is_test(each.unit)]
        return product if any(not isinstance(each, Instantiation) for each in product) else users

    def visible(self, name: str, scope: Scope) -> list[Scope] | None:
        """What a name may mean that is no local. None if that is too much."""
        outer: Scope | None = scope
        while outer:
            if isinstance(outer.symbol, Class) and (members := self._own_members(outer, name)):
                return members
            outer = outer.outer
        found = self.outside(name, scope)
        is_derived = scope.outer is not None and self.has_bases(scope.outer.symbol)
        return self.members_anywhere(name, scope) if found == [] and is_derived else found

    def callable(self, name: str, scope: Scope) -> list[Scope]:
        """The functions and methods of a name."""
        if name.startswith(_TOOLKIT) or name.endswith("_cast") or name in _KEYWORDS:
            return []
        found = self.visible(name, scope) or self.members_anywhere(name, scope) or []
        return [each for each in found if isinstance(each.symbol, Function)]

    def outside(self, name: str, scope: Scope) -> list[Scope] | None:
        return self._scopes_of(self._declared(name, scope.symbol.unit))

    def _scopes_of(self, symbols: list[Symbol]) -> list[Scope] | None:
        return None if len(symbols) > MAX_NAMESAKES else list(map(self.of, symbols))

    def _declared_for(self, name: str, unit: Unit) -> list[Symbol]:
        if builtin_named(name) or name.startswith(_TOOLKIT):
            return []
        found = self._lookup.declared(name, self._outside_libraries(self._project.includes.closure(unit), name))
        if not found and unit.is_header:
            found = self._lookup.declared(name, self._outside_libraries(self._lookup.compiled_with(unit), name))
        return self._defined(found)

    def _outside_libraries(self, files: int, name: str) -> int:
        units = self._project.mentioning(name) if files == EVERY_FILE else self._project.mentioning_among(name, files)
        return sum(unit.bit for unit in units if not unit.is_in_template_library)

    def _defined(self, symbols: Sequence[Symbol]) -> list[Symbol]:
        found: list[Symbol] = []
        for each in symbols:
            if type(each) is Function and not each.has_body:
                found += self._lookup.definitions(each)
            elif isinstance(each, Variable | Alias | Enumerator) or each.has_body:
                found += [each] * (not isinstance(each, Instantiation | NamespaceAlias))
        return list(dict.fromkeys(found))

    def is_modelled(self, name: str) -> bool:
        return f" {name} " in self._index.model.summary.words

    def may_be_class(self, qualifier: s.Name, scope: Scope) -> bool:
        """As opposed to a namespace."""
        if qualifier.arguments is not None or scope.home_of(qualifier.name):
            return True
        if qualifier.scope and self.may_be_class(qualifier.scope, scope):
            return True
        return qualifier.name not in ("", "std") and self.visible(qualifier.name, scope) != []

    def members_of(self, record: Scope) -> list[Scope]:
        assert isinstance(record.symbol, Class)
        return [self._inside(record, each) for each in self._index.members_in_order(record.symbol)]

    def _inside(self, record: Scope, member: Symbol) -> Scope:
        return self.of(member) if record is self.of(record.symbol) else Scope(self, member, record)

    def _own_members(self, record: Scope, name: str) -> list[Scope]:
        assert isinstance(record.symbol, Class)
        members = self._index.members(record.symbol, name) if name != record.symbol.name else []
        return [self._inside(record, each) for each in self._defined(members)]

    def members_named(self, record: Scope, name: str) -> list[Scope] | None:
        own = self._own_members(record, name)
        return own if own or not self.has_bases(record.symbol) else self.members_anywhere(name, record)

    def members_anywhere(self, name: str, scope: Scope) -> list[Scope] | None:
        return self._scopes_of(self._anywhere(name, scope.symbol.unit))

    def _members_in(self, name: str, home: Unit) -> list[Symbol]:
        files = self._outside_libraries(self._lookup.compiled_with(home), name)
        units = (unit for unit in self._project.units_in(files) if may_declare(name, unit.declarations_text))
        places = ((self._index.region(unit), at) for unit in units for at in occurrences(name, unit.declarations_code))
        return self._defined([each for place in places for each in self._index.at(*place) if each.name == name])

    def has_bases(self, record: Symbol) -> bool:
        return ":" in record.region.declarations[record.head.rest : record.item.body_start]

    def spelled(self, argument: Argument, depth: int = 8) -> str:
        """With each parameter, and each local that is set once, replaced by its value."""
        code, scope = argument
        if not isinstance(code, str):
            return str(id(code))

        def replaced(word: re.Match[str]) -> str:
            home = scope.home_of(word[0]) if depth else None
            values = [each for each in home.assignments(word[0]) if not each.is_type] if home else []
            if home and (given := home.bound.get(word[0])):
                return self.spelled(given, depth - 1)
            if home and len(values) == 1 and word[0] not in home.text.template_parameters:
                return self.spelled(Argument(values[0].value, home), depth - 1)
            return word[0] if len(values) < 2 else f"{word[0]}@{next(self._serial)}"  # it may have changed between

        spelled = "".join(WORD.sub(replaced, code).split())
        while wrapped := _CONVERSION.fullmatch(spelled):
            spelled = wrapped[1] or wrapped[2]
        return spelled
