"""A compute capability in the wrong scale.

## What it does

Works out how the other side of a comparison numbers GPUs (8.9 is 890 in `__CUDA_ARCH__`, 89 in
`major * 10 + minor` and 8 in `major`), and reports a number that spells a known GPU in another scale. A number in the
right scale is accepted even if no such GPU exists, such as 1300 as an upper bound. A toolkit's number, as in
`__CUDA_ARCH__ >= 12080`, is reported too. A number that is right for compute capability 1.x is accepted in a file or
folder whose other tests date from then.

In Python it also reports an order of strings that differs from that of their numbers: `"sm_100" < "sm_90"`.

## Why it matters

The test compiles and looks right, but it is true or false on the wrong GPUs, and often on all of them.

## Example

```cuda
__device__ int stages() {
#if __CUDA_ARCH__ >= 80
  return 4;
#else
  return 2;
#endif
}
```

Use instead:

```cuda
__device__ int stages() {
#if __CUDA_ARCH__ >= 800
  return 4;
#else
  return 2;
#endif
}
```

## Fix safety

The fix is unsafe because it changes which GPUs take each branch. A number with two readings has no fix: 120 may mean
12.0 or 1.2, and 11000 a GPU or a toolkit.
"""

from collections.abc import Iterator

from culint.checks.conditions.encodings import wrong_capabilities
from culint.checks.conditions.judging import judged, ordered_as_text
from culint.checks.conditions.measures import Axis
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project


@rule("warning", needs=Needs.SOURCE)
def invalid_arch_value(project: Project) -> Iterator[Finding]:
    yield from judged(project, wrong_capabilities)
    yield from ordered_as_text(project, Axis.GPU)
