"""The `if` statements around a token, and what NV_IF_TARGET makes of them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from culint.checks.toolkit.expression_types import group_end
from culint.cuda.truth import ALWAYS, Layered
from culint.parse.tokens import Token
from culint.preprocess.macros import LIBRARY_MACROS
from culint.preprocess.unit import Unit


class Branch(NamedTuple):
    """One arm of an `if` statement. All but `is_else` are indexes of tokens."""

    keyword: int
    condition: range
    body: range
    is_else: bool


def branches(words: Sequence[str]) -> list[Branch]:
    found = []
    for index, word in enumerate(words):
        if word == "if" and "(" in words[index + 1 : index + 3]:
            opener = words.index("(", index)
            start = group_end(words, opener)
            end = _statement_end(words, start)
            condition = range(opener + 1, start - 1)
            found.append(Branch(index, condition, range(start, end), is_else=False))
            if end < len(words) and words[end] == "else":
                found.append(Branch(index, condition, range(end + 1, _statement_end(words, end + 1)), is_else=True))
    return found


def _statement_end(words: Sequence[str], index: int) -> int:
    open_ifs = 0
    while index < len(words) and words[index] != "}":
        word = words[index]
        open_ifs += word == "if"
        index = group_end(words, index) if word in ("(", "{") else index + 1
        if word in (";", "{"):
            if not (open_ifs and index < len(words) and words[index] == "else"):
                break
            open_ifs -= 1
    return index


class Reading:
    """A region's tokens for one choice of `#if` arms and of macro definitions."""

    def __init__(self, unit: Unit, tokens: list[Token], where: Layered) -> None:
        self.unit = unit
        self.tokens = tokens
        self.where = where
        self.words = [token[0] for token in tokens]

    @cached_property
    def _branches(self) -> list[Branch]:
        return branches(self.words)

    def kept_in(self, index: int) -> Layered:
        """Where NV_IF_TARGET and its family, which nvcc settles in the preprocessor, keep a token."""
        kept = ALWAYS
        for branch in self._branches:
            if index in branch.body and self._is_target_test(branch):
                test = " ".join(self.words[branch.condition.start : branch.condition.stop])
                truth = self.unit.project.presence.evaluate(self.unit, self.tokens[index][1], test).truth
                kept &= truth.false if branch.is_else else truth.true
        return kept

    def _is_target_test(self, branch: Branch) -> bool:
        spelled = self.tokens[branch.keyword][2]
        return spelled is not None and spelled[0] == LIBRARY_MACROS
