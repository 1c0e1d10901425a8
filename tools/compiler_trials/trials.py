"""A trial: one source, for one target and toolkit, with at most one guard loosened."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from tools.compiler_trials.sources import Source


class Edit(msgspec.Struct, frozen=True):
    """A directive's line, before and after."""

    file: str
    line: int
    old: str
    new: str


class Trial(msgspec.Struct, frozen=True):
    source: Source
    defines: tuple[str, ...]
    toolkit: str
    arch: str
    edit: Edit | None = None

    def __str__(self) -> str:
        edit = f", {self.edit.file}:{self.edit.line} as `{self.edit.new.strip()}`" if self.edit else ""
        return f"{Path(self.source.project).name}/{self.source.file} for {self.arch} with CUDA {self.toolkit}{edit}"

    @contextmanager
    def laid_out(self) -> Iterator[Path]:
        """A scratch folder that holds the translation unit and nothing else."""
        with tempfile.TemporaryDirectory() as scratch:
            for file in self.source.files:
                lines = self.source.read(file).split(b"\n")
                if self.edit and self.edit.file == file:
                    lines[self.edit.line - 1] = self.edit.new.encode("latin-1")
                Path(scratch, file).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, file).write_bytes(b"\n".join(lines))
            yield Path(scratch)

    def flags(self) -> list[str]:
        """Those that nvcc and culint share."""
        return [*(f"-I{folder}" for folder in self.source.includes), *(f"-D{name}" for name in self.defines)]


class Verdict(msgspec.Struct, frozen=True):
    """`error` is nvcc's first. A trial is not `counted` if it ran out of time, lacks a library or repeats others."""

    trial: Trial
    error: str | None
    counted: bool = True


def read_verdicts(path: Path) -> list[Verdict]:
    return msgspec.json.Decoder(Verdict).decode_lines(path.read_bytes())


def append_verdict(path: Path, verdict: Verdict) -> None:
    with path.open("ab") as file:
        file.write(msgspec.json.encode(verdict) + b"\n")
