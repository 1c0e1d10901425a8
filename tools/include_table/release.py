"""What each header of one release brings in.

GCC reads all headers at once and prints every `#include` that it meets, even of a file that it has read before. That
gives the whole include graph, and the file that declares each name, from one run for each pass.
"""

import os
import re
import subprocess
from collections import defaultdict
from functools import cache, cached_property

from culint.cuda.toolkits import TARGETS, Version, can_compile
from tools.include_table.standard import SYSTEM_HEADERS
from tools.library_table import HEADERS as LIBRARY_HEADERS
from tools.nvidia_packages import library_headers
from tools.surface_table import preprocess
from tools.surface_table.declarations import Declarations
from tools.surface_table.measure import cccl_headers

_RUNTIME_HEADER = re.compile(
    r"(cuda(_(runtime|runtime_api|[bf][fp]\d+|pipeline|occupancy|awbarrier))?|mma|cuComplex|cooperative_groups(/\w+)?"
    r"|math_constants|device_launch_parameters|(vector|driver|library|builtin)_types|vector_functions)\.h"
)
_LINE_MARKER = re.compile(r'^# \d+ "(.*)".*\n', re.MULTILINE)
_INCLUDE = re.compile(r'^#include(?:_next)? [<"]([^>"]+)', re.MULTILINE)


class Release:
    def __init__(self, toolkit: Version) -> None:
        self.toolkit = toolkit
        self.folders = [*map(str, preprocess.include_folders(toolkit)), str(library_headers(toolkit))]
        self.declarers: defaultdict[str, set[str]] = defaultdict(set)
        self._includes: defaultdict[str, set[str]] = defaultdict(set)
        newest = next(target for target in reversed(TARGETS) if can_compile(toolkit, target))
        texts: defaultdict[str, list[str]] = defaultdict(list)
        for target, dialect in ((None, "-std=c++17"), (newest, "-std=c++20")):
            output = preprocess.run(
                toolkit, target, self.headers, "-dD", "-dI", dialect, f"-I{self.folders[-1]}"
            ).stdout
            pieces = _LINE_MARKER.split(output)
            for path, text in zip(pieces[1::2], pieces[2::2], strict=True):
                texts[path].append(text)
            for path, parts in texts.items():
                self._read(os.path.normpath(path), "".join(parts))
            texts.clear()

    @cached_property
    def headers(self) -> list[str]:
        folder = preprocess.runtime_folder(self.toolkit)
        runtime = (path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*.h")))
        toolkit = [*filter(_RUNTIME_HEADER.fullmatch, runtime), *cccl_headers(self.toolkit), *LIBRARY_HEADERS]
        return [*SYSTEM_HEADERS, *toolkit]

    @cached_property
    def closures(self) -> dict[str, set[str]]:
        """The files that each header reads."""
        closures = {}
        for header in self.headers:
            reached = set(self.files_named(header)[:1])
            pending = list(reached)
            while pending:
                new = self._includes[pending.pop()] - reached
                reached |= new
                pending += new
            closures[header] = reached
        return closures

    def providers(self, name: str) -> set[str]:
        files = self.declarers[name]
        return {header for header, closure in self.closures.items() if not files.isdisjoint(closure)}

    def files_named(self, name: str, beside: str = "") -> list[str]:
        """Every file of that name on the search path, since `#include_next` goes on to the later ones."""
        folders = (*filter(None, [beside]), *self.folders, *_system_folders())
        return [path for folder in folders if _exists(path := os.path.normpath(os.path.join(folder, name)))]

    def _read(self, path: str, text: str) -> None:
        for name in _INCLUDE.findall(text):
            self._includes[path].update(self.files_named(name, os.path.dirname(path)))
        for name in _declared(text):
            self.declarers[name].add(path)


@cache
def _declared(text: str) -> frozenset[str]:
    try:
        return frozenset(Declarations(text).names)
    except ValueError:  # Claiming too much can only hide a finding.
        words = set(re.findall(r"\w+", text))
        return frozenset(
            prefix + word for word in words for prefix in ("", "std::", "thrust::", "cub::", "cuda::std::")
        )


_exists = cache(os.path.isfile)


@cache
def _system_folders() -> list[str]:
    log = subprocess.run(["gcc", "-E", "-v", "-x", "c++", "-"], input="", capture_output=True, text=True, check=True)
    return log.stderr.partition("<...> search starts here:")[2].partition("End of search list")[0].split()
