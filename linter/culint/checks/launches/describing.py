"""Which GPUs reach a launch, and what the kernel does on them, in words."""

import re
from collections.abc import Iterable, Iterator

from culint.checks.launches.kernels import kernels_in
from culint.checks.launches.survey import Launch, survey_of
from culint.cuda import idioms
from culint.cuda.configs import DEVICE, EVERY_GPU, FUTURE, Configs, of_targets, targets_in, union, whole_rows
from culint.cuda.truth import freely
from culint.diagnostics.wording import describe_admitted, describe_toolkit_range, in_words, listed, one_by_one
from culint.parse.lexical import blank_all_but_code, occurrences, words_of
from culint.preprocess.dependence import through_macros
from culint.preprocess.unit import Unit
from culint.source.spans import Span
from culint.symbols.function import Function, Space
from culint.symbols.index import index_of
from culint.symbols.lookup import lookup_of

_END_OF_STATEMENT = re.compile("[;{}]")
_MAY_LAUNCH = re.compile(rf"<<\s*<|(?i:launch)|[.>]\s*(?:{'|'.join(sorted(idioms.LAUNCHING_METHODS))})\s*\(")


def launches_at(unit: Unit, start: int, end: int) -> list[Launch]:
    """Those of the statement that a range is part of. In a macro, those that its uses in this file make."""
    if define := unit.define_overlapping(start, end):
        code = blank_all_but_code((define.body or "").replace("#", " "))
        statement = _statement(code, max(start - define.body_start, 0), end - define.body_start)
        places = [_statement(unit.code, at, at + 1) for at in _uses(unit, define.name)]
    else:
        code = unit.code
        statement = _statement(code, start, end)
        places = [(statement[0], min(statement[1], end))]
    text = code[slice(*statement)]
    for kernels in _candidates(unit, text, places) if text else ():
        found = [
            launch
            for launch in survey_of(unit.project).launches_of(kernels)
            if any(launch.route.event.span.overlaps(Span(unit.path, *place)) for place in places)
        ]
        if found:
            return found
    return []


def describe_launches(launches: list[Launch]) -> list[str]:
    by_kernel: dict[str, list[Launch]] = {}
    for launch in launches:
        by_kernel.setdefault(str(launch.route.kernel), []).append(launch)
    alike: dict[tuple[str, ...], list[str]] = {}
    for name in sorted(by_kernel):
        alike.setdefault(tuple(_describe(by_kernel[name])), []).append(f"`{name}`")
    sentences: list[str] = []
    for (reach, *effects), names in alike.items():
        subject = names[0] if len(names) == 1 else f"each of {listed(names)}"
        sentences += f"{subject} is launched on {reach}", *effects
    return sentences


def _statement(code: str, start: int, end: int) -> tuple[int, int]:
    """A range widened to whole statements. Empty if it holds no code."""
    end = start + len(code[start:end].rstrip())
    if end == start:
        return start, start
    following = _END_OF_STATEMENT.search(code, end - 1)
    return max(code.rfind(mark, 0, start) for mark in ";{}") + 1, following.end() if following else len(code)


def _uses(unit: Unit, macro: str) -> Iterator[int]:
    """Directly, or through the file's other macros."""
    names = [macro]
    for name in names:
        users = (each.name for each in unit.summary.defines if name in words_of(each.body or ""))
        names += set(users).difference(names)
        yield from occurrences(name, unit.code)


def _candidates(unit: Unit, statement: str, places: list[tuple[int, int]]) -> Iterator[list[Function]]:
    """Ever wider guesses: the kernels that it names, then those that a variable, a parameter or a type may carry."""
    project, index, lookup = unit.project, index_of(unit.project), lookup_of(unit.project)
    around = [each for _, end in places for each in index.functions_at(unit, end - 1) if Space.HOST in each.space]
    if not around:
        return
    included = project.includes.closure(unit)

    def among(words: Iterable[str]) -> list[Function]:
        declared = (each for word in sorted(words) if word.isidentifier() for each in lookup.declared(word, included))
        kernels = (each for each in declared if type(each) is Function and each.is_kernel)
        return [each for kernel in kernels for each in lookup.definitions(kernel) if isinstance(each, Function)]

    yield among(through_macros(unit, places[0][0], statement))
    if _MAY_LAUNCH.search(statement):
        yield among({word for each in around for word in each.words})
        yield kernels_in(project, included)
        yield survey_of(project).kernels


def _describe(launches: list[Launch]) -> Iterator[str]:
    """The GPUs that these routes to one kernel admit, then a sentence for each thing that it does on them."""
    build = launches[0].route.unit.build
    admitted = union(launch.admitted for launch in launches)
    if not admitted & build.toolkits:
        yield "no GPU"
        return
    toolkits = f" with {describe_toolkit_range(admitted)}" if build.toolkits & ~whole_rows(admitted) else ""
    is_sure = not admitted & ~union(freely(launch.route.event.reach) for launch in launches)
    doubt = "" if is_sure else ", unless a check that culint cannot follow keeps some out"
    yield f"{describe_admitted(admitted)}{toolkits}{doubt}"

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
        "has an empty body": behaviour.empty & ~behaviour.incomplete,
        "lacks a step that its result needs": behaviour.incomplete,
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
