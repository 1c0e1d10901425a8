"""The constants that an expression may come to, with each name taken to be everything that is ever given to it.

A question is an expression and a path: the members that are then taken from it, and `SIZE` for a type's size.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain
from typing import NamedTuple

from culint.checks.resources.screening.assumptions import (
    CUB_STORAGE,
    ELEMENT,
    PACK_LENGTH,
    SIZE,
    Path,
    argument_of,
    gpu_limit,
    laid_out,
    of_scalar,
)
from culint.checks.resources.screening.pieces import declared_types, parsed
from culint.checks.resources.screening.ranges import ANY, FLAG, TESTS, Estimate, Range, combined, exactly, hull
from culint.checks.resources.screening.scopes import Argument, Scope, Scopes
from culint.checks.resources.screening.texts import UNREADABLE, Assignment
from culint.cuda import idioms
from culint.cuda.builtin_types import BYTES, POINTER_BYTES, builtin_named
from culint.cuda.layouts import layout_of
from culint.parse import syntax as s
from culint.preprocess.project import Project
from culint.symbols.cute_layouts import MEASURES, is_written_out
from culint.symbols.function import Function
from culint.symbols.symbol import Class, Enum, Symbol, Variable

# How many levels of callers are asked for a size that comes from a parameter.
MAX_CALLERS_ASKED = 4
# Names that one question may look up, and how many in a row. Past these its answer may be anything.
MAX_STEPS, MAX_DEPTH = 600, 40

_LAUNCH_CONFIG = ("gridDim", "blockDim", "dynamicSmemBytes", "stream", "attrs", "numAttrs")
_PASSING_ON = frozenset(("min", "max", "move", "forward", "make_pair", "make_tuple", "get"))
_POSITIONS = {name: index for names in ("xyz", _LAUNCH_CONFIG) for index, name in enumerate(names)}


class _Question(NamedTuple):
    scope: Scope
    name: str
    path: Path
    callers: int


class Estimator:
    def __init__(self, project: Project) -> None:
        self.scopes = Scopes(project)
        self._known: dict[_Question, Estimate] = {}
        # What is being worked out, each with its depth and what it has come to so far.
        self._open: dict[_Question, tuple[int, Estimate]] = {}
        self._leans_on = self._steps = self._depth = self._callers = 0
        self.has_stopped_asking = False  # whether a parameter's callers were left out, since this was last cleared

    def of(self, argument: Argument, *path: str, callers: int = MAX_CALLERS_ASKED) -> Estimate:
        self._start(callers)
        return self._value(*argument, path)

    def size_of_declared(self, declaration: str, scope: Scope) -> Estimate:
        self._start(0)
        return self._declared(declaration, scope)

    def _start(self, callers: int) -> None:
        """Each question starts afresh, or what came before would decide whether it fits the budget."""
        self._known.clear()
        self._steps, self._callers = 0, callers

    def _declared(self, declaration: str, scope: Scope) -> Estimate:
        return laid_out([self._value(each, scope, (SIZE,)) if each else ANY for each in declared_types(declaration)])

    def _value(self, code: str | s.Node, scope: Scope, path: Path) -> Estimate:
        node = parsed(code) if isinstance(code, str) else code
        match node:
            case s.Name():
                return self._qualified(node, scope, path) if node.scope else self._name(node, None, scope, path)
            case s.Member():
                return self._value(node.owner, scope, (node.member.name, *path)) or gpu_limit(node.member.name)
            case s.Call(callee=s.Name() as callee, arguments=given) | s.Braces(type=s.Name() as callee, items=given):
                return self._call(callee, [Argument(each, scope) for each in given], scope, path)
            case s.Call(callee=s.Member() as method):
                return self._value(method.owner, scope, (method.member.name, *path))
            case s.Call(callee=s.Function() as inner) | (s.Function() as inner):
                returned = (each.value for each in s.walk(inner) if isinstance(each, s.Return) and each.value)
                return hull(self._value(each, scope, path) for each in returned)
            case s.Braces():
                return self._items([Argument(each, scope) for each in node.items], path)
            case s.Choice():
                return hull(self._value(each, scope, path) for each in (node.if_true, node.if_false))
            case s.Index() if path == ("x",):  # Braces may hold a table's sizes, as well as the sides of one.
                return hull((self._value(node.owner, scope, path), self._value(node.owner, scope, ())))
            case s.Cast(operand=inner) | s.Index(owner=inner) | s.ConstOf(target=inner) | s.Assign(value=inner):
                return self._value(inner, scope, path)
            case s.Unary(operator="&" | "*" | "+" | "..."):
                return self._value(node.operand, scope, path)
            case s.PointerTo() | s.ReferenceTo():
                return exactly(POINTER_BYTES) if path == (SIZE,) else self._value(node.target, scope, path)
            case s.ArrayOf():
                length = self._value(node.bound, scope, ()) if node.bound else ANY
                return length and combined("*", length, self._value(node.element, scope, path))
            case s.RecordOf() if path == (SIZE,):
                return laid_out(
                    (self._value(each.type or UNREADABLE, scope, path) for each in node.fields), node.is_union
                )
            case s.Number() | s.Real() | s.Unary() | s.Binary() | s.Measure() | s.Text():
                return of_scalar(path) if path and path != ("x",) else self._number(node, scope)
        return ANY

    def _number(self, node: s.Node, scope: Scope) -> Estimate:
        match node:
            case s.Number() | s.Real():
                return exactly(node.value)
            case s.Binary():
                if node.operator in TESTS:  # of the GPU, perhaps
                    return FLAG
                left = self._value(node.left, scope, ())
                return left and combined(node.operator, left, self._value(node.right, scope, ()))
            case s.Unary():
                return FLAG if node.operator in ("!", "-") else self._value(node.operand, scope, ()) and ANY
            case s.Measure():
                return self._value(node.operand, scope, (SIZE,)) if node.operator == SIZE else PACK_LENGTH
        return None

    def _items(self, items: Sequence[Argument], path: Path) -> Estimate:
        """Of an array or a struct in braces: one item for the toolkit's structs, and any for others."""
        named = [(each.code, each.scope) for each in items if isinstance(each.code, s.Designated)]
        if named and path:
            return hull(self._value(each.value, scope, path[1:]) for each, scope in named if each.name == path[0])
        whole = (self._value(*each, path) for each in items)
        position = _POSITIONS.get(path[0]) if path else None
        if position is None:
            return hull((*whole, *(self._value(*each, path[1:]) for each in items if path)))
        if len(items) == 1 or any(isinstance(each.code, s.Braces) for each in items if path[0] in "xyz"):
            return hull(whole)
        return self._value(*items[position], path[1:]) if position < len(items) else of_scalar(path)

    def _call(self, callee: s.Name, given: list[Argument], scope: Scope, path: Path) -> Estimate:
        name = callee.name
        if name in scope.text.macros:
            return self._step(self._value(*each, path) for each in scope.expansions(name, given))
        if name in ("min", "max") and len(given) > 1:
            if path not in ((), ("x",)):
                return of_scalar(path)
            values = (self._value(*each, ()) for each in given)
            return reduce(lambda left, right: combined(name, left, right), values)
        if name in MEASURES and len(given) == 1 and is_written_out(given[0].code):
            return ANY
        if name in _PASSING_ON or builtin_named(name):
            return self._items(given, path)
        return self._qualified(callee, scope, path, given) if callee.scope else self._name(callee, given, scope, path)

    def _qualified(self, node: s.Name, scope: Scope, path: Path, given: list[Argument] | None = None) -> Estimate:
        assert node.scope
        if not self.scopes.may_be_class(node.scope, scope):
            return self._among(self.scopes.outside(node.name, scope), node, given, scope, path)
        if given is None and not node.arguments:
            return self._value(node.scope, scope, (node.name, *path))
        return self._among(self.scopes.members_anywhere(node.name, scope), node, given, scope, path)

    def _name(self, node: s.Name, given: list[Argument] | None, scope: Scope, path: Path) -> Estimate:
        name = node.name
        if name in scope.text.macros and (expansions := list(scope.expansions(name, None))):
            return self._step(self._value(*each, path) for each in expansions)
        if home := scope.home_of(name):
            if given is None or len(given) != 1:
                return self._local(_Question(home, name, path, self._callers))
            return hull((self._local(_Question(home, name, path, self._callers)), self._items(given, path)))
        return self._among(self.scopes.visible(name, scope), node, given, scope, path)

    def _step(self, estimates: Iterator[Estimate]) -> Estimate:
        """Work something out within the budget."""
        self._steps += 1
        if self._steps > MAX_STEPS or self._depth > MAX_DEPTH:
            return ANY
        self._depth += 1
        try:
            return hull(estimates)
        finally:
            self._depth -= 1

    def _local(self, question: _Question) -> Estimate:
        """An answer is kept only if it owes nothing to a cycle."""
        if question in self._known:
            return self._known[question]
        if question in self._open:
            depth, so_far = self._open[question]
            self._leans_on = min(self._leans_on, depth)
            return so_far
        outer, depth = self._leans_on, len(self._open)
        self._leans_on, self._open[question] = depth, (depth, None)
        try:
            found = self._step(self._given_to(question, depth))
        finally:
            del self._open[question]
        if self._leans_on >= depth:
            self._known[question] = found
        self._leans_on = min(outer, self._leans_on)
        return found

    def _given_to(self, question: _Question, depth: int) -> Iterator[Estimate]:
        scope, name, path, callers = question
        arguments, is_from_callers = self.scopes.arguments(scope, name, callers > 0)
        self._callers -= is_from_callers
        self.has_stopped_asking |= not callers and name in scope.text.parameters and path != (SIZE,)
        so_far = hull(self._value(*each, path) if each else ANY for each in arguments)
        self._callers = callers
        yield so_far
        is_parameter = name in scope.text.parameters and path != (SIZE,)
        for each in (each for each in scope.assignments(name) if not (is_parameter and each.is_type)):
            self._open[question] = depth, so_far
            yield (new := self._assigned(each, so_far, scope, path))
            so_far = hull((so_far, new))

    def _assigned(self, assignment: Assignment, so_far: Estimate, scope: Scope, path: Path) -> Estimate:
        value, fields, operator, is_type = assignment
        if path[: len(fields)] != fields or (is_type and path in ((), ("x",))) or not value:
            return None
        rest = path[len(fields) :]
        if operator and so_far and rest in ((), ("x",)):
            return combined(operator, so_far, self._value(value, scope, ()))
        return None if operator else self._value(value, scope, rest)

    def _among(
        self, found: Sequence[Scope] | None, node: s.Name, given: list[Argument] | None, scope: Scope, path: Path
    ) -> Estimate:
        if found is None:
            return ANY
        explicit = [Argument(each, scope) for each in node.arguments or ()]
        if not found:
            return self._unseen(node.name, explicit, given, path)
        return self._step(self._symbol(each.given(explicit, given), given, path) for each in found)

    def _symbol(self, scope: Scope, given: list[Argument] | None, path: Path) -> Estimate:
        symbol = scope.symbol
        if isinstance(symbol, Enum) and path == (SIZE,):
            return Range(1, 8)
        if isinstance(symbol, Class):
            return self._of_class(scope, symbol, given, path)
        if not isinstance(symbol, Function):
            own = self._local(_Question(scope, symbol.name, path, self._callers))
            return hull((own, self._items(given, path))) if given else own
        if not _may_give_constant(symbol) and not all(self._value(*each, ()) for each in given or ()):
            return None
        return hull(self._value(each, scope, path) for each in scope.text.returned() if each)

    def _of_class(self, scope: Scope, record: Class, given: list[Argument] | None, path: Path) -> Estimate:
        members = self.scopes.members_of(scope)
        if path == (SIZE,):
            fields = [each for each in members if type(each.symbol) is Variable and each.symbol.is_field]
            inner = {getattr(each.symbol, "defined", None) for each in fields}
            fields = [each for each in fields if not getattr(each.symbol, "defined", None)]
            sizes = (self._declared(each.text.own, each) for each in {it.symbol.item: it for it in fields}.values())
            unnamed = (each for each in members if each.symbol in inner or not each.symbol.name)
            whole = laid_out(chain(sizes, (self._symbol(each, None, path) for each in unnamed)), record.is_union)
            return whole and ANY if self.scopes.has_bases(record) else whole
        if not path or (path == ("x",) and not any(each.symbol.name == "x" for each in members)):
            return self._items(given or (), path)
        named = self.scopes.members_named(scope, path[0])
        if named is None:
            return ANY
        found = [self._step(self._symbol(each, None, path[1:]) for each in named)]
        constructors = [each for each in members if each.symbol.name == record.name and each.symbol.has_body]
        for each in constructors if given is not None else ():
            found.append(self._local(_Question(each.given([], given), path[0], path[1:], self._callers)))
        return hull([*found, None if constructors else self._items(given or (), path)])

    def _unseen(self, name: str, explicit: list[Argument], given: list[Argument] | None, path: Path) -> Estimate:
        """The standard library's templates hand on one of their arguments."""
        for position, each in enumerate(explicit):
            if path == (argument_of(name, position),):
                return self._value(*each, ())
        if explicit and name.removesuffix("_v") in MEASURES and not given:
            return ANY
        if explicit and not self.scopes.is_modelled(name):
            return None
        if path == (SIZE,) and (not explicit or name in ("array", "array_aligned")):
            layout, builtin = layout_of(name), BYTES.get(builtin_named(name) or "")
            return ANY if explicit else exactly(layout.size) if layout else exactly(builtin) if builtin else ELEMENT
        if path == ("TempStorage", SIZE):
            return CUB_STORAGE
        if name in ("dim3", "cudaLaunchConfig_t"):
            return self._items(given, path) if given else of_scalar(path)
        if given or not explicit:
            return None if path[1:] else gpu_limit(name)
        rest = path[1:] if path[:1] in (("value",), ("type",)) else path
        return hull(self._value(*each, rest) for each in explicit)


def _may_give_constant(function: Symbol) -> bool:
    """Even if it is given run-time data."""
    return "constexpr" in function.specifiers or any(map(idioms.sounds_like_capability, function.words))


def estimator_of(project: Project) -> Estimator:
    return project.shared(Estimator)
