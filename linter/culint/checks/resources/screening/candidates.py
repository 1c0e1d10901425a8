"""The kernels whose static memory, bounds or launches are worth working out."""

from math import inf, prod

from culint.checks.launches.tracing import is_test
from culint.checks.resources.holders import passes_with_dynamic_memory
from culint.checks.resources.refusals import LAUNCHES, running_older_code
from culint.checks.resources.screening.estimates import MAX_CALLERS_ASKED, estimator_of
from culint.checks.resources.screening.ranges import Estimate, most
from culint.checks.resources.screening.scopes import MAX_FILES, Argument, Scope
from culint.checks.resources.screening.sites import MAX_HANDS, Form, Site, Sites
from culint.checks.resources.usage import usages_of
from culint.cuda.configs import DEVICE, OF_TARGET, Configs
from culint.cuda.limits import GpuLimits, gpu_limits, resident_threads, targets_below
from culint.cuda.truth import possibly
from culint.preprocess.loading import loading_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.unknowns import Unknown
from culint.symbols.function import Function
from culint.symbols.symbol import Symbol

TOO_MANY_CALLERS = Unknown(f"a launch's size comes through more callers than the limit of {MAX_CALLERS_ASKED}")
_FIELDS = ("gridDim", "blockDim", "dynamicSmemBytes")
# More than any real bound. Its square is more than any real side of a grid.
_HUGE = 1 << 20
_CLUSTER_SIZE = ("attrs", "val", "clusterDim")
_IS_DEPENDENT = ("attrs", "val", "programmaticStreamSerializationAllowed")


