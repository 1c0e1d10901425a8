"""The kernels that do nothing, or trap, on some targets; and the classes that make a generic kernel do so."""

from collections.abc import Iterable

from culint.checks.launches.behaviour import Behaviour, behaviour_of
from culint.checks.launches.device_lambdas import GuardedLambda, guarded_lambdas, may_hold_device_lambda
from culint.checks.launches.guards import Guards
from culint.checks.launches.work import WorkFinder, WorkPolicy
from culint.cuda.configs import DEVICE, union
from culint.cuda.layouts import toolkit_type
from culint.cuda.truth import possibly
from culint.interpret.analysis import Analysis
from culint.interpret.climbing import Climb
from culint.interpret.request import Request
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.symbols import types as t
from culint.symbols.device_code import device_code_of, is_called_by_name, may_run_on_device
from culint.symbols.environment import forced
from culint.symbols.function import Function
from culint.symbols.index import index_of
from culint.symbols.symbol import Class, Symbol


class GuardedCode:
    """`starts_library_kernels` says that the files may launch guarded code which they do not define."""

    def __init__(self, project: Project, units: list[Unit], starts_library_kernels: bool) -> None:
        self._project = project
        self._homes = homes = {unit for unit in units if unit.build.is_cuda}
        self._compiled = compiled = union(map(project.includes.closure, homes))
        self.analysis = Analysis(project, WorkPolicy(), WorkFinder())
        climb = Climb(self.analysis, self._can_inherit)
        self._general: dict[tuple[Function, ...], Behaviour] = {}
        code = device_code_of(project)
        launching = [unit for unit in units if unit in homes and (starts_library_kernels or code.may_be_in(unit))]
        searched = project.units_in(compiled) if launching else []
        found = dict.fromkeys(project.each(searched, Guards(project, compiled).in_file))
        if found and not starts_library_kernels and not any(project.each(launching, _launched_code_in)):
            found = {}
        self._names = set[str]()  # all that the files' own code may lead to, if that was worked out
        if any(each.unit not in homes for each in found):
            others = (unit for unit in searched if unit not in homes and not unit.is_in_template_library)
            self._names = set(project.attempt(launching[0], code.names_reached, launching, others))
        functions = [each for each in found if isinstance(each, Function)]
        self.with_own_guard = {each for each in functions if each.has_body and may_run_on_device(each)}
        self._with_lambdas = dict.fromkeys(filter(may_hold_device_lambda, functions))
        own = [each for each in functions if each in self.with_own_guard and self._may_matter(each)]
        climb.start_at(own, above=[each for each in found if not isinstance(each, Function)])
        kernels = (
            each for each in climb.results if isinstance(each, Function) and each.is_kernel and each.unit in homes
        )
        self.kernels = [each for each in kernels if self.general(self.family_of(each)).is_guarded]
        self.used = climb.used
        self.lambdas: dict[Symbol | None, list[GuardedLambda]] = {}
        for holder in self._with_lambdas:
            if holder.unit in homes and (lambdas := project.attempt(holder.unit, self._lambdas_in, holder)):
                self.lambdas[holder] = lambdas
        # The methods that may decide what a generic kernel does, by their classes.
        self.functors: dict[Class, list[Function]] = {}
        for each in climb.users:
            record = self.analysis.semantics.lookup.class_of(each) if isinstance(each, Function) else None
            if record and record.unit in homes and isinstance(each, Function):
                self.functors.setdefault(record, []).append(each)

    def _lambdas_in(self, function: Function) -> list[GuardedLambda]:
        return [*guarded_lambdas(self.analysis, function)]

    def _may_matter(self, symbol: Symbol) -> bool:
        """Nothing uses a kernel but its launches, which are followed from its own file."""
        if symbol.unit in self._homes or not isinstance(symbol, Function):
            return True
        is_reached = not self._names or symbol.name in self._names or not is_called_by_name(symbol)
        return is_reached and not symbol.is_kernel

    def _can_inherit(self, callee: Symbol, user: Symbol) -> bool:
        if not self._compiled >> user.unit.index & 1 or not self._may_matter(user):
            return False
        if user.is_in_template_library:
            return isinstance(user, Function) and user.is_kernel
        if isinstance(user, Function) and may_hold_device_lambda(user):
            self._with_lambdas[user] = None
        return not isinstance(user, Function) or may_run_on_device(user)

    def family_of(self, kernel: Function) -> tuple[Function, ...]:
        if possibly(kernel.presence) & DEVICE == DEVICE:
            return (kernel,)
        declared = self.analysis.semantics.declarations_of(kernel)
        namesakes = (
            each for each in declared if isinstance(each, Function) and each.has_body and each.unit is kernel.unit
        )
        return next((family for family in families(namesakes) if kernel in family), (kernel,))

    def general(self, family: tuple[Function, ...]) -> Behaviour:
        """What holds for every instance."""
        if family not in self._general:
            self._general[family] = self.behaviour(
                [Request(self.analysis.semantics.overloads.generic(each)) for each in family]
            )[0]
        return self._general[family]

    def has_run(self, requests: list[Request]) -> bool:
        return all(map(self.analysis.recalled, _on_the_device(requests)))

    def behaviour(self, requests: list[Request]) -> tuple[Behaviour, set[object]]:
        """Also the parameters that it hangs on."""
        summaries = [(each.instance.function, self.analysis.summary(each)) for each in _on_the_device(requests)]
        read: set[object] = {key for _, each in summaries if not isinstance(each, str) for key in each.read}
        given = (forced(value) for each in requests for key, value in each.instance.bound.items() if key in read)
        return behaviour_of([*summaries], any(map(_may_be_any_type, given))), read


def _launched_code_in(unit: Unit) -> list[bool]:
    """Whether it has a kernel, or a method or a lambda that a generic kernel may run."""
    functions = (each for each in index_of(unit.project).in_file(unit) if isinstance(each, Function) and each.has_body)
    return [
        any(
            each.is_kernel
            or (may_run_on_device(each) and bool(each.owner or each.head.qualifier))
            or may_hold_device_lambda(each)
            for each in functions
        )
    ]


def _on_the_device(requests: list[Request]) -> list[Request]:
    present = (each for each in requests if possibly(each.instance.function.presence) & DEVICE)
    return [each._replace(is_result_read=False) for each in present]


def _may_be_any_type(given: t.Argument) -> bool:
    """Such as the `scalar_t` that a dispatch macro which is not in sight declares."""
    return type(given) is t.External and not (given.qualifier or given.owner or toolkit_type(given.name))


def families(overloads: Iterable[Function]) -> list[tuple[Function, ...]]:
    """Definitions that never exist in the same pass are one kernel: its body, and a stub for older targets."""
    found: list[list[Function]] = []
    for definition in overloads:
        here = possibly(definition.presence) & DEVICE
        family = next((each for each in found if not any(possibly(other.presence) & here for other in each)), None)
        if family is None:
            found.append([definition])
        else:
            family.append(definition)
    return [tuple(family) for family in found]
