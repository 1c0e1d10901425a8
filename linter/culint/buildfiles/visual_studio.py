"""Reads Visual Studio's projects."""

import os
import re
from collections.abc import Iterable, Iterator
from xml.etree import ElementTree

from culint.buildfiles import toolkit_sets
from culint.buildfiles.collector import Collector
from culint.buildfiles.model import FileBuild, Unit
from culint.buildfiles.nvcc_flags import read_flags, requested_images
from culint.buildfiles.units import make_unit, project_default
from culint.cuda.images import Image
from culint.source.files import UnreadableError
from culint.source.paths import absolute
from culint.source.spans import Span

_PAIR = re.compile(r"(compute_\w+),((?:sm|compute)_\w+)")
_INHERITED = "%(CodeGeneration)"


def read_visual_studio(paths: Iterable[str], collector: Collector) -> None:
    units: dict[str, list[Unit]] = {}
    for path in paths:
        try:
            for source, unit in _compiled_by(path, collector):
                units.setdefault(source, []).append(unit)
        except (UnreadableError, ElementTree.ParseError, ValueError, LookupError) as error:
            collector.notice(path, f"not read: {error}")
    is_only_build = not collector.listed
    for source, found in units.items():
        collector.add_build(source, found)
    if units and is_only_build:
        every = (unit for found in units.values() for unit in found)
        collector.add_default(collector.tree.root, project_default(every, toolkit_sets.EVERY_TOOLKIT, None))


def _compiled_by(path: str, collector: Collector) -> Iterator[tuple[str, Unit]]:
    """For all the configurations that build it, together."""
    file = collector.tree.read(path)
    project = ElementTree.fromstring(file.data)
    groups = project.findall("{*}ItemDefinitionGroup")
    for item in project.findall("{*}ItemGroup/{*}CudaCompile"):
        source = absolute(os.path.dirname(path), item.get("Include", "").replace("\\", "/"))
        excluded = {each.get("Condition") for each in item.findall("{*}ExcludedFromBuild") if each.text == "true"}
        if None in excluded:
            continue
        building = (group for group in groups if group.get("Condition") not in excluded)
        shared = _lists_in(each for group in building for each in group.findall("{*}CudaCompile"))
        own = _lists_in([item])
        lists = [*own, *(shared if not own or any(_INHERITED in each for each in own) else ())]
        pairs = [pair for each in lists for pair in _PAIR.findall(each)]
        if source not in collector.tree.paths or not pairs:
            continue
        longest = max(lists, key=len)
        at = max(file.text.find(longest), 0)
        # Another build file that names it leaves the list to its user, so more may ship.
        is_left_open = source in collector.listed and not collector.is_accounted_for(source)
        is_part = is_left_open or any("$(" in each for each in lists)
        settings = FileBuild(is_cuda=True, images_origin=Span(path, at, at + len(longest)), only_tested=is_part)
        yield source, make_unit(settings, _images(pairs), toolkit_sets.EVERY_TOOLKIT)


def _lists_in(items: Iterable[ElementTree.Element]) -> list[str]:
    return [each.text.strip() for item in items for each in item.findall("{*}CodeGeneration") if each.text]


def _images(pairs: Iterable[tuple[str, str]]) -> dict[Image, toolkit_sets.Toolkits]:
    """NVIDIA's build rule embeds the PTX of each pair too."""
    flags = read_flags([f"-gencode=arch={arch},code=[{code},{arch}]" for arch, code in pairs], is_nvcc=True)
    images = (image for _, found in requested_images(flags) for image in found or ())
    return {image: toolkit_sets.that_compile(image.target) for image in images}
