"""Applying one check to every condition of the checked files."""

from collections.abc import Callable, Iterable, Iterator

from culint.analysis.conditions.sites import Sites
from culint.analysis.conditions.terms import Site
from culint.analysis.findings import Finding
from culint.analysis.project import Project


def judged(project: Project, check: Callable[[Site], Iterable[Finding]]) -> Iterator[Finding]:
    for site in project.shared(Sites).all:
        yield from project.attempt(site.unit, check, site)
