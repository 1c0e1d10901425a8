"""Short rules that reproduce the measurements of one opcode.

A rule's requirement is the union of the cells that accept any probe with its words, so no rule rejects what a probe
has shown to work. Rules of few words are tried first, and those that explain the most are kept.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import combinations, product
from operator import and_

from culint.cuda.configs import union
from culint.cuda.ptx import Entry
from culint.cuda.ptx_forms import Form, features
from tools.ptx_table.matrix import EVERY_CELL, Cells
from tools.ptx_table.requirements import describe

Words = tuple[str, ...]

_MOST_WORDS = 5
# The modifiers whose absence makes a form more demanding. Any other `!word` would fit only by coincidence.
_TELLING_WHEN_ABSENT = {
    "fence": ("proxy", "mbarrier_init", "generic::fabric", "fabric::generic", "fabric::fabric"),
    "mbarrier": ("noComplete",),
    "shfl": ("sync",),
    "st": ("async",),
    "tcgen05": ("ws", "sp"),
    "vote": ("sync",),
    "wmma": ("aligned",),
}


def learn(measured: Mapping[Form, Cells]) -> dict[str, Entry]:
    by_opcode: dict[str, dict[Form, Cells]] = defaultdict(dict)
    for form, cells in measured.items():
        by_opcode[form.opcode][form] = cells
    return {opcode: _entry(forms) for opcode, forms in sorted(by_opcode.items())}


def _entry(forms: Mapping[Form, Cells]) -> Entry:
    probes: dict[frozenset[str], Cells] = defaultdict(int)
    for form, cells in forms.items():
        absent = {f"!{word}" for word in _TELLING_WHEN_ABSENT.get(form.opcode, ()) if word not in form.modifiers}
        probes[features(form) | absent] |= cells
    rules = _Learner(probes).rules()
    return Entry(
        " ".join(sorted({modifier for form in forms for modifier in form.modifiers})),
        {" ".join(words) or "*": describe(rules[words]) for words in sorted(rules) if rules[words] != EVERY_CELL},
    )


class _Learner:
    """A set of probes is an int with a bit for each."""

    def __init__(self, probes: Mapping[frozenset[str], Cells]) -> None:
        self._words = [tuple(sorted(words)) for words in probes]
        self._with_word: dict[str, int] = defaultdict(int)
        self._with_cells: dict[Cells, int] = defaultdict(int)
        for index, (words, cells) in enumerate(probes.items()):
            self._with_cells[cells] |= 1 << index
            for word in words:
                self._with_word[word] |= 1 << index
        self._all = (1 << len(probes)) - 1

    def rules(self) -> dict[Words, Cells]:
        rules: dict[Words, Cells] = {(): self._requirement(self._all)}
        # Probes, grouped by the cells that the rules so far accept and ptxas does not.
        wrong = {rules[()] & ~cells: probes for cells, probes in self._with_cells.items() if cells != rules[()]}
        for size, plain in product(range(1, _MOST_WORDS + 1), (True, False)):
            candidates = self._candidates(union(wrong.values()), size, plain)
            while gains := {words: gain for words, rule in candidates.items() if (gain := _gain(wrong, *rule))}:
                best = max(gains, key=gains.__getitem__)
                probes, rules[best] = candidates[best]
                wrong = _after(wrong, probes, rules[best])
                candidates = {words: candidates[words] for words in gains}
        return self._pruned(rules)

    def _candidates(self, unexplained: int, size: int, plain: bool) -> dict[Words, tuple[int, Cells]]:
        """Of the word sets that select the same probes, only the plainest."""
        subsets = {words for index in _members(unexplained) for words in combinations(self._words[index], size)}
        by_probes: dict[int, Words] = {}
        for words in sorted(subsets, key=lambda words: (_fragility(words), words)):
            if not (plain and any(_fragility(words))):
                by_probes.setdefault(self._matching(words), words)
        return {words: (probes, self._requirement(probes)) for probes, words in by_probes.items()}

    def _pruned(self, rules: dict[Words, Cells]) -> dict[Words, Cells]:
        """Without the rules that others make needless, the fragile and then the weak ones first."""
        matching = {words: self._matching(words) for words in rules}
        for words in sorted(
            filter(None, rules), key=lambda words: (_fragility(words), rules[words].bit_count()), reverse=True
        ):
            wrong = {EVERY_CELL & ~rules[words]: matching[words]}
            for other in rules.keys() - {words}:
                wrong = _after(wrong, matching[other], rules[other])
            if not wrong:
                del rules[words]
        return rules

    def _matching(self, words: Words) -> int:
        return reduce(and_, map(self._with_word.__getitem__, words), self._all)

    def _requirement(self, probes: int) -> Cells:
        return union(cells for cells, members in self._with_cells.items() if members & probes)


def _gain(wrong: Mapping[Cells, int], probes: int, requirement: Cells) -> int:
    return sum((cells & ~requirement).bit_count() * (members & probes).bit_count() for cells, members in wrong.items())


def _after(wrong: Mapping[Cells, int], probes: int, requirement: Cells) -> dict[Cells, int]:
    result: dict[Cells, int] = defaultdict(int)
    for cells, members in wrong.items():
        for left, part in ((cells & requirement, members & probes), (cells, members & ~probes)):
            if left and part:
                result[left] |= part
    return result


def _fragility(words: Words) -> tuple[bool, bool, bool]:
    """Whether a rule needs operands, absence or order, which a macro may hide."""
    return (
        any(word.startswith("op") and "=" in word for word in words),
        any("!" in word for word in words),
        any("@" in word for word in words),
    )


def _members(probes: int) -> Iterator[int]:
    return (index for index, digit in enumerate(reversed(bin(probes))) if digit == "1")
