"""Tables, switches and families of names that have an entry for each of some GPUs.

They are known by their keys and by a name nearby, so they are leads for a checklist and never the ground of a finding.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from culint.cuda.idioms import sounds_like_capability
from culint.cuda.toolkits import GPUS, Target
from culint.parse.lexical import words_of
from culint.parse.outline import end_of_braces, end_of_brackets
from culint.parse.python import PythonFile
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.files import UnreadableError
from culint.source.spans import Span

_BY_NUMBER = {number: gpu for gpu in GPUS for number in (gpu.number, gpu.number * 10)}
_BY_MAJOR = {gpu.capability.major: Target(gpu.capability.major * 10) for gpu in GPUS}
_SWITCH = re.compile(r"\bswitch\s*+\(")
_CASE = re.compile(r"\bcase\s++([\w:]+?)\s*+:(?!:)")
_TABLE = re.compile(r"(\w++)\s*+(?:\[[^\]\n]*+\]\s*+)*+=?\s*+(\{)(?=\s*+\{\s*+(?:\{\s*+)?\d)")
_ROW = re.compile(r"\{\s*+(?:\{\s*+(\d{1,2})\s*+,\s*+(\d)\s*+\}|(\d{2,4})[uU]?\s*+,)")
_SPECIALISATION = re.compile(r"\b(?:struct|class)\s++(\w++)\s*+<\s*+([\w:]++)\s*+[,>]")
_NAMED = re.compile(r"(?i)(?:.*(?:sm|compute|arch)_?)?(\d{2,4})[afu]?|(\d{1,2})\.(\d)[af]?")
_PYTHON_KEY = re.compile(r"""(?i)[{,]\s*+(?:\(\s*+\d\d?\s*+,\s*+\d\s*+\)|["']?(?:sm_?)?\d[\d.]{1,3}[af]?["']?)\s*+:""")


class Table(NamedTuple):
    span: Span
    what: str
    gpus: frozenset[Target]
    is_by_major: bool = False

    def has_entry_for(self, gpu: Target) -> bool:
        return (Target(gpu.capability.major * 10) if self.is_by_major else gpu) in self.gpus


def arch_tables(project: Project, scripts: Iterable[str]) -> Iterator[Table]:
    yield from project.each(project.checked, _in_cxx)
    for path in scripts:
        with suppress(UnreadableError):
            source = project.files.read_without_keeping(path)
            yield from _in_python(PythonFile(source)) if _PYTHON_KEY.search(source.text) else ()


def _gpu_of(key: str) -> Target | None:
    """For `86`, `860`, `8.6` or `kSm86`."""
    match = _NAMED.fullmatch(key)
    return _BY_NUMBER.get(int(match[1] or match[2] + match[3])) if match else None


def _table(span: Span, what: str, keys: list[str], names: Iterable[str]) -> Iterator[Table]:
    """Nearly every key must be a GPU. Plain numbers, which might be anything, need a name that says so as well."""
    gpus = [gpu for gpu in map(_gpu_of, keys) if gpu]
    is_telling = any(not key[0].isdigit() for key in keys if _gpu_of(key)) or any(map(sounds_like_capability, names))
    if len(set(gpus)) > 1 and 4 * len(gpus) >= 3 * len(keys) and is_telling:
        yield Table(span, what, frozenset(gpus))


def _in_cxx(unit: Unit) -> Iterator[Table]:
    if not any(map(sounds_like_capability, unit.words.split())):
        return
    code = unit.code
    for match in _SWITCH.finditer(code):
        end = end_of_brackets(code, match.end() - 1)
        subject, opener = code[match.end() : end], code.find("{", end - 1)
        keys = _CASE.findall(code, opener, end_of_braces(code, opener)) if opener >= 0 else []
        span, names = unit.span(match.start(), end), words_of(subject)
        majors = {_BY_MAJOR.get(int(key)) if key.isdigit() and len(key) < 3 else None for key in keys}
        if "major" in names and "minor" not in names and len(majors) > 1 and None not in majors:
            yield Table(span, "this switch", frozenset(filter(None, majors)), is_by_major=True)
        else:
            yield from _table(span, "this switch", keys, names)
    for match in _TABLE.finditer(code):
        rows = _ROW.findall(code, match.end(), end_of_braces(code, match.start(2)))
        keys = [whole or f"{major}.{minor}" for major, minor, whole in rows]
        declaration = code[max(code.rfind(mark, 0, match.start()) for mark in ";{}") + 1 : match.end()]
        yield from _table(unit.span(*match.span(1)), f"the table `{match[1]}`", keys, words_of(declaration))
    templates: dict[str, list[re.Match[str]]] = {}
    for match in _SPECIALISATION.finditer(code):
        templates.setdefault(match[1], []).append(match)
    for name, matches in templates.items():
        keys = [each[2] for each in matches]
        yield from _table(unit.span(*matches[0].span(1)), f"the template `{name}`", keys, [name])


def _in_python(file: PythonFile) -> Iterator[Table]:
    for node in ast.walk(file.tree):
        if isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Dict):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            name = file.source(target)
            keys = [".".join(re.findall(r"[\w.]+", file.source(key))) or "?" for key in node.value.keys if key]
            yield from _table(file.span(target), f"the table `{name}`", keys, words_of(name))
