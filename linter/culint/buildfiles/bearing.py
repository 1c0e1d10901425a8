"""Tells from their bytes which scripts could bear on CUDA code. The rest are never parsed."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from culint.buildfiles.kinds import CUDA_SOURCE, Kind, kind_of, may_start_a_build
from culint.buildfiles.tree import CUDA_SUFFIXES, Tree
from culint.source.files import Files, UnreadableError

if TYPE_CHECKING:
    from culint.parse.python_imports import PythonFiles

# In lower case: the name of a list, or one of nvcc's flags for targets.
_NAMES_LIST = re.compile(
    rb"arch_?list|cuda[\w-]{0,12}?arch|gpu[_-]?arch|nvcc[_-]?arch|archs|cuda_cc|ccap|gencode|compute[_-]?cap"
    rb"|\bsms?\b *[?:]?=|[ =]sm_[\d$]|=compute_[\d$]"
)
_SETS_LIST = re.compile(
    rb"""-D\w*(?:ARCH|COMPUTE_CAP)|ARCH_LIST["'] *(?:\] *=[^=]|: *["']\d)|setdefault\(\s*"\w*ARCH"""
)
_NAMES_TOOLKIT = re.compile(rb"cuda[^\n\d]{0,24}\d\d?\.?\d|\bcu1\d\d")
_FOR_OTHER_DEVICES = re.compile(r"(?<![a-z])(rocm|hip|amd|musa|xpu|sycl|cpu|tpu|hpu|npu|metal|vulkan|cann)(?![a-z])")
_NAMES_BUILDING = re.compile(r"build|setup|install|compile_|wheel|release|script|__main__")
_BUILDS_WHEEL = re.compile(rb"bdist_wheel|-m build|pip wheel")
_OTHER_MAKEFILE = re.compile(r"[Mm]akefile(?!.*(?i:old|bak|orig|legacy|win|inc|common|conf|example|template)).+")
_RULE_WITH_NVCC = re.compile(rb"(?im)^\t.*nvcc")
_INCLUDE = re.compile(rb"(?m)^ *[-s]?include .*")
_SEPARATOR = re.compile(rb"""["'/\s]""")


