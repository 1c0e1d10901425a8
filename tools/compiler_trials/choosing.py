"""The seeded choice of trials. Nothing here asks culint, so the choice cannot favour it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from random import Random

from msgspec.structs import replace

from tools.compiler_trials.nvcc import Nvcc
from tools.compiler_trials.sources import Source, sources_in
from tools.compiler_trials.trials import Edit, Trial, Verdict

MOST_BYTES = 400_000  # of a source with its headers
GUARDS_A_SOURCE = 4
MOST_REPEATS = 2  # of one error, since one header can fail all of a project's sources
MOST_SLOW_SOURCES = 2  # that run out of time or lack a library, before their project is given up
REFERENCE_ARCH = "9.0"

_TARGETS = ("5.2", "6.0", "6.1", "7.0", "7.5", "8.0", "8.6", "8.9", "9.0", "10.0", "12.0")
_GUARD = re.compile(r"\s*#\s*(?:el)?if\b")
_THRESHOLD = re.compile(
    r"\b(?P<macro>__CUDA_ARCH__|CUDA(?:RT)?_VERSION|__CUDACC_VER_MAJOR__)\s*(?P<operator>[<>]=?)\s*(?P<bound>\w+)"
)
_VERSIONED = re.compile(rb"half|bfloat16|wmma|\basm\b|atomic|_sync\b|__dp4a|cub::|cudaDeviceProp|__CUDA_ARCH__")


class Chooser:
    def __init__(
        self, compilers: Sequence[Nvcc], defines: tuple[str, ...], seed: int, judge: Callable[[Trial], Verdict]
    ):
        self._compilers = sorted(compilers, key=lambda nvcc: tuple(map(int, nvcc.toolkit.split("."))))
        self._defines, self._seed, self._judge = defines, seed, judge
        self._errors: Counter[tuple[str, str]] = Counter()
        self._loosened: set[tuple[str, str, int]] = set()

    def verdicts(self, projects: Sequence[Path], most_compiling: int = 2) -> Iterator[Verdict]:
        """One source of each project in turn, so that a large project does not crowd the others out.

        Most changes break nothing, so only `most_compiling` of those are kept for each failure.
        """
        failing = compiling = 0
        for row in zip_longest(*map(self._of_project, projects)):
            for verdict in (verdict for verdicts in row for verdict in verdicts or () if verdict.counted):
                if verdict.error:
                    self._errors[key := (verdict.trial.source.project, verdict.error)] += 1
                    if self._errors[key] <= MOST_REPEATS:
                        failing += 1
                        yield verdict
                elif compiling <= failing * most_compiling:
                    compiling += 1
                    yield verdict

    def _of_project(self, project: Path) -> Iterator[list[Verdict]]:
        sources = list(sources_in(project))
        Random(f"{self._seed} {project.name}").shuffle(sources)
        slow = 0
        for source in sources:
            texts = [source.read(file) for file in source.files]
            if sum(map(len, texts)) > MOST_BYTES or not _VERSIONED.search(texts[0]):
                continue
            verdicts = list(self._of_source(source, Random(f"{self._seed} {project.name} {source.file}")))
            if any(verdict.counted for verdict in verdicts):
                yield verdicts
            elif (slow := slow + bool(verdicts)) >= MOST_SLOW_SOURCES:
                return

    def _of_source(self, source: Source, random: Random) -> Iterator[Verdict]:
        """A failure counts only if the source compiles without the change, so only then is that compiled."""
        # The last release before the newest still has what the newest has removed.
        reference = Trial(source, self._defines, self._compilers[-2:][0].toolkit, REFERENCE_ARCH)
        seen = set()
        for trial in self._changes(source, random):
            verdict = self._judge(trial)
            if not verdict.counted:
                yield verdict
                return
            if verdict.error and trial.edit and (before := self._judge(replace(trial, edit=None))).error:
                verdict = before
            if verdict.error and not verdict.trial.edit and (usual := self._judge(reference)).error:
                yield from [] if usual.counted else [usual]
                return
            if verdict.trial not in seen:
                seen.add(verdict.trial)
                yield verdict

    def _changes(self, source: Source, random: Random) -> Iterator[Trial]:
        """The oldest toolkit and one other on an early target; then each guard, where it keeps something out."""
        for nvcc in (self._compilers[0], random.choice(self._compilers[1:] or self._compilers)):
            early = [arch for arch in _TARGETS[:5] if arch in nvcc.archs]
            yield Trial(source, self._defines, nvcc.toolkit, random.choice(early))
        guards = [guard for guard in _guards(source) if (source.project, *guard[:2]) not in self._loosened]
        for file, line, text in random.sample(guards, min(len(guards), GUARDS_A_SOURCE)):
            self._loosened.add((source.project, file, line))
            if loosened := self._loosening(source, Edit(file, line, text, text), random):
                yield loosened

    def _loosening(self, source: Source, guard: Edit, random: Random) -> Trial | None:
        """Move one bound just past a configuration that lies below it. Without one, take one that lies above."""
        match = random.choice(list(_THRESHOLD.finditer(guard.old)))
        bound = _number(source, match["bound"])
        strict = match["operator"] in (">", "<=")
        values = {
            (nvcc.toolkit, arch): _value(match["macro"], nvcc.toolkit, arch)
            for nvcc in self._compilers
            for arch in _TARGETS
            if arch in nvcc.archs
        }
        if bound is None:
            return None
        if below := [config for config, value in values.items() if value < bound + strict]:
            nearest = sorted({values[config] for config in below})[-2:]
            config = random.choice([config for config in below if values[config] in nearest])
            moved = values[config] - strict
        elif match["operator"].startswith("<"):
            config = random.choice(list(values))
            moved = values[config] + 1
        else:
            return None
        new = f"{guard.old[: match.start('bound')]}{moved}{guard.old[match.end('bound') :]}"
        return Trial(source, self._defines, *config, replace(guard, new=new))


def _guards(source: Source) -> Iterator[tuple[str, int, str]]:
    for file in source.files:
        for line, text in enumerate(source.read(file).decode("latin-1").split("\n"), start=1):
            if _GUARD.match(text) and _THRESHOLD.search(text):
                yield file, line, text


def _number(source: Source, bound: str) -> int | None:
    """A literal, or a macro that stands for one."""
    if bound.isdigit():
        return int(bound)
    definition = re.compile(rb"#\s*define\s+%b\s+\(?(\d+)\b" % bound.encode())
    return next((int(found[1]) for file in source.files if (found := definition.search(source.read(file)))), None)


def _value(macro: str, toolkit: str, arch: str) -> int:
    major, minor = map(int, (arch if macro == "__CUDA_ARCH__" else toolkit).split("."))
    return {"__CUDA_ARCH__": major * 100 + minor * 10, "__CUDACC_VER_MAJOR__": major}.get(
        macro, major * 1000 + minor * 10
    )
