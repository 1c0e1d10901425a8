"""One project's files, settings, summaries and build, each read when first needed."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, cast

from msgspec import Struct

from culint.buildfiles.kinds import is_host_code, is_script, may_bear_on_cuda
from culint.buildfiles.model import Build
from culint.buildfiles.read import is_build_file
from culint.engine.cache import CACHE_FOLDER, Cache
from culint.engine.discovery import Listing, is_source
from culint.engine.errors import describe_failure
from culint.engine.kept_build import BuildKeeper, KeptBuild
from culint.engine.paths import relative, repository_of
from culint.engine.report import Outcome
from culint.engine.roots import Root, Roots
from culint.engine.scanning import Progress, Scanned, Scanner
from culint.engine.scope import Scope
from culint.engine.settings import Settings, unbuildable_targets
from culint.engine.settings_files import ProjectSettings, SettingsFile
from culint.engine.stamps import ABSENT, Stamps, digest_of
from culint.engine.unlisted import unlisted_includes
from culint.engine.writing import leads_outside
from culint.parse.summary import Summary
from culint.source.files import Files, UnreadableError
from culint.source.paths import as_prefix, is_within
from culint.source.roles import is_of_the_product

if TYPE_CHECKING:
    from culint.parse.python_scan import Script
    from culint.preprocess.project import Project

_SLOTS = 8


class Run(Struct):
    """What the projects of one check share."""

    flags: Settings
    files: Files
    stamps: Stamps
    roots: Roots
    memory: dict[str, dict[str, object]]
    progress: Progress | None
    cache_dir: str | None = None
    saves: bool = True
    # The roots of the projects that were named, as opposed to those nested in them.
    tops: list[str] = []


class Workspace:
    def __init__(self, run: Run, root: Root, main: SettingsFile | None, named: Sequence[str]) -> None:
        self.run, self.root, self.files = run, root.folder, run.files
        self._crawl = root.crawl
        overall = ProjectSettings(main, run.flags).overall
        on_disk = root.crawl and not overall.no_cache
        self._memory = run.memory.setdefault(self.root, {})
        folder, portable = self._cache_folder() if on_disk else (None, False)
        self.cache = Cache(self.root, folder, self._memory, read_only=not run.saves, portable=portable)
        self.has_cache = folder is not None
        self.failures: list[tuple[str, str]] = []
        self.skipped: dict[str, str] = {}
        # Files that were looked for outside the listing, whether or not they exist.
        self.other_inputs: dict[str, int] = {}

        self.named_folders = [path for path in named if os.path.isdir(path)]
        self.named_files = set(named).difference(self.named_folders, run.files.absent)
        self.listing = Listing(self.root, run.stamps, self.cache)
        for folder in (self.root, *self.named_folders) if root.crawl else ():
            self.listing.walk(folder)
        self.scope = Scope(overall, self.root, self.listing)
        self.settings = ProjectSettings(main, run.flags, list(self._nested_settings()))
        if overall.force_exclude:
            self._drop_excluded_names()
        self.dropped = set(named).difference(self.named_files, self.named_folders)
        self.sources, self.build_files = self._context()
        self.follows_build_files = True
        self.wanted = self._wanted()
        if self.wanted:
            self.listing.save()

    def _cache_folder(self) -> tuple[str | None, bool]:
        """Also whether it lies outside the checkout, where no repository can have put anything."""
        chosen = self.run.cache_dir
        if chosen is None:
            return os.path.join(self.root, CACHE_FOLDER), False
        named = (top for top in self.run.tops if is_within(self.root, top))
        top = repository_of(self.root) or min(named, key=len, default=self.root)
        folder = os.path.join(chosen, f"culint-{digest_of(relative(self.root, top)) % 2**32:08x}")
        if is_within(folder, top):
            return None if leads_outside(folder, top) else folder, False
        return folder, not is_within(os.path.realpath(folder), os.path.realpath(top))

    @cached_property
    def python_files(self) -> list[str]:
        return [
            path for path in self.build_files if path.endswith(".py") and not self.scope.is_vendored(path, self.root)
        ]

    @cached_property
    def named_build_files(self) -> set[str]:
        named = self.named_files.intersection(self.build_files) if self.follows_build_files else ()
        return {path for path in named if not self._is_idle_script(path) and self._may_bear_on_sources(path)}

    def _may_bear_on_sources(self, path: str) -> bool:
        """A test's conditions are judged, but it is no caller of the product's kernels."""
        return not is_script(path) or is_of_the_product(relative(path, self.root)) or path in self._build_inputs

    def _is_idle_script(self, path: str) -> bool:
        if not is_script(path) or is_host_code(path, self._data_of(path)):
            return False
        return not (self._may_bear_on_cuda(path) and path in self._build_inputs)

    def _may_bear_on_cuda(self, path: str) -> bool:
        return may_bear_on_cuda(path, self._data_of(path))

    def _data_of(self, path: str) -> bytes:
        try:
            return self.files.read_without_keeping(path).data
        except UnreadableError:
            return b""

    @property
    def has_nothing_to_check(self) -> bool:
        """Whether all that is wanted is readable scripts that nothing uses, and that hold no suppression."""
        return not self.named_folders and all(
            self._is_idle_script(path) and b"culint" not in self._data_of(path) and not self._problem_reading(path)
            for path in self.wanted
        )

    @cached_property
    def _build_inputs(self) -> frozenset[str]:
        return frozenset(self.build.inputs)

    @property
    def is_whole_tree(self) -> bool:
        """Whether every file of the project is analysed."""
        return self.covers_the_project or bool(self.named_build_files)

    @property
    def covers_the_project(self) -> bool:
        """Whether every file of the project is reported on."""
        return self.root in self.named_folders

    @property
    def keeps_tasks(self) -> bool:
        return self.has_cache

    def widened(self) -> "Workspace":
        """The same, with the whole project named as well."""
        whole = copy(self)
        whole.named_folders, whole.skipped = [*self.named_folders, self.root], dict(self.skipped)
        whole.wanted = whole._wanted()
        return whole

    def _nested_settings(self) -> Iterator[SettingsFile]:
        for folder in self.listing.folders_with_settings:
            is_own = folder != self.root and self.scope.is_own(as_prefix(folder), self.root)
            if is_own and (settings := self.run.roots.settings_in(folder)):
                yield settings

    def nested_projects(self) -> list[str]:
        """The folders below the named ones that have settings of their own, and so are checked as projects."""
        folders = [os.path.dirname(file.path) for file in self.settings.nested]
        return [folder for folder in folders if any(is_within(folder, named) for named in self.named_folders)]

    def _drop_excluded_names(self) -> None:
        self.named_folders = [
            folder for folder in self.named_folders if self.scope.is_own(as_prefix(folder), self.root)
        ]
        self.named_files = {
            path
            for path in self.named_files
            if (is_source(path) or is_build_file(path))
            and self.scope.is_own(path, self.root)
            and (not is_script(path) or self._may_bear_on_cuda(path))
        }

    def _context(self) -> tuple[list[str], list[str]]:
        def is_read(path: str) -> bool:
            return not self.scope.is_excluded(path, self.root) or any(
                is_within(path, folder) and not self.scope.is_excluded(path, folder) for folder in self.named_folders
            )

        sources, build_files = set(self.listing.sources), set(self.listing.build_files)
        if self.settings.overall.exclude:
            sources, build_files = set(filter(is_read, sources)), set(filter(is_read, build_files))
        unsaved = (path for path in self.files.buffers if self._crawl and is_within(path, self.root) and is_read(path))
        for path in (*self.named_files, *unsaved):
            if is_source(path):
                sources.add(path)
            elif is_build_file(path):
                build_files.add(path)
            elif path not in self.named_files:
                continue
            elif _looks_like_source(path):
                sources.add(path)
            else:
                self.skipped[path] = "not a C, C++, CUDA or build file"
        return sorted(sources - self.files.absent), sorted(build_files - self.files.absent)

    def _wanted(self) -> list[str]:
        """The files whose findings are asked for, though some may turn out to be generated or unreadable."""
        wanted = self.named_files.difference(self.skipped)
        for folder in self.named_folders:
            wanted.update(self.own_files(folder))
            unreadable = self.listing.unreadable.items()
            self.skipped |= {path: why for path, why in unreadable if self.scope.is_own(path, folder)}
        return sorted(wanted)

    def own_files(self, folder: str) -> Iterator[str]:
        """The files below a folder that are not vendored, ignored, or in a project with settings of its own."""
        nested = tuple(as_prefix(os.path.dirname(file.path)) for file in self.settings.nested)
        for path in (*self.sources, *self.build_files):
            if path not in self.listing.unchecked and not path.startswith(nested) and self.scope.is_own(path, folder):
                yield path

    def is_passed_over(self, path: str) -> bool:
        """Whether it is a generated file that nobody asked to check."""
        summary = self.summaries.get(path)
        if summary is None or not summary.generated or self.settings.settings_for(path).check_generated:
            return False
        return path not in self.named_files or bool(self.settings.overall.force_exclude)

    def readable(self, paths: Iterable[str], outcome: Outcome) -> list[str]:
        """Those that can be checked. The reason for leaving out each of the rest goes into `outcome`."""
        readable = []
        for path in paths:
            scanned = self.scanned.get(path)
            is_unread = not scanned and path not in self.named_files and path not in self._build_inputs
            if is_unread and is_script(path) and not is_host_code(path, self._data_of(path)):
                continue
            if scanned and scanned.is_own_fault:
                outcome.failures.append((path, scanned.problem))
                outcome.skipped[path] = "culint failed on it"
            elif problem := scanned.problem if scanned else self._problem_reading(path):
                outcome.skipped[path] = problem
            elif not self.is_passed_over(path):
                readable.append(path)
        return readable

    def _problem_reading(self, path: str) -> str:
        try:
            self.files[path]
        except UnreadableError as error:
            return str(error)
        return ""

    def conflicts(self, paths: Iterable[str]) -> list[str]:
        """What is wrong with the settings of these paths as a whole."""
        stated = {id(options): options for options in map(self.settings.options_for, paths)}
        return sorted({conflict for options in stated.values() for conflict in unbuildable_targets(options)})

    def slot(self, name: str) -> str:
        """A name in the cache. Runs with different flags mostly get different ones, out of a few."""
        flags = self.run.flags
        return f"{name}-{digest_of(flags.options(), flags.selection) % _SLOTS}"

    @cached_property
    def scanned(self) -> dict[str, Scanned]:
        scanner = Scanner(self.files, self.run.stamps, self.cache, self.run.progress)
        batch = self.sources
        while batch:
            scanner.add(batch, meanwhile=lambda: self.build)
            batch = sorted(self._unlisted_headers(batch, scanner.results))
        scanner.save()
        return scanner.results

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        """In order of path, so that no result depends on what was cached."""
        return {path: summary for path in sorted(self.scanned) if (summary := self.scanned[path].summary)}

    def _unlisted_headers(self, paths: Sequence[str], scanned: dict[str, Scanned]) -> set[str]:
        stamps = self.run.stamps.of(unlisted_includes(paths, scanned, self.listing, self.settings))
        self.other_inputs |= stamps
        return {path for path, stamp in stamps.items() if stamp != ABSENT and os.path.isfile(path)}

    @property
    def build(self) -> Build:
        return self._build.build

    @property
    def build_digest(self) -> int:
        return self._build.digest

    @cached_property
    def _build(self) -> KeptBuild:
        keeper = BuildKeeper(self.root, self.files, self.run.stamps, self.cache, self.slot("build"))
        try:
            kept = keeper.build_of(self.sources, self.build_files, self.settings)
        except Exception as error:
            self.failures.append(("", f"reading the build files: {describe_failure(error)}"))
            return KeptBuild(0, {}, Build(), 0)
        self.other_inputs |= self.run.stamps.of(kept.inputs)
        return kept

    def project(self, checked: Sequence[str], files: Files | None = None, elsewhere: Collection[str] = ()) -> "Project":
        from culint.preprocess.carry_over import CarryOver
        from culint.preprocess.project import Project

        return Project(
            self.root,
            self.summaries,
            files or self.files,
            self.settings.options_for,
            self.build,
            checked,
            elsewhere,
            self.is_whole_tree,
            cast(CarryOver, self._memory.setdefault("carry-over", CarryOver())),
            self.python_files,
            self._scan_scripts if self.has_cache or not self.run.saves else None,
        )

    def _scan_scripts(self, files: Files, paths: list[str]) -> "dict[str, Script]":
        from culint.engine.script_scanning import scanned_scripts

        return scanned_scripts(self.run.stamps, self.cache, files, paths)


def _looks_like_source(path: str) -> bool:
    """For a file that is named outright: a header with no suffix, or a template such as `kernel.cu.in`."""
    stem, suffix = os.path.splitext(path)
    return not suffix or (suffix == ".in" and is_source(stem))
