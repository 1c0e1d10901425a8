"""Applying one check to every condition of the checked files."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, TypeAlias

from culint.checks.conditions.measures import Axis
from culint.checks.conditions.sites import Sites
from culint.checks.conditions.terms import Site
from culint.cuda.idioms import CAPABILITY_WORDS, VERSION_GETTERS
from culint.diagnostics.findings import Finding
from culint.parse.python_words import may_compare_a_version
from culint.preprocess.project import Project

if TYPE_CHECKING:
    from culint.checks.conditions.python_sites import PythonSites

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
    if python := project.shared(_in_python):
        from culint.checks.conditions.python_sites import in_python

        yield from (in_python(each) for site in python.sites for each in project.attempt(site.unit, check, site))


def ordered_as_text(project: Project, axis: Axis) -> Iterable[Finding]:
    """Python's comparisons of a capability or a version that is kept as a string."""
    python = project.shared(_in_python)
    return python.ordered_as_text[axis].values() if python else ()


def _in_python(project: Project) -> "PythonSites | None":
    checked = (path for path in project.checked_paths if path.endswith(".py"))
    paths = [path for path in checked if may_compare_a_version(project.files[path].text)]
    if not paths:
        return None
    from culint.checks.conditions.python_sites import PythonSites

    return PythonSites(project, paths)


def sites_beside(site: Site) -> list[Site]:
    """The conditions of a site's file, itself among them."""
    project = site.unit.project
    if site.unit.path.endswith(".py"):
        return [site]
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
