"""A chain of `==` that omits a built target of the same family.

## What it does

Reports a list of exact capabilities that names one GPU and leaves out a later one of the same major, which the file is
built for and no other branch of the chain takes.

It is off by default, because such a list is often a tuning table with a deliberate default.

## Why it matters

A list is complete on the day it is written. When 10.3 joins the build, it silently gets the fallback instead of the
code for 10.0.

## Example

```cuda
// flags: --archs "9.0;10.0;10.3"
#if __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
#define SHARED_KIB 227
#endif
```

Use instead:

```cuda
// flags: --archs "9.0;10.0;10.3"
#if __CUDA_ARCH__ == 900 || __CUDA_ARCH__ / 100 == 10
#define SHARED_KIB 227
#endif
```
"""

from collections.abc import Iterator

from culint.checks.conditions.arch_lists import incomplete_lists
from culint.checks.conditions.judging import judged
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project


@rule("warning", on_by_default=False, needs=Needs.TARGETS)
def incomplete_arch_list(project: Project) -> Iterator[Finding]:
    return judged(project, incomplete_lists)
