"""What code asks of the half and bfloat16 types without naming anything: operators, conversions and constructors."""

from collections.abc import Callable, Iterator, Sequence, Set

from culint.checks.toolkit.half_names import complete_in, converts_in_part
from culint.checks.toolkit.needs import Need, Wanted, ways_of
from culint.checks.toolkit.surroundings import Surroundings
from culint.cuda import overloads
from culint.cuda.configs import GRID, Configs
from culint.cuda.overloads import NUMBERS, Resolution
from culint.cuda.prototypes import ANY, HALVES
from culint.parse import syntax as s
from culint.symbols import types as t
from culint.symbols.auto import is_deduced
from culint.symbols.compilation import Place, functions_used
from culint.symbols.environment import Environment
from culint.symbols.function import INITIALISE
from culint.symbols.library_types import toolkit_name
from culint.symbols.semantics import Semantics

_OVERLOADED = frozenset(("+", "-", "*", "/", "+=", "-=", "*=", "/=", "==", "!=", "<", ">", "<=", ">="))
_KNOWN = NUMBERS | HALVES

Resolve = Callable[[str, tuple[str, ...]], Resolution]


def operator_of(node: s.Node) -> tuple[str, Sequence[s.Node]] | None:
    """The symbol and operands of an expression that the half types overload."""
    if isinstance(node, s.Binary | s.Assign) and node.operator in _OVERLOADED:
        return node.operator, (node.left, node.right) if isinstance(node, s.Binary) else (node.target, node.value)
    return (node.operator, (node.operand,)) if isinstance(node, s.Unary) and node.operator in ("+", "-") else None


def _implicitly(target: str, sources: tuple[str, ...]) -> Resolution:
    return overloads.of_conversion(target, sources[0])


def _by_assignment(target: str, sources: tuple[str, ...]) -> Resolution:
    return overloads.of_assignment(target, sources[0])


