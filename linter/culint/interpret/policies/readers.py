"""The symbols that may learn something about the GPU, and the fields and globals in which they keep it."""

from collections.abc import Callable, Set
from typing import TYPE_CHECKING

from culint.cuda import idioms
from culint.interpret.frame import Frame
from culint.interpret.policies.taint import Taint, taint_of
from culint.parse.cxx.mentions import Mention
from culint.parse.lexical import words_of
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
        # All that may ask, directly or not, and so may turn a GPU away; and of those, all that may give the answer.
        self.symbols: set[Symbol] = set()
        self.told: set[Symbol] = set()  # those that get an answer themselves
        self.names: set[str] = set(idioms.CAPABILITY_WORDS | stated)
        self._answers = self.names - idioms.ATTRIBUTE_GETTERS
        # The names of the fields and globals that may be given something about the GPU.
        self.written: set[str] = set()
        self._sources: dict[Set[Mention], bool] = {}
        self._stores = stores(self)
        told = [
            each.user for word in sorted(self.names) for each in self.references.of_word(word) if _reads(each, word)
        ]
        while told:
            writers = self._tell(told)
            self._sources.clear()
            stored = self._stores.confirmed(writers)
            self._answers.update(each.name for each in stored)
            self.names |= self._answers
            told = [user for each in stored for user in self.references.users(each)]
        self._sources.clear()

    def _tell(self, told: list[Symbol]) -> list[Function]:
        """These may learn something, and so may those that they give it to. Gives the functions that may keep it."""
        writers: dict[Function, None] = {}
        answering: set[Symbol] = set()
        for symbol in told:
            if not _is_host_code(symbol) or symbol in answering:
                continue
            self.told.add(symbol)
            self._add_with_users(symbol)
            taint = taint_of(symbol, self._answers) if isinstance(symbol, Function) else Taint(set(), True)
            if taint.written and isinstance(symbol, Function):
                self.written |= taint.written
                writers[symbol] = None
            if taint.hands_back:
                answering.add(symbol)
                self._answers.add(symbol.name)
                told += self.references.users(symbol)
        return list(writers)

    def _add_with_users(self, first: Symbol) -> None:
        pending = [first]
        for symbol in pending:
            if symbol in self.symbols or not _is_host_code(symbol):
                continue
            self.symbols.add(symbol)
            self.names.add(symbol.name)
            pending += self.references.users(symbol)
            record = self._lookup.class_of(symbol)
            if record and symbol.name in (record.name, "operator()"):
                self.names.add(record.name)
                pending += self.references.users(record)

    def are_in(self, mentioned: Set[Mention]) -> bool:
        """Whether code with these names may learn something about the GPU."""
        known = self._sources.get(mentioned)
        if known is None:
            names = (each if isinstance(each, str) else each.name for each in mentioned)
            known = not self.names.isdisjoint(mentioned) or any(map(idioms.sounds_like_capability, names))
            self._sources[mentioned] = known
        return known

    def stored(self, frame: Frame, symbol: Variable, first: Value | None) -> Value | None:
        return self._stores.value_of(frame, symbol, first)

    def is_stored(self, symbol: Variable) -> bool:
        return self._stores.is_stored(symbol)

    def may_be_stored(self, name: str) -> bool:
        return self._stores.has_name(name)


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
