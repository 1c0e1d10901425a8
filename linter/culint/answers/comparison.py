"""Two states of one project, compared for each GPU."""

from collections.abc import Iterator, Sequence, Set

from culint.answers.changes import Change
from culint.answers.code_changes import code_changes
from culint.answers.names import path_of
from culint.answers.records import State
from culint.answers.screening import scripts_near_checks
from culint.answers.states import checked_kernels, gpus_loading
from culint.checks.launches.survey import survey_of
from culint.checks.resources.screening.candidates import candidates_of
from culint.checks.scope import launched_from_checked
from culint.cuda.configs import Configs, union
from culint.cuda.toolkits import Target
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.symbols.function import Function, Space

_WORDS_OF_A_CHECK = ("capability", "major", "sm_", "_sm", "torch.ops")


def narrow(before: Project, after: Project, changed: Set[str], has_other_settings: bool) -> list[Target]:
    """Turns both to the files that the `changed` ones bear on. Gives the GPUs that those are built for."""
    sides = (before, after)
    if has_other_settings or any(_may_test_gpu(side, path) for side in sides for path in changed):
        affected = {path for side in sides for path in side.checked_paths}
    else:
        seeds = {*changed, *_built_differently(before, after, changed)}
        affected = {unit.path for side in sides for unit in _borne_on(side, seeds)}
    for side in sides:
        own = set(side.checked_paths)
        side.turn_to(sorted(own & affected), own - affected)
    units = [unit for side in sides for unit in side.checked if unit.build.is_cuda and unit.build.is_compiled]
    builds = {build for unit in units for build in (unit.build, unit.project.targets.of_project(unit))}
    return gpus_loading(builds, or_any=True)


def kernels_at_stake(before: Project, after: Project, edited: Sequence[Function] | None) -> set[tuple[str, ...]] | None:
    """By scopes and name, if all edits are inside some kernels. None for any kernel of the checked files.

    Their launches are then the same on both sides, so they need following only for a kernel that now behaves otherwise,
    whose instances may, or that is near a limit on resources.
    """
    if edited is None or not all(each.is_kernel for each in edited):
        return None
    names, found = set(map(path_of, edited)), set[tuple[str, ...]]()
    behaviours: list[dict[tuple[str, ...], list[tuple[Configs, ...]]]] = [{}, {}]
    for side, own in zip((before, after), behaviours, strict=True) if names else ():
        survey = survey_of(side)
        for kernel in (each for each in checked_kernels(side) if path_of(each) in names):
            if kernel in survey.kernels:
                general = survey.general(kernel)
                own.setdefault(path_of(kernel), []).append(general[:4])
                found.update([path_of(kernel)] * bool(general.unknown))
            elif survey.guarded.functors:
                return None  # its body may be what calls a guarded method
            if candidates_of(side).doubtful_users(kernel):
                found.add(path_of(kernel))
    return found | {name for name in names if behaviours[0].get(name) != behaviours[1].get(name)}


def with_code_changes(
    before: Project, after: Project, gpus: Sequence[Target], kernels: list[Change], edited: Sequence[Function] | None
) -> list[Change]:
    is_host_same = edited is not None and not any(Space.HOST in each.space for each in edited)
    # Code that a kernel loses or gains with its state is no further news, unless that state is unknown.
    decided = (change for change in kernels if State.UNKNOWN not in (change.before, change.after))
    told = {(change.gpu, change.path, change.kernel) for change in decided}
    code = [
        each
        for each in code_changes(before, after, gpus, is_host_same=is_host_same)
        if (each.gpu, each.path, each.kernel) not in told
    ]
    return sorted({*kernels, *code}, key=lambda each: each[:8])


def _may_test_gpu(project: Project, path: str) -> bool:
    """Python that checks the GPU, or that leads from such a check to a binding, may stand before any launch."""
    if path not in project.scripts:
        return False
    near, text = project.shared(scripts_near_checks), project.files[path].text.lower()
    return path in near or (bool(near) and any(word in text for word in _WORDS_OF_A_CHECK))


def _built_differently(before: Project, after: Project, changed: Set[str]) -> Iterator[str]:
    if changed.isdisjoint((*before.build.inputs, *after.build.inputs)):
        return
    for unit in after.units:
        if not unit.is_header and (earlier := before.by_path.get(unit.path)) and _facts(earlier) != _facts(unit):
            yield unit.path


def _facts(unit: Unit) -> set[object]:
    builds = unit.project.targets.of(unit)
    return {(each.images, each.supported_toolkits, each.defines, each.is_cuda, each.is_compiled) for each in builds}


def _borne_on(project: Project, paths: Set[str]) -> list[Unit]:
    """As for a hook: what is compiled with these files, and the kernels that they launch."""
    seeds = [project.by_path[path] for path in paths if path in project.by_path]
    if not seeds:
        return []
    everything, was_whole = project.checked_paths, project.is_whole_tree
    users = project.units_in(union(unit.bit | project.includes.ancestors(unit) for unit in seeds))
    compiled = union(map(project.includes.closure, users))
    if all(unit.bit & compiled for unit in project.checked if unit.may_hold_kernel):
        return project.units_in(compiled)
    project.is_whole_tree = False
    project.turn_to([unit.path for unit in users], ())
    found = launched_from_checked(project)
    project.is_whole_tree = was_whole
    project.turn_to(everything, ())
    return found
