"""Follows a project's functions, classes and modules. What is not the project's is left to the library."""

import ast
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from culint.buildfiles.python.expressions import ABSENT
from culint.buildfiles.python.statements import Statements
from culint.buildfiles.python.values import (
    UNKNOWN,
    Class,
    Function,
    Imported,
    Instance,
    Method,
    Module,
    Partial,
    RaisedError,
    Scope,
    Super,
    Unknown,
    either,
    is_known,
)
from culint.buildfiles.runs import Run
from culint.buildfiles.unknowns import TooDynamicError
from culint.parse.python import PythonFile
from culint.parse.python_imports import PythonFiles
from culint.source.files import UnreadableError
from culint.source.spans import Span

MAX_CALL_DEPTH = 24
_UNDECORATED: frozenset[str] = frozenset()
_CACHED = frozenset(("cache", "lru_cache"))


class Interpreter(Statements):
    def __init__(self, run: Run, files: PythonFiles, file: PythonFile) -> None:
        super().__init__(run, file)
        self.files = files
        self.files_run: list[PythonFile] = []
        self.called: dict[ast.FunctionDef | ast.Lambda, Function] = {}
        # The latest call that left the project.
        self.site: Span | None = None
        self._modules: dict[str, Module] = {}
        self._cached: dict[tuple[Any, ...], Any] = {}
        self._depth = 0
        # The functions that have been called and have not returned.
        self.running: tuple[ast.FunctionDef | ast.Lambda, ...] = ()

    def outside(self, name: str) -> Any:
        """What a dotted name stands for that is not the project's."""
        raise NotImplementedError

    def call_outside(self, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        raise NotImplementedError

    def call_method(self, method: Method, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        raise NotImplementedError

    def plain_attribute(self, owner: Any, name: str) -> Any:
        raise NotImplementedError

    def module(self, path: str) -> Module:
        return self._modules.setdefault(path, Module(path))

    def load(self, module: Module, name: str = "") -> Scope:
        """A module's names. One that cannot be read, or that raises, has those that it got as far as."""
        if module.attributes is None:
            module.attributes = {"__file__": module.path, "__name__": name or os.path.basename(module.path)[:-3]}
            try:
                file = self.files[module.path] if module.path in self.files.paths else None
            except UnreadableError:
                file = None
            if file:
                self.files_run.append(file)
                self.run.texts.update([file.text] * (name == "__main__"))
                outer = self.context, self.journal, self.is_strict
                self.context, self.journal, self.is_strict = frozenset(), None, False
                try:
                    with self._entering(file, (module.attributes,)):
                        module.attributes[" raised"] = self.block(file.tree.body) == "raise" and not self.context
                finally:
                    self.context, self.journal, self.is_strict = outer
        return module.attributes

    @contextmanager
    def _entering(self, file: PythonFile, scopes: tuple[Scope, ...]) -> Iterator[None]:
        if self._depth >= MAX_CALL_DEPTH:
            raise TooDynamicError(f"calls nest deeper than the limit of {MAX_CALL_DEPTH}")
        outer = self.file, self.scopes, self.context, self.returns, self.is_trying, self.running
        self.file, self.scopes, self.returns, self.is_trying = file, scopes, [], False
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            # A call's own variables end with it, so the `if` around it has nothing of them to merge.
            for name in scopes[0] if self.journal else ():
                self.journal.pop((id(scopes[0]), name), None)  # type: ignore[union-attr]
            self.file, self.scopes, self.context, self.returns, self.is_trying, self.running = outer

    def define(self, node: ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom) -> None:
        scope = self.scopes[0]
        if isinstance(node, ast.FunctionDef):
            decorators = frozenset(map(_last_name, node.decorator_list)) if node.decorator_list else _UNDECORATED
            if "setter" not in decorators:
                self.store(scope, node.name, Function(node, self.file, self.scopes, decorators))
        elif isinstance(node, ast.ClassDef):
            self.store(scope, node.name, self._class(node))
        elif isinstance(node, ast.Import):
            for alias in node.names:
                name = alias.name if alias.asname else alias.name.partition(".")[0]
                self.store(scope, alias.asname or name, self.imported(name))
        else:
            module = self.imported(node.module or "", node.level)
            for alias in node.names:
                if alias.name == "*":
                    scope.setdefault(" stars", []).append(module)
                elif isinstance(module, Module):
                    self.store(scope, alias.asname or alias.name, Imported(module, alias.name))
                else:
                    self.store(scope, alias.asname or alias.name, self.attribute(module, alias.name))

    def imported(self, name: str, level: int = 0) -> Any:
        # PyTorch's own tree is among those that are checked, but what its build helpers do is known already.
        is_modelled = not level and name.partition(".")[0] in ("torch", "setuptools", "packaging", "os", "sys")
        path = None if is_modelled else self.files.find(self.file.path, name, level)
        if path is None or (path == self.file.path and not level):
            return self.outside("." * level + name)
        module = self.module(path)
        if path in self.files.paths and self._depth <= 1 and self._holds(path, "ARCH_LIST"):
            self.load(module)  # It may be imported only to set the list.
        return module

    def _holds(self, path: str, text: str) -> bool:
        try:
            return text in self.run.tree.read(path).text
        except UnreadableError:
            return False

    def global_name(self, name: str) -> Any:
        found = self._starred(self.scopes[-1], name)
        return Unknown(name) if found is ABSENT else found

    def _starred(self, scope: Scope, name: str) -> Any:
        for module in scope.get(" stars", ()):
            if isinstance(module, Module) and name in self.load(module):
                return self.attribute(module, name)
            if isinstance(module, Unknown) and name.endswith("Extension"):
                return self.attribute(module, name)
        return ABSENT

    def _class(self, node: ast.ClassDef) -> Class:
        bases = [base if isinstance(base, Class | Unknown) else UNKNOWN for base in map(self.value, node.bases)]
        lineages = [each for base in bases for each in (base.lineage if isinstance(base, Class) else [base])]
        made = Class(node.name, list(reversed(dict.fromkeys(reversed(lineages)))), node=node)
        outer = self.scopes
        with self._entering(self.file, (made.attributes, *outer)):
            self.block(node.body)
        for value in made.attributes.values():
            if isinstance(value, Function) and value.closure[0] is made.attributes:
                value.closure, value.owner = outer, made
        inherited = [name for base in reversed(made.ancestors) if isinstance(base, Class) for name in base.fields]
        own = [s.target.id for s in node.body if isinstance(s, ast.AnnAssign) and isinstance(s.target, ast.Name)]
        made.fields = list(dict.fromkeys(inherited + own))
        if any(isinstance(base, Unknown) and base.name.startswith("enum.") for base in made.ancestors):
            for name, value in made.attributes.items():
                if not isinstance(value, Function):
                    made.attributes[name] = Instance(made, {"name": name, "value": value, "_value_": value})
        return made

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Unknown):
            return self.outside(f"{owner.name}.{name}") if owner.name else UNKNOWN
        if isinstance(owner, Module):
            return self._module_attribute(owner, name)
        if isinstance(owner, Instance) and name in owner.attributes:
            return owner.attributes[name]
        if isinstance(owner, Instance | Class | Super):
            return self._inherited(owner, name)
        return self.plain_attribute(owner, name)

    def _module_attribute(self, module: Module, name: str) -> Any:
        for _ in range(MAX_CALL_DEPTH):
            # A submodule is found without running its package, which often imports the whole project.
            path = self.files.submodule(module.path, name)
            if path and not (path in self.files.paths and self._holds(path, f"def {name}(")):
                return self.module(path)
            scope = self.load(module)
            found = scope[name] if name in scope else self._starred(scope, name)
            if type(found) is not Imported or (found.module, found.name) == (module, name):
                is_bound = found is not ABSENT and type(found) is not Imported
                return found if is_bound else self.module(path) if path else UNKNOWN
            module, name = found.module, found.name
        return UNKNOWN

    def _inherited(self, owner: Instance | Class | Super, name: str) -> Any:
        subject = owner.instance if isinstance(owner, Super) else owner
        of = subject.of if isinstance(subject, Instance) else subject
        if not isinstance(of, Class) or name in ("__class__", "__name__"):
            return of if name == "__class__" else of.name if isinstance(of, Class) else UNKNOWN
        lineage = of.lineage[of.lineage.index(owner.after) + 1 :] if isinstance(owner, Super) else of.lineage
        holder = next((each for each in lineage if isinstance(each, Class) and name in each.attributes), None)
        if holder is None:
            base = next((each for each in lineage if isinstance(each, Unknown) and each.name), None)
            if base and name == "__init__":
                return Partial(Unknown(f"{base.name}.__init__"), [subject])
            return self.attribute(base, name) if base else UNKNOWN
        found = holder.attributes[name]
        if not isinstance(found, Function) or "staticmethod" in found.decorators:
            return found
        if "classmethod" in found.decorators:
            return Partial(found, [of])
        if not isinstance(subject, Instance):
            return found
        is_property = not found.decorators.isdisjoint(("property", "cached_property"))
        return self._invoke(found, [subject], {}) if is_property else Partial(found, [subject])

    def has_attribute(self, owner: Any, name: str) -> bool | None:
        if not isinstance(owner, Instance | Class):
            return None
        lineage = (owner.of if isinstance(owner, Instance) else owner).lineage
        if any(name in each.attributes for each in (owner, *lineage) if not isinstance(each, Unknown)):
            return True
        return None if any(isinstance(each, Unknown) and each.name != "abc.ABC" for each in lineage) else False

    def set_attribute(self, owner: Any, name: str, value: Any) -> None:
        if isinstance(owner, Instance | Class | Module):
            self.store(self.load(owner) if isinstance(owner, Module) else owner.attributes, name, value)

    def call(self, node: ast.Call) -> Any:
        callee, arguments = self.value(node.func), self.spread(node.args)
        keywords: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.value(keyword.value)
            more = {keyword.arg: value} if keyword.arg else value
            keywords.update(more if isinstance(more, dict) and is_known(list(more)) else {"": UNKNOWN})
        if isinstance(callee, Unknown):
            if callee.name == "super":
                return next((Super(*scope[" self"]) for scope in self.scopes if " self" in scope), UNKNOWN)
            self.site = self.file.span(node)
        return self.apply(callee, arguments, keywords)

    def apply(self, callee: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if isinstance(callee, Partial):
            return self.apply(callee.callee, callee.arguments + arguments, callee.keywords | keywords)
        if isinstance(callee, Function):
            return self._invoke(callee, arguments, keywords)
        if isinstance(callee, Method):
            return self.call_method(callee, arguments, keywords)
        if isinstance(callee, Class):
            return self._instantiate(callee, arguments, keywords)
        return self.call_outside(callee.name if isinstance(callee, Unknown) else "", arguments, keywords)

    def _instantiate(self, of: Class, arguments: list[Any], keywords: dict[str, Any]) -> Instance:
        made = Instance(of)
        if of.fields and not self.has_attribute(of, "__init__"):
            made.attributes = dict(zip(of.fields, arguments, strict=False)) | keywords
            self.apply(self.attribute(made, "__post_init__"), [], {})
        else:
            self.apply(self.attribute(made, "__init__"), arguments, keywords)
        return made

    def _invoke(self, function: Function, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if function.decorators & _CACHED and not arguments and not keywords:
            return self.once((function,), lambda: self._run_function(function, [], {}))
        return self._run_function(function, arguments, keywords)

    def once(self, key: tuple[Any, ...], compute: Callable[[], Any]) -> Any:
        if key not in self._cached:
            asked, self.run.asked_for_toolkit = self.run.asked_for_toolkit, False
            try:
                self._cached[key] = compute(), self.run.asked_for_toolkit
            finally:
                self.run.asked_for_toolkit |= asked
        value, asks = self._cached[key]
        self.run.asked_for_toolkit |= asks
        return value

    def _run_function(self, function: Function, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        node = function.node
        local: Scope = {}
        if node in self.running and (self.context or not is_known(arguments)):
            return UNKNOWN
        self.run.spend()
        self.called[node] = function
        context = self.context
        with self._entering(function.file, (local, *function.closure)):
            self.running += (node,)
            self._bind_parameters(node.args, arguments, keywords)
            if function.owner and arguments:
                local[" self"] = function.owner, arguments[0]
            if isinstance(node, ast.Lambda):
                return self.value(node.body)
            if (leaving := self.block(node.body)) == "raise" and self.context == context:
                raise RaisedError
            if " yielded" in local:
                return UNKNOWN if "contextmanager" in function.decorators else local[" yielded"]
            result, *others = self.returns + [None] * (not leaving) or [UNKNOWN]
            for other in others:
                result = either(result, other, self.new_question())
            return result

    def _bind_parameters(self, parameters: ast.arguments, arguments: list[Any], keywords: dict[str, Any]) -> None:
        names = [parameter.arg for parameter in (*parameters.posonlyargs, *parameters.args)]
        defaults: dict[str, ast.expr | None] = dict(zip(names[::-1], parameters.defaults[::-1], strict=False))
        defaults.update(zip((p.arg for p in parameters.kwonlyargs), parameters.kw_defaults, strict=True))
        given = dict(zip(names, arguments, strict=False)) | keywords
        local: Scope = {}
        for name in (*names, *defaults):
            default = None if "" in keywords else defaults.get(name)
            local[name] = given[name] if name in given else self.value(default) if default else UNKNOWN
        if parameters.kwarg:
            local[parameters.kwarg.arg] = {name: value for name, value in keywords.items() if name not in local}
        if parameters.vararg:
            local[parameters.vararg.arg] = arguments[len(names) :]
        self.scopes[0].update(local)


def _last_name(decorator: ast.expr) -> str:
    named = decorator.func if isinstance(decorator, ast.Call) else decorator
    return named.attr if isinstance(named, ast.Attribute) else getattr(named, "id", "")
