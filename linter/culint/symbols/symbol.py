"""What a declaration declares. Its syntax is parsed only when it is asked for."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from culint.cuda.truth import Layered, by_default, possibly
from culint.parse import syntax as s
from culint.parse.cxx import parser
from culint.parse.heads import Head, Range, parts_of, read_head
from culint.parse.items import NO_BODY, Item
from culint.parse.lexical import WORD
from culint.parse.tokens import Token, closing, is_word
from culint.preprocess.unit import Unit
from culint.source.readers import Address
from culint.source.spans import Span
from culint.symbols.code import Code
from culint.symbols.declaration_tokens import enum_entries, without_unseen_macros
from culint.symbols.regions import Expansion, Region, looks_like_macro

# Stands for the class in `struct { ... } name;`.
DEFINED_HERE = "__culint_defined_here"

_ACCESS = frozenset(("public", "protected", "private", "virtual"))

FEW_STATEMENTS = 24


class Scope(NamedTuple):
    """Where names are looked up from."""

    unit: Unit
    namespace: tuple[str, ...]
    owner: "Class | None" = None


class Written(Expansion):
    """One variant of a declaration up to its body, with its macros expanded."""

    head: Head

    def piece(self, range_: Range, form: parser.Form) -> Code:
        return Code(self.unit, self.where, without_unseen_macros(self.tokens(*range_)), form)

    def attribute(self, name: str) -> tuple[s.Node, ...] | None:
        """The arguments of an attribute such as `__launch_bounds__`."""
        tokens = self.tokens(self.head.start, len(self.code))
        for index, token in enumerate(tokens[:-1]):
            if token[0] == name and tokens[index + 1][0] == "(":
                call = Code(
                    self.unit,
                    self.where,
                    [("f", *token[1:]), *tokens[index + 1 : closing(tokens, index + 1) + 1]],
                    parser.EXPRESSION,
                )
                return call.tree.arguments if isinstance(call.tree, s.Call) else (call.tree,)
        return None


class Symbol:
    def __init__(self, region: Region, item: Item, head: Head, owner: "Class | None", name: tuple[str, int]) -> None:
        self.region = region
        self.unit = region.unit
        self.item = item
        self.head = head
        self.owner = owner  # the class whose body it stands in
        self.name, self.offset = name
        self.scope = Scope(region.unit, item.namespace.path, owner)

    def __repr__(self) -> str:
        return f"{self.name}@{self.unit}:{self.unit.source.line_of(self.span.start)}"

    @cached_property
    def span(self) -> Span:
        unit, start = self.unit.locate(self.region.offset_in_file(self.offset))
        word = WORD.match(unit.symbols_text, start)
        return unit.span(start, word.end() if word else start + 1)

    @cached_property
    def address(self) -> Address:
        """What it goes by in results that are kept between runs."""
        return self.span, self.name, self.offset if isinstance(self.region, Expansion) else 0

    @cached_property
    def presence(self) -> Layered:
        return self.region.presence(self.offset)

    @property
    def path(self) -> tuple[str, ...]:
        """The namespaces around it, and the names written before its own."""
        return self.item.namespace.path + self.head.qualifier

    @property
    def has_body(self) -> bool:
        return self.item.body_start != NO_BODY

    @property
    def is_model(self) -> bool:
        return self.region.is_model

    @property
    def outranks(self) -> bool:
        """Whether it is a model that stands in for a library's own definition, which is too intricate to follow."""
        return self.is_model and "__culint_outranks" in self.specifiers

    @cached_property
    def specifiers(self) -> frozenset[str]:
        """The words before its name, and all that the macros among them may expand to."""
        return self.region.words(self.item.start, self.item.start if self.offset < self.head.start else self.offset)

    @cached_property
    def type_words(self) -> frozenset[str]:
        """The `specifiers` that are outside the brackets of templates: `bool` is none of `vector<bool>`'s."""
        region, start, end = self.region, self.head.start, max(self.head.start, self.offset)
        if "<" not in region.declarations[self.item.start : end]:
            return self.specifiers
        outside = (each for each in parts_of(region.declarations, start, end) if is_word(each.text))
        return self.specifiers & frozenset().union(*(region.words(each.start, each.end) for each in outside))

    @property
    def statements(self) -> int:
        """As written, before macros are expanded."""
        self.region.note_read(self.item.start, self.item.end)
        return self._statements

    @cached_property
    def _statements(self) -> int:
        return self.region.declarations.count(";", self.item.start, self.item.end)

    @cached_property
    def is_in_template_library(self) -> bool:
        return self.unit.is_in_template_library

    @cached_property
    def is_short(self) -> bool:
        """An edit that changes this counts as one of the declaration."""
        return self._statements <= FEW_STATEMENTS

    @property
    def words(self) -> frozenset[str]:
        """All that it may name."""
        self.region.note_expanded(self.item, only_names=True)
        return self._words

    @cached_property
    def _words(self) -> frozenset[str]:
        return self.region.words(self.item.start, self.item.end)

    @property
    def is_private(self) -> bool:
        """Whether other translation units cannot link to it."""
        return self.item.namespace.is_unnamed or (self.owner is None and "static" in self.specifiers)

    @cached_property
    def is_template(self) -> bool:
        """Whether it is compiled only where something instantiates it."""
        code = self.region.declarations
        has_parameters = any(not code[start:end].isspace() and start < end for start, end in self.head.templates)
        return has_parameters or (self.owner is not None and self.owner.is_template)

    def _end_of_head(self) -> int:
        return self.item.end

    @cached_property
    def variants(self) -> list[Written]:
        """That of a build which sets no unknown switch comes first."""
        found = []
        for where, tokens in self.region.variants(self.item.start, self._end_of_head()) or ():
            if possibly(where & self.presence):
                written = Written(self.unit, self.item.namespace, where, tokens)
                written.head = read_head(written.code, 0, len(written.code), self.has_body, looks_like_macro)
                found.append(written)
        return sorted(found, key=lambda each: -by_default(each.where).bit_count())

    @cached_property
    def template_headers(self) -> list[tuple[s.Declaration, ...]]:
        """The parameters of each `template <...>` before it, outermost first."""
        return [
            tuple(
                each for each in written.piece(range_, parser.TEMPLATE_PARAMETERS).items if type(each) is s.Declaration
            )
            for written in (self.variants[:1] if self.head.templates else ())
            for range_ in written.head.templates
        ]

    @property
    def template_parameters(self) -> tuple[s.Declaration, ...]:
        return self.template_headers[-1] if self.template_headers else ()

    @cached_property
    def specialised_for(self) -> tuple[s.Node, ...] | None:
        """The arguments after its name."""
        for written in self.variants[:1] if self.head.arguments else ():
            if written.head.arguments:
                return written.piece(written.head.arguments, parser.TEMPLATE_ARGUMENTS).items
        return None


