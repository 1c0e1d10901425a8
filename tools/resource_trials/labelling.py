"""The static shared memory that ptxas reports for the kernels of real files. They are compiled, and never run."""

import random
import re
import subprocess
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path

import msgspec

from tools.compiler_trials.nvcc import Nvcc
from tools.compiler_trials.sources import Source, sources_in
from tools.compiler_trials.trials import Trial

# So that no one template or project decides the figure.
INSTANCES_OF_A_KERNEL, KERNELS_OF_A_FILE, FILES_OF_A_PROJECT = 2, 6, 25

_ARCHS = ("7.5", "8.0", "8.6", "8.9", "9.0", "12.0")
_STATIC_SHARED = re.compile(rb"^(?!.*extern).*\b__shared__\b", re.MULTILINE)
_ENTRY = re.compile(r"Compiling entry function '(\w+)'.*?Used \d+ registers([^\n]*)", re.DOTALL)


class Kernel(msgspec.Struct, frozen=True):
    name: str
    arguments: tuple[str, ...]  # of its template, as c++filt spells them
    shared: int


class Labelled(msgspec.Struct):
    trial: Trial
    kernels: list[Kernel]

    def counted(self) -> list[Kernel]:
        """Some of those that have static shared memory, and that do not come from the toolkit's headers."""
        source = self.trial.source
        text = b"".join(map(source.read, source.files))
        names = dict.fromkeys(kernel.name for kernel in self.kernels if kernel.name.encode() in text)
        instances = ([each for each in self.kernels if each.name == name and each.shared] for name in names)
        return [kernel for same in instances for kernel in same[:INSTANCES_OF_A_KERNEL]][:KERNELS_OF_A_FILE]


def labelled(projects: Sequence[Path], nvcc: Nvcc, seed: int) -> Iterator[Labelled]:
    """One file of each project in turn."""
    chosen = random.Random(seed)
    rounds = zip_longest(*(_candidates(project, chosen) for project in projects))
    for source in filter(None, chain.from_iterable(rounds)):
        trial = Trial(source, (), nvcc.toolkit, chosen.choice(_ARCHS))
        done = nvcc.compile(trial, "-Xptxas=-v")
        if done.returncode == 0:
            yield Labelled(trial, kernels_in(done.stdout))


def _candidates(project: Path, chosen: random.Random) -> list[Source]:
    sources = [source for source in sources_in(project) if _STATIC_SHARED.search(source.read(source.file))]
    return chosen.sample(sources, min(len(sources), FILES_OF_A_PROJECT))


def kernels_in(log: str) -> list[Kernel]:
    entries = _ENTRY.findall(log)
    mangled = "\n".join(name for name, _ in entries)
    names = subprocess.run(["c++filt", "--no-params"], input=mangled, capture_output=True, text=True, check=True).stdout
    return [
        Kernel(*_name_and_arguments(name), int(size[1]) if (size := re.search(r"(\d+) bytes smem", usage)) else 0)
        for name, (_, usage) in zip(names.splitlines(), entries, strict=True)
    ]


def _name_and_arguments(demangled: str) -> tuple[str, tuple[str, ...]]:
    name, _, rest = demangled.partition("<")
    arguments, depth = [""], 0
    for character in rest.rstrip()[:-1]:
        depth += (character in "<(") - (character in ">)")
        if character == "," and not depth:
            arguments.append("")
        else:
            arguments[-1] += character
    return name.rpartition("::")[2], tuple(argument.strip() for argument in arguments if argument)
