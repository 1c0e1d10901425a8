"""Listing the source, build and settings files of a project."""

import os
import re
from collections.abc import Iterator

from msgspec import Struct, structs

from culint.buildfiles.read import is_build_file
from culint.engine.cache import CACHE_FOLDER, Cache
from culint.engine.paths import repository_of, upwards
from culint.engine.patterns import Patterns
from culint.engine.settings_files import SETTINGS_NAMES
from culint.engine.stamps import Stamps, digest
from culint.engine.tracked import tracked_but_ignored
from culint.source.files import Files, UnreadableError
from culint.source.paths import as_prefix, is_within

SOURCE_SUFFIXES = (
    *(".cu", ".cuh", ".h", ".hpp", ".cpp", ".cc", ".c", ".cxx", ".c++", ".hh", ".hxx", ".h++"),
    *(".inl", ".inc", ".ipp", ".tpp", ".tcc", ".cuinl"),
)
IGNORED = "ignored by git"
_NEVER_ENTERED = {".git", ".hg", ".svn", ".jj", CACHE_FOLDER, "__pycache__", "node_modules", "CMakeFiles"}
# A folder that holds one of these is an installed environment, not part of the project around it.
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}


def is_source(path: str) -> bool:
    if path[-6:].lower().endswith(SOURCE_SUFFIXES):
        return True
    name = path.rpartition(os.sep)[2]
    return "." not in name and f"{os.sep}include{os.sep}" in path and bool(re.fullmatch("[a-z_][a-z0-9_]*", name))


class Folder(Struct, array_like=True, gc=False):
    """The entries of one folder that matter, by name."""

    stamp: int
    context: int  # stands for the ignore files above it
    entries: int  # stands for the names and types of all its entries, unless one is a link
    has_ignore_file: bool
    ignore_stamp: int
    folders: list[str]
    sources: list[str]
    build_files: list[str]
    ignored: list[str]  # those of the files above that git ignores, and such folders
    links: list[str]  # those of the files above that are links to others
    is_repository: bool
    is_submodule: bool
    has_settings: bool
    unreadable: list[tuple[str, str]]


