"""An array whose bound is a run-time value.

## What it does

Reports a local array whose bound provably reads a parameter, a variable that is not constant, a data member, a
container's size or a function that is not `constexpr`, and shows the way from the bound to that value. Members and
functions are looked up in the project's headers too. The array may be in a `typedef`, and a macro may write it.

A template parameter, a `constexpr` call, a static member and a macro or name that is out of sight are not reported.
Nor is host code or a macro that an `#if` already keeps from MSVC, or device code whose path names another maker's GPUs.

In a file that nvcc does not compile, an array is also left alone if the project shows that MSVC never sees it: the
build leaves the file out on Windows or refuses Windows, passes `-Wno-vla`, or the file includes a header such as
`<unistd.h>`. In host code that nvcc compiles, the same signs make the finding a warning. It is one too in a project
whose build and CI never speak of Windows, and in code that its build is not seen to compile. Those warnings are shown
as one. In plain C++ it is always a warning, as such a file may be for a library that Windows does not have.

## Why it matters

Variable-length arrays are not C++. nvcc accepts them in host code without a word when the host compiler is GCC, so
they pass review and CI on Linux and then break the build with MSVC. In device code nvcc rejects them.

## Example

```cuda
void upload(const std::vector<float*>& stages, float** table) {
  const int count = stages.size();
  float* staged[count];
  copy_to_device(table, staged, count);
}
```

Use instead:

```cuda
void upload(const std::vector<float*>& stages, float** table) {
  const int count = stages.size();
  std::vector<float*> staged(count);
  copy_to_device(table, staged.data(), count);
}
```
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from culint.checks.arrays.candidates import Candidates
from culint.diagnostics.findings import Finding, Label, Needs, rule
from culint.preprocess.project import Project
from culint.source.spans import Span

if TYPE_CHECKING:
    from culint.checks.arrays.vlas import Vla


@rule("error", needs=Needs.SOURCE)
def check(project: Project) -> Iterator[Finding]:
    using_macros = project.lasting(Candidates).users_of_macros()
    candidates = [unit for unit in project.checked_and_includers if unit.summary.array_bounds or unit in using_macros]
    if not candidates:
        return
    from culint.checks.arrays.vlas import vlas_in
    from culint.checks.build.platforms import is_for_nvcc, is_kept_from_msvc, is_not_ported
    from culint.checks.toolkit.surroundings import Surroundings

    for vla in project.each(candidates, vlas_in):
        place = project.unit(vla.span.path), vla.span.start
        is_for_other_gpus = vla.is_on_device and project.lasting(Surroundings).is_named_for_another_platform(place[0])
        if is_for_other_gpus or (not vla.is_on_device and is_kept_from_msvc(*place)):
            continue
        rejecter = "nvcc rejects in device code" if vla.is_on_device else "MSVC rejects"
        is_elsewhere = not vla.is_on_device and is_not_ported(*place)
        is_warning = is_elsewhere or not (vla.is_on_device or is_for_nvcc(place[0]))
        yield Finding(
            f"`{vla.name}` is a variable-length array, which {rejecter}: its bound depends on {vla.origin.subject}",
            Label(vla.span, "sized at run time"),
            vla.origin.steps,
            _remedy(vla),
            cause=Span(project.root, 0, 0) if is_elsewhere else None,
            severity="warning" if is_warning else None,
        )


def _remedy(vla: "Vla") -> str:
    is_c = vla.span.path.endswith(".c")
    if vla.could_be_constant and vla.origin.variable and not is_c:
        return f"`{vla.origin.variable.name}` never changes, so declare it `constexpr`"
    if vla.is_on_device:
        return "make the bound a template parameter, or size the array for the largest value"
    if is_c:
        return "size the array for the largest value, or allocate it with `malloc`"
    if vla.has_limit:
        return "the bound has a constant limit, so use a `std::array` of that size"
    return "use `std::vector`, or `std::array` if the bound has a small upper limit"
