"""The kernels whose state on some GPU differs between two states of a project."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from culint.answers.changes import ABSENT, Change
from culint.answers.records import Fact, KernelStates, State
from culint.cuda.toolkits import Target
from culint.source.files import Files

_NEVER_RUN = {ABSENT, State.NOT_LAUNCHED, State.NOT_BUILT}
_WRONG = (State.EMPTY, State.TRAPS, State.REFUSED)


class _Kernel(NamedTuple):
    """On one side, and on the GPUs that are compared."""

    path: str
    line: int
    scope: tuple[str, ...]
    name: str
    whole: list[Fact]
    instances: dict[str, list[Fact]]

    @property
    def states(self) -> tuple[State, ...]:
        return tuple(each.state for each in self.whole)


class _Found(NamedTuple):
    change: Change
    oldest: Target | None  # the first GPU on which the kernel works, on the side where it works on this one


def _compared(kernel: KernelStates, files: Files) -> _Kernel:
    path, instances = kernel.span.path, {each.name: list(each.facts) for each in kernel.instances}
    return _Kernel(path, files[path].line_of(kernel.span.start), kernel.scope, kernel.name, [*kernel.whole], instances)


def kernel_changes(sides: Sequence[tuple[list[KernelStates], Files]]) -> list[Change]:
    """Between the earlier side and the later."""
    before, after = ([_compared(each, files) for each in kernels] for kernels, files in sides)
    gone, new = list(before), list(after)
    keys: list[Callable[[_Kernel], Hashable]] = [
        lambda each: (each.path, each.scope, each.states),
        lambda each: (each.path, each.scope),
        lambda each: (each.name, each.states),  # moved
        lambda each: each.name,
        lambda each: each.states,  # renamed
    ]
    found: list[_Found] = []
    for key in keys:
        for old, now in _take_pairs(gone, new, key):
            found += _of_pair(old, now)
    # Kernels that are merged leave one behind that serves the same GPUs.
    remaining = {(each.path, each.states) for each in after}
    for old in (each for each in gone if (each.path, each.states) not in remaining):
        found += _differences(old, old.name, old.whole, [])
    for now in new:
        found += _differences(now, now.name, [], now.whole)
    return [each.change._replace(is_loss=False) if _is_upgrade(each, found) else each.change for each in found]


def _take_pairs(
    gone: list[_Kernel], new: list[_Kernel], key: Callable[[_Kernel], Hashable]
) -> list[tuple[_Kernel, _Kernel]]:
    """Those with equal keys are paired in order, and leave their lists."""
    waiting: dict[Hashable, list[_Kernel]] = {}
    for old in gone:
        waiting.setdefault(key(old), []).append(old)
    pairs = [(waiting[key(now)].pop(0), now) for now in new if waiting.get(key(now))]
    taken = {id(each) for pair in pairs for each in pair}
    gone[:], new[:] = ([each for each in side if id(each) not in taken] for side in (gone, new))
    return pairs


def _of_pair(old: _Kernel, now: _Kernel) -> Iterator[_Found]:
    if old.instances.keys() != now.instances.keys():
        yield from _differences(now, now.name, old.whole, now.whole)
        return
    for name, facts in now.instances.items():
        yield from _differences(now, name, old.instances[name], facts)


def _differences(kernel: _Kernel, name: str, old: list[Fact], now: list[Fact]) -> Iterator[_Found]:
    for was, is_ in zip_longest(old, now):
        before, after = (each.state if each else ABSENT for each in (was, is_))
        is_idle = {before, after} <= _NEVER_RUN or {before, after} == {ABSENT, State.NO_BINARY}
        # That a file's targets have become known, or unknown, takes no binary from anyone.
        is_guess = was and is_ and was.is_assumed != is_.is_assumed and State.NO_BINARY in (before, after)
        if before == after or is_idle or is_guess:
            continue
        change = Change(
            (was or is_).gpu,
            kernel.path,
            kernel.line,
            "kernel",
            name,
            before,
            after,
            _is_loss(was, is_),
            is_.reason if is_ and after is not State.WORKS else "",
            kernel.name,
            any(each.is_assumed for each in (was, is_) if each),
        )
        serving = old if before is State.WORKS else now
        yield _Found(change, next((each.gpu for each in serving if each.state is State.WORKS), None))


def _is_loss(was: Fact | None, is_: Fact | None) -> bool:
    if was and was.state is State.WORKS:
        return is_.state is not State.UNKNOWN if is_ else was.is_launched
    if was and was.state is State.NOT_LAUNCHED:
        return bool(is_ and is_.state.fails and is_.is_launched and (is_.state in _WRONG or is_.is_checked))
    return was is None and bool(is_ and is_.is_launched and is_.state in _WRONG)


def _is_upgrade(lost: _Found, found: list[_Found]) -> bool:
    """Whether the GPU is sent to a kernel for newer GPUs instead."""
    change = lost.change
    if not (change.is_loss and change.after in _NEVER_RUN and lost.oldest):
        return False
    gained = (each for each in found if each.change.gpu == change.gpu and each.change.after is State.WORKS)
    return any(each.oldest and each.oldest > lost.oldest for each in gained)
