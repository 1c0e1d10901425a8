"""Tests of the GPU that cannot vary, and operands that cannot change a result."""

from collections.abc import Iterator

from culint.checks.conditions.measures import Axis
from culint.checks.conditions.pruning import without
from culint.checks.conditions.shapes import AND, OR
from culint.checks.conditions.sites import Sites
from culint.checks.conditions.terms import Group, Site, Term, Threshold, joined, result_in
from culint.cuda.configs import DEVICE, FUTURE, Configs
from culint.cuda.toolkits import Version
from culint.cuda.truth import possibly
from culint.diagnostics.findings import Finding, Fix, Label


def _varying(site: Site, term: Term, axis: Axis) -> list[Term]:
    """The operands that each do something by themselves: a number from the future does not, yet."""
    domain = DEVICE if axis is Axis.GPU and site.kind != "host" else site.domain
    return [part for part in term.parts if part.axis is axis and part.result_in(domain) is None]


def _is_about_the_minor(term: Term) -> bool:
    return any(test.is_minor for test in term.thresholds()) and all(test.is_minor for test in term.thresholds())


def constant_tests(site: Site) -> Iterator[Finding]:
    for path in site.root.walk():
        term = path[-1]
        operands = _varying(site, term, Axis.GPU) if term.operator in (AND, OR) else []
        # Apart, because `major == 10 && minor == 2` only names a GPU that may yet exist.
        for is_minor in (False, True):
            alike = [part for part in operands if _is_about_the_minor(part) == is_minor]
            group = _fewest(Group(path, tuple(alike)), site.domain) if len(alike) > 1 else None
            if group and site.is_as_it_looks():
                yield _constant(site, group)
    yield from _shadowed(site)


def _fewest(group: Group, domain: Configs) -> Group | None:
    """As few of the operands as still have one result."""
    if result_in(group.truth, domain) is None:
        return None
    for operand in group.operands:
        fewer = Group(group.above, tuple(other for other in group.operands if other is not operand))
        if result_in(fewer.truth, domain) is not None:
            group = fewer
    return group


def _constant(site: Site, group: Group) -> Finding:
    is_or = group.above[-1].operator == OR
    result = "true" if is_or else "false"
    return Finding(
        f"{site.quoted(group)} is {result} on every GPU",
        Label(site.span_of(group.operands), f"always {result}"),
        help=f"check the bounds, or join these with `{AND if is_or else OR}`",
    )


def _shadowed(site: Site) -> Iterator[Finding]:
    """`>= 900` after `>= 800` in one chain."""
    root = site.root
    if root.axis is not Axis.GPU or not possibly(root.truth.true) & site.domain & ~FUTURE:
        return
    if any(_is_older_than_known(test) for test in root.thresholds()):
        return  # it is there for GPUs that no known toolkit has
    left = possibly(root.truth.true) & site.domain
    for earlier in site.unit.project.shared(Sites).before(site):
        if earlier.root.axis is Axis.GPU:
            left &= ~earlier.root.truth.certain
            if not left:
                yield Finding(
                    f"{site.quoted(Group((), (root,)))} is never true here, as earlier branches take every such GPU",
                    Label(site.span_of([root]), "never true"),
                    (Label(earlier.span_of([earlier.root]), "is tested first"),),
                    help="test for the narrower set of GPUs first",
                )
                return


def _is_older_than_known(test: Threshold) -> bool:
    oldest = next(iter(Axis.GPU.versions))
    return not test.is_minor and test.scale.encode(Version(1, 0)) <= test.number < test.scale.encode(oldest)


def redundant_operands(site: Site) -> Iterator[Finding]:
    for path in site.root.walk():
        term = path[-1]
        if term.operator in (AND, OR):
            for axis in Axis:
                yield from _implied(site, term, _varying(site, term, axis))


def _implied(site: Site, parent: Term, operands: list[Term]) -> Iterator[Finding]:
    """Later operands are tried first, so of two that say the same, the second is reported."""
    if (
        len(operands) < 2
        or result_in(joined(parent.operator, [part.truth for part in operands]), site.domain) is not None
    ):
        return
    for operand in operands[::-1]:
        others = [other for other in operands if other is not operand]
        if not others or _is_half_of_a_pair(operand, others) or _is_future_proofing(site, operand):
            continue
        rest = joined(parent.operator, [other.truth for other in others])
        can_decide = rest.true & operand.truth.false if parent.operator == AND else rest.false & operand.truth.true
        if not can_decide & site.domain and site.is_as_it_looks():
            operands = others
            can_fix = site.kind == "directive"
            yield Finding(
                f"{site.quoted(Group((), (operand,)))} never changes the result",
                Label(site.span_of([operand]), "makes no difference"),
                tuple(
                    Label(site.span_of([other]), "already decides it") for other in _deciders(parent, operand, others)
                ),
                help="remove it, or correct the operand that covers it",
                fix=Fix("remove the operand", tuple(without(site, parent, [operand]))) if can_fix else None,
            )


def _deciders(parent: Term, operand: Term, others: list[Term]) -> list[Term]:
    if parent.operator == AND:
        return [other for other in others if other.truth.false & operand.truth.false & DEVICE][:1]
    return [other for other in others if other.truth.true & operand.truth.true & DEVICE][:1]


def _is_half_of_a_pair(operand: Term, others: list[Term]) -> bool:
    """`major == 7 && minor == 5` is one comparison, though no other major has a minor of 5."""
    is_whole = len({test.is_minor for test in operand.thresholds()}) > 1
    return not is_whole and any(_is_about_the_minor(other) != _is_about_the_minor(operand) for other in others)


def _is_future_proofing(site: Site, operand: Term) -> bool:
    return any(leaf.threshold and leaf.result_in(site.domain) is not None for leaf in operand.leaves())
