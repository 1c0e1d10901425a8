"""What each kernel of the checked files does on each GPU, as data."""

from collections.abc import Callable, Iterator, Sequence

from culint.answers.names import path_of, read_name, short_name
from culint.answers.records import Fact, Instances, KernelStates
from culint.answers.states import Case, Verdict, cases_of, checked_kernels, foremost, gpus_loading, gpus_of
from culint.answers.story import reason_for, story_of
from culint.cuda.toolkits import GPUS, Target
from culint.preprocess.project import Project
from culint.source.spans import Span
from culint.symbols.function import Function
from culint.symbols.references import references_of


def named_like(names: Sequence[str]) -> Callable[[Sequence[str]], bool]:
    """Of a kernel's scopes and name: whether any of `names`, if there are some, is part of them."""
    parts = ["::".join(read_name(name).path).lower() for name in names]
    return lambda path: not parts or any(part in "::".join(path).lower() for part in parts)


def kernel_states(
    project: Project,
    gpus: Sequence[Target] = GPUS,
    is_wanted: Callable[[Sequence[str]], bool] = bool,
    *,
    told: Sequence[Target] = (),
    setting: Span | None = None,
) -> Iterator[KernelStates]:
    """On the GPUs that are `told`, each instance has its whole story."""
    kernels = [each for each in checked_kernels(project) if is_wanted(path_of(each))]
    by_kernel: dict[Function, list[Case]] = {}
    for case in cases_of(project, kernels, screened=True) if project.checked else ():
        if is_wanted(path_of(case.kernel)):
            by_kernel.setdefault(case.kernel, []).append(case)
    for kernel, cases in by_kernel.items():
        verdicts = [[case.on(gpu) for gpu in gpus] for case in cases]
        instances = tuple(
            Instances(case.name, _facts(gpus, own, case), tuple(story_of(project, case, gpu, setting) for gpu in told))
            for case, own in zip(cases, verdicts, strict=True)
        )
        worst = list(map(foremost, zip(*verdicts, strict=True)))
        whole = _facts(gpus, worst, cases[0]) if cases[1:] else instances[0].facts
        loading = tuple(gpus_of(project, cases))
        yield KernelStates(kernel.span, path_of(kernel), short_name(kernel), whole, instances, loading)


def gpus_of_project(project: Project) -> list[Target]:
    """Every GPU that can be a column of the matrix."""
    units = [unit for unit in project.units if unit.build.is_cuda]
    return gpus_loading({build for unit in units for build in (unit.build, project.targets.of_project(unit))})


def _facts(gpus: Sequence[Target], verdicts: Sequence[Verdict], case: Case) -> tuple[Fact, ...]:
    is_named = not case.is_traced and bool(references_of(case.kernel.unit.project).users(case.kernel))
    return tuple(
        Fact(
            gpu,
            each.state,
            reason_for(gpu, each),
            is_named or bool(each.launch),
            bool(each.launch and each.launch.is_checked),
            each.is_assumed,
        )
        for gpu, each in zip(gpus, verdicts, strict=True)
    )
