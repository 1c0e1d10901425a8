"""The host check excludes a GPU for which the guard compiles the body.

## What it does

Reports a guarded kernel that is built, and works, for a GPU that no launch of it admits. It is off by default, because
a newer GPU often has a better kernel of its own.

## Why it matters

A check such as `sm == 90 || sm == 100` quietly sends the next GPU to the slow path, or refuses it, while its binary
carries the fast one.

## Example

```cuda
// flags: --archs "8.0;9.0;10.0" --min-cuda 12.8
__global__ void scale(float* x) {
#if __CUDA_ARCH__ >= 900
  x[threadIdx.x] *= 2;
#endif
}

void run(float* x, const cudaDeviceProp& gpu) {
  if (gpu.major == 9) scale<<<1, 128>>>(x);
}
```

Use instead:

```cuda
// flags: --archs "8.0;9.0;10.0" --min-cuda 12.8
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

from collections import defaultdict
from collections.abc import Hashable, Iterator

from culint.checks.launches.explaining import launch_finding, where_it_fails, worst_of_each_site
from culint.checks.launches.survey import Launch, survey_of
from culint.cuda.configs import DEVICE, Configs, whole_columns
from culint.diagnostics.findings import Finding, Needs, rule
from culint.diagnostics.wording import describe_gpus
from culint.preprocess.project import Project


@rule("warning", on_by_default=False, needs=Needs.TARGETS | Needs.CALLERS, shares="launches")
def unused_fast_path(project: Project) -> Iterator[Finding]:
    guarded = [each for each in survey_of(project).launches_from_the_top if each.behaviour.fails]
    # A launcher template that nothing instantiates has no say, if something else launches the same kernel.
    instantiated = {_body(each) for each in guarded if not each.route.outermost.is_template}
    launches = [each for each in guarded if _body(each) not in instantiated or not each.route.outermost.is_template]
    admitted: dict[Hashable, Configs] = defaultdict(int)
    for launch in launches:
        admitted[_body(launch)] |= whole_columns(launch.admitted)
    checked = (launch for launch in launches if launch.is_checked and launch.loading.is_known)
    for launch, unused in worst_of_each_site((each, _working(each) & ~admitted[_body(each)]) for each in checked):
        message = (
            f"`{launch.route.kernel}` is built for {where_it_fails(launch, unused)}, but no launch admits that GPU"
        )
        yield launch_finding(project, launch, unused, message, f"admit {describe_gpus(unused)}, or narrow the guard")


def _body(launch: Launch) -> Hashable:
    """Instantiations that have the same guard count as one."""
    return launch.route.kernel.definition, launch.behaviour.fails


def _working(launch: Launch) -> Configs:
    return launch.loading.on_gpus(DEVICE & ~launch.behaviour.fails & ~launch.behaviour.unknown)
