"""The text of a first culint.toml. A value is switched on only where it says just what the build says of every file."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from culint.buildfiles.model import Build, FileBuild
from culint.cuda.archlists import parse_entry
from culint.cuda.configs import DEVICE, of_targets, toolkit_range
from culint.cuda.toolkits import TARGETS, TOOLKITS, Version
from culint.engine.paths import relative
from culint.engine.scope import VENDOR_FOLDERS
from culint.output.spelling import arch_entries, can_be_spelled, toml_value
from culint.output.terminal import printable
from culint.source.files import Files
from culint.source.paths import is_within
from culint.source.spans import Span

_MOST_QUOTES = 12
_LONGEST_QUOTE = 140
_RULES_AND_MACROS = """\
# Rules to add or leave out; `culint rule` lists them.
# extend-select = ["unchecked-launch"]
# ignore = ["stale-workaround"]

# Macros and include folders that the build files do not show.
# defines = ["NDEBUG", "TILE=128"]
# include-dirs = ["include"]
"""
_HELPERS = """\
# Your own helpers, if their definitions are not in this project.
# check-macros = ["MY_CHECK"]
# trap-macros = ["MY_FATAL"]
# capability-helpers = { get_sm_version = "major * 10 + minor" }
"""


def starter_settings(build: Build, paths: Sequence[str], folder: str, files: Files, bundled: Mapping[str, str]) -> str:
    """`bundled` are folders that seem to hold libraries of others, each with the reason."""
    writer = _Writer(build, paths, folder, files)
    heading = "# Settings for culint. What is left out here is read from the build files."
    parts = (heading, "", *writer.targets(), "", *writer.toolkit(), "")
    return "\n".join(
        [*map(printable, parts), _RULES_AND_MACROS, *map(printable, writer.vendored(bundled)), "", _HELPERS]
    )


class _Writer:
    def __init__(self, build: Build, paths: Sequence[str], folder: str, files: Files) -> None:
        self._build, self._folder, self._files = build, folder, files
        self._ignored = [span for each in build.ignored_lists for span in (each.span, *each.others)]
        ways = (
            way
            for path in paths
            for way in build.of_file(path) or [build.of_unlisted(path)]
            if way.is_compiled and (way.is_cuda or (way.is_cuda is None and path.endswith(".cu")))
        )
        self._ways = list(dict.fromkeys(ways)) or [build.default_for(folder)]

    def targets(self) -> Iterator[str]:
        ways = self._ways
        known = [way for way in ways if _entries(way) and not way.only_tested]
        if len({tuple(_entries(way)) for way in ways}) == 1 and known and all(map(_is_exact, known)):
            yield f"# The targets, from {self._where(known[0].images_origin)}."
            yield f"archs = {toml_value(_entries(known[0]))}"
            return
        if known:
            yield "# The targets vary by file or by toolkit, so they are best left to the build files."
        else:
            yield "# The build files do not settle the targets. List those that you ship, to check much more."
        for obstacle in list(dict.fromkeys(way.obstacle for way in ways if way.obstacle))[:3]:
            place = f" ({self._where(obstacle.span)})" if obstacle.span else ""
            yield f"# {'Some are unknown' if known else 'In the way'}: {obstacle.reason}{place}."
        lists = self._stated_lists()
        yield from self._quotes(lists)
        widest = max((_entries_in(self._text(span)) for span in reversed(lists)), key=len, default=[])
        yield f"# archs = {toml_value(_entries(*ways) or widest or ['8.0', '9.0a', '12.0+PTX'])}"

    def _stated_lists(self) -> list[Span]:
        spans = {stated.span for stated in self._build.stated_lists}
        others = {*self._ignored, *(way.images_origin for way in self._ways if way.images_origin)}
        spans |= {other for other in others if not any(map(other.overlaps, spans))}
        inside = (span for span in spans if is_within(span.path, self._folder))
        return sorted(inside, key=lambda span: (span.path.count(os.sep), span))

    def _quotes(self, lists: list[Span]) -> Iterator[str]:
        if lists:
            yield "# The project states these lists:"
        for span in lists[:_MOST_QUOTES]:
            text = self._text(span)
            text = text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "..."
            yield f"#   {self._where(span)}: {text}" + "  (never used)" * any(map(span.overlaps, self._ignored))
        if rest := lists[_MOST_QUOTES:]:
            yield f"#   and {len(rest):,} more"

    def _text(self, span: Span) -> str:
        return " ".join(self._files[span.path].excerpt(span.start, span.end).split())

    def toolkit(self) -> Iterator[str]:
        floors = [(way.min_cuda, way.min_cuda_origin) for way in self._ways]
        oldest, origin = min(floors, key=lambda floor: floor[0] or Version(0, 0))
        used, where_used = self._build.oldest_toolkit_used(self._folder)
        if oldest in TOOLKITS:
            yield f"# The oldest toolkit, from {self._where(origin)}."
            yield f'min-cuda = "{oldest}"'
            return
        yield "# The build files state no oldest toolkit for the whole project. State it, to check much more."
        if used:
            yield f"# The oldest that it is built with is at {self._where(where_used)}."
        yield f'# min-cuda = "{used or "12.0"}"'

    def vendored(self, bundled: Mapping[str, str]) -> Iterator[str]:
        yield f"# Read for context but not reported on, besides {', '.join(VENDOR_FOLDERS)}."
        names = {relative(folder, self._folder): reason for folder, reason in bundled.items()}
        yield from (f"#   {name} {reason}" for name, reason in names.items())
        patterns = ["/" + re.sub(r"[\\*?\[]", r"\\\g<0>", name) for name in names]
        yield f"# extend-vendored = {toml_value(patterns or ['csrc/imported'])}"

    def _where(self, span: Span | None) -> str:
        if span is None:
            return "the build files"
        return f"{relative(span.path, self._folder)}:{self._files[span.path].line_of(span.start)}"


def _entries(*ways: FileBuild) -> list[str]:
    return arch_entries(image for way in ways for image, _ in way.images or () if image.target in TARGETS)


def _entries_in(text: str) -> list[str]:
    images = (image for word in re.findall(r"[\w.+-]+", text) for image in parse_entry(word) or ())
    return arch_entries(image for image in images if image.target in TARGETS)


def _is_exact(way: FileBuild) -> bool:
    """A list in settings pairs each target with every toolkit in range that can compile it."""
    supported = DEVICE & toolkit_range(way.min_cuda, way.max_cuda)
    return all(
        can_be_spelled(image) and not of_targets([image.target]) & supported & ~asked
        for image, asked in way.images or ()
    )
