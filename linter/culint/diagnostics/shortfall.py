"""Where code that needs something is compiled without it."""

from culint.cuda.configs import (
    DEVICE,
    FUTURE,
    HOST,
    OF_TARGET,
    OF_TOOLKIT,
    PLAIN_CXX,
    Configs,
    of_targets,
    targets_in,
    toolkits_in,
    union,
    whole_columns,
    whole_rows,
)
from culint.cuda.truth import Layered, by_default, freely
from culint.preprocess.unit import Unit


def shortfall(unit: Unit, live: Layered, accepted: Configs) -> Configs:
    """The configurations that surely compile code which its own guards keep in `live`, and that reject it.

    Unknown targets and an unknown oldest toolkit are never guessed, but a guard's own lower bound is taken at its word.
    """
    targets = unit.project.targets
    guard = (by_default(live) or _wrongly_guarded_under_a_switch(freely(live) & ~FUTURE, accepted)) & ~FUTURE
    possible = by_default(targets.possible(unit)) & guard
    if not possible & ~accepted:
        return 0
    compiled = by_default(targets.supported(unit)) & guard
    if unit.build.images is None:
        claimed = _lowest_capability(guard, accepted) & possible
        compiled |= claimed & unit.build.supported_toolkits if unit.build.min_cuda else _newest_of_each_target(claimed)
    if unit.build.min_cuda is None:
        compiled |= _oldest_toolkits(guard, compiled) & possible
    return compiled & ~accepted & ~targets.refused(unit)


def _wrongly_guarded_under_a_switch(guard: Configs, accepted: Configs) -> Configs:
    """A build may turn a switch on only where the code works, but then the code would need no guard of its own."""
    tests_toolkit = _oldest_toolkits(guard, guard) & ~whole_rows(accepted)
    tests_target = _lowest_capability(guard, accepted) & ~whole_columns(accepted)
    return guard if tests_toolkit or tests_target else 0


def _lowest_capability(guard: Configs, accepted: Configs) -> Configs:
    """The lowest capability that a guard admits, if it turns a lower one away: in the variants that work, if any do."""
    admitted = targets_in(guard & DEVICE)
    if not admitted:
        return 0
    lowest = guard & of_targets(target for target in admitted if target.number == admitted[0].number)
    lower = of_targets(target for target in OF_TARGET if target.number < admitted[0].number)
    if not any(lowest & row and lower & row & DEVICE for row in OF_TOOLKIT.values()):
        return 0
    return lowest & of_targets(targets_in(lowest & accepted)) or lowest


def _newest_of_each_target(configs: Configs) -> Configs:
    columns = (configs & column for column in OF_TARGET.values())
    return union(1 << column.bit_length() - 1 for column in columns if column)


def _oldest_toolkits(guard: Configs, compiled: Configs) -> Configs:
    """For each pass, all the toolkits that a guard admits, if it turns an older one away."""
    claimed = 0
    for column in (*(column & DEVICE for column in OF_TARGET.values()), HOST, PLAIN_CXX):
        if compiled & column and toolkits_in(guard & column)[0] > toolkits_in(column)[0]:
            claimed |= guard & column
    return claimed
