"""Tests that varied on older toolkits or targets, and have one result on all that are still supported."""

from collections.abc import Iterator
from typing import NamedTuple

from culint.checks.conditions.measures import Axis
from culint.checks.conditions.pruning import body_span, dead_arms, pruned, replaced, resolved
from culint.checks.conditions.shapes import AND, NOT
from culint.checks.conditions.sites import Sites
from culint.checks.conditions.terms import Group, Site, Term, result_in
from culint.cuda.configs import Configs
from culint.cuda.truth import possibly
from culint.diagnostics.findings import Fix, Label
from culint.source.spans import Span


class Settled(NamedTuple):
    group: Group
    result: bool


class Outcome(NamedTuple):
    """What settled operands do to their condition."""

    result: bool | None
    fix: Fix | None
    dead: tuple[Span, ...] = ()
    labels: tuple[Label, ...] = ()
    enforces_floor: bool = False


def context_of(site: Site, axis: Axis, everything: Configs) -> Configs:
    """What the tests of one axis, on the way to a condition, let through. Tests of anything else imply nothing."""
    sites = site.unit.project.shared(Sites)
    for index, is_taken in site.on_the_way():
        passed = sites.of_arm(site.unit, index).root
        if passed.axis is axis:
            everything &= possibly(passed.truth.true if is_taken else passed.truth.false)
    return everything


class Search(NamedTuple):
    """`everything` is every configuration that gets to the condition, and `supported` those of them that are left."""

    axis: Axis
    everything: Configs
    supported: Configs
    domain: Configs

    def settled_in(self, root: Term) -> list[Settled]:
        has_minor = any(threshold.is_minor for threshold in root.thresholds())
        return list(self._within((), (root,), has_minor))

    def _within(self, above: tuple[Term, ...], parts: tuple[Term, ...], has_minor: bool) -> Iterator[Settled]:
        own = tuple(part for part in parts if self._is_understood(part))
        if own and (settled := self._settled(Group(above, own))):
            yield settled
            parts = tuple(part for part in parts if part not in own)
        for part in parts:
            is_half = has_minor and any(test.is_major or test.is_minor for test in part.thresholds())
            if part in own and is_half:
                continue
            if part in own and len(own) > 1 and (settled := self._settled(Group(above, (part,)))):
                yield settled
            elif part.parts:
                yield from self._within((*above, part), part.parts, has_minor)

    def _settled(self, group: Group) -> Settled | None:
        result = result_in(group.truth, self.supported)
        is_history = result_in(group.truth, self.everything) is None or any(map(_is_ancient, group.leaves()))
        return Settled(group, result) if result is not None and is_history else None

    def _is_understood(self, term: Term) -> bool:
        """Not if it holds a mistaken number, or one so far ahead that nothing known tells it from a constant."""
        if term.axis is not self.axis or not all(map(self._is_understood, term.parts)):
            return False
        if term.is_presence or (term.operator == NOT and term.parts[0].is_presence):
            return self.axis is Axis.TOOLKIT
        if term.threshold and term.threshold.is_mistaken:
            return False
        leaves = term.leaves()
        is_minor = all(leaf.threshold and leaf.threshold.is_minor for leaf in leaves)
        is_trivial = is_minor or all(leaf.is_presence for leaf in leaves)
        return term.result_in(self.domain) is None or is_trivial or any(map(_is_ancient, leaves))


def _is_ancient(leaf: Term) -> bool:
    """Whether it names a release older than any that is modelled."""
    test = leaf.threshold
    if not test or test.is_minor or not test.scale.is_plausible(test.number):
        return False
    return test.number <= test.scale.encode(test.scale.releases[0])


def outcome_of(site: Site, found: list[Settled]) -> Outcome:
    known = {operand: each.result for each in found for operand in each.group.operands}
    result, edits = pruned(site, site.root, known)
    if site.kind in ("code", "host"):
        return Outcome(result, None, enforces_floor=_is_asserted(site))
    if site.kind == "define":
        if result is not None:
            edit = replaced(site, site.span(site.root.shape.outer), str(int(result)))
            return Outcome(result, Fix(f"replace it with {int(result)}", (edit,)))
        if not _stays_a_truth_value(site.root, known):
            edits = tuple(replaced(site, site.span(term.shape.outer), str(int(known[term]))) for term in known)
    if result is None:
        return Outcome(None, Fix("remove the operand", edits))
    unit = site.unit
    dead = dead_arms(unit, site.arm, result)
    return Outcome(
        result,
        Fix("remove the dead branch" if dead else "remove the condition", resolved(unit, site.arm, result)),
        tuple(body_span(unit, index) for index in dead),
        tuple(Label(unit.directive_span(index), "never taken") for index in dead if index != site.arm),
        enforces_floor=any(error.arm in dead for error in unit.summary.errors),
    )


def _stays_a_truth_value(root: Term, known: dict[Term, bool]) -> bool:
    """`TEST && FLAGS` is 0 or 1, which `FLAGS` alone need not be."""
    if root.operator == NOT or not root.parts:
        return bool(root.parts or root.shape.sides)
    left = [part for part in root.parts if known.get(part) is not (root.operator == AND)]
    return len(left) > 1 or _stays_a_truth_value(left[0], known)


def _is_asserted(site: Site) -> bool:
    before = site.unit.source.text[max(0, site.start - 80) : site.start]
    return before.rstrip("( \t\r\n").lower().endswith("static_assert")
