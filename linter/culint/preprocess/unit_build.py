"""What a file is compiled for, once the build files and the settings have both had their say."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain, groupby

from msgspec import Struct, structs

from culint.buildfiles.model import ONLY_TESTED, FileBuild, Floor, Listing
from culint.buildfiles.toolkit_sets import as_configs
from culint.cuda.configs import (
    DEVICE,
    GRID,
    HOST,
    OF_TARGET,
    OF_TOOLKIT,
    PLAIN_CXX,
    Configs,
    toolkit_range,
    toolkits_in,
    union,
    whole_columns,
    whole_rows,
)
from culint.cuda.images import Image
from culint.cuda.toolkits import Version
from culint.source.options import Options
from culint.source.spans import Span
from culint.source.unknowns import Unknown

Images = tuple[tuple[Image, Configs], ...]


class UnitBuild(Struct, frozen=True, dict=True, cache_hash=True):
    """One way in which a file is compiled. None means unknown."""

    images: Images | None
    images_origin: Span | None
    # The oldest supported toolkit, which errors are judged from: a stated minimum, or else one that is built with.
    min_cuda: Version | None
    min_cuda_origin: Span | None
    max_cuda: Version | None
    is_cuda: bool
    defines: tuple[tuple[str, str], ...] = ()
    separable: bool = False
    has_fatal_warnings: bool = False
    # The minimum that the project states for all of itself. Code is stale only against this one.
    stated_min: Version | None = None
    stated_min_origin: Span | None = None
    # No older toolkit can compile the file.
    oldest_possible: Version | None = None
    # Where `images` is unknown: those that are built in any case, and what is in the way of knowing the rest.
    some_images: Images = ()
    obstacle: Unknown | None = None
    is_compiled: bool = True
    listings: tuple[Listing, ...] = ()

    @cached_property
    def toolkits(self) -> Configs:
        """The whole rows of the toolkits that may be used."""
        return toolkit_range(self.oldest_possible, self.max_cuda)

    @cached_property
    def supported_toolkits(self) -> Configs:
        """Without an oldest one, these are all that may be used."""
        return self.toolkits & toolkit_range(self.min_cuda, None)

    @property
    def host_pass(self) -> Configs:
        return HOST if self.is_cuda else PLAIN_CXX

    @cached_property
    def compiled_images(self) -> dict[Image, Configs]:
        """Each image, with the whole rows of the toolkits that surely build it.

        With no oldest toolkit known, that is only the newest one that can.
        """
        compiled: dict[Image, Configs] = {}
        able: dict[Image, Configs] = {}
        for image, asked in self.images or self.some_images:
            able[image] = self.supported_toolkits
            for target in (image.virtual, image.target):
                able[image] &= whole_rows(DEVICE & OF_TARGET.get(target, 0))
            if rows := asked & able[image]:
                compiled[image] = compiled.get(image, 0) | rows
        return compiled if self.min_cuda else _without_lower_rungs(compiled, able)

    @cached_property
    def supported(self) -> Configs:
        """The passes that the project surely runs. No device pass is among them if no target is known."""
        if not self.is_compiled:
            return 0
        device = union(rows & OF_TARGET[image.virtual] for image, rows in self.compiled_images.items())
        rows = self.supported_toolkits if self.min_cuda else _newest(self.toolkits)
        if device and self.min_cuda:
            # A supported toolkit for which no list is known still compiles the host code.
            rows &= whole_rows(device | DEVICE & whole_columns(device) & self._unlisted_rows)
        elif device:
            rows = whole_rows(device)
        return rows & self.host_pass | (device if self.is_cuda else 0)

    @cached_property
    def possible(self) -> Configs:
        """The passes that nothing rules out."""
        device = DEVICE
        if self.images is not None:
            unlisted = self._unlisted_rows
            device &= union((asked | unlisted) & OF_TARGET.get(image.virtual, 0) for image, asked in self.images)
        return self.toolkits & (self.host_pass | (device if self.is_cuda else 0))

    @cached_property
    def _unlisted_rows(self) -> Configs:
        """Toolkits for which no list is known, as when only CI gives lists. Any of the targets may meet them."""
        return self.toolkits & ~union(asked for _, asked in self.images or self.some_images)

    def listing_of(self, configs: Configs) -> Span | None:
        """The entry of a list that asks for one of these passes or GPUs, under the newest toolkit that has one."""
        matches = [
            (toolkits_in(inside)[-1], -at, listing.span)
            for at, listing in enumerate(self.listings)
            if (inside := configs & OF_TARGET.get(listing.target, 0) & as_configs(listing.toolkits))
        ]
        return max(matches)[2] if matches else self.images_origin


def _newest(rows: Configs) -> Configs:
    return union(OF_TOOLKIT[toolkit] for toolkit in toolkits_in(rows)[-1:])


def _without_lower_rungs(asked: dict[Image, Configs], able: dict[Image, Configs]) -> dict[Image, Configs]:
    """Each image under its newest toolkit. A table that gives old toolkits other targets does not support those."""
    newest = {image: toolkits_in(rows)[-1] for image, rows in asked.items()}
    top = max(newest.values(), default=None)
    common = [toolkit for toolkit, row in OF_TOOLKIT.items() if all(rows & row for rows in asked.values())]
    return {
        image: OF_TOOLKIT[last]
        for image, last in newest.items()
        if last == top or (top and last == toolkits_in(able[image])[-1] and (common or last.major + 1 >= top.major))
    }


def merged(build: FileBuild, options: Options, stated: Floor, used: Floor, looks_like_cuda: bool) -> UnitBuild:
    """`stated` is the minimum of the file's whole project, and `used` the oldest toolkit that it is built with."""
    has_list = build.images is not None and not (build.only_tested and options.archs)
    takes_archs = options.forces_archs or (build.is_compiled and not has_list)
    if takes_archs and (given := _stated_images(options)):
        build = structs.replace(build.without_targets(), images=given, obstacle=None, is_compiled=True)
    max_cuda = min(filter(None, (options.max_cuda, build.max_cuda)), default=None)
    stated = _latest([(options.min_cuda, None), stated])
    bound = _latest([stated, (build.min_cuda, build.min_cuda_origin)])
    is_used_one_oldest = stated[0] is None and used[0] and (max_cuda is None or used[0] <= max_cuda)
    supported = _latest([bound, used]) if is_used_one_oldest else bound
    is_whole_list = build.is_compiled and not build.only_tested
    return UnitBuild(
        images=build.images if is_whole_list else None,
        images_origin=build.images_origin,
        min_cuda=supported[0] if build.is_compiled else None,
        min_cuda_origin=supported[1],
        max_cuda=max_cuda,
        is_cuda=looks_like_cuda if build.is_cuda is None else build.is_cuda,
        defines=build.defines,
        separable=build.separable,
        has_fatal_warnings=build.has_fatal_warnings,
        stated_min=stated[0],
        stated_min_origin=stated[1],
        oldest_possible=bound[0],
        some_images=(build.images or ()) if build.only_tested else (),
        obstacle=build.obstacle or (ONLY_TESTED if build.only_tested else None),
        is_compiled=build.is_compiled,
        listings=build.listings,
    )


