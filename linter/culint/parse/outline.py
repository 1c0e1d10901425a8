"""Where a file's functions and classes are, found by braces alone."""

import re
import sys
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from culint.parse.lexical import any_word, blank_all_but_code
from culint.parse.summary import TOP_LEVEL, Arm


def _nested(opener: str, closer: str, depth: int) -> str:
    pattern = rf"\{opener}[^{opener}{closer}]*+\{closer}"
    for _ in range(depth):
        pattern = rf"\{opener}(?:[^{opener}{closer}]++|{pattern})*+\{closer}"
    return pattern


_BRACED = re.compile(_nested("{", "}", 12))
BRACKETED = _nested("(", ")", 8)
_BRACKETED = re.compile(BRACKETED)
_BRACE = re.compile("[{}]")
_ANGLE_OR_BRACKET = re.compile(r"->|<=|>=(?!\s*\w+\s*[,>])|<<|[<>(]")
# Most template arguments hold no operator and no round bracket, and are passed over in one step.
_PLAIN_ANGLES = re.compile(r"<(?!<)(?:[^<>(=-]++|<(?!<)[^<>(=-]*+>|(?<![<>])=)*+>(?!=)")
_TEMPLATE = re.compile(any_word("template") + r"\s*<")
_NAMESPACE = re.compile(r"\b(?:namespace\b([\w\s:]*)|extern\s*)$")
_CLASS = re.compile(f"({any_word('class struct union enum')})")
_HEAD_PART = re.compile(r"operator\b\s*(?:\(\s*\)|[^(]*)|~?[A-Za-z_]\w*|::|->|\[\[.*?\]\]|[(<=:]", re.DOTALL)
_ACCESS = re.compile(any_word("public private protected") + r"\s*:(?!:)")
_NOT_A_NAME = frozenset(
    [
        "__launch_bounds__",
        "__attribute__",
        "__declspec",
        "alignas",
        "__align__",
        "decltype",
        "noexcept",
        "throw",
        "requires",
        "__cluster_dims__",
        "__maxnreg__",
        "__block_size__",
        "_Pragma",
        "__pragma",
        "sizeof",
        "explicit",
        "void",
        "int",
        "bool",
    ]
)
_MAX_HEAD_BYTES = 20_000
MAX_SCOPE_DEPTH = 64


class Function(Struct, eq=False):
    name: str
    scope: tuple[str, ...]  # the namespaces and classes around it, or written before its name
    owner: "Record | None"
    start: int
    name_start: int
    body_start: int
    end: int
    specifiers: str  # what stands between the template header and the name
    template_parameters: str | None
    parameters: str
    parameters_end: int
    specialization: str | None  # the arguments after the name of an explicit specialisation

    @property
    def is_template(self) -> bool:
        """Whether it is compiled only where something instantiates it."""
        return bool(self.template_parameters) or (self.owner is not None and self.owner.is_template)


class Record(Struct, eq=False):
    """A class, struct, union or enum."""

    keyword: str
    name: str
    scope: tuple[str, ...]
    owner: "Record | None"
    start: int
    body_start: int
    end: int
    template_parameters: str | None
    after_name: str  # specialisation arguments and bases

    def enclosing(self) -> list["Record"]:
        """Itself and the classes around it, innermost first."""
        return [self, *self.owner.enclosing()] if self.owner else [self]

    @property
    def is_template(self) -> bool:
        return bool(self.template_parameters) or (self.owner is not None and self.owner.is_template)


class _Open(NamedTuple):
    scope: tuple[str, ...]
    record: Record | None


