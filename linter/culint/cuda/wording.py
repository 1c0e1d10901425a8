"""Sets of configurations in words."""

from collections.abc import Sequence
from itertools import groupby

from culint.cuda.configs import FUTURE, Configs, targets_in, toolkits_in
from culint.cuda.toolkits import TOOLKITS

_MOST_NAMED = 6


def listed(words: Sequence[str], *, cut_short: bool = True) -> str:
    """`a, b and c`, cut short when there are many."""
    if cut_short and len(words) > _MOST_NAMED + 1:
        words = [*words[:_MOST_NAMED], f"{len(words) - _MOST_NAMED} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def describe_targets(configs: Configs) -> str:
    """`sm_75 and sm_90a`"""
    return listed([str(target) for target in targets_in(configs & ~FUTURE)])


def describe_gpus(configs: Configs) -> str:
    """`9.0, 10.0 and 10.3`"""
    return listed([str(gpu.capability) for gpu in targets_in(configs & ~FUTURE)])


def describe_toolkits(configs: Configs) -> str:
    """`CUDA 11.8 and 12.4 to 12.9`"""
    members = set(toolkits_in(configs))
    runs = [list(run) for inside, run in groupby(TOOLKITS, members.__contains__) if inside]
    return "CUDA " + listed([str(run[0]) if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs])


def describe_toolkit_range(configs: Configs) -> str:
    """As `describe_toolkits`, but `CUDA 12.0 or later` and `CUDA 11.8 or older` where the set is open at one end."""
    toolkits = tuple(toolkits_in(configs & ~FUTURE))
    if toolkits and toolkits == TOOLKITS[-len(toolkits) :]:
        return f"CUDA {toolkits[0]} or later"
    if toolkits and toolkits == TOOLKITS[: len(toolkits)]:
        return f"CUDA {toolkits[-1]} or older"
    return describe_toolkits(configs)
