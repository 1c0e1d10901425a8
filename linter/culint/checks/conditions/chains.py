"""Rewriting an `#if` chain, some of whose conditions have a known result."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from culint.checks.conditions.editing import Editor
from culint.parse.lexical import words_of
from culint.parse.outline import chain_from
from culint.parse.summary import TOP_LEVEL, Arm
from culint.preprocess.unit import Unit
from culint.source.spans import Span

_DIRECTIVE = re.compile(r"(?m)^([ \t]*+)#([ \t]*+)")
_CODE_LINE = re.compile(r"(?m)^(?<!\\\n)(?<!\\\r\n)[ \t]*+(?=[^\s#])")  # not one that continues a macro


class Survivors(NamedTuple):
    arms: list[int]
    is_decided: bool  # none is left, or the first is always taken


def survivors_of(unit: Unit, first: int, results: Mapping[int, bool]) -> Survivors:
    arms, left = unit.summary.arms, []
    for index in chain_from(arms, first):
        if results.get(index) is not False:
            left.append(index)
            if results.get(index) or arms[index].keyword == "else":
                return Survivors(left, len(left) == 1)
    return Survivors(left, not left)


def dead_arms(unit: Unit, index: int, result: bool) -> list[int]:
    return chain_from(unit.summary.arms, index)[1:] if result else [index]


def body_span(unit: Unit, index: int) -> Span:
    arm, text = unit.summary.arms[index], unit.source.text
    line_start = text.rfind("\n", 0, arm.body_end) + 1
    end = arm.body_end if text[line_start : arm.body_end].strip() else line_start
    return unit.span(arm.body_start + 1, max(arm.body_start + 1, end))


def rewrite_chain(editor: Editor, first: int, results: Mapping[int, bool], is_obsolete: Callable[[str], bool]) -> None:
    """`is_obsolete` tells a comment that explains a test which is going."""
    arms = editor.unit.summary.arms
    chain, head = chain_from(arms, first), arms[first]
    left, is_decided = survivors_of(editor.unit, first, results)
    if not left:
        _delete_chain(editor, head, is_obsolete)
    elif is_decided:
        kept = arms[left[0]]
        editor.delete(head.start, kept.body_start)
        editor.delete(kept.body_end, head.chain_end)
        editor.delete_comment_above(head.start, is_obsolete)
        editor.delete_comment_below(kept.body_start, is_obsolete)
        _unindent_directives(editor, kept)
        _unindent_code(editor, head, kept)
    else:
        for index in chain:
            arm = arms[index]
            if index not in left:
                editor.delete(_line_start(editor, arm.start), _line_start(editor, arm.body_end))
            elif results.get(index):
                editor.replace(_keyword_start(arm), arm.condition_start + len(arm.condition), b"else")
            elif index == left[0] != first:
                editor.replace(_keyword_start(arm), _keyword_start(arm) + len("el"), b"")
        if first not in left:
            editor.delete_comment_above(head.start, is_obsolete)


def drop_echoes(editor: Editor, index: int, gone: str) -> None:
    """The comments after `#else` and `#endif` that repeat a part of the condition which is `gone`."""
    arms = editor.unit.summary.arms
    telling = {word for word in words_of(gone) if word.isdigit()} or words_of(gone) - {"defined"}
    later = [arms[each] for each in chain_from(arms, index)]
    for start in (*(arm.start for arm in later if arm.keyword == "else"), later[-1].body_end):
        editor.delete_comment_after(start, lambda comment: not telling.isdisjoint(words_of(comment)))


def delete_if_emptied(editor: Editor, index: int) -> None:
    """An `#if` around an arm, once there is nothing in it."""
    arms = editor.unit.summary.arms
    while index != TOP_LEVEL and arms[index].previous == arms[index].following == TOP_LEVEL:
        if not editor.is_emptied(arms[index].body_start, arms[index].body_end):
            return
        _delete_chain(editor, arms[index], lambda _: False)
        index = arms[index].parent


def _delete_chain(editor: Editor, head: Arm, is_obsolete: Callable[[str], bool]) -> None:
    editor.delete(head.start, head.chain_end)
    is_alone = editor.is_paragraph_end(head.chain_end) and bool(editor.text[: head.start].strip())
    editor.delete_comment_above(
        head.start, lambda comment: is_obsolete(comment) or (is_alone and not editor.text.startswith(comment))
    )


def _unindent_directives(editor: Editor, arm: Arm) -> None:
    """By as much as the first of them is indented beyond the arm's own."""
    own = _DIRECTIVE.match(editor.text, editor.line_start(arm.start))
    inner = list(_DIRECTIVE.finditer(editor.text, arm.body_start, editor.line_start(arm.body_end)))
    for part in (1, 2) if own and inner else ():
        step = min(len(each[part]) for each in inner) - len(own[part] if own else "")
        for each in inner:
            editor.narrow(*each.span(part), step)


def _unindent_code(editor: Editor, head: Arm, kept: Arm) -> None:
    """Some styles indent the code under an `#if`. It goes back in line with the statement before the chain."""
    code = editor.unit.code
    last = len(code[: head.start].rstrip()) - 1
    lines = list(_CODE_LINE.finditer(editor.text, kept.body_start, kept.body_end))
    if last < 0 or code[last] not in ";}" or not lines or 'R"' in editor.text[kept.body_start : kept.body_end]:
        return
    before = next(_CODE_LINE.finditer(editor.text, editor.line_start(last)), lines[0])
    step = min(len(each[0]) for each in lines) - len(before[0])
    if not code[before.end() : last].startswith(("case", "default")):
        for each in lines:
            editor.narrow(*each.span(), step)


def _keyword_start(arm: Arm) -> int:
    return arm.condition_start - len(arm.keyword)


def _line_start(editor: Editor, hash_sign: int) -> int:
    """A comment before the `#` stays."""
    start = editor.line_start(hash_sign)
    return hash_sign if editor.text[start:hash_sign].strip() else start
