"""What one release declares in each of its passes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from culint.cuda.configs import HOST, NVCC, OF_TARGET, OF_TOOLKIT, Configs, of_targets
from culint.cuda.toolkits import TARGETS, Target, Version, can_compile
from tools.surface_table import preprocess
from tools.surface_table.declarations import Declarations

# A kind of fact, what it belongs to, and the fact: ("field", "cudaDeviceProp", "clockRate").
Fact: TypeAlias = tuple[str, str, str]
Facts: TypeAlias = defaultdict[Fact, Configs]

# These need headers of other packages, or are not meant to be included directly.
_NOT_STANDALONE = re.compile(r"GL|VDPAU|_interop|_helpers|_primitives|cuda_tile|cudaProfiler|dlpack")
_PRIVATE_HEADER = re.compile(r"^CL/|(^|/)(__|details?/|internal/)|\.(py|inl|txt|cmake|md|in)$")
_PUBLIC_CCCL_HEADER = re.compile(
    r"cub/((block|device|grid|iterator|thread|warp)/)?\w+\.cuh|cuda/(std/)?[a-z]\w*"
    r"|thrust/((iterator|random|mr|async|type_traits|system/cuda)/)?\w+\.h"
)
_ARCH_ERROR = re.compile(r"#\s*error.*(sm_\d|compute capability \d)")
_INCLUDE = re.compile(r'#\s*include\s*[<"]([^>"]+)')


def measure(toolkit: Version) -> Facts:
    facts: Facts = defaultdict(int)
    _headers(toolkit, facts)
    _runtime(toolkit, facts)
    _cccl(toolkit, facts)
    return facts


def _targets(toolkit: Version) -> list[Target]:
    return [target for target in TARGETS if can_compile(toolkit, target)]


def _files(folder: Path) -> Iterator[str]:
    return (path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*")) if path.is_file())


def _runtime(toolkit: Version, facts: Facts) -> None:
    """The runtime's and the compiler's headers, once for the host and once for each target."""
    headers = [
        name
        for name in _files(preprocess.runtime_folder(toolkit))
        if re.fullmatch(r"(cuda\w*|mma|math_constants|cuComplex|cooperative_groups(/\w+)?)\.h", name)
        and not _NOT_STANDALONE.search(name)
    ]
    for target in (None, *_targets(toolkit)):
        output = preprocess.run(toolkit, target, headers, "-dD").stdout
        declared = Declarations(preprocess.text_from(preprocess.include_folders(toolkit)[:2], output))
        this_pass = OF_TOOLKIT[toolkit] & (OF_TARGET[target] if target else HOST)
        for name in declared.names:
            if not name.startswith("cuda::"):
                facts[_name(name)] |= this_pass
            if "::" not in name:
                # Nothing is known about the arguments of a macro or an object.
                for signature in declared.signatures.get(name) or ["..."]:
                    facts["overload", name, signature] |= this_pass
        for struct, fields in declared.fields.items():
            for field in fields:
                facts["field", struct, field] |= this_pass
        for arguments in declared.specialisations["nvcuda::wmma::fragment"]:
            role, m, n, k, element, *_ = arguments.split(",")
            facts["fragment", "", f"{role} {m}x{n}x{k} {element.rpartition('::')[2]}"] |= this_pass


def cccl_headers(toolkit: Version) -> list[str]:
    names = _files(preprocess.cccl_folder(toolkit))
    return [name for name in names if _PUBLIC_CCCL_HEADER.fullmatch(name) and not _NOT_STANDALONE.search(name)]


def _cccl(toolkit: Version, facts: Facts) -> None:
    """CUB, Thrust and libcu++ pick their code by target inside functions, so one pass shows their names."""
    folder = preprocess.cccl_folder(toolkit)
    for target, dialect in ((None, "-std=c++17"), (_targets(toolkit)[-1], "-std=c++20")):
        output = preprocess.run(toolkit, target, cccl_headers(toolkit), "-dD", dialect).stdout
        for name in Declarations(preprocess.text_from([folder], output)).names:
            if name.startswith(("cub::", "thrust::", "cuda::", "CUB_", "THRUST_", "Cub")):
                facts[_name(name)] |= OF_TOOLKIT[toolkit] & NVCC


def _name(qualified: str) -> Fact:
    namespace, _, name = qualified.rpartition("::")
    return "name", namespace, name


def _headers(toolkit: Version, facts: Facts) -> None:
    folders = preprocess.runtime_folder(toolkit), preprocess.cccl_folder(toolkit)
    paths = {name: folder / name for folder in folders for name in _files(folder)}
    may_refuse = _reaching_an_arch_error(paths)
    for name in paths:
        if _PRIVATE_HEADER.search(name):
            continue
        probed = name in may_refuse and (_PUBLIC_CCCL_HEADER.fullmatch(name) or "/" not in name)
        refused = of_targets(_refused_targets(toolkit, name)) if probed else 0
        facts["header", "", name] = OF_TOOLKIT[toolkit] & NVCC & ~refused


def _reaching_an_arch_error(paths: dict[str, Path]) -> set[str]:
    """Headers from which some chain of includes, taken or not, leads to an `#error` about targets."""
    names = {path: name for name, path in paths.items()}
    includers = defaultdict(set)
    pending = []
    for name, path in paths.items():
        text = path.read_text("latin-1")
        pending += [name] if _ARCH_ERROR.search(text) else []
        for included in _INCLUDE.findall(text):
            includers[names.get((path.parent / included).resolve(), included)].add(name)
    reaching = set(pending)
    while pending:
        new = includers[pending.pop()] - reaching
        reaching |= new
        pending += new
    return reaching


def _refused_targets(toolkit: Version, header: str) -> list[Target]:
    """Such errors set a lowest target, at the start of a major, so the search stops at the first that passes."""
    targets = _targets(toolkit)
    for index, target in enumerate(targets):
        if index and target.capability.major == targets[index - 1].capability.major:
            continue
        if not _ARCH_ERROR.search(preprocess.run(toolkit, target, [header], "-M", "-MG").stderr):
            return targets[:index]
    return []
