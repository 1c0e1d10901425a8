"""Numbers that are written in another scale than the quantity they are compared with."""

import re
from collections.abc import Iterator

from culint.analysis.conditions.measures import Axis
from culint.analysis.conditions.terms import Site, Term, Threshold, quoted
from culint.analysis.findings import Edit, Finding, Fix, Label, arch_names, toolkit_names
from culint.analysis.values import COMPARISONS
from culint.cuda.configs import union
from culint.cuda.scales import MAJOR
from culint.cuda.toolkits import Version
from culint.cuda.wording import listed

_DECIMAL = re.compile(r"[1-9][\d']*(?=[uUlL]*$)")
# Code from the days of compute capability 1.x and 2.x, in which 110 and 120 are right.
_TESLA_OR_FERMI = re.compile(r"__CUDA_ARCH__\W*\b(?:130|200|210)\b")


def wrong_capabilities(site: Site) -> Iterator[Finding]:
    return _wrong_scales(site, of_gpu=True)


def wrong_versions(site: Site) -> Iterator[Finding]:
    return _wrong_scales(site, of_gpu=False)


def _wrong_scales(site: Site, of_gpu: bool) -> Iterator[Finding]:
    for leaf in site.root.leaves():
        test = leaf.threshold
        if test and not test.is_minor and (not test.scale.product) == of_gpu:
            meant = test.scale.meant_by(test.number)
            if meant and not (of_gpu and _is_from_before_kepler(site, test)):
                yield from _finding(site, leaf, test, *meant)


def _is_from_before_kepler(site: Site, test: Threshold) -> bool:
    return test.number in (100, 110, 120) and any(
        _TESLA_OR_FERMI.search(arm.condition) for arm in site.unit.summary.arms
    )


def _finding(site: Site, leaf: Term, test: Threshold, meant: Version, patch: int) -> Iterator[Finding]:
    scale, compare = test.scale, COMPARISONS[test.symbol]
    right = scale.encode(meant) + patch
    releases = list(test.measure.axis.versions) if test.measure else scale.releases
    wrong = [v for v in releases if compare(scale.encode(v), test.number) != compare(scale.encode(v), right)]
    if not wrong:
        return
    result = "true" if compare(scale.encode(wrong[0]), test.number) else "false"
    if test.measure:
        axis = test.measure.axis
        failing = union(axis.versions[version] for version in wrong)
        where = axis.describe(failing)
        archs, toolkits = (arch_names(failing & site.domain), ()) if axis is Axis.GPU else ((), toolkit_names(failing))
    else:
        where = f"{scale.product} " + (
            listed([str(v) for v in wrong]) if len(wrong) < 3 else f"{wrong[0]} to {wrong[-1]}"
        )
        archs = toolkits = ()
    named = f"{scale.product or 'compute capability'} {meant}"
    subject, number = quoted(site.spelling(test.subject)), site.span(test.number_range)
    is_expressible = scale.packing != MAJOR or not meant.minor
    digits = _DECIMAL.match(site.spelling(test.number_range))
    edit = Edit(site.unit.span(number.start, number.start + digits.end()), b"%d" % right) if digits else None
    yield Finding(
        f"{subject} is {right} for {named}, not {test.number}, so this test is {result} on {where}",
        Label(site.span_of([leaf]), f"{test.number} is not in the scale of {subject}"),
        help=f"write {right} for {named}" if is_expressible else "compare the minor as well as the major",
        archs=archs,
        toolkits=toolkits,
        fix=Fix(f"write {right}", (edit,)) if edit and is_expressible else None,
    )
