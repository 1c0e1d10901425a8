"""The symbols that may learn something about the GPU, and the fields and globals in which they keep it."""

import re
from collections.abc import Callable, Set
from typing import TYPE_CHECKING

from culint.cuda import idioms
from culint.cuda.configs import union
from culint.interpret.frame import Frame
from culint.interpret.policies.capability import PARTS
from culint.interpret.policies.taint import Taint, taint_of
from culint.parse.cxx.mentions import Mention
from culint.parse.lexical import WORD, words_of
from culint.preprocess.unit import Unit
from culint.preprocess.values import Value
from culint.source.roles import is_of_the_product
from culint.symbols.function import Function, Instantiation, Space
from culint.symbols.lookup import EVERY_FILE, lookup_of
from culint.symbols.references import Reference, references_of
from culint.symbols.symbol import Symbol, Variable

if TYPE_CHECKING:
    from culint.interpret.policies.stores import Stores
    from culint.preprocess.project import Project

_ARGUMENTS = 200  # characters after a call's name, in which the attribute that it asks for is looked for
_CALLED_OR_READ = re.compile(r"(\w++)\s*+(?![,}\s])")
_LONG_CALLERS = 2
_USES_OF_A_CHECK = 24
_SOURCES, _HEADERS = (".cu", ".cpp", ".cc", ".cxx", ".c"), (".h", ".hpp", ".cuh")