class Class(Symbol):
    def _end_of_head(self) -> int:
        return self.item.body_start if self.has_body else self.item.end

    @property
    def is_complete(self) -> bool:
        """A model may leave members out."""
        return not self.is_model or "__culint_complete" in self.specifiers

    @property
    def is_union(self) -> bool:
        return "union" in self.region.declarations[self.head.start : self.head.rest].split()

    @cached_property
    def bases(self) -> tuple[s.Node, ...]:
        if ":" not in self.region.declarations[self.head.rest : self._end_of_head()]:
            return ()
        for written in self.variants[:1]:
            for part in parts_of(written.code, written.head.rest, len(written.code)):
                if part.text == ":":
                    tokens = [token for token in written.tokens(part.end, len(written.code)) if token[0] not in _ACCESS]
                    return Code(self.unit, written.where, tokens, parser.TEMPLATE_ARGUMENTS).items
        return ()

    def enclosing(self) -> Iterator["Class"]:
        """Itself and the classes around it, innermost first."""
        yield self
        yield from self.owner.enclosing() if self.owner else ()


class Enum(Class):
    """Its one base, if it has one, is the underlying type."""

    @property
    def is_scoped(self) -> bool:
        return not {"class", "struct"}.isdisjoint(self.region.declarations[self.head.start : self.head.rest].split())

    @cached_property
    def enumerators(self) -> list["Enumerator"]:
        item, found = self.item, list["Enumerator"]()
        variants = self.region.variants(item.body_start + 1, item.body_end - 1) if self.has_body else None
        for where, tokens in variants or ():
            value, distance = None, -1
            for entry in enum_entries(tokens):
                distance += 1
                if equals := next((index for index, token in enumerate(entry) if token[0] == "="), 0):
                    value, distance = Code(self.unit, where, entry[equals + 1 :], parser.EXPRESSION), 0
                if is_word(entry[0][0]):
                    each = Enumerator(self.region, item, self.head, self.owner, (entry[0][0], self.offset))
                    each.enum, each.written_value, each.distance = self, value, distance
                    each.presence = where & self.presence
                    each.span = self.unit.span(entry[0][1], entry[0][1] + len(entry[0][0]))
                    found.append(each)
        return found


