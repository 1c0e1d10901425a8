"""CMake files as statements. An argument list is taken apart only when it first runs."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, TypeAlias

from culint.buildfiles.cmake.values import Value, split
from culint.buildfiles.cmake.worlds import ALWAYS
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
_WORTH_TRACING = re.compile(r"\d|\.cu|native|^(?:all|[A-Z][a-z]+(?:$|[+; ]))")
_BRACKETS = re.compile(r"\[(=*)\[(?:\r?\n)?(.*)\]\1\]", re.DOTALL)
_NOT_AN_ASSIGNMENT = re.compile(
    r'#.*|"(?:[^"\\]|\\.)*+"|\$\{\w+\}|(?:if|IF|while)\s*\((?:[^()]|\([^()]*+\))*+\)|([A-Za-z_]\w*+)(?<!elseif)(?<!ELSEIF)'
)

# The grammar, as in cmake-language(7). An unquoted argument may hold the old forms $(NAME) and -DX="a b".
_PIECE = r"""\$\(\w*\)|[^\s()#\\"$]++|\$|\\[^\n]"""
_ARGUMENT = rf""""(?:[^"\\]++|\\.)*+"|(?!\[=*\[)(?:{_PIECE})(?:{_PIECE}|"(?:{_PIECE}|[ \t])*+")*+"""
_BLANK = r"\s++|#(?!\[=*\[)[^\n]*+"
_FLAGS = re.ASCII | re.DOTALL
_COMMAND = re.compile(rf"(?:{_BLANK})*+(?:([A-Za-z_]\w*)[ \t]*\()?", _FLAGS)
_FLAT_ARGUMENTS = re.compile(rf"(?:{_BLANK}|{_ARGUMENT})*+", _FLAGS)
_NEXT_ARGUMENT = re.compile(rf"(?:{_BLANK})*+({_ARGUMENT}|[()])?", _FLAGS)
_OPENING_BRACKET = re.compile(r"#?\[(=*)\[")
_DEEPEST_REFERENCE = 100
_BLOCKS = frozenset(("if", "foreach", "while", "function", "macro", "block"))
_ENDS = {f"end{name}": name for name in _BLOCKS}


class Script:
    """Raises CMakeSyntaxError."""

    def __init__(self, source: SourceFile) -> None:
        self.path = source.path
        self.text = source.text
        self.body = _nested(_commands(self))

    @cached_property
    def assignable_names(self) -> frozenset[str]:
        """Names that the file passes to a command. Any other that it reads must come from outside."""
        return frozenset(_NOT_AN_ASSIGNMENT.findall(self.text))


class Statement:
    """A command. One that opens a block has a `body` and a `closing` command, and an `if` has its later `arms`."""

    closing: "Statement | None" = None

    def __init__(self, script: Script, name: str, start: int, first_argument: int, end: int) -> None:
        self.script = script
        self.name = name
        self.start, self.end = start, end
        self.end_of_body = end
        self.body: list[Statement] = []
        self.arms: list[Statement] = []
        self._first_argument = first_argument

    @property
    def span(self) -> Span:
        return Span(self.script.path, self.start, self.end)

    @property
    def source(self) -> str:
        return self.script.text[self.start : self.end]

    @property
    def source_of_body(self) -> str:
        return self.script.text[self.end : self.end_of_body]

    @cached_property
    def words(self) -> list[Word]:
        text, at, last = self.script.text, self._first_argument, self.end - 1
        words = []
        while (match := _NEXT_ARGUMENT.match(text, at, last)) and (match[1] or match.end() < last):
            at = match.end() if match[1] else _end_of_brackets(text, match.end())
            start = match.start(1) if match[1] else match.end()
            if text[start] != "#":
                words.append(_word(self.script, start, at))
        return words


def walk(body: list[Statement]) -> Iterator[Statement]:
    for statement in body:
        for arm in (statement, *statement.arms):
            yield arm
            if arm.body:
                yield from walk(arm.body)


def _commands(script: Script) -> Iterator[Statement]:
    text, at = script.text, 0
    while (head := _COMMAND.match(text, at)) and (head[1] or head.end() < len(text)):
        at = head.end()
        if head[1]:
            at = _end_of_arguments(text, at, head.start(1))
            yield Statement(script, head[1].lower(), head.start(1), head.end(), at)
        elif text[at] == "#":
            at = _end_of_brackets(text, at)
        else:
            raise CMakeSyntaxError(at)


def _end_of_arguments(text: str, at: int, command: int) -> int:
    depth = 1
    while depth and (flat := _FLAT_ARGUMENTS.match(text, at)):
        at = flat.end()
        if at == len(text):
            raise CMakeSyntaxError(command)
        if text[at] in "()":
            depth += 1 if text[at] == "(" else -1
            at += 1
        else:
            at = _end_of_brackets(text, at)
    return at


def _end_of_brackets(text: str, start: int) -> int:
    """Of an argument or a comment such as `[=[...]=]`."""
    opening = _OPENING_BRACKET.match(text, start)
    if opening is None or (end := text.find(f"]{opening[1]}]", opening.end())) < 0:
        raise CMakeSyntaxError(start)
    return end + len(opening[1]) + 2


def _nested(commands: Iterator[Statement]) -> list[Statement]:
    top: list[Statement] = []
    body = top
    # Each open block, with the body that holds it.
    opened: list[tuple[Statement, list[Statement]]] = []
    for command in commands:
        name = command.name
        if name in _ENDS or name in ("else", "elseif"):
            if not opened or opened[-1][0].name != _ENDS.get(name, "if"):
                raise CMakeSyntaxError(command.start)
            block = opened[-1][0]
            (block.arms[-1] if block.arms else block).end_of_body = command.start
            if name in _ENDS:
                block.closing, body = command, opened.pop()[1]
            else:
                block.arms.append(command)
                body = command.body
        else:
            body.append(command)
            if name in _BLOCKS:
                opened.append((command, body))
                body = command.body
    if opened:
        raise CMakeSyntaxError(opened[-1][0].start)
    return top


def _word(script: Script, start: int, end: int) -> Word:
    text = script.text
    if text[start] == "[" and (brackets := _BRACKETS.fullmatch(text, start, end)):
        literal = brackets[2].replace("\r\n", "\n")
        return Word((_literal(script, literal, *brackets.span(2)),), True, literal, start, end)
    quoted = text[start] == '"'
    first, last = start + quoted, end - quoted
    if _PLAIN.fullmatch(text, first, last):
        return Word((_literal(script, text[first:last], first, last),), quoted, text[first:last], start, end)
    parts = _parts(script, _TOKEN.finditer(text, first, last), depth=0)
    if any(isinstance(part, Reference) for part in parts):
        return Word(parts, quoted, None, start, end)
    value = parts[0] if parts else ()
    return Word((value,), quoted, ";".join(item[0] for item in value), start, end)


def _parts(script: Script, tokens: Iterator[re.Match[str]], *, depth: int) -> tuple[Part, ...]:
    if depth > _DEEPEST_REFERENCE:
        raise RecursionError
    parts: list[Part] = []
    text, start, end = "", 0, 0
    for match in tokens:
        token = match[0]
        if token == "}" and depth:
            break
        if token[0] == "$" and token[-1] == "{":
            parts += [_literal(script, text, start, end)] if text else []
            text = ""
            name = _parts(script, tokens, depth=depth + 1)
            simple = len(name) == 1 and not isinstance(name[0], Reference)
            parts.append(Reference(token[1:-1], name[0][0][0] if simple else name))
        else:
            start, end = start if text else match.start(), match.end()
            text += _ESCAPES.get(token, token[1:] if token[0] == "\\" else token)
    return (*parts, _literal(script, text, start, end)) if text else tuple(parts)


def _literal(script: Script, text: str, start: int, end: int) -> Value:
    origins = (Span(script.path, start, end),) if _WORTH_TRACING.search(text) else ()
    return tuple([(item, ALWAYS, origins) for item in split(text)]) if text else ()
