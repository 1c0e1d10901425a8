"""Finding the conditions of host code that test the GPU, or a version that is asked for at run time."""

from collections.abc import Iterator
from typing import NamedTuple

from culint.analysis.conditions.measures import Axis, measure_of
from culint.analysis.conditions.shapes import Range, Shape, expression_around, shape_of
from culint.analysis.conditions.terms import Site, Term, built, threshold_of
from culint.analysis.flow.things import Type
from culint.analysis.flow.world import World
from culint.analysis.functions import Definition, Space, functions_of
from culint.analysis.host.interpreter import HostInterpreter
from culint.analysis.host.readers import readers_of
from culint.analysis.presence import predefined_value
from culint.analysis.project import Project
from culint.analysis.truth import Truth, possibly
from culint.analysis.values import COMPARISONS, Value, binary, constant, truth_of
from culint.cuda.configs import EVERY_GPU, Configs, varies_by_target, whole_rows
from culint.cuda.predefined import PREDEFINED
from culint.parse import syntax as s
from culint.parse.lexical import occurrences

_VERSION_GETTERS = ("cudaRuntimeGetVersion", "cudaDriverGetVersion", "cuDriverGetVersion")


class _Test(NamedTuple):
    reach: Configs
    truth: Truth
    sides: tuple[Value, Value] | None = None


class _Notebook(World):
    """Keeps every activation, because a helper's conditions mean something only with its callers' arguments."""

    def __init__(self, project: Project) -> None:
        super().__init__(project, set())
        self.observers: list[_Observer] = []


class _Observer(HostInterpreter):
    def __init__(self, world: _Notebook, definition: Definition, owner: Type | None = None) -> None:
        super().__init__(world, definition, owner)
        world.observers.append(self)
        # A comparison is found by the offset of its operator, and any other test by its range.
        self.tests: dict[int | Range, _Test] = {}
        self.anchors: set[int] = set()
        # The start of an `else if`'s condition, and that of the condition before it.
        self.follows: dict[int, int] = {}

    def operation(self, node: s.Binary, left: Value, right: Value) -> Value:
        if node.operator in COMPARISONS and (max(len(left), len(right)) > 1 or self.anchors):
            for text, at, origin in self.code.rendering.tokens_of(node.left.end, node.right.start):
                if text == node.operator and origin is None:
                    self._keep(at, truth_of(binary(text, left, right)), (left, right))
                    if measure_of(left, EVERY_GPU) or measure_of(right, EVERY_GPU):
                        self.anchors.add(at)
        return super().operation(node, left, right)

    def observe(self, node: s.Node, truth: Truth) -> None:
        if isinstance(node, s.Name | s.Call | s.Member) and not self.code.is_from_macro(node):
            span = self.code.span(node)
            self._keep((span.start, span.end), truth)
            if varies_by_target(truth.certain, EVERY_GPU):
                self.anchors.add(span.start)
        super().observe(node, truth)

    def _keep(self, key: int | Range, truth: Truth, sides: tuple[Value, Value] | None = None) -> None:
        """A test that means two things, as in a loop, is taken for one that can go either way."""
        test, earlier = _Test(possibly(self.state.path), truth, sides), self.tests.get(key)
        if earlier:
            either = Truth(truth.true | earlier.truth.true, truth.false | earlier.truth.false)
            test = _Test(test.reach | earlier.reach, either, sides if sides == earlier.sides else None)
        self.tests[key] = test

    def execute(self, node: s.Node | None) -> None:
        if isinstance(node, s.If) and isinstance(node.otherwise, s.If):
            self.follows[self.code.span(node.otherwise.condition).start] = self.code.span(node.condition).start
        super().execute(node)

    def special_call(self, name: str, node: s.Call, is_statement: bool) -> Value | None:
        if name in _VERSION_GETTERS and node.arguments:
            self.store(node.arguments[0], predefined_value("CUDART_VERSION"))
            return constant(0)
        return super().special_call(name, node, is_statement)


def host_sites(project: Project) -> list[Site]:
    notebook, checked = _Notebook(project), set(project.checked)
    for definition in dict.fromkeys((*readers_of(project).definitions, *_asking_for_a_version(project))):
        if definition.unit in checked:
            project.attempt(definition.unit, _run, notebook, definition)
    observers = (each for each in notebook.observers if each.anchors)
    return [site for each in observers for site in project.attempt(each.definition.unit, _sites_of, each)]


def _run(notebook: _Notebook, definition: Definition) -> tuple[()]:
    _Observer.outcome(notebook, definition, {})
    return ()


def _asking_for_a_version(project: Project) -> Iterator[Definition]:
    for unit in project.checked:
        if "GetVersion " in unit.summary.words:
            for name in filter(unit.mentions, _VERSION_GETTERS):
                for at in occurrences(name, unit.outline.code):
                    yield from (each for each in functions_of(project).at(unit, at) if Space.HOST in each.space)


def _sites_of(observer: _Observer) -> Iterator[Site]:
    unit = observer.definition.unit
    code, end = unit.outline.code, 0
    found: list[Site] = []
    for anchor in sorted(observer.anchors):
        if anchor < end or code[anchor].isspace():
            continue
        start, end = expression_around(code, anchor)
        if "#" not in unit.source.text[start:end] and (site := _site(observer, start, code[start:end])):
            earlier = next((at for later, at in observer.follows.items() if start <= later < end), -1)
            site.after = next((each for each in found if 0 <= earlier - each.start < len(each.text)), None)
            found.append(site)
    return iter(found)


def _site(observer: _Observer, start: int, text: str) -> Site | None:
    def test_of(shape: Shape) -> _Test | None:
        key = start + shape.sides.symbol_start if shape.sides else (start + shape.inner[0], start + shape.inner[1])
        return observer.tests.get(key)

    reach = 0
    for test in filter(None, map(test_of, shape_of(text).leaves())):
        reach |= test.reach
    domain = EVERY_GPU & whole_rows(reach)
    root = built(shape_of(text), lambda shape: _leaf(shape, test_of(shape), text, domain))
    unit = observer.definition.unit
    return Site("host", unit, start, text, root, domain, reach, unit.arm_at(start)) if reach else None


def _leaf(shape: Shape, test: _Test | None, text: str, domain: Configs) -> Term:
    if test is None:
        return Term(shape)
    term = Term(shape, test.truth)
    # What macros alone decide has been judged without interpreting anything.
    if any(name in text[shape.inner[0] : shape.inner[1]] for name in PREDEFINED):
        return term
    term.threshold = threshold_of(shape, *test.sides, domain, None) if test.sides else None
    if possibly(test.truth.true ^ test.truth.false) & domain == domain:
        if term.threshold and term.threshold.measure:
            term.axis = term.threshold.measure.axis
        elif varies_by_target(possibly(test.truth.true), domain):
            term.axis = Axis.GPU
    return term
