"""A version macro that is tested where it is undefined.

## What it does

Reports an `#if` that compares:

- `CUDA_VERSION` before `cuda.h` is included. `cuda_runtime.h`, `cuda_fp16.h` and most other toolkit headers do not
  define it;
- `CUDART_VERSION` in a C++ file that has not included the runtime's header, or a library's version before its header;
- `__CUDACC_VER_MAJOR__` or `__CUDACC_VER_MINOR__` in a C++ file that nvcc does not compile.

Any earlier include that culint cannot see may define the macro, and so may the includer of a header that has none in
the project. The rule is silent there, and where a Makefile or script may hand the C++ file to nvcc.

## Why it matters

The preprocessor takes an undefined name for 0, so every toolkit gets the code that was meant for the oldest.

## Example

```cuda
#include <cuda_runtime.h>

#if CUDA_VERSION >= 12080
#include <cuda_fp4.h>
#endif
```

Use instead:

```cuda
#include <cuda.h>
#include <cuda_runtime.h>

#if CUDA_VERSION >= 12080
#include <cuda_fp4.h>
#endif
```

## Fix safety

The fix adds the include. It is unsafe because it switches on code that has not been compiled before.
"""

from collections.abc import Iterator

from culint.checks.conditions.judging import judged_with_macros
from culint.checks.conditions.undefined_macros import undefined_macros
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project


@rule("warning", needs=Needs.SOURCE)
def undefined_version_macro(project: Project) -> Iterator[Finding]:
    return judged_with_macros(project, undefined_macros)
