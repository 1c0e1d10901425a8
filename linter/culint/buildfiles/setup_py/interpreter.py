"""Follows a setup script's statements for one toolkit, and notes the extensions that it declares."""

import ast
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Literal, TypeAlias

from culint.buildfiles.setup_py.expressions import MISUSE, Expressions, either
from culint.buildfiles.setup_py.extensions import Extension, declared
from culint.buildfiles.setup_py.library import Library
from culint.buildfiles.setup_py.script import Script
from culint.buildfiles.setup_py.values import UNKNOWN, Function, Maybe, Method, Unknown, in_context, is_known, truth
from culint.buildfiles.unknowns import TooDynamicError

Exit: TypeAlias = Literal["", "break", "continue", "return", "raise"]

MAX_CALL_DEPTH = 24
_EXTENSIONS = ("CUDAExtension", "CppExtension")
_PARAMETERS = ("name", "sources")
_EXITS = ("sys.exit", "exit", "quit")


class _RaisedError(Exception):
    """The script raised, inside a call."""


class Interpreter(Expressions):
    def __init__(self, script: Script, library: Library, check_time: Callable[[], None]) -> None:
        super().__init__(script, library, check_time)
        self.extensions: list[Extension] = []
        self.called: set[ast.AST] = set()
        self.patches_torch = False
        # The innermost test that was decided on the way to the latest `raise`.
        self.refusal: ast.expr | None = None
        self._returns: list[Any] = []
        self._depth = 0

    def run(self, body: Sequence[ast.stmt]) -> Exit:
        for statement in body:
            self.spend(1)
            try:
                if leaving := self._statement(statement):
                    return leaving
            except _RaisedError:
                return "raise"
        return ""

    def _statement(self, node: ast.stmt) -> Exit:
        match node:
            case ast.Expr(value):
                self.value(value)
            case ast.Assign(targets, value):
                result = self.value(value)
                for target in targets:
                    self._assign(target, result)
            case ast.AnnAssign(target, _, value) if value:
                self._assign(target, self.value(value))
            case ast.AugAssign(target, op, value):
                self._augment(target, op, self.value(value))
            case ast.If(test, body, orelse):
                return self._if(test, body, orelse)
            case ast.Assert(test) if self._is_about_versions(test) and truth(self.value(test)) is False:
                self.refusal = test
                return "raise"
            case ast.For() | ast.While():
                return self._loop(node)
            case ast.Try(body, handlers, orelse, final):
                leaving = self.run(body) or self.run(orelse)
                leaving = self.run(handlers[0].body) if leaving == "raise" and handlers else leaving
                return self.run(final) or leaving
            case ast.With(items, body):
                for item in items:
                    if item.optional_vars:
                        self.bind(item.optional_vars, UNKNOWN)
                return self.run(body)
            case ast.FunctionDef(name):
                self.scopes[0][name] = Function(node, self.scopes)
            case ast.ClassDef(name):
                self.scopes[0][name] = UNKNOWN
            case ast.Import(names):
                for alias in names:
                    top = alias.name.partition(".")[0]
                    self.scopes[0][alias.asname or top] = Unknown(alias.name if alias.asname else top)
            case ast.ImportFrom(module, names):
                for alias in names:
                    self.scopes[0][alias.asname or alias.name] = self.library.resolve(f"{module}.{alias.name}")
            case ast.Global(names):
                self.scopes[0].setdefault(" globals", set()).update(names)
            case ast.Return(value):
                self._returns.append(self.value(value))
                return "return"
            case ast.Raise():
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
                self._assign(name, UNKNOWN)

    def _assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Attribute):
            owner = self.value(target.value)
            self.patches_torch |= (
                isinstance(owner, Unknown) and "cpp_extension" in owner.name and "ninja" in target.attr
            )
        elif isinstance(target, ast.Name) and target.id in self.scopes[0].get(" globals", ()):
            self.store(self.scopes[-1], target.id, value)
        else:
            self.bind(target, value)

    def _augment(self, target: ast.expr, op: ast.operator, value: Any) -> None:
        old, new = self.value(target), UNKNOWN
        if isinstance(old, list) and isinstance(op, ast.Add):
            self._change_list(old, "extend", [value])
            return
        with suppress(*MISUSE):
            new = self.combine(old, op, value)
        self._assign(target, new)

    def _if(self, test: ast.expr, body: Sequence[ast.stmt], orelse: Sequence[ast.stmt]) -> Exit:
        holds = truth(self.value(test))
        if (_gives_up(body) or _gives_up(orelse)) and (holds is None or not self._is_about_versions(test)):
            # Whatever the script insists on, other than a toolkit, the user will have provided.
            holds = not _gives_up(body)
        if holds is None:
            return self._both_arms(body, orelse)
        self.refusal = None
        if (leaving := self.run(body if holds else orelse)) == "raise":
            self.refusal = self.refusal or test
        return leaving

    def _is_about_versions(self, test: ast.expr) -> bool:
        return re.search(r"(?i)ver|major|nvcc|cuda.*\d", self.script.source(test)) is not None

    def _both_arms(self, body: Sequence[ast.stmt], orelse: Sequence[ast.stmt]) -> Exit:
        question, context, scope = self.new_question(), self.context, self.scopes[0]
        before, after, exits = dict(scope), [], []
        self.spend(len(scope) >> 3)
        for answer, arm in ((True, body), (False, orelse)):
            scope.clear()
            scope.update(before)
            self.context = context | {(question, answer)}
            exits.append(self.run(arm))
            after.append(dict(scope))
        self.context = context
        if bool(exits[0]) != bool(exits[1]):
            # What follows runs only after the arm that goes on.
            scope.clear()
            scope.update(after[bool(exits[0])])
            self.context = context | {(question, not exits[0])}
            return ""
        for name, value in after[0].items():
            scope[name] = either(value, after[1].get(name, value), question)
        return exits[0] if exits[0] != "raise" else exits[1]

    def _loop(self, node: ast.For | ast.While) -> Exit:
        context = self.context
        items = iter(self.items(self.value(node.iter))) if isinstance(node, ast.For) else None
        leaving: Exit = ""
        while leaving in ("", "continue"):
            self.spend(1)
            self.context = context
            if isinstance(node, ast.While):
                if (holds := truth(self.value(node.test))) is None:
                    self._forget(node)
                if not holds:
                    break
            elif items is None or (item := next(items, self)) is self:
                break
            else:
                self.context = context | item.context if isinstance(item, Maybe) else context
                self.bind(node.target, item.value if isinstance(item, Maybe) else item)
            leaving = self.run(node.body)
        self.context = context
        return self.run(node.orelse) if leaving in ("", "continue") else "" if leaving == "break" else leaving

    def call(self, node: ast.Call) -> Any:
        callee, arguments = self.value(node.func), self.spread(node.args)
        keywords: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.value(keyword.value)
            keywords.update(
                {keyword.arg: value} if keyword.arg else value if isinstance(value, dict) else {"": UNKNOWN}
            )
        if isinstance(callee, Unknown) and callee.name.endswith(_EXTENSIONS):
            given = dict(zip(_PARAMETERS, arguments, strict=False)) | keywords
            self.extensions.append(declared(self, node, callee.name.endswith("CUDAExtension"), given))
            return UNKNOWN
        return self._apply(callee, arguments, keywords)

    def _apply(self, callee: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if isinstance(callee, Function):
            return self._invoke(callee, arguments, keywords)
        if isinstance(callee, Method):
            return self._call_method(callee, arguments, keywords)
        name = callee.name if isinstance(callee, Unknown) else ""
        if name in _EXITS:
            raise _RaisedError
        if name in ("list", "tuple") and len(arguments) == 1:
            items = self.items(arguments[0])
            return tuple(items) if name == "tuple" and is_known(items) else items
        if name in ("sorted", "set") and len(arguments) == 1 and not is_known(arguments):
            return self.items(arguments[0])
        if name == "map" and len(arguments) == 2:
            return [self._apply(arguments[0], [item], {}) for item in self.items(arguments[1])]
        if name == "dict" and not arguments:
            return keywords
        if self.script.is_own_module(name):
            # A helper that is not in sight may add flags to any list that it is given.
            for argument in arguments:
                if isinstance(argument, list):
                    argument.append(UNKNOWN)
        return self.library.call(name, arguments, keywords)

    def _call_method(self, method: Method, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        owner, name = method
        if isinstance(owner, list) and name in (
            "append",
            "extend",
            "insert",
            "remove",
            "pop",
            "clear",
            "sort",
            "reverse",
        ):
            return self._change_list(owner, name, arguments)
        if isinstance(owner, dict) and name == "setdefault":
            return owner.setdefault(*arguments)
        if isinstance(owner, dict) and name == "update":
            for key, value in dict(*arguments, **keywords).items():
                self.store(owner, key, value)
            return None
        if isinstance(owner, set) and name in ("add", "update", "remove", "discard"):
            if self.context or not is_known(arguments):
                return owner.add(UNKNOWN)
            return getattr(owner, name)(*arguments)
        return self.library.call_method(owner, name, arguments, keywords)

    def _change_list(self, owner: list[Any], name: str, arguments: list[Any]) -> Any:
        if name in ("append", "extend", "insert"):
            added = self.items(arguments[0]) if name == "extend" else arguments[-1:]
            owner += [in_context(item, self.context) for item in added]
        elif self.context or not is_known([owner, arguments]):
            owner.append(UNKNOWN)
        else:
            return getattr(owner, name)(*arguments)
        return None

    def _invoke(self, function: Function, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        node, parameters = function.node, function.node.args
        if self._depth >= MAX_CALL_DEPTH:
            raise TooDynamicError(f"calls nest deeper than the limit of {MAX_CALL_DEPTH}")
        self.called.add(node)
        names = [parameter.arg for parameter in (*parameters.posonlyargs, *parameters.args)]
        local = dict.fromkeys(names, UNKNOWN) | dict(
            zip(names[::-1], map(self.value, parameters.defaults[::-1]), strict=False)
        )
        local.update(zip((p.arg for p in parameters.kwonlyargs), map(self.value, parameters.kw_defaults), strict=True))
        if parameters.vararg:
            local[parameters.vararg.arg] = arguments[len(names) :]
        if parameters.kwarg:
            local[parameters.kwarg.arg] = {name: value for name, value in keywords.items() if name not in local}
        local |= dict(zip(names, arguments, strict=False)) | keywords
        outer = self.scopes, self.context, self._returns, self._depth
        self.scopes, self._returns, self._depth = (local, *function.closure), [], self._depth + 1
        try:
            if isinstance(node, ast.Lambda):
                return self.value(node.body)
            if (leaving := self.run(node.body)) == "raise" and self.context == outer[1]:
                raise _RaisedError
            result, *others = self._returns + [None] * (not leaving) or [UNKNOWN]
            for other in others:
                result = either(result, other, self.new_question())
            return result
        finally:
            self.scopes, self.context, self._returns, self._depth = outer


def _gives_up(body: Sequence[ast.stmt]) -> bool:
    match body:
        case [*_, ast.Raise() | ast.Expr(ast.Call(ast.Name("exit") | ast.Attribute(_, "exit")))]:
            return True
    return False
