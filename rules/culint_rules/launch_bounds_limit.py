"""A block, grid or cluster over a limit, or launch bounds that ptxas ignores.

## What it does

Reports, against [each GPU's limits](../limits-table.md):

- `__launch_bounds__` that ask for more threads or blocks than an SM of some target holds, and `__maxnreg__` over 255;
- a launch with more threads than the kernel's bounds or the GPU allow, or with a side of its block or grid too long;
- a cluster of more than 8 blocks if nothing allows the kernel a non-portable size, and a grid that is no multiple of
  its cluster.

Numbers come from constants, template arguments, macros and tables. One that depends on run-time data is not reported.
Ignored bounds are a warning, unless the file's own flags make ptxas's warnings errors.
[Resources](../resources.md) has the details.

## Why it matters

An SM holds 2,048 threads on 8.0, 9.0 and 10.0, but 1,536 on GeForce GPUs and 1,024 on 7.5. ptxas warns and drops bounds
that do not fit, which fails a build with `-Werror` and costs any other its occupancy. A refused launch does nothing.

## Example

```cuda
// flags: --archs "8.0;8.9"
__global__ void __launch_bounds__(512, 4) scale(float* x) { x[threadIdx.x] *= 2; }
```

Use instead:

```cuda
// flags: --archs "8.0;8.9"
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900
#define RESIDENT_BLOCKS 4
#else
#define RESIDENT_BLOCKS 2
#endif

__global__ void __launch_bounds__(512, RESIDENT_BLOCKS) scale(float* x) { x[threadIdx.x] *= 2; }
```
"""

from collections.abc import Iterator

from culint.checks.resources.findings import findings
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project


@rule("error", needs=Needs.TARGETS | Needs.CALLERS, shares="resources")
def launch_bounds_limit(project: Project) -> Iterator[Finding]:
    return findings(project, "bounds")
