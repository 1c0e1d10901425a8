"""`culint check --show-settings`."""

from collections.abc import Iterator
from typing import Any

from culint.buildfiles.model import NO_BUILD, FileBuild
from culint.cli.main import CLEAN
from culint.cli.reporting import tell
from culint.cuda.configs import DEVICE, OF_TARGET, OF_TOOLKIT, Configs, toolkits_in
from culint.cuda.images import Image
from culint.cuda.toolkits import NEWEST_TOOLKIT, can_compile
from culint.diagnostics.wording import describe_toolkits
from culint.engine.catalogue import selected
from culint.engine.check import Request, open_workspaces
from culint.engine.paths import relative
from culint.engine.scope import VENDOR_FOLDERS
from culint.engine.settings import NO_SETTINGS
from culint.engine.settings_files import Layer
from culint.engine.workspace import Workspace
from culint.output.spelling import arch_entries
from culint.output.terminal import printable
from culint.preprocess.unit_build import UnitBuild, merged
from culint.source.spans import Span

_DEFAULT_VENDORED = f"{', '.join(VENDOR_FOLDERS)}  (default)"
# Settings that `_of_build` shows, together with what the build files make of them.
_MERGED = ("archs", "archs_by_toolkit", "forces_archs", "min_cuda", "max_cuda")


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
    own = next(iter(workspace.build.of_file(path)), None) or workspace.build.default_for(path)
    yield from _of_build(workspace, path, own, layers)
    for name in (name for name in NO_SETTINGS.__struct_fields__ if name not in _MERGED):
        unset = getattr(NO_SETTINGS, name)
        stated = [(value, _origin(layer)) for layer in layers if (value := getattr(layer.settings, name)) != unset]
        values = [(value, origin) for value, origin in (_from_flags(name, own, stated), *stated) if value != ()]
        # Single values replace each other, and lists add up.
        for value, origin in values[-1:] if unset is None else values:
            yield name, f"{_spelled(name, value)}  (from {origin})"
        if not values and name == "vendored":
            yield name, _DEFAULT_VENDORED
    yield "rules", ", ".join(sorted(selected(workspace.settings.settings_for(path).selection))) or "none"


def _of_build(workspace: Workspace, path: str, own: FileBuild, layers: list[Layer]) -> Iterator[tuple[str, str]]:
    """A header takes its targets and toolkits from the files that include it."""
    options, model = workspace.settings.options_for(path), workspace.build
    if path in workspace.named_files and path in workspace.summaries:
        build = workspace.project([path]).unit(path).build
    else:
        build = merged(own, options, model.stated_floor(path, own), model.oldest_toolkit_used(path), True)

    def source(span: Span | None, name: str) -> str:
        if span:
            return f"{relative(span.path)}:{workspace.files[span.path].line_of(span.start)}"
        stating = [layer for layer in layers if getattr(layer.settings, name)]
        stating = [layer for layer in stating if name == "archs" and layer.settings.forces_archs] or stating
        return _origin(stating[-1]) if stating else "the files that include it, or the build files"

    lists = _lists_by_toolkit(build)
    for rows, images in lists:
        origin = source(build.listing_of(rows) if len(lists) > 1 else build.images_origin, "archs")
        if own.follows_archs and not options.forces_archs:
            origin = f"{source(None, 'archs')}, through the build files"
        entries = "at least " * (build.images is None) + ";".join(arch_entries(images))
        yield "archs", entries + f" with {describe_toolkits(rows)}" * (len(lists) > 1) + f"  (from {origin})"
    if build.images is None:
        obstacle = build.obstacle or NO_BUILD
        place = f" ({source(obstacle.span, 'archs')})" if obstacle.span else ""
        yield "archs", f"{'unknown' if build.is_compiled else 'none'}: {obstacle.reason}{place}"
    if build.min_cuda is None:
        yield "min_cuda", "unknown"
    else:
        kind = "" if build.stated_min == build.min_cuda else "; errors are judged from it, but it makes no code stale"
        yield "min_cuda", f"{build.min_cuda}  (from {source(build.min_cuda_origin, 'min_cuda')}{kind})"
    if build.max_cuda is None:
        yield "max_cuda", f"{NEWEST_TOOLKIT}  (the newest known)"
    else:
        origin = source(None, "max_cuda") if build.max_cuda == options.max_cuda else "the build files"
        yield "max_cuda", f"{build.max_cuda}  (from {origin})"


def _lists_by_toolkit(build: UnitBuild) -> list[tuple[Configs, set[Image]]]:
    """A new line starts where the list changes by more than the targets that a toolkit has."""
    ranges: list[tuple[Configs, set[Image]]] = []
    images = build.images or build.some_images
    for toolkit in toolkits_in(build.supported_toolkits):
        row = OF_TOOLKIT[toolkit]
        asked = {image for image, rows in images if rows & row and can_compile(toolkit, image.target)}
        rows, listed = ranges[-1] if ranges else (0, set())
        differing = (image.target for image in asked ^ listed)
        if ranges and all(
            not can_compile(toolkit, target) or not rows & DEVICE & OF_TARGET[target] for target in differing
        ):
            ranges[-1] = rows | row, listed | asked
        elif asked or ranges:
            ranges.append((row, asked))
    return [(rows, listed) for rows, listed in ranges if listed]


def _origin(layer: Layer) -> str:
    if not layer.origin:
        return "the command line"
    return relative(layer.origin) + (f", override for {', '.join(layer.paths.lines)}" if layer.paths else "")


def _from_flags(name: str, build: FileBuild, stated: list[tuple[Any, str]]) -> tuple[Any, str]:
    """What the build's flags give to a setting, apart from what is stated again."""
    value: tuple[Any, ...] = ()
    if name == "defines":
        overridden = {macro for defines, _ in stated for macro, _ in defines}
        value = tuple(define for define in build.defines if define[0] not in overridden)
    elif name == "include_dirs":
        value = tuple(folder for folder in build.include_dirs if all(folder not in folders for folders, _ in stated))
    return value, "the build files"


def _spelled(name: str, value: Any) -> str:
    match name:
        case "added_archs":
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
