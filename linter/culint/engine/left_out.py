"""Why files that the named paths lead to are not checked."""

import os
from collections.abc import Collection

from culint.engine.paths import upwards
from culint.engine.workspace import Workspace
from culint.source.paths import as_prefix, is_within


def reasons_for_leaving_out(workspace: Workspace, checked: Collection[str]) -> dict[str, str]:
    """What the named paths lead to but is not checked by design, with the reason. A folder stands for its files."""
    nested = tuple(as_prefix(os.path.dirname(file.path)) for file in workspace.settings.nested)
    reasons = dict.fromkeys(workspace.dropped, "excluded, vendored or of another kind, and --force-exclude is on")
    for path in {
        *workspace.listing.sources,
        *workspace.listing.build_files,
        *workspace.listing.unchecked,
        *workspace.wanted,
    }:
        named = next((folder for folder in workspace.named_folders if is_within(path, folder)), None)
        if path in checked or path in workspace.listing.folders or path.startswith(nested):
            continue
        if named and (why := _rule_against(workspace, path, named)):
            folders = (as_prefix(above) for above in upwards(os.path.dirname(path)) if is_within(above, named))
            covered = [folder for folder in folders if _rule_against(workspace, folder, named) == why]
            reasons[covered[-1].rstrip(os.sep) if covered else path] = why
        elif named and path in workspace.listing.unchecked:
            reasons[path] = workspace.listing.unchecked[path]
        elif (named or path in workspace.named_files) and workspace.is_passed_over(path):
            reasons[path] = "generated"
    return reasons


def _rule_against(workspace: Workspace, path: str, below: str) -> str:
    if workspace.scope.is_excluded(path, below):
        return "excluded"
    return "vendored" if workspace.scope.is_vendored(path, below) else ""
