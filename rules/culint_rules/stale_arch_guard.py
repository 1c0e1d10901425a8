"""An arch condition that no supported target needs.

## What it does

Reports a test of `__CUDA_ARCH__`, or of the GPU in host code, that has one result on the file's oldest target and on
every later one, built or not. An `#error` that enforces a minimum is left alone.

It is off by default, because users often build a project for more targets than its own list names.

## Why it matters

The fallback is never compiled for a GPU, so nobody notices when it breaks, and readers take it for a supported path.

## Example

```cuda
// flags: --archs "7.5;8.0"
__device__ void pause() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
  __nanosleep(100);
#endif
}
```

Use instead:

```cuda
// flags: --archs "7.5;8.0"
__device__ void pause() {
#if defined(__CUDA_ARCH__)
  __nanosleep(100);
#endif
}
```

## Fix safety

The fix is unsafe because it deletes code. Where the test also tells the host pass from the device passes, it becomes
`defined(__CUDA_ARCH__)` and both branches stay.
"""

from collections.abc import Iterator

from culint.checks.conditions.judging import judged
from culint.checks.conditions.stale_findings import stale_arch_test
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project


@rule("warning", on_by_default=False, needs=Needs.TARGETS)
def stale_arch_guard(project: Project) -> Iterator[Finding]:
    return judged(project, stale_arch_test)