class Outline:
    """`code` is the file with comments, literals and directives blanked."""

    def __init__(self, code: str) -> None:
        self.code = code
        self.functions: list[Function] = []
        self.records: list[Record] = []
        self.is_too_deep = False  # whether namespaces or classes past the limit were passed over
        self._initialisers: list[tuple[int, int]] = []
        self._read()

    @cached_property
    def code(self) -> str:
        return self._code_again()

    def let_go_of_code(self, again: Callable[[], str]) -> None:
        """Free the text until it is next wanted, when `again` gives it."""
        self._code_again = again
        vars(self).pop("code", None)

    @cached_property
    def by_name(self) -> dict[str, list[Function]]:
        named: dict[str, list[Function]] = {}
        for function in self.functions:
            named.setdefault(function.name, []).append(function)
        return named

    def function_at(self, offset: int) -> Function | None:
        index = bisect_right(self.functions, offset, key=lambda function: function.start) - 1
        return self.functions[index] if index >= 0 and offset < self.functions[index].end else None

    def record_at(self, offset: int) -> Record | None:
        """The innermost class around an offset, its head included."""
        index = bisect_right(self.records, offset, key=lambda record: record.start) - 1
        record = self.records[index] if index >= 0 else None
        while record and offset >= record.end:
            record = record.owner
        return record

    def statement_around(self, offset: int) -> tuple[int, int]:
        """The declaration, outside any function, that holds an offset: up to its semicolon."""
        code = self.code
        index = bisect_right(self._initialisers, (offset, 0)) - 1
        if index >= 0 and offset < self._initialisers[index][1]:
            offset = self._initialisers[index][0]
        start = code.rfind(";", 0, offset) + 1
        start = max(start, code.rfind("{", start, offset) + 1, code.rfind("}", start, offset) + 1)
        end = offset
        while (semicolon := code.find(";", end)) >= 0 and (brace := code.find("{", end, semicolon)) >= 0:
            end = end_of_braces(code, brace)
        return start, semicolon if semicolon >= 0 else len(code)

    def _read(self) -> None:
        code = self.code
        stack = [_Open((), None)]
        position = head_floor = 0
        while brace := _BRACE.search(code, position):
            at = brace.start()
            position = at + 1
            if code[at] == "}":
                if len(stack) > 1 and (record := stack.pop().record):
                    record.end = position
                head_floor = position
                continue
            start = max(head_floor, code.rfind(";", head_floor, at) + 1, at - _MAX_HEAD_BYTES)
            head = _ACCESS.sub(lambda access: " " * len(access[0]), code[start:at].lstrip())
            self.is_too_deep |= len(stack) > MAX_SCOPE_DEPTH
            found = self._classify(head, at - len(head), stack[-1]) if len(stack) <= MAX_SCOPE_DEPTH else None
            if isinstance(found, _Open):
                stack.append(found)
                head_floor = position
                continue
            position = end_of_braces(code, at)
            if found:
                found.end = head_floor = position
                self.functions.append(found)
            elif ";" in code[at:position]:
                head_floor = position
            else:
                self._initialisers.append((at, position))

    def _classify(self, head: str, offset: int, around: _Open) -> Function | _Open | None:
        """What a brace opens. None for an initialiser, which leaves the declaration unfinished."""
        if ("namespace" in head or "extern" in head) and (namespace := _NAMESPACE.search(head)):
            return _Open(around.scope + tuple((namespace[1] or "").replace(":", " ").split()), None)
        if head.count("(") > head.count(")"):
            return None
        position, template = 0, None
        while header := _TEMPLATE.search(head, position):
            position = end_of_angles(head, header.end() - 1)
            if position > len(head):
                return None
            template = head[header.end() : position - 1].strip()
        start, body_start = offset + len(head) - len(head.lstrip()), offset + len(head)
        parts = _head_parts(head, position)
        call = _declarator(parts)
        keyword = _CLASS.search(head, position)
        if keyword and (call is None or parts[call - 1].text.isupper()):
            name, name_end = _class_name(parts, keyword.end())
            if any(part.text == "=" for part in parts):
                return None
            end = len(self.code)
            record = Record(keyword[1], name, *around, start, body_start, end, template, head[name_end:])
            self.records.append(record)
            return _Open((*around.scope, name), record)
        if call is None or _is_member_initializer(parts[call:], head):
            return None
        has_arguments = parts[call - 1].text == "<"
        named = call - 1 - has_arguments
        brackets, arguments = parts[call], parts[call - 1]
        return Function(
            name="".join(parts[named].text.split()),
            scope=around.scope + _qualifiers(parts, named),
            owner=around.record,
            start=start,
            name_start=offset + parts[named].start,
            body_start=body_start,
            end=body_start,
            specifiers=head[position : parts[named].start],
            template_parameters=template,
            parameters=head[brackets.start + 1 : brackets.end - 1],
            parameters_end=offset + brackets.end,
            specialization=head[arguments.start + 1 : arguments.end - 1] if has_arguments else None,
        )


