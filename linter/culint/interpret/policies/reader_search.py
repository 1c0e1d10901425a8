"""The search for the readers of the GPU: from the queries up through their users, by text alone."""

import re
from collections.abc import Set
from typing import Any

from msgspec import structs

from culint.cuda import idioms
from culint.cuda.configs import union
from culint.interpret.policies.capability import PARTS
from culint.interpret.policies.readers import Readers
from culint.interpret.policies.taint import Taint, taint_of
from culint.parse.lexical import words_of
from culint.preprocess.unit import Unit
from culint.symbols.function import Function, Instantiation, Space
from culint.symbols.lookup import lookup_of
from culint.symbols.references import Reference
from culint.symbols.symbol import Symbol, Variable

_ARGUMENTS = 200  # characters after a call's name, in which the attribute that it asks for is looked for
_CALLED_OR_READ = re.compile(r"(\w++)\s*+(?![,}\s])")
_CALLED = re.compile(r"\s*+\(")
_BRACE = re.compile("[{}]")
_LONG_CALLERS = 2
_USES_OF_A_METHOD, _USES_OF_A_FUNCTION = 24, 200


def search(readers: Readers, files: int) -> None:
    """Adds what some more files hold."""
    _Search(readers).read(files)


class _Search:
    def __init__(self, readers: Readers) -> None:
        self._readers, self._project, self._references = readers, readers.project, readers.references
        self._lookup = lookup_of(readers.project)

    def _update(self, symbol: Symbol, **facts: Any) -> None:
        self._readers.put(structs.replace(self._readers.of(symbol), address=symbol.address, **facts))

    def read(self, files: int) -> None:
        readers = self._readers
        named = self._named_in(files)
        told = [
            (each.user, word)
            for word in sorted(readers.queries)
            for each in self._references.of_word(word, self._with_cuda(word, files) if word in PARTS else files)
            if _reads(each, word)
        ]
        for symbol in named:
            uses, known = readers.uses(symbol, files), readers.of(symbol)
            if known.answers or known.writers:
                told += ((use.user, symbol.name) for use in uses)
            self._add_with_users([(use.user, symbol.name, _may_stop_its_user(use)) for use in uses])
        is_first_hand = True
        while told:
            for symbol, _ in told:
                if _is_host_code(symbol):
                    self._update(symbol, depth=0)
            writers = self._tell(told).items()
            # What is worked out from a kept answer is kept in turn by what sets things up, not by what does the work.
            stored = readers.stores.confirmed(
                {each: names for each, names in writers if is_first_hand or _sets_up(each)}
            )
            is_first_hand, new = False, [each for each in stored if not readers.of(each).writers]
            for variable, functions in stored.items():
                addresses = dict.fromkeys((*readers.of(variable).writers, *(each.address for each in functions)))
                self._update(variable, is_named=True, writers=tuple(addresses))
            told = [(use.user, each.name) for each in new for use in readers.uses(each, readers.files)]

    def _named_in(self, files: int) -> list[Symbol]:
        """Those that were found before, and that the files may use."""
        names = sorted(self._readers.names - self._readers.queries)
        mentioned = (name for name in names if self._project.mentioning_among(name, files))
        found = (each for name in mentioned for each in self._readers.named(name) if each.is_named)
        return [symbol for each in found for symbol in self._references.at_address(each.address)]

    def _with_cuda(self, word: str, files: int) -> int:
        """The files that have a word, and may have it from CUDA: other libraries have a `major` and a `minor` too."""
        project = self._project
        holders = project.mentioning_among(word, files)
        return union(unit.bit for unit in holders if _may_hold_properties(unit))

    def _tell(self, told: list[tuple[Symbol, str]]) -> dict[Function, set[str]]:
        """These learn something by a name, and so may their users. Gives the functions that may keep it, and where."""
        readers, writers = self._readers, dict[Function, set[str]]()
        while told:
            new = [(each, name) for each, name in told if name not in readers.of(each).told and _is_host_code(each)]
            for symbol, name in new:
                self._update(symbol, told=readers.of(symbol).told | {name})
                self._add_with_users([(symbol, name, True)])
            told = []
            for symbol in dict.fromkeys(each for each, _ in new):
                sources = readers.of(symbol).told - idioms.ATTRIBUTE_GETTERS
                taint = taint_of(symbol, sources) if isinstance(symbol, Function) else _of_variable(symbol, sources)
                if taint.written and isinstance(symbol, Function):
                    writers[symbol] = taint.written
                    self._update(symbol, may_write=frozenset(taint.written))
                if taint.hands_back and not readers.of(symbol).answers:
                    self._update(symbol, answers=True)
                    users = (use.user for use in readers.uses(symbol, readers.files))
                    near = (user for user in users if self._is_near(symbol, user, not symbol.is_short))
                    told += ((user, symbol.name) for user in near if user is not symbol)
        return writers

    def _add_with_users(self, pending: list[tuple[Symbol, str, bool]]) -> None:
        readers = self._readers
        for symbol, name, is_passed_on in pending:
            if not _is_host_code(symbol):
                continue
            known = readers.of(symbol)
            if name not in known.sources:
                self._update(symbol, sources=known.sources | {name})
            if is_passed_on and not known.may_refuse:
                self._update(symbol, may_refuse=True)
                record = self._lookup.class_of(symbol)
                for each in (symbol, record) if record and symbol.name in (record.name, "operator()") else (symbol,):
                    uses = readers.uses(each, readers.files)
                    if not known.told and _is_a_utility(
                        each, uses, _USES_OF_A_METHOD if record else _USES_OF_A_FUNCTION
                    ):
                        continue
                    self._update(each, is_named=True)
                    pending += ((use.user, each.name, self._is_passed_on(symbol, use)) for use in uses)

    def _is_passed_on(self, used: Symbol, use: Reference) -> bool:
        """A refusal is looked for through any number of callers, but an answer only through near ones."""
        self._is_near(used, use.user, not use.user.is_short)
        return not use.user.is_in_template_library and _may_stop_its_user(use)

    def _is_near(self, used: Symbol, user: Symbol, is_a_step: bool) -> bool:
        if not _is_host_code(user):
            return False
        is_a_step = is_a_step or user.is_in_template_library
        leaves_cuda = user.unit is not used.unit and not _speaks_of_cuda(user.unit)
        depth, known = (self._readers.of(used).depth or 0) + is_a_step + leaves_cuda, self._readers.of(user).depth
        if known is None or depth < known:
            self._update(user, depth=depth)
        return depth <= _LONG_CALLERS


