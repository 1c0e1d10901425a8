"""Build logic loses a target that it lists.

## What it does

Reports two ways in which an entry never becomes code for its GPU:

- A file's or a build target's `COMPILE_FLAGS` or `COMPILE_OPTIONS` holds a `-gencode` flag and is then set again.
- A kernel's list is intersected with the project's, and a GPU that both name is left without code, or the nearest
  lower entry is substituted for a GPU on which it does not run.

A kernel whose list is simply narrower than the project's is not reported.

## Why it matters

The build succeeds. The kernel then fails to launch on that GPU, or loads a build without the features that it needs.

## Example

```cmake
add_library(gemm gemm.cu)
set_source_files_properties(gemm.cu PROPERTIES COMPILE_FLAGS "-gencode arch=compute_90a,code=sm_90a")
set_source_files_properties(gemm.cu PROPERTIES COMPILE_FLAGS "-lineinfo")
```

Use instead:

```cmake
add_library(gemm gemm.cu)
set_source_files_properties(gemm.cu PROPERTIES COMPILE_FLAGS "-gencode arch=compute_90a,code=sm_90a")
set_property(SOURCE gemm.cu APPEND PROPERTY COMPILE_OPTIONS "-lineinfo")
```
"""

from collections.abc import Iterator

from culint.buildfiles.model import Loss
from culint.checks.build.build_checks import in_words, labelled, names_of
from culint.diagnostics.findings import Finding, Label, Needs, rule
from culint.preprocess.project import Project


@rule("warning", needs=Needs.BUILD_FILES)
def dropped_arch(project: Project) -> Iterator[Finding]:
    for overwrite in project.build.overwrites:
        yield Finding(
            f"{overwrite.target} is never built, because {overwrite.property} is set again",
            Label(overwrite.entry, "asked for here"),
            (Label(overwrite.second_setting, "replaces the earlier flags"),),
            help="add to the flags with `set_property(... APPEND PROPERTY COMPILE_OPTIONS ...)`",
            archs=(str(overwrite.target),),
            toolkits=names_of(overwrite.toolkits),
        )
    yield from map(_lost_in_intersection, project.build.losses)


def _lost_in_intersection(loss: Loss) -> Finding:
    gpu, toolkits = loss.target.capability, in_words(loss.toolkits)
    if loss.substitute:
        message = f"with {toolkits} the intersection takes {loss.substitute} for {gpu}, which cannot run it"
        label, advice = f"taken in place of {gpu}", f"list {gpu} here too, or intersect the lists strictly"
    elif loss.call:
        message = f"with {toolkits} the intersection loses {loss.target}, though both lists name {gpu}"
        label, advice = "never built", "make the intersection match entries by capability, whatever their suffixes"
    else:
        message = f"{loss.target} is never built, because the kernel builder's own list lacks {gpu}"
        label, advice = "dropped by the builder", "list a capability that the builder has and that runs on this GPU"
    return Finding(
        message,
        Label(loss.entry, label),
        labelled((loss.other_entry, f"the other list names {gpu}"), (loss.call, "intersected here")),
        help=advice,
        archs=(str(loss.target),),
        toolkits=names_of(loss.toolkits),
    )
