"""Tests that varied on older toolkits or targets, and have one result on all that are still supported."""

from collections.abc import Iterator
from typing import NamedTuple

from culint.checks.conditions.chains import body_span, dead_arms
from culint.checks.conditions.measures import Axis
from culint.checks.conditions.pruning import pruned
from culint.checks.conditions.shapes import NOT
from culint.checks.conditions.sites import Sites
from culint.checks.conditions.terms import Group, Site, Term, result_in
from culint.cuda.configs import Configs
from culint.cuda.toolkits import Version
from culint.cuda.truth import possibly
from culint.diagnostics.findings import Fix, Label
from culint.diagnostics.wording import listed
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


def outcome_of(site: Site, found: list[Settled], supported: Configs, oldest: Version | None = None) -> Outcome:
    """`oldest` is the toolkit that has settled the tests, if it is one."""
    known = {operand: each.result for each in found for operand in each.group.operands}
    unit, result = site.unit, pruned(site, site.root, known).result
    dead = dead_arms(unit, site.arm, result) if site.kind == "directive" and result is not None else []
    if _is_asserted(site) or any(error.arm in dead for error in unit.summary.errors):
        return Outcome(result, None, enforces_floor=True)
    if site.kind == "host":
        return Outcome(result, None)
    from culint.checks.conditions.removal import Removal, explains_old_test  # most runs have nothing stale

    removal = Removal(supported, explains_old_test(oldest))
    edits = removal.edits(site, known)
    if result is None:
        title = "remove the operand"
    elif site.kind == "define":
        title = f"replace it with {int(result)}"
    else:
        title = "remove the dead branch" if dead or not result else "remove the condition"
    if flags := removal.resolved_flags:
        title += f", and the tests of {listed([f'`{name}`' for name in flags])}"
    return Outcome(
        result,
        Fix(title, edits) if edits else None,
        tuple(body_span(unit, index) for index in dead),
        tuple(Label(unit.directive_span(index), "never taken") for index in dead if index != site.arm),
    )


def _is_asserted(site: Site) -> bool:
    before = site.unit.code[: site.start] if site.kind == "code" else site.unit.source.text[: site.start]
    return before.rstrip("( \t\r\n")[-20:].lower().endswith("static_assert")
