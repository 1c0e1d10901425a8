"""Names that mean one thing in the host pass and another in a device pass."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from culint.checks.abi.splits import Split, disagreeing, has_kernels
from culint.cuda.configs import DEVICE, Configs
from culint.cuda.truth import ALWAYS, Layered
from culint.diagnostics.findings import Label
from culint.parse.expansion import ExpansionLimitError
from culint.parse.lexical import any_word, occurrences
from culint.parse.outline import Record
from culint.parse.tokens import spell
from culint.preprocess.forking import expansions
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.symbols.definition import Space
from culint.symbols.functions import functions_of

_STATEMENT = re.compile(r"[^;{}\s](?:[^;{}]++|(?<=[\w\s])\{[^;{}]*+\}(?=\s*;))*+;")
_ALIAS = re.compile(r"\btypedef\b.*?(\w+)\s*(?:\[[^\]]*\]\s*)*;|\busing\s+(\w+)\s*=", re.DOTALL)
_CONSTANT = re.compile(r"\b(?:const(?:expr)?|enum)\b(?:[^=({]|\{(?=\s*\w+\s*=))*?(\w+)\s*(?:=|\{(?!\s*\w+\s*=))")
_DATA_MEMBER = re.compile(
    r"(?:\s*(?:public|private|protected)\s*:)*\s*(?!.*\b(?:static|using|typedef|friend|return|template|enum|operator)\b)"
    r"(?:(?:alignas|__align__)\s*\([^()]*\)\s*)?[\w:]+(?:<.*>)?[\s*&][\w\s*&,:]*(?:\[[^\]]*\]\s*)*(?:[={].*)?;",
    re.DOTALL,
)
_RECORD = re.compile(any_word("struct class union") + r"\s+(?:\w+\s*\([^()]*\)\s*)?(\w+)[^;{}()]*\{")
_SIGNS_OF_A_FUNCTION = (r"\)\s*+\{", any_word("return"), r"\b(?!alignas|sizeof|__align__)\w++\s*+\([^;()]*+\)\s*+;")
_PLAIN_RETURN = re.compile(r"\s*return\b[^;.()]*;\s*")
_ATTRIBUTE = re.compile(r"\b__[a-z]\w*__\b|\b(?:inline|static|constexpr|if|try|catch|throw|typeid|_Pragma)\b|[;{\"]")
_NV_TARGET_WORKINGS = ("_NV_", "NV_TARGET_")  # `NV_IF_TARGET` is modelled, so nothing leads to these
_FLAG_VALUES = {"0", "1", "true", "false"}


class Kind(Enum):
    VALUE = "value"
    TYPE = "type"
    LAYOUT = "layout"  # a class that keeps its name, and so the names of the kernels that take it
    MACRO = "meaning"


class Difference(NamedTuple):
    name: str
    kind: Kind
    unit: Unit
    owner: Record | None
    failing: Configs
    split: Split  # where it begins
    steps: tuple[Label, ...] = ()


def declared_by(statement: str) -> tuple[str, Kind] | None:
    """The alias or constant that a statement declares."""
    if ("typedef" in statement or "using" in statement) and (alias := _ALIAS.search(statement)):
        return alias[1] or alias[2], Kind.TYPE
    constant = _CONSTANT.search(statement) if "const" in statement or "enum" in statement else None
    return (constant[1], Kind.VALUE) if constant else None


def is_data_member(statement: str) -> bool:
    return bool(_DATA_MEMBER.fullmatch(statement))


def macro_disagreement(unit: Unit, name: str, offset: int) -> Configs:
    """The device passes in which a macro, used at an offset, expands otherwise than in the host pass."""
    macros = unit.project.presence.macros
    try:
        ways = expansions([(name, offset, None)], ALWAYS, macros.names, lambda word, at: macros.lookup(unit, word, at))
    except ExpansionLimitError:
        return 0
    texts = ((spell(tokens), where) for where, tokens in ways)
    return disagreeing((text, where) for text, where in texts if text not in (name, "") and not _ATTRIBUTE.search(text))


def is_confirmed(difference: Difference) -> bool:
    """A macro is only suspected at first."""
    unit, name = difference.unit, difference.name
    places = (len(unit.source.text), difference.split.range[1])
    return difference.kind is not Kind.MACRO or any(macro_disagreement(unit, name, at) for at in places)


def differences_in(split: Split) -> Iterator[Difference]:
    unit = split.unit
    start, end = split.range
    defined = (each.name for each in unit.summary.defines if start < each.start < end and each.parameters is None)
    for name in dict.fromkeys(defined):
        if _may_reach_launch(unit.project, name):
            # Expanding is dear, so it waits until there is a use.
            yield Difference(name, Kind.MACRO, unit, None, DEVICE, split)
    text = unit.source.text[start:end]
    if ";" not in text or (_holds_asm(text) and not _RECORD.search(text)):
        return
    codes = [split.code_of(arm) for arm in split.arms]
    if any(_PLAIN_RETURN.fullmatch(code) for code in codes):
        yield from _of_result(split, codes)
    elif _are_data_members("".join(codes)):
        yield from _of_members(split, codes)
    if len(codes) > 1:
        yield from _of_twins(split, codes)


def _may_reach_launch(project: Project, name: str) -> bool:
    """Whether a macro has several values or types. A flag counts only if a file with kernels names it."""
    if name.startswith(_NV_TARGET_WORKINGS):
        return False
    macros = project.presence.macros
    definers = project.units_in(macros.definers.get(name, 0))
    bodies = {(each.body or "").strip() for unit in definers for each in macros.defines_in(unit)[name]} - {""}
    if len(bodies) < 2 or any(map(_ATTRIBUTE.search, bodies)):
        return False
    return not bodies <= _FLAG_VALUES or any(map(has_kernels, project.mentioning(name)))


def _holds_asm(text: str) -> bool:
    return next(occurrences("asm", text), None) is not None


def _are_data_members(code: str) -> bool:
    if any(re.search(pattern, code) for pattern in _SIGNS_OF_A_FUNCTION):
        return False
    return any(map(is_data_member, _STATEMENT.findall(code)))


def _presence(split: Split, index: int) -> Layered:
    return split.unit.project.presence.of_arm(split.unit, index)


def _by_arm(split: Split, meanings: list[str]) -> Configs:
    """The passes that disagree, given what each arm says. A chain with no `#else` says nothing there."""
    unit, presence = split.unit, split.unit.project.presence
    untaken = presence.tested(unit, split.arms[-1]) & presence.condition(unit, split.arms[-1]).false
    ways = ((meaning.split(), _presence(split, arm)) for meaning, arm in zip(meanings, split.arms, strict=True))
    return disagreeing([*(("".join(words), where) for words, where in ways), ("", untaken)])


def _of_result(split: Split, codes: list[str]) -> Iterator[Difference]:
    """A function that both sides can call, and that returns a number by target."""
    unit = split.unit
    if not (function := unit.outline.function_at(split.range[0])):
        return
    definition = functions_of(unit.project).of(unit, function)
    is_shared = definition.space == Space.HOST | Space.DEVICE or (
        definition.space is Space.HOST and "constexpr" in definition.specifiers
    )
    if is_shared and split.depends_on_target and (failing := _by_arm(split, codes)):
        yield Difference(function.name, Kind.VALUE, unit, function.owner, failing, split)


def _of_members(split: Split, codes: list[str]) -> Iterator[Difference]:
    outline, start = split.unit.outline, split.range[0]
    record = outline.record_at(start)
    if not record or record.keyword == "enum" or start < record.body_start or outline.function_at(start):
        return
    if failing := _by_arm(split, [_layout(code) for code in codes]):
        yield layout_of(record, split.unit, failing, split)


def layout_of(record: Record, unit: Unit, failing: Configs, split: Split) -> Difference:
    """`typedef struct { ... } Name;` goes by the name after it."""
    after = re.compile(r"\s*(\w*)").match(unit.outline.code, record.end)
    name = record.name or (after[1] if after else "")
    return Difference(name, Kind.LAYOUT, unit, record.owner, failing, split)


def _layout(code: str) -> str:
    """Data members without their initialisers."""
    return "".join(
        re.sub(r"[={].*|;", "", each, flags=re.DOTALL) for each in _STATEMENT.findall(code) if is_data_member(each)
    )


def _of_twins(split: Split, codes: list[str]) -> Iterator[Difference]:
    """What more than one arm declares."""
    unit = split.unit
    found: dict[tuple[str, Kind], list[tuple[int, str]]] = {}
    for index, code in zip(split.arms, codes, strict=True):
        offset = unit.summary.arms[index].body_start
        for statement in _STATEMENT.finditer(code):
            if declared := declared_by(statement[0]):
                found.setdefault(declared, []).append((offset + statement.start(), statement[0]))
        for head in _RECORD.finditer(code):
            found.setdefault((head[1], Kind.LAYOUT), []).append((offset + head.end(), ""))
    for (name, kind), places in found.items():
        if len({unit.arm_at(at) for at, _ in places}) < 2:
            continue
        outline, presence = unit.outline, unit.project.presence
        meanings = []
        owner = outline.record_at(split.range[0])
        for at, text in places:
            record = outline.record_at(at)
            if kind is Kind.LAYOUT and record:
                text, record = _layout(_own_statements(unit, record)), record.owner
            if record is owner and not outline.function_at(at):
                meanings.append((_meaning(text, kind), presence.at(unit, at)))
        if failing := disagreeing(meanings):
            yield Difference(name, kind, unit, owner, failing, split)


def _meaning(statement: str, kind: Kind) -> str:
    text = statement.partition("=")[2] or statement if kind is Kind.VALUE else statement
    return "".join(text.split())


def _own_statements(unit: Unit, record: Record) -> str:
    code, position, parts = unit.outline.code, record.body_start + 1, []
    for function in unit.outline.functions:
        if position <= function.start < record.end:
            parts.append(code[position : function.start])
            position = function.end
    return "".join((*parts, code[position : record.end]))
