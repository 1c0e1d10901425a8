"""Constants, aliases and classes outside functions, found by name when something reads them.

A constant or an alias is given as a function that returns it, so that the interpreter needs no second mechanism.
"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from culint.cuda.truth import Layered, possibly
from culint.parse.lexical import occurrences
from culint.parse.outline import Function, Record, end_of_angles
from culint.parse.tokens import tokenize_directive
from culint.preprocess.unit import Unit
from culint.preprocess.variants import Variant
from culint.symbols.definition import Definition, expanded

if TYPE_CHECKING:
    from culint.preprocess.project import Project

_MAY_DECLARE = re.compile(r"\s*(?:=(?!=)|[{;,}\[]|/[/*])")
_INITIALISER = re.compile(r"\s*(?:\[[^\]]*\]\s*)*(?:=(?!=)|(?=\{))")
_TEMPLATE = re.compile(r"\btemplate\s*<")
_BASE = re.compile(r"(?<!:):(?!:)(?:\s*(?:public|protected|private|virtual)\b)*")
_FIELD = re.compile(r"(\w+)\s*(?:\[[^\]]*\]\s*)*(?:=[^;,]*|\{[^}]*\}\s*)?[;,]")
_POINTER_TO_FUNCTION = re.compile(r"\(\s*+\*\s*+(\w++)\s*+\)\s*+\([^()]*+\)")
_SMALL_CLASS_BYTES = 1500
_TYPE_FRAME = "{using t = %; return t;}"
_NAMESPACE = re.compile(r"\b(?:namespace|class|struct|enum|union)\s+$")


class Declared(NamedTuple):
    kind: str  # constant, variable, alias or enumerator
    getter: Definition | None  # None for an enumerator with no value of its own
    owner: Record | None
    ordinal: int | None = None  # of an enumerator that follows none with a written value


class Declarations:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self._layouts: dict[Unit, list[list[str]]] = {}
        self._in_file: dict[tuple[Unit, str], list[Declared]] = {}
        self._visible: dict[tuple[Unit, str], list[Declared]] = {}

    def visible(self, unit: Unit, name: str) -> list[Declared]:
        if (unit, name) not in self._visible:
            self._visible[unit, name] = [
                each for other in self._holders(unit, name) for each in self.in_file(other, name)
            ]
        return self._visible[unit, name]

    def in_file(self, unit: Unit, name: str) -> list[Declared]:
        if (unit, name) not in self._in_file:
            text = unit.source.text
            offsets = (at for at in occurrences(name, text) if _may_declare(text, at, at + len(name)))
            self._in_file[unit, name] = [each for at in offsets for each in self._declared_at(unit, name, at)]
        return self._in_file[unit, name]

    def records(self, unit: Unit, name: str) -> list[tuple[Unit, Record]]:
        holders = self._holders(unit, name)
        return [(other, record) for other in holders for record in other.outline.records if record.name == name]

    def layouts_with(self, unit: Unit, field: str) -> list[list[str]]:
        """The fields, in order, of each plain struct in sight that has one of this name."""
        return [fields for other in self._holders(unit, field) for fields in self._layouts_in(other) if field in fields]

    def _layouts_in(self, unit: Unit) -> list[list[str]]:
        if unit not in self._layouts:
            bodies = (
                _POINTER_TO_FUNCTION.sub(r" \1", _without_methods(unit, record)) for record in unit.outline.records
            )
            self._layouts[unit] = [_FIELD.findall(body) for body in bodies if "(" not in body and "<" not in body]
        return self._layouts[unit]

    def _holders(self, unit: Unit, name: str) -> list[Unit]:
        return self._project.mentioning_among(name, self._project.includes.closure(unit))

    def _declared_at(self, unit: Unit, name: str, at: int) -> Iterator[Declared]:
        outline = unit.outline
        code = outline.code
        if code[at] == " " or outline.function_at(at) or not possibly(self._project.presence.at(unit, at)):
            return
        record = outline.record_at(at)
        if record and at < record.body_start:
            return
        start, end = outline.statement_around(at)
        initialiser = _INITIALISER.match(code, at + len(name))
        if record and record.keyword == "enum":
            if code[start:at].rstrip()[-1:] in ("", ","):
                end = min(limit for limit in (code.find(",", at), record.end - 1) if limit >= 0)
                getter = initialiser and _getter(unit, name, at, record, None, "{return %;}", initialiser.end(), end)
                earlier = code[record.body_start : at]
                is_counted = "=" not in earlier and "#" not in unit.source.text[record.body_start : at]
                yield Declared("enumerator", getter, record, earlier.count(",") if is_counted else None)
            return
        template = None
        if header := _TEMPLATE.search(code, start, at):
            start = end_of_angles(code, header.end() - 1)
            template = code[header.end() : start - 1]
        before = code[start:at]
        if start > at or not before.strip() or "(" in before or "=" in before or _NAMESPACE.search(before):
            return
        words = before.split()
        if "typedef" in words:
            getter = _getter(
                unit, name, at, record, None, "{typedef % t; return t;}", code.index("typedef", start) + 7, at
            )
            yield Declared("alias", getter, record)
        elif initialiser and "using" in words:
            getter = _getter(unit, name, at, record, template, _TYPE_FRAME, initialiser.end(), end)
            yield Declared("alias", getter, record)
        elif initialiser:
            getter = _getter(unit, name, at, record, template, "{return %;}", initialiser.end(), end)
            is_constant = "constexpr" in before.lower() or ("const" in words and (record is None or "static" in words))
            yield Declared("constant" if is_constant else "variable", getter, record)


def _without_methods(unit: Unit, record: Record) -> str:
    """The body of a small class with no constructor, less the methods that it defines. Other bodies stay whole."""
    start, end = record.body_start + 1, record.end - 1
    body = unit.code[start:end]
    if len(body) > _SMALL_CLASS_BYTES or "(" not in body or record.name in unit.outline.by_name:
        return body
    for brace in re.finditer("{", body):
        if method := unit.outline.function_at(start + brace.start()):
            body = body[: method.start - start].ljust(method.end - start) + body[method.end - start :]
    return body


def _may_declare(text: str, start: int, end: int) -> bool:
    """A look at the raw text that spares outlining the many files that only use a name."""
    following = _MAY_DECLARE.match(text, end)
    if following is None:
        return False
    line = text[text.rfind("\n", 0, start) + 1 : start].strip()
    if following[0][-1] == ";":
        return "typedef" in line
    return line[-1:] in ("", ",", "{") or (following[0][-1] in "={[" and line[-1] not in ".(;")


class _Getter(Definition):
    """Its tokens are expanded only if it is called."""

    def __init__(self, unit: Unit, function: Function, frame: str) -> None:
        super().__init__(unit, function)
        self._frame = frame

    def variants(self, within: Layered) -> list[Variant] | None:
        start, end = self.function.body_start, self.function.end
        before, after = (
            [(token[0], start, None) for token in tokenize_directive(text)] for text in self._frame.split("%")
        )
        variants = expanded(self.unit, start, end, within)
        return variants and [(where, [*before, *tokens, *after]) for where, tokens in variants]


def _getter(
    unit: Unit, name: str, at: int, owner: Record | None, template: str | None, frame: str, start: int, end: int
) -> Definition:
    scope = (*owner.scope, owner.name) if owner else ()
    return _Getter(unit, Function(name, scope, owner, at, at, start, end, "", template, "", start, None), frame)


def base_getter(unit: Unit, record: Record) -> Definition | None:
    """The type of a class's only base."""
    base = _BASE.search(record.after_name)
    if base is None:
        return None
    start = record.body_start - len(record.after_name) + base.end()
    return _getter(unit, record.name, start, record, None, _TYPE_FRAME, start, record.body_start)


def declarations_of(project: "Project") -> Declarations:
    return project.shared(Declarations)
