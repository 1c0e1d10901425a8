"""Variables, members and the other expressions that are not calls."""

from collections.abc import Hashable
from itertools import product

from culint.cuda.scalar_types import SCALAR_BYTES
from culint.cuda.truth import ALWAYS, POSSIBLE_LAYER, Layered, possibly
from culint.interpret.flow.branching import place_of
from culint.interpret.flow.statements import Statements
from culint.interpret.flow.things import Closure, Pack, Type, frozen, is_code, only_key
from culint.parse import syntax as s
from culint.preprocess.values import (
    ANY,
    ANY_VALUE,
    COMPARISONS,
    MAX_ALTERNATIVES,
    OPAQUE,
    OPAQUE_VALUE,
    Value,
    binary,
    collected,
    constant,
    from_truth,
    is_unknown,
    merged,
    truth_of,
)

_POSITIONS = {"first": 0, "second": 1, "major": 0, "minor": 1}
_TEXT = constant(1)


class Expressions(Statements):
    types: dict[str, s.Declare]

    def call(self, node: s.Call, is_statement: bool = False) -> Value:
        raise NotImplementedError

    def nonlocal_name(self, node: s.Name) -> Value:
        raise NotImplementedError

    def is_followed(self, name: str) -> bool:
        raise NotImplementedError

    def closure(self, node: s.Lambda) -> Closure:
        raise NotImplementedError

    def member_of(self, owner: Hashable, node: s.Member) -> Value:
        """A member that has not been assigned in this function."""
        raise NotImplementedError

    def field_position(self, node: s.Member, size: int) -> int | None:
        """Which item of an aggregate a member is."""
        return _POSITIONS.get(node.member.name) if size == 2 else None

    def uninitialised(self, node: s.Declare) -> Value:
        return ANY_VALUE

    def wrote(self, target: s.Node, value: Value) -> None:
        """Called for each write that may outlive the function."""

    def skip(self, node: s.Node) -> None:
        if isinstance(node, s.Declare) and self.state.path:
            self.types[node.names[0]] = node
            self.state.variables[node.names[0]] = self.skipped_value

    def discard(self, node: s.Node) -> None:
        if isinstance(node, s.Call):
            self.call(node, is_statement=True)
        else:
            self.value(node)

    def value(self, node: s.Node) -> Value:
        if isinstance(node, s.Name):
            variable = None if node.scope else self.state.variables.get(node.name)
            return variable if variable is not None and not node.arguments else self.nonlocal_name(node)
        return super().value(node)

    def operation(self, node: s.Binary, left: Value, right: Value) -> Value:
        if node.operator in COMPARISONS and (self.varies(left) or self.varies(right)):
            # Data whose bounds an earlier test left unequal is still data, unless the result shows otherwise.
            is_data = all(is_unknown(key) for side in (left, right) if self.varies(side) for key in side)
            self.varying_reads += not is_data
        is_on_text = isinstance(node.left, s.Text) or isinstance(node.right, s.Text)
        if is_on_text and node.operator in COMPARISONS and 1 in left and 1 in right:
            return OPAQUE_VALUE  # one literal is not told from another
        return binary(node.operator, left, right)

    def operand(self, node: s.Node) -> Value:
        if isinstance(node, s.Call):
            return self.call(node)
        if isinstance(node, s.Member):
            return self._member(node)
        if isinstance(node, s.Index):
            if (item := _numbered_place(node)) and item in self.state.variables:
                return self.state.variables[item]
            return self._element(self.value(node.owner), self.value(node.index))
        if isinstance(node, s.Assign):
            return self._assign(node)
        if isinstance(node, s.Cast):
            value = self.value(node.operand)
            return from_truth(truth_of(value)) if isinstance(node.type, s.Name) and node.type.name == "bool" else value
        if isinstance(node, s.Braces):
            return self.aggregate(self.each_value(node.items), node.type)
        if isinstance(node, s.Text):
            return _TEXT
        if isinstance(node, s.Lambda):
            return constant(self.closure(node))
        return self._statement_as_value(node)

    def _statement_as_value(self, node: s.Node) -> Value:
        if isinstance(node, s.Unparsed):
            self.unparsed(node)
            return OPAQUE_VALUE
        if isinstance(node, s.Other):
            for part in node.parts:
                self.value(part)
            measured = only_key(self.value(node.measured)) if isinstance(node, s.SizeOf) and node.measured else None
            size = SCALAR_BYTES.get(measured.name) if isinstance(measured, Type) else None
            return constant(size) if size else self.unknown_expression()
        if isinstance(node, s.Alias):
            self.state.variables[node.name] = self.value(node.type)
        elif isinstance(node, s.Declare):
            self.declare(node)
            return self.state.variables.get(node.names[0], OPAQUE_VALUE)
        else:
            self.execute_whole(node)
        return ANY_VALUE

    def execute_whole(self, node: s.Node) -> None:
        """Run statements that stand inside an expression."""
        self.execute(node)

    def unknown_expression(self) -> Value:
        """`sizeof` and its like."""
        return ANY_VALUE

    def each_value(self, nodes: tuple[s.Node, ...]) -> list[Value]:
        """Arguments, with packs spread out."""
        values: list[Value] = []
        for node in nodes:
            value = self.value(node)
            pack = only_key(value)
            values += map(dict, pack.items) if isinstance(pack, Pack) else [value]
        return values

    def here(self, value: Value) -> Value:
        """A value without the alternatives that this path rules out."""
        path = possibly(self.state.path)
        left = {key: where for key, where in value.items() if where & path}
        if len(left) == 1 and not self.state.path & ~next(iter(left.values())):
            return dict.fromkeys(left, ALWAYS)
        return left or OPAQUE_VALUE

    def aggregate(self, items: list[Value], type_: s.Node | None = None) -> Value:
        if not items:
            return ANY_VALUE if type_ is None else self.value(type_)
        if len(items) == 1:
            return items[0]
        if all(len(item) == 1 and not any(map(is_code, item)) for item in items) and any(ANY in item for item in items):
            return ANY_VALUE  # a bundle of arguments that says nothing about the configuration
        combinations: list[tuple[tuple[Hashable, ...], Layered]] = [((), ALWAYS)]
        for item in items:
            pairs = product(combinations, item.items())
            combinations = [((*keys, key), where & its) for (keys, where), (key, its) in pairs if where & its]
            if len(combinations) > MAX_ALTERNATIVES:
                return OPAQUE_VALUE
        return collected(combinations)

    def _element(self, owner: Value, index: Value) -> Value:
        if not any(type(key) is tuple for key in owner):
            return owner
        return collected(
            # A table's row is tested and then used, and nothing ties the two together if its index is not known.
            (item, where & index_where & (POSSIBLE_LAYER if type(item) is tuple and is_unknown(position) else ALWAYS))
            for key, where in owner.items()
            for position, index_where in index.items()
            for item in _items_at(key, position)
        )

    def _member(self, node: s.Member) -> Value:
        place = place_of(node)
        if place in self.state.variables:
            return self.state.variables[place]
        if isinstance(node.owner, s.Name) and node.owner.name == "this":
            return self.nonlocal_name(node.member)
        parts = []
        for key, where in self.value(node.owner).items():
            position = self.field_position(node, len(key)) if type(key) is tuple else None
            parts.append((self.member_of(key, node) if position is None else component({key: ALWAYS}, position), where))
        return parts[0][0] if len(parts) == 1 else merged(*parts)

    def declare(self, node: s.Declare) -> None:
        """A static starts with its first value: the call that fills a cache stands for all."""
        value = self.uninitialised(node) if node.value is None else self.value(node.value)
        if len(node.names) > 1:
            self.state.variables.update(self.destructured(node, value))
            return
        type_name = node.type.name if isinstance(node.type, s.Name) else ""
        if isinstance(node.value, s.Braces) and not node.value.items:
            value = constant(0) if type_name in ("int", "bool") else self.uninitialised(node)
        elif type_name == "bool" and any(isinstance(key, int) and key > 1 for key in value):
            value = from_truth(truth_of(value))
        self.types[node.names[0]] = node
        self.state.variables[node.names[0]] = value

    def destructured(self, node: s.Declare, value: Value) -> dict[str, Value]:
        if len(node.names) == 1:
            return {node.names[0]: value}
        return {name: component(value, index) for index, name in enumerate(node.names)}

    def _assign(self, node: s.Assign) -> Value:
        value = self.value(node.value)
        if node.operator != "=":
            before = self.value(node.target)
            is_counting = self.loop_depth and node.operator not in ("&=", "|=") and not self.varies(value)
            value = (
                self.after_counting(before, node.operator) if is_counting else binary(node.operator[:-1], before, value)
            )
        self.store(node.target, value)
        return value

    def store(self, target: s.Node, value: Value) -> None:
        if isinstance(target, s.Call) and isinstance(target.callee, s.Name) and target.callee.name == "tie":
            for index, part in enumerate(target.arguments):
                self.store(part, component(value, index))
            return
        place = place_of(target)
        declared = self.types.get(target.name) if isinstance(target, s.Name) else None
        if declared is None or declared.is_reference:
            self.wrote(target, value)
        if place and self.state.path:
            is_element = isinstance(target, s.Index) and not self.varies(value)
            self.state.variables[place] = ANY_VALUE if is_element else value
            if item := _numbered_place(target):
                self.state.variables[item] = self.state.variables[place]

    def type_of(self, node: s.Node) -> Type | None:
        """The type of an expression or what it points to, where a declaration or a cast spells it."""
        spelled: s.Node | None = None
        if isinstance(node, s.Cast | s.Braces):
            spelled = node.type
        elif isinstance(node, s.Name) and node.name in self.types:
            declared = self.types[node.name]
            if isinstance(declared.type, s.Name):
                spelled = declared.type
            elif declared.value is not None and declared.value.start > declared.start:
                return self.type_of(declared.value)
        elif isinstance(node, s.Index):
            return self.type_of(node.owner)
        elif isinstance(node, s.Unary | s.Binary):
            return (
                self.type_of(node.operand if isinstance(node, s.Unary) else node.left)
                if node.operator in "*&+"
                else None
            )
        elif (
            isinstance(node, s.Call)
            and isinstance(node.callee, s.Member)
            and node.callee.member.name.endswith("data_ptr")
        ):
            spelled = next(iter(node.callee.member.arguments or ()), None)
        elif isinstance(node, s.Call) and isinstance(node.callee, s.Name) and self.is_followed(node.callee.name):
            spelled = node.callee  # a constructor, if it names a class
        key = None if spelled is None else only_key(self.value(spelled))
        return key if isinstance(key, Type) else None


def _numbered_place(node: s.Node) -> str:
    """`version[0]` is tracked apart from `version[1]`."""
    if isinstance(node, s.Index) and isinstance(node.index, s.Number) and isinstance(node.owner, s.Name):
        return f"{node.owner.name}.{node.index.value}"
    return ""


def component(value: Value, index: int) -> Value:
    """One part of a pair or a tuple."""
    return collected(
        (key[index] if type(key) is tuple and index < len(key) else key if is_unknown(key) else OPAQUE, where)
        for key, where in value.items()
    )


def _items_at(key: Hashable, position: Hashable) -> tuple[Hashable, ...]:
    if type(key) is not tuple:
        return (key,)
    return key[position : position + 1] if isinstance(position, int) else key


def packed(values: list[Value]) -> Value:
    return constant(Pack(tuple(map(frozen, values))))
