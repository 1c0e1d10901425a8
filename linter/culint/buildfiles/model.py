"""What the build files say, whichever tool they are written for."""

import os
from functools import cached_property

from msgspec import Struct, structs

from culint.buildfiles.toolkit_sets import Toolkits, as_configs
from culint.cuda.configs import Configs
from culint.cuda.images import Image
from culint.cuda.toolkits import Version
from culint.source.spans import Span


class FileBuild(Struct, frozen=True):
    """One way in which a file is compiled. A file in two build targets has two."""

    # Each image, with the whole rows of the toolkits for which the build asks for it. None if unknown.
    images: tuple[tuple[Image, Configs], ...] | None = None
    images_origin: Span | None = None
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


class Unit(Struct, frozen=True):
    """A FileBuild as it is cached: its images are kept beside it, with sets that are small enough to store."""

    settings: FileBuild
    images: tuple[tuple[Image, Toolkits], ...] | None = None

    def expand(self) -> FileBuild:
        if self.images is None:
            return self.settings
        return structs.replace(self.settings, images=tuple((image, as_configs(asked)) for image, asked in self.images))


class Build(Struct, frozen=True, dict=True):
    units: tuple[Unit, ...] = ()
    # Indexes into `units`, by the absolute path of a source file and of a project's folder.
    units_of_file: dict[str, tuple[int, ...]] = {}
    unit_of_folder: dict[str, int] = {}
    # Every path that was read or probed, whether or not it exists.
    inputs: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    # Every name that a build file might pass with -D.
    macro_names: frozenset[str] = frozenset()

    def of_file(self, path: str) -> tuple[FileBuild, ...]:
        """Each way in which the file is compiled. Empty if no build target lists it."""
        return tuple(map(self._file_build, self.units_of_file.get(path, ())))

    def default_for(self, path: str) -> FileBuild:
        """What the nearest enclosing project says, for a file that no build target lists."""
        while path not in self.unit_of_folder:
            path, name = os.path.split(path)
            if not name:
                return FileBuild()
        return self._file_build(self.unit_of_folder[path])

    @cached_property
    def _expanded(self) -> dict[int, FileBuild]:
        return {}

    def _file_build(self, index: int) -> FileBuild:
        if index not in self._expanded:
            self._expanded[index] = self.units[index].expand()
        return self._expanded[index]
