"""The functions with a guard of their own that may leave them nothing to do, or a trap."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from operator import attrgetter

from culint.cuda.configs import DEVICE, varies_by_target
from culint.cuda.predefined import PREDEFINED, VERSION_MACROS
from culint.cuda.truth import possibly
from culint.interpret.device.traps import Traps
from culint.parse.lexical import occurrences, words_of
from culint.parse.outline import chain_from, end_of_braces
from culint.preprocess.dependence import arms_testing_target
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.symbols.definition import Definition
from culint.symbols.functions import functions_of
from culint.symbols.mentions import Mentions

_MOST_NAMESAKES = 24
_start_of = attrgetter("start")
_READS_TARGET = re.compile(r"NV_(?:PROVIDES|IS_EXACTLY|HAS_FEATURE)_SM|__CUDA_ARCH__(?![\s)]*(?:&&|\|\|))")
# A kernel is empty only if all that it does is guarded, so code with more statements than this beside a guard works.
_FEW_STATEMENTS = 30
_NEARBY_BYTES = 20_000
_TARGET_WORDS = ("__CUDA_ARCH__", "NV_IF_TARGET", "NV_IF_ELSE_TARGET", "NV_DISPATCH_TARGET")
_CONSTANT = re.compile(r"\bconstexpr\b[^=;(){}]*?(\w+)\s*=")
_NAMES_TARGET = re.compile(r"NV_(?:PROVIDES|IS_EXACTLY|HAS_FEATURE)_SM")
_WAY_OUT = re.compile(r"\breturn\b|trap|assert|__global__|\b[A-Z_]{6,}\s*[(;]", re.ASCII)
_LONG_BYTES = 20_000
_ONLY_DIRECTIVES = re.compile(r"(?:\s++|#(?:[^\n\\]++|\\\s*+)*+|//[^\n]*+)*+")


class Guards:
    def __init__(self, project: Project, mentions: Mentions, traps: Traps) -> None:
        self._project = project
        self._functions = functions_of(project)
        self._mentions = mentions
        self._traps = traps
        self.trapping: set[Definition] = set()
        # The macros and constants that carry the target into functions.
        self.names: set[str] = set()

    def may_be_reached(self, definition: Definition) -> bool:
        """A method that hundreds of classes have is chosen by template machinery that is not followed."""
        namesakes = definition.unit.outline.by_name.get(definition.name, ())
        return definition.class_name is None or len(namesakes) <= _MOST_NAMESAKES

    def in_file(self, unit: Unit) -> Iterator[Definition]:
        arms = unit.summary.arms
        varying = [index for index in arms_testing_target(unit) if self._varies(unit, index)]
        for first in dict.fromkeys(unit.chain_up_to(index)[-1] for index in varying):
            yield from self._around_chain(unit, chain_from(arms, first))
        if unit.may_hold_kernel and unit.build.min_cuda:
            yield from self._kernels_needing_toolkit(unit)
        for word in filter(unit.mentions, _TARGET_WORDS):
            yield from self._users_of_target(unit, word)

    def _kernels_needing_toolkit(self, unit: Unit) -> Iterator[Definition]:
        """The kernels that a test of the toolkit alone may empty."""
        arms, presence = unit.summary.arms, self._project.presence
        for index, arm in enumerate(arms):
            if "VER" in arm.condition and not VERSION_MACROS.isdisjoint(words_of(arm.condition)):
                truth, toolkits = presence.condition(unit, index), unit.build.toolkits & DEVICE
                if (
                    truth.true & toolkits
                    and truth.false & toolkits
                    and any(each.is_kernel for each in self._functions.at(unit, arm.start))
                ):
                    yield from self._around_chain(unit, chain_from(arms, unit.chain_up_to(index)[-1]))

    def _varies(self, unit: Unit, index: int) -> bool:
        presence = self._project.presence
        tested = possibly(presence.tested(unit, index)) & DEVICE
        return any(varies_by_target(possibly(side), tested) for side in presence.condition(unit, index))

    def _around_chain(self, unit: Unit, chain: list[int]) -> Iterator[Definition]:
        arms = [unit.summary.arms[index] for index in chain]
        start, end = arms[0].start, arms[0].chain_end
        defines = unit.summary.defines
        for define in defines[bisect_left(defines, start, key=_start_of) : bisect_left(defines, end, key=_start_of)]:
            body = (define.body or "").strip()
            if body and not body.endswith("__") and define.name not in PREDEFINED:  # not a qualifier
                yield from self._users_of_word(unit, define.name)
        if not _holds_code(unit, start, end) or _is_detail_of_long_function(unit.source.text, start, end):
            return
        code = unit.outline.code
        if around := self._functions.at(unit, start):
            sizes = [code.count(";", arm.body_start, arm.body_end) for arm in arms] + [0] * (arms[-1].keyword != "else")
            leaves = ("return" in code[start:end] and min(sizes) < max(sizes)) or "constexpr" in code[start:end]
            is_hole = min(sizes) <= _FEW_STATEMENTS and _statements_beside(code, start, end) <= _FEW_STATEMENTS
            around = list(filter(self.may_be_reached, around))
            if around and sum(self._traps.are_called_by(unit, arm) for arm in arms):
                self.trapping.update(around)
            yield from (
                each for each in around if leaves or is_hole or each in self.trapping or self._traps.are_in(each)
            )
            return
        inside = [each for each in self._functions.in_file(unit) if start < each.function.name_start < end]
        names = [each.name for each in inside]
        yield from (each for each in inside if each.is_kernel or names.count(each.name) > 1)
        for constant in _CONSTANT.finditer(code, start, end):
            if not unit.outline.function_at(constant.start()):
                yield from self._users_of_constant(unit, constant)

    def _users_of_target(self, unit: Unit, word: str) -> Iterator[Definition]:
        for define in unit.summary.defines:
            if define.body and word in define.body and _READS_TARGET.search(define.body):
                yield from self._users_of_word(unit, define.name)
        text = unit.source.text
        in_code = [
            at
            for at in occurrences(word, text)
            if not text[text.rfind("\n", 0, at) + 1 : at].lstrip().startswith(("#", "//"))
        ]
        for at in in_code:
            if unit.outline.code[at] == " " or (word[0] == "N" and not _NAMES_TARGET.search(text, at, at + 2000)):
                continue
            if around := self._functions.at(unit, at):
                yield from filter(self.may_be_emptied, around)
            elif constant := _CONSTANT.search(unit.outline.code, *unit.outline.statement_around(at)):
                yield from self._users_of_constant(unit, constant)

    def _users_of_constant(self, unit: Unit, constant: re.Match[str]) -> Iterator[Definition]:
        """A member's name means nothing outside the functions that name its class too."""
        record = unit.outline.record_at(constant.start())
        if record is None:
            yield from self._users_of_word(unit, constant[1])
            return
        around = (mention.user for mention in self._mentions.of_word(record.name, unit).mentions)
        for user in filter(None, dict.fromkeys(around)):
            if constant[1] in user.words and self.may_be_emptied(user):
                self.names.add(constant[1])
                yield user

    def _users_of_word(self, unit: Unit, word: str) -> Iterator[Definition]:
        found = self._mentions.of_word(word, unit)
        for user in dict.fromkeys(mention.user for mention in found.mentions):
            if user and self.may_be_emptied(user) and (user.is_made or not user.words.isdisjoint(found.names)):
                self.names |= found.names
                yield user

    def may_be_emptied(self, definition: Definition) -> bool:
        return (
            is_short(definition)
            or not definition.words.isdisjoint(("return", "constexpr"))
            or self._traps.are_in(definition)
        )


