"""Which project a path belongs to."""

import os
from functools import lru_cache

from msgspec import Struct

from culint.engine.paths import upwards
from culint.engine.settings_files import SettingsFile, settings_in
from culint.source.files import Files
from culint.source.paths import absolute, is_within

_TOP_LEVEL_FILES = ("CMakeLists.txt", "setup.py", "pyproject.toml", "build.toml", "compile_commands.json")
_SOURCE_FOLDERS = ("include", "src", "csrc")
_MOST_ENTRIES_IN_A_GUESS = 20_000


class Root(Struct, frozen=True):
    folder: str
    # False for files that lie loose in a home or temporary folder: only they and what they include are read.
    crawl: bool = True


class Roots:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._of_folder: dict[tuple[str, bool], tuple[Root, SettingsFile | None]] = {}
        self._settings: dict[str, SettingsFile | None] = {}
        shared = ["~", "~/Desktop", "~/Documents", "~/Downloads", "/tmp", "/var/tmp", "/usr/local", "/opt", "/mnt"]
        shared += filter(None, map(os.environ.get, ("TMPDIR", "TEMP", "TMP")))
        expanded = [absolute(os.path.expanduser(folder)) for folder in shared]
        self._shared = {above for folder in (*expanded, *map(os.path.realpath, expanded)) for above in upwards(folder)}

    def settings_in(self, folder: str) -> SettingsFile | None:
        if folder not in self._settings:
            self._settings[folder] = settings_in(folder, self._files)
        return self._settings[folder]

    def of(self, path: str) -> tuple[Root, SettingsFile | None]:
        is_folder = os.path.isdir(path)
        key = (path if is_folder else os.path.dirname(path), is_folder)
        if key not in self._of_folder:
            self._of_folder[key] = self._find(*key)
        return self._of_folder[key]

    def _find(self, start: str, is_named: bool) -> tuple[Root, SettingsFile | None]:
        settings = None
        for folder in upwards(start):
            settings = self.settings_in(folder)
            if settings or os.path.exists(os.path.join(folder, ".git")):
                if folder not in self._shared:
                    return Root(folder), settings
                break
        return self._guess(start, is_named), settings

    def _guess(self, start: str, is_named: bool) -> Root:
        """With no settings file and no repository, go by how projects are usually laid out."""
        candidates = [folder for folder in upwards(start) if folder not in self._shared]
        tops = [
            folder
            for folder in candidates
            if any(os.path.isfile(os.path.join(folder, name)) for name in _TOP_LEVEL_FILES)
        ]
        if tops:
            return Root(tops[-1])
        guesses = [os.path.dirname(folder) for folder in candidates if os.path.basename(folder) in _SOURCE_FOLDERS]
        # Above the nearest such folder, `src` is as likely to hold unrelated projects.
        guesses = guesses[:1]
        if not is_named:
            if is_within(start, absolute(os.curdir)):
                guesses = sorted({*guesses, absolute(os.curdir)}, key=len)
            guesses.append(start)
        for folder in guesses:
            if folder not in self._shared and not _is_huge(folder):
                return Root(folder)
        return Root(start, crawl=is_named)


@lru_cache(maxsize=256)  # a server asks again at every edit
def _is_huge(folder: str) -> bool:
    entries = 0
    for _, folders, names in os.walk(folder):
        entries += len(folders) + len(names)
        if entries > _MOST_ENTRIES_IN_A_GUESS:
            return True
    return False
