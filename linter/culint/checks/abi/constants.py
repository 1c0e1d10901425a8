"""The values of constants in each pass. Two that differ can cancel out in a third."""

import re

from culint.checks.abi.splits import disagreeing
from culint.cuda.configs import Configs
from culint.cuda.truth import Layered
from culint.parse import syntax as s
from culint.parse.lexical import occurrences
from culint.parse.lowering import parse_expression
from culint.preprocess.evaluator import Evaluator
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.preprocess.values import OPAQUE_VALUE, Value, binary, merged

_INITIALISER = re.compile(r"\s*=(?!=)([^;]*);")
_DEEPEST = 16


class _Constants(Evaluator):
    def __init__(self, unit: Unit, offset: int) -> None:
        self._unit = unit
        self._offset = offset
        self._known: dict[str, Value] = {}
        self._depth = 0

    def operand(self, node: s.Node) -> Value:
        if isinstance(node, s.Cast):
            return self.value(node.operand)
        if isinstance(node, s.Call) and isinstance(node.callee, s.Name) and len(node.arguments) == 2:
            is_known = node.callee.name in ("min", "max")
            return binary(node.callee.name, *map(self.value, node.arguments)) if is_known else OPAQUE_VALUE
        return self.named(node.name) if isinstance(node, s.Name) and not node.scope else OPAQUE_VALUE

    def named(self, name: str) -> Value:
        if name not in self._known and self._depth < _DEEPEST:
            self._known[name] = OPAQUE_VALUE  # what a cycle sees
            self._depth += 1
            self._known[name] = self._declared(name) or OPAQUE_VALUE
            self._depth -= 1
        return self._known.get(name, OPAQUE_VALUE)

    def _declared(self, name: str) -> Value:
        project = self._unit.project
        if name in project.presence.macros.names:
            return project.presence.evaluate(self._unit, self._offset, name).value
        values = _initialisers(self._unit, name)
        if not values:
            holders = project.mentioning_among(name, project.includes.closure(self._unit))
            values = [each for unit in holders for each in _initialisers(unit, name)]
        trees = ((parse_expression(text), where) for text, where in values)
        return merged(*((self.value(tree) if tree else OPAQUE_VALUE, where) for tree, where in trees))


def _initialisers(unit: Unit, name: str) -> list[tuple[str, Layered]]:
    """Those of the constants of that name that a file declares outside its functions."""
    found = []
    for at in occurrences(name, unit.source.text):
        if _INITIALISER.match(unit.source.text, at + len(name)) and not unit.outline.function_at(at):
            code = unit.outline.code
            value = _INITIALISER.match(code, at + len(name))
            if value and "const" in code[unit.outline.statement_around(at)[0] : at]:
                found.append((value[1], unit.project.presence.at(unit, at)))
    return found


def _evaluated(_: Project) -> dict[tuple[Unit, str], Value]:
    return {}


def may_differ(unit: Unit, name: str, offset: int, suspected: Configs) -> Configs:
    """Those of the suspected passes in which a constant is not shown to have the host pass's value."""
    known = unit.project.shared(_evaluated)
    if (unit, name) not in known:
        known[unit, name] = _Constants(unit, offset).named(name)
    value = known[unit, name]
    is_known = all(isinstance(number, int) for number in value)
    return suspected & disagreeing(value.items()) if is_known else suspected
