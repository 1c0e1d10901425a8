"""Expanding macros that mean different things in different configurations: once for each way."""

from collections.abc import Set

from culint.cuda.truth import ALWAYS, Layered, possibly
from culint.parse.copies import Copies
from culint.parse.expansion import Expander, ExpansionLimitError, Macro
from culint.parse.tokens import Token
from culint.preprocess.macros import Lookup, Meaning, State

MAX_EXPANSIONS = 64


class TooManyWaysError(ExpansionLimitError):
    pass


class _Way:
    """One choice of definitions. It narrows as the expansion meets macros, leaving other choices in `pending`."""

    def __init__(self, lookup: Lookup, where: Layered, chosen: dict[int, Meaning], pending: list["_Way"]) -> None:
        self.where = where
        self._lookup = lookup
        self._chosen = chosen
        self._pending = pending

    def find(self, name: str, offset: int) -> Macro | None:
        state = self._lookup(name, offset)
        meaning: Meaning | None
        if len(state) == 1 and ALWAYS in state.values():
            [meaning] = state
            return meaning if isinstance(meaning, Macro) else None
        meaning = self._chosen.get(id(state)) or self._choose(state)
        return meaning if isinstance(meaning, Macro) else None

    def _choose(self, state: State) -> Meaning | None:
        groups: dict[object, tuple[Meaning, Layered]] = {}
        for meaning, where in state.items():
            if possibly(where & self.where):
                key = meaning.identity if isinstance(meaning, Macro) else None
                first, so_far = groups.get(key, (meaning, 0))
                groups[key] = (first, so_far | where & self.where)
        if not groups:
            return None
        (meaning, self.where), *others = groups.values()
        for other, where in others:
            self._pending.append(_Way(self._lookup, where, {**self._chosen, id(state): other}, self._pending))
        self._chosen[id(state)] = meaning
        return meaning


def expansions(
    tokens: list[Token],
    within: Layered,
    names: Set[str],
    lookup: Lookup,
    in_condition: bool = False,
    shares_copies: bool = False,
    most: int = MAX_EXPANSIONS,
) -> list[tuple[Layered, list[Token]]]:
    """Raises ExpansionLimitError."""
    results = []
    pending: list[_Way] = []
    pending.append(_Way(lookup, within, {}, pending))
    while pending:
        way = pending.pop()
        expanded = Expander(names, way.find, in_condition, Copies() if shares_copies else None).expand(tokens)
        results.append((way.where, expanded))
        if len(results) + len(pending) > most:
            raise TooManyWaysError(f"macros expand in more ways than the limit of {most}")
    return results
