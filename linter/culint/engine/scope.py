"""Which of a project's files are read, and which are reported on."""

import os

from culint.engine.patterns import Patterns
from culint.engine.settings import Settings
from culint.source.paths import as_prefix, is_within

VENDOR_FOLDERS = (
    "third_party", "third-party", "thirdparty", "ThirdParty", "thirdParty", "3rdparty", "3rdParty", "3rd_party",
    "vendor", "external", "externals", "extern", "_deps", "deps", "dependencies",
)  # fmt: skip
# CMake's own modules, of which projects keep copies.
_COPIED_MODULES = ("FindCUDA.cmake", "FindCUDAToolkit.cmake")


class Scope:
    """Each test ignores what `below` and the folders above it are called: naming a vendored folder checks it."""

    def __init__(self, settings: Settings) -> None:
        self._excluded = settings.exclude
        self._vendored = (*filter(None, [settings.vendored]), *settings.extend_vendored)
        self._vendor_folders = frozenset(VENDOR_FOLDERS if settings.vendored is None else ())

    def is_excluded(self, path: str, below: str) -> bool:
        return bool(self._excluded) and _matches_below(self._excluded, path, below)

    def is_vendored(self, path: str, below: str) -> bool:
        if self._vendored:
            verdicts = (patterns.verdict(path) for patterns in reversed(self._vendored))
            if next((verdict for verdict in verdicts if verdict is not None), None) is False:
                return False
            if _matches_below(self._vendored, path, below):
                return True
        *folders, name = path[len(as_prefix(below)) :].split(os.sep)
        return bool(self._vendor_folders) and (name in _COPIED_MODULES or not self._vendor_folders.isdisjoint(folders))

    def is_own(self, path: str, below: str) -> bool:
        return is_within(path, below) and not self.is_vendored(path, below) and not self.is_excluded(path, below)


def _matches_below(layers: tuple[Patterns, ...], path: str, below: str) -> bool:
    for patterns in reversed(layers):
        if (verdict := patterns.verdict(path)) is not None:
            return verdict and not patterns.verdict(below, is_folder=True)
    return False
