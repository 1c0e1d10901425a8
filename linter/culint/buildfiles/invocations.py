"""The ways in which a build is run: what CI, a Dockerfile, a preset or the `archs` setting hands to it."""

from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from culint.buildfiles import toolkit_sets
from culint.buildfiles.spellings import is_a_processor, names_arch_list, parse_listed, parse_torch_entry, spell_like
from culint.buildfiles.toolkit_sets import EVERY_TOOLKIT, Toolkits
from culint.cuda.archlists import split_list
from culint.cuda.images import Image
from culint.source.options import Options
from culint.source.spans import Span

# The origin of text that comes from the `archs` setting, which has no place in a build file.
FROM_SETTINGS = Span("", 0, 0)


class Role(StrEnum):
    # A release, or any build that is not known to be for one machine.
    SHIPS = "ships"
    # A build for one test machine. It adds to what ships and never narrows it.
    TESTS = "tests"
    # The `archs` setting, which stands in place of all the others.
    SETTINGS = "settings"


class Given(Struct, frozen=True):
    """An environment variable or a cache entry, with the literals that its value was made from."""

    name: str
    value: str
    origins: tuple[Span, ...] = ()

    def images(self) -> list[Image]:
        """What it asks for, if it is a list of architectures."""
        if is_a_processor(self.name, self.value):
            return []
        parse = parse_torch_entry if self.name == "TORCH_CUDA_ARCH_LIST" and self.value[:1].isalpha() else parse_listed
        entries = [parse(entry) for entry in split_list(self.value)] if names_arch_list(self.name) else []
        return [image for images in entries for image in images or ()] if all(entries) else []


class Invocation(Struct, frozen=True):
    """One run of the build files in `folder`, and of those below it."""

    folder: str
    environment: tuple[Given, ...] = ()
    # What is passed to CMake with -D.
    cache: tuple[Given, ...] = ()
    # The toolkits that it runs with. One with an origin is known to be used, and so counts as supported.
    toolkits: Toolkits = EVERY_TOOLKIT
    toolkit_origin: Span | None = None
    role: Role = Role.SHIPS
    # For `archs`, which does not say under which name the project takes its list.
    archs: tuple[Image, ...] = ()

    def getenv(self, name: str, like: str = "") -> Given | None:
        """`like` is the variable's default, if it has one: `archs` is spelled in the same way."""
        given = next((given for given in reversed(self.environment) if given.name == name), None)
        return given or self.archs_as(name, like)

    def archs_as(self, name: str, like: str = "") -> Given | None:
        if not self.archs or not names_arch_list(name):
            return None
        sample = next((entry for entry in split_list(like) if parse_listed(entry)), None)
        if name in ("CMAKE_CUDA_ARCHITECTURES", "CUDAARCHS"):
            # Projects look for plain numbers in it.
            sample = "80"
        elif sample is None:
            sample = "8.0" if name.endswith("ARCH_LIST") else "80"
        separator = next((mark for mark in ";, " if mark in like.strip()), ";")
        return Given(name, separator.join(entry for entry, _ in spell_like(sample, self.archs)), (FROM_SETTINGS,))

    def lists(self) -> list[Given]:
        return [given for given in (*self.environment, *self.cache) if given.images()]


def from_settings(folder: str, options: Options) -> Iterator[Invocation]:
    """One for each range of toolkits that `archs` has a list for."""
    for first, last, images in options.arch_ranges():
        yield Invocation(folder, toolkits=toolkit_sets.between(first, last), role=Role.SETTINGS, archs=images)


class Combined(NamedTuple):
    images: dict[Image, Toolkits]
    # For the FileBuild's fields of these names.
    only_tested: bool
    follows_archs: bool


def combine(results: Iterable[tuple[Role | None, Mapping[Image, Toolkits]]]) -> Combined:
    """A file's targets, from those that each run gave it. The role of the run with nothing given is None."""
    by_role: dict[Role | None, dict[Image, Toolkits]] = {}
    for role, images in results:
        gathered = by_role.setdefault(role, {})
        for image, toolkits in images.items():
            gathered[image] = gathered.get(image, 0) | toolkits
    if Role.SETTINGS in by_role:
        return Combined(by_role[Role.SETTINGS], False, by_role[Role.SETTINGS] != by_role.get(None))
    together: dict[Image, Toolkits] = {}
    for gathered in by_role.values():
        for image, toolkits in gathered.items():
            together[image] = together.get(image, 0) | toolkits
    return Combined(together, bool(together) and not (by_role.get(None) or by_role.get(Role.SHIPS)), False)
