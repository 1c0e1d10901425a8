"""The symbols that a file or a class declares, by name and by place."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING

from culint.cuda.toolkits import DATA_FOLDER
from culint.cuda.truth import possibly
from culint.parse.heads import Declares, Head, declared_after, read_head
from culint.parse.items import NO_BODY, Item, MacroKind
from culint.parse.lexical import occurrences, words_of
from culint.parse.scan import scan
from culint.preprocess.unit import Unit
from culint.source.reads import remembered
from culint.symbols import symbol as kinds
from culint.symbols.function import Function, Instantiation
from culint.symbols.macro_names import macro_names_of
from culint.symbols.regions import Expansion, FileRegion, ModelRegion, Region
from culint.symbols.symbol import Alias, Class, Enum, Symbol, UsingNamespace, Variable

if TYPE_CHECKING:
    from culint.preprocess.project import Project

LIBRARY_MODEL = os.path.join(DATA_FOLDER, "library_model.h")
MAX_CLASS_DEPTH = 64
_LARGE = 30_000  # bytes

_KINDS: dict[Declares, type[Symbol]] = {
    Declares.FUNCTION: Function,
    Declares.ALIAS: Alias,
    Declares.TYPEDEF: Alias,
    Declares.VARIABLE: Variable,
    Declares.USING: kinds.Using,
    Declares.USING_NAMESPACE: UsingNamespace,
    Declares.NAMESPACE_ALIAS: kinds.NamespaceAlias,
}
_USING_NAMESPACE = re.compile(r"using\s++namespace\b")
_MAY_FOLLOW_NAME = re.compile(r"\s*+(?:[(=;,\[{<)}#\\]|:(?!:)|/[/*]|final\b|__|[A-Z_]{2}|\Z)")
_WORD_FOLLOWS = re.compile(r"\s++\w")
_CANNOT_PRECEDE_NAME = ("=", ".", "->", "!", "+", "-", "|", "?", "[", "<", "return", "&&")
_START = attrgetter("start")


class Index:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self._macros = macro_names_of(project)
        self._regions: dict[Unit, Region] = {}
        self._symbols: dict[Item, list[Symbol]] = {}
        self._expansions: dict[Item, list[Expansion]] = {}
        self._items: dict[Class, list[Item]] = {}
        self._members: dict[Class, dict[str, list[Symbol]]] = {}

    def region(self, unit: Unit) -> Region:
        if unit not in self._regions:
            self._regions[unit] = FileRegion(unit)
            if self._is_part_of_a_body(unit):
                self._regions[unit].unnoted_items = []
        return self._regions[unit]

    def _is_part_of_a_body(self, unit: Unit) -> bool:
        """Whether only functions include it, so that what looks like its declarations is their statements."""
        sites = self._project.includes.includers(unit) if unit.is_header and not unit.summary.is_guarded else []
        return bool(sites) and all(self.functions_at(includer, include.start) for includer, include in sites)

    @cached_property
    def model(self) -> Unit:
        """Declarations for the libraries that are usually absent."""
        project = self._project
        unit = Unit(project, LIBRARY_MODEL, scan(project.files[LIBRARY_MODEL]), len(project.units) + 1)
        self._regions[unit] = ModelRegion(unit)
        return unit

    @remembered
    def named(self, unit: Unit, name: str, spelled: str) -> list[Symbol]:
        """What a file declares by a name outside any class, where it has the word `spelled`: the name, or a macro."""
        is_the_name = name.startswith(spelled)
        region = self.region(unit)
        if unit.summary.size > _LARGE and region.is_cut_into_items and spelled not in self._outside_bodies(unit):
            return []
        if is_the_name and not may_declare(spelled, unit.symbols_text):
            return []
        code, items = region.declarations, region.unnoted_items
        found: dict[Item, list[Symbol]] = {}
        for at in occurrences(spelled, code):
            item = item_at(items, at)
            if item and item not in found and _may_name(code, item, at, len(spelled) * is_the_name):
                found[item] = self.symbols_of(region, item, None)
        return [each for symbols in found.values() for each in symbols if each.name == name and possibly(each.presence)]

    @remembered
    def _outside_bodies(self, unit: Unit) -> frozenset[str]:
        """The words by which a file may declare something. With these, its text need not be held or searched."""
        region = self.region(unit)
        code, pieces = region.declarations, list[str]()
        for item in region.unnoted_items:
            is_whole = item.is_macro or item.body_start == NO_BODY or "enum" in code[item.start : item.body_start]
            ranges = (
                [(item.start, item.end)] if is_whole else [(item.start, item.body_start), (item.body_end, item.end)]
            )
            pieces += (code[start:end] for start, end in ranges)
        return words_of(" ".join(pieces))

    def in_file(self, unit: Unit) -> Iterator[Symbol]:
        """Every symbol, members included."""
        region = self.region(unit)
        for item in region.items:
            yield from self.with_members(self.symbols_of(region, item, None))

    def with_members(self, symbols: list[Symbol]) -> Iterator[Symbol]:
        for symbol in symbols:
            yield symbol
            if type(symbol) is Class:
                yield from self.with_members(self.members_in_order(symbol))

    @remembered
    def using_directives(self, unit: Unit) -> list[UsingNamespace]:
        region = self.region(unit)
        text = unit.symbols_text if unit.mentions("namespace") else ""
        found = (item_at(region.unnoted_items, match.start()) for match in _USING_NAMESPACE.finditer(text))
        items = [item for item in found if item and item.body_start == NO_BODY]
        symbols = (each for item in dict.fromkeys(items) for each in self.symbols_of(region, item, None))
        return [each for each in symbols if isinstance(each, UsingNamespace) and possibly(each.presence)]

    def at(self, region: Region, offset: int, owner: Class | None = None) -> list[Symbol]:
        """The innermost symbols around an offset. A macro's use stands for all that it writes."""
        item = item_at(self.items_of(owner) if owner else region.items, offset)
        symbols = self.symbols_of(region, item, owner) if item else []
        if item is None or item in self._expansions or not item.body_start < offset < item.body_end:
            return symbols
        record = next((each for each in symbols if type(each) is Class and each.item is item), None)
        return self.at(region, offset, record) or [record] if record else symbols

    def functions_at(self, unit: Unit, offset: int) -> list[Function]:
        symbols = self.at(self.region(unit), offset)
        made = self.with_members([each for each in symbols if isinstance(each.region, Expansion)])
        return [each for each in dict.fromkeys((*symbols, *made)) if isinstance(each, Function) and each.has_body]

    def items_of(self, record: Class) -> list[Item]:
        if record not in self._items:
            item, is_too_deep = record.item, sum(1 for _ in record.enclosing()) > MAX_CLASS_DEPTH
            if is_too_deep:
                record.region.note_limit(f"classes are nested past the limit of {MAX_CLASS_DEPTH} levels")
            is_read = record.has_body and not is_too_deep
            self._items[record] = (
                record.region.items_in(item.body_start + 1, item.body_end - 1, item.namespace) if is_read else []
            )
        return self._items[record]

    def members_in_order(self, record: Class) -> list[Symbol]:
        if isinstance(record, Enum):
            return [*record.enumerators]
        symbols = (each for item in self.items_of(record) for each in self.symbols_of(record.region, item, record))
        return [each for each in symbols if possibly(each.presence)]

    def members(self, record: Class, name: str) -> list[Symbol]:
        """Those in its own body."""
        record.region.note_read(0, 0)
        if record not in self._members:
            named = self._members[record] = {}
            for each in self.members_in_order(record):
                named.setdefault(each.name, []).append(each)
        return self._members[record].get(name, [])

    def symbols_of(self, region: Region, item: Item, owner: Class | None) -> list[Symbol]:
        if item not in self._symbols:
            self._symbols[item] = self._read(region, item, owner)
        return self._symbols[item]

    def _read(self, region: Region, item: Item, owner: Class | None) -> list[Symbol]:
        code, has_body = region.declarations, item.body_start != NO_BODY
        if item.is_macro:
            return self._written_by_macro(region, item, owner)
        head = read_head(code, item.start, item.body_start if has_body else item.end, has_body, region.may_be_macro)
        if has_body and head.declares in (Declares.VARIABLE, Declares.NOTHING):
            head = read_head(code, item.start, item.end, False, region.may_be_macro)
        words = [*head.qualifier, head.name] if head.names else code[item.start : item.end].split()[:1]
        if any(region.kind_of(word) is not MacroKind.NONE for word in words):
            return self._written_by_macro(region, item, owner)
        if head.is_instantiation:
            return [Instantiation(region, item, head, owner, name) for name in head.names[:1]]
        if head.declares in (Declares.CLASS, Declares.ENUM):
            return self._record(region, item, head, owner)
        kind = _KINDS.get(head.declares)
        return [kind(region, item, head, owner, name) for name in head.names] if kind else []

    def _record(self, region: Region, item: Item, head: Head, owner: Class | None) -> list[Symbol]:
        kind = Enum if head.declares is Declares.ENUM else Class
        record = kind(region, item, head, owner, head.names[0] if head.names else ("", head.start))
        symbols: list[Symbol] = [record]
        if isinstance(record, Enum) and not record.is_scoped:
            symbols += record.enumerators
        is_typedef = "typedef" in region.declarations[item.start : head.rest].split()
        for name in declared_after(region.declarations, item.body_end, item.end) if record.has_body else ():
            declared = (Alias if is_typedef else Variable)(region, item, head, owner, name)
            declared.defined = record
            symbols += [declared] if name[0] != record.name else []
        return symbols

    def _written_by_macro(self, region: Region, item: Item, owner: Class | None) -> list[Symbol]:
        present = region.presence(item.start)
        variants = (region.variants(item.start, item.end) or []) if possibly(present) else []
        expansions = self._expansions[item] = [
            Expansion(region.unit, item.namespace, where & present, tokens)
            for where, tokens in variants
            if possibly(where & present)
        ]
        return [each for text in expansions for inner in text.items for each in self.symbols_of(text, inner, owner)]


def item_at(items: list[Item], offset: int) -> Item | None:
    index = bisect_right(items, offset, key=_START) - 1
    return items[index] if index >= 0 and offset < items[index].end else None


def _may_name(code: str, item: Item, at: int, length: int) -> bool:
    """`length` is that of the name, or 0 if a macro stands for it."""
    if item.is_macro:
        return True
    if item.body_start < at < item.body_end:
        return "enum" in code[item.start : item.body_start]
    is_type_of_result = at == item.start and _WORD_FOLLOWS.match(code, at + length)
    return not length or (not is_type_of_result and _could_be_declared(code, at, length))


def may_declare(name: str, text: str) -> bool:
    """A look at raw text that spares reading the many files that only use a name."""
    return any(_could_be_declared(text, at, len(name)) for at in occurrences(name, text))


def _could_be_declared(text: str, at: int, length: int) -> bool:
    if not _MAY_FOLLOW_NAME.match(text, at + length):
        return text.startswith("operator", at)
    before = text[text.rfind("\n", max(0, at - 40), at) + 1 or max(0, at - 40) : at]
    return not before.rstrip().endswith(_CANNOT_PRECEDE_NAME)


def index_of(project: "Project") -> Index:
    return project.lasting(Index)
