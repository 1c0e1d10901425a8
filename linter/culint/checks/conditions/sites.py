"""Finding the conditions that test a version or a target through macros: in `#if`, in `#define` and in C++."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Literal

from culint.checks.conditions.measures import Axis
from culint.checks.conditions.shapes import Range, Shape, expression_around, shape_of, spelling_of
from culint.checks.conditions.terms import Site, Term, built, threshold_of
from culint.cuda.configs import NVCC, varies_by_target
from culint.cuda.predefined import ARCH_MACROS, PREDEFINED, TOOLKIT_MACROS
from culint.cuda.scales import LIBRARY_SCALES
from culint.cuda.truth import ALWAYS, possibly
from culint.parse.expansion import ExpansionLimitError
from culint.parse.lexical import WORD, blank_all_but_code, blank_comments, occurrences, words_of
from culint.parse.outline import chain_from
from culint.parse.summary import TOP_LEVEL
from culint.parse.tokens import spell, tokenize_directive
from culint.preprocess.dependence import dependence_of
from culint.preprocess.forking import expansions
from culint.preprocess.macros import State
from culint.preprocess.presence import Evaluation
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit

_COMPARES = re.compile(r"[<>]|[=!]=|[(,]\s*\d|_FEAT|HAS_FEATURE")
_HAS_NUMBER = re.compile(r"\b\d")
_PRESENCE = re.compile(r"(?:defined\b[\s(]*)?(\w+)[\s)]*")
_NOT_CODE = ("#", "//")


class _Names:
    """The macros that make a condition worth evaluating."""

    def __init__(self, project: Project) -> None:
        dependence = dependence_of(project)
        self._quantities, self._pasting = dependence.quantities, dependence.pasting_quantities
        # A finished test of CUDA_VERSION sees it undefined wherever it is used before its header is included.
        self.flags = dependence.expressions_of("CUDA_VERSION") - self._quantities
        self.in_code = sorted(name for name in self._quantities if not name.startswith("__culint"))
        # A few substrings, one of which is in each of those names: each costs a search of every file's words.
        self.stems = ["_VERSION ", "__CUDA_A", "CUDACC"]
        for name in sorted(self.in_code, key=len):
            if not any(stem in f"{name} " for stem in self.stems):
                self.stems.append(name)
        self._spelled: dict[str, bool] = {}

    def are_in(self, text: str) -> bool:
        if text not in self._spelled:
            words = words_of(text)
            pasted = (self._pasting[word] for word in self._pasting.keys() & words)
            self._spelled[text] = any(not each.isdisjoint(words) for each in (self._quantities, self.flags, *pasted))
        return self._spelled[text]


class Sites:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._presence = project.presence
        self._names = project.lasting(_Names)
        self._is_candidate: dict[str, bool] = {}
        self._tests: dict[str, list[str]] = {}
        self._terms: dict[tuple[object, ...], tuple[Term, list[Evaluation]]] = {}
        self._of_arm: dict[tuple[Unit, int], Site] = {}
        self._elsewhere: dict[tuple[Unit, int, str], Site] = {}

    @cached_property
    def all(self) -> list[Site]:
        """Those of the checked files that some configuration reaches."""
        return [site for site in self._project.each(self._project.checked, self._in_unit) if site.reach]

    def of_arm(self, unit: Unit, index: int) -> Site:
        """Any arm's condition, whatever it tests."""
        if (unit, index) not in self._of_arm:
            arm = unit.summary.arms[index]
            root = self._term(unit, arm.start, arm.expression)
            reach = possibly(self._presence.tested(unit, index))
            self._of_arm[unit, index] = Site(
                "directive", unit, arm.condition_start, arm.expression, root, NVCC, reach, index
            )
        return self._of_arm[unit, index]

    def naming(self, unit: Unit, name: str) -> Iterator[Site]:
        """Every condition of a file that has a word in it, whatever it tests."""
        yield from (self.of_arm(unit, index) for index in dependence_of(self._project).arms_testing(unit, {name}))
        yield from self._outside_directives(unit, [name], lambda _: True)

    def expanded(self, site: Site, leaf: Term) -> Iterator[Site]:
        """An operand with the project's macros expanded, as conditions of their own. Their ranges mean nothing."""
        macros, tokens = self._presence.macros, tokenize_directive(site.spelling(leaf.shape.inner))

        def lookup(name: str, _: int) -> State:
            return macros.lookup(site.unit, name, site.start)

        with suppress(ExpansionLimitError):
            for _, result in expansions(tokens, ALWAYS, macros.names, lookup, in_condition=True):
                yield self._site("code", site.unit, site.start, spell(result), site.arm)

    def before(self, site: Site) -> Iterator[Site]:
        """The earlier conditions of an `#elif` or `else if` chain, nearest first."""
        index, earlier = site.arm, site.after
        while site.kind == "directive" and (index := site.unit.summary.arms[index].previous) != TOP_LEVEL:
            yield self.of_arm(site.unit, index)
        while earlier:
            yield earlier
            earlier = earlier.after

    def later(self, site: Site) -> list[Site]:
        """The conditions after an `#if` or `#elif` in its chain."""
        chain = chain_from(site.unit.summary.arms, site.arm)[1:] if site.kind == "directive" else ()
        return [self.of_arm(site.unit, index) for index in chain]

    def _in_unit(self, unit: Unit) -> Iterator[Site]:
        known = self._is_candidate
        for index, arm in enumerate(unit.summary.arms):
            if (
                known.get(arm.condition) is not False
                and arm.keyword in ("if", "elif")
                and self._may_test(arm.condition)
            ):
                yield self.of_arm(unit, index)
        words = unit.words
        if not any(stem in words for stem in self._names.stems):
            return
        names = [name for name in self._names.in_code if unit.mentions(name)]
        yield from self._outside_directives(unit, names, self._may_test)

    def _outside_directives(self, unit: Unit, names: list[str], is_wanted: Callable[[str], bool]) -> Iterator[Site]:
        for define in unit.summary.defines:
            if define.body and any(name in define.body for name in names):
                for start, end in _expressions(define.body, names, is_wanted):
                    text = define.body[start:end]
                    yield self._site("define", unit, define.body_start + start, text, define.arm)
        if self._may_be_in_code(unit, names):
            code = blank_all_but_code(unit.source.text)
            for start, end in _expressions(code, names, is_wanted):
                if not has_directive(unit, start, end):
                    yield self._site("code", unit, start, code[start:end], unit.arm_at(start))

    def _may_test(self, text: str) -> bool:
        if text not in self._is_candidate:
            may_compare = _COMPARES.search(text) or not self._names.flags.isdisjoint(words_of(text))
            self._is_candidate[text] = bool(may_compare) and self._names.are_in(text)
        return self._is_candidate[text]

    @staticmethod
    def _may_be_in_code(unit: Unit, names: list[str]) -> bool:
        """Whether a name stands on a line that is no directive or comment, which is rare enough to look first."""
        text = unit.source.text if names else ""
        for name in names:
            for at in occurrences(name, text):
                line_start = text.rfind("\n", 0, at) + 1
                is_continued = text[max(0, line_start - 3) : line_start].rstrip().endswith("\\")
                if not is_continued and not text[line_start:at].lstrip().startswith(_NOT_CODE):
                    return True
        return False

    def _site(self, kind: Literal["define", "code"], unit: Unit, start: int, text: str, arm: int) -> Site:
        if (unit, start, text) not in self._elsewhere:
            root, reach = self._term(unit, start, text), possibly(self._presence.of_arm(unit, arm))
            self._elsewhere[unit, start, text] = Site(kind, unit, start, text, root, NVCC, reach, arm)
        return self._elsewhere[unit, start, text]

    def _term(self, unit: Unit, offset: int, text: str) -> Term:
        """Shared by all the places where the text means the same."""
        if text not in self._tests:
            spellings = (spelling_of(text, leaf.inner) for leaf in shape_of(text).leaves())
            self._tests[text] = [spelling for spelling in spellings if self._names.are_in(spelling)]
        evaluations = [self._presence.evaluate(unit, offset, test) for test in self._tests[text]]
        key = (text, *map(id, evaluations))
        if key not in self._terms:
            root = built(shape_of(text), lambda shape: self._leaf(unit, offset, text, shape))
            self._terms[key] = (root, evaluations)  # holding them keeps their ids unique
        return self._terms[key][0]

    def _leaf(self, unit: Unit, offset: int, text: str, shape: Shape) -> Term:
        def evaluate(spelling: str) -> Evaluation:
            return self._presence.evaluate(unit, offset, spelling)

        spelling = spelling_of(text, shape.inner)
        if not self._names.are_in(spelling):
            return Term(shape)
        evaluation = evaluate(spelling)
        term = Term(shape, evaluation.truth, reads=PREDEFINED.intersection(evaluation.reads))
        bare = _PRESENCE.fullmatch(spelling)
        term.is_presence = bool(bare and bare[1] in PREDEFINED and "FEAT" not in bare[1])
        if shape.sides:
            left, right = (spelling_of(text, side) for side in (shape.sides.left, shape.sides.right))
            library = LIBRARY_SCALES.get(left) or LIBRARY_SCALES.get(right)
            term.threshold = threshold_of(shape, evaluate(left).value, evaluate(right).value, NVCC, library)
        if not evaluation.truth.true & evaluation.truth.false & NVCC:
            term.axis = _axis(term, spelling)
        return term


def has_directive(unit: Unit, start: int, end: int) -> bool:
    return "#" in blank_comments(unit.source.text[start:end])


def _expressions(code: str, names: list[str], is_wanted: Callable[[str], bool]) -> Iterator[Range]:
    end = 0
    for at in sorted(at for name in names for at in occurrences(name, code)):
        if at >= end:
            start, end = expression_around(code, at)
            if is_wanted(code[start:end]):
                yield start, end


def _axis(leaf: Term, spelling: str) -> Axis | None:
    if leaf.threshold:
        return leaf.threshold.measure.axis if leaf.threshold.measure else None
    if leaf.reads & ARCH_MACROS:
        return Axis.GPU
    is_stated_here = leaf.is_presence or (
        not leaf.shape.sides and _HAS_NUMBER.search(spelling) and WORD.match(spelling)
    )
    is_toolkit_test = leaf.reads & TOOLKIT_MACROS and not varies_by_target(possibly(leaf.truth.true), NVCC)
    return Axis.TOOLKIT if is_stated_here and is_toolkit_test else None
