"""Chains of `==` that name one GPU of a family and leave out a later one that is built."""

from collections.abc import Iterator

from culint.analysis.conditions.measures import Axis
from culint.analysis.conditions.sites import Sites
from culint.analysis.conditions.terms import Site, Term
from culint.analysis.findings import Finding, Label, arch_names
from culint.analysis.truth import possibly
from culint.cuda.configs import Configs, of_targets, union
from culint.cuda.toolkits import Version
from culint.cuda.wording import describe_targets, listed
from culint.parse.outline import chain_from

# It was renamed 11.0, and was never of the 10.x family.
_WITHOUT_A_FAMILY = Version(10, 1)


def incomplete_lists(site: Site) -> Iterator[Finding]:
    named = _named(site.root)
    if not named or not site.unit.build.images:
        return
    chain = _chain(site)
    in_chain = {capability for other in chain for capability in _named(other.root)}
    if len(in_chain) < 2:
        return
    is_host = site.kind == "host"
    built = of_targets(image.target.plain if is_host else image.virtual for image, _ in site.unit.build.images)
    for major in sorted({capability.major for capability in named}):
        first = min(capability for capability in named if capability.major == major)
        later = {v for v in Axis.GPU.versions if v.major == major and v > first} - in_chain - {_WITHOUT_A_FAMILY}
        missing = union(Axis.GPU.versions[v] for v in later) & built & site.reach & site.domain
        missing &= _treated_otherwise(site, first) & ~_taken_by_name(chain, site)
        is_last_of_family = not any(v > first and v.major == major for v in in_chain.difference(named))
        if missing and is_last_of_family:
            numbers = [
                str(test.scale.encode(v)) for v in Axis.GPU.versions_in(missing) if (test := named[first].threshold)
            ]
            yield Finding(
                f"this list names {first} but not {describe_targets(missing)}, which the project also builds for",
                Label(site.span_of([named[first]]), f"leaves out the rest of the {major}.x family"),
                help=f"add {listed(numbers)}, or compare the major alone",
                archs=arch_names(missing),
            )


def _named(root: Term) -> dict[Version, Term]:
    named = {}
    for leaf in root.leaves():
        test = leaf.threshold
        if test and leaf.axis is Axis.GPU and not (test.direction or test.is_major or test.is_minor):
            capability = test.scale.packing.decode(test.number)[0]
            # A family macro's 1000 is what 10.3 runs too.
            if capability in Axis.GPU.versions and capability != _WITHOUT_A_FAMILY and leaf.reads <= {"__CUDA_ARCH__"}:
                named[capability] = leaf
    return named


def _chain(site: Site) -> list[Site]:
    if site.kind != "directive":
        return [site]
    arms, sites = site.unit.summary.arms, site.unit.project.shared(Sites)
    first = min(
        [site.arm, *(index for index, _ in site.on_the_way() if arms[index].chain_end == arms[site.arm].chain_end)]
    )
    return [sites.of_arm(site.unit, index) for index in chain_from(arms, first) if arms[index].keyword != "else"]


def _treated_otherwise(site: Site, named: Version) -> Configs:
    truth, member = site.root.truth, Axis.GPU.versions[named] & site.domain
    test = _named(site.root)[named].threshold
    is_excluded = test is not None and (test.symbol == "!=") != _is_negated(site.root, _named(site.root)[named])
    reached = truth.false if is_excluded else truth.true
    return ~possibly(reached) if reached & member else 0


def _is_negated(root: Term, leaf: Term) -> bool:
    path = next(path for path in root.walk() if path[-1] is leaf)
    return sum(term.operator == "!" for term in path) % 2 == 1


def _taken_by_name(chain: list[Site], site: Site) -> Configs:
    return union(other.root.truth.certain for other in chain if other is not site and other.root.axis is Axis.GPU)
