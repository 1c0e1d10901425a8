"""A launched kernel does nothing on a GPU, with no check in any caller and no trap.

## What it does

Finds kernels whose guards leave no work for a GPU that the file is built for, and follows each launch up through its
callers. It reports a launch that every GPU can reach. `(void)x`, a lone `printf` and an early `return` are not work;
`assert(false)` is a trap unless `NDEBUG` is defined.

Callers in [Python](../python.md) count. If the check is in another project, say so with `// culint: assume[sm >= 90]`
on the function that it calls.

## Why it matters

The launch succeeds, no error is raised, and the output keeps whatever was in memory.

## Example

```cuda
// flags: --archs "8.0;9.0" --min-cuda 12.0
__global__ void scale(float* x) {
#if __CUDA_ARCH__ >= 900
  x[threadIdx.x] *= 2;
#endif
}

void run(float* x) { scale<<<1, 128>>>(x); }
```

Use instead:

```cuda
// flags: --archs "8.0;9.0" --min-cuda 12.0
__global__ void scale(float* x) {
#if __CUDA_ARCH__ >= 900
  x[threadIdx.x] *= 2;
#else
  __trap();
#endif
}

void run(float* x) { scale<<<1, 128>>>(x); }
```
"""

from collections.abc import Iterator

from culint.checks.launches.explaining import launch_finding, where_it_fails, worst_of_each_site
from culint.checks.launches.survey import survey_of
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project

_HELP = (
    "check the GPU before the launch, or trap in an `#else`; if another project checks it, "
    "say so with `// culint: assume[sm >= N]` on the function that it calls"
)


@rule("warning", needs=Needs.TARGETS | Needs.CALLERS, shares="launches")
def silent_empty_kernel(project: Project) -> Iterator[Finding]:
    unchecked = (launch for launch in survey_of(project).launches if not launch.is_checked)
    for launch, failing in worst_of_each_site((each, each.reaching(each.behaviour.empty)) for each in unchecked):
        behaviour = launch.behaviour
        effect = f"runs without {behaviour.omitted}" if launch.reaching(behaviour.incomplete) else "does nothing"
        message = f"on {where_it_fails(launch, failing)} `{launch.route.kernel}` {effect}, and no caller checks the GPU"
        yield launch_finding(project, launch, failing, message, _HELP)
