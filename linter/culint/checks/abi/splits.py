"""The `#if` arms that the host pass and a device pass of one compilation disagree about."""

from collections.abc import Iterable
from typing import NamedTuple

from culint.cuda.configs import DEVICE, FUTURE, HOST, Configs, varies_by_target, whole_rows
from culint.cuda.truth import Layered, freely, possibly
from culint.parse.outline import chain_from
from culint.preprocess.dependence import arms_testing_target
from culint.preprocess.unit import Unit
from culint.source.spans import Span

_RELEASED = DEVICE & ~FUTURE


class Split(NamedTuple):
    """An `#if` chain that tests the target."""

    unit: Unit
    arms: tuple[int, ...]
    tests: int  # the first arm whose condition does

    @property
    def span(self) -> Span:
        return self.unit.directive_span(self.tests)

    @property
    def range(self) -> tuple[int, int]:
        first = self.unit.summary.arms[self.arms[0]]
        return first.start, first.chain_end

    @property
    def depends_on_target(self) -> bool:
        """Whether it tells targets apart, and not only the device from the host."""
        presence = self.unit.project.presence
        return any(varies_by_target(freely(presence.of_arm(self.unit, arm)), _RELEASED) for arm in self.arms)


def only_on_device(where: Layered) -> Configs:
    """The device passes that have something which their host pass lacks."""
    return freely(where) & _RELEASED & ~whole_rows(possibly(where) & HOST)


def only_on_host(where: Layered) -> Configs:
    """The device passes that lack something which their host pass has."""
    return _RELEASED & ~possibly(where) & whole_rows(freely(where) & HOST)


def disagreeing(meanings: Iterable[tuple[object, Layered]]) -> Configs:
    """The device passes in which a name means something else than it does in their host pass."""
    grouped: dict[object, Layered] = {}
    for meaning, where in meanings:
        grouped[meaning] = grouped.get(meaning, 0) | where
    on_host = on_device = 0
    for where in grouped.values():
        on_host |= freely(where) & HOST
        on_device |= only_on_device(where)
    return on_device & whole_rows(on_host)


def has_kernels(unit: Unit) -> bool:
    return unit.summary.has_chevrons or unit.mentions("__global__") or unit.has_in_words("cudaLaunch")


def built(unit: Unit) -> Configs:
    """The device passes that may read a file. A file that nvcc never sees has none."""
    return possibly(unit.project.targets.possible(unit)) & _RELEASED


def split_around(unit: Unit, offset: int) -> Split | None:
    """The innermost one."""
    unit, offset = unit.locate(offset)
    testing = set(arms_testing_target(unit)) if unit.path in unit.project.by_path else ()
    for around in unit.arms_around(unit.arm_at(offset)) if testing else ():
        chain = chain_from(unit.summary.arms, unit.chain_up_to(around)[-1])
        if tests := [index for index in chain if index in testing]:
            return Split(unit, tuple(chain), tests[0])
    return None


def splits_in(unit: Unit) -> list[Split]:
    chains: dict[int, Split] = {}
    for index in arms_testing_target(unit):
        first = unit.chain_up_to(index)[-1]
        chains.setdefault(first, Split(unit, tuple(chain_from(unit.summary.arms, first)), index))
    return list(chains.values())