class Readers:
    """The sets may hold too much, never too little. Only what the interpreter confirms counts as stored."""

    def __init__(self, project: "Project", stores: Callable[["Readers"], "Stores"]) -> None:
        self.references, self._lookup = references_of(project), lookup_of(project)
        stated = {
            name for options in {unit.options for unit in project.units} for name, _ in options.capability_helpers
        }
        self._queries = frozenset(idioms.CAPABILITY_WORDS | stated)
        # All that may ask, directly or not, and so may turn a GPU away. Their users' names for them.
        self.symbols: set[Symbol] = set()
        self._sources: dict[Symbol, set[str]] = {}
        self.names: set[str] = set(self._queries)
        # Those that get an answer themselves, each with the names that give it one.
        self.told: dict[Symbol, set[str]] = {}
        self.answering: set[Symbol] = set()
        self._named: dict[Symbol, None] = {}  # those whose users are looked for
        self._depths: dict[Symbol, int] = {}  # long functions between each and one that is told
        self._sounds: dict[Set[Mention], bool] = {}
        self._stores = stores(self)
        self._project = project
        # Tests and examples are many, and the product calls none of them, so each is read only once it is run.
        self._files = union(unit.bit for unit in project.units if not is_example_or_test(unit))
        self._read(self._files)

    def cover(self, unit: Unit) -> None:
        """Take in a file, what it includes, and the source files of those headers."""
        project = self._project
        if unit.path in project.by_path and not self._files & unit.bit:
            seen = project.includes.closure(unit) & ~self._files
            new = union((seen, *(each.bit for header in project.units_in(seen) for each in _partners(header))))
            new &= ~self._files
            self._files |= new
            self._read(new)

    def _read(self, files: int) -> None:
        references = self.references
        told = [
            (each.user, word)
            for word in sorted(self._queries)
            for each in references.of_word(word, self._with_cuda(word, files) if word in PARTS else files)
            if _reads(each, word)
        ]
        words = {word for unit in self._project.units_in(files if self.symbols else 0) for word in unit.words.split()}
        for symbol in [each for each in self._named if each.name in words]:
            uses = self.uses(symbol, files)
            if symbol in self.answering or (isinstance(symbol, Variable) and self.is_stored(symbol)):
                told += ((use.user, symbol.name) for use in uses)
            self._add_with_users([(use.user, symbol.name, _may_stop_its_user(use)) for use in uses])
        is_first_hand = True
        while told:
            self._depths.update((symbol, 0) for symbol, _ in told)
            writers = self._tell(told).items()
            # What is worked out from a kept answer is kept in turn by what sets things up, not by what does the work.
            stored = self._stores.confirmed({each: names for each, names in writers if is_first_hand or _sets_up(each)})
            is_first_hand = False
            self._named.update(dict.fromkeys(stored))
            self.names.update(each.name for each in stored)
            told = [(use.user, each.name) for each in stored for use in self.uses(each, self._files)]

    def _with_cuda(self, word: str, files: int) -> int:
        """The files that have a word, and may have it from CUDA: other libraries have a `major` and a `minor` too."""
        project = self._project
        holders = project.mentioning_among(word, files)
        return union(
            unit.bit
            for unit in holders
            if _speaks_of_cuda(unit) or any(map(_speaks_of_cuda, project.units_in(project.includes.closure(unit))))
        )

    def _tell(self, told: list[tuple[Symbol, str]]) -> dict[Function, set[str]]:
        """These learn something by a name, and so may their users. Gives the functions that may keep it, and where."""
        writers: dict[Function, set[str]] = {}
        while told:
            new = [(each, name) for each, name in told if name not in self.told.get(each, ()) and _is_host_code(each)]
            for symbol, name in new:
                self.told.setdefault(symbol, set()).add(name)
                self._add_with_users([(symbol, name, True)])
            told = []
            for symbol in dict.fromkeys(each for each, _ in new):
                sources = self.told[symbol] - idioms.ATTRIBUTE_GETTERS
                taint = taint_of(symbol, sources) if isinstance(symbol, Function) else _of_variable(symbol, sources)
                if taint.written and isinstance(symbol, Function):
                    writers[symbol] = taint.written
                if taint.hands_back and symbol not in self.answering:
                    self.answering.add(symbol)
                    users = (use.user for use in self.uses(symbol, self._files))
                    near = (user for user in users if self._is_near(symbol, user, not symbol.is_short))
                    told += ((user, symbol.name) for user in near if user is not symbol)
        return writers

    def _add_with_users(self, pending: list[tuple[Symbol, str, bool]]) -> None:
        for symbol, name, is_passed_on in pending:
            if not _is_host_code(symbol):
                continue
            self._sources.setdefault(symbol, set(self._queries)).add(name)
            if is_passed_on and symbol not in self.symbols:
                self.symbols.add(symbol)
                record = self._lookup.class_of(symbol)
                for each in (symbol, record) if record and symbol.name in (record.name, "operator()") else (symbol,):
                    uses = self.uses(each, self._files)
                    if record and symbol not in self.told and _is_accessor(each, uses):
                        continue
                    self.names.add(each.name)
                    self._named[each] = None
                    pending += ((use.user, each.name, self._is_passed_on(symbol, use)) for use in uses)

    def _is_passed_on(self, used: Symbol, use: Reference) -> bool:
        """A refusal is looked for through any number of wrappers, but not through a whole program."""
        return self._is_near(used, use.user, not use.user.is_short) and _may_stop_its_user(use)

    def _is_near(self, used: Symbol, user: Symbol, is_a_step: bool) -> bool:
        leaves_cuda = user.unit is not used.unit and not _speaks_of_cuda(user.unit)
        depth = self._depths.get(used, 0) + is_a_step + leaves_cuda
        self._depths[user] = min(depth, self._depths.get(user, depth))
        return depth <= _LONG_CALLERS

    def uses(self, symbol: Symbol, files: int = EVERY_FILE) -> list[Reference]:
        """With those in templates that may call a static method as one of their parameter's."""
        unit = symbol.unit
        if symbol.name == "main":
            return []
        if is_example_or_test(unit):
            files &= union(map(self._project.includes.ancestors, (unit, *_partners(unit))))
        is_static_method = isinstance(symbol, Function) and symbol.owner and "static" in symbol.specifiers
        compiled = self._lookup.compiled_with(unit) & files if is_static_method else 0
        named = self.references.of_word(symbol.name, compiled) if compiled else ()
        return [*self.references.among(symbol, files), *filter(_is_of_parameter, named)]

    def may_check(self, symbol: Symbol) -> bool:
        return symbol in self._sources

    def are_in(self, mentioned: Set[Mention], symbol: Symbol | None) -> bool:
        """Whether code of a symbol with these names may learn something about the GPU."""
        # What a template's names mean depends on its arguments.
        is_fixed = isinstance(symbol, Function) and not symbol.is_template and not symbol.is_model
        if not mentioned.isdisjoint(self._sources.get(symbol, self._queries) if symbol and is_fixed else self.names):
            return True
        if mentioned not in self._sounds:
            names = (each if isinstance(each, str) else each.name for each in mentioned)
            self._sounds[mentioned] = any(map(idioms.sounds_like_capability, names))
        return self._sounds[mentioned]

    def stored(self, frame: Frame, symbol: Variable, first: Value | None) -> Value | None:
        return self._stores.value_of(frame, symbol, first)

    def is_stored(self, symbol: Variable) -> bool:
        return self._stores.is_stored(symbol)

    def may_be_stored(self, name: str) -> bool:
        return self._stores.has_name(name)


