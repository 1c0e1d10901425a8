"""Which of a class template's definitions some arguments select."""

from functools import cache

from culint.cuda.scalar_types import canonical_type
from culint.interpret.flow.things import Frozen, Type, only_key
from culint.parse import syntax as s
from culint.parse.lowering import parse_expression, parse_parameters
from culint.parse.outline import Record, end_of_angles
from culint.preprocess.unit import Unit


@cache
def spelled_arguments(text: str) -> tuple[s.Node, ...]:
    call = parse_expression(f"f<{text}>()")
    return (call.callee.arguments or ()) if isinstance(call, s.Call) and isinstance(call.callee, s.Name) else ()


@cache
def class_parameters(text: str | None) -> s.Parameters:
    return parse_parameters(text, of_template=True) if text else ()


def is_spelled_as(spelled: s.Node, argument: Frozen) -> bool | None:
    """None if that is not known."""
    key = only_key(dict(argument))
    if isinstance(spelled, s.Number) and isinstance(key, int):
        return spelled.value == key
    if isinstance(spelled, s.Name) and isinstance(key, str):
        return spelled.name == key or (False if spelled.scope else None)  # two enumerators, or one and a constant
    if isinstance(spelled, s.Name) and isinstance(key, Type) and not spelled.arguments:
        if canonical_type(spelled.name) and canonical_type(key.name):
            return canonical_type(spelled.name) == key.name
        return spelled.name == key.name or None
    return None


def instance_of(type_: Type, records: list[tuple[Unit, Record]]) -> Type | None:
    """A type with its definition, given the classes of its name. None unless exactly one is known to be meant."""
    primaries, matches = [], []
    for unit, record in records:
        after = record.after_name.lstrip()
        if not after.startswith("<"):
            primaries.append(Type(type_.name, type_.arguments, (unit, record)))
            continue
        spelled = spelled_arguments(after[1 : end_of_angles(after, 0) - 1])
        free = [each.names[0] for each in class_parameters(record.template_parameters) if each.names]
        deduced: dict[str, Frozen] = {}
        verdicts: list[bool | None] = [True if len(spelled) == len(type_.arguments) else None]
        for node, argument in zip(spelled, type_.arguments, strict=False):
            if isinstance(node, s.Name) and node.name in free:
                is_plain = not node.arguments and "*" not in after
                verdicts.append((deduced.setdefault(node.name, argument) == argument and is_plain) or None)
            else:
                verdicts.append(is_spelled_as(node, argument))
        if False in verdicts:
            continue
        if None in verdicts or len(deduced) < len(free):
            return None
        matches.append(Type(type_.name, tuple(deduced[name] for name in free), (unit, record)))
    chosen = matches or primaries
    return chosen[0] if len(chosen) == 1 else None
