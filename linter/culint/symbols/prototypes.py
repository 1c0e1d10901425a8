"""Which prototypes declare which definitions."""

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, TypeAlias

from culint.parse import syntax as s
from culint.symbols import types as t
from culint.symbols.function import Function

if TYPE_CHECKING:
    from culint.symbols.semantics import Semantics

_Describer: TypeAlias = Callable[[Function], list[str]]


class Prototypes:
    def __init__(self, semantics: "Semantics") -> None:
        self._semantics = semantics
        self._lookup = semantics.lookup

    def linked(self, functions: tuple[Function, ...]) -> dict[Function, tuple[Function, ...]]:
        """Each definition with its prototypes, and each prototype that has none."""
        if len(functions) == 1 and functions[0].has_body and not functions[0].head.templates:
            return {functions[0]: ()}
        found = self._semantics.once(functions, self._link, functions)
        return dict(found) if type(found) is tuple else {}

    def _link(self, functions: tuple[Function, ...]) -> tuple[tuple[Function, tuple[Function, ...]], ...]:
        bodies = {each: list[Function]() for each in functions if each.has_body}
        for declared in functions:
            if declared.head.templates and not declared.is_specialisation:
                special = self._lookup.specialisations(declared)
                bodies |= {each: [] for each in special if isinstance(each, Function) and each.has_body}
        alone: list[Function] = []
        # A visitor has hundreds of overloads, each of which is compared with every other.
        spelled = cache(_spelled)
        redeclares = partial(_redeclares, spelled=spelled, builtins=cache(self._builtins))
        for prototype in (each for each in functions if not each.has_body):
            if not any(redeclares(prototype, each) and each.unit is prototype.unit for each in bodies):
                linked = self._lookup.definitions(prototype)
                bodies |= {each: [] for each in linked if isinstance(each, Function) and each not in bodies}
            own = [each for each in bodies if redeclares(prototype, each)]
            for each in own:
                bodies[each].append(prototype)
            is_repeated = any(redeclares(prototype, each) and spelled(each) == spelled(prototype) for each in alone)
            alone += [prototype] * (not own and not is_repeated and not prototype.is_specialisation)
        return tuple((each, tuple(bodies.get(each, ()))) for each in (*bodies, *alone))

    def _builtins(self, function: Function) -> list[str]:
        """The name of each parameter's type, if that is one of C++'s own. `int64_t` is `long` or `long long`."""
        environment = self._semantics.overloads.generic(function).environment()
        types = (
            each.type and t.plain(self._semantics.argument(each.type, environment)) for each in function.parameters
        )
        return [each.name.replace("long long", "long") if type(each) is t.Builtin else "" for each in types]


def _redeclares(prototype: Function, other: Function, spelled: _Describer, builtins: _Describer) -> bool:
    if prototype.is_specialisation != other.is_specialisation or len(prototype.parameters) != len(other.parameters):
        return False
    if prototype.is_template or other.is_template or spelled(prototype) == spelled(other):
        return True
    return not any(a and b and a != b for a, b in zip(builtins(prototype), builtins(other), strict=True))


def _spelled(function: Function) -> list[str]:
    """Its parameters' types, as far as their words tell."""
    types = (each.type for each in function.parameters if each.type)
    return [getattr(part, "name", type(part).__name__) for each in types for part in s.walk(each)]
