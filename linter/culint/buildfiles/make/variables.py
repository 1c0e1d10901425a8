"""Make's variables and functions."""

import os
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from culint.buildfiles.runs import Run
from culint.buildfiles.text import joined, origins_of, split, traced
from culint.buildfiles.tree import Tree, absolute
from culint.buildfiles.unknowns import MARK, TooDynamicError, check_length, unknown
from culint.source.spans import Span

MAX_DEPTH = 64
_TEXTS_KEPT = 8192
_BUILT_IN = {"MAKE": "make", "CC": "cc", "CXX": "g++", "RM": "rm -f", "AR": "ar", "SHELL": "sh"}
_FUNCTION = re.compile(r"([a-z-]+)[ \t]+(.*)", re.DOTALL)
# What `$(shell ...)` printed in any run, and whether that depended on the toolkit.
_outputs: WeakKeyDictionary[Tree, dict[tuple[object, ...], tuple[str, bool]]] = WeakKeyDictionary()


class Variable(NamedTuple):
    text: str
    # Whether it is expanded each time that it is used.
    is_recursive: bool = False
    # If it is unknown because its one assignment may not be reached, what that assigns.
    doubted: str = ""


def closing(text: str, start: int) -> int:
    """Where the bracket at `start` closes."""
    opener, depth = text[start], 0
    for bracket in re.compile(r"[()]" if opener == "(" else r"[{}]").finditer(text, start):
        depth += 1 if bracket[0] == opener else -1
        if not depth:
            return bracket.start()
    return len(text)


def outside_brackets(text: str, sought: str) -> Iterator[re.Match[str]]:
    depth = 0
    for match in re.finditer(rf"[({{]|[)}}]|{sought}", text):
        if match[0] in "({)}":
            depth += 1 if match[0] in "({" else -1
        elif depth <= 0:
            yield match


def stem_of(pattern: str, word: str) -> str | None:
    prefix, percent, suffix = pattern.partition("%")
    if not percent:
        return "" if word == pattern else None
    fits = word.startswith(prefix) and word.endswith(suffix) and len(word) >= len(prefix) + len(suffix)
    return word[len(prefix) : len(word) - len(suffix)] if fits else None


def _substituted(pattern: str, replacement: str, word: str) -> str:
    stem = stem_of(pattern, word)
    return word if stem is None else traced(replacement.replace("%", stem, 1), word, replacement)


def _each(change: Callable[[str], str]) -> Callable[[str], list[str]]:
    return lambda text: [traced(change(word), word) for word in split(text)]


_OF_WORDS: dict[str, Callable[..., list[str]]] = {
    "patsubst": lambda pattern, new, text: [_substituted(pattern.strip(), new.strip() and new, w) for w in split(text)],
    "strip": split,
    "addprefix": lambda prefix, text: [joined([prefix.lstrip() and prefix, word]) for word in split(text)],
    "addsuffix": lambda suffix, text: [joined([word, suffix]) for word in split(text)],
    "dir": _each(lambda word: (os.path.dirname(word) or ".") + "/"),
    "notdir": _each(os.path.basename),
    "basename": _each(lambda word: os.path.splitext(word)[0]),
    "suffix": _each(lambda word: os.path.splitext(word)[1]),
    "sort": lambda text: sorted(dict.fromkeys(split(text))),
}
# These give nothing useful if a part of their input is unknown.
_OF_KNOWN_WORDS: dict[str, Callable[..., list[str]]] = {
    "filter": lambda among, text: [w for w in split(text) if any(stem_of(p, w) is not None for p in among.split())],
    "filter-out": lambda among, text: [w for w in split(text) if all(stem_of(p, w) is None for p in among.split())],
    "findstring": lambda part, text: [part] * (part in text),
    "firstword": lambda text: split(text)[:1],
    "lastword": lambda text: split(text)[-1:],
    "words": lambda text: [str(len(text.split()))],
    "word": lambda number, text: split(text)[int(number) - 1 : int(number)],
    "wordlist": lambda first, last, text: split(text)[int(first) - 1 : int(last)],
}
_ARITY = {"patsubst": 3, "subst": 3, "wordlist": 3, "foreach": 3, "if": 3, "call": 0, "and": 0, "or": 0}
_ARITY |= dict.fromkeys(("addprefix", "addsuffix", "filter", "filter-out", "findstring", "word"), 2)
_OTHERS = ("shell", "wildcard", "abspath", "realpath", "eval", "origin", "value", "info", "warning", "error", "file")
_FUNCTIONS = frozenset((*_OF_WORDS, *_OF_KNOWN_WORDS, *_ARITY, *_OTHERS))


@lru_cache(_TEXTS_KEPT)
def _pieces_of(text: str, origins: tuple[Span, ...]) -> list[tuple[str, bool]]:
    """Plain text, and the insides of references. Many Makefiles include one file, and each is run for many toolkits."""
    pieces, at = [], 0
    while 0 <= (dollar := text.find("$", at)) < len(text) - 1:
        following = text[dollar + 1]
        end = closing(text, dollar + 1) if following in "({" else dollar + 1
        inner = traced(text[dollar + 2 : end], origins) if following in "({" else following
        pieces += [(traced(text[at:dollar], origins), False), (inner, following != "$")]
        at = end + 1
    return [each for each in (*pieces, (traced(text[at:], origins), False)) if any(each)]


@lru_cache(_TEXTS_KEPT)
def _function_call(inner: str, origins: tuple[Span, ...]) -> tuple[str, list[str]] | None:
    call = _FUNCTION.fullmatch(inner)
    if not call or call[1] not in _FUNCTIONS:
        return None
    name, rest, arity = call[1], call[2], _ARITY.get(call[1], 1)
    commas = [match.start() for match in outside_brackets(rest, ",")][: arity - 1 if arity else None]
    bounds = zip([-1, *commas], [*commas, len(rest)], strict=True)
    return name, [traced(rest[start + 1 : end], origins) for start, end in bounds]