def _stated_images(options: Options) -> Images:
    images = dict.fromkeys(options.added_archs, GRID)
    for first, last, listed in options.arch_ranges():
        rows = toolkit_range(first, last) if first or last else GRID
        images.update({image: images.get(image, 0) | rows for image in listed})
    return tuple(images.items())


def _latest(floors: Iterable[Floor]) -> Floor:
    return max(floors, key=_release)


def _release(floor: Floor) -> Version:
    return floor[0] or Version(0, 0)


def together(builds: tuple[UnitBuild, ...]) -> UnitBuild:
    """All of a file's ways of being compiled, as one."""
    builds = tuple(build for build in builds if build.is_compiled) or builds
    cuda = [build for build in builds if build.is_cuda] or builds
    known = [build for build in cuda if build.images is not None]
    supported = min(((build.min_cuda, build.min_cuda_origin) for build in builds), key=_release)
    stated = min(((build.stated_min, build.stated_min_origin) for build in builds), key=_release)
    newest = [build.max_cuda for build in builds if build.max_cuda]
    lists = (next(same).images or () for _, same in groupby(known, lambda build: build.images))
    some = tuple(dict.fromkeys(image for build in cuda for image in build.some_images))
    return UnitBuild(
        images=tuple(dict.fromkeys(chain(*lists, some))) if known else None,
        images_origin=(known or cuda)[0].images_origin,
        min_cuda=supported[0],
        min_cuda_origin=supported[1],
        max_cuda=max(newest) if len(newest) == len(builds) else None,
        is_cuda=cuda[0].is_cuda,
        separable=any(build.separable for build in builds),
        has_fatal_warnings=any(build.has_fatal_warnings for build in builds),
        stated_min=stated[0],
        stated_min_origin=stated[1],
        oldest_possible=min(((build.oldest_possible, None) for build in builds), key=_release)[0],
        some_images=() if known else some,
        obstacle=None if known else next((build.obstacle for build in cuda if build.obstacle), None),
        is_compiled=builds[0].is_compiled,
        listings=tuple(dict.fromkeys(listing for build in cuda for listing in build.listings)),
    )
