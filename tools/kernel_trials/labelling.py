"""The listed sources, and what their kernels do by nvcc's PTX. They are compiled, and never run."""

import re
import subprocess
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import msgspec

from tools.compiler_trials.nvcc import Nvcc
from tools.compiler_trials.sources import Source, sources_in
from tools.compiler_trials.trials import Trial
from tools.corpus.download import download
from tools.corpus.projects import Repository, pinned
from tools.kernel_trials.ptx import Module, verdicts


class Sample(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`files` are patterns of paths in `folder`."""

    project: str
    files: tuple[str, ...]
    archs: tuple[str, ...]
    folder: str = "."
    defines: tuple[str, ...] = ()
    system_headers: str = ""  # a folder of headers that are included as `<name.h>`


class Listing(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    samples: list[Sample]
    repositories: list[Repository]


class Labelled(msgspec.Struct):
    """The trial's `arch` lists the targets that compile. Each kernel's signature has a verdict for each of them."""

    project: str
    trial: Trial
    kernels: dict[str, dict[str, str]]


def trials_in(folder: Path, toolkit: str) -> Iterator[tuple[str, Trial]]:
    """A project that the folder lacks is fetched into it. Raises DownloadError."""
    listing = msgspec.toml.decode(Path(__file__).with_name("sources.toml").read_bytes(), type=Listing)
    projects = pinned() | {each.name: each for each in listing.repositories}
    for sample in listing.samples:
        project = projects[sample.project]
        if not project.root_in(folder).exists():
            download(project, folder)
        for source in sources_in((project.root_in(folder) / sample.folder).resolve()):
            if any(fnmatch(source.file, pattern) for pattern in sample.files):
                whole = _with_headers(source, sample.system_headers) if sample.system_headers else source
                yield sample.project, Trial(whole, sample.defines, toolkit, ";".join(sample.archs))


def _with_headers(source: Source, folder: str) -> Source:
    headers = sorted(f"{folder}/{each.name}" for each in Path(source.project, folder).glob("*.h"))
    return msgspec.structs.replace(source, files=(*source.files, *headers), includes=(*source.includes, folder))


def label(project: str, trial: Trial, nvcc: Nvcc, kept: Path) -> Labelled:
    texts = {arch: _ptx(msgspec.structs.replace(trial, arch=arch), nvcc, kept) for arch in trial.arch.split(";")}
    modules = {arch: Module(text) for arch, text in texts.items() if text}
    by_signature = {
        arch: dict(zip(_demangled(module.kernels), map(module.effects, module.kernels), strict=True))
        for arch, module in modules.items()
    }
    kernels = {
        signature: verdicts({arch: own.get(signature) for arch, own in by_signature.items()})
        for signature in dict.fromkeys(name for own in by_signature.values() for name in own)
    }
    return Labelled(project, msgspec.structs.replace(trial, arch=";".join(modules)), kernels)


def _ptx(trial: Trial, nvcc: Nvcc, kept: Path) -> str:
    """Empty if it does not compile."""
    path = kept / re.sub(r"[^\w.]+", "_", f"{trial}.ptx")
    if not path.exists():
        kept.mkdir(exist_ok=True)
        path.write_text(nvcc.ptx(trial) or "")
    return path.read_text()


def _demangled(names: list[str]) -> list[str]:
    text = "".join(f"{name}\n" for name in names)
    plain = subprocess.run(["c++filt"], input=text, capture_output=True, text=True, check=True).stdout
    return re.sub(r"_INTERNAL_\w+::", "", plain).splitlines()  # nvcc's own namespace differs in each compile