class _Part(Struct, gc=False):
    """A word or operator of a declaration's head. A bracketed group is one part, with its opener as text."""

    text: str
    start: int
    end: int


def _head_parts(head: str, position: int) -> list[_Part]:
    parts = []
    while match := _HEAD_PART.search(head, position):
        text, position = match[0], match.end()
        if text == "(":
            position = end_of_brackets(head, match.start())
        elif text == "<":
            position = min(end_of_angles(head, match.start()), len(head))
        parts.append(_Part(text, match.start(), position))
    return parts


def _declarator(parts: list[_Part]) -> int | None:
    """The index of a function's parameter list, passing over attributes and macros."""
    found, found_macro = None, False
    for index, part in enumerate(parts):
        if part.text == "=":
            return None if found is None or found_macro else found
        if part.text in (":", "->", "requires") and found is not None and not found_macro:
            break
        named = index - 1 - (parts[index - 1].text == "<")
        if part.text == "(" and named >= 0:
            name = parts[named].text
            is_macro = name.isupper()
            if (
                name not in _NOT_A_NAME
                and (name[0].isalpha() or name[0] in "_~")
                and (found is None or found_macro or not is_macro)
            ):
                found, found_macro = index, is_macro
    return found


def _is_member_initializer(after_name: list[_Part], head: str) -> bool:
    return any(part.text == ":" for part in after_name) and not head.rstrip().endswith((")", "}", "..."))


def _class_name(parts: list[_Part], after_keyword: int) -> tuple[str, int]:
    name, end = "", after_keyword
    for part, following in zip(parts, [*parts[1:], None], strict=True):
        if part.start < after_keyword:
            continue
        if part.text in (":", "<"):
            break
        if (
            part.text.isidentifier()
            and part.text not in ("final", "class")
            and not (following and following.text == "(")
        ):
            name, end = part.text, part.end
    return name, end


def _qualifiers(parts: list[_Part], named: int) -> tuple[str, ...]:
    names: list[str] = []
    while named >= 2 and parts[named - 1].text == "::":
        named -= 2 + (parts[named - 2].text == "<")
        names.insert(0, parts[named].text)
    return tuple(names)


def _end_of_group(text: str, opener: int, shallow: re.Pattern[str], pair: str) -> int:
    if match := shallow.match(text, opener):
        return match.end()
    depth = 0
    for bracket in re.compile(f"[{pair}]").finditer(text, opener):
        depth += 1 if bracket[0] == pair[0] else -1
        if not depth:
            return bracket.end()
    return len(text)


def end_of_braces(code: str, opener: int) -> int:
    return _end_of_group(code, opener, _BRACED, "{}")


def end_of_brackets(code: str, opener: int) -> int:
    return _end_of_group(code, opener, _BRACKETED, "()")


def end_of_angles(code: str, opener: int, end: int = sys.maxsize) -> int:
    """Just past the `>` that closes a template's `<`, or past the end of the code if none does."""
    if plain := _PLAIN_ANGLES.match(code, opener, end):
        return plain.end()
    depth, position = 0, opener
    while match := _ANGLE_OR_BRACKET.search(code, position, end):
        position = end_of_brackets(code, match.start()) if match[0] == "(" else match.end()
        depth += (match[0] == "<") - (match[0] == ">")
        if not depth:
            return position
    return len(code) + 1


def balanced_code(text: str, arms: list[Arm], is_dead: Callable[[int], bool]) -> str:
    """The code of a file, keeping only one arm of each `#if` chain whose arms open or close braces."""
    code = blank_all_but_code(text)
    for first in reversed(range(len(arms))):
        if arms[first].previous != TOP_LEVEL:
            continue
        chain = chain_from(arms, first)
        ranges = [(arms[index].body_start, arms[index].body_end) for index in chain]
        if all(code.count("{", *range_) == code.count("}", *range_) for range_ in ranges):
            continue
        kept = next((index for index in chain if not is_dead(index)), None)
        for index, (start, end) in zip(chain, ranges, strict=True):
            if index != kept:
                code = code[:start] + " " * (end - start) + code[end:]
    return code


def chain_from(arms: list[Arm], first: int) -> list[int]:
    chain = [first]
    while (following := arms[chain[-1]].following) != TOP_LEVEL:
        chain.append(following)
    return chain
