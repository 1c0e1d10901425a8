"""The project defines something that a supported toolkit defines too.

## What it does

Compares a project's own `atomicAdd`, `__hmax_nan`, bfloat16 operator or runtime type with what each toolkit declares on
each target and in nvcc's host pass, where `__CUDA_ARCH__` counts as 0. It reports:

- a second definition, or a function that differs only in its return type;
- a function in a namespace, or one that takes references in place of values, if a call finds both and is ambiguous. An
  operator of that kind which nothing calls yet is a warning.

A collision in the host pass alone is a warning if the translation unit shows no host code, since such files are often
compiled only to PTX, and is not reported if its kernels are also `extern "C"`. A header that only generated
source includes is listed as undecided.

Operators are left alone where the project or PyTorch's build may turn the toolkit's off with
`__CUDA_NO_HALF_OPERATORS__` or its like.

## Why it matters

A fallback for old GPUs is usually guarded by the target alone. CUDA 12.2 brought most half and bfloat16 functions to
every target, and such fallbacks stopped compiling.

## Example

```cuda
// flags: --archs "7.5;8.0" --min-cuda 12.0
#include <cuda_bf16.h>
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
__device__ __nv_bfloat16 __hneg(__nv_bfloat16 x) { return -float(x); }
#endif
```

Use instead:

```cuda
// flags: --archs "7.5;8.0" --min-cuda 12.0
#include <cuda_bf16.h>
#if CUDART_VERSION < 12020 && defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
__device__ __nv_bfloat16 __hneg(__nv_bfloat16 x) { return -float(x); }
#endif
```

## Fix safety

The fix replaces the guard with the exact one, where the `#if` holds nothing else. It is unsafe, because the toolkit's
function may round or treat NaN differently from the one that it replaces.
"""

from collections.abc import Iterator

from culint.checks.toolkit.shim_findings import colliding_shims
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project


@rule("error", needs=Needs.TARGETS | Needs.TOOLKITS)
def shim_collision(project: Project) -> Iterator[Finding]:
    return colliding_shims(project)
