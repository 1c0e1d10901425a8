"""Applying one check to every condition of the checked files."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from culint.checks.conditions.sites import Sites
from culint.checks.conditions.terms import Site
from culint.cuda.idioms import CAPABILITY_WORDS, VERSION_GETTERS
from culint.diagnostics.findings import Finding
from culint.preprocess.project import Project

Check: TypeAlias = Callable[[Site], Iterable[Finding]]


def judged_with_macros(project: Project, check: Check) -> Iterator[Finding]:
    """The conditions that macros alone decide, which need no function to be interpreted."""
    for site in project.shared(Sites).all:
        yield from project.attempt(site.unit, check, site)


def judged(project: Project, check: Check) -> Iterator[Finding]:
    yield from judged_with_macros(project, check)
    # A helper's condition is seen once for each way in which it is called.
    found = (finding for site in project.shared(_in_host_code) for finding in project.attempt(site.unit, check, site))
    yield from {finding.primary.span: finding for finding in found}.values()


def sites_beside(site: Site) -> list[Site]:
    """The conditions of a site's file, itself among them."""
    project = site.unit.project
    sites = [*project.shared(Sites).all, *(project.shared(_in_host_code) if site.kind == "host" else ())]
    return [other for other in sites if other.unit is site.unit]


def _in_host_code(project: Project) -> list[Site]:
    is_stated = any(unit.options.capability_helpers for unit in project.checked)
    if not (
        project.checked and (is_stated or any(map(project.mentioning, sorted(CAPABILITY_WORDS | VERSION_GETTERS))))
    ):
        return []
    from culint.checks.conditions.host_sites import host_sites  # it loads the interpreter

    return project.shared(host_sites)
