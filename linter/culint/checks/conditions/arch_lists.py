"""Chains of `==` that name one GPU of a family and leave out a later one that is built."""

from collections.abc import Iterator
from typing import NamedTuple

from culint.checks.conditions.measures import Axis
from culint.checks.conditions.shapes import NOT
from culint.checks.conditions.sites import Sites
from culint.checks.conditions.terms import Site, Term, Threshold
from culint.cuda.configs import of_targets, union
from culint.cuda.toolkits import Version
from culint.cuda.truth import possibly
from culint.diagnostics.findings import Finding, Label, arch_names
from culint.diagnostics.wording import describe_targets, listed

# It was renamed 11.0, and was never of the 10.x family.
_WITHOUT_A_FAMILY = Version(10, 1)


class _Entry(NamedTuple):
    leaf: Term
    test: Threshold
    excludes: bool


def incomplete_lists(site: Site) -> Iterator[Finding]:
    entries = _entries(site.root)
    if not entries or not (images := site.unit.build.images):
        return
    sites = site.unit.project.shared(Sites)
    others = [other.root for other in (*sites.before(site), *sites.later(site))]
    elsewhere = {capability for root in others for capability in _entries(root)}
    if len({*entries, *elsewhere}) < 2:
        return
    built = of_targets(image.target.plain if site.kind == "host" else image.virtual for image, _ in images)
    unclaimed = (
        built & site.reach & site.domain & ~union(root.truth.certain for root in others if root.axis is Axis.GPU)
    )
    for named, (leaf, test, excludes) in entries.items():
        family = [v for v in Axis.GPU.versions if v.major == named.major and v != _WITHOUT_A_FAMILY]
        is_first = named == min(v for v in entries if v.major == named.major)
        if not is_first or any(v > named for v in elsewhere.intersection(family)):
            continue
        alike = possibly(site.root.truth.false if excludes else site.root.truth.true)
        missing = unclaimed & ~alike & union(Axis.GPU.versions[v] for v in family if v > named and v not in entries)
        if missing and alike & Axis.GPU.versions[named]:
            numbers = [str(test.scale.encode(v)) for v in Axis.GPU.versions_in(missing)]
            yield Finding(
                f"this list names {named} but not {describe_targets(missing)}, which the project also builds for",
                Label(site.span_of([leaf]), f"leaves out the rest of the {named.major}.x family"),
                help=f"add {listed(numbers)}, or compare the major alone",
                archs=arch_names(missing),
            )


def _entries(root: Term) -> dict[Version, _Entry]:
    """Not the tests of a family macro, whose 1000 is what 10.3 runs too."""
    entries = {}
    for *above, leaf in root.walk():
        test = leaf.threshold
        if test and leaf.axis is Axis.GPU and not (test.direction or test.is_major or test.is_minor):
            capability = test.scale.packing.decode(test.number)[0]
            if capability in Axis.GPU.versions and capability != _WITHOUT_A_FAMILY and leaf.reads <= {"__CUDA_ARCH__"}:
                negations = sum(term.operator == NOT for term in above) + (test.symbol == "!=")
                entries[capability] = _Entry(leaf, test, negations % 2 == 1)
    return entries
