"""Who uses a symbol: calls, launches, instantiations, addresses taken, and types named.

Nothing is parsed for this, so a reference may turn out to mean a namesake. None that means the symbol is left out.
"""

import re
from collections.abc import Iterator, Set
from typing import TYPE_CHECKING, NamedTuple

from culint.cuda.truth import possibly
from culint.parse.lexical import WORD, occurrences
from culint.preprocess.unit import Unit
from culint.source.readers import Address
from culint.source.reads import Excerpt, Instead, Sought, remembered
from culint.symbols.function import Function, Instantiation
from culint.symbols.index import index_of
from culint.symbols.lookup import EVERY_FILE, Path, lookup_of
from culint.symbols.macro_names import macro_names_of
from culint.symbols.regions import Expansion
from culint.symbols.symbol import Class, Enumerator, Scope, Symbol, Variable

if TYPE_CHECKING:
    from culint.preprocess.project import Project

_QUALIFIER = re.compile(r"(?:\w++\s*+::\s*+)*+\Z")
_INLINE = frozenset(("inline", "__inline__", "__forceinline__", "constexpr"))
_CONTEXT = 120  # characters, in which the qualifier of a name is looked for
# Past this many names that lead to a class, any use of a method's name counts.
_MAX_NAMES_OF_A_CLASS = 200
_FILES_SEARCHED_FOR_EACH = 40


class Reference(NamedTuple):
    user: Symbol
    offset: int  # in the user's file
    position: int | None  # in the user's region, unless a macro in its body writes the name

    @property
    def before(self) -> str:
        position = self.position
        if position is None:
            return ""
        region, start = self.user.region, max(0, position - _CONTEXT)
        text = region.declarations[start:position].rstrip()
        # Only a qualifier is read back further than its last sign.
        region.note_read(start if text.endswith("::") else start + max(0, len(text) - 1), position)
        return text

    @property
    def is_in_body(self) -> bool:
        """As opposed to a function's signature, or what stands before a class or a variable."""
        user = self.user
        if self.position is None and isinstance(user.region, Expansion):
            return True
        at = self.offset if self.position is None else self.position
        return at > (user.item.body_start if isinstance(user, Function) and user.has_body else user.offset)


