"""The symbols that may learn something about the GPU, and the fields and globals in which they keep it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Set
from typing import TYPE_CHECKING

from culint.cuda import idioms
from culint.cuda.configs import union
from culint.interpret.frame import Frame
from culint.parse.cxx.mentions import Mention
from culint.preprocess.unit import Unit
from culint.preprocess.values import Value
from culint.source.readers import Address, Reader
from culint.source.reads import Reads, note
from culint.source.roles import is_of_the_product
from culint.source.spans import Span
from culint.symbols.function import Function
from culint.symbols.lookup import EVERY_FILE
from culint.symbols.references import Reference, references_of
from culint.symbols.symbol import Symbol, Variable

if TYPE_CHECKING:
    from culint.interpret.policies.stores import Stores
    from culint.preprocess.project import Project

_SOURCES, _HEADERS = (".cu", ".cpp", ".cc", ".cxx", ".c"), (".h", ".hpp", ".cuh")
_NO_READER = Reader((Span("", 0, 0), "", 0))


class Readers:
    """What `search` has found so far. It may hold too much, but only what the interpreter confirms counts as stored."""

    def __init__(
        self,
        project: "Project",
        stores: Callable[["Readers"], "Stores"],
        found: Iterable[Reader] = (),
        search: Callable[["Readers", int], None] | None = None,
    ) -> None:
        self.project, self.references = project, references_of(project)
        self.queries = project.lasting(_queries)
        # The words by which code may get at an answer or a refusal.
        self.names: set[str] = set(self.queries)
        self._by_name: dict[str, dict[Address, Reader]] = defaultdict(dict)
        self._told_in: dict[str, dict[Address, None]] = defaultdict(dict)
        self._kept_by: dict[Address, frozenset[str]] = {}
        self._writing: dict[str, dict[Address, None]] = defaultdict(dict)
        self._sounds: dict[Set[Mention], bool] = {}
        self._search = search
        # Tests and examples are many, and the product calls none of them, so each is searched only once it is run.
        self.files = project.lasting(_of_the_product)
        self._covered: list[tuple[int, Reads]] = []
        self._reads_of_cover: dict[Unit, list[Reads]] = {}
        self.stores = stores(self)
        for reader in found:
            self.put(reader)
        self.answers_of_product = self.queries.union(each.name for each in self.found if each.answers)

    def of(self, symbol: Symbol) -> Reader:
        named = self._by_name.get(symbol.name)
        return named.get(symbol.address, _NO_READER) if named else _NO_READER

    def named(self, name: str) -> Iterable[Reader]:
        return self._by_name[name].values() if name in self._by_name else ()

    @property
    def found(self) -> list[Reader]:
        return [reader for named in self._by_name.values() for reader in named.values()]

    def put(self, reader: Reader) -> None:
        self._by_name[reader.name][reader.address] = reader
        if reader.is_named:
            self.names.add(reader.name)
        if reader.told:
            self._told_in[reader.span.path][reader.address] = None
        for name in reader.may_write:
            self._writing[name][reader.address] = None
        for writer in reader.writers:
            self._kept_by[writer] = self.kept_by(writer) | {reader.name}

    def kept_by(self, writer: Address) -> frozenset[str]:
        """The names of the variables in which a function keeps an answer."""
        return self._kept_by.get(writer, frozenset())

    def may_write(self, name: str) -> list[Symbol]:
        """The functions that get an answer, and whose text may keep it under a name."""
        return [each for address in self._writing.get(name, ()) for each in self.references.at_address(address)]

    def told_in(self, unit: Unit) -> list[Symbol]:
        """The symbols of a file that get an answer themselves."""
        return [each for address in self._told_in.get(unit.path, ()) for each in self.references.at_address(address)]

    def has_told(self, unit: Unit) -> bool:
        return unit.path in self._told_in

    def cover(self, unit: Unit) -> None:
        """Take in a file, what it includes, and the source files of those headers."""
        if unit not in self._reads_of_cover:
            project, self._reads_of_cover[unit] = self.project, []
            if self._search and unit.path in project.by_path and is_example_or_test(unit):
                seen = project.includes.closure(unit) & ~project.lasting(_of_the_product)
                wanted = union((seen, *(each.bit for header in project.units_in(seen) for each in _partners(header))))
                if new := wanted & ~self.files:
                    self.files |= new
                    with Reads() as reads:
                        self._search(self, new)
                    self._covered.append((new, reads))
                self._reads_of_cover[unit] = [reads for files, reads in self._covered if files & wanted]
        for reads in self._reads_of_cover[unit]:
            note(reads)

    def uses(self, symbol: Symbol, files: int = EVERY_FILE) -> list[Reference]:
        """With those in templates that may call a static method as one of their parameter's."""
        unit = symbol.unit
        if symbol.name == "main":
            return []
        if is_example_or_test(unit):
            files &= union(map(self.project.includes.ancestors, (unit, *_partners(unit))))
        if not symbol.is_in_template_library:
            files &= ~self.project.template_libraries
        return [*self.references.among(symbol, files), *self.references.through_parameters(symbol, files)]

    def may_check(self, symbol: Symbol) -> bool:
        return bool(self.of(symbol).sources)

    def are_in(self, mentioned: Set[Mention], symbol: Symbol | None) -> bool:
        """Whether code of a symbol with these names may learn something about the GPU."""
        if not mentioned.isdisjoint(self.names):
            # What a template's names mean depends on its arguments.
            if not isinstance(symbol, Function) or symbol.is_template or symbol.is_model:
                return True
            if not (mentioned.isdisjoint(self.queries) and mentioned.isdisjoint(self.of(symbol).sources)):
                return True
        if mentioned not in self._sounds:
            names = (each if isinstance(each, str) else each.name for each in mentioned)
            self._sounds[mentioned] = any(map(idioms.sounds_like_capability, names))
        return self._sounds[mentioned]

    def stored(self, frame: Frame, symbol: Variable, first: Value | None) -> Value | None:
        return self.stores.value_of(frame, symbol, first)

    def is_stored(self, symbol: Variable) -> bool:
        return self.stores.is_stored(symbol)

    def may_be_stored(self, name: str) -> bool:
        return self.stores.has_name(name)


def _queries(project: "Project") -> frozenset[str]:
    stated = {name for options in {unit.options for unit in project.units} for name, _ in options.capability_helpers}
    return frozenset(idioms.CAPABILITY_WORDS | stated)


def _of_the_product(project: "Project") -> int:
    return union(unit.bit for unit in project.units if not is_example_or_test(unit))


def is_example_or_test(unit: Unit) -> bool:
    return not is_of_the_product(unit.project.relative(unit.path))


def _partners(unit: Unit) -> list[Unit]:
    """The header of a source file, or the source file of a header."""
    stem = unit.path.rpartition(".")[0]
    paths = (stem + suffix for suffix in (_SOURCES if unit.is_header else _HEADERS))
    return [unit.project.unit(path) for path in paths if path in unit.project.by_path]
