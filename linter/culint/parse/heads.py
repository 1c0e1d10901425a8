"""What a declaration declares, and where its parts are, read from the text before its body."""

import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import TypeAlias

from msgspec import Struct

from culint.parse.outline import end_of_angles, end_of_braces, end_of_brackets

Range: TypeAlias = tuple[int, int]

_PART = re.compile(
    r"operator\b\s*+(?:\(\s*+\)|[^(;]*+)|(?:~\s?)?[A-Za-z_$][\w$]*+|::|->|\[\s?\[.*?\]\s?\]|\[[^\]]*+\]|[(<{=:,*&]",
    re.DOTALL,
)
_POINTER_NAME = re.compile(r"\([\w\s:]*+[*&][\s*&]*+(?:const\b\s*+)?(\w++)\s*+(?:\[[^\]]*+\]\s*+)*+\)\s*+[(\[]")
_STARTS_LIKE_VALUE = re.compile(r"\s*+[\d&\[\-,]")
_RECORDS = frozenset(("class", "struct", "union", "enum"))
ATTRIBUTES = frozenset(
    """__launch_bounds__ __attribute__ __declspec alignas __align__ __builtin_align__ __cluster_dims__ __maxnreg__
    __block_size__ _Pragma __pragma""".split()  # noqa: SIM905
)
_NOT_A_NAME = ATTRIBUTES | frozenset(
    "decltype noexcept throw requires sizeof explicit void int bool static_assert asm __asm__".split()  # noqa: SIM905
)
_AFTER_PARAMETERS = frozenset(("const", "noexcept", "override", "final", ":", "->", "=", "(", "&", "try"))


class Declares(Enum):
    FUNCTION = auto()
    CLASS = auto()
    ENUM = auto()
    ALIAS = auto()  # `using name = type`
    TYPEDEF = auto()
    VARIABLE = auto()
    USING = auto()
    USING_NAMESPACE = auto()
    NAMESPACE_ALIAS = auto()
    NOTHING = auto()


class Head(Struct, gc=False):
    declares: Declares
    start: int  # after the template headers
    templates: tuple[Range, ...] = ()  # the text between the brackets of each `template <...>`
    is_instantiation: bool = False
    names: tuple[tuple[str, int], ...] = ()  # with their offsets
    qualifier: tuple[str, ...] = ()
    qualifier_start: int = 0
    arguments: Range | None = None  # of a specialisation
    parameters: Range | None = None
    rest: int = 0  # after the name, and its arguments and parameters

    @property
    def name(self) -> str:
        return self.names[0][0] if self.names else ""


class Part(Struct, gc=False):
    """A word or an operator. A bracketed group is one part, with its opener as text."""

    text: str
    start: int
    end: int


def parts_of(code: str, position: int, end: int) -> Iterator[Part]:
    while match := _PART.search(code, position, end):
        text, start, position = match[0], match.start(), match.end()
        first = text[0]
        if first == "(":
            position = end_of_brackets(code, start)
        elif first == "{":
            position = end_of_braces(code, start)
        elif first == "<":
            if (closed := end_of_angles(code, start, end)) > end:
                continue
            position = closed
        elif first == "[":
            if text[1:].lstrip().startswith("["):
                continue
            text = "["
        elif first == "~" or text.startswith("operator"):
            text = "".join(text.split())
        yield Part(text, start, position)


def read_head(code: str, start: int, end: int, has_body: bool, is_macro: Callable[[str], bool]) -> Head:
    """`is_macro` tells the words that may be macros, which are passed over where something else can be the name."""
    parts = list(parts_of(code, start, end))
    head = Head(Declares.NOTHING, start)
    for index, part in reversed([*enumerate(parts)]):
        if part.text == "template" and (not index or parts[index - 1].text != "::"):
            following = parts[index + 1] if index + 1 < len(parts) else part
            if following.text == "<":
                head.templates = ((following.start + 1, following.end - 1), *head.templates)
                head.start = max(head.start, following.end)
            elif index and parts[index - 1].text == "extern":
                return head
            else:
                head.is_instantiation, head.start = True, part.end
    parts = [part for part in parts if part.start >= head.start]
    texts = [part.text for part in parts]
    if "using" in texts or "namespace" in texts:
        _read_using(head, parts[texts.index("using" if "using" in texts else "namespace") :])
    elif "static_assert" not in texts and (has_body or "friend" not in texts):
        _read_declarator(head, code, parts, has_body, is_macro)
    return head


def _read_using(head: Head, parts: list[Part]) -> None:
    texts = [part.text for part in parts]
    if "=" in texts[2:]:
        head.declares = Declares.ALIAS if texts[0] == "using" else Declares.NAMESPACE_ALIAS
        head.names, head.rest = ((texts[1], parts[1].start),), parts[texts.index("=")].end
    elif len(parts) > 1:
        head.declares = Declares.USING_NAMESPACE if texts[1] == "namespace" else Declares.USING
        _name(head, parts, len(parts) - 1)


