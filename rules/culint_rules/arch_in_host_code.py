"""`__CUDA_ARCH__` decides something in a host function, where it is always 0.

## What it does

Reports a test of the target in a function that runs on the host alone: an `#if` on `__CUDA_ARCH__` or on a macro
derived from it, a C++ condition on such a macro or constant, and a launcher or an error stub that only a device pass
reads.

`#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800` is accepted, unless its `#else` holds code that was meant to run
on the host. So are device lambdas, `constexpr` functions, functions whose qualifiers may hide in an unseen macro, and
portable helpers that only ask which pass they are in.

## Why it matters

Host code comes from the host pass, in which `__CUDA_ARCH__` is undefined whatever the targets are. `>= 800` is never
true there and `< 800` always is, so the fast path or the error is lost on every GPU, with no warning.

## Example

```cuda
void scale(float* x) {
#if __CUDA_ARCH__ >= 900
  scale_hopper<<<64, 256>>>(x);
#else
  scale_generic<<<64, 256>>>(x);
#endif
}
```

Use instead:

```cuda
void scale(float* x, const cudaDeviceProp& gpu) {
  if (gpu.major >= 9) {
    scale_hopper<<<64, 256>>>(x);
  } else {
    scale_generic<<<64, 256>>>(x);
  }
}
```
"""

from collections.abc import Iterator

from culint.checks.abi.abi import uses_of_differences
from culint.checks.abi.host_tests import host_tests
from culint.diagnostics.findings import Finding, Label, Needs, arch_names, rule
from culint.preprocess.project import Project

_HELP = "test the GPU at run time instead, with `cudaGetDeviceProperties` or `cudaDeviceGetAttribute`"
_EFFECTS = {
    "never": "the code for the target that this test selects never runs, on any GPU",
    "always": "the code that this test keeps for older targets runs on every GPU",
    "value": "this condition has the same result on every GPU",
}


@rule("warning", needs=Needs.SOURCE)
def check(project: Project) -> Iterator[Finding]:
    for test in host_tests(project):
        yield Finding(
            f"`{test.function}` is host code, where `__CUDA_ARCH__` is undefined, so {_EFFECTS[test.effect]}",
            Label(test.span, "decided once, in the host pass"),
            test.related,
            _HELP if test.tests_target else "to ask whether nvcc compiles the file, test `__CUDACC__`",
            arch_names(test.failing),
        )
    for use in project.shared(uses_of_differences):
        difference = use.difference
        if use.role == "decision" and difference.split.depends_on_target:
            yield Finding(
                f"`{use.function}` is host code, where `{difference.name}` has the host pass's value, "
                f"so {_EFFECTS['value']}",
                Label(use.span, "decided once, in the host pass"),
                (Label(difference.split.span, "chosen by target here"), *difference.steps),
                _HELP,
                arch_names(use.failing),
            )
