"""What each kernel does on each GPU."""

from typing import NamedTuple

from culint.checks.launches.survey import Launch, may_be_checked, survey_of
from culint.cuda.configs import DEVICE, OF_TARGET, Configs, union
from culint.cuda.images import TEGRA
from culint.cuda.toolkits import Target
from culint.cuda.truth import freely, possibly
from culint.interpret.device.behaviour import Behaviour
from culint.preprocess.loading import Loading, loading_of
from culint.preprocess.project import Project
from culint.source.spans import Span
from culint.symbols.definition import Definition
from culint.symbols.functions import functions_of


class KernelRow(NamedTuple):
    name: str
    span: Span
    cells: dict[Target, str]


def kernel_matrix(project: Project) -> list[KernelRow]:
    """A row for each kernel of the checked files, and for each instantiation that behaves differently."""
    survey, functions = survey_of(project), functions_of(project)
    homes = (unit for unit in project.checked if unit.build.is_cuda and unit.may_hold_kernel)
    kernels = [
        each for each in project.each(homes, functions.in_file) if each.is_kernel and possibly(each.presence) & DEVICE
    ]
    kernels += (each for each in survey.kernels if each.unit in project.checked and not each.is_kernel)
    launches: dict[Definition, list[Launch]] = {kernel: [] for kernel in kernels}
    for launch in survey.launches_of([each for each in kernels if each in survey.kernels or may_be_checked(each)]):
        launches.get(launch.route.kernel.definition, []).append(launch)
    rows = []
    for kernel in kernels:
        for family in survey.families_of(kernel):
            if family.definition is kernel:
                rows += _rows(
                    project,
                    kernel,
                    launches[kernel],
                    survey.behaviour(family) if kernel in survey.kernels else Behaviour(),
                )
    return rows


def _rows(project: Project, kernel: Definition, launches: list[Launch], general: Behaviour) -> list[KernelRow]:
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
