"""Finds the conditions that test the toolkit's version, whether or not a run reaches them."""

import re
from collections.abc import Sequence
from functools import cached_property

from culint.buildfiles.cmake.conditions import ORDERINGS, Condition, compare, is_false, parse
from culint.buildfiles.cmake.environment import PATCH
from culint.buildfiles.cmake.scripts import VERSION_VARIABLE, Scripts
from culint.buildfiles.cmake.syntax import Script, Statement, Word, walk
from culint.buildfiles.collector import Collector
from culint.buildfiles.model import SplitComparison
from culint.buildfiles.version_tests import Comparison, Logic, Test, note_settled, note_split
from culint.cuda.toolkits import Version
from culint.source.spans import Span

_NAME = r"(CUDA_VERSION|CUDAToolkit_VERSION|CMAKE_CUDA_COMPILER_VERSION)(_MAJOR|_MINOR|_STRING)?"
_SUBJECT = re.compile(rf'(?:"?\$\{{)?{_NAME}(?:\}}"?)?')
_CONSTANT = re.compile(r"[12]?\d(\.\d{1,3}){0,2}")
_MIRRORED = {"LESS": "GREATER", "GREATER": "LESS", "LESS_EQUAL": "GREATER_EQUAL", "GREATER_EQUAL": "LESS_EQUAL"}
_OTHER_COMPILER = re.compile(r"CUDA_COMPILER_ID\W*\s+\w+\s+\W*(?:\[Cc\]|C|c)lang|Clang\W+STREQUAL\W+CMAKE_CUDA")


class VersionConditions:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts
        self._collector = scripts.collector

    def note(self, path: str) -> None:
        if VERSION_VARIABLE.search(self._scripts.text(path)) and (script := self._scripts.load(path)):
            try:
                self._visit(script.body, ())
            except RecursionError:
                self._collector.notice(path, "version tests not read: it nests too deeply")

    def _visit(self, body: Sequence[Statement], enclosing: tuple[Test, ...]) -> None:
        for statement in body:
            outer = enclosing
            for arm in (statement, *statement.arms):
                inner = outer
                is_in_body = arm.body and VERSION_VARIABLE.search(arm.script.text, arm.end, arm.end_of_body)
                is_test = arm.name in ("if", "elseif") and VERSION_VARIABLE.search(arm.source)
                if not (is_in_body or is_test) or self._is_for_clang(arm):
                    continue
                if is_test and (condition := parse(arm.words)):
                    test = _as_test(condition, arm.script, self._collector)
                    remedy = "compare the whole version with VERSION_GREATER_EQUAL or VERSION_LESS"
                    note_split(test, outer, self._collector, remedy)
                    if not _enforces_floor(statement, arm) and arm not in self._scripts.early_tests:
                        note_settled(test, self._collector)
                    inner, outer = (*outer, test), (*outer, Logic(test.span, "not", (test,)))
                if is_in_body:
                    self._visit(arm.body, inner)

    def _is_for_clang(self, arm: Statement) -> bool:
        """There the CUDA compiler's version is Clang's."""
        if arm.name not in ("if", "elseif") or "NOT" in arm.source:
            return False
        return bool(_OTHER_COMPILER.search(arm.source)) or any(w.literal in self._clang_switches for w in arm.words)

    @cached_property
    def _clang_switches(self) -> set[str | None]:
        """The variables that the project turns on where Clang compiles its CUDA code, and nowhere else."""
        scripts = self._scripts
        testing = (path for path in scripts.paths if scripts.mentions_cuda(path) and "lang" in scripts.text(path))
        loaded = (scripts.load(path) for path in testing if _OTHER_COMPILER.search(scripts.text(path)))
        calls = [call for script in loaded if script for call in walk(script.body)]
        arms = (call for call in calls if _OTHER_COMPILER.search(call.source) and "NOT" not in call.source)
        inside = {call for arm in arms for call in walk(arm.body)}
        names: dict[bool, set[str | None]] = {True: set(), False: {None}}
        for call in calls:
            if call.name == "set" and len(call.words) > 1 and not is_false(call.words[1].literal or "?"):
                names[call in inside].add(call.words[0].literal)
        return names[True] - names[False]


