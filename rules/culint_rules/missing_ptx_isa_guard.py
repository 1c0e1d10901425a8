"""A supported toolkit knows the target but not the instruction.

## What it does

Reports inline PTX that is valid for its target only from a later PTX ISA than a supported toolkit has. It counts the
same code as `missing-arch-guard` does.

## Why it matters

An architecture guard looks sufficient, but instructions often arrive later than their target: CUDA 11.8 compiles for
sm_90 and has no `elect`, and FP8 `mma` came to sm_89 in CUDA 12.4. The build breaks on those toolkits only.

## Example

```cuda
// flags: --archs "8.0;9.0" --min-cuda 11.8
__global__ void publish() {
#if __CUDA_ARCH__ >= 900
  asm volatile("fence.proxy.async;");
#endif
}
```

Use instead:

```cuda
// flags: --archs "8.0;9.0" --min-cuda 11.8
__global__ void publish() {
#if __CUDA_ARCH__ >= 900 && CUDART_VERSION >= 12000
  asm volatile("fence.proxy.async;");
#endif
}
```
"""

from collections.abc import Iterator

from culint.checks.ptx.findings import too_new_for_toolkits
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project


@rule("error", needs=Needs.TARGETS | Needs.TOOLKITS)
def missing_ptx_isa_guard(project: Project) -> Iterator[Finding]:
    return too_new_for_toolkits(project)
