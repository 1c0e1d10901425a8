"""One file of the project."""

import os
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING

from culint.cuda.idioms import TEMPLATE_LIBRARY
from culint.parse.lexical import occurrences
from culint.parse.outline import balanced_code
from culint.parse.summary import TOP_LEVEL, Define, Summary
from culint.source.files import SourceFile
from culint.source.options import Options
from culint.source.reads import Excerpt, Outline, Sought, log, remembered
from culint.source.spans import Span

if TYPE_CHECKING:
    from culint.preprocess.project import Project
    from culint.preprocess.unit_build import UnitBuild

# An offset from here up lies in a file that an `#include` splices in, and its high bits name that inclusion.
SPLICED = 1 << 32

_COMPILED_SUFFIXES = (".cu", ".cpp", ".cc", ".cxx", ".c++", ".c")
_BODY_START = attrgetter("body_start")


class Unit:
    def __init__(self, project: "Project", path: str, summary: Summary, index: int) -> None:
        self.project = project
        self.path = path
        self.summary = summary
        self.index = index
        self.folder = path.rpartition(os.sep)[0] or os.sep
        self.suffix = path[path.rfind(".") :].lower()
        self.is_header = self.suffix not in _COMPILED_SUFFIXES

    def __repr__(self) -> str:
        return os.path.basename(self.path)

    @cached_property
    def bit(self) -> int:
        """Its member in a set of files."""
        return 1 << self.index

    @property
    def source(self) -> SourceFile:
        log.notes.add(self.path)
        return self._source

    @property
    def code(self) -> str:
        """Its text with comments, literals and directives blanked, and with braces that balance."""
        log.notes.add(self.path)
        return self._code

    @property
    def declarations_code(self) -> str:
        """`code`, for a reader whose result depends on no function's body."""
        log.notes.add(self.outline)
        return self._code

    @property
    def declarations_text(self) -> str:
        """The same for `source.text`."""
        log.notes.add(self.outline)
        return self._source.text

    @property
    def symbols_code(self) -> str:
        """`declarations_code`, for a reader that stays within the symbols that it has, or seeks one by name."""
        log.notes.add(self._declarations)
        return self._code

    @property
    def symbols_text(self) -> str:
        """The same for `source.text`."""
        log.notes.add(self._declarations)
        return self._source.text

    def text_for(self, start: int, end: int) -> str:
        """`source.text`, for a reader that stays within a range."""
        log.notes.add(Excerpt(self.path, start, end))
        return self._source.text

    def places_of(self, word: str) -> Iterator[int]:
        """Where a word stands in `code`."""
        log.notes.add(Sought(word, self.path))
        return occurrences(word, self.symbols_code) if self.mentions(word) else iter(())

    @cached_property
    def outline(self) -> Outline:
        """The note of a reader that looks through its declarations."""
        return Outline(self.path)

    @cached_property
    def _declarations(self) -> Excerpt:
        return Excerpt(self.path)

    @property
    def words(self) -> str:
        """Each distinct word, between spaces. This counts as reading the file, which `mentions` does not."""
        log.notes.add(self.path)
        return self.summary.words

    @cached_property
    def _source(self) -> SourceFile:
        source = self.project.files.unnoted(self.path)
        self.project.held_texts.add(len(source.text), self._let_go_of_text)
        return source

    @cached_property
    def is_in_template_library(self) -> bool:
        return bool(TEMPLATE_LIBRARY.search(self.path))

    @cached_property
    def options(self) -> Options:
        return self.project.options_for(self.path)

    @property
    @remembered
    def may_hold_kernel(self) -> bool:
        return self.suffix == ".cu" or any(map(self.has_in_words, (" __global__ ", "_GLOBAL ", "_KERNEL")))

    @cached_property
    def build(self) -> "UnitBuild":
        """Its targets and toolkits, all of its ways of being compiled taken together."""
        return self.project.targets.combined(self)

    @cached_property
    def _code(self) -> str:
        def is_dead(arm: int) -> bool:
            return not self.project.presence.of_arm(self, arm)

        return balanced_code(self._source.text, self.summary.arms, is_dead)

    def _let_go_of_text(self) -> None:
        """It is read again if it is wanted again. What was worked out from it stays."""
        self.project.files.forget(self.path)
        for name in ("_source", "_code"):
            vars(self).pop(name, None)

    def mentions(self, word: str) -> bool:
        return self.has_in_words(f" {word} ")

    def has_in_words(self, part: str) -> bool:
        """Whether a word holds this text. A space in it stands for a word's start or end."""
        log.notes.add(part)
        log.notes.add(~self.index)
        return part in self.summary.words

    def span(self, start: int, end: int) -> Span:
        if start < SPLICED:
            return Span(self.path, start, end)
        unit, offset = self.locate(start)
        return Span(unit.path, offset, offset + end - start)

    def locate(self, offset: int) -> tuple["Unit", int]:
        """The file in which an offset or an arm's number counts, and what it is there."""
        if offset < SPLICED:
            return self, offset
        return self.project.includes.inclusion_at(offset).unit, offset % SPLICED

    def own_offset(self, offset: int) -> int:
        """For a place in a spliced file, that of this file's `#include`."""
        while offset >= SPLICED:
            offset = self.project.includes.inclusion_at(offset).directive
        return offset

    def directive_span(self, index: int) -> Span:
        """An arm's directive, without the comment after it."""
        unit, index = self.locate(index)
        arm = unit.summary.arms[index]
        return unit.span(arm.start, arm.condition_start + len(arm.condition))

    def arm_at(self, offset: int) -> int:
        """The innermost arm whose body holds an offset, or TOP_LEVEL."""
        arms, offset = self.summary.arms, self.own_offset(offset)
        index = bisect_right(arms, offset, key=_BODY_START) - 1
        while index != TOP_LEVEL and offset >= arms[index].body_end:
            index = arms[index].parent
        return index

    def define_overlapping(self, start: int, end: int) -> Define | None:
        defines = (each for each in self.summary.defines if each.start < end)
        return next((each for each in defines if start < each.body_start + len(each.body or "")), None)

    def define_at(self, offset: int) -> Define | None:
        """The macro whose body holds an offset."""
        defines = self.summary.defines
        index = bisect_right(defines, offset, key=_BODY_START) - 1
        return (
            defines[index]
            if index >= 0 and offset < defines[index].body_start + len(defines[index].body or "")
            else None
        )

    def chain_up_to(self, index: int) -> list[int]:
        """An arm and the earlier ones of its chain, back to the `#if`."""
        chain = []
        while index != TOP_LEVEL:
            chain.append(index)
            index = self.summary.arms[index].previous
        return chain

    def arms_around(self, index: int) -> list[int]:
        """An arm and those that enclose it, innermost first."""
        around = []
        while index != TOP_LEVEL:
            around.append(index)
            index = self.summary.arms[index].parent
        return around
