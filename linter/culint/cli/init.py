"""`culint init`."""

import os
from argparse import Namespace

from culint.cli.main import CLEAN
from culint.cli.reporting import tell
from culint.engine.bundled import bundled_libraries
from culint.engine.check import Request, open_workspaces
from culint.engine.errors import UsageError
from culint.engine.paths import relative
from culint.engine.settings import Settings
from culint.engine.settings_files import settings_in
from culint.engine.writing import write_atomically
from culint.output.starter_settings import starter_settings
from culint.output.terminal import printable
from culint.source.files import Files


def run(arguments: Namespace) -> int:
    folder = os.path.abspath(arguments.folder)
    path = os.path.join(folder, "culint.toml")
    if not os.path.isdir(folder):
        raise UsageError(f"{arguments.folder}: no such folder")
    taken = path if os.path.lexists(path) else (existing := settings_in(folder, Files())) and existing.path
    if taken and not arguments.stdout:
        raise UsageError(f"{relative(taken)} already holds settings; --stdout prints new ones without writing")

    workspace = next(open_workspaces(Request([folder], Settings(no_cache=True))))
    known = (path for path in workspace.sources if path.startswith(workspace.scope.bundled))
    bundled = bundled_libraries(folder, [*workspace.wanted, *known], workspace.files)
    text = starter_settings(workspace.build, workspace.wanted, folder, workspace.files, bundled)
    tell(
        printable(f"note: {notice}") for notice in (*workspace.build.notices, *(what for _, what in workspace.failures))
    )
    if arguments.stdout:
        print(text, end="")
        return CLEAN
    try:
        write_atomically(path, text.encode())
    except OSError as error:
        raise UsageError(f"cannot write {relative(path)}: {error.strerror}") from error
    tell([printable(f"Wrote {relative(path)}.")])
    return CLEAN
