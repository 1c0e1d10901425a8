"""PTX, an intrinsic, a header or a project function is compiled for a target that lacks it.

## What it does

Reports code that a target compiles although the toolkit does not provide it for that target.

## Why it matters

The build fails, but only for those who build for that target.

## Example

```cuda
// flags: --archs "7.5;8.0"
__device__ unsigned warp_sum(unsigned x) { return __reduce_add_sync(~0u, x); }
```

Use instead:

```cuda
// flags: --archs "7.5;8.0"
__device__ unsigned warp_sum(unsigned x) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  return __reduce_add_sync(~0u, x);
#else
  for (int lanes = 16; lanes; lanes /= 2) x += __shfl_xor_sync(~0u, x, lanes);
  return x;
#endif
}
```
"""

from collections.abc import Iterator

from culint.analysis.findings import Finding, rule
from culint.analysis.project import Project
from culint.analysis.surface.findings import missing_on_targets


@rule("error")
def check(project: Project) -> Iterator[Finding]:
    yield from missing_on_targets(project)
