"""What the interpreter knows at one point of a function, and how two such points are joined."""

from collections.abc import Hashable
from functools import partial
from typing import NamedTuple, TypeAlias

from msgspec import Struct

from culint.cuda.configs import Configs
from culint.cuda.truth import POSSIBLE_LAYER, Layered, surely
from culint.interpret.objects import Deferred, joined_values, resolved
from culint.parse import syntax as s
from culint.preprocess.values import Value

Variables: TypeAlias = dict[Hashable, Value | Deferred]


class Obstacle(NamedTuple):
    """Why a path is only possible. It becomes an `Unknown` if anything is left undecided by it."""

    reason: str
    node: s.Node
    help: str = ""


class State(Struct):
    path: Layered  # the configurations that get here
    variables: Variables
    # Configurations that a check turned away for some run-time data only. A later branch on data may be on that same
    # data, so they are not claimed to take either side of it.
    partly_refused: Configs = 0
    is_gated: bool = False  # whether getting here depends on run-time data
    # Whether the last decision on the way here was the configuration's, or data's. None if there was none.
    by_configuration: bool | None = None
    # The variables that held one of several numbers, and whose test led here.
    chosen: frozenset[Hashable] = frozenset()
    obstacle: Obstacle | None = None

    def on(self, path: Layered) -> "State":
        variables = dict(self.variables) if path else {}
        return State(
            path, variables, self.partly_refused, self.is_gated, self.by_configuration, self.chosen, self.obstacle
        )

    def within(self, where: Layered) -> "State":
        return self.on(self.path & where)


def doubted(path: Layered, configs: Configs) -> Layered:
    """Keep some configurations only as a possibility."""
    return path & ~(surely(configs) & ~POSSIBLE_LAYER) if configs else path


def blame(obstacle: Obstacle, *states: State) -> None:
    for state in states:
        state.obstacle = state.obstacle or obstacle


def joined(*states: State) -> State:
    live = [state for state in states if state.path]
    if not live:
        return State(0, {})
    result = live[0]
    for other in live[1:]:
        variables = dict(result.variables)
        for slot, value in other.variables.items():
            earlier = variables.setdefault(slot, value)
            if earlier is value:
                continue
            if type(earlier) is Deferred or type(value) is Deferred:
                variables[slot] = Deferred(partial(_either, earlier, result.path, value, other.path))
            else:
                variables[slot] = _either(earlier, result.path, value, other.path)
        result = State(
            result.path | other.path,
            variables,
            result.partly_refused | other.partly_refused,
            result.is_gated or other.is_gated,
            result.by_configuration if result.by_configuration == other.by_configuration else False,
            result.chosen & other.chosen,
            result.obstacle or other.obstacle,
        )
    return result


def _either(one: Value | Deferred, here: Layered, other: Value | Deferred, there: Layered) -> Value:
    first, second = resolved(one), resolved(other)
    return first if first == second else joined_values((first, here), (second, there))
