"""Classes: the definition that some arguments select, its bases and its members."""

from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from culint.cuda import idioms
from culint.cuda.truth import ALWAYS, Layered, possibly, surely
from culint.parse import syntax as s
from culint.symbols import types as t
from culint.symbols.environment import Environment
from culint.symbols.function import Function
from culint.symbols.symbol import Class, Scope, Symbol, Using, Variable
from culint.symbols.templates import bind, selected

if TYPE_CHECKING:
    from culint.symbols.semantics import Semantics


class Found(Struct, frozen=True):
    """What lookup gives. `owner` is the class that was looked in, which may derive from the symbols' own."""

    symbols: tuple[Symbol, ...]
    owner: t.ClassType | None = None


class Definition(NamedTuple):
    record: Class
    environment: Environment
    where: Layered


class Classes:
    def __init__(self, semantics: "Semantics") -> None:
        self._semantics = semantics
        self._lookup, self._index = semantics.lookup, semantics.index

    def generic(self, record: Class | None) -> t.ClassType | None:
        if record is None:
            return None
        has_arguments = bool(record.head.templates)
        return t.ClassType(record, None if has_arguments else (), self.generic(self._lookup.class_of(record)))

    def instance(
        self, declared: Sequence[Symbol], outer: t.ClassType | None, arguments: tuple[t.Argument, ...] | None
    ) -> t.Argument:
        """The type that some declarations of one class name, with its default arguments."""
        primaries = [each for each in declared if isinstance(each, Class) and each.head.arguments is None]
        if not primaries:  # only specialisations of an unseen template
            return t.External(declared[0].name, declared[0].path, arguments)
        bodies = [each for each in primaries if each.has_body] or self._lookup.definitions(primaries[0])[:1]
        if len(bodies) > 1:
            return t.one_of((self.instance([each], outer, arguments), each.presence) for each in bodies)
        record = bodies[0] if bodies else primaries[0]
        assert isinstance(record, Class)
        if not record.head.templates:
            return t.ClassType(record, (), outer)
        if arguments is None:
            return t.Template(tuple(declared), outer)
        if t.INVALID in arguments:
            return t.INVALID
        source = max((record, *primaries), key=lambda each: sum(bool(p.value) for p in each.template_parameters))
        if len(arguments) >= len(source.template_parameters):
            return t.one_of((t.ClassType(record, way, outer), where) for way, where in t.combinations(arguments))
        return self._semantics.once((source, outer, arguments), self._with_defaults, record, source, outer, arguments)

    def _with_defaults(
        self, record: Class, source: Class, outer: t.ClassType | None, arguments: tuple[t.Argument, ...]
    ) -> t.Argument:
        environment = bind(self._semantics, source, outer, arguments)
        every = (environment.read(each.name or str(index)) for index, each in enumerate(source.template_parameters))
        flat = tuple(item for each in every for item in (each.items if type(each) is t.Pack else (each,)))
        if t.INVALID in flat:
            return t.INVALID
        return t.one_of((t.ClassType(record, way, outer), where) for way, where in t.combinations(flat))

    def definitions(self, type_: t.ClassType) -> tuple[Definition, ...]:
        """One for each set of passes. None at all if it cannot be told which specialisation is meant."""
        found = self._semantics.once((Definition, type_), self._definitions, type_)
        return found if type(found) is tuple else ()

    def _definitions(self, type_: t.ClassType) -> tuple[Definition, ...]:
        record = type_.symbol
        if type_.arguments is None or not record.head.templates:
            return (Definition(record, self._unbound(type_, record), ALWAYS),) * record.has_body
        if any(type(each) is t.Placeholder for each in t.nested(type_)):
            return ()
        chosen = selected(self._semantics, record, type_.outer, type_.arguments)
        return tuple(
            Definition(each, Environment(self._inside(each), type_, bound), where)
            for each, bound, where in chosen
            if isinstance(each, Class) and each.has_body
        )

    def _inside(self, record: Class) -> Scope:
        outer = self._lookup.class_of(record) if record.head.qualifier else None
        return Scope(record.unit, outer.scope.namespace if outer else record.path, record)

    def _unbound(self, type_: t.ClassType, record: Class) -> Environment:
        bound: dict[Hashable, t.Argument] = {each.name: t.UNBOUND for each in record.template_parameters}
        return Environment(self._inside(record), type_, {**bound})

    def environment(self, type_: t.ClassType, record: Class) -> Environment:
        """That of one of a type's definitions."""
        for definition in self.definitions(type_):
            if definition.record is record:
                return definition.environment
        return self._unbound(type_, record)

    def bases(self, definition: Definition, with_dependent: bool = True) -> tuple[t.Argument, ...]:
        record, environment, _ = definition
        nodes = record.bases
        if not with_dependent and nodes and record.is_template:
            parameters = {each.name for around in record.enclosing() for each in around.template_parameters}
            nodes = tuple(each for each in nodes if parameters.isdisjoint(_names_in(each)))
        if not nodes:
            return ()
        key = (record, environment.owner, len(nodes))
        around = Environment(record.scope, (environment.owner or t.ClassType(record)).outer, environment.bound)
        found = self._semantics.once(key, self._semantics.arguments, nodes, around)
        return tuple(self._in_sight(each, record) for each in found) if type(found) is tuple else (t.UNKNOWN,)

    def _in_sight(self, base: t.Argument, derived: Class) -> t.Argument:
        """A header on the way to a base may be absent. Its namespace can have only one class of that name."""
        if type(base) is not t.External or base.qualifier or base.arguments is not None or not derived.path:
            return base
        namesakes = (each for each in self._lookup.declared(base.name) if type(each) is Class and each.has_body)
        found = [each for each in namesakes if each.path == derived.path and each.unit.is_header]
        return t.ClassType(found[0]) if len(found) == 1 and not found[0].is_template else base

    def with_bases(self, type_: t.Argument) -> Iterator[t.Argument]:
        """A class, then all that it derives from."""
        seen, pending = {type_}, [type_]
        for current in pending:
            yield current
            for definition in self.definitions(current) if type(current) is t.ClassType else ():
                new = [each for base in self.bases(definition) for each, _ in t.options(base) if each not in seen]
                seen.update(new)
                pending += new if len(seen) < _MAX_BASES else [t.UNKNOWN]

    def holder(self, type_: t.ClassType | None, member: Symbol) -> t.ClassType | None:
        """The class, among a type and its bases, that a member belongs to."""
        record = self._lookup.class_of(member)
        while record and not record.name and record.owner and isinstance(member, Variable):
            record = record.owner
        if record is None or (type_ and type_.symbol is record):
            return type_ if record else None
        for each in self.with_bases(type_) if type_ else ():
            if type(each) is t.ClassType and any(found.record is record for found in self.definitions(each)):
                return each
        return type_ if type_ and type_.symbol.name == record.name else self.generic(record)

    def member(self, type_: t.ClassType, name: str) -> t.Argument:
        """`Found`, or what stands in the way."""
        return self._semantics.once((type_, name), self._member, type_, name)

    def _member(self, type_: t.ClassType, name: str) -> t.Argument:
        if type_.symbol.is_in_template_library and idioms.KERNEL_BUILDER.fullmatch(type_.symbol.name):
            return t.External(name, owner=type_)
        return t.one_of((self.member_in(each, name), each.where) for each in self.definitions(type_))

    def member_in(self, definition: Definition, name: str, with_dependent: bool = True) -> t.Argument:
        record, type_ = definition.record, definition.environment.owner
        declared = self._own(record, name)
        own = tuple(each for each in declared if not isinstance(each, Using))
        if own and len(own) == len(declared):
            return Found(own, type_)
        result: t.Argument = t.INVALID if record.is_complete else t.External(name, owner=type_)
        for base in self.bases(definition, with_dependent):
            found = t.for_each(base, lambda each: self._inherited(each, name, type_))
            if any(type(each) is Found for each, _ in t.options(found)):
                return Found(own + found.symbols, type_) if type(found) is Found else found
            result = result if found is t.INVALID else found
        return Found(own, type_) if own else result

    def _inherited(self, base: t.Argument, name: str, derived: t.ClassType | None) -> t.Argument:
        if type(base) is not t.ClassType:
            return t.External(name, owner=base) if type(base) is t.External else t.UNKNOWN
        if name == base.symbol.name:
            return base
        return t.for_each(self.member(base, name), lambda m: Found(m.symbols, derived) if type(m) is Found else m)

    def _own(self, record: Class, name: str) -> list[Symbol]:
        """The members of an unnamed struct or union count as the class's own."""
        found = self._index.members(record, name)
        for inner in () if found else self._index.members(record, ""):
            found = found or (self._own(inner, name) if type(inner) is Class and self.is_anonymous(inner) else [])
        return found

    def is_anonymous(self, record: Class) -> bool:
        return not record.name and not record.region.declarations[record.item.body_end : record.item.end].strip()

    def fields(self, record: Class) -> list[Variable]:
        return [each for each in self._index.members_in_order(record) if type(each) is Variable and each.is_field]

    def constructors(self, type_: t.ClassType) -> t.Overloads | None:
        records = (each.record for each in self.definitions(type_))
        found = [each for record in records for each in self._index.members(record, record.name)]
        functions = tuple(each for each in found if isinstance(each, Function))
        return t.Overloads(functions, type_) if functions else None


_MAX_BASES = 256


def _names_in(node: s.Node) -> Iterator[str]:
    return (each.name for each in s.walk(node) if isinstance(each, s.Name))


def present(symbols: Sequence[Symbol]) -> Layered:
    """Where any of some symbols may be declared."""
    where = 0
    for each in symbols:
        where |= each.presence
    return surely(possibly(where))