class Variables:
    def __init__(self, run: Run, folder: str) -> None:
        self.run = run
        self.folder = folder
        self.variables = {
            name: Variable(text) for name, text in (_BUILT_IN | {"CURDIR": folder, "PWD": folder}).items()
        }
        self._depth = 0

    def evaluate(self, text: str) -> None:
        raise NotImplementedError

    def lookup(self, name: str, like: str = "") -> Variable | None:
        if name in self.variables:
            return self.variables[name]
        given = self.run.getenv(name, like)
        return (
            Variable("/usr/local/cuda")
            if given is None and name in ("CUDA_HOME", "CUDA_PATH")
            else None
            if given is None
            else Variable(given)
        )

    def value(self, name: str) -> str:
        if MARK in name:
            return unknown(name.replace(MARK, ""))
        variable = self.lookup(name)
        if variable is None:
            # A file that is not in sight would have defined it.
            return "nvcc" if name == "NVCC" else ""
        return self.expand(variable.text) if variable.is_recursive else variable.text

    def expand(self, text: str) -> str:
        if "$" not in text:
            return text
        if self._depth >= MAX_DEPTH:
            raise TooDynamicError(f"variables refer to each other deeper than the limit of {MAX_DEPTH}")
        pieces = []
        self._depth += 1
        try:
            for piece, is_reference in _pieces_of(text, origins_of(text)):
                self.run.spend(is_reference)
                pieces.append(self._reference(piece) if is_reference else piece)
        finally:
            self._depth -= 1
        return joined([*filter(None, pieces)] or [""])

    def _reference(self, inner: str) -> str:
        if call := _function_call(inner, origins_of(inner)):
            try:
                return self._call(*call)
            except (TypeError, ValueError, IndexError):
                return unknown(call[0])
        name, colon, change = self.expand(inner).partition(":")
        if not colon or "=" not in change:
            return self.value(name)
        old, new = ("%" * ("%" not in change) + part for part in change.split("=", 1))
        return joined([_substituted(old, new, word) for word in split(self.value(name))] or [""], " ")

    def _call(self, name: str, written: list[str]) -> str:
        if name in ("info", "warning", "error", "file"):
            return ""
        if name in ("if", "and", "or"):
            return self._logic(name, written)
        if name == "foreach":
            variable, items = (self.expand(part) for part in written[:2])
            return joined(
                [self.expand_with({variable.strip(): item}, written[2]) for item in split(items)] or [""], " "
            )
        arguments = list(map(self.expand, written))
        first = arguments[0].strip()
        if name == "call":
            body = self.lookup(first) or Variable("")
            return self.expand_with({str(at): text for at, text in enumerate(arguments)}, body.text)
        if name == "subst":
            check_length(len(arguments[2]) * len(arguments[1]) >> 4)
            old, new, text = arguments
            return joined(split(text, old), new) if old else text
        if name in _OF_WORDS:
            return joined(_OF_WORDS[name](*arguments) or [""], " ")
        if name == "eval":
            self.evaluate(arguments[0])
            return ""
        if name == "shell":
            return self._shell(arguments[0])
        if any(MARK in argument for argument in arguments):
            return unknown(name)
        if name in _OF_KNOWN_WORDS:
            return joined(_OF_KNOWN_WORDS[name](*arguments) or [""], " ")
        if name in ("origin", "value"):
            found = self.lookup(first)
            return (found.text if found else "") if name == "value" else "file" if found else "undefined"
        return " ".join(each for word in first.split() for each in self._paths(word, is_pattern=name == "wildcard"))

    def _paths(self, word: str, *, is_pattern: bool) -> list[str]:
        path = absolute(self.folder, word)
        if not is_pattern or (self.run.tree.exists(path) or path.startswith("/usr/local/cuda/")):
            return [word if is_pattern else path]
        found = self.run.tree.glob(path)
        return found if os.path.isabs(word) else [os.path.relpath(each, self.folder) for each in found]

    def _logic(self, name: str, written: list[str]) -> str:
        result = ""
        for part in written[:1] if name == "if" else written:
            result = self.expand(part)
            if result.strip().startswith(MARK):
                arms = " ".join(map(self.expand, written[1:]))
                return unknown("gencode") if re.search(f"arch|code|{MARK}", arms) or name != "if" else "-" + MARK
            if name != "if" and bool(result.strip()) == (name == "or"):
                break
        return self.expand([*written, "", ""][1 if result.strip() else 2]) if name == "if" else result

    def expand_with(self, local: dict[str, str], text: str) -> str:
        outer = {name: self.variables.get(name) for name in local}
        self.variables |= {name: Variable(value) for name, value in local.items()}
        try:
            return self.expand(text)
        finally:
            for name, variable in outer.items():
                self.variables.pop(name) if variable is None else self.variables.update({name: variable})

    def _shell(self, command: str) -> str:
        from culint.buildfiles.shell.interpreter import Shell

        known = _outputs.setdefault(self.run.tree, {})
        key: tuple[object, ...] = command, self.folder if re.search(r"pwd|/\w+\.sh", command) else ""
        if key in known and known[key][1]:
            key = (*key, self.run.toolkit())
        if key not in known:
            asked, self.run.asked_for_toolkit = self.run.asked_for_toolkit, False
            output = Shell(self.run, self.folder).output_of(command)
            known[key] = traced(output.replace("\n", " "), output), self.run.asked_for_toolkit
            self.run.asked_for_toolkit |= asked
        return known[key][0]
