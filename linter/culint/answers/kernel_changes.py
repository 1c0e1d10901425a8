"""The kernels whose state on some GPU differs between two states of a project."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from culint.answers.changes import ABSENT, Change
from culint.answers.names import path_of, short_name
from culint.answers.states import Case, State, Verdict, cases_of, checked_kernels, foremost
from culint.answers.story import reason_for
from culint.cuda.toolkits import Target
from culint.preprocess.project import Project
from culint.symbols.function import Function

_NEVER_RUN = {ABSENT, State.NOT_LAUNCHED, State.NOT_BUILT}
_WRONG = (State.EMPTY, State.TRAPS, State.REFUSED)

_Verdicts = dict[Target, Verdict]


class _Kernel(NamedTuple):
    """The verdicts of a kernel as a whole, and of each instance that is launched."""

    function: Function
    verdicts: _Verdicts
    instances: dict[str, _Verdicts]

    @property
    def states(self) -> tuple[State, ...]:
        return tuple(each.state for each in self.verdicts.values())


class _Found(NamedTuple):
    change: Change
    oldest: Target | None  # the first GPU on which the kernel works, on the side where it works on this one


def kernel_changes(before: Project, after: Project, gpus: Sequence[Target]) -> list[Change]:
    gone, new = _kernels(before, gpus), _kernels(after, gpus)
    unchanged = {(each.function.unit.path, each.states) for each in gone} & {
        (each.function.unit.path, each.states) for each in new
    }
    keys: list[Callable[[_Kernel], Hashable]] = [
        lambda each: (each.function.unit.path, path_of(each.function), each.states),
        lambda each: (each.function.unit.path, path_of(each.function)),
        lambda each: (each.function.name, each.states),  # moved
        lambda each: each.function.name,
        lambda each: each.states,  # renamed
    ]
    found: list[_Found] = []
    for key in keys:
        for old, now in _take_pairs(gone, new, key):
            found += _of_pair(old, now)
    # Kernels that are merged leave one behind that serves the same GPUs.
    for old in (each for each in gone if (each.function.unit.path, each.states) not in unchanged):
        found += _differences(old.function, short_name(old.function), old.verdicts, {})
    for now in new:
        found += _differences(now.function, short_name(now.function), {}, now.verdicts)
    return [each.change._replace(is_loss=False) if _is_upgrade(each, found) else each.change for each in found]


def _kernels(project: Project, gpus: Sequence[Target]) -> list[_Kernel]:
    by_kernel: dict[Function, list[Case]] = {}
    for case in cases_of(project, checked_kernels(project)) if project.checked else ():
        by_kernel.setdefault(case.kernel, []).append(case)
    kernels = []
    for function, cases in sorted(by_kernel.items(), key=lambda item: item[0].span):
        instances = {case.name: {gpu: case.on(gpu) for gpu in gpus} for case in cases}
        whole = {gpu: foremost(case.on(gpu) for case in cases) for gpu in gpus}
        kernels.append(_Kernel(function, whole, instances))
    return kernels


def _take_pairs(
    gone: list[_Kernel], new: list[_Kernel], key: Callable[[_Kernel], Hashable]
) -> list[tuple[_Kernel, _Kernel]]:
    """Those with equal keys are paired in order, and leave their lists."""
    waiting: dict[Hashable, list[_Kernel]] = {}
    for old in gone:
        waiting.setdefault(key(old), []).append(old)
    pairs = [(waiting[key(now)].pop(0), now) for now in new if waiting.get(key(now))]
    taken = {each.function for pair in pairs for each in pair}
    gone[:], new[:] = ([each for each in side if each.function not in taken] for side in (gone, new))
    return pairs


def _of_pair(old: _Kernel, now: _Kernel) -> Iterator[_Found]:
    if old.instances.keys() != now.instances.keys():
        yield from _differences(now.function, short_name(now.function), old.verdicts, now.verdicts)
        return
    for name, verdicts in now.instances.items():
        yield from _differences(now.function, name, old.instances[name], verdicts)


def _differences(function: Function, name: str, old: _Verdicts, now: _Verdicts) -> Iterator[_Found]:
    path, line = function.span.path, function.unit.project.files[function.span.path].line_of(function.span.start)
    for gpu in old or now:
        was, is_ = old.get(gpu), now.get(gpu)
        before, after = (each.state if each else ABSENT for each in (was, is_))
        is_idle = {before, after} <= _NEVER_RUN or {before, after} == {ABSENT, State.NO_BINARY}
        # That a file's targets have become known, or unknown, takes no binary from anyone.
        is_guess = was and is_ and was.is_assumed != is_.is_assumed and State.NO_BINARY in (before, after)
        if before == after or is_idle or is_guess:
            continue
        serving = old if before is State.WORKS else now
        oldest = next((each for each, verdict in serving.items() if verdict.state is State.WORKS), None)
        reason = reason_for(gpu, is_) if is_ and after is not State.WORKS else ""
        is_assumed = any(each.is_assumed for each in (was, is_) if each)
        change = Change(
            gpu, path, line, "kernel", name, before, after, _is_loss(was, is_), reason, short_name(function), is_assumed
        )
        yield _Found(change, oldest)


def _is_loss(was: Verdict | None, is_: Verdict | None) -> bool:
    if was and was.state is State.WORKS:
        return is_.state is not State.UNKNOWN if is_ else was.launch is not None
    if was and was.state is State.NOT_LAUNCHED:
        return bool(is_ and is_.state.fails and is_.launch and (is_.state in _WRONG or is_.launch.is_checked))
    return was is None and bool(is_ and is_.launch and is_.state in _WRONG)


def _is_upgrade(lost: _Found, found: list[_Found]) -> bool:
    """Whether the GPU is sent to a kernel for newer GPUs instead."""
    change = lost.change
    if not (change.is_loss and change.after in _NEVER_RUN and lost.oldest):
        return False
    gained = (each for each in found if each.change.gpu == change.gpu and each.change.after is State.WORKS)
    return any(each.oldest and each.oldest > lost.oldest for each in gained)