def _read_declarator(head: Head, code: str, parts: list[Part], has_body: bool, is_macro: Callable[[str], bool]) -> None:
    texts = [part.text for part in parts]
    listed = _parameter_list(code, parts, is_macro)
    keyword = next((index for index, text in enumerate(texts) if text in _RECORDS), None)
    if keyword is not None and listed is None and "=" not in texts and _read_record(head, parts, keyword, has_body):
        return
    if listed is not None and "typedef" not in texts:
        brackets = parts[listed]
        is_object = not has_body and _STARTS_LIKE_VALUE.match(code, brackets.start + 1)
        head.declares = Declares.VARIABLE if is_object else Declares.FUNCTION
        _name(head, parts, listed - 1)
        head.parameters, head.rest = (brackets.start + 1, brackets.end - 1), brackets.end
        return
    indexes = list(_declarators(code, parts, is_macro))
    if indexes and (indexes[0] or texts[0] == "("):
        head.declares = Declares.TYPEDEF if "typedef" in texts else Declares.VARIABLE
        if texts[indexes[0]] != "(":
            _name(head, parts, indexes[0])
            indexes = indexes[1:]
        head.names += tuple(_declared_name(code, parts[index]) for index in indexes)


def declared_after(code: str, start: int, end: int) -> list[tuple[str, int]]:
    """The names in `} first, *second;`."""
    parts = list(parts_of(code, start, end))
    return [_declared_name(code, parts[index]) for index in _declarators(code, parts, lambda _: False)]


def _declared_name(code: str, part: Part) -> tuple[str, int]:
    inner = _POINTER_NAME.match(code, part.start) if part.text == "(" else None
    return (inner[1], inner.start(1)) if inner else (part.text, part.start)


def _is_name(text: str) -> bool:
    return (text[0].isalpha() or text[0] in "_~$") and text not in _NOT_A_NAME


def _parameter_list(code: str, parts: list[Part], is_macro: Callable[[str], bool]) -> int | None:
    of_macro = None
    for index, part in enumerate(parts):
        if part.text in ("=", "{", ":", "->", "requires"):
            break
        if part.text != "(":
            continue
        if _POINTER_NAME.match(code, part.start) and not (index and is_macro(parts[index - 1].text)):
            return None
        named = index - 1 - (parts[index - 1].text == "<")
        if named < 0 or not _is_name(parts[named].text):
            continue
        if not is_macro(parts[named].text):
            return index
        is_last = index + 1 == len(parts) or parts[index + 1].text in _AFTER_PARAMETERS
        is_attribute = named and parts[named - 1].text in _RECORDS
        of_macro = index if is_last and not is_attribute else of_macro
    return of_macro


def _read_record(head: Head, parts: list[Part], keyword: int, has_body: bool) -> bool:
    """False if the class is only named, as the type of something else."""
    words = []
    for index in range(keyword + 1, len(parts)):
        text = parts[index].text
        if text == ":":
            break
        if text in ("*", "&", "[", ","):
            return False
        is_called = index + 1 < len(parts) and parts[index + 1].text == "("
        if _is_name(text) and text not in _RECORDS and text != "final" and not is_called:
            words.append(index)
    unqualified = [index for index in words if parts[index - 1].text != "::" and not parts[index].text.isupper()]
    if not has_body and (len(unqualified) > 1 or any(part.text == "typedef" for part in parts)):
        return False
    head.declares = Declares.ENUM if parts[keyword].text == "enum" else Declares.CLASS
    head.rest = parts[keyword].end
    if words:
        last = words[-1]
        _name(head, parts, last + (last + 1 < len(parts) and parts[last + 1].text == "<"))
    return True


def _declarators(code: str, parts: list[Part], is_macro: Callable[[str], bool]) -> Iterator[int]:
    """The last part of each variable's name."""
    found, is_past = None, False
    for index, part in enumerate(parts):
        text = part.text
        if text == ",":
            yield from () if found is None else (found,)
            found, is_past = None, False
        elif is_past:
            continue
        elif text == "(" and _POINTER_NAME.match(code, part.start):
            found, is_past = index, True
        elif text in ("=", "[", "{", ":"):
            is_past = True
        elif (text == "<" and found == index - 1) or (
            _is_name(text) and not (is_macro(text) and index + 1 < len(parts) and parts[index + 1].text == "(")
        ):
            found = index
    yield from () if found is None else (found,)


def _name(head: Head, parts: list[Part], last: int) -> None:
    """Read `a::b<c>::name<arguments>` from its end."""
    head.rest = parts[last].end
    if parts[last].text == "<" and last:
        head.arguments = parts[last].start + 1, parts[last].end - 1
        last -= 1
    head.names = ((parts[last].text, parts[last].start),)
    while last >= 2 and parts[last - 1].text == "::":
        before = last - 2 - (parts[last - 2].text == "<")
        if before < 0 or not _is_name(parts[before].text) or parts[before].text in ("using", "namespace", "typename"):
            break
        head.qualifier, last = (parts[before].text, *head.qualifier), before
    head.qualifier_start = parts[last].start