class NoReaders(Readers):
    """For a quick first run, in which only the queries themselves tell something about the GPU."""

    def cover(self, unit: Unit) -> None:
        pass

    def _read(self, files: int) -> None:
        pass


def _of_variable(variable: Symbol, sources: Set[str]) -> Taint:
    """A table that only names functions holds no answer."""
    code = variable.region.code_for(variable.item)[variable.offset : variable.item.end]
    return Taint(set(), not sources.isdisjoint(_CALLED_OR_READ.findall(code)) or sources.isdisjoint(words_of(code)))


def _is_accessor(member: Symbol, uses: list[Reference]) -> bool:
    """A method such as `size` is used everywhere, and comes to be here only through a namesake."""
    may_check = idioms.sounds_like_capability(member.name) or idioms.SOUNDS_LIKE_CHECK.search(member.name)
    return len(uses) > _USES_OF_A_CHECK and not may_check


def _sets_up(function: Function) -> bool:
    record = lookup_of(function.unit.project).class_of(function)
    return function.is_short or (record is not None and record.name == function.name)


def _speaks_of_cuda(unit: Unit) -> bool:
    return unit.build.is_cuda or any(map(unit.has_in_words, ("cuda", "CUDA", "cuDevice", "CU_DEVICE")))


def is_example_or_test(unit: Unit) -> bool:
    return not is_of_the_product(unit.project.relative(unit.path))


def _partners(unit: Unit) -> list[Unit]:
    """The header of a source file, or the source file of a header."""
    stem = unit.path.rpartition(".")[0]
    paths = (stem + suffix for suffix in (_SOURCES if unit.is_header else _HEADERS))
    return [unit.project.unit(path) for path in paths if path in unit.project.by_path]


def _may_stop_its_user(use: Reference) -> bool:
    """A long function that calls a check in one of its branches does work of its own, and is no check itself."""
    if use.position is None or use.user.is_short:
        return True
    code = use.user.region.code_for(item := use.user.item)
    return code.count("{", item.body_start, use.position) - code.count("}", item.body_start, use.position) <= 1


def _is_of_parameter(reference: Reference) -> bool:
    before, user = reference.before.removesuffix("template").rstrip(), reference.user
    if not before.endswith("::") or not user.is_template:
        return False
    around = (user, *(user.owner.enclosing() if user.owner else ()))
    qualifier = WORD.findall(before)[-1:]
    return any([each.name] == qualifier for symbol in around for each in symbol.template_parameters)


def _is_host_code(symbol: Symbol) -> bool:
    if isinstance(symbol, Function):
        return symbol.has_body and Space.HOST in symbol.space and not isinstance(symbol, Instantiation)
    return isinstance(symbol, Variable) and "=" in symbol.region.declarations[symbol.offset : symbol.item.end]


def _reads(reference: Reference, word: str) -> bool:
    position = reference.position
    if position is None:
        return True
    if word in idioms.ATTRIBUTE_GETTERS:  # most ask for what tells no GPUs apart, such as the number of SMs
        user = reference.user
        asked = words_of(user.region.code_for(user.item)[position : position + _ARGUMENTS].partition(";")[0])
        attributes = [each for each in asked if each.startswith(idioms.ATTRIBUTE_PREFIXES)]
        return not attributes or any(map(idioms.TELLS_GPUS_APART.search, attributes))
    return word not in ("major", "minor") or reference.before.endswith((".", "->"))
