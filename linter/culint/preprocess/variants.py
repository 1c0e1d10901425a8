"""A range of a file as tokens, with its `#if`s and macros applied, in as few variants as will do."""

from bisect import bisect_left
from collections.abc import Callable
from typing import TypeAlias

from culint.cuda.configs import DEVICE, union
from culint.cuda.truth import Layered, by_default, possibly, surely
from culint.parse.expansion import ExpansionLimitError
from culint.parse.outline import chain_from
from culint.parse.plain_cxx import ends_statement
from culint.parse.summary import TOP_LEVEL
from culint.parse.tokens import Token, tokenize_code
from culint.preprocess.forking import expansions
from culint.preprocess.macros import UNDEFINED, State
from culint.preprocess.unit import Unit

Variant: TypeAlias = tuple[Layered, list[Token]]

MAX_VARIANTS = 48
# A chain whose arms are whole statements needs no variants: it becomes `if (ARM(index)) {...} else ...`.
ARM = "__culint_arm"


def token_variants(
    unit: Unit, start: int, end: int, within: Layered, keep: Callable[[str], object] = lambda _: False
) -> list[Variant]:
    """Macros that `keep` names stay unexpanded. Raises ExpansionLimitError."""
    macros = unit.project.presence.macros
    followed: dict[int, State] = {}

    def lookup(name: str, offset: int) -> State:
        state = UNDEFINED if keep(name) else macros.lookup(unit, name, offset)
        if id(state) not in followed:
            followed[id(state)] = _with_default_switches(state, within)
        return followed[id(state)]

    selected = _ArmSelector(unit, start, end).select(start, end, within)
    return _limited(
        [
            way
            for where, tokens in selected
            for way in expansions(tokens, where, macros.names, lookup, elides_copies=not within & DEVICE)
        ]
    )


def _with_default_switches(state: State, within: Layered) -> State:
    """Follow only the definitions of a build that sets no unknown switch, or each switch would double the variants."""
    if len(state) == 1 or possibly(within) & ~union(map(by_default, state.values())):
        return state
    return {meaning: surely(by_default(where)) for meaning, where in state.items()}


def _limited(variants: list[Variant]) -> list[Variant]:
    if len(variants) > MAX_VARIANTS:
        raise ExpansionLimitError(f"a function has more variants than the limit of {MAX_VARIANTS}")
    return variants


class _ArmSelector:
    def __init__(self, unit: Unit, start: int, end: int) -> None:
        self._unit = unit
        self._arms = unit.summary.arms
        self._presence = unit.project.presence
        self._end = end
        self._tokens = tokenize_code(unit.source.text, start, end)

    def select(self, start: int, end: int, within: Layered) -> list[Variant]:
        variants: list[Variant] = [(within, [])]
        while (first := self._next_arm(start, end)) is not None:
            arm = self._arms[first]
            before = self._between(start, arm.start)
            for _, tokens in variants:
                tokens += before
            variants = _limited([new for variant in variants for new in self._through_chain(first, *variant)])
            start = arm.chain_end
        rest = self._between(start, end)
        return [(where, tokens + rest) for where, tokens in variants]

    def _next_arm(self, start: int, end: int) -> int | None:
        index = bisect_left(self._arms, start, key=lambda arm: arm.start)
        return index if index < len(self._arms) and self._arms[index].start < end else None

    def _between(self, start: int, end: int) -> list[Token]:
        low, high = (bisect_left(self._tokens, offset, key=lambda token: token[1]) for offset in (start, end))
        return self._tokens[low:high]

    def _through_chain(self, first: int, where: Layered, before: list[Token]) -> list[Variant]:
        if self._arms[first].previous != TOP_LEVEL:
            return [(where, before)]  # the range began in an earlier arm of this chain
        outcomes: list[tuple[int | None, list[Variant]]] = []
        untaken = where
        for index in chain_from(self._arms, first):
            arm, truth = self._arms[index], self._presence.condition(self._unit, index)
            if arm.body_start <= self._end <= arm.body_end:  # the range ends in this arm, so it is the one that counts
                return [(w, before + tokens) for w, tokens in self.select(arm.body_start, self._end, where)]
            if possibly(taken := untaken & truth.true):
                outcomes.append((index, self.select(arm.body_start, arm.body_end, taken)))
            untaken &= truth.false
        if possibly(untaken):
            outcomes.append((None, [(untaken, [])]))
        if len(outcomes) > 1 and self._are_statements(first, before, outcomes):
            return [(where, before + self._as_if_statement(outcomes))]
        return [(w, before + tokens) for _, variants in outcomes for w, tokens in variants]

    def _are_statements(
        self, first: int, before: list[Token], outcomes: list[tuple[int | None, list[Variant]]]
    ) -> bool:
        chain_end = self._arms[first].chain_end
        following = self._between(chain_end, chain_end + 200)[:1]
        if not before or not ends_statement(before) or (following and following[0][0] == "else"):
            return False
        return all(len(variants) == 1 and _is_whole_statements(variants[0][1]) for _, variants in outcomes)

    def _as_if_statement(self, outcomes: list[tuple[int | None, list[Variant]]]) -> list[Token]:
        tokens: list[Token] = []
        for index, ((_, body),) in outcomes:
            if index is not None:
                head = ("else",) * bool(tokens) + ("if", "(", ARM, "(", str(index), ")", ")", "{")
                tokens += ((text, self._arms[index].start, None) for text in head)
                tokens += (*body, (";", self._arms[index].body_end, None), ("}", self._arms[index].body_end, None))
        return tokens


def _is_whole_statements(tokens: list[Token]) -> bool:
    depth = 0
    for text, _, _ in tokens:
        depth += (text in "({") - (text in ")}")
        if depth < 0:
            return False
    return not depth and ends_statement(tokens) and not (tokens and tokens[0][0] == "else")
