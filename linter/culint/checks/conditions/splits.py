"""A minor that is compared on more majors than the one it belongs to."""

from collections.abc import Iterator

from culint.checks.conditions.measures import Axis, toolkits_from
from culint.checks.conditions.pruning import replaced, without
from culint.checks.conditions.shapes import AND, OR
from culint.checks.conditions.sites import Sites
from culint.checks.conditions.terms import Group, Site, Term, Threshold, deciding
from culint.cuda.configs import DEVICE, FUTURE, Configs, union, whole_columns
from culint.cuda.toolkits import NEWEST_TOOLKIT
from culint.cuda.truth import possibly
from culint.diagnostics.findings import Finding, Fix, Label, arch_names, toolkit_names


def split_comparisons(site: Site) -> Iterator[Finding]:
    for *above, leaf in site.root.walk():
        test = leaf.threshold
        if test and test.measure and test.is_minor and test.direction:
            yield from _judge(site, Group(tuple(above), (leaf,)), test, test.measure.axis)


def is_wrong(site: Site, group: Group, axis: Axis, supported: Configs) -> bool:
    """Whether some operands let a minor decide on several majors, even inside a macro.

    They may have one result on all that is supported today, but only until a release has a high enough minor.
    """
    sites, leaves = site.unit.project.shared(Sites), group.leaves()
    macros = (leaf for leaf in leaves if not leaf.threshold and not leaf.is_presence and site.kind != "host")
    conditions = [
        (site, leaves),
        *((each, each.root.leaves()) for leaf in macros for each in sites.expanded(site, leaf)),
    ]
    for condition, wanted in conditions:
        for *above, leaf in condition.root.walk():
            test = leaf.threshold
            if test and leaf in wanted and test.is_mistaken:
                return True
            if test and leaf in wanted and test.is_minor:
                decides = deciding(Group(tuple(above), (leaf,)), condition.truth_of_leaf, site.reach & site.domain)
                if decides & supported and len({version.major for version in axis.versions_in(decides)}) > 1:
                    return True
    return False


def _judge(site: Site, group: Group, test: Threshold, axis: Axis) -> Iterator[Finding]:
    [minor] = group.operands
    decides = deciding(group, site.truth_of_leaf, site.reach & site.domain)
    decides &= site.domain if axis is Axis.TOOLKIT or site.kind == "host" else DEVICE
    majors = sorted({version.major for version in axis.versions_in(decides)})
    major = _major_beside(group, axis)
    upwards = _spreads_upwards(group, major, majors, axis) if len(majors) > 1 else None
    if upwards is None:
        return
    own = majors[0] if upwards else majors[-1]
    # A later major should count as a high minor, and an earlier one as a low minor.
    should_hold = upwards == (test.direction > 0)
    failing = decides & ~axis.of_major(own) & possibly(minor.truth.false if should_hold else minor.truth.true)
    failing &= _supported(site, axis, upwards) & ~_taken_by_later_arms(site, axis, own)
    if not failing or not site.is_as_it_looks():
        return
    whole = Group(group.above, tuple(t for t in group.above[-1].parts if t in (major, minor))) if major else group
    rewritten = _rewritten(site, major, minor, test, own) if major else None
    verdict = f"{'false' if should_hold else 'true'} on {axis.describe(failing)}"
    yield Finding(
        f"{site.quoted(whole)} compares the minor on other majors than {own}, so it is {verdict}",
        Label(site.span_of(whole.operands), verdict),
        help=f"write `{rewritten}`" if rewritten else f"compare the minor only where the major is {own}",
        archs=arch_names(failing) if axis is Axis.GPU else (),
        toolkits=toolkit_names(failing) if axis is Axis.TOOLKIT else (),
        fix=_fix(site, whole, rewritten) if rewritten else None,
    )


def _major_beside(group: Group, axis: Axis) -> Term | None:
    """The bound on the major in the same `&&` or `||`, best of all one that points the same way as the minor's."""
    minor = group.operands[0].threshold
    bounds = [
        (test.direction != (minor and minor.direction), index, part)
        for index, part in enumerate(group.above[-1].parts if group.above else ())
        if (test := part.threshold) and part.axis is axis and test.is_major and test.direction
    ]
    return min(bounds)[2] if bounds else None


def _spreads_upwards(group: Group, major: Term | None, majors: list[int], axis: Axis) -> bool | None:
    """Whether the minor decides on later majors than its own, or on earlier ones. None if it is no version test."""
    minor = group.operands[0].threshold
    if major and major.threshold and minor:
        is_one_bound = major.threshold.direction == minor.direction
        return (minor.direction > 0) == (group.above[-1].operator == AND) if is_one_bound else None
    oldest, *_, future = axis.versions
    is_open_above, is_open_below = majors[-1] == future.major, majors[0] == oldest.major
    is_range = len(majors) == len({v.major for v in axis.versions if majors[0] <= v.major <= majors[-1]})
    return is_open_above if is_range and is_open_above != is_open_below else None


def _supported(site: Site, axis: Axis, upwards: bool) -> Configs:
    """Older releases and GPUs count only if they are known to be supported."""
    floor = site.unit.build.min_cuda
    rows = toolkits_from(floor or NEWEST_TOOLKIT)
    if upwards and (axis is Axis.GPU or not floor):
        return -1
    return rows if axis is Axis.TOOLKIT else whole_columns(rows & DEVICE & ~FUTURE)


def _taken_by_later_arms(site: Site, axis: Axis, own: int) -> Configs:
    """`#elif MAJOR > 11` after `#if MAJOR >= 11 && MINOR >= 4` shows that later majors were thought of."""
    of_own = axis.of_major(own) & site.domain
    later = (other.root for other in site.unit.project.shared(Sites).later(site))
    return union(root.truth.certain for root in later if root.axis is axis and root.result_in(of_own) is False)


def _rewritten(site: Site, major: Term, minor: Term, test: Threshold, own: int) -> str | None:
    if not major.threshold:
        return None
    subject = site.spelling(major.threshold.subject)
    if not subject.replace("->", "_").replace(".", "_").isidentifier():
        subject = f"({subject})"
    return f"{subject} {test.symbol[0]} {own} || ({subject} == {own} && {site.spelling(minor.shape.inner)})"


def _fix(site: Site, whole: Group, rewritten: str) -> Fix:
    parent, (first, second) = whole.above[-1], whole.operands
    needs_brackets = parent.operator != OR and len(parent.parts) > 2
    edit = replaced(site, site.span(first.shape.outer), f"({rewritten})" if needs_brackets else rewritten)
    return Fix("compare the minor on its own major only", (edit, *without(site, parent, [second])))