class Listing:
    """The files below some folders, by absolute path. Only folders that changed since the last run are read."""

    def __init__(self, root: str, stamps: Stamps, cache: Cache) -> None:
        self.sources: list[str] = []
        self.build_files: list[str] = []
        # Files that are read only for context, and folders that are not entered, each with the reason.
        self.unchecked: dict[str, str] = {}
        self.folders_with_settings: list[str] = []
        self.unreadable: dict[str, str] = {}
        self.folders: dict[str, Folder] = {}
        self._root, self._stamps, self._cache = root, stamps, cache
        self._earlier = cache.load("folders", dict[str, Folder]) or {}
        self._patterns: dict[str, Patterns] = {}
        self._tracked: set[str] = set()
        self._changed = False

    def walk(self, top: str) -> None:
        """`top` is entered even if git ignores it."""
        above = tuple(_ignore_files_above(top)) if top == self._root else ()
        pending = [(top, above, hash(tuple(self._stamps[path] for path, _ in above)), repository_of(top))]
        ignoring: dict[str, int] = {}
        while pending:
            path, ignore_files, inherited, repository = pending.pop()
            if path in self.folders:
                continue
            prefix = as_prefix(path)
            own = (prefix + ".gitignore", path)
            context, folder = hash((inherited, path == top)), self._earlier.get(path)
            if folder and (
                folder.context != context or (folder.has_ignore_file and folder.ignore_stamp != self._stamps[own[0]])
            ):
                folder = None
            if not folder or folder.stamp != self._stamps[path]:
                folder = self._read(path, context, (own, *ignore_files), folder, is_top=path == top)
                self._changed = True
            if folder.has_ignore_file:
                ignore_files, inherited = (own, *ignore_files), hash((inherited, folder.ignore_stamp, len(path)))
            self._add(path, prefix, folder)
            repository = path if folder.is_repository else repository
            if folder.ignored and repository:
                ignoring[repository] = ignoring.get(repository, 0) ^ hash((inherited, len(folder.ignored), len(path)))
            pending += [(prefix + name, ignore_files, inherited, repository) for name in folder.folders]
        for repository, stamp in ignoring.items():
            for path in tracked_but_ignored(repository, stamp, self._stamps, self._cache):
                if is_within(path, top):
                    self._add_tracked(path)

    def _add_tracked(self, path: str) -> None:
        """Git applies no ignore pattern to a file that it tracks."""
        folder, name = os.path.split(path)
        if folder in self.folders:
            if self.unchecked.get(path) is IGNORED:
                del self.unchecked[path]
            return
        closed = next(above for above in upwards(folder) if os.path.dirname(above) in self.folders)
        if closed not in self.unchecked or path in self._tracked or not _NEVER_ENTERED.isdisjoint(path.split(os.sep)):
            return
        self._tracked.add(path)
        kind = self.sources if is_source(path) else self.build_files if is_build_file(path) else None
        if (kind is not None or name in SETTINGS_NAMES) and self._stamps[path] and os.path.isfile(path):
            if kind is not None:
                kind.append(path)
            if name in SETTINGS_NAMES and folder not in self.folders_with_settings:
                self.folders_with_settings.append(folder)

    def save(self) -> None:
        if self._changed:
            self._cache.save("folders", self.folders)

    def _add(self, path: str, prefix: str, folder: Folder) -> None:
        self.folders[path] = folder
        if folder.sources or folder.build_files:
            self.sources += [prefix + name for name in folder.sources]
            self.build_files += [prefix + name for name in folder.build_files]
        if folder.ignored or folder.links:
            self.unchecked.update([(prefix + name, IGNORED) for name in folder.ignored])
            self.unchecked.update([(prefix + name, "a link to another file of the project") for name in folder.links])
        if folder.has_settings:
            self.folders_with_settings.append(path)
        for name, reason in folder.unreadable:
            self.unreadable[os.path.normpath(prefix + name)] = reason

    def _read(
        self,
        path: str,
        context: int,
        ignore_files: tuple[tuple[str, str], ...],
        earlier: Folder | None,
        *,
        is_top: bool,
    ) -> Folder:
        folder = Folder(self._stamps[path], context, 0, False, 0, [], [], [], [], [], False, False, False, [])
        try:
            with os.scandir(path) as found:
                entries = {entry.name: entry for entry in found}
        except OSError as error:
            folder.unreadable.append(("", error.strerror or str(error)))
            return folder
        if not any(entry.is_symlink() for entry in entries.values()):
            kinds = sorted((name, entry.is_dir(), entry.is_file()) for name, entry in entries.items())
            folder.entries = digest(repr(kinds).encode())
            if earlier and earlier.entries == folder.entries:  # as after an editor has saved a file by renaming
                return structs.replace(earlier, stamp=folder.stamp)
        if not is_top and not _ENVIRONMENT_MARKS.isdisjoint(entries):
            return folder
        folder.has_settings = any(name in entries for name in SETTINGS_NAMES)
        folder.has_ignore_file, folder.is_repository = ".gitignore" in entries, ".git" in entries
        folder.is_submodule = folder.is_repository and entries[".git"].is_file()
        if folder.has_ignore_file:
            folder.ignore_stamp = self._stamps[ignore_files[0][0]]
        ignores = [self._patterns_in(*file) for file in ignore_files[not folder.has_ignore_file :]]
        for name, entry in entries.items():
            if entry.is_dir(follow_symlinks=False):
                if name in _NEVER_ENTERED:
                    continue
                kind = folder.ignored if _is_ignored(entry.path, ignores, is_folder=True) else folder.folders
            elif is_source(entry.path):
                kind = folder.sources
            elif is_build_file(entry.path):
                kind = folder.build_files
            else:
                continue
            if not name.isascii() and (shown := os.fsencode(name).decode("utf-8", "replace")) != name:
                if kind is not folder.ignored:
                    folder.unreadable.append((shown, "its name is not UTF-8"))
                continue
            if kind is folder.sources or kind is folder.build_files:
                if entry.is_symlink():
                    if os.path.isdir(entry.path):
                        continue
                    if os.path.realpath(entry.path).startswith(as_prefix(os.path.realpath(self._root))):
                        folder.links.append(name)
                elif not entry.is_file():
                    folder.unreadable.append((name, "not a regular file"))
                    continue
                if ignores and _is_ignored(entry.path, ignores, is_folder=False):
                    folder.ignored.append(name)
            kind.append(name)
        return folder

    def _patterns_in(self, path: str, base: str) -> Patterns:
        if path not in self._patterns:
            try:
                lines = Files()[path].data.decode("utf-8-sig", "replace").splitlines() if os.path.isfile(path) else []
            except UnreadableError:
                lines = []
            self._patterns[path] = Patterns(base, tuple(lines))
        return self._patterns[path]


def _is_ignored(path: str, nearest_first: list[Patterns], *, is_folder: bool) -> bool:
    for patterns in nearest_first:
        if (verdict := patterns.verdict(path, is_folder=is_folder, itself=True)) is not None:
            return verdict
    return False


def _ignore_files_above(root: str) -> Iterator[tuple[str, str]]:
    """The ignore files of the enclosing repository that bear on `root`, nearest first, each with its base folder."""
    if top := repository_of(root):
        above = (folder for folder in upwards(root) if folder != root and is_within(folder, top))
        yield from ((os.path.join(folder, ".gitignore"), folder) for folder in above)
        yield os.path.join(top, ".git", "info", "exclude"), top
