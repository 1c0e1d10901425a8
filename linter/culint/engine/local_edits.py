"""An edit that leaves a file's declarations as they were: one inside a function's body, or of comments."""

import re
from bisect import bisect_left
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

from msgspec import Struct, structs

from culint.cuda.idioms import sounds_like_capability
from culint.parse.lexical import blank_all_but_code, words_of
from culint.source.spans import Span
from culint.symbols.index import index_of
from culint.symbols.symbol import FEW_STATEMENTS

if TYPE_CHECKING:
    from culint.preprocess.unit import Unit

Result = TypeVar("Result")

_BRACKET = re.compile(r"[(){}]")
_PLAIN_TYPES = frozenset(("auto", "bool", "char", "const", "double", "float", "int", "long", "short", "unsigned"))
_LOCAL = re.compile(rf"\b(?:{'|'.join(sorted(_PLAIN_TYPES - {'const'}))})[\s*&]++(\w++)\s*+[=;]")
_CLOSING = {"(": ")", "{": "}"}


class LocalEdit(NamedTuple):
    path: str
    # The whole lines that were replaced, in the earlier text.
    start: int
    end: int
    growth: int
    words: frozenset[str]  # of the code in those lines, before or after
    changes_names: bool = False  # whether the function gains or loses one that is not a local's

    def moved(self, result: Result) -> Result:
        """With each of its spans where it is after the edit."""
        return cast(Result, self._moved(result))

    def _moved(self, part: object) -> object:
        if type(part) is Span:
            is_after = part.path == self.path and part.start > self.end
            return Span(part.path, part.start + self.growth, part.end + self.growth) if is_after else part
        if isinstance(part, Struct):
            return type(part)(*map(self._moved, structs.astuple(part)))
        if isinstance(part, list | tuple):
            return getattr(part, "_make", type(part))(map(self._moved, part))
        return part


def local_edit(unit: "Unit", before: str) -> LocalEdit | None:
    """None if the text may differ from `before` in more than that. The directives are known to be the same."""
    after = unit.source.text
    start, end = _replaced_lines(before, after)
    growth = len(after) - len(before)
    old, new = blank_all_but_code(before), blank_all_but_code(after)
    texts, codes = (before[start:end], after[start : end + growth]), (old[start:end], new[start : end + growth])
    if old[:start] != new[:start] or old[end:] != new[end + growth :] or any("#" in text for text in texts):
        return None
    edit = LocalEdit(unit.path, start, end, growth, words_of(" ".join(codes)))
    if not "".join(codes).strip() and not any('"' in text for text in texts):
        return edit
    if _unmatched(codes[0]) != _unmatched(codes[1]):
        return None
    # Each brace that the lines close must be one that was opened inside the body.
    index = index_of(unit.project)
    for function in index.functions_at(unit, start):
        item = function.item
        if function.region is index.region(unit) and item.body_start < start and end + growth < item.body_end:
            earlier, now = old[item.start : item.end - growth], new[item.start : item.end]
            if function.is_short != (earlier.count(";") <= FEW_STATEMENTS):
                return None
            locals_ = {name for code in codes for name in _LOCAL.findall(code) if not sounds_like_capability(name)}
            changed = (words_of(earlier) ^ words_of(now)) - locals_ - _PLAIN_TYPES
            return edit._replace(changes_names=not all(word[0].isdigit() for word in changed))
    return None


def _replaced_lines(before: str, after: str) -> tuple[int, int]:
    shorter = min(len(before), len(after))
    head = bisect_left(range(shorter), True, key=lambda index: before[: index + 1] != after[: index + 1])
    start = before.rfind("\n", 0, head) + 1
    tail = bisect_left(range(shorter - start), True, key=lambda index: before[~index:] != after[~index:])
    end, growth = len(before) - tail, len(after) - len(before)
    if all(at == start or text[at - 1] == "\n" for text, at in ((before, end), (after, end + growth))):
        return start, end
    return start, before.find("\n", end) + 1 or len(before)


def _unmatched(code: str) -> list[str]:
    """The brackets that are left when pairs are taken out."""
    left: list[str] = []
    for bracket in _BRACKET.findall(code):
        if left and _CLOSING.get(left[-1]) == bracket:
            left.pop()
        else:
            left.append(bracket)
    return left
