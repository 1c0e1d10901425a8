"""An edit that adds, removes or rewrites some of a file's declarations, and leaves the others as they were."""

import re
from collections.abc import Iterator

from culint.engine.local_edits import LocalEdit, replaced_lines
from culint.parse.heads import Declares, read_head
from culint.parse.items import NO_BODY, Item, Items, MacroKind, Namespace
from culint.parse.lexical import blank_all_but_code, words_of
from culint.preprocess.unit import Unit
from culint.symbols.index import index_of
from culint.symbols.regions import Region

_CONDITIONAL = re.compile(r"^[ \t]*+#[ \t]*+(if|el|endif).*", re.MULTILINE)


class _EarlierText(Region):
    """The macros of a file, as its text before an edit had them."""

    def __init__(self, now: Region, edit: LocalEdit) -> None:
        super().__init__(now.unit)
        self._now, self._edit = now, edit

    def kind_of(self, word: str) -> MacroKind:
        return self._now.kind_of(word)

    def is_pragma(self, word: str) -> bool:
        return self._now.is_pragma(word)

    def expansion(self, start: int, end: int) -> str:
        return self._now.expansion(self._edit.shifted(start), self._edit.shifted(end, is_end=True))


def declaration_edit(unit: Unit, before: str) -> LocalEdit | None:
    """For a file whose macros and includes are as they were. None if the edit may bear on all of its declarations."""
    after, region = unit.source.text, index_of(unit.project).region(unit)
    (start, end), growth = replaced_lines(before, after), len(after) - len(before)
    old, new = blank_all_but_code(before), blank_all_but_code(after)
    edit = LocalEdit(unit.path, start, end, growth, words_of(f"{old[start:end]} {new[start : end + growth]}"))
    is_contained = old[:start] == new[:start] and old[end:] == new[end + growth :]
    if not (is_contained and region.items and new == region.declarations):
        return None
    if not _keeps_the_arms_around(before[start:end], after[start : end + growth]):
        return None
    if any(region.kind_of(word) is MacroKind.SCOPE for word in edit.words):
        return None
    earlier = Items(old, 0, len(old), Namespace(), _EarlierText(region, edit)).all
    places = {(each.start, each.end, each.namespace): each for each in region.items}
    gone = []
    for item in earlier:
        is_touched = start <= item.end and item.start < end
        if is_touched or not places.pop((edit.shifted(item.start), edit.shifted(item.end), item.namespace), None):
            gone.append(item)
    came = list(places.values())
    start = min([start, *(each.start for each in (*gone, *came))])
    end = max([end, *(each.end for each in gone), *(each.end - growth for each in came)])
    changed = [*((old, each) for each in gone), *((new, each) for each in came)]
    return edit._replace(
        start=start,
        end=end,
        words=words_of(f"{old[start:end]} {new[start : end + growth]}"),
        changes_names=True,
        declared=frozenset(word for code, item in changed for word in _looked_up_by(item, code, region)),
    )


def _keeps_the_arms_around(before: str, after: str) -> bool:
    """Whether the code outside some replaced lines stands under the same `#if`s."""
    directives = [list(_CONDITIONAL.finditer(text)) for text in (before, after)]
    if [each[0] for each in directives[0]] == [each[0] for each in directives[1]]:
        return True
    return all(_are_whole_chains([each[1] for each in some]) for some in directives)


def _are_whole_chains(keywords: list[str]) -> bool:
    depth = 0
    for keyword in keywords:
        if keyword != "if" and not depth:
            return False
        depth += (keyword == "if") - (keyword == "endif")
    return not depth


def _looked_up_by(item: Item, code: str, region: Region) -> Iterator[str]:
    """The names that it may declare, and the macros that may write one. Members are found through their class."""
    has_body = item.body_start != NO_BODY
    head_end = item.body_start if has_body else item.end
    outside = words_of(f"{code[item.start : head_end]} {code[item.body_end : item.end] if has_body else ''}")
    head = read_head(code, item.start, head_end, has_body, region.may_be_macro)
    if item.is_macro or "enum" in outside:
        yield from words_of(code[item.start : item.end])
    elif head.declares is Declares.FUNCTION and not any(map(region.may_be_macro, (*head.qualifier, head.name))):
        yield from words_of(" ".join(name for name, _ in head.names))
        yield from (word for word in outside if region.kind_of(word) is not MacroKind.NONE)
    else:
        yield from outside
