"""CMake files as statements. A body or an argument list is converted only when it first runs."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, TypeAlias

from tree_sitter import Node

from culint.buildfiles.cmake.values import Value, split
from culint.buildfiles.cmake.worlds import ALWAYS
from culint.parse.grammars import parser_of
from culint.source.files import SourceFile
from culint.source.spans import Span


class Reference(NamedTuple):
    """`${name}`, `$ENV{name}` or `$CACHE{name}`. A name that holds references has parts."""

    namespace: str
    name: "str | tuple[Part, ...]"


Part: TypeAlias = Value | Reference


class Word(NamedTuple):
    """An argument as it is written."""

    parts: tuple[Part, ...]
    quoted: bool
    # Its text, if it holds no reference.
    literal: str | None
    start: int
    end: int


class CMakeSyntaxError(Exception):
    def __init__(self, offset: int) -> None:
        self.offset = offset


_TOKEN = re.compile(r"\\\r?\n|\\.|\$(?:ENV|CACHE)?\{|\}|;|\r\n|[^\\$};\r]+|.", re.DOTALL)
_PLAIN = re.compile(r"[^\\$;\r]*")
_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\r": "\r", "\\;": "\\;", "\\\n": "", "\\\r\n": "", "\r\n": "\n"}
_WORTH_TRACING = re.compile(r"\d|\.cu")
_BRACKETS = re.compile(r"\[(=*)\[(?:\r?\n)?(.*)\]\1\]", re.DOTALL)
_NOT_AN_ASSIGNMENT = re.compile(
    r'#.*|"(?:[^"\\]|\\.)*+"|\$\{\w+\}|(?:if|IF|while)\s*\((?:[^()]|\([^()]*+\))*+\)|([A-Za-z_]\w*+)(?<!elseif)(?<!ELSEIF)'
)
_CLOSING = re.compile(r"else|elseif|end(if|foreach|while|function|macro|block)")
_BLOCKS = frozenset(("if_condition", "foreach_loop", "while_loop", "function_def", "macro_def", "block_def"))


class Script:
    """Raises CMakeSyntaxError."""

    def __init__(self, source: SourceFile) -> None:
        self.path = source.path
        self.text = source.text
        # The grammar wants UTF-8, and only the offsets are taken from it.
        root = parser_of("tree_sitter_cmake").parse(self.text.encode("ascii", "replace") + b"\n").root_node
        if error := _first_error(root):
            raise CMakeSyntaxError(min(error.start_byte, len(self.text)))
        self.body = _statements(self, root)
        if stray := next((statement for statement in self.body if _CLOSING.fullmatch(statement.name)), None):
            raise CMakeSyntaxError(stray.span.start)

    @cached_property
    def assignable_names(self) -> frozenset[str]:
        """Names that the file passes to a command. Any other that it reads must come from outside."""
        return frozenset(_NOT_AN_ASSIGNMENT.findall(self.text))


class Statement:
    """A command. One that opens a block has a `body`, and an `if` has its later `arms`."""

    def __init__(self, script: Script, node: Node, body: Node | None = None) -> None:
        self.script = script
        self._node = node
        self._body = body
        name = node.child(0) or node
        self.name = script.text[name.start_byte : name.end_byte].lower()
        self.arms: list[Statement] = []

    @property
    def span(self) -> Span:
        return Span(self.script.path, self._node.start_byte, self._node.end_byte)

    @property
    def end_of_body(self) -> int:
        return (self._body or self._node).end_byte

    @property
    def source(self) -> str:
        return self.script.text[self._node.start_byte : self._node.end_byte]

    @property
    def source_of_body(self) -> str:
        return self.script.text[self._node.end_byte : self.end_of_body]

    @cached_property
    def body(self) -> "list[Statement]":
        return _statements(self.script, self._body) if self._body else []

    @cached_property
    def words(self) -> list[Word]:
        text = self.script.text
        ranges: list[list[int]] = []
        for holder in self._node.children:
            for node in holder.children if holder.type == "argument_list" else ():
                start, end = node.byte_range
                if text[start] == "#" and node.type.endswith("comment"):
                    continue
                # The grammar splits CMake's old forms -DX="a b" and $(VAR), which are one argument.
                if ranges and ranges[-1][1] == start and _continues(text[ranges[-1][0] : start], text[start]):
                    ranges[-1][1] = end
                else:
                    ranges.append([start, end])
        return [_word(self.script, start, end) for start, end in ranges]


def walk(body: list[Statement]) -> Iterator[Statement]:
    for statement in body:
        for arm in (statement, *statement.arms):
            yield arm
            yield from walk(arm.body)


def _continues(before: str, next_character: str) -> bool:
    if next_character == "(":
        return before.endswith("$")
    if next_character == ")":
        return before.count("$(") > before.count(")")
    return before[0] not in '"()['


def _first_error(node: Node) -> Node | None:
    """Errors inside an argument are the grammar's own, as in $ENV{ProgramFiles(x86)}."""
    while node.has_error and not (node.is_error or node.is_missing):
        faulty = [child for child in node.children if child.has_error and child.type != "argument"]
        if len(faulty) != 1:
            return next(filter(None, map(_first_error, faulty)), None)
        node = faulty[0]
    return node if node.has_error else None


def _statements(script: Script, parent: Node) -> list[Statement]:
    statements = []
    for node in parent.children:
        kind = node.type
        if kind == "normal_command":
            statements.append(Statement(script, node))
        elif kind in _BLOCKS:
            children = [child for child in node.children if not child.type.endswith("comment")]
            first, *arms = (
                Statement(script, head, following if following.type == "body" else None)
                for head, following in zip(children, children[1:], strict=False)  # noqa: RUF007
                if head.type != "body"
            )
            first.arms = arms
            statements.append(first)
    return statements


def _word(script: Script, start: int, end: int) -> Word:
    text = script.text
    if text[start] == "[" and (brackets := _BRACKETS.fullmatch(text, start, end)):
        literal = brackets[2].replace("\r\n", "\n")
        return Word((_literal(script, literal, *brackets.span(2)),), True, literal, start, end)
    quoted = text[start] == '"'
    first, last = start + quoted, end - quoted
    if _PLAIN.fullmatch(text, first, last):
        return Word((_literal(script, text[first:last], first, last),), quoted, text[first:last], start, end)
    parts = _parts(script, _TOKEN.finditer(text, first, last), nested=False)
    if any(isinstance(part, Reference) for part in parts):
        return Word(parts, quoted, None, start, end)
    value = parts[0] if parts else ()
    return Word((value,), quoted, ";".join(item[0] for item in value), start, end)


def _parts(script: Script, tokens: Iterator[re.Match[str]], *, nested: bool) -> tuple[Part, ...]:
    parts: list[Part] = []
    text, start, end = "", 0, 0
    for match in tokens:
        token = match[0]
        if token == "}" and nested:
            break
        if token[0] == "$" and token[-1] == "{":
            parts += [_literal(script, text, start, end)] if text else []
            text = ""
            name = _parts(script, tokens, nested=True)
            simple = len(name) == 1 and not isinstance(name[0], Reference)
            parts.append(Reference(token[1:-1], name[0][0][0] if simple else name))
        else:
            start, end = start if text else match.start(), match.end()
            text += _ESCAPES.get(token, token[1:] if token[0] == "\\" else token)
    return (*parts, _literal(script, text, start, end)) if text else tuple(parts)


def _literal(script: Script, text: str, start: int, end: int) -> Value:
    origins = (Span(script.path, start, end),) if _WORTH_TRACING.search(text) else ()
    return tuple([(item, ALWAYS, origins) for item in split(text)]) if text else ()
