"""A build asks a supported toolkit for a target that it cannot compile.

## What it does

Follows each entry of a build's lists to nvcc's command line, for every toolkit from the oldest supported one to
`--max-cuda`, and reports those that the toolkit has removed or does not have yet.

If neither the build nor `--min-cuda` names an oldest toolkit, an entry is too new only for toolkits that a version
test picks out for it. Entries of a supported list that merely filters the user's own are not reported, nor
are toolkits newer than an nvcc whose path CMake is given.

The entries of one list are one finding. It is a warning if the project shows no sign of the toolkits that removed the
target, if the list is a test's or an example's own, or if the target went three majors ago and so the list is long
unused.

## Why it matters

nvcc stops with "Unsupported gpu architecture". CUDA 13 removed everything below sm_75 and renamed sm_101 to sm_110, so
a default list that worked for years breaks the build for everyone who upgrades.

## Example

```cmake
find_package(CUDAToolkit 12.0 REQUIRED)
set(CMAKE_CUDA_ARCHITECTURES 70 80 90)
```

Use instead:

```cmake
find_package(CUDAToolkit 12.0 REQUIRED)
set(CMAKE_CUDA_ARCHITECTURES 80 90)
if(CUDAToolkit_VERSION VERSION_LESS 13.0)
  list(APPEND CMAKE_CUDA_ARCHITECTURES 70)
endif()
```
"""

from collections.abc import Iterator

from msgspec import structs

from culint.buildfiles.spellings import RETIRED
from culint.buildfiles.toolkit_sets import between, that_compile
from culint.checks.build.build_checks import in_words, labelled, names_of
from culint.cuda.toolkits import FIRST_AND_LAST_TOOLKIT, OLDEST_TOOLKIT, Version
from culint.diagnostics.findings import Finding, Label, Needs, rule
from culint.diagnostics.support import severity_after
from culint.preprocess.project import Project
from culint.source.spans import Span

_GAPS = range(1, 5)


@rule("error", needs=Needs.TOOLKITS)
def unsupported_arch(project: Project) -> Iterator[Finding]:
    findings = list(_of_entries(project))
    errors = {finding.cause for finding in findings if finding.severity is None}
    return (structs.replace(each, severity=None) if each.cause in errors else each for each in findings)


def _of_entries(project: Project) -> Iterator[Finding]:
    firsts: dict[tuple[str, int, bool], Span] = {}
    for entry in sorted(project.build.entries, key=lambda entry: entry.span):
        target, able = entry.target, that_compile(entry.target)
        failing = entry.asked & ~able
        if not failing or not (able or target in RETIRED):
            continue
        too_old = failing & between(None, FIRST_AND_LAST_TOOLKIT[target][0]) if able else 0
        path, line = entry.span.path, project.files[entry.span.path].line_of(entry.span.start)
        # The entries of one list stand on one line, or a few lines apart.
        before = next(filter(None, (firsts.get((path, line - gap, bool(too_old))) for gap in _GAPS)), entry.span)
        first = firsts.setdefault((path, line, bool(too_old)), before)
        if not able:
            severity = severity_after(project, path, Version(OLDEST_TOOLKIT.major - 1, 9))
            fact, advice = f"removed by CUDA {OLDEST_TOOLKIT}", "remove the entry"
        elif too_old:
            fact, advice = f"needs {in_words(able)}", "add the entry only for those toolkits, or require one of them"
            severity = None
        else:
            last = FIRST_AND_LAST_TOOLKIT[target][1]
            fact, severity = f"removed after CUDA {last}", severity_after(project, path, last)
            advice = f"add the entry only up to CUDA {last}, or set `max-cuda` if later toolkits are not supported"
        yield Finding(
            f"{in_words(failing)} cannot compile {target}",
            Label(entry.span, fact),
            labelled((entry.floor_origin if too_old else None, f"lets {in_words(too_old)} through")),
            help=advice,
            archs=(str(target),),
            toolkits=names_of(failing),
            cause=first,
            is_one_edit=True,
            severity=severity,
        )
