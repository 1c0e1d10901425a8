"""The symbols with a guard of their own: where the search for kernels that fail on some targets starts."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from operator import attrgetter

from culint.cuda import idioms
from culint.cuda.configs import DEVICE, varies_by_target
from culint.cuda.predefined import PREDEFINED, VERSION_MACROS
from culint.cuda.truth import possibly
from culint.parse.outline import chain_from
from culint.preprocess.dependence import arms_testing_target, dependence_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.unknowns import GUARDED_KERNELS, Kind, Unknown
from culint.symbols.function import Function, Space
from culint.symbols.index import index_of, item_at
from culint.symbols.references import references_of
from culint.symbols.symbol import Class, Symbol

_START = attrgetter("start")
_TESTS_TARGET = re.compile(r"NV_(?:PROVIDES|IS_EXACTLY|HAS_FEATURE)_SM|__CUDA_ARCH\w*+__(?![\s)]*(?:&&|\|\|))")
_TARGET_WORDS = (
    "__CUDA_ARCH__",
    "__CUDA_ARCH_FAMILY_SPECIFIC__",
    "NV_IF_TARGET",
    "NV_IF_ELSE_TARGET",
    "NV_DISPATCH_TARGET",
)
_ONLY_DIRECTIVES = re.compile(r"(?:\s++|#(?:[^\n\\]++|\\\s*+)*+|//[^\n]*+)*+")
# An arm that holds only hints such as these changes nothing that a kernel does.
_ONLY_HINTS = re.compile(
    rf"""(?:[\s;{{}}]++|//[^\n]*+|\#[^\n]*+|(?:{idioms.NOT_WORK.pattern})\s*+\(\s*+\)|(?:else|if(?:\s++constexpr)?\s*+\([\w\s!.:&|=]*+\))
    |(?:__)?asm(?:__)?\s*+(?:volatile\s*+)?\(\s*+"(?:{"|".join(idioms.PTX_THAT_IS_NOT_WORK)})[^";]*+;?(?:\\n)?"[\s:]*+(?:"memory")?\s*+\))*+""",
    re.VERBOSE,
)
# In a function with more statements, a short chain whose every arm computes is left undecided.
_LONG_FUNCTION, _SHARE_OF_A_DETAIL = 300, 8
_TWO_WAYS = Kind("very long functions that test the target", GUARDED_KERNELS.rules)
_IS_TOO_LONG = Unknown(f"each arm of its `#if` computes, and it is past the limit of {_LONG_FUNCTION} statements")
_COMPUTES = re.compile(r"(?<![=!<>])=(?!=)|\basm\b")
_MAY_DECIDE = re.compile(
    r"\b(?:return|break|continue|constexpr|using|typedef|true|false|[A-Z_]{4,}\s*+\()|(?i:trap|assert|brkpt|exit|abort)"
)


