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

# Statements that are run for all the instances of one kernel. Further instances are unknown.
MAX_STEPS_IN_INSTANCES = 3000
_TIMES_FOR_A_NEW_LAUNCH = 3  # as many, for the first instance of each launch
_TIMES_FOR_PARTIAL_ONES = 0.2  # those that lack some argument come first, and must not use up the rest's


class Instances:
    def __init__(self, guarded: GuardedCode) -> None:
        self._guarded = guarded
        self._steps: Counter[Hashable] = Counter()
        self._sites: set[Hashable] = set()

    def judge(
        self, launched: Launched, flag: dict[Hashable, Value], general: Behaviour, site: Span, functor: Function | None
    ) -> tuple[Behaviour, set[object]]:
        """`flag` holds an argument that the host picks by the GPU. Also gives the parameters that it hangs on."""
        guarded, bound, is_partial = self._guarded, launched.instances[0].bound, launched.lacks_arguments
        given = {name: forced(bound[name]) for name in launched.leading if name in bound}
        if any(t.UNBOUND is each or t.UNKNOWN is each for each in given.values()):
            return Behaviour(unknown=DEVICE, obstacle=Unknown("the class that it runs could not be worked out")), set()
        leading = frozenset(name for name, each in given.items() if guarded.analysis.leads(each))
        if launched.definition.is_model and not leading:
            return Behaviour(), set()
        key = (launched.definition, functor, is_partial)
        times = _TIMES_FOR_PARTIAL_ONES if is_partial else 1 if (key, site) in self._sites else _TIMES_FOR_A_NEW_LAUNCH
        self._sites.add((key, site))
        requests = [Request(each, flag.get, leading) for each in launched.instances]
        if self._steps[key] > MAX_STEPS_IN_INSTANCES * times and not guarded.has_run(requests):
            return _past_the_limit(launched, general), set()
        before = guarded.analysis.steps
        found = guarded.behaviour(requests)
        self._steps[key] += guarded.analysis.steps - before
        return found


def _past_the_limit(launched: Launched, general: Behaviour) -> Behaviour:
    reason = f"its instances are past the limit of {MAX_STEPS_IN_INSTANCES:,} statements"
    unknown = general.unknown if general.unknown and not launched.leading else DEVICE & ~general.fails
    return general._replace(unknown=unknown, obstacle=Unknown(reason, span=launched.definition.span))
