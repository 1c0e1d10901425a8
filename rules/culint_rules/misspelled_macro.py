"""A tested macro that is defined nowhere and is close to one that is.

## What it does

Reports a name in a preprocessor condition that no source, build file, flag or compiler defines, when it is one slip
away from a macro of the compiler's or the project's: underscores that are missing or extra, or one letter that is
wrong, missing, extra or swapped.

Names that differ in a number or a short tag (`SM90` and `SM90A`) are taken to be siblings. A name that comments
document, or that code uses, is taken to be a switch that comes from outside. So is one whose odd word the file
has in another name, and one that could not see the project's macro if it were spelled alike.

## Why it matters

The preprocessor counts an unknown name as 0 and says nothing, so one branch is taken everywhere and the other is never
compiled.

## Example

```cuda
__device__ float load(const float* p) {
#if __CUDA_ARCH_ >= 350
  return __ldg(p);
#else
  return *p;
#endif
}
```

Use instead:

```cuda
__device__ float load(const float* p) {
#if __CUDA_ARCH__ >= 350
  return __ldg(p);
#else
  return *p;
#endif
}
```

## Fix safety

The fix corrects the spelling. It is unsafe: it switches on code that may never have been compiled. If the name is
right and comes from a build that culint cannot read, state it with `-D` or `-U`.
"""

from collections.abc import Iterator

from culint.checks.conditions.misspellings import Misspellings
from culint.diagnostics.findings import Edit, Finding, Fix, Label, Needs, rule
from culint.preprocess.project import Project


@rule("warning", needs=Needs.SOURCE)
def check(project: Project) -> Iterator[Finding]:
    misspellings = Misspellings(project)
    for slip in project.each((*project.checked, *misspellings.near_checked()), misspellings.in_file):
        effect = "this test never sees it defined" if slip.is_defined_test else "it counts as 0 here"
        yield Finding(
            f"`{slip.name}` is defined nowhere, so {effect}; did you mean `{slip.meant}`?",
            Label(slip.span, "never defined"),
            (Label(slip.definition, f"`{slip.meant}` is defined here"),) if slip.definition else (),
            f"write `{slip.meant}`, or pass `-D{slip.name}` to culint if a build defines it",
            fix=Fix(f"write `{slip.meant}`", (Edit(slip.span, slip.meant.encode("latin-1")),)),
        )
