"""Cutting a file or a class into its declarations, by braces and semicolons alone."""

import re
from enum import Enum, auto
from typing import NamedTuple, Protocol

from msgspec import Struct

from culint.parse.heads import Declares, read_head
from culint.parse.lexical import any_word
from culint.parse.outline import BRACKETED, end_of_braces, end_of_brackets

MAX_NAMESPACE_DEPTH = 64
NO_BODY = -1

_START = re.compile(r"(?:\s++|(?:public|protected|private)\s*+:(?!:))*+([A-Za-z_]\w*+)?")
_HEAD = re.compile(rf"(?:[^;{{}}(]++|{BRACKETED}|\()*+")
_NAMESPACE = re.compile(r"(?:(\binline\s++)?\bnamespace\b([\w\s:]*+)(?:\(.*|\[\[.*)?|\bextern\s*+)$", re.DOTALL)
_RECORD = re.compile(any_word("class struct union enum"))
_NEXT = re.compile(r"\s*+(.?)", re.DOTALL)
_BRACE = re.compile("[{};]")


class MacroKind(Enum):
    """What a word may expand to."""

    NONE = auto()
    WORDS = auto()
    DECLARATIONS = auto()
    SCOPE = auto()  # it opens or closes a namespace


class Macros(Protocol):
    def kind_of(self, word: str) -> MacroKind: ...

    def is_pragma(self, word: str) -> bool: ...

    def expansion(self, start: int, end: int) -> str: ...

    def may_be_macro(self, word: str) -> bool: ...


class Namespace(NamedTuple):
    """Inline and unnamed namespaces add nothing to the path, as their names are found from outside."""

    path: tuple[str, ...] = ()
    is_unnamed: bool = False


class Item(Struct, eq=False, gc=False):
    start: int
    end: int
    namespace: Namespace
    body_start: int = NO_BODY
    body_end: int = NO_BODY
    is_macro: bool = False


class Items:
    """`code` has its comments, literals and directives blanked."""

    def __init__(self, code: str, start: int, end: int, around: Namespace, macros: Macros) -> None:
        self.all: list[Item] = []
        self.is_too_deep = False
        self._open = [around]
        self._macros = macros
        while start < end:
            start = self._read_one(code, start, end)

    def _read_one(self, code: str, position: int, end: int) -> int:
        first = _START.match(code, position, end)
        assert first
        start = first.start(1) if first[1] else first.end()
        kind = self._macros.kind_of(first[1]) if first[1] else MacroKind.NONE
        is_macro = kind is MacroKind.DECLARATIONS
        is_pragma = kind is MacroKind.WORDS and self._macros.is_pragma(first[1])
        if is_macro or is_pragma or kind is MacroKind.SCOPE:
            following, at = _next(code, first.end(), end)
            used = min(end_of_brackets(code, at), end) if following == "(" else first.end()
            if is_pragma:  # it has no semicolon, and is no part of what follows
                return used
            if not is_macro:
                self._apply(self._macros.expansion(start, used))
                return used
            if _next(code, used, end)[0] not in ("{", "(", ":", "=", "*", "&"):
                self.all.append(Item(start, used, self._open[-1], is_macro=True))
                return used
        return self._read_declaration(code, Item(start, start, self._open[-1], is_macro=is_macro), end)

    def _read_declaration(self, code: str, item: Item, end: int) -> int:
        position, is_record = item.start, False
        while (at := _end_of_head(code, position, end)) < end and code[at] == "{":
            if item.body_start == NO_BODY and self._opens_namespace(code, item.start, at):
                return at + 1
            position = min(end_of_braces(code, at), end)
            if not is_record:
                item.body_start, item.body_end = at, position
                is_record = self._is_record(code, item.start, at)
            following = _next(code, position, end)[0]
            if not is_record and (not following or following not in ",{)>.;=("):
                return self._add(item, position)
        if at < end and code[at] == "}" and len(self._open) > 1:
            self._open.pop()
        return self._add(item, at) + 1

    def _add(self, item: Item, end: int) -> int:
        if end > item.start:
            item.end = end
            self.all.append(item)
        return end

    def _is_record(self, code: str, start: int, end: int) -> bool:
        if not _RECORD.search(code, start, end) or (code.startswith("template", start) and code[end - 2] == ")"):
            return False
        return read_head(code, start, end, True, self._macros.may_be_macro).declares in (Declares.CLASS, Declares.ENUM)

    def _opens_namespace(self, code: str, start: int, end: int) -> bool:
        head = code[start:end]
        opened = _NAMESPACE.search(head) if "namespace" in head or "extern" in head else None
        if opened is None:
            return False
        if len(self._open) > MAX_NAMESPACE_DEPTH:
            self.is_too_deep = True
            return False
        if any(
            self._macros.kind_of(word) is not MacroKind.NONE for word in (opened[2] or "").replace(":", " ").split()
        ):
            opened = _NAMESPACE.search(self._macros.expansion(start + opened.start(), end)) or opened
        self._enter(opened)
        return True

    def _enter(self, opened: re.Match[str] | None) -> None:
        outer = self._open[-1]
        if opened is None or opened[1] or opened[2] is None:
            self._open.append(outer)
            return
        names = tuple(word for word in opened[2].replace(":", " ").split() if word != "__attribute__")
        self._open.append(Namespace(outer.path + names, outer.is_unnamed or not names))

    def _apply(self, expansion: str) -> None:
        start = 0
        for brace in _BRACE.finditer(expansion):
            if brace[0] == "{":
                self._enter(_NAMESPACE.search(expansion, start, brace.start()))
            elif brace[0] == "}" and len(self._open) > 1:
                self._open.pop()
            start = brace.end()


def _next(code: str, position: int, end: int) -> tuple[str, int]:
    following = _NEXT.match(code, position, end)
    assert following
    return following[1], following.start(1)


def _end_of_head(code: str, position: int, end: int) -> int:
    head = _HEAD.match(code, position, end)
    assert head
    return head.end()
