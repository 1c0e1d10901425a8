"""Which macros depend on the target or on a version, by name alone: the filter before any evaluation."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

from culint.cuda.predefined import ARCH_MACROS, TOOLKIT_MACROS, VERSION_MACROS
from culint.cuda.scales import LIBRARY_SCALES
from culint.parse.expansion import Macro
from culint.parse.lexical import words_of
from culint.parse.summary import TOP_LEVEL, Define
from culint.parse.tokens import is_word, tokenize_directive
from culint.preprocess.unit import Unit
from culint.source.reads import Conditions, note

if TYPE_CHECKING:
    from culint.preprocess.project import Project

_WORD_OPERATORS = frozenset(("defined", "and", "or", "not"))
_TESTING = frozenset(("<", "<=", ">", ">=", "==", "!=", "defined"))
_END_OF_PREFIX = re.compile(r"(?<=[^_])_(?=.)")


class _Directives:
    """For each word of one file, the macros whose bodies have it and the arms whose conditions do."""

    def __init__(self, unit: Unit) -> None:
        self.in_bodies: dict[str, list[Define]] = defaultdict(list)
        self.in_conditions: dict[str, list[int]] = defaultdict(list)
        for define in unit.summary.defines:
            for word in words_of(define.body) if define.body and not define.body.strip().isdigit() else ():
                self.in_bodies[word].append(define)
        for index, arm in enumerate(unit.summary.arms):
            for word in words_of(arm.condition):
                self.in_conditions[word].append(index)


class Dependence:
    """The sets may hold too much, never too little. They include the prefixes from which a member can be pasted."""

    def __init__(self, project: "Project") -> None:
        self._units = [unit for unit in (*project.units, project.presence.macros.library) if unit.summary.defines]
        self._words: dict[Unit, frozenset[str]] = {}
        self._indexes: dict[Unit, _Directives] = {}

    @cached_property
    def on_target(self) -> frozenset[str]:
        """Those whose body, or whether they are defined, may depend on the target."""
        return self._closure(ARCH_MACROS, self._dependents)

    @cached_property
    def on_configuration(self) -> frozenset[str]:
        """As `on_target`, for the target or the toolkit."""
        return self._closure(VERSION_MACROS, self._dependents, self.on_target)

    @cached_property
    def quantities(self) -> frozenset[str]:
        """Those that stand for a version or a target as a number, or test one against their arguments."""

        def derived(unit: Unit, names: Set[str]) -> Iterator[str]:
            return (define.name for define, name in self._uses(unit, names) if _is_quantity(define, name))

        return self._closure(TOOLKIT_MACROS | ARCH_MACROS, derived, with_prefixes=False).union(LIBRARY_SCALES)

    def with_users(self, names: Set[str]) -> frozenset[str]:
        """These macros, and those that may expand to one of them."""
        return self._closure(
            names, lambda unit, new: (define.name for define, _ in self._uses(unit, new)), with_prefixes=False
        )

    def expressions_of(self, name: str) -> frozenset[str]:
        """The macros that are an expression of another, such as a finished test of it."""
        holders = (unit for unit in self._units if name in self.words(unit))
        return frozenset(define.name for unit in holders for define, _ in self._uses(unit, {name}) if _is_value(define))

    @cached_property
    def pasting_quantities(self) -> dict[str, frozenset[str]]:
        """The macros that make the name of a quantity by pasting, and the arguments with which they do."""
        endings: dict[str, set[str]] = defaultdict(set)
        for name in self.quantities:
            for prefix in _prefixes([name]):
                endings[prefix].add(name.removeprefix(prefix))
        found: dict[str, frozenset[str]] = {}
        for unit in self._holders(endings.keys()):
            for define, prefix in self._uses(unit, endings.keys()):
                if "##" in (define.body or ""):
                    found[define.name] = found.get(define.name, frozenset()).union(endings[prefix])
        return found

    def words(self, unit: Unit) -> frozenset[str]:
        """Those of a file's conditions and of its macros' bodies, known without reading the file."""
        if unit not in self._words:
            texts = {arm.condition for arm in unit.summary.arms}
            texts.update([define.body for define in unit.summary.defines if define.body])
            self._words[unit] = words_of(" ".join(texts))
        return self._words[unit]

    def arms_testing(self, unit: Unit, names: Set[str]) -> list[int]:
        """The arms whose own conditions have one of these words."""
        note(Conditions(unit.path))
        if not unit.summary.arms or not (present := self.words(unit) & names):
            return []
        in_conditions = self._index(unit).in_conditions
        return sorted({index for name in present for index in in_conditions.get(name, ())})

    def _closure(
        self,
        roots: Set[str],
        derive: Callable[[Unit, Set[str]], Iterable[str]],
        known: Set[str] = frozenset(),
        with_prefixes: bool = True,
    ) -> frozenset[str]:
        names, new = set(known), set(roots)
        while new := (new | _prefixes(new) if with_prefixes else new) - names:
            names |= new
            new = {name for unit in self._holders(new) for name in derive(unit, new)}
        return frozenset(names)

    def _holders(self, names: Set[str]) -> list[Unit]:
        wanted = frozenset(names)
        return [unit for unit in self._units if not wanted.isdisjoint(self.words(unit))]

    def _index(self, unit: Unit) -> _Directives:
        if unit not in self._indexes:
            self._indexes[unit] = _Directives(unit)
        return self._indexes[unit]

    def _uses(self, unit: Unit, names: Set[str]) -> Iterator[tuple[Define, str]]:
        in_bodies = self._index(unit).in_bodies
        return ((define, name) for name in in_bodies.keys() & names for define in in_bodies[name])

    def _dependents(self, unit: Unit, names: Set[str]) -> Iterator[str]:
        yield from (define.name for define, _ in self._uses(unit, names))
        if deciding := set(self.arms_testing(unit, names)):
            for index, arm in enumerate(unit.summary.arms):  # an arm comes after those that lead to it
                if arm.parent in deciding or arm.previous in deciding:
                    deciding.add(index)
            yield from (each.name for each in unit.summary.defines if each.arm != TOP_LEVEL and each.arm in deciding)


def _prefixes(names: Iterable[str]) -> set[str]:
    return {name[: end.end()] for name in names for end in _END_OF_PREFIX.finditer(name)}


def _is_value(define: Define) -> bool:
    """Whether a macro's body could stand in an `#if`."""
    if ";" in (define.body or ""):
        return False
    texts = [token[0] for token in tokenize_directive(define.body or "")]
    is_operand = [(is_word(text) and text not in _WORD_OPERATORS) or text[0].isdigit() for text in texts]
    has_two_in_a_row = any(a and b for a, b in pairwise(is_operand))
    return not has_two_in_a_row and not any(text in ("{", "::") or text[-1] == '"' for text in texts)


