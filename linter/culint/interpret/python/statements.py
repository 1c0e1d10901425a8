"""Python's statements. Those that bear on nothing of interest run only if something reads what they write."""

import ast
import re
from collections.abc import Hashable
from functools import partial

from culint.cuda.truth import possibly, surely
from culint.interpret.branching import branch, operation, split
from culint.interpret.frame import handles
from culint.interpret.joining import alternatives, rejoin
from culint.interpret.loops import MAX_UNROLLED, inside_loop
from culint.interpret.objects import Deferred, resolved
from culint.interpret.python import names
from culint.interpret.python.expressions import assign, closure, items_of
from culint.interpret.python.frame import STATEMENTS, PythonFrame
from culint.interpret.python.objects import NONE_VALUE, UNSET_VALUE, derived_from, truth_in_python
from culint.interpret.state import Obstacle, Variables, doubted, joined
from culint.interpret.statements import jump
from culint.parse import syntax as s
from culint.preprocess.values import ANY_VALUE, Value, constant, from_truth
from culint.symbols.python_definitions import last_name

_MAY_REFUSE = re.compile(r"(?i)check|require|ensure|verify|validate|assert|select|choose|resolve")
_CATCHES_LAUNCHES = frozenset(("", "Exception", "BaseException", "RuntimeError", "AcceleratorError"))


