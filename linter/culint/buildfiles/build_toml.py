"""Reads the build.toml of Hugging Face's kernel builder."""

import os
import re
import tomllib
from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct

from culint.buildfiles import toolkit_sets
from culint.buildfiles.collector import Collector
from culint.buildfiles.model import LEFT_OUT_FOR_ARCHS, FileBuild, Listing, Loss, Unit
from culint.buildfiles.nvcc_flags import read_flags, requested_images, settings_from
from culint.buildfiles.spellings import parse_listed
from culint.buildfiles.toolkit_sets import Toolkits
from culint.buildfiles.tree import COMPILED_SUFFIXES, absolute
from culint.buildfiles.units import covering, make_unit, project_default
from culint.buildfiles.unknowns import TooDynamicError
from culint.cuda.archlists import parse_list
from culint.cuda.images import Image, runs_on
from culint.cuda.toolkits import TARGETS, Target, Version
from culint.source.files import UnreadableError
from culint.source.spans import Span

# The builder's own targets, with the first and last toolkit that it uses them for.
_BUILDER_LISTS = (
    ("7.0 7.2 7.5 8.0 8.6 8.7 8.9 9.0+PTX", None, Version(12, 6)),
    ("7.0 7.2 7.5 8.0 8.6 8.7 8.9 9.0 10.0 10.1 12.0+PTX", Version(12, 8), Version(12, 9)),
    ("7.5 8.0 8.6 8.7 8.9 9.0 10.0 11.0 12.0 12.1+PTX", Version(13, 0), None),
)


class _Bounds(Struct):
    minver: str | None = None
    maxver: str | None = None


class _General(Struct, rename="kebab"):
    cuda: _Bounds = msgspec.field(default_factory=_Bounds)
    cuda_minver: str | None = None
    cuda_maxver: str | None = None


class _Section(Struct, rename="kebab"):
    backend: str = "cuda"
    src: list[str] = []
    include: list[str] = []
    cuda_capabilities: list[str] | None = None
    cuda_minver: str | None = None
    cuda_flags: list[str] = []
    cxx_flags: list[str] = []


class _Manifest(Struct):
    general: _General = msgspec.field(default_factory=_General)
    kernel: dict[str, _Section] = {}
    torch: _Section = msgspec.field(default_factory=_Section)


def read_build_toml(path: str, collector: Collector) -> None:
    try:
        source = collector.tree.read(path)
        if "kernel" not in source.text:
            return
        collector.note_macro_names(source.text)
        manifest = msgspec.convert(tomllib.loads(source.excerpt(source.line_starts[0], len(source.data))), _Manifest)
        _Reader(path, source.text, collector).read(manifest)
    except (UnreadableError, TooDynamicError, ValueError, msgspec.ValidationError, RecursionError) as error:
        collector.notice(path, f"not read: {error}")
        collector.add_default(os.path.dirname(path), Unit(FileBuild()))


