"""The kernels whose launches are worth running, chosen by text. It decides nothing about them."""

import re
from collections.abc import Iterable
from functools import cache
from math import prod

from culint.checks.resources.refusals import running_older_code
from culint.checks.resources.usage import usages_of
from culint.interpret.analysis import semantics_of
from culint.preprocess.loading import loading_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.symbols.function import Function
from culint.symbols.references import references_of
from culint.symbols.symbol import Symbol, Variable

_OPTIONS = ("cudaFuncAttributeMaxDynamicSharedMemorySize", "cudaLaunchAttributeClusterDimension")
_DEPENDENT = "cudaLaunchAttributeProgrammaticStreamSerialization"
_MOST_THREADS, _MOST_DEPTH_THREADS, _MOST_ELEMENT_BYTES, _MAX_DEPTH = 1024, 64, 16, 8

_STATEMENT = re.compile(r"(?:[^;{}]|\{[^;{}]*+\})++")
_DEFINITION = re.compile(r"(\w++)\s*+(?:=(?!=)|\{)(.*)", re.DOTALL)
_SHAPE = re.compile(r"\bdim3\b|Dim\s*+=|\.[yz]\s*+=(?!=)")
_LEFT_OUT = re.compile(r"[/%]\s*+\w++|\[[^\]]*+\]")
_FACTOR = re.compile(r"(<<\s*+)?\b(\w++)")
_DIGITS = re.compile(r"0x[\da-fA-F]+|\d+")
_TIMES = re.compile(r"\*|(?=<<\s*+\d)")
_ARGUMENT = r"(?:[^,()>;]|>(?!>>)|\((?:[^()]|\([^()]*+\))*+\))++"
_CHEVRONS = re.compile(rf"<<<({_ARGUMENT}),({_ARGUMENT})(?:,({_ARGUMENT}))?")
_CONSTANT_NAME = re.compile(r"[A-Z][A-Z\d_]{2,}|k[A-Z_]\w+")


class Candidates:
    def __init__(self, project: Project) -> None:
        self._project, self._semantics, self._references = project, semantics_of(project), references_of(project)
        self._largest = cache(self._largest_in)
        self._constants: dict[tuple[str, Unit], int] = {}
        self._helpers = cache(self._functions_with)

    def among(self, kernels: Iterable[Function]) -> list[Function]:
        return [kernel for kernel in kernels if any(self._project.attempt(kernel.unit, self._is_candidate, kernel))]

    def _is_candidate(self, kernel: Function) -> list[bool]:
        users = [each for each in self._references.users(kernel) if type(each) is Function and each.has_body]
        if not users or "__cluster_dims__" in kernel.words:
            return [bool(users)]
        options = (*_OPTIONS, *[_DEPENDENT] * bool(running_older_code(loading_of(kernel.unit.build))))
        bounds = usages_of(self._project).of([self._semantics.overloads.generic(kernel)]).bounds
        limits = [each.argument(0) for each in bounds]
        most = min([_MOST_THREADS, *filter(None, limits)])
        return [
            any(
                not self._helpers(options).isdisjoint(user.words)
                or self._largest(user) > most
                or (None in limits and not user.is_template)
                or _leaves_sizes_to_callers(user)
                for user in users
            )
        ]

    def _functions_with(self, words: tuple[str, ...]) -> frozenset[str]:
        """These words, and the names of the functions and classes that hold them or call one that does."""
        names, lookup = set(words), self._semantics.lookup
        holders = [each.user for word in words for each in self._references.of_word(word)]
        takers = [each for each in holders if not self._names_a_kernel(each)]
        names.update(each.name for each in takers)
        for record in filter(None, map(lookup.class_of, takers)):
            names.update((record.name, *(user.name for user in self._references.users(record))))
        return frozenset(names)

    def _names_a_kernel(self, function: Symbol) -> bool:
        """If it does, it is no helper for the kernels of its callers."""
        text = _body_of(function)
        return any(name not in _head_of(function) for name in re.findall(r"(\w++)\s*+<[^;]*?>\s*+<<<", text))

    def _largest_in(self, function: Function) -> int:
        """More than any number that its own arithmetic gives, if run-time data counts as 1."""
        known: dict[str, int] = {}
        largest = sides = 1
        for statement in _STATEMENT.findall(_body_of(function)):
            size = self._size(statement.replace("<<<", ","), known, function.unit, 0)
            if _SHAPE.search(statement):
                parts = [self._size(part, known, function.unit, 0) for part in statement.split(",")]
                size = prod(parts) * (1 if "dim3" in statement else sides)
                if (len(parts) == 3 or ".z" in statement) and parts[-1] > _MOST_DEPTH_THREADS:
                    largest = max(largest, _MOST_THREADS + 1)
                sides = max(sides, size)
            if defined := _DEFINITION.search(statement):
                known[defined[1]] = max(size, known.get(defined[1], 1))
            largest = max(largest, size)
        return largest

    def _size(self, text: str, known: dict[str, int], unit: Unit, depth: int) -> int:
        def factor(is_shift: str, word: str) -> int:
            if word[0].isdigit():
                number = int(digits[0], 0 if digits[0][1:2] == "x" else 10) if (digits := _DIGITS.match(word)) else 1
                return 1 << min(number, 32) if is_shift else number or 1
            return _MOST_ELEMENT_BYTES if word == "sizeof" else known.get(word) or self._constant(word, unit, depth)

        def product(term: str) -> int:
            return prod(
                max((factor(*each) for each in _FACTOR.findall(part)), default=1) for part in _TIMES.split(term)
            )

        return max(sum(map(product, part.split("+"))) for part in re.split(r"[,?:=]", _LEFT_OUT.sub("", text)))

    def _constant(self, word: str, unit: Unit, depth: int) -> int:
        """A macro, or a constant that the file may see."""
        macros = self._project.presence.macros
        if depth > _MAX_DEPTH or not (word in macros.definers or _CONSTANT_NAME.fullmatch(word)):
            return 1
        if (word, unit) not in self._constants:
            self._constants[word, unit] = 1  # what a cycle sees
            files = self._project.includes.closure(unit)
            definers = self._project.units_in(macros.definers.get(word, 0) & files)
            texts = [define.body or "" for each in definers for define in macros.defines_in(each)[word]]
            for symbol in () if definers else self._semantics.lookup.declared(word, files):
                texts += [_head_of(symbol)] * (type(symbol) is Variable)
            self._constants[word, unit] = max((self._size(text, {}, unit, depth + 1) for text in texts), default=1)
        return self._constants[word, unit]


def _body_of(symbol: Symbol) -> str:
    region, item = symbol.region, symbol.item
    return region.code_for(item)[item.body_start + 1 : item.body_end] if symbol.has_body else ""


def _head_of(symbol: Symbol) -> str:
    item = symbol.item
    return symbol.region.code_for(item)[item.start : item.body_start if symbol.has_body else item.end]


def _leaves_sizes_to_callers(function: Function) -> bool:
    """Whether a launch's block or dynamic size is a parameter, or its dynamic size may be a constant from elsewhere."""
    body = _body_of(function)
    parameters = set(re.findall(r"(\w++)\s*+[,)=]", _head_of(function).partition("(")[2]))
    for _, block, shared in _CHEVRONS.findall(body):
        if block.strip() in parameters or shared.strip() in parameters:
            return True
        if shared.strip() not in ("", "0"):
            defined = re.findall(rf"\b{re.escape(shared.strip())}\s*+=([^;]*+)", body) or [shared]
            if any(parameters.isdisjoint(re.findall(r"\w+", each)) for each in defined):
                return True
    return False