def _enforces_floor(statement: Statement, arm: Statement) -> bool:
    """Whether one side of the test is there to refuse or warn about a toolkit."""
    last = (statement, *statement.arms)[-1]
    sides = (arm, last) if last.name == "else" else (arm,)
    complaints = ("FATAL_ERROR", "SEND_ERROR", "WARNING", "DEPRECATION")
    return any(
        call.name == "message" and call.words and call.words[0].literal in complaints
        for side in sides
        for call in side.body
    )


def span_of(condition: Condition, script: Script) -> Span:
    if isinstance(condition, Word):
        return Span(script.path, condition.start, condition.end)
    start, end = span_of(condition.operands[0], script).start, span_of(condition.operands[-1], script).end
    if condition.operator == "()":
        start, end = script.text.rfind("(", 0, start), script.text.find(")", end) + 1
    elif len(condition.operands) == 1:
        start = script.text.rfind(condition.operator, 0, start)
    return Span(script.path, max(start, 0), max(end, start, 0))


def _as_test(condition: Condition, script: Script, collector: Collector) -> Test:
    span = span_of(condition, script)
    if isinstance(condition, Word):
        return Logic(span)
    name, operands = condition
    if name in ("AND", "OR", "NOT", "()"):
        tests = tuple(_as_test(operand, script, collector) for operand in operands)
        return tests[0] if name == "()" else Logic(span, name.lower(), tests)
    ordering = name.removeprefix("VERSION_")
    if ordering in ORDERINGS:
        for (left, right), seen in ((operands, ordering), (operands[::-1], _MIRRORED.get(ordering, ordering))):
            if not isinstance(left, Word) or not isinstance(right, Word):
                continue
            subject = _SUBJECT.fullmatch(script.text, left.start, left.end)
            if subject and _CONSTANT.fullmatch(right.literal or ""):
                return _comparison(span, subject, name.replace(ordering, seen), right.literal or "", collector)
    return Logic(span)


def _comparison(span: Span, subject: re.Match[str], name: str, constant: str, collector: Collector) -> Comparison:
    if subject[2] in ("_MAJOR", "_MINOR"):
        index = int(subject[2] == "_MINOR")
        return Comparison(
            span, "toolkit", "toolkit", "minor" if index else "major", lambda v: compare(name, str(v[index]), constant)
        )
    # FindCUDA's version has two parts, the others three.
    parts = 2 if subject[1] == "CUDA_VERSION" else 3
    if name in ("VERSION_LESS_EQUAL", "VERSION_EQUAL") and constant.count(".") + 1 < parts:
        is_meant = parts == 2 and _is_row_of_a_table(subject, constant)
        collector.split_comparisons.extend([] if is_meant else [_too_short(span, name, constant)])

    def holds(version: Version) -> bool | None:
        results = {compare(name, f"{version}.{patch}", constant) for patch in (0, PATCH)}
        return results.pop() if len(results) == 1 else None

    return Comparison(span, "toolkit", "toolkit", "whole", holds)


def _is_row_of_a_table(subject: re.Match[str], constant: str) -> bool:
    """A range from 12 to 12, among ranges that end at a minor, means 12.0 alone."""
    before = subject.string[max(0, subject.start() - 200) : subject.start()]
    is_closed = re.search(rf"VERSION_GREATER_EQUAL\s+{constant}\s+AND\s+\Z", before)
    return bool(is_closed and re.search(r"CUDA_VERSION\s+VERSION_LESS_EQUAL\s+\d+\.\d", subject.string))


def _too_short(span: Span, name: str, constant: str) -> SplitComparison:
    """CMake pads the shorter version with zeros, so 12.4 is greater than 12."""
    *leading, last = constant.split(".")
    following = ".".join([*leading, str(int(last) + 1)])
    lower = f"VERSION_GREATER_EQUAL {constant} and " if name == "VERSION_EQUAL" else ""
    return SplitComparison(span, f"{constant}.0", f"{constant}.1", True, f"use {lower}VERSION_LESS {following}")
