"""Tests of the target in host functions, where there is no target."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from msgspec import structs

from culint.checks.abi.host_code import complains, conditions_in, host_function_at, is_host_only, is_idle, launches
from culint.checks.abi.splits import Split, built, only_on_device, only_on_host, splits_in
from culint.cuda.configs import (
    DEVICE,
    FUTURE,
    HOST,
    OF_TOOLKIT,
    Configs,
    targets_in,
    toolkits_in,
    union,
    varies_by_target,
)
from culint.cuda.truth import freely, possibly
from culint.diagnostics.findings import Label
from culint.parse import syntax as s
from culint.parse.cxx import parser
from culint.parse.lexical import any_word, occurrences, words_of
from culint.parse.tokens import tokenize_code, tokenize_directive
from culint.preprocess.dependence import dependence_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.spans import Span
from culint.symbols.code import Code
from culint.symbols.function import Function, Space
from culint.symbols.index import index_of
from culint.symbols.references import references_of
from culint.symbols.symbol import Class

# Filters: a line that is no directive, and what only device code has.
_LINE_OF_CODE = re.compile(r"\n(?![ \t]*+(?:#|//|\r?\n))")
_ASM = re.compile(any_word("asm"))


class HostTest(NamedTuple):
    effect: Literal["never", "always", "value"]  # what becomes of the code that it guards
    span: Span
    function: str
    failing: Configs  # the targets that the test means to treat otherwise than the host pass does
    related: tuple[Label, ...]
    tests_target: bool = True  # and not only whether this is a device pass


def host_tests(project: Project) -> Iterator[HostTest]:
    def in_file(unit: Unit) -> Iterator[HostTest]:
        end = 0
        for split in splits_in(unit):
            if split.range[0] >= end and (test := _in_directive(split)):
                end = split.range[1] if test.effect == "never" else 0
                yield test
        if not unit.is_header or unit.summary.has_chevrons or not unit.summary.is_guarded:
            yield from _in_expressions(unit)

    return project.each(project.checked, in_file)


def _in_directive(split: Split) -> HostTest | None:
    unit, presence = split.unit, split.unit.project.presence
    text, (start, end) = unit.source.text, split.range
    if not _LINE_OF_CODE.search(text, start, end) or (
        unit.is_header and not unit.summary.has_chevrons and _ASM.search(text, start, end)
    ):
        return None
    if not references_of(unit.project).functions_at(unit, start):
        return _around_functions(split)
    function = host_function_at(unit, start)
    if function is None or not (split.depends_on_target or _is_meant_for_host(function)):
        return None
    working = [arm for arm in split.arms if _does_something(unit, arm)]
    for arm in working:
        if failing := only_on_device(presence.of_arm(unit, arm)) & _targets(unit):
            related = _marked(unit, arm, "never runs")
            return HostTest("never", split.span, function.name, failing, related, split.depends_on_target)
    for arm in working:
        failing = only_on_host(presence.of_arm(unit, arm)) & _targets(unit)
        if failing and _takes_host_for_oldest(split, arm):
            return HostTest("always", split.span, function.name, failing, _marked(unit, arm, "runs on every GPU"))
    return None


def _does_something(unit: Unit, index: int) -> bool:
    arm = unit.summary.arms[index]
    variants = index_of(unit.project).region(unit).variants(arm.body_start, arm.body_end - 1) or ()
    return any(tokens and not is_idle(Code(unit, where, tokens, parser.STATEMENTS).tree) for where, tokens in variants)


def _targets(unit: Unit) -> Configs:
    """A file that nvcc never sees has no device pass, but its author had the project's targets in mind."""
    if unit.is_header or unit.build.is_cuda:
        return built(unit)
    return structs.replace(unit.build, is_cuda=True).possible & DEVICE & ~FUTURE


def _is_meant_for_host(function: Function) -> bool:
    """Portable code tests for the device pass in case someone adds `__device__`; a launcher has no such excuse."""
    return launches(function) or function.name == "main" or "__host__" in function.specifiers


