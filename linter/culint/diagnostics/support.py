"""Whether a project has taken up a toolkit, which decides whether what breaks on it is an error."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from msgspec import structs

from culint.buildfiles.model import nearest
from culint.cuda.toolkits import FIRST_AND_LAST_TOOLKIT, NEWEST_TOOLKIT, TOOLKITS, Target, Version
from culint.diagnostics.findings import Finding, Rule, Severity
from culint.source.roles import is_of_the_product

if TYPE_CHECKING:
    from culint.preprocess.project import Project
    from culint.preprocess.unit import Unit

_LINES_OF_A_TEST = 6
_NUMBER = re.compile(r"\d+(?:\.\d)?")


def severity_after(project: "Project", path: str, last_working: Version) -> Severity | None:
    """For what a later toolkit removed. Until a project shows that it has got that far, this warns of work to come."""
    options, newest = project.options_for(path), _newest_shown(project, path)
    # A test or an example with a build file of its own is seldom run by the build that shows the toolkit.
    is_built = is_listed(project.unit(path)) if path in project.by_path else is_of_the_product(project.relative(path))
    # What no toolkit of the last three majors takes has gone unnoticed for years, so nobody runs that build.
    is_forgotten = last_working.major + 3 <= NEWEST_TOOLKIT.major
    has_got_there = newest and newest > last_working and is_built and not is_forgotten
    return None if options.min_cuda or options.max_cuda or has_got_there else "warning"


def is_listed(unit: "Unit") -> bool:
    """Whether a build is seen to compile a file. One that is not understood may leave it out for just this reason."""
    project = unit.project
    holders = project.units_in(project.includes.ancestors(unit) & project.includes.sources | unit.bit)
    return any(project.build.of_file(each.path) for each in holders)


def weighed(rule: Rule, findings: Iterable[Finding], project: "Project") -> Iterator[Finding]:
    """A rule's findings, each held against what the build says of the toolkits that fail."""
    for finding in findings:
        if not finding.toolkits or rule.severity != "error":
            yield finding
            continue
        path, last = finding.primary.span.path, Version.parse(finding.toolkits[-1])
        if _is_left_behind(project, path, last):
            # Raising the minimum mends them all.
            build = project.build
            cause = build.enforced_floor(path)[1] or build.oldest_toolkit_used(path)[1] or finding.cause
            yield structs.replace(finding, severity="warning", cause=cause, is_one_edit=True)
        elif not _may_be_refused(project, finding, last):
            yield finding


def _is_left_behind(project: "Project", path: str, toolkit: Version) -> bool:
    """Whether a toolkit is two majors old, and nothing builds with one as old. A build's own check may be as old."""
    used = project.build.oldest_toolkit_used(path)[0]
    is_outlived = used and used.major + 2 < NEWEST_TOOLKIT.major  # as a forgotten script for CUDA 10 is
    oldest = project.options_for(path).min_cuda or (None if is_outlived else used)
    return toolkit.major + 2 <= NEWEST_TOOLKIT.major and (oldest is None or oldest > toolkit)


def _may_be_refused(project: "Project", finding: Finding, last: Version) -> bool:
    """Whether a build whose targets are unknown names the failing GPUs at a test for the first release that works."""
    unit = project.by_path.get(finding.primary.span.path)
    if unit is None or unit.build.images is not None or not finding.archs:
        return False
    first_working = next((each for each in TOOLKITS if each > last), None)
    lines: list[str] = []
    for test in project.build.toolkit_tests:
        if test.settled_from == first_working:
            source = project.files.unnoted(test.span.path)
            line = source.line_of(test.span.start)
            lines += source.text.split("\n")[max(line - 2, 0) : line + _LINES_OF_A_TEST]
    named = {number.replace(".", "") for number in _NUMBER.findall(" ".join(lines))}
    return all(str(Target.parse(each).number) in named for each in finding.archs)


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
    named += ((test.settled_from, test.span.path) for test in build.toolkit_tests if test.settled_from in TOOLKITS)
    return {nearest(path, build.unit_of_folder): toolkit for toolkit, path in sorted(set(named))}
