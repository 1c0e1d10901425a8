"""Findings for version tests that the oldest toolkit has settled, and for arch tests that the oldest target has."""

import re
from collections.abc import Iterator

from culint.checks.conditions.measures import Axis, toolkits_from
from culint.checks.conditions.other_compiles import OtherCompiles, names_a_platform
from culint.checks.conditions.provision import HEADERS_OF, Provision
from culint.checks.conditions.pruning import replaced
from culint.checks.conditions.sites import Sites
from culint.checks.conditions.splits import is_wrong
from culint.checks.conditions.staleness import Outcome, Search, Settled, context_of, outcome_of
from culint.checks.conditions.terms import Site, deciding, result_in
from culint.cuda.configs import DEVICE, HOST, NVCC, OF_TARGET, OF_TOOLKIT, Configs, of_targets
from culint.cuda.toolkits import TOOLKITS
from culint.diagnostics.findings import Finding, Fix, Label
from culint.parse.tokens import spell, tokenize_code
from culint.source.spans import Span

_COMPLAINT = re.compile(
    r'[^;}]*"[^"\n]*(?:requir|need|must be|at least|or (?:newer|later|higher|above))', re.IGNORECASE
)


def stale_version_test(site: Site) -> Iterator[Finding]:
    found, _ = _settled_versions(site)
    if not found or not site.is_as_it_looks():
        return
    build = site.unit.build
    outcome = outcome_of(site, found, NVCC & toolkits_from(build.min_cuda or TOOLKITS[0]), build.min_cuda)
    if outcome.fix and _erases_a_platform(site, outcome.fix):
        outcome = outcome._replace(fix=None)
    if not (outcome.enforces_floor or _complains_below_the_floor(site, found[0])):
        verdict = f"is always {{}}, as the oldest supported toolkit is CUDA {build.stated_min}"
        yield _finding(site, found, outcome, verdict, build.stated_min_origin, "oldest toolkit")


def _settled_versions(site: Site) -> tuple[list[Settled], list[Settled]]:
    """The stale tests, and those that nvcc has settled but another compile needs."""
    is_version_test = any(leaf.axis is Axis.TOOLKIT and not leaf.is_presence for leaf in site.root.leaves())
    if not is_version_test or (floor := site.unit.build.stated_min) is None:
        return [], []
    rows = toolkits_from(floor)
    if not (site.reach & NVCC or site.reach) & rows:
        return [], []
    context = context_of(site, Axis.TOOLKIT, HOST)
    found = Search(Axis.TOOLKIT, context, context & rows, HOST).settled_in(site.root)
    found = [each for each in found if not is_wrong(site, each.group, Axis.TOOLKIT, context & rows)]
    others = site.unit.project.shared(OtherCompiles)
    doomed = {leaf for each in found for leaf in each.group.leaves()}
    needed = [each for each in found if others.need(site, *each, rows, doomed)]
    return [each for each in found if each not in needed and not _lacks_its_header(site, each)], needed


def _complains_below_the_floor(site: Site, settled: Settled) -> bool:
    """C++'s form of the `#error`: it turns away the release just before the oldest supported one, and says so."""
    floor, end = site.unit.build.stated_min, site.start + len(site.text)
    older = [toolkit for toolkit in TOOLKITS if floor and toolkit < floor]
    if (
        site.kind != "code"
        or not older
        or result_in(settled.group.truth, HOST & OF_TOOLKIT[older[-1]]) is settled.result
    ):
        return False
    text = site.unit.source.text
    return bool(_COMPLAINT.match(spell(tokenize_code(text, end, site.unit.code.find(";", end) + 1))))


def _erases_a_platform(site: Site, fix: Fix) -> bool:
    """It might delete the last sign that the file serves HIP, after which the tests that HIP needs would go too."""
    unit = site.unit
    files = unit.project.files
    if not any(names_a_platform(files[edit.span.path].text[edit.span.start : edit.span.end]) for edit in fix.edits):
        return False
    return any(_settled_versions(other)[1] for other in unit.project.shared(Sites).all if other.unit is unit)


def _lacks_its_header(site: Site, settled: Settled) -> bool:
    """Then the test does not do what it says, and removing a branch would change the program."""
    macros = {name for leaf in settled.group.leaves() for name in leaf.reads if name in HEADERS_OF}
    provision = site.unit.project.shared(Provision)
    return site.kind == "directive" and any(provision.source_lacking(site.unit, site.start, name) for name in macros)


def stale_arch_test(site: Site) -> Iterator[Finding]:
    if not any(leaf.axis is Axis.GPU and not leaf.is_presence for leaf in site.root.leaves()):
        return
    build = site.unit.build
    if not build.images:
        return
    is_host = site.kind == "host"
    oldest = min(image.target if is_host else image.virtual for image, _ in build.images).plain
    domain = site.domain if is_host else DEVICE
    context = site.reach if is_host else context_of(site, Axis.GPU, DEVICE)
    supported = context & of_targets(target for target in OF_TARGET if target.number >= oldest.number)
    found = Search(Axis.GPU, context, supported, domain).settled_in(site.root) if site.reach & supported else []
    found = [each for each in found if not is_wrong(site, each.group, Axis.GPU, supported)]
    if not found or not site.is_as_it_looks():
        return
    outcome = outcome_of(site, found, HOST | supported)
    if outcome.enforces_floor:
        return
    if not is_host and (telling := [each for each in found if _tells_the_passes_apart(site, each)]):
        outcome = Outcome(None, _pass_test_instead(site, telling[0]))
    where = "GPU" if is_host else "target"
    verdict = f"is {{}} on every supported {where}, as the oldest target is {oldest}"
    yield _finding(site, found, outcome, verdict, build.images_origin, "targets")


def _tells_the_passes_apart(site: Site, settled: Settled) -> bool:
    host: Configs = deciding(settled.group, site.truth_of_leaf, site.reach & HOST)
    return bool(host) and result_in(settled.group.truth, host) is not settled.result


def _pass_test_instead(site: Site, settled: Settled) -> Fix | None:
    if site.kind != "directive" or len(settled.group.operands) > 1:
        return None
    test = f"{'' if settled.result else '!'}defined(__CUDA_ARCH__)"
    return Fix(f"test `{test}` instead", (replaced(site, site.span(settled.group.operands[0].shape.outer), test),))


def _finding(site: Site, found: list[Settled], outcome: Outcome, verdict: str, origin: Span | None, of: str) -> Finding:
    first, *others = (Label(site.span_of(each.group.operands), f"always {_word(each.result)}") for each in found)
    if outcome.result is None:
        advice = "remove this test and keep the rest of the condition"
    else:
        advice = f"remove the test, and the code that needs the condition to be {_word(not outcome.result)}"
    return Finding(
        f"{site.quoted(found[0].group)} {verdict.format(_word(found[0].result))}",
        first,
        (*others, *outcome.labels, *([Label(origin, f"sets the {of}")] if origin else [])),
        help=outcome.fix.title if outcome.fix else advice,
        fix=outcome.fix,
        dead=outcome.dead,
    )


def _word(result: bool) -> str:
    return "true" if result else "false"
