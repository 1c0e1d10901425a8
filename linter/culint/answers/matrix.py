"""What each kernel does on each GPU."""

from typing import NamedTuple

from culint.checks.launches.behaviour import Behaviour
from culint.checks.launches.kernels import kernels_in
from culint.checks.launches.survey import Launch, survey_of
from culint.cuda.configs import OF_TARGET, Configs, union
from culint.cuda.images import TEGRA
from culint.cuda.toolkits import Target
from culint.cuda.truth import freely, possibly
from culint.preprocess.loading import Loading, loading_of
from culint.preprocess.project import Project
from culint.source.spans import Span
from culint.symbols.function import Function


class KernelRow(NamedTuple):
    name: str
    span: Span
    cells: dict[Target, str]


def kernel_matrix(project: Project) -> list[KernelRow]:
    """A row for each kernel of the checked files, and for each instantiation that behaves differently."""
    survey = survey_of(project)
    kernels = kernels_in(project, union(unit.bit for unit in project.checked if unit.build.is_cuda))
    launches: dict[Function, list[Launch]] = {kernel: [] for kernel in kernels}
    for launch in survey.launches_of(kernels):
        definition = launch.route.kernel.definition
        if definition in launches or (not definition.is_kernel and definition.unit in project.checked):
            launches.setdefault(definition, []).append(launch)
    return [
        row
        for kernel, own in launches.items()
        if survey.guarded.family_of(kernel)[0] is kernel
        for row in _rows(project, kernel, own, survey.general(kernel) if kernel in survey.kernels else Behaviour())
    ]


def _rows(project: Project, kernel: Function, launches: list[Launch], general: Behaviour) -> list[KernelRow]:
    own = loading_of(kernel.unit.build)
    gpus = sorted({*own.image_of, *loading_of(project.targets.of_project(kernel.unit)).image_of})
    named = {
        image.target.plain
        for build in (kernel.unit.build, project.targets.of_project(kernel.unit))
        for image in build.compiled_images
    }
    gpus = [gpu for gpu in gpus if gpu in named or gpu not in TEGRA]
    if not launches:
        return [KernelRow(kernel.name, kernel.span, {gpu: _cell(gpu, own, general, -1, -1) for gpu in gpus})]
    alike: dict[tuple[Configs, ...], list[Launch]] = {}
    for launch in launches:
        alike.setdefault(launch.behaviour[:4], []).append(launch)
    rows = []
    for group in alike.values():
        first, reach = group[0], union(each.route.event.reach for each in group)
        cells = {gpu: _cell(gpu, first.loading, first.behaviour, possibly(reach), freely(reach)) for gpu in gpus}
        rows.append(KernelRow(str(first.route.kernel) if len(alike) > 1 else kernel.name, kernel.span, cells))
    return rows


def _cell(gpu: Target, loading: Loading, behaviour: Behaviour, admitted: Configs, surely_admitted: Configs) -> str:
    column = OF_TARGET[gpu]
    if not admitted & column:
        return "not launched"
    if not loading.is_known:
        return "unknown"
    if gpu not in loading.image_of:
        return "no binary"
    for passes, cell in ((behaviour.empty, "empty"), (behaviour.traps, "traps"), (behaviour.absent, "no binary")):
        if failing := loading.on_gpus(passes) & column & admitted:
            return cell if failing & surely_admitted else "unknown"
    return "unknown" if loading.on_gpus(behaviour.unknown) & column & admitted else "works"
