"""Which files hold a word."""

from collections import defaultdict
from collections.abc import Collection

from culint.analysis.graphs import set_bits
from culint.analysis.unit import Unit

# Indexing a file's words costs about as much as searching them this many times.
_SEARCHES_FOR_AN_INDEX = 25


class WordIndex:
    """Searches file by file until that has cost as much as an index would, which a hook seldom reaches."""

    def __init__(self, units: list[Unit]) -> None:
        self._units = units
        self._searches_left = _SEARCHES_FOR_AN_INDEX * len(units)
        self._holders: dict[str, list[Unit]] = {}
        self._holder_sets: dict[str, frozenset[Unit]] = {}
        self._is_complete = False
        self._members: dict[int, dict[Unit, None]] = {}

    def holders(self, word: str) -> list[Unit]:
        if not self._is_complete and word not in self._holders:
            found = self._search(word, self._units)
            self._holders.setdefault(word, found)
        return self._holders.get(word, [])

    def holders_among(self, word: str, files: int) -> list[Unit]:
        if files not in self._members:
            self._members[files] = dict.fromkeys([self._units[index] for index in set_bits(files)])
        members = self._members[files]
        if not (self._is_complete or word in self._holders):
            return self._search(word, members)
        holders = self._holders.get(word, [])
        if len(holders) <= 2 * len(members):
            return [unit for unit in holders if unit in members]
        if word not in self._holder_sets:
            self._holder_sets[word] = frozenset(holders)
        return list(filter(self._holder_sets[word].__contains__, members))

    def _search(self, word: str, units: Collection[Unit]) -> list[Unit]:
        self._searches_left -= len(units)
        if self._searches_left < 0:
            self._complete()
        spaced = f" {word} "
        return [unit for unit in units if spaced in unit.summary.words]

    def _complete(self) -> None:
        holders = defaultdict(list)
        for unit in self._units:
            for word in unit.summary.words.split():
                holders[word].append(unit)
        self._holders, self._is_complete = dict(holders), True