@handles(STATEMENTS, ast.stmt)
def _statement(frame: PythonFrame, tree: ast.stmt) -> None:
    frame.python.step()
    if isinstance(tree, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        _definition(frame, tree)
        return
    facts = frame.module.facts(tree)
    called = getattr(getattr(tree, "value", None), "func", None)
    if frame.only_for:
        is_needed = facts.jumps or frame.only_for in facts.writes or isinstance(tree, ast.Raise) or frame.is_controlled
        is_needed |= frame.is_trying and facts.leaves
    else:
        is_needed = facts.leaves or bool(called and _MAY_REFUSE.search(last_name(called)))
    if is_needed or frame.leads_to_followed(tree):
        _now(frame, tree)
    elif facts.writes:
        later = _Later(frame, tree)
        frame.state.variables.update((place, Deferred(partial(later.variable, place))) for place in facts.writes)


def _now(frame: PythonFrame, tree: ast.stmt) -> None:
    if handler := STATEMENTS.get(type(tree)):
        handler(frame, tree)


class _Later:
    def __init__(self, frame: PythonFrame, tree: ast.stmt) -> None:
        self._frame, self._tree, self._before = frame, tree, dict(frame.state.variables)
        self._after: Variables | None = None

    def variable(self, place: Hashable) -> Value:
        return self._frame.aside(self._before, partial(self._read, place))

    def _read(self, place: Hashable, frame: PythonFrame) -> Value:
        if self._after is None:
            self._after = {}
            _now(frame, self._tree)
            self._after = frame.state.variables
        return resolved(self._after.get(place, UNSET_VALUE))


def _definition(frame: PythonFrame, tree: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
    is_class = isinstance(tree, ast.ClassDef)
    value = constant(frame.module.definition(tree, frame.definition)) if is_class else closure(frame, tree)
    frame.state.variables[tree.name] = value
    if frame.definition.parent and not frame.definition.is_class and frame.leads_to_followed(tree):
        frame.leading_names.add(tree.name)


@handles(STATEMENTS, ast.Import, ast.ImportFrom)
def _import(frame: PythonFrame, tree: ast.Import | ast.ImportFrom) -> None:
    for alias in tree.names:
        find = partial(names.imported, statement=tree, alias=alias)
        frame.state.variables[alias.asname or alias.name.partition(".")[0]] = Deferred(partial(frame.aside, {}, find))


@handles(STATEMENTS, ast.Expr)
def _expression(frame: PythonFrame, tree: ast.Expr) -> None:
    if isinstance(tree.value, ast.Call):
        frame.python.call_written(frame, tree.value, is_statement=True)
    else:
        frame.evaluate(tree.value)


@handles(STATEMENTS, ast.Assign, ast.AnnAssign)
def _assignment(frame: PythonFrame, tree: ast.Assign | ast.AnnAssign) -> None:
    if tree.value:
        value = frame.evaluate(tree.value)
        for target in tree.targets if isinstance(tree, ast.Assign) else [tree.target]:
            assign(frame, target, value)


@handles(STATEMENTS, ast.AugAssign)
def _update(frame: PythonFrame, tree: ast.AugAssign) -> None:
    assign(frame, tree.target, frame.evaluate(ast.copy_location(ast.BinOp(tree.target, tree.op, tree.value), tree)))


@handles(STATEMENTS, ast.Return)
def _return(frame: PythonFrame, tree: ast.Return) -> None:
    if isinstance(tree.value, ast.Call) and not frame.is_result_read and frame.leads_to_followed(tree):
        value: Value | Deferred = frame.python.call_written(frame, tree.value, is_statement=True)
    elif tree.value and frame.is_result_read:
        value = frame.evaluate(tree.value)
    else:
        value = frame.later([tree.value])[0] if tree.value else NONE_VALUE
    frame.returned.append((value, frame.state))
    frame.leave()


@handles(STATEMENTS, ast.Raise)
def _raise(frame: PythonFrame, tree: ast.stmt) -> None:
    frame.stop(frame.node(tree))


@handles(STATEMENTS, ast.Assert)
def _assert(frame: PythonFrame, tree: ast.Assert) -> None:
    branch(frame, frame.condition(tree.test), lambda: None, partial(_raise, frame, tree))


@handles(STATEMENTS, ast.Break, ast.Continue)
def _jump(frame: PythonFrame, tree: ast.stmt) -> None:
    jump(frame, s.Jump(0, 0, "break" if isinstance(tree, ast.Break) else "continue"))


@handles(STATEMENTS, ast.If)
def _if(frame: PythonFrame, tree: ast.If) -> None:
    branch(frame, frame.condition(tree.test), partial(frame.run_all, tree.body), partial(frame.run_all, tree.orelse))


@handles(STATEMENTS, ast.With, ast.AsyncWith)
def _with(frame: PythonFrame, tree: ast.With) -> None:
    for item, value in zip(tree.items, frame.later([each.context_expr for each in tree.items]), strict=True):
        if item.optional_vars:
            assign(frame, item.optional_vars, value)
    frame.run_all(tree.body)


def _round(frame: PythonFrame, body: list[ast.stmt]) -> None:
    frame.continues = []
    frame.run_all(body)
    frame.state = joined(frame.state, *frame.continues)


@handles(STATEMENTS, ast.For, ast.AsyncFor)
def _for(frame: PythonFrame, tree: ast.For) -> None:
    source = frame.evaluate(tree.iter)
    items = items_of(source) if frame.loop_depth < 2 else None
    if not items:
        frame.python.note_escape(frame, tree.iter, source)
    with inside_loop(frame, repeats=True):
        for item in items if items and len(items) <= MAX_UNROLLED else [derived_from(source)]:
            if frame.state.path:
                assign(frame, tree.target, item)
                _round(frame, tree.body)
        frame.run_all(tree.orelse)


@handles(STATEMENTS, ast.While)
def _while(frame: PythonFrame, tree: ast.While) -> None:
    with inside_loop(frame, repeats=True) as skipped:
        frame.state, never = split(frame, frame.condition(tree.test))
        skipped.append(never.within(~surely(possibly(frame.state.path))))
        _round(frame, tree.body)


@handles(STATEMENTS, ast.Try, ast.TryStar)
def _try(frame: PythonFrame, tree: ast.Try) -> None:
    """Imports and libraries are taken to work, so a handler runs only for the GPUs that the body refuses."""
    entry, before, events = frame.state.on(frame.state.path), frame.aborted, set(frame.events)
    frame.aborted, returns = 0, len(frame.returned)
    was_trying, frame.is_trying = frame.is_trying, True
    frame.run_all(tree.body)
    frame.is_trying = was_trying
    raised, frame.aborted = frame.aborted if tree.handlers else 0, before | frame.aborted
    if any(map(_falls_back, tree.handlers)):
        for key in frame.events.keys() - events:
            event = frame.events[key]
            event.reach = doubted(event.reach, frame.universe)
            event.obstacle = Obstacle("a failure of the call is caught here", frame.node(tree.body[0]))
    frame.run_all(tree.orelse)
    went_on = joined(frame.state, *(state for _, state in frame.returned[returns:]))
    if (caught := entry.within(surely(raised & ~possibly(went_on.path)))).path:
        ended, frame.state = frame.state, caught
        alternatives(
            frame, caught, [(caught.on(caught.path), partial(frame.run_all, each.body)) for each in tree.handlers]
        )
        rejoin(frame, entry, [ended, frame.state])
    frame.run_all(tree.finalbody)


def _falls_back(handler: ast.ExceptHandler) -> bool:
    kinds = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type or handler]
    return not _CATCHES_LAUNCHES.isdisjoint(map(last_name, kinds)) and not isinstance(handler.body[-1], ast.Raise)


@handles(STATEMENTS, ast.Match)
def _match(frame: PythonFrame, tree: ast.Match) -> None:
    subject = frame.evaluate(tree.subject)

    def from_case(index: int) -> None:
        for case in tree.cases[index : index + 1]:
            test: s.Node = frame.node(tree.subject, partial(_matches, frame, case.pattern, subject))
            if case.guard:
                test = s.Binary(test.start, test.end, "&&", test, frame.condition(case.guard))
            branch(frame, test, partial(frame.run_all, case.body), partial(from_case, index + 1))

    from_case(0)


def _matches(frame: PythonFrame, pattern: ast.pattern, subject: Value) -> Value:
    if isinstance(pattern, ast.MatchValue):
        node = frame.node(pattern.value)
        return operation(frame, s.Binary(node.start, node.end, "==", node, node), subject, frame.value(node))
    if isinstance(pattern, ast.MatchAs):
        frame.state.variables[pattern.name] = subject
        return _matches(frame, pattern.pattern, subject) if pattern.pattern else constant(1)
    if isinstance(pattern, ast.MatchOr):
        parts = [_matches(frame, each, subject) for each in pattern.patterns]
    elif isinstance(pattern, ast.MatchSequence) and len(items := items_of(subject) or []) == len(pattern.patterns):
        parts = [_matches(frame, *pair) for pair in zip(pattern.patterns, items, strict=True)] or [ANY_VALUE]
    else:
        return derived_from(subject)
    whole = truth_in_python(parts[0])
    for part in map(truth_in_python, parts[1:]):
        whole = whole.either(part) if isinstance(pattern, ast.MatchOr) else whole.both(part)
    return from_truth(whole)
