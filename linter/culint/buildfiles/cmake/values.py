"""CMake's values, in all worlds at once: a list whose items each exist in some of them."""

import re
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from culint.buildfiles.cmake.worlds import ALWAYS, Guard, Worlds
from culint.buildfiles.unknowns import check_length
from culint.source.spans import Span

# The literals that a text was made from.
Origins: TypeAlias = tuple[Span, ...]
Item: TypeAlias = tuple[str, Guard, Origins]
Value: TypeAlias = tuple[Item, ...]
# An evaluated argument, and the worlds in which it is passed at all.
Argument: TypeAlias = tuple[Value, Guard]

# Past this many variants of one text, the options that it depends on take their defaults.
MOST_VARIANTS = 40
_MOST_ORIGINS = 64

_TARGET_IN_TEXT = re.compile(r"(?:sm|compute)_\w+|(?<!\S)\d\d?\.?\d[af]?(?:-real|-virtual|\+PTX)?(?!\S)")
_ITEM = re.compile(r"(?:\\;|\[[^\[\]]*\]|[^;])*")


def split(text: str) -> list[str]:
    if "[" not in text and "\\;" not in text:
        return text.split(";")
    items, start = [], 0
    while start <= len(text) and (match := _ITEM.match(text, start)):
        items.append(match[0])
        start = match.end() + 1
    return items


def from_text(text: str, origins: Origins = ()) -> Value:
    check_length(len(text))
    if ";" not in text:
        return ((text, ALWAYS, origins),) if text else ()
    return tuple([(item, ALWAYS, origins) for item in split(text)])


def to_text(value: Sequence[Item]) -> str:
    """For a value that is the same in all worlds."""
    if len(value) == 1:
        return value[0][0]
    texts = [item[0] for item in value]
    check_length(sum(map(len, texts)))
    return ";".join(texts)


def origins_of(items: Sequence[Item]) -> Origins:
    if len(items) == 1:
        return items[0][2]
    return tuple(dict.fromkeys([origin for item in items for origin in item[2]]))[-_MOST_ORIGINS:]


def is_uniform(items: Iterable[Item]) -> bool:
    for item in items:  # noqa: SIM110 - a generator costs twice the time, on the hottest path
        if item[1] != ALWAYS:
            return False
    return True


