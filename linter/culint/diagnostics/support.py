"""Whether a project has taken up a toolkit, which decides whether what breaks on it is an error."""

from typing import TYPE_CHECKING

from culint.buildfiles.model import nearest
from culint.cuda.toolkits import FIRST_AND_LAST_TOOLKIT, Version
from culint.diagnostics.findings import Severity

if TYPE_CHECKING:
    from culint.preprocess.project import Project


def severity_after(project: "Project", path: str, last_working: Version) -> Severity | None:
    """For what a later toolkit removed. Until a project shows that it has got that far, this warns of work to come."""
    options, build = project.options_for(path), project.build
    if options.min_cuda or options.max_cuda:
        return None
    used = build.newest_used.get(nearest(path, build.newest_used) or "")
    newest = max(filter(None, (project.lasting(_newest_named), used)), default=None)
    return None if newest and newest > last_working else "warning"


def _newest_named(project: "Project") -> Version | None:
    """In a build's minimum or tests, or through a target that no older toolkit has."""
    build = project.build
    spans = (FIRST_AND_LAST_TOOLKIT.get(entry.target) for entry in build.entries)
    return max(
        (
            *(floor for floor, _ in build.floor_of_folder.values()),
            *(test.settled_from for test in build.toolkit_tests),
            *(span[0] for span in spans if span),
        ),
        default=None,
    )
