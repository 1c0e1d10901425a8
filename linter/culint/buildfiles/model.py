"""What the build files say, whichever tool they are written for."""

import os
import re
from collections.abc import Collection
from functools import cached_property
from typing import TypeAlias

from msgspec import Struct, structs

from culint.buildfiles.toolkit_sets import Toolkits, as_configs
from culint.cuda.configs import Configs
from culint.cuda.images import Image
from culint.cuda.toolkits import Target, Version
from culint.source.roles import is_of_the_product
from culint.source.spans import Span
from culint.source.unknowns import Unknown

_FOR_OTHER_GPUS = re.compile(r"(?<![a-z])(?<!cuda[_-])(rocm|hip|amd|gfx|[rc]dna|musa)(?![a-z]|[_-]cuda)", re.IGNORECASE)

NO_BUILD = Unknown("no build file that culint reads gives a list")
NO_LIST_FOR_CMAKE = "CMake is given no list, so nvcc takes its default"
ONLY_TESTED = Unknown("the only lists that are stated are for test machines")
NOT_COMPILED = Unknown("compiled by no build target", "list it in the build, or give it `archs` in `[[overrides]]`")
PASSED_OVER = Unknown("the build lists the files beside it, and names this one nowhere", NOT_COMPILED.help)
LEFT_OUT_FOR_ARCHS = Unknown("compiled for none of `archs`")

# An oldest toolkit, and the place that says so.
Floor: TypeAlias = tuple[Version | None, Span | None]


class Listing(Struct, frozen=True, array_like=True):
    """The entry that gives a file one of its targets, under some toolkits."""

    target: Target
    toolkits: Toolkits
    span: Span


class FileBuild(Struct, frozen=True, cache_hash=True):
    """One way in which a file is compiled. A file in two build targets has two."""

    # Each image, with the whole rows of the toolkits for which the build asks for it. None if unknown.
    images: tuple[tuple[Image, Configs], ...] | None = None
    images_origin: Span | None = None
    listings: tuple[Listing, ...] = ()
    # What was in the way, if they are unknown.
    obstacle: Unknown | None = None
    # Whether others may ship too, as when these are only those of test machines.
    only_tested: bool = False
    # Whether they are derived from the `archs` setting.
    follows_archs: bool = False
    # Whether they come from flags that the project gives to all of its files.
    is_shared_list: bool = False
    # False for a file that a fully understood build leaves out.
    is_compiled: bool = True
    # No older toolkit compiles the file.
    min_cuda: Version | None = None
    min_cuda_origin: Span | None = None
    max_cuda: Version | None = None
    # Only macros that are certain to be defined, with their bodies.
    defines: tuple[tuple[str, str], ...] = ()
    include_dirs: tuple[str, ...] = ()
    forced_includes: tuple[str, ...] = ()
    # Whether nvcc compiles it. None leaves that to the file's suffix.
    is_cuda: bool | None = None
    # Whether unused functions with external linkage are emitted, as under -rdc.
    separable: bool = False
    # Whether it is left out on Windows, or its flags accept variable-length arrays.
    rules_out_msvc: bool = False
    # Whether a warning of ptxas stops the build.
    has_fatal_warnings: bool = False

    def without_targets(self, obstacle: Unknown | None = None) -> "FileBuild":
        return structs.replace(self.with_targets_of(FileBuild()), obstacle=obstacle)

    def with_targets_of(self, other: "FileBuild") -> "FileBuild":
        names = ("images", "images_origin", "listings", "obstacle", "only_tested", "follows_archs")
        return structs.replace(self, **{name: getattr(other, name) for name in names})


class Unit(Struct, frozen=True):
    """A FileBuild as it is cached: its images are kept beside it, with sets that are small enough to store."""

    settings: FileBuild
    images: tuple[tuple[Image, Toolkits], ...] | None = None

    def expand(self) -> FileBuild:
        if self.images is None:
            return self.settings
        return structs.replace(self.settings, images=tuple((image, as_configs(asked)) for image, asked in self.images))


class Entry(Struct, frozen=True):
    """A target that a build file names, whether or not it exists."""

    span: Span
    target: Target
    # The supported toolkits that are asked to compile it.
    asked: Toolkits = 0
    floor_origin: Span | None = None


class Misspelling(Struct, frozen=True):
    """An entry or a list that the tool which is handed it refuses."""

    span: Span
    message: str
    remedy: str


class IgnoredList(Struct, frozen=True):
    """A list, or an entry added to one, that the build never uses. `reason` follows "because"."""

    span: Span
    reason: str
    remedy: str
    # The place that makes it so, and a label for it.
    cause: Span | None = None
    cause_label: str = ""
    # Further lists that are lost with it.
    others: tuple[Span, ...] = ()


class StatedList(Struct, frozen=True):
    """A list as the project writes it, for `init` to quote."""

    span: Span
    name: str
    value: str


class Overwrite(Struct, frozen=True):
    """A target that is lost because the property that held its flag is set again."""

    entry: Span
    target: Target
    toolkits: Toolkits
    property: str
    second_setting: Span


