"""Conditions marked `// culint: sync[NAME]` do not admit the same GPUs.

## What it does

Compares every `#if` and host condition that carries the same name, in any file, by the GPUs for which it holds. A mark
stands at the end of the condition's line or on the line above. One condition may be the exact opposite of another, as
an early return is of the guard that it protects. An `#if` is judged by the binary that each GPU loads.

## Why it matters

"Keep in sync with the kernel" is a comment that nothing enforces. This ties together conditions whose connection no
analysis can see, such as a shared-memory size and the tile that needs it.

## Example

```cuda
// flags: --archs "8.0;9.0;10.0" --min-cuda 12.8
#if __CUDA_ARCH__ >= 900  // culint: sync[wide-tiles]
#define TILE 256
#endif

int shared_bytes(const cudaDeviceProp& gpu) {
  if (gpu.major == 9) return 65536;  // culint: sync[wide-tiles]
  return 16384;
}
```

Use instead:

```cuda
// flags: --archs "8.0;9.0;10.0" --min-cuda 12.8
#if __CUDA_ARCH__ >= 900  // culint: sync[wide-tiles]
#define TILE 256
#endif

int shared_bytes(const cudaDeviceProp& gpu) {
  if (gpu.major >= 9) return 65536;  // culint: sync[wide-tiles]
  return 16384;
}
```
"""

from collections.abc import Iterator

from culint.diagnostics.findings import Finding, Label, Needs, arch_names, rule, toolkit_names
from culint.diagnostics.wording import describe_gpus, describe_targets
from culint.preprocess.project import Project


@rule("error", needs=Needs.CALLERS)
def sync_mismatch(project: Project) -> Iterator[Finding]:
    if not project.mentioning("culint"):
        return
    from culint.checks.launches.synced import disagreements

    for name, first, other, differing, compared in disagreements(project):
        yield Finding(
            f"the conditions marked `sync[{name}]` disagree about {describe_targets(differing)}",
            Label(other.span, f"holds on {describe_gpus(other.true & compared) or 'no GPU'}"),
            (Label(first.span, f"holds on {describe_gpus(first.true & compared) or 'no GPU'}"),),
            "change one of them to match the other",
            arch_names(differing),
            toolkit_names(differing),
        )
