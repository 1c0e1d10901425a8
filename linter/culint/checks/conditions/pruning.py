"""The edits that take settled operands out of a condition, and dead arms out of an `#if` chain."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from culint.checks.conditions.shapes import AND, NOT
from culint.checks.conditions.terms import Site, Term
from culint.diagnostics.findings import Edit
from culint.parse.outline import chain_from
from culint.parse.summary import TOP_LEVEL, Arm
from culint.preprocess.unit import Unit
from culint.source.spans import Span


class Pruned(NamedTuple):
    result: bool | None  # set if nothing is left to test
    edits: tuple[Edit, ...] = ()


def replaced(site: Site, span: Span, text: str) -> Edit:
    """Keeps a space where taking out a bracket would join two words."""
    source = site.unit.source.text
    before, after = source[span.start - 1 : span.start], source[span.end : span.end + 1]
    if f"{before}{(text + after)[:1]}".replace("_", "a").isalnum():
        text = " " + text
    if text.strip() and f"{text[-1]}{after or ' '}".replace("_", "a").isalnum():
        text += " "
    return Edit(span, text.encode("latin-1"))


def without(site: Site, parent: Term, gone: Sequence[Term]) -> list[Edit]:
    """Take some operands, but not all, out of an `&&` or `||`, each with one operator."""
    edits, position = [], 0
    for is_gone, run in groupby(parent.parts, gone.__contains__):
        count = len(list(run))
        if is_gone and position:
            start, end = parent.parts[position - 1].shape.outer[1], parent.parts[position + count - 1].shape.outer[1]
            edits.append(replaced(site, site.span((start, end)), ""))
        elif is_gone:
            edits.append(
                replaced(site, site.span((parent.parts[0].shape.outer[0], parent.parts[count].shape.outer[0])), "")
            )
        position += count
    return edits


def pruned(site: Site, term: Term, settled: Mapping[Term, bool]) -> Pruned:
    if term in settled or not term.parts:
        return Pruned(settled.get(term))
    parts = [pruned(site, part, settled) for part in term.parts]
    if term.operator == NOT:
        return parts[0] if parts[0].result is None else Pruned(not parts[0].result)
    neutral = term.operator == AND
    if any(part.result is (not neutral) for part in parts):
        return Pruned(not neutral)
    gone = [part for part, outcome in zip(term.parts, parts, strict=True) if outcome.result is not None]
    if len(gone) == len(parts):
        return Pruned(neutral)
    return Pruned(None, (*without(site, term, gone), *(edit for part in parts for edit in part.edits)))


def dead_arms(unit: Unit, index: int, result: bool) -> list[int]:
    return chain_from(unit.summary.arms, index)[1:] if result else [index]


def body_span(unit: Unit, index: int) -> Span:
    arm = unit.summary.arms[index]
    return unit.span(arm.body_start + 1, max(arm.body_start + 1, _line_start(unit, arm.body_end)))


def resolved(unit: Unit, index: int, result: bool) -> tuple[Edit, ...]:
    """Rewrite a chain, one of whose conditions has a known result."""
    arms = unit.summary.arms
    arm, is_first = arms[index], arms[index].previous == TOP_LEVEL
    endif = arms[chain_from(arms, index)[-1]].body_end

    def lines(first: int, last_end: int) -> Edit:
        return Edit(unit.span(_line_start(unit, first), min(last_end + 1, len(unit.source.data))), b"")

    def up_to(first: int, kept: int) -> Edit:
        return Edit(unit.span(_line_start(unit, first), _line_start(unit, kept)), b"")

    if result and is_first:
        return lines(arm.start, arm.body_start), lines(arm.body_end, arm.chain_end)
    if result:
        condition = unit.span(_keyword_start(arm), arm.condition_start + len(arm.condition))
        return Edit(condition, b"else"), *([up_to(arm.body_end, endif)] if arm.body_end != endif else [])
    if not is_first:
        return (up_to(arm.start, arm.body_end),)
    if arm.following == TOP_LEVEL:
        return (lines(arm.start, arm.chain_end),)
    following = arms[arm.following]
    if following.keyword == "else":
        return lines(arm.start, following.body_start), lines(endif, arm.chain_end)
    prefix = unit.span(_keyword_start(following), _keyword_start(following) + len("el"))
    return up_to(arm.start, following.start), Edit(prefix, b"")


def _keyword_start(arm: Arm) -> int:
    return arm.condition_start - len(arm.keyword)


def _line_start(unit: Unit, hash_sign: int) -> int:
    """A comment before the `#` stays."""
    text = unit.source.text
    start = text.rfind("\n", 0, hash_sign) + 1
    return hash_sign if text[start:hash_sign].strip() else start
