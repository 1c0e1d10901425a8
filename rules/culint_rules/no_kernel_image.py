"""A host check admits a GPU that the project is built for, but the kernel's file is not.

## What it does

Compares the GPUs that get past the host's checks to a launch with those that can load the kernel's file, where that
file has fewer targets than the project. That includes a check which admits none of the file's targets. A launch that
neither C++ nor Python checks is left alone. It is a warning if the checks set no lowest GPU, and only GPUs older than
all of the file's targets fail.

## Why it matters

The build list is this kernel's guard. A GPU that is admitted and has no binary fails with "no kernel image is available
for execution on the device".

## Example

```toml
# culint.toml
archs = ["8.0", "9.0a", "10.0a"]

[[overrides]]
paths = ["example.cu"]
archs = ["9.0a"]
```

```cuda
__global__ void scale(float* x) { x[threadIdx.x] *= 2; }

void run(float* x, const cudaDeviceProp& gpu) {
  if (gpu.major >= 9) scale<<<1, 128>>>(x);
}
```

Use instead:

```cuda
__global__ void scale(float* x) { x[threadIdx.x] *= 2; }

void run(float* x, const cudaDeviceProp& gpu) {
  if (gpu.major == 9) scale<<<1, 128>>>(x);
}
```
"""

from collections.abc import Iterator

from msgspec import structs

from culint.checks.launches.explaining import launch_finding, worst_of_each_site
from culint.checks.launches.missing_images import MissingImages, only_lacks_a_minimum
from culint.diagnostics.findings import Finding, Needs, rule
from culint.diagnostics.wording import describe_gpus, describe_targets, listed
from culint.preprocess.project import Project


@rule("error", needs=Needs.TARGETS | Needs.CALLERS, shares="launches")
def no_kernel_image(project: Project) -> Iterator[Finding]:
    missing = MissingImages(project)
    for launch, failing in worst_of_each_site(
        (each, missing.admitted_without_image(each)) for each in missing.launches
    ):
        unit = launch.route.unit
        message = (
            f"on {describe_targets(failing)} this launch finds no image of `{launch.route.kernel}`: "
            f"`{project.relative(unit.path)}` is built for {listed([*map(str, unit.build.compiled_images)])} only"
        )
        help_ = f"build the file for {describe_targets(failing)} too, or make the check refuse {describe_gpus(failing)}"
        finding = launch_finding(project, launch, failing, message, help_)
        yield structs.replace(finding, severity="warning") if only_lacks_a_minimum(launch, failing) else finding