class _Reader:
    def __init__(self, path: str, text: str, collector: Collector) -> None:
        self._path = path
        # tomllib keeps no positions, so keys are looked up in the text, with its comments blanked.
        self._text = re.sub(r"""("[^"\n]*"|'[^'\n]*')|#.*""", lambda match: match[1] or " " * len(match[0]), text)
        self._folder = os.path.dirname(path)
        self._collector = collector
        options = collector.options_for(path)
        self._has_archs = options.archs is not None
        self._own_lists = [
            (toolkit_sets.between(first, last), (*parse_list(listed), *options.added_archs))
            for listed, first, last in _BUILDER_LISTS
        ]
        given = [(toolkit_sets.between(first, last), images) for first, last, images in options.arch_ranges()]
        self._lists = given or self._own_lists

    def read(self, manifest: _Manifest) -> None:
        general = manifest.general
        toolkits = _between(general.cuda.minver or general.cuda_minver, general.cuda.maxver or general.cuda_maxver)
        floor_origin = self._find(r"general(?:\.cuda)?", "(?:cuda-)?minver")
        kernels = {name: kernel for name, kernel in manifest.kernel.items() if kernel.backend == "cuda"}
        units = [self._kernel(name, kernel, toolkits, floor_origin) for name, kernel in kernels.items()]
        default = project_default(units, toolkits, floor_origin)
        self._collector.add_default(self._folder, default)
        self._collector.add_floor(self._folder, toolkits, floor_origin)
        if kernels:
            self._add_sources(manifest.torch, default.settings, dict(default.images or ()), toolkits)

    def _kernel(self, name: str, kernel: _Section, toolkits: Toolkits, floor_origin: Span | None) -> Unit:
        table = rf"""kernel\s*\.\s*["']?{re.escape(name)}["']?"""
        if (narrowed := toolkits & _between(kernel.cuda_minver, None)) != toolkits:
            toolkits, floor_origin = narrowed, self._find(table, "cuda-minver")
        listed = self._find(table, "cuda-capabilities")
        entries = list(self._entries(kernel.cuda_capabilities or [], listed))
        capabilities = None if kernel.cuda_capabilities is None else [asked for asked, _ in entries]
        images, by_builder = _built(capabilities, self._lists), _built(capabilities, self._own_lists)
        listings = []
        for asked, span in entries:
            if span:
                target = asked[0].target
                # What the builder substitutes for another GPU varies with its version, so that is not judged.
                built = by_builder.get(asked[0], 0) & toolkit_sets.that_compile(target.plain) & toolkits
                self._collector.add_entry(span, target, built, floor_origin)
                self._note_if_lost(target, span, by_builder, toolkits)
                listings.append(Listing(target, images.get(asked[0], 0), span))
        flags_span = self._find(table, "cuda-flags")
        for _, extra in requested_images(read_flags(kernel.cuda_flags)):
            for image in extra or ():
                images[image] = toolkits
                if flags_span and (span := self._collector.locate(image.target, (flags_span,))):
                    self._collector.add_entry(span, image.target, toolkits, floor_origin)
        origin = covering(span for _, span in entries) or self._find(table, "backend")
        settings = FileBuild(
            images_origin=origin,
            listings=tuple(listings),
            follows_archs=self._has_archs,
            min_cuda_origin=floor_origin,
        )
        if self._has_archs and not images:
            settings = msgspec.structs.replace(settings, obstacle=LEFT_OUT_FOR_ARCHS, is_compiled=False)
        return self._add_sources(
            kernel, settings, {image: asked & toolkits for image, asked in images.items()}, toolkits
        )

    def _entries(self, capabilities: list[str], listed: Span | None) -> Iterator[tuple[list[Image], Span | None]]:
        for entry in capabilities:
            at = self._text.find(entry, listed.start, listed.end) if listed else -1
            if asked := parse_listed(entry):
                exact = self._collector.locate(asked[0].target, (listed,)) if listed else None
                yield asked, exact
            else:
                self._collector.notice(self._path, f"{entry!r} is not spelled as a capability", at if at >= 0 else None)

    def _note_if_lost(
        self, target: Target, span: Span | None, images: dict[Image, Toolkits], toolkits: Toolkits
    ) -> None:
        able = toolkit_sets.that_compile(target) & toolkits & self._collector.in_range(self._path)
        served = any(asked and runs_on(image, target.plain) for image, asked in images.items())
        if span and target in TARGETS and able and not served:
            self._collector.losses.append(Loss(span, target, able))

    def _add_sources(
        self, section: _Section, base: FileBuild, images: dict[Image, Toolkits], toolkits: Toolkits
    ) -> Unit:
        """Returns the unit of the section's CUDA sources."""
        tree = self._collector.tree
        paths = [path for pattern in section.src for path in tree.glob(absolute(self._folder, pattern))]
        includes = [f"-I{folder}" for folder in section.include]
        for is_cuda, words in ((False, section.cxx_flags), (True, section.cuda_flags)):
            settings = msgspec.structs.replace(
                settings_from(read_flags(includes + words, is_nvcc=is_cuda), self._folder).with_targets_of(base),
                is_compiled=base.is_compiled,
                min_cuda_origin=base.min_cuda_origin,
                is_cuda=is_cuda,
            )
            unit = make_unit(settings, images, toolkits)
            chosen = (path for path in paths if path.endswith(COMPILED_SUFFIXES) and path.endswith(".cu") == is_cuda)
            self._collector.add_files(chosen, unit)
        return unit

    def _find(self, table: str, key: str) -> Span | None:
        """The value of a key in a table."""
        for header in re.finditer(rf"\[\s*{table}\s*\]", self._text):
            following = _HEADER.search(self._text, header.end())
            pattern = re.compile(rf"""\b{key}["']?\s*=\s*(\[[^\]]*\]|\S+)""")
            if value := pattern.search(self._text, header.end(), following.start() if following else len(self._text)):
                return Span(self._path, *value.span(1))
        return None


def _built(
    capabilities: Sequence[list[Image]] | None, lists: Sequence[tuple[Toolkits, Sequence[Image]]]
) -> dict[Image, Toolkits]:
    """What the builder makes of a kernel's entries under each of its lists. With no entries, it takes its own."""
    built: dict[Image, Toolkits] = {}
    for toolkits, wanted in lists:
        for image in wanted if capabilities is None else _intersection(capabilities, wanted):
            built[image] = built.get(image, 0) | toolkits
    return built


def _intersection(capabilities: Sequence[list[Image]], wanted: Sequence[Image]) -> Iterator[Image]:
    """A suffixed entry serves its own GPU. Any other GPU takes the nearest lower entry of its major, or with PTX."""
    gpus = {image.target.plain for image in wanted}
    suffixed = [entry for entry in capabilities if entry[0].target.suffix and entry[0].target.plain in gpus]
    yield from (image for entry in suffixed for image in entry)
    plain = sorted((entry for entry in capabilities if not entry[0].target.suffix), key=lambda entry: entry[0].target)
    for gpu in gpus.difference(entry[0].target.plain for entry in suffixed):
        major = gpu.capability.major
        lower = [e for e in plain if e[0].target <= gpu and (len(e) > 1 or e[0].target.capability.major == major)]
        yield from lower[-1] if lower else ()


_HEADER = re.compile(r"\n[ \t]*\[")


def _between(oldest: str | None, newest: str | None) -> Toolkits:
    try:
        return toolkit_sets.between(*(Version.parse(text) if text else None for text in (oldest, newest)))
    except ValueError:
        raise ValueError(f"{' or '.join(map(repr, filter(None, (oldest, newest))))} is not a CUDA version") from None