class Candidates:
    def __init__(self, project: Project) -> None:
        self._project, self._usages = project, usages_of(project)
        self._estimator = estimator_of(project)
        self._scopes = self._estimator.scopes

    def may_have_high_bounds(self, kernel: Function) -> bool:
        """A block's size alone, if a template's argument gives it, is for its launch to judge."""
        scope = self._scopes.of(kernel)
        for given in _attribute(scope, "__launch_bounds__"):
            passes = possibly(self._project.targets.possible(kernel.unit)) or DEVICE
            blocks = most(self._estimator.of(given[1]), 1) if len(given) > 1 else 1
            threads = most(self._estimator.of(given[0]))
            if blocks <= 1 and threads > _HUGE:
                continue
            asked = resident_threads(int(min(threads, _HUGE)), int(min(blocks, _HUGE)))
            if (targets_below("threads_per_sm", asked) | targets_below("blocks_per_sm", blocks)) & passes:
                return True
        registers = (most(self._estimator.of(given[0])) for given in _attribute(scope, "__maxnreg__"))
        return any(targets_below("registers_per_thread", each) for each in registers)

    def doubtful_users(self, kernel: Function) -> list[Symbol]:
        """Those that name a kernel for a launch or an opt-in which may be refused."""
        search = Sites(self._scopes, kernel)
        if not (search.is_complete or search.found):
            reason = (
                f"more files have the name `{kernel.name}` than the limit of {MAX_FILES}"
                if search.has_common_name
                else f"`{kernel.name}` is handed through more variables and parameters than the limit of {MAX_HANDS}"
            )
            self._project.leave_undecided(LAUNCHES, kernel.span, Unknown(reason))
        opt_ins, users = [each for each in search.found if each.form is Form.OPT_IN], dict[Symbol, None]()
        for site in search.found:
            if site.user not in users and (not search.is_complete or self._doubt(kernel, site, opt_ins)):
                users[site.user] = None
        return list(users)

    def _doubt(self, kernel: Function, site: Site, opt_ins: list[Site]) -> bool:
        unit = kernel.unit if site.user.unit.is_header or not kernel.unit.is_header else site.user.unit
        if self._may_lack_memory(kernel, site, opt_ins, unit):
            return True
        return site.form is not Form.OPT_IN and (
            self._may_be_misshapen(kernel, site)
            or self._may_lack_clusters(kernel, site, _gpus(unit))
            or self._may_not_wait(kernel, site)
        )

    def _part(self, site: Site, position: int, *path: str, callers: int = MAX_CALLERS_ASKED) -> Estimate:
        if site.form is Form.STRUCTURE:
            return self._estimate(site, site.arguments[0], (_FIELDS[position], *path), callers)
        if position >= len(site.arguments):
            return None
        return self._estimate(site, site.arguments[position], path, callers)

    def _estimate(self, site: Site, size: Argument, path: tuple[str, ...], callers: int) -> Estimate:
        self._estimator.has_stopped_asking = False
        found = self._estimator.of(size, *path, callers=callers)
        if callers and self._estimator.has_stopped_asking:
            self._project.leave_undecided(LAUNCHES, site.user.span, TOO_MANY_CALLERS)
        return found

    def _may_lack_memory(self, kernel: Function, site: Site, opt_ins: list[Site], unit: Unit) -> bool:
        dynamic = most(self._part(site, 0 if site.form is Form.OPT_IN else 2))
        if not dynamic or not (gpus := _gpus(unit, passes_with_dynamic_memory(kernel))):
            return False
        if site.form is Form.OPT_IN:
            room = min(each.shared_opt_in for each in gpus)
        elif any(self._is_same(each.arguments[0], site, 2) for each in opt_ins if each.explicit == site.explicit):
            return False
        else:
            opted = (each.low for each in (self._estimator.of(each.arguments[0]) for each in opt_ins) if each)
            if dynamic > min(opted, default=dynamic):
                return True
            room = min(each.shared for each in gpus)
        return dynamic > room or dynamic + self._usages.static_memory.most(kernel) > room

    def _may_be_misshapen(self, kernel: Function, site: Site) -> bool:
        limits = next(iter(gpu_limits().values()))
        block = [most(self._part(site, 1, axis), 1) for axis in "xyz"]
        if prod(block) > limits.threads or block[2] > limits.block[2]:
            return True
        scope = self._scopes.of(kernel).given(site.explicit, None)
        for given in _attribute(scope, "__launch_bounds__") if prod(block) > 1 else ():
            allowed = self._estimator.of(given[0])
            if allowed and allowed.low < prod(block) and not self._is_same(given[0], site, 1):
                return True
        grid = (most(self._part(site, 0, axis, callers=0)) for axis in "xyz")
        return any(limit < side < _HUGE**2 for side, limit in zip(grid, limits.grid, strict=True))

    def _is_same(self, allowed: Argument, site: Site, position: int) -> bool:
        """Whether a launch's size is spelled as what allows it is, whatever they come to."""
        given = site.arguments[position : position + 1]
        if site.form is Form.STRUCTURE:
            code, scope = site.arguments[0]
            written = scope.assignments(str(code).strip("& "))
            given = [Argument(each.value, scope) for each in written if each.fields == (_FIELDS[position],)]
        return {self._scopes.spelled(each) for each in given} == {self._scopes.spelled(allowed)}

    def _may_lack_clusters(self, kernel: Function, site: Site, gpus: list[GpuLimits]) -> bool:
        if _attribute(self._scopes.of(kernel), "__cluster_dims__"):
            return True
        if site.form is not Form.STRUCTURE:
            return False
        blocks = prod(most(self._estimator.of(site.arguments[0], *_CLUSTER_SIZE, axis), 1) for axis in "xyz")
        has_grid = any(most(self._part(site, 0, axis)) > (axis != "x") for axis in "xyz") if blocks > 1 else False
        return blocks > 1 and (has_grid or any(blocks > each.cluster for each in gpus))

    def _may_not_wait(self, kernel: Function, site: Site) -> bool:
        if site.form is not Form.STRUCTURE or not running_older_code(loading_of(kernel.unit.build)):
            return False
        is_dependent = most(self._estimator.of(site.arguments[0], *_IS_DEPENDENT))
        return bool(is_dependent) and self._usages.holders.of_waits.reaches(kernel)


def least_opt_in(unit: Unit) -> float:
    return min((each.shared_opt_in for each in _gpus(unit)), default=inf)


def _gpus(unit: Unit, passes: Configs = DEVICE) -> list[GpuLimits]:
    """With unknown targets only what every GPU refuses counts. So it is in tests, which are run selectively."""
    loading = loading_of(unit.build)
    if not loading.is_known or is_test(unit):
        return [max(gpu_limits().values(), key=lambda each: each.shared_opt_in)]
    gpus = loading.gpus & ~loading.on_gpus(DEVICE & ~passes)
    return [limits for gpu, limits in gpu_limits().items() if gpus & OF_TARGET[gpu]]


def _attribute(scope: Scope, name: str) -> list[list[Argument]]:
    if name not in scope.symbol.words:
        return []
    return [[Argument(each, scope) for each in use.arguments] for use in scope.text.uses(name) if use.arguments]


def candidates_of(project: Project) -> Candidates:
    return project.shared(Candidates)
