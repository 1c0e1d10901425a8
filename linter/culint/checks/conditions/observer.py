"""The host interpreter, noting each test and the path that reaches it."""

from typing import NamedTuple

from culint.checks.conditions.capability_words import VERSION_GETTERS, sounds_like_one
from culint.checks.conditions.measures import measure_of
from culint.checks.conditions.shapes import Range
from culint.cuda.configs import EVERY_GPU, Configs, varies_by_target
from culint.cuda.truth import Truth, possibly
from culint.interpret.flow.branching import place_of
from culint.interpret.flow.calls import is_small
from culint.interpret.flow.things import Type
from culint.interpret.flow.world import World
from culint.interpret.host.capability import PARTS
from culint.interpret.host.interpreter import HostInterpreter
from culint.parse import syntax as s
from culint.preprocess.presence import predefined_value
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.preprocess.values import COMPARISONS, VERDICT_VALUE, Value, binary, constant, truth_of
from culint.symbols.definition import Definition

_PAIR = ("first", "second")


class Test(NamedTuple):
    reach: Configs
    truth: Truth
    sides: tuple[Value, Value] | None = None


class Notebook(World):
    """Keeps every activation, because a helper's conditions mean something only with its callers' arguments."""

    def __init__(self, project: Project) -> None:
        super().__init__(project, set())
        self.observers: list[Observer] = []
        # The names of the functions that are known to learn the capability.
        self.helpers: set[str] = set()
        # What each file writes to a member or a global of some name.
        self.kept: dict[str, list[tuple[Unit, Value]]] = {}

    def kept_for(self, name: str, reader: Unit) -> Value | None:
        """A name means the same to two files if both include one that has it."""
        project = self.project
        if name not in self.kept:
            return None
        holders = sum(unit.bit for unit in project.mentioning(name)) & project.includes.closure(reader)
        values = [value for writer, value in self.kept[name] if project.includes.closure(writer) & holders]
        return values[0] if values and all(value == values[0] for value in values) else None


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

    def is_worth_resolving(self, name: str, arguments: list[Value], is_statement: bool, is_method: bool) -> bool:
        return name in self._notebook.helpers or any(map(self.reads_capability, arguments))

    def is_worth_following(self, overloads: tuple[Definition, ...], arguments: list[Value], is_statement: bool) -> bool:
        """Unlike a launch, a condition does not need the large callees: each is a start of its own."""
        return is_small(overloads)

    def nonlocal_name(self, node: s.Name) -> Value:
        """Looking a name up reads headers, which is worth it only for what may be a capability or a bound on one."""
        is_of_interest = node.name.lower().startswith("cu") or sounds_like_one(node.name)
        return super().nonlocal_name(node) if is_of_interest else VERDICT_VALUE

    def field_position(self, node: s.Member, size: int) -> int | None:
        """The members of a pair need no search for a struct that has them."""
        is_of_pair = size == 2 and node.member.name in _PAIR
        return _PAIR.index(node.member.name) if is_of_pair else super().field_position(node, size)

    def wrote(self, target: s.Node, value: Value) -> None:
        name = (place_of(target) or "").rpartition(".")[2]
        is_local = isinstance(target, s.Name) and name in self.types
        if not is_local and sounds_like_one(name) and self.reads_capability(value):
            self._notebook.kept.setdefault(name, []).append((self.definition.unit, value))

    def stored(self, name: str) -> Value | None:
        return None if name in PARTS else self._notebook.kept_for(name, self.definition.unit)

    def special_call(self, name: str, node: s.Call, is_statement: bool) -> Value | None:
        if name in VERSION_GETTERS and node.arguments:
            self.store(node.arguments[0], predefined_value("CUDART_VERSION"))
            return constant(0)
        return super().special_call(name, node, is_statement)
