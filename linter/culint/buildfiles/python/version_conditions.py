"""Finds the conditions in a setup script that test the toolkit's or the GPU's version, by the names that they use."""

import ast
import re
from collections.abc import Sequence
from typing import Any, Literal

from culint.buildfiles.collector import Collector
from culint.buildfiles.python.operators import COMPARISONS
from culint.buildfiles.version_tests import Comparison, Logic, Test, note_settled, note_split
from culint.cuda.toolkits import Version
from culint.parse.python import PythonFile

_TOOLKIT = re.compile(r"nvcc|toolkit|cuda_?ver|version\.cuda|ctk")
_GPU = re.compile(r"capabilit|\bcc\b|\bcc_|\bsm_|prop|device|gpu|compute")
_SOMETHING_ELSE = re.compile(
    r"torch_(m|ver|cuda)|torch\.__|py(thon|_)|sys\.|gcc|clang|cxx|hip|rocm|cudnn|nccl|glibc|driver|cmake"
)
_PART = re.compile(r"major|minor|\[[01]\]$")
_REMEDY = "compare both parts at once, as in `(major, minor) >= (11, 8)`"


def note_version_conditions(script: PythonFile, collector: Collector) -> None:
    _Finder(script, collector).visit(script.tree.body, ())


class _Finder:
    def __init__(self, script: PythonFile, collector: Collector) -> None:
        self._script = script
        self._collector = collector
        # What each name was last assigned from, to tell what a plain `major` is the major of.
        self._sources: dict[str, str] = {}
        asks = re.compile(r"""nvcc["'],? *["']?(-V|--version)|nvcc (-V|--version)""")
        self._asking_nvcc = {node.name for node in script.definitions if asks.search(script.source(node))}

    def visit(self, body: Sequence[ast.AST], enclosing: tuple[Test, ...]) -> None:
        for node in body:
            if isinstance(node, ast.Assign):
                names = re.findall(r"\w+", self._script.source(node.targets[0]))
                source = self._script.source(node.value)[:200]
                is_from_nvcc = not self._asking_nvcc.isdisjoint(re.findall(r"(\w+)\(", source))
                self._sources.update(dict.fromkeys(names, source.lower() + " nvcc" * is_from_nvcc))
            if isinstance(node, ast.If | ast.IfExp | ast.Assert):
                test = self._as_test(node.test)
                note_split(test, enclosing, self._collector, _REMEDY)
                if isinstance(node, ast.IfExp) or (isinstance(node, ast.If) and not self._enforces_floor(node)):
                    note_settled(test, self._collector)
                if isinstance(node, ast.If):
                    self.visit(node.body, (*enclosing, test))
                    self.visit(node.orelse, (*enclosing, Logic(test.span, "not", (test,))))
            elif isinstance(node, ast.Assign | ast.Return) and isinstance(node.value, ast.BoolOp):
                note_split(self._as_test(node.value), enclosing, self._collector, _REMEDY)
            elif not isinstance(node, ast.List | ast.Constant | ast.Name):
                self.visit(list(ast.iter_child_nodes(node)), enclosing)

    def _enforces_floor(self, node: ast.If) -> bool:
        simple = (s for s in (*node.body, *node.orelse) if isinstance(s, ast.Raise | ast.Expr))
        return any(re.match(r"raise|(sys\.)?exit|[\w.]*(warn|error)", self._script.source(s)) for s in simple)

    def _as_test(self, node: ast.expr) -> Test:
        span = self._script.span(node)
        if isinstance(node, ast.BoolOp):
            return Logic(span, "and" if isinstance(node.op, ast.And) else "or", tuple(map(self._as_test, node.values)))
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return Logic(span, "not", (self._as_test(node.operand),))
        if isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]) in COMPARISONS:
            for mirrored in (False, True):
                if comparison := self._comparison(node, mirrored):
                    return comparison
        return Logic(span)

    def _comparison(self, node: ast.Compare, mirrored: bool) -> Comparison | None:
        subject, other = (node.comparators[0], node.left) if mirrored else (node.left, node.comparators[0])
        while isinstance(subject, ast.Call) and len(subject.args) == 1 and _is_conversion(subject):
            subject = subject.args[0]
        name = self._script.source(subject).lower()
        described = f"{name} {self._sources.get(re.split(r'[.[]', self._script.source(subject))[0], '')}"
        constant, parts = _constant(other), set(_PART.findall(name))
        kind = "toolkit" if described.endswith(" nvcc") else _kind(name) or _kind(described)
        if constant is None or kind is None or _SOMETHING_ELSE.search(name) or isinstance(subject, ast.BinOp):
            return None
        part: Literal["whole", "major", "minor"] = "whole"
        if isinstance(constant, int) and len(parts) == 1:
            part = "major" if parts & {"major", "[0]"} else "minor"
        elif isinstance(constant, int) or len(parts) == 1:
            return None
        compare = COMPARISONS[type(node.ops[0])]

        def holds(version: Version) -> bool | None:
            if part != "whole":
                values: list[Any] = [getattr(version, part)]
            else:
                # The script's version may or may not carry the update number.
                values = [(*version, update)[: max(2, len(constant))] for update in (0, 999)]  # type: ignore[arg-type]
                values += [(*version, 999)] * (not isinstance(subject, ast.Tuple))
            results = {compare(constant, value) if mirrored else compare(value, constant) for value in values}
            return results.pop() if len(results) == 1 else None

        return Comparison(self._script.span(node), _PART.sub("", name), kind, part, holds)


def _kind(text: str) -> Literal["toolkit", "gpu", "either"] | None:
    return "toolkit" if _TOOLKIT.search(text) else "gpu" if _GPU.search(text) else "either" if "cuda" in text else None


def _is_conversion(call: ast.Call) -> bool:
    name = call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")
    return name in ("int", "tuple", "parse", "parse_version") or name.endswith("Version")


def _constant(node: ast.expr) -> int | tuple[int, ...] | None:
    """A number, a tuple of numbers, or a version parsed from a literal."""
    if isinstance(node, ast.Constant):
        return node.value if type(node.value) is int else None
    if isinstance(node, ast.Tuple):
        numbers = tuple(number for item in node.elts if isinstance(number := _constant(item), int))
        return numbers if 2 <= len(numbers) == len(node.elts) else None
    if isinstance(node, ast.Call) and _is_conversion(node) and node.args and isinstance(node.args[0], ast.Constant):
        text = str(node.args[0].value)
        if re.fullmatch(r"\d{1,2}(\.\d{1,3}){0,2}", text):
            return tuple(map(int, (text if "." in text else f"{text}.0").split(".")))
    return None
