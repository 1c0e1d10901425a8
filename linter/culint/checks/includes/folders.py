"""Thrust, CUB and libcu++ headers that a C++ compiler no longer finds, since CUDA 13 moved them to `include/cccl`."""

import os
import re
from collections.abc import Iterator

from culint.checks.includes.outside import OutsideHeaders
from culint.checks.toolkit.surroundings import Surroundings
from culint.cuda import includes
from culint.cuda.configs import GRID, PLAIN_CXX, toolkits_in
from culint.diagnostics.findings import Finding, Label, toolkit_names
from culint.diagnostics.shortfall import shortfall
from culint.diagnostics.support import severity_after
from culint.diagnostics.wording import describe_toolkits
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit

# Whatever may put the new folder on the path: its name, CMake's own lists and targets, and other people's packages.
_MAY_ADD_THE_FOLDER = re.compile(
    r"cccl|thrust|libcudacxx|CUDAToolkit_INCLUDE_DIR|\{CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES\}|pkg[-_]c(?:onfig|heck)"
    r"|\b(?!Threads|OpenMP)\w+::\w|find_package\s*\(\s*(?!CUDA(?:Toolkit)?\b|Threads|OpenMP)|\bCXX\s*[:?]?=.*nvcc",
    re.IGNORECASE,
)


def headers_not_found(project: Project) -> Iterator[Finding]:
    return project.each(project.checked, _findings_in)


def _findings_in(unit: Unit) -> Iterator[Finding]:
    project = unit.project
    if unit.path.endswith(".cu") or not any(
        each.name.startswith(includes.CCCL_FOLDERS) for each in unit.summary.includes
    ):
        return
    outside = project.lasting(OutsideHeaders)
    accepted = GRID & ~(includes.with_a_cccl_folder() & PLAIN_CXX)
    lost = [
        (unit.span(include.start, include.end), include.name, failing)
        for include in outside.absent(unit)
        if include.name.startswith(includes.CCCL_FOLDERS) and includes.header_bit(include.name)
        if (failing := shortfall(unit, project.presence.of_arm(unit, include.arm), accepted))
    ]
    plain = [source for source in outside.sources(unit) if not source.build.is_cuda] if lost else []
    # Only a build can say that nvcc does not compile a file.
    if not plain or not all(project.build.of_file(source.path) for source in plain):
        return
    if project.lasting(Surroundings).has_own_cccl(unit) or project.shared(_may_add_the_folder):
        return
    (span, name, failing), *others = lost
    compiled = "this file" if plain[0] is unit else project.relative(plain[0].path)
    yield Finding(
        f"`<{name}>` is not found with {describe_toolkits(failing)}, which keeps it under `include/cccl`: "
        f"nvcc looks there, but a C++ compiler compiles {compiled}",
        Label(span, "included here"),
        tuple(Label(span, "also here") for span, _, _ in others),
        help="add the toolkit's `include/cccl` to the include path, or compile the file with nvcc",
        toolkits=toolkit_names(failing),
        severity=severity_after(project, unit.path, toolkits_in(accepted & PLAIN_CXX)[-1]),
    )


def _may_add_the_folder(project: Project) -> bool:
    """A compilation database shows the path for one toolkit only."""
    is_recorded = any(path.endswith(".json") and os.path.isfile(path) for path in project.build.inputs)
    return is_recorded or any(map(_MAY_ADD_THE_FOLDER.search, project.build_texts))
