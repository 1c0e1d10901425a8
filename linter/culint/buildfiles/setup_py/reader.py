"""Reads a setup.py that builds PyTorch extensions."""

import ast
import os
import re
from collections.abc import Iterator
from typing import Any

from msgspec import structs

from culint.buildfiles import toolkit_sets
from culint.buildfiles.collector import Collector, covering, make_unit, project_default, with_images_of
from culint.buildfiles.model import FileBuild, Unit
from culint.buildfiles.nvcc_flags import or_unknown, read_flags, requested_images, settings_from, without_overridden
from culint.buildfiles.setup_py.extensions import Extension
from culint.buildfiles.setup_py.interpreter import Interpreter
from culint.buildfiles.setup_py.library import Library, traced
from culint.buildfiles.setup_py.script import Script
from culint.buildfiles.setup_py.values import UNKNOWN, Maybe, origins_of
from culint.buildfiles.setup_py.version_conditions import note_version_conditions
from culint.buildfiles.setup_py.written_lists import note_written_lists
from culint.buildfiles.spellings import parse_torch_entry, spell_like
from culint.buildfiles.toolkit_sets import EVERY_TOOLKIT, Toolkits
from culint.buildfiles.tree import COMPILED_SUFFIXES, absolute
from culint.buildfiles.unknowns import MARK, TooDynamicError, unknown
from culint.cuda.archlists import split_list
from culint.cuda.images import Image
from culint.cuda.toolkits import TOOLKITS
from culint.source.files import UnreadableError
from culint.source.spans import Span

MAX_SCRIPT_BYTES = 1 << 20

_BUILDS_CUDA = re.compile(r"CUDAExtension|TORCH_CUDA_ARCH_LIST|gencode")
# PyTorch adds these to every nvcc command line.
_TORCH_FLAGS = [
    f"-D__CUDA_NO_{name}__"
    for name in ("HALF_OPERATORS", "HALF_CONVERSIONS", "BFLOAT16_CONVERSIONS", "HALF2_OPERATORS")
]

_UNSEEN_CALL = ast.Call(ast.Name("CUDAExtension"), [], [])

# An image, or None for ones that only the build knows, with the literals that it came from and whether it is certain.
_Request = tuple[Image | None, tuple[Span, ...], bool]


def read_setup_py(path: str, collector: Collector) -> None:
    try:
        source = collector.tree.read(path)
        if "cuda" not in source.text.lower():
            return
        if len(source.data) > MAX_SCRIPT_BYTES:
            raise TooDynamicError(f"larger than the limit of {MAX_SCRIPT_BYTES >> 20} MiB")
        collector.note_macro_names(source.text)
        collector.macro_names.update(re.findall(r"""\(\s*["']([A-Z_]\w*)["']\s*,""", source.text))
        script = Script(source)
        if _BUILDS_CUDA.search(source.text):
            _Reader(script, collector).read()
        note_written_lists(script, collector)
        note_version_conditions(script, collector)
        return
    except SyntaxError as error:
        collector.notice(path, f"not read: this is not valid Python (line {error.lineno})")
    except (UnreadableError, TooDynamicError) as error:
        collector.notice(path, f"targets not read: {error}")
    except (RecursionError, MemoryError):
        collector.notice(path, "targets not read: it nests too deeply")
    collector.add_default(os.path.dirname(path), Unit(FileBuild()))


class _Group:
    """The sources of one extension that one compiler gets, over all toolkits."""

    def __init__(self) -> None:
        self.paths: dict[str, Toolkits] = {}
        self.images: dict[Image, Toolkits] = {}
        self.has_unknown_images = False
        self.entries: list[Span | None] = []
        self.settings: FileBuild | None = None


