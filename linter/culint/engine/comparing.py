"""The working tree against a revision, which is laid over it in memory."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from culint.answers.changes import Change
from culint.answers.comparison import narrow, with_code_changes
from culint.answers.kernel_changes import KernelStates, kernel_changes, kernel_states
from culint.cuda.toolkits import Target
from culint.engine.check import Memory, Request
from culint.engine.errors import UsageError
from culint.engine.paths import relative, repository_of
from culint.engine.projects import Projects
from culint.engine.revision import read_revision
from culint.engine.scanning import Progress
from culint.engine.settings_files import SETTINGS_NAMES
from culint.engine.workers import in_parallel, worker_count
from culint.preprocess.project import Project
from culint.source.paths import absolute


class Comparison(NamedTuple):
    commit: str
    changes: list[Change]
    # Those of the working tree, with the faults and notices of both sides.
    projects: Projects


def compare(request: Request, name: str, gpus: Sequence[Target], progress: Progress | None = None) -> Comparison:
    folders = [path if os.path.isdir(path) else os.path.dirname(path) for path in map(absolute, request.paths)]
    if len(set(map(repository_of, folders))) > 1:
        raise UsageError("the paths lie in several repositories; compare one at a time")
    revision = read_revision(folders[0] if folders else absolute(os.curdir), name)
    changed, memory = revision.changed, Memory(watched=True)
    after = Projects(structs.replace(request, paths=request.paths if changed else [], saves=False), progress, memory)
    changes: list[Change] = []
    if changed:
        try:
            before = Projects(
                structs.replace(request, buffers=revision.earlier, absent=revision.added, saves=False), progress, memory
            )
        except UsageError as error:
            raise UsageError(f"in `{name}`: {error}") from error
        if progress:
            progress("Comparing", 0, 0)
        has_other_settings = any(os.path.basename(path) in SETTINGS_NAMES for path in changed)
        earlier = {project.root: project for project in before}
        for project in after:
            if project.root in earlier:
                sides = (earlier[project.root], project)
                built = narrow(*sides, changed, has_other_settings)
                changes += with_code_changes(*sides, gpus or built, _kernel_changes(sides, sorted({*built, *gpus})))
        changes = [change for change in changes if not gpus or change.gpu in gpus]
        after.outcome.failures += before.outcome.failures
        after.outcome.skipped = {
            path: why for path, why in (before.outcome.skipped | after.outcome.skipped).items() if path in changed
        }
        after.named |= changed
    after.outcome.notices += (
        f"the submodule {relative(path)} is at another commit; its own changes are not compared"
        for path in revision.moved_submodules
    )
    if any(change.is_assumed for change in changes):
        after.outcome.notices.append("some files have no known targets, so they count as built for each GPU")
    return Comparison(revision.commit, changes, after)


class _Side(NamedTuple):
    kernels: list[KernelStates]
    failures: dict[str, str]
    limits_hit: set[str]


def _kernel_changes(sides: tuple[Project, Project], gpus: list[Target]) -> list[Change]:
    """Following launches is most of the work, so the two sides do that at the same time."""

    def follow(project: Project) -> _Side:
        return _Side(kernel_states(project, gpus), project.failures, project.limits_hit)

    before, after = results = in_parallel(follow, sides, _Side, worker_count())
    for project, result in zip(sides, results, strict=True):
        project.failures |= result.failures
        project.limits_hit |= result.limits_hit
    return kernel_changes(before.kernels, after.kernels)
