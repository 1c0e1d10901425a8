"""Gathers what the readers find into one Build."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cache

from msgspec import structs

from culint.buildfiles import toolkit_sets
from culint.buildfiles.file_table import FileTable
from culint.buildfiles.invocations import Invocation, Role, combine, from_settings
from culint.buildfiles.model import (
    Build,
    Entry,
    FileBuild,
    IgnoredList,
    Loss,
    Misspelling,
    Overwrite,
    SplitComparison,
    StatedList,
    ToolkitTest,
)
from culint.buildfiles.opt_outs import protective_opt_outs
from culint.buildfiles.text import text_of
from culint.buildfiles.toolkit_sets import Toolkits
from culint.buildfiles.tree import Tree, with_slashes
from culint.buildfiles.units import covering, make_unit
from culint.cuda.images import Image
from culint.cuda.toolkits import FIRST_AND_LAST_TOOLKIT, Target, Version
from culint.source.options import Options
from culint.source.paths import is_within
from culint.source.spans import Span

_SPELLING = re.compile(r"(?:(?:sm|compute)_)?(?<![\d.])(\d{1,3})\.?(\d)(?!\d)([a-z]?)(?:\+PTX|-real|-virtual)?")


class Collector(FileTable):
    def __init__(self, tree: Tree, options_for: Callable[[str], Options]) -> None:
        super().__init__(tree)
        self.options_for = cache(options_for)
        self.macro_names: set[str] = set()
        self.misspellings: list[Misspelling] = []
        self.ignored_lists: list[IgnoredList] = []
        self.stated_lists: list[StatedList] = []
        self.not_for_windows: dict[str, Span | None] = {}
        self.overwrites: list[Overwrite] = []
        self.losses: list[Loss] = []
        self.toolkit_tests: list[ToolkitTest] = []
        self.split_comparisons: list[SplitComparison] = []
        self._invocations: dict[Invocation, None] = {}
        self._entries: dict[tuple[Span, Target], Entry] = {}
        self._notices: dict[str, None] = {}
        self._located: dict[tuple[Target, tuple[Span, ...]], Span | None] = {}
        self.switched_invocations: dict[Invocation, None] = {}
        self.variables_read: set[str] = set()
        # Spent by all the runs of scripts.
        self.steps = 0

    def notice(self, path: str, message: str, offset: int | None = None) -> None:
        line = "" if offset is None else f":{self.tree.read(path).line_of(offset)}"
        self._notices[f"{with_slashes(os.path.relpath(path, self.tree.root))}{line}: {message}"] = None

    def note_macro_names(self, text: str) -> None:
        """Any -D in a build file counts, wherever it stands."""
        self.macro_names.update(re.findall(r"-D[ \t]?([A-Za-z_]\w*)", text))

    def add_invocation(self, invocation: Invocation) -> None:
        """To be called before the build that it runs is read. It need not give a list: a toolkit alone counts too."""
        self._invocations[invocation] = None

    def withdraw_invocations(self, like: Invocation) -> None:
        """A script takes these lists and runs CMake with options of its own, so CMake never gets them bare."""
        for found in list(self._invocations):
            if found.folder == like.folder and not found.cache and found.lists() and found.lists() == like.lists():
                del self._invocations[found]

    def invocations_for(self, folder: str) -> list[Invocation]:
        """The runs to follow for a build in this folder, beside the one with nothing given."""
        stated = [found for found in self._invocations if is_within(folder, found.folder)]
        if any(found.role == Role.SETTINGS for found in stated):
            # One build tool has already translated the setting for the next.
            return stated
        return [*stated, *from_settings(folder, self.options_for(os.path.join(folder, "")))]

    def in_range(self, path: str) -> Toolkits:
        options = self.options_for(path)
        return toolkit_sets.between(options.min_cuda, options.max_cuda)

    def add_entry(self, span: Span, target: Target, asked: Toolkits = 0, floor_origin: Span | None = None) -> None:
        """Note a list entry, and the toolkits under which the build passes it to nvcc."""
        options = self.options_for(span.path)
        if options.min_cuda is None and asked & 1:
            # Nothing says how old a toolkit may be, so none can be blamed for not knowing the target yet.
            first = FIRST_AND_LAST_TOOLKIT.get(target)
            asked &= toolkit_sets.between(first[0] if first else None, None)
        earlier = self._entries.get((span, target), Entry(span, target))
        origin = None if options.min_cuda else earlier.floor_origin or floor_origin
        self._entries[span, target] = Entry(span, target, earlier.asked | asked & self.in_range(span.path), origin)

    def add_misspelling(self, text: str, origins: tuple[Span, ...], fault: tuple[str, str] | None) -> None:
        """Note a message and a remedy, if there is a fault, at the literal that spells `text` or else its number."""
        places = [origin for origin in reversed(origins) if origin.path] if fault else []
        for sought in (text, *re.findall(r"\d[\d.]*", text)[-1:]):
            for origin in places:
                if fault and (at := self.tree.read(origin.path).text.find(sought, origin.start, origin.end)) >= 0:
                    self.misspellings.append(Misspelling(Span(origin.path, at, at + len(sought)), *fault))
                    return

    def has_archs(self, folder: str) -> bool:
        return self.options_for(os.path.join(folder, "")).archs is not None

    def locate(self, target: Target, origins: tuple[Span, ...]) -> Span | None:
        """Where a target is spelled, among the literals that a value was made from."""
        if (target, origins) not in self._located:
            self._located[target, origins] = self._search(target, origins)
        return self._located[target, origins]

    def _search(self, target: Target, origins: tuple[Span, ...]) -> Span | None:
        for exact in (True, False):
            for origin in (origin for origin in origins if origin.path):
                for match in _SPELLING.finditer(self.tree.read(origin.path).text, origin.start, origin.end):
                    # A build may add a suffix to a list's entry, or change it, but not in what is spelled for nvcc.
                    is_final = exact or (match[3] and match[0].startswith(("sm_", "compute_")))
                    if int(match[1] + match[2]) == target.number and (not is_final or match[3] == target.suffix):
                        return Span(origin.path, *match.span())
        return None

    def _take_in_invocations(self) -> dict[str, tuple[Version, Span | None]]:
        """Check the given lists, and use them where no build was read. Returns each folder's oldest toolkit."""
        oldest: dict[str, tuple[Version, Span | None]] = {}
        lists: dict[str, list[tuple[Role, dict[Image, Toolkits], Span | None]]] = {}
        for invocation in self._invocations:
            folder, toolkits = invocation.folder, invocation.toolkits
            first = toolkit_sets.oldest(toolkits)
            if first and invocation.toolkit_origin and (folder not in oldest or first < oldest[folder][0]):
                oldest[folder] = first, invocation.toolkit_origin
            is_unread = not any(is_within(other, folder) or is_within(folder, other) for other in self._defaults)
            for given in invocation.lists() if invocation.role != Role.SETTINGS else ():
                if is_unread and self._is_for_a_dependency(given.name, folder):
                    continue
                spans = {image.target: self.locate(image.target, given.origins) for image in given.images()}
                for target, span in spans.items():
                    if span:
                        asked = toolkits if is_unread and invocation.toolkit_origin else 0
                        self.add_entry(span, target, asked, invocation.toolkit_origin)
                if origin := covering(spans.values()):
                    self.stated_lists.append(StatedList(origin, str(given.name), str(given.value)))
                if is_unread:
                    images = dict.fromkeys(given.images(), toolkits)
                    lists.setdefault(folder, []).append((invocation.role, images, origin))
        for folder, found in lists.items():
            images, only_tested, _ = combine((role, images) for role, images, _ in found)
            origin = max(found, key=lambda each: len(each[1]))[2]
            settings = FileBuild(images_origin=origin, only_tested=only_tested)
            self.add_default(folder, make_unit(settings, images, toolkit_sets.EVERY_TOOLKIT))
        return oldest

    def _newest_used(self) -> dict[str, Version]:
        named = ((toolkit_sets.oldest(each.toolkits), each.folder) for each in self._invocations if each.toolkit_origin)
        return {folder: toolkit for toolkit, folder in sorted(each for each in named if each[0]) if toolkit}

    def _is_for_a_dependency(self, name: str, folder: str) -> bool:
        """Installing a package builds others too. Their variables bear their names, as in NAME_CUDA_ARCHS."""
        owner = re.match(r"(?!TORCH|CUDA|CMAKE|GPU|NVCC|SM|ARCH|COMPUTE|BUILD|TARGET)([A-Z0-9]+)_", name)
        manifests = [os.path.join(folder, each) for each in ("pyproject.toml", "setup.py")]
        texts = [text_of(path, self.tree).upper() for path in manifests if path in self.tree.paths]
        if not owner or not texts or name in self.variables_read:
            return False
        return not any(re.search(rf"NAME\s*=\s*.{owner[1]}", text) for text in texts)

    def finish(self) -> Build:
        oldest_used = self._take_in_invocations()
        for folder in [folder for folder in self._defaults if self.has_archs(folder)]:
            if not self._yield_to_archs(folder):
                self.notice(folder, "`archs` is not used, as each file has its own list; `[[overrides]]` forces one")
        return structs.replace(
            self._as_build(),
            oldest_used=oldest_used,
            newest_used=self._newest_used(),
            not_for_windows=self.not_for_windows,
            inputs=tuple(sorted(self.tree.inputs)),
            notices=tuple(self._notices),
            macro_names=frozenset(filter(str.isidentifier, self.macro_names)),
            protective_opt_outs=frozenset(protective_opt_outs(self.texts_read)),
            entries=tuple(self._entries.values()),
            misspellings=tuple(dict.fromkeys(self.misspellings)),
            ignored_lists=tuple(dict.fromkeys(self.ignored_lists)),
            stated_lists=tuple(dict.fromkeys(self.stated_lists)),
            overwrites=tuple(dict.fromkeys(self.overwrites)),
            losses=_merged(self.losses),
            toolkit_tests=tuple(self.toolkit_tests),
            split_comparisons=tuple(self.split_comparisons),
        )


def _merged(losses: Iterable[Loss]) -> tuple[Loss, ...]:
    """One for each entry and GPU, however many calls lose it."""
    merged: dict[tuple[Span, Target], Loss] = {}
    for loss in losses:
        first = merged.get((loss.entry, loss.target), loss)
        merged[loss.entry, loss.target] = structs.replace(first, toolkits=first.toolkits | loss.toolkits)
    return tuple(merged.values())
