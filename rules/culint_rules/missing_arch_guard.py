"""PTX, an intrinsic, a header or a project function is compiled for a target that lacks it.

## What it does

Reports code that a target compiles although the toolkit does not provide it for that target, as the compiler would:

- Inline PTX counts where an emitted kernel reaches it. An unused function, an uninstantiated template, a discarded
  `if constexpr` and code after a guarded `return` are fine; a run-time `if` and a trap protect nothing.
- An intrinsic, a type or a header counts even in an unused function, and in each instance of a template. So do the
  operators, conversions and overloads that half and bfloat16 lack on old targets.
- So does the use of a project's function, type, constant or macro that is defined under a stricter guard than its user.
- Two definitions of one thing count on the targets that both their guards admit.
- A function whose own guard admits such a target, but which nothing in the build reaches, gives a warning. In a header
  that no source in sight includes it gives an error.

## Why it matters

The build fails, but only for those who build for that target.

## Example

```cuda
// flags: --archs "7.5;8.0"
__device__ unsigned warp_sum(unsigned x) { return __reduce_add_sync(~0u, x); }
```

Use instead:

```cuda
// flags: --archs "7.5;8.0"
__device__ unsigned warp_sum(unsigned x) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  return __reduce_add_sync(~0u, x);
#else
  for (int lanes = 16; lanes; lanes /= 2) x += __shfl_xor_sync(~0u, x, lanes);
  return x;
#endif
}
```
"""

from collections.abc import Iterator

from culint.checks.ptx.findings import lacking_on_targets
from culint.checks.toolkit.findings import missing_on_targets
from culint.checks.toolkit.redefinitions import defined_twice_on_targets
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project


@rule("error", needs=Needs.TARGETS)
def check(project: Project) -> Iterator[Finding]:
    yield from lacking_on_targets(project)
    yield from missing_on_targets(project)
    yield from defined_twice_on_targets(project)
