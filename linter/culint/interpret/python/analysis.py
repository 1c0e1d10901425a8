"""Running a project's Python functions, with the summaries of those that have been run."""

import ast
from collections.abc import Callable, Hashable, Set
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from culint.cuda.configs import varies_by_target
from culint.cuda.truth import ALWAYS, Layered, possibly, surely
from culint.interpret.events import Decision, Summary
from culint.interpret.listener import Listener
from culint.interpret.objects import Deferred, frozen, one_result, resolved
from culint.interpret.python import calls, names, parameters, statements
from culint.interpret.python.frame import PythonFrame, PythonPolicy
from culint.interpret.python.methods import as_written
from culint.interpret.python.objects import (
    ANY_ARGUMENTS,
    NONE_VALUE,
    UNSET_VALUE,
    Arguments,
    Function,
    Instance,
    Native,
    all_parts,
)
from culint.interpret.python.work import MAX_STEPS, Result, Results, TooManyStepsError
from culint.interpret.state import Obstacle, State, joined
from culint.preprocess.values import ANY_VALUE, OPAQUE_VALUE, Value, constant
from culint.symbols.python import python_of
from culint.symbols.python_askers import askers_of
from culint.symbols.python_definitions import Definition, Module

if TYPE_CHECKING:
    from culint.preprocess.project import Project

MAX_CALL_DEPTH = 24

_HANDLERS = (statements,)  # importing it registers what it executes
_MOST_DECISIONS = 40
_CONSTRUCTORS = ("__init__", "__post_init__", "__new__")


