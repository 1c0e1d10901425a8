"""A first, cheap look at a file: the places where a use might fail, and so the code that is worth expanding."""

import re
from collections.abc import Iterable, Iterator, Set
from functools import cache
from typing import TYPE_CHECKING

from culint.checks.toolkit.guarded_names import guarded_arms
from culint.checks.toolkit.vocabulary import (
    MacroWords,
    Vocabulary,
    global_words,
    may_be_member,
)
from culint.cuda.configs import GRID, Configs
from culint.cuda.truth import Layered, by_default, possibly, surely
from culint.diagnostics.shortfall import shortfall
from culint.diagnostics.unknown_macros import unknown_condition
from culint.parse.lexical import occurrences
from culint.parse.outline import end_of_brackets
from culint.parse.summary import TOP_LEVEL
from culint.preprocess.unit import Unit
from culint.source.spans import Span
from culint.source.unknowns import Kind
from culint.symbols.macro_names import macro_names_of

if TYPE_CHECKING:
    from culint.preprocess.project import Project

COUNTED_AS = Kind("uses of toolkit names", ("missing-arch-guard", "missing-toolkit-guard"))

_LIBRARIES = ("cub", "cooperative_groups", "cg", "wmma")
_OPENS_A_LIBRARY = re.compile(r"using\s+namespace\s+(?:::)?(?:cub|cooperative_groups|cg|(?:nvcuda::)?wmma)\b")


def count(unit: Unit, span: Span, live: Layered, accepted: Configs) -> None:
    """Count a use that might fail. It is undecided if an unknown macro stands in the way."""
    project = unit.project
    if possibly(live & project.targets.supported(unit)) & ~accepted:
        if by_default(live) or shortfall(unit, live, accepted):
            project.decide(COUNTED_AS, span)
        else:
            project.leave_undecided(COUNTED_AS, span, unknown_condition(unit, span.start))


class Places:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self._macro_words = project.lasting(MacroWords)
        self._compiled: dict[tuple[Unit, Layered], Configs] = {}

    def of_toolkit_names(self, unit: Unit, words: Set[str], risky: Vocabulary) -> Iterator[int]:
        for word, safe in risky.items():
            for offset in self._occurrences(unit, word, safe):
                if not _has_the_shape_of_a_use(unit, word, offset):
                    continue
                live = self._project.presence.at(unit, offset)
                is_doubtful = self._is_doubtful(unit, word, offset, safe)
                is_unsure = live and not by_default(live) and word in global_words()
                if is_doubtful or (is_unsure and unit.code.startswith(word, offset)):
                    count(unit, unit.span(offset, offset + len(word)), live, safe)
                if is_doubtful:
                    yield offset
        for name, risk in self._macro_words.risky(words).items():
            yield from self.of_word(unit, name, risk.safe, risk.defined)

    def of_word(self, unit: Unit, word: str, safe: Configs, defined: Configs = GRID) -> list[int]:
        """Where a word stands in code that is compiled outside `safe`. A macro counts only where it is `defined`."""
        offsets = self._occurrences(unit, word, safe, defined)
        return [offset for offset in offsets if self._is_doubtful(unit, word, offset, safe, defined)]

    def of_word_or_macro(self, unit: Unit, word: str, safe: Configs, words: Set[str]) -> list[int]:
        """As `of_word`, with the uses of the macros that hold it. `words` are the file's."""
        macros = macro_names_of(self._project)
        spellings = (word, *macros.with_users([name for name, _ in macros.holding(word)]))
        return [offset for each in spellings if each in words for offset in self.of_word(unit, each, safe)]

    def are_any_doubtful(self, unit: Unit, offsets: Iterable[int], safe: Configs) -> bool:
        return any(self.compiled_under(unit, self._project.presence.at(unit, each)) & ~safe for each in offsets)

    def is_any_line_doubtful(self, unit: Unit, safe: Configs) -> bool:
        arms = (TOP_LEVEL, *guarded_arms(unit))
        return any(self.compiled_under(unit, self._project.presence.of_arm(unit, arm)) & ~safe for arm in arms)

    def compiled(self, unit: Unit) -> Configs:
        """The passes in which a finding is possible."""
        targets, build = self._project.targets, unit.build
        # Where targets or the oldest toolkit are unknown, a guard can claim configurations that no build names.
        guards_can_claim = (build.images is None or build.min_cuda is None) and unit.summary.arms
        return possibly(targets.possible(unit) if guards_can_claim else targets.supported(unit))

    def _occurrences(self, unit: Unit, word: str, safe: Configs, defined: Configs = GRID) -> Iterable[int]:
        """None if the word is safe wherever the file is compiled, which leaves the file unopened."""
        compiled = self.compiled(unit) if defined == GRID else possibly(self._project.targets.possible(unit))
        return occurrences(word, unit.source.text) if compiled & ~safe else ()

    def _is_doubtful(self, unit: Unit, word: str, offset: int, safe: Configs, defined: Configs = GRID) -> bool:
        live = self._project.presence.at(unit, offset) & surely(defined)
        return bool(self.compiled_under(unit, live) & ~safe) and unit.code.startswith(word, offset)

    def compiled_under(self, unit: Unit, live: Layered) -> Configs:
        if (unit, live) not in self._compiled:
            self._compiled[unit, live] = shortfall(unit, live, 0)
        return self._compiled[unit, live]


def _has_the_shape_of_a_use(unit: Unit, word: str, offset: int) -> bool:
    text = unit.source.text
    if word == "__launch_bounds__":  # Only its third argument is ever refused.
        return text.count(",", offset, end_of_brackets(text, max(offset, text.find("(", offset)))) > 1
    if word in ("texture", "surface"):  # Graphics code has its own.
        return unit.suffix in (".cu", ".cuh") or unit.has_in_words(" cuda")
    if word in global_words() or may_be_member(text, word, offset):
        return True
    return unit.project.shared(_Openers).reach(unit)


class _Openers:
    """The files that may have `using namespace` for one of the toolkit's libraries."""

    def __init__(self, project: "Project") -> None:
        self._project = project
        self._opens = cache(lambda unit: bool(_OPENS_A_LIBRARY.search(unit.source.text)))
        self.reach = cache(self._reach)

    def _reach(self, unit: Unit) -> bool:
        closure = self._project.includes.closure(unit)
        holders = (each for word in _LIBRARIES for each in self._project.mentioning_among(word, closure))
        return any(self._opens(each) for each in holders if each.mentions("using"))
