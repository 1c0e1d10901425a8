"""Which files hold a word."""

from collections import defaultdict
from collections.abc import Collection
from operator import attrgetter

from culint.cuda.configs import union
from culint.preprocess.carry_over import CarryOver
from culint.preprocess.graphs import set_bits
from culint.preprocess.unit import Unit

# Indexing a file's words costs about as much as searching them this many times.
_SEARCHES_FOR_AN_INDEX = 25
_MOST_CHANGED = 20
_FEW_HOLDERS = 24


class WordIndex:
    """Searches file by file until that has cost as much as an index would."""

    def __init__(self, units: list[Unit], kept: CarryOver) -> None:
        self._units = units
        self._kept = kept
        self._holders: dict[str, list[Unit]] = {}
        self._holder_sets: dict[str, int] = {}
        # An earlier check's index serves for all but the few files that have changed since.
        self._changed = {unit for unit, then in zip(units, kept.indexed, strict=False) if unit.summary is not then}
        is_usable = len(kept.indexed) == len(units) and len(self._changed) <= _MOST_CHANGED
        self._index = kept.words if is_usable else None

    def holders(self, word: str) -> list[Unit]:
        if word not in self._holders:
            self._holders[word] = self._search(word, self._units) if self._index is None else self._look_up(word)
        return self._holders[word]

    def holders_among(self, word: str, files: int) -> list[Unit]:
        if self._index is None and word not in self._holders:
            return self._search(word, [self._units[index] for index in set_bits(files)])
        holders = self.holders(word)
        if len(holders) <= _FEW_HOLDERS:
            return [unit for unit in holders if files >> unit.index & 1]
        if word not in self._holder_sets:
            self._holder_sets[word] = union(unit.bit for unit in holders)
        return [self._units[index] for index in set_bits(self._holder_sets[word] & files)]

    def _look_up(self, word: str) -> list[Unit]:
        assert self._index is not None
        found = [self._units[index] for index in self._index.get(word, ())]
        if not self._changed:
            return found
        now = (set(found) - self._changed).union(unit for unit in self._changed if unit.mentions(word))
        return sorted(now, key=attrgetter("index"))

    def _search(self, word: str, units: Collection[Unit]) -> list[Unit]:
        self._kept.files_searched += len(units)
        if self._kept.files_searched > _SEARCHES_FOR_AN_INDEX * len(self._units):
            self._build_index()
        spaced = f" {word} "
        return [unit for unit in units if spaced in unit.summary.words]

    def _build_index(self) -> None:
        positions = defaultdict(list)
        for position, unit in enumerate(self._units):
            for word in unit.summary.words.split():
                positions[word].append(position)
        self._index = self._kept.words = positions
        self._kept.indexed, self._kept.files_searched = [unit.summary for unit in self._units], 0
        self._changed = set()
