"""What the interpreter knows at one point of a function, and how two such points are joined."""

from msgspec import Struct

from culint.cuda.configs import Configs
from culint.cuda.truth import Layered
from culint.preprocess.values import Value, merged, simplified


class State(Struct):
    path: Layered  # the configurations that get here
    variables: dict[str, Value]
    # Configurations that a check turned away for some run-time data only. A later branch on data may be on that same
    # data, so they are not claimed to take either side of it.
    wary: Configs = 0
    is_gated: bool = False  # whether getting here depends on run-time data
    # Whether the last decision on the way here was the configuration's, or data's. None if there was none.
    by_configuration: bool | None = None
    # The variables that held one of several numbers, and whose test led here.
    chosen: frozenset[str] = frozenset()

    def within(self, where: Layered) -> "State":
        path = self.path & where
        variables = dict(self.variables) if path else {}
        return State(path, variables, self.wary, self.is_gated, self.by_configuration, self.chosen)


def joined(*states: State) -> State:
    live = [state for state in states if state.path]
    if not live:
        return State(0, {})
    result = live[0]
    for other in live[1:]:
        variables = dict(result.variables)
        for name, value in other.variables.items():
            earlier = variables.get(name)
            if earlier is None:
                if "." not in name:
                    variables[name] = value
            elif earlier is not value and earlier != value:
                variables[name] = simplified(merged((earlier, result.path), (value, other.path)))
        # A member that only one side has tracked is unknown on the other.
        for name in [name for name in variables if "." in name and name not in other.variables]:
            del variables[name]
        by_configuration = result.by_configuration if result.by_configuration == other.by_configuration else False
        result = State(
            result.path | other.path,
            variables,
            result.wary | other.wary,
            result.is_gated or other.is_gated,
            by_configuration,
            result.chosen & other.chosen,
        )
    return result