def _is_quantity(define: Define, through: str) -> bool:
    """Not if it holds a finished test: that is judged once, where it is written, and not at each use."""
    if not _is_value(define):
        return False
    texts = [token[0] for token in tokenize_directive(define.body or "")]
    calls = (texts[index + 1 : index + 3] for index, text in enumerate(texts) if text == through)
    is_called = any(call[:1] == ["("] and call[1:] != [")"] for call in calls)
    is_test = is_called or any(text in _TESTING or "_FEAT_" in text for text in texts)
    return bool((define.parameters or "").strip()) or not is_test


def dependence_of(project: "Project") -> Dependence:
    return project.lasting(Dependence)


def arms_testing_target(unit: Unit) -> list[int]:
    """The arms whose own conditions may depend on the target."""
    if not unit.summary.arms:
        note(Conditions(unit.path))
        return []
    dependence = dependence_of(unit.project)
    return dependence.arms_testing(unit, dependence.on_target)


def through_macros(unit: Unit, offset: int, text: str) -> frozenset[str]:
    """The words of a text, and the tokens of every macro that it may lead to."""
    macros = unit.project.presence.macros
    words = set(words_of(text))
    pending = list(words & macros.names)
    while pending:
        for meaning in macros.meanings(unit, pending.pop(), offset):
            if isinstance(meaning, Macro):
                new = meaning.spellings - words
                words |= new
                pending += new & macros.names
    return frozenset(words)
