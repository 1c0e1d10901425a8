"""Tested macros that nothing defines and that are one slip away from a macro that exists."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from culint.cuda.configs import union
from culint.cuda.macro_names import COMPILER_MACROS, LOOKALIKE_MACROS, is_of_system, is_other_platform
from culint.cuda.predefined import PREDEFINED
from culint.cuda.truth import possibly
from culint.parse.lexical import blank_all_but_code, occurrences, words_of
from culint.preprocess.dependence import dependence_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.spans import Span

_SHORTEST = 6
_SHORTEST_WORD = 4
_HEADER_GUARD = re.compile(r"_(?:CU)?H(?:PP|XX|H)?_*\s*$")
_NVCC_MACROS = frozenset(name for name in (*PREDEFINED, *COMPILER_MACROS) if "CUDA" in name or "NVCC" in name)


class Slip(NamedTuple):
    name: str
    meant: str
    span: Span
    is_defined_test: bool
    definition: Span | None


class _Neighbours:
    """Finds the names within one edit of a word. One edit leaves its first half or its second half as it was."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_half: dict[tuple[int, str], list[str]] = {}
        for name in names:
            letters = _letters(name)
            half = len(letters) // 2
            self._by_half.setdefault((len(letters), letters[:half]), []).append(name)
            self._by_half.setdefault((len(letters), letters[half + 1 :]), []).append(name)

    def of(self, name: str) -> list[str]:
        letters = _letters(name)
        close: set[str] = set()
        for length in range(len(letters) - 1, len(letters) + 2):
            half = length // 2
            for key in (letters[:half], letters[half + 1 - length :]):
                close.update(self._by_half.get((length, key), ()))
        close = {other for other in close if _is_slip(name, other)}
        return sorted(close, key=lambda other: (_letters(other) != letters, abs(len(other) - len(name)), other))


def _letters(name: str) -> str:
    return name.replace("_", "").upper()


def _is_slip(name: str, other: str) -> bool:
    """Whether two names differ in underscores or case alone, or by one letter inside a word that is not a short tag."""
    if _letters(name) == _letters(other):
        return True
    words, other_words = name.strip("_").upper().split("_"), other.strip("_").upper().split("_")
    differing = [pair for pair in zip(words, other_words, strict=False) if pair[0] != pair[1]]
    if len(words) != len(other_words) or len(differing) != 1:
        return False
    a, b = differing[0]
    if max(len(a), len(b)) < _SHORTEST_WORD and other not in _NVCC_MACROS:
        return False
    if words[0][:1] != other_words[0][:1] and other not in _NVCC_MACROS:
        return False  # A name's first letter is often a tag, as in DDEBUG, and is seldom mistyped.
    if re.sub(r"\D", "", a) != re.sub(r"\D", "", b) or (re.search(r"\d", a) and other not in _NVCC_MACROS):
        return False
    if (
        other in _NVCC_MACROS
        and name.startswith("__")
        and min(len(a), len(b)) > 2
        and (a.startswith(b) or b.startswith(a))
    ):
        return True  # VERSION for VER, or CUDA for CUDACC
    same = next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    a, b = a[same:], b[same:]
    return a[1:] == b[1:] or a[1:] == b or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


def _is_a_word_of_its_own(name: str, meant: str, unit: Unit) -> bool:
    """Whether another name in the file has the odd word too, as `HAS_MGPU` has that of `_WITHMGPU`."""
    pairs = zip(name.strip("_").upper().split("_"), meant.strip("_").upper().split("_"), strict=False)
    odd = [word for word, other in pairs if not (word.startswith(other) or other.startswith(word))]
    ends = {word[at:] for word in odd for at in range(len(word) - _SHORTEST_WORD + 1)}
    ends = {end for end in ends if not any(word.endswith(end) for word in meant.upper().split("_")) or end in odd}
    others = (word for word in unit.words.split() if word != name)
    return _letters(name) != _letters(meant) and any(not ends.isdisjoint(each.upper().split("_")) for each in others)


def _known_names(project: Project) -> frozenset[str]:
    return project.presence.macros.names | PREDEFINED | COMPILER_MACROS | LOOKALIKE_MACROS


@cache
def _built_in() -> _Neighbours:
    return _Neighbours(PREDEFINED | COMPILER_MACROS)


def _defined(project: Project) -> _Neighbours:
    return _Neighbours(project.presence.macros.names)


