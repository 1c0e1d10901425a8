"""Targets that a CMake project lists and then loses."""

from collections.abc import Iterator

from culint.buildfiles import toolkit_sets
from culint.buildfiles.cmake.arch_lists import Intersection
from culint.buildfiles.cmake.compilations import words_of
from culint.buildfiles.cmake.interpreter import Interpreter
from culint.buildfiles.cmake.project import Replacement
from culint.buildfiles.cmake.requests import certain_toolkits, requests_in_flags, requests_in_list
from culint.buildfiles.cmake.values import Origins, Value
from culint.buildfiles.cmake.worlds import NEVER, Guard
from culint.buildfiles.model import Loss, Overwrite
from culint.buildfiles.toolkit_sets import Toolkits
from culint.cuda.images import Image, cubin, runs_on
from culint.cuda.toolkits import TARGETS, Target


def _judged(run: Interpreter, guard: Guard, target: Target, path: str) -> Toolkits:
    return certain_toolkits(run, guard) & toolkit_sets.that_compile(target) & run.collector.in_range(path)


def overwrites(run: Interpreter, change: Replacement) -> Iterator[Overwrite]:
    old = requests_in_flags(run, words_of(change.name, change.old, "CUDA"))
    if not old or (change.in_helper and requests_in_flags(run, words_of(change.name, change.new, "CUDA"))):
        # A helper that sets a whole list of targets is meant to replace the one before.
        return
    final = requests_in_list(run, change.properties.get("CUDA_ARCHITECTURES", ()))
    for key in ("COMPILE_FLAGS", "COMPILE_OPTIONS"):
        final += requests_in_flags(run, words_of(key, change.properties.get(key, ()), "CUDA"))
    for image, guard, origins, _ in old:
        if image is None or (image.real is None and any(other.image and other.image.real for other in old)):
            continue
        lost = run.both(guard, change.guard)
        for kept in final:
            if kept.image is None or kept.image.target == image.target:
                lost = run.without(lost, kept.guard)
        toolkits = _judged(run, lost, image.target, change.span.path)
        if toolkits and (entry := run.collector.locate(image.target, origins)):
            yield Overwrite(entry, image.target, toolkits, change.name, change.span)


class _List:
    """One side of an intersection, by plain target."""

    def __init__(self, run: Interpreter, value: Value) -> None:
        self.entries: list[tuple[Image, Guard, Origins]] = [
            (image, guard, origins) for image, guard, origins, _ in requests_in_list(run, value) if image
        ]
        self.has: dict[Target, Guard] = {}
        for image, guard, _ in self.entries:
            self.has[image.target.plain] = run.either(self.has.get(image.target.plain, NEVER), guard)


def losses(run: Interpreter, call: Intersection) -> Iterator[Loss]:
    if any(request.image is None for request in requests_in_list(run, call.first + call.second + call.result)):
        return
    result = _List(run, call.result)
    narrow, wide = sorted((_List(run, call.first), _List(run, call.second)), key=lambda side: len(side.has))
    yield from _left_out(run, call, narrow, wide, result)
    yield from _substituted(run, call, narrow, wide, result)
    yield from _substituted(run, call, wide, narrow, result)


def _left_out(run: Interpreter, call: Intersection, narrow: _List, wide: _List, result: _List) -> Iterator[Loss]:
    """Both lists name a GPU, yet nothing in the result runs on it."""
    for image, guard, origins in narrow.entries:
        target = image.target
        lost = run.both(run.both(guard, call.guard), wide.has.get(target.plain, NEVER)) if target in TARGETS else NEVER
        for built, exists, _ in result.entries:
            if lost and runs_on(built, target.plain):
                lost = NEVER if call.picks_by_toolkit and built.target == target else run.without(lost, exists)
        toolkits = _judged(run, lost, target, call.call.path) if lost else 0
        if toolkits and (entry := run.collector.locate(target, origins)):
            others = (
                run.collector.locate(i.target, o)
                for i, g, o in wide.entries
                if i.target.plain == target.plain and run.both(g, lost)
            )
            yield Loss(entry, target, toolkits, None, next(others, None), call.call)


def _substituted(run: Interpreter, call: Intersection, kernel: _List, project: _List, result: _List) -> Iterator[Loss]:
    """The result holds an entry that the project lacks, in place of a later GPU on which it does not run."""
    for built, exists, origins in result.entries:
        taken = built.target.plain
        stray = run.without(run.both(exists, call.guard), project.has.get(taken, NEVER))
        for wanted, listed, wanted_origins in project.entries if stray and taken in kernel.has else ():
            gpu = wanted.target.plain
            if gpu.capability.major != taken.capability.major or gpu <= taken or gpu not in TARGETS:
                continue
            if runs_on(cubin(built.target), gpu) or any(
                runs_on(i, gpu) for i, _, _ in result.entries if i.target == built.target
            ):
                continue
            instead = run.both(stray, listed)
            for nearer, has in kernel.has.items():
                instead = run.without(instead, has) if taken < nearer <= gpu else instead
            toolkits = _judged(run, instead, gpu, call.call.path)
            if toolkits and (entry := run.collector.locate(built.target, origins)):
                yield Loss(
                    entry, gpu, toolkits, built.target, run.collector.locate(wanted.target, wanted_origins), call.call
                )