def _holds_code(unit: Unit, start: int, end: int) -> bool:
    return not _ONLY_DIRECTIVES.fullmatch(unit.source.text, start, end)


def _is_detail_of_long_function(text: str, start: int, end: int) -> bool:
    """Whether a chain stands among so much other code that only a trap or a way out could make it matter."""
    opening, closing = text.rfind("\n}", max(0, start - _LONG_BYTES), start), text.find("\n}", end, end + _LONG_BYTES)
    is_long = (opening < 0 and start > _LONG_BYTES) or (closing < 0 and len(text) - end > _LONG_BYTES)
    return is_long and text.startswith("    ", text.find("\n", start) + 1) and not _WAY_OUT.search(text, start, end)


def is_short(definition: Definition) -> bool:
    return definition.text.count(";") <= _FEW_STATEMENTS


def _statements_beside(code: str, start: int, end: int) -> int:
    """How many statements share a block with a range."""
    opener = start
    while (opener := code.rfind("{", max(0, start - _NEARBY_BYTES), opener)) >= 0 and code.count(
        ";", opener, start
    ) <= _FEW_STATEMENTS:
        closer = end_of_braces(code, opener)
        if closer > start:
            return code.count(";", opener, start) + code.count(";", end, closer)
    return _FEW_STATEMENTS + 1
