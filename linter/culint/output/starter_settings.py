"""The text of a first culint.toml.

Settings win over build files, so a value is switched on only where it says just what the build says of every file.
"""

import re
from collections.abc import Iterator, Sequence

from culint.buildfiles.model import Build, FileBuild
from culint.cuda.configs import DEVICE, of_targets, toolkit_range
from culint.cuda.toolkits import TARGETS, TOOLKITS, Version
from culint.engine.paths import relative
from culint.engine.scope import VENDOR_FOLDERS
from culint.output.spelling import arch_entries, can_be_spelled, toml_value
from culint.output.terminal import printable
from culint.source.files import Files
from culint.source.spans import Span

_MOST_PATHS = 20
_OTHER_SETTINGS = f"""\
# Rules to add or leave out; `culint rule` lists them.
# extend-select = ["unchecked-launch"]
# ignore = ["stale-workaround"]

# Macros and include folders that the build files do not show.
# defines = ["NDEBUG", "TILE=128"]
# include-dirs = ["include"]

# Read for context but not reported on, besides {", ".join(VENDOR_FOLDERS)}.
# extend-vendored = ["csrc/imported"]

# Your own helpers, if their definitions are not in this project.
# check-macros = ["MY_CHECK"]
# trap-macros = ["MY_FATAL"]
# capability-helpers = {{ get_sm_version = "major * 10 + minor" }}
"""


def starter_settings(build: Build, paths: Sequence[str], folder: str, files: Files) -> str:
    builds = {
        path: [way for way in build.of_file(path) or [build.default_for(path)] if way.is_cuda is not False]
        for path in paths
        if path.endswith(".cu") or any(way.is_cuda for way in build.of_file(path))
    }
    ways = list({id(way): way for each in builds.values() for way in each}.values()) or [build.default_for(folder)]

    def where(origin: Span | None) -> str:
        if origin is None:
            return "the build files"
        return printable(f"{relative(origin.path, folder)}:{files[origin.path].line_of(origin.start)}")

    lines = [
        "# Settings for culint. They win over the build files: delete a value to have it read from them again.",
        "",
    ]
    lists = {tuple(_entries(way)) for way in ways}
    known = [way for way in ways if _entries(way)]
    if not known:
        lines += ["# The build files do not settle the targets. List those that you ship, to check much more."]
        lines += ['# archs = ["8.0", "9.0a", "12.0+PTX"]']
    elif len(lists) == 1 and all(map(_is_exact, known)):
        lines += [f"# The targets, from {where(known[0].images_origin)}.", f"archs = {toml_value(_entries(known[0]))}"]
    else:
        every = _entries(*known)
        lines += [
            "# The targets vary by file or by toolkit, so they are best left to the build files. These all occur:"
        ]
        lines += [f"# archs = {toml_value(every)}"]

    oldest = {way.min_cuda for way in ways}
    lowest = min((way for way in ways if way.min_cuda), key=lambda way: way.min_cuda or Version(0, 0), default=None)
    if lowest is None or lowest.min_cuda not in TOOLKITS:
        lines += ["", "# The build files name no oldest toolkit that culint knows. State it, to check much more."]
        lines += ['# min-cuda = "12.0"']
    else:
        varies = len(oldest) > 1
        lines += ["", f"# The oldest toolkit, from {where(lowest.min_cuda_origin)}." + " It varies by file." * varies]
        lines += ["# " * varies + f'min-cuda = "{lowest.min_cuda}"']
    lines += ["", _OTHER_SETTINGS]
    if len(lists) > 1:
        lines += _overrides(builds, folder)
    return "\n".join(lines)


def _entries(*ways: FileBuild) -> list[str]:
    return arch_entries(image for way in ways for image, _ in way.images or () if image.target in TARGETS)


def _is_exact(way: FileBuild) -> bool:
    """A list in settings pairs each target with every toolkit in range that can compile it."""
    supported = DEVICE & toolkit_range(way.min_cuda, way.max_cuda)
    return all(
        can_be_spelled(image) and not of_targets([image.target]) & supported & ~asked
        for image, asked in way.images or ()
    )


def _overrides(builds: dict[str, list[FileBuild]], folder: str) -> Iterator[str]:
    by_list: dict[tuple[str, ...], list[str]] = {}
    for path, ways in builds.items():
        entries = _entries(*ways)
        pattern = "/" + re.sub(r"[\\*?\[]", r"\\\g<0>", relative(path, folder))
        by_list.setdefault(tuple(entries), []).append(pattern)
    for archs, patterns in sorted(by_list.items()):
        if archs:
            rest = len(patterns) - _MOST_PATHS
            yield "# [[overrides]]"
            yield printable(f"# paths = {toml_value(patterns[:_MOST_PATHS])}") + f"  # and {rest:,} more" * (rest > 0)
            yield f"# archs = {toml_value(list(archs))}\n"
