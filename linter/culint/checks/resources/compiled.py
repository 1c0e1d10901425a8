"""What ptxas refuses or ignores in a kernel's instances, whether or not a launch of them is ever reached."""

from collections.abc import Callable, Iterable, Iterator
from os.path import basename
from typing import NamedTuple, TypeAlias

from culint.buildfiles.spellings import OTHER_BACK_END
from culint.checks.launches.kernels import Launched, kernels_in
from culint.checks.resources.screening.candidates import candidates_of
from culint.checks.resources.usage import Attribute, StaticShared, Usage, usages_of
from culint.checks.scope import launched_from_checked
from culint.checks.toolkit.surroundings import Surroundings
from culint.cuda.configs import DEVICE, GRID, Configs, union
from culint.cuda.limits import AssemblerLimit, by_target, resident_threads, targets_below
from culint.cuda.truth import ALWAYS, Layered, by_default, surely
from culint.diagnostics.shortfall import shortfall
from culint.interpret.analysis import semantics_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.spans import Span
from culint.source.unknowns import Kind, Unknown
from culint.symbols.environment import Instance
from culint.symbols.function import Function
from culint.symbols.instantiations import Instantiations
from culint.symbols.references import references_of

# Of one kernel: those whose declarations add up to the most.
MAX_INSTANCES_SIZED = 6
# Between a kernel and code that is no template, when every kernel is checked.
MAX_LONG_TEMPLATES = 1
STATIC_SIZES = Kind("sums of static shared memory", ("shared-memory-limit",))
BOUNDS = Kind("launch bounds that may be too high", ("launch-bounds-limit",))

_NOT_ALL_FOUND = Unknown("some of its instances are too many templates away, or their users could not be followed")
_NOT_ALL_SIZED = Unknown(f"more of its instances may be too large than the limit of {MAX_INSTANCES_SIZED}")

_Asked: TypeAlias = tuple[AssemblerLimit, int, StaticShared | Attribute, Configs]


class Compiled(NamedTuple):
    """An instance of a kernel. `unit` is the file whose targets count, and `site` what instantiates it there."""

    kernel: Function
    instances: list[Instance]
    usage: Usage
    where: Layered
    unit: Unit
    site: Span | None = None

    @property
    def name(self) -> str:
        return Launched(self.instances, frozenset()).name(self.usage.reads) if self.site else self.kernel.name


class Excess(NamedTuple):
    compiled: Compiled
    limit: AssemblerLimit
    asked: int
    cause: StaticShared | Attribute
    failing: Configs


