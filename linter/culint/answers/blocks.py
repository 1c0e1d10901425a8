"""A file as blocks: the code directly in each `#if` branch, with the GPUs that get it."""

import re
from collections.abc import Iterator
from functools import cached_property

from culint.cuda.configs import (
    DEVICE,
    GRID,
    HOST,
    OF_TARGET,
    Configs,
    on_every_gpu,
    targets_in,
    union,
    varies_by_target,
)
from culint.cuda.truth import possibly
from culint.parse.summary import TOP_LEVEL
from culint.parse.tokens import tokenize_code
from culint.preprocess.loading import loading_of
from culint.preprocess.unit import Unit
from culint.source.spans import Span

_SPACE = re.compile(r"\s+")
_OLDEST = OF_TARGET[targets_in(DEVICE)[0]]


class Block:
    """An arm without the arms inside it, or what stands outside them all."""

    def __init__(self, file: "BlockedFile", arm: int) -> None:
        self.file, self.unit, self.arm = file, file.unit, arm
        project = self.unit.project
        self._own = possibly(project.presence.of_arm(self.unit, arm))
        self._passes = self._own & possibly(project.targets.possible(self.unit))

    @cached_property
    def built(self) -> Configs:
        """The (toolkit, GPU) pairs that load its file."""
        return union(loading_of(build).gpus for build in self.file.builds)

    @cached_property
    def gpus(self) -> Configs:
        """Those of `built` that get it. Code for the host alone serves every GPU."""
        if not self._own & DEVICE:
            return on_every_gpu(self._passes, HOST) & self.built
        loadings = map(loading_of, self.file.builds)
        return union(each.gpus & ~each.on_gpus(GRID & ~self._passes) for each in loadings)

    @property
    def is_for_some_targets(self) -> bool:
        return varies_by_target(self._own, DEVICE)

    @property
    def is_fallback(self) -> bool:
        """Whether it is what the oldest GPUs get in place of something else."""
        return self.is_for_some_targets and bool(self._own & _OLDEST)

    @property
    def oldest(self) -> int:
        return min((target.number for target in targets_in(self._own & DEVICE)), default=0)

    @property
    def span(self) -> Span:
        return Span(self.unit.path, 0, 0) if self.arm == TOP_LEVEL else self.unit.directive_span(self.arm)

    @property
    def statements(self) -> list[tuple[str, int]]:
        """Each without its layout and comments, with its offset. A `#define` counts as one."""
        return self.file.statements.get(self.arm, [])


class BlockedFile:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.builds = [build for build in unit.project.targets.of(unit) if build.is_cuda and build.is_compiled]
        self.blocks = [Block(self, arm) for arm in range(TOP_LEVEL, len(unit.summary.arms))]

    @cached_property
    def statements(self) -> dict[int, list[tuple[str, int]]]:
        found: dict[int, list[tuple[str, int]]] = {}
        for arm, text, offset in self._statements():
            found.setdefault(arm, []).append((text, offset))
        return found

    def _statements(self) -> Iterator[tuple[int, str, int]]:
        unit, text = self.unit, self.unit.source.text
        words, start, arm = list[str](), 0, TOP_LEVEL
        for word, offset, _ in tokenize_code(text, 0, len(text)):
            here, is_end = unit.arm_at(offset), word in (";", "{", "}")
            if words and (is_end or here != arm):
                yield arm, " ".join(words), start
                words = []
            if not is_end:
                start, arm = start if words else offset, here
                words.append(word)
        yield from [(arm, " ".join(words), start)] * bool(words)
        for define in unit.summary.defines:
            body = _SPACE.sub("", f"{define.parameters or ''}={define.body}")
            yield define.arm, f"#{define.name} {body}", define.start
