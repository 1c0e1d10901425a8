"""The symbols that may learn something about the GPU, and the fields and globals in which they keep it."""

from collections.abc import Callable, Set
from typing import TYPE_CHECKING

from culint.cuda import idioms
from culint.interpret.frame import Frame
from culint.interpret.policies.taint import Taint, taint_of
from culint.parse.cxx.mentions import Mention
from culint.parse.lexical import WORD, words_of
from culint.preprocess.values import Value
from culint.symbols.function import Function, Instantiation, Space
from culint.symbols.lookup import lookup_of
from culint.symbols.references import Reference, references_of
from culint.symbols.symbol import Symbol, Variable

if TYPE_CHECKING:
    from culint.interpret.policies.stores import Stores
    from culint.preprocess.project import Project

_ARGUMENTS = 200  # characters after a call's name, in which the attribute that it asks for is looked for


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
        self._sounds: dict[Set[Mention], bool] = {}
        self._stores = stores(self)
        told = [
            (each.user, word)
            for word in sorted(self.names)
            for each in self.references.of_word(word)
            if _reads(each, word)
        ]
        while told:
            stored = self._stores.confirmed(self._tell(told))
            self.names.update(each.name for each in stored)
            told = [(user, each.name) for each in stored for user in self.references.users(each)]

    def _tell(self, told: list[tuple[Symbol, str]]) -> dict[Function, set[str]]:
        """These learn something by a name, and so may their users. Gives the functions that may keep it, and where."""
        writers: dict[Function, set[str]] = {}
        while told:
            new = [(each, name) for each, name in told if name not in self.told.get(each, ()) and _is_host_code(each)]
            for symbol, name in new:
                self.told.setdefault(symbol, set()).add(name)
                self._add_with_users(symbol, name)
            told = []
            for symbol in dict.fromkeys(each for each, _ in new):
                sources = self.told[symbol] - idioms.ATTRIBUTE_GETTERS
                taint = taint_of(symbol, sources) if isinstance(symbol, Function) else Taint(set(), True)
                if taint.written and isinstance(symbol, Function):
                    writers[symbol] = taint.written
                if taint.hands_back and symbol not in self.answering:
                    self.answering.add(symbol)
                    told += ((use.user, symbol.name) for use in self.uses(symbol) if use.user is not symbol)
        return writers

    def _add_with_users(self, first: Symbol, by: str) -> None:
        pending = [(first, by, True)]
        for symbol, name, is_passed_on in pending:
            if not _is_host_code(symbol):
                continue
            self._sources.setdefault(symbol, set(self._queries)).add(name)
            if is_passed_on and symbol not in self.symbols:
                self.symbols.add(symbol)
                record = self._lookup.class_of(symbol)
                for each in (symbol, record) if record and symbol.name in (record.name, "operator()") else (symbol,):
                    self.names.add(each.name)
                    pending += ((use.user, each.name, _may_stop_its_user(use)) for use in self.uses(each))

    def uses(self, symbol: Symbol) -> list[Reference]:
        """With those in templates that may call a static method as one of their parameter's."""
        is_static_method = isinstance(symbol, Function) and symbol.owner and "static" in symbol.specifiers
        named = (
            self.references.of_word(symbol.name, self._lookup.compiled_with(symbol.unit)) if is_static_method else ()
        )
        return [*self.references.to(symbol), *filter(_is_of_parameter, named)]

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


def _may_stop_its_user(use: Reference) -> bool:
    """A long function that calls a check in one of its branches does work of its own, and is no check itself."""
    code, item = use.user.region.code, use.user.item
    if use.position is None or use.user.is_short:
        return True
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
