"""A kernel, its signature, an argument's layout or a launch constant differs between the host and device passes.

## What it does

Reports an `#if` on the target that makes the host pass and a device pass disagree about:

- the parameters of a kernel, directly or through an alias or a macro;
- the layout of a class that a kernel takes by value;
- the template arguments, grid, block or shared memory size of a launch, through any constants, macros, helper
  functions and local variables;
- whether a launched kernel exists, or whether a template kernel is instantiated.

A kernel's body, its `__launch_bounds__` and whatever only device code uses may differ freely. So may a whole file under
`#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800`, and a device class for which the host has a stand-in
of the same name.

## Why it matters

nvcc compiles a file once for the host and once for each target, and never compares them. The host then launches a
kernel that the binary does not hold, passes arguments that the kernel reads at other offsets, or launches with sizes
other than those that the kernel assumes.

## Example

```cuda
#if __CUDA_ARCH__ >= 800
constexpr int kThreads = 512;
#else
constexpr int kThreads = 256;
#endif

__global__ void fill(int* out) { out[blockIdx.x * kThreads + threadIdx.x] = 0; }

void clear(int* out, int blocks) { fill<<<blocks, kThreads>>>(out); }
```

Use instead:

```cuda
__global__ void fill(int* out) { out[blockIdx.x * blockDim.x + threadIdx.x] = 0; }

void clear(int* out, int blocks, const cudaDeviceProp& gpu) { fill<<<blocks, gpu.major >= 8 ? 512 : 256>>>(out); }
```
"""

from collections.abc import Iterator

from culint.checks.abi.abi import faulty_kernels, uses_of_differences
from culint.checks.abi.splits import Split
from culint.cuda.configs import Configs
from culint.diagnostics.findings import Finding, Label, Needs, arch_names, rule
from culint.diagnostics.wording import describe_targets
from culint.preprocess.project import Project

_SAME_EVERYWHERE = "define it once for every pass; to vary it by GPU, make it a template argument that the host chooses"
_USES = {
    "signature": ("the host passes `{}` other types than it reads", "in the signature of the kernel"),
    "argument": ("`{}` reads its arguments at other offsets than the host wrote", "passed to the kernel by value"),
    "instantiation": ("`{}` launches an instance that the binary does not hold", "in the kernel's template arguments"),
    "configuration": ("`{}` launches with the host's value", "in the launch configuration"),
}
_FAULTS = {
    "parameters": (
        "on {targets} the kernel `{name}` has other parameters than in the host pass, so the host cannot launch it",
        "give it one signature, and put the `#if` inside its body",
    ),
    "device-only": (
        "the kernel `{name}` exists for {targets} but not in the host pass, so its launch does not compile",
        "put the `#if` inside the kernel's body",
    ),
    "host-only": (
        "only the host pass instantiates the kernel `{name}`, so the binary holds no code for it",
        "let the device passes see the launch too",
    ),
}


@rule("error", needs=Needs.TARGETS | Needs.CALLERS)
def check(project: Project) -> Iterator[Finding]:
    reported = set()
    for use in project.shared(uses_of_differences):
        difference = use.difference
        if use.role != "decision" and (difference.split, use.span.path) not in reported:
            reported.add((difference.split, use.span.path))
            effect, place = _USES[use.role]
            message = (
                f"on {describe_targets(use.failing)} the {difference.kind.value} of `{difference.name}` differs from "
                f"the host pass's, so {effect.format(use.function)}"
            )
            related = (*difference.steps, Label(use.span, place))
            yield _finding(difference.split, message, related, _SAME_EVERYWHERE, use.failing)
    for split, fault in faulty_kernels(project):
        message, remedy = _FAULTS[fault.effect]
        message = message.format(targets=describe_targets(fault.failing), name=fault.name)
        yield _finding(split, message, fault.related, remedy, fault.failing)


def _finding(split: Split, message: str, related: tuple[Label, ...], remedy: str, failing: Configs) -> Finding:
    here = Label(split.span, "the host pass and the device passes part here")
    return Finding(message, here, related, remedy, arch_names(failing), cause=split.span)