class _Reader:
    def __init__(self, script: Script, collector: Collector) -> None:
        self._script = script
        self._collector = collector
        self._folder = os.path.dirname(script.path)
        self._groups: dict[tuple[ast.Call, object, bool], _Group] = {}
        self._asked: dict[tuple[Span, Image], Toolkits] = {}

    def read(self) -> None:
        runs = list(self._runs())
        # If every toolkit fails, what is missing is a setting or a file, and no toolkit is to blame.
        working = [(run, toolkits) for run, toolkits, fails in runs if not fails] or [run[:2] for run in runs]
        supported = sum(toolkits for _, toolkits in working)
        refused = (run.refusal for run, toolkits, _ in runs if toolkits < supported & -supported)
        floor_origin = self._script.span(test) if (test := next(refused, None)) else None
        trusted = self._sees_all_flags([run for run, _, _ in runs])
        for run, toolkits in working:
            if not run.extensions and "TORCH_CUDA_ARCH_LIST" in run.library.environment:
                # The extensions are declared out of sight, but PyTorch will build them for this list.
                run.extensions.append(Extension(_UNSEEN_CALL, True, [], [], [], []))
            for number, extension in enumerate(run.extensions):
                self._collector.check_time()
                repeats = sum(earlier.node is extension.node for earlier in run.extensions[:number][-200:])
                self._add(extension, repeats, run, toolkits)
        # One call makes an extension for each of several targets: if one is unknown, the others are fallbacks.
        doubtful = {node for (node, _, _), group in self._groups.items() if group.has_unknown_images}
        for (span, image), asked in self._asked.items():
            self._collector.add_entry(span, image.target, asked, floor_origin)
        units = [
            (is_cuda, unit)
            for (node, _, is_cuda), group in self._groups.items()
            for unit in self._units(group, trusted and node not in doubtful, floor_origin)
        ]
        default = project_default(
            (unit for is_cuda, (paths, unit) in units if is_cuda for _ in paths or [""]), supported, floor_origin
        )
        for is_cuda, (paths, unit) in units:
            self._collector.add_files(paths, unit if is_cuda else with_images_of(default, unit))
        if self._groups or supported != EVERY_TOOLKIT:
            self._collector.add_default(self._folder, default)
            self._collector.add_floor(self._folder, supported, floor_origin)

    def _runs(self) -> Iterator[tuple[Interpreter, Toolkits, bool]]:
        """Newest first. One run stands for all if the script never asks which toolkit it has."""
        # A script that has a list of its own often uses it only where there is no GPU to ask.
        has_gpu = UNKNOWN if "TORCH_CUDA_ARCH_LIST" in self._collector.tree.read(self._script.path).text else True
        for toolkit in reversed(TOOLKITS):
            library = Library(self._collector.tree, self._folder, toolkit, has_gpu)
            run = Interpreter(self._script, library, self._collector.check_time)
            fails = run.run(self._script.module.body) == "raise" and not run.context
            if not run.library.asked_for_toolkit:
                yield run, EVERY_TOOLKIT, fails
                return
            yield run, toolkit_sets.between(toolkit, toolkit), fails

    def _sees_all_flags(self, runs: list[Interpreter]) -> bool:
        """Code that only PyTorch or setuptools calls, such as a patched ninja writer, may change any file's targets."""
        called = {node for run in runs for node in run.called}
        for node in self._script.module.body:
            unseen = isinstance(node, ast.ClassDef | ast.FunctionDef) and node not in called
            if unseen and re.search(r"gencode|arch=|ARCH_LIST", self._script.source(node)):
                name = getattr(node, "name", "")
                if isinstance(node, ast.ClassDef) or any(run.patches_torch for run in runs):
                    message = f"targets not read: `{name}` changes them while building; set `archs` to check more"
                    self._collector.notice(self._script.path, message, self._script.span(node).start)
                    return False
        return True

    def _add(self, extension: Extension, repeats: int, run: Interpreter, toolkits: Toolkits) -> None:
        sources = [_present(source) for source in extension.sources]
        paths = [absolute(self._folder, s) for s in sources if isinstance(s, str) and s.endswith(COMPILED_SUFFIXES)]
        for is_cuda in (True, False) if extension.is_cuda else (False,):
            group = self._groups.setdefault((extension.node, repeats, is_cuda), _Group())
            for path in paths:
                if path.endswith(".cu") == is_cuda:
                    group.paths[path] = group.paths.get(path, 0) | toolkits
            given = _TORCH_FLAGS + extension.nvcc_flags if is_cuda else extension.cxx_flags
            certain = [word for word in extension.common_flags + given if isinstance(word, str)]
            doubtful = [
                f"-U{w[2:]}"
                for w in map(_present, given)
                if isinstance(w, str) and w[:2] in "-U-D" and w not in certain
            ]
            settings = settings_from(read_flags(certain + doubtful), self._folder)
            if group.settings and toolkits & self._collector.in_range(self._script.path):
                settings = structs.replace(
                    settings, defines=tuple(d for d in group.settings.defines if d in settings.defines)
                )
            elif group.settings:
                settings = group.settings
            group.settings = structs.replace(settings, is_cuda=is_cuda)
            if is_cuda:
                self._add_requests(group, self._requests(extension, run), toolkits)

    def _add_requests(self, group: _Group, requests: list[_Request], toolkits: Toolkits) -> None:
        is_newest = not group.images
        for image, origins, certain in requests:
            group.has_unknown_images |= image is None or not certain
            if image:
                group.images[image] = group.images.get(image, 0) | toolkits
                if span := self._collector.locate(image.target, origins):
                    self._asked[span, image] = self._asked.get((span, image), 0) | (toolkits if certain else 0)
                    group.entries += [span] * is_newest

    def _requests(self, extension: Extension, run: Interpreter) -> list[_Request]:
        items = [
            (word, not isinstance(item, Maybe)) for item in extension.nvcc_flags for word in _words(_present(item))
        ]
        flags = without_overridden(read_flags([word for word, _ in items]))
        requests: list[_Request] = [
            (image, origins_of(items[flag.position][0]), items[flag.position][1])
            for flag, images in requested_images(flags)
            for image in or_unknown(images)
        ]
        listed = run.library.environment.get("TORCH_CUDA_ARCH_LIST")
        if not requests and isinstance(listed, str):
            # PyTorch uses its list only if no flag names an architecture.
            entries = split_list(listed)
            requests = [
                (i, origins_of(listed), True) for entry in entries for i in or_unknown(parse_torch_entry(entry))
            ]
        if len({image.target.plain for image, _, _ in requests if image}) > 1:
            added = spell_like("0.0", self._collector.options_for(self._script.path).added_archs)
            requests += [(image, (), True) for entry, _ in added for image in parse_torch_entry(entry) or ()]
        return requests

    def _units(self, group: _Group, trusted: bool, floor_origin: Span | None) -> Iterator[tuple[list[str], Unit]]:
        settings = group.settings or FileBuild()
        settings = structs.replace(settings, images_origin=covering(group.entries), min_cuda_origin=floor_origin)
        for toolkits in set(group.paths.values()):
            images = {image: asked & toolkits for image, asked in group.images.items() if trusted}
            paths = [
                path for path, built in group.paths.items() if built == toolkits and path in self._collector.tree.paths
            ]
            yield paths, make_unit(settings, images, toolkits)


def _present(item: Any) -> Any:
    return item.value if isinstance(item, Maybe) else item


def _words(flag: Any) -> list[str]:
    """An unknown flag may be a list of targets. PyTorch joins flags with spaces, so one flag may hold several words."""
    if not isinstance(flag, str) or flag.startswith(MARK):
        return [unknown("gencode")]
    return list(traced(flag.split(), flag)) if " " in flag else [flag]
