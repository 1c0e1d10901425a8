"""The guard to write so that code is compiled only where it is accepted."""

from itertools import groupby

from culint.cuda.configs import DEVICE, FUTURE, OF_TARGET, OF_TOOLKIT, Configs, of_targets, targets_in, toolkits_in
from culint.cuda.toolkits import NEWEST_TOOLKIT, TARGETS, Target, Version


def _accepting(accepted: Configs) -> list[Target]:
    return targets_in(accepted & DEVICE & ~FUTURE)


def _is_open_ended(targets: list[Target]) -> bool:
    return bool(targets) and targets == [target for target in TARGETS if target.number >= targets[0].number]


def arch_guard(accepted: Configs, among: Configs) -> str:
    """A condition that holds on the targets that accept something. `among` are those that the file is built for."""
    targets = _accepting(accepted)
    if _is_open_ended(targets):
        return f"defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= {targets[0].number * 10}"
    if targets and targets == list(TARGETS[: len(targets)]):
        return f"__CUDA_ARCH__ <= {targets[-1].number * 10}"
    wanted = targets_in(among & of_targets(targets)) or targets
    return " || ".join(_test_for(list(variants)) for _, variants in groupby(wanted, lambda target: target.number))


def _test_for(variants: list[Target]) -> str:
    widest = variants[0]
    if widest.suffix == "a":
        return f"defined(__CUDA_ARCH_FEAT_SM{widest.number}_ALL)"
    return f"{'__CUDA_ARCH_FAMILY_SPECIFIC__' if widest.suffix else '__CUDA_ARCH__'} == {widest.number * 10}"


def first_accepting_toolkit(accepted: Configs, failing: Configs) -> Version | None:
    """The toolkit from which every failing target accepts it. None if no later toolkit does."""
    newest_failing = toolkits_in(failing)[-1]
    columns = of_targets(targets_in(failing)) or ~0
    later = (t for t in toolkits_in(accepted & columns) if newest_failing < t <= NEWEST_TOOLKIT)
    return next(later, None)


def _first_rejecting_toolkit(accepted: Configs, failing: Configs) -> Version:
    """The release in which it stopped being accepted, which may be older than any that the project uses."""
    oldest_failing = toolkits_in(failing)[0]
    columns = of_targets(targets_in(failing)) or ~0
    older = [toolkit for toolkit in toolkits_in(accepted & columns) if toolkit < oldest_failing]
    return next(toolkit for toolkit in OF_TOOLKIT if toolkit > older[-1]) if older else oldest_failing


def toolkit_guard(accepted: Configs, failing: Configs) -> str:
    """A condition that leaves out the toolkits that fail, whether they are too old or too new."""
    first = first_accepting_toolkit(accepted, failing)
    symbol, bound = (">=", first) if first else ("<", _first_rejecting_toolkit(accepted, failing))
    return f"CUDART_VERSION {symbol} {bound.major * 1000 + bound.minor * 10}"


def lacking_altogether(accepted: Configs, failing: Configs) -> Configs:
    """The part of `failing` whose targets no toolkit accepts."""
    return failing & of_targets(target for target in targets_in(failing) if not accepted & OF_TARGET[target] & ~FUTURE)
