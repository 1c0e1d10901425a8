"""Where a template is instantiated, or a function is emitted, as far as the names in the code show."""

import re
from typing import TYPE_CHECKING, Literal, TypeAlias

from culint.checks.toolkit.branches import branches
from culint.checks.toolkit.overrides import Overrides
from culint.cuda.configs import GRID, Configs
from culint.cuda.truth import by_default
from culint.parse.lexical import occurrences
from culint.parse.outline import Function, Record
from culint.parse.summary import TOP_LEVEL
from culint.parse.tokens import tokenize_code
from culint.preprocess.unit import Unit
from culint.symbols.functions import functions_of

if TYPE_CHECKING:
    from culint.preprocess.project import Project

# `perhaps` follows every mention. `surely` leaves out those that a template argument can turn away, and `emitted`
# also needs the chain to start in a kernel.
Degree: TypeAlias = Literal["perhaps", "surely", "emitted"]

_TARGET_MACRO = re.compile(r"\bNV_(?:IF|DISPATCH)_")
_EXPLICIT_INSTANTIATION = re.compile(r"\s*template\b(?!\s*<)")
_MAX_DEPTH = 12


def is_kernel(unit: Unit, function: Function) -> bool:
    return functions_of(unit.project).of(unit, function).is_kernel


class Instantiation:
    def __init__(self, project: "Project", overrides: Overrides) -> None:
        self._project = project
        self._overrides = overrides
        self._known: dict[tuple[Unit, str, Degree], Configs] = {}
        self._depth = 0

    def at(self, unit: Unit, offset: int, degree: Degree) -> Configs:
        """The configurations in which the code at an offset is compiled in earnest, `#if`s around it aside."""
        function = unit.outline.function_at(offset)
        if function is None:
            record = unit.outline.record_at(offset)
            return 0 if degree == "emitted" else self._of_record(unit, record, degree)
        if degree != "perhaps" and _may_be_skipped(unit, function, offset, degree):
            return 0
        if degree == "emitted" and is_kernel(unit, function):
            degree = "surely"
        if not function.is_template and degree != "emitted":
            return GRID
        if degree != "perhaps" and len(unit.outline.by_name[function.name]) > 1:
            return 0
        where = self._of_record(unit, function.owner, "perhaps" if degree == "perhaps" else "surely")
        is_called_by_name = function.name.isidentifier() and not (
            function.owner and function.owner.name == function.name
        )
        if where and (is_called_by_name or degree != "perhaps"):
            where &= self._of_name(unit, function.name, degree)
        return where

    def _of_record(self, unit: Unit, record: Record | None, degree: Degree) -> Configs:
        while record and not record.template_parameters:
            record = record.owner
        if record is None:
            return GRID
        if degree != "perhaps" and sum(other.name == record.name for other in unit.outline.records) > 1:
            return 0
        return 0 if degree != "perhaps" and "<" in record.after_name[:2] else self._of_name(unit, record.name, degree)

    def _of_name(self, home: Unit, name: str, degree: Degree) -> Configs:
        key = (home, name, degree)
        if key not in self._known and self._depth < _MAX_DEPTH:
            self._known[key] = where = 0  # what a cycle sees
            self._depth += 1
            for unit in self._overrides.relatives_mentioning(home, name):
                read = by_default(self._project.targets.possible(unit))
                if read & ~where:
                    where |= read & self._of_mentions(unit, name, degree)
            self._depth -= 1
            self._known[key] = where
        return self._known.get(key, 0)

    def _of_mentions(self, unit: Unit, name: str, degree: Degree) -> Configs:
        presence, where = self._project.presence, 0
        for offset in occurrences(name, unit.outline.code):
            if (kept := by_default(presence.at(unit, offset))) & ~where:
                where |= kept & self._of_mention(unit, name, offset, degree)
        for define in unit.summary.defines:
            if define.body and any(True for _ in occurrences(name, define.body)) and define.name != name:
                kept = by_default(presence.of_arm(unit, define.arm))
                if kept & ~where and (degree == "perhaps" or "constexpr" not in define.body):
                    where |= kept & self._of_name(unit, define.name, degree)
        return where

    def _of_mention(self, unit: Unit, name: str, offset: int, degree: Degree) -> Configs:
        outline = unit.outline
        function, record = outline.function_at(offset), outline.record_at(offset)
        if function and (offset <= function.name_start or function.name == name):
            return 0
        if function:
            if degree != "perhaps" and _TARGET_MACRO.search(outline.code, function.body_start, offset):
                return 0
            is_launch = "<<<" in outline.code[offset : outline.code.find(";", offset)]
            if (
                is_launch
                and not self._project.targets.is_included_by_source(unit)
                and not _may_be_skipped(unit, function, offset, "surely")
            ):
                return GRID
            return self.at(unit, offset, degree)
        if record and (record.name == name or degree == "emitted"):
            return 0
        statement = outline.code[outline.statement_around(offset)[0] : offset]
        if _EXPLICIT_INSTANTIATION.match(statement) or name in self._project.presence.macros.definers:
            return 0 if degree == "emitted" else GRID
        return self._of_record(unit, record, degree) if degree == "perhaps" and "template" not in statement else 0


def _may_be_skipped(unit: Unit, function: Function, offset: int, degree: Degree) -> bool:
    """Whether a branch that is settled at compile time, or for `emitted` an early return, may leave an offset out."""
    code = unit.outline.code
    before = code[function.body_start : offset]
    if degree == "emitted":
        returns = (at for at in occurrences("return", code, function.body_start, offset))
        if "constexpr" in before and "return" in before:
            return True
        if any(unit.arm_at(at) not in (TOP_LEVEL, unit.arm_at(offset)) for at in returns):
            return True
    elif not function.is_template or "constexpr" not in before:
        return False
    tokens = tokenize_code(code, function.body_start, function.end)
    words = [token[0] for token in tokens]
    index = sum(token[1] < offset for token in tokens)
    around = [branch for branch in branches(words) if index in branch.body]
    if degree == "emitted" and (function.is_template or not is_kernel(unit, function)):
        return bool(around)
    # A kernel's own parameters are run-time data; anything else in a condition may be a constant.
    parameters = {*re.findall(r"\w+", function.parameters), "threadIdx", "blockIdx"}
    return any(
        words[branch.keyword + 1] == "constexpr"
        or (degree == "emitted" and parameters.isdisjoint(words[branch.condition.start : branch.condition.stop]))
        for branch in around
    )
