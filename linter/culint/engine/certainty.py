"""Whether a rule's silence about a file proves that it has nothing to report there."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from culint.diagnostics.findings import Needs, Rule
from culint.engine.catalogue import load_rule, rule_names
from culint.engine.report import Outcome
from culint.engine.workspace import Workspace

if TYPE_CHECKING:
    from culint.preprocess.project import Project
    from culint.preprocess.unit import Unit


class Certainty:
    """Nothing is removed on incomplete knowledge: a suppression or baseline entry stays unless this `holds`."""

    def __init__(self, workspace: Workspace, outcome: Outcome) -> None:
        self._workspace, self._outcome = workspace, outcome
        self._known: dict[tuple[str, str], bool] = {}

    def holds(self, name: str, path: str) -> bool:
        if (name, path) not in self._known:
            self._known[name, path] = self._holds(name, path)
        return self._known[name, path]

    def _holds(self, name: str, path: str) -> bool:
        if self._outcome.failures or name not in rule_names() or path in self._noted:
            return False
        rule = load_rule(name)
        if not isinstance(rule, Rule):
            return not self._outcome.doubts
        unit = self._project.by_path.get(path)
        if (rule.needs and self._has_unread_build_file) or self._lacks_facts(rule.needs, unit):
            return False
        if rule.needs & Needs.CALLERS and any(map(self._may_hold_cuda, self._unread_sources)):
            return False
        doubts = [where for kind, where in self._outcome.doubts if name in kind.rules]
        if unit is None:
            return not doubts
        together = self._compiled_with(unit)
        return not self._includes_unread(together) and not any(
            where in together or rule.needs & Needs.CALLERS for where in doubts
        )

    def _lacks_facts(self, needs: Needs, unit: "Unit | None") -> bool:
        """A build file, or a host file that checks the GPU, is one side of findings about any CUDA file."""
        outcome = self._outcome
        if unit is None or (needs & Needs.CALLERS and not unit.build.is_cuda):
            has_targets, has_toolkits = not outcome.without_targets, not outcome.without_min_cuda
        else:
            builds = self._project.targets.of(unit)
            has_targets = all(build.images is not None for build in builds if build.is_cuda)
            has_toolkits = all(build.min_cuda for build in builds)
        return bool(needs & Needs.TARGETS and not has_targets) or bool(needs & Needs.TOOLKITS and not has_toolkits)

    @cached_property
    def _project(self) -> "Project":
        return self._workspace.project([])

    def _compiled_with(self, unit: "Unit") -> set[str]:
        includes = self._project.includes
        return {each.path for each in self._project.units_in(includes.closure(unit) | includes.ancestors(unit))}

    @cached_property
    def _noted(self) -> set[str]:
        """The files that a note says were not read in full. A note starts with the path, and perhaps a line."""
        root = self._workspace.root
        return {os.path.normpath(os.path.join(root, notice.partition(":")[0])) for notice in self._outcome.notices}

    @cached_property
    def _has_unread_build_file(self) -> bool:
        return any("not read: " in notice for notice in self._workspace.build.notices)

    @cached_property
    def _unread_sources(self) -> list[str]:
        return [path for path, scanned in self._workspace.scanned.items() if scanned.summary is None]

    def _may_hold_cuda(self, path: str) -> bool:
        """A file whose `#if`s do not balance is being edited. One that is binary or UTF-16 is hardly compiled."""
        return path.lower().endswith((".cu", ".cuh")) or "#" in self._workspace.scanned[path].problem

    def _includes_unread(self, paths: set[str]) -> bool:
        names = set(map(os.path.basename, self._unread_sources))
        summaries = self._workspace.summaries
        return any(os.path.basename(each.name) in names for path in paths for each in summaries[path].includes)
