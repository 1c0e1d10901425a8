"""An operand that never changes the result.

## What it does

Reports a test of the target, the GPU or the toolkit that the other operands of its `&&` or `||` already decide, on
every known configuration and one future major. `defined(__CUDA_ARCH__)` before a comparison is left alone, and so is
a toolkit test that only an arch test implies.

It is off by default, because correct code often spells out a condition for its readers.

## Why it matters

The operand suggests a distinction that the code does not make. Sometimes the other one is wider than its author meant.

## Example

```cuda
#if __CUDA_ARCH__ / 100 == 10 || __CUDA_ARCH_FAMILY_SPECIFIC__ == 1000
#define HAS_WIDE_LOADS 1
#endif
```

Use instead:

```cuda
#if __CUDA_ARCH__ / 100 == 10
#define HAS_WIDE_LOADS 1
#endif
```

## Fix safety

The fix removes the operand from an `#if`. It is unsafe because it deletes code, and the mistake may be in the other
operand.
"""

from collections.abc import Iterator

from culint.checks.conditions.judging import judged
from culint.checks.conditions.tautologies import redundant_operands
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project


@rule("warning", on_by_default=False, needs=Needs.SOURCE)
def redundant_condition(project: Project) -> Iterator[Finding]:
    return judged(project, redundant_operands)
