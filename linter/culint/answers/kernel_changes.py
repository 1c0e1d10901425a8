"""The kernels whose state on some GPU differs between two states of a project."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from culint.answers.changes import ABSENT, Change
from culint.answers.names import path_of, short_name
from culint.answers.states import Case, State, Verdict, cases_of, checked_kernels, foremost
from culint.answers.story import reason_for
from culint.cuda.toolkits import Target
from culint.preprocess.project import Project
from culint.symbols.function import Function
from culint.symbols.references import references_of

_NEVER_RUN = {ABSENT, State.NOT_LAUNCHED, State.NOT_BUILT}
_WRONG = (State.EMPTY, State.TRAPS, State.REFUSED)


class _Fact(NamedTuple):
    """What is compared of a verdict. It is plain data, so that each side can be worked out in a process of its own."""

    gpu: Target
    state: State
    reason: str
    is_launched: bool
    is_checked: bool
    is_assumed: bool


class KernelStates(NamedTuple):
    """For each GPU: those of a kernel as a whole, and of each instance that is launched."""

    path: str
    line: int
    scope: tuple[str, ...]
    name: str
    whole: list[_Fact]
    instances: dict[str, list[_Fact]]

    @property
    def states(self) -> tuple[State, ...]:
        return tuple(each.state for each in self.whole)


class _Found(NamedTuple):
    change: Change
    oldest: Target | None  # the first GPU on which the kernel works, on the side where it works on this one


def kernel_states(project: Project, gpus: Sequence[Target]) -> list[KernelStates]:
    by_kernel: dict[Function, list[Case]] = {}
    for case in cases_of(project, checked_kernels(project), screened=True) if project.checked else ():
        by_kernel.setdefault(case.kernel, []).append(case)
    return [
        KernelStates(
            function.span.path,
            project.files[function.span.path].line_of(function.span.start),
            path_of(function),
            short_name(function),
            [_fact(gpu, foremost(case.on(gpu) for case in cases), cases[0]) for gpu in gpus],
            {case.name: [_fact(gpu, case.on(gpu), case) for gpu in gpus] for case in cases},
        )
        for function, cases in sorted(by_kernel.items(), key=lambda item: item[0].span)
    ]


def _fact(gpu: Target, verdict: Verdict, case: Case) -> _Fact:
    launch, reason = verdict.launch, "" if verdict.state is State.WORKS else reason_for(gpu, verdict)
    is_launched = bool(launch if case.is_traced else references_of(case.kernel.unit.project).users(case.kernel))
    return _Fact(gpu, verdict.state, reason, is_launched, bool(launch and launch.is_checked), verdict.is_assumed)


def kernel_changes(before: list[KernelStates], after: list[KernelStates]) -> list[Change]:
    gone, new = list(before), list(after)
    keys: list[Callable[[KernelStates], Hashable]] = [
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
    gone: list[KernelStates], new: list[KernelStates], key: Callable[[KernelStates], Hashable]
) -> list[tuple[KernelStates, KernelStates]]:
    """Those with equal keys are paired in order, and leave their lists."""
    waiting: dict[Hashable, list[KernelStates]] = {}
    for old in gone:
        waiting.setdefault(key(old), []).append(old)
    pairs = [(waiting[key(now)].pop(0), now) for now in new if waiting.get(key(now))]
    taken = {id(each) for pair in pairs for each in pair}
    gone[:], new[:] = ([each for each in side if id(each) not in taken] for side in (gone, new))
    return pairs


def _of_pair(old: KernelStates, now: KernelStates) -> Iterator[_Found]:
    if old.instances.keys() != now.instances.keys():
        yield from _differences(now, now.name, old.whole, now.whole)
        return
    for name, facts in now.instances.items():
        yield from _differences(now, name, old.instances[name], facts)


def _differences(kernel: KernelStates, name: str, old: list[_Fact], now: list[_Fact]) -> Iterator[_Found]:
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
            is_.reason if is_ else "",
            kernel.name,
            any(each.is_assumed for each in (was, is_) if each),
        )
        serving = old if before is State.WORKS else now
        yield _Found(change, next((each.gpu for each in serving if each.state is State.WORKS), None))


def _is_loss(was: _Fact | None, is_: _Fact | None) -> bool:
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
