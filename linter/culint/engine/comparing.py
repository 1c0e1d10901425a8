"""The working tree against a revision, which is laid over it in memory."""

import os
from collections.abc import Sequence, Set
from typing import NamedTuple

from msgspec import structs

from culint.answers.changes import Change
from culint.answers.comparison import kernels_at_stake, narrow, with_code_changes
from culint.answers.kernel_changes import kernel_changes
from culint.answers.kernel_states import kernel_states
from culint.answers.records import KernelStates
from culint.buildfiles.read import is_build_file
from culint.cuda.toolkits import Target
from culint.engine.asking import answers_in, as_one_task, question
from culint.engine.check import Memory, Request
from culint.engine.discovery import is_source
from culint.engine.errors import UsageError
from culint.engine.local_edits import local_edit
from culint.engine.paths import relative, repository_of
from culint.engine.projects import Projects
from culint.engine.revision import read_revision
from culint.engine.scanning import Progress
from culint.engine.settings_files import SETTINGS_NAMES
from culint.engine.tasks import Task
from culint.engine.workers import in_parallel, worker_count
from culint.preprocess.project import Project
from culint.source.paths import absolute
from culint.symbols.function import Function
from culint.symbols.index import index_of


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
                edited = _edited_functions(*sides, changed)
                only = kernels_at_stake(*sides, edited)
                kernels = _kernel_changes([(before, sides[0]), (after, project)], sorted({*built, *gpus}), only)
                changes += with_code_changes(*sides, gpus or built, kernels, edited)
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


def _kernel_changes(
    sides: Sequence[tuple[Projects, Project]], gpus: list[Target], only: Set[tuple[str, ...]] | None
) -> list[Change]:
    """Following launches is most of the work, so the two sides do that at the same time."""
    is_wanted = bool if only is None else lambda path: tuple(path) in only
    asked = question(f"diff {gpus} {only and sorted(only)}", lambda project: kernel_states(project, gpus, is_wanted))

    def follow(side: int) -> Task:
        projects, project = sides[side]
        workspace = projects.workspace(project)
        # A checkout that has no cache is left as it is.
        workspace.cache.writes_to_disk = workspace.cache.exists
        return as_one_task(workspace, project, ("diff-before", "diff-after")[side], asked)

    tasks = in_parallel(follow, range(2), Task, worker_count()) if only is None or only else []
    answers = [answers_in(sides[1][0].take([task]), KernelStates) for task in tasks] or [[], []]
    return kernel_changes([(own, project.files) for own, (_, project) in zip(answers, sides, strict=True)])


def _edited_functions(before: Project, after: Project, changed: Set[str]) -> list[Function] | None:
    """None unless each changed source differs only in comments or within one function."""
    found = []
    for path in changed:
        if path not in before.by_path or path not in after.by_path:
            if is_source(path) or is_build_file(path) or os.path.basename(path) in SETTINGS_NAMES:
                return None
            continue
        unit = after.unit(path)
        if (edit := local_edit(unit, before.unit(path).source.text)) is None:
            return None
        found += index_of(after).functions_at(unit, edit.start)
    return found
