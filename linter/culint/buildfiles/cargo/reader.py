"""Reads a build.rs that uses the `cc` or `cmake` crate, a CUDA kernel builder, or nvcc itself."""

import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from culint.buildfiles.build_commands import Command, note_command
from culint.buildfiles.cargo.expressions import Script
from culint.buildfiles.cargo.library import Builder, Doubtful, as_text
from culint.buildfiles.collector import Collector
from culint.buildfiles.compilations import by_nvcc
from culint.buildfiles.invocations import Invocation
from culint.buildfiles.run_results import read_with
from culint.buildfiles.runs import Run, for_each_toolkit
from culint.buildfiles.text import joined, traced, whole_file
from culint.buildfiles.toolkit_sets import Toolkits
from culint.buildfiles.tree import MOST_WILDCARDS, absolute, with_slashes
from culint.buildfiles.unknowns import MARK, label_of, unknown
from culint.cuda.toolkits import Version

_ADD_FLAGS = ("flag", "flags", "flag_if_supported", "arg", "args")
_ADD_SOURCES = ("file", "files", "kernel_paths", "kernel_paths_glob", "source_files", "source_glob", "source_dir")


def read_build_rs(path: str, collector: Collector) -> Callable[[], None]:
    folder = os.path.dirname(path)

    def follow(invocation: Invocation | None, among: Toolkits) -> list[Run]:
        def attempt(toolkit: Version) -> Run:
            script = Script(Run(collector, folder, toolkit, invocation), whole_file(path, collector.tree))
            script.run_main()
            for builder in () if script.refuses_gpu and invocation else script.builders:
                _note(script.run, builder)
            return script.run

        return for_each_toolkit(attempt, among)

    return read_with(follow, path, collector)


def _given(builder: Builder, methods: tuple[str, ...]) -> Iterator[tuple[Any, bool]]:
    for name, arguments, is_certain in builder.calls:
        for argument in arguments[:1] if name in methods else ():
            yield from ((item, is_certain) for item in (argument if isinstance(argument, list) else [argument]))


def _note(run: Run, builder: Builder) -> None:
    flags = [(as_text(flag), is_certain) for flag, is_certain in _given(builder, _ADD_FLAGS)]
    first = next((as_text(argument) for argument, _ in _given(builder, ("new",))), ".")
    defined = [
        (
            joined(["-D", joined([as_text(part) for part in arguments if isinstance(part, str | int)] or [""], "=")]),
            is_certain,
        )
        for name, arguments, is_certain in builder.calls
        if name == "define"
    ]
    if builder.kind == "Config":
        note_command(run, Command(["cmake", "-S", first, *(word for word, _ in defined)], run.folder, {}))
        return
    named = [as_text(source) for source, _ in _given(builder, _ADD_SOURCES)]
    if builder.kind == "Command":
        if not any("sm_" in flag or "compute_" in flag for flag, _ in flags) and "nvcc" not in first:
            return
        # An unknown word there is the source or the output, as a rule.
        named, flags = [flag for flag, _ in flags], [pair for pair in flags if pair[0][:1] != MARK]
    elif builder.kind == "Build" and not any(value is True for value, _ in _given(builder, ("cuda",))):
        return
    elif builder.kind.endswith("Builder"):
        if not any(name in ("build_ptx", "build_lib") for name, _, _ in builder.calls):
            return
        named = named or ["src"]
    patterns = [
        absolute(run.folder, name if "." in os.path.basename(name) else f"{name}/**/*.cu")
        for name in named
        if MARK not in name and name[:1] != "-"
    ]
    sources = [path for pattern in patterns for path in run.tree.glob(pattern) if path.endswith(".cu")]
    flags += defined + [(joined(["-I", as_text(folder)]), True) for folder, _ in _given(builder, ("include",))]
    doubtful = {at for at, (_, is_certain) in enumerate(flags) if not is_certain}
    for target, paths in _by_target(run, builder, sources).items():
        words = [*(flag for flag, _ in flags), *target]
        if paths or any("sm_" in word for word in words):
            run.compilations.append(by_nvcc(run, builder.site, paths, words, run.folder, doubtful))


def _by_target(run: Run, builder: Builder, sources: list[str]) -> dict[tuple[str, ...], list[str]]:
    """bindgen_cuda and cudaforge add the flag for one GPU themselves: the one that they are given, or the machine's."""
    if not builder.kind.endswith("Builder"):
        return {(): sources}
    stated = next((as_text(value) for value, _ in _given(builder, ("compute_cap", "compute_cap_arch"))), None)
    default = stated or run.getenv("CUDA_COMPUTE_CAP") or unknown("CUDA_COMPUTE_CAP")
    if builder.kind == "Builder":
        return {(joined(["-arch=sm_", default]),): sources}
    excluded = [item for item, is_certain in _given(builder, ("exclude",)) if is_certain and type(item) is not Doubtful]
    overrides = [given for name, given, _ in builder.calls if name.startswith("with_compute_override") and given[1:]]
    kind = "compute_" if any(name == "build_ptx" for name, _, _ in builder.calls) else "sm_"
    groups: dict[tuple[str, ...], list[str]] = {}
    for path in sources:
        if not any(_matches(path, pattern) for pattern in excluded):
            gpu = next((as_text(given[1]) for given in overrides if _matches(path, given[0])), default)
            groups.setdefault((_flag_of_cudaforge(gpu, kind),), []).append(path)
    return groups or {(_flag_of_cudaforge(default, kind),): []}


def _matches(path: str, pattern: Any) -> bool:
    """A pattern is for the file's name, unless it has a folder."""
    text = as_text(pattern)
    subject, text = (with_slashes(path), f"*/{text}") if "/" in text else (os.path.basename(path), text)
    return text.count("*") < MOST_WILDCARDS and fnmatchcase(subject, text)


def _flag_of_cudaforge(gpu: str, kind: str) -> str:
    """It adds a suffix from sm_90 on."""
    match = re.fullmatch(r"(?:sm_)?(\d{2,3})([af]?)", gpu)
    name = traced(match[1] + (match[2] or "a" * (int(match[1]) >= 90)), gpu) if match else unknown(label_of(gpu))
    return joined(["-gencode=arch=compute_", name, ",code=", kind, name])
