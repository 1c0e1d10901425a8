"""Whether a project has taken up a toolkit, which decides whether what breaks on it is an error."""

from typing import TYPE_CHECKING

from culint.buildfiles.model import nearest
from culint.cuda.toolkits import FIRST_AND_LAST_TOOLKIT, NEWEST_TOOLKIT, Version
from culint.diagnostics.findings import Severity

if TYPE_CHECKING:
    from culint.preprocess.project import Project
    from culint.preprocess.unit import Unit


def severity_after(project: "Project", path: str, last_working: Version) -> Severity | None:
    """For what a later toolkit removed. Until a project shows that it has got that far, this warns of work to come."""
    options, newest = project.options_for(path), _newest_shown(project, path)
    has_got_there = newest and newest > last_working and (path not in project.by_path or is_listed(project.unit(path)))
    return None if options.min_cuda or options.max_cuda or has_got_there else "warning"


def is_listed(unit: "Unit") -> bool:
    """Whether a build is seen to compile a file. One that is not understood may leave it out for just this reason."""
    project = unit.project
    holders = project.units_in(project.includes.ancestors(unit) & project.includes.sources | unit.bit)
    return any(project.build.of_file(each.path) for each in holders)


def is_left_behind(project: "Project", path: str, toolkit: Version) -> bool:
    """Whether a toolkit is two majors old, and nothing says that the project still supports one as old."""
    build = project.build
    oldest = project.options_for(path).min_cuda or build.enforced_floor(path)[0] or build.oldest_toolkit_used(path)[0]
    return oldest is None and toolkit.major + 2 <= NEWEST_TOOLKIT.major


def _newest_shown(project: "Project", path: str) -> Version | None:
    build = project.build
    used = build.newest_used.get(nearest(path, build.newest_used) or "")
    named = project.lasting(_newest_named).get(nearest(path, build.unit_of_folder))
    return max(filter(None, (named, used, build.enforced_floor(path)[0])), default=None)


def _newest_named(project: "Project") -> dict[str | None, Version]:
    """For each project of the tree: in a test of its build's, or through a target that no older toolkit has."""
    build = project.build
    known = (entry for entry in build.entries if entry.target in FIRST_AND_LAST_TOOLKIT)
    named = [(FIRST_AND_LAST_TOOLKIT[entry.target][0], entry.span.path) for entry in known]
    named += ((test.settled_from, test.span.path) for test in build.toolkit_tests)
    return {nearest(path, build.unit_of_folder): toolkit for toolkit, path in sorted(set(named))}
