"""What a project has in place of the toolkit's: its own declarations, its own CCCL, or another platform."""

import os
import re
from collections.abc import Sequence
from functools import cached_property

from culint.cuda.configs import GRID, NVCC, PLAIN_CXX, Configs, union
from culint.cuda.overloads import may_convert
from culint.cuda.prototypes import ANY
from culint.cuda.truth import Layered, by_default, possibly
from culint.diagnostics.shortfall import shortfall
from culint.interpret.analysis import semantics_of
from culint.parse.lexical import WORD
from culint.preprocess.project import Project
from culint.preprocess.unit import Unit
from culint.source.reads import remembered
from culint.symbols import types as t
from culint.symbols.function import Function
from culint.symbols.library_types import toolkit_name
from culint.symbols.symbol import Symbol, Using
from culint.symbols.templates import is_pack

CCCL_HEADERS = ("cub/", "thrust/", "cuda/")

_OTHER_PLATFORM_PATH = re.compile(
    r"(?<![a-z])(?<!cuda[_-])(?:rocm|hip|amd|musa|maca|metax|kunlun|cambricon|gfx\d+)(?![a-z]|[_-]cuda)", re.IGNORECASE
)
_CCCL_FILES = ("/cub/version.cuh", "/thrust/version.h", "/cuda/std/version", "/cuda/std/__cccl/version.h")
_CCCL_FOLDER = re.compile(r"(?:^|/)(?:cccl|cub|thrust|libcudacxx)(?:/|$)")
_FETCHERS = ("fetchcontent_declare", r"cpm\w+package", "externalproject_add")
_FETCHES_CCCL = ("rapids_cpm_(?:cccl|thrust)", *(rf"{each}\s*\([^)]*\b(?:cccl|cub|thrust)\b" for each in _FETCHERS))
_TOOLKIT_NAMESPACES = frozenset(("", "cub", "thrust", "cuda", "nvcuda", "wmma", "cooperative_groups", "cg"))
_UNMANGLED_KERNEL = re.compile(r'extern[\s\\]*+"C"[\s\\]*+__global__')
_HOST_WORDS = ("cudaStream_t", "cudaError_t", "cudaMalloc", "cudaLaunchKernel", "cudaLaunchKernelEx", "main")
# PyTorch's atomics define `atomicAdd` on `double` for the targets that lack it.
_TORCH_ATOMICS = ("ATen/cuda/Atomic.cuh", "THC/THCAtomics.cuh")


