"""The one place to ask what a name, a type or an expression means. No answer depends on the flow of control."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING

from culint.parse import syntax as s
from culint.source.reads import Memo
from culint.symbols import types as t
from culint.symbols.classes import Classes
from culint.symbols.code import Code, codes_of
from culint.symbols.environment import Environment
from culint.symbols.expression_types import ExpressionTypes
from culint.symbols.index import index_of
from culint.symbols.layout import Layouts
from culint.symbols.lookup import lookup_of
from culint.symbols.names import Names, path_of
from culint.symbols.overloads import OverloadResolution
from culint.symbols.symbol import Symbol

if TYPE_CHECKING:
    from culint.preprocess.project import Project

# For one question, with all that it leads to. Past either, the answer is UNKNOWN.
MAX_STEPS = 6000
MAX_DEPTH = 160


class Semantics:
    """`constant` evaluates a constant expression, which takes the interpreter."""

    def __init__(self, project: "Project", constant: Callable[[s.Node, Environment], t.Argument]) -> None:
        self.project = project
        self.constant = constant
        self.codes, self.index, self.lookup = codes_of(project), index_of(project), lookup_of(project)
        self.classes = Classes(self)
        self.names = Names(self)
        self.overloads = OverloadResolution(self)
        self.expressions = ExpressionTypes(self)
        self.layouts = Layouts(self)
        self.meaning, self.argument, self.arguments = self.names.meaning, self.names.argument, self.names.arguments
        self.type_of = self.expressions.type_of
        self._known: Memo[Hashable, t.Argument] = Memo()
        self._in_progress: set[Hashable] = set()
        self._depth = self._steps = 0

    def step(self, compute: Callable[..., t.Argument], *arguments: object) -> t.Argument:
        self._steps = self._steps + 1 if self._depth else 0
        if self._depth > MAX_DEPTH or self._steps > MAX_STEPS:
            return t.UNKNOWN
        self._depth += 1
        try:
            return compute(*arguments)
        finally:
            self._depth -= 1

    def once(self, key: Hashable, compute: Callable[..., t.Argument], *arguments: object) -> t.Argument:
        """Remember an answer. A question that leads back to itself is UNKNOWN."""
        if key in self._in_progress:
            return t.UNKNOWN
        return self._known.get(key, self._first_time, key, compute, arguments)

    def _first_time(self, key: Hashable, compute: Callable[..., t.Argument], arguments: Sequence[object]) -> t.Argument:
        self._in_progress.add(key)
        try:
            return self.step(compute, *arguments)
        finally:
            self._in_progress.discard(key)

    def declarations_of(self, symbol: Symbol) -> tuple[Symbol, ...]:
        """A template's, among which are its default arguments."""
        if symbol.owner:
            return tuple(self.index.members(symbol.owner, symbol.name))
        return self.lookup.find(symbol.scope, symbol.head.qualifier, symbol.name, ()) or (symbol,)

    def enter(self, environment: Environment, body: Code) -> None:
        """Make an instance's environment that of one of its bodies."""
        environment.usings = tuple(map(path_of, body.usings))
