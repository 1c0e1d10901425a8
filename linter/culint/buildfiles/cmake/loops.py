"""The rounds of a `foreach`."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import TypeAlias

from culint.buildfiles.cmake.values import Argument, Value, from_text, to_text
from culint.buildfiles.cmake.variables import Variables
from culint.buildfiles.cmake.worlds import ALWAYS, Guard

# The worlds that make the round, and the value of each loop variable.
Round: TypeAlias = tuple[Guard, list[Value]]


def rounds(run: Variables, arguments: list[Argument], guard: Guard) -> tuple[list[str], Iterable[Round]]:
    """The loop variables and the rounds."""
    words = [to_text(value) for value, _ in arguments]
    if "ZIP_LISTS" in words:
        at = words.index("ZIP_LISTS")
        names, lists = words[: at - 1], words[at + 1 :]
        names = [f"{names[0]}_{index}" for index in range(len(lists))] if len(names) == 1 else names
        return names, _zipped(run, lists, guard)
    if words[1:2] == ["RANGE"]:
        return words[:1], _range(run, run.flatten(arguments[2:]), guard)
    if words[1:2] != ["IN"]:
        return words[:1], [(run.if_given(to_text(value), passed), [value]) for value, passed in arguments[1:]]
    listed: list[Round] = []
    mode = ""
    for word, (value, passed) in zip(words[2:], arguments[2:], strict=True):
        if word in ("LISTS", "ITEMS"):
            mode = word
        elif mode == "ITEMS":
            listed.append((passed, [value]))
        else:
            items = run.only(run.get(word, guard), passed)
            listed += [(run.if_given(text, exists), [from_text(text, origins)]) for text, exists, origins in items]
    return words[:1], listed


def _range(run: Variables, bounds: Value, guard: Guard) -> Iterator[Round]:
    for part, items in run.variants(bounds, guard):
        try:
            numbers = [int(item[0]) for item in items]
            start, stop = (0, *numbers) if len(numbers) == 1 else numbers[:2]
        except ValueError:
            yield part, [run.fresh_unknown("RANGE")]
            continue
        step = numbers[2] if len(numbers) > 2 and numbers[2] else 1 if start <= stop else -1
        for number in range(start, stop + (1 if step > 0 else -1), step):
            yield part, [((str(number), ALWAYS, ()),)]


def _zipped(run: Variables, names: list[str], guard: Guard) -> list[Round]:
    forms: list[tuple[Guard, list[Value]]] = [(guard, [])]
    for name in names:
        run.spend(len(forms))
        forms = [
            (part, [*lists, items])
            for outer, lists in forms
            for part, items in run.variants(run.get(name, outer), outer)
        ]
    return [(part, [(item,) if item else () for item in row]) for part, lists in forms for row in zip_longest(*lists)]
