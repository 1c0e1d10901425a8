"""A test of the GPU that cannot vary.

## What it does

Reports operands that each depend on the GPU, but together are true on every known GPU and one future major, or false
on all of them. Also reports an `else if` or `#elif` whose GPUs have all been taken by earlier branches. What the
project builds for plays no part.

## Why it matters

Such a test is nearly always `||` written for `&&`, or bounds in the wrong order. It turns every GPU away, or none.

## Example

```cuda
bool is_unsupported(const cudaDeviceProp& properties) {
  return properties.major != 10 || properties.major != 11;
}
```

Use instead:

```cuda
bool is_unsupported(const cudaDeviceProp& properties) {
  return properties.major != 10 && properties.major != 11;
}
```
"""

from collections.abc import Iterator

from culint.checks.conditions.judging import judged
from culint.checks.conditions.tautologies import constant_tests
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project


@rule("warning", needs=Needs.SOURCE)
def constant_capability_check(project: Project) -> Iterator[Finding]:
    return judged(project, constant_tests)
