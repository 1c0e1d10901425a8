"""Binding a template's parameters, and choosing among its specialisations."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from culint.cuda.truth import ALWAYS, Layered, possibly, surely
from culint.parse import syntax as s
from culint.symbols import types as t
from culint.symbols.environment import Environment, Lazy
from culint.symbols.matching import Deduced, Verdict, matches_each
from culint.symbols.symbol import Symbol

if TYPE_CHECKING:
    from culint.symbols.semantics import Semantics

Bound: TypeAlias = dict[Hashable, t.Argument | Lazy]


class Selected(NamedTuple):
    symbol: Symbol
    bound: Bound
    where: Layered


def key_of(parameter: s.Declaration, index: int) -> str:
    return parameter.name or str(index)


def is_pack(parameter: s.Declaration) -> bool:
    return "pack" in parameter.qualifiers


def given(parameters: Sequence[s.Declaration], arguments: Sequence[t.Argument | Lazy]) -> Bound:
    """The parameters that have an argument."""
    bound: Bound = {}
    for index, parameter in enumerate(parameters[: len(arguments)]):
        if is_pack(parameter):
            rest = tuple(arguments[index:])
            origin = tuple(node for each in rest if type(each) is Lazy for node in each.origin)
            bound[key_of(parameter, index)] = Lazy(partial(_pack, rest), origin)
            break
        bound[key_of(parameter, index)] = arguments[index]
    return bound


def _pack(items: tuple[t.Argument | Lazy, ...]) -> t.Argument:
    return t.Pack(tuple(each.get() if type(each) is Lazy else each for each in items))


def default_of(semantics: "Semantics", parameter: s.Declaration, environment: Environment) -> t.Argument:
    if parameter.value:
        return semantics.argument(parameter.value, environment)
    return t.Pack(()) if is_pack(parameter) else t.UNKNOWN


def bind(
    semantics: "Semantics", template: Symbol, outer: t.ClassType | None, arguments: Sequence[t.Argument]
) -> Environment:
    """The environment of a class, alias or variable template."""
    parameters = template.template_parameters
    environment = Environment(template.scope, outer, given(parameters, arguments))
    for index, parameter in enumerate(parameters):
        environment.bound.setdefault(
            key_of(parameter, index), Lazy(partial(default_of, semantics, parameter, environment))
        )
    return environment


def placeholders(parameters: Sequence[s.Declaration], mark: str = "") -> Bound:
    keys = [(key_of(each, index), is_pack(each)) for index, each in enumerate(parameters)]
    return {key: t.Placeholder(mark + key, is_a_pack) for key, is_a_pack in keys}


def selected(
    semantics: "Semantics", primary: Symbol, outer: t.ClassType | None, arguments: tuple[t.Argument, ...]
) -> list[Selected]:
    """The definition of a class or variable template for some arguments. Empty if that cannot be told."""
    matching: list[tuple[Selected, Verdict]] = []
    for each in semantics.lookup.specialisations(primary):
        deduced: Deduced = {}
        verdict = _accepts(semantics, primary, each, outer, arguments, deduced)
        if verdict is not False:
            matching.append((Selected(each, {**deduced}, each.presence), verdict))
    chosen, left = [], ALWAYS
    for candidate, verdict in matching:
        where = candidate.where
        for other, its_verdict in matching:
            if its_verdict and other is not candidate and _outranks(semantics, primary, other, candidate, outer):
                where &= ~surely(possibly(other.where))
        if possibly(where):
            if verdict is None or possibly(where & ~left):
                return []
            chosen.append(candidate._replace(where=where))
            left &= ~surely(possibly(where))
    if possibly(left):
        chosen.append(Selected(primary, bind(semantics, primary, outer, arguments).bound, left))
    return chosen


def _pattern(
    semantics: "Semantics", primary: Symbol, specialisation: Symbol, outer: t.ClassType | None, bound: Bound
) -> tuple[t.Argument, ...]:
    """Its arguments, with the primary template's defaults for those that it leaves out."""
    written = semantics.arguments(specialisation.specialised_for or (), Environment(specialisation.scope, outer, bound))
    parameters = primary.template_parameters
    if len(written) >= len(parameters) or is_pack(parameters[-1]):
        return written
    named = semantics.classes.instance(semantics.declarations_of(primary), outer, written)
    return named.arguments or written if type(named) is t.ClassType else written


def _generic_pattern(
    semantics: "Semantics", primary: Symbol, specialisation: Symbol, outer: t.ClassType | None, mark: str
) -> tuple[t.Argument, ...]:
    bound = placeholders(specialisation.template_parameters, mark)
    found = semantics.once((specialisation, outer, mark), _pattern, semantics, primary, specialisation, outer, bound)
    return found if type(found) is tuple else (t.UNKNOWN,)


def _accepts(
    semantics: "Semantics",
    primary: Symbol,
    specialisation: Symbol,
    outer: t.ClassType | None,
    arguments: tuple[t.Argument, ...],
    deduced: Deduced,
) -> Verdict:
    pattern = _generic_pattern(semantics, primary, specialisation, outer, "")
    verdict = matches_each(pattern, arguments, deduced)
    if verdict is not None:
        return verdict
    # What depends on the parameters, such as `enable_if_t<...>`, is known once they are.
    for index, parameter in enumerate(specialisation.template_parameters):
        deduced.setdefault(key_of(parameter, index), t.UNKNOWN)
    substituted = _pattern(semantics, primary, specialisation, outer, {**deduced})
    if len(substituted) != len(pattern):
        return matches_each(substituted, arguments, None)
    mixed = [new if t.UNKNOWN in t.nested(old) else old for old, new in zip(pattern, substituted, strict=True)]
    return matches_each(mixed, arguments, {})


def _outranks(
    semantics: "Semantics", primary: Symbol, one: Selected, other: Selected, outer: t.ClassType | None
) -> bool:
    def covers(general: Symbol, special: Symbol) -> Verdict:
        patterns = _generic_pattern(semantics, primary, general, outer, "")
        return matches_each(patterns, _generic_pattern(semantics, primary, special, outer, "other "), {})

    if one.symbol.has_body and not other.symbol.has_body and covers(one.symbol, other.symbol):
        return True  # its own declaration
    return covers(other.symbol, one.symbol) is not False and covers(one.symbol, other.symbol) is False