class Loss(Struct, frozen=True):
    """A GPU that an intersection of two lists leaves without code, or gives a `substitute` that cannot run on it."""

    entry: Span
    target: Target
    toolkits: Toolkits
    substitute: Target | None = None
    other_entry: Span | None = None
    call: Span | None = None


class ToolkitTest(Struct, frozen=True):
    """A condition on the toolkit's version that has one result from some release onwards."""

    span: Span
    settled_from: Version
    result: bool


class SplitComparison(Struct, frozen=True):
    """A condition that treats `newer` unlike `older`, because it compares part of a version."""

    span: Span
    older: str
    newer: str
    holds_for_older: bool
    remedy: str
    major_test: Span | None = None


class Build(Struct, frozen=True, dict=True):
    units: tuple[Unit, ...] = ()
    # Indexes into `units`, by the absolute path of a source file and of a project's folder (or of one unlisted file).
    units_of_file: dict[str, tuple[int, ...]] = {}
    unit_of_folder: dict[str, int] = {}
    floor_of_folder: dict[str, tuple[Version, Span | None]] = {}
    # The oldest toolkit that something in the folder is known to be built with, as in CI.
    oldest_used: dict[str, tuple[Version, Span | None]] = {}
    newest_used: dict[str, Version] = {}
    # Folders in which every list of sources was understood.
    complete: frozenset[str] = frozenset()
    # Folders whose project shows that it is never built on Windows.
    not_for_windows: dict[str, Span | None] = {}
    # Every path that was read or probed, whether or not it exists.
    inputs: tuple[str, ...] = ()
    # The scripts whose bytes were searched to tell whether to read them. Most are modules that start no build.
    screened: tuple[str, ...] = ()
    idle_modules: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    # Every name that a build file might pass with -D.
    macro_names: frozenset[str] = frozenset()
    protective_opt_outs: frozenset[str] = frozenset()
    entries: tuple[Entry, ...] = ()
    misspellings: tuple[Misspelling, ...] = ()
    ignored_lists: tuple[IgnoredList, ...] = ()
    stated_lists: tuple[StatedList, ...] = ()
    overwrites: tuple[Overwrite, ...] = ()
    losses: tuple[Loss, ...] = ()
    toolkit_tests: tuple[ToolkitTest, ...] = ()
    split_comparisons: tuple[SplitComparison, ...] = ()

    def of_file(self, path: str) -> tuple[FileBuild, ...]:
        """Each way in which the file is compiled. Empty if no build target lists it."""
        return tuple(map(self._file_build, self.units_of_file.get(path, ())))

    def default_for(self, path: str) -> FileBuild:
        """What the nearest enclosing project says, for a file that no build target lists."""
        folder = nearest(path, self.unit_of_folder)
        if folder is None:
            return FileBuild()
        default = self._file_build(self.unit_of_folder[folder])
        if folder == path or not _FOR_OTHER_GPUS.search(path, len(folder)):
            return default
        return default.without_targets(Unknown("the path names another maker's GPUs"))

    def of_unlisted(self, path: str) -> FileBuild:
        """For a CUDA source that no build target lists, or a header that no source includes."""
        default, folder = self.default_for(path), nearest(path, self.unit_of_folder)
        is_of_extension = default.images_origin and default.images_origin.path.endswith(".py")
        if is_of_extension and folder and not is_of_the_product(path[len(folder) :]):
            return default.without_targets(Unknown("tests and examples are no part of a Python extension"))
        if folder not in self.complete or path in self._forced_includes:
            return default
        return structs.replace(default.without_targets(NOT_COMPILED), is_compiled=False)

    def enforced_floor(self, path: str) -> Floor:
        """The oldest toolkit with which the nearest project configures at all, and the check that says so."""
        project = nearest(path, self.unit_of_folder) or nearest(path, self.floor_of_folder)
        return self.floor_of_folder.get(project or "", (None, None))

    def stated_floor(self, path: str, own: FileBuild) -> Floor:
        """The minimum that holds for the whole of a file's project. No CUDA source of it is built with an older one."""
        default = self.default_for(path)
        floors = [self.enforced_floor(path), (default.min_cuda, default.min_cuda_origin)]
        # A project may list files that lie outside its folder.
        floors += [floor for floor in self.floor_of_folder.values() if floor == (own.min_cuda, own.min_cuda_origin)]
        return max(floors, key=lambda floor: floor[0] or Version(0, 0))

    def oldest_toolkit_used(self, path: str) -> Floor:
        return self.oldest_used.get(nearest(path, self.oldest_used) or "", (None, None))

    def is_never_built_on_windows(self, path: str) -> bool:
        return nearest(path, self.not_for_windows) is not None

    @cached_property
    def _forced_includes(self) -> set[str]:
        return {path for unit in self.units for path in unit.settings.forced_includes}

    @cached_property
    def _expanded(self) -> dict[int, FileBuild]:
        return {}

    def _file_build(self, index: int) -> FileBuild:
        if index not in self._expanded:
            self._expanded[index] = self.units[index].expand()
        return self._expanded[index]


def nearest(path: str, folders: Collection[str]) -> str | None:
    if not folders:
        return None
    while path not in folders:
        path, name = os.path.split(path)
        if not name:
            return None
    return path
