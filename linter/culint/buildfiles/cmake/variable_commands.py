"""`set`, `option`, `math` and `cmake_parse_arguments`."""

import operator
import re
from collections.abc import Callable

from culint.buildfiles.cmake.arch_lists import STANDARD_LISTS
from culint.buildfiles.cmake.conditions import is_false
from culint.buildfiles.cmake.environment import assumed_switch
from culint.buildfiles.cmake.interpreter import Interpreter
from culint.buildfiles.cmake.plain import Call
from culint.buildfiles.cmake.values import Argument, Item, Value, from_text, to_text
from culint.buildfiles.cmake.variables import UNSET
from culint.buildfiles.cmake.worlds import ALWAYS, NEVER, Guard
from culint.buildfiles.nvcc_flags import split_words
from culint.buildfiles.unknowns import MARK


def set_variable(run: Interpreter, arguments: list[Argument], guard: Guard) -> None:
    named, values = run.take_first(arguments, guard)
    tail = [value[0][0] if len(value) == 1 else "" for value, _ in values[-4:]]
    for part, spelled in run.variants(named, guard):
        name = to_text(spelled)
        if tail[-1:] == ["PARENT_SCOPE"]:
            if run.scope.parent:
                _assign(run, name, values[:-1], part, in_parent=True)
        elif tail[-3:-2] == ["CACHE"]:
            _set_cached(run, name, run.flatten(values[:-3]), tail[-2], part)
        elif tail[-4:-3] == ["CACHE"] and tail[-1] == "FORCE":
            _set_cached(run, name, run.flatten(values[:-4]), "INTERNAL", part)
        elif name.startswith("ENV{"):
            run.set(name, run.flatten(values[:1]), part, run.cache)
        else:
            _assign(run, name, values, part, in_parent=False)
            run.arch_lists.note_assignment(name, part)


def _assign(run: Interpreter, name: str, values: list[Argument], guard: Guard, *, in_parent: bool) -> None:
    scope = run.scope.parent if in_parent else run.scope
    if len(values) == 1 and (given := run.if_given(to_text(values[0][0]), values[0][1])) != values[0][1]:
        values = [(values[0][0], given)]
    run.set(name, run.flatten(values) if values else None, guard, scope)
    if values and values[0][1] != ALWAYS:
        bare = guard
        for _, passed in values:
            bare = run.without(bare, passed)
        if bare:
            run.set(name, None, bare, scope)


def _set_cached(run: Interpreter, name: str, default: Value, kind: str, guard: Guard) -> None:
    if kind != "INTERNAL":
        if not (guard := run.without(guard, run.cache.variables.get(name, UNSET)[1])):
            run.ignored.note_cached_already(name)
        elif kind == "BOOL":
            default = _switch(run, name, default, guard)
        elif back_end := run.scripts.cuda_choices.get(name):
            default = from_text(back_end)
        run.open_names.setdefault(name, run.statement)
    if guard:
        run.set(name, default, guard, run.cache)
        run.arch_lists.note_assignment(name, guard, run.cache)


def _switch(run: Interpreter, name: str, default: Value, guard: Guard) -> Value:
    """Either setting, where answering "no" to the question keeps the default."""
    if (assumed := assumed_switch(name)) is not None:
        return from_text("ON" if assumed else "OFF")
    is_fixed = name in run.unchanged_options or name in STANDARD_LISTS
    changed = NEVER if is_fixed else run.question(("option", name))
    on = NEVER
    for part, value in run.variants(default, guard):
        on = run.either(on, run.both(part, changed) if is_false(to_text(value)) else run.without(part, changed))
    return ("ON", on, ()), ("OFF", run.without(guard, on), ())


def option(run: Interpreter, arguments: list[Argument], guard: Guard) -> None:
    name = to_text(arguments[0][0]) if arguments else ""
    guard = run.without(guard, run.scope.variables.get(name, UNSET)[1])
    _set_cached(run, name, run.flatten(arguments[2:]), "BOOL", guard)


def unset(call: Call, words: list[str]) -> None:
    run = call.run
    if words[1:] != ["PARENT_SCOPE"]:
        run.set(words[0], None, call.guard, run.cache if words[1:] or words[0].startswith("ENV{") else None)
    elif run.scope.parent:
        run.set(words[0], None, call.guard, run.scope.parent)


def separate_arguments(call: Call, words: list[str]) -> None:
    if len(words) > 1:
        call.give(words[0], ";".join(split_words(words[-1] if len(words) > 2 else "")))
        return
    items = call.run.get_own(words[0], call.guard)
    call.run.set(words[0], tuple((word, g, o) for text, g, o in items for word in text.split(" ")), call.guard)