class Bearing:
    def __init__(self, tree: Tree, files: Files) -> None:
        self._tree = tree
        self._files = files
        self._kinds: dict[Kind | None, list[str]] = {}
        self._cuda: list[str] = []
        for path in sorted(tree.paths):
            if path.endswith((*CUDA_SUFFIXES, ".cu.cc", ".cu.cpp")):
                self._cuda.append(path)
            elif not path.endswith((".h", ".hpp", ".cpp")):
                self._kinds.setdefault(kind_of(path), []).append(path)
        self.screened: dict[str, bytes] = {}
        self.idle: dict[str, None] = {}
        self.python_files = cache(self._python_files)

    def of_kind(self, kind: Kind) -> list[str]:
        return self._kinds.get(kind, [])

    def _for_cuda(self, kind: Kind) -> list[str]:
        return [path for path in self.of_kind(kind) if not is_for_other_devices(os.path.basename(path))]

    def _data(self, path: str) -> bytes:
        if path not in self.screened:
            try:
                self.screened[path] = self._files.read_without_keeping(path).data
            except UnreadableError:
                self.screened[path] = b""
        return self.screened[path]

    def outside(self) -> dict[Kind, list[str]]:
        """CI and containers count for their toolkits too. A script counts if it or one that it names has a list."""
        if not (self._cuda or any(b"LANGUAGE CUDA" in self._data(path) for path in self.of_kind(Kind.CMAKE))):
            return {}
        found: dict[Kind, list[str]] = {}
        scripts = {path: self._data(path).lower() for path in self._for_cuda(Kind.SHELL)}
        stating = [path for path, data in scripts.items() if _NAMES_LIST.search(data)]
        names = {os.fsencode(os.path.basename(path)).lower() for path in stating}
        callers = [path for path, data in scripts.items() if path not in stating and any(n in data for n in names)]
        building = [path for path, data in scripts.items() if b"cuda" in data and _BUILDS_WHEEL.search(data)]
        found[Kind.SHELL] = list(dict.fromkeys([*callers, *stating, *building]))
        if any(_NAMES_LIST.search(self._data(path).lower()) for path in self.of_kind(Kind.DOCKERFILE)):
            names.add(b"build-arg")
        for kind in (Kind.WORKFLOW, Kind.PIPELINE, Kind.DOCKERFILE, Kind.RECIPE, Kind.PYPROJECT, Kind.PRESETS):
            for path in self._for_cuda(kind):
                data = self._data(path).lower()
                if (
                    _NAMES_LIST.search(data)
                    or (
                        kind != Kind.PYPROJECT
                        and b"cuda" in data
                        and (kind != Kind.DOCKERFILE or _NAMES_TOOLKIT.search(data))
                    )
                    or any(n in data for n in names)
                ):
                    found.setdefault(kind, []).append(path)
        return found if any(found.values()) else {}

    def folders_not_for_windows(self) -> Iterator[str]:
        for path in self.of_kind(Kind.PYPROJECT):
            if shows_only_posix(
                re.findall(r"(?m)^[^#\n]*?(Operating System ::.*)", self._data(path).decode("latin-1"))
            ):
                yield os.path.dirname(path)

    def makefiles(self) -> list[str]:
        """Outer ones first, as they start the inner."""
        found = []
        for path in (*self.of_kind(Kind.MAKEFILE), *self._other_makefiles()):
            data, below = self._data(path), os.path.dirname(path) + os.sep
            is_generated = b"CMAKE generated file" in data[:200] or b"generated by automake" in data[:200]
            is_near = b".cu" in data or b"-x cu" in data or any(source.startswith(below) for source in self._cuda)
            if is_near and not is_generated and re.search(rb"(?im)nvcc|arch|^-?include ", data):
                found.append(path)
        return sorted(found, key=lambda path: path.count(os.sep))

    def _other_makefiles(self) -> Iterator[str]:
        """Those for `make -f`, such as `Makefile.gpu`: they have rules that run nvcc, and no other includes them."""
        named = [path for path in self._for_cuda(Kind.PART) if _OTHER_MAKEFILE.fullmatch(os.path.basename(path))]
        running = [path for path in named if self._cuda and _RULE_WITH_NVCC.search(self._data(path))]
        every = (*self.of_kind(Kind.MAKEFILE), *named) if running else ()
        included = b"".join(line for path in every for line in _INCLUDE.findall(self._data(path)))
        if not re.search(rb"[Mm]akefile[._-]?\$", included):
            yield from (path for path in running if os.fsencode(os.path.basename(path)) not in included)

    def visual_studio_projects(self) -> list[str]:
        return [
            path for path in self.of_kind(Kind.VISUAL_STUDIO) if self._cuda and b"CodeGeneration>" in self._data(path)
        ]

    def cargo_scripts(self) -> list[str]:
        return [
            path for path in self.of_kind(Kind.CARGO) if self._cuda and re.search(rb"(?i)cuda|nvcc", self._data(path))
        ]

    def _starting(self, modules: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Those that name a CUDA source or a list."""
        for path in modules if self._cuda else ():
            if path in self.idle:
                continue
            if may_start_a_build(path, data := self._data(path)):
                yield path, data
            elif not path.endswith(os.sep + "setup.py"):
                self.idle[path] = None
                del self.screened[path]

    def _may_be_run(self, path: str) -> bool:
        """A package may have thousands of modules. Those that are run to build it say so in their names."""
        folder, _, name = path.rpartition(os.sep)
        if folder != self._tree.root and f"{folder}{os.sep}__init__.py" in self._tree.paths:
            return bool(_NAMES_BUILDING.search(path, folder.rfind(os.sep)))
        return not name.startswith("test_")

    def python_scripts(self) -> list[str]:
        """Scripts that set a list for a build come before the `setup.py` that may be that build."""
        others = [
            path
            for path, data in self._starting(filter(self._may_be_run, self.of_kind(Kind.PYTHON)))
            if b"__main__" in data and _SETS_LIST.search(data) and not CUDA_SOURCE.search(data)
        ]
        setups = [path for path in self.of_kind(Kind.PYTHON) if path.endswith(os.sep + "setup.py")]
        setups = [
            path
            for path in setups
            if self._is_above_cuda(path) or b"cuda" in self._data(path).lower() or not self._data(path)
        ]
        return [path for path in others if path not in setups] + setups

    def _is_above_cuda(self, path: str) -> bool:
        return any(source.startswith(os.path.dirname(path) + os.sep) for source in self._cuda)

    def python_builders(self, is_accounted_for: Callable[[str], bool], scripts: Collection[str]) -> list[str]:
        """The modules that name a source without targets, or that make up such names and compile something."""
        sources = (path for path in self._cuda if path.endswith(".cu") and not is_accounted_for(path))
        open_names = {os.fsencode(os.path.basename(path)) for path in sources}
        found = []
        for path, data in self._starting(self.of_kind(Kind.PYTHON) if open_names else ()):
            starts = (match.start() for match in CUDA_SOURCE.finditer(data))
            named = {_SEPARATOR.split(data[max(0, at - 200) : at][::-1], 1)[0][::-1] + b".cu" for at in starts}
            is_made_up = b"cpp_extension" in data and any(not re.fullmatch(rb"[\w.-]+\.cu", name) for name in named)
            if path not in scripts and (named & open_names or is_made_up):
                found.append(path)
        return found

    def _python_files(self) -> "PythonFiles":
        from culint.parse.python_imports import PythonFiles

        return PythonFiles(self._tree.root, self.of_kind(Kind.PYTHON), self._tree.read)


def is_for_other_devices(name: str) -> bool:
    """Whether a file's or a job's name says that it is for those alone."""
    return bool(_FOR_OTHER_DEVICES.search(name.lower())) and not re.search("cuda|gpu", name.lower())


def shows_only_posix(classifiers: list[str]) -> bool:
    """Of a package, by its classifiers."""
    systems = [text for text in classifiers if text.startswith("Operating System")]
    return bool(systems) and not any(re.search("Windows|Independent", text) for text in systems)
