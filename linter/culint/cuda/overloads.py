"""C++ overload resolution among the toolkit's prototypes, in every configuration at once.

Types are bare names, such as `__half2` and `unsigned int*`. One that is not known is ANY, and never makes a call fail.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from culint.cuda import surface
from culint.cuda.builtin_types import promoted
from culint.cuda.configs import DEVICE, GRID, OF_TARGET, OF_TOOLKIT, Configs
from culint.cuda.prototypes import ANY, HALVES, Prototype, bare, prototypes
from culint.cuda.toolkits import NEWEST_TOOLKIT, TARGETS

_PROMOTED = ("int", "unsigned int", "long", "unsigned long", "long long", "unsigned long long", "float", "double")
_PROMOTIONS = dict.fromkeys(("bool", "char", "signed char", "unsigned char", "short", "unsigned short"), "int")
NUMBERS = frozenset({*_PROMOTED, *_PROMOTIONS})
_COMPARISONS = frozenset({"==", "!=", "<", ">", "<=", ">="})
_ARITHMETIC = frozenset({"+", "-", "*", "/"})

_EXACT, _PROMOTION, _CONVERSION, _USER_DEFINED = range(4)
NEWEST: Configs = OF_TOOLKIT[NEWEST_TOOLKIT] & OF_TARGET[TARGETS[-1]] & DEVICE


class Resolution(NamedTuple):
    """`chosen` and `result` hold for the newest toolkit and target, and so are what the code means."""

    accepted: Configs = GRID
    accepted_on_host: Configs = GRID
    result: str = ANY
    chosen: Prototype | None = None


class _Sequence(NamedTuple):
    """An implicit conversion. `through` is the user-defined step, which is None where several are equally good."""

    rank: int
    through: Prototype | None = None
    second_rank: int = _EXACT

    def is_better_than(self, other: "_Sequence") -> bool:
        if self.rank == other.rank == _USER_DEFINED:
            return self.through is not None and self.through == other.through and self.second_rank < other.second_rank
        return self.rank < other.rank


def _standard_rank(argument: str, parameter: str) -> int | None:
    if argument == parameter or ANY in (argument, parameter):
        return _EXACT
    if argument in NUMBERS and parameter in NUMBERS:
        is_promotion = _PROMOTIONS.get(argument) == parameter or (argument, parameter) == ("float", "double")
        return _PROMOTION if is_promotion else _CONVERSION
    if argument.endswith("*") and parameter.endswith("*") and f"{ANY}*" in (argument, parameter):
        return _EXACT
    return _CONVERSION if argument.endswith("*") and parameter in ("bool", "void*") else None


class _Declared:
    """What is declared in a set of configurations that do not differ in anything that a use can reach."""

    def __init__(self, configs: Configs) -> None:
        self._configs = configs

    def named(self, name: str) -> list[Prototype]:
        return [prototype for prototype, where in prototypes(name) if where & self._configs]

    def sequence(self, argument: str, parameter: str) -> _Sequence | None:
        if (rank := _standard_rank(argument, parameter)) is not None:
            return _Sequence(rank)
        ways = [(each, _standard_rank(each.result, parameter)) for each in self.named(f"{argument}::operator")]
        for each in self.named(f"{parameter}::{parameter}"):
            if len(each.parameters) == 1 and not each.is_explicit:
                ways.append((each, _standard_rank(argument, bare(each.parameters[0]))))
        ranks = [rank for _, rank in ways if rank is not None]
        if not ranks:
            return None
        best = [each for each, rank in ways if rank == min(ranks)]
        second_rank = min(ranks) if argument in HALVES else _EXACT
        return _Sequence(_USER_DEFINED, best[0] if len(best) == 1 else None, second_rank)

    def converts(self, argument: str, parameter: str) -> bool:
        sequence = self.sequence(argument, parameter)
        return sequence is not None and (sequence.rank < _USER_DEFINED or sequence.through is not None)

    def choose(self, candidates: Iterable[Prototype], arguments: Sequence[str]) -> list[Prototype]:
        """The best candidate, or none if the use is an error. With an unknown type, all that it may be."""
        viable: dict[tuple[str, ...], tuple[Prototype, list[_Sequence]]] = {}
        for candidate in candidates:
            parameters = tuple(map(bare, candidate.parameters))
            if parameters[-1:] == ("...",):
                parameters = (*parameters[:-1], *[ANY] * (len(arguments) - len(parameters) + 1))
            if len(parameters) == len(arguments):
                sequences = [each for each in map(self.sequence, arguments, parameters) if each]
                if len(sequences) == len(arguments) and _can_bind(candidate, arguments):
                    viable.setdefault(parameters, (candidate, sequences))
        if any(ANY in type_ for types in (arguments, *viable) for type_ in types):
            return [candidate for candidate, _ in viable.values()]
        for parameters, (candidate, sequences) in viable.items():
            rivals = (others for key, (_, others) in viable.items() if key != parameters)
            if all(_beats(sequences, others) for others in rivals):
                return [candidate] if all(map(self.converts, arguments, parameters)) else []
        return []


def _can_bind(candidate: Prototype, arguments: Sequence[str]) -> bool:
    """A reference that is not const takes no temporary."""
    pairs = zip(candidate.parameters, arguments, strict=False)
    return all(
        argument in (ANY, bare(parameter))
        for parameter, argument in pairs
        if parameter.endswith("&") and not parameter.startswith("const ")
    )


def _beats(these: list[_Sequence], those: list[_Sequence]) -> bool:
    pairs = list(zip(these, those, strict=True))
    return any(a.is_better_than(b) for a, b in pairs) and not any(b.is_better_than(a) for a, b in pairs)


def _resolve(name: str, types: Sequence[str], choose: Callable[[_Declared], list[Prototype]]) -> Resolution:
    """A use that compiles nowhere, or only on old configurations, shows a misread type rather than a missing guard."""
    meant = choose(_Declared(NEWEST))
    if not meant:
        return Resolution()
    results = {bare(each.result) for each in meant}
    result = results.pop() if len(results) == 1 else ANY
    accepted = on_host = 0
    for configs in _alike(name, tuple(sorted(HALVES.intersection(types)))):
        declared = _Declared(configs)
        # Another overload may stand in, as `__hadd(int, int)` does, but its result must then serve as well.
        chosen = [each for each in choose(declared) if declared.converts(bare(each.result), result)]
        accepted |= configs if chosen else 0
        on_host |= configs if any(each.on_host for each in chosen) else 0
    return Resolution(
        accepted, on_host if on_host & NEWEST else accepted, result, meant[0] if len(meant) == 1 else None
    )


@cache
def _alike(name: str, halves: tuple[str, ...]) -> list[Configs]:
    """The configurations, split by which of a function's overloads and of the types' members they have."""
    classes = HALVES.intersection(bare(type_) for each, _ in prototypes(name) for type_ in each.parameters)
    names = [name, *(f"{half}::{member}" for half in classes.union(halves) for member in (half, "operator"))]
    parts = [GRID]
    for where in {where for each in names for _, where in prototypes(each)}:
        parts = [piece for part in parts for piece in (part & where, part & ~where) if piece]
    return parts


@cache
def of_call(name: str, arguments: tuple[str, ...]) -> Resolution:
    def choose(declared: _Declared) -> list[Prototype]:
        # The templates among the atomics are for 128-bit types alone.
        candidates = (
            each for each in declared.named(name) if not (name.startswith("atomic") and ANY in each.parameters)
        )
        return declared.choose(candidates, arguments)

    return _resolve(name, arguments, choose)


@cache
def of_operator(symbol: str, operands: tuple[str, ...]) -> Resolution:
    """An operator other than `=`, of which an operand is a half. The built-in ones take part, through conversions."""
    name = f"operator{symbol}"
    if ANY in operands:
        return Resolution(result="bool" if symbol in _COMPARISONS else ANY)
    built_in = []
    if symbol in _ARITHMETIC or symbol in _COMPARISONS:
        choices = (_PROMOTED if each in HALVES else (_PROMOTIONS.get(each, each),) for each in operands)
        for parameters in product(*choices):
            if NUMBERS.issuperset(parameters):
                result = "bool" if symbol in _COMPARISONS else promoted(*parameters)
                built_in.append(Prototype(result, parameters))
    return _resolve(name, operands, lambda declared: declared.choose([*declared.named(name), *built_in], operands))


@cache
def of_assignment(target: str, source: str) -> Resolution:
    if target not in HALVES:
        return of_conversion(target, source)
    name, copy = f"{target}::operator=", Prototype(target, (f"const {target}&",))
    return _resolve(name, (target, source), lambda declared: declared.choose([copy, *declared.named(name)], [source]))


@cache
def of_construction(target: str, arguments: tuple[str, ...]) -> Resolution:
    """A cast, or an initialiser in brackets."""
    if target not in HALVES:
        return of_conversion(target, arguments[0]) if len(arguments) == 1 else Resolution()
    name, copy = f"{target}::{target}", Prototype(target, (f"const {target}&",))
    return _resolve(
        name, (target, *arguments), lambda declared: declared.choose([copy, *declared.named(name)], arguments)
    )


@cache
def of_conversion(target: str, source: str) -> Resolution:
    """An initialiser after `=`, an argument or a returned value."""
    return _resolve("", (target, source), lambda declared: declared.choose([Prototype(target, (target,))], [source]))


def is_declared(function: str) -> bool:
    return function in surface.owners("prototypes")


def may_convert(argument: str, parameter: str) -> bool:
    """Whether some configuration lets a parameter take an argument."""
    return _Declared(GRID).sequence(argument, parameter) is not None
