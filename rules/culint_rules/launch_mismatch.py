"""A host check admits a GPU on which the launched kernel is empty or traps.

## What it does

Works out which GPUs get past the host's checks to each launch, which binary each of them loads, and what the kernel
does in that binary. It reports the GPUs that are admitted and then run an empty body, a trap or no kernel at all.

With no targets known, it reports only the GPUs that the check must mean: the lowest that it admits, and whole
generations in a closed range.

## Why it matters

The check and the guard are edited apart, often in different files. When they disagree, the launch succeeds and the
output is never written. Equal thresholds are not enough either: a GPU that compiles older PTX passes the host check
and runs the older body.

## Example

```cuda
// flags: --archs "8.0;9.0" --min-cuda 12.0
__global__ void scale(float* x) {
#if __CUDA_ARCH__ >= 900
  x[threadIdx.x] *= 2;
#endif
}

void run(float* x, const cudaDeviceProp& gpu) {
  if (gpu.major >= 8) scale<<<1, 128>>>(x);
}
```

Use instead:

```cuda
// flags: --archs "8.0;9.0" --min-cuda 12.0
__global__ void scale(float* x) {
#if __CUDA_ARCH__ >= 900
  x[threadIdx.x] *= 2;
#endif
}

void run(float* x, const cudaDeviceProp& gpu) {
  if (gpu.major >= 9) scale<<<1, 128>>>(x);
}
```
"""

from collections.abc import Iterator

from culint.checks.launches.explaining import launch_finding, way_out, where_it_fails, worst_of_each_site
from culint.checks.launches.survey import Launch, survey_of
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project


@rule("error", needs=Needs.TARGETS | Needs.CALLERS, shares="launches")
def launch_mismatch(project: Project) -> Iterator[Finding]:
    checked = (launch for launch in survey_of(project).launches if launch.is_checked)
    for launch, failing in worst_of_each_site((each, each.reaching(each.behaviour.fails)) for each in checked):
        message = f"on {where_it_fails(launch, failing)} this launch runs `{launch.route.kernel}`{_effect(launch)}"
        yield launch_finding(project, launch, failing, message, way_out(launch, failing))


def _effect(launch: Launch) -> str:
    if launch.reaching(launch.behaviour.incomplete):
        return f" without {launch.behaviour.omitted}"
    if launch.reaching(launch.behaviour.empty):
        return " with an empty body"
    return ", which traps" if launch.reaching(launch.behaviour.traps) else ", which its binary does not hold"
