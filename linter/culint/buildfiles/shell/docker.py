"""Dockerfiles, and the commands that build and run containers.

Instructions are split here, as tree-sitter's grammar fails on one real Dockerfile in ten. Their words are the shell's.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from culint.buildfiles.shell.copies import note_copy
from culint.buildfiles.shell.state import Stored
from culint.buildfiles.text import excerpt, joined, origins_of, text_of, traced
from culint.buildfiles.tree import absolute
from culint.source.spans import Span

if TYPE_CHECKING:
    from culint.buildfiles.shell.interpreter import Shell

_INSTRUCTION = re.compile(r"^[ \t]*([A-Za-z]+)[ \t]+((?:.*\\[ \t]*\n(?:[ \t]*(?:#.*)?\n)*)*.*)\n?", re.MULTILINE)
_HERE_DOCUMENT = re.compile(r"""<<-?["']?(\w+)["']?""")
_TAKE_NO_VALUE = re.compile(r"-[itdP]+|--(rm|init|privileged|tty|interactive|detach|read-only)|--[\w-]+=.*", re.DOTALL)


def note_command(shell: "Shell", arguments: Sequence[str], site: Span | None) -> None:
    verb = next((at for at, word in enumerate(arguments) if word in ("build", "run", "exec")), None)
    if verb is None:
        return
    options: list[tuple[str, str]] = []
    operands: list[str] = []
    waiting = iter(arguments[verb + 1 :])
    for word in waiting:
        is_option = word.startswith("-") and (arguments[verb] == "build" or not operands)
        if not is_option:
            operands.append(word)
        elif (_TAKE_NO_VALUE.fullmatch(word) and (word != "-t" or arguments[verb] != "build")) or word in (
            "--push",
            "--load",
            "--no-cache",
            "--pull",
        ):
            options.append((word.partition("=")[0], traced(word.partition("=")[2], word)))
        else:
            options.append((word, next(waiting, "")))
    given = {}
    for option, value in options:
        if option in ("-e", "--env", "--build-arg"):
            name, equals, text = value.partition("=")
            given[name] = traced(text, value) if equals else shell.variable(name or "_")
    if arguments[verb] == "build":
        written = next((value for option, value in options if option in ("-f", "--file")), None)
        if path := shell.find(written or os.path.join(*operands[-1:], "Dockerfile")):
            read_dockerfile(shell, path, given)
    elif operands:
        with shell.subshell():
            shell.exported = set()
            shell.export(given)
            if arguments[verb] == "run":
                shell.use_image(operands[0])
            shell.execute(operands[1:], site)


def read_dockerfile(shell: "Shell", path: str, build_arguments: Mapping[str, str]) -> None:
    text = text_of(path, shell.run.tree)
    shell.followed.add(path)
    with shell.subshell():
        shell.variables, shell.exported = {" folder": "/"}, set()
        reader = _Dockerfile(shell, build_arguments)
        for keyword, rest in _instructions(text, shell):
            shell.for_each_answer(partial(reader.follow, keyword, rest))
        shell.note_environment()


def _instructions(text: str, shell: "Shell") -> Iterator[tuple[str, str]]:
    at = 0
    while match := _INSTRUCTION.search(text, at):
        keyword, (start, end), at = match[1].upper(), match.span(2), match.end()
        document = _HERE_DOCUMENT.search(match[2]) if keyword in ("RUN", "COPY") else None
        if document and (last := re.compile(rf"^[ \t]*{document[1]}[ \t]*$", re.MULTILINE).search(text, at)):
            is_script = re.fullmatch(rf"(--\S+[\s\\]+)*{re.escape(document[0])}[\w /-]*", match[2])
            start, end, at = (at, last.start(), last.end()) if is_script else (start, last.end(), last.end())
        whole = origins_of(text)[0]
        rest = excerpt(text, start, end, shell.run.tree)
        if whole.end == len(text):
            rest = traced(str(rest), Span(whole.path, start, end))
        # Comments and empty lines inside an instruction are dropped before the shell sees it.
        yield keyword, traced(re.sub(r"\\[ \t]*\n(?:[ \t]*(?:#.*)?\n)*", "\\\n", rest), rest)


class _Dockerfile:
    def __init__(self, shell: "Shell", build_arguments: Mapping[str, str]) -> None:
        self._shell = shell
        self._given = build_arguments
        # The arguments before the first FROM.
        self._global: dict[str, Stored] | None = None
        self._stage = ""
        self._stages: dict[str, tuple[dict[str, Stored], set[str]]] = {}

    def follow(self, keyword: str, rest: str) -> None:
        shell = self._shell
        if keyword == "FROM":
            self._from(rest)
        elif keyword in ("ARG", "ENV"):
            self._set(keyword, rest)
        elif keyword in ("COPY", "ADD"):
            note_copy(shell, shell.split(rest))
        elif keyword == "WORKDIR":
            shell.variables[" folder"] = absolute(shell.text(" folder"), "".join(shell.split(rest)[:1]))
        elif keyword == "RUN":
            script = traced(re.sub(r"\A(--\S+[\s\\]+)*", "", rest), rest)
            if script.startswith('["'):
                with suppress(ValueError, TypeError):
                    shell.execute(traced([str(word) for word in json.loads(script)], rest), None)
            else:
                with shell.subshell():
                    shell.follow(script)

    def _from(self, rest: str) -> None:
        shell = self._shell
        if self._global is None:
            self._global = dict(shell.variables)
        else:
            shell.note_environment()
            self._stages[self._stage] = shell.variables, shell.exported
        shell.variables = dict(self._global)
        image, *others = [word for word in shell.split(rest) if not word.startswith("--")] or [""]
        self._stage = "".join(others[-1:]).lower()
        variables, exported = self._stages.get(image.lower(), ({" folder": "/"}, set()))
        shell.variables, shell.exported = dict(variables), set(exported)
        if image.lower() not in self._stages:
            shell.use_image(image)

    def _set(self, keyword: str, rest: str) -> None:
        shell = self._shell
        words = shell.split(rest)
        if keyword == "ENV" and words and "=" not in words[0]:
            words = [joined([words[0], "=", joined(words[1:] or [""], " ")])]
        for word in words:
            name, equals, value = word.partition("=")
            outer = (self._global or {}).get(name) if keyword == "ARG" and not equals else None
            if keyword == "ARG" and name in self._given:
                shell.export({name: self._given[name]})
            elif name and (equals or isinstance(outer, str)):
                shell.export({name: outer if isinstance(outer, str) else traced(value, word)})
