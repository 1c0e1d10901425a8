"""The values of enumerators."""

from culint.symbols import types as t
from culint.symbols.environment import Environment
from culint.symbols.semantics import Semantics
from culint.symbols.symbol import Enumerator


def enumerator(semantics: Semantics, symbol: Enumerator, owner: t.ClassType | None) -> t.Argument:
    return semantics.once((symbol, owner), _enumerator, semantics, symbol, owner)


def _enumerator(semantics: Semantics, symbol: Enumerator, owner: t.ClassType | None) -> t.Argument:
    def named(first: t.Argument) -> t.Argument:
        if not isinstance(first, int):
            return t.UNKNOWN
        value = t.EnumValue(first + symbol.distance)
        value.name = symbol.name
        return value

    written = symbol.written_value
    if written is None:
        return named(0)
    environment = Environment(symbol.scope, semantics.classes.holder(owner, symbol))
    earlier = {each.name: each for each in symbol.enum.enumerators if symbol.enum.is_scoped}
    environment.bound |= {
        name: enumerator(semantics, earlier[name], owner)
        for name in written.mentioned_in(written.tree)
        if name in earlier
    }
    return t.for_each(semantics.constant(written.tree, environment), named)
