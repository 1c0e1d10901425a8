"""Evaluates Python's expressions."""

import ast
import operator
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from culint.buildfiles.setup_py.library import Library, attribute, traced
from culint.buildfiles.setup_py.script import Script
from culint.buildfiles.setup_py.values import (
    UNKNOWN,
    Context,
    Function,
    Maybe,
    Method,
    PathText,
    Text,
    Unknown,
    in_context,
    is_known,
    is_small,
    items_of,
    truth,
)
from culint.buildfiles.unknowns import MARK, TooDynamicError, check_count, check_length

MAX_STEPS = 200_000

# What Python's own operations raise on values that they do not suit.
MISUSE = (TypeError, ValueError, LookupError, ArithmeticError, AttributeError)

COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitOr: operator.or_,
    ast.BitAnd: operator.and_,
}


class Expressions:
    def __init__(self, script: Script, library: Library, check_time: Callable[[], None]) -> None:
        self._check_time = check_time
        self.script = script
        self.library = library
        # Innermost first.
        self.scopes: tuple[dict[str, Any], ...] = ({"__file__": script.path, "__name__": "__main__"},)
        self.context: Context = frozenset()
        self.steps = 0
        self._undecided = 0

    def call(self, node: ast.Call) -> Any:
        raise NotImplementedError

    def spend(self, steps: int) -> None:
        self.steps += steps
        if not self.steps & 63 or steps > 1:
            self._check_time()
        if self.steps > MAX_STEPS:
            raise TooDynamicError(f"it takes more than the limit of {MAX_STEPS:,} steps, so it may never end")

    def new_question(self) -> int:
        self._undecided += 1
        return self._undecided

    def value(self, node: ast.expr | None) -> Any:
        self.spend(1)
        try:
            value = None if node is None else self._value(node)
        except MISUSE:
            return UNKNOWN
        if isinstance(value, str | list | tuple | set | dict) and len(value) > 64:
            self.spend(len(value) >> (10 if isinstance(value, str) else 6))
        return value

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant():
                return self.script.constant(node)
            case ast.Name(name):
                return next((scope[name] for scope in self.scopes if name in scope), Unknown(name))
            case ast.Call():
                return self.call(node)
            case ast.Attribute(owner, name):
                return self._attribute(self.value(owner), name)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                spread = self.spread(items)
                if isinstance(node, ast.List) or any(isinstance(item, Maybe) for item in spread):
                    return spread
                if not is_small(spread):
                    return UNKNOWN
                return tuple(spread) if isinstance(node, ast.Tuple) else set(spread)
            case ast.Dict(keys, values):
                result: dict[Any, Any] = {}
                for key, item in zip(keys, values, strict=True):
                    result.update({self.value(key): self.value(item)} if key else self.value(item))
                return result
            case ast.JoinedStr(parts):
                return self._formatted(node, parts)
            case ast.BinOp(left, op, right):
                return self.combine(self.value(left), op, self.value(right))
            case ast.UnaryOp(ast.Not(), operand):
                return UNKNOWN if (holds := truth(self.value(operand))) is None else not holds
            case ast.UnaryOp(ast.USub(), operand):
                return -self.value(operand)
            case ast.BoolOp(op, operands):
                return self._short_circuit(isinstance(op, ast.Or), operands)
            case ast.Compare(left, ops, rights):
                operands = [self.value(operand) for operand in (left, *rights)]
                results = list(map(self._compare, operands, ops, operands[1:]))
                return False if False in results else UNKNOWN if None in results else True
            case ast.IfExp(test, body, orelse):
                if (holds := truth(self.value(test))) is not None:
                    return self.value(body if holds else orelse)
                return either(self.value(body), self.value(orelse), self.new_question())
            case ast.Subscript(owner, index):
                return self._subscript(self.value(owner), index)
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops) | ast.SetComp(item, loops):
                return self._comprehension(item, loops)
            case ast.NamedExpr(target, assigned):
                self.scopes[0][target.id] = self.value(assigned)
                return self.scopes[0][target.id]
            case ast.Lambda():
                return Function(node, self.scopes)
        return UNKNOWN

    def spread(self, nodes: Sequence[ast.expr]) -> list[Any]:
        items = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                items += self.items(self.value(node.value))
            else:
                items.append(self.value(node))
        return items

    def items(self, value: object) -> list[Any]:
        """An unknown sequence counts as one unknown item."""
        items = items_of(value, self.context)
        check_count(len(items or ()))
        self.spend(len(items or ()) >> 3)
        return [UNKNOWN] if items is None else items

    def _attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Unknown):
            return self.library.resolve(f"{owner.name}.{name}") if owner.name else UNKNOWN
        return Method(owner, name) if (found := attribute(owner, name)) is None else found

    def _formatted(self, node: ast.expr, parts: Sequence[ast.expr]) -> Text:
        pieces: list[Any] = []
        for part in parts:
            if isinstance(part, ast.FormattedValue):
                value = UNKNOWN if part.format_spec else self.value(part.value)
                pieces.append(value if isinstance(value, str | int | float) else MARK)
            elif isinstance(part, ast.Constant):
                pieces.append(str(part.value))
        check_length(sum(len(str(piece)) for piece in pieces))
        return Text.traced("".join(map(str, pieces)), *pieces, self.script.span(node))

    def combine(self, left: Any, op: ast.operator, right: Any) -> Any:
        if isinstance(op, ast.Add) and (isinstance(left, list) or isinstance(right, list)):
            return self.items(left) + self.items(right)
        if isinstance(op, ast.Add) and (isinstance(left, str) or isinstance(right, str)):
            texts = [side if isinstance(side, str) else MARK for side in (left, right)]
            check_length(sum(map(len, texts)))
            return Text.traced("".join(texts), *texts)
        if not is_known([left, right]):
            return UNKNOWN
        if isinstance(op, ast.Div) and PathText in (type(left), type(right)):
            return PathText(os.path.join(left, right))
        if isinstance(op, ast.Mod) and isinstance(left, str):
            plain = left.count("%") == left.count("%s") + left.count("%d") < 9 and len(str(right)) < 1000
            return traced(left % right, right, left) if plain else UNKNOWN
        if not all(isinstance(side, set | tuple) or abs(side) < 2**32 for side in (left, right)):
            return UNKNOWN
        if isinstance(left, tuple) or isinstance(right, tuple):
            check_count(len(left) + len(right))
        return _ARITHMETIC[type(op)](left, right)

    def _short_circuit(self, decisive: bool, operands: Sequence[ast.expr]) -> Any:
        undecided = False
        for operand in operands:
            value = self.value(operand)
            if (holds := truth(value)) == decisive:
                return value if not undecided or isinstance(value, bool) or not decisive else UNKNOWN
            undecided |= holds is None
        return UNKNOWN if undecided else value

    def _compare(self, left: Any, op: ast.cmpop, right: Any) -> bool | None:
        if isinstance(op, ast.Is | ast.IsNot):
            return None if Unknown in (type(left), type(right)) else (left is right) == isinstance(op, ast.Is)
        if isinstance(op, ast.In | ast.NotIn):
            among = right if isinstance(right, str) else self.items(right)
            found = is_known(left) and left in among
            return found == isinstance(op, ast.In) if found or is_known([left, among]) else None
        return bool(COMPARISONS[type(op)](left, right)) if is_known([left, right]) else None

    def _subscript(self, owner: Any, index: ast.expr) -> Any:
        if isinstance(index, ast.Slice):
            bounds = [self.value(bound) for bound in (index.lower, index.upper, index.step)]
            whole = bounds == [None] * 3 and isinstance(owner, list)
            return traced(owner[slice(*bounds)], owner) if whole or is_known(owner) else UNKNOWN
        if isinstance(owner, list):
            owner = self.items(owner)
            if any(isinstance(item, Maybe) for item in owner):
                return UNKNOWN
        return UNKNOWN if isinstance(owner, Unknown | Function | Method) else traced(owner[self.value(index)], owner)

    def _comprehension(self, item: ast.expr, loops: Sequence[ast.comprehension]) -> list[Any]:
        outer = self.scopes
        self.scopes = ({}, *outer)
        try:
            return [in_context(self.value(item), context) for context in self._rounds(loops, frozenset())]
        finally:
            self.scopes = outer

    def _rounds(self, loops: Sequence[ast.comprehension], context: Context) -> Iterator[Context]:
        if not loops:
            yield context
            return
        for item in self.items(self.value(loops[0].iter)):
            self.spend(1)
            inner = context | item.context if isinstance(item, Maybe) else context
            self.bind(loops[0].target, item.value if isinstance(item, Maybe) else item)
            tests = [truth(self.value(test)) for test in loops[0].ifs]
            if False not in tests:
                yield from self._rounds(loops[1:], inner | {(self.new_question(), True)} if None in tests else inner)

    def bind(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self.scopes[0][target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            items = self.items(value)
            if target.elts and isinstance(target.elts[-1], ast.Starred) and is_known(items):
                items[len(target.elts) - 1 :] = [items[len(target.elts) - 1 :]]
            fits = len(items) == len(target.elts) and not any(isinstance(item, Maybe) for item in items)
            for at, element in enumerate(target.elts):
                self.bind(
                    element.value if isinstance(element, ast.Starred) else element, items[at] if fits else UNKNOWN
                )
        elif isinstance(target, ast.Subscript):
            owner, key = self.value(target.value), self.value(target.slice)
            if isinstance(owner, dict) and isinstance(key, str | int):
                self.store(owner, key, value)
            elif isinstance(owner, list):
                owner[:] = [UNKNOWN]

    def store(self, owner: dict[Any, Any], key: object, value: Any) -> None:
        """Under an undecided condition, a new key is taken as set, and a changed one as unknown."""
        changed = self.context and key in owner and owner[key] is not value
        owner[key] = either(value, owner[key], self.new_question()) if changed else value


def either(yes: Any, no: Any, question: int) -> Any:
    """A value that is one of two. Lists keep their items, marked with the answer that they depend on."""
    if yes is no or (type(yes) is type(no) and is_known([yes, no]) and yes == no):
        return yes
    for builder in (yes, no):
        if isinstance(builder, Unknown) and builder.name.endswith("CUDAExtension"):
            return builder
    if isinstance(yes, dict) and isinstance(no, dict):
        return {key: either(yes.get(key, []), no.get(key, []), question) for key in {**yes, **no}}
    if not (isinstance(yes, list) and isinstance(no, list)):
        return UNKNOWN
    shared = {id(item) for item in yes} & {id(item) for item in no}
    check_count(len(yes) + len(no))
    return [item if id(item) in shared else in_context(item, frozenset({(question, True)})) for item in yes] + [
        in_context(item, frozenset({(question, False)})) for item in no if id(item) not in shared
    ]
