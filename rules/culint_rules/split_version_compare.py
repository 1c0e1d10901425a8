"""A major and a minor that are compared apart, so that a newer version fails the test.

## What it does

Reports a bound on the minor of the toolkit or the GPU that decides the result on more than one major. The whole
condition is evaluated on the paths that reach it, one future major included, so `major == 12 && minor >= 8` and
`major > 8 || (major >= 8 && minor >= 6)` are accepted. In build files it reports the same mistake, and CMake's
`VERSION_LESS_EQUAL 12`, which is false for 12.1.

## Why it matters

`major >= 8 && minor >= 6` works on every GPU that its author had, and is false on 9.0.

## Example

```cuda
#if __CUDACC_VER_MAJOR__ >= 12 && __CUDACC_VER_MINOR__ >= 5
#define HAS_ORDERED_METADATA 1
#endif
```

Use instead:

```cuda
#if __CUDACC_VER_MAJOR__ > 12 || (__CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ >= 5)
#define HAS_ORDERED_METADATA 1
#endif
```

## Fix safety

The fix is unsafe because it changes the result on the versions that the finding names. Build files have no fix.
"""

from collections.abc import Iterator

from culint.checks.build import build_checks
from culint.checks.conditions.judging import judged
from culint.checks.conditions.splits import split_comparisons
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project


@rule("warning", needs=Needs.SOURCE)
def split_version_compare(project: Project) -> Iterator[Finding]:
    in_builds = list(build_checks.split_comparisons(project))
    yield from in_builds
    # A setup.py is read both as a build and as Python.
    reported = {finding.primary.span for finding in in_builds}
    yield from (finding for finding in judged(project, split_comparisons) if finding.primary.span not in reported)
