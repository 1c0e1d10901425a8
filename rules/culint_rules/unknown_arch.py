"""A build list names a compute capability that does not exist.

## What it does

Checks every architecture that build files, scripts and CI files list or pass to nvcc against the targets of all
known toolkits. The list is checked even where `--archs` overrides it.

It also reports spellings that the tool refuses: `8.0`, `sm_80`, `90+PTX` and `"80 90"` in `CUDA_ARCHITECTURES`, commas
in `TORCH_CUDA_ARCH_LIST`, `1.20` in any list, and a pair such as `arch=compute_90a,code=sm_90`.

## Why it matters

Passed to nvcc, such an entry stops the build. Passed through an intersection with a list of supported targets, it
vanishes without a word, and the GPU that was meant gets no code. A toolkit's version in place of a capability, such as
11.8, is the usual slip.

## Example

```cmake
set(CMAKE_CUDA_ARCHITECTURES 80 90 118)
```

Use instead:

```cmake
set(CMAKE_CUDA_ARCHITECTURES 80 90 110)
```
"""

from collections.abc import Iterator

from culint.buildfiles.spellings import RETIRED
from culint.checks.build.build_checks import contains
from culint.cuda.toolkits import GPUS, TARGETS, TOOLKITS, Target
from culint.diagnostics.findings import Finding, Label, Needs, rule
from culint.diagnostics.wording import listed
from culint.preprocess.project import Project
from culint.source.spans import Span


@rule("error", needs=Needs.BUILD_FILES)
def unknown_arch(project: Project) -> Iterator[Finding]:
    misspelt = project.build.misspellings
    for fault in misspelt:
        yield Finding(fault.message, Label(fault.span, "stops the build"), help=fault.remedy)
    first: dict[tuple[str, Target], Span] = {}
    for entry in project.build.entries:
        target = entry.target
        if any(contains(fault.span, entry.span) for fault in misspelt):
            continue
        if target not in TARGETS and target not in RETIRED:
            yield Finding(
                f"there is no compute capability {target.capability}{target.suffix}",
                Label(entry.span, f"no CUDA toolkit has {target}"),
                help=_advice(target),
                archs=(str(target),),
                cause=first.setdefault((entry.span.path, target), entry.span),
            )


def _advice(target: Target) -> str:
    if target.plain in TARGETS:
        return f"{target.capability} comes only as {listed([str(t) for t in TARGETS if t.plain == target.plain])}"
    if (tenth := Target(target.number // 10, target.suffix)) in TARGETS and target.number % 10 == 0:
        return f"write {tenth}: lists do not use the scale of `__CUDA_ARCH__`"
    siblings = [str(gpu.capability) for gpu in GPUS if gpu.capability.major == target.capability.major]
    note = f"{target.capability} is a toolkit's version; " if target.capability in TOOLKITS else ""
    return note + (f"major {target.capability.major} has {listed(siblings)}" if siblings else "remove the entry")
