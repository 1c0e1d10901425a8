"""A name that means one thing in the host pass and another in a device pass, and the macros that do."""

from collections.abc import Iterable, Iterator
from enum import Enum
from typing import NamedTuple

from culint.checks.abi.splits import Split, disagreeing, split_around
from culint.cuda.configs import Configs
from culint.cuda.truth import ALWAYS
from culint.diagnostics.findings import Label
from culint.parse.expansion import ExpansionLimitError, Macro
from culint.parse.lexical import WORD, words_of
from culint.parse.tokens import Token, spell
from culint.preprocess.dependence import dependence_of
from culint.preprocess.forking import expansions
from culint.preprocess.unit import Unit
from culint.source.spans import Span


class Kind(Enum):
    VALUE = "value"
    TYPE = "type"
    LAYOUT = "layout"  # a class that keeps its name, and so the names of the kernels that take it
    MACRO = "meaning"


class Difference(NamedTuple):
    name: str
    kind: Kind
    failing: Configs
    split: Split  # where it begins
    steps: tuple[Label, ...] = ()

    def through(self, name: str, kind: Kind, span: Span) -> "Difference":
        """As something that depends on it has it."""
        text = f"so does the layout of `{name}`" if kind is Kind.LAYOUT else f"`{name}` depends on `{self.name}`"
        return self._replace(name=name, kind=kind, steps=(*self.steps, Label(span, text)))


def distinct(differences: Iterable[Difference], within: Configs = -1) -> list[Difference]:
    """One for each `#if` at which some begin."""
    by_split: dict[tuple[Split, bool], Difference] = {}
    for each in differences:
        if each.failing & within:
            first = by_split.setdefault((each.split, each.kind is Kind.LAYOUT), each._replace(failing=0))
            by_split[each.split, each.kind is Kind.LAYOUT] = first._replace(
                failing=first.failing | each.failing & within
            )
    return list(by_split.values())


def in_macros(unit: Unit, tokens: Iterable[Token]) -> Iterator[Difference]:
    """Those of the macros that wrote some tokens."""
    project, suspects = unit.project, dependence_of(unit.project).on_target
    for at, path, spelled_at in dict.fromkeys((at, *origin) for _, at, origin in tokens if origin):
        define = project.unit(path).define_at(spelled_at) if path in project.by_path else None
        if define and define.name in suspects and (difference := of_macro(unit, define.name, at)):
            yield _as_used(unit, at, difference)


def of_macro(unit: Unit, name: str, offset: int) -> Difference | None:
    macros = unit.project.presence.macros
    state = macros.lookup(unit, name, offset)
    defined = {each: where for each, where in state.items() if isinstance(each, Macro)}
    failing = disagreeing((each.identity, where) for each, where in defined.items())
    places = ((macros.unit_of(each), each.define.start) for each in defined) if failing else ()
    splits = [split for definer, at in places if definer and (split := split_around(definer, at))]
    # Of the chains that take part in defining a name, the innermost that is not an `#ifndef` of it is the one to show.
    own = [each for each in splits if name not in words_of(each.unit.summary.arms[each.tests].condition)] or splits
    split = max(own, key=lambda each: len(each.unit.arms_around(each.tests)), default=None)
    return Difference(name, Kind.MACRO, failing, split) if split else None


def _as_used(unit: Unit, offset: int, difference: Difference) -> Difference:
    """Named after the macro that is written there, and cut down to the passes in which that one differs too."""
    holder, at = unit.locate(offset)
    presence, word = unit.project.presence, WORD.match(holder.source.text, at)
    used = word[0] if word else ""
    meanings = [each for each in presence.macros.lookup(unit, used, offset) if isinstance(each, Macro)]
    if not meanings or meanings[0].define.parameters is not None:
        used = difference.name
    value = presence.evaluate(unit, offset, used).value
    if all(isinstance(number, int) for number in value) and _is_number(unit, used, offset):
        difference = difference._replace(failing=difference.failing & disagreeing(value.items()))
    if used == difference.name or not (definer := presence.macros.unit_of(meanings[0])):
        return difference
    define = meanings[0].define
    return difference.through(used, Kind.MACRO, definer.span(define.start, define.body_start))


def _is_number(unit: Unit, name: str, offset: int) -> bool:
    """To `#if`, a name that is no macro is 0, whatever it is to C++."""
    macros = unit.project.presence.macros
    try:
        ways = expansions([(name, offset, None)], ALWAYS, macros.names, lambda word, at: macros.lookup(unit, word, at))
    except ExpansionLimitError:
        return False
    return not any(word[0].isalpha() or word[0] == "_" for _, tokens in ways for word in spell(tokens).split())
