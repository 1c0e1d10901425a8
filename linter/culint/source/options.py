"""What the user has stated about a path, in flags or settings."""

from collections.abc import Iterator

from msgspec import Struct

from culint.cuda.images import Image
from culint.cuda.toolkits import TOOLKITS, Version


class Options(Struct, frozen=True):
    """None means not stated, which leaves it to the build files."""

    archs: tuple[Image, ...] | None = None
    # If `archs` varies: each list, with the first toolkit that it is for. `archs` then holds them all.
    archs_by_toolkit: tuple[tuple[Version, tuple[Image, ...]], ...] = ()
    # Whether `archs` comes from an override, and so holds whatever the build files say.
    forces_archs: bool = False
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

    def arch_ranges(self) -> Iterator[tuple[Version | None, Version | None, tuple[Image, ...]]]:
        """Each stated list, after its first and last toolkit. The first list is for all older toolkits too."""
        if self.archs is None:
            return
        rungs = self.archs_by_toolkit or ((TOOLKITS[0], self.archs),)
        for at, (first, images) in enumerate(rungs):
            last = TOOLKITS[TOOLKITS.index(rungs[at + 1][0]) - 1] if at + 1 < len(rungs) else None
            yield first if at else None, last, (*images, *self.added_archs)