class Surroundings:
    def __init__(self, project: Project) -> None:
        self._semantics, self._project = semantics_of(project), project

    def declared(self, unit: Unit, name: str) -> list[Symbol]:
        """In any namespace and any file that is compiled with this one, since a shim need only come first."""
        return self._declared_among(self._semantics.lookup.compiled_with(unit), name)

    @remembered
    def _declared_among(self, files: int, name: str) -> list[Symbol]:
        lookup = self._semantics.lookup
        return [each for each in lookup.declared(name, files) if not lookup.class_of(each) and _is_the_projects(each)]

    def provided(self, unit: Unit, name: str, namespace: str = "", arguments: Sequence[str] | None = None) -> Configs:
        """The configurations in which the project may have its own `name`. With a namespace, only one in that."""
        if name == "atomicAdd" and arguments and arguments[0] == "double*" and self.includes_any(unit, _TORCH_ATOMICS):
            return GRID & ~PLAIN_CXX
        lookup = self._semantics.lookup
        if namespace and lookup.has_namespace(lookup.compiled_with(unit), (*namespace.split("::"), name)):
            return GRID
        symbols = (each for each in self.declared(unit, name) if self.may_take(each, arguments))
        return union(possibly(each.presence) for each in symbols if namespace.rpartition("::")[2] in ("", *each.path))

    def means_the_toolkits(self, unit: Unit, name: str) -> bool:
        return not (
            self.declared(unit, name) or self.is_named_for_another_platform(unit) or self.is_built_with_hip(unit)
        )

    def may_take(self, symbol: Symbol, arguments: Sequence[str] | None) -> bool:
        if arguments is None or not isinstance(symbol, Function) or any(map(is_pack, symbol.parameters)):
            return True
        environment = self._semantics.overloads.generic(symbol).environment()
        types = (
            self._semantics.argument(each.type, environment) if each.type else t.UNKNOWN for each in symbol.parameters
        )
        return len(arguments) <= len(symbol.parameters) and all(map(self._may_bind, arguments, types))

    def _may_bind(self, argument: str, parameter: t.Argument) -> bool:
        """A class of the project's takes a number or a half only through a constructor, which no deduction tries."""
        record = t.plain(parameter)
        if type(record) is not t.ClassType or record.symbol.is_model or argument == ANY:
            return may_convert(argument, toolkit_name(parameter))
        return t.UNBOUND not in t.nested(record) and self._semantics.classes.constructors(record) is not None

    def shortfall(self, unit: Unit, live: Layered, accepted: Configs) -> Configs:
        """Configurations that an `#error` elsewhere in the translation unit turns away are not meant to work."""
        failing = shortfall(unit, live, accepted)
        return failing and failing & ~self._refused_among(self._semantics.lookup.compiled_with(unit))

    @remembered
    def _refused_among(self, files: int) -> Configs:
        targets = self._project.targets
        stopping = ((each, targets.refused(each)) for each in self._project.units_in(files) if each.summary.errors)
        # An error that would stop every configuration hangs on something else, such as the C++ dialect.
        return union(refused & by_default(targets.possible(each)) for each, refused in stopping if NVCC & ~refused)

    def may_skip_host_pass(self, unit: Unit) -> bool:
        """Kernels that nothing compiled with them launches are often compiled to PTX or a cubin alone."""
        files = self._semantics.lookup.compiled_with(unit)
        has_chevrons = any(each.summary.has_chevrons for each in self._project.units_in(files))
        return not has_chevrons and not any(self._project.mentioning_among(word, files) for word in _HOST_WORDS)

    def is_loaded_by_name(self, unit: Unit) -> bool:
        """Whether its kernels are `extern "C"` and have no host code, as those of a module for the driver's API are."""
        holders = self._project.mentioning_among("__global__", self._semantics.lookup.compiled_with(unit))
        return self.may_skip_host_pass(unit) and any(_UNMANGLED_KERNEL.search(each.source.text) for each in holders)

    def is_included_by_generated_code(self, unit: Unit) -> bool:
        """Whether only a string includes it. What the program writes around that is not known."""
        project, name = self._project, os.path.basename(unit.path)
        if not unit.is_header or project.includes.includers(unit):
            return False
        in_a_string = re.compile(rf'"[^"\n]*#\s*include[^\n]*\b{re.escape(name)}\b')
        holders = project.mentioning(max(WORD.findall(name), key=len))
        return any(in_a_string.search(each.source.text) for each in holders)

    def includes_any(self, unit: Unit, prefixes: tuple[str, ...]) -> bool:
        relatives = self._project.units_in(self._semantics.lookup.compiled_with(unit))
        return any(include.name.startswith(prefixes) for other in relatives for include in other.summary.includes)

    def is_named_for_another_platform(self, unit: Unit) -> bool:
        """HIP code is often kept in `.cu` files, and has intrinsics of the same names as some that CUDA has removed."""
        return bool(_OTHER_PLATFORM_PATH.search(self._project.relative(unit.path)))

    @remembered
    def is_built_with_hip(self, unit: Unit) -> bool:
        """Whether a file's translation units include HIP's or MUSA's headers even when no macro asks for them."""
        project = self._project
        return any(
            by_default(project.presence.of_arm(other, include.arm) & project.targets.possible(other))
            for other in project.units_in(project.includes.closure(unit))
            for include in other.summary.includes
            if include.name.startswith(("hip/", "musa_"))
        )

    def has_own_cccl(self, unit: Unit) -> bool:
        """Whether CUB, Thrust and libcu++ may come from somewhere other than the toolkit."""
        if self._brings_cccl:
            return True
        project = self._project
        folders = (folder for folder in project.targets.include_dirs(unit) if folder.startswith(project.root))
        return any(_CCCL_FOLDER.search(project.relative(path)) for path in (unit.path, *folders))

    @cached_property
    def _brings_cccl(self) -> bool:
        is_copied = any(unit.path.replace("\\", "/").endswith(_CCCL_FILES) for unit in self._project.units)
        return is_copied or any(map(self.build_files_match, _FETCHES_CCCL))

    @remembered
    def build_files_match(self, pattern: str) -> bool:
        return any(re.search(pattern, text.lower()) for text in self._project.build_texts)


def _is_the_projects(symbol: Symbol) -> bool:
    """`using cub::Max;` only names the toolkit's."""
    return not isinstance(symbol, Using) or next(filter(None, symbol.head.qualifier), "") not in _TOOLKIT_NAMESPACES
