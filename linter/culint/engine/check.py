"""The engine's entry points."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct, structs

from culint.engine.errors import UsageError
from culint.engine.merging import merge
from culint.engine.paths import relative
from culint.engine.report import Outcome, Part, Report
from culint.engine.roots import Root, Roots
from culint.engine.scanning import Progress
from culint.engine.settings import NO_SETTINGS, Settings
from culint.engine.settings_files import ProjectSettings, SettingsFile, load_settings
from culint.engine.stamps import Stamps, digest_of, stamp_on_disk
from culint.engine.workspace import Run, Workspace
from culint.source.files import Files
from culint.source.paths import absolute


class Memory:
    """Keeps file lists, summaries and builds between calls. Each call still looks for changes on disk.

    A caller that is told of every change, as an editor's server is, can pass `watched=True` to skip that look, and
    then calls `look_again` when it is told.
    """

    def __init__(self, *, watched: bool = False) -> None:
        self.by_root: dict[str, dict[str, object]] = {}
        self._watched = watched
        self._stamps: dict[str, int] = {}

    def look_again(self, paths: Iterable[str] | None = None) -> bool:
        """Whether any of these paths, by default all that a check has read or looked for, has changed on disk."""
        known = self._stamps.keys() if paths is None else self._stamps.keys() & paths
        changed = {path: stamp for path in known if (stamp := stamp_on_disk(path)) != self._stamps[path]}
        self._stamps |= changed
        return bool(changed)

    def stamps(self, buffers: Mapping[str, bytes]) -> Stamps:
        return Stamps(buffers, self._stamps if self._watched else {})


class Request(Struct, frozen=True):
    """The files and folders to check. `flags` win over settings files, and `config` stands in for the nearest one."""

    paths: Sequence[str]
    flags: Settings = NO_SETTINGS
    config: str | None = None
    # Unsaved contents by absolute path. They count as context whether or not they are in `paths`.
    buffers: Mapping[str, bytes] = {}
    # Narrows the check to these of the files that `paths` lead to.
    only: frozenset[str] | None = None
    # Whether to look through every source for what a named build file causes there.
    follows_build_files: bool = True
    cache_dir: str | None = None
    # Files on disk that are taken not to exist, as in an older revision.
    absent: frozenset[str] = frozenset()
    # Whether the cache on disk may be written as well as read.
    saves: bool = True


class _KeptOutcome(Struct):
    key: int
    inputs: dict[str, int]
    outcome: Outcome


def check(
    request: Request, memory: Memory | None = None, progress: Progress | None = None, *, use_baseline: bool = True
) -> Report:
    """Raises UsageError for a bad path, setting or baseline."""
    workspaces = list(open_workspaces(request, memory, progress))
    files = workspaces[0].files if workspaces else Files()
    settings = _common_settings(workspaces, request)
    named = [path for workspace in workspaces for path in (*workspace.named_files, *workspace.named_folders)]
    report = Report(Outcome(), [], [], files, settings, named)
    for workspace in workspaces:
        baseline = None
        if use_baseline and (baseline_path := workspace.settings.overall.baseline):
            from culint.engine.baseline import Baseline

            baseline = Baseline(baseline_path)
        outcome = outcome_of(workspace)
        report.outcome.add(outcome)
        new = baseline.split(outcome.diagnostics, files)[0] if baseline else outcome.diagnostics
        report.parts.append(Part(workspace, outcome, new))
    gather_new(report)
    return report


def gather_new(report: Report) -> None:
    """Fill a report's findings from those that are new in its parts."""
    new = {structs.replace(diagnostic, new_archs=()): diagnostic for part in report.parts for diagnostic in part.new}
    report.each = [new[diagnostic] for diagnostic in report.outcome.diagnostics if diagnostic in new]
    report.baselined = len(report.outcome.diagnostics) - len(report.each)
    report.merged = merge(report.each)


def _common_settings(workspaces: Sequence[Workspace], request: Request) -> Settings:
    """Those of the folder that holds every project, so that the order of paths does not matter."""
    if len(workspaces) == 1 or (workspaces and request.config):
        return workspaces[0].settings.overall
    try:
        folder = os.path.commonpath([workspace.root for workspace in workspaces])
    except ValueError:  # there are none, or they are on several drives
        return request.flags
    return ProjectSettings(workspaces[0].run.roots.of(folder)[1], request.flags).overall


def open_workspaces(
    request: Request, memory: Memory | None = None, progress: Progress | None = None
) -> Iterator[Workspace]:
    """A workspace for each project that the paths touch. `workspace.project(paths)` gives its analysis."""
    memory = memory or Memory()
    files = Files(request.buffers, request.absent)
    run = Run(
        request.flags, files, memory.stamps(request.buffers), Roots(files), memory.by_root, progress, request.cache_dir
    )
    run.saves = request.saves and not (request.buffers or request.absent)
    stated = load_settings(absolute(request.config), files) if request.config else None
    pending = [_existing(path, request) for path in request.paths]
    seen: set[str] = set()
    while pending:
        projects: dict[tuple[Root, SettingsFile | None], list[str]] = {}
        for path in dict.fromkeys(pending):
            root, settings = run.roots.of(path)
            if settings and settings.path == path and root.crawl:
                path = root.folder  # a change of settings bears on every file
            if path not in seen:
                seen.add(path)
                projects.setdefault((root, stated or settings), []).append(path)
        pending, run.tops = [], run.tops or [root.folder for root, _ in projects]
        for (root, settings), named in projects.items():
            workspace = Workspace(run, root, settings, named)
            if request.only is not None:
                workspace.wanted = [path for path in workspace.wanted if path in request.only]
            workspace.follows_build_files = request.follows_build_files
            yield workspace
            pending += workspace.nested_projects()


def _existing(path: str, request: Request) -> str:
    whole = absolute(path)
    if whole in request.buffers:
        return whole
    try:
        os.stat(path)
        whole.encode()
    except UnicodeError:
        raise UsageError(f"{relative(whole)}: its name is not UTF-8") from None
    except (OSError, ValueError) as error:
        raise UsageError(f"{path}: {getattr(error, 'strerror', error)}") from error
    if not os.path.isdir(path) and not os.path.isfile(path):
        raise UsageError(f"{path}: not a regular file; pipe text in with --stdin-filename")
    return whole


def outcome_of(workspace: Workspace) -> Outcome:
    if not workspace.wanted or workspace.has_nothing_to_check:
        return Outcome(checked=workspace.wanted, skipped=workspace.skipped, failures=workspace.failures)
    stamps = workspace.run.stamps
    context = [*workspace.sources, *workspace.build_files]
    key = digest_of(
        workspace.settings.identity(),
        workspace.settings.overall.force_exclude,
        context,
        [stamps[path] for path in context],
        sorted(workspace.listing.unchecked),
        workspace.wanted,
        sorted(workspace.named_files),
        bool(workspace.named_build_files),
        workspace.skipped,
    )
    # A hook's runs on a few files must not push out the result for the whole tree.
    name = workspace.slot("outcome" if workspace.named_folders else "outcome-of-files")
    kept = workspace.cache.load(name, _KeptOutcome)
    if kept and kept.key == key and stamps.still_hold(kept.inputs):
        return kept.outcome

    from culint.engine.running import run_rules

    outcome = run_rules(workspace)
    if not outcome.failures and all(scanned.is_lasting for scanned in workspace.scanned.values()):
        others = {path: workspace.other_inputs[path] for path in workspace.other_inputs.keys() - context}
        workspace.cache.save(name, _KeptOutcome(key, others, outcome))
    return outcome
