"""What the build files say, whichever tool they are written for."""

from msgspec import Struct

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
