"""Whether a file that is named alone gets exactly the whole tree's findings that touch it."""

import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from culint.cli.arguments import parse, request_from
from culint.engine.check import Memory, Request, check
from culint.engine.paths import relative
from culint.engine.report import Diagnostic, Report


class Disagreement(NamedTuple):
    named: str
    what: str  # "misses" or "adds"
    rule: str
    place: str

    def __str__(self) -> str:
        return f"{self.named} alone {self.what} {self.rule} at {self.place}"


class Roads:
    """Writes nothing into the project."""

    def __init__(self, root: Path, flags: Sequence[str]) -> None:
        self._root, self._memory = str(root), Memory(watched=True)
        self.request: Request = request_from(parse(["check", "--no-cache", *flags, self._root]))
        self.whole = check(self.request, self._memory, use_baseline=False)

    def sample(self, most: int) -> list[str]:
        """Seeded: up to `most` of the files that findings touch, and a quarter as many of the rest."""
        touched = {label.span.path for found in self.whole.each for label in found.labels}
        checked, chance = self.whole.outcome.checked, random.Random(0)
        groups = ([path for path in checked if path in touched], [path for path in checked if path not in touched])
        counts = (most, most // 4)
        return [path for each, n in zip(groups, counts, strict=True) for path in chance.sample(each, min(n, len(each)))]

    def named_alone(self, paths: Iterable[str]) -> Iterator[Disagreement]:
        for path in paths:
            alone = check(structs.replace(self.request, paths=[path]), self._memory, use_baseline=False)
            yield from self.compared(path, alone)

    def compared(self, path: str, alone: Report) -> Iterator[Disagreement]:
        """A build file also gets what its lists cause, so only a finding that the whole tree lacks is one too many."""
        whole, got = set(self.whole.each), set(alone.each)
        touching = {found for found in whole if any(label.span.path == path for label in found.labels)}
        is_source = any(path in part.workspace.summaries for part in self.whole.parts)
        for what, differing in (("misses", touching - got), ("adds", got - (touching if is_source else whole))):
            yield from sorted(self._worded(path, what, found) for found in differing)

    def _worded(self, named: str, what: str, found: Diagnostic) -> Disagreement:
        span = found.finding.primary.span
        place = f"{relative(span.path, self._root)}:{self.whole.files[span.path].line_of(span.start)}"
        return Disagreement(relative(named, self._root), what, found.rule, place)
