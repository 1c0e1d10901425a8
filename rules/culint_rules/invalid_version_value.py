"""A version in the wrong encoding.

## What it does

Works out how the other side of a comparison numbers releases, home-made encodings included, and reports a number that
spells a known release in another encoding, or that is a GPU's, as in `CUDA_VERSION >= 800`.

| Macro | Release | Number |
|---|---|---|
| `CUDA_VERSION`, `CUDART_VERSION` | 12.3 | 12030 |
| `CUBLAS_VERSION` | 12.3.1; 11.6.5 | 120301; 11605 |
| `CUDNN_VERSION` | 9.1.0; 8.9.7 | 90100; 8907 |
| `CUSPARSE_VERSION` | 12.1.1 | 12101 |
| `NCCL_VERSION_CODE` | 2.18.3; 2.8.4 | 21803; 2804 |
| `CUB_VERSION`, `THRUST_VERSION` | 2.8.2 | 200802 |
| `CCCL_VERSION` | 2.8.2 | 2008002 |

In Python it also reports an order of strings that differs from that of their numbers: `"12.8" < "9.2"`.

## Why it matters

`CUDART_VERSION >= 12300` asks for CUDA 12.30, so it switches a feature off on every 12.x release without a warning.

## Example

```cuda
#if CUDART_VERSION >= 12300
#define HAS_CAPTURE_TO_GRAPH 1
#endif
```

Use instead:

```cuda
#if CUDART_VERSION >= 12030
#define HAS_CAPTURE_TO_GRAPH 1
#endif
```

## Fix safety

The fix is unsafe because it changes which releases take each branch. A number with two readings has no fix.
"""

from collections.abc import Iterator

from culint.checks.conditions.encodings import wrong_versions
from culint.checks.conditions.judging import judged, ordered_as_text
from culint.checks.conditions.measures import Axis
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project


@rule("warning", needs=Needs.SOURCE)
def invalid_version_value(project: Project) -> Iterator[Finding]:
    yield from judged(project, wrong_versions)
    yield from ordered_as_text(project, Axis.TOOLKIT)
