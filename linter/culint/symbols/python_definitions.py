"""The functions and classes of one Python file, and what each piece of their code names and writes."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from culint.parse.python import PythonFile
from culint.parse.python_words import without_prose
from culint.source.spans import Span

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
SCOPES = (*FUNCTIONS, ast.ClassDef, ast.Lambda)

_JUMPS = (ast.Return, ast.Break, ast.Continue)
_EXITS = (*_JUMPS, ast.Raise, ast.Assert)
_MUTATORS = frozenset(
    ("append", "extend", "insert", "add", "update", "pop", "remove", "clear", "setdefault", "discard")
)
_QUALIFIED = re.compile(r"[\w.:]*[.:](\w+)|(\w+)")


class Facts(NamedTuple):
    """What a piece of code holds at any depth."""

    words: frozenset[str]  # names, attributes, and strings that could be names
    writes: frozenset[str]  # variables, and `name.field` for the fields of one
    leaves: bool  # whether it has a way out, or a call that is made for its effect alone
    jumps: bool = False  # whether it has a way out that is no exception


class Definition:
    """A function, a lambda, a class, or the statements of a module."""

    is_model = False

    def __init__(self, module: "Module", node: ast.AST, parent: "Definition | None") -> None:
        self.module, self.node, self.parent = module, node, parent
        self.name: str = getattr(node, "name", "lambda" if parent else "")
        self.is_class = isinstance(node, ast.ClassDef)
        self.owner = parent if parent and parent.is_class else None
        self.decorators: list[ast.expr] = getattr(node, "decorator_list", [])
        self._setters: dict[str, list[Definition]] = {}

    def __repr__(self) -> str:
        return self.name or self.module.path

    @cached_property
    def body(self) -> list[ast.stmt]:
        if isinstance(self.node, ast.Lambda):
            return [ast.copy_location(ast.Return(self.node.body), self.node.body)]
        body: list[ast.stmt] = self.node.body  # type: ignore[attr-defined]
        return body

    @property
    def span(self) -> Span:
        whole = self.module.span(self.node)
        start = max(self.module.file.text.find(f" {self.name}", whole.start) + 1, whole.start)
        return Span(whole.path, start, start + len(self.name)) if self.parent else whole

    @cached_property
    def text(self) -> str:
        span = self.module.span(self.node)
        return self.module.file.text[span.start : span.end]

    @cached_property
    def code(self) -> str:
        return without_prose(self.text)

    @cached_property
    def facts(self) -> Facts:
        return _together(map(self.module.facts, self.body))

    @cached_property
    def writers(self) -> dict[str, list[ast.stmt]]:
        """The statements of its body that give each name a value."""
        found: dict[str, list[ast.stmt]] = {}
        for statement in self.body:
            for name in [statement.name] if isinstance(statement, SCOPES) else self.module.facts(statement).writes:
                found.setdefault(name, []).append(statement)
        return found

    @cached_property
    def members(self) -> list["Definition"]:
        """The functions and classes directly in it."""
        return [self.module.definition(node, self) for node in _scopes_in(self.body)]

    @cached_property
    def decorator_names(self) -> frozenset[str]:
        called = (each.func if isinstance(each, ast.Call) else each for each in self.decorators)
        return frozenset(map(last_name, called))

    @cached_property
    def is_stub(self) -> bool:
        """Whether it only stands in for what a subclass defines."""
        work = [each for each in self.body if not isinstance(getattr(each, "value", None), ast.Constant)]
        gives_nothing = all(getattr(getattr(each, "value", None), "value", None) is None for each in self.body[-1:])
        return all(isinstance(each, ast.Pass | ast.Raise) for each in work) and (
            gives_nothing or isinstance(self.body[-1], ast.Expr)
        )

    @cached_property
    def constructor(self) -> "Definition | None":
        return next((each for each in self.members if each.name == "__init__"), None)

    def setters(self, place: str) -> list["Definition"]:
        """The methods of a class that write a field."""
        if place not in self._setters:
            named = (each for each in self.members if not each.is_class and place in each.text)
            self._setters[place] = [each for each in named if place in each.facts.writes]
        return self._setters[place]

    def functions(self) -> Iterator["Definition"]:
        """Those in it or in its classes, without the ones nested in functions."""
        for member in self.members:
            yield from member.functions() if member.is_class else (member,)


class Module:
    def __init__(self, file: PythonFile) -> None:
        self.file, self.path = file, file.path
        self._facts: dict[ast.AST, Facts] = {}
        self._definitions: dict[ast.AST, Definition] = {}
        self.top = Definition(self, file.tree, None)

    def span(self, node: ast.AST) -> Span:
        return self.file.span(node) if isinstance(node, ast.expr | ast.stmt) else Span(self.path, 0, 0)

    def definition(self, node: ast.AST, parent: Definition) -> Definition:
        if node not in self._definitions:
            self._definitions[node] = Definition(self, node, parent)
        return self._definitions[node]

    def holding(self, word: str) -> list[Definition]:
        """The functions whose text has a word."""
        return [each for each in self.top.functions() if word in each.text]

    @cached_property
    def global_setters(self) -> list[Definition]:
        return self.holding("global ") if "global " in self.file.text else []

    @cached_property
    def exported(self) -> frozenset[str]:
        return _together(map(self.facts, self.top.writers.get("__all__", ()))).words

    def facts(self, root: ast.AST) -> Facts:
        if root not in self._facts:
            self._facts[root] = self._find_facts(root)
        return self._facts[root]

    def _find_facts(self, root: ast.AST) -> Facts:
        words, writes, leaves, inner = set[str](), set[str](), isinstance(root, _EXITS), list[Facts]()
        pending = [root]
        for node in pending:
            if isinstance(node, ast.stmt) and node is not root:
                inner.append(self.facts(node))
                continue
            if isinstance(node, ast.Name):
                (words if isinstance(node.ctx, ast.Load) else writes).add(node.id)
                continue
            if isinstance(node, ast.Constant):
                if isinstance(node.value, str) and (found := _QUALIFIED.fullmatch(node.value[:200])):
                    words.add(found[1] or found[2])
                continue
            if isinstance(node, ast.Attribute):
                if isinstance(node.ctx, ast.Load):
                    words.add(node.attr)
                if place := place_of(node.value if node.attr in _MUTATORS else node if _is_stored(node) else None):
                    writes.add(place)
            elif isinstance(node, ast.Subscript) and _is_stored(node) and (place := place_of(node.value)):
                writes.add(place)
            elif isinstance(node, ast.alias):
                writes.add(node.asname or node.name.partition(".")[0])
            elif isinstance(node, ast.MatchAs) and node.name:
                writes.add(node.name)
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                leaves = leaves or last_name(node.value.func) not in _MUTATORS
            for field in node._fields:  # much faster than `ast.iter_child_nodes`
                if type(child := getattr(node, field, None)) is list:
                    pending += [each for each in child if isinstance(each, ast.AST)]
                elif field != "ctx" and isinstance(child, ast.AST):
                    pending.append(child)
        whole = _together([Facts(frozenset(words), frozenset(writes), leaves, isinstance(root, _JUMPS)), *inner])
        if isinstance(root, (*FUNCTIONS, ast.ClassDef)):
            return Facts(whole.words, frozenset([root.name]), False)
        return whole


def _is_stored(node: ast.Attribute | ast.Subscript) -> bool:
    return not isinstance(node.ctx, ast.Load)


def _together(parts: Iterable[Facts]) -> Facts:
    listed, nothing = list(parts), frozenset[str]()
    if len(listed) == 1:
        return listed[0]
    words, writes = nothing.union(*(each.words for each in listed)), nothing.union(*(each.writes for each in listed))
    return Facts(words, writes, any(each.leaves for each in listed), any(each.jumps for each in listed))


def _scopes_in(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        if isinstance(node, SCOPES):
            yield node
        elif isinstance(node, ast.If | ast.Try | ast.With | ast.ExceptHandler):
            yield from _scopes_in(ast.iter_child_nodes(node))


def last_name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def place_of(node: ast.AST | None) -> str | None:
    """A variable, or a field of one."""
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        return f"{node.value.id}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None
