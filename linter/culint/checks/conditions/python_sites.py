"""The conditions of Python code that test the GPU or the toolkit, in the form in which those of C++ are judged."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from msgspec import structs

from culint.checks.conditions.measures import Axis, toolkits_from
from culint.checks.conditions.shapes import AND, LEAF, NOT, OR, Range, Shape, Sides
from culint.checks.conditions.terms import Site, Term, built, quoted, threshold_of
from culint.cuda.configs import EVERY_GPU, FUTURE, Configs, varies_by_target
from culint.cuda.toolkits import Version
from culint.cuda.truth import possibly
from culint.diagnostics.findings import Finding, Label, arch_names, toolkit_names
from culint.interpret.listener import Listener
from culint.interpret.objects import Literal, only_key
from culint.interpret.policies.host import FINE_GRAINED
from culint.interpret.python.analysis import PythonAnalysis
from culint.interpret.python.calls import DEEPEST_REFUSAL
from culint.interpret.python.frame import SYMBOLS, PythonFrame, compared
from culint.interpret.python.objects import truth_in_python, without_overrides
from culint.parse.python_words import may_miscompare
from culint.parse.summary import TOP_LEVEL
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.preprocess.unit_build import UnitBuild
from culint.preprocess.values import COMPARISONS, Value
from culint.source.files import SourceFile
from culint.source.spans import Span
from culint.symbols.python_definitions import Module

# No PyTorch that is still in use was built with a one-digit release.
_SUPPORTED = EVERY_GPU & toolkits_from(Version(10, 0)) & ~FUTURE
_NUMBER = re.compile(r"\d+")


class _AllSeen(Exception):
    """The rest of a function need not be run."""


class _PythonUnit(Unit):
    """All that a site asks of its file."""

    def __init__(self, project: Project, path: str) -> None:
        self.project, self.path = project, path

    @property
    def source(self) -> SourceFile:
        return self.project.files[self.path]

    @cached_property
    def build(self) -> UnitBuild:
        return UnitBuild(None, None, None, None, None, is_cuda=False)


class PythonSites(PythonAnalysis):
    def __init__(self, project: Project, paths: list[str]) -> None:
        super().__init__(project, Listener())
        self._project = project
        self.follows_refusals = False
        self.probe_depth = DEEPEST_REFUSAL  # calls that are made for their effect alone are not followed
        self._sites: dict[ast.AST, Site] = {}
        self.ordered_as_text: dict[Axis, dict[Span, Finding]] = {axis: {} for axis in Axis}
        for module in filter(None, map(self.code.module, paths)):
            project.attempt(_PythonUnit(project, module.path), self._look_at, module)

    @property
    def sites(self) -> list[Site]:
        return [*self._sites.values()]

    def _look_at(self, module: Module) -> Iterator[object]:
        for scope in (module.top, *module.top.functions()):
            if scope.parent and not (may_miscompare(scope.text) and may_miscompare(scope.code)):
                continue
            with suppress(_AllSeen):
                self.watched = {each for each in _conditions_in(scope.body) if may_miscompare(module.file.source(each))}
                if self.watched:
                    self.results.forget()
                    yield self.generic(scope)

    def wants(self, frame: PythonFrame, tree: ast.stmt | ast.expr) -> bool:
        lines = range(tree.lineno, (tree.end_lineno or tree.lineno) + 1)
        return frame.definition is self.top and any(each.lineno in lines for each in self.watched)

    def watch(self, frame: PythonFrame, tree: ast.expr) -> None:
        """Each operand is worked out for every GPU, whatever those before it let through."""
        if frame.definition is not self.top:
            return
        self.watched.discard(tree)
        module, variables, comparisons = frame.module, dict(frame.state.variables), dict[Shape, ast.Compare]()

        def value(side: ast.expr) -> Value:
            return without_overrides(frame.aside(dict(variables), lambda its: its.evaluate(side)))

        def leaf(shape: Shape) -> Term:
            if shape.sides is None:
                return Term(shape)
            written = comparisons[shape]
            left, right = value(written.left), value(written.comparators[0])
            self._judge_as_text(module, written, shape.sides.symbol, left, right)
            if not all(isinstance(key, int | float) for key in (*left, *right)):
                return Term(shape)
            term = Term(shape, truth_in_python(compared(shape.sides.symbol, left, right)))
            if possibly(term.truth.true ^ term.truth.false) & EVERY_GPU == EVERY_GPU:
                term.threshold = threshold_of(shape, left, right, EVERY_GPU, None)
                if term.threshold and term.threshold.measure:
                    term.axis = term.threshold.measure.axis
                elif varies_by_target(possibly(term.truth.true), EVERY_GPU):
                    if isinstance(written.left, ast.Name) and len(left) < FINE_GRAINED:
                        return Term(shape)  # a choice that the GPU has made, and that settings may override
                    term.axis = Axis.GPU
            return term

        root, unit = built(_shape(module, tree, comparisons), leaf), _PythonUnit(self._project, module.path)
        reach = possibly(frame.state.path)
        self._sites[tree] = Site("host", unit, 0, module.file.text, root, EVERY_GPU, reach, TOP_LEVEL)
        if not self.watched:
            raise _AllSeen

    def _judge_as_text(self, module: Module, tree: ast.Compare, symbol: str, left: Value, right: Value) -> None:
        """Strings are ordered letter by letter, so "100" comes before "90"."""
        if symbol in ("==", "!=") or not all(type(key) is Literal for key in (*left, *right)):
            return
        if not (only_key(left) or only_key(right)):
            return
        wrong: dict[bool, Configs] = {True: 0, False: 0}
        compare = COMPARISONS[symbol]
        for one, where in left.items():
            for other, its in right.items():
                numbers = [_numbers(str(each)) for each in (one, other)]
                is_alike = _NUMBER.split(str(one))[0] == _NUMBER.split(str(other))[0]
                if is_alike and all(numbers) and (result := compare(one, other)) != compare(*numbers):  # type: ignore[arg-type]
                    wrong[result] |= possibly(where & its) & _SUPPORTED
        result = max(wrong, key=lambda each: wrong[each].bit_count())
        if failing := wrong[result]:
            by_gpu = any(varies_by_target(possibly(where), EVERY_GPU) for where in (*left.values(), *right.values()))
            axis, span = Axis.GPU if by_gpu else Axis.TOOLKIT, module.span(tree)
            verdict = f"{str(result).lower()} on {axis.describe(failing)}"
            self.ordered_as_text[axis][span] = Finding(
                f"{quoted(' '.join(module.file.source(tree).split()))} compares numbers as strings, so it is {verdict}",
                Label(span, verdict),
                help="compare integers, or tuples of them",
                archs=arch_names(failing) if by_gpu else (),
                toolkits=() if by_gpu else toolkit_names(failing),
            )


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, _NUMBER.findall(text)))


def _conditions_in(nodes: list[ast.stmt]) -> Iterator[ast.expr]:
    pending: list[ast.AST] = list(nodes)
    for node in pending:
        if isinstance(node, ast.BoolOp | ast.Compare) or isinstance(getattr(node, "op", None), ast.Not):
            assert isinstance(node, ast.expr)
            yield node
        elif not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            pending += ast.iter_child_nodes(node)


def _shape(module: Module, tree: ast.expr, comparisons: dict[Shape, ast.Compare]) -> Shape:
    def range_of(node: ast.expr) -> Range:
        span = module.span(node)
        return span.start, span.end

    whole = range_of(tree)
    if isinstance(tree, ast.BoolOp):
        parts = tuple(_shape(module, each, comparisons) for each in tree.values)
        return Shape(AND if isinstance(tree.op, ast.And) else OR, whole, whole, parts)
    if isinstance(tree, ast.UnaryOp) and isinstance(tree.op, ast.Not):
        return Shape(NOT, whole, whole, (_shape(module, tree.operand, comparisons),))
    if not (isinstance(tree, ast.Compare) and len(tree.ops) == 1 and type(tree.ops[0]) in SYMBOLS):
        return Shape(LEAF, whole, whole)
    left, right = range_of(tree.left), range_of(tree.comparators[0])
    shape = Shape(LEAF, whole, whole, (), Sides(left, SYMBOLS[type(tree.ops[0])], right, left[1]))
    comparisons[shape] = tree
    return shape


def in_python(finding: Finding) -> Finding:
    """With Python's operators. A fix that rearranges operands knows only those of C++."""

    def spelled(text: str) -> str:
        return text.replace(AND, "and").replace(OR, "or")

    fix = finding.fix if finding.fix and len(finding.fix.edits) == 1 else None
    return structs.replace(finding, message=spelled(finding.message), help=spelled(finding.help), fix=fix)
