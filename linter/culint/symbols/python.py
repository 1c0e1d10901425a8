"""The modules, classes and functions of a project's Python, and who may use a name. Files are parsed on demand."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from culint.parse.lexical import words_of
from culint.parse.python import PythonFile
from culint.parse.python_imports import PythonFiles
from culint.parse.python_words import is_of_the_product, may_ask_the_gpu, without_prose
from culint.source.files import UnreadableError
from culint.source.reads import note, remembered
from culint.source.spans import Span

if TYPE_CHECKING:
    from culint.preprocess.project import Project

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
SCOPES = (*FUNCTIONS, ast.ClassDef, ast.Lambda)

_JUMPS = (ast.Return, ast.Break, ast.Continue)
_EXITS = (*_JUMPS, ast.Raise, ast.Assert)
_MUTATORS = frozenset(
    ("append", "extend", "insert", "add", "update", "pop", "remove", "clear", "setdefault", "discard")
)
_QUALIFIED = re.compile(r"[\w.:]*[.:](\w+)|(\w+)")
_BUILT_NAME = re.compile(r"""getattr\([^\n]*["'](\w+_)(?:[{%]|["'] ?\+)""")
# An index of the words costs as much as some thirty searches of every text.
_SEARCHES_BEFORE_INDEX = 10
_FILES_IN_A_RUN = 8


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
            pending += ast.iter_child_nodes(node)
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


class PythonCode:
    def __init__(self, project: "Project") -> None:
        self._project = project
        self.files = PythonFiles(project.root, project.scripts, project.files.read_without_keeping)
        self._modules: dict[str, Module | None] = {}
        self._holders: dict[tuple[str, str], list[str]] = {}

    def module(self, path: str) -> Module | None:
        """None for a folder, and for a file that cannot be read."""
        if path not in self.files.paths:
            return None
        note(path)
        if path not in self._modules:
            self._modules[path] = None
            with suppress(UnreadableError):
                self._modules[path] = Module(self.files[path])
        return self._modules[path]

    def with_packages(self, module: Module) -> Iterator[Module]:
        """A module, and those that importing it runs first and that may ask about the GPU."""
        yield module
        folder = os.path.dirname(module.path)
        while (path := os.path.join(folder, "__init__.py")) in self.files.paths:
            if path != module.path and path in self.asking and (package := self.module(path)):
                yield package
            folder = os.path.dirname(folder)

    def is_offered(self, function: Definition) -> bool:
        """Whether the outermost package around a function imports it, for the project's users to call."""
        folder, outermost = os.path.dirname(function.module.path), None
        while (path := os.path.join(folder, "__init__.py")) in self.files.paths:
            folder, outermost = os.path.dirname(folder), path
        is_plain = function.parent is function.module.top and not function.name.startswith("_")
        return is_plain and outermost in self.holding(function.name)

    @property
    @remembered
    def texts(self) -> dict[str, str]:
        """Those of the product's own files."""
        project, found = self._project, dict[str, str]()
        for path in sorted(self.files.paths):
            if is_of_the_product(project.relative(path)):
                note(path)
                with suppress(UnreadableError):
                    found[path] = project.files.read_without_keeping(path).text
        return found

    def holding(self, word: str, beside: str = "") -> list[str]:
        """The files that have a word, of those that have the one `beside` it."""
        texts = self.texts
        if (word, beside) not in self._holders:
            paths = self.holding(beside) if beside else self._may_hold(word)
            self._holders[word, beside] = [path for path in paths if _has_word(texts[path], word)]
        return self._holders[word, beside]

    def _may_hold(self, word: str) -> Iterable[str]:
        if len(self._holders) < _SEARCHES_BEFORE_INDEX or not word.isidentifier():
            return self.texts
        return (path for paths, words in self._index if word in words for path in paths)

    @cached_property
    def _index(self) -> list[tuple[list[str], frozenset[str]]]:
        """Neighbours have much the same words, so a set for each run of them takes less memory than one for each."""
        texts = self.texts
        paths = [*texts]
        runs = (paths[start : start + _FILES_IN_A_RUN] for start in range(0, len(paths), _FILES_IN_A_RUN))
        return [(run, words_of(" ".join(texts[path] for path in run))) for run in runs]

    @remembered
    def makes(self, name: str) -> bool:
        """Whether any file may call a class of this name."""
        call = re.compile(rf"{name}\((?<!\w{name}\()(?<!class {name}\()")
        texts = (self.texts[path] for path in self._may_hold(name))
        return any(name in text and call.search(text) and call.search(without_prose(text)) for text in texts)

    @property
    @remembered
    def built_names(self) -> dict[str, Span]:
        """The first parts of the names that are put together for `getattr`."""
        found = ((path, each) for path, text in self.texts.items() for each in _BUILT_NAME.finditer(text))
        return {each[1]: Span(path, *each.span()) for path, each in reversed([*found])}

    @property
    @remembered
    def asking(self) -> dict[str, str]:
        """The files whose code may ask about the GPU at run time, each with that code `without_prose`."""
        named = (path for path, text in self.texts.items() if may_ask_the_gpu(text))
        codes = ((path, without_prose(self.texts[path])) for path in named if os.path.basename(path) != "setup.py")
        return {path: code for path, code in codes if may_ask_the_gpu(code)}


def _has_word(text: str, word: str) -> bool:
    return word in text and re.search(rf"{re.escape(word)}\b(?<!\w{re.escape(word)})", text) is not None


def python_of(project: "Project") -> PythonCode:
    return project.lasting(PythonCode)
