"""What one round found, and the labels of the findings that were read."""

import random
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

import msgspec

from tools.markdown import table

FOLDER = Path(__file__).with_name("rounds")
_READ_OF_EACH_WARNING = 10
_TITLES = (
    "Round", "Crashes, hangs", "Actionable, noise, false", "True", "Errors that are actionable",
    "CUDA files with targets", "Guarded kernels decided", "Longest run, CPU s",
)  # fmt: skip


class Run(msgspec.Struct, omit_defaults=True):
    repo: str
    commit: str
    cpu_seconds: int = 0
    coverage: dict[str, int] = {}
    errors: int = 0
    warnings: int = 0
    failure: str = ""


class Finding(msgspec.Struct):
    repo: str
    place: str
    rule: str
    severity: str
    label: Literal["", "actionable", "noise", "false"] = ""
    why: str = ""

    @property
    def key(self) -> tuple[str, str, str]:
        return self.repo, self.place, self.rule


class Round(msgspec.Struct):
    culint: str
    runs: list[Run]
    read: list[Finding]


def stored(folder: Path) -> dict[int, Round]:
    found = {int(path.stem): msgspec.json.decode(path.read_bytes(), type=Round) for path in folder.glob("*.json")}
    return dict(sorted(found.items()))


def store(record: Round, path: Path) -> None:
    runs, read = (b",\n".join(map(msgspec.json.encode, rows)) for rows in (record.runs, record.read))
    path.write_bytes(b'{"culint":"%s",\n"runs":[\n%s\n],\n"read":[\n%s\n]}\n' % (record.culint.encode(), runs, read))


def to_read(findings: Iterable[Finding], seed: int) -> list[Finding]:
    """Every error, and a random ten of each rule's warnings."""
    shuffled = sorted(findings, key=lambda each: each.key)
    random.Random(seed).shuffle(shuffled)
    taken: Counter[str] = Counter()
    chosen = []
    for each in shuffled:
        taken[each.rule] += each.severity != "error"
        if each.severity == "error" or taken[each.rule] <= _READ_OF_EACH_WARNING:
            chosen.append(each)
    return sorted(chosen, key=lambda each: each.key)


def figures(rounds: Mapping[int, Round]) -> str:
    """A row for each round, and one for all."""
    runs = [run for each in rounds.values() for run in each.runs]
    read = [finding for each in rounds.values() for finding in each.read]
    rows = [(number, *_figures(each.runs, each.read)) for number, each in rounds.items()]
    return table(_TITLES, [*rows, ("All", *_figures(runs, read))])


def _figures(runs: list[Run], read: list[Finding]) -> tuple[object, ...]:
    labels = Counter(each.label for each in read)
    errors = Counter(each.label for each in read if each.severity == "error")
    coverage = sum((Counter(run.coverage) for run in runs), Counter[str]())
    return (
        sum(bool(run.failure) for run in runs),
        f"{labels['actionable']}, {labels['noise']}, {labels['false']}",
        _share(labels["actionable"] + labels["noise"], labels.total()),
        _share(errors["actionable"], errors.total()),
        _share(coverage["with_targets"], coverage["cuda_files"]),
        _share(coverage["decided_kernels"], coverage["guarded_kernels"]),
        max((run.cpu_seconds for run in runs), default=0),
    )


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / whole:.0%})" if whole else "none"
