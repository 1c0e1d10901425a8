"""A header, type, function or field that a supported toolkit lacks, or has removed.

## What it does

Looks up each use of the toolkit's headers, runtime and driver APIs, intrinsics, CUB, Thrust and libcu++ in a table
measured from NVIDIA's headers, and reports it if a toolkit between `min-cuda` and `max-cuda` compiles the use and lacks
the name. It also reports a call to one of the project's functions that is defined only for newer toolkits, and
two definitions of one thing whose guards both admit a toolkit.

With no `min-cuda`, it reports names that the newest toolkit has removed, and version guards whose lower bound is too
low. A project's own definition of a name comes before the table, and so does its own copy of CUB, Thrust or libcu++.
A use under a macro that is defined nowhere in sight, such as `HAS_FP8`, is not reported.

## Why it matters

The build fails, but only for those who have that toolkit. CUDA 13 removed much that was in common use, such as
`cub::Max` and `cudaDeviceProp::clockRate`.

## Example

```cuda
// flags: --min-cuda 12.0
#include <cuda_fp8.h>

#if CUDART_VERSION >= 12060
using Scale = __nv_fp8_e8m0;
#endif
```

Use instead:

```cuda
// flags: --min-cuda 12.0
#include <cuda_fp8.h>

#if CUDART_VERSION >= 12080
using Scale = __nv_fp8_e8m0;
#endif
```
"""

from collections.abc import Iterator

from culint.checks.toolkit.findings import missing_in_toolkits
from culint.checks.toolkit.redefinitions import defined_twice_in_toolkits
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project


@rule("error", needs=Needs.TOOLKITS)
def check(project: Project) -> Iterator[Finding]:
    yield from missing_in_toolkits(project)
    yield from defined_twice_in_toolkits(project)
