"""What a name means in an environment, and what the syntax of a type or a template's argument stands for."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from culint.cuda.builtin_types import builtin_named
from culint.cuda.layouts import toolkit_type
from culint.cuda.overloads import NEWEST
from culint.cuda.truth import possibly
from culint.parse import syntax as s
from culint.symbols import types as t
from culint.symbols.classes import Definition, Found
from culint.symbols.environment import Environment, Lazy, forced
from culint.symbols.function import Function
from culint.symbols.symbol import DEFINED_HERE, Alias, Class, Enum, NamespaceAlias, Symbol, Using
from culint.symbols.templates import bind

if TYPE_CHECKING:
    from culint.symbols.semantics import Semantics

# No project declares anything else by these names, and nearly every file has them.
_LIBRARIES = frozenset(("", "std", "at", "c10", "torch", "cute", "cutlass", "thrust", "cub", "cuda", "nvcuda"))
_WRAPPERS: dict[type, type[t.Pointer] | type[t.Reference] | type[t.Const]] = {
    s.PointerTo: t.Pointer,
    s.ReferenceTo: t.Reference,
    s.ConstOf: t.Const,
}


class LocalVariable(Struct, frozen=True):
    local: s.Local
    home: Environment


class Names:
    def __init__(self, semantics: "Semantics") -> None:
        self._semantics = semantics
        self._lookup, self._classes = semantics.lookup, semantics.classes

    def meaning(self, name: s.Name, environment: Environment) -> t.Argument:
        """A type or a constant, `Overloads`, a `LocalVariable`, or `Found` variables and enumerators."""
        found = environment.cache.get(id(name))
        if found is None:
            environment.cache[id(name)] = t.UNKNOWN  # what a cycle sees
            found = self._semantics.step(self._meaning, name, environment)
            if environment.pack_index is not None and type(found) is t.Pack:
                found = item_of(found, environment.pack_index)
            environment.cache[id(name)] = found
        return found

    def _meaning(self, name: s.Name, environment: Environment) -> t.Argument:
        if name.local:
            return self._local(name, environment)
        if name.scope and name.scope.name != "std" and builtin_named(name.scope.name):
            return t.UNKNOWN
        if builtin := builtin_named(name.name):
            return t.Builtin(builtin)
        if name.scope:
            outer = self._qualifier(name.scope, environment)
            return t.for_each(
                outer, lambda each: self.named(self.member(each, name.name, environment), name, environment)
            )
        if name.name == "decltype" and name.arguments:
            return self._semantics.expressions.declared_type(name.arguments[0], environment)
        return self.named(self._unqualified(name.name, environment), name, environment)

    def looked_up(self, name: s.Name, environment: Environment) -> t.Argument:
        """What lookup finds for a name that is not local, before aliases are followed and arguments applied."""
        if name.scope is None:
            return self._unqualified(name.name, environment)
        return t.for_each(
            self._qualifier(name.scope, environment), lambda each: self.member(each, name.name, environment)
        )

    def _qualifier(self, name: s.Name, environment: Environment) -> t.Argument:
        is_plain = name.scope is None and name.local is None and name.arguments is None
        if is_plain and (name.name in _LIBRARIES or name.name in environment.scope.namespace):
            return environment.read(name.name) or t.External(name.name)
        found = t.plain(self.meaning(name, environment))
        if isinstance(found, t.Type):
            return found
        return t.External(name.name, path_of(name)[:-1])  # only a type or a namespace can stand before `::`

    def _local(self, name: s.Name, environment: Environment) -> t.Argument:
        assert name.local
        home, local = environment.home(name.local)
        if "typedef" not in local.declarations[0].qualifiers:
            return LocalVariable(local, home)
        if local in home.bound:
            return forced(home.bound[local])
        aliased = [(each.type, each.where) for each in local.declarations]
        found = t.one_of((self._aliased(node, home), where) for node, where in aliased)
        return self.named(found, name, environment) if name.arguments is not None else found

    def _aliased(self, node: s.Node | None, environment: Environment) -> t.Argument:
        if node is None:
            return t.UNBOUND
        return self.meaning(node, environment) if isinstance(node, s.Name) else self.argument(node, environment)

    def _unqualified(self, word: str, environment: Environment) -> t.Argument:
        if (bound := environment.read(word)) is not None:
            return bound
        scope = environment.scope
        record, owner = scope.owner, environment.owner if scope.owner else None
        while record and owner:
            if word == record.name:
                return owner
            inside = self._classes.environment(owner, record)
            if (bound := inside.read(word)) is not None:
                return bound
            found = self._classes.member_in(Definition(record, inside, -1), word, with_dependent=False)
            if any(isinstance(each, Found | t.ClassType) for each, _ in t.options(found)):
                return found
            record, owner = self._lookup.class_of(record), owner.outer
        return self._in_namespace((), word, environment)

    def _in_namespace(self, qualifier: tuple[str, ...], word: str, environment: Environment) -> t.Argument:
        symbols = self._lookup.find(environment.scope._replace(owner=None), qualifier, word, environment.root.usings)
        if symbols and isinstance(symbols[0], Using):
            qualifier, symbols = symbols[0].head.qualifier, ()
        if symbols and not (toolkit_type(word) and all(map(_stands_in_for_toolkit, symbols))):
            return Found(symbols)
        qualifier = tuple(filter(None, qualifier))
        return t.External((not qualifier and toolkit_type(word)) or word, qualifier)

    def member(self, outer: t.Argument, word: str, environment: Environment) -> t.Argument:
        if type(outer) is t.ClassType:
            return self._classes.member(outer, word)
        if type(outer) is t.EnumType:
            found = self._semantics.index.members(outer.symbol, word)
            return Found(tuple(found), outer.outer) if found else t.UNKNOWN
        if type(outer) is t.External:
            if outer.arguments is None and outer.owner is None:
                return self._in_namespace((*outer.qualifier, outer.name), word, environment)
            return t.External(word, owner=outer)
        is_open = type(outer) in (t.Placeholder, t.Template, t.LocalType) or outer is t.UNKNOWN or outer is t.UNBOUND
        return t.UNKNOWN if is_open else t.INVALID

    def named(self, found: t.Argument, name: s.Name, environment: Environment) -> t.Argument:
        """What was found, with the name's template arguments applied."""
        if type(found) is t.Varying:
            return t.for_each(found, lambda each: self.named(each, name, environment))
        if name.arguments is not None:
            if type(found) is t.External:
                return t.External(found.name, found.qualifier, self.arguments(name.arguments, environment), found.owner)
            if type(found) is t.ClassType:  # its own name, inside a class
                found = Found(self._semantics.declarations_of(found.symbol), found.outer)
            elif type(found) is t.Template:
                found = Found(found.symbols, found.outer)
            elif type(found) is t.Overloads:
                found = Found(found.functions, found.owner)
            elif type(found) is not Found:
                return t.UNKNOWN
        if type(found) is not Found:
            return found
        if functions := tuple(each for each in found.symbols if isinstance(each, Function)):
            explicit = None if name.arguments is None else self.lazy_arguments(name.arguments, environment)
            return t.Overloads(functions, found.owner, explicit)
        types = [each for each in found.symbols if isinstance(each, Class | Alias)]
        if len(types) < len(found.symbols):
            return Found(tuple(each for each in found.symbols if each not in types), found.owner)
        arguments = None if name.arguments is None else self.arguments(name.arguments, environment)
        return self._type(types, self._classes.holder(found.owner, types[0]), arguments)

    def _type(
        self, symbols: Sequence[Symbol], outer: t.ClassType | None, arguments: tuple[t.Argument, ...] | None
    ) -> t.Argument:
        if records := [each for each in symbols if isinstance(each, Class)]:
            return self.record(records, outer, arguments)
        if symbols[0].head.templates and arguments is None:
            return t.Template(tuple(symbols), outer)
        once = self._semantics.once
        return t.one_of(
            (once((each, outer, arguments), self._alias, each, outer, arguments), each.presence) for each in symbols
        )

    def record(
        self, records: Sequence[Class], outer: t.ClassType | None, arguments: tuple[t.Argument, ...] | None = None
    ) -> t.Argument:
        first = max(records, key=lambda each: each.has_body)
        return (
            t.EnumType(first, outer) if isinstance(first, Enum) else self._classes.instance(records, outer, arguments)
        )

    def _alias(self, alias: Alias, outer: t.ClassType | None, arguments: tuple[t.Argument, ...] | None) -> t.Argument:
        if isinstance(alias, NamespaceAlias):
            return t.External(alias.target[-1], alias.target[:-1]) if alias.target else t.UNKNOWN
        if t.INVALID in (arguments or ()):
            return t.INVALID
        environment = self.environment_of(alias, outer, arguments or ())
        return t.one_of((self.argument(node, environment), where) for node, where in alias.targets)

    def environment_of(
        self, symbol: Symbol, outer: t.ClassType | None, arguments: Sequence[t.Argument] = ()
    ) -> Environment:
        """That of an alias's or a variable's declaration."""
        environment = bind(self._semantics, symbol, outer, arguments)
        if symbol.head.qualifier and (record := self._lookup.class_of(symbol)):
            environment.scope = record.scope._replace(unit=symbol.unit, owner=record)
        while (record := environment.scope.owner) and self._classes.is_anonymous(record) and record.owner:
            environment.scope = environment.scope._replace(owner=record.owner)
        if defined := getattr(symbol, "defined", None):
            environment.bound[DEFINED_HERE] = self.record([defined], outer)
        return environment

    def argument(self, node: s.Node, environment: Environment) -> t.Argument:
        """A type, or the value of a constant expression."""
        if isinstance(node, s.Name):
            found = self.meaning(node, environment)
            if not any(isinstance(each, Found | LocalVariable) for each, _ in t.options(found)):
                return settled(found)
        elif isinstance(node, s.Number):
            return node.value
        elif isinstance(node, s.PointerTo | s.ReferenceTo | s.ConstOf):
            return t.wrapped(_WRAPPERS[type(node)], self.argument(node.target, environment))
        elif isinstance(node, s.ArrayOf):
            return self._array(node, environment)
        elif isinstance(node, s.RecordOf):
            return environment.cache.setdefault(id(node), t.LocalType(node, environment))
        elif isinstance(node, s.Call) and (function := self._function_type(node, environment)):
            return function
        return self._semantics.constant(node, environment)

    def _array(self, node: s.ArrayOf, environment: Environment) -> t.Argument:
        if isinstance(node.element, s.Name) and node.bound and self._is_object(node.element, environment):
            element = s.Index(node.start, node.end, node.element, node.bound)
            environment.cache[s.Index, id(node)] = Lazy(lambda: t.UNKNOWN, (element,))  # keeps its id from being reused
            return self._semantics.constant(element, environment)
        length = self.argument(node.bound, environment) if node.bound else t.UNKNOWN
        ways = t.combinations((self.argument(node.element, environment), length))
        return t.one_of((t.INVALID if t.INVALID in way else t.Array(*way), where) for way, where in ways)

    def _is_object(self, name: s.Name, environment: Environment) -> bool:
        return isinstance(self.meaning(name, environment), Found | LocalVariable)

    def _function_type(self, node: s.Call, environment: Environment) -> t.Argument | None:
        if isinstance(node.callee, s.Name):
            result = self.meaning(node.callee, environment)
            if not isinstance(result, t.Builtin | t.Placeholder) or (result != t.VOID and not node.arguments):
                return None
        elif not isinstance(node.callee, s.PointerTo | s.ReferenceTo | s.ConstOf):
            return None
        parameters = self.arguments(node.arguments, environment)
        are_types = all(isinstance(each, t.Type) for each in parameters)
        return t.FunctionType(self.argument(node.callee, environment), parameters) if are_types else None

    def arguments(self, nodes: Sequence[s.Node], environment: Environment) -> tuple[t.Argument, ...]:
        return tuple([self.argument(*each) for each in self.spread(nodes, environment)])

    def lazy_arguments(self, nodes: Sequence[s.Node], environment: Environment) -> tuple[t.Argument | Lazy, ...]:
        return tuple(
            node.value if isinstance(node, s.Number) else Lazy(partial(self.argument, node, its), (node,))
            for node, its in self.spread(nodes, environment)
        )

    def spread(self, nodes: Sequence[s.Node], environment: Environment) -> Iterator[tuple[s.Node, Environment]]:
        """A list with its packs expanded. One whose length is not known stays as its pattern."""
        for node in nodes:
            if isinstance(node, s.Unary) and node.operator == "...":
                length = self.pack_length(node.operand, environment)
                yield from [(node.operand, environment)] if length is None else ()
                yield from ((node.operand, environment.for_item(index)) for index in range(length or 0))
            else:
                yield node, environment

    def pack_length(self, pattern: s.Node, environment: Environment) -> int | None:
        outside = environment
        while outside.pack_index is not None and outside.parent:
            outside = outside.parent
        for name in s.walk(pattern):
            if isinstance(name, s.Name) and name.scope is None and name.arguments is None:
                found = self.meaning(name, outside)
                if type(found) is LocalVariable:
                    found = self._semantics.expressions.of_local(found)
                if type(found) is t.Pack:
                    return len(found.items)
        return None


def _stands_in_for_toolkit(symbol: Symbol) -> bool:
    """`struct __half;`, or a definition for the toolkits that lack the type."""
    is_only_declared = type(symbol) is Class and not symbol.has_body
    return not symbol.path and not symbol.is_model and (is_only_declared or not possibly(symbol.presence) & NEWEST)


def item_of(pack: t.Pack, index: int) -> t.Argument:
    return pack.items[index] if index < len(pack.items) else t.UNKNOWN


def settled(argument: t.Argument) -> t.Argument:
    """With nothing left to be worked out, so that it can be compared and kept."""
    if type(argument) is t.Overloads and argument.explicit:
        return t.Overloads(argument.functions, argument.owner, tuple(map(forced, argument.explicit)))
    return t.for_each(argument, settled) if type(argument) is t.Varying else argument


def path_of(name: s.Name) -> tuple[str, ...]:
    return (*path_of(name.scope), name.name) if name.scope else (name.name,)