class Misspellings:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._macros = project.presence.macros
        self._known = project.lasting(_known_names)
        self._meant: dict[str, str | None] = {}

    def near_checked(self) -> list[Unit]:
        """The other files that may misspell a macro which a checked file defines."""
        project = self._project
        defined = {define.name for unit in project.checked for define in unit.summary.defines}
        if project.is_whole_tree or not defined:
            return []
        texts = {arm.condition for unit in project.units for arm in unit.summary.arms}
        bodies = (define.body for unit in project.units for define in unit.summary.defines)
        texts.update(body for body in bodies if body and "defined" in body)
        neighbours = _Neighbours(defined)
        slips = filter(neighbours.of, words_of(" ".join(texts)) - self._known)
        return project.unchecked_among(union(unit.bit for name in slips for unit in project.mentioning(name)))

    def in_file(self, unit: Unit) -> Iterator[Slip]:
        summary, presence = unit.summary, self._project.presence
        if not summary.arms and not summary.defines:
            return
        tested = words_of(" ".join({arm.condition for arm in summary.arms}))
        for name in sorted(dependence_of(self._project).words(unit) - self._known):
            is_tested = name.isupper() or name in tested
            if not is_tested or (meant := self._meaning(name)) is None:
                continue
            is_own = meant not in PREDEFINED and meant not in COMPILER_MACROS
            if is_own and (_is_a_word_of_its_own(name, meant, unit) or not self._can_reach(meant, unit)):
                continue
            for index, arm in enumerate(summary.arms):
                if (
                    name in arm.condition
                    and possibly(presence.tested(unit, index))
                    and not _spares_a_header(unit, index)
                ):
                    is_bare = arm.keyword.endswith("def")
                    yield from self._slips(unit, name, meant, arm.condition, arm.condition_start, is_bare)
            for define in summary.defines:
                body = define.body or ""
                if name not in body or ";" in (body := blank_all_but_code(body)):
                    continue
                is_macro = meant in _NVCC_MACROS or re.search(rf"\bdefined[\s(]+{name}\b", body)
                is_parameter = name in words_of(define.parameters or "")
                if is_macro and not is_parameter and possibly(presence.of_arm(unit, define.arm)):
                    yield from self._slips(unit, name, meant, body, define.body_start, False)

    def _slips(self, unit: Unit, name: str, meant: str, text: str, offset: int, is_bare: bool) -> Iterator[Slip]:
        if meant in words_of(text):  # both spellings on purpose
            return
        for at in occurrences(name, text):
            before = text[:at]
            if _is_macro_argument(before) or "##" in before[-4:] + text[at + len(name) :][:4]:
                continue
            is_defined_test = is_bare or bool(re.search(r"\bdefined[\s(]+$", before))
            span = unit.span(offset + at, offset + at + len(name))
            yield Slip(name, meant, span, is_defined_test, self._definition(meant))

    def _meaning(self, name: str) -> str | None:
        if name not in self._meant:
            self._meant[name] = None
            if len(name) >= _SHORTEST and not name[0].isdigit():
                close = _built_in().of(name)
                if not close and name.startswith("__CUDA"):
                    close = [other for other in sorted(_NVCC_MACROS) if _is_slip(name, other)]
                if not close and not name.islower() and not is_of_system(name):
                    close = [
                        other for other in self._project.lasting(_defined).of(name) if self._may_be_meant(name, other)
                    ]
                if close and not is_other_platform(name) and not self._comes_from_outside(name, close[0]):
                    self._meant[name] = close[0]
        return self._meant[name]

    def _may_be_meant(self, name: str, other: str) -> bool:
        """Leading underscores and case tell a library's public switch from its inner one."""
        is_same_kind = len(name) - len(name.lstrip("_")) == len(other) - len(other.lstrip("_"))
        if name.startswith("__") and _letters(name) == _letters(other):
            return False  # compilers and C libraries have such pairs
        return is_same_kind and name.isupper() == other.isupper() and not other.startswith("__culint")

    def _can_reach(self, name: str, unit: Unit) -> bool:
        """Whether a file that is compiled with this one defines a macro, or a flag does outside a comment."""
        project, includes = self._project, self._project.includes
        together = union(map(includes.closure, (unit, *project.units_in(includes.ancestors(unit)))))
        definers = self._macros.definers.get(name, 0)
        if definers & (together | unit.bit):
            return True
        passed = (line for text in project.build_texts if name in text for line in text.splitlines() if name in line)
        is_passed = [not line.lstrip().startswith("#") for line in passed]
        return any(is_passed) if is_passed or definers else True

    def _comes_from_outside(self, name: str, meant: str) -> bool:
        """Whether it also stands in a comment, a string or code, or switches on the macro that it resembles."""
        for unit in self._project.mentioning(name):
            text = unit.source.text
            for at in occurrences(name, text):
                is_directive = re.match(r"\s*#\s*(?:if|el|endif|define|error|warning)", _logical_line(text, at))
                if not is_directive and (meant not in _NVCC_MACROS or _is_declared_or_passed(text, at)):
                    return True
            for define in self._macros.defines_in(unit).get(meant, ()):
                if any(name in words_of(unit.summary.arms[i].condition) for i in unit.arms_around(define.arm)):
                    return True
        return False

    def _definition(self, name: str) -> Span | None:
        for unit in self._project.units_in(0 if name in PREDEFINED else self._macros.definers.get(name, 0)):
            for define in self._macros.defines_in(unit)[name]:
                if define.body is not None and name not in COMPILER_MACROS:
                    return unit.span(define.start, define.body_start)
        return None


def _spares_a_header(unit: Unit, index: int) -> bool:
    """`#ifndef X_H` around an `#include` names that header's guard. If it is wrong, the header guards itself."""
    arm = unit.summary.arms[index]
    is_guard = arm.keyword == "ifndef" and bool(_HEADER_GUARD.search(arm.condition))
    return is_guard and any(include.arm == index for include in unit.summary.includes)


def _is_macro_argument(before: str) -> bool:
    """Whether the text ends inside the brackets of a call, where a name may be pasted or be a feature's."""
    while (shorter := re.sub(r"\([^()]*\)", "", before)) != before:
        before = shorter
    return bool(re.search(r"\b(?!(?:defined|and|or|not)\b)\w+\s*\(", before))


def _logical_line(text: str, at: int) -> str:
    start = text.rfind("\n", 0, at) + 1
    while start and text[max(0, start - 3) : start].rstrip("\r\n").endswith("\\"):
        start = text.rfind("\n", 0, start - 1) + 1
    return text[start:at]


def _is_declared_or_passed(text: str, at: int) -> bool:
    line = _logical_line(text, at)
    return not re.search(r"//|/\*|^\s*\*", line) or line.endswith("-D ")
