"""Commands that work on plain texts, and so run once for each form of their arguments."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from culint.buildfiles.cmake.interpreter import Handler, Interpreter
from culint.buildfiles.cmake.values import Argument, Origins, from_text
from culint.buildfiles.cmake.worlds import Guard


class Call(NamedTuple):
    run: Interpreter
    guard: Guard
    origins: Origins

    def give(self, name: str, text: str) -> None:
        self.run.spend(len(text) >> 6)
        self.run.set(name, from_text(text, self.origins), self.guard)

    def give_unknown(self, name: str, source: str = "") -> None:
        self.run.set_unknown(name, self.guard, source)


def plain(command: Callable[[Call, list[str]], None]) -> Handler:
    def handle(run: Interpreter, arguments: list[Argument], guard: Guard) -> None:
        for part, words, origins in run.each_form(arguments, guard):
            # CMake itself would stop at a command with the wrong arguments, so such worlds do not matter.
            with suppress(IndexError, ValueError, KeyError):
                command(Call(run, part, origins), words)

    return handle


def value_after(words: list[str], keyword: str) -> str | None:
    return words[words.index(keyword) + 1] if keyword in words[:-1] else None
