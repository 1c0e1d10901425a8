"""What the user has stated about a path, in flags or settings."""

from msgspec import Struct

from culint.cuda.images import Image
from culint.cuda.toolkits import Version


class Options(Struct, frozen=True):
    """None means not stated, which leaves it to the build files."""

    archs: tuple[Image, ...] | None = None
    min_cuda: Version | None = None
    max_cuda: Version | None = None
    # A macro's name and body; a body of None undefines it.
    defines: tuple[tuple[str, str | None], ...] = ()
    include_dirs: tuple[str, ...] = ()
    # Macros and functions that stop the host unless their first argument is true.
    check_macros: tuple[str, ...] = ()
    # Macros and functions that never return.
    trap_macros: tuple[str, ...] = ()
    # A function's name, and what it returns as a C expression of `major` and `minor`.
    capability_helpers: tuple[tuple[str, str], ...] = ()
    # Targets that `what-if` adds to every list in which they belong.
    added_archs: tuple[Image, ...] = ()
