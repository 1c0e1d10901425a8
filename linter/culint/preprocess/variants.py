"""A range of a file as tokens, with its `#if`s, `#include`s and macros applied, in as few variants as will do."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from operator import attrgetter, itemgetter
from typing import TypeAlias

from culint.cuda.configs import union
from culint.cuda.truth import Layered, by_default, possibly, surely
from culint.parse.expansion import MAX_EXPANDED_TOKENS, ExpansionLimitError
from culint.parse.lexical import WORD
from culint.parse.markers import ARM as ARM
from culint.parse.outline import chain_from
from culint.parse.summary import TOP_LEVEL, Include
from culint.parse.tokens import Token, closing, tokenize_code
from culint.preprocess.forking import TooManyWaysError, expansions
from culint.preprocess.includes import Inclusion
from culint.preprocess.macros import UNDEFINED, State
from culint.preprocess.statement_forks import Forks, NotStatementsError
from culint.preprocess.unit import SPLICED, Unit
from culint.source.spans import Span

Variant: TypeAlias = tuple[Layered, list[Token]]

MAX_VARIANTS = 48
_FEW_WAYS = 3  # as for the host pass and the device passes. With more, a body is not repeated for each.
# `MISSING_INCLUDE("name")` stands for a file that is not in the project, and so may do anything.
MISSING_INCLUDE = "__culint_missing_include"

_STATEMENT_ENDS = (";", "{", "}")
_OFFSET = itemgetter(1)
_START = attrgetter("start")


def token_variants(
    unit: Unit,
    start: int,
    end: int,
    within: Layered,
    keep: Callable[[str], object] = lambda _: False,
    shares_copies: bool = False,
    is_body: bool = False,
) -> list[Variant]:
    """Macros that `keep` names stay unexpanded. Raises ExpansionLimitError.

    The tokens and arms of an included file have numbers that only `unit.locate` and `unit.span` can place.
    """
    macros = unit.project.presence.macros
    followed: dict[int, State] = {}

    def lookup(name: str, offset: int) -> State:
        state = UNDEFINED if keep(name) else macros.lookup(unit, name, offset)
        if len(state) == 1:
            return state
        if id(state) not in followed:
            followed[id(state)] = _with_default_switches(state, within)
        return followed[id(state)]

    def expanded(where: Layered, tokens: list[Token]) -> list[Variant]:
        expand = partial(expansions, within=where, names=macros.names, lookup=lookup, shares_copies=shares_copies)
        if not (is_body and tokens and tokens[0][0] == "{" and closing(tokens, 0) == len(tokens) - 1):
            return expand(tokens)
        try:
            return expand(tokens, most=_FEW_WAYS)
        except TooManyWaysError:
            with suppress(NotStatementsError):
                return [(where, unit.project.lasting(Forks).block(tokens, expand))]
        return expand(tokens)

    selected = _ArmSelector(unit, 0, start, end, Counter()).select(start, end, within)
    return _limited([way for where, tokens in selected for way in expanded(where, tokens)])


def span_of(unit: Unit, tokens: Sequence[Token]) -> Span:
    """Where some tokens of a variant stand. What a macro wrote stands at the macro's name."""
    start, last = min(map(_OFFSET, tokens)), max(tokens, key=_OFFSET)
    while start // SPLICED != last[1] // SPLICED:  # an inclusion is numbered after the one that holds it
        directive: Token = ("#", unit.project.includes.inclusion_at(last[1]).directive, None)
        tokens = [directive if token[1] // SPLICED == last[1] // SPLICED else token for token in tokens]
        start, last = min(map(_OFFSET, tokens)), max(tokens, key=_OFFSET)
    holder, at = unit.locate(last[1])
    text = holder.symbols_text  # whoever has the tokens has noted their range
    if last[2] is None and text.startswith(last[0], at):
        return unit.span(start, last[1] + len(last[0]))
    word = WORD.match(text, at)
    return unit.span(start, last[1] + (len(word[0]) if word else 1))


def _with_default_switches(state: State, within: Layered) -> State:
    """Follow only the definitions of a build that sets no unknown switch, or each switch would double the variants."""
    if possibly(within) & ~union(map(by_default, state.values())):
        return _defined_if_it_may_be(state)
    return {meaning: surely(by_default(where)) for meaning, where in state.items()}


def _defined_if_it_may_be(state: State) -> State:
    """Code that uses a macro compiles only where it is defined, however unclear the condition around that is."""
    (undefined,) = UNDEFINED
    defined = {meaning: where for meaning, where in state.items() if meaning != undefined}
    covered = possibly(union(defined.values()))
    if undefined not in state or by_default(state[undefined]) & covered:
        return state
    if len(defined) == 1:
        defined = dict.fromkeys(defined, surely(covered))
    rest = state[undefined] & ~surely(covered)
    return defined | {undefined: rest} if rest else defined


def _limited(variants: list[Variant]) -> list[Variant]:
    if len(variants) > MAX_VARIANTS:
        raise ExpansionLimitError(f"a function has more variants than the limit of {MAX_VARIANTS}")
    return variants


class _ArmSelector:
    """Reads the range of `root`, or with a `base` a file that it includes. `spliced` counts the tokens of those."""

    def __init__(self, root: Unit, base: int, start: int, end: int, spliced: Counter[Unit]) -> None:
        self._root = root
        self._base = base
        self._unit = root.locate(base)[0]
        self._arms = self._unit.summary.arms
        self._end = end
        self._spliced = spliced
        self._tokens = tokenize_code(self._unit.source.text, start, end)
        if base:
            self._tokens = [(text, base + at, None) for text, at, _ in self._tokens]
            spliced[self._unit] += len(self._tokens) + 1
            if spliced.total() > MAX_EXPANDED_TOKENS:
                raise ExpansionLimitError(f"the files in a body are past the limit of {MAX_EXPANDED_TOKENS:,} tokens")

    def select(self, start: int, end: int, within: Layered, head: Sequence[Token] = ()) -> list[Variant]:
        variants: list[Variant] = [(within, list(head))]
        includes = self._unit.summary.includes
        while True:
            first, nearest = bisect_left(self._arms, start, key=_START), bisect_left(includes, start, key=_START)
            chain_start = self._arms[first].start if first < len(self._arms) else end
            include_start = includes[nearest].start if nearest < len(includes) else end
            before = self._between(start, min(chain_start, include_start, end))
            for _, tokens in variants:
                tokens += before
            if min(chain_start, include_start) >= end:
                return variants
            if chain_start < include_start:
                variants = _limited([new for variant in variants for new in self._through_chain(first, *variant)])
                start = self._arms[first].chain_end
            else:
                include = includes[nearest]
                variants = _limited([new for variant in variants for new in self._through_include(include, *variant)])
                start = include.end

    def _between(self, start: int, end: int) -> list[Token]:
        return self._tokens[self._position(start) : self._position(end)]

    def _position(self, offset: int) -> int:
        return bisect_left(self._tokens, self._base + offset, key=_OFFSET)

    def _through_include(self, include: Include, where: Layered, before: list[Token]) -> list[Variant]:
        includes, directive = self._unit.project.includes, self._base + include.start
        header = includes.resolve(self._unit, include)
        if header is None:
            name = include.name.replace("\\", "/").replace('"', "")
            is_statement = _ends_statement(before) and [token[0] for token in before[-2:]] != ["=", "{"]
            marker = (MISSING_INCLUDE, "(", f'"{name}"', ")", ";")[: 4 + is_statement]
            return [(where, [*before, *((text, directive, None) for text in marker)])]
        is_done = includes.surely_before(self._unit, include.start) & includes.guarded & header.bit
        if is_done or self._is_being_read(header):
            return [(where, before)]
        size = len(header.source.text)
        inner = _ArmSelector(self._root, includes.base_of(Inclusion(header, directive)), 0, size, self._spliced)
        return inner.select(0, size, where, before)

    def _is_being_read(self, header: Unit) -> bool:
        offset = self._base
        while offset >= SPLICED:
            inclusion = self._unit.project.includes.inclusion_at(offset)
            if inclusion.unit is header:
                return True
            offset = inclusion.directive
        return header is self._root

    def _through_chain(self, first: int, where: Layered, before: list[Token]) -> list[Variant]:
        if self._arms[first].previous != TOP_LEVEL:
            return [(where, before)]  # the range began in an earlier arm of this chain
        outcomes: list[tuple[int | None, list[Variant]]] = []
        untaken = where
        for index in chain_from(self._arms, first):
            arm, truth = self._arms[index], self._root.project.presence.condition(self._root, self._base + index)
            if arm.body_start <= self._end <= arm.body_end:  # the range ends in this arm, so it is the one that counts
                return [(w, before + tokens) for w, tokens in self.select(arm.body_start, self._end, where)]
            if possibly(taken := untaken & truth.true):
                # This shows a chain that opens the arm that it starts a statement.
                head = [each for each in before[-1:] if each[0] in _STATEMENT_ENDS]
                inner = self.select(arm.body_start, arm.body_end, taken, head)
                outcomes.append((index, [(w, tokens[len(head) :]) for w, tokens in inner]))
            untaken &= truth.false
        if not any(tokens for _, variants in outcomes for _, tokens in variants):
            return [(where, before)]  # it holds only directives
        if possibly(untaken):
            outcomes.append((None, [(untaken, [])]))
        if len(outcomes) > 1 and self._are_statements(first, before, outcomes):
            before += self._as_if_statement(outcomes)
            return [(where, before)]
        return [(w, before + tokens) for _, variants in outcomes for w, tokens in variants]

    def _are_statements(
        self, first: int, before: list[Token], outcomes: list[tuple[int | None, list[Variant]]]
    ) -> bool:
        following = self._position(self._arms[first].chain_end)
        is_before_else = following < len(self._tokens) and self._tokens[following][0] == "else"
        if not before or not _ends_statement(before) or is_before_else:
            return False
        return all(len(variants) == 1 and _is_whole_statements(variants[0][1]) for _, variants in outcomes)

    def _as_if_statement(self, outcomes: list[tuple[int | None, list[Variant]]]) -> list[Token]:
        tokens: list[Token] = []
        for index, ((_, body),) in outcomes:
            if index is not None:
                start, end = self._base + self._arms[index].start, self._base + self._arms[index].body_end
                head = ("else",) * bool(tokens) + ("if", "(", ARM, "(", str(self._base + index), ")", ")", "{")
                tokens += ((text, start, None) for text in head)
                tokens += (*body, (";", end, None), ("}", end, None))
        return tokens


def _ends_statement(tokens: list[Token]) -> bool:
    """Whether a statement can start after these tokens. A macro's use may be a statement without a semicolon."""
    index = len(tokens) - 1
    if index < 0 or tokens[index][0] in (*_STATEMENT_ENDS, ":"):
        return True
    depth = 0
    while index > 0 and (depth or tokens[index][0] == ")"):
        depth += (tokens[index][0] == ")") - (tokens[index][0] == "(")
        index -= 1
    return tokens[index][0].isupper() and (index == 0 or tokens[index - 1][0] in _STATEMENT_ENDS)


def _is_whole_statements(tokens: list[Token]) -> bool:
    depth = 0
    for text, _, _ in tokens:
        depth += (text in "({") - (text in ")}")
        if depth < 0:
            return False
    return not depth and _ends_statement(tokens) and not (tokens and tokens[0][0] == "else")
