"""A name or header that only some supported toolkits bring in.

## What it does

Reports a name of Thrust, CUB, libcu++ or the standard library that the included headers declare with some toolkits and
not with others. The rule knows [what each header brings in](../include-table.md) with each release. It is silent where
the translation unit includes a header that is neither in the project nor in that table, and where the project has its
own copy of CCCL.

It also reports a Thrust, CUB or libcu++ header in a file that the build hands to a C++ compiler. CUDA 13 moved those
to `include/cccl`, where only nvcc looks by itself. That is not reported if anything in the build may add the folder,
such as CMake's `CUDA::` targets.

## Why it matters

Each release drops includes that its headers no longer need. Code that relied on them stops compiling for whoever
upgrades first.

## Example

```cuda
// flags: --min-cuda 11.8
#include <thrust/device_vector.h>

void order(thrust::device_vector<int>& cells) { thrust::sort(cells.begin(), cells.end()); }
```

Use instead:

```cuda
// flags: --min-cuda 11.8
#include <thrust/device_vector.h>
#include <thrust/sort.h>

void order(thrust::device_vector<int>& cells) { thrust::sort(cells.begin(), cells.end()); }
```

## Fix safety

The fix adds the include, and is safe. It is unsafe only where it would put a header of the toolkit outside the guard
around its uses, in a file that may be built without one, or where some toolkit or target of the file refuses that
header.
"""

from collections.abc import Iterator

from culint.checks.includes.folders import headers_not_found
from culint.checks.includes.names import names_not_included
from culint.diagnostics.findings import Finding, rule
from culint.preprocess.project import Project


@rule("error")
def missing_include(project: Project) -> Iterator[Finding]:
    yield from names_not_included(project)
    yield from headers_not_found(project)
