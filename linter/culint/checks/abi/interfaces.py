"""Following a name that differs between the passes to where host and device must agree: a kernel or its launch."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from culint.checks.abi.constants import may_differ
from culint.checks.abi.differences import (
    Difference,
    Kind,
    declared_by,
    is_data_member,
    layout_of,
    macro_disagreement,
)
from culint.checks.abi.host_code import host_function_at
from culint.checks.abi.host_tests import is_decision
from culint.checks.abi.splits import built
from culint.cuda.configs import HOST, Configs, whole_rows
from culint.cuda.truth import freely
from culint.diagnostics.findings import Label
from culint.parse.lexical import occurrences, words_of
from culint.preprocess.dependence import dependence_of
from culint.preprocess.unit import Unit
from culint.source.spans import Span
from culint.symbols.definition import Definition, Space
from culint.symbols.functions import functions_of

_MOST_NAMES = 64
_CONFIGURATION = re.compile(
    r"<<\s*<[^;]*?>\s*>\s*>(?=\s*\()|\b(?:blockDim|gridDim|dynamicSmemBytes)(?:\.[xyz])?\s*=[^=][^;]*"
    r"|\bcudaLaunch(?:Cooperative)?Kernel\s*\([^;]*|\bcudaFuncAttributeMaxDynamicSharedMemorySize\b[^;]*"
)
_INSTANTIATION = re.compile(r"\w\s*<(?!<)[^;{}]*>\s*(?=<<\s*<)")
_TARGET = re.compile(r"\s*(?:using\s+|[\w:<>*&\s]*?)\b(\w+)(?:\.[xyz])?\s*(?:[-+*/]?=(?!=)|[({])")
_OVERWRITES = re.compile(r"\s*=(?!=)")
_RETURNS = re.compile(r"\s*return\b")


class Use(NamedTuple):
    role: Literal["signature", "argument", "instantiation", "configuration", "decision"]
    difference: Difference
    span: Span
    function: str
    failing: Configs


def uses_of(origin: Difference) -> Iterator[Use]:
    project = origin.unit.project
    pending, seen = [origin], {origin.name}
    while pending and len(seen) <= _MOST_NAMES:
        difference = pending.pop(0)
        for unit in project.mentioning(difference.name) if difference.name else ():
            is_reached = unit is difference.unit or project.includes.closure(unit) >> difference.unit.index & 1
            for found in _in_file(unit, difference) if is_reached else ():
                if isinstance(found, Use):
                    yield found
                elif found.name not in seen:
                    seen.add(found.name)
                    pending.append(found)


def _in_file(unit: Unit, difference: Difference) -> Iterator[Use | Difference]:
    name, text = difference.name, unit.source.text
    for define in unit.summary.defines if name in dependence_of(unit.project).words(unit) else ():
        if define.parameters is None and name in (body := define.body or "") and name in words_of(body):
            span = unit.span(define.start, define.body_start)
            yield _derived(difference, define.name, difference.kind, span)._replace(unit=unit, owner=None)
    lines = (text[text.rfind("\n", 0, at) + 1 : at].lstrip() for at in occurrences(name, text))
    if all(line.startswith(("#", "//", "*")) for line in lines):
        return
    for at in occurrences(name, unit.outline.code):
        function = unit.outline.function_at(at)
        definition = function and functions_of(unit.project).of(unit, function)
        is_device_code = definition and at > definition.function.body_start and Space.HOST not in definition.space
        if is_device_code or not _refers_to(unit, at, difference):
            continue
        if failing := _failing_at(unit, at, difference):
            here = difference._replace(failing=failing)
            yield from _in_function(definition, at, here) if definition else _in_declaration(unit, at, here)


def _failing_at(unit: Unit, at: int, difference: Difference) -> Configs:
    """Only code that both passes read can disagree with itself."""
    where = freely(unit.project.presence.at(unit, at))
    failing = difference.failing & where & whole_rows(where & HOST)
    if failing and difference.kind is Kind.MACRO:
        failing &= macro_disagreement(unit, difference.name, at)
    if failing and difference.kind in (Kind.MACRO, Kind.VALUE) and not difference.owner:
        failing = may_differ(unit, difference.name, at, failing)
    return failing and failing & built(unit)


def _refers_to(unit: Unit, at: int, difference: Difference) -> bool:
    if difference.kind is Kind.MACRO:
        return True
    code, name, owner = unit.outline.code, difference.name, difference.owner
    before = code[max(0, at - 200) : at].rstrip()
    function, record = unit.outline.function_at(at), unit.outline.record_at(at)
    if before.endswith((".", "->")):
        return False
    if before.endswith("::"):
        qualifier = re.search(r"(\w*)\s*(?:<[^;{}]*>)?\s*::$", before)
        named = qualifier[1] if qualifier else ""
        return named == owner.name if owner else not named[:1].isupper()
    if owner:
        return unit is difference.unit and owner.start <= at < owner.end
    hiders = " ".join(each.template_parameters or "" for each in (function, record) if each)
    if function:
        hiders += code[function.name_start + 1 : at] + code[at : at + len(name) + 2]
    elif record:
        hiders += code[record.body_start : at]
    is_value = difference.kind is Kind.VALUE
    hiding = rf"\w\s+{name}\s*(?:=(?!=)|[,);]|$)" if is_value else rf"\b(?:typename|class|using)\s+{name}\b"
    return not re.search(hiding, re.sub(r"\b(?:return|case)\b", "", hiders))


def _derived(source: Difference, name: str, kind: Kind, span: Span) -> Difference:
    step = Label(span, f"`{name}` depends on `{source.name}`")
    return source._replace(name=name, kind=kind, steps=(*source.steps, step))


def _is_by_value(code: str, at: int, name: str) -> bool:
    """Whether a type stands by itself, not behind a pointer or as a template's argument."""
    return bool(re.compile(r"\s*(?:<[^;{}]*?>)?(?:\s*const\b)?\s*(?!const\b)\w").match(code, at + len(name)))


