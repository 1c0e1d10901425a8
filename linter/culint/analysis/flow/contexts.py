"""A bound on the ways in which one function is run. Dispatch code can instantiate a template thousands of times."""

from collections.abc import Hashable, Iterator

from culint.analysis.flow.things import Closure, Frozen, FunctionRef, Type
from culint.analysis.values import OPAQUE, Value, collected, is_unknown

# After this many, a combination is run only if it gives some parameter a value that it has not had yet.
COMBINATIONS_RUN_IN_FULL = 8
MOST_COMBINATIONS = 48


class Contexts:
    def __init__(self) -> None:
        self._count = 0
        self._seen: set[Hashable] = set()

    def admit(self, bound: dict[str, Value]) -> bool:
        features = {feature for name, value in bound.items() for key in value for feature in _features((name,), key)}
        if self._count >= COMBINATIONS_RUN_IN_FULL and (features <= self._seen or self._count >= MOST_COMBINATIONS):
            return False
        self._count += 1
        self._seen |= features
        return True


def _features(path: tuple[Hashable, ...], key: Hashable) -> Iterator[Hashable]:
    if isinstance(key, FunctionRef | Type):
        yield (*path, key.name if isinstance(key, Type) else key.overloads)
        for position, argument in enumerate(key.arguments):
            for inner, _ in argument:
                yield from _features((*path, position), inner)
    else:
        yield (*path, key.node.start if isinstance(key, Closure) else key)


def code_passed(bound: dict[str, Value]) -> Hashable:
    """A helper that launches what it is given has a separate allowance for each kernel."""
    return tuple(key.overloads for value in bound.values() for key in value if isinstance(key, FunctionRef))


def without_constants(bound: dict[str, Value]) -> dict[str, Value]:
    """Keep only what depends on the configuration, and which code is passed. The rest becomes unknown."""
    return {
        name: collected((_general(key, len(value) > 1), where) for key, where in value.items())
        for name, value in bound.items()
    }


def _general(key: Hashable, varies: bool) -> Hashable:
    if isinstance(key, FunctionRef):
        return FunctionRef(key.overloads, tuple(map(_general_argument, key.arguments)), key.owner)
    if isinstance(key, Type) and key.carries_code:
        return Type(key.name, tuple(map(_general_argument, key.arguments)), key.definition)
    return OPAQUE if isinstance(key, int | str | Type) and not varies else key


def _general_argument(argument: Frozen) -> Frozen:
    return frozenset((OPAQUE if is_unknown(key) else _general(key, False), where) for key, where in argument)
