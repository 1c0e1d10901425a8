"""`list`. Operations that treat each item alone keep the worlds apart at no cost; the others take each form in turn."""

import os
import re
from collections.abc import Callable
from itertools import chain, takewhile

from culint.buildfiles.cmake import patterns
from culint.buildfiles.cmake.interpreter import Interpreter
from culint.buildfiles.cmake.plain import Call, plain, value_after
from culint.buildfiles.cmake.values import Argument, Item, Value, from_text, origins_of, to_text
from culint.buildfiles.cmake.worlds import ALWAYS, NEVER, Guard
from culint.buildfiles.unknowns import MARK


def list_command(run: Interpreter, arguments: list[Argument], guard: Guard) -> None:
    if len(arguments) < 2:
        return
    operation = to_text(arguments[0][0])
    if operation not in ("APPEND", "PREPEND", "REMOVE_ITEM"):
        _with_plain_arguments(run, arguments, guard)
        return
    named, rest = run.take_first(arguments[1:], guard)
    given = run.flatten(rest)
    for part, spelled in run.variants(named, guard) if given else ():
        name = to_text(spelled)
        if operation == "REMOVE_ITEM":
            _remove(run, name, rest, part)
        elif operation == "PREPEND":
            run.set(name, given + run.get_own(name, part), part)
        else:
            run.append(name, given, part)
            run.arch_lists.note_assignment(name, part)


def _remove(run: Interpreter, name: str, given: list[Argument], guard: Guard) -> None:
    removed: dict[str, Guard] = {}
    for value, passed in given:
        # A quoted list is one argument, and matches no item.
        for part, form in run.variants(value, guard):
            text = to_text(form)
            removed[text] = run.either(removed.get(text, NEVER), passed if part == guard else run.both(passed, part))
    items = run.get_own(name, guard)
    if any(item[0] in removed for item in items):
        kept = ((text, run.without(exists, removed.get(text, NEVER)), origins) for text, exists, origins in items)
        run.set(name, tuple([item for item in kept if item[1]]), guard)


@plain
def _with_plain_arguments(call: Call, words: list[str]) -> None:
    run, guard, _ = call
    operation, name, *rest = words
    items = run.get_own(name, guard) if operation in _BY_ITEM or operation == "INSERT" else run.get(name, guard)
    run.spend(len(items))
    if operation == "TRANSFORM" and not {"AT", "FOR"} & set(rest):
        run.set(value_after(rest, "OUTPUT_VARIABLE") or name, _transform(call, items, rest), guard)
    elif operation in _BY_ITEM and operation != "TRANSFORM":
        if items:
            run.set(name, _BY_ITEM[operation](call, items, rest), guard)
    else:
        for part, form in run.variants(items, guard):
            _by_position(call._replace(guard=part), operation, name, list(form), rest)


def _remove_duplicates(call: Call, items: Value, _: list[str]) -> Value:
    seen: dict[str, Guard] = {}
    kept = []
    for text, exists, origins in items:
        if first := call.run.without(exists, seen.get(text, NEVER)):
            kept.append((text, first, origins))
            seen[text] = call.run.either(seen.get(text, NEVER), exists)
    return tuple(kept)


def _sort(_: Call, items: Value, options: list[str]) -> Value:
    def key(item: Item) -> list[str]:
        text = item[0].lower() if "INSENSITIVE" in options else item[0]
        if "NATURAL" in options:
            return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), text)]
        return [os.path.basename(text) if "FILE_BASENAME" in options else text]

    return tuple(sorted(items, key=key, reverse="DESCENDING" in options))


def _filter(call: Call, items: Value, options: list[str]) -> Value:
    mode, _, pattern = options

    def stays(text: str) -> bool:
        regex = None if MARK in text or MARK in pattern else patterns.compiled(pattern, text)
        return regex is None or bool(regex.search(text)) == (mode == "INCLUDE")

    return tuple([item for item in items if stays(item[0])])


