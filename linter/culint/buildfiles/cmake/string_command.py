"""`string`."""

import re
from collections.abc import Callable

from culint.buildfiles.cmake import patterns
from culint.buildfiles.cmake.conditions import compare
from culint.buildfiles.cmake.interpreter import Interpreter
from culint.buildfiles.cmake.plain import Call, plain
from culint.buildfiles.cmake.values import Argument, Value, to_text
from culint.buildfiles.cmake.worlds import Guard
from culint.buildfiles.unknowns import MARK, check_length

_UNKNOWN_TEXT = re.compile(r"\0[\w~]*")


def string_command(run: Interpreter, arguments: list[Argument], guard: Guard) -> None:
    operation = to_text(arguments[0][0]) if len(arguments) > 1 else ""
    if operation not in ("APPEND", "PREPEND"):
        _with_plain_arguments(run, arguments, guard)
        return
    for part, spelled in run.variants(arguments[1][0], guard):
        name = to_text(spelled)
        added: list[Value] = [run.narrow(run.only(value, passed), part) for value, passed in arguments[2:]]
        old = run.get_own(name, part)
        run.set(name, run.join([old, *added] if operation == "APPEND" else [*added, old], part), part)


def _substring(text: str, start: str, length: str) -> str:
    return text[int(start) :][: None if int(length) < 0 else int(length)]


def _repeat(text: str, times: str) -> str:
    check_length(max(1, len(text)) * int(times))
    return text * int(times)


# Operations whose inputs come first and whose output variable comes last.
_FUNCTIONS: dict[str, Callable[..., str]] = {
    "TOUPPER": lambda text: text.encode("latin-1").upper().decode("latin-1"),
    "TOLOWER": lambda text: text.encode("latin-1").lower().decode("latin-1"),
    "LENGTH": lambda text: str(len(text)),
    "STRIP": lambda text: text.strip(" \t\r\n"),
    "SUBSTRING": _substring,
    "REPEAT": _repeat,
    "FIND": lambda text, sought: str(text.find(sought)),
    "COMPARE": lambda how, a, b: str(int(a != b if how == "NOTEQUAL" else compare(f"STR{how}", a, b))),
    "MAKE_C_IDENTIFIER": lambda text: re.sub(r"^(?=\d)|[^A-Za-z0-9_]", "_", text),
}
_OUTPUT_COMES_LAST = ("ASCII", "HEX", "GENEX_STRIP", "RANDOM")


@plain
def _with_plain_arguments(call: Call, words: list[str]) -> None:
    operation, *rest = words
    if operation == "FIND" and call.run.is_a_list_not_given(rest[0]):
        # A search in the user's list finds nothing at first, so that the project's default applies.
        rest[0] = ""
    if operation == "REGEX":
        _regex(call, rest)
    elif operation == "REPLACE":
        old, new, output, subject = *rest[:3], "".join(rest[3:])
        if MARK in old or any(old in hidden for hidden in _UNKNOWN_TEXT.findall(subject)):
            call.give_unknown(output, subject)
        else:
            check_length(subject.count(old) * len(new))
            call.give(output, subject.replace(old, new) if old else subject)
    elif operation == "CONCAT":
        call.give(rest[0], "".join(rest[1:]))
    elif operation == "JOIN":
        check_length(len(rest[0]) * len(rest))
        call.give(rest[1], rest[0].join(rest[2:]))
    elif operation == "FIND" and rest[3:] == ["REVERSE"] and MARK not in rest[0] + rest[1]:
        call.give(rest[2], str(rest[0].rfind(rest[1])))
    elif operation in _FUNCTIONS:
        *inputs, output = rest[:3] if operation == "FIND" else rest
        if MARK in (joined := "".join(inputs)) and operation != "STRIP":
            call.give_unknown(output, joined)
        elif len(inputs) == _FUNCTIONS[operation].__code__.co_argcount:
            call.give(output, _FUNCTIONS[operation](*inputs))
    else:
        call.give_unknown(rest[-1 if operation in _OUTPUT_COMES_LAST else int(operation == "CONFIGURE")])


def _regex(call: Call, words: list[str]) -> None:
    mode, pattern, *rest = words
    replacement = rest.pop(0) if mode == "REPLACE" else ""
    output, subject = rest[0], "".join(rest[1:])
    regex = None if MARK in pattern else patterns.compiled(pattern, subject)
    matches = list(regex.finditer(subject)) if regex else []
    call.run.spend(len(matches))
    if regex is None or (MARK in subject and not _decided(mode, matches, subject)):
        call.give_unknown(output, subject)
        for group in range(min(10, pattern.count("(") + 1)):
            call.give_unknown(f"CMAKE_MATCH_{group}", subject)
        return
    call.run.set_matches(matches[0 if mode == "MATCH" else -1] if matches else None, call.origins, call.guard)
    if mode == "REPLACE":
        call.give(output, patterns.replace(regex, replacement, subject) if matches else subject)
    else:
        call.give(output, ";".join(match[0] for match in matches[: 1 if mode == "MATCH" else None]))


def _decided(mode: str, matches: list[re.Match[str]], subject: str) -> bool:
    """Whether the pattern treats each unknown part as a word that follows known text, whatever it spells."""
    for hidden in _UNKNOWN_TEXT.finditer(subject):
        touching = [match for match in matches if match.start() < hidden.end() and hidden.start() < match.end()]
        swallowed = any(match.start() < hidden.start() and hidden.end() <= match.end() for match in touching)
        if not swallowed and (touching or mode != "REPLACE" or subject == hidden[0]):
            return False
    return True
