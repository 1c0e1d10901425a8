"""Tests of the target in host functions, where there is no target."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import structs

from culint.checks.abi.host_code import host_function_at, is_host_only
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
from culint.parse.lexical import occurrences, words_of
from culint.parse.outline import end_of_brackets
from culint.preprocess.dependence import dependence_of
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.spans import Span
from culint.symbols.definition import Definition
from culint.symbols.functions import functions_of

_IDLE_STATEMENT = re.compile(
    r"(?:\(\s*void\s*\)|static_cast<void>|static_assert|\w*(?:UNUSED|[uU]nused)\w*|(?:std::)?ignore\s*=)[^;]*;?|[\s;{}]"
)
_COMPLAINS = re.compile(
    r"\bthrow\b|CHECK|ERROR|Error|ASSERT|\bassert\b|printf|cerr|abort|exit|LOG|THROW|return\s*false"
)
_OPENS_DECLARATION = re.compile(r"(?:template|namespace|__global__|__device__|inline)\b|\w+_(?:API|DEVICE)\s+\w")
_LAUNCH = re.compile(r"<<\s*<|\bcudaLaunch\w*Kernel")
_DECISION = re.compile(r"\b(?:if(?:\s+constexpr)?|switch|while|NV_\w+_TARGET|\w*(?:CHECK|ASSERT|assert)\w*)\s*\(")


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
        if not unit.is_header or unit.summary.has_chevrons:
            yield from _in_expressions(unit)

    return project.each(project.checked, in_file)


def _in_directive(split: Split) -> HostTest | None:
    unit, presence = split.unit, split.unit.project.presence
    start, end = split.range
    if unit.is_header and not unit.summary.has_chevrons and next(occurrences("asm", unit.source.text, start, end), 0):
        return None
    codes = [code for arm in split.arms if (code := split.code_of(arm).strip())]
    if not codes:
        return None
    if any(map(_OPENS_DECLARATION.match, codes)) or unit.outline.function_at(start) is None:
        may_matter = _LAUNCH.search(unit.source.text, start, end) or (
            len(codes) > 1 and _COMPLAINS.search(" ".join(codes))
        )
        return _around_functions(split) if may_matter else None
    function = host_function_at(unit, start)
    if function is None or not (split.depends_on_target or _is_meant_for_host(function)):
        return None
    working = [arm for arm in split.arms if _IDLE_STATEMENT.sub("", split.code_of(arm))]
    for arm in working:
        if failing := only_on_device(presence.of_arm(unit, arm)) & _targets(unit):
            related = _marked(split, arm, "never runs")
            return HostTest("never", split.span, function.name, failing, related, split.depends_on_target)
    for arm in working:
        failing = only_on_host(presence.of_arm(unit, arm)) & _targets(unit)
        if failing and _takes_host_for_oldest(split, arm):
            return HostTest("always", split.span, function.name, failing, _marked(split, arm, "runs on every GPU"))
    return None


def _targets(unit: Unit) -> Configs:
    """A file that nvcc never sees has no device pass, but its author had the project's targets in mind."""
    if unit.is_header or unit.build.is_cuda:
        return built(unit)
    return structs.replace(unit.build, is_cuda=True).possible & DEVICE & ~FUTURE


def _is_meant_for_host(function: Definition) -> bool:
    """Portable code tests for the device pass in case someone adds `__device__`; a launcher has no such excuse."""
    return bool(_LAUNCH.search(function.text)) or function.name == "main" or "__host__" in function.specifiers


def _takes_host_for_oldest(split: Split, arm: int) -> bool:
    """As `__CUDA_ARCH__ < 800` and the `#else` of `>= 800` do. "The host or new enough" says what it means."""
    unit = split.unit
    where = freely(unit.project.presence.of_arm(unit, arm))
    row = OF_TOOLKIT[toolkits_in(where & HOST & ~FUTURE)[-1]]
    newest = targets_in(DEVICE & row)[-1]
    names_host = re.search(r"!\s*defined|\bnot\s+defined", unit.summary.arms[arm].expression)
    return split.depends_on_target and newest not in targets_in(where & row) and not names_host


def _around_functions(split: Split) -> HostTest | None:
    """Host functions that only a device pass reads: a launcher, or a stub that was meant to complain."""
    unit, functions = split.unit, functions_of(split.unit.project)
    start, end = split.range
    inside = [functions.of(unit, each) for each in unit.outline.functions if start < each.start < end]
    on_host = {each.name for each in inside if possibly(each.presence) & HOST}
    for each in inside if split.depends_on_target else ():
        arm = next((arm for arm in unit.arms_around(unit.arm_at(each.function.start)) if arm in split.arms), None)
        if arm is None or not (failing := only_on_device(unit.project.presence.of_arm(unit, arm))):
            continue
        is_missed = _LAUNCH.search(each.text) or (each.name in on_host and _COMPLAINS.search(each.text))
        if is_missed and is_host_only(each) and (failing := failing & freely(each.presence) & _targets(unit)):
            return HostTest("never", split.span, each.name, failing, (Label(each.span, "this version never runs"),))
    return None


def _marked(split: Split, index: int, text: str) -> tuple[Label, ...]:
    arm, code = split.unit.summary.arms[index], split.code_of(index)
    start = arm.body_start + len(code) - len(code.lstrip())
    line = split.unit.source.text[start : arm.body_end].partition("\n")[0].rstrip()
    return (Label(split.unit.span(start, start + len(line)), text),)


def _in_expressions(unit: Unit) -> Iterator[HostTest]:
    """`if (MY_ARCH >= 800)` and `NV_IF_TARGET(NV_PROVIDES_SM_80, ...)`."""
    presence = unit.project.presence
    for name in sorted(dependence_of(unit.project).on_target & words_of(unit.words)):
        for at in occurrences(name, unit.source.text):
            line = unit.source.text[unit.source.text.rfind("\n", 0, at) + 1 : at]
            if line.lstrip().startswith(("#", "//", "*")) or not freely(presence.at(unit, at)) & HOST:
                continue
            called = re.compile(r"\w+(?:\(\))?").match(unit.source.text, at)
            value = presence.evaluate(unit, at, called[0] if called else name).value
            numbers = [where for number, where in value.items() if isinstance(number, int)]
            if not any(varies_by_target(freely(where), DEVICE & ~FUTURE) for where in numbers):
                continue
            function = host_function_at(unit, at) if unit.outline.code[at] == name[0] else None
            failing = union(only_on_device(where) for where in numbers) & _targets(unit)
            if function and failing and is_decision(unit.outline.code, at):
                yield HostTest("value", unit.span(at, at + len(name)), function.name, failing, ())


def is_decision(code: str, at: int) -> bool:
    """Whether an offset is in the condition of a branch or a check."""
    start = max(code.rfind(mark, 0, at) for mark in ";{}") + 1
    opened = (end_of_brackets(code, match.end() - 1) for match in _DECISION.finditer(code, start, at))
    return any(end > at for end in opened) or bool(re.compile(r"[^;{},:]*\?").match(code, at))
