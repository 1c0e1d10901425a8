"""The size and alignment of types, by the Itanium ABI."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from culint.cuda.builtin_types import BYTES, POINTER_BYTES
from culint.cuda.layouts import Layout, layout_of
from culint.parse import syntax as s
from culint.symbols import types as t
from culint.symbols.classes import Definition
from culint.symbols.environment import Environment
from culint.symbols.function import Function
from culint.symbols.symbol import Class, Variable

if TYPE_CHECKING:
    from culint.symbols.semantics import Semantics

_POINTER = Layout(POINTER_BYTES, POINTER_BYTES)
_ALIGNERS = ("alignas", "__align__", "__builtin_align__", "aligned")


class _Part(NamedTuple):
    layout: t.Argument
    alignment: t.Argument = 1  # what its declaration asks for


class Layouts:
    def __init__(self, semantics: "Semantics") -> None:
        self._semantics = semantics

    def of(self, type_: t.Argument) -> t.Argument:
        """A `Layout`, UNKNOWN, or a `Varying` of those."""
        return t.for_each(t.plain(type_), self._of_one)

    def _of_one(self, type_: t.Argument) -> t.Argument:
        if type(type_) is t.Builtin and type_.name in BYTES:
            return Layout(BYTES[type_.name], BYTES[type_.name])
        if type(type_) is t.Pointer:
            return _POINTER
        if type(type_) is t.External:
            return (type_.owner is None and not type_.qualifier and layout_of(type_.name)) or t.UNKNOWN
        if type(type_) is t.Array and isinstance(length := type_.length, int):
            return t.for_each(self.of(type_.target), lambda each: _repeated(each, length))
        if type(type_) is t.EnumType:
            environment = Environment(type_.symbol.scope, type_.outer)
            return self.of(next(iter(self._semantics.arguments(type_.symbol.bases, environment)), t.INT))
        if type(type_) is t.LocalType and isinstance(record := type_.node, s.RecordOf):
            return _laid_out([self.of_declared(each, type_.environment) for each in record.fields], record.is_union)
        if type(type_) is t.ClassType:
            return self._semantics.once((Layout, type_), self._of_class, type_)
        return t.UNKNOWN

    def of_declared(self, declaration: s.Declaration, environment: Environment) -> _Part:
        type_ = self._semantics.expressions.of_declaration(declaration, environment)
        layout = _POINTER if type(type_) is t.Reference else self.of(type_)
        return _Part(layout, self._alignment(declaration.alignment, environment))

    def _alignment(self, node: s.Node | None, environment: Environment) -> t.Argument:
        def in_bytes(asked: t.Argument) -> t.Argument:
            return asked if isinstance(asked, int) else getattr(self.of(asked), "alignment", t.UNKNOWN)

        return 1 if node is None else t.for_each(self._semantics.argument(node, environment), in_bytes)

    def _of_class(self, type_: t.ClassType) -> t.Argument:
        return t.one_of((self._of_definition(each), each.where) for each in self._semantics.classes.definitions(type_))

    def _of_definition(self, definition: Definition) -> t.Argument:
        record = definition.record
        if _is_packed(record) or not record.is_complete:
            return t.UNKNOWN
        asked = [_Part(Layout(0, 1), self._alignment(each, definition.environment)) for each in _asked_of(record)]
        return _laid_out([*asked, *self._parts(definition)], record.is_union)

    def _parts(self, definition: Definition) -> Iterator[_Part]:
        record, environment, semantics = definition.record, definition.environment, self._semantics
        members = semantics.index.members_in_order(record)
        bases = semantics.classes.bases(definition)
        if any(isinstance(each, Function) and each.is_virtual for each in members):
            yield _Part(t.UNKNOWN if bases else _POINTER)
        for base in bases:
            yield _Part(t.for_each(base, self._of_base))
        for member in members:
            if type(member) is Class and semantics.classes.is_anonymous(member):
                yield _Part(self.of(t.ClassType(member, (), environment.owner)))
            elif type(member) is Variable and member.is_field:
                inside = semantics.names.environment_of(member, environment.owner)
                declared = [(self.of_declared(each, inside), where) for each, where in member.declarations]
                here = t.one_of((part.layout, where) for part, where in declared)
                absent = record.presence & ~member.presence
                layout = t.one_of(((here, member.presence), (Layout(0, 1), absent))) if absent else here
                yield _Part(layout, declared[0][0].alignment if declared else 1)

    def _of_base(self, base: t.Argument) -> t.Argument:
        """An empty one takes no room. One with padding at its end may share that, which is not worked out."""
        layout, classes = self.of(base), self._semantics.classes
        every = [
            each for one in classes.with_bases(base) if type(one) is t.ClassType for each in classes.definitions(one)
        ]
        if type(layout) is not Layout or not every:
            return layout
        parts = [part.layout for each in every for part in self._parts(each)] if layout.size == 1 else [layout]
        if not any(type(part) is Layout and part.size for part in parts):
            return Layout(0, 1)
        used = sum(getattr(part.layout, "size", 0) for part in self._parts(every[0]))
        is_plain = len(every) == 1 and not classes.constructors(t.ClassType(every[0].record, None))
        return layout if used == layout.size or (is_plain and "virtual" not in every[0].record.words) else t.UNKNOWN


def _asked_of(record: Class) -> list[s.Node]:
    return [each for written in record.variants[:1] for name in _ALIGNERS for each in written.attribute(name) or ()]


def _is_packed(record: Class) -> bool:
    return (
        "packed" in record.words
        or "__packed__" in record.words
        or (record.unit.mentions("pack") and "pragma pack" in record.unit.symbols_text)
    )


def _repeated(element: t.Argument, count: int) -> t.Argument:
    return Layout(element.size * count, element.alignment) if type(element) is Layout else t.UNKNOWN


def _laid_out(parts: list[_Part], is_union: bool) -> t.Argument:
    ways = t.combinations(tuple(each for part in parts for each in part))
    return t.one_of((_placed(way[::2], way[1::2], is_union), where) for way, where in ways)


def _placed(layouts: tuple[t.Argument, ...], asked: tuple[t.Argument, ...], is_union: bool) -> t.Argument:
    size, alignment = 0, 1
    for layout, least in zip(layouts, asked, strict=True):
        if type(layout) is not Layout or not isinstance(least, int):
            return t.UNKNOWN
        own = max(layout.alignment, least)
        alignment = max(alignment, own)
        size = max(size, layout.size) if is_union else rounded_up(size, own) + layout.size
    return Layout(rounded_up(max(size, 1), alignment), alignment)


def rounded_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment
