"""A version condition, or a comment, about toolkits that are no longer supported.

## What it does

Reports a test of the toolkit's version that has one result on the oldest supported toolkit and every later one. It
may be a whole condition or one operand, in `#if`, a `#define`, C++ or CMake, and may go through the project's own
version macros. Also reports a comment that ties code to toolkits that are all gone, such as "drop once 12.2 is the
minimum", "11.4 takes longer to build this than 11.6+" or "for CUDA < 12.2, convert by hand". One that only names a
release with a bug, or tells when something arrived, makes no such claim.

The rule needs a minimum that is stated for the whole project, by `min-cuda` or a build file.
These are left alone:

- branches for future toolkits;
- a test that still has another result under HIP, MUSA, NVRTC, clang or a plain C++ compiler, in a file that is built
  that way (`-UUSE_ROCM` says that it is not);
- an `#error` or `static_assert` that enforces a minimum, and a run-time complaint that enforces the present one;
- a test that is wrong, such as `MAJOR >= 11 && MINOR >= 8`, whichever rules are selected;
- the uses of a feature macro: its test is reported once, where the macro is defined.

## Why it matters

Nobody compiles the dead branch, so it rots, and a workaround can go on costing speed after its cause has gone.

## Example

```cuda
// flags: --min-cuda 12.0
void release(void* p, cudaStream_t stream) {
#if CUDART_VERSION >= 11020
  cudaFreeAsync(p, stream);
#else
  cudaFree(p);
#endif
}
```

Use instead:

```cuda
// flags: --min-cuda 12.0
void release(void* p, cudaStream_t stream) {
  cudaFreeAsync(p, stream);
}
```

## Fix safety

The fix is unsafe because it deletes code and comments. On every supported toolkit the program stays the same.

- Dead branches and operands go from `#if` chains, `#define`s, `if` statements and `?:`. An `if` that has a directive or
  a label in it, or whose condition would lose a call, is left to you.
- A flag that becomes constant goes too, with the branches that it chose in every file. Its `#define` stays if anything
  else uses it, or if nothing does. Code outside the project that tests the flag is not seen.
- Comments about the test or on the dead code go, and blank lines and indentation are closed up.
- In CMake, dead arms and operands go. A table of rungs is one finding. A test stays if CUDA is optional there,
  as it then also tells whether there is a toolkit at all.

A comment that is reported by itself has no fix.
"""

from collections.abc import Iterator

from culint.checks.build.build_checks import stale_conditions
from culint.checks.comments.stale_comments import stale_comments
from culint.checks.conditions.judging import judged_with_macros
from culint.checks.conditions.stale_findings import stale_version_test
from culint.diagnostics.findings import Finding, Needs, rule
from culint.preprocess.project import Project


@rule("warning", needs=Needs.TOOLKITS)
def stale_workaround(project: Project) -> Iterator[Finding]:
    yield from judged_with_macros(project, stale_version_test)
    yield from stale_conditions(project)
    yield from stale_comments(project)
