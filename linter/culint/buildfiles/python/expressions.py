"""Evaluates Python's expressions."""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from culint.buildfiles.python.operators import combine, compare, formatted
from culint.buildfiles.python.values import (
    MISUSE,
    UNKNOWN,
    Context,
    Function,
    Imported,
    Maybe,
    Opaque,
    PathText,
    RaisedError,
    Scope,
    Unknown,
    either,
    in_context,
    is_known,
    items_of,
    offer,
    present,
    truth,
)
from culint.buildfiles.runs import Run
from culint.buildfiles.text import MAY_NAME_TARGET, Text, joined, origins_of, traced
from culint.buildfiles.unknowns import MARK, check_count
from culint.cuda.toolkits import GPUS
from culint.parse.python import PythonFile

ABSENT = object()
_SIZED = frozenset((str, Text, PathText, list, tuple, set, dict))
_GPU_NUMBERS = frozenset(gpu.number for gpu in GPUS)

# For each entry that an arm of an undecided `if` sets: its dictionary, its key and what it held before.
Journal = dict[tuple[int, Any], tuple[dict[Any, Any], Any, Any]]


class Expressions:
    def __init__(self, run: Run, file: PythonFile) -> None:
        self.run = run
        self.file = file
        # Innermost first.
        self.scopes: tuple[Scope, ...] = ({},)
        self.context: Context = frozenset()
        self.journal: Journal | None = None
        # Whether a `try` of the running function encloses this point.
        self.is_trying = False
        # Whether arguments are being tried out, so that a function which refuses them must be believed.
        self.is_strict = False
        self._questions = 0
        self._evaluate: dict[type, Callable[[Any], Any]] = {
            ast.Constant: self._constant,
            ast.Name: self._name,
            ast.Call: self.call,
            ast.Attribute: lambda node: self.attribute(self.value(node.value), node.attr),
            ast.List: lambda node: self.spread(node.elts),
            **dict.fromkeys((ast.Tuple, ast.Set), self._tuple_or_set),
            ast.Dict: self._dict,
            ast.JoinedStr: lambda node: joined(map(self.value, node.values)),
            ast.FormattedValue: lambda node: formatted(self.value(node.value), self.value(node.format_spec)),
            ast.BinOp: lambda node: self.combine(self.value(node.left), node.op, self.value(node.right)),
            ast.UnaryOp: self._unary,
            ast.BoolOp: self._short_circuit,
            ast.Compare: self._comparison,
            ast.IfExp: self._conditional,
            ast.Subscript: self._subscript,
            **dict.fromkeys((ast.ListComp, ast.GeneratorExp, ast.SetComp, ast.DictComp), self._comprehension),
            ast.NamedExpr: self._named,
            ast.Lambda: lambda node: Function(node, self.file, self.scopes),
            **dict.fromkeys((ast.Yield, ast.YieldFrom), self._yield),
        }

    def call(self, node: ast.Call) -> Any:
        raise NotImplementedError

    def attribute(self, owner: Any, name: str) -> Any:
        raise NotImplementedError

    def global_name(self, name: str) -> Any:
        """A name that no scope has."""
        raise NotImplementedError

    def new_question(self) -> int:
        self._questions += 1
        return self._questions

    def value(self, node: ast.expr | None) -> Any:
        if node is None:
            return None
        self.run.steps += 1  # The limit is checked for each statement and each round of a loop.
        try:
            evaluate = self._evaluate.get(type(node))
            value: Any = evaluate(node) if evaluate else UNKNOWN
        except MISUSE as error:
            if isinstance(error, KeyError | ValueError if self.is_trying else KeyError if self.is_strict else ()):
                raise RaisedError from error
            return UNKNOWN
        if type(value) in _SIZED and len(value) > 64:
            self.run.spend(len(value) >> (10 if isinstance(value, str) else 6))
        return value

    def _constant(self, node: ast.Constant) -> Any:
        kept = node.__dict__
        if "traced" not in kept:
            value = node.value
            number = value * 10 if isinstance(value, float) else value
            is_traced = MAY_NAME_TARGET.search(value) if isinstance(value, str) else number in _GPU_NUMBERS
            kept["traced"] = traced(value, self.file.span(node)) if is_traced else value
        return kept["traced"]

    def _name(self, node: ast.Name) -> Any:
        for scope in self.scopes:
            if node.id in scope:
                value = scope[node.id]
                return self.attribute(value.module, value.name) if type(value) is Imported else value
        return self.global_name(node.id)

    def _named(self, node: ast.NamedExpr) -> Any:
        self.store(self.scopes[0], node.target.id, value := self.value(node.value))
        return value

    def _tuple_or_set(self, node: ast.Tuple | ast.Set) -> Any:
        items = self.spread(node.elts)
        if any(isinstance(item, Maybe) for item in items):
            return items
        if not is_known(items, opaque_is_known=True):
            return UNKNOWN
        return tuple(items) if isinstance(node, ast.Tuple) else set(items)

    def _dict(self, node: ast.Dict) -> dict[Any, Any]:
        result: dict[Any, Any] = {}
        for key, item in zip(node.keys, node.values, strict=True):
            more = {self.value(key): self.value(item)} if key else self.value(item)
            result.update(more if isinstance(more, dict) else {UNKNOWN: UNKNOWN})
        return result

    def _unary(self, node: ast.UnaryOp) -> Any:
        operand = self.value(node.operand)
        if isinstance(node.op, ast.Not):
            return UNKNOWN if (holds := truth(operand)) is None else not holds
        return -operand if isinstance(node.op, ast.USub) else UNKNOWN

    def _conditional(self, node: ast.IfExp) -> Any:
        if (holds := truth(self.value(node.test))) is not None:
            return self.value(node.body if holds else node.orelse)
        values = []
        for arm in (node.body, node.orelse):
            with suppress(RaisedError):
                values.append(self.value(arm))
        return either(values[0], values[-1], self.new_question()) if values else UNKNOWN

    def _yield(self, node: ast.Yield | ast.YieldFrom) -> Any:
        value = self.value(node.value)
        items = self.items(value) if isinstance(node, ast.YieldFrom) else [value]
        self.scopes[0].setdefault(" yielded", []).extend(in_context(item, self.context) for item in items)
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
        if items and len(items) > 7:
            check_count(len(items))
            self.run.spend(len(items) >> 3)
        return [UNKNOWN] if items is None else items

    def combine(self, left: Any, op: ast.operator, right: Any) -> Any:
        if isinstance(op, ast.Add) and (isinstance(left, list) or isinstance(right, list)):
            return self.items(left) + self.items(right)
        return combine(left, op, right)

    def _short_circuit(self, node: ast.BoolOp) -> Any:
        decisive, undecided = isinstance(node.op, ast.Or), False
        for operand in node.values:
            value = self.value(operand)
            if (holds := truth(value)) == decisive:
                return value if not undecided or isinstance(value, bool) or not decisive else UNKNOWN
            undecided |= holds is None
        return UNKNOWN if undecided else value

    def _comparison(self, node: ast.Compare) -> Any:
        operands = [self.value(operand) for operand in (node.left, *node.comparators)]
        seen = [self.items(each) if isinstance(each, list) else each for each in operands]
        results = list(map(compare, seen, node.ops, seen[1:]))
        if results[0] is None and isinstance(node.ops[0], ast.In | ast.NotIn | ast.Eq | ast.NotEq):
            offer(seen[0], seen[1] if isinstance(node.ops[0], ast.In | ast.NotIn) else seen[1:])
        return False if False in results else UNKNOWN if None in results else True

    def _subscript(self, node: ast.Subscript) -> Any:
        owner, index = self.value(node.value), node.slice
        if type(owner) is Unknown and owner.name.endswith(".Literal"):
            return tuple(self.spread(index.elts if isinstance(index, ast.Tuple) else [index]))
        if isinstance(owner, Opaque) or (isinstance(owner, str) and MARK in owner):
            return UNKNOWN
        if isinstance(index, ast.Slice):
            key: Any = slice(*(self.value(bound) for bound in (index.lower, index.upper, index.step)))
        elif not is_known(key := self.value(index)) and not (isinstance(owner, dict) and key in owner):
            offer(key, owner if isinstance(owner, dict) else None)
            return UNKNOWN
        if isinstance(owner, list) and key != slice(None):
            owner = self.items(owner)
            # An unknown item may stand for any number, so it hides the places of those after it.
            before = owner[: key + 1] if isinstance(key, int) and key >= 0 else owner
            if any(isinstance(item, Maybe) or item is UNKNOWN for item in before):
                return UNKNOWN
        if isinstance(owner, dict):
            return UNKNOWN if key not in owner and any(isinstance(k, Opaque) for k in owner) else owner[key]
        # Picking characters out of an entry is a cause of what comes of them.
        is_cut = isinstance(owner, str) and origins_of(owner)
        return traced(owner[key], owner, self.file.span(node)) if is_cut else owner[key]

    def _comprehension(self, node: ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp) -> Any:
        outer = self.scopes
        self.scopes = ({}, *outer)
        try:
            rounds = self._rounds(node.generators, frozenset())
            if isinstance(node, ast.DictComp):
                return {UNKNOWN if context else self.value(node.key): self.value(node.value) for context in rounds}
            items = [in_context(self.value(node.elt), context) for context in rounds]
            return set(items) if isinstance(node, ast.SetComp) and is_known(items) else items
        finally:
            self.scopes = outer

    def _rounds(self, loops: Sequence[ast.comprehension], context: Context) -> Iterator[Context]:
        if not loops:
            yield context
            return
        for item in self.items(self.value(loops[0].iter)):
            self.run.spend()
            inner = context | item.context if isinstance(item, Maybe) else context
            self.bind(loops[0].target, present(item))
            tests = [truth(self.value(test)) for test in loops[0].ifs]
            if False not in tests:
                yield from self._rounds(loops[1:], inner | {(self.new_question(), True)} if None in tests else inner)

    def bind(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            is_global = target.id in self.scopes[0].get(" globals", ())
            self.store(self.scopes[-is_global], target.id, value)
        elif isinstance(target, ast.Tuple | ast.List):
            items = self.items(value)
            fits = not isinstance(value, Opaque) and not any(isinstance(item, Maybe) for item in items)
            if target.elts and isinstance(target.elts[-1], ast.Starred):
                items[len(target.elts) - 1 :] = [items[len(target.elts) - 1 :]]
            fits &= len(items) == len(target.elts)
            for at, element in enumerate(target.elts):
                name = element.value if isinstance(element, ast.Starred) else element
                self.bind(name, items[at] if fits else UNKNOWN)
        elif isinstance(target, ast.Subscript):
            owner, key = self.value(target.value), self.value(target.slice)
            if isinstance(owner, dict):
                self.store(owner, key if is_known(key) and isinstance(key, str | int | tuple) else UNKNOWN, value)
            elif isinstance(owner, list) and self._is_one_item(owner, key):
                owner[key] = value
            elif isinstance(owner, list):
                owner[:] = self.items(value) if isinstance(target.slice, ast.Slice) and not owner else [UNKNOWN]
        elif isinstance(target, ast.Attribute):
            self.set_attribute(self.value(target.value), target.attr, value)

    def _is_one_item(self, owner: list[Any], key: Any) -> bool:
        """Whether it is sure which item an assignment replaces, and that it does."""
        is_inside = type(key) is int and -len(owner) <= key < len(owner)
        return is_inside and not self.context and not any(isinstance(item, Maybe | Opaque) for item in owner)

    def set_attribute(self, owner: Any, name: str, value: Any) -> None:
        raise NotImplementedError

    def store(self, owner: dict[Any, Any], key: Any, value: Any) -> None:
        try:
            if self.journal is not None:
                self.journal.setdefault((id(owner), key), (owner, key, owner.get(key, ABSENT)))
            owner[key] = value
        except TypeError:  # The key cannot be hashed.
            return
