"""The compiler calls in a ninja file that a script writes."""

import re

from culint.buildfiles.build_commands import program_of
from culint.buildfiles.compilations import by_nvcc
from culint.buildfiles.nvcc_flags import split_words
from culint.buildfiles.runs import Run
from culint.buildfiles.text import traced
from culint.buildfiles.tree import absolute
from culint.buildfiles.unknowns import MARK, check_length
from culint.source.spans import Span

_REFERENCE = re.compile(r"\$(?:\{([\w.-]+)\}|([\w-]+)|([ :$]))")
# A script that is followed on Windows writes its drive letters without ninja's escape.
_BUILD = re.compile(r"build (?:\$.|:[\\/]|[^:])*+: *(\S+) +((?:\$.|\S)+)")


def is_ninja_file(text: str) -> bool:
    return "\nbuild " in text and "rule " in text and "command =" in text


def note_ninja_file(run: Run, text: str, site: Span | None) -> None:
    variables: dict[str, str] = {}
    rules: dict[str, dict[str, str]] = {}
    edges: list[tuple[str, str, dict[str, str]]] = []
    bindings = variables
    for line in re.sub(r"\$\n *", "", text).split("\n"):
        name, equals, value = map(str.strip, line.partition("="))
        if line.startswith("rule "):
            bindings = rules[line[5:].strip()] = {}
        elif edge := _BUILD.match(line):
            bindings = {}
            edges.append((edge[1], _expand(edge[2], variables), bindings))
        elif equals and line.startswith(" "):
            bindings[name] = value if name == "command" else _expand(value, variables)
        elif equals:
            variables[name] = _expand(value, variables)
    run.spend(len(edges))
    sources_of: dict[str, list[str]] = {}
    for rule, source, own in edges:
        if source.endswith(".cu"):
            command = _expand(rules.get(rule, {}).get("command", ""), variables | {"in": "", "out": "x.o"} | own)
            sources_of.setdefault(command, []).extend([absolute(run.folder, source)] * (MARK not in source))
    for command, sources in sources_of.items():
        words = traced(split_words(command), text)
        compiler = next((at for at, word in enumerate(words[:3]) if program_of(word) == "nvcc"), None)
        if compiler is not None and sources:
            run.compilations.append(by_nvcc(run, site, sources, words[compiler + 1 :], run.folder))


def _expand(text: str, variables: dict[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        return match[3] or variables.get(match[1] or match[2], "")

    check_length(sum(len(value(match)) for match in _REFERENCE.finditer(text)))
    return _REFERENCE.sub(value, text)
