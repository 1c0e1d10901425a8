"""What a name means outside any function body: a data member, a global, a class or an alias."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from culint.cuda.truth import ALWAYS, possibly
from culint.parse import syntax as s
from culint.parse.lexical import any_word, occurrences, words_of
from culint.parse.outline import Record
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.spans import Span
from culint.symbols.bodies import Code
from culint.symbols.definition import expanded

_ACCESS = re.compile(r"\s*(?:(?:public|private|protected)\s*:(?!:)\s*)*")
_BASE = re.compile(r"(\w+)\s*(<.*>)?\s*(?:,|$)", re.DOTALL)
_AFTER_DECLARED = re.compile(r"\s*[;,=({\[:}]")
_BEFORE_DECLARED = re.compile(r"[\w*&>,{]")
_LOOK_BEHIND = 400
_CLASS_KEYWORD = any_word("struct class union")
_MOST_BASES = 16


class Class(NamedTuple):
    unit: Unit
    record: Record


class Scope(NamedTuple):
    """Where an expression stands. A local has a declaration for each `#if` arm, or none if it is unclear."""

    unit: Unit
    namespace: tuple[str, ...]
    classes: tuple[Class, ...] | None  # innermost first; None in a method of a class that is out of sight
    template_words: frozenset[str]
    locals: Mapping[str, tuple["Variable", ...]]
    code: Code | None = None


class Variable(NamedTuple):
    kind: str  # parameter, local variable, data member or global variable
    name: str
    declared: s.Declare
    scope: Scope  # of its type and initialiser
    span: Span
    is_function: bool = False


def scope_in(unit: Unit, record: Record | None, namespace: tuple[str, ...]) -> Scope:
    classes = []
    while record:
        classes.append(Class(unit, record))
        record = record.owner
    words = words_of(" ".join(each.record.template_parameters or "" for each in classes))
    return Scope(unit, namespace, tuple(classes), words, {})


class Names:
    """A lookup gives every declaration found, or None where something out of sight could declare the name."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._declared_in = cache(_declared_in)

    def outside_function(self, scope: Scope, name: str) -> list[Variable] | None:
        if scope.classes is None or name in scope.template_words:
            return None
        for each in scope.classes:
            if (members := self.members(each, name)) != []:
                return members
        found: list[Variable] = []
        for unit in self._holders(scope.unit, name):
            declared = self._declared_in(unit, None, name)
            if declared is None:
                return None
            found += declared
        return found

    def members(self, owner: Class, name: str, depth: int = 0) -> list[Variable] | None:
        """A class's own members of that name, or else those of its bases."""
        own = self._declared_in(owner.unit, owner.record, name)
        if own != [] or name in words_of(owner.record.template_parameters or ""):
            return own or None
        is_complete = True
        for base in _bases(owner.record):
            classes = self.classes(scope_in(owner.unit, owner.record, owner.record.scope), base)
            inherited = self.members(classes[0], name, depth + 1) if len(classes) == 1 and depth < _MOST_BASES else None
            if inherited:
                return inherited
            is_complete &= inherited is not None
        return [] if is_complete else None

    def classes(self, scope: Scope, name: str) -> list[Class]:
        """The definitions of a class in a file and its headers. Of namesakes, those in the nearest namespace."""
        if name in scope.template_words:
            return []
        head = re.compile(rf"{_CLASS_KEYWORD}[^;{{}}()<>]*\b{re.escape(name)}\b[^;()]*?{{")
        found = _classes_in(self._holders(scope.unit, name), name, head)
        if not found:  # a header on the way to it may be absent
            headers = [unit for unit in self._project.mentioning(name) if unit.is_header]
            found = _classes_in(headers, name, head)
            return found if len(found) == 1 and found[0].record.scope and _is_near(found[0], scope) else []
        around = [each for each in found if _is_near(each, scope)]
        return around or found

    def aliased(self, scope: Scope, name: str) -> list[str]:
        """The text of each type that an alias of this name stands for."""
        alias = re.compile(rf"\btypedef\s+([^;{{}}]*?)\s+{name}\s*;|\busing\s+{name}\s*=\s*([^;]*?)\s*;")
        holders = self._holders(scope.unit, name) if name.isidentifier() else []
        return [match[1] or match[2] for unit in holders for match in alias.finditer(unit.source.text)]

    def _holders(self, unit: Unit, name: str) -> list[Unit]:
        return self._project.mentioning_among(name, self._project.includes.closure(unit))


def _declared_in(unit: Unit, record: Record | None, name: str) -> list[Variable] | None:
    if not _may_declare(unit.source.text, name):
        return []
    outline = unit.outline
    found: dict[Span, Variable] = {}
    for at in occurrences(name, outline.code, *((record.body_start, record.end) if record else ())):
        if outline.function_at(at) or not possibly(unit.project.presence.at(unit, at)):
            continue
        around = outline.record_at(at)
        if around and around.keyword == "enum" and around.owner is record:
            return None
        if around is record:
            found.update((variable.span, variable) for variable in _declarations(unit, record, name, at))
    return list(found.values())


def _may_declare(text: str, name: str) -> bool:
    """A look at the raw text that spares outlining the many files that only use a name."""
    followed = (at for at in occurrences(name, text) if _AFTER_DECLARED.match(text, at + len(name)))
    return any(_BEFORE_DECLARED.match(text[max(0, at - _LOOK_BEHIND) : at].rstrip()[-1:]) for at in followed)


def _classes_in(units: list[Unit], name: str, head: re.Pattern[str]) -> list[Class]:
    return [
        Class(unit, record)
        for unit in units
        if head.search(unit.source.text)
        for record in unit.outline.records
        if record.name == name and record.keyword != "enum"
    ]


def _is_near(found: Class, scope: Scope) -> bool:
    """Whether it is in a namespace that encloses the scope, so that its bare name would find it."""
    return scope.namespace[: len(found.record.scope)] == found.record.scope


def _bases(record: Record) -> list[str]:
    listed = re.split(r"(?<!:):(?!:)", record.after_name, maxsplit=1)[1:]
    text = "".join(listed)
    while (shorter := re.sub(r"<[^<>]*>", "", text)) != text:
        text = shorter
    return [match[1] for match in _BASE.finditer(text)]


def _declarations(unit: Unit, record: Record | None, name: str, at: int) -> Iterator[Variable]:
    code = unit.outline.code
    start, end = unit.outline.statement_around(at)
    access = _ACCESS.match(code, start)
    start = access.end() if access else start
    if code.count("(", start, at) > code.count(")", start, at):
        return
    for where, tokens in expanded(unit, start, end, ALWAYS) or []:
        body = Code(unit, where, [("{", start, None), *tokens, (";", end, None), ("}", end, None)])
        scope = scope_in(unit, record, record.scope if record else ())._replace(code=body)
        is_function = code[at + len(name) : end].lstrip().startswith("(")
        for declared in declarations_in(body.tree):
            if name in declared.names:
                kind = "data member" if record else "global variable"
                yield Variable(kind, name, declared, scope, unit.span(at, at + len(name)), is_function)


def declarations_in(node: s.Node) -> Iterator[s.Declare]:
    if isinstance(node, s.Declare):
        yield node
    elif isinstance(node, s.Block | s.Other):
        for part in node.statements if isinstance(node, s.Block) else node.parts:
            yield from declarations_in(part)
