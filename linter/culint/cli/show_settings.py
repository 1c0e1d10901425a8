"""`culint check --show-settings`."""

from collections.abc import Iterator
from typing import Any

from msgspec import structs

from culint.buildfiles.model import FileBuild
from culint.cli.main import CLEAN
from culint.cli.reporting import tell
from culint.cuda.toolkits import NEWEST_TOOLKIT
from culint.engine.catalogue import selected
from culint.engine.check import Request, open_workspaces
from culint.engine.paths import relative
from culint.engine.scope import VENDOR_FOLDERS
from culint.engine.settings import NO_SETTINGS
from culint.engine.settings_files import Layer
from culint.engine.workspace import Workspace
from culint.output.spelling import arch_entries
from culint.output.terminal import printable
from culint.source.spans import Span

# What is shown for a setting that nothing states.
_DEFAULTS = {
    "archs": "unknown",
    "min_cuda": "unknown",
    "max_cuda": f"{NEWEST_TOOLKIT}  (the newest known)",
    "vendored": f"{', '.join(VENDOR_FOLDERS)}  (default)",
}
_FROM_BUILD = ("archs", "min_cuda", "max_cuda", "defines", "include_dirs")


def show_settings(request: Request) -> int:
    for workspace in open_workspaces(request):
        for path in (*workspace.named_folders, *sorted(workspace.named_files)):
            print(printable(relative(path)))
            for name, value in _rows(workspace, path):
                print(printable(f"  {name.replace('_', '-'):<19}{value}"))
        tell(printable(f"note: {notice}") for notice in workspace.build.notices)
    return CLEAN


def _rows(workspace: Workspace, path: str) -> Iterator[tuple[str, str]]:
    main = workspace.settings.main
    yield "project", relative(workspace.root)
    yield "settings file", relative(main.path) if main else "none"
    layers = workspace.settings.layers_for(path)
    build = _build_of(path, workspace)
    for name in NO_SETTINGS.__struct_fields__:
        unset = getattr(NO_SETTINGS, name)
        stated = [(value, _origin(layer)) for layer in layers if (value := getattr(layer.settings, name)) != unset]
        values = [_from_build(name, build, workspace, stated)] if name in _FROM_BUILD else []
        values = [(value, origin) for value, origin in (*values, *stated) if value not in (None, ())]
        # Single values replace each other, and lists add up.
        for value, origin in values[-1:] if unset is None else values:
            yield name, f"{_spelled(name, value)}  (from {origin})"
        if not values and name in _DEFAULTS:
            yield name, _DEFAULTS[name]
    yield "rules", ", ".join(sorted(selected(workspace.settings.settings_for(path).selection))) or "none"


def _build_of(path: str, workspace: Workspace) -> FileBuild:
    """A header takes its targets and toolkits from the files that include it."""
    own = next(iter(workspace.build.of_file(path)), None) or workspace.build.default_for(path)
    if path not in workspace.named_files or path not in workspace.summaries:
        return own
    effective = workspace.project([path]).unit(path).build
    inherited = ("images", "images_origin", "min_cuda", "min_cuda_origin", "max_cuda")
    return structs.replace(own, **{name: getattr(effective, name) for name in inherited})


def _origin(layer: Layer) -> str:
    if not layer.origin:
        return "the command line"
    return relative(layer.origin) + (f", override for {', '.join(layer.paths.lines)}" if layer.paths else "")


def _from_build(name: str, build: FileBuild, workspace: Workspace, stated: list[tuple[Any, str]]) -> tuple[Any, str]:
    def where(origin: Span | None) -> str:
        if origin is None:
            return "the files that include it, or the build files"
        return f"{relative(origin.path)}:{workspace.files[origin.path].line_of(origin.start)}"

    if name == "archs":
        return tuple(image for image, _ in build.images or ()), where(build.images_origin)
    value = getattr(build, name)
    if name == "defines":
        overridden = {macro for defines, _ in stated for macro, _ in defines}
        value = tuple(define for define in value if define[0] not in overridden)
    elif name == "include_dirs":
        value = tuple(folder for folder in value if all(folder not in folders for folders, _ in stated))
    return value, where(build.min_cuda_origin) if name == "min_cuda" else "the build files"


def _spelled(name: str, value: Any) -> str:
    match name:
        case "archs" | "added_archs":
            return ";".join(arch_entries(value))
        case "defines":
            return " ".join(f"-U{macro}" if body is None else f"-D{macro}={body}" for macro, body in value)
        case "include_dirs":
            return ", ".join(map(relative, value))
        case "check_macros" | "trap_macros":
            return ", ".join(value)
        case "capability_helpers":
            return ", ".join(f"{helper} = {expression}" for helper, expression in value)
        case "selection":
            return "; ".join(f"{verb} {', '.join(rules)}" for verb, rules in value)
        case "vendored":
            return ", ".join(value.lines) or "none"
        case "exclude" | "extend_vendored":
            return ", ".join(line for patterns in value for line in patterns.lines)
        case "baseline":
            return relative(value)
    return str(value).lower()