class HalfNeeds:
    """`halves` are the types that some configuration has only in part."""

    def __init__(self, semantics: Semantics, surroundings: Surroundings, halves: Set[str]) -> None:
        self._semantics, self._surroundings, self._halves = semantics, surroundings, halves
        self._converts_in_part = any(map(converts_in_part, halves))
        self._lambdas: list[s.Function] = []

    def at(self, place: Place) -> Iterator[Wanted]:
        node, environment, semantics = place.node, place.environment, self._semantics
        if operator := operator_of(node):
            yield from self._of_operator(place, *operator)
        elif isinstance(node, s.Declaration) and node.type and not is_deduced(node.type):
            yield from self._of_declaration(place, node, node.type)
        elif not self._converts_in_part:
            return
        elif isinstance(node, s.Assign) and node.operator == "=":
            yield from self._filling(place, semantics.type_of(node.target, environment), node.value, _by_assignment)
        elif isinstance(node, s.Cast) and isinstance(node.type, s.Name | s.ConstOf):
            yield from self._conversion(
                place, semantics.type_of(node, environment), [node.operand], overloads.of_construction
            )
        elif isinstance(node, s.Braces) and node.type:
            yield from self._filling(place, semantics.type_of(node, environment), node)
        elif isinstance(node, s.Function):
            self._lambdas.append(node)
        elif isinstance(node, s.Return) and node.value:
            yield from self._filling(place, self._result(node, environment), node.value)
        elif isinstance(node, s.Call):
            yield from self._of_call(node, place)

    def _of_declaration(self, place: Place, node: s.Declaration, written: s.Node) -> Iterator[Wanted]:
        if self._converts_in_part and node.value and not isinstance(written, s.PointerTo):
            yield from self._filling(place, self._semantics.argument(written, place.environment), node.value)
        # A trait may choose a half by the template's arguments.
        while isinstance(written, s.PointerTo | s.ReferenceTo | s.ConstOf):
            written = written.target
        is_trait = isinstance(written, s.Name) and (written.scope or written.arguments)
        if is_trait and type(self._semantics.argument(written, place.environment)) is t.Unresolved:
            yield Wanted(node, None)

    def _result(self, node: s.Return, environment: Environment) -> t.Argument:
        around = (each for each in reversed(self._lambdas) if each.start <= node.start < each.end)
        function = next(around, environment.root.function)
        result = function.result if function else None
        return self._semantics.argument(result, environment) if result and not is_deduced(result) else t.UNKNOWN

    def _of_operator(self, place: Place, symbol: str, operands: Sequence[s.Node]) -> Iterator[Wanted]:
        for types, where in ways_of(self._semantics, operands, place):
            if (accepted := self._accepted(types, lambda types=types: overloads.of_operator(symbol, types))) != GRID:  # type: ignore[misc]
                provided = self._surroundings.provided(place.environment.scope.unit, f"operator{symbol}", "", types)
                label = f"`{symbol}` on `{next(each for each in types if each in HALVES)}`"
                yield Wanted(place.node, Need(label, accepted, provided=provided, is_named=False), where)

    def _of_call(self, node: s.Call, place: Place) -> Iterator[Wanted]:
        environment, semantics = place.environment, self._semantics
        if isinstance(node.callee, s.Name) and node.callee.name == INITIALISE and len(node.arguments) == 2:
            yield from self._filling(place, semantics.type_of(node.arguments[0], environment), node.arguments[1])
            return
        callee = semantics.expressions.callee(node, environment)
        if toolkit_name(callee) in _KNOWN:
            yield from self._conversion(place, callee, node.arguments, overloads.of_construction)
        elif type(callee) is t.Overloads and not any(
            isinstance(each, s.Unary) and each.operator == "..." for each in node.arguments
        ):
            # A function of the toolkit's that the project also declares may be the better match.
            is_only_own = callee.owner or not overloads.is_declared(callee.functions[0].name)
            for instance, where in (
                functions_used(semantics, Place(node.callee, environment, place.where, node)) if is_only_own else ()
            ):
                inside = instance.environment()
                for parameter, argument in zip(instance.function.parameters, node.arguments, strict=False):
                    if parameter.type and self._may_matter(parameter.type, inside, argument, place):
                        for wanted in self._filling(place, semantics.argument(parameter.type, inside), argument):
                            yield wanted._replace(where=wanted.where & where)

    def _may_matter(self, parameter: s.Node, inside: Environment, argument: s.Node, place: Place) -> bool:
        """Both types must be numbers or halves, and the argument's is the cheaper to learn."""
        given = self._semantics.type_of(argument, place.environment)
        return not isinstance(parameter, s.PointerTo) and any(
            toolkit_name(each) in _KNOWN for each, _ in t.options(given)
        )

    def _filling(
        self, place: Place, target: t.Argument, value: s.Node, resolve: Resolve = _implicitly
    ) -> Iterator[Wanted]:
        """A value that initialises, or is assigned to, an object of some type."""
        target = t.plain(target)
        if not isinstance(value, s.Braces) or (value.type and value is not place.node):
            yield from self._conversion(place, target, [value], resolve)
        elif type(target) is t.Array:
            for item in value.items:
                yield from self._filling(place, target.target, item)
        elif value.items:
            yield from self._conversion(place, target, value.items, overloads.of_construction)

    def _conversion(
        self, place: Place, target: t.Argument, values: Sequence[s.Node], resolve: Resolve
    ) -> Iterator[Wanted]:
        for type_, within in t.options(target):
            name = toolkit_name(type_)
            for types, where in ways_of(self._semantics, values, place) if name in _KNOWN and values else ():
                if (
                    ANY in types
                    and name in self._halves
                    and t.UNBOUND in (self._semantics.type_of(each, place.environment) for each in values)
                ):
                    yield Wanted(values[0], None)
                accepted = self._accepted((name, *types), lambda name=name, types=types: resolve(name, types))  # type: ignore[misc]
                if accepted != GRID:
                    label = f"the conversion from `{', '.join(types)}` to `{name}`"
                    yield Wanted(values[0], Need(label, accepted, is_named=False), where & within)

    def _accepted(self, types: Sequence[str], resolve: Callable[[], Resolution]) -> Configs:
        """Only what old targets lack is judged, as only there is all code that can hold a half looked at."""
        involved = self._halves & set(types)
        if not involved or not _KNOWN.issuperset(types):
            return GRID
        complete = GRID
        for half in involved:
            complete &= complete_in(half)
        return resolve().accepted | complete
