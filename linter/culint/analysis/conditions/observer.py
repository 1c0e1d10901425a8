"""The host interpreter, noting each test and the path that reaches it."""

import re
from typing import NamedTuple

from culint.analysis.conditions.measures import measure_of
from culint.analysis.conditions.shapes import Range
from culint.analysis.flow.calls import are_known, is_small
from culint.analysis.flow.things import Type
from culint.analysis.flow.world import World
from culint.analysis.functions import Definition
from culint.analysis.host.capability import PROPERTIES
from culint.analysis.host.interpreter import HostInterpreter
from culint.analysis.host.readers import readers_of
from culint.analysis.presence import predefined_value
from culint.analysis.project import Project
from culint.analysis.truth import Truth, possibly
from culint.analysis.values import COMPARISONS, Value, binary, constant, truth_of
from culint.cuda import idioms
from culint.cuda.configs import EVERY_GPU, Configs, varies_by_target
from culint.parse import syntax as s

VERSION_GETTERS = ("cudaRuntimeGetVersion", "cudaDriverGetVersion", "cuDriverGetVersion")
ASKING_WORDS = frozenset((*idioms.ATTRIBUTES, idioms.CAPABILITY_GETTER, "major", "minor"))
_MOST_PARAMETERS = 3


class Test(NamedTuple):
    reach: Configs
    truth: Truth
    sides: tuple[Value, Value] | None = None


class Notebook(World):
    """Keeps every activation, because a helper's conditions mean something only with its callers' arguments."""

    def __init__(self, project: Project) -> None:
        super().__init__(project, set())
        self.observers: list[Observer] = []
        self.readers = readers_of(project)
        self._by_name: dict[str, list[Definition]] = {}
        for definition in self.readers.definitions:
            self._by_name.setdefault(definition.name, []).append(definition)
        self._keeps: dict[str, bool] = {}
        self._tells: dict[str, bool] = {}

    def learns(self, definition: Definition) -> bool:
        """Whether a function asks about the GPU, or uses a helper or a member that holds the answer."""
        words, helpers = definition.words, definition.unit.options.capability_helpers
        if not (words.isdisjoint(ASKING_WORDS) and words.isdisjoint(name for name, _ in helpers)):
            return True
        kept, called = self.readers.writers.keys() & words, self._by_name.keys() & words
        return any(map(self.keeps_it, sorted(kept))) or any(map(self.tells_its_caller, sorted(called)))

    def keeps_it(self, name: str) -> bool:
        """Whether a function that learns the capability writes to a member or a global of this name."""
        if name not in self._keeps:
            self._keeps[name] = False  # what recursion sees
            writers = self.readers.writers.get(name, ()) if idioms.sounds_like_capability(name) else ()
            declared = re.compile(rf"\b(?:int|auto|bool|unsigned|\w+_t)\s+{name}\b")
            self._keeps[name] = any(not declared.search(each.text) and self.learns(each) for each in writers)
        return self._keeps[name]

    def tells_its_caller(self, name: str) -> bool:
        if name not in self._tells:
            self._tells[name] = False  # what recursion sees
            helpers = (each for each in self._by_name.get(name, ()) if _may_answer(each) and self.learns(each))
            outcomes = (Observer.outcome(self, each, {}) for each in helpers)
            values = (value for each in outcomes if each for value in (each.result, *each.outputs.values()))
            self._tells[name] = any(
                PROPERTIES in value or any(varies_by_target(possibly(where), EVERY_GPU) for where in value.values())
                for value in values
            )
        return self._tells[name]


def _may_answer(definition: Definition) -> bool:
    """A query is short, and takes little more than a device and somewhere to put the answer."""
    return is_small((definition,)) and definition.function.parameters.count(",") < _MOST_PARAMETERS


class Observer(HostInterpreter):
    def __init__(self, world: Notebook, definition: Definition, owner: Type | None = None) -> None:
        super().__init__(world, definition, owner)
        world.observers.append(self)
        self._notebook = world
        # A comparison is found by the offset of its operator, and any other test by its range.
        self.tests: dict[int | Range, Test] = {}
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
        test, earlier = Test(possibly(self.state.path), truth, sides), self.tests.get(key)
        if earlier:
            either = Truth(truth.true | earlier.truth.true, truth.false | earlier.truth.false)
            test = Test(test.reach | earlier.reach, either, sides if sides == earlier.sides else None)
        self.tests[key] = test

    def execute(self, node: s.Node | None) -> None:
        if isinstance(node, s.If) and isinstance(node.otherwise, s.If):
            self.follows[self.code.span(node.otherwise.condition).start] = self.code.span(node.condition).start
        super().execute(node)

    def is_worth_following(self, overloads: tuple[Definition, ...], arguments: list[Value], is_statement: bool) -> bool:
        """Unlike a launch, a condition does not need every large callee: each is a start of its own."""
        if any(map(self.reads_capability, arguments)):
            return True
        is_helper = is_small(overloads) and are_known(arguments) and not is_statement
        return is_helper or ((is_small(overloads) or not is_statement) and any(map(self._notebook.learns, overloads)))

    def stored(self, name: str) -> Value | None:
        return super().stored(name) if self._notebook.keeps_it(name) else None

    def special_call(self, name: str, node: s.Call, is_statement: bool) -> Value | None:
        if name in VERSION_GETTERS and node.arguments:
            self.store(node.arguments[0], predefined_value("CUDART_VERSION"))
            return constant(0)
        return super().special_call(name, node, is_statement)
