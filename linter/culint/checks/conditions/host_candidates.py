"""The host functions whose text may hold a faulty test of an answer. These filters may keep too much."""

import re
from collections.abc import Iterator, Mapping, Set

from culint.checks.conditions.observer import HOST_CONDITIONS
from culint.cuda.idioms import ATTRIBUTE_GETTERS, CAPABILITY_WORDS, LIMITS
from culint.interpret.policies.readers import Readers
from culint.interpret.policies.taint import taint_of
from culint.parse.lexical import words_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.readers import Address
from culint.source.reads import remembered
from culint.source.unknowns import Unknown
from culint.symbols.function import Function
from culint.symbols.index import index_of, may_declare
from culint.symbols.lookup import lookup_of
from culint.symbols.symbol import Symbol

_CLAUSE = re.compile(r"[^;{}]++")
_OPERAND_END = re.compile(r"&&|\|\||\?|(?<![=!<>])=(?!=)")
_ORDER = r"(?<![<>-])[<>](?![<>])"
_COMPARISON = re.compile(rf"{_ORDER}|[=!]=(?!\s*+(?:NULL|nullptr|\w*(?:Success|SUCCESS))\b)")
_LAMBDA = re.compile(r"(\w++)\s*+=\s*+\[")
_JOINED = re.compile(r"&&|\|\||\b(?:and|or)\b")
_CALL = re.compile(r"(\w++)\s*+(?:<[^;(){}]*>\s*+)?[({](?=((?:[^;()]|\((?:[^;()]|\([^;()]*+\))*+\))*+))")
_TEMPLATE_ARGUMENTS = re.compile(r"(?<=\w)<[^;(){}&|?]*>(?=\(|::)")
# A longer function is run only if it compares an answer with what may be a capability.
MAX_STATEMENTS = 200
_CAPABILITY = re.compile(r"[<>=]\s*+(?:[5-9]|1[0-2])\d{0,3}\b")


def testing_functions(readers: Readers, told: Mapping[Symbol, Set[str]]) -> list[Function]:
    """Those that compare an answer, join two tests of one, or hand one to a helper that does.

    A status or a size that merely depends on the GPU is no answer: whole programs pass those on.
    """
    own, told = told, _with_providers(readers, told)
    names = {name for sources in told.values() for name in sources}
    derived = {name for name in names if _providers(readers, name) or readers.may_be_stored(name)}
    answers = (names - derived | names & CAPABILITY_WORDS) - LIMITS.keys() - ATTRIBUTE_GETTERS
    uses: dict[Symbol, _Uses] = {}
    known, new = readers.project.lasting(_KnownUses), set(answers)
    while new:
        reached = [each for each, sources in told.items() if not new.isdisjoint(sources)]
        uses |= {
            each: known.of(each, frozenset(answers & told[each])) for each in reached if isinstance(each, Function)
        }
        new = {name for each in reached for name in (uses[each].passed_on if each in uses else (each.name,))}
        new = new & derived - answers
        answers |= new
    helpers: dict[Function, bool] = {}
    return [each.function for each in uses.values() if each.function in own and each.may_test(helpers)]


def _providers(readers: Readers, name: str) -> list[Address]:
    """The functions that give an answer back under a name, or keep one in it."""
    return [address for each in readers.named(name) for address in (*[each.address] * each.answers, *each.writers)]


def _with_providers(readers: Readers, told: Mapping[Symbol, Set[str]]) -> dict[Symbol, Set[str]]:
    found = dict(told)
    names = sorted({name for sources in told.values() for name in sources})
    for name in names:
        for symbol in (
            each for address in _providers(readers, name) for each in readers.references.at_address(address)
        ):
            if symbol not in found:
                found[symbol] = readers.of(symbol).told
                names += sorted(found[symbol] - set(names))
    return found


class _KnownUses:
    def __init__(self, _: Project) -> None:
        pass

    @remembered
    def of(self, function: Function, answers: frozenset[str]) -> "_Uses":
        return _Uses(function, answers)


class _Uses:
    """The clauses of a function that name an answer, or a local that holds one."""

    def __init__(self, function: Function, answers: Set[str]) -> None:
        self.function, item = function, function.item
        self._taint = taint_of(function, answers)
        text = function.region.code_for(item)[function.head.rest : item.body_end]
        self._clauses = list(filter(self._tells, _CLAUSE.findall(text)))
        self._has_lambda = any(name in words_of(each) for name in _LAMBDA.findall(text) for each in self._clauses)
        self._is_huge = not function.is_short and function.statements > MAX_STATEMENTS
        self._is_partial = bool(function.region.included_in(item))

    def _tells(self, text: str) -> bool:
        return not self._taint.direct.isdisjoint(words_of(text))

    @property
    def passed_on(self) -> set[str]:
        """Its own name, if it may give an answer back, and the fields in which it may keep one."""
        function, taint = self.function, self._taint
        if function.is_short or self._is_partial:
            return {function.name, *taint.written}
        kept = taint.written.intersection(taint.informed)
        is_given = "return" in taint.informed or not kept.isdisjoint(_parameters_of(function))
        return kept | {function.name} if is_given else kept

    def may_test(self, helpers: dict[Function, bool]) -> bool:
        if self._is_huge:
            tests = list(filter(self._is_test, self._clauses))
            if any(map(_CAPABILITY.search, tests)):
                return True
            if tests or self._has_lambda or any(self._given_an_answer()):
                reason = f"`{self.function.name}` is past the limit of {MAX_STATEMENTS} statements"
                self.function.unit.project.leave_undecided(HOST_CONDITIONS, self.function.span, Unknown(reason))
            return False
        if self._is_partial or self._has_lambda or any(map(self._is_test, self._clauses)):
            return True
        for helper in self._given_an_answer():
            if helper not in helpers:
                helpers[helper] = False  # what a cycle sees
                helpers[helper] = helper.is_model or _Uses(helper, _parameters_of(helper)).may_test(helpers)
            if helpers[helper]:
                return True
        return False

    def _is_test(self, clause: str) -> bool:
        operands = filter(self._tells, _OPERAND_END.split(clause))
        is_compared = any(_COMPARISON.search(_TEMPLATE_ARGUMENTS.sub("", each)) for each in operands)
        return is_compared or "else" in words_of(clause) or sum(map(self._tells, _JOINED.split(clause))) > 1

    def _given_an_answer(self) -> Iterator[Function]:
        unit = self.function.unit
        lookup, seen = lookup_of(unit.project), unit.project.includes.closure(unit)
        calls = (call for clause in self._clauses for call in _CALL.findall(clause))
        for name in dict.fromkeys(name for name, arguments in calls if self._tells(arguments)):
            for declared in lookup.declared(name, seen) or _methods(unit, name, seen):
                defined = (declared,) if declared.has_body else lookup.definitions(declared)
                yield from (each for each in defined if isinstance(each, Function) and each.has_body)


def _methods(unit: Unit, name: str, files: int) -> list[Symbol]:
    """Those of any class, but a template library's."""
    project = unit.project
    index, holders = index_of(project), project.mentioning_among(name, files & ~project.template_libraries)
    places = ((each, at) for each in holders if may_declare(name, each.symbols_text) for at in each.places_of(name))
    return [each for holder, at in places for each in index.at(index.region(holder), at) if each.name == name]


def _parameters_of(function: Function) -> Set[str]:
    return words_of(function.region.declarations[slice(*function.head.parameters or (0, 0))])
