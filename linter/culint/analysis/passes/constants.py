"""The values of constants in each pass. Two that differ can cancel out in a third."""

import re

from culint.analysis.evaluator import Evaluator
from culint.analysis.passes.splits import disagreeing
from culint.analysis.unit import Unit
from culint.analysis.values import OPAQUE_VALUE, Value, binary, merged
from culint.cuda.configs import Configs
from culint.parse import syntax as s
from culint.parse.lowering import parse_expression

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
        closure = project.includes.closure(self._unit)
        holders = [unit for unit in project.mentioning(name) if closure >> unit.index & 1]
        declaration = re.compile(rf"\bconst(?:expr)?\b[^;(){{}}=]*\b{re.escape(name)}\s*=([^;]*);")
        return merged(
            *(
                (self.value(tree) if (tree := parse_expression(match[1])) else OPAQUE_VALUE, where)
                for unit in ([self._unit] if declaration.search(self._unit.outline.code) else holders)
                for match in declaration.finditer(unit.outline.code)
                if not unit.outline.function_at(match.start()) and (where := project.presence.at(unit, match.start()))
            )
        )


def may_differ(unit: Unit, name: str, offset: int, suspected: Configs) -> Configs:
    """Those of the suspected passes in which a constant is not shown to have the host pass's value."""
    value = _Constants(unit, offset).named(name)
    is_known = all(isinstance(number, int) for number in value)
    return suspected & disagreeing(value.items()) if is_known else suspected
