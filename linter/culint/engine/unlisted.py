"""Headers that the listing lacks: outside the root, in an ignored folder, or with an odd suffix."""

import os
from collections.abc import Mapping, Sequence

from culint.engine.discovery import SOURCE_SUFFIXES, Listing
from culint.engine.scanning import Scanned
from culint.engine.settings_files import ProjectSettings


def unlisted_includes(
    paths: Sequence[str], scanned: Mapping[str, Scanned], listing: Listing, settings: ProjectSettings
) -> set[str]:
    """The places, not yet scanned, at which the `#include`s of some files may find one."""
    candidates: set[tuple[str, str]] = set()
    for path in paths:
        summary = scanned[path].summary
        if summary is None or not summary.includes:
            continue
        folder = path.rpartition(os.sep)[0]
        is_listed = folder in listing.folders
        searched = settings.options_for(path).include_dirs
        for include in summary.includes:
            name = include.name
            if not include.angled and not (is_listed and name.endswith(SOURCE_SUFFIXES) and name[0] != "."):
                candidates.add((folder, name))
            if searched:
                candidates.update([(directory, name) for directory in searched])
    return {os.path.normpath(os.path.join(*candidate)) for candidate in candidates}.difference(scanned)
