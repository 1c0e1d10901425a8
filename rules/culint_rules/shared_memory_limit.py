"""More shared memory than a target or a GPU allows.

## What it does

Reports, against [each GPU's limits](../limits-table.md):

- static shared memory that ptxas refuses, added up through a kernel's callees for each instance and target;
- a `cudaFuncSetAttribute` that opts in to more than a GPU has, counting the kernel's static memory;
- a launch that asks for more than the GPU has, than the kernel opted in to, or than 48 KB if nothing opts it in;
- a CUTLASS GEMM whose tiles and stages alone need more than a GPU has.

Sizes come from constants, template arguments, `sizeof` and choices that the host makes by GPU. A size that depends on
run-time data is not reported. Nor is one that the host compares with the device's limit, or whose failure leads to a
fallback. [Resources](../resources.md) has the details.

## Why it matters

An A100 allows a block 163 KB, an H100 227 KB, and GeForce GPUs 99 KB. A refused launch does nothing, and the next
synchronisation still returns success.

## Example

```cuda
// flags: --archs "8.0;8.6"
__global__ void stage(float* x) {
  extern __shared__ float tile[];
  tile[threadIdx.x] = x[threadIdx.x];
}

void run(float* x) {
  constexpr int bytes = 160 * 1024;
  cudaFuncSetAttribute(stage, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  stage<<<1, 256, bytes>>>(x);
}
```

Use instead:

```cuda
// flags: --archs "8.0;8.6"
__global__ void stage(float* x) {
  extern __shared__ float tile[];
  tile[threadIdx.x] = x[threadIdx.x];
}

void run(float* x, const cudaDeviceProp& gpu) {
  const int bytes = (gpu.sharedMemPerBlockOptin >= 160 * 1024 ? 160 : 96) * 1024;
  cudaFuncSetAttribute(stage, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  stage<<<1, 256, bytes>>>(x);
}
```
"""

from collections.abc import Iterator

from culint.checks.resources.findings import findings
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project


@rule("error", needs=Needs.TARGETS | Needs.CALLERS, shares="resources")
def shared_memory_limit(project: Project) -> Iterator[Finding]:
    return findings(project, "shared memory")
