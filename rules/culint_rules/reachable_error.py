"""An `#error` that target or toolkit conditions reach in a supported configuration.

## What it does

Reports an `#error` that stops the build for one of the file's targets, with a supported toolkit, or in nvcc's host
pass, where `__CUDA_ARCH__` counts as 0. One that depends on a macro which culint cannot see is counted as undecided.
So is a file's own minimum target or toolkit, where ten or more sources that no build file lists refuse the project's
targets: such a project evidently chooses targets file by file. Per-path `archs` in the settings say which.

A `static_assert` in a function counts too, if it reads a macro that depends on the target, or stands in an arm that
tests it and either is for the oldest targets or holds nothing else. In a template it counts for the arguments with
which the build instantiates that.

## Why it matters

The build fails, but only for the target or toolkit that nobody tried.

## Example

```cuda
// flags: --archs "8.0;9.0"
#if __CUDA_ARCH__ < 800
#error "needs Ampere or newer"
#endif
```

Use instead:

```cuda
// flags: --archs "8.0;9.0"
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#error "needs Ampere or newer"
#endif
```
"""

from collections.abc import Iterator

from culint.checks.conditions.reached_errors import reached_errors
from culint.checks.toolkit.assertions import failed_assertions
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project


@rule("error", needs=Needs.TARGETS | Needs.TOOLKITS)
def reachable_error(project: Project) -> Iterator[Finding]:
    yield from failed_assertions(project)
    yield from project.each((unit for unit in project.checked if unit.summary.errors), reached_errors)
