"""A list of architectures, or an entry added to one, that the build never uses.

## What it does

Reports a list that is spelled out and then has no effect:

- A default for `CMAKE_CUDA_ARCHITECTURES` that comes after `project(... CUDA)` or `enable_language(CUDA)`. From CMake
  3.18, under policy CMP0104, those define the variable, so `if(NOT DEFINED ...)` and `set(... CACHE ...)` do nothing.
- An entry behind a test of a version variable that nothing has set yet.
- `CMAKE_CUDA_ARCHITECTURES` set after the last build target, or before `find_package(Torch)`, which turns it off.
- `TORCH_CUDA_ARCH_LIST` set after `find_package(Torch)`, or for an extension with an nvcc flag that contains "arch".
- An unquoted list for `CUDA_ARCHITECTURES` in `set_target_properties`, which takes only its first entry.
- `-gencode` in `CUDA_NVCC_FLAGS` when no command of FindCUDA compiles anything.

Such a list does not count as the project's targets.

## Why it matters

The build succeeds, for nvcc's one default target or for the GPU of the machine that builds. Other GPUs compile the
PTX at start-up, miss every fast path, or find no kernel image.

## Example

```cmake
cmake_minimum_required(VERSION 3.24)
project(kernels LANGUAGES CUDA)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 80 90)
endif()
```

Use instead:

```cmake
cmake_minimum_required(VERSION 3.24)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 80 90)
endif()
project(kernels LANGUAGES CUDA)
```
"""

from collections.abc import Iterator

from culint.checks.build.build_checks import labelled
from culint.diagnostics.findings import Finding, Label, Needs, rule
from culint.preprocess.project import Project


@rule("warning", needs=Needs.BUILD_FILES)
def ignored_arch_list(project: Project) -> Iterator[Finding]:
    for ignored in project.build.ignored_lists:
        yield Finding(
            f"this list is never used, because {ignored.reason}",
            Label(ignored.span, "never used"),
            labelled((ignored.cause, ignored.cause_label), *((span, "nor is this") for span in ignored.others)),
            help=ignored.remedy,
        )
