"""Listening to the host interpreter for each test, and the path that reaches it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from culint.checks.conditions.measures import measure_of
from culint.checks.conditions.shapes import Range
from culint.cuda.configs import EVERY_GPU, Configs, varies_by_target
from culint.cuda.idioms import VERSION_GETTERS
from culint.cuda.truth import Truth, possibly
from culint.interpret.analysis import RECURSION, Analysis
from culint.interpret.assigning import update
from culint.interpret.call import Call
from culint.interpret.frame import Frame
from culint.interpret.listener import Listener
from culint.interpret.policies.readers import Readers
from culint.parse import syntax as s
from culint.preprocess.presence import predefined_value
from culint.preprocess.unit import Unit
from culint.preprocess.values import Value, binary, constant, truth_of
from culint.source.unknowns import Kind, Unknown
from culint.symbols.function import Function

HOST_CONDITIONS = Kind(
    "functions that test the GPU",
    ("constant-capability-check", "invalid-arch-value", "invalid-version-value", "split-version-compare"),
)
_RUNS = 3  # of a long function: its conditions are the same for every caller
# Past this many statements below one start, only short functions that give a result are followed.
_STEPS = 200
_CALLS = 100  # below one start


class Test(NamedTuple):
    reach: Configs
    truth: Truth
    sides: tuple[Value, Value] | None = None


class Tests:
    """Those that one run of a function makes in one file."""

    def __init__(self) -> None:
        # A comparison is found by the offset of its operator, and any other test by its range.
        self.by_place: dict[int | Range, Test] = {}
        self.anchors: set[int] = set()  # the offsets of those that tell GPUs or toolkits apart
        # The start of an `else if`'s condition, and that of the condition before it.
        self.follows: dict[int, int] = {}

    def add(self, key: int | Range, test: Test) -> None:
        """A test that means two things, as in a loop, is taken for one that can go either way."""
        if earlier := self.by_place.get(key):
            either = Truth(test.truth.true | earlier.truth.true, test.truth.false | earlier.truth.false)
            test = Test(test.reach | earlier.reach, either, test.sides if test.sides == earlier.sides else None)
        self.by_place[key] = test


class Observer(Listener):
    """Keeps each run apart, because a helper's conditions mean something only with its callers' arguments."""

    words = VERSION_GETTERS

    def __init__(self, readers: Readers) -> None:
        self._readers = readers
        self.runs: dict[tuple[Frame, Unit], Tests] = defaultdict(Tests)
        self._last_step = 0

    def start(self, analysis: Analysis) -> None:
        self._last_step = analysis.steps + _STEPS
        analysis.most_runs = _CALLS

    def follows(self, frame: Frame, call: Call, function: Function) -> bool | None:
        """A condition does not need the callees that only check the GPU: each is a start of its own."""
        is_helper = function.is_model or (function.is_short and not call.is_statement)
        is_late = frame.analysis.steps > self._last_step and not is_helper
        if any(map(frame.varies, call.telling)):
            if is_late and not frame.analysis.runs[function]:
                reason = f"the call of `{call.name}` is past the limit of {_STEPS} statements below one function"
                self.past_a_limit(frame, call, reason, [function])
            return not is_late and (function.is_short or frame.analysis.runs[function] < _RUNS)
        if is_late:
            return False
        is_idle = call.is_statement and (not self._readers.of(function).told or not len(call))
        return False if is_idle and not function.is_model else None

    def past_a_limit(self, frame: Frame, call: Call, reason: str, functions: Sequence[Function]) -> None:
        is_told = any(measure_of(each, EVERY_GPU) for each in call.telling)
        if is_told and frame.symbol and not frame.symbol.is_model and reason is not RECURSION:
            unknown = Unknown(reason, span=frame.span(call.callee))
            frame.analysis.project.leave_undecided(HOST_CONDITIONS, frame.symbol.span, unknown)

    def call(self, frame: Frame, call: Call) -> Value | None:
        if call.name not in VERSION_GETTERS or not len(call):
            return None
        update(frame, call.nodes[0], lambda _: predefined_value("CUDART_VERSION"))
        return constant(0)

    def comparison(self, frame: Frame, node: s.Binary, left: Value, right: Value) -> None:
        code = frame.semantics.codes.of(node)
        for text, offset, origin in () if code.is_model else code.rendering.tokens_of(node.left.end, node.right.start):
            if text == node.operator and origin is None:
                unit, at = code.unit.locate(offset)
                tests = self.runs[frame, unit]
                tests.add(at, Test(possibly(frame.state.path), truth_of(binary(text, left, right)), (left, right)))
                if measure_of(left, EVERY_GPU) or measure_of(right, EVERY_GPU):
                    tests.anchors.add(at)

    def test(self, frame: Frame, node: s.Node, truth: Truth) -> None:
        code = frame.semantics.codes.of(node)
        if isinstance(node, s.Name | s.Call | s.Member) and not code.is_model and not code.is_from_macro(node):
            span = code.span(node)
            tests = self.runs[frame, code.unit.project.unit(span.path)]
            tests.add((span.start, span.end), Test(possibly(frame.state.path), truth))
            if varies_by_target(truth.certain, EVERY_GPU):
                tests.anchors.add(span.start)

    def statement(self, frame: Frame, node: s.Node) -> None:
        if isinstance(node, s.If) and isinstance(node.otherwise, s.If) and not frame.code.is_model:
            first, second = frame.span(node.condition), frame.span(node.otherwise.condition)
            self.runs[frame, frame.code.unit.project.unit(second.path)].follows[second.start] = first.start
