"""The symbols that may learn something about the GPU, and the fields and globals in which they keep it."""

import re
from collections.abc import Callable, Iterable, Iterator, Set
from typing import TYPE_CHECKING

from culint.cuda import idioms
from culint.interpret.frame import Frame
from culint.parse.cxx.mentions import Mention
from culint.parse.lexical import words_of
from culint.parse.outline import end_of_braces
from culint.preprocess.dependence import through_macros
from culint.preprocess.values import Value
from culint.symbols.function import Function, Instantiation, Space
from culint.symbols.lookup import lookup_of
from culint.symbols.references import Reference, references_of
from culint.symbols.symbol import Symbol, Variable

if TYPE_CHECKING:
    from culint.interpret.policies.stores import Stores
    from culint.preprocess.project import Project

_STATEMENT = re.compile(r"[^;{}]*+[;{}]")
_TEST = re.compile(r"\b(?:if|switch|while|for|else)\b")
_WRITTEN = re.compile(
    r"(\w++)\s*+(?:\[[^\]]*+\]\s*+)*+(?:[-+|&*]?=(?!=)|\.\s*+\w++\s*+\()|&\s*+(?:\w++\s*+(?:\[[^\]]*+\])?(?:\.|->)\s*+)*+(\w++)"
)
_INITIALISED = re.compile(r"[:,]\s*+(\w++)\s*+[({]")
_DECLARED = re.compile(r"[\w>*&](?<!else)(?<!return)(?<!&&)\s++[*&]?(\w++)\s*+(?:\[[^\]]*+\]\s*+)*+[=;{(,]")
_FLAG = re.compile(r"\s*+[\w.>\[\]-]++\s*+=\s*+(?:true|false|\d++|[\w:]++)\s*+;")


class Readers:
    """The sets may hold too much, never too little. Only what the interpreter confirms counts as stored."""

    def __init__(self, project: "Project", stores: Callable[["Readers"], "Stores"]) -> None:
        self._project = project
        self.references, self._lookup = references_of(project), lookup_of(project)
        stated = {
            name for options in {unit.options for unit in project.units} for name, _ in options.capability_helpers
        }
        self.symbols: set[Symbol] = set()
        self.names: set[str] = set(idioms.CAPABILITY_WORDS | stated)
        # The functions that may write something about the GPU to a field or a global of some name.
        self.writers: dict[str, list[Function]] = {}
        self._sources: dict[Set[Mention], bool] = {}
        self._stores = stores(self)
        pending = [
            each.user for word in sorted(self.names) for each in self.references.of_word(word) if _reads(each, word)
        ]
        while pending:
            functions = self._add(pending)
            self._sources.clear()
            written = self._stores.confirmed(self._writers_among(functions))
            self.names.update(each.name for each in written)
            pending = [user for each in written for user in self.references.users(each)]
        self._sources.clear()

    def _add(self, pending: list[Symbol]) -> list[Function]:
        """Add these and all their users. Gives the functions that are new."""
        functions = []
        for symbol in pending:
            is_host_code = isinstance(symbol, Function) and symbol.has_body and Space.HOST in symbol.space
            if (
                symbol in self.symbols
                or isinstance(symbol, Instantiation)
                or not (is_host_code or isinstance(symbol, Variable))
            ):
                continue
            self.symbols.add(symbol)
            self.names.add(symbol.name)
            pending += self.references.users(symbol)
            record = self._lookup.class_of(symbol)
            if record and (not symbol.name.isidentifier() or symbol.name == record.name):
                self.names.add(record.name)
                pending += self.references.users(record)
            functions += [symbol] if isinstance(symbol, Function) else []
        return functions

    def _writers_among(self, functions: list[Function]) -> list[Function]:
        found = []
        for function in functions:
            names = set(_may_write(function, self.names))
            for name in sorted(names):
                self.writers.setdefault(name, []).append(function)
            found += [function] * bool(names)
        return found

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


def _reads(reference: Reference, word: str) -> bool:
    return word not in ("major", "minor") or reference.position is None or reference.before.endswith((".", "->"))


def _may_write(function: Function, sources: Set[str]) -> Iterator[str]:
    """The names, other than its locals', that it may give a value which depends on the GPU. Only text is looked at."""
    code, item = function.region.code, function.item
    head, body = code[function.head.rest : item.body_start], code[item.body_start : item.body_end]
    own = set(_DECLARED.findall(body)) - set(_INITIALISED.findall(head))
    tainted, controlled_until, has_left = set[str](), 0, False

    def has_source(words: Iterable[str]) -> bool:
        return any(
            word in tainted
            or word in sources
            or (word.isupper() and not sources.isdisjoint(through_macros(function.unit, function.span.start, word)))
            for word in words
        )

    if has_source(words_of(head)):
        yield from _INITIALISED.findall(head)
    for statement in _STATEMENT.finditer(body):
        text = statement[0]
        is_controlled = statement.start() < controlled_until or (controlled_until and text.lstrip().startswith("else"))
        is_tainted = has_source(words_of(text))
        if (is_tainted or is_controlled) and _TEST.search(text):
            end = end_of_braces(body, statement.end() - 1) if text.endswith("{") else statement.end()
            controlled_until, has_left = (
                max(controlled_until, end),
                has_left or "return" in body[statement.start() : end],
            )
        if is_tainted or is_controlled or (has_left and _FLAG.match(text)):
            for written in _WRITTEN.finditer(text):
                name = written[1] or written[2]
                tainted.add(name)
                is_member = text[: written.start(written.lastindex or 0)].rstrip().endswith((".", "->"))
                yield from [name] * (is_member or name not in own)