def _carries(code: str, at: int, difference: Difference) -> bool:
    """Whether a number at this place differs."""
    is_measured = re.search(r"\bsizeof\s*\(\s*(?:\w+\s*::\s*)*$", code[max(0, at - 80) : at])
    return difference.kind in (Kind.VALUE, Kind.MACRO) or bool(
        is_measured and code[at + len(difference.name) :][:9].lstrip()[:1] != "*"
    )


def _in_declaration(unit: Unit, at: int, difference: Difference) -> Iterator[Difference]:
    code, name = unit.outline.code, difference.name
    start, end = unit.outline.statement_around(at)
    statement, record, span = code[start : end + 1], unit.outline.record_at(at), unit.span(at, at + len(name))
    if record and at < record.body_start:
        is_base = (
            difference.kind is Kind.LAYOUT
            and name != record.name
            and name in words_of(record.after_name.partition("<")[0])
        )
        if is_base or re.search(r"(?:alignas|__align__)\s*\(\s*$", code[record.start : at]):
            yield _as_layout(unit, at, difference)
    elif record and is_data_member(statement):
        is_in_type = not re.search("[={]", code[start:at])
        is_bound = code.count("[", start, at) > code.count("]", start, at)
        if is_in_type and (is_bound or _is_by_value(code, at, name)):
            yield _as_layout(unit, at, difference)
    elif (declared := declared_by(statement)) and declared[0] != name:
        kind = declared[1]
        if kind is Kind.TYPE and difference.kind is Kind.LAYOUT:
            kind = Kind.LAYOUT
        is_plain = not re.search("[<*]", statement)
        if (
            (kind is Kind.VALUE and _carries(code, at, difference))
            or kind is Kind.TYPE
            or (kind is Kind.LAYOUT and is_plain)
        ):
            owner = record.owner if record and record.keyword == "enum" else record
            yield _derived(difference, declared[0], kind, span)._replace(unit=unit, owner=owner)


def _as_layout(unit: Unit, at: int, source: Difference) -> Difference:
    record = unit.outline.record_at(at)
    assert record
    layout = layout_of(record, unit, source.failing, source.split)
    step = Label(unit.span(at, at + len(source.name)), f"so does the layout of `{layout.name}`")
    return layout._replace(steps=(*source.steps, step))


def _in_function(definition: Definition, at: int, difference: Difference) -> Iterator[Use | Difference]:
    unit, function, name = definition.unit, definition.function, difference.name
    code, span = unit.outline.code, unit.span(at, at + len(difference.name))
    if at < function.body_start:
        parameter = re.split(r",(?![^<]*>)", code[function.name_start : at])[-1]
        if (
            definition.is_kernel
            and function.name_start < at < function.parameters_end
            and not re.search(r"[=\[]", parameter)
        ):
            if difference.kind is not Kind.LAYOUT:
                yield Use("signature", difference, span, definition.name, difference.failing)
            elif _is_by_value(code, at, name):
                yield Use("argument", difference, span, definition.name, difference.failing)
    elif Space.HOST in definition.space and Space.UNSURE not in definition.space:
        yield from _in_body(definition, at, name, difference, {name})


def _in_body(
    definition: Definition, at: int, name: str, difference: Difference, followed: set[str]
) -> Iterator[Use | Difference]:
    """Follow a value through the local variables that it is assigned to."""
    unit, function = definition.unit, definition.function
    code, span = unit.outline.code, unit.span(at, at + len(name))
    start = max(code.rfind(mark, function.body_start, at) for mark in ";{}") + 1
    if re.search(r"\bdim3\b[\s\w=]*\{$", code[max(0, start - 80) : start]):
        start = max(code.rfind(mark, function.body_start, start - 1) for mark in ";{}") + 1
    end = code.find(";", at) + 1 or function.end
    is_local = name != difference.name
    carries = is_local or _carries(code, at, difference)

    def is_in(pattern: re.Pattern[str]) -> bool:
        return any(match.start() <= at < match.end() for match in pattern.finditer(code, start, end))

    if difference.kind is not Kind.LAYOUT and is_in(_INSTANTIATION):
        yield Use("instantiation", difference, span, definition.name, difference.failing)
    elif not carries:
        return
    elif is_in(_CONFIGURATION):
        yield Use("configuration", difference, span, definition.name, difference.failing)
    elif _RETURNS.match(code, start):
        yield _derived(difference, definition.name, Kind.VALUE, span)._replace(unit=unit, owner=function.owner)
    else:
        if not is_local and difference.kind is Kind.VALUE and is_decision(code, at) and host_function_at(unit, at):
            yield Use("decision", difference, span, definition.name, difference.failing)
        target = _TARGET.match(code, start, at)
        is_call = target and target[0].endswith("(") and not code[start : target.start(1)].strip()
        if target and not is_call and target[1] not in followed:
            step = Label(unit.span(*target.span(1)), f"`{target[1]}` depends on `{name}`")
            local = difference._replace(steps=(*difference.steps, step))
            followed.add(target[1])
            for later in occurrences(target[1], code, end, function.end):
                if code[later - 1] == "&" or _OVERWRITES.match(code, later + len(target[1])):
                    break  # the value was only a default
                yield from _in_body(definition, later, target[1], local, followed)
