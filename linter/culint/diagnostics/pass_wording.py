"""Any set of passes in words, exactly: `sm_89 or later with CUDA 12.1 or later`."""

from collections.abc import Iterator
from itertools import groupby

from culint.cuda.configs import (
    FUTURE,
    HOST,
    OF_TARGET,
    PLAIN_CXX,
    Configs,
    targets_in,
    toolkit_range,
    toolkits_in,
    union,
    whole_rows,
)
from culint.cuda.toolkits import FUTURE_GPU, OLDEST_TOOLKIT, TARGETS, Version
from culint.cuda.wording import describe_toolkit_range, describe_toolkits, listed

_HOST_NAMES = {HOST: "the host pass", PLAIN_CXX: "plain C++"}
_COLUMNS = (*OF_TARGET.values(), *_HOST_NAMES)
_SHORTEST_RANGE = 4


def in_words(passes: Configs, among: Configs, oldest: Version | None) -> str:
    """`among` holds every target. The first toolkit to know a target is named unless it is before the `oldest` used."""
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
        elif run[-1] == TARGETS[-1] and takes_future_gpus:
            yield f"{run[0]} or later"
        elif run[0] == known[0] and (run[0] == TARGETS[0] or len(run) >= _SHORTEST_RANGE):
            yield f"{run[-1].plain} or older"
        elif len(run) >= _SHORTEST_RANGE and run[0].number != run[-1].number:
            yield f"{run[0]} to {run[-1].plain}"
        else:
            yield from map(str, run)
