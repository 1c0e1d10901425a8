"""Sets of configurations in words. Every message that names targets, GPUs or toolkits gets them from here."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import TypeVar

from culint.cuda.configs import (
    DEVICE,
    FUTURE,
    HOST,
    OF_TARGET,
    PLAIN_CXX,
    Configs,
    targets_in,
    toolkit_range,
    toolkits_in,
    union,
    whole_columns,
    whole_rows,
)
from culint.cuda.toolkits import FUTURE_GPU, GPUS, OLDEST_TOOLKIT, TARGETS, TOOLKITS, Target, Version

Member = TypeVar("Member")

_HOST_NAMES = {HOST: "the host pass", PLAIN_CXX: "plain C++"}
_COLUMNS = (*OF_TARGET.values(), *_HOST_NAMES)
_MOST_NAMED = 6
_SHORTEST_RANGE = 4


def listed(words: Sequence[str], *, cut_short: bool = True, conjunction: str = "and") -> str:
    """`a, b and c`, cut short when there are many."""
    if cut_short and len(words) > _MOST_NAMED + 1:
        words, conjunction = [*words[:_MOST_NAMED], f"{len(words) - _MOST_NAMED} more"], "and"
    return f" {conjunction} ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def _as_range(
    members: Sequence[Member],
    known: Sequence[Member],
    name: Callable[[Member], object] = str,
    *,
    conjunction: str = "or",
    has_later: bool = True,
    shortest_older: int = 1,
    shortest_closed: int | None = None,
) -> str:
    """`a or later`, `b or older` or `a to b`, if the members are a long enough run of the known ones. Else nothing."""
    start = known.index(members[0]) if members and members[0] in known else -1
    if start < 0 or list(known[start : start + len(members)]) != list(members):
        return ""
    if has_later and members[-1] == known[-1]:
        return f"{name(members[0])} {conjunction} later"
    if not start and len(members) >= shortest_older:
        return f"{name(members[-1])} {conjunction} older"
    return f"{name(members[0])} to {name(members[-1])}" if shortest_closed and len(members) >= shortest_closed else ""


def describe_targets(configs: Configs) -> str:
    """`sm_75 and sm_90a`"""
    return listed([str(target) for target in targets_in(configs & ~FUTURE)])


def needed_targets(accepted: Configs) -> str:
    """`sm_80 or later`, or the targets one by one."""
    targets = targets_in(accepted & DEVICE & ~FUTURE)
    # A family's target stands for its `a` target too.
    named = [str(t) for t in targets if not (t.suffix == "a" and Target(t.number, "f") in targets)]
    return _target_range(targets) or listed(named, conjunction="or")


def _target_range(targets: list[Target]) -> str:
    """`sm_90a or later` would not say whether sm_100 is meant, so a range starts at a plain target."""
    return "" if targets and targets[0].suffix else _as_range(targets, TARGETS)


def describe_gpus(configs: Configs) -> str:
    """`9.0, 10.0 and 10.3`"""
    return listed([str(gpu.capability) for gpu in targets_in(configs & ~FUTURE)])


def describe_admitted(gpus: Configs) -> str:
    """`8.0 and later`, for the GPUs that a test lets through."""
    admitted = targets_in(gpus)
    if admitted == [*GPUS, FUTURE_GPU]:
        return "every GPU"
    words = _as_range(
        admitted,
        (*GPUS, FUTURE_GPU),
        lambda gpu: gpu.capability,
        conjunction="and",
        shortest_older=3,
        shortest_closed=_MOST_NAMED + 2,
    )
    return words or describe_gpus(gpus)


def describe_toolkits(configs: Configs) -> str:
    """`CUDA 11.8 and 12.4 to 12.9`"""
    members = set(toolkits_in(configs))
    runs = [list(run) for inside, run in groupby(TOOLKITS, members.__contains__) if inside]
    return "CUDA " + listed([str(run[0]) if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs])


def describe_toolkit_range(configs: Configs) -> str:
    """As `describe_toolkits`, but `CUDA 12.0 or later` and `CUDA 11.8 or older` where the set is open at one end."""
    words = _as_range(toolkits_in(configs & ~FUTURE), TOOLKITS)
    return f"CUDA {words}" if words else describe_toolkits(configs)


def describe_failing(failing: Configs, among: Configs) -> str:
    """`sm_80 and sm_86`, and the toolkits if those targets are fine with others `among` some."""
    toolkits_matter = among & whole_columns(failing) & ~failing
    return describe_targets(failing) + (f" with {describe_toolkits(failing)}" if toolkits_matter else "")


def describe_passes(passes: Configs, among: Configs = DEVICE) -> str:
    """`on sm_90a with CUDA 12.0 or later`. An irregular set of targets is cut down to those `among` some."""
    passes &= DEVICE & ~FUTURE
    is_cut_down = not _target_range(targets_in(passes)) and passes & whole_columns(among)
    targets = describe_targets(passes & whole_columns(among)) if is_cut_down else needed_targets(passes)
    if not whole_columns(passes) & DEVICE & ~FUTURE & ~passes:
        return f"on {targets}"
    return f"on {targets} with {describe_toolkit_range(passes)}"


def in_words(passes: Configs, among: Configs, oldest: Version | None) -> str:
    """Any set of passes, exactly: `sm_89 or later with CUDA 12.1 or later`.

    `among` holds every target. The first toolkit to know a target is named unless it is before the `oldest` used.
    """
    among &= ~FUTURE
    takes_future_gpus = bool(passes & OF_TARGET[FUTURE_GPU])
    clauses = []
    for rows, part in _rectangles(passes & among, among):
        if among & HOST and not among & rows & ~part:
            kinds = "every pass"
        else:
            kinds = listed([*_targets(part, among & rows, takes_future_gpus), *_host_names(part)], cut_short=False)
        first = toolkits_in(part)[0]
        if among & ~rows or (first > OLDEST_TOOLKIT and first >= (oldest or OLDEST_TOOLKIT)):
            kinds += f" with {describe_toolkit_range(rows & toolkit_range(first, None))}"
        clauses.append(kinds)
    return "; ".join(clauses)


def one_by_one(passes: Configs, among: Configs) -> str:
    """Names each target, as suits the few of one build, and toolkits only where some of `among` are left out."""
    among &= ~FUTURE
    clauses = []
    for rows, part in _rectangles(passes & among, among):
        names = listed([*map(str, targets_in(part)), *_host_names(part)], cut_short=False)
        clauses.append(f"{names} with {describe_toolkits(part)}" if among & _columns_of(part) & ~rows else names)
    return "; ".join(clauses)


def _rectangles(passes: Configs, among: Configs) -> Iterator[tuple[Configs, Configs]]:
    """Divides a set into a few parts, each of which is some kinds of pass with one range of toolkits."""
    limits = [_limit(passes & column, among & column) for column in _COLUMNS if passes & column]
    # A range takes the columns that it describes in full.
    parts = {
        rows: passes & union(column for column in _COLUMNS if passes & column == among & rows & column)
        for rows in limits
    }
    while passes:
        rows = max(parts, key=lambda rows: (parts[rows] & passes).bit_count())
        yield rows, parts[rows] & passes
        passes &= ~parts[rows]


def _limit(passes: Configs, column: Configs) -> Configs:
    """The toolkits that one kind of pass is limited to. A bound that its target brings with it is left open."""
    kept, possible = toolkits_in(passes), toolkits_in(column)
    first, last = (kept[end] if kept[end] != possible[end] else None for end in (0, -1))
    return toolkit_range(first, last) & ~whole_rows(column & ~passes)


def _columns_of(part: Configs) -> Configs:
    return union(column for column in _COLUMNS if part & column)


def _host_names(part: Configs) -> list[str]:
    return [name for column, name in _HOST_NAMES.items() if part & column]


def _targets(part: Configs, among: Configs, takes_future_gpus: bool) -> Iterator[str]:
    """Ranges where it can. A target outside `among`, which these toolkits cannot compile, does not break one."""
    inside, known = set(targets_in(part)), targets_in(among)
    broken = {target.number for target in known if target not in inside}
    for is_broken, group in groupby(known, lambda target: target.number in broken):
        run = [target for target in group if target in inside]
        if is_broken:
            yield from map(str, run)
        elif run == known:
            yield "every target"
        else:
            words = _as_range(
                run,
                known,
                lambda target: target.plain,
                has_later=takes_future_gpus and run[-1] == TARGETS[-1],
                shortest_older=1 if run[0] == TARGETS[0] else _SHORTEST_RANGE,
                shortest_closed=_SHORTEST_RANGE if run[0].number != run[-1].number else None,
            )
            yield from [words] if words else map(str, run)
