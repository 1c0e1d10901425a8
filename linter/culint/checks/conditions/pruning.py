"""The edits that take settled operands out of a condition."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from culint.checks.conditions.shapes import AND, NOT
from culint.checks.conditions.terms import Site, Term
from culint.diagnostics.findings import Edit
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
