"""What each instance of a kernel does, within a budget for each kernel."""

from collections import Counter
from collections.abc import Hashable

from culint.checks.launches.behaviour import Behaviour
from culint.checks.launches.guarded import GuardedCode
from culint.checks.launches.kernels import Launched
from culint.cuda.configs import DEVICE
from culint.interpret.request import Request
from culint.preprocess.values import Value
from culint.source.spans import Span
from culint.source.unknowns import Unknown
from culint.symbols import types as t
from culint.symbols.environment import forced
from culint.symbols.function import Function

# Statements that are run for all the instances of one kernel, with some for each. Further instances are unknown.
MAX_STEPS_IN_INSTANCES = 12_000
_STEPS_OF_AN_INSTANCE = 50
_STEPS_IN_VAIN = 1000  # for instances in a row that stay unknown
_STEPS_IN_VAIN_IF_PARTIAL = 200  # the same for those that lack an argument
_TIMES_FOR_A_NEW_LAUNCH = 2  # as many, for the first instance of each launch with each set of types


class Instances:
    def __init__(self, guarded: GuardedCode) -> None:
        self._guarded = guarded
        self._steps: Counter[Hashable] = Counter()
        self._sites: set[Hashable] = set()
        self._in_vain: Counter[Hashable] = Counter()

    def judge(
        self, launched: Launched, flag: dict[Hashable, Value], general: Behaviour, site: Span, functor: Function | None
    ) -> tuple[Behaviour, set[object]]:
        """`flag` holds an argument that the host picks by the GPU. Also gives the parameters that it hangs on."""
        guarded, bound, is_partial = self._guarded, launched.instances[0].bound, launched.lacks_arguments
        home = (functor or launched.definition).unit
        wanted = home.project.targets.possible(home)
        given = {name: forced(bound[name]) for name in launched.leading if name in bound}
        if any(t.UNBOUND is each or t.UNKNOWN is each for each in given.values()):
            return Behaviour(unknown=DEVICE, obstacle=Unknown("the class that it runs could not be worked out")), set()
        leading = frozenset(name for name, each in given.items() if guarded.analysis.leads(each))
        if launched.definition.is_model and not leading:
            return Behaviour(), set()
        key = (launched.definition, functor, is_partial)
        place = (key, site, *filter(_is_element_type, map(forced, bound.values())))
        times = 1 if is_partial or place in self._sites else _TIMES_FOR_A_NEW_LAUNCH
        spent, runs = guarded.analysis.spent[launched.definition], guarded.analysis.runs[launched.definition]
        is_costly = spent > _STEPS_IN_VAIN * runs
        is_hopeless = self._in_vain[key] > (_STEPS_IN_VAIN_IF_PARTIAL if is_partial else _STEPS_IN_VAIN)
        is_hopeless |= is_partial and is_costly
        self._sites.add(place)
        requests = [Request(each, flag.get, leading) for each in launched.instances]
        if (is_hopeless or self._steps[key] > MAX_STEPS_IN_INSTANCES * times) and not guarded.has_run(requests):
            return _past_the_limit(launched, general), set()
        before = guarded.analysis.steps
        behaviour, read = guarded.behaviour(requests)
        steps = guarded.analysis.steps - before
        steps += _STEPS_OF_AN_INSTANCE * bool(steps)
        self._steps[key] += steps
        has_told = not behaviour.unknown & wanted or behaviour.fails & ~general.fails
        self._in_vain[key] = 0 if has_told else self._in_vain[key] + steps
        return behaviour, read


def _is_element_type(argument: t.Argument) -> bool:
    return isinstance(argument, t.Builtin | t.External | t.ClassType) and not t.parts(argument)


def _past_the_limit(launched: Launched, general: Behaviour) -> Behaviour:
    reason = f"its instances are past the limit of {MAX_STEPS_IN_INSTANCES:,} statements"
    unknown = general.unknown if general.unknown and not launched.leading else DEVICE & ~general.fails
    return general._replace(unknown=unknown, obstacle=Unknown(reason, span=launched.definition.span))
