"""Numbers that are written in another scale than the quantity they are compared with."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from culint.checks.conditions.measures import Axis
from culint.checks.conditions.shapes import Range
from culint.checks.conditions.terms import Site, Term, Threshold, quoted, result_in
from culint.cuda.configs import DEVICE, HOST, Configs, union
from culint.cuda.scales import CAPABILITY_PACKINGS, MAJOR, VERSION_PACKINGS, Scale
from culint.cuda.toolkits import Version
from culint.cuda.truth import Truth, possibly
from culint.diagnostics.findings import Edit, Finding, Fix, Label, arch_names, toolkit_names
from culint.preprocess.values import COMPARISONS

_DECIMAL = re.compile(r"[1-9][\d']*(?=[uUlL]*$)")
_CALL_WITH_ONE_NUMBER = re.compile(r"(\w+)\s*\(\s*([1-9]\d{0,8})\s*\)")
# Code from the days of compute capability 1.x and 2.x, in which 110 and 120 are right.
_TESLA_OR_FERMI = re.compile(r"__CUDA_ARCH__\W*\b(?:130|200|210)\b")


class _Mistake(NamedTuple):
    subject: str
    written: Range
    scale: Scale
    meant: Version
    right: int
    result: bool  # what the test gives on the first release or GPU that it gets wrong
    where: str
    failing: Configs = 0


def wrong_capabilities(site: Site) -> Iterator[Finding]:
    for leaf, mistake in _mistakes(site, Axis.GPU):
        is_ambiguous = site.spelling(mistake.written) in ("100", "110", "120")
        if not (is_ambiguous and any(_TESLA_OR_FERMI.search(arm.condition) for arm in site.unit.summary.arms)):
            yield _finding(site, leaf, mistake)


def wrong_versions(site: Site) -> Iterator[Finding]:
    return (_finding(site, leaf, mistake) for leaf, mistake in _mistakes(site, Axis.TOOLKIT))


def _mistakes(site: Site, axis: Axis) -> Iterator[tuple[Term, _Mistake]]:
    for leaf in site.root.leaves():
        if test := leaf.threshold:
            mistake = (
                _in_comparison(site, test) if (test.measure.axis if test.measure else Axis.TOOLKIT) is axis else None
            )
        else:
            mistake = _in_argument(site, leaf, axis) if leaf.axis is axis and site.kind != "host" else None
        if mistake:
            yield leaf, mistake


def _in_comparison(site: Site, test: Threshold) -> _Mistake | None:
    scale, compare = test.scale, COMPARISONS[test.symbol]
    if not (reading := scale.meant_by(test.number)):
        return None
    right = scale.encode(reading[0]) + reading[1]
    releases = list(test.measure.axis.versions) if test.measure else scale.releases
    wrong = [v for v in releases if compare(scale.encode(v), test.number) != compare(scale.encode(v), right)]
    if not wrong:
        return None
    failing = union(test.measure.axis.versions[version] for version in wrong) if test.measure else 0
    span_of_releases = " to ".join(map(str, dict.fromkeys((wrong[0], wrong[-1]))))
    where = test.measure.axis.describe(failing) if test.measure else f"{scale.product} {span_of_releases}"
    result = compare(scale.encode(wrong[0]), test.number)
    return _Mistake(site.spelling(test.subject), test.number_range, scale, reading[0], right, result, where, failing)


def _in_argument(site: Site, leaf: Term, axis: Axis) -> _Mistake | None:
    """A macro's scale is the one in which it changes its result at the release or GPU that it is given."""
    call = _CALL_WITH_ONE_NUMBER.fullmatch(site.text, *leaf.shape.inner)
    domain = DEVICE if axis is Axis.GPU else HOST
    scales = [axis.scale(packing) for packing in (CAPABILITY_PACKINGS if axis is Axis.GPU else VERSION_PACKINGS)]
    if not call:
        return None
    readings = (scale.packing.decode(int(call[2])) for scale in scales)
    if any(not rest and _changes_at(leaf.truth, version, axis, domain) for version, rest in readings):
        return None
    for scale in scales:
        if reading := scale.meant_by(int(call[2])):
            right = scale.encode(reading[0])
            truth = site.unit.project.presence.evaluate(site.unit, site.start, f"{call[1]}({right})").truth
            failing = possibly(truth.true ^ leaf.truth.true) & domain
            if failing and _changes_at(truth, reading[0], axis, domain):
                result = bool(leaf.truth.true & failing)
                return _Mistake(
                    call[1], call.span(2), scale, reading[0], right, result, axis.describe(failing), failing
                )
    return None


def _changes_at(truth: Truth, version: Version, axis: Axis, domain: Configs) -> bool:
    versions = list(axis.versions)
    if version not in versions:
        return False
    index = versions.index(version)
    return result_in(truth, union(axis.versions[v] for v in versions[max(0, index - 1) : index + 2]) & domain) is None


def _finding(site: Site, leaf: Term, mistake: _Mistake) -> Finding:
    subject, written, scale, meant, right, result, where, failing = mistake
    named = f"{scale.product or 'compute capability'} {meant}"
    is_expressible = scale.packing != MAJOR or not meant.minor
    digits, start = _DECIMAL.match(site.spelling(written)), site.start + written[0]
    edit = Edit(site.unit.span(start, start + digits.end()), b"%d" % right) if digits else None
    return Finding(
        f"{named} is {right} to {quoted(subject)}, not {quoted(site.spelling(written))}, "
        f"so this test is {str(result).lower()} on {where}",
        Label(site.span_of([leaf]), "compares numbers of different scales"),
        help=f"write {right} for {named}" if is_expressible else "compare the minor as well as the major",
        archs=() if scale.product else arch_names(failing & site.domain),
        toolkits=toolkit_names(failing) if scale.product else (),
        fix=Fix(f"write {right}", (edit,)) if edit and is_expressible else None,
    )