def _of_variable(variable: Symbol, sources: Set[str]) -> Taint:
    """A table that only names functions holds no answer."""
    code = variable.region.code_for(variable.item)[variable.offset : variable.item.end]
    return Taint(set(), not sources.isdisjoint(_CALLED_OR_READ.findall(code)) or sources.isdisjoint(words_of(code)))


def _is_a_utility(symbol: Symbol, uses: list[Reference], most_uses: int) -> bool:
    """A name such as `size` is used everywhere, and comes to be here only through a namesake."""
    may_check = idioms.sounds_like_capability(symbol.name) or idioms.SOUNDS_LIKE_CHECK.search(symbol.name)
    return len(uses) > most_uses and not may_check


def _sets_up(function: Function) -> bool:
    record = lookup_of(function.unit.project).class_of(function)
    return function.is_short or (record is not None and record.name == function.name)


def _speaks_of_cuda(unit: Unit) -> bool:
    return unit.build.is_cuda or any(map(unit.has_in_words, ("cuda", "CUDA", "cuDevice", "CU_DEVICE")))


def _may_hold_properties(unit: Unit) -> bool:
    """By what it includes, or by the compiler of the sources that include it."""
    project = unit.project
    sources = project.units_in(project.includes.ancestors(unit) & project.includes.sources)
    if unit.suffix == ".cuh" or any(each.build.is_cuda for each in sources):
        return True
    included = project.units_in(project.includes.closure(unit))
    return any(each.has_in_words(sign) for each in included for sign in idioms.SIGNS_OF_PROPERTIES)


def _may_stop_its_user(use: Reference) -> bool:
    """A long function that calls a check in one of its branches does work of its own, and is no check itself."""
    if use.position is None or use.user.is_short:
        return True
    code, item = use.user.region.declarations, use.user.item  # an edit in a body keeps the depth of the lines around
    opened: list[int] = []
    for brace in _BRACE.finditer(code, item.body_start + 1, use.position):
        opened = [*opened, brace.start()] if brace[0] == "{" else opened[:-1]
    return all(_opens_a_plain_block(use.user, at) for at in opened)


def _opens_a_plain_block(user: Symbol, brace: int) -> bool:
    """As opposed to a branch, a loop that may not run, or a lambda."""
    code = user.region.declarations
    start = max(code.rfind(mark, user.item.body_start, brace) for mark in ";{}")
    user.region.note_read(start, brace)
    return code[start + 1 : brace].split() in ([], ["do"], ["try"])


def _is_host_code(symbol: Symbol) -> bool:
    """Of a template library only the short helpers count, as the rest is not run."""
    if isinstance(symbol, Function):
        is_run = symbol.has_body and (symbol.is_short or not symbol.is_in_template_library)
        return is_run and Space.HOST in symbol.space and not isinstance(symbol, Instantiation)
    is_set_at_run_time = isinstance(symbol, Variable) and "constexpr" not in symbol.specifiers
    return is_set_at_run_time and "=" in symbol.region.declarations[symbol.offset : symbol.item.end]


def _reads(reference: Reference, word: str) -> bool:
    position = reference.position
    if position is None:
        return True
    if word in idioms.ATTRIBUTE_GETTERS:  # most ask for what tells no GPUs apart, such as the number of SMs
        user = reference.user
        asked = words_of(user.region.code_for(user.item)[position : position + _ARGUMENTS].partition(";")[0])
        attributes = [each for each in asked if each.startswith(idioms.ATTRIBUTE_PREFIXES)]
        return not attributes or any(map(idioms.TELLS_GPUS_APART.search, attributes))
    if word not in ("major", "minor"):
        return True
    # A method of that name belongs to some class of versions.
    is_called = _CALLED.match(reference.user.region.declarations, position + len(word))
    return reference.before.endswith((".", "->")) and not is_called
