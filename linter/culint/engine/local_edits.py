"""An edit of some of a file's lines, and whether it stays inside a function's body or among comments."""

import re
from bisect import bisect_left
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

from msgspec import Struct, structs

from culint.cuda.idioms import sounds_like_capability
from culint.parse.leads import version_comments
from culint.parse.lexical import WORD, blank_all_but_code, words_of
from culint.parse.summary import TOP_LEVEL
from culint.source.spans import Span
from culint.symbols.function import Function
from culint.symbols.index import index_of
from culint.symbols.symbol import FEW_STATEMENTS

if TYPE_CHECKING:
    from culint.preprocess.unit import Unit

Result = TypeVar("Result")

_BRACKET = re.compile(r"[(){}]")
_PLAIN_TYPES = frozenset(("auto", "bool", "char", "const", "double", "float", "int", "long", "short", "unsigned"))
_LOCAL = re.compile(rf"\b(?:{'|'.join(sorted(_PLAIN_TYPES - {'const'}))})[\s*&]++(\w++)\s*+[=;]")
_OF_NUMBER_TYPE = rf"\b(?:(?:{'|'.join(sorted(_PLAIN_TYPES - {'auto', 'const'}))}|size_t)\s++)++(\w++)\s*+"
_NUMBER = re.compile(rf"{_OF_NUMBER_TYPE}[=;,)]")
_NUMBER_DECLARED = re.compile(rf"(?:const\s++)?{_OF_NUMBER_TYPE}(?:=((?:[\w\s.*/%]|\+(?!\+)|-(?![->]))++))?;")
_LITERAL = re.compile(r"\b\d[\w.]*+")
_TEXT_THAT_COUNTS = re.compile(r'["\\]|culint')  # a string, a continued line, or a comment that states something
_CLOSING = {"(": ")", "{": "}"}


class LocalEdit(NamedTuple):
    path: str
    # The whole lines that were replaced, in the earlier text.
    start: int
    end: int
    growth: int
    words: frozenset[str]  # of the code in those lines, before or after
    changes_names: bool = False  # whether the function gains or loses one that is not a local's
    is_idle: bool = False  # whether it leaves what the code does as it was
    is_unseen: bool = False  # and also lies where no rule reads comments, or asks whether a branch is empty
    declared: frozenset[str] | None = None  # if it changes declarations, the words by which those are looked up

    def disturbs(self, start: int, end: int) -> bool:
        """Whether what was read in a range may be different now."""
        if self.is_idle:
            return self.start <= start < self.end or self.start < end <= self.end
        return start <= self.end and self.start <= end

    def shifted(self, offset: int, is_end: bool = False) -> int:
        return offset + self.growth * (offset > self.end if is_end else offset >= self.end)

    def moved(self, result: Result) -> Result:
        """With each of its spans where it is after the edit."""
        return cast(Result, self._moved(result))

    def _moved(self, part: object) -> object:
        if type(part) is Span:
            if part.path != self.path:
                return part
            start = self.shifted(part.start)
            return Span(part.path, start, max(start, self.shifted(part.end, is_end=True)))
        if isinstance(part, Struct):
            return type(part)(*map(self._moved, structs.astuple(part)))
        if isinstance(part, list | tuple):
            return getattr(part, "_make", type(part))(map(self._moved, part))
        return part


def local_edit(unit: "Unit", before: str, *, has_same_macros: bool = False) -> LocalEdit | None:
    """None if the text may differ from `before` in more than that.

    Directives may differ only if `has_same_macros` says that its macros and includes do not.
    """
    after = unit.source.text
    start, end = replaced_lines(before, after)
    growth = len(after) - len(before)
    old, new = blank_all_but_code(before), blank_all_but_code(after)
    texts, codes = before[start:end] + after[start : end + growth], (old[start:end], new[start : end + growth])
    has_directive = "#" in texts
    if old[:start] != new[:start] or old[end:] != new[end + growth :] or (has_directive and not has_same_macros):
        return None
    edit = LocalEdit(unit.path, start, end, growth, words_of(" ".join(codes)))
    is_plain = not (has_directive or _TEXT_THAT_COUNTS.search(texts))
    has_no_claim = not unit.summary.version_comments and not version_comments(before.encode("latin-1", "replace"))
    if not "".join(codes).strip() and not (has_directive or '"' in texts):
        return edit._replace(
            is_idle=is_plain, is_unseen=is_plain and has_no_claim and not _is_in_short_arm(unit, start)
        )
    # Each brace that the lines close must be one that was opened inside the body.
    function = _function_around(unit, start, end + growth)
    if function is None or _unmatched(codes[0]) != _unmatched(codes[1]):
        return None
    item = function.item
    earlier, now = old[item.start : item.end - growth], new[item.start : item.end]
    if function.is_short != (earlier.count(";") <= FEW_STATEMENTS):
        return None
    if has_directive:
        chains = (
            each
            for each in unit.summary.arms
            if item.start < each.start < item.end or item.start < each.chain_end < item.end
        )
        if not all(item.body_start < each.start and each.chain_end <= item.body_end for each in chains):
            return None
        return LocalEdit(
            unit.path, item.body_start + 1, item.body_end - growth - 1, growth, words_of(earlier + now), True
        )
    locals_ = {name for code in codes for name in _LOCAL.findall(code) if not sounds_like_capability(name)}
    changed = (words_of(earlier) ^ words_of(now)) - locals_ - _PLAIN_TYPES
    rest = new[item.start : start], new[end + growth : item.end]
    is_same_code = codes[0].split() == codes[1].split() and "'" not in texts
    is_idle = is_plain and (is_same_code or all(_only_declares_unused(code, *rest) for code in codes))
    return edit._replace(
        changes_names=not all(word[0].isdigit() for word in changed),
        is_idle=is_idle,
        is_unseen=is_idle and has_no_claim and not _is_in_short_arm(unit, start),
    )


def _is_in_short_arm(unit: "Unit", offset: int) -> bool:
    """Rules tell an `#if`'s arm that is empty, or only complains, by its text."""
    index = unit.arm_at(offset)
    arm = None if index == TOP_LEVEL else unit.summary.arms[index]
    return arm is not None and unit.source.text.count(";", arm.body_start, arm.body_end) <= FEW_STATEMENTS


def _function_around(unit: "Unit", start: int, end: int) -> Function | None:
    index = index_of(unit.project)
    written = (each for each in index.functions_at(unit, start) if each.region is index.region(unit))
    return next((each for each in written if each.item.body_start < start and end < each.item.body_end), None)


def _only_declares_unused(code: str, above: str, below: str) -> bool:
    """As in an editor, where a number is declared before its first use is typed."""
    if not above.rstrip().endswith((";", "{", "}")) or _NUMBER_DECLARED.sub("", code).strip():
        return False
    used, numbers = words_of(f"{above} {below}"), set(_NUMBER.findall(above))
    return all(
        name not in used
        and not sounds_like_capability(name)
        and numbers.issuperset(WORD.findall(_LITERAL.sub("", value)))
        for name, value in _NUMBER_DECLARED.findall(code)
    )


def replaced_lines(before: str, after: str) -> tuple[int, int]:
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