class PythonAnalysis:
    """This one follows nothing. The methods that start with `note_` tell a subclass what becomes of followed code."""

    semantics = None
    call = staticmethod(calls.call)
    call_written = staticmethod(calls.call_written)

    def __init__(self, project: "Project", listener: Listener) -> None:
        self.code, self.askers = python_of(project), askers_of(project)
        self.policy, self.listener = PythonPolicy(), listener
        # The functions and classes that lead to native code, and the names by which code may reach them.
        self.symbols: set[Hashable] = set()
        self.followed: set[str] = set()
        self.native_names: set[str] = set()
        self.operators: dict[str, Definition] = {}  # what Python itself has registered under `torch.ops`
        self.backwards: dict[Definition, Definition] = {}  # the followed backward pass of an operator
        self.opted_in: set[Definition] = set()  # the functions whose environment variables may be set
        self.uncalled: dict[Definition, list[Definition]] = {}  # a class's followed methods that nothing calls
        self.watched: set[ast.expr] = set()  # the conditions that `watch` is told of
        self.lineages: dict[Definition, list[Definition]] = {}
        self.top: Definition | None = None  # what is being run with unknown arguments
        self.eagerness = 0  # above 0 while finding out whose followed member is taken
        self.chain = self.probe_depth = 0
        self.follows_refusals = True
        self.results = Results(project, self.followed)
        self.step = self.results.step
        self._running: list[Definition] = []
        self._unfinished: set[Hashable] = set()

    def is_running(self, definition: Definition) -> bool:
        return definition in self._running

    def holds_followed(self, value: Value) -> bool:
        return bool(self.followed) and any(self.leads(key) for part in all_parts(value) for key in part)

    def leads(self, key: Hashable) -> bool:
        if isinstance(key, Function):
            if key.definition in self.symbols:
                return True
            if not (key.captured or key.is_bare or key.definition.name == "lambda"):
                return False
            words = key.definition.facts.words
            held = (key.captured.variables.get(word) for word in words) if key.captured else ()
            return not words.isdisjoint(self.followed) or any(
                type(each) is dict and self.holds_followed(each) for each in held
            )
        return isinstance(key, Native) or (key.of if isinstance(key, Instance) else key) in self.symbols

    def may_be_native(self, owner: Hashable) -> bool:
        return False

    def call_native(self, frame: PythonFrame, tree: ast.AST, callee: Native, arguments: Arguments) -> None:
        pass

    def wants(self, frame: PythonFrame, tree: ast.stmt | ast.expr) -> bool:
        """Whether some code has a condition that is `watched`."""
        return False

    def watch(self, frame: PythonFrame, tree: ast.expr) -> None:
        pass

    def note_meaning(self, name: str, value: Value, is_certain: bool = False) -> None:
        pass

    def note_use(self, definition: Definition) -> None:
        pass

    def note_escape(self, frame: PythonFrame, tree: ast.AST, value: Value) -> None:
        """A value goes where it cannot be followed."""

    def note_holder(self, frame: PythonFrame, tree: ast.AST, place: str, value: Value) -> None:
        """A variable or a field is given followed code."""

    def generic(self, definition: Definition, is_result_read: bool = False) -> Summary | str:
        """What a function does with unknown arguments, decorators and all. A text says why it could not be run."""
        self.top = definition
        self.results.start()
        try:
            if definition.parent is None:
                return self.summary(Function(definition), ANY_ARGUMENTS, False)
            frame, callee = PythonFrame(self, definition), constant(as_written(definition))
            result = calls.call(frame, definition.node, callee, ANY_ARGUMENTS, not is_result_read)
            frame.returned.append((result, frame.state))
            frame.leave()
            return self._summed_up(frame)
        except (TooManyStepsError, RecursionError):
            return f"`{definition.name or 'the module'}` leads to more than the limit of {MAX_STEPS:,} steps of Python"

    def once(
        self, frame: PythonFrame, key: Hashable, scope: Definition, words: Set[str], run: Callable[[PythonFrame], Value]
    ) -> Value:
        """A value that is the same for whoever asks, from code with these words. Its tests become the asker's."""

        def found() -> tuple[Value, list[Decision], Obstacle | None]:
            its = PythonFrame(self, scope)
            return run(its), its.decisions, its.unseen or its.state.obstacle

        value, decisions, obstacle = self._kept(key, words, found) or (OPAQUE_VALUE, [], None)
        frame.decisions += decisions
        frame.run.unseen = obstacle or frame.run.unseen
        return value

    def _kept(self, what: Hashable, words: Set[str], run: Callable[[], Result], depth: int = 2) -> Result | None:
        """None in a cycle. `depth` stands in for that of whoever asks first."""
        key = (what, bool(self.eagerness))
        for known, work in self.results.under(key):
            self.results.reuse(work)
            return cast(Result, known)
        if what in self._unfinished:
            return None
        self._unfinished.add(what)
        outer, self.probe_depth = self.probe_depth, depth
        try:
            result, work = self.results.measured(words, run)
        finally:
            self.probe_depth = outer
            self._unfinished.remove(what)
        self.results.keep(key, result, work)
        return result

    def left_by(self, frame: PythonFrame, function: Function, arguments: Arguments, place: str) -> Value:
        definition = function.definition
        if len(self._running) >= MAX_CALL_DEPTH:
            return OPAQUE_VALUE
        parameters.bind(frame, function, arguments, {})
        frame.state.variables[place] = UNSET_VALUE if "." in place else NONE_VALUE
        frame.only_for, body = place, definition.body
        last = max((at for at, each in enumerate(body) if place in frame.module.facts(each).writes), default=len(body))
        self._run_body(frame, body[: last + 1])
        end = joined(frame.state, *(state for _, state in frame.returned))
        return resolved(end.variables.get(place, UNSET_VALUE))

    def summary(self, function: Function, arguments: Arguments, is_result_read: bool) -> Summary | str:
        """One is kept under the arguments that its run has read."""
        definition, given = function.definition, parameters.by_name(function, arguments)
        key = (function, is_result_read, bool(self.eagerness), self.probe_depth)
        values = (constant(function), *(each for each in given.values() if isinstance(each, dict)))
        is_private = definition is self.top or any(map(self.holds_followed, values))
        for (read, earlier), work in self.results.under(key, is_private):
            if all(frozen(resolved(given.get(name) or UNSET_VALUE)) == value for name, value in read.items()):
                self.results.reuse(work)
                return cast(Summary, earlier)
        if definition in self._running:
            return f"`{definition.name}` is called recursively"
        if len(self._running) >= MAX_CALL_DEPTH:
            return f"the call of `{definition.name}` is past the limit of {MAX_CALL_DEPTH} levels"
        frame, reads = PythonFrame(self, definition), dict[str, Hashable]()
        frame.is_result_read = is_result_read

        def run() -> Summary:
            parameters.bind(frame, function, arguments, reads)
            if definition in self.symbols or not self.followed.isdisjoint(definition.facts.words):
                self._survive(frame, function)
            self._run_body(frame, definition.body)
            return self._summed_up(frame)

        summary, work = self.results.measured(definition.facts.words, run)
        is_lazy = any(isinstance(key, Function | Instance) for part in all_parts(summary.result) for key in part)
        if not (is_lazy and given):  # what it returns could read more of them later
            self.results.keep(key, (reads, summary), work, is_private)
        return summary

    def _run_body(self, frame: PythonFrame, body: list[ast.stmt]) -> None:
        self._running.append(frame.definition)
        try:
            frame.run_all(body)
        finally:
            self._running.pop()

    def _survive(self, frame: PythonFrame, function: Function) -> None:
        """A function runs only where its module could be imported, and a method where its object could be made."""
        definition = function.definition
        gates: list[Module | Definition] = [*self.code.with_packages(definition.module)] if definition.parent else []
        record = names.class_of(function.receiver)
        if record and isinstance(function.receiver, Instance) and definition.name not in _CONSTRUCTORS:
            gates += [record] * ("classmethod" not in definition.decorator_names)
        _only_where_defined(frame, definition.owner or definition)
        for gate in gates:
            end = self._kept(gate, frozenset(), partial(self._end_of, gate), depth=0)
            path, decisions, obstacle = end or (ALWAYS, [], None)
            frame.state.path &= path
            frame.state.obstacle = frame.state.obstacle or obstacle
            frame.decisions += decisions

    def _end_of(self, gate: Module | Definition) -> tuple[Layered, list[Decision], Obstacle | None]:
        frame = PythonFrame(self, gate.top if isinstance(gate, Module) else gate)
        (_import if isinstance(gate, Module) else _make)(frame)
        path = frame.state.path | surely(possibly(frame.state.path) & ~frame.aborted)
        return path or ALWAYS, frame.decisions, frame.state.obstacle

    def _summed_up(self, frame: PythonFrame) -> Summary:
        ends: list[tuple[Value | Deferred, State]] = [*frame.returned, (NONE_VALUE, frame.state)]
        ends = [(value, state) for value, state in ends if state.path]
        end = joined(*(state for _, state in ends))
        wanted = [
            (resolved(value), state.path) for value, state in ends if frame.is_result_read or isinstance(value, dict)
        ]
        returns = end.path | surely(possibly(end.path) & ~frame.aborted)
        symbol: Any = frame.definition
        return Summary(
            symbol=symbol,
            result=one_result(wanted) if wanted else ANY_VALUE,
            returns=returns,
            partly_refused=frame.aborted & returns if varies_by_target(frame.aborted, possibly(returns)) else 0,
            obstacle=end.obstacle or frame.unseen,
            outputs={},
            events=self.listener.open_events(symbol, [*frame.events.values()], False),
            marks={},
            decisions=list(dict.fromkeys(frame.decisions))[-_MOST_DECISIONS:],
            used=set(),
            missed={},
            is_generic=False,
            read=(),
            callees=[],
            followed=0,
        )


def _only_where_defined(frame: PythonFrame, definition: Definition) -> None:
    """A function or a class under a module's `if`."""
    top = definition.module.top
    if definition.parent is top and any(isinstance(each, ast.If) for each in top.writers.get(definition.name, ())):
        frame.run.unseen = None
        value = names.bound_in(frame, top, definition.name)
        if where := value.get(definition if definition.is_class else Function(definition), 0):
            frame.state.path &= where
            frame.state.obstacle = frame.state.obstacle or frame.run.unseen


def _import(frame: PythonFrame) -> None:
    if frame.module.path in frame.python.code.asking:
        frame.run_all(
            [
                each
                for each in frame.definition.body
                if isinstance(each, ast.If | ast.Assert | ast.Expr)
                and frame.module.facts(each).leaves
                and "__name__" not in frame.module.facts(each).words
            ]
        )


def _make(frame: PythonFrame) -> None:
    record = frame.definition
    for name in _CONSTRUCTORS[:2]:
        if any(name in each.writers for each in names.lineage(frame, record)):
            calls.call(
                frame, record.node, names.member(frame, record.node, Instance(record), name), ANY_ARGUMENTS, True
            )