def _takes_host_for_oldest(split: Split, arm: int) -> bool:
    """As `__CUDA_ARCH__ < 800` and the `#else` of `>= 800` do. "The host or new enough" says what it means."""
    unit = split.unit
    where = freely(unit.project.presence.of_arm(unit, arm))
    row = OF_TOOLKIT[toolkits_in(where & HOST & ~FUTURE)[-1]]
    newest = targets_in(DEVICE & row)[-1]
    texts = [token[0] for token in tokenize_directive(unit.summary.arms[arm].expression) if token[0] != "("]
    names_host = any(pair in (("!", "defined"), ("not", "defined")) for pair in pairwise(texts))
    return split.depends_on_target and newest not in targets_in(where & row) and not names_host


def _around_functions(split: Split) -> HostTest | None:
    """Host functions that only a device pass reads: a launcher, or a stub that was meant to complain."""
    unit, index, (start, end) = split.unit, index_of(split.unit.project), split.range
    if not split.depends_on_target:
        return None
    region = index.region(unit)
    record = next((each for each in index.at(region, start) if type(each) is Class), None)
    items = [item for item in (index.items_of(record) if record else region.items) if start < item.start < end]
    symbols = index.with_members([each for item in items for each in index.symbols_of(region, item, record)])
    inside = [each for each in symbols if isinstance(each, Function) and each.has_body and each.space is Space.HOST]
    on_host = {each.name for each in inside if possibly(each.presence) & HOST}
    for each in inside:
        arm = next((arm for arm in unit.arms_around(unit.arm_at(each.span.start)) if arm in split.arms), None)
        if arm is None or not (failing := only_on_device(unit.project.presence.of_arm(unit, arm))):
            continue
        called = _with_callees(each, inside)
        is_missed = launches(each) or (each.name in on_host and any(launches(one) or complains(one) for one in called))
        if is_missed and is_host_only(each) and (failing := failing & freely(each.presence) & _targets(unit)):
            return HostTest("never", split.span, each.name, failing, (Label(each.span, "this version never runs"),))
    return None


def _with_callees(function: Function, among: list[Function]) -> list[Function]:
    found = [function]
    for caller in found:
        found += (
            each
            for each in among
            if each.name in caller.words and each.presence == caller.presence and each not in found
        )
    return found


def _marked(unit: Unit, index: int, label: str) -> tuple[Label, ...]:
    arm, text = unit.summary.arms[index], unit.source.text
    start = next((at for _, at, _ in tokenize_code(text, arm.body_start, arm.body_end)), arm.body_start)
    return (Label(unit.span(start, start + len(text[start : arm.body_end].partition("\n")[0].rstrip())), label),)


def _in_expressions(unit: Unit) -> Iterator[HostTest]:
    """`if (MY_ARCH >= 800)` and `NV_IF_TARGET(NV_PROVIDES_SM_80, ...)`."""
    presence = unit.project.presence
    for name in sorted(dependence_of(unit.project).on_target & words_of(unit.words)):
        for at in occurrences(name, unit.source.text):
            line = unit.source.text[unit.source.text.rfind("\n", 0, at) + 1 : at]
            if line.lstrip().startswith(("#", "//")) or not freely(presence.at(unit, at)) & HOST:
                continue
            is_called = unit.source.text.startswith("()", at + len(name))
            value = presence.evaluate(unit, at, name + "()" * is_called).value
            numbers = [where for number, where in value.items() if isinstance(number, int)]
            if not any(varies_by_target(freely(where), DEVICE & ~FUTURE) for where in numbers):
                continue
            function = host_function_at(unit, at) if unit.code[at] == name[0] else None
            failing = union(only_on_device(where) for where in numbers) & _targets(unit)
            if function and failing and _is_in_condition(function, unit, at):
                yield HostTest("value", unit.span(at, at + len(name)), function.name, failing, ())


def _is_in_condition(function: Function, unit: Unit, offset: int) -> bool:
    for code in function.bodies() or ():
        for condition in (each for node in s.walk(code.tree) for each in conditions_in(node)):
            if any(
                code.unit.locate(at) == (unit, offset)
                for _, at, _ in code.rendering.tokens_of(condition.start, condition.end)
            ):
                return True
    return False