class References:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self._index, self._lookup, self._macros = index_of(project), lookup_of(project), macro_names_of(project)

    def of_word(self, word: str, files: int = EVERY_FILE, is_pasted: bool = False) -> list[Reference]:
        """Each place where a word stands once macros are expanded."""
        project, macros = self._project, self._macros
        holding = [name for name, _ in macros.holding(word)] + (macros.pasting(word) if is_pasted else [])
        return [
            reference
            for spelled in dict.fromkeys((word, *macros.with_users(holding)))
            for unit in (
                project.mentioning(spelled) if files == EVERY_FILE else project.mentioning_among(spelled, files)
            )
            for reference in self._in_file(unit, word, spelled)
        ]

    @remembered
    def _in_file(self, unit: Unit, word: str, spelled: str) -> list[Reference]:
        with Instead(unit.outline, Sought(spelled, unit.path)):
            return self._at_each_place(unit, word, spelled)

    def _at_each_place(self, unit: Unit, word: str, spelled: str) -> list[Reference]:
        region, found = self._index.region(unit), list[Reference]()
        is_macro = word in self._project.presence.macros.names
        for at in occurrences(spelled, region.declarations):
            if not possibly(region.presence(at)):
                continue
            for user in self.users_at(unit, at):
                if isinstance(user.region, Expansion) and not is_macro:
                    found += (Reference(user, at, position) for position in _uses_in(user, word))
                elif spelled != word or user.region is not region:
                    found.append(Reference(user, at if user.unit is unit else user.item.body_start + 1, None))
                elif not _is_own_name(user, at):
                    found.append(Reference(user, at, at))
        return list(dict.fromkeys(found))

    def functions_at(self, unit: Unit, offset: int) -> list[Function]:
        return [each for each in self.users_at(unit, offset) if isinstance(each, Function) and each.has_body]

    def users_at(self, unit: Unit, offset: int) -> Iterator[Symbol]:
        symbols = self._index.at(self._index.region(unit), offset)
        yield from (each for each in symbols if not isinstance(each.region, Expansion))
        yield from self._index.with_members([each for each in symbols if isinstance(each.region, Expansion)])
        if unit.is_header and not unit.summary.is_guarded and not any(each.has_body for each in symbols):
            for includer, include in self._project.includes.includers(unit):  # it may stand inside a function
                yield from self._index.functions_at(includer, include.start)

    @remembered
    def at_address(self, address: Address) -> list[Symbol]:
        span = address[0]
        if (unit := self._project.by_path.get(span.path)) is None:
            return []
        with Instead(unit.outline, Excerpt(span.path, span.start, span.end)):
            return [each for each in self.users_at(unit, span.start) if each.address == address]

    @remembered
    def to(self, symbol: Symbol) -> list[Reference]:
        return self.among(symbol, EVERY_FILE)

    def among(self, symbol: Symbol, within: int) -> list[Reference]:
        lookup, name = self._lookup, symbol.name
        record = lookup.class_of(symbol)
        if not name.isidentifier() or (record and name == record.name):
            return []  # an operator or a constructor is used wherever its class is
        if record or (isinstance(symbol, Enumerator) and symbol.enum.is_scoped):
            found = self.of_word(name, (lookup.compiled_with((record or symbol).unit) | symbol.unit.bit) & within)
            return [each for each in found if record is None or self._may_mean_member(each, record)]
        files = EVERY_FILE if _is_linked(symbol) and not symbol.is_private else lookup.compiled_with(symbol.unit)
        is_pasted = isinstance(symbol, Function)
        if files == EVERY_FILE and len(self._project.mentioning(name)) > _FILES_SEARCHED_FOR_EACH:
            including = self._project.includes.ancestors(symbol.unit)
            by_meaning, opening = self._by_meaning(name, is_pasted)
            opening = [each for each in opening if not each.user.words.isdisjoint(symbol.path[-1:])]
            through_using = (each for each in opening if symbol in self._linked_by(each, name, symbol.path))
            linked = dict.fromkeys((*by_meaning.get(symbol, ()), *through_using))
            found = [each for each in self.of_word(name, including & within, is_pasted) if not _is_member_access(each)]
            return found + [each for each in linked if (within & ~including) >> each.user.unit.index & 1]
        return [each for each in self.of_word(name, files & within, is_pasted) if self._may_mean(each, symbol)]

    @remembered
    def _by_meaning(self, name: str, is_pasted: bool) -> tuple[dict[Symbol, list[Reference]], list[Reference]]:
        """The uses of a name that many files have, each looked up once; and those that may open a namespace first."""
        found: dict[Symbol, list[Reference]] = {}
        uses = [each for each in self.of_word(name, EVERY_FILE, is_pasted) if not _is_member_access(each)]
        for reference in uses:
            for symbol in self._linked_by(reference, name, ()):
                found.setdefault(symbol, []).append(reference)
        return found, [each for each in uses if "namespace" in each.user.words]

    @remembered
    def through_parameters(self, symbol: Symbol, files: int = EVERY_FILE) -> list[Reference]:
        """The places in templates that may call a static method as one of their parameter's."""
        is_static_method = isinstance(symbol, Function) and symbol.owner and "static" in symbol.specifiers
        compiled = self._lookup.compiled_with(symbol.unit) & files if is_static_method else 0
        return list(filter(_is_of_parameter, self.of_word(symbol.name, compiled))) if compiled else []

    def users(self, symbol: Symbol) -> list[Symbol]:
        return [user for user in dict.fromkeys(each.user for each in self.to(symbol)) if user is not symbol]

    def is_never_instantiated(self, symbol: Symbol) -> bool:
        """Whether only function templates, of which the same is true, name this function template."""
        pending, seen = [symbol], {symbol}
        while pending:
            each = pending.pop()
            if not isinstance(each, Function) or not each.is_template or each.owner or not each.name.isidentifier():
                return False
            pending += (user for user in self.users(each) if user not in seen)
            seen.update(pending)
        return True

    def _may_mean(self, reference: Reference, symbol: Symbol) -> bool:
        user = reference.user
        if _is_member_access(reference):
            return False
        if self._project.includes.closure(user.unit) >> symbol.unit.index & 1:
            return True
        if not _is_linked(symbol):
            return user.unit.is_header  # it may rely on what its includers have included
        return symbol in self._linked_by(reference, symbol.name, symbol.path)

    def _linked_by(self, reference: Reference, name: str, path: Path) -> Set[Symbol]:
        """What a use may mean, if the namespace `path` is one that its function may open."""
        before, user = reference.before, reference.user
        written = _QUALIFIER.search(before) if before.endswith("::") else None
        qualifier = tuple(written[0].replace("::", " ").split()) if written else ()
        record = self._lookup.class_of(user)
        scope = user.scope._replace(owner=None, namespace=record.scope.namespace if record else user.path)
        opened = (path,) if path and (reference.position is None or "namespace" in user.words) else ()
        return self._linked_in(scope, qualifier, name, opened)

    @remembered
    def _linked_in(self, scope: Scope, qualifier: Path, name: str, opened: tuple[Path, ...]) -> Set[Symbol]:
        lookup = self._lookup
        found = lookup.find(scope, qualifier, name, opened) or lookup.undeclared(scope, qualifier, name)
        special = (each for primary in found if primary.head.templates for each in lookup.specialisations(primary))
        defined = (each for declared in found for each in lookup.definitions(declared))
        return {*found, *defined, *(each for each in special if each.head.templates)}

    def _may_mean_member(self, reference: Reference, record: Class) -> bool:
        user = reference.user
        own = self._lookup.class_of(user)
        if (
            own is None
            and reference.position is not None
            and not reference.before.endswith((".", "->", "::", "template"))
        ):
            return False
        names = self.leading_to(record)
        if names is None or (own and any(each.name in names for each in own.enclosing())):
            return True
        return not names.isdisjoint(user.words)

    @remembered
    def leading_to(self, record: Class) -> frozenset[str] | None:
        """The names through which code can get at an object of a class. None if they are too many to tell anything."""
        pending: list[Symbol] = [record, *(base for base in self.bases_of(record) if not base.is_model)]
        if not record.name:
            pending = [each for each in self._index.symbols_of(record.region, record.item, record.owner) if each.name]
        seen = set(pending)
        for symbol in pending:
            for reference in self._named_uses(symbol):
                user = reference.user
                is_result = isinstance(user, Function) and (reference.position or reference.offset) < user.offset
                is_deduced = isinstance(user, Function) and "auto" in user.specifiers
                if (is_result or is_deduced or not isinstance(user, Function)) and user not in seen:
                    seen.add(user)
                    pending.append(user)
            if len(seen) > _MAX_NAMES_OF_A_CLASS:
                return None
        return frozenset(each.name for each in seen)

    def _named_uses(self, symbol: Symbol) -> list[Reference]:
        files = self._lookup.compiled_with(symbol.unit)
        return self.of_word(symbol.name, files) if symbol.name.isidentifier() else []

    def bases_of(self, record: Class) -> list[Class]:
        """By their names alone, at any depth."""
        found = [record]
        for each in found:
            words = each.region.words(each.head.rest, each.item.body_start) if each.has_body else ()
            for word in sorted(words):
                symbols = (
                    self._lookup.find(each.scope._replace(owner=None), (), word, ()) if word.isidentifier() else ()
                )
                found += (base for base in symbols if type(base) is Class and base.has_body and base not in found)
        return found[1:]

    @remembered
    def derived_from(self, record: Class) -> list[Class]:
        found: list[Symbol] = [record]
        for each in found:
            found += (user for user in self.users(each) if type(user) is Class and user not in found)
        return [each for each in found[1:] if type(each) is Class and each.has_body]


