"""What one kernel does on one GPU."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from culint.answers.names import short_name
from culint.answers.records import State
from culint.answers.screening import MAX_CALLERS, Screening
from culint.checks.launches.behaviour import Behaviour
from culint.checks.launches.kernels import kernels_in
from culint.checks.launches.survey import Launch, survey_of
from culint.checks.resources.compiled import Excess, kernels_of
from culint.checks.resources.launches import RefusedLaunch, refused_launches
from culint.checks.resources.refusals import Fault
from culint.cuda.configs import OF_TARGET, Configs, targets_in, union
from culint.cuda.images import TEGRA
from culint.cuda.toolkits import Target
from culint.cuda.truth import freely
from culint.preprocess.loading import Loading, loading_of
from culint.preprocess.project import Project
from culint.preprocess.unit_build import UnitBuild
from culint.source.roles import is_of_the_product
from culint.source.unknowns import GUARDED_KERNELS, Unknown, by_place
from culint.symbols.function import Function
from culint.symbols.index import index_of

_RANK = {state: rank for rank, state in enumerate(State)}


class Verdict(NamedTuple):
    state: State
    pairs: Configs  # the toolkits with which it holds, in the GPU's column
    behaviour: Behaviour
    build: UnitBuild
    launch: Launch | None = None
    unknown: Unknown | None = None
    refused: RefusedLaunch | None = None
    excess: Excess | None = None

    @property
    def loading(self) -> Loading:
        return loading_of(self.build)

    @property
    def is_assumed(self) -> bool:
        """Whether it holds only if the file, whose targets are not known, is built for this very GPU."""
        return self.build.images is None and self.state not in (State.NOT_LAUNCHED, State.NOT_BUILT, State.UNKNOWN)

    @property
    def cell(self) -> State:
        return State.NO_TARGETS if self.is_assumed else self.state


class Case(Struct, eq=False):
    """A kernel, or those of its instances that behave alike. A method stands for the generic kernel that runs it."""

    kernel: Function
    name: str
    launches: Sequence[Launch]
    general: Behaviour
    missed: Unknown | None = None  # why there may be other launches
    refusals: Sequence[RefusedLaunch] = ()
    is_traced: bool = True
    excesses: Sequence[Excess] = ()

    @property
    def builds(self) -> list[UnitBuild]:
        return list(dict.fromkeys(each.route.unit.build for each in self.launches)) or [self.kernel.unit.build]

    def on(self, gpu: Target) -> Verdict:
        verdicts = [_verdict(gpu, each.behaviour, each.route.unit.build, each) for each in self.launches]
        if self.missed or not verdicts:
            general = _verdict(gpu, self.general, self.kernel.unit.build, None)
            is_at_risk = general.state.is_problem and general.pairs
            if self.missed and is_at_risk:
                verdicts.append(general._replace(state=State.UNKNOWN, unknown=self.missed))
            verdicts = verdicts or [general]
        runs = next((each for each in verdicts if each.state in (State.WORKS, State.UNKNOWN)), None)
        for each in self.refusals:
            if runs and (pairs := each.gpus & OF_TARGET[gpu]) and each.refusal.fault is not Fault.WAIT_COMPILED_OUT:
                build = each.launch.route.unit.build
                verdicts.append(Verdict(State.REFUSED, pairs, runs.behaviour, build, each.launch, refused=each))
        for excess in self.excesses:
            build = excess.compiled.unit.build
            if runs and (pairs := loading_of(build).on_gpus(excess.failing) & OF_TARGET[gpu]):
                verdicts.append(Verdict(State.REFUSED, pairs, runs.behaviour, build, runs.launch, excess=excess))
        return foremost(verdicts)


def _order(verdict: Verdict) -> tuple[int, bool, int]:
    """A file with no binary is a fault only if a check lets the GPU in, or no other file has the kernel.

    Among equals, a library's way to the launch comes before a test's or a program's,
    and a short one before a long one.
    """
    launch = verdict.launch
    is_fault = verdict.state is State.NO_BINARY and (verdict.pairs or (launch and launch.is_checked))
    rank = _RANK[State.EMPTY if is_fault else verdict.state]
    if launch is None:
        return rank, False, 0
    entry = launch.route.outermost
    is_aside = entry.name == "main" or not is_of_the_product(entry.unit.project.relative(entry.unit.path))
    return rank, is_aside, len(launch.route.event.calls)


def foremost(verdicts: Iterable[Verdict]) -> Verdict:
    """The one that stands for several launches."""
    return min(verdicts, key=_order)


def _verdict(gpu: Target, behaviour: Behaviour, build: UnitBuild, launch: Launch | None) -> Verdict:
    loading = loading_of(build)
    built = loading.gpus & OF_TARGET[gpu]
    admitted = (built or OF_TARGET[gpu] & build.supported_toolkits) & (launch.admitted if launch else -1)
    surely_admitted = admitted & freely(launch.route.event.reach) if launch else admitted

    def verdict(state: State, pairs: Configs = 0) -> Verdict:
        unknown = (launch.obstacle if launch else behaviour.obstacle) if state is State.UNKNOWN else None
        return Verdict(state, pairs, behaviour, build, launch, unknown)

    if not build.is_compiled:
        return verdict(State.NOT_BUILT)
    if launch and not admitted and build.supported_toolkits:
        return verdict(State.NOT_LAUNCHED)
    if not built:
        return verdict(State.NO_BINARY)
    failures = ((behaviour.empty, State.EMPTY), (behaviour.traps, State.TRAPS), (behaviour.absent, State.NO_BINARY))
    for passes, state in failures:
        if failing := loading.on_gpus(passes) & surely_admitted:
            return verdict(state, failing)
    doubtful = loading.on_gpus(behaviour.fails | behaviour.unknown) & admitted
    return verdict(State.UNKNOWN, doubtful) if doubtful else verdict(State.WORKS, admitted)


def checked_kernels(project: Project) -> list[Function]:
    return kernels_in(project, union(unit.bit for unit in project.checked if unit.build.is_cuda))


def cases_of(project: Project, kernels: Sequence[Function], *, screened: bool = False) -> list[Case]:
    """Those of some kernels, and of the checked files' methods that generic kernels run.

    If they are `screened`, launches are followed only where they could make a difference to some GPU's state.
    """
    survey, checked = survey_of(project), set(project.checked)
    launches: dict[Function, list[Launch]] = {kernel: [] for kernel in kernels}
    traced = list(filter(Screening(project).may_differ_by_gpu, kernels)) if screened else kernels
    passed_over = set(kernels).difference(traced)
    for launch in survey.launches_of(traced, MAX_CALLERS):
        definition = launch.route.kernel.definition
        if definition.is_kernel and launch.behaviour.unknown and definition not in survey.kernels:
            # No guard bears on it, whichever instance this is.
            launch = launch._replace(behaviour=launch.behaviour._replace(unknown=0))
        if definition in launches or (not definition.is_kernel and definition.unit in checked):
            launches.setdefault(survey.guarded.family_of(definition)[0], []).append(launch)
    # A launch that is in doubt says so itself. Only what has none needs the records, which cost a second tracing.
    may_miss = survey.guarded.functors or any(not own and each in survey.kernels for each, own in launches.items())
    undecided = _undecided(project) if may_miss else {}
    for method in (each for each in undecided if not each.is_kernel and each.unit in checked):
        launches.setdefault(method, [])
    cases = []
    for kernel, own in launches.items():
        if survey.guarded.family_of(kernel)[0] is kernel:
            general = survey.general(kernel) if kernel in survey.kernels or kernel in undecided else Behaviour()
            missed = None if any(each.is_undecided for each in own) else undecided.get(kernel)
            alone = Case(kernel, short_name(kernel), (), general, missed, is_traced=kernel not in passed_over)
            cases += cases_from(own, general, missed) or [alone]
    return with_refusals(project, cases)


def with_refusals(project: Project, cases: list[Case]) -> list[Case]:
    """Adds the launches, opt-ins and static shared memory that ask a GPU for more than it has."""
    kernels = list(dict.fromkeys(case.kernel for case in cases if case.kernel.is_kernel))
    refusals: dict[Function, list[RefusedLaunch]] = {}
    for each in refused_launches(project, kernels) if kernels else ():
        refusals.setdefault(each.launch.route.kernel.definition, []).append(each)
    compiled = kernels_of(project)
    excesses = {
        each: project.attempt(each.unit, compiled.oversized, each) for each in kernels if each in compiled.every
    }
    for case in cases:
        case.refusals, case.excesses = refusals.get(case.kernel, ()), excesses.get(case.kernel, ())
    return cases


def _undecided(project: Project) -> dict[Function, Unknown]:
    """What `check` counts, so that the two agree."""
    survey_of(project).launches  # noqa: B018 - makes the records
    found: dict[Function, Unknown] = {}
    for kind, span, unknown in (
        (each.kind, each.span, each.unknown) for each in sorted(project.undecided, key=by_place)
    ):
        if kind == GUARDED_KERNELS and span.path in project.by_path:
            for function in index_of(project).functions_at(project.unit(span.path), span.start):
                if function.span == span:
                    found.setdefault(function, unknown)
    return found


def cases_from(launches: Iterable[Launch], general: Behaviour, missed: Unknown | None = None) -> list[Case]:
    """For the launches of one kernel."""
    alike: dict[tuple[Configs, ...], list[Launch]] = {}
    for launch in sorted(launches, key=lambda each: (str(each.route.kernel), each.route.event.span)):
        alike.setdefault(launch.behaviour[:4], []).append(launch)
    cases = []
    for group in alike.values():
        kernel = group[0].route.kernel
        name = short_name(kernel.definition)
        if len(alike) > 1:
            name = kernel.name if kernel.definition.is_kernel else f"{name} in {kernel.name}"
        cases.append(Case(kernel.definition, name, group, general, missed))
    return cases


def gpus_of(project: Project, cases: Iterable[Case], *, or_any: bool = False) -> list[Target]:
    """Those that load something of the project. `or_any` gives all that could be built for, if none is known to be."""
    builds = {build for case in cases for build in (*case.builds, project.targets.of_project(case.kernel.unit))}
    return gpus_loading(builds, or_any=or_any)


def gpus_loading(builds: set[UnitBuild], *, or_any: bool = False) -> list[Target]:
    named = {image.target.plain for build in builds for image in build.compiled_images}
    gpus = {gpu for build in builds for gpu in loading_of(build).image_of}
    if or_any and not gpus:
        gpus = {gpu for build in builds for gpu in targets_in(loading_of(build).gpus)}
    return sorted(gpu for gpu in gpus if gpu in named or gpu not in TEGRA)
