"""Which of a project's files are read, and which are reported on."""

import os
from collections.abc import Iterator

from culint.engine.discovery import Listing
from culint.engine.paths import repository_of
from culint.engine.patterns import Patterns
from culint.engine.settings import Settings
from culint.source.paths import as_prefix, is_within

VENDOR_FOLDERS = (
    "third_party", "third-party", "thirdparty", "ThirdParty", "thirdParty", "3rdparty", "3rdParty", "3rd_party",
    "3rd-party", "vendor", "external", "externals", "external_libs", "extlibs", "extern", "_deps", "deps",
    "dependencies",
)  # fmt: skip
_VENDOR_ENDINGS = ("_thirdparty", "_third_party")
# CMake's own modules, of which projects keep copies.
_COPIED_MODULES = ("FindCUDA.cmake", "FindCUDAToolkit.cmake")


# A source archive has copies in place of submodules. These files show a whole one of CUTLASS, and of CCCL.
_COPIED_LIBRARIES = (
    ("include/cutlass/cutlass.h", "include/cutlass/gemm/gemm.h"),
    ("cub/cub/cub.cuh", "thrust/thrust/version.h"),
)


def _others_folders(root: str, listing: Listing) -> Iterator[str]:
    """The submodules, unless they have settings of their own, and the copies of libraries."""
    submodules = [path for path, each in listing.folders.items() if each.is_submodule and not each.has_settings]
    yield from submodules if submodules and repository_of(root) else ()
    for first, second in _COPIED_LIBRARIES:
        ending = os.sep + os.path.normpath(first)
        homes = (path.removesuffix(ending) for path in listing.sources if path.endswith(ending))
        yield from (home for home in homes if os.path.join(home, os.path.normpath(second)) in listing.sources)


class Scope:
    """Each test ignores what `below` and the folders above it are called: naming a vendored folder checks it."""

    def __init__(self, settings: Settings, root: str, listing: Listing) -> None:
        self._excluded = settings.exclude
        self._vendored = (*filter(None, [settings.vendored]), *settings.extend_vendored)
        self._vendor_folders = frozenset(VENDOR_FOLDERS if settings.vendored is None else ())
        others = _others_folders(root, listing) if settings.vendored is None else ()
        self.bundled = tuple(as_prefix(folder) for folder in others if folder != root)
        self._others: dict[tuple[str, str], bool] = {}

    def is_excluded(self, path: str, below: str) -> bool:
        return bool(self._excluded) and _matches_below(self._excluded, path, below)

    def is_vendored(self, path: str, below: str) -> bool:
        if self._vendored:
            verdicts = (patterns.verdict(path) for patterns in reversed(self._vendored))
            if next((verdict for verdict in verdicts if verdict is not None), None) is False:
                return False
            if _matches_below(self._vendored, path, below):
                return True
        folder, _, name = path.rpartition(os.sep)
        if (folder, below) not in self._others:
            self._others[folder, below] = self._is_folder_of_others(folder + os.sep, as_prefix(below))
        return self._others[folder, below] or (bool(self._vendor_folders) and name in _COPIED_MODULES)

    def _is_folder_of_others(self, prefix: str, below: str) -> bool:
        if any(prefix.startswith(folder) and not below.startswith(folder) for folder in self.bundled):
            return True
        names = prefix[len(below) :].split(os.sep) if self._vendor_folders else ()
        return any(each in self._vendor_folders or each.endswith(_VENDOR_ENDINGS) for each in names)

    def is_own(self, path: str, below: str) -> bool:
        return is_within(path, below) and not self.is_vendored(path, below) and not self.is_excluded(path, below)


def _matches_below(layers: tuple[Patterns, ...], path: str, below: str) -> bool:
    for patterns in reversed(layers):
        if (verdict := patterns.verdict(path)) is not None:
            return verdict and not patterns.verdict(below, is_folder=True)
    return False