class Enumerator(Symbol):
    enum: Enum
    # The nearest value that is written at or before it, and how many enumerators it comes after that.
    written_value: Code | None
    distance: int


class Alias(Symbol):
    """`using`, `typedef`, or a namespace's alias."""

    defined: Class | None = None

    @cached_property
    def targets(self) -> list[tuple[s.Node, Layered]]:
        if "typedef" in self.specifiers or self.defined:
            return [(each.type, where) for each, where in declarations_of(self, self.defined) if each.type]
        return [(each.piece((each.head.rest, len(each.code)), parser.TYPE).tree, each.where) for each in self.variants]


class NamespaceAlias(Alias):
    @cached_property
    def target(self) -> tuple[str, ...]:
        return tuple(word for written in self.variants[:1] for word in WORD.findall(written.code, written.head.rest))


class Using(Symbol):
    """`using a::b;`"""


class UsingNamespace(Symbol):
    @cached_property
    def target(self) -> tuple[str, ...]:
        return next(((*each.head.qualifier, each.head.name) for each in self.variants), ())


class Variable(Symbol):
    """One outside any function, or a field."""

    defined: Class | None = None

    @property
    def is_field(self) -> bool:
        return self.owner is not None and "static" not in self.specifiers

    @cached_property
    def declarations(self) -> list[tuple[s.Declaration, Layered]]:
        """Empty if it is a bit field, or could not be parsed."""
        return declarations_of(self, self.defined)


def declarations_of(symbol: Symbol, defined: Class | None) -> list[tuple[s.Declaration, Layered]]:
    if defined:
        place = (symbol.region.offset_in_file(symbol.offset), None)
        words = ["typedef"] * isinstance(symbol, Alias) + ["static"] * ("static" in defined.specifiers) + [DEFINED_HERE]
        after = symbol.region.variants(symbol.item.body_end, symbol.item.end) or []
        pieces = [(where, [*((word, *place) for word in words), *tokens]) for where, tokens in after]
    else:
        pieces = [(written.where, _without_template_parts(written)) for written in symbol.variants]
    return [
        (node, where)
        for where, tokens in pieces
        if tokens
        for node in _flattened(Code(symbol.unit, where, [*tokens, (";", *tokens[-1][1:])], parser.STATEMENTS).tree)
        if isinstance(node, s.Declaration) and node.name.rpartition(" ")[2] == symbol.name
    ]


def _without_template_parts(written: Written) -> list[Token]:
    head, end = written.head, len(written.code)
    if head.arguments is None:
        return without_unseen_macros(written.tokens(head.start, end))
    return written.tokens(head.start, head.arguments[0] - 1) + written.tokens(head.arguments[1] + 1, end)


def _flattened(node: s.Node) -> Iterator[s.Node]:
    if isinstance(node, s.Block):
        for statement in node.statements:
            yield from _flattened(statement)
    else:
        yield node
