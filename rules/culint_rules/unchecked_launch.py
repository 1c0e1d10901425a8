"""A kernel traps on a GPU, and no host check is in sight.

## What it does

Reports a launch that every GPU can reach, of a kernel that traps on one that the file is built for, or is left out of
its binary. It is off by default, because the check is often the user's own and a trap is at least loud.

## Why it matters

A trap destroys the CUDA context and names neither the kernel's requirement nor the GPU. A host check can.

## Example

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

void run(float* x) {
  TORCH_CHECK(at::cuda::getCurrentDeviceProperties()->major >= 9, "scale needs Hopper or newer");
  scale<<<1, 128>>>(x);
}
```
"""

from collections.abc import Iterator

from culint.checks.launches.explaining import launch_finding, where_it_fails, worst_of_each_site
from culint.checks.launches.survey import Launch, survey_of
from culint.cuda.configs import Configs
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project

_HELP = "check the GPU before the launch; if code that culint cannot see does, say so with `// culint: assume[sm >= N]`"


@rule("warning", on_by_default=False, needs=Needs.TARGETS | Needs.CALLERS, shares="launches")
def unchecked_launch(project: Project) -> Iterator[Finding]:
    unchecked = (launch for launch in survey_of(project).launches if not launch.is_checked)
    failures = ((each, _failing(each)) for each in unchecked)
    for launch, failing in worst_of_each_site(failures):
        effect = "traps" if failing & launch.loading.on_gpus(launch.behaviour.traps) else "is not in the binary"
        message = f"on {where_it_fails(launch, failing)} `{launch.route.kernel}` {effect}, and no caller checks the GPU"
        yield launch_finding(project, launch, failing, message, _HELP)


def _failing(launch: Launch) -> Configs:
    """What Python exports can be called directly, whatever its callers in the project check."""
    passes = launch.behaviour.traps | launch.behaviour.absent
    direct = launch.route.exported & launch.loading.on_gpus(passes) if launch.loading.is_known else 0
    return launch.reaching(passes) | direct
