"""Which GPUs reach a launch, and what the kernel does on them, in words."""

import re
from collections.abc import Iterable, Iterator

from culint.analysis.functions import Definition, Space, functions_of
from culint.analysis.launches.explaining import describe_admitted
from culint.analysis.launches.survey import Launch, survey_of
from culint.analysis.pass_wording import in_words, one_by_one
from culint.analysis.truth import freely
from culint.analysis.unit import Unit
from culint.cuda import idioms
from culint.cuda.configs import DEVICE, EVERY_GPU, FUTURE, Configs, of_targets, targets_in, union, whole_rows
from culint.cuda.wording import describe_toolkit_range

_MOST_KERNELS = 6
_MAY_LAUNCH = re.compile(rf"<<\s*<|(?i:launch)|[.>]\s*(?:{'|'.join(sorted(idioms.LAUNCHING_METHODS))})\s*\(")


def describe_launches(unit: Unit, start: int, end: int) -> list[str]:
    """Those of the statement that a range is part of."""
    code = unit.code
    if not code[start:end].strip():
        return []
    end = start + len(code[start:end].rstrip())
    first = max(code.rfind(mark, 0, start) for mark in ";{}") + 1
    last = match.end() if (match := re.compile("[;{}]").search(code, end - 1)) else end
    kernels = _kernels_in_question(unit, first, last)
    by_kernel: dict[str, list[Launch]] = {}
    for launch in survey_of(unit.project).launches_of(kernels) if kernels else ():
        span = launch.route.event.span
        if span.path == unit.path and span.start < end and span.end > first:
            by_kernel.setdefault(str(launch.route.kernel), []).append(launch)
    names = sorted(by_kernel)
    sentences = [sentence for name in names[:_MOST_KERNELS] for sentence in _describe(name, by_kernel[name])]
    return sentences + [f"and {len(names) - _MOST_KERNELS} more kernels"] * (len(names) > _MOST_KERNELS)


def _kernels_in_question(unit: Unit, start: int, end: int) -> list[Definition]:
    """Those that a statement names, or that it may launch through a variable, a parameter or a type."""
    functions = functions_of(unit.project)
    around = [each for each in functions.at(unit, end - 1) if Space.HOST in each.space]
    if not around:
        return []

    def named_in(text: str) -> list[Definition]:
        words = sorted(functions.through_macros(unit, start, text))
        return [each for word in words for each in functions.visible(unit, word) if each.is_kernel]

    statement = unit.code[start:end]
    named = named_in(statement)
    if named or not _MAY_LAUNCH.search(statement):
        return named
    return list(dict.fromkeys([*named_in(around[0].text), *survey_of(unit.project).kernels]))


def _describe(name: str, launches: list[Launch]) -> Iterator[str]:
    """`launches` are the routes to one launch of one kernel."""
    build = launches[0].route.unit.build
    admitted = union(launch.admitted for launch in launches)
    if not admitted & build.toolkits:
        yield f"no GPU reaches this launch of `{name}`"
        return
    toolkits = f" with {describe_toolkit_range(admitted)}" if build.toolkits & ~whole_rows(admitted) else ""
    is_sure = not admitted & ~union(freely(launch.route.event.reach) for launch in launches)
    doubt = "" if is_sure else ", unless a check that culint cannot follow keeps some out"
    yield f"`{name}` is launched on {describe_admitted(admitted)}{toolkits}{doubt}"

    built = [launch for launch in launches if launch.loading.is_known]
    for effect in _effects(launches[0]):
        if gpus := union(each.admitted & each.loading.on_gpus(_effects(each)[effect]) for each in built):
            yield f"it {effect} on {one_by_one(gpus, union(each.loading.gpus for each in built))}"
        elif not built and (passes := union(_effects(each)[effect] & _passes_for(each) for each in launches)):
            yield f"it {effect} when built for {in_words(passes, DEVICE, build.min_cuda)}"
    if lacking := union(_without_binary(launches)):
        yield f"there is no binary for {one_by_one(lacking, lacking)}"


def _effects(launch: Launch) -> dict[str, Configs]:
    behaviour = launch.behaviour
    return {
        "works": DEVICE & ~behaviour.fails & ~behaviour.unknown,
        "has an empty body": behaviour.empty,
        "traps": behaviour.traps,
        "is missing from the binary": behaviour.absent,
        "could not be judged": behaviour.unknown,
    }


def _passes_for(launch: Launch) -> Configs:
    """With no targets known: every target of the GPUs that reach the launch."""
    numbers = {gpu.number for gpu in targets_in(launch.admitted)}
    return of_targets(target for target in targets_in(DEVICE) if target.number in numbers)


def _without_binary(launches: Iterable[Launch]) -> Iterator[Configs]:
    """GPUs that a check lets in. With no check, those that the project leaves out are no news."""
    for launch in launches:
        if launch.loading.is_known and EVERY_GPU & ~of_targets(targets_in(launch.admitted)):
            built = targets_in(launch.loading.gpus)
            yield launch.admitted & ~of_targets(built) & ~FUTURE