class Values(Worlds):
    """The operations on values that need to combine sets of worlds."""

    def narrow(self, value: Value, guard: Guard) -> Value:
        """The value as it is under `guard`. Items that are always there then say so."""
        if is_uniform(value):
            return value
        both = self.both
        return tuple(
            [
                (text, ALWAYS if inside == guard else exists, origins)
                for text, exists, origins in value
                if (inside := exists & guard if exists >= 0 <= guard else both(exists, guard))
            ]
        )

    def only(self, value: Value, guard: Guard) -> Value:
        """The value under `guard`, and nothing elsewhere."""
        if guard == ALWAYS:
            return value
        if len(value) == 1 and value[0][1] == ALWAYS:
            return ((value[0][0], guard, value[0][2]),) if guard else ()
        both = self.both
        return tuple(
            [
                (text, inside, origins)
                for text, exists, origins in value
                if (inside := exists & guard if exists >= 0 <= guard else both(exists, guard))
            ]
        )

    def choose(self, guard: Guard, inside: Value, outside: Value) -> Value:
        """One value under `guard` and another elsewhere. Items that they share stay one, or lists would double."""
        if not outside:
            return self.only(inside, guard)
        new, old = self.only(inside, guard), self.only(outside, self.negate(guard))
        if not new or not old:
            return new or old
        merged: list[Item] = []
        texts, done = [item[0] for item in old], 0
        remaining = set(texts)
        for item in new:
            found = _index(texts, item[0], done) if item[0] in remaining else -1
            if found >= 0 and (old[found][2] == item[2] or not _is_arch_like(item[0])):
                merged += old[done:found]
                merged.append((item[0], self.either(item[1], old[found][1]), item[2]))
                done = found + 1
            else:
                merged.append(item)
        return (*merged, *old[done:])

    def flatten(self, arguments: Sequence[Argument]) -> Value:
        """Arguments joined into one list."""
        if len(arguments) == 1:
            return self.only(*arguments[0])
        items: list[Item] = []
        for value, guard in arguments:
            if len(value) > 1 or (value and value[0][1] != ALWAYS):
                items += self.only(value, guard)
            else:
                items.append((value[0][0], guard, value[0][2]) if value else ("", guard, ()))
        return tuple(items)

    def variants(self, value: Value, guard: Guard) -> list[tuple[Guard, Value]]:
        """Each form that the value takes under `guard`, with the worlds in which it does."""
        if is_uniform(value):
            return [(guard, value)]
        if guard >= 0 and len(value) > 4 and (forms := _alternatives(value, guard)):
            return forms
        return [(part, tuple(items)) for part, items in self.partition([(i[1], _certain(i)) for i in value], guard)]

    def partition(self, members: Sequence[tuple[Guard, Item]], guard: Guard) -> list[tuple[Guard, list[Item]]]:
        parts: list[tuple[Guard, list[Item]]] = [(guard, [])]
        both = self.both
        for exists, member in members:
            for index in range(len(parts)):
                part, present = parts[index]
                inside = both(part, exists)
                if inside == part:
                    present.append(member)
                elif inside:
                    parts[index] = (self.without(part, exists), present)
                    parts.append((inside, [*present, member]))
            if len(parts) > MOST_VARIANTS:
                reduce = self.with_defaults(guard)
                self._note_losses(member for exists, member in members if reduce(exists) != self.toolkits(exists))
                return self.partition([(reduce(exists), member) for exists, member in members], guard)
        return parts

    def _note_losses(self, lost: Iterable[Item], kept: Iterable[Item] = ()) -> None:
        # A toolkit's version reads like a target, but is written nowhere.
        gone, left = (
            " ".join(text for text, _, origins in items if origins or not text[:1].isdigit()) for items in (lost, kept)
        )
        self.lost_sources |= ".cu" in gone
        self.lost_targets |= bool({*_TARGET_IN_TEXT.findall(gone)} - {*_TARGET_IN_TEXT.findall(left)})

    def concatenate(self, left: Value, right: Value, guard: Guard) -> Value:
        """Two strings joined: the last item of one and the first of the other become one item."""
        if not left or not right:
            return left or right
        if left[-1][1] == ALWAYS == right[0][1]:
            return (*left[:-1], _joined(left[-1], right[0], ALWAYS), *right[1:])
        lasts, before = self._peel(left[::-1], guard)
        firsts, after = self._peel(right, guard)
        middle = [_joined(a, b, inside) for a in lasts for b in firsts if (inside := self.both(a[1], b[1]))]
        if len(middle) > MOST_VARIANTS:
            reduce = self.with_defaults(guard)
            self._note_losses([i for i in middle if not reduce(i[1])], [i for i in middle if reduce(i[1])])
            middle = [(text, inside, origins) for text, exists, origins in middle if (inside := reduce(exists))]
        return self.narrow((*before[::-1], *middle, *after), guard)

    def _peel(self, value: Value, guard: Guard) -> tuple[list[Item], list[Item]]:
        """The items that come first in some world, with an empty one where none does, and the others."""
        firsts: list[Item] = []
        others: list[Item] = []
        for text, exists, origins in value:
            if first := self.both(exists, guard):
                firsts.append((text, first, origins))
                guard = self.without(guard, exists)
            if later := self.without(exists, first):
                others.append((text, later, origins))
        return [*firsts, ("", guard, ())] if guard else firsts, others

    def take_first(self, arguments: Sequence[Argument], guard: Guard) -> tuple[Value, list[Argument]]:
        """The first argument in each world, and the rest."""
        if not arguments or arguments[0][1] == ALWAYS:
            return arguments[0][0] if arguments else (), list(arguments[1:])
        first: list[Item] = []
        rest: list[Argument] = []
        empty = guard
        for value, passed in arguments:
            taken = self.both(passed, empty)
            first += self.only(value, taken) if taken else ()
            empty = self.without(empty, passed)
            if later := self.without(self.both(passed, guard), taken):
                rest.append((value, ALWAYS if later == guard else later))
        return self.narrow(tuple(first), guard), rest


def _alternatives(value: Value, guard: Guard) -> list[tuple[Guard, Value]]:
    """The forms of a value that has at most one item for each toolkit, as a version does. Empty for any other."""
    forms: list[tuple[Guard, Value]] = []
    seen = 0
    for text, exists, origins in value:
        if exists < 0 or exists & seen:
            return []
        seen |= exists
        if exists & guard:
            forms.append((exists & guard, ((text, ALWAYS, origins),)))
    return [*forms, (guard & ~seen, ())] if guard & ~seen else forms


def _certain(item: Item) -> Item:
    return item[0], ALWAYS, item[2]


def _joined(left: Item, right: Item, guard: Guard) -> Item:
    check_length(len(left[0]) + len(right[0]))
    origins = origins_of((left, right)) if left[2] and right[2] else left[2] or right[2]
    return left[0] + right[0], guard, origins


def _index(texts: list[str], text: str, start: int) -> int:
    try:
        return texts.index(text, start)
    except ValueError:
        return -1


def _is_arch_like(text: str) -> bool:
    """Equal entries of two lists stay apart, so that a finding points at the right list."""
    return text[:1].isdigit() or "sm_" in text or "compute_" in text
