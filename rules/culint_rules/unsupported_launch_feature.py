"""A cluster launch on a GPU that lacks it, or a dependent launch of code that does not wait.

## What it does

Reports a `cudaLaunchKernelEx` that asks for:

- a cluster of more than one block on a GPU before 9.0;
- a programmatic dependent launch on a GPU that loads older code, in which the kernel's
  `cudaGridDependencySynchronize` or `griddepcontrol.wait` is compiled out.

An option that run-time data switches on is not reported. Nor is a dependent launch on a GPU before 9.0, which common
libraries ask for with no ill effect.

## Why it matters

A GPU without clusters refuses the launch. A dependent launch lets a kernel start before the one ahead of it has
ended, and only its wait keeps it from reading half-written data. A 9.0 GPU that runs PTX for 8.0 has the launch and not
the wait.

## Example

```cuda
// flags: --archs "8.0+PTX" --min-cuda 12.0
__global__ void consume(float* x) {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
  x[threadIdx.x] += 1;
}

void run(float* x, const cudaDeviceProp& gpu) {
  cudaLaunchAttribute overlap;
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = gpu.major >= 9;
  cudaLaunchConfig_t config = {1, 128, 0, nullptr, &overlap, 1};
  cudaLaunchKernelEx(&config, consume, x);
}
```

Use instead:

```cuda
// flags: --archs "8.0+PTX" --min-cuda 12.0
__global__ void consume(float* x) {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
  x[threadIdx.x] += 1;
}

void run(float* x) {
  cudaFuncAttributes loaded;
  cudaFuncGetAttributes(&loaded, consume);
  cudaLaunchAttribute overlap;
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = loaded.ptxVersion >= 90;
  cudaLaunchConfig_t config = {1, 128, 0, nullptr, &overlap, 1};
  cudaLaunchKernelEx(&config, consume, x);
}
```
"""

from collections.abc import Iterator

from culint.checks.resources.findings import findings
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project


@rule("error", needs=Needs.TARGETS | Needs.CALLERS, shares="resources")
def unsupported_launch_feature(project: Project) -> Iterator[Finding]:
    return findings(project, "features")
