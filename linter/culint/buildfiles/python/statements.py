"""Follows Python's statements. Both arms of an undecided `if` are followed, and what they set is merged."""

import ast
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Literal, TypeAlias

from culint.buildfiles.python.expressions import ABSENT, Expressions, Journal
from culint.buildfiles.python.values import (
    MISUSE,
    UNKNOWN,
    Context,
    Maybe,
    RaisedError,
    either,
    in_context,
    is_known,
    present,
    truth,
)
from culint.buildfiles.runs import Run
from culint.parse.python import PythonFile

Exit: TypeAlias = Literal["", "break", "continue", "return", "raise"]

_ABOUT_VERSIONS = re.compile(r"(?i)ver|major|nvcc|cuda.*\d")
_ABOUT_GPUS = re.compile(r"(?i)capabilit|(?<!se)arch|has_sm")
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


class Statements(Expressions):
    def __init__(self, run: Run, file: PythonFile) -> None:
        super().__init__(run, file)
        # Whether even a test of the toolkit is taken to pass, because it fails for all of them.
        self.is_lenient = False
        self.returns: list[Any] = []
        # How many `try` statements enclose this point, in all running functions.
        self._handlers = 0
        # The test of the nearest decided `if` around this point.
        self._around: tuple[PythonFile, ast.expr] | None = None

    def define(self, node: ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom) -> None:
        raise NotImplementedError

    def block(self, body: Sequence[ast.stmt]) -> Exit:
        if body:
            self.run.spend(len(body) >> 1 or 1)
        try:
            # The commonest kinds are told apart by their exact types, which is several times as fast as `match`.
            for node in body:
                if type(node) is ast.Assign:
                    result = self.value(node.value)
                    for target in node.targets:
                        self.bind(target, result)
                elif type(node) is ast.Expr:
                    if type(node.value) is not ast.Constant:
                        self.value(node.value)
                elif type(node) is ast.Return:
                    self.returns.append(self.value(node.value))
                    return "return"
                elif isinstance(node, _DEFINITIONS):
                    self.define(node)
                elif (
                    leaving := self._if(node.test, node.body, node.orelse)
                    if type(node) is ast.If
                    else self._other(node)
                ):
                    return leaving
        except RaisedError:
            return "raise"
        return ""

    def _other(self, node: ast.stmt) -> Exit:
        match node:
            case ast.AnnAssign(target, _, value) if value:
                self.bind(target, self.value(value))
            case ast.AugAssign(target, op, value):
                self._augment(target, op, self.value(value))
            case ast.Assert(test) if self._is_believed(test) and truth(self.value(test)) is False:
                self.run.refusal = self.file.span(test)
                return "raise"
            case ast.For() | ast.While():
                return self._loop(node)
            case ast.Try():
                return self._try(node)
            case ast.With(items, body):
                for item in items:
                    value = self.value(item.context_expr)
                    if item.optional_vars:
                        self.bind(item.optional_vars, value if isinstance(value, dict) else UNKNOWN)
                return self.block(body)
            case ast.Global(names):
                self.scopes[0].setdefault(" globals", set()).update(names)
            case ast.Raise() if not self.is_lenient or self._handlers:
                return "raise"
            case ast.Break() | ast.Continue():
                return "break" if isinstance(node, ast.Break) else "continue"
            case ast.Match():
                self._forget(node)
        return ""

    def _forget(self, node: ast.stmt) -> None:
        """A statement that is not followed may change any variable in it."""
        for name in ast.walk(node):
            if isinstance(name, ast.Name) and (isinstance(name.ctx, ast.Store) or isinstance(self.value(name), list)):
                self.bind(name, UNKNOWN)

    def _augment(self, target: ast.expr, op: ast.operator, value: Any) -> None:
        old, new = self.value(target), UNKNOWN
        if isinstance(old, list) and isinstance(op, ast.Add):
            self.change_list(old, "extend", [value])
            return
        with suppress(*MISUSE):
            new = self.combine(old, op, value)
        self.bind(target, new)

    def change_list(self, owner: list[Any], name: str, arguments: list[Any]) -> Any:
        if name in ("append", "extend", "insert"):
            added = self.items(arguments[0]) if name == "extend" else arguments[-1:]
            at = arguments[0] if name == "insert" and isinstance(arguments[0], int) else len(owner)
            owner[at:at] = [in_context(item, self.context) for item in added]
        elif name == "remove" and self.context and is_known(arguments):
            doubt = frozenset({(self.new_question(), True)})
            owner[:] = [in_context(item, doubt) if present(item) == arguments[0] else item for item in owner]
        elif name in ("sort", "reverse") and not is_known(owner):
            return None
        elif (self.context and name not in ("sort", "reverse")) or not is_known([owner, arguments]):
            owner.append(UNKNOWN)
            return UNKNOWN
        else:
            return getattr(owner, name)(*arguments)
        return None

    def _try(self, node: ast.Try) -> Exit:
        was_trying, self.is_trying = self.is_trying, bool(node.handlers) or self.is_trying
        self._handlers += bool(node.handlers)
        try:
            leaving = self.block(node.body)
        finally:
            self.is_trying = was_trying
            self._handlers -= bool(node.handlers)
        if leaving == "raise" and node.handlers:
            leaving = self.block(node.handlers[0].body)
        else:
            leaving = leaving or self.block(node.orelse)
        return self.block(node.finalbody) or leaving

    def _if(self, test: ast.expr, body: Sequence[ast.stmt], orelse: Sequence[ast.stmt]) -> Exit:
        holds = truth(self.value(test))
        if (_gives_up(body) or _gives_up(orelse)) and (
            holds is None or not (self._handlers or self._is_believed(test) or _is_choice(body, orelse))
        ):
            # Whatever the script insists on, other than a toolkit, the user will have provided.
            holds = not _gives_up(body)
        if holds is None:
            return self._both_arms(lambda: self.block(body), lambda: self.block(orelse))
        self.run.refusal, outer = None, self._around
        self._around = (self.file, test)
        try:
            leaving = self.block(body if holds else orelse)
        finally:
            self._around = outer
        if leaving == "raise":
            self.run.refusal = self.run.refusal or self.file.span(test)
        return leaving

    def _is_believed(self, test: ast.expr) -> bool:
        """Whether the script really stops if it fails this test."""
        if self.is_strict or self.is_lenient:
            return self.is_strict
        source = self.file.source(test)
        if self._around and _ABOUT_GPUS.search(source):
            # It refuses some GPUs under some toolkits.
            source += self._around[0].source(self._around[1])
        return bool(_ABOUT_VERSIONS.search(source))

    def _both_arms(self, yes: Callable[[], Exit], no: Callable[[], Exit], only_if: Context = frozenset()) -> Exit:
        question, context, outer = self.new_question(), self.context, self.journal
        exits: list[Exit] = []
        before: Journal = {}
        after: list[dict[Any, Any]] = []
        try:
            for answer, arm in ((True, yes), (False, no)):
                journal: Journal = {}
                self.journal = journal
                self.context = context | (only_if if only_if and answer else {(question, answer)})
                exits.append(arm())
                after.append({entry: owner.get(key, ABSENT) for entry, (owner, key, _) in journal.items()})
                for owner, key, old in journal.values():
                    owner.pop(key, None) if old is ABSENT else owner.__setitem__(key, old)
                before |= journal
        finally:
            self.context, self.journal = context, outer
        self.run.spend(len(before) >> 2)
        for entry, (owner, key, old) in before.items():
            ended = ("raise", "return") if owner is self.scopes[0] else ("raise",)
            values = [changes.get(entry, old) for changes, how in zip(after, exits, strict=True) if how not in ended]
            # What only one arm defines is taken as defined.
            if values := [value for value in values if value is not ABSENT]:
                self.store(owner, key, either(values[0], values[-1], question))
        if bool(exits[0]) == bool(exits[1]):
            return exits[0] if exits[0] != "raise" else exits[1]
        if "raise" not in exits:
            # What follows runs only after the arm that goes on.
            self.context = context | {(question, not exits[0])}
        return ""

    def _loop(self, node: ast.For | ast.While) -> Exit:
        context = self.context
        items = iter(self.items(self.value(node.iter))) if isinstance(node, ast.For) else None
        leaving: Exit = ""
        may_have_left = False
        while leaving in ("", "continue"):
            self.run.spend()
            self.context = context
            item = None
            if isinstance(node, ast.While):
                if (holds := truth(self.value(node.test))) is None:
                    self._forget(node)
                if not holds:
                    break
            elif items is None or (item := next(items, ABSENT)) is ABSENT:
                break
            else:
                self.bind(node.target, present(item))
            if isinstance(item, Maybe):
                leaving = self._both_arms(lambda: self.block(node.body), lambda: "", item.context)
            else:
                leaving = self.block(node.body)
            may_have_left |= self.context != context
            if isinstance(node, ast.While) and self.context != context:
                # It ends when something unknown says so.
                self._forget(node)
                leaving = "break"
        self.context = context
        if may_have_left and node.orelse and leaving in ("", "continue"):
            return self._both_arms(lambda: self.block(node.orelse), lambda: "")
        return self.block(node.orelse) if leaving in ("", "continue") else "" if leaving == "break" else leaving


def _gives_up(body: Sequence[ast.stmt]) -> bool:
    last = body[-1] if body else None
    if type(last) is ast.Expr and type(last.value) is ast.Call:
        return "exit" in (getattr(last.value.func, "id", ""), getattr(last.value.func, "attr", ""))
    return type(last) is ast.Raise


def _is_choice(body: Sequence[ast.stmt], orelse: Sequence[ast.stmt]) -> bool:
    """The last rung of a ladder that ends in `else: raise`: to take it by force would pick a list at random."""
    return _gives_up(orelse) and any(isinstance(node, ast.Return | ast.Assign) for node in body)