def _divide(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_OPERATORS: dict[str, tuple[int, Callable[[int, int], int]]] = {
    "|": (1, operator.or_),
    "^": (2, operator.xor),
    "&": (3, operator.and_),
    "<<": (4, lambda a, b: a << (b & 63)),
    ">>": (4, lambda a, b: a >> (b & 63)),
    "+": (5, operator.add),
    "-": (5, operator.sub),
    "*": (6, operator.mul),
    "/": (6, _divide),
    "%": (6, lambda a, b: a - b * _divide(a, b)),
}
_PREFIXES: dict[str, Callable[[int], int]] = {"-": operator.neg, "+": operator.pos, "~": operator.invert}


def math(call: Call, words: list[str]) -> None:
    tokens = re.findall(r"\w+|<<|>>|\S", words[2])[::-1]
    call.run.spend(len(tokens))
    try:
        number = _expression(tokens, 0)
    except (ValueError, IndexError, ZeroDivisionError):
        tokens = [MARK]
    if tokens:
        call.give_unknown(words[1], words[2])
    else:
        call.give(words[1], hex(number % 2**64) if words[-1] == "HEXADECIMAL" else str(number))


def _expression(tokens: list[str], lowest: int) -> int:
    token = tokens.pop()
    if token == "(":
        value = _expression(tokens, 0)
        tokens.pop()
    elif token in _PREFIXES:
        value = _PREFIXES[token](_expression(tokens, 7))
    else:
        value = int(token, 16 if token[:2].lower() == "0x" else 10)
    while tokens and tokens[-1] in _OPERATORS and _OPERATORS[tokens[-1]][0] > lowest:
        precedence, apply = _OPERATORS[tokens.pop()]
        value = (apply(value, _expression(tokens, precedence)) + 2**63) % 2**64 - 2**63
    return value


def parse_arguments(run: Interpreter, arguments: list[Argument], guard: Guard) -> None:
    from_argv = bool(arguments) and to_text(arguments[0][0]) == "PARSE_ARGV"
    head = 6 if from_argv else 4
    for part, words, _ in run.each_form(arguments[:head], guard):
        if len(words) < head or (from_argv and not words[1].isdecimal()):
            continue
        if from_argv:
            given = run.scope.arguments[int(words[1]) :]
        else:
            given = [(((t, ALWAYS, o),), g) for t, g, o in run.flatten(arguments[4:]) if t]
        flags, singles, lists = ([name for name in word.split(";") if name] for word in words[-3:])
        _sort_arguments(run, words[-4], flags, singles, lists, given, part)


def _sort_arguments(
    run: Interpreter,
    prefix: str,
    flags: list[str],
    singles: list[str],
    lists: list[str],
    given: list[Argument],
    guard: Guard,
) -> None:
    unparsed = "UNPARSED_ARGUMENTS"
    found: dict[str, list[Item]] = {name: [] for name in (*singles, *lists, unparsed)}
    present = dict.fromkeys((*flags, *found), NEVER)
    # The worlds in which each keyword is collecting values.
    collecting = {unparsed: guard}
    run.spend(len(given) + len(present))
    for value, passed in given:
        here = guard if passed == ALWAYS else run.both(passed, guard)
        word = value[0][0] if len(value) == 1 else None
        if word in present and word != unparsed:
            here = run.both(here, value[0][1])
            collecting = {name: left for name, where in collecting.items() if (left := run.without(where, here))}
            following = unparsed if word in flags else word
            collecting[following] = run.either(collecting.get(following, NEVER), here)
            if word in flags:
                present[word] = run.either(present[word], here)
            continue
        if here == guard and len(collecting) == 1 and (name := next(iter(collecting))) not in singles:
            found[name] += value
            present[name] = guard
            continue
        for name, where in list(collecting.items()):
            if inside := run.both(where, here):
                if name in singles:
                    found[name] = list(run.only(tuple(found[name]), run.negate(inside)))
                    collecting[name] = run.without(where, inside)
                    collecting = {name: where for name, where in collecting.items() if where}
                    collecting[unparsed] = run.either(collecting.get(unparsed, NEVER), inside)
                found[name] += value if inside == guard else run.only(value, inside)
                present[name] = run.either(present[name], inside)
    for name, where in present.items():
        variable = f"{prefix}_{name}"
        if where != guard:
            run.set(variable, from_text("FALSE") if name in flags else None, guard)
        if where:
            run.set(variable, from_text("TRUE") if name in flags else tuple(found[name]), where)
    run.set(f"{prefix}_KEYWORDS_MISSING_VALUES", None, guard)
