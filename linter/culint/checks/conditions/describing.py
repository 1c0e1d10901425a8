"""Where the tests of a GPU, a target or a toolkit in C++ code and in macros hold, in words."""

from collections.abc import Iterator

from culint.checks.conditions.host_sites import host_sites
from culint.checks.conditions.sites import Sites
from culint.checks.conditions.terms import Site, Term, quoted
from culint.cuda.configs import EVERY_GPU, Configs, varies_by_target, whole_rows
from culint.cuda.truth import possibly
from culint.diagnostics.wording import describe_admitted, describe_toolkit_range, in_words
from culint.preprocess.unit import Unit


def describe_conditions(unit: Unit, start: int, end: int, passes: Configs) -> list[str]:
    """Those that overlap a range of a checked file. `passes` are the kinds that read the file."""
    project = unit.project
    sites = [*project.shared(Sites).all, *(project.shared(host_sites) if unit.code[start:end].strip() else ())]
    # A helper's condition has a site for each caller, and can hold wherever it does for one of them.
    holds: dict[str, tuple[Site, Configs]] = {}
    for site in sites:
        if site.unit is unit and site.kind != "directive" and site.start < end and start < site.start + len(site.text):
            for term in decided_parts(site.root):
                text = " ".join(site.text[slice(*term.shape.inner)].split())
                holds[text] = site, holds.get(text, (site, 0))[1] | possibly(term.truth.true) & site.domain
    return [f"{quoted(text)} {_verdict(site, where, passes)}" for text, (site, where) in holds.items()]


def decided_parts(term: Term) -> Iterator[Term]:
    """The largest parts that no run-time value or unseen macro enters."""
    if not possibly(term.truth.true & term.truth.false):
        if any(leaf.axis for leaf in term.leaves()):
            yield term
        return
    if term.axis:
        yield term
        return
    for part in term.parts:
        yield from decided_parts(part)


def _verdict(site: Site, where: Configs, passes: Configs) -> str:
    if site.kind != "host":
        words = in_words(where, passes, site.unit.build.min_cuda)
        return f"holds for {words}" if words else "never holds"
    if not where:
        return "never holds"
    toolkits = f" with {describe_toolkit_range(where)}" if site.domain & ~whole_rows(where) else ""
    gpus = describe_admitted(where) if varies_by_target(where, EVERY_GPU) else "every GPU"
    return f"holds on {gpus}{toolkits}"
