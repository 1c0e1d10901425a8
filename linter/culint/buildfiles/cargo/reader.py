"""Reads a build.rs that uses the `cc` or `cmake` crate, a CUDA kernel builder, or nvcc itself."""

import os
from collections.abc import Callable, Iterator
from typing import Any

from culint.buildfiles.build_commands import Command, note_command
from culint.buildfiles.cargo.expressions import Script
from culint.buildfiles.cargo.library import Builder, as_text
from culint.buildfiles.collector import Collector
from culint.buildfiles.compilations import by_nvcc
from culint.buildfiles.invocations import Invocation
from culint.buildfiles.run_results import read_with
from culint.buildfiles.runs import Run, for_each_toolkit
from culint.buildfiles.text import joined, whole_file
from culint.buildfiles.toolkit_sets import Toolkits
from culint.buildfiles.tree import absolute
from culint.buildfiles.unknowns import MARK
from culint.cuda.toolkits import Version

_ADD_FLAGS = ("flag", "flags", "flag_if_supported", "arg", "args")
_ADD_SOURCES = ("file", "files", "kernel_paths", "kernel_paths_glob", "source_files", "source_glob", "source_dir")


def read_build_rs(path: str, collector: Collector) -> Callable[[], None]:
    folder = os.path.dirname(path)

    def follow(invocation: Invocation | None, among: Toolkits) -> list[Run]:
        def attempt(toolkit: Version) -> Run:
            script = Script(Run(collector, folder, toolkit, invocation), whole_file(path, collector.tree))
            script.run_main()
            for builder in script.builders:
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
    elif builder.kind == "Builder":
        if not any(name in ("build_ptx", "build_lib") for name, _, _ in builder.calls):
            return
        # bindgen_cuda and cudaforge build for one GPU: this one, or the machine's.
        stated = next((as_text(value) for value, _ in _given(builder, ("compute_cap", "compute_cap_arch"))), None)
        flags.append((joined(["-arch=sm_", stated or run.getenv("CUDA_COMPUTE_CAP") or MARK]), True))
        named = named or ["src"]
    patterns = [
        absolute(run.folder, name if "." in os.path.basename(name) else f"{name}/**/*.cu")
        for name in named
        if MARK not in name and name[:1] != "-"
    ]
    sources = [path for pattern in patterns for path in run.tree.glob(pattern) if path.endswith(".cu")]
    flags += defined + [(joined(["-I", as_text(folder)]), True) for folder, _ in _given(builder, ("include",))]
    if sources or any("sm_" in flag for flag, _ in flags):
        doubtful = {at for at, (_, is_certain) in enumerate(flags) if not is_certain}
        run.compilations.append(by_nvcc(run, builder.site, sources, [flag for flag, _ in flags], run.folder, doubtful))
