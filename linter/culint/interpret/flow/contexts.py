"""A bound on the ways in which one function is run. Dispatch code can instantiate a template thousands of times."""

from collections.abc import Hashable, Iterable, Iterator

from culint.interpret.flow.overloads import DEFAULT_ARGUMENT
from culint.interpret.flow.things import Closure, Frozen, FunctionRef, Type
from culint.preprocess.values import FORGOTTEN, Value, collected, is_unknown

# After this many, a combination is run only if it gives some parameter a value that it has not had yet.
COMBINATIONS_RUN_IN_FULL = 6
MOST_COMBINATIONS = 24
# A long function gets fewer.
MAX_BYTES_RUN = 60_000
_FEWEST_COMBINATIONS = 3


class Contexts:
    def __init__(self) -> None:
        self._admitted: list[dict[str, Value]] = []
        self._seen: set[Hashable] = set()

    def admit(self, bound: dict[str, Value], size: int) -> bool:
        features = {feature for name, value in bound.items() for key in value for feature in _features((name,), key)}
        count = len(self._admitted)
        if count >= _FEWEST_COMBINATIONS and count * size > MAX_BYTES_RUN:
            return False
        if count >= COMBINATIONS_RUN_IN_FULL and (features <= self._seen or count >= MOST_COMBINATIONS):
            return False
        self._admitted.append(bound)
        self._seen |= features
        return True

    def stand_in(self, bound: dict[str, Value], of_template: set[str]) -> dict[str, Value]:
        """The closest combination that has been run and differs only in knowing fewer template arguments."""

        def covers(earlier: dict[str, Value]) -> bool:
            return all(
                earlier.get(name) == value or (name in of_template and all(map(is_unknown, earlier.get(name, ()))))
                for name, value in bound.items()
            )

        def knowledge(earlier: dict[str, Value]) -> int:
            return sum(not any(map(is_unknown, value)) for value in earlier.values())

        closest = max(
            (each for each in self._admitted if each.keys() <= bound.keys() and covers(each)),
            key=knowledge,
            default=None,
        )
        return _without_constants(bound) if closest is None else closest


def _features(path: tuple[Hashable, ...], key: Hashable) -> Iterator[Hashable]:
    if isinstance(key, FunctionRef | Type):
        yield (*path, key.name if isinstance(key, Type) else key.overloads)
        for position, argument in enumerate(key.arguments):
            for inner, _ in argument:
                yield from _features((*path, position), inner)
    else:
        yield (*path, key.node.start if isinstance(key, Closure) else key)


def code_passed(values: Iterable[Value]) -> Hashable:
    """A helper that launches what it is given has a separate allowance for each kernel."""
    return tuple(key.overloads for value in values for key in value if isinstance(key, FunctionRef))


def _without_constants(bound: dict[str, Value]) -> dict[str, Value]:
    """Keep only what depends on the configuration, and which code is passed. The rest becomes unknown."""
    return {
        name: collected((_general(key, len(value) > 1), where) for key, where in value.items())
        for name, value in bound.items()
    }


def _general(key: Hashable, varies: bool) -> Hashable:
    if key in DEFAULT_ARGUMENT:
        return key
    if isinstance(key, FunctionRef):
        return FunctionRef(key.overloads, tuple(map(_general_argument, key.arguments)), key.owner)
    if isinstance(key, Type) and key.carries_code:
        return Type(key.name, tuple(map(_general_argument, key.arguments)), key.definition)
    return FORGOTTEN if isinstance(key, int | str | Type) and not varies else key


def _general_argument(argument: Frozen) -> Frozen:
    return frozenset((FORGOTTEN if is_unknown(key) else _general(key, False), where) for key, where in argument)