class Guards:
    def __init__(self, project: Project, within: int) -> None:
        self._project = project
        self._within = within
        self._index, self._references = index_of(project), references_of(project)

    def in_file(self, unit: Unit) -> Iterator[Symbol]:
        """Of a template library only kernels count. What its other code needs is in the tables."""
        if not unit.is_in_template_library:
            yield from self._in_file(unit)
        elif unit.may_hold_kernel:
            yield from (each for each in self._in_file(unit) if isinstance(each, Function) and each.is_kernel)

    def _in_file(self, unit: Unit) -> Iterator[Symbol]:
        varying = [index for index in arms_testing_target(unit) if self._varies(unit, index)]
        if unit.build.min_cuda and (unit.may_hold_kernel or (unit.is_header and not unit.summary.is_guarded)):
            varying += filter(
                lambda index: self._empties_by_toolkit(unit, index),
                dependence_of(self._project).arms_testing(unit, VERSION_MACROS),
            )
        for first in dict.fromkeys(unit.chain_up_to(index)[-1] for index in varying):
            yield from self._around_chain(unit, chain_from(unit.summary.arms, first))
        for word in filter(unit.mentions, _TARGET_WORDS):
            yield from self._users_of_target(unit, word)

    def _empties_by_toolkit(self, unit: Unit, index: int) -> bool:
        truth, toolkits = self._project.presence.condition(unit, index), unit.build.toolkits & DEVICE
        if not (truth.true & toolkits and truth.false & toolkits):
            return False
        around = self._references.functions_at(unit, unit.summary.arms[index].start)
        return any(each.is_kernel or (each.space is Space.DEVICE and each.returns_nothing) for each in around)

    def _varies(self, unit: Unit, index: int) -> bool:
        presence = self._project.presence
        tested = possibly(presence.tested(unit, index)) & DEVICE
        return any(varies_by_target(possibly(side), tested) for side in presence.condition(unit, index))

    def _around_chain(self, unit: Unit, chain: list[int]) -> Iterator[Symbol]:
        first = unit.summary.arms[chain[0]]
        start, end, defines = first.start, first.chain_end, unit.summary.defines
        for define in defines[bisect_left(defines, start, key=_START) : bisect_left(defines, end, key=_START)]:
            body = (define.body or "").strip()
            if body and not body.endswith("__") and define.name not in PREDEFINED and "ragma" not in body:
                yield from self._users_of_macro(define.name)
        text = unit.text_for(start, end)
        if _ONLY_DIRECTIVES.fullmatch(text, start, end) or _ONLY_HINTS.fullmatch(text, start, end):
            return
        region = self._index.region(unit)
        around = self._index.at(region, start)
        yield from () if region.items else self._references.functions_at(unit, start)  # a body includes the file
        if functions := [each for each in around if isinstance(each, Function) and each.item.start < start]:
            for function in functions:
                if _has_two_ways(function, chain):
                    self._project.leave_undecided(_TWO_WAYS, function.span, _IS_TOO_LONG)
                else:
                    yield function
            return
        record = next((each for each in around if type(each) is Class and each.item.body_start < start), None)
        items = self._index.items_of(record) if record else region.items
        inside = items[
            bisect_left(items, start, key=_START) - bool(item_at(items, start)) : bisect_left(items, end, key=_START)
        ]
        symbols = [each for item in inside for each in self._index.symbols_of(region, item, record)]
        names = [each.name for each in symbols]
        for each in symbols:
            if isinstance(each, Function):
                yield from [each] * (each.has_body and (each.is_kernel or names.count(each.name) > 1))
            elif names.count(each.name) > 1 or each.head.arguments:
                yield each

    def _users_of_target(self, unit: Unit, word: str) -> Iterator[Symbol]:
        for define in unit.summary.defines:
            if define.body and word in define.body and _TESTS_TARGET.search(define.body):
                yield from self._users_of_macro(define.name)
        for at in unit.places_of(word):
            own = self._index.with_members(self._index.at(self._index.region(unit), at))
            symbols = dict.fromkeys((*own, *self._references.functions_at(unit, at)))
            yield from (each for each in symbols if word[0] == "_" or any(map(_TESTS_TARGET.match, each.words)))

    def _users_of_macro(self, name: str) -> Iterator[Symbol]:
        return (each.user for each in self._references.of_word(name, self._within) if each.is_in_body)


def _has_two_ways(function: Function, chain: list[int]) -> bool:
    """Generated kernels have thousands of lines, and many such chains. Parsing them would take most of a run."""
    unit = function.unit
    arms = [unit.summary.arms[index] for index in chain]
    if function.statements <= _LONG_FUNCTION or arms[-1].keyword != "else":
        return False
    texts = [unit.text_for(arm.body_start, arm.body_end)[arm.body_start : arm.body_end] for arm in arms]
    is_detail = sum(text.count(";") for text in texts) * _SHARE_OF_A_DETAIL < function.statements
    return is_detail and all(_COMPUTES.search(text) and not _MAY_DECIDE.search(text) for text in texts)
