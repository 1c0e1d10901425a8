"""Where each probe GEMM works.

nvcc compiles a probe once, for its own target, and the line table of the PTX says which lines of CUTLASS it is made of.
It traps wherever one of those gives way to a branch that traps, and does not assemble wherever ptxas lacks their PTX.
"""

import hashlib
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

from culint.cuda.configs import DEVICE, OF_TARGET, OF_TOOLKIT, Configs, union
from culint.cuda.cutlass import Support
from culint.cuda.toolkits import NEWEST_TOOLKIT, Target, Version
from tools.cutlass_table.atoms import either
from tools.cutlass_table.headers import Branch, Headers
from tools.nvidia_packages import cache_folder

_SOURCE = Path(__file__).with_name("kernels.cu")
_SECTION = re.compile(r"^#if SECTION == \d+  // (sm_\w+)", re.MULTILINE)
_SCHEDULE = re.compile(r"\b(?:struct|using)\s+(Kernel\w+)\s*(?:final\s*)?([:=][^{;]*)?[{;]")

Lines: TypeAlias = set[tuple[str, int]]


class Probe(NamedTuple):
    api: str
    tag: str
    schedule: str
    variant: str


def lines_used(folder: Path) -> dict[Probe, Lines]:
    used = {}
    for target in map(Target.parse, _SECTION.findall(_SOURCE.read_text())):
        ptx = _compiled(folder, target, target)
        files = {number: Path(path) for number, path in re.findall(r'\.file\s+(\d+) "([^"]+)"', ptx)}
        for probe, body in _entries(ptx):
            places = ((files[number], int(line)) for number, line in set(re.findall(r"\.loc\s+(\d+) (\d+)", body)))
            used[probe] = {
                (path.resolve().relative_to(folder).as_posix(), line - 1)
                for path, line in places
                if line and path.resolve().is_relative_to(folder)
            }
    return used


def support_of(lines: Lines, headers: Headers) -> Support:
    traps = rejected = 0
    for name, index in lines:
        header = headers.by_name[name]
        branch = header.branch_of[index]
        traps |= _replaced_by_a_trap(branch)
        rejected |= branch.present & ~(header.accepted_at(index) or DEVICE)
    traps &= DEVICE
    rejected &= DEVICE & ~traps
    return Support(DEVICE & ~traps & ~rejected, traps, 0, rejected)


def _replaced_by_a_trap(branch: Branch) -> Configs:
    here = union(other.present for other in branch.alternatives if other.traps and not branch.traps)
    return here | (_replaced_by_a_trap(branch.parent) if branch.parent else 0)


def tables(supports: dict[Probe, Support], headers: Headers) -> dict[str, dict[str, Support]]:
    """A tag works where any of its probes does."""
    groups: dict[str, defaultdict[str, list[Support]]] = {"defaults": defaultdict(list), "builder": defaultdict(list)}
    for (api, tag, schedule, _), support in supports.items():
        for key in {tag, f"{tag} {schedule}".strip()}:
            groups[api][key].append(support)
    found = {api: {key: either(members) for key, members in keys.items()} for api, keys in groups.items()}
    return found | {"schedules": _schedules(found["builder"], headers)}


def _schedules(builder: dict[str, Support], headers: Headers) -> dict[str, Support]:
    """A schedule without a probe goes by the tag that it or a base names, or else by its nearest base that has one."""
    bases = {
        name: re.findall(r"Kernel\w+", listed)
        for name, listed in _SCHEDULE.findall(headers.by_name["cutlass/gemm/dispatch_policy.hpp"].text)
    }

    def lineage(name: str) -> list[str]:
        return [name, *(ancestor for base in bases.get(name, ()) for ancestor in lineage(base))]

    def probed(name: str) -> list[Support]:
        return [support for key, support in builder.items() if key.endswith(f" {name}")]

    found = {}
    for name in bases:
        tags = [builder[tag] for tag in re.findall(r"Sm\d{3}", " ".join(lineage(name))) if tag in builder]
        if supports := probed(name) or tags or next(filter(None, map(probed, lineage(name))), []):
            found[name] = either(supports)
    return found


def disagreements(supports: dict[Probe, Support], folder: Path, pairs: list[tuple[Target, Target]]) -> Iterator[str]:
    """Compile one section for another target, and compare: a kernel that traps has a `brkpt` or fails an `assert`."""
    row = OF_TOOLKIT[_nvcc_release()]
    for section, target in pairs:
        for probe, body in _entries(_compiled(folder, section, target)):
            traps = "brkpt" in body or ("__assertfail" in body and "mma" not in body)
            verdict = "agrees" if traps == bool(supports[probe].traps & row & OF_TARGET[target]) else "DIFFERS"
            yield f"{verdict}: {' '.join(filter(None, probe))} {'traps' if traps else 'does not trap'} on {target}"


def _entries(ptx: str) -> Iterator[tuple[Probe, str]]:
    for entry in ptx.split("\n.visible .entry ")[1:]:
        name, _, body = entry.partition("(")
        if len(parts := name.split("__")) == len(Probe._fields):
            yield Probe(*parts), body


def _compiled(folder: Path, section: Target, target: Target) -> str:
    """The PTX is kept beside the packages, because a section takes up to a minute."""
    prelude, *sections = _SOURCE.read_text().split("\n#if SECTION == ")
    source = [prelude, *(text for text in sections if text.startswith(f"{section.number} "))]
    command = ["nvcc", "-std=c++17", "--expt-relaxed-constexpr", "-w", "-ptx", "-lineinfo", f"-I{folder}"]
    command += [f"-arch={target}", f"-DSECTION={section.number}"]
    inputs = [source, command, _nvcc_release(), (folder / "cutlass" / "version.h").read_text()]
    path = cache_folder("cutlass-probes", NEWEST_TOOLKIT) / hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([*command, str(_SOURCE), "-o", str(path)], check=True)
    return path.read_text()


def _nvcc_release() -> Version:
    banner = subprocess.run(["nvcc", "--version"], capture_output=True, text=True, check=True).stdout
    return Version.parse(re.findall(r"release (\d+\.\d+)", banner)[0])
