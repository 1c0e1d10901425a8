"""Making the units that readers give to files and folders."""

from collections.abc import Iterable, Mapping

from msgspec import structs

from culint.buildfiles import toolkit_sets
from culint.buildfiles.model import (
    FileBuild,
    Unit,
)
from culint.buildfiles.toolkit_sets import Toolkits
from culint.cuda.images import Image
from culint.cuda.toolkits import TARGETS, Target
from culint.source.spans import Span


def make_unit(settings: FileBuild, images: Mapping[Image, Toolkits], toolkits: Toolkits) -> Unit:
    """A unit that is built under `toolkits`. It keeps only images that exist."""
    kept = {
        image: asked & toolkit_sets.that_compile(image.target) & toolkit_sets.that_compile(image.virtual)
        for image, asked in images.items()
        if image.target in TARGETS
    }
    ordered = sorted((item for item in kept.items() if item[1]), key=lambda item: (item[0].target, not item[0].real))
    floor = toolkit_sets.oldest(toolkits)
    settings = structs.replace(
        settings,
        images_origin=settings.images_origin if ordered else None,
        obstacle=None if ordered and not settings.only_tested else settings.obstacle,
        min_cuda=floor,
        min_cuda_origin=settings.min_cuda_origin if floor else None,
        max_cuda=toolkit_sets.newest(toolkits),
    )
    return Unit(settings, tuple(ordered) or None)


def project_default(units: Iterable[Unit], toolkits: Toolkits, floor_origin: Span | None) -> Unit:
    """What a project's unlisted files get: its widest list of targets, and all of its include folders."""
    units = list(units)
    distinct = list({id(unit): unit for unit in units}.values())
    # The few files with a list of their own say nothing about the many without.
    is_typical = 2 * sum(unit.images is not None for unit in units) >= len(units)
    following = [unit for unit in distinct if unit.settings.follows_archs]
    widest = max((following or distinct) if is_typical else (), key=_width, default=Unit(FileBuild()))
    include_dirs = tuple(dict.fromkeys(folder for unit in distinct for folder in unit.settings.include_dirs))
    settings = FileBuild(
        images_origin=widest.settings.images_origin,
        obstacle=next((unit.settings.obstacle for unit in distinct if unit.settings.obstacle), None),
        listings=widest.settings.listings,
        only_tested=widest.settings.only_tested,
        # A file without a list takes `archs` whole, which no derived list is wider than.
        follows_archs=widest.settings.follows_archs and all(unit.images for unit in distinct),
        min_cuda_origin=floor_origin,
        include_dirs=include_dirs,
    )
    return make_unit(settings, dict(widest.images or ()), toolkits)


def with_images_of(project: Unit, host_code: Unit) -> Unit:
    """Host code runs on whichever GPUs its project is built for."""
    return Unit(host_code.settings.with_targets_of(project.settings), project.images)


def targets_of(unit: Unit) -> set[Target]:
    return {image.target for image, _ in unit.images or ()}


def _width(unit: Unit) -> tuple[int, int]:
    """Lists rank by the generations that they cover, then by their plain targets."""
    targets = targets_of(unit)
    return len({target.capability.major for target in targets}), sum(not target.suffix for target in targets)


def covering(spans: Iterable[Span | None]) -> Span | None:
    """The list that holds most of some entries: the longest run of them that stand close together."""
    runs: list[list[Span]] = []
    for span in sorted({span for span in spans if span}):
        if not runs or runs[-1][-1].path != span.path or span.start - runs[-1][-1].end > _LIST_GAP:
            runs.append([])
        runs[-1].append(span)
    longest = max(runs, key=len, default=None)
    return Span(longest[0].path, longest[0].start, longest[-1].end) if longest else None


_LIST_GAP = 32