def _transform(call: Call, items: Value, options: list[str]) -> Value:
    action, *rest = options
    selector = value_after(rest[{"REPLACE": 2, "APPEND": 1, "PREPEND": 1}.get(action, 0) :], "REGEX")

    def changed(text: str) -> str:
        if selector and not ((regex := patterns.compiled(selector, text)) and regex.search(text)):
            return text
        if action in ("APPEND", "PREPEND"):
            return text + rest[0] if action == "APPEND" else rest[0] + text
        if action == "REPLACE" and MARK not in text:
            regex = patterns.compiled(rest[0], text)
            return patterns.replace(regex, rest[1], text) if regex else to_text(call.run.fresh_unknown(action))
        simple: dict[str, Callable[[str], str]] = {"TOUPPER": str.upper, "TOLOWER": str.lower, "STRIP": str.strip}
        return simple.get(action, str)(text)

    result = tuple(
        [(new, exists, origins) for text, exists, origins in items for new, _, _ in from_text(changed(text))]
    )
    call.run.spend(sum(len(item[0]) for item in result) >> 6)
    return result


_BY_ITEM: dict[str, Callable[[Call, Value, list[str]], Value]] = {
    "REMOVE_DUPLICATES": _remove_duplicates,
    "SORT": _sort,
    "REVERSE": lambda _, items, __: items[::-1],
    "FILTER": _filter,
    "TRANSFORM": _transform,
}


def _selected(options: list[str], count: int) -> set[int]:
    """The indexes after `AT`, or the range after `FOR`."""
    keyword = "AT" if "AT" in options else "FOR"
    numbers = [int(word) for word in takewhile("OUTPUT_VARIABLE".__ne__, options[options.index(keyword) + 1 :])]
    indexes = [number + count if number < 0 else number for number in numbers]
    return set(indexes if keyword == "AT" else range(indexes[0], min(indexes[1], count) + 1, *numbers[2:3]))


def _by_position(call: Call, operation: str, name: str, items: list[Item], rest: list[str]) -> None:
    run, guard, _ = call
    texts = [item[0] for item in items]
    whole = ";".join(texts)
    if operation == "JOIN":
        call._replace(origins=origins_of(items)).give(rest[1], rest[0].join(texts))
    elif operation == "FIND" and rest[0] in texts:
        call.give(rest[1], str(texts.index(rest[0])))
    elif operation == "INSERT":
        at = int(rest[0])
        run.set(name, (*items[:at], *from_text(";".join(rest[1:]), call.origins), *items[at:]), guard)
    elif operation == "TRANSFORM" and MARK not in whole + "".join(rest):
        chosen = _selected(rest, len(items))
        changed = (_transform(call, (item,), rest) if at in chosen else (item,) for at, item in enumerate(items))
        run.set(value_after(rest, "OUTPUT_VARIABLE") or name, tuple(chain.from_iterable(changed)), guard)
    elif MARK in whole or MARK in "".join(rest):
        changes_list = operation in ("REMOVE_AT", "TRANSFORM")
        outputs = rest if operation.startswith("POP") else [name] if changes_list else rest[-1:]
        for output in outputs:
            call.give_unknown(value_after(rest, "OUTPUT_VARIABLE") or output, whole)
    elif operation in ("LENGTH", "FIND"):
        run.set(rest[-1], ((str(len(items)) if operation == "LENGTH" else "-1", ALWAYS, ()),), guard)
    elif operation == "GET":
        run.set(rest[-1], tuple(items[int(at)] for at in rest[:-1]) if items else from_text("NOTFOUND"), guard)
    elif operation == "SUBLIST":
        run.set(rest[2], tuple(items[int(rest[0]) :][: None if rest[1] == "-1" else int(rest[1])]), guard)
    elif operation == "REMOVE_AT" and items:
        gone = {int(at) % len(items) for at in rest}
        run.set(name, tuple(item for at, item in enumerate(items) if at not in gone), guard)
    elif operation in ("POP_BACK", "POP_FRONT"):
        for output in rest or [""]:
            run.set(output, (items.pop(-1 if operation == "POP_BACK" else 0),) if items else None, guard)
        run.set(name, tuple(items), guard)