class Kernels:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._semantics = semantics_of(project)
        self._usages, self._instantiations = usages_of(project), Instantiations(self._semantics)
        self._near = Instantiations(self._semantics, MAX_LONG_TEMPLATES)
        files = union(unit.bit for unit in launched_from_checked(project) if not unit.is_in_template_library)
        # Launch bounds show a kernel even if the macro that hides its `__global__` is not in sight.
        bounded = (each.user for each in references_of(project).of_word("__launch_bounds__", files))
        found = (*kernels_in(project, files), *(each for each in bounded if type(each) is Function and each.is_kernel))
        self.every = {each: None for each in found if each.has_body and _is_for_nvcc(each.unit)}.keys()

    def excesses(self) -> list[Excess]:
        return [excess for each in self.every for excess in self._project.attempt(each.unit, self._excesses_of, each)]

    def instances(self, kernel: Function, ask: Callable[[Usage], object], kind: Kind | None = None) -> list[Compiled]:
        """One for each set of template arguments that makes a difference to what is asked.

        For a `kind` of verdict, which every kernel gets, only the near ones are looked for.
        """
        general = self._general(kernel)
        ask(general)
        # A library's header is for others to instantiate, and what depends on no argument holds for all of those.
        is_offered = self._project.targets.is_offered(kernel.unit)
        if not kernel.is_template or (is_offered and not general.reads):
            return [
                Compiled(kernel, [self._semantics.overloads.generic(kernel)], general, kernel.presence, kernel.unit)
            ]
        instances = (self._near if kind else self._instantiations).of(kernel, frozenset(general.reads))
        if kind and not instances.is_complete:
            self._project.leave_undecided(kind, kernel.span, _NOT_ALL_FOUND)
        return [
            Compiled(kernel, [instance], self._usages.of([instance]), where & kernel.presence, root, site)
            for instance, where, root, site in instances.found
        ]

    def _general(self, kernel: Function) -> Usage:
        return self._usages.of([self._semantics.overloads.generic(kernel)])

    def _excesses_of(self, kernel: Function) -> Iterator[Excess]:
        if candidates_of(self._project).may_have_high_bounds(kernel):
            for each in self.instances(kernel, Usage.read_for_bounds, BOUNDS):
                self._project.decide(BOUNDS, kernel.span)
                yield from _excesses(each, _asked_by_bounds(each.usage))
        yield from self.oversized(kernel)

    def oversized(self, kernel: Function) -> Iterator[Excess]:
        """Its instances that have more static shared memory than ptxas allows."""
        least = min(by_target("static_shared"))
        if self._usages.static_memory.most(kernel) > least and self._general(kernel).may_exceed(least):
            yield from self._static_excesses(kernel, least)
        elif callee := self._usages.static_memory.in_doubt(kernel):
            reason = f"it may use `{callee.name}`, whose shared memory has no size that could be estimated"
            self._project.leave_undecided(STATIC_SIZES, kernel.span, Unknown(reason, span=callee.span))

    def _static_excesses(self, kernel: Function, least: int) -> Iterator[Excess]:
        instances = self.instances(kernel, _read_for_shared, STATIC_SIZES)
        large = [each for each in instances if each.usage.may_exceed(least)]
        if len(large) > MAX_INSTANCES_SIZED:
            self._project.leave_undecided(STATIC_SIZES, kernel.span, _NOT_ALL_SIZED)
        for each in sorted(large, key=lambda each: -each.usage.most_shared)[:MAX_INSTANCES_SIZED]:
            totals = each.usage.shared.items()
            yield from _excesses(each, (("static_shared", it.at_least, it, passes) for it, passes in totals))
            self._count(each)

    def _count(self, compiled: Compiled) -> None:
        built = by_default(compiled.where & self._project.targets.possible(compiled.unit))
        for static, passes in compiled.usage.shared.items():
            if passes & built and static.unknown:
                reason = "the size of this variable is not known, or whether it is kept"
                self._project.leave_undecided(STATIC_SIZES, compiled.kernel.span, Unknown(reason, span=static.unknown))
            elif passes & built and static.parts:
                self._project.decide(STATIC_SIZES, compiled.kernel.span)


def _is_for_nvcc(unit: Unit) -> bool:
    """HIP has the same attributes with other limits, and its files may end in `.cu`."""
    is_named_for_hip = OTHER_BACK_END.search(basename(unit.path))
    return (
        unit.build.is_cuda and not is_named_for_hip and not unit.project.lasting(Surroundings).is_built_with_hip(unit)
    )


def _read_for_shared(usage: Usage) -> object:
    """Its declarations tell which arguments matter, but for a callee's, which only a run can."""
    return usage.shared if usage.has_open_callee else usage.most_shared


def _asked_by_bounds(usage: Usage) -> Iterator[_Asked]:
    for bounds in usage.bounds:
        threads, blocks = bounds.argument(0) or 0, bounds.argument(1) or 0
        is_crowded = targets_below("blocks_per_sm", blocks)
        yield "blocks_per_sm", blocks, bounds, bounds.passes
        yield "threads_per_sm", resident_threads(threads, blocks), bounds, bounds.passes & ~is_crowded
    for registers in usage.registers:
        yield "registers_per_thread", registers.argument(0) or 0, registers, registers.passes


def _excesses(compiled: Compiled, wanted: Iterable[_Asked]) -> Iterator[Excess]:
    for limit, asked, cause, passes in wanted:
        if refusing := targets_below(limit, asked) & passes:
            failing = shortfall(compiled.unit, compiled.where & ALWAYS, GRID & ~refusing)
            if compiled.unit.build.images is None:
                is_hopeless = asked > max(by_target(limit)) and passes == DEVICE
                failing = by_default(compiled.where & surely(refusing & compiled.unit.build.toolkits)) * is_hopeless
            if failing:
                yield Excess(compiled, limit, asked, cause, failing)


def kernels_of(project: Project) -> Kernels:
    return project.shared(Kernels)


def excesses_of(project: Project) -> list[Excess]:
    return project.shared(_every_excess)


def _every_excess(project: Project) -> list[Excess]:
    return kernels_of(project).excesses()