def _is_member_access(reference: Reference) -> bool:
    before = reference.before
    return before.endswith((".", "->")) and not before.endswith("...")


def _is_linked(symbol: Symbol) -> bool:
    """Whether a file that does not include it may use it. A template library is all headers."""
    if symbol.is_in_template_library:
        return False
    if isinstance(symbol, Function) and symbol.has_body and not symbol.is_template and not symbol.head.qualifier:
        return symbol.specifiers.isdisjoint(_INLINE)  # each file that calls an inline function must define it
    return isinstance(symbol, Function) or (isinstance(symbol, Variable) and "constexpr" not in symbol.specifiers)


def _is_own_name(user: Symbol, position: int) -> bool:
    first = user.head.qualifier_start if user.head.qualifier else user.offset
    return first <= position <= user.offset and not isinstance(user, Instantiation)


def _uses_in(user: Symbol, word: str) -> Iterator[int]:
    item = user.item
    end = item.body_start if type(user) is Class and user.has_body else item.end
    return (at for at in occurrences(word, user.region.code_for(item), item.start, end) if not _is_own_name(user, at))


def _is_of_parameter(reference: Reference) -> bool:
    before, user = reference.before.removesuffix("template").rstrip(), reference.user
    if not before.endswith("::") or not user.is_template:
        return False
    around = (user, *(user.owner.enclosing() if user.owner else ()))
    qualifier = WORD.findall(before)[-1:]
    return any([each.name] == qualifier for symbol in around for each in symbol.template_parameters)


def references_of(project: "Project") -> References:
    return project.lasting(References)
